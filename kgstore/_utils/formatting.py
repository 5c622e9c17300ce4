"""Formats numbers, commands and untrusted text for the CLI, the terminal UI and reports."""

import re
import shlex
from collections.abc import Collection
from itertools import pairwise

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def escape_controls(text: str) -> str:
    """Escape the control characters in `text`, so that a terminal does not interpret them."""
    return _CONTROL_CHARACTER.sub(lambda match: ascii(match[0])[1:-1], text)


def format_number(value: float, *, decimals: int | None = None, digits: int = 3) -> str:
    """Format with thousands separators, to `decimals` places or else to `digits` significant digits.

    Digits before the decimal point are never dropped.
    """
    if isinstance(value, int):
        return f"{value:,}"
    if decimals is not None:
        return f"{value:z,.{decimals}f}"
    if 10 ** (digits - 1) <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value:z.{digits}g}"


def format_score(value: float) -> str:
    """Format a score or a quality with two decimals."""
    return format_number(float(value), decimals=2)


def format_seconds(value: float) -> str:
    """Format with two significant digits and no exponent, such as 0.00062, 0.20 or 1,234."""
    exponent = int(f"{value:.1e}".partition("e")[2])
    return format_number(float(value), decimals=max(0, 1 - exponent) if value else 0)


def format_range(values: Collection[int]) -> str:
    """Format the minimum and maximum of `values` as "3 to 9", or as "3" if they are equal."""
    low = min(values)
    high = max(values)
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"


def format_percent(fraction: float) -> str:
    """Format 0.125 as "12.5%"."""
    return f"{format_number(100.0 * fraction, decimals=1)}%"


def format_value(value: object) -> str:
    """Format a table cell or a setting: "" for None, `true` or `false`, a number, or escaped text."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return format_number(value)
    return escape_controls(str(value))


def wrap_command(command: str, width: int | None, indent: int = 0) -> list[str]:
    """Wrap `command` with shell line continuations, never inside a word or between a flag and its value.

    width: the maximum line length; None disables wrapping.
    indent: the number of columns that a label occupies on the first line.
    """
    if width is None or indent + len(command) <= width:
        return [command]
    parts: list[str] = []
    for previous, word in pairwise(["", *map(shlex.quote, shlex.split(command))]):
        is_value = previous.startswith("--") and not word.startswith("--")
        parts.append(f"{parts.pop()} {word}" if is_value else word)
    lines = parts[:1]
    for part in parts[1:]:
        line_length = len(lines[-1]) + (indent if len(lines) == 1 else 0)
        if line_length + len(f" {part} \\") <= width:
            lines[-1] += f" {part}"
        else:
            lines[-1] += " \\"
            lines.append(f"  {part}")
    return lines


def format_count(count: int, noun: str) -> str:
    """Format `count` with a pluralised `noun`, such as "1 graph" or "1,200 graphs"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
