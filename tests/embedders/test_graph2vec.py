"""graph2vec, and the PV-DBOW training that it shares with GE-FSG."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from support import build_graphs

import kgstore
from kgstore.embedders import gensim_training
from kgstore.embedders.distances import compute_pairwise_distances
from kgstore.embedders.gensim_training import MAX_TOKENS_PER_CALL, Dbow, DbowStep

WORD_VECTOR_TECHNIQUES = ["graph2vec", "ge-fsg", "dgk"]


def test_dbow_step_matches_negative_sampling_gradient():
    rng = np.random.default_rng(0)
    vectors, weights = (rng.normal(0, 0.3, (rows, 8)).astype(np.float32) for rows in (2, 30))
    targets = np.array([rng.permutation(30)[:4] for _ in range(50)])
    vector = vectors[1].copy()
    rows = weights.copy()
    untouched = vectors[0].copy()
    for words in targets:
        error = 0.1 * (np.array([1, 0, 0, 0]) - expit(rows[words] @ vector))
        vector_update = error @ rows[words]
        rows[words] += np.outer(error, vector)
        vector = vector + vector_update

    DbowStep(vectors, weights, 3, learn_weights=True).run(1, targets, 0.1)

    # gensim reads the logistic function from a table.
    np.testing.assert_allclose(vectors, [untouched, vector], atol=0.02)
    np.testing.assert_allclose(weights, rows, atol=0.02)


def test_negative_table_and_down_sampling_match_word2vec():
    counts = np.array([1, 16, 81, 902])
    dbow = Dbow(counts=counts, width=2, epochs=1, learning_rate=0.1, negatives=5, sample=0.01, seed=0)
    sample_counts = np.bincount(dbow._build_negative_table().ravel())
    np.testing.assert_allclose(
        sample_counts / sample_counts.sum(), counts**0.75 / (counts**0.75).sum(), atol=1e-3
    )
    keep_probability = np.minimum((np.sqrt(counts / 10) + 1) * 10 / counts, 1)
    np.testing.assert_allclose(dbow._compute_keep_thresholds() / 2**32, keep_probability, atol=1e-6)


def build_long_graph(last):
    return "".join(f":s{index} :p :o{index} . " for index in range(1700)) + f":z :p {last} ."


def test_dbow_step_trains_beyond_gensim_token_limit():
    words = 2 * MAX_TOKENS_PER_CALL + 7
    vectors = np.full((1, 4), 0.1, np.float32)
    weights = np.zeros((words + 1, 4), np.float32)
    DbowStep(vectors, weights, 1, True).run(0, np.column_stack([range(words), [words] * words]), 0.001)
    assert (weights[:words] > 0).all()


def test_long_graphs_with_different_suffix_get_different_vectors():
    graphs = build_graphs(
        *map(build_long_graph, [":a", ":b", ":a , :b", ":a , :b . :z :q :c", ":b . :z :q :c"])
    )
    model = kgstore.embedder("graph2vec", width=16, epochs=3)
    vectors = np.vstack([model.fit_transform(graphs[[0, 1, 3]]), model.transform(graphs[[2, 4]])])
    assert len(np.unique(vectors, axis=0)) == 5


@pytest.mark.parametrize("technique", ["graph2vec", "ge-fsg"])
def test_training_improves_aifb_accuracy(data, aifb, technique):
    table = pl.read_csv(data / "aifb-labels.tsv", separator="\t")
    group_by_person = dict(table.select("person", "label_affiliation").rows())
    groups = np.array([group_by_person[name] for name in aifb.names])

    def compute_accuracy(**parameters):
        vectors = kgstore.embedder(technique, **parameters).fit_transform(aifb)
        return cross_val_score(KNeighborsClassifier(metric="cosine"), vectors, groups, cv=4).mean()

    assert compute_accuracy() > compute_accuracy(learning_rate=1e-6, epochs=1) + 0.05


@pytest.mark.parametrize("technique", ["graph2vec", "ge-fsg"])
def test_inferred_vector_is_nearest_to_original_and_model_is_unchanged(demo, technique):
    model = kgstore.embedder(technique)
    stored = model.fit_transform(demo)
    weights = model.weights_.copy()
    copies = demo.filter_triples(~np.isin(np.arange(len(demo.s)), demo.offsets))
    inferred = model.transform(copies)

    assert (
        compute_pairwise_distances(inferred, stored, "cosine").argmin(axis=1) == np.arange(len(demo))
    ).mean() > 0.9
    assert np.array_equal(model.transform(copies[[7, 3]]), inferred[[7, 3]])
    assert np.array_equal(model.transform(demo), stored)
    assert np.array_equal(model.weights_, weights)


@pytest.mark.parametrize("technique", WORD_VECTOR_TECHNIQUES)
def test_distances_are_independent_of_graph_order(demo, technique):
    graphs = demo[:6]
    forwards, backwards = (kgstore.embedder(technique).fit(ordering) for ordering in (graphs, graphs[::-1]))
    assert np.array_equal(forwards.distances(graphs), backwards.distances(graphs))


def test_min_count_drops_rare_subtrees():
    graphs = build_graphs(":a :p :b", ":a :p :c")
    assert len(kgstore.embedder("graph2vec", min_count=2).fit(graphs).vocabulary_) == 3  # a, p, a → {p}
    with pytest.raises(kgstore.KgstoreError, match="min_count"):
        kgstore.embedder("graph2vec", min_count=3).fit(graphs)


@pytest.mark.parametrize("technique", WORD_VECTOR_TECHNIQUES)
def test_weight_limit_raises(demo, technique, monkeypatch):
    monkeypatch.setattr(gensim_training, "MAX_WEIGHTS", 100)
    with pytest.raises(kgstore.KgstoreError, match="100 weights"):
        kgstore.embedder(technique).fit(demo[:2])


def test_construction_does_not_import_gensim():
    loads = "; ".join(f"kgstore.embedder({name!r})" for name in WORD_VECTOR_TECHNIQUES)
    subprocess.run(
        [sys.executable, "-c", f"import kgstore, sys; {loads}; assert 'gensim' not in sys.modules"],
        check=True,
    )
