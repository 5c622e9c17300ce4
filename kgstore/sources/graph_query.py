"""Runs a graph query: a SELECT in which each row is a triple `?s ?p ?o` of the graph `?graph`."""

from pathlib import Path

import polars as pl

from kgstore.errors import KgstoreError, UsageError, format_list, format_suggestion
from kgstore.graphs.plain_names import to_plain_iri
from kgstore.graphs.selection import is_query_text
from kgstore.io.files import get_resource_path, read_text
from kgstore.rdf import ntriples, scanner, sparql
from kgstore.rdf.ntriples import SPO, bracket

from .backend import Backend
from .path_validation import check_is_path

VARIABLES = ("graph", *SPO)
_IS_NODE = r"^(<[^<]|_:)"


def read_graph_query(backend: Backend, graph_query: str) -> tuple[str, str]:
    """Return the query text, with the prefix declarations that it needs, and its name in messages."""
    if is_query_text(graph_query):
        text = graph_query
        origin = "The graph query"
    else:
        text = read_text(_resolve_query_path(graph_query))
        origin = graph_query
    sparql.check_length(text, origin)
    if scanner.find_undeclared_prefixes(text):
        text = scanner.declare_prefixes(text, backend.prefixes, " ")  # no newline, to preserve line numbers
    return text, origin


def run_graph_query(backend: Backend, text: str, origin: str) -> pl.DataFrame:
    """Return the distinct rows `s`, `p`, `o` and `g`. A literal as `?graph` becomes a plain name."""
    if (form := scanner.find_form(text)[0]) in ("ASK", "CONSTRUCT", "DESCRIBE"):
        raise UsageError(
            f"{origin} uses {form}, which cannot assign triples to graphs. "
            "Write it as SELECT ?graph ?s ?p ?o."
        )
    rows = backend.query_data(text, origin)
    if missing := [f"?{name}" for name in VARIABLES if name not in rows.columns]:
        raise UsageError(f"{origin} must select ?graph ?s ?p ?o, and lacks {format_list(missing)}.")
    rows = rows.select(VARIABLES).unique()
    _check_rows(rows, origin)
    iri_by_literal = _map_literals_to_iris(rows["graph"].unique(), origin)
    return rows.select(*SPO, g=pl.col("graph").replace(iri_by_literal))


def _resolve_query_path(graph_query: str) -> str | Path:
    """Return the query's path. `examples/NAME.rq` is a bundled example, unless such a file exists."""
    path = Path(check_is_path(graph_query))
    if path.parent == Path("examples") and not path.exists():
        example = get_resource_path("queries", "examples") / path.name
        if example.is_file():
            return example
        example_names = sorted(f"examples/{file.name}" for file in example.parent.glob("*.rq"))
        raise KgstoreError(f"There is no file {graph_query}.{format_suggestion(graph_query, example_names)}")
    return graph_query


def _check_rows(rows: pl.DataFrame, origin: str) -> None:
    if rows.is_empty():
        raise KgstoreError(f"{origin} selects no rows, so there are no graphs.")
    for name in VARIABLES:
        if unbound_count := rows[name].null_count():
            raise KgstoreError(
                f"{origin} leaves ?{name} unbound in {unbound_count:,} of its {rows.height:,} rows. Bind it "
                "in "
                f"each branch, or remove those rows with FILTER(BOUND(?{name}))."
            )
    for name, is_valid, allowed in (
        ("graph", ~pl.col("graph").str.starts_with("<<"), "an IRI, a literal or a blank node"),
        ("s", pl.col("s").str.contains(_IS_NODE), "an IRI or a blank node"),
        ("p", ntriples.is_iri(pl.col("p")), "an IRI"),
    ):
        if invalid_term := rows.filter(~is_valid)[name].min():
            raise KgstoreError(f"{origin} returns {invalid_term!s:.200} as ?{name}, which must be {allowed}.")


def _map_literals_to_iris(graphs: pl.Series, origin: str) -> dict[str, str]:
    literals = graphs.filter(graphs.str.starts_with('"')).sort()
    table = literals.to_frame("o").with_columns(s=pl.lit("<urn:s>"), p=pl.lit("<urn:p>"))
    literal_by_iri: dict[str, str] = {}
    for literal, quad in zip(literals, ntriples.to_quads(table), strict=True):
        first_literal = literal_by_iri.setdefault(bracket(to_plain_iri(quad.object.value)), literal)
        if first_literal != literal:
            raise KgstoreError(
                f"{origin} returns both {first_literal} and {literal} as ?graph, which map to the same graph "
                "name. Use STR() to merge them, or CONCAT() to distinguish them."
            )
    return {literal: iri for iri, literal in literal_by_iri.items()}
