"""A path input with a list of the files that complete it."""

import asyncio
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.message import Message
from textual.widgets import Input

from ..cells import Row, StyledText, Table, format_cell, truncate_start
from .grid import Grid

MAX_NAME_LENGTH = 56


class PathBox(Vertical):
    """A row is a name, a remark and a path. The first stands for the typed text itself.

    list_suggestions: returns the rows to show above the files, for the input text.
    """

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)", show=False),
        Binding("down", "move(1)", show=False),
        Binding("tab", "complete", show=False),
    ]

    @dataclass
    class Chosen(Message):
        path: str

    def __init__(
        self, input_text: str, placeholder: str, list_suggestions: Callable[[str], Sequence[Row]]
    ) -> None:
        super().__init__()
        self.box = Input(format_cell(input_text), placeholder, compact=True)
        self.grid = Grid()
        self._list_suggestions = list_suggestions
        self.grid.can_focus = False

    def compose(self) -> ComposeResult:
        yield self.box
        yield self.grid

    def on_mount(self) -> None:
        self.on_input_changed()

    def on_input_changed(self) -> None:
        input_text = self.box.value.strip()
        self._show(self._list_suggestions(input_text))
        self._load_entries(input_text)

    @work(exclusive=True)
    async def _load_entries(self, input_text: str) -> None:
        rows = await asyncio.to_thread(_list_entries, input_text)
        self._show([*self._list_suggestions(input_text), *rows], keep_cursor=True)

    def _show(self, rows: Sequence[Row], keep_cursor: bool = False) -> None:
        rows = [(truncate_start(name, MAX_NAME_LENGTH), *rest) for name, *rest in rows]
        self.grid.show(Table(["", ""], rows), keep_cursor=keep_cursor)

    def action_move(self, rows: int) -> None:
        self.grid.action_move(rows)

    async def action_complete(self) -> None:
        """Complete to the cursor's row or the common prefix of the matches, or else move the focus."""
        input_text = self.box.value.strip()
        if self.grid.row and self.grid.current:
            self.set_text(self.grid.current[-1])
            return
        paths = [row[-1] for row in await asyncio.to_thread(_list_entries, input_text)] if input_text else []
        if len(common := os.path.commonprefix(paths)) > len(input_text):  # noqa: RUF071  (by character)
            self.set_text(common)
        elif len(paths) > 1 and input_text not in paths:
            self.grid.move_to(len(self._list_suggestions(input_text)))
        else:
            self.screen.focus_next()

    def set_text(self, path: str) -> None:
        self.box.value = path
        self.box.cursor_position = len(path)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        self.grid.action_select()

    def on_grid_selected(self, event: Grid.Selected) -> None:
        event.stop()
        path = event.row[-1]
        if self.grid.row and path.endswith(os.sep) and "://" not in path:
            self.set_text(path)
        else:
            self.post_message(self.Chosen(path))


def _list_entries(input_text: str) -> list[Row]:
    """List the files and directories that complete the path `input_text`."""
    directory, separator, prefix = input_text.rpartition(os.sep)
    rows: list[Row] = []
    with (
        suppress(OSError, RuntimeError, ValueError),
        os.scandir(Path(directory + separator).expanduser()) as entries,
    ):
        for entry in sorted(entries, key=lambda entry: (entry.is_dir(), entry.name.lower())):
            is_hidden = entry.name.startswith(".") and not prefix
            if entry.name.lower().startswith(prefix.lower()) and not is_hidden:
                name, kind = (entry.name + os.sep, "directory") if entry.is_dir() else (entry.name, "")
                rows.append((name, StyledText(kind, "muted"), directory + separator + name))
    return rows
