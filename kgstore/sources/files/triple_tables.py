"""Reads a table of triples or quads from delimited text or Parquet."""

import io
from uuid import uuid4

import polars as pl

from kgstore.errors import KgstoreError, warn
from kgstore.graphs import table_terms
from kgstore.graphs.table_terms import HEADER_HINT, get_position, is_triple_header
from kgstore.io.layout import TableFormat, is_default_header
from kgstore.io.tables import detect_text_layout, parse_table

from .formats import SUPPORTED_FORMATS_HINT, get_extension
from .streams import InputFile

MAX_TABLE_BYTES = 2**30


def read_triple_table(file: InputFile) -> pl.DataFrame:
    """Return the columns `s`, `p`, `o` and `g` of terms."""
    is_text = get_extension(file.name) != ".parquet"
    cells = _read_text_cells(file) if is_text else table_terms.extract_cells(_read_parquet(file), str(file))
    return relabel_blank_nodes(table_terms.convert_to_quads(cells, str(file), parses_numbers=is_text))


def relabel_blank_nodes(quads: pl.DataFrame) -> pl.DataFrame:
    """Give the blank nodes of `quads` unique labels, since the scope of a label is one table."""
    scope = f"_:t{uuid4().hex}"
    terms = pl.all()
    # In a triple term, a blank node follows the opening bracket or the predicate.
    in_triple_term = terms.str.replace_all(r"([(>] )_:", "${1}" + scope)
    return quads.select(
        pl.when(terms.str.starts_with("<<")).then(in_triple_term).otherwise(terms.str.replace("^_:", scope))
    )


def is_triple_table(file: InputFile) -> bool:
    """Whether the first lines of a file are those of a table of triples."""
    if get_extension(file.name) == ".parquet":
        return is_triple_header(_read_parquet(file).columns)
    try:
        first_block = next(file.iter_blocks(), b"")
        delimiter, (header, records) = detect_text_layout(first_block, str(file), _build_format(file))
        if is_triple_header(header):
            return True
        _check_no_header(header, records[0].cells, file)
    except KgstoreError:
        return False
    return records[0].width <= 4 and (delimiter == "\t" or get_extension(file.name) == ".csv")


def _build_format(file: InputFile) -> TableFormat:
    message = (
        f"{file} is not a table of triples: expected 3 columns, or 4 with a graph, separated by tabs, "
        f"commas, semicolons or bars. {SUPPORTED_FORMATS_HINT}"
    )
    return TableFormat(is_triple_header, message, min_width=3, has_literals=True)


def _read_parquet(file: InputFile) -> pl.DataFrame:
    try:
        return pl.read_parquet(io.BytesIO(b"".join(file.iter_blocks(MAX_TABLE_BYTES))))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise KgstoreError(f"Cannot read {file} as Parquet: {error}") from error


def _read_text_cells(file: InputFile) -> pl.DataFrame:
    table = parse_table(b"".join(file.iter_blocks(MAX_TABLE_BYTES)), str(file), _build_format(file))
    cells = table.cells.select(pl.all().replace("", None))
    lines = table.lines
    has_header = is_triple_header(table.header)
    if has_header:
        indices = table_terms.find_named_columns(table.header, str(file))
    else:
        first_row = list(table.cells.row(0))
        _check_no_header(table.header, first_row, file)
        # In a table of numeric ids, 0 1 2 can be a triple.
        is_numeric = all(first_row) and all("".join(row).isdigit() for row in table.cells.head(200).rows())
        if is_default_header(first_row) and not is_numeric:
            cells = cells[1:, 0 if first_row[0] else 1 :]  # pandas writes no name for its row numbers
            lines = lines[1:]
        indices = table_terms.infer_columns(cells, str(file))
    cells = pl.DataFrame({position: cells.to_series(index) for position, index in indices.items()})
    table_terms.check_no_empty_cells(cells, lines, str(file))
    # A first row that shares no value with the others may be a header of unknown names.
    other_rows = cells.slice(1)
    may_lack_header = not has_header and other_rows["p"].is_duplicated().any()
    if may_lack_header and not any(column.is_in(cells.row(0)).any() for column in other_rows):
        first_triple = ", ".join(filter(None, cells.row(0)))
        warn(
            t"The first row of {file} was read as a triple, but may be a header: {first_triple}. "
            t"{HEADER_HINT}"
        )
    return cells


def _check_no_header(header: list[str], first_row: list[str], file: InputFile) -> None:
    """Raise if the table has a header that is not a triple header."""
    names = [cell for cell in first_row if len(cell) > 1 and (get_position(cell) or cell.lower() == "label")]
    if any(header) or len(names) > 1:
        header_text = ", ".join(header if any(header) else first_row)
        raise KgstoreError(
            t"{file} has the header {header_text}, which is not a triple header. {HEADER_HINT}"
        )
