"""Find copies: graphs that are isomorphic up to the names of singleton nodes.

A singleton node is a blank node, or an individual that occurs in only one graph. Its name may still be
content, so `minted_names` decides which copies are duplicates.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from kgstore._utils.arrays import Bools, Ints, group_by_key, iter_batch_slices
from kgstore._utils.hashing import Hashes, combine_hashes, hash_multisets
from kgstore.analysis.collection_statistics import CollectionStatistics
from kgstore.graphs.blank_components import compute_canonical_labels
from kgstore.graphs.graphset import ANONYMOUS, GraphSet
from kgstore.graphs.neighbourhoods import extract_subgraphs

MIN_SINGLETON_SHARE = 0.9
BATCH_TRIPLES = 200_000


def find_singleton_nodes(statistics: CollectionStatistics) -> Bools:
    """Flag blank nodes, and individuals that occur in no other graph. Identical graphs count once."""
    graphs = statistics.graphs.with_entity_labels("iri")
    nodes = graphs.nodes
    terms = graphs.terms
    content = graphs.content_hashes[nodes.graph]
    term_content = np.zeros(len(terms), np.uint64)
    term_content[nodes.term] = content
    may_be_renamed = graphs.is_individual & ~terms.flag_iris(graphs.hierarchy.ordered_terms)
    keeps_name = ~may_be_renamed
    keeps_name[nodes.term[term_content[nodes.term] != content]] = True
    is_singleton = ~keeps_name[nodes.term] | terms.is_blank[nodes.term]
    return is_singleton | (_find_records(statistics, is_singleton) & may_be_renamed[nodes.term])


def _find_records(statistics: CollectionStatistics, is_singleton: Bools) -> Bools:
    """Flag nodes that have literal values, and classes whose instances are nearly all singletons.

    The observations of a graph remain singletons if an edited copy of the graph repeats their names.
    """
    graphs = statistics.graphs
    classes = statistics.class_hashes
    class_group = group_by_key(classes)[1]
    singleton_share = np.bincount(class_group, is_singleton) / np.bincount(class_group)
    has_literal = np.zeros(len(classes), bool)
    has_literal[graphs.nodes.source[graphs.terms.is_value[graphs.o]]] = True
    return has_literal & (classes != 0) & (singleton_share[class_group] >= MIN_SINGLETON_SHARE)


def find_renamable_nodes(statistics: CollectionStatistics, is_singleton: Bools) -> Bools:
    """Flag the singleton nodes whose complete description is in their graph.

    An IRI with no outgoing triples, or only type triples, is a reference: its name is content, unless it is
    derived from the name of the graph or of the node that links to it.
    """
    graphs = statistics.graphs
    nodes = statistics.graphs.nodes
    is_renamable = graphs.terms.is_blank[nodes.term] | statistics.is_top_level
    is_renamable[nodes.source[~graphs.is_typing]] = True
    rows = np.flatnonzero((is_singleton & ~is_renamable & (statistics.class_hashes != 0))[nodes.target])
    name = graphs.terms.text.gather(graphs.o[rows]).str.strip_chars("<>")
    parents = graphs.terms.text.gather(graphs.s[rows]).str.strip_chars("<>")
    for parent in (parents, pl.Series(graphs.names, dtype=pl.String).gather(graphs.graph[rows])):
        is_derived = name.str.starts_with(parent) & name.str.strip_prefix(parent).str.contains(r"^[/#_.:-]")
        is_renamable[nodes.target[rows[is_derived.to_numpy()]]] = True
    return is_singleton & is_renamable & ~_find_truncated_nodes(statistics)


def _find_truncated_nodes(statistics: CollectionStatistics) -> Bools:
    """Flag the nodes at which the traversal stopped, whose triples may therefore be incomplete."""
    graphs = statistics.graphs
    nodes = statistics.graphs.nodes
    selection = statistics.graphs.selection
    # Under the default traversal such a node is an IRI with no triples, which is not renamable anyway.
    if selection.depth == "all" or not (selection.incoming or selection.plain_hops):
        return np.zeros(len(nodes.term), bool)
    is_expanded = statistics.is_root | (graphs.terms.is_blank[nodes.term] & (not selection.plain_hops))
    if selection.depth > 1:
        inner = extract_subgraphs(graphs, replace(selection, depth=selection.depth - 1))
        inner_terms = graphs.terms.find(inner.terms.text)[inner.nodes.term]
        term_count = len(graphs.terms)
        is_expanded |= np.isin(
            nodes.graph * term_count + nodes.term, inner.nodes.graph * term_count + inner_terms
        )
    return ~is_expanded


def hash_triple_patterns(statistics: CollectionStatistics, is_anonymous: Bools) -> Hashes:
    """Hash each triple, with the nodes in `is_anonymous` replaced by their classes."""
    graphs = statistics.graphs
    labels = np.where(is_anonymous, statistics.class_hashes, graphs.terms.hashes[graphs.nodes.term])
    return _hash_triples(graphs, labels)


def find_first_copies(graphs: GraphSet, is_renamable: Bools, renamable_labels: Hashes | None = None) -> Ints:
    """Return, per graph, the first graph (possibly itself) that is equal up to renamable nodes.

    renamable_labels: per node, the label that replaces a renamable node's name. By default, all are equal.
    """
    nodes = graphs.nodes
    replacement = np.uint64(ANONYMOUS) if renamable_labels is None else renamable_labels
    labels = np.where(is_renamable, replacement, graphs.terms.hashes[nodes.term])
    # The name of a truncated blank node reflects only the triples that were read, so it proves no equality.
    is_opaque = graphs.terms.is_blank[nodes.term] & ~is_renamable
    labels[is_opaque] = combine_hashes(labels[is_opaque], nodes.graph[is_opaque])
    graph_hashes = np.zeros(len(graphs), np.uint64)
    for batch in iter_batch_slices(graphs.sizes, BATCH_TRIPLES):
        part = graphs[batch]
        node_slice = slice(*np.searchsorted(nodes.graph, [batch.start, batch.stop]))
        triples = _hash_triples(
            part, compute_canonical_labels(part, labels[node_slice], is_renamable[node_slice])
        )
        graph_hashes[batch] = hash_multisets(triples, part.graph, len(part))
    _, first, group = np.unique(graph_hashes, return_index=True, return_inverse=True)
    return first[group]


def _hash_triples(graphs: GraphSet, labels: Hashes) -> Hashes:
    return combine_hashes(
        labels[graphs.nodes.source], graphs.terms.hashes[graphs.p], labels[graphs.nodes.target]
    )
