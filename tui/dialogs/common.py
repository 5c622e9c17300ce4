"""Basic dialogs: text prompts, confirmation, row pickers and read-only viewers."""

import os
from collections.abc import Awaitable, Callable, Collection, Sequence
from pathlib import Path
from typing import Any, ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Button, Input, Static

from kgstore.rdf.term_formatter import strip_label

from ..cells import Row, StyledText, Table, format_cell
from ..jobs.worker import JobError
from ..tasks import background_task
from ..widgets.detail import DetailPanel
from ..widgets.filterable_grid import FilterableGrid
from ..widgets.grid import Grid
from ..widgets.messages import MessageLine
from ..widgets.paths import PathBox
from ..widgets.text import create_content, set_caption

Validator = Callable[[str], Awaitable[object]]
"""Raises a JobError if the input text is invalid."""
Explanation = tuple[str, Sequence[tuple[str, str]]]
"""The title and the parts of a DetailPanel."""
MAX_VALUE_LENGTH = 10_000


class Dialog[Value](ModalScreen[Value | None]):
    """A titled modal screen. Esc, or a click outside it, dismisses it with None."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", "Close")]
    KEY_HINTS = "Esc closes"

    def __init__(self, title: str) -> None:
        super().__init__()
        self.frame = Vertical(id="frame")
        self.message_line = MessageLine()
        set_caption(self.frame, title, self.KEY_HINTS)

    def compose(self) -> ComposeResult:
        with self.frame:
            yield from self.compose_body()
            yield self.message_line

    def compose_body(self) -> ComposeResult:
        raise NotImplementedError

    def dismiss_once(self, value: Value | None) -> None:
        """Dismiss the dialog with `value`, ignoring a second key or click that arrives before it closes."""
        if self.is_active:
            self.dismiss(value)

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.dismiss_once(None)


class Prompt(Dialog[str]):
    """Prompts for text, and stays open while `validate` rejects it. Empty text is not validated."""

    KEY_HINTS = "Enter accepts · Esc cancels"

    def __init__(
        self, title: str, explanation: str, value: str = "", validate: Validator | None = None
    ) -> None:
        super().__init__(title)
        self._explanation = explanation
        self._value = value
        self._validate = validate

    def compose_body(self) -> ComposeResult:
        yield Static(create_content(self._explanation), classes="explanation")
        yield self._create_input()

    def _create_input(self) -> Input | PathBox:
        return Input(format_cell(self._value), compact=True)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self._submit(event.value.strip())

    @background_task
    async def _submit(self, input_text: str) -> None:
        try:
            if input_text and self._validate:
                await self._validate(input_text)
        except JobError as error:
            self.message_line.show(str(error))
        else:
            self.dismiss_once(input_text)


class PathPrompt(Prompt):
    KEY_HINTS = "Tab completes · Enter accepts · Esc cancels"

    def _create_input(self) -> PathBox:
        return PathBox(
            self._value,
            "",
            lambda input_text: [(input_text or "none", StyledText("use this", "good"), input_text)],
        )

    def on_path_box_chosen(self, event: PathBox.Chosen) -> None:
        self._submit(os.path.expanduser(event.path))  # noqa: PTH111  (Path's own raises on an unknown user)


class ConfirmDialog(Dialog[bool]):
    KEY_HINTS = "Esc cancels"

    def __init__(self, verb: str, question: str) -> None:
        super().__init__(f"{verb}?")
        self._verb = verb
        self._question = question

    def compose_body(self) -> ComposeResult:
        yield Static(create_content(self._question), classes="explanation")
        with Horizontal(classes="row"):
            yield Button("Cancel", compact=True)
            yield Button(self._verb, "primary", compact=True)

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.dismiss_once(event.button.variant == "primary")


class Picker(Dialog[Row]):
    KEY_HINTS = "↑↓ move · Enter picks · Esc cancels"

    def __init__(
        self, title: str, table: Table, empty_text: str = "", *, filter_column_count: int | None = None
    ) -> None:
        super().__init__(title)
        self.table = table
        self.finder = FilterableGrid(
            empty_text, filter_column_count=filter_column_count or len(table.headings)
        )

    def compose_body(self) -> ComposeResult:
        yield self.finder

    def on_mount(self) -> None:
        self.finder.show(self.table)

    def on_grid_selected(self, event: Grid.Selected) -> None:
        event.stop()
        self.select_row(event.row)

    def select_row(self, row: Row) -> None:
        self.dismiss_once(row)


class ExplainedPicker(Picker):
    """Explains the row under the cursor."""

    def __init__(
        self,
        title: str,
        table: Table,
        explain: Callable[[Row], Explanation],
        *,
        filter_column_count: int | None = None,
    ) -> None:
        super().__init__(title, table, filter_column_count=filter_column_count)
        self._explain = explain
        self._detail = DetailPanel()

    def compose_body(self) -> ComposeResult:
        yield self.finder
        yield self._detail

    def on_grid_moved(self, event: Grid.Moved) -> None:
        title, parts = self._explain(event.row)
        self._detail.explain(title, *parts)


class RunPicker(Picker):
    """Also accepts a path that matches no row, and returns it as the row's last value."""

    KEY_HINTS = "Enter picks, or opens a typed path · Esc cancels"

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if event.value.strip():
            self.dismiss_once([Path(event.value.strip())])


