"""The generated training pairs and their splits."""

import numpy as np
from support import build_graphs

from kgstore.embedders.neural.pairs import SUBGRAPH_SIZE_RANGE, generate_pair_splits


def get_labelled_triples(graph):
    return set(zip(graph.label[graph.source], graph.predicate, graph.label[graph.target], strict=True))


def test_edit_count_equals_symmetric_difference(demo):
    pairs = generate_pair_splits(demo, 7, 0).training
    triple_sets = [
        get_labelled_triples(pairs.graphs.take(np.array([index]))) for index in range(len(pairs.graphs))
    ]
    assert pairs.edits.tolist() == [
        len(triple_sets[a] ^ triple_sets[b]) for a, b in zip(pairs.left, pairs.right, strict=True)
    ]
    assert pairs.edits.min() >= 1 and pairs.edits.max() > 20


def test_splits_use_disjoint_graphs():
    graphs = build_graphs(*(f":a{n} :p :b{n}, :c{n}, :d{n}" for n in range(10)))
    splits = generate_pair_splits(graphs, 14, 0)
    training, validation, held_out = (
        set(pairs.graphs.label) & set(graphs.node_labels)
        for pairs in (splits.training, splits.validation, splits.held_out)
    )
    assert (len(training), len(validation), len(held_out)) == (24, 8, 8)
    assert len(training | validation | held_out) == 40


def test_large_graphs_are_subsampled():
    graphs = build_graphs(" ".join(f":n{n} :p :n{n // 3} ." for n in range(8000)))
    assert generate_pair_splits(graphs, 7, 0).training.graphs.edge_counts.max() <= 2 * SUBGRAPH_SIZE_RANGE[1]
