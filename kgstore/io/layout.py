"""Detects a table's delimiter and header from a sample of its rows."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile, zip_longest
from statistics import median_low
from typing import NamedTuple

from kgstore.errors import KgstoreError

from .numbers import is_number_like

_MAX_TITLE_ROWS = 20


class Row(NamedTuple):
    line: int
    cells: list[str]

    def get_cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""

    @property
    def width(self) -> int:
        """The number of cells up to the last non-empty one."""
        return max((index + 1 for index, cell in enumerate(self.cells) if cell), default=0)


@dataclass(frozen=True)
class TableFormat:
    """What distinguishes the records of one kind of table from its titles and header.

    is_header: whether cells are a known header.
    is_key: whether a cell can identify a record, which has such a cell and `min_width` or more cells.
    no_records_message: the error for a table without records.
    has_literals: whether cells can be RDF literals, which contain quotes and spaces.
    """

    is_header: Callable[[Sequence[str]], bool]
    no_records_message: str
    is_key: Callable[[str], bool] = bool
    min_width: int = 1
    has_literals: bool = False

    def is_record(self, row: Row) -> bool:
        has_key = any(map(self.is_key, filter(None, row.cells)))
        return has_key and row.width >= self.min_width and not self.is_header(row.cells)


class Layout(NamedTuple):
    """The header and first records of a table.

    header: one name per column; all are empty if the table has no header.
    records: the records among the sampled rows.
    """

    header: list[str]
    records: list[Row]


def detect_delimiter(samples: dict[str, list[Row]], table_format: TableFormat, origin: str) -> str:
    """Return the first delimiter in `samples` that splits most records, or a tab for a single column."""
    records = {delimiter: [*filter(table_format.is_record, rows)] for delimiter, rows in samples.items()}
    record_count = max(map(len, records.values()))
    candidates = [
        delimiter
        for delimiter, rows in records.items()
        if delimiter != " " and 2 * sum(len(row.cells) > 1 for row in rows) > record_count
    ]
    leading_rows = {
        delimiter: [*takewhile(lambda row: not table_format.is_record(row), rows)]
        for delimiter, rows in samples.items()
    }
    for delimiter in candidates or ([] if record_count else samples):
        header = leading_rows[delimiter][-1].cells if leading_rows[delimiter] else []
        if len(header) > 1 and not _is_inside_iris(records[delimiter]):
            return delimiter
    for delimiter in candidates:
        rows = records[delimiter]
        if any("\t" in cell for row in rows[:1] for cell in row.cells):
            continue
        may_be_list = delimiter != "\t" and len(records["\t"]) >= len(rows)
        if not may_be_list or not _is_iri_list(rows, leading_rows["\t"], delimiter, origin):
            return delimiter
    return " " if len(records.get(" ", ())) > 2 * len(records["\t"]) else "\t"


def _is_inside_iris(rows: list[Row]) -> bool:
    """Whether the delimiter is part of names such as DBpedia's Paris,_Texas."""
    suffixes = [row.cells[1] for row in rows if len(row.cells) > 1]
    return all(cell.startswith("_") for cell in suffixes) and any(cell[1:2].isupper() for cell in suffixes)


def _is_iri_list(rows: list[Row], leading_rows: list[Row], delimiter: str, origin: str) -> bool:
    """Decide for headerless `rows` whose unsplit lines are valid IRIs too; raise if both readings fit."""
    if _is_inside_iris(rows) or (leading_rows and " " not in leading_rows[-1].cells[0]):
        return True
    is_csv = origin.lower().endswith(".csv")
    has_unique_keys = len({row.cells[0] for row in rows}) == len({tuple(row.cells) for row in rows})
    if is_csv and has_unique_keys and len({len(row.cells) for row in rows}) == 1:
        return False
    if not is_csv and len({tuple(row.cells[1:]) for row in rows}) == len(rows):
        return True
    raise KgstoreError(
        f"{origin} can be read two ways: as a list of IRIs that contain '{delimiter}', or as columns. "
        f"Add a header: graph for a list, or such as graph{delimiter}label for columns."
    )


def detect_layout(rows: list[Row], table_format: TableFormat, origin: str) -> Layout:
    """Find the records and the header: the row above the first record, unless that is a one-cell title."""
    records = [*filter(table_format.is_record, rows)]
    if not records:
        if rows and table_format.is_header(rows[-1].cells):
            return Layout(rows[-1].cells, [])
        raise KgstoreError(table_format.no_records_message)
    columns = zip_longest(*(row.cells for row in records), fillvalue="")
    key_counts = [sum(map(table_format.is_key, set(column) - {""})) for column in columns]
    key_index = key_counts.index(max(key_counts))
    first_record = next(
        row for row in records if row.get_cell(key_index) and table_format.is_key(row.cells[key_index])
    )
    start = rows.index(first_record)
    records = [row for row in records if row.line >= first_record.line]

    for previous, row in pairwise([Row(0, []), *rows[:start]]):
        lacks_key = previous.width > 1 and not row.get_cell(key_index)
        follows_header = previous.width >= row.width and (lacks_key or table_format.is_header(previous.cells))
        if table_format.is_header(row.cells) or is_default_header(row.cells):
            continue
        if follows_header or _is_misspelt_record(row, records, key_index):
            raise KgstoreError(
                f"{origin}, line {row.line}: {', '.join(filter(None, row.cells))} looks like data, but is "
                "not a valid row. Correct it or, if it is a title or header, reword or remove it."
            )
    if not start or rows[start - 1].width == 1 < first_record.width:
        if late_headers := [row for row in rows[start:_MAX_TITLE_ROWS] if table_format.is_header(row.cells)]:
            raise KgstoreError(
                f"{origin}, line {late_headers[0].line} is a header, but line {first_record.line} above it "
                "looks like data. Move the header to the top, or remove the lines above it."
            )
        return Layout([""] * median_low(len(row.cells) for row in records), records)
    header = rows[start - 1].cells
    if all(len(row.cells) == len(header) + 1 and row.cells[0].isdigit() for row in records):
        header = ["", *header]  # R writes no name for its row numbers
    return Layout(header, records)


def is_default_header(cells: Sequence[object]) -> bool:
    """Whether these are generated column names: pandas' 0, 1, Polars' column_1, column_2 or R's V1, V2."""
    numbers = [re.sub(r"^(column[_ ]?|col|v)", "", str(cell).lower()) for cell in cells if cell != ""]
    return any(numbers == [str(first + index) for index in range(len(numbers))] for first in (0, 1))


def _is_misspelt_record(row: Row, records: list[Row], key_index: int) -> bool:
    """Whether a row above the first record is a record with a misspelt key, which must not be dropped."""
    key = row.get_cell(key_index if len(row.cells) > 1 else 0)
    is_numbered = re.fullmatch(r"(?!\d{4}-)\S*\d\S*", key) and re.search(r"\d", records[0].cells[key_index])
    if is_numbered or re.match(r"[^\s:]*(:[^\s\d]|//)|<", key):
        return True
    for index, cell in enumerate(row.cells if row.width >= records[0].width else []):
        column = {record.get_cell(index) for record in records}
        if cell and index != key_index and (cell in column or all(map(is_number_like, {cell, *column}))):
            return True
    return False
