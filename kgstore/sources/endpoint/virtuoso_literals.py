"""Restores the literals that Virtuoso rewrites, and reports those whose original value is uncertain."""

import math
import re
from collections.abc import Callable
from decimal import Decimal
from typing import NamedTuple
from xml.etree import ElementTree

from kgstore.rdf.vocabulary import XSD

from .virtuoso import DURATIONS

_GEOMETRY = "http://www.openlinksw.com/schemas/virtrdf#Geometry"
_WKT = "http://www.opengis.net/ont/geosparql#wktLiteral"
_DATES = tuple(XSD + name for name in ("date", "dateTime", "gYear", "gYearMonth", "time"))
_NUMBER = r"-?\d+(?:\.\d+)?(?:e[+-]?\d{1,3})?"
_WKT_WITH_CRS = r"<http://www\.opengis\.net/def/crs/[^>]*> *[A-Za-z ]+\("

CANDIDATE_LITERAL = "|".join(
    [
        rf'^"{_NUMBER}"\^\^<(?:{"|".join(DURATIONS)})>$',
        rf'^"(?:-\d{{3}}(?:\b|Z)|0000|[^"]*\.\d{{6}})[^"]*"\^\^<(?:{"|".join(_DATES)})>$',
        rf'^"-?(?:\d{{19,}}|\d+\.\d{{15}})"\^\^<{XSD}decimal>$',
        rf"\^\^<{_GEOMETRY}>$",
        rf'^"(?:.*(?:</|/>)|{_WKT_WITH_CRS}).*"$',
    ]
)
"""Matches each N-Triples literal that `restore_literal` changes or reports."""


class RestoredLiteral(NamedTuple):
    """uncertainty: if the value may differ from the one that was loaded, what the server does to it."""

    value: str
    datatype: str
    uncertainty: str = ""


def restore_literal(value: str, datatype: str, has_seconds_bug: Callable[[], bool]) -> RestoredLiteral:
    """Restore a literal that matches `CANDIDATE_LITERAL`. A plain string has an empty `datatype`.

    has_seconds_bug: whether the server loads `PT5S` as 5.5 seconds, as version 7.2.5 does.
    """
    if datatype in DURATIONS:
        return _restore_duration(value, datatype, has_seconds_bug)
    if datatype in _DATES:
        return _restore_date(value, datatype)
    if datatype == XSD + "decimal":
        return _restore_decimal(value)
    if datatype == _GEOMETRY:
        return RestoredLiteral(value, _WKT)
    if re.match(_WKT_WITH_CRS, value):
        return RestoredLiteral(value, _WKT, "stores WKT with a CRS as a string, which is read as WKT")
    is_xml = _is_xml_fragment(value)
    return RestoredLiteral(value, "", "can store an rdf:XMLLiteral as a string" if is_xml else "")


def _restore_duration(value: str, datatype: str, has_seconds_bug: Callable[[], bool]) -> RestoredLiteral:
    """Restore a duration from a number: an integer counts months, and any other number counts seconds."""
    number = Decimal(value)
    sign = "-" if number < 0 else ""
    if datatype == XSD + "yearMonthDuration":
        return RestoredLiteral(f"{sign}P{abs(int(number))}M", datatype)
    if not number:
        return RestoredLiteral("PT0S", datatype)
    if re.fullmatch(r"-?\d+", value):
        uncertainty = "drops the days and the time of a duration that has years or months"
        return RestoredLiteral(f"{sign}P{abs(number)}M", datatype, uncertainty)
    if _matches_seconds_bug(number) and has_seconds_bug():
        uncertainty = "stores PT5S like PT5.5S; such durations are read as whole seconds"
        return RestoredLiteral(f"{sign}PT{abs(math.floor(number))}S", datatype, uncertainty)
    return RestoredLiteral(f"{sign}PT{abs(number):f}S", datatype)


def _matches_seconds_bug(seconds: Decimal) -> bool:
    """Return whether `seconds` is what a duration that ends in `nS` becomes when 0.n is added to it."""
    whole_seconds = abs(math.floor(seconds))
    fraction = seconds - math.floor(seconds)
    fields = (fraction.scaleb(digit_count) for digit_count in range(1, len(str(whole_seconds)) + 1))
    return fraction >= Decimal("0.1") and any(
        field <= whole_seconds and (whole_seconds - field) % 60 == 0 for field in fields
    )


def _restore_date(value: str, datatype: str) -> RestoredLiteral:
    uncertainty = ""
    if value.startswith("0000"):
        uncertainty = "stores the year -0001 as 0000"
    elif re.search(r"\.\d{6}(?!\d)", value):
        uncertainty = "keeps only 6 decimal places of a second"
    return RestoredLiteral(re.sub(r"^-(?=\d{3}\b|\d{3}Z)", "-0", value), datatype, uncertainty)


def _restore_decimal(value: str) -> RestoredLiteral:
    if "." in value:
        return RestoredLiteral(value, XSD + "decimal", "keeps only 15 decimal places of an xsd:decimal")
    if -(2**63) <= Decimal(value) < 2**63:
        return RestoredLiteral(value, XSD + "decimal")
    uncertainty = "stores an integer of more than 64 bits as a decimal; such decimals are read as integers"
    return RestoredLiteral(value, XSD + "integer", uncertainty)


def _is_xml_fragment(text: str) -> bool:
    try:
        return len(ElementTree.fromstring(f"<fragment>{text}</fragment>")) > 0
    except ElementTree.ParseError:
        return False
