"""Distances between the rows of dense or sparse matrices."""

from collections.abc import Iterator
from typing import Any, Literal, get_args

import numpy as np

from kgstore._utils.arrays import Floats, Ints, iter_batch_slices
from kgstore.errors import UsageError

Metric = Literal["cosine", "euclidean"]
Vectors = Any
"""A NumPy array or a SciPy CSR array with one row per graph."""

# A smaller relative difference is rounding error. It is set to 0, so that equal vectors have distance 0.
_RELATIVE_TOLERANCE = 1e-13
_BLOCK_CELLS = 1_000_000
_CACHE_SIZED_CELLS = 200_000
_DENSE_COLUMN_THRESHOLD = 0.01
_MIN_ROWS_FOR_BLAS = 16


def check_metric(metric: str) -> None:
    if metric not in get_args(Metric):
        raise UsageError(
            f"There is no metric {metric}. Use cosine or euclidean, or define the technique's _distances."
        )


def compute_pairwise_distances(left: Vectors, right: Vectors, metric: Metric) -> Floats:
    """Compute all distances in float64. The cosine distance of a zero vector to a nonzero vector is 1."""
    check_metric(metric)
    left = left.astype(np.float64, copy=False)
    right = right.astype(np.float64, copy=False)
    matrix = compute_dot_products(left, right)
    left_squares = compute_squared_norms(left)
    right_squares = compute_squared_norms(right)
    for rows in _iter_row_blocks(matrix):
        matrix[rows] = _convert_to_distances(matrix[rows], left_squares[rows, None], right_squares, metric)
    return matrix


def compute_candidate_distances(
    vectors: Vectors, squares: Floats, rows: Ints, others: Ints, metric: Metric
) -> Floats:
    """Compute the distances from `vectors[rows[i]]` to `vectors[others[i]]`, for each `i`.

    squares: the result of `compute_squared_norms(vectors)`.
    """
    products = np.empty(others.shape)
    is_dense = isinstance(vectors, np.ndarray)
    sizes = np.full(vectors.shape[0], vectors.shape[1]) if is_dense else np.diff(vectors.indptr)
    for block in iter_batch_slices((sizes[others] + sizes[rows, None]).sum(axis=1), _CACHE_SIZED_CELLS):
        queries = vectors[rows[block]].astype(np.float64)
        indices = others[block]
        if is_dense:
            products[block] = (vectors[indices].astype(np.float64, copy=False) @ queries[:, :, None])[:, :, 0]
        else:
            repeated = queries[np.repeat(np.arange(len(indices)), indices.shape[1])]
            products[block] = (repeated * vectors[indices.ravel()]).sum(axis=1).reshape(indices.shape)
    return _convert_to_distances(products, squares[rows, None], squares[others], metric)


def compute_dot_products(left: Vectors, right: Vectors) -> Floats:
    """Return `left @ right.T` as a dense array. High-density sparse columns use BLAS, which is faster."""
    if isinstance(left, np.ndarray):
        return left @ right.T
    if left.shape[0] == 1 and right.nnz > left.shape[1]:
        return (right @ left.toarray()[0])[None]
    if left.shape[0] < _MIN_ROWS_FOR_BLAS:
        return (right @ left.T).toarray().T
    pair_density = _compute_column_density(left) * _compute_column_density(right)
    dense_columns = np.flatnonzero(pair_density > _DENSE_COLUMN_THRESHOLD)
    sparse_columns = np.flatnonzero((pair_density > 0) & (pair_density <= _DENSE_COLUMN_THRESHOLD))
    products = left[:, dense_columns].toarray() @ right[:, dense_columns].toarray().T
    left = left[:, sparse_columns]
    right = right[:, sparse_columns].T.tocsr()
    for rows in _iter_row_blocks(products):
        products[rows] += (left[rows] @ right).toarray()
    return products


def _compute_column_density(matrix: Vectors) -> Floats:
    return np.bincount(matrix.indices, minlength=matrix.shape[1]) / matrix.shape[0]


def _iter_row_blocks(matrix: Floats) -> Iterator[slice]:
    return iter_batch_slices(np.full(matrix.shape[0], matrix.shape[1]), _BLOCK_CELLS)


def compute_squared_norms(vectors: Vectors) -> Floats:
    """Compute the squared L2 norm of each row in float64."""
    if isinstance(vectors, np.ndarray):
        return np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64)
    return vectors.astype(np.float64, copy=False).power(2).sum(axis=1)


def _convert_to_distances(
    products: Floats, left_squares: Floats, right_squares: Floats, metric: Metric
) -> Floats:
    square_sums = left_squares + right_squares
    if metric == "euclidean":
        squared = square_sums - 2 * products
        return np.sqrt(np.where(squared > _RELATIVE_TOLERANCE * square_sums, squared, 0))
    norm_products = np.sqrt(left_squares * right_squares)
    distances = 1 - np.divide(products, norm_products, out=np.zeros_like(products), where=norm_products > 0)
    return np.where((distances > _RELATIVE_TOLERANCE) & (square_sums > 0), distances, 0)
