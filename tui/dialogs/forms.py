"""Forms for command options: a table of fields, in which Enter edits a value."""

import os
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.message import Message

from kgstore._utils.formatting import format_value
from kgstore.commands.base.options import OptionSpec

from ..cells import StyledText, Table
from ..fields import Values
from ..jobs.worker import JobError
from ..tasks import background_task
from ..widgets.detail import DetailPanel
from ..widgets.grid import Grid
from .common import Dialog, PathPrompt, Prompt, parse_integer

ValuePicker = Callable[[OptionSpec, Values], Awaitable[Any]]
"""Prompts for a value whose choices come from a tab, such as a predicate. None leaves the field unchanged."""


class Form(Grid):
    """Edits `values` in place. The parameters of a technique are stored in its `TechniqueChoice`."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("delete,backspace", "clear", show=False)]

    @dataclass
    class Changed(Message):
        field: OptionSpec

    def __init__(self, pick_value: ValuePicker | None = None, **options: Any) -> None:
        super().__init__("Nothing to set.", fixed_column_count=1, **options)
        self.fields: Sequence[OptionSpec] = ()
        self.values: Values = {}
        self._pick_value = pick_value

    @property
    def field(self) -> OptionSpec | None:
        """The field under the cursor."""
        return self.fields[self.row] if self.fields else None

    def fill(self, fields: Sequence[OptionSpec], values: Values) -> None:
        is_same = fields is self.fields
        self.fields = fields
        self.values = values
        self.show(
            Table(["", ""], [(field.label, self._format_value(field)) for field in fields]),
            keep_cursor=is_same,
        )

    def on_grid_selected(self, event: Grid.Selected) -> None:
        event.stop()
        self.edit_field()

    @background_task
    async def edit_field(self) -> None:
        field = self.field
        assert field
        old = self.values.get(field.name)
        if field.type is bool:
            self._set_value(field, None if old else True)
        elif field.choices:
            choices = list(field.choices.values())
            current = field.default if old is None else old
            index = choices.index(current) if current in choices else -1
            self._set_value(field, choices[(index + 1) % len(choices)])
        else:
            new = await self._prompt_value(field, "" if field.is_repeatable or old is None else str(old))
            if new is None:
                return
            if field.is_repeatable:
                new = list(dict.fromkeys([*(old or ()), *([new] if new else [])]))
            self._set_value(field, None if new == "" else new)

    def action_clear(self) -> None:
        if field := self.field:
            old = self.values.get(field.name)
            if field.is_repeatable:
                self._set_value(field, list(old or ())[:-1])
            elif field.kind not in ("technique", "parameters"):
                self._set_value(field, None)

    async def _prompt_value(self, field: OptionSpec, old: str) -> Any:
        if field.item_type in (int, float):
            parse = partial(_parse_number, field)
            text = await self.app.push_screen_wait(Prompt(field.label, field.help, old, parse))
            return text and await parse(text)
        if field.kind in ("value", "pairs"):
            return await self.app.push_screen_wait(Prompt(field.label, field.help, old))
        if field.kind in ("input", "output", "directory", "source"):
            check = _require_file if field.kind == "input" else None
            return await self.app.push_screen_wait(PathPrompt(field.label, field.help, old, check))
        assert self._pick_value
        return await self._pick_value(field, self.values)

    def _set_value(self, field: OptionSpec, value: Any) -> None:
        self.values["technique" if field.kind == "parameters" else field.name] = value
        self.fill(self.fields, self.values)
        self._post_as_sender(self.Changed(field))

    def _format_value(self, field: OptionSpec) -> str | StyledText:
        value = self.values.get(field.name)
        if field.kind in ("technique", "parameters") and self.values.get("model"):
            return StyledText("from the saved model", "muted")
        if field.type is bool:
            return "[✓]" if value else "[ ]"
        if field.choices:
            return next(
                (text for text, choice in field.choices.items() if choice == value), field.describe_default()
            )
        if field.kind == "parameters":
            value = self.values["technique"].params_text
        if value in (None, "", [], ()):
            return (
                StyledText("needed", "fair")
                if field.is_required
                else StyledText(field.describe_default() or "none", "muted")
            )
        return ", ".join(map(str, value)) if field.is_repeatable else format_value(value)


class FormDialog(Dialog[None]):
    KEY_HINTS = "Enter sets · Del clears · Esc closes"

    def __init__(
        self, title: str, fields: Sequence[OptionSpec], values: Values, pick_value: ValuePicker | None = None
    ) -> None:
        super().__init__(title)
        self.form = Form(pick_value)
        self._fields = fields
        self._values = values

    def compose_body(self) -> ComposeResult:
        yield self.form
        yield DetailPanel()

    def on_mount(self) -> None:
        self.form.styles.height = len(self._fields) + 1
        self.form.fill(self._fields, self._values)

    def on_grid_moved(self) -> None:
        if field := self.form.field:
            self.query_one(DetailPanel).explain(field.label, *explain_field(field))


def explain_field(field: OptionSpec) -> list[tuple[str, str]]:
    return [
        ("", field.help),
        ("", "Enter adds one, and Del removes the last." if field.is_repeatable else ""),
    ]


async def _parse_number(field: OptionSpec, text: str) -> float:
    if field.item_type is int:
        return parse_integer(field.label, text, field.minimum or 0)
    try:
        return float(text)
    except ValueError:
        raise JobError(f"“{field.label}” must be a number; got {text}.") from None


async def _require_file(path: str) -> None:
    if not (os.path.lexists(path) or path.startswith("examples/")):
        raise JobError(f"File not found: {path}.")
