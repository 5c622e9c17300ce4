"""Textual's Checkbox and SelectionList, with a mark that shows their state without colour."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any, ClassVar

from rich.segment import Segment
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.strip import Strip
from textual.widgets import Checkbox, SelectionList

from .text import create_content

CHECKED = "[✓]"
UNCHECKED = "[ ]"


class TextCheckbox(Checkbox):
    def __init__(self, label: str, **options: Any) -> None:
        super().__init__(label, compact=True, **options)

    def render(self) -> Content:
        label = self.label.pad(1, 1).stylize_before(self.get_visual_style("toggle--label"))
        return Content.assemble((CHECKED, "$success") if self.value else (UNCHECKED, "dim"), label)


class Checklist(SelectionList[str]):
    """A list of names with check boxes. A script is listed without its directory."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "select", "Tick", tooltip="Tick or untick"),
        Binding("a", "all", "All", tooltip="Tick all, or none"),
    ]

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.names: list[str] = []

    @property
    def checked(self) -> list[str]:
        """The checked names, in list order."""
        return [name for name in self.names if name in self.selected]

    @property
    def current(self) -> str | None:
        """The name under the cursor."""
        return None if self.highlighted is None else self.get_option_at_index(self.highlighted).value

    def add(self, names: Iterable[str], checked: Collection[str] = (), *, first: bool = False) -> None:
        """Add names at the end, or with `first` at the start."""
        checked = {*self.selected, *checked}
        cursor = self.highlighted or 0
        self.names = list(dict.fromkeys([*names, *self.names] if first else [*self.names, *names]))
        self.clear_options()
        self.add_options(
            (create_content(f" {Path(name).name}"), name, name in checked) for name in self.names
        )
        self.highlighted = cursor

    def discard(self, name: str) -> None:
        if name in self.names:
            self.deselect(name)
            self.names.remove(name)
            self.add(())

    def action_all(self) -> None:
        if self.selected:
            self.deselect_all()
        else:
            self.select_all()

    def render_line(self, y: int) -> Strip:
        line = super().render_line(y)
        index = self.scroll_offset.y + y
        if index >= self.option_count:
            return line
        cursor = "▸" if index == self.highlighted else " "
        mark = cursor + (CHECKED if self.get_option_at_index(index).value in self.selected else UNCHECKED)
        prompt = line.crop(len(mark))
        return Strip([Segment(mark, next(iter(prompt), Segment("")).style), *prompt])
