"""Computes how a persisted split depends on the other data in its store, to detect that it is stale.

The results derive from the data itself, so they hold whichever tool changed it.
"""

from contextlib import suppress

import numpy as np
import polars as pl

from kgstore._utils.hashing import hash_each, hash_text
from kgstore.errors import KgstoreError
from kgstore.graphs.graphset import GraphSet
from kgstore.graphs.neighbourhoods import NeighbourhoodExtractor
from kgstore.graphs.selection import Selection
from kgstore.graphs.traversal import Traversal
from kgstore.rdf import vocabulary as v
from kgstore.rdf.fact_relations import FACT_RELATIONS
from kgstore.rdf.ntriples import SPO, unbracket
from kgstore.schema.hierarchy import Statement
from kgstore.sources.backend import Backend
from kgstore.sources.breadth_first import read_breadth_first
from kgstore.sources.graph_query import run_graph_query
from kgstore.sources.persisted_split import PersistedSplit, SplitRecord
from kgstore.sources.roots import find_instances, run_roots_query

_QUERY_ORIGIN = "The query of the persisted split"


def find_described_members(data: Backend | None, split: PersistedSplit) -> list[str]:
    """Return the graphs of `split` whose roots `data` describes."""
    if data is None:
        return []
    blank_members = _get_blank_members(split)
    if split.record and split.record.graph_query:
        described = set(_run_graph_query(data, split.record)["g"].unique())
        if any(term.startswith("_:") for term in described):
            described.update(blank_members)
        return [term for term in split.members if term in described]
    described = set(data.match(subjects=split.members)["s"])
    if split.walk and split.walk["incoming"]:
        described |= set(data.match(objects=[term for term in split.members if term not in described])["o"])
    if blank_members:
        # Their labels are lost, so any blank node that could be a root matches them.
        candidates = (
            _find_current_roots(data, split) if split.record else data.match()["s"].unique().to_list()
        )
        if any(term.startswith("_:") for term in candidates):
            described.update(blank_members)
    return [term for term in split.members if term in described]


def has_data_digest(data: Backend | None, split: PersistedSplit, digest: str) -> bool:
    """Whether `digest` is that of `data`, as computed by this release or by an earlier one."""
    return any(compute_data_digest(data, split, legacy=legacy) == digest for legacy in (False, True))


def compute_data_digest(data: Backend | None, split: PersistedSplit, *, legacy: bool = False) -> str:
    """Hash the part of `data` that would change `split`. The result is empty if there is no such part.

    legacy: omit what release 0.2.0 did not read: `rdf:Statement` nodes and `FACT_RELATIONS`.
    """
    if data is None:
        return ""
    record = split.record or SplitRecord()
    current_roots = _find_current_roots(data, split)
    roots = sorted({*split.members, *current_roots}) if record.may_have_roots else []
    query_rows = _run_graph_query(data, record)
    reachable = read_breadth_first(
        data, roots, _create_traversal(data, split), data.read_adjacent_triples, with_statements=not legacy
    )
    triples = pl.concat([reachable, query_rows.select(SPO)])

    statements = find_relevant_statements(data, split, triples)
    lines = [" ".join(row) for row in statements if not legacy or row[1] not in FACT_RELATIONS]
    lines += [term for term in current_roots if not term.startswith("_:")]
    if record.is_named_graphs:
        lines += [term for term in data.named_graphs() if not term.startswith("_:")]
    # A triple can move to another graph of a query. Blank node labels must not affect the digest.
    unlabelled = pl.all().str.replace_all(r"(^| )_:\S+", "_:")
    lines += query_rows.select(pl.concat_str(unlabelled)).to_series().to_list()
    if not triples.is_empty():
        skolemised = GraphSet.from_tables([v.KG], [triples]).triples()
        lines += skolemised.select(pl.concat_str(SPO, separator=" ")).to_series().to_list()
    return f"{hash_text(hash_each(lines).sum()):016x}" if lines else ""


def find_relevant_statements(data: Backend, split: PersistedSplit, triples: pl.DataFrame) -> list[Statement]:
    """Return the hierarchy statements of `data` about the terms of `triples` and of the split's schema."""
    tables = (triples, split.schema)
    terms = pl.concat([table.select(term=unbracket(pl.col(column))) for table in tables for column in SPO])
    iris = set(terms["term"].unique())
    statements = data.schema.get_hierarchy_without(split.excluded).statements
    return [(s, p, o) for s, p, o in statements if s in iris or (p != v.TYPE and o in iris)]


def read_current_graphs(data: Backend, split: PersistedSplit) -> GraphSet:
    """Read the graphs that the split's roots, and any new roots, have in `data`."""
    named_roots = set(split.members) - set(_get_blank_members(split))
    roots = sorted({*named_roots, *_find_current_roots(data, split)})
    traversal = _create_traversal(data, split)
    terms, columns = data.read_neighbourhood(roots, traversal)
    root_ids = terms.find(roots)
    if (root_ids < 0).any():
        raise KgstoreError(f"{data.location} lacks roots of its split.")
    names = [term.strip("<>") for term in roots]
    graph, rows = NeighbourhoodExtractor(terms, columns, traversal).collect_triples(
        np.arange(len(roots)), root_ids, names
    )
    return GraphSet.from_ids(names, terms, [graph, *(column[rows] for column in columns)])


def _create_traversal(data: Backend, split: PersistedSplit) -> Traversal:
    typing = sorted(
        {
            *data.schema.get_hierarchy_without(split.excluded).typing_predicates,
            *split.hierarchy.typing_predicates,
        }
    )
    return Traversal.from_selection(Selection(**split.walk or {}, exclude=split.excluded), typing)


def _get_blank_members(split: PersistedSplit) -> list[str]:
    return [term for term in split.members if term.startswith("<" + v.BLANK)]


def _run_graph_query(data: Backend, record: SplitRecord) -> pl.DataFrame:
    """Return the quads that the recorded graph query selects in `data`."""
    if record.graph_query:
        with suppress(KgstoreError):  # such as for an empty result
            return run_graph_query(data, record.graph_query, _QUERY_ORIGIN)
    return pl.DataFrame(schema=dict.fromkeys([*SPO, "g"], pl.String))


def _find_current_roots(data: Backend, split: PersistedSplit) -> list[str]:
    """Return the roots that the recorded classes or roots query select in `data`."""
    record = split.record or SplitRecord()
    roots: set[str] = set()
    if record.root_classes:
        hierarchy = data.hierarchy.with_statements(split.hierarchy.statements)
        for iri in record.root_classes:
            roots.update(find_instances(data, iri, hierarchy))
    if record.roots_query:
        with suppress(KgstoreError):  # it may use the SPARQL dialect of another server
            roots.update(run_roots_query(data, record.roots_query, _QUERY_ORIGIN))
    if record.graphs is not None:
        return sorted(term for term in roots if term.startswith("<" + record.graphs))
    return sorted(roots)
