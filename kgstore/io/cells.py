"""Parses delimited text into a frame of string cells with their line numbers."""

import re

import polars as pl

from kgstore.errors import KgstoreError

LINE = "line"
CELLS = pl.exclude(LINE)
COMMENT_PREFIXES = ("# ", "```")
MAX_CELLS = 20_000_000
_QUOTED_CELL = rb'"[^"]*+(?:""[^"]*+)*+"'
_QUOTED_CELL_WITH_ESCAPE = rb'"[^"\t\n]*+(?:""[^"\t\n]*+)++"'


def parse_cells(
    data: bytes, origin: str, delimiter: str, width: int, *, has_literals: bool, strict: bool
) -> pl.DataFrame:
    """Return the column `LINE` and `width` columns of stripped cells, which are null past the end of a row.

    has_literals: keep the quotes of a TSV cell such as "text", unless the writer quoted every cell.
    strict: raise on an unclosed quote. In TSV, that is always a literal character.
    """
    line_count = data.count(b"\n")
    if line_count * width > max(MAX_CELLS, 2 * len(data)):
        raise KgstoreError(f"{origin} has over {MAX_CELLS:,} cells, most of them empty. Remove empty rows.")
    if delimiter == " ":  # remove comments and alignment
        data = re.sub(rb'(?m)("[^"\n]*")|^ *(?:# .*)?|(?<= ) +', rb"\1", data)
    if has_quotes := b'"' in data:
        # Polars rejects literal quotes and spaces around a quoted cell. NUL stands for a literal quote.
        keeps_quotes = has_literals and delimiter == "\t" and 2 * data.count(b'"\t"') <= line_count
        quoted_cell = _QUOTED_CELL_WITH_ESCAPE if keeps_quotes else _QUOTED_CELL
        parts = {b"cell": quoted_cell, b"ends": delimiter.encode() + b"\n"}
        # Adjacent quoted cells form one match, which saves time and memory when every cell is quoted.
        cells = rb"%(cell)b(?:[%(ends)b]%(cell)b(?![^%(ends)b]))*+" % parts
        pattern = rb'(?<![^%b]) *+(%b) *?(?![^%b])|"' % (parts[b"ends"], cells, parts[b"ends"])
        data = re.sub(pattern, lambda match: match[1] or b"\0", data)
    names = delimiter.join(map(str, range(width))).encode()
    try:
        frame = pl.read_csv(
            b"\n".join([names, data]), separator=delimiter, infer_schema=False, truncate_ragged_lines=True
        )
    except pl.exceptions.ComputeError as error:
        raise KgstoreError(f"{origin} is not UTF-8 text ({error}). Save it as UTF-8.") from error
    row_height = 1 + pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
    frame = frame.select((row_height.cum_sum() - row_height + 1).alias(LINE), pl.all().str.strip_chars())
    if not has_quotes:
        return frame
    unclosed = frame.filter(has_content(), pl.any_horizontal(CELLS.str.starts_with("\0")))
    if strict and delimiter != "\t" and unclosed.height:
        raise KgstoreError(f"{origin}, line {unclosed[LINE][0]} is not valid CSV. Check its quotes.")
    return frame.with_columns(CELLS.str.replace_all("\0", '"', literal=True))


def has_content() -> pl.Expr:
    """Whether a row is neither empty nor a comment."""
    is_comment = pl.any_horizontal(pl.col("0").str.starts_with(prefix) for prefix in COMMENT_PREFIXES)
    return pl.any_horizontal(CELLS != "") & ~is_comment.fill_null(False)
