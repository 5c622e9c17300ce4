"""Parses RDF literals as numbers, dates, times and durations.

Saved models depend on the results. `legacy=True` reproduces release 0.2.0 for the models that it fitted.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from kgstore._utils.arrays import Bools, Floats

from .geometry import flag_geometries
from .vocabulary import KG, XSD

NUMBER_TYPES = ("integer", "decimal", "double", "float")
DATE_TYPES = ("date", "dateTime", "gYearMonth", "gYear")
QUANTITY = KG + "quantity"
"""The datatype of a number that normalisation converted to SI base units."""
# Values are clipped to this magnitude, so that their differences and squares stay finite.
MAX_MAGNITUDE = 1e150
MINUTES_PER_DAY = 1440

_SECONDS_PER_DAY = 86_400
_MILLISECONDS_PER_DAY = 1000 * _SECONDS_PER_DAY
_MAX_YEAR = 1e15  # its day number fits in an int64
# The Gregorian calendar repeats every 400 years.
_YEARS_PER_CYCLE = 400
_DAYS_PER_CYCLE = 146_097
_REFERENCE_YEAR = 2000

_TEXT = pl.col("text")
_DATATYPE = pl.col("datatype")
_IS_PLAIN = _DATATYPE.is_in(["", "string"])
_TIME_PATTERN = r"^([01]\d|2[0-4]):[0-5]\d(:([0-5]\d|60)(\.\d*)?)?(Z|[-+]\d\d:\d\d)?$"
# ISO 8601 also allows weeks, and a fraction in any component.
_DURATION_PATTERN = r"^-?P(#Y)?(#M)?(#W)?(#D)?(T(#H)?(#M)?(#S)?)?$".replace("#", r"(\d+\.?\d*|\.\d+)")


@dataclass(frozen=True)
class LiteralValues:
    """Arrays with one entry per term.

    value: a number, a duration in days, or a time in days since 1970 in UTC; NaN for any other term.
    is_time: whether `value` is a date or a time of day.
    is_text: whether the term is a string or an unparsable literal, other than a geometry. A string can have
        a `value` too.
    """

    value: Floats
    is_time: Bools
    is_text: Bools


def parse_literal_values(terms: pl.Series, *, legacy: bool = False) -> LiteralValues:
    """Parse terms in N-Triples syntax, such as `graphs.terms.text`.

    legacy: read a malformed duration or time from its leading digits, and a year after 9999 or a geometry as
        text.
    """
    is_literal = (terms.str.starts_with('"') | terms.str.starts_with("<<")).to_numpy()
    values = np.full(len(terms), np.nan)
    is_time = np.zeros(len(terms), bool)
    if not is_literal.any():
        return LiteralValues(values, is_time, is_literal)

    is_typed = np.zeros(len(terms), bool) if legacy else flag_geometries(terms)
    literals = split_literals(terms)
    for condition, expression, yields_time in _build_parsers(legacy):
        matches = literals.filter(condition)
        if matches.is_empty():
            continue
        parsed = matches.select("term", value=expression, is_typed=~_IS_PLAIN)
        parsed = parsed.filter(pl.col("value").is_finite())
        if yields_time:  # round to milliseconds, so that one instant has one value in every time zone
            milliseconds = (pl.col("value") * _MILLISECONDS_PER_DAY).round()
            parsed = parsed.with_columns(milliseconds / _MILLISECONDS_PER_DAY)
        term_ids = parsed["term"].to_numpy()
        values[term_ids] = parsed["value"].clip(-MAX_MAGNITUDE, MAX_MAGNITUDE).to_numpy()
        is_time[term_ids] = yields_time
        is_typed[term_ids] = parsed["is_typed"]
    return LiteralValues(values, is_time, is_literal & ~is_typed)


def split_literals(terms: pl.Series) -> pl.DataFrame:
    """Return `term` (the index), `text` and `datatype` of the literals with no language tag or inner quote.

    `datatype` is the local name of an XSD datatype, the IRI of any other, and "" for a plain string.
    """
    term = pl.col("ntriples")
    literals = terms.to_frame("ntriples").with_row_index("term").filter(term.str.starts_with('"'))
    parts = term.str.extract_groups(r'^"(?<text>[^"]*)"(?:\^\^<(?<datatype>[^>]*)>)?$')
    matches = literals.select("term", parts.struct.unnest()).drop_nulls("text")
    return matches.with_columns(_DATATYPE.fill_null("").str.strip_prefix(XSD))


def parse_number() -> pl.Expr:
    """Parse the column `text` as a number, or null."""
    return _TEXT.cast(pl.Float64, strict=False)


def parse_days(*, legacy: bool = False) -> pl.Expr:
    """Parse the column `text` as days since 1970, to the minute and ignoring the time zone, or null.

    legacy: accept only the years that Polars parses.
    """
    text = _TEXT if legacy else _TEXT.str.strip_prefix("+")
    prefix = text.str.extract(r"^(-?\d{4,}(?:-\d\d){0,2})(?:[TZ+]|-\d\d:|$)")
    # A year or a month alone counts from its first day.
    date = (prefix + "-01-01").str.extract(r"^(-?\d+-\d\d-\d\d)")
    days = _parse_iso_date(date) if legacy else _parse_date_of_any_year(date)
    return days + _extract_number(r"T(\d\d)") / 24 + _extract_number(r"T\d\d:(\d\d)") / MINUTES_PER_DAY


def _build_parsers(legacy: bool) -> list[tuple[pl.Expr, pl.Expr, bool]]:
    """Return each parser's condition, its value, and whether that is a time. A later parser overrides."""
    plain_date_pattern = r"^\d{4}-\d\d-\d\d(T|$)"
    if not legacy:  # without a time of day, a long year is more likely a serial number
        plain_date_pattern += r"|^[-+]?\d{4,}-\d\d-\d\dT\d\d:"
    is_date = _DATATYPE.is_in([*DATE_TYPES, "dateTimeStamp"])
    is_date |= _IS_PLAIN & _TEXT.str.contains(plain_date_pattern)
    is_time_of_day = _DATATYPE == "time"
    is_duration = _DATATYPE.is_in(["duration", "dayTimeDuration", "yearMonthDuration"])
    is_number = ~is_date & (_DATATYPE != "hexBinary")
    if not legacy:
        is_number &= ~is_time_of_day & ~is_duration
        is_time_of_day &= _TEXT.str.contains(_TIME_PATTERN)
        is_duration &= _TEXT.str.contains(_DURATION_PATTERN) & ~_TEXT.str.contains("[PT]$")

    time_of_day = _extract_number(r"^(\d\d)") / 24 + _extract_number(r"^\d\d:(\d\d)") / MINUTES_PER_DAY
    return [
        (is_number, parse_number(), False),
        (is_duration, _parse_duration(legacy), False),
        (is_date, parse_days(legacy=legacy) + _parse_seconds_and_offset(), True),
        (is_time_of_day, time_of_day + _parse_seconds_and_offset(), True),
    ]


