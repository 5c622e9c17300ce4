"""Keeps a persisted split valid across a load: protects its graphs, and updates its record."""

import warnings
from contextlib import suppress
from dataclasses import replace

import polars as pl

from kgstore.errors import KgstoreError, KgstoreWarning, format_list
from kgstore.graphs.graphset import GraphSet
from kgstore.graphs.selection import Selection
from kgstore.messages import Option
from kgstore.rdf.ntriples import SPO
from kgstore.schema.hierarchy import Hierarchy
from kgstore.sources.backend import Backend
from kgstore.sources.files.quads import Quads
from kgstore.sources.oxigraph import staleness
from kgstore.sources.oxigraph.backend import StoreBackend
from kgstore.sources.persisted_split import SCHEMA, PersistedSplit, SplitRecord
from kgstore.sources.planner import read_graphs

from .persistence import have_same_rows, replace_record


def drop_quads_of_split(backend: StoreBackend, ground: Quads, blank: pl.DataFrame) -> pl.DataFrame:
    """Return the rows of `blank` whose graph is not in the persisted split.

    Raises if `ground` or `blank` would add a statement to such a graph, where it could go unnoticed.
    """
    if not backend.split.members:
        return blank
    split_graphs = [*backend.split.members, SCHEMA]
    is_in_split = pl.col("g").is_in(split_graphs).fill_null(False)
    quads = pl.concat([ground.filter_by_terms(g=split_graphs).decode(), blank.filter(is_in_split)])
    if quads.is_empty():
        return blank
    graphs = quads["g"].unique().to_list()
    # A persisted graph stores its blank nodes as Skolem IRIs.
    skolemised = _create_graphs(graphs, quads).quads()
    if changed := sorted(skolemised.join(backend.quads(graphs), on=[*SPO, "g"], how="anti")["g"].unique()):
        raise KgstoreError(
            t"The graphs {format_list(changed, 3)} belong to the persisted split of {backend.location}. Load "
            t"into another graph with {Option('graph')}, or use a new store."
        )
    return blank.filter(~is_in_split)


def revalidate_split(backend: StoreBackend) -> None:
    """After a load, update the split's record if the store's data now yields the same split."""
    current = backend.create_uncached_view()
    with warnings.catch_warnings(action="ignore", category=KgstoreWarning):
        record = _create_updated_record(current)
    if record:
        replace_record(backend, current.split.schema, record)


def _create_updated_record(backend: StoreBackend) -> SplitRecord | None:
    split = backend.split
    record = split.record
    if record is None or set(split.members) <= set(record.copies):
        return None
    other_data = backend.get_other_data()
    if other_data is None:
        return None
    digest = staleness.compute_data_digest(other_data, split)
    if digest == record.data_digest:
        return None
    graphs = _create_graphs(split.members, backend.quads(split.members))
    if not _has_complete_hierarchy(split, other_data, graphs):
        return None
    if record.is_named_graphs:
        return None if other_data.named_graphs() else replace(record, data_digest=digest)
    if _can_reproduce(other_data, split, graphs):
        return replace(record, copies=split.members, data_digest=digest)
    return replace(record, data_digest=digest) if _can_reproduce(backend, split, graphs) else None


def _create_graphs(terms: list[str], quads: pl.DataFrame) -> GraphSet:
    """Create one graph for each of `terms` in column `g`."""
    graph = quads["g"].replace_strict(terms, range(len(terms)), return_dtype=pl.Int32).to_numpy()
    return GraphSet.from_table([term.strip("<>") for term in terms], graph, quads)


def _has_complete_hierarchy(split: PersistedSplit, other_data: Backend, graphs: GraphSet) -> bool:
    """Whether the hierarchy of `split` implies all that `other_data` states about the terms of `graphs`."""
    stated = Hierarchy(staleness.find_relevant_statements(other_data, split, graphs.triples().select(SPO)))
    hierarchy = split.hierarchy
    return hierarchy.with_statements(stated.statements) == hierarchy.with_statements(hierarchy.statements)


def _can_reproduce(data: Backend, split: PersistedSplit, graphs: GraphSet) -> bool:
    """Whether the recorded selection of `split`, applied to `data`, yields `graphs`."""
    record = split.record or SplitRecord()
    with suppress(KgstoreError):  # such as for a root that the data lacks
        if record.graph_query:
            selection = Selection(graph_query=record.graph_query, exclude=record.exclude)
            reproduced = read_graphs(data, selection, resolve_exclude=False)
        else:
            reproduced = staleness.read_current_graphs(data, split)
        return have_same_rows(reproduced.triples(), graphs.triples())
    return False
