"""Finds the root of each graph from its links alone, and each node's distance from it."""

import numpy as np

from kgstore._utils.arrays import Bools, Ints
from kgstore.graphs.graphset import GraphSet

MAX_DEPTH = 5


def compute_root_depths(graphs: GraphSet) -> Ints:
    """Return each node's hops from its graph's root, at most `MAX_DEPTH`; 0 in a graph without a root.

    The root is the only subject that nothing links to, or else the only node that is on most links. A graph's
    name is not used, so that graphs with equal triples have equal vectors.
    """
    nodes = graphs.nodes
    node_count = len(nodes.term)
    is_link = ~graphs.terms.is_value[graphs.o] & ~graphs.is_typing & (graphs.s != graphs.o)
    source = nodes.source[is_link]
    target = nodes.target[is_link]
    in_degree = np.bincount(target, minlength=node_count)
    degree = in_degree + np.bincount(source, minlength=node_count)

    def is_sole(flags: Bools) -> Bools:
        """Per node, whether exactly one node of its graph is flagged."""
        return (np.bincount(nodes.graph[flags], minlength=len(graphs)) == 1)[nodes.graph]

    is_source = (np.bincount(nodes.source, minlength=node_count) > 0) & (in_degree == 0)
    is_hub = 2 * degree > np.bincount(graphs.graph[is_link], minlength=len(graphs))[nodes.graph]
    is_root = np.where(is_sole(is_source), is_source, is_hub)
    depth = np.where(is_root | ~is_sole(is_root), 0, MAX_DEPTH)
    for _ in range(MAX_DEPTH - 1):
        np.minimum.at(depth, target, depth[source] + 1)
        np.minimum.at(depth, source, depth[target] + 1)
    return depth
