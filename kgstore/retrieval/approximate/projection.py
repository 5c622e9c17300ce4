"""Reduces vectors to low-dimensional points whose Euclidean distances estimate the original ones."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from kgstore._utils.arrays import Floats, Ints
from kgstore.embedders.distances import Metric, Vectors, compute_squared_norms
from kgstore.retrieval.exact_search import BLOCK_SIZE, iter_chunks

MAX_WIDTH = 512
_HASHED_WIDTH = 4096
_SAMPLE_SIZE = 4000
_POWER_ITERATIONS = 2


def project_vectors(vectors: Vectors, metric: Metric, rng: np.random.Generator) -> Floats:
    """Project each vector to a float32 point of an even width."""
    row_count = vectors.shape[0]
    read_dense_rows = _create_row_reader(vectors, metric, rng)
    sample = read_dense_rows(np.sort(rng.permutation(row_count)[:_SAMPLE_SIZE]))
    centre = sample.mean(axis=0)
    axes = _compute_axes((sample - centre).astype(np.float32), rng)
    points = np.empty((row_count, axes.shape[1]), np.float32)
    for rows in iter_chunks(np.arange(row_count), BLOCK_SIZE):
        points[rows] = (read_dense_rows(rows) - centre).astype(np.float32, copy=False) @ axes
    return points


def _create_row_reader(
    vectors: Vectors, metric: Metric, rng: np.random.Generator
) -> Callable[[Ints], Floats]:
    """Return a function that gives dense rows of norm <= 1. Sparse rows get signed feature hashing."""
    norms = np.sqrt(compute_squared_norms(vectors))
    divisors = norms if metric == "cosine" else np.full(len(norms), norms.max())
    scales = 1 / np.where(divisors > 0, divisors, 1)[:, None]
    if isinstance(vectors, np.ndarray):
        scales = scales.astype(np.result_type(vectors, np.float32))
        return lambda rows: vectors[rows] * scales[rows]
    width = vectors.shape[1]
    signs = rng.choice([-1.0, 1.0], width)
    columns = rng.permutation(width) % _HASHED_WIDTH
    hashing_matrix = sparse.csr_array((signs, columns, np.arange(width + 1)))
    return lambda rows: (vectors[rows] @ hashing_matrix).toarray() * scales[rows]


def _compute_axes(sample: Floats, rng: np.random.Generator) -> Floats:
    """Return projection axes. Half are principal axes, for common features; random ones estimate the rest.

    Principal axes alone would lose the rare features, which are often what makes two graphs neighbours.
    """

    def orthonormalize(matrix: Floats) -> Floats:
        return np.linalg.qr(matrix)[0]

    def sample_normal(*shape: int) -> Floats:
        return rng.standard_normal(shape, np.float32)

    width = sample.shape[1]
    half_width = MAX_WIDTH // 2
    if width <= MAX_WIDTH:
        axes: Floats = np.eye(width, width + width % 2, dtype=np.float32)
    else:
        principal = sample_normal(width, half_width)
        for _ in range(_POWER_ITERATIONS):
            principal = orthonormalize(sample.T @ (sample @ principal))
        axes = orthonormalize(np.hstack([principal, sample_normal(width, half_width)]))
        axes[:, half_width:] *= ((width - half_width) / half_width) ** 0.5
    # A rotation spreads the variance evenly, since each pair of columns gets a code of the same size.
    return axes @ orthonormalize(sample_normal(axes.shape[1], axes.shape[1]))
