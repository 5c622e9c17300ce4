"""Deep Graph Kernels and their skip-gram training."""

import numpy as np
import pytest
from support import build_graphs

import kgstore
from kgstore.embedders.features.subtrees import Subtrees
from kgstore.embedders.gensim_training import MAX_TOKENS_PER_CALL, Sentences, train_skip_gram

TURTLES = [":a :p :b , :c . :b :q :c", ":a :p :b . :b :q :d . :d :q :d", ":x :r :y"]


@pytest.mark.parametrize("matrix", ["diagonal", "full"])
def test_dot_products_match_paper_kernel(matrix):
    graphs = build_graphs(*TURTLES)
    model = kgstore.embedder("dgk", matrix=matrix)
    vectors = model.fit_transform(graphs)
    counts = kgstore.embedder("wl", rounds=model.rounds).fit_transform(graphs).toarray()
    subtree_kernel = model.subtree_vectors_ @ model.subtree_vectors_.T
    subtree_kernel = subtree_kernel if matrix == "full" else np.diag(np.diag(subtree_kernel))
    vectors = vectors if matrix == "full" else vectors.toarray()

    np.testing.assert_allclose(vectors @ vectors.T, counts @ subtree_kernel @ counts.T, atol=1e-6)
    assert vectors.shape[1] == (model.width if matrix == "full" else counts.shape[1])


def test_sentence_orders_subtrees_by_round():
    graphs = build_graphs(TURTLES[0])
    model = kgstore.embedder("dgk", rounds=2).fit(graphs)
    subtrees = Subtrees(graphs, 2)
    (sentence,) = model._build_sentences(
        subtrees.extract_tokens(), subtrees.extract_tokens().count_distinct()[1]
    )
    assert np.array_equal(np.sort(model.vocabulary_[sentence].reshape(3, -1)), np.sort(subtrees.labels))


def test_skip_gram_trains_beyond_gensim_token_limit():
    rng = np.random.default_rng(0)
    filler = np.arange(2 * MAX_TOKENS_PER_CALL) % 2000 + 400
    word = np.concatenate([filler, rng.integers(200, size=5000), rng.integers(200, 400, size=5000)])
    sentences = Sentences(np.array([0, len(word)]), word)
    vectors = train_skip_gram(sentences, width=8, window=2, epochs=20, seed=0)[:400]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    similarities = vectors @ vectors.T

    assert [token for chunk in sentences for token in chunk] == word.tolist()
    assert (
        min(similarities[:200, :200].mean(), similarities[200:, 200:].mean())
        > similarities[:200, 200:].mean() + 0.2
    )


def test_skip_gram_matches_gensim():
    from gensim.models import Word2Vec

    word = np.unique(np.random.default_rng(0).zipf(1.3, 3000) * 7919 % 1000, return_inverse=True)[1]
    sentences = Sentences(np.array([0, 1000, 3000]), word)
    model = Word2Vec(sg=1, vector_size=6, window=2, min_count=1, seed=3, workers=1)
    model.build_vocab_from_freq(dict(enumerate(np.bincount(word).tolist())))
    model.train(sentences, total_words=len(word), epochs=2)
    expected = model.wv.vectors[np.argsort(model.wv.index_to_key)]
    np.testing.assert_allclose(
        train_skip_gram(sentences, width=6, window=2, epochs=2, seed=3), expected, atol=1e-6
    )


def test_features_match_vectors():
    graphs = build_graphs(*TURTLES)
    model = kgstore.embedder("dgk")
    vectors = model.fit_transform(graphs)
    features = model.features(graphs)
    assert np.array_equal(features.matrix.toarray(), vectors.toarray())
    assert sum("→" in text and "round 2" in text for text in features.words(features.keys)) > 3
    assert kgstore.embedder("dgk", matrix="full").fit(graphs).features(graphs) is None


@pytest.mark.filterwarnings("ignore:dgk was fitted on none")
def test_unseen_subtrees_affect_distance():
    model = kgstore.embedder("dgk").fit(build_graphs(*TURTLES))
    unseen_graphs = build_graphs(":e :s :f", ":g :t :h", ":e :s :f , :i")
    distances = model.distances(unseen_graphs)
    assert model.unseen(unseen_graphs).tolist() == [1, 1, 1]
    assert 0 == distances[0, 0] < distances[0, 2] < distances[0, 1] == 1
