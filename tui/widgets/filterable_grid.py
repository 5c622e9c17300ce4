"""A Grid with a text input that filters its rows."""

from typing import Any, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Input, Static

from ..cells import Table, format_cell
from .grid import Grid


class FilterableGrid(Vertical):
    """The focus stays in the box: letters filter, arrows move and Enter selects."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "grid('move(-1)')", show=False),
        Binding("down", "grid('move(1)')", show=False),
        Binding("pageup", "grid('page(-1)')", show=False),
        Binding("pagedown", "grid('page(1)')", show=False),
    ]

    def __init__(
        self,
        empty_text: str = "",
        *,
        hint: str = "Type to filter",
        filter_column_count: int | None = 1,
        **options: Any,
    ) -> None:
        """The filter reads the first `filter_column_count` columns, or all if it is None."""
        super().__init__(**options)
        self.box = Input(placeholder=hint, compact=True, select_on_focus=False)
        self.grid = Grid(empty_text)
        self.grid.can_focus = False
        self._count = Static(classes="count")
        self._count.display = False
        self._table = Table()
        self._empty_text = empty_text
        self._filter_column_count = filter_column_count
        self._keys: list[str] = []

    def compose(self) -> ComposeResult:
        with Horizontal(classes="filter"):
            yield self.box
            yield self._count
        yield self.grid

    def show(self, table: Table) -> None:
        self._table = table
        self._keys = []
        self._apply_filter()

    def start(self, table: Table) -> None:
        """Clear the filter, and show `table`."""
        with self.box.prevent(Input.Changed):
            self.box.clear()
        self.show(table)

    def on_click(self) -> None:
        self.box.focus()

    async def action_grid(self, action: str) -> None:
        await self.grid.run_action(action)

    @on(Input.Changed)
    def _handle_input_change(self, event: Input.Changed) -> None:
        event.stop()
        self._apply_filter()

    @on(Input.Submitted)
    def _handle_submit(self, event: Input.Submitted) -> None:
        if self.grid.current is not None:
            event.stop()
            self.grid.action_select()

    def _apply_filter(self) -> None:
        words = self.box.value.lower().split()
        rows = self._table.rows
        if words:
            self._keys = self._keys or [
                " ".join(map(format_cell, row[: self._filter_column_count])).lower() for row in rows
            ]
            keyed_rows = zip(rows, self._keys, strict=True)
            rows = [row for row, key in keyed_rows if words[0] in key and all(word in key for word in words)]
        self._count.display = bool(words)
        self._count.update(f"{len(rows):,} of {len(self._table.rows):,}", layout=bool(words))
        empty_text = "Nothing matches." if self._table.rows else self._empty_text
        self.grid.show(Table(self._table.headings, rows), empty_text=empty_text)
