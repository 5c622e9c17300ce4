"""Parses numbers in tables: a decimal point or a decimal comma, with optional thousands separators."""

import re
from collections.abc import Sequence

import polars as pl

from kgstore._utils.arrays import Floats
from kgstore.errors import KgstoreError

MAX_MAGNITUDE = 1e100  # squares must stay finite
_SPACES = " \u00a0\u202f\u2009'\u2019"
_NUMBER_LIKE = re.compile(rf"[-+\u2212($€£¥ ]*[.,]?\d[\d.,{_SPACES}]*(e[-+]?\d+)?[-%)$€£¥ ]*", re.I)


def is_number_like(text: str) -> bool:
    """Whether `text` is meant as a number, even one that `parse_numbers` rejects, such as 12%."""
    return bool(_NUMBER_LIKE.fullmatch(text))


def parse_numbers(texts: Sequence[str], description: str, hint: str = "") -> Floats:
    """Parse numbers that all use one notation.

    description: the name of one value in error messages, such as "The label".
    hint: appended to the message about a text that is not a number.
    """
    numbers = normalize_numbers(pl.Series(texts, dtype=pl.String), description).cast(pl.Float64)
    is_invalid = (numbers.abs() > MAX_MAGNITUDE).fill_null(True)
    if is_invalid.any():
        raise KgstoreError(
            t"{description} {texts[is_invalid.arg_true()[0]] or '(empty)'} cannot be read as a number. "
            t"Write plain numbers, such as 1234.5{hint}."
        )
    return numbers.to_numpy(writable=True)


def normalize_numbers(texts: pl.Series, description: str) -> pl.Series:
    """Rewrite as 1234.5 by the notation that fits most texts, with null for the rest; raise if ambiguous."""
    texts = texts.str.strip_chars().str.replace_all("\u2212", "-")
    with_point = _apply_notation(texts, decimal_mark=".", thousands_mark=",")
    with_comma = _apply_notation(texts, decimal_mark=",", thousands_mark=".")
    if with_point.has_nulls() or with_comma.has_nulls():
        return min(with_point, with_comma, key=pl.Series.null_count)
    differing = (with_point != with_comma).arg_true()
    # A point in every number is a decimal point: that is how programs write three decimals.
    if len(differing) and not texts.str.contains(".", literal=True).all():
        index = differing[0]
        raise KgstoreError(
            t"{description} {texts[index]} may mean {float(with_point[index]):g} or "
            t"{float(with_comma[index]):g}: its separator may mark decimals or thousands. "
            t"Write the numbers without thousands separators, or with four decimals."
        )
    return with_point


def _apply_notation(texts: pl.Series, decimal_mark: str, thousands_mark: str) -> pl.Series:
    separator = f"[{thousands_mark}{_SPACES}]"
    integer = f"([0-9]+|[1-9][0-9]{{0,2}}({separator}[0-9]{{3}})+)"
    pattern = f"^[-+]?({integer}([{decimal_mark}][0-9]*)?|[{decimal_mark}][0-9]+)([eE][-+]?[0-9]+)?$"
    normalized = texts.str.replace_all(separator, "").str.replace(decimal_mark, ".", literal=True)
    return pl.select(pl.when(texts.str.contains(pattern)).then(normalized)).to_series()
