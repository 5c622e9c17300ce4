"""Declaration and validation of technique parameters."""

from collections.abc import Sequence
from dataclasses import Field, field
from typing import Any

import numpy as np

from kgstore.errors import UsageError

_TYPE_NAMES = {bool: "true or false", int: "an integer", float: "a number", str: "a string"}


def parameter(
    default: Any,
    help: str,
    *,
    low: float | None = None,
    high: float | None = None,
    choices: Sequence[str] = (),
) -> Any:
    """Declare a parameter of a technique, as a dataclass field.

    default: the default value. Its type is the parameter's type.
    help: one line for `kgstore techniques` and the terminal UI.
    low, high: the inclusive minimum and maximum.
    choices: the allowed strings.
    """
    return field(
        default=default, metadata={"help": help, "low": low, "high": high, "choices": tuple(choices)}
    )


def validate_parameter(technique: str, declared: Field[Any], value: Any) -> Any:
    """Return `value` if it is valid for the `declared` field. A command-line string is parsed first."""
    expected_type = type(declared.default)
    parsed = value.item() if isinstance(value, np.generic) else value
    if isinstance(parsed, str) and expected_type in (bool, int, float):
        parsed = _parse_value(parsed, expected_type)
    requirement = _TYPE_NAMES.get(expected_type)
    is_valid = (
        requirement is None
        or type(parsed) is expected_type
        or (expected_type is float and type(parsed) is int)
    )
    if choices := declared.metadata.get("choices"):
        requirement = f"one of {', '.join(choices)}"
        is_valid = parsed in choices
    if (low := declared.metadata.get("low")) is not None:
        requirement = f"{requirement} >= {low:,}"
        is_valid = is_valid and parsed >= low
    if (high := declared.metadata.get("high")) is not None:
        requirement = f"{requirement}{'' if low is None else ' and'} <= {high:,}"
        is_valid = is_valid and parsed <= high
    if not is_valid:
        raise UsageError(f"{technique}.{declared.name} must be {requirement}; got {value}.")
    return parsed


def _parse_value(text: str, value_type: type) -> Any:
    """Parse `text` as `value_type`. Return it unchanged if it is malformed, so that validation rejects it."""
    try:
        return (
            {"true": True, "false": False}[text.strip().lower()] if value_type is bool else value_type(text)
        )
    except KeyError, ValueError:
        return text
