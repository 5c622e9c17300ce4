"""Runs the editor's queries and updates, and saves them."""

import re
from collections.abc import Mapping
from functools import cache
from importlib import resources
from pathlib import Path

import kgstore
from kgstore._utils.formatting import format_count
from kgstore.io.outputs import write_text
from kgstore.rdf.scanner import declare_prefixes as with_prefixes
from kgstore.rdf.scanner import is_update as is_update
from kgstore.rdf.term_formatter import TermFormatter

from ..cells import ADDED, REMOVED, Table
from .data import MAX_ROWS, SourceAddress, get_source_formatter, load_graphs_cached, open_source_cached

EXAMPLE_QUERIES = {
    name: (resources.files("kgstore.queries") / "examples" / f"{name}.rq").read_text(encoding="utf-8")
    for name in ("triples", "classes", "predicates")
}


def list_completions(address: SourceAddress) -> list[str]:
    """List the editor's completions: prefixes, classes and properties."""
    source = open_source_cached(address)
    terms = (
        kgstore.shorten(iri, source.prefixes)
        for iri in source.hierarchy.classes | source.hierarchy.properties
    )
    return sorted({*terms, *(f"{prefix}:" for prefix in source.prefixes)})


def list_examples() -> Table:
    scripts = {name: kgstore.Script.read(path).text for name, path in kgstore.example_scripts().items()}
    rows = [
        (name, "update" if is_update(text) else "query", text.partition("\n")[0].lstrip("# "), text)
        for name, text in (EXAMPLE_QUERIES | scripts).items()
    ]
    return Table(["example", "kind", "what it does"], rows)


def run_query(address: SourceAddress, text: str, limit: int, vectors: str | None = None) -> tuple[Table, str]:
    source = open_source_cached(address)
    frame = source.query(text, limit=limit + 1, vectors=kgstore.load_vectors(vectors) if vectors else None)
    rows = [
        tuple(map(_format_integer, row))
        for row in get_source_formatter(address).format_rows(frame.head(limit).iter_rows())
    ]
    limit_note = ", the limit; there are more" if frame.height > limit else ""
    return Table(frame.columns, rows), format_count(len(rows), "row") + limit_note


def check_vectors(path: str) -> None:
    kgstore.load_vectors(path)


def preview_update(
    file: Path, graph_index: int, text: str, steps: int, language: str | None = None
) -> tuple[Table, str]:
    """Apply the update `text` to a scratch copy of one graph, and return the changed triples."""
    graphs = load_graphs_cached(file)
    series = _get_script_runner().series(kgstore.Script("update", text), graphs, steps + 1, 0, graph_index)
    changes = series.changes()
    terms = TermFormatter.from_graphs(graphs, language)
    rows = [
        (
            series.positions[step],
            ADDED if change == "added" else REMOVED,
            *triple,
        )
        for step, change, *triple in terms.format_rows(changes.head(MAX_ROWS).iter_rows())
    ]
    added = changes.filter(change="added").height
    summary = (
        f"{added:,} added, {changes.height - added:,} removed in {format_count(len(series) - 1, 'step')}"
    )
    return Table(["step", "change", "subject", "predicate", "object"], rows), summary


def save_update(file: Path, text: str, prefixes: Mapping[str, str], path: Path) -> None:
    """Validate and save an update. An invalid one is not saved, since it would abort the next run."""
    _get_script_runner().check(kgstore.Script("update", text), load_graphs_cached(file))
    save_text(with_prefixes(text, prefixes), path)


def save_text(text: str, path: Path) -> None:
    write_text(path, text)


def _format_integer(term: object) -> object:
    """Abbreviate an `xsd:integer` literal as SPARQL does."""
    match = isinstance(term, str) and re.fullmatch(r'"(-?\d+)"\^\^xsd:integer', term)
    return match[1] if match else term


@cache
def _get_script_runner() -> kgstore.ScriptRunner:
    return kgstore.ScriptRunner()