class ExclusionDialog(Picker):
    """Returns the names of the predicates to exclude."""

    KEY_HINTS = "Enter drops or keeps · Esc closes"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "done", "Done")]

    def __init__(self, predicates: Sequence[Row], excluded: Collection[str]) -> None:
        self._excluded = dict.fromkeys(excluded)
        rows = [[name, count, self._format_state(name)] for name, count in predicates]
        super().__init__(
            "Exclude predicates", Table(["predicate", "triples", "state"], rows), filter_column_count=1
        )

    def select_row(self, row: Any) -> None:
        name = strip_label(row[0])
        if name in self._excluded:
            del self._excluded[name]
        else:
            self._excluded[name] = None
        row[2] = self._format_state(row[0])
        self.finder.grid.show(self.finder.grid.table, keep_cursor=True)

    def dismiss_once(self, value: Row | None) -> None:
        super().dismiss_once(list(self._excluded))

    def action_done(self) -> None:
        self.dismiss_once(None)

    def _format_state(self, name: str) -> StyledText:
        is_excluded = strip_label(name) in self._excluded
        return StyledText("✗ dropped", "poor") if is_excluded else StyledText("kept", "muted")


class TextDialog(Dialog[None]):
    KEY_HINTS = "c copies · Esc closes"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("c", "copy", "Copy"),
        Binding("enter", "dismiss", show=False),
    ]

    def __init__(self, title: str, text: Content) -> None:
        super().__init__(title)
        self._text = text

    def compose_body(self) -> ComposeResult:
        with VerticalScroll():
            yield Static(self._text)

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(self._text.plain)
        self.notify("Copied.")


class TableDialog(Dialog[None]):
    def __init__(self, title: str, explanation: str, table: Table) -> None:
        super().__init__(title)
        self._explanation = explanation
        self._table = table

    def compose_body(self) -> ComposeResult:
        yield Static(create_content(self._explanation), classes="explanation")
        yield Grid("Nothing has been measured yet.")

    def on_mount(self) -> None:
        self.query_one(Grid).show(self._table)


def parse_integer(label: str, input_text: str, minimum: int = 1, maximum: int | None = None) -> int:
    """Parse `input_text`, or raise a JobError that names the field `label`."""
    input_text = input_text.strip()
    if (
        input_text.isdecimal()
        and len(input_text) < 12
        and minimum <= int(input_text) <= (maximum or int(input_text))
    ):
        return int(input_text)
    bounds = f"from {minimum} to {maximum:,}" if maximum else f">= {minimum}"
    raise JobError(f"“{label}” must be an integer {bounds}; got {input_text or 'nothing'}.")


def create_row_dialog(headings: Sequence[str], row: Row) -> TextDialog:
    """Create a dialog that shows each value of `row` in full, under its heading."""
    parts = (
        Content.assemble(
            create_content(heading, "bold $primary"),
            "\n",
            create_content(format_cell(value)[:MAX_VALUE_LENGTH]),
        )
        for heading, value in zip(headings, row, strict=False)
    )
    return TextDialog("Row", Content("\n\n").join(parts))
