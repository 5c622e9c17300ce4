import json
import sys

import numpy as np
import pytest
from scipy import sparse
from sklearn.neighbors import NearestNeighbors
from support import run_python

import kgstore
from kgstore.embedders.distances import compute_pairwise_distances
from kgstore.retrieval.approximate import search
from kgstore.retrieval.approximate.index import SearchParameters
from kgstore.retrieval.approximate.search import find_neighbours
from kgstore.retrieval.exact_search import find_nearest

ROW_COUNT = 1200
K = 5


@pytest.fixture(autouse=True)
def force_index(monkeypatch):
    monkeypatch.setattr(search, "MAX_EXACT_GRAPHS", 50)
    monkeypatch.setattr(search._IndexSearch, "_is_faster_than_exact", lambda *_: True)


def build_clusters(width, row_count=ROW_COUNT):
    rng = np.random.default_rng(0)
    centres = 5 * rng.normal(size=(12, width))
    return centres[rng.integers(12, size=row_count)] + rng.normal(size=(row_count, width))


def add_duplicates(vectors):
    """Replace half of the rows by duplicates of a few others, and some by zeros."""
    vectors[::2] = vectors[np.random.default_rng(1).zipf(2, len(vectors[::2])) % 100 * 2 + 1]
    vectors[5:50:5] = 0
    return vectors


def build_sparse_counts():
    rows = np.repeat(np.arange(ROW_COUNT), 20)
    columns = np.random.default_rng(0).zipf(1.3, 20 * ROW_COUNT) % 9000
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)))


@pytest.mark.parametrize(
    ("build_vectors", "metric"),
    [
        (lambda: 1e3 + build_clusters(7), "euclidean"),
        (lambda: add_duplicates(build_clusters(600)).astype(np.float32), "cosine"),
        (build_sparse_counts, "cosine"),
    ],
    ids=["narrow with offset", "wide with duplicates", "sparse"],
)
def test_reported_recall_is_accurate_and_distances_are_exact(build_vectors, metric):
    vectors = build_vectors()
    (indices, distances), recall = find_neighbours(vectors, K, metric)
    table = compute_pairwise_distances(vectors, vectors, metric)
    np.fill_diagonal(table, np.inf)
    true_distances = np.take_along_axis(table, indices, 1)
    true_recall = (true_distances <= np.sort(table, axis=1)[:, K - 1, None] + 1e-9).mean()
    assert true_recall >= 0.95 and recall == pytest.approx(true_recall, abs=0.02)
    np.testing.assert_allclose(distances, true_distances, rtol=1e-6, atol=1e-12)
    assert (np.diff(distances) >= 0).all() and (np.diff(np.sort(indices)) > 0).all()
    assert "faiss" not in sys.modules


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("value_count", [1, 2, 4])
def test_few_distinct_vectors_are_searched_exactly(layout, value_count):
    vectors = np.random.default_rng(0).integers(value_count, size=(90, 2)).astype(float)
    actual = find_neighbours(layout(vectors), 9, "euclidean")
    expected = find_nearest(vectors, 9, "euclidean")
    assert actual.recall is None and all(map(np.array_equal, actual.neighbours, expected, strict=False))


@pytest.mark.parametrize(("level_count", "is_exact"), [(1, True), (8, False)])
def test_low_recall_triggers_deeper_or_exact_search(monkeypatch, level_count, is_exact):
    monkeypatch.setattr(search._IndexSearch, "_tune_parameters", lambda _: SearchParameters(1, K + 1, K + 1))
    monkeypatch.setattr(search, "_MAX_SEARCH_LEVELS", level_count)
    vectors = np.random.default_rng(0).normal(size=(ROW_COUNT, 16))
    (indices, _), recall = find_neighbours(vectors, K, "euclidean")
    true_indices = NearestNeighbors(n_neighbors=K).fit(vectors).kneighbors(return_distance=False)
    assert (indices[:, :, None] == true_indices[:, None]).any(axis=2).mean() >= 0.95
    assert (recall is None) == is_exact


def test_similar_command_is_thread_independent_and_reports_recall(tmp_path):
    names = tuple(f"urn:g{row}" for row in range(ROW_COUNT))
    embedding = kgstore.Embedding(names, build_clusters(40), "wl", "euclidean", "", np.zeros(ROW_COUNT))
    embedding.save(tmp_path / "vectors.npz")
    code = """from kgstore.retrieval.approximate import search
from kgstore.cli import main
search.MAX_EXACT_GRAPHS = 50
search._IndexSearch._is_faster_than_exact = lambda *_: True
main()"""
    document = json.loads(
        run_python(code, "similar", tmp_path / "vectors.npz", "--json", POLARS_MAX_THREADS="3")
    )
    with pytest.warns(kgstore.KgstoreWarning, match=f"recall of {document['recall']:.3f}"):
        table = kgstore.similar(embedding)
    assert table["neighbour"].to_list() == [row["neighbour"] for row in document["neighbours"]]
    exact = kgstore.similar(embedding, exact=True)["distance"].to_numpy()
    assert np.array_equal(exact, find_nearest(embedding.vectors, 10, "euclidean").distances.ravel())
