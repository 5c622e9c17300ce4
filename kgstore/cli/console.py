"""Prints lines and tables. Users' text stays plain text: no markup, and no control characters."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from kgstore._utils.formatting import escape_controls, format_number, format_value
from kgstore._utils.options import render_message
from kgstore.commands.base.result import StyledText

STYLES = {"good": "green", "fair": "yellow", "poor": "red", "muted": "dim"}

# A pipe has no width, and what goes into one must not be cut.
out = Console(highlight=False, markup=False, emoji=False, width=None if sys.stdout.isatty() else 240)
err = Console(highlight=False, markup=False, emoji=False, stderr=True)


def create_text(message: object, style: str = "") -> Text:
    """Create styled text, with flags for the options that a `Message` references."""
    return Text(escape_controls(render_message(message)), style)


def print_line(message: object, style: str = "") -> None:
    out.print(create_text(message, style), soft_wrap=True)


def print_status(message: object, style: str = "") -> None:
    """Print on standard error."""
    err.print(create_text(message, style), soft_wrap=True)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print a table with numeric columns aligned right. Long cells are wrapped, never truncated."""
    cells = [[format_cell(value) for value in row] for row in rows]
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for index, heading in enumerate(headings):
        is_numeric = all(set(row[index].plain) <= set("0123456789+-.,%e") for row in cells)
        table.add_column(
            Text(escape_controls(heading)), justify="right" if is_numeric else "left", overflow="fold"
        )
    for row in cells:
        table.add_row(*row)
    out.print(table)


def format_cell(value: Any) -> Text:
    if isinstance(value, Text):
        return value
    if isinstance(value, StyledText):
        return Text(escape_controls(value.text), STYLES[value.tone])
    return Text(format_number(value, digits=4) if isinstance(value, float) else format_value(value))
