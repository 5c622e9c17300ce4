"""Computes the exact difference between two graphs, independently of blank node labels."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import pyoxigraph as ox

from kgstore._utils.arrays import Bools, Ints, find_indices, find_unique, group_by_key
from kgstore._utils.hashing import Hashes, combine_hashes
from kgstore._utils.workers import WorkerPool, WorkerTerminatedError
from kgstore.errors import KgstoreError
from kgstore.rdf import ntriples
from kgstore.rdf.ntriples import SPO

from .blank_components import find_blank_components
from .blank_matching import iter_matchings
from .graphset import ANONYMOUS, GraphSet
from .normalization.links import ANONYMIZED_PREFIX
from .normalization.pipeline import SYNTAX_STEPS, trace_steps
from .skolemization import create_skolem_iris

TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Difference:
    """The first graph minus `removed` plus `added` is isomorphic to the second graph.

    Both tables have the columns `s`, `p` and `o`. A blank node that is in both graphs has the same label in
    both tables. `is_changed` flags these triples among the rows of the pair.
    """

    removed: pl.DataFrame
    added: pl.DataFrame
    is_changed: Bools

    @property
    def unchanged(self) -> int:
        return int((~self.is_changed).sum()) // 2

    @property
    def is_empty(self) -> bool:
        return self.removed.is_empty() and self.added.is_empty()


def compute_difference(pair: GraphSet) -> Difference:
    """Diff the two graphs of `pair`. The result is empty iff they are isomorphic, but not always minimal.

    Skolem IRIs are matched like blank nodes, and numbers are compared by value.
    """
    normalized, source_rows = trace_steps(pair, SYNTAX_STEPS)
    difference = _match_and_compare(normalized)
    is_changed = np.zeros(len(pair.p), bool)
    is_changed[source_rows] = difference.is_changed
    return replace(difference, is_changed=is_changed)


def _match_and_compare(pair: GraphSet) -> Difference:
    nodes = pair.nodes
    is_blank = pair.terms.is_blank[nodes.term]
    labels = np.where(is_blank, np.uint64(ANONYMOUS), pair.terms.hashes[nodes.term])
    components = find_blank_components(pair, labels)
    if components is None:
        return _compare_triples(pair, labels, is_blank)

    representative = components.node[group_by_key(components.component)[0]]
    has_copy = _find_paired_keys(components.shape, nodes.graph[representative])
    is_copied_node = np.zeros(len(labels), bool)
    is_copied_node[components.node] = has_copy[components.component]
    is_copied_triple = is_copied_node[nodes.source] | is_copied_node[nodes.target]
    if is_copied_triple.any() and not _is_isomorphic(pair.filter_triples(is_copied_triple)):
        is_copied_triple[:] = False
        is_copied_node[:] = False
    matchings = iter_matchings(pair, labels, is_blank & ~is_copied_node)
    differences = (_compare_triples(pair, matching, is_blank, ~is_copied_triple) for matching in matchings)
    return max(differences, key=lambda candidate: candidate.unchanged)


def find_consecutive_changes(graphs: GraphSet) -> tuple[Bools, Bools]:
    """Return two flags for each triple: whether the next graph lacks it, and whether the previous one does.

    Blank nodes are compared by their skolem IRIs.
    """
    term_count = len(graphs.terms)
    pairs = graphs.s.astype(np.int64) * term_count + graphs.p
    distinct_pairs = find_unique(pairs)
    # One integer key per row. The keys are sorted, because the rows are.
    graph_stride = len(distinct_pairs) * term_count
    keys = graphs.graph * graph_stride + np.searchsorted(distinct_pairs, pairs) * term_count + graphs.o
    is_removed = (find_indices(keys, keys + graph_stride) < 0) & (graphs.graph < len(graphs) - 1)
    is_added = (find_indices(keys, keys - graph_stride) < 0) & (graphs.graph > 0)
    return is_removed, is_added


def _compare_triples(
    pair: GraphSet, labels: Hashes, is_blank: Bools, rows: Bools | slice = slice(None)
) -> Difference:
    nodes = pair.nodes
    key = combine_hashes(labels[nodes.source], pair.terms.hashes[pair.p], labels[nodes.target])
    table = pl.DataFrame({"row": np.arange(len(key))[rows], "key": key[rows]})
    changed_rows = table.filter(pl.col("key").is_unique())["row"].to_numpy()

    names = pair.terms.text.gather(nodes.term)
    blank_nodes = np.flatnonzero(is_blank & ~names.str.starts_with(ANONYMIZED_PREFIX).to_numpy())
    blank_ids = np.unique(labels[blank_nodes], return_inverse=True)[1]
    if len(blank_nodes):
        names = names.scatter(blank_nodes, "_:b" + pl.Series(blank_ids + 1).cast(pl.String))
    ends = {"s": nodes.source[changed_rows], "o": nodes.target[changed_rows]}
    triples = pl.DataFrame({end: names.gather(node) for end, node in ends.items()})
    triples = triples.select(pl.all().str.replace("^" + ANONYMIZED_PREFIX, "<"))
    triples = triples.with_columns(p=pair.terms.text.gather(pair.p[changed_rows])).select(SPO)
    removed, added = (triples.filter(pair.graph[changed_rows] == graph).sort(SPO) for graph in (0, 1))
    return Difference(removed, added, np.bincount(changed_rows, minlength=len(key)) > 0)


def _find_paired_keys(keys: Hashes, graph: Ints) -> Bools:
    """Flag the items that can be paired one-to-one with an item of the other graph that has the same key."""
    table = pl.DataFrame({"key": keys, "graph": graph})
    table = table.with_columns(copy=pl.int_range(pl.len()).over("key", "graph"))
    return table.select("key", "copy").is_duplicated().to_numpy()


def _is_isomorphic(pair: GraphSet) -> bool:
    """Test isomorphism by skolemization, which proves nearly all cases, and otherwise by RDFC-1.0."""
    first, second = (_rename_blank_nodes(graph) for graph in pair)
    if first.equals(second):
        return True
    texts = [ntriples.to_text(table) for table in (first, second)]
    try:
        # RDFC-1.0 takes exponential time on some graphs and cannot be interrupted, so it runs in a worker.
        with WorkerPool() as workers:
            return workers.call(_is_canonically_equal, texts, time_limit=TIMEOUT_SECONDS)
    except WorkerTerminatedError as error:
        raise KgstoreError(
            f"Blank node matching timed out after {TIMEOUT_SECONDS} seconds: the two graphs are too "
            "symmetric. Replace their blank nodes with IRIs."
        ) from error


def _rename_blank_nodes(graph: GraphSet) -> pl.DataFrame:
    terms = graph.terms
    iris = create_skolem_iris(np.column_stack([graph.s, graph.p, graph.o]), terms.hashes, terms.is_blank)
    names = terms.text.clone().scatter(np.flatnonzero(terms.is_blank), "_:b" + iris.str.extract(r"(\d+)>$"))
    return pl.DataFrame({column: names.gather(getattr(graph, column)) for column in SPO}).sort(SPO)


def _is_canonically_equal(texts: list[str]) -> bool:
    first, second = (ox.Dataset(ox.parse(text, ox.RdfFormat.N_TRIPLES)) for text in texts)
    for dataset in (first, second):
        dataset.canonicalize(ox.CanonicalizationAlgorithm.RDFC_1_0)
    return first == second
