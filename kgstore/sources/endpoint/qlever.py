"""QLever, which stores decimals as doubles, writes both as 13-digit decimals, and sends errors as JSON."""

import json
import re

from kgstore.rdf.vocabulary import XSD

AMBIGUOUS_NUMBERS = "stores xsd:decimal and xsd:double alike; values of up to 13 digits are read as decimals"
# Matches an N-Triples decimal that may have been rounded.
ROUNDED_LITERAL = rf'^"-?(?:[\d.]{{13,}}|.*[eE].*)"\^\^<{XSD}decimal>$'


def choose_datatype(written_value: str, exact_value: str) -> str:
    """Return the datatype of a number that is written as a decimal, although DATATYPE reports a double."""
    is_decimal = written_value == exact_value and re.fullmatch(r"[+-]?[\d.]+", exact_value)
    return XSD + ("decimal" if is_decimal else "double")


def is_url_parameters_error(status: int, body: bytes) -> bool:
    """Return whether the response can mean that a form POST must have all its parameters in the body."""
    return status == 400 or (status >= 400 and b"query parameters" in body)


def extract_reason(error_text: str) -> str:
    """Return the exception text of a JSON error, without the query and the timings."""
    try:
        return str(json.loads(error_text)["exception"])
    except ValueError, LookupError, TypeError, RecursionError:
        return error_text
