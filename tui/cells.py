"""Defines the table type of the terminal UI, and formats cell values as text."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from kgstore._utils.formatting import format_value
from kgstore.commands.base.result import ADDED as ADDED
from kgstore.commands.base.result import REMOVED as REMOVED
from kgstore.commands.base.result import StyledText as StyledText

type Row = Sequence[Any]


class Table(NamedTuple):
    """The content of a Grid. Values of a row beyond the number of headings are hidden."""

    headings: Sequence[str] = ()
    rows: Sequence[Row] = ()


def format_cell(value: Any) -> str:
    """Format `value` as text that is safe to print."""
    text = format_value(value.text if isinstance(value, StyledText) else value)
    # A file's name need not be valid Unicode.
    return text.encode(errors="backslashreplace").decode()


def truncate_start(text: str, max_length: int) -> str:
    """Truncate `text`, such as a path, at its start to `max_length` characters."""
    return text if len(text) <= max_length else f"…{text[1 - max_length :]}"


def format_duration(seconds: float) -> str:
    """Format `seconds` as 2:05 or 1:02:05."""
    minutes, remainder = divmod(round(seconds), 60)
    return (
        f"{minutes}:{remainder:02}" if minutes < 60 else f"{minutes // 60}:{minutes % 60:02}:{remainder:02}"
    )
