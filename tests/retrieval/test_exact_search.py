import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from kgstore.retrieval import exact_search
from kgstore.retrieval.exact_search import find_nearest, find_nearest_by_distance


def search_brute_force(vectors, k, metric):
    matrix = cdist(vectors, vectors, metric)
    np.fill_diagonal(matrix, np.inf)
    order = np.argsort(matrix, axis=1, kind="stable")[:, :k]
    return order, np.take_along_axis(matrix, order, 1)


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("spread", [1, 1e-3])
def test_nearest_equals_brute_force(monkeypatch, metric, layout, spread):
    """With the small spread, single precision cannot distinguish the distances."""
    monkeypatch.setattr(exact_search, "_MIN_ROWS_TO_SHORTLIST", 10)
    monkeypatch.setattr(exact_search, "_SHORTLIST_ROWS", 7)
    vectors = 1 + spread * np.random.default_rng(0).normal(size=(300, 20))
    actual = find_nearest(layout(vectors), 4, metric)
    indices, distances = search_brute_force(vectors, 4, metric)
    assert np.array_equal(actual.indices, indices)
    assert np.allclose(actual.distances, distances, rtol=1e-5, atol=0)


def test_ties_go_to_lower_index_across_blocks():
    points = np.random.default_rng(1).integers(0, 3, (50, 2)).astype(float)
    actual = find_nearest_by_distance(
        lambda rows, columns: cdist(points[rows], points[columns]), 50, 9, block_size=4
    )
    assert np.array_equal(actual.indices, search_brute_force(points, 9, "euclidean")[0])


@pytest.mark.parametrize("count", [0, 1, 3])
def test_k_is_capped_by_row_count(count):
    assert find_nearest(np.eye(3)[:count], 5, "cosine").indices.shape == (count, max(0, count - 1))