def _parse_iso_date(date: pl.Expr) -> pl.Expr:
    return date.str.to_date("%Y-%m-%d", strict=False).cast(pl.Float64)


def _parse_date_of_any_year(date: pl.Expr) -> pl.Expr:
    """Shift the year by whole calendar cycles into the range that Polars parses."""
    year = date.str.head(-len("-MM-DD")).cast(pl.Float64, strict=False)
    year = year.clip(-_MAX_YEAR, _MAX_YEAR).cast(pl.Int64)
    cycles = (year - _REFERENCE_YEAR) // _YEARS_PER_CYCLE
    shifted = (year - cycles * _YEARS_PER_CYCLE).cast(pl.String) + date.str.tail(len("-MM-DD"))
    return _parse_iso_date(shifted) + cycles * _DAYS_PER_CYCLE


def _parse_seconds_and_offset() -> pl.Expr:
    """Return the seconds minus the UTC offset, in days."""
    seconds = _extract_number(r"\d\d:\d\d:([\d.]+)") / _SECONDS_PER_DAY
    offset_hours = _extract_number(r"\+(\d\d):\d\d$") - _extract_number(r"-(\d\d):\d\d$")
    offset_minutes = _extract_number(r"\+\d\d:(\d\d)$") - _extract_number(r"-\d\d:(\d\d)$")
    return seconds - offset_hours / 24 - offset_minutes / MINUTES_PER_DAY


def _parse_duration(legacy: bool) -> pl.Expr:
    """Return the duration in days."""
    number = r"(\d+)" if legacy else r"([\d.]+)"
    days_per_unit = {
        rf"^[^T]*?{number}Y": 365.25,
        rf"^[^T]*?{number}M": 30.44,
        rf"{number}D": 1,
        rf"{number}H": 1 / 24,
        rf"T.*?{number}M": 1 / MINUTES_PER_DAY,
        r"([\d.]+)S": 1 / _SECONDS_PER_DAY,
    }
    days = pl.sum_horizontal(_extract_number(pattern) * factor for pattern, factor in days_per_unit.items())
    if not legacy:
        days += _extract_number(rf"{number}W") * 7
    return pl.when(_TEXT.str.starts_with("-")).then(-days).otherwise(days)


def _extract_number(pattern: str) -> pl.Expr:
    """Return the number in the pattern's group, or 0 if the column `text` does not match."""
    return _TEXT.str.extract(pattern).cast(pl.Float64, strict=False).fill_null(0)
