"""Detect graphs that are renamed copies of each other, or that mostly overlap."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from kgstore._utils.arrays import Bools, Ints
from kgstore._utils.hashing import Hashes, combine_hashes, hash_multisets
from kgstore.graphs.graphset import ANONYMOUS, GraphSet

from .token_sets import TokenSets

REFINEMENT_ROUNDS = 3
# Equal graphs are a frequent combination of values, not copies, if chance yields this many of them.
MIN_EXPECTED_REPEATS = 4
MIN_OVERLAP_JACCARD = 0.5


class GraphPairs(NamedTuple):
    """Row indices of related graphs, most strongly related pair first."""

    first: Ints
    second: Ints


@dataclass(frozen=True)
class AnonymisedGraphs:
    """Graphs without the names that renaming can change: roots, blank nodes and unshared individuals.

    is_root, is_anonymous, node_labels: one value per node.
    graph_frequencies: per term, the number of graphs that have it as a node.
    """

    graphs: GraphSet
    is_root: Bools
    is_anonymous: Bools
    node_labels: Hashes
    graph_frequencies: Ints

    @classmethod
    def from_graphs(cls, graphs: GraphSet) -> AnonymisedGraphs:
        term = graphs.nodes.term
        frequencies = np.bincount(term, minlength=len(graphs.terms))
        is_local = graphs.terms.is_blank | (graphs.is_individual & (frequencies == 1))
        is_anonymous = is_local[term] | (term == graphs.terms.get_ids(graphs.names)[graphs.nodes.graph])
        labels = np.where(is_anonymous, np.uint64(ANONYMOUS), graphs.terms.hashes[term])
        return cls(graphs, find_root_nodes(graphs), is_anonymous, labels, frequencies)

    def hash_triples(self, node_labels: Hashes) -> Hashes:
        graphs = self.graphs
        predicates = graphs.terms.hashes[graphs.p]
        return combine_hashes(node_labels[graphs.nodes.source], predicates, node_labels[graphs.nodes.target])


def find_components(graph_count: int, pairs: GraphPairs) -> Ints:
    """Return the connected component of each graph."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(pairs.first), bool), tuple(pairs)), (graph_count, graph_count))
    return connected_components(links, directed=False)[1]


def find_root_nodes(graphs: GraphSet) -> Bools:
    """Flag the node that names each graph or, in a graph without one, the nodes with no incoming triple."""
    nodes = graphs.nodes
    is_named = nodes.term == graphs.terms.get_ids(graphs.names)[nodes.graph]
    has_named_node = np.bincount(nodes.graph[is_named], minlength=len(graphs)) > 0
    is_source = np.bincount(nodes.target, minlength=len(is_named)) == 0
    return is_named | (is_source & ~has_named_node[nodes.graph])


def find_copies(anonymised: AnonymisedGraphs) -> Ints:
    """Return, per graph, the index of the first graph that it is a renamed copy of, or else its own.

    Graphs that are equal because there are few possible combinations of values are not copies.
    """
    graphs = anonymised.graphs
    is_inner = anonymised.is_anonymous & ~anonymised.is_root
    refined_labels = _refine_labels(anonymised, is_inner)
    content = hash_multisets(anonymised.hash_triples(refined_labels), graphs.graph, len(graphs))
    _, first_indices, inverse = np.unique(content, return_index=True, return_inverse=True)
    if len(first_indices) == len(graphs):
        return np.arange(len(graphs))
    by_triples = TokenSets.from_rows(
        graphs.graph, anonymised.hash_triples(anonymised.node_labels), len(graphs)
    )
    by_structure = TokenSets.from_rows(graphs.nodes.graph[is_inner], refined_labels[is_inner], len(graphs))
    information = np.maximum(by_triples.compute_information(), by_structure.compute_information())
    is_coincidence = len(graphs) * np.exp(-information) >= MIN_EXPECTED_REPEATS - 1e-9
    return np.where(is_coincidence, np.arange(len(graphs)), first_indices[inverse])


def find_overlaps(graphs: GraphSet, max_frequency: int) -> GraphPairs:
    """Find pairs that share most of their triples, ignoring triples of over `max_frequency` graphs."""
    hashes = combine_hashes(*(graphs.terms.hashes[ids] for ids in (graphs.s, graphs.p, graphs.o)))
    tokens = TokenSets.from_rows(graphs.graph, hashes, len(graphs))
    return GraphPairs(*tokens.drop_frequent(max_frequency).find_similar_pairs(MIN_OVERLAP_JACCARD)[:2])


def find_mutual_roots(graphs: GraphSet) -> GraphPairs:
    """Find pairs of graphs that each contain the other's root."""
    root_terms = graphs.terms.get_ids(graphs.names)
    graph_of_root = np.full(len(graphs.terms) + 1, -1)
    graph_of_root[root_terms] = np.arange(len(graphs))
    contained = graph_of_root[graphs.nodes.term]
    links = pl.DataFrame({"first": graphs.nodes.graph, "second": contained}).filter(pl.col("second") >= 0)
    mutual = links.filter(pl.col("first") < pl.col("second")).join(
        links, left_on=["first", "second"], right_on=["second", "first"], how="semi"
    )
    return GraphPairs(mutual["first"].to_numpy(), mutual["second"].to_numpy())


def _refine_labels(anonymised: AnonymisedGraphs, is_refined: Bools) -> Hashes:
    """Run Weisfeiler-Lehman colour refinement on the nodes flagged in `is_refined`."""
    nodes = anonymised.graphs.nodes
    labels = anonymised.node_labels
    for _ in range(REFINEMENT_ROUNDS if is_refined.any() else 0):
        triples = anonymised.hash_triples(labels)
        outgoing = hash_multisets(triples, nodes.source, len(labels))
        incoming = hash_multisets(triples, nodes.target, len(labels))
        labels = np.where(is_refined, combine_hashes(outgoing, incoming), labels)
    return labels
