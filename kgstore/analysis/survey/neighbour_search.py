"""Find nearest neighbours for a survey, exactly for at least the outlier candidates."""

from collections.abc import Iterator

import numpy as np

from kgstore._utils.arrays import Floats
from kgstore._utils.progress import ProgressCallback
from kgstore.embedders.distances import Metric, Vectors, compute_pairwise_distances
from kgstore.embedding.vectors import Embedding
from kgstore.retrieval.approximate.search import SearchResult, find_neighbours
from kgstore.retrieval.exact_search import find_nearest_for_rows

_RECHECKED_GRAPHS = 500
_BLOCK_ROWS = 4096


def find_survey_neighbours(
    embedding: Embedding, k: int, exact: bool, seed: int, progress: ProgressCallback
) -> SearchResult:
    """Find `k` neighbours, and recheck the most isolated graphs exactly to rule out index misses."""
    vectors = embedding.vectors
    metric = embedding.metric
    result = find_neighbours(vectors, k, metric, exact=exact, seed=seed, progress=progress)
    if result.recall is not None:
        indices, distances = result.neighbours
        rows = np.argsort(-distances.mean(axis=1), kind="stable")[:_RECHECKED_GRAPHS]
        indices[rows], distances[rows] = find_nearest_for_rows(rows, vectors, k, metric)
    return result


def iter_distance_blocks(vectors: Vectors, others: Vectors, metric: Metric) -> Iterator[Floats]:
    """Yield the distance matrix between `vectors` and `others` in blocks of `_BLOCK_ROWS` rows."""
    for start in range(0, vectors.shape[0], _BLOCK_ROWS):
        yield compute_pairwise_distances(vectors[start : start + _BLOCK_ROWS], others, metric)
