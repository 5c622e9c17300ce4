"""Reads Excel and OpenDocument workbooks."""

import datetime
import re
import zipfile
from pathlib import Path
from typing import Any

import polars as pl

from kgstore.errors import KgstoreError

from .cells import LINE, MAX_CELLS
from .files import MAX_TEXT_BYTES

WORKBOOK_EXTENSIONS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_FILLED_CELL = re.compile(rb'c r="([A-Z]+)(\d+)"[^>/]*>')


def read_sheets(path: Path) -> dict[str, pl.DataFrame]:
    """Return each non-empty sheet by name, with the columns that `parse_cells` gives."""
    from python_calamine import CalamineWorkbook

    try:
        _check_size(path)
        with CalamineWorkbook.from_path(path) as workbook:
            sheets = {
                name: workbook.get_sheet_by_name(name, load_merged_cells=False)
                for name in workbook.sheet_names
            }
            values = {name: sheet.to_python(skip_empty_area=False) for name, sheet in sheets.items()}
    except KgstoreError, KeyboardInterrupt, SystemExit:
        raise
    except BaseException as error:  # which includes a panic of the library's Rust code
        raise KgstoreError(
            f"Cannot read {path} as a workbook: {str(error).rstrip('.')}. kgstore reads tables as "
            f"{', '.join(WORKBOOK_EXTENSIONS)} or UTF-8 text (.csv, .tsv, .txt)."
        ) from error
    return {name: _build_frame(rows) for name, rows in values.items() if rows}


def _build_frame(rows: list[list[Any]]) -> pl.DataFrame:
    columns = {str(index): [*map(_format_cell, cells)] for index, cells in enumerate(zip(*rows, strict=True))}
    return pl.DataFrame(columns).with_row_index(LINE, offset=1)


def _check_size(path: Path) -> None:
    size = path.stat().st_size
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
            sheets = [name for name in archive.namelist() if name.startswith("xl/worksheets/")]
            if size <= MAX_TEXT_BYTES and any(
                _count_cells(archive.read(name)) > MAX_CELLS for name in sheets
            ):
                raise KgstoreError(
                    f"A sheet of {path} exceeds the limit of {MAX_CELLS:,} cells. "
                    "Clear any isolated cell far from the table, or save it as CSV."
                )
    if size > MAX_TEXT_BYTES:
        raise KgstoreError(f"{path} exceeds the limit of {MAX_TEXT_BYTES >> 20} MB for a table.")


def _count_cells(sheet_xml: bytes) -> int:
    """Count the cells in the used range. calamine allocates them all, and aborts if that fails."""
    letters = {b""}
    last_row = 0
    for cell in _FILLED_CELL.finditer(sheet_xml):
        letters.add(cell[1])
        last_row = max(last_row, int(cell[2]))
    last_letters = max(letters, key=lambda name: (len(name), name))
    columns = sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(last_letters)))
    return int(last_row * columns)


def _format_cell(value: object) -> str:
    """Format `value` as a spreadsheet displays it by default."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime.datetime):
        return value.isoformat()
    return str(value).strip()
