"""Distances between named vectors, one pair per call, as the SPARQL function `kg:distance` needs them."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from kgstore._utils.arrays import Floats
from kgstore.embedders.distances import Metric, Vectors, compute_pairwise_distances

_BLOCK_ROWS = 2048
# One pair alone takes about as long as this many pairs within a row of distances.
_PAIR_COST = 20
_MAX_CACHED_DISTANCES = 25_000_000


def compute_distances_to_all(vector: Vectors, vectors: Vectors, metric: Metric) -> Floats:
    """Compute the distances from the one-row matrix `vector` to all `vectors`, copying a block at a time."""
    blocks = (vectors[start : start + _BLOCK_ROWS] for start in range(0, vectors.shape[0], _BLOCK_ROWS))
    return np.concatenate([compute_pairwise_distances(vector, block, metric)[0] for block in blocks])


class PairDistances:
    """Caches a graph's distances to all graphs once its single pairs have cost as much as that row."""

    def __init__(self, names: Sequence[str], vectors: Vectors, metric: Metric) -> None:
        self._indices = {name: index for index, name in enumerate(names)}
        self._vectors = vectors
        self._metric = metric
        self._use_counts = Counter[int]()
        self._cached_rows: dict[int, Floats] = {}

    def __call__(self, first_iri: str, second_iri: str) -> float | None:
        """Return the distance, or None if either IRI has no vector."""
        if first_iri not in self._indices or second_iri not in self._indices:
            return None
        first = self._indices[first_iri]
        second = self._indices[second_iri]
        for row, column in ((first, second), (second, first)):
            if row in self._cached_rows:
                return float(self._cached_rows[row][column])
        self._record_use(first)
        self._record_use(second)
        return float(
            compute_pairwise_distances(self._get_vector(first), self._get_vector(second), self._metric)[0, 0]
        )

    def _record_use(self, index: int) -> None:
        self._use_counts[index] += 1
        graph_count = len(self._indices)
        if (
            self._use_counts[index] * _PAIR_COST > graph_count
            and len(self._cached_rows) * graph_count < _MAX_CACHED_DISTANCES
        ):
            self._cached_rows[index] = compute_distances_to_all(
                self._get_vector(index), self._vectors, self._metric
            )

    def _get_vector(self, index: int) -> Vectors:
        return self._vectors[index : index + 1]
