"""Reads delimited text or a workbook as a header and rows of unconverted strings."""

import codecs
import re
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from kgstore.errors import KgstoreError, UsageError, format_list, format_suggestion

from .cells import CELLS, COMMENT_PREFIXES, LINE, has_content, parse_cells
from .layout import Layout, Row, TableFormat, detect_delimiter, detect_layout
from .workbooks import read_sheets

_DELIMITERS = "\t|;,"  # those that can occur in an IRI come last
_SAMPLE_ROWS = 1000
_SAMPLE_LINES = re.compile(rb"(?:\s*+.+){0,%d}\n?" % _SAMPLE_ROWS)
_MAX_COLUMNS = 10_000
_OVERFLOW_COLUMNS = 2  # parsed to detect an unquoted delimiter


@dataclass(frozen=True)
class Table:
    """A table without its titles, comments and empty rows.

    origin: the file name, for messages.
    header: one name per column, empty where the file has none.
    cells: string columns without nulls.
    lines: each row's line in a text file, or its number in a sheet.
    """

    origin: str
    header: list[str]
    cells: pl.DataFrame
    lines: pl.Series

    def get_cells(self, index: int) -> list[str]:
        return self.cells.to_series(index).to_list()

    def find_column(self, name: str) -> int:
        """Return the index of the column `name`; letter case counts only between two matches."""
        indices = [index for index, cell in enumerate(self.header) if cell.casefold() == name.casefold()]
        indices = [index for index in indices if self.header[index] == name] or indices
        if not indices:
            hint = format_suggestion(name, filter(None, self.header)) or " It has no header."
            raise UsageError(f"{self.origin} has no column {name}.{hint}")
        if len(indices) > 1:
            raise KgstoreError(f"{self.origin} has several columns named {name}. Rename all but one.")
        return indices[0]

    def format_columns(self, indices: list[int]) -> str:
        return format_list([self.header[index] or f"column {index + 1}" for index in indices], 12)


def parse_table(data: bytes, origin: str, table_format: TableFormat) -> Table:
    """Parse UTF-8 text with any of the supported delimiters and line endings."""
    data = _normalize_text(data, origin)
    delimiter, layout = detect_text_layout(data, origin, table_format)
    width = len(layout.header) + _OVERFLOW_COLUMNS
    frame = parse_cells(data, origin, delimiter, width, has_literals=table_format.has_literals, strict=True)
    return _select_records(frame, layout, origin)


def detect_text_layout(data: bytes, origin: str, table_format: TableFormat) -> tuple[str, Layout]:
    """Return the delimiter and the layout, from the first lines of `data`."""
    sample = _normalize_text(next(_SAMPLE_LINES.finditer(data))[0], origin)
    samples = {}
    for delimiter in _DELIMITERS + ("" if table_format.has_literals else " "):
        separator = delimiter.encode()
        width = min(max(line.count(separator) for line in sample.split(b"\n")) + 1, _MAX_COLUMNS)
        padded = sample.replace(separator + b"\n", separator + b" \n")  # an empty last cell is not null
        frame = parse_cells(
            padded, origin, delimiter, width, has_literals=table_format.has_literals, strict=False
        )
        samples[delimiter] = _sample_rows(frame, table_format)
    delimiter = detect_delimiter(samples, table_format, origin)
    return delimiter, detect_layout(samples[delimiter], table_format, origin)


def read_workbook_table(path: Path, table_format: TableFormat) -> Table:
    """Read the one sheet that has records."""
    sheets = read_sheets(path)
    samples = {name: _sample_rows(frame, table_format) for name, frame in sheets.items()}
    names = [name for name, rows in samples.items() if any(map(table_format.is_record, rows))]
    if not names:
        raise KgstoreError(table_format.no_records_message)
    if len(names) > 1:
        raise KgstoreError(
            f"{path} has data on several sheets: {format_list(names)}. Save one as its own file."
        )
    layout = detect_layout(samples[names[0]], table_format, str(path))
    return _select_records(sheets[names[0]], layout, str(path))


def _normalize_text(data: bytes, origin: str) -> bytes:
    if b"\0" in data:
        raise KgstoreError(f"{origin} is not UTF-8 text: it contains NUL bytes. Save it as UTF-8.")
    return data.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _sample_rows(frame: pl.DataFrame, table_format: TableFormat) -> list[Row]:
    rows = []
    for line, *values in frame.filter(pl.any_horizontal(CELLS != "")).head(_SAMPLE_ROWS).iter_rows():
        while values[-1] is None:
            values.pop()
        cells = [value or "" for value in values]
        if not cells[0].startswith(COMMENT_PREFIXES) or table_format.is_header(cells):
            rows.append(Row(line, cells))
    return rows


def _select_records(frame: pl.DataFrame, layout: Layout, origin: str) -> Table:
    header = list(layout.header)
    frame = frame.filter(pl.col(LINE) >= layout.records[0].line) if layout.records else frame.clear()
    # Concatenated files repeat the header.
    is_header = pl.all_horizontal(pl.col(str(index)) == name for index, name in enumerate(header))
    frame = frame.fill_null("").filter(has_content(), ~is_header)
    cells = frame.drop(LINE)
    has_extra_cells = pl.any_horizontal(False, pl.col(cells.columns[len(header) :]) != "")
    overflowing = frame.filter(has_extra_cells)
    if overflowing.height:
        line, *values = overflowing.row(0)
        raise KgstoreError(
            f"{origin}, line {line} has {Row(line, values).width} cells, where the table has {len(header)}. "
            "Put a cell that contains the delimiter in double quotes, and give each column a name."
        )
    while not header[-1] and (cells.to_series(len(header) - 1) == "").all():
        header.pop()
    return Table(origin, header, cells[:, : len(header)], frame[LINE])
