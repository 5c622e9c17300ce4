"""Exact k-nearest-neighbour search, in blocks, without a matrix of all pairs."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from kgstore._utils.arrays import Floats, Ints
from kgstore._utils.progress import ProgressCallback, ignore_progress
from kgstore.embedders.distances import Metric, Vectors, check_metric, compute_pairwise_distances

BlockDistances = Callable[[Ints, Ints], Floats]
"""Returns the distance matrix for given row indices and column indices."""

BLOCK_SIZE = 2048
_SHORTLIST_ROWS = 256
# Below this row count, the shortlist of a block holds most rows, and so saves no time.
_MIN_ROWS_TO_SHORTLIST = 5000
PROGRESS_MESSAGE = "Finding neighbours"


class Neighbours(NamedTuple):
    """Row `i` holds the indices of the neighbours of `i` and their distances, nearest first.

    Ties go to the lower index.
    """

    indices: Ints
    distances: Floats


def find_nearest(
    vectors: Vectors, k: int, metric: Metric, *, progress: ProgressCallback = ignore_progress
) -> Neighbours:
    """Find the `k` nearest other rows of each row, with the distances that `pairwise` gives.

    vectors: a NumPy array or a SciPy CSR array.
    k: the number of neighbours. With `k` rows or fewer, each row gets all the others.
    """
    check_metric(metric)
    row_count = vectors.shape[0]
    compute_distances = _bind_distances(vectors, metric)
    if not isinstance(vectors, np.ndarray) or row_count < _MIN_ROWS_TO_SHORTLIST or k >= row_count - 1:
        return find_nearest_by_distance(compute_distances, row_count, k, progress=progress)
    return _search_blocks(compute_distances, _iter_shortlists(vectors, k, metric), row_count, k, progress)


def find_nearest_for_rows(rows: Ints, vectors: Vectors, k: int, metric: Metric) -> Neighbours:
    """Find the `k` nearest other rows of only `rows`. There must be more than `k` vectors."""
    compute_distances = _bind_distances(vectors, metric)
    all_rows = np.arange(vectors.shape[0])
    parts = [
        _find_nearest_among(compute_distances, batch, all_rows, k, BLOCK_SIZE)
        for batch in iter_chunks(rows, BLOCK_SIZE)
    ]
    return Neighbours(*map(np.vstack, zip(*parts, strict=True)))


def find_nearest_by_distance(
    compute_distances: BlockDistances,
    row_count: int,
    k: int,
    *,
    block_size: int = BLOCK_SIZE,
    progress: ProgressCallback = ignore_progress,
) -> Neighbours:
    """Find the `k` nearest other items of each of `row_count` items, by any distance function.

    block_size: the maximum number of rows, and of columns, in one call of `compute_distances`.
    """
    all_rows = np.arange(row_count)
    blocks = ((rows, all_rows) for rows in iter_chunks(all_rows, block_size))
    return _search_blocks(
        compute_distances, blocks, row_count, max(0, min(k, row_count - 1)), progress, block_size
    )


def _search_blocks(
    compute_distances: BlockDistances,
    blocks: Iterator[tuple[Ints, Ints]],
    row_count: int,
    k: int,
    progress: ProgressCallback,
    block_size: int = BLOCK_SIZE,
) -> Neighbours:
    """Search `blocks`: consecutive rows, each with the ascending columns that contain their neighbours."""
    result = Neighbours(np.zeros((row_count, k), np.int64), np.zeros((row_count, k)))
    if not k:
        return result
    progress(PROGRESS_MESSAGE, 0, row_count)
    for rows, candidates in blocks:
        result.indices[rows], result.distances[rows] = _find_nearest_among(
            compute_distances, rows, candidates, k, block_size
        )
        progress(PROGRESS_MESSAGE, int(rows[-1]) + 1, row_count)
    return result


def _bind_distances(vectors: Vectors, metric: Metric) -> BlockDistances:
    return lambda rows, columns: compute_pairwise_distances(vectors[rows], vectors[columns], metric)


def _find_nearest_among(
    compute_distances: BlockDistances, rows: Ints, candidates: Ints, k: int, block_size: int
) -> Neighbours:
    best = Neighbours(np.zeros((len(rows), 0), np.int64), np.zeros((len(rows), 0)))
    for columns in iter_chunks(candidates, block_size):
        matrix = np.where(rows[:, None] == columns, np.inf, compute_distances(rows, columns))
        best = _merge_nearest(best, columns, matrix, k)
    return best


def _merge_nearest(best: Neighbours, columns: Ints, matrix: Floats, k: int) -> Neighbours:
    """Return the `k` nearest among `best` and `matrix`, the distances to `columns` of higher indices."""
    if best.distances.shape[1] == k:  # most columns are farther from every row than its k-th neighbour
        improving = np.flatnonzero((matrix < best.distances[:, -1:]).any(axis=0))
        columns = columns[improving]
        matrix = matrix[:, improving]
    distances = np.hstack([best.distances, matrix])
    indices = np.hstack([best.indices, np.broadcast_to(columns, matrix.shape)])
    if distances.shape[1] > k:
        # Partitioning avoids a full sort, but breaks ties arbitrarily, so select the first ties explicitly.
        limit = np.partition(distances, k - 1, axis=1)[:, k - 1, None]
        is_nearer = distances < limit
        is_tied = distances == limit
        remaining_count = k - is_nearer.sum(axis=1, keepdims=True)
        is_selected = is_nearer | (is_tied & (is_tied.cumsum(axis=1, dtype=np.int32) <= remaining_count))
        distances = distances[is_selected].reshape(-1, k)
        indices = indices[is_selected].reshape(-1, k)
    order = np.argsort(distances, axis=1, kind="stable")
    return Neighbours(np.take_along_axis(indices, order, 1), np.take_along_axis(distances, order, 1))


def _iter_shortlists(vectors: Floats, k: int, metric: Metric) -> Iterator[tuple[Ints, Ints]]:
    """Yield each block of rows, with every column that may be a neighbour of one of them.

    This runs in single precision, which is twice as fast. A column is dropped only if it is farther by more
    than the rounding error, so the neighbours equal those of double precision.
    """
    points = _scale_to_unit_ball(vectors, metric)
    squared_norms = np.einsum("ij,ij->i", points, points, dtype=np.float64)
    # |x - y|² / 2 = |y|² / 2 - x·y, plus a term that is constant along a row. By cosine, only x·y counts.
    offsets = (squared_norms / 2).astype(np.float32) if metric == "euclidean" else np.float32(0)
    # An upper bound on the rounding error of two dot products and the few other operations.
    margins = np.finfo(np.float32).eps * (points.shape[1] * np.sqrt(squared_norms) + 8)
    for rows in iter_chunks(np.arange(len(points)), _SHORTLIST_ROWS):
        scores = offsets - points[rows] @ points.T
        scores[np.arange(len(rows)), rows] = np.inf
        limits = np.partition(scores, k - 1, axis=1)[:, k - 1] + margins[rows]
        yield rows, np.flatnonzero((scores <= limits[:, None].astype(np.float32)).any(axis=0))


def _scale_to_unit_ball(vectors: Floats, metric: Metric) -> Floats:
    """Return float32 points of norm <= 1 that have the same neighbours as `vectors`."""
    norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64))
    divisors = norms if metric == "cosine" else np.full(len(vectors), norms.max())
    divisors = np.where(divisors > 0, divisors, 1)
    points = np.empty(vectors.shape, np.float32)
    return np.divide(vectors, divisors[:, None], out=points, casting="same_kind")


def iter_chunks(indices: Ints, size: int) -> Iterator[Ints]:
    return (indices[start : start + size] for start in range(0, len(indices), size))
