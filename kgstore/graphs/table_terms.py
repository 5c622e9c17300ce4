"""Converts tables of triples or quads to RDF: identifies the columns, and converts each cell to a term."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import polars as pl
import pyoxigraph as ox

from kgstore.errors import KgstoreError, format_list, warn
from kgstore.io.layout import is_default_header
from kgstore.io.numbers import normalize_numbers
from kgstore.rdf import vocabulary as v
from kgstore.rdf.names import expand_iri, is_absolute
from kgstore.rdf.ntriples import SPO, bracket

from .plain_names import to_plain_iri

_COLUMN_NAMES = {
    "s": "s subject subj head h source src from",
    "p": "p predicate pred relation rel r property edge",
    "o": "o object obj tail t target dst to value",
    "g": "g graph context",
}
_POSITION_BY_NAME = {word: position for position, words in _COLUMN_NAMES.items() for word in words.split()}
_COLUMN_NAME = re.compile(r"[?#$]? *([a-z]+)(?:[ _-]?(label|name|id|iri|uri|entity|type))?")
_POSITION_NAMES = {"s": "subject", "p": "predicate", "o": "object", "g": "graph"}
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
HEADER_HINT = "Name the columns s, p and o (or head, relation and tail), and graph if there is one."


def get_position(name: object) -> str | None:
    """Return `s`, `p`, `o` or `g` for a column name such as "Subject" or "tail_label"."""
    match = _COLUMN_NAME.fullmatch(str(name).strip().lower())
    return _POSITION_BY_NAME.get(match[1]) if match else None


def is_triple_header(cells: Sequence[object]) -> bool:
    return set(SPO) <= set(map(get_position, cells))


def find_named_columns(header: Sequence[object], origin: str) -> dict[str, int]:
    """Return the column index of each position, and warn about the other columns."""
    columns = {}
    for position, name in _POSITION_NAMES.items():
        matches = [index for index, cell in enumerate(header) if get_position(cell) == position]
        # Such as head_label beside head_id, or object beside value.
        for pattern in (r"[?#$]?([spog]|subject|predicate|object|graph)", r"\w+", r".*label"):
            if len(matches) > 1:
                matches = [i for i in matches if re.fullmatch(pattern, str(header[i]).lower())] or matches
        if len(matches) > 1:
            names = format_list([str(header[index]) for index in matches])
            raise KgstoreError(f"The {name} column of {origin} is ambiguous: {names}. Rename all but one.")
        if matches:
            columns[position] = matches[0]
    if ignored := [str(cell) for index, cell in enumerate(header) if cell and index not in columns.values()]:
        warn(f"Ignored the columns of {origin} that are not part of a triple: {format_list(ignored)}.")
    return columns


def infer_columns(table: pl.DataFrame, origin: str) -> dict[str, int]:
    """Return the column index of each position in a table without a header."""
    if table.width == 3:
        return {"s": 0, "p": 1, "o": 2}
    if table.width != 4:
        raise KgstoreError(
            f"A table of triples must have 3 columns, or 4 with a graph; {origin} has {table.width}. "
            + HEADER_HINT
        )
    # Subjects often occur as objects too; predicates and graph names rarely do.
    values = [set(column.cast(pl.String).drop_nulls().unique()) for column in table]
    is_graph_last = bool(values[0] & values[2])
    is_graph_first = bool(values[1] & values[3])
    if is_graph_last == is_graph_first:
        raise KgstoreError(f"The graph column of {origin} is ambiguous: first or last. {HEADER_HINT}")
    order = "spog" if is_graph_last else "gspo"
    names = [_POSITION_NAMES[position] for position in order]
    warn(f"{origin} has no header. Its columns were read as {format_list(names)}.")
    return {position: index for index, position in enumerate(order)}


def extract_cells(frame: Any, origin: str) -> pl.DataFrame:
    """Return the columns `s`, `p`, `o` and, if present, `g` of a Polars or pandas frame, as text.

    Objects that are numbers, dates or booleans become literals, unless the subjects are numbers too.
    """
    header = list(frame.columns)
    is_polars = isinstance(frame, pl.DataFrame)
    columns = frame.get_columns() if is_polars else [column for _, column in frame.items()]
    if is_triple_header(header):
        indices = find_named_columns(header, origin)
    elif is_default_header(header) or all(isinstance(name, int) for name in header):
        indices = infer_columns(pl.DataFrame([*map(_convert_to_text, columns)]), origin)
    elif header[:2] in (["graph", "vector"], ["graph", "v0"]):
        raise KgstoreError(f"{origin} holds vectors, but graphs are required. Pass their source instead.")
    else:
        raise KgstoreError(f"{origin} has the columns {format_list([*map(str, header)], 8)}. {HEADER_HINT}")
    has_numbered_nodes = not any(isinstance(cell, str) for cell in columns[indices["s"]].head(1))
    cells = {}
    for position, index in indices.items():
        format_value = _format_literal if position == "o" and not has_numbered_nodes else str
        try:
            cells[position] = _convert_to_text(columns[index], format_value)
        except TypeError as error:
            raise KgstoreError(t"The column {header[index]} of {origin} contains {error}.") from error
    table = pl.DataFrame(cells).with_row_index("row", offset=1)
    table = table.filter(pl.any_horizontal(pl.exclude("row").is_not_null()))
    check_no_empty_cells(table, table["row"], origin)
    return table.drop("row")


def check_no_empty_cells(cells: pl.DataFrame, row_numbers: pl.Series, origin: str) -> None:
    """Raise KgstoreError for an empty cell. The message uses the name of `row_numbers`: "line" or "row"."""
    for position in SPO:
        if len(incomplete := row_numbers.filter(cells[position].is_null())):
            raise KgstoreError(
                f"{origin}, {row_numbers.name} {incomplete[0]} has no {_POSITION_NAMES[position]}. "
                "Add the value, or remove the row."
            )


def convert_to_quads(cells: pl.DataFrame, origin: str, *, parses_numbers: bool = False) -> pl.DataFrame:
    """Convert text `cells` to the term columns `s`, `p`, `o` and `g`.

    A cell that is not an RDF term is a plain name. If all subjects and predicates are RDF terms, such an
    object is a literal instead.

    parses_numbers: whether such a literal gets a numeric datatype if it has the syntax of a number.
    """
    if "g" not in cells.columns:
        cells = cells.with_columns(g=pl.lit(None, pl.String))
    nodes = {cell: _parse_node(cell) for cell in pl.concat([cells["s"], cells["p"]]).unique()}
    has_plain_names = None in nodes.values()
    if parses_numbers and not has_plain_names:
        cells = _normalize_numeric_objects(cells, origin)

    def convert_node(cell: str) -> str:
        return (nodes[cell] if cell in nodes else _parse_node(cell)) or bracket(to_plain_iri(cell))

    def convert_object(cell: str) -> str:
        if cell in nodes:
            return convert_node(cell)
        if term := _parse_node(cell) or _parse_term(cell):
            return term
        if has_plain_names:
            return convert_node(cell)
        if parses_numbers and _NUMBER.fullmatch(cell):
            datatype = "decimal" if "." in cell else "integer"
            return f'"{cell}"^^<{v.XSD}{datatype}>'
        return str(ox.Literal(cell))

    quads = pl.DataFrame(
        {
            position: _map_distinct(cells[position], convert_object if position == "o" else convert_node)
            for position in (*SPO, "g")
        }
    )
    if quads["p"].str.starts_with("_:").any():
        raise KgstoreError(f"{origin} has a blank node as a predicate, which RDF does not allow.")
    return quads


def _normalize_numeric_objects(cells: pl.DataFrame, origin: str) -> pl.DataFrame:
    """Rewrite 1.234,5 as 1234.5 for predicates with only numbers. Codes such as 007 or 12E3 stay text."""
    is_numeric = pl.col("o").str.contains(r"^-?(0|[1-9][0-9]*)([.,][0-9]+)*$").all().over("p")
    texts = cells.filter(is_numeric)["o"].unique(maintain_order=True)
    numbers = normalize_numbers(texts, f"{origin}: the object")
    if numbers.has_nulls():  # such as version numbers or lists
        return cells
    return cells.with_columns(pl.when(is_numeric).then(pl.col("o").replace(texts, numbers)).otherwise("o"))


def _map_distinct(cells: pl.Series, convert: Callable[[str], str]) -> pl.Series:
    distinct = cells.drop_nulls().unique()
    return cells.replace(distinct, pl.Series([*map(convert, distinct)], dtype=pl.String))


def _parse_node(cell: str) -> str | None:
    """Parse an IRI or a blank node, or return None. Only the built-in prefixes are expanded."""
    if ":" not in cell:
        return None
    if cell.startswith(("<", "_:")):
        return None if cell.startswith("<<") else _parse_term(cell)
    if is_absolute(iri := expand_iri(cell, v.PREFIXES)):
        with suppress(ValueError):
            return str(ox.NamedNode(iri))
    return None


def _parse_term(cell: str) -> str | None:
    """Parse a term in N-Triples syntax, or return None."""
    if cell.startswith(("<", '"', "_:")) and cell.count("<<") < 100:  # deeper nesting overflows the parser
        with suppress(SyntaxError, ValueError):
            # The trailing graph name detects a cell that ends the statement or starts a comment.
            (quad,) = ox.parse(f"<urn:s> <urn:p> {cell} <{v.KG}cell> .", ox.RdfFormat.N_QUADS)
            if str(quad.graph_name) == f"<{v.KG}cell>":
                return f"<<( {quad.object} )>>" if isinstance(quad.object, ox.Triple) else str(quad.object)
    return None


def _convert_to_text(column: Any, format_value: Callable[[Any], str] = str) -> pl.Series:
    """Convert `column` to strings with `format_value`. Missing values and empty strings become null."""
    if isinstance(column, pl.Series) and column.dtype == pl.String:
        return column.replace("", None)
    is_missing = column.is_null() if isinstance(column, pl.Series) else column.isna()
    texts = [
        None if missing else (cell or None) if isinstance(cell, str) else format_value(cell)
        for cell, missing in zip(column.to_list(), is_missing, strict=True)
    ]
    return pl.Series(str(column.name), texts, pl.String)


def _format_literal(value: Any) -> str:
    if hasattr(value, "isoformat"):
        if hasattr(value, "date"):
            datatype = "dateTime"
        elif hasattr(value, "year"):
            datatype = "date"
        else:
            datatype = "time"
        return f'"{value.isoformat()}"^^<{v.XSD}{datatype}>'
    if hasattr(value, "as_tuple"):
        return f'"{value:f}"^^<{v.XSD}decimal>'
    value = value.item() if hasattr(value, "item") else value  # a NumPy number
    if not isinstance(value, bool | int | float):
        raise TypeError(f"a value of type {type(value).__name__}; expected text, a number or a date")
    return str(ox.Literal(value))
