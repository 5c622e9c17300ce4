"""The Grid for a score matrix, with the same compact layout as the CLI."""

from collections.abc import Iterable, Iterator
from typing import Any

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.geometry import Size
from textual.strip import Strip

from kgstore.bench.matrix import Matrix, MatrixEntry, MatrixHeading, MatrixRow
from kgstore.commands.base.matrix_layout import SCORE_WIDTH, MatrixLayout, compute_layout

from ..cells import Table, format_cell
from .grid import Grid

PositionedText = tuple[int, str, Style]
"""The start offset in a line, the text, and its style."""
BOLD = Style(bold=True)


class MatrixGrid(Grid):
    def __init__(self, empty_text: str, **options: Any) -> None:
        super().__init__(empty_text, has_cell_cursor=True, **options)
        self.matrix = Matrix([], [])
        self._matrix_layout = MatrixLayout([], 0, 0)

    @property
    def cursor(self) -> tuple[str, MatrixHeading, MatrixEntry]:
        """The technique, the column and the entry."""
        row = self.matrix.rows[self.row]
        return row.technique, self.matrix.headings[self.column - 1], row.entries[self.column - 1]

    def show_matrix(self, matrix: Matrix, *, keep_cursor: bool) -> None:
        """Show `matrix`. Rows are reordered during a run, so `keep_cursor` follows technique and column."""
        if keep_cursor and self.matrix.rows:
            technique, heading, _ = self.cursor
            self.row = [row.technique for row in matrix.rows].index(technique)
            self.column = 1 + (matrix.headings.index(heading) if heading in matrix.headings else 0)
        self.matrix = matrix
        rows = [(row.technique, *(entry.text + entry.mark for entry in row.entries)) for row in matrix.rows]
        table = Table(["technique", *(heading.text for heading in matrix.headings)], rows)
        self.show(table, keep_cursor=keep_cursor)

    def render_line(self, y: int) -> Strip:
        index = self.scroll_offset.y + y - self._heading_line_count
        if not self.matrix.rows or (y >= self._heading_line_count and index >= len(self.matrix.rows)):
            return super().render_line(y)
        if y < self._heading_line_count:
            line = self._join_segments(self._iter_heading_segments(y))
        else:
            line = self._join_segments(self._iter_row_segments(self.matrix.rows[index], index == self.row))
        left = self.scroll_offset.x
        fixed = self._get_column_edges()[1]
        width = self.size.width
        visible = Strip.join([line.crop(0, fixed), line.crop(fixed + left, width + left)])
        return visible.adjust_cell_length(width, self.rich_style)

    @property
    def _heading_line_count(self) -> int:
        return self._matrix_layout.heading_line_count

    def _get_column_edges(self) -> list[int]:
        """Return the offsets of the column boundaries. A column includes the cursor mark on its left."""
        layout = self._matrix_layout
        return [0, *(column.start - 1 for column in layout.columns), layout.width]

    def _fit_columns(self) -> None:
        if not self.matrix.rows:
            return
        layout = compute_layout(self.matrix, self.size.width - self.styles.scrollbar_size_vertical)
        self._matrix_layout = layout
        self._widths = [SCORE_WIDTH] * (len(layout.columns) + 1)  # its length bounds the cursor
        self.virtual_size = Size(layout.width, len(self.matrix.rows) + layout.heading_line_count)

    def _iter_heading_segments(self, y: int) -> Iterator[PositionedText]:
        for index, start in self._matrix_layout.iter_headings(y):
            style = self._get_grid_style("heading")
            if index + 1 == self.column:
                style += BOLD + Style(underline=True)
            yield start, format_cell(self.matrix.headings[index].text), style

    def _iter_row_segments(self, row: MatrixRow, has_cursor: bool) -> Iterator[PositionedText]:
        yield 0, format_cell(row.label), BOLD if has_cursor else Style()
        for index, (entry, column) in enumerate(zip(row.entries, self._matrix_layout.columns, strict=True)):
            style = self._get_grid_style(entry.tone)
            style += BOLD if self.matrix.headings[index].is_overall else None
            text = entry.text.rjust(SCORE_WIDTH) + entry.mark
            if has_cursor and index + 1 == self.column:
                yield column.start - 1, f"▸{text}", style + self._get_grid_style("cursor", background=True)
            else:
                yield column.start, text, style

    def _join_segments(self, pieces: Iterable[PositionedText]) -> Strip:
        segments = []
        end = 0
        base = self.rich_style
        for start, text, style in pieces:
            segments += [Segment(" " * (start - end), base), Segment(text, base + style)]
            end = start + cell_len(text)
        return Strip(segments)
