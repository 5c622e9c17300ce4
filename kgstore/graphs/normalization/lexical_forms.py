"""Rewrites numbers, dates and times that have several lexical forms or datatypes."""

import numpy as np
import polars as pl

from kgstore.graphs.graphset import GraphSet
from kgstore.rdf import ntriples
from kgstore.rdf.literals import split_literals
from kgstore.rdf.vocabulary import XSD

from .edits import Edit, decode_rows

_TEXT = pl.col("text")
_DATATYPE = pl.col("datatype")
_XSD_PATTERN = pl.escape_regex(XSD)
# The parser canonicalises numbers of up to 18 digits.
_BIG_NUMBER_PATTERN = rf'^"[-+]?[\d.]{{19,}}"\^\^<{_XSD_PATTERN}(decimal|\w*[iI]nteger|unsignedLong)>$'
_OFFSET_PATTERN = rf'[-+]\d\d:\d\d"\^\^<{_XSD_PATTERN}(dateTime|dateTimeStamp|time)>$'
_ZONE = r"(?:Z|[-+]\d\d:?\d\d)?"
_ISO_DATE = rf"\d{{4}}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?{_ZONE}"
_DATE_DATATYPE = r"[^>]*(?i:date|w3cdtf|edtf|8601|3339|year[^>s/]*)[^>]*"
_DATE_LITERAL_PATTERN = rf'^"({_ISO_DATE}"\^\^<|-?\d\d[^"]*"\^\^<{_DATE_DATATYPE}>$)'


def canonicalize_big_numbers(graphs: GraphSet) -> Edit | None:
    """Remove plus signs and redundant zeros from integers and decimals beyond the parser's range."""
    if (literals := select_literals(graphs, _BIG_NUMBER_PATTERN)) is None:
        return None
    parts = _TEXT.str.extract_groups(r"^(?:\+|(?<sign>-))?0*(?<whole>\d*)(?:\.(?<fraction>\d*?)0*)?$")
    literals = literals.with_columns(parts.struct.unnest()).drop_nulls("whole").fill_null("")
    digits = pl.format("{}.{}", pl.col("whole").replace("", "0"), "fraction").str.strip_suffix(".")
    datatype = pl.when(_DATATYPE == "decimal").then(_DATATYPE).otherwise(pl.lit("integer"))
    literal = _format_literal((pl.col("sign") + digits).replace("-0", "0"), datatype)
    return _replace_literals(graphs, literals.with_columns(literal=literal))


def retype_dates(graphs: GraphSet, *, keep_inexact: bool = True) -> Edit | None:
    """Give an XSD datatype to the ISO 8601 dates of other datatypes, such as `dct:W3CDTF` and EDTF.

    An approximate date or an interval becomes its start.

    keep_inexact: keep such a literal beside its new value.
    """
    if (literals := select_literals(graphs, _DATE_LITERAL_PATTERN, is_xsd=False)) is None:
        return None
    # An unspecified digit of a year, as in 199X, counts as the middle of its range.
    text = _TEXT.str.replace(r"^(\d\d)XX", "${1}50").str.replace(r"^(\d\d\d)X", "${1}5")
    date = text.str.extract(rf"^({_ISO_DATE}|-?\d{{4}}(?:-(?:0[1-9]|1[0-2]))?)(?:$|[~?%/]|-XX|-2[1-4]$)")
    literals = literals.with_columns(date=date).drop_nulls("date")
    date = pl.col("date").str.replace(" ", "T").str.replace(r"([-+]\d\d)(\d\d)$", "${1}:${2}")
    is_full_date = pl.col("date").str.contains(r"^\d{4}-\d\d-\d\d")
    date = pl.when(is_full_date).then(date.str.replace(r"(T\d\d:\d\d)($|[^:])", "${1}:00${2}"))
    date = date.otherwise("date")
    datatype = pl.coalesce(
        pl.when(date.str.contains("T")).then(pl.lit("dateTime")),
        pl.when(is_full_date).then(pl.lit("date")),
        pl.when(date.str.contains(r"\d-")).then(pl.lit("gYearMonth")),
        pl.lit("gYear"),
    )
    literals = literals.with_columns(literal=_format_literal(date, datatype))
    edit = _replace_literals(graphs, literals)
    if edit is None or not keep_inexact:
        return edit
    inexact_terms = literals.filter(pl.col("date") != _TEXT)["term"].to_numpy()
    return Edit(edit.removed[~np.isin(graphs.o[edit.removed], inexact_terms)], edit.added)


def convert_to_utc(graphs: GraphSet) -> Edit | None:
    """Rewrite each timestamp and time of day that has a UTC offset as the same instant in UTC."""
    if (literals := select_literals(graphs, _OFFSET_PATTERN)) is None:
        return None
    is_time_of_day = _DATATYPE == "time"
    text = pl.when(is_time_of_day).then("2000-01-01T" + _TEXT).otherwise(_TEXT)
    # Seconds are copied as text, which preserves fractions of any precision.
    parts = text.str.extract_groups(r"^(?<minute>\d{4}-.{11})(?<seconds>:[\d.]+)(?<offset>.{6})$")
    literals = literals.with_columns(parts.struct.unnest())
    instant = (pl.col("minute") + pl.col("offset")).str.to_datetime("%Y-%m-%dT%H:%M%:z", strict=False)
    time_of_day = pl.when(is_time_of_day).then(instant.dt.strftime("%H:%M"))
    minute = time_of_day.otherwise(instant.dt.strftime("%Y-%m-%dT%H:%M"))
    literal = _format_literal(minute + pl.col("seconds") + "Z", _DATATYPE)
    return _replace_literals(graphs, literals.with_columns(literal=literal).drop_nulls("literal"))


def select_literals(graphs: GraphSet, pattern: str, *, is_xsd: bool = True) -> pl.DataFrame | None:
    """Return `term`, `text` and `datatype` of the typed literals that match `pattern`, or None.

    is_xsd: whether to select the literals with an XSD datatype, or those with any other.
    """
    text = graphs.terms.text
    # Terms are sorted, and a literal's quote precedes the first character of any other term.
    literals = text.head(text.search_sorted("<"))
    is_candidate = literals.str.contains('"^^<' + XSD, literal=True) == is_xsd
    candidates = (is_candidate & literals.str.ends_with(">")).arg_true()
    term_ids = candidates.filter(literals.gather(candidates).str.contains(pattern))
    if term_ids.is_empty():
        return None
    return split_literals(literals.gather(term_ids)).with_columns(
        pl.lit(term_ids).gather(pl.col("term")).alias("term")
    )


def join_objects(graphs: GraphSet, literals: pl.DataFrame) -> pl.DataFrame:
    """Return the triples whose object is a `term` of `literals`, joined with its other columns."""
    rows = np.flatnonzero(np.isin(graphs.o, literals["term"].to_numpy()))
    triples = decode_rows(graphs, rows).with_columns(term=pl.Series(graphs.o[rows], dtype=pl.UInt32))
    return triples.join(literals, on="term", maintain_order="left")


def _format_literal(text: pl.Expr, datatype: pl.Expr) -> pl.Expr:
    return pl.format(f'"{{}}"^^<{XSD}{{}}>', text, datatype)


def _replace_literals(graphs: GraphSet, literals: pl.DataFrame) -> Edit | None:
    """Replace each `term` of `literals` with the canonical form of its `literal`."""
    canonical = ntriples.canonicalize_literals(literals.select("term", o="literal"))
    triples = join_objects(graphs, canonical.rename({"o": "literal"}))
    return Edit.from_replacements(triples.filter(pl.col("o") != pl.col("literal")).with_columns(o="literal"))
