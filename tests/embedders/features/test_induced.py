"""Induced subgraph mining against an isomorphism search with NetworkX."""

from collections import Counter
from itertools import combinations

import networkx as nx
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kgstore._utils.arrays import find_unique
from kgstore._utils.hashing import hash_text
from kgstore.embedders.features.induced import find_induced, mine_induced
from kgstore.embedders.features.subgraphs import Edges

NODE_COUNT = 6
BUDGET = 1_000_000
node = st.integers(0, NODE_COUNT - 1)
edge = st.tuples(node, st.sampled_from("pppq"), node).filter(lambda edge: edge[0] != edge[2])
edge_sets = st.sets(edge, min_size=3, max_size=9)


def build_edges(graphs):
    rows = [
        (index, index * 1000 + s, index * 1000 + o) for index, graph in enumerate(graphs) for s, _, o in graph
    ]
    kinds = np.array([hash_text(p) for graph in graphs for _, p, _ in graph], np.uint64)
    return Edges([f"g{index}" for index in range(len(graphs))], *np.array(rows).T, kinds)


def find_supporting_graphs(graphs, size):
    """Return, per connected induced pattern of `size` nodes, the indices of the graphs that contain it."""
    same_predicates = nx.isomorphism.categorical_multiedge_match("p", None)
    patterns = []
    for index, edges in enumerate(graphs):
        graph = nx.MultiDiGraph([(s, o, {"p": p}) for s, p, o in edges])
        for subgraph in filter(nx.is_weakly_connected, map(graph.subgraph, combinations(graph, size))):
            for pattern, graph_indices in patterns:
                if nx.is_isomorphic(pattern, subgraph, edge_match=same_predicates):
                    graph_indices.add(index)
                    break
            else:
                patterns.append((subgraph, {index}))
    return [frozenset(graph_indices) for _, graph_indices in patterns]


@given(
    shared=edge_sets,
    extra_edges=st.lists(st.sets(edge, max_size=2), min_size=2, max_size=3),
    support=st.integers(1, 2),
)
def test_mine_induced_matches_networkx_on_directed_multigraphs(shared, extra_edges, support):
    # Each graph numbers its nodes differently.
    graphs = [
        [((s + index) % NODE_COUNT, p, (o + index) % NODE_COUNT) for s, p, o in sorted(shared | edges)]
        for index, edges in enumerate(extra_edges)
    ]
    by_size = dict(enumerate(mine_induced(build_edges(graphs), NODE_COUNT, support, BUDGET), start=2))
    for size in range(2, NODE_COUNT + 1):
        expected = [
            graph_indices
            for graph_indices in find_supporting_graphs(graphs, size)
            if len(graph_indices) >= support
        ]
        tokens = by_size.get(size)
        mined = (
            [frozenset(tokens.graph[tokens.token == token].tolist()) for token in set(tokens.token)]
            if tokens
            else []
        )
        assert Counter(mined) == Counter(expected)


@given(st.lists(edge_sets.map(sorted), min_size=1, max_size=3))
def test_find_induced_matches_mined_patterns(graphs):
    mined = list(mine_induced(build_edges([*graphs, graphs[0]]), NODE_COUNT, 2, BUDGET))
    known = find_unique(np.concatenate([tokens.token for tokens in mined]))
    for index, graph in enumerate(graphs):
        actual = find_induced(build_edges([graph]), NODE_COUNT, known, BUDGET)
        assert sorted(actual.token) == sorted(
            np.concatenate([tokens.token[tokens.graph == index] for tokens in mined])
        )


def test_mine_induced_stops_only_graph_over_budget():
    star = [(0, "p", leaf) for leaf in range(1, 30)]
    path = [(index, "p", index + 1) for index in range(5)]
    mined = mine_induced(build_edges([star, path]), NODE_COUNT, 1, budget=1000)
    assert [sorted(tokens.graph) for tokens in mined] == [[0, 1], [0, 1], [1], [1], [1]]
