"""Subgraph enumeration against a brute-force search."""

from collections import Counter
from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgstore import KgstoreError
from kgstore._utils.hashing import hash_text
from kgstore.embedders.features import subgraphs
from kgstore.embedders.features.subgraphs import Edges, find_patterns

BUDGET = 1_000_000
SHAPES = {
    "chain": [(0, "p", 1), (1, "p", 2)],
    "in-star": [(1, "p", 0), (2, "p", 0)],
    "out-star": [(0, "p", 1), (0, "p", 2)],
    "cycle": [(0, "p", 1), (1, "p", 2), (2, "p", 0)],
}


def build_edges(graphs):
    """Convert graphs, each a pair of node labels and (source, predicate, target) edges, to `Edges`."""
    rows = []
    kinds = []
    node_offset = 0
    for index, (labels, edges) in enumerate(graphs):
        rows += [(index, node_offset + source, node_offset + target) for source, _, target in edges]
        kinds += [hash_text(labels[source], name, labels[target]) for source, name, target in edges]
        node_offset += len(labels)
    columns = np.array(rows, np.int64).reshape(-1, 3).T
    return Edges([f"g{index}" for index in range(len(graphs))], *columns, np.array(kinds, np.uint64))


def mine_patterns(graphs, max_nodes, max_edges, budget=BUDGET):
    tokens = find_patterns(build_edges(graphs), max_nodes, max_edges, budget)
    return [sorted(tokens.token[tokens.graph == index].tolist()) for index in range(len(graphs))]


def enumerate_by_brute_force(graph, max_nodes, max_edges):
    labels, edges = graph
    patterns = set()
    for subset in (subset for count in range(max_edges) for subset in combinations(edges, count + 1)):
        skeleton = nx.Graph([(source, target) for source, _, target in subset])
        if len(skeleton) <= max_nodes and nx.is_connected(skeleton):
            patterns.add(
                min(
                    tuple(
                        sorted(
                            (order.index(s), labels[s], p, order.index(o), labels[o]) for s, p, o in subset
                        )
                    )
                    for order in permutations(skeleton)
                )
            )
    return patterns


def assert_equals_brute_force(graphs, max_nodes, max_edges):
    """Add each expected pattern as a graph, so that its supporting graphs identify it uniquely."""
    patterns = set().union(*(enumerate_by_brute_force(graph, max_nodes, max_edges) for graph in graphs))
    for pattern in sorted(patterns):
        labels = {node: label for s, a, _, o, b in pattern for node, label in ((s, a), (o, b))}
        graphs = [*graphs, (labels, [(s, p, o) for s, _, p, o, _ in pattern])]

    def count_supports(pattern_sets):
        by_pattern = {}
        for index, graph_patterns in enumerate(pattern_sets):
            for pattern in graph_patterns:
                by_pattern.setdefault(pattern, []).append(index)
        return Counter(map(tuple, by_pattern.values()))

    expected = count_supports(enumerate_by_brute_force(graph, max_nodes, max_edges) for graph in graphs)
    assert count_supports(mine_patterns(graphs, max_nodes, max_edges)) == expected


node = st.integers(0, 4)
multigraphs = st.tuples(
    st.text("aab", min_size=5, max_size=5),
    st.lists(st.tuples(node, st.sampled_from("ppq"), node), min_size=3, max_size=8, unique=True),
)


@pytest.mark.parametrize(("max_nodes", "max_edges"), [(2, 3), (3, 3), (3, 5), (4, 4), (5, 4)])
@given(graphs=st.lists(multigraphs, min_size=1, max_size=2))
def test_patterns_match_brute_force_with_cycles_loops_and_parallel_edges(graphs, max_nodes, max_edges):
    assert_equals_brute_force(graphs, max_nodes, max_edges)


@pytest.mark.parametrize("shape", SHAPES)
def test_patterns_match_brute_force_for_all_label_orders(shape):
    labellings = [*permutations("abc"), "aab", "aba", "baa", "aaa"]
    assert_equals_brute_force([(labels, SHAPES[shape]) for labels in labellings], 3, 3)


def test_equal_leaves_differ_by_loops_and_mutual_edges():
    star = [(0, "p", leaf) for leaf in range(1, 7)]
    assert_equals_brute_force([("baaaaaa", [*star, (4, "q", 4), (5, "q", 6)])], 3, 4)


def build_star(leaves, labels=None):
    return labels or list(range(leaves + 1)), [(0, "p", leaf) for leaf in range(1, leaves + 1)]


def test_star_has_one_pattern_per_leaf_and_leaf_pair():
    assert len(mine_patterns([build_star(200)], 3, 3)[0]) == 200 + 200 * 199 // 2


def test_hub_with_equal_leaves_stays_within_budget():
    assert len(mine_patterns([build_star(100_000, "h" + "a" * 100_000)], 3, 3)[0]) == 2


@pytest.mark.parametrize(("leaves", "max_nodes"), [(200, 4), (200, 6), (100_000, 3), (100_000, 4)])
def test_budget_error_names_graph(leaves, max_nodes):
    with pytest.raises(KgstoreError, match=r"g1 .*budget.* 1,000,000"):
        mine_patterns([build_star(2), build_star(leaves), build_star(3)], max_nodes, max_nodes)


def test_budget_applies_per_graph():
    graphs = [build_star(leaves) for leaves in (10, 9, 0, 8) * 5]
    assert mine_patterns(graphs, 3, 3, budget=100) == mine_patterns(graphs, 3, 3)


def test_total_pattern_limit_raises(monkeypatch):
    monkeypatch.setattr(subgraphs, "MAX_TOTAL_PATTERNS", 100)
    with pytest.raises(KgstoreError, match="100 patterns"):
        mine_patterns([build_star(10)] * 2, 3, 3)
