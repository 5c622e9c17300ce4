"""Runs SPARQL Updates on a scratch graph in Oxigraph, and collects the resulting versions."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl
import pyoxigraph as ox

from kgstore._utils.arrays import Bools, compute_offsets, iter_batch_slices
from kgstore.errors import KgstoreError
from kgstore.graphs.graphset import GraphSet
from kgstore.graphs.terms import Terms
from kgstore.rdf import ntriples
from kgstore.rdf import vocabulary as v
from kgstore.rdf.ntriples import SPO

Patterns = Callable[[int], list[pl.DataFrame] | None]
"""Maps the index of an update to the patterns that it can match: see `Perturbation.patterns`."""

SCRATCH = ox.NamedNode(v.KG + "scratch")
MAX_SERIES_TRIPLES = 10_000_000
BATCH_TRIPLES = 500_000
# Up to this size, dumping the whole graph is faster than finding the triples that a step can change.
MAX_FULL_DUMP_TRIPLES = 20_000


def run_updates(
    graph: GraphSet, setup: str, updates: Sequence[str], patterns: Patterns, kind: str
) -> GraphSet:
    """Return `graph` unchanged and after each of `updates`, named `kg:KIND:000` and so on."""
    rows_to_edit = sum(update.count("\n") for update in updates)
    if max(len(graph.s), rows_to_edit) <= MAX_FULL_DUMP_TRIPLES:
        return parse_dumps(_dump_versions(graph, setup, updates), kind, graph.context)
    lifetimes = _compute_lifetimes(graph, setup, updates, patterns)
    return _build_versions(lifetimes, _build_names(kind, len(updates) + 1), graph.context)


def check_series_size(triple_count: int) -> None:
    if triple_count > MAX_SERIES_TRIPLES:
        raise KgstoreError(
            f"The series would exceed the limit of {MAX_SERIES_TRIPLES:,} triples. "
            "Use a shorter length or smaller graphs."
        )


def parse_dumps(dumps: Sequence[bytes], kind: str, context: dict[str, Any]) -> GraphSet:
    """Parse each N-Triples dump as one graph, named `kg:KIND:000` and so on."""
    names = _build_names(kind, len(dumps))
    sizes = np.array([dump.count(b"\n") for dump in dumps])
    parts = []
    for batch in iter_batch_slices(sizes, BATCH_TRIPLES):
        graph_indices = np.repeat(np.arange(len(sizes[batch])), sizes[batch])
        triples = ntriples.from_text(b"".join(dumps[batch]))
        parts.append(GraphSet.from_table(names[batch], graph_indices, triples, **context))
    return GraphSet.concat(parts)


def _build_names(kind: str, count: int) -> list[str]:
    width = max(3, len(str(count - 1)))
    return [f"{v.KG}{kind}:{step:0{width}}" for step in range(count)]


def _dump_versions(graph: GraphSet, setup: str, updates: Sequence[str]) -> list[bytes]:
    """Return the whole graph as N-Triples: unchanged, and after each update."""
    store = _create_store(graph.triples())
    dumps = []
    for update in [setup, *updates]:
        store.update(update)
        dumps.append(_dump(store))
        check_series_size(dumps[-1].count(b"\n") * len(dumps))
    return dumps


def _compute_lifetimes(
    graph: GraphSet, setup: str, updates: Sequence[str], patterns: Patterns
) -> pl.DataFrame:
    """Return every triple of the series, with the range of versions `start:stop` that contain it.

    Each update runs on only the triples that it can match, and its output replaces them.
    """
    current = graph.triples().select(*SPO, start=pl.lit(0))
    expired = []
    for version, update in enumerate(updates, 1):
        is_matched = _match_patterns(current, patterns(version - 1))
        matched = current.filter(is_matched)
        store = _create_store(matched)
        store.update(setup)
        store.update(update)
        updated = ntriples.from_text(_dump(store)).with_columns(start=pl.lit(version))
        expired.append(matched.with_columns(stop=pl.lit(version)))
        current = pl.concat([current.filter(~is_matched), updated], rechunk=True)
        check_series_size(current.height * (version + 1))
    return pl.concat([*expired, current.with_columns(stop=pl.lit(len(updates) + 1))])


def _match_patterns(triples: pl.DataFrame, patterns: list[pl.DataFrame] | None) -> Bools:
    is_matched = np.full(triples.height, patterns is None)
    numbered = triples.lazy().with_row_index()
    for pattern in patterns or ():
        if pattern.height:
            rows = numbered.join(pattern.lazy(), on=pattern.columns, how="semi").select("index").collect()
            is_matched[rows["index"].to_numpy()] = True
    return is_matched


def _build_versions(lifetimes: pl.DataFrame, names: list[str], context: dict[str, Any]) -> GraphSet:
    """Build one graph per name from `lifetimes`, encoding terms and sorting triples once for all."""
    terms, ids = Terms.encode(*lifetimes.select(SPO))
    table = lifetimes.with_columns(**dict(zip(SPO, ids, strict=True))).sort(SPO)
    s, p, o, start, stop = (column.to_numpy() for column in table)
    # An update may insert a duplicate of a triple outside its input, so equal triples share an id.
    triple_ids = np.cumsum(np.append(True, (np.diff(s) | np.diff(p) | np.diff(o)) != 0))
    versions = []
    for version in range(len(names)):
        rows = np.flatnonzero((start <= version) & (version < stop))
        versions.append(rows[np.diff(triple_ids[rows], prepend=0) > 0])
    s, p, o = (np.concatenate([column[rows] for rows in versions]) for column in (s, p, o))
    return GraphSet(
        tuple(names), compute_offsets([len(rows) for rows in versions]), s, p, o, terms, **context
    )


def _create_store(triples: pl.DataFrame) -> ox.Store:
    store = ox.Store()
    # Oxigraph serialised these terms, so validation is skipped.
    store.load(ntriples.to_text(triples), ox.RdfFormat.N_TRIPLES, to_graph=SCRATCH, lenient=True)
    return store


def _dump(store: ox.Store) -> bytes:
    return store.dump(format=ox.RdfFormat.N_TRIPLES, from_graph=SCRATCH) or b""
