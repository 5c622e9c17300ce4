"""The Weisfeiler-Lehman kernel against a reference implementation."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction import DictVectorizer
from support import build_graphs, get_triple_sets, to_dense, turtle

import kgstore
from kgstore.embedders.features import tokens
from kgstore.embedders.features.subtrees import Subtrees


def compute_reference_kernel(graphs, rounds):
    """Algorithm 2 of Shervashidze et al. on Python dicts. It shares no code or hash with kgstore."""
    label_ids = {}
    histograms = []
    for triples in get_triple_sets(graphs):
        labels = {node: "[]" if "kgstore:blank" in node else node for s, _, o in triples for node in (s, o)}
        labels |= {triple: triple[1] for triple in triples}
        successors = {node: [] for node in labels}
        for triple in triples:
            successors[triple[0]].append(triple)
            successors[triple].append(triple[2])
        histogram = Counter(labels.values())
        for _ in range(rounds):
            signatures = {node: (labels[node], *sorted(map(labels.get, successors[node]))) for node in labels}
            labels = {node: label_ids.setdefault(key, len(label_ids)) for node, key in signatures.items()}
            histogram.update(labels.values())
        histograms.append(histogram)
    counts = DictVectorizer(sort=False).fit_transform(histograms)
    return (counts @ counts.T).toarray()


def test_kernel_equals_reference_on_mutag(mutag):
    assert (kgstore.embedder("wl", rounds=2).kernel(mutag) == compute_reference_kernel(mutag, 2)).all()


@given(st.lists(turtle, min_size=1, max_size=4), st.integers(1, 4))
def test_kernel_equals_reference_on_any_graphs(turtles, rounds):
    graphs = build_graphs(*turtles)
    expected = compute_reference_kernel(graphs, rounds)
    assert (kgstore.embedder("wl", rounds=rounds).kernel(graphs) == expected).all()


def test_default_rounds_span_five_triples():
    def compute_root_label(length, end):
        chain = "".join(f":n{step} :p :n{step + 1} . " for step in range(length - 1))
        graphs = build_graphs(f"{chain} :n{length - 1} :p {end} .")
        start = graphs.terms.flag_iris(["http://example.org/n0"])[graphs.nodes.term].argmax()
        return Subtrees(graphs, kgstore.embedder("wl").rounds).labels[-1, start]

    assert compute_root_label(5, ":a") != compute_root_label(5, ":b")
    assert compute_root_label(6, ":a") == compute_root_label(6, ":b")


def test_predicate_and_direction_affect_vectors():
    graphs = build_graphs(":a :p :b .", ":a :q :b .", ":b :p :a .", ":a :p :b ; :q :b .")
    assert len(np.unique(to_dense(kgstore.embedder("wl").fit_transform(graphs)), axis=0)) == 4


def test_chain_has_one_token_per_node_and_round():
    # Four nodes and three middle nodes, in rounds 0 to 3. The three :p are equal only in round 0.
    counts = to_dense(
        kgstore.embedder("wl", rounds=3).fit_transform(build_graphs(":a :p :b . :b :p :c . :c :p :d ."))
    )
    assert sorted(counts[0]) == [1] * 25 + [3]


def test_distance_is_independent_of_training_set(demo):
    first, second = (
        kgstore.embedder("wl").fit(training_graphs).distances(demo[0], demo[1])
        for training_graphs in (demo, demo[40])
    )
    assert first == second


def test_fully_unseen_graph_warns(demo):
    with pytest.warns(kgstore.KgstoreWarning, match="features of .*g0000"):
        kgstore.embedder("wl").fit(demo).transform(build_graphs(":a :p :b ."))


def test_features_describe_columns_as_subtrees():
    graphs = build_graphs(":a :p :b, :c .").with_context(prefixes={"": "http://example.org/"})
    model = kgstore.embedder("wl").fit(graphs)
    features = model.features(graphs)
    counts = dict(zip(features.words(model.vocabulary_), to_dense(model.transform(graphs))[0], strict=True))
    assert counts["round 0: :p"] == 2
    assert counts["round 1: :a → {2 × :p}"] == counts["round 2: :a → {:p → {:b}, :p → {:c}}"] == 1


@pytest.mark.parametrize("batch", [1, 300])
def test_batched_counting_matches_unbatched(monkeypatch, batch):
    graphs = kgstore.demo_graphs()
    unbatched = kgstore.embedder("wl")
    batched = kgstore.embedder("wl")
    expected = unbatched.fit_transform(graphs)
    monkeypatch.setattr(tokens, "BATCH_TRIPLES", batch)
    assert (batched.fit_transform(graphs) != expected).nnz == 0
    assert np.array_equal(batched.vocabulary_, unbatched.vocabulary_)
