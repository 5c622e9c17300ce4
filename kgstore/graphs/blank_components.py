"""Connected components of blank nodes, with structural hashes that are independent of blank node labels."""

from dataclasses import dataclass

import numpy as np

from kgstore._utils.arrays import Bools, Ints
from kgstore._utils.hashing import Hashes, combine_hashes, hash_multisets, mix_hash

from .colour_refinement import find_components, find_lowest_colours, find_unique_colours, refine_colours
from .graphset import GraphSet
from .skolemization import MAX_ROUNDS

MAX_TIE_BREAKS = 64


@dataclass(frozen=True)
class BlankComponents:
    """The blank nodes of a GraphSet, with their colours and components.

    node: the index in `graphs.nodes` of each blank node.
    local_hash: for each blank node, a hash of its incident triples.
    colour: for each blank node, a hash of its position in its component.
    component: for each blank node, the index of its component.
    shape: for each component, a hash that is equal if colour refinement cannot distinguish two components.
    """

    node: Ints
    local_hash: Hashes
    colour: Hashes
    component: Ints
    shape: Hashes


def find_blank_components(
    graphs: GraphSet, labels: Hashes, is_blank: Bools | None = None
) -> BlankComponents | None:
    """Return the components of the blank nodes, or None if `graphs` has no blank node.

    labels: the initial colour of each node.
    is_blank: flags the nodes to treat as blank. The default is the actual blank nodes.
    """
    nodes = graphs.nodes
    if is_blank is None:
        is_blank = graphs.terms.is_blank[nodes.term]
    blank_nodes = np.flatnonzero(is_blank)
    if not len(blank_nodes):
        return None
    # Each triple occurs once for each of its blank ends.
    ends = np.concatenate([nodes.source, nodes.target])
    neighbour = np.concatenate([nodes.target, nodes.source])
    predicate = graphs.terms.hashes[graphs.p]
    role = np.concatenate([predicate, ~predicate])
    role[ends == neighbour] += np.uint64(1)  # a self-loop differs from an edge to a node of equal colour
    ends, role, neighbour = (column[is_blank[ends]] for column in (ends, role, neighbour))
    node = np.searchsorted(blank_nodes, ends)
    is_internal = is_blank[neighbour]
    component = find_components(
        len(blank_nodes), node[is_internal], np.searchsorted(blank_nodes, neighbour[is_internal])
    )
    colours = labels.copy()
    local_hashes = refine_colours(
        colours, blank_nodes, component, (node, role, neighbour[:, None]), MAX_ROUNDS
    )
    shapes = hash_multisets(colours[blank_nodes], component, int(component.max()) + 1)
    return BlankComponents(blank_nodes, local_hashes, colours[blank_nodes], component, shapes)


def compute_canonical_labels(graphs: GraphSet, labels: Hashes, is_blank: Bools) -> Hashes:
    """Return a copy of `labels` in which each node flagged by `is_blank` has a hash of its position.

    Colour refinement alone cannot distinguish a hexagon from two triangles. If it leaves all nodes of a
    component tied, one is individualised, and the others are refined again.
    """
    labels = labels.copy()
    is_tied = is_blank.copy()
    for _ in range(MAX_TIE_BREAKS):
        result = find_blank_components(graphs, labels, is_tied)
        if result is None:
            break
        labels[result.node] = combine_hashes(result.colour, result.shape[result.component])
        is_unique = find_unique_colours(result.colour, result.component)
        is_stalled = np.bincount(result.component, is_unique) == 0
        pivots = result.node[find_lowest_colours(result.colour, result.component)[is_stalled]]
        labels[pivots] = mix_hash(labels[pivots])
        is_tied[result.node[is_unique]] = False
        is_tied[pivots] = False
    return labels


def hash_triple_sets(graphs: GraphSet) -> Hashes:
    """Return a hash of each graph's triples, in which blank nodes are identified by their position."""
    terms = graphs.terms
    s = terms.hashes[graphs.s]
    o = terms.hashes[graphs.o]
    if terms.is_blank.any():
        nodes = graphs.nodes
        is_blank = terms.is_blank[nodes.term]
        labels = np.where(is_blank, np.uint64(0), terms.hashes[nodes.term])
        labels = compute_canonical_labels(graphs, labels, is_blank)
        s = labels[nodes.source]
        o = labels[nodes.target]
    return hash_multisets(combine_hashes(s, terms.hashes[graphs.p], o), graphs.graph, len(graphs))
