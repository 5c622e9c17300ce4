"""Computes the column positions of a score matrix in a terminal, for the CLI and the terminal UI.

Headings are much wider than scores, so they alternate between up to `MAX_HEADING_LINES` lines.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from rich.cells import cell_len

from kgstore._utils.formatting import escape_controls
from kgstore.bench.matrix import Matrix

MAX_HEADING_LINES = 3
SCORE_WIDTH = len("0.00")
_COLUMN_GAPS = (2, 1)


@dataclass(frozen=True)
class ColumnLayout:
    """The offsets of one column, in terminal cells. Its heading is centred on line `heading_line`."""

    start: int
    end: int
    heading_line: int
    heading_start: int


@dataclass(frozen=True)
class MatrixLayout:
    columns: list[ColumnLayout]
    heading_line_count: int
    width: int

    def iter_headings(self, line: int) -> Iterator[tuple[int, int]]:
        """Yield the column index and the start offset of each heading on `line`."""
        for index, column in enumerate(self.columns):
            if column.heading_line == line:
                yield index, column.heading_start


def compute_layout(matrix: Matrix, max_width: int) -> MatrixLayout:
    """Return the layout with the fewest heading lines that fits `max_width`, or else the narrowest."""
    for line_count, gap in product(range(1, MAX_HEADING_LINES + 1), _COLUMN_GAPS):
        layout = _pack_columns(matrix, line_count, gap)
        if layout.width <= max_width:
            break
    return layout


def _pack_columns(matrix: Matrix, line_count: int, gap: int) -> MatrixLayout:
    """Put each column `gap` cells after the previous column, and after the previous heading on its line."""
    end = max((cell_len(escape_controls(row.label)) for row in matrix.rows), default=0)
    line_ends = [0] * line_count
    columns = []
    for index, heading in enumerate(matrix.headings):
        entries = (row.entries[index] for row in matrix.rows)
        widths = (len(entry.text.rjust(SCORE_WIDTH) + entry.mark) for entry in entries)
        width = max(widths, default=SCORE_WIDTH)
        heading_width = cell_len(escape_controls(heading.text))
        overhang = (heading_width - width) // 2
        line = index % line_count
        start = max(end, line_ends[line] + overhang) + gap
        end = start + width
        line_ends[line] = start - overhang + heading_width
        columns.append(ColumnLayout(start, end, line, start - overhang))
    return MatrixLayout(columns, line_count, max(end, *line_ends))
