"""Writes CSV files with formulas escaped, so that they are safe to open in a spreadsheet."""

import polars as pl

from .files import PathLike
from .outputs import write_atomically

_FORMULA_START = r"^[=+\-@\t\r]"
_SIGNED_NUMBER_OR_SIGN = r"^[-+]([.,]?[0-9][0-9.,]*([eE][-+]?[0-9]+)?%?)?$"


def escape_formulas(table: pl.DataFrame) -> pl.DataFrame:
    """Prefix an apostrophe to each string and column name that a spreadsheet would run as a formula."""
    escaped = table.with_columns(_escape_strings(pl.col(pl.String)))
    names = pl.lit(pl.Series(table.columns, dtype=pl.String))
    escaped.columns = pl.select(_escape_strings(names)).to_series().to_list()
    return escaped


def _escape_strings(text: pl.Expr) -> pl.Expr:
    is_formula = text.str.contains(_FORMULA_START) & ~text.str.contains(_SIGNED_NUMBER_OR_SIGN)
    return pl.when(is_formula).then(text.str.replace("^", "'")).otherwise(text)


def write_csv(table: pl.DataFrame, path: PathLike) -> None:
    with write_atomically(path) as temporary_file:
        escape_formulas(table).write_csv(temporary_file)
