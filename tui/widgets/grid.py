"""A virtualised table that renders only visible rows. DataTable measures every row, which is too slow."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, ClassVar

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size, Spacing, clamp
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from kgstore.rdf.term_formatter import LabelledTerm, quote_label

from ..cells import Row, StyledText, Table, format_cell

SAMPLE_SIZE = 150
MIN_WIDTH = 8
MAX_CELL_LENGTH = 200
PADDING = 2
MIN_LABELLED_WIDTH = 36
MAX_NAME_WIDTH = 20


class Grid(ScrollView, can_focus=True):
    """Columns after the first `fixed_column_count` shrink to fit. Empty headings take no line.

    With `has_cell_cursor`, the cursor is a cell, no column shrinks, and the first one stays in view.
    """

    COMPONENT_CLASSES: ClassVar[set[str]] = {
        f"grid--{part}" for part in ("heading", "cursor", "good", "fair", "poor", "muted")
    }
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)", show=False),
        Binding("down", "move(1)", show=False),
        Binding("left", "sideways(-1)", show=False),
        Binding("right", "sideways(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("home", f"move(-{2**31})", show=False),
        Binding("end", f"move({2**31})", show=False),
    ]

    show_cursor = True

    @dataclass
    class Moved(Message):
        grid: Grid
        row: Row

        @property
        def control(self) -> Grid:
            return self.grid

    @dataclass
    class Selected(Message):
        grid: Grid
        row: Row

        @property
        def control(self) -> Grid:
            return self.grid

    def __init__(
        self,
        empty_text: str = "",
        *,
        has_cell_cursor: bool = False,
        fixed_column_count: int = 0,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.table = Table()
        self.empty_text = empty_text
        self.has_cell_cursor = has_cell_cursor
        self.row = 0
        self.column = 1
        self._fixed_column_count = fixed_column_count
        self._sample: list[list[str]] = []
        self._elided: list[set[str]] = []
        self._labelled_widths: list[int] = []
        self._full_widths: list[int] = []
        self._widths: list[int] = []
        self._numeric: list[bool] = []

    @property
    def current(self) -> Row | None:
        return self.table.rows[self.row] if self.table.rows else None

    @property
    def _heading_line_count(self) -> int:
        return int(any(self.table.headings))

    def show(self, table: Table, *, keep_cursor: bool = False, empty_text: str | None = None) -> None:
        self.table = table
        self.empty_text = self.empty_text if empty_text is None else empty_text
        rows = table.rows
        sample = [*rows[:SAMPLE_SIZE], *rows[SAMPLE_SIZE :: len(rows) // SAMPLE_SIZE + 1]]
        columns = [[row[column_index] for row in sample] for column_index in range(len(table.headings))]
        self._numeric = [
            bool(column) and all(type(value) in (int, float) for value in column) for column in columns
        ]
        self._sample = [
            [*map(_format_line, (heading, *column))]
            for heading, column in zip(table.headings, columns, strict=True)
        ]
        self._full_widths = [max(map(cell_len, column)) for column in self._sample]
        self._labelled_widths = [
            max((cell_len(value) for value in column if isinstance(value, LabelledTerm)), default=0)
            for column in columns
        ]
        self._fit_columns()
        if not keep_cursor:
            self.scroll_to(0, 0, animate=False, immediate=True)
        self.move_to(*((self.row, self.column) if keep_cursor else (0, 1)), reveal=not keep_cursor)

    def move_to(self, row: int, column: int | None = None, *, reveal: bool = True) -> None:
        self.row = clamp(row, 0, max(len(self.table.rows) - 1, 0))
        self.column = clamp(self.column if column is None else column, 1, max(len(self._widths) - 1, 1))
        self.refresh()
        if self.current is None:
            return
        if reveal:
            edges = self._get_column_edges()
            left, right = (
                edges[self.column : self.column + 2] if self.has_cell_cursor else (int(self.scroll_x),) * 2
            )
            self.scroll_to_region(
                Region(left, self.row + self._heading_line_count, max(right - left, 1), 1),
                spacing=Spacing(self._heading_line_count, 0, 0, edges[1] if self.has_cell_cursor else 0),
                animate=False,
                immediate=True,
            )
        self._post_as_sender(self.Moved(self, self.current))

    def action_move(self, rows: int) -> None:
        self.move_to(self.row + rows)

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(self.size.height - 2, 1))

    def action_sideways(self, direction: int) -> None:
        if self.has_cell_cursor:
            self.move_to(self.row, self.column + direction)
        else:
            self.scroll_relative(x=direction * 2 * MIN_WIDTH, animate=False)

    def key_enter(self, event: events.Key) -> None:
        # Not a binding, which would hide a tab's own description of Enter from the footer.
        event.stop()
        self.action_select()

    def action_select(self) -> None:
        if self.current is not None:
            self._post_as_sender(self.Selected(self, self.current))

    def move_to_pointer(self, event: events.Click) -> bool:
        """Move the cursor to the clicked cell. Return False if the click was outside the rows."""
        offset = event.get_content_offset(self)
        end_y = len(self.table.rows) + self._heading_line_count - self.scroll_offset.y
        if offset is None or not self._heading_line_count <= offset.y < end_y:
            return False
        column = sum(edge <= offset.x + self.scroll_offset.x for edge in self._get_column_edges()) - 1
        self.move_to(offset.y + self.scroll_offset.y - self._heading_line_count, column)
        return True

    def on_click(self, event: events.Click) -> None:
        if self.move_to_pointer(event) and event.chain == 2:
            self.action_select()

    def on_resize(self) -> None:
        self._fit_columns()

    def render_line(self, y: int) -> Strip:
        width = self.size.width
        left, top = self.scroll_offset
        base = self.rich_style
        if not self.table.rows:
            text = _format_line(self.empty_text) if y == (self.size.height - 1) // 2 else ""
            return Strip(
                [Segment(set_cell_size(text.center(width), width), base + self._get_grid_style("muted"))]
            )
        index = top + y - self._heading_line_count
        is_row = y >= self._heading_line_count
        if is_row and index >= len(self.table.rows):
            return Strip.blank(width, base)
        is_cursor_row = is_row and index == self.row and self.show_cursor
        if not is_row or (is_cursor_row and not self.has_cell_cursor):
            base += self._get_grid_style("cursor" if is_row else "heading", background=True)
        values = self.table.rows[index] if is_row else self.table.headings
        segments = []
        for column_index, (value, column_width) in enumerate(zip(values, self._widths, strict=False)):
            style = base + self._get_grid_style(value.tone) if isinstance(value, StyledText) else base
            if isinstance(value, LabelledTerm) and self._labelled_widths[column_index] > column_width:
                text = _truncate_labelled(value, column_width)
            else:
                text = _truncate(_format_line(value), column_width, self._elided[column_index])
            text = (
                text.rjust(column_width) if self._numeric[column_index] else set_cell_size(text, column_width)
            )
            is_cursor = is_cursor_row and column_index == (self.column if self.has_cell_cursor else 0)
            if is_cursor and self.has_cell_cursor:
                style += self._get_grid_style("cursor", background=True)
            segments.append(Segment(f"{'▸' if is_cursor else ' '}{text} ", style))
        line = Strip(segments)
        fixed = self._get_column_edges()[1] if self.has_cell_cursor else 0
        visible = Strip.join([line.crop(0, fixed), line.crop(fixed + left, width + left)])
        return visible.adjust_cell_length(width, base)

    def _post_as_sender(self, message: Message) -> None:
        # A message stops bubbling at its sender, which by default is whoever called us.
        self.post_message(message.set_sender(self))

    def _get_grid_style(self, name: str, *, background: bool = False) -> Any:
        style = self.get_component_rich_style(f"grid--{name}")
        return style if background else type(style)(color=style.color)

    def _get_column_edges(self) -> list[int]:
        return [0, *accumulate(width + PADDING for width in self._widths)]

    def _fit_columns(self) -> None:
        """Narrow the widest columns first, until all fit or none can shrink further."""
        fixed_count = len(self._full_widths) if self.has_cell_cursor else self._fixed_column_count
        fixed_widths = self._full_widths[:fixed_count]
        flexible_widths = self._full_widths[fixed_count:]
        available_width = (
            self.size.width
            - self.styles.scrollbar_size_vertical
            - PADDING * len(self._full_widths)
            - sum(fixed_widths)
        )
        max_width = max(flexible_widths, default=0)
        min_width = 1 if fixed_widths else MIN_WIDTH
        while (
            max_width > min_width
            and sum(min(width, max_width) for width in flexible_widths) > available_width
        ):
            max_width -= 1
        self._widths = fixed_widths + [min(width, max_width) for width in flexible_widths]
        # If a prefix does not fit in some cells, it is left out of the whole column.
        self._elided = [
            {_get_prefix(text) for text in column if len(text) > width}
            for column, width in zip(self._sample, self._widths, strict=True)
        ]
        rows = len(self.table.rows)
        self.virtual_size = (
            Size(self._get_column_edges()[-1], rows + self._heading_line_count) if rows else Size()
        )


def _get_prefix(text: str) -> str:
    """Return the part of a prefixed name or IRI before its last colon, or "" for other text."""
    return "" if " " in text or text.startswith('"') else text.rpartition(":")[0]


def _truncate(text: str, max_width: int, elided: Collection[str] = ()) -> str:
    """Shorten text to `max_width` cells. A name is cut at its start, and other text at its end."""
    prefix = _get_prefix(text)
    if prefix and (prefix in elided or cell_len(text) > max_width):
        local = text[len(prefix) :]
        return set_cell_size("…" + local[max(len(local) - max_width + 1, 0) :], max_width)
    if cell_len(text) <= max_width:
        return text
    return set_cell_size(text, max_width - 1) + "…" if max_width > 3 else ""


def _truncate_labelled(term: LabelledTerm, max_width: int) -> str:
    """Shorten `term` to `max_width` cells. Its name is cut first, and omitted in a narrow column."""
    label = quote_label(term.label)
    name_width = min(max_width // 3, MAX_NAME_WIDTH)
    if max_width < MIN_LABELLED_WIDTH:
        return label if cell_len(label) <= max_width else set_cell_size(label, max_width - 1) + "…"
    name = _truncate(_format_line(term.name), name_width)
    return _truncate(f"{name} {label}", max_width)


def _format_line(value: Any) -> str:
    return (
        format_cell(value[:MAX_CELL_LENGTH] if isinstance(value, str) else value)
        .replace("\n", " ")
        .replace("\t", " ")
    )
