"""Neighbour search over vectors: exact in a small collection, and with a measured recall in a large one."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kgstore._utils.arrays import Floats, Ints
from kgstore._utils.progress import ProgressCallback, ignore_progress
from kgstore.embedders.distances import (
    Metric,
    Vectors,
    check_metric,
    compute_candidate_distances,
    compute_squared_norms,
)
from kgstore.messages import Message, Option
from kgstore.retrieval.exact_search import (
    PROGRESS_MESSAGE,
    Neighbours,
    find_nearest,
    find_nearest_for_rows,
    iter_chunks,
)

from .duplicates import DuplicateGroups
from .index import FaissIndex, SearchParameters
from .projection import project_vectors

MAX_EXACT_GRAPHS = 20_000
MIN_RECALL = 0.95
RECALL_SAMPLE_SIZE = 500
# Tuning aims above `MIN_RECALL`, so that the check on another sample seldom fails.
_TUNING_RECALL = 0.975
_TUNING_SAMPLE_SIZE = 300
_MAX_SEARCH_LEVELS = 3
_BATCH_CANDIDATES = 200_000
# Two distances that differ by a smaller fraction are tied.
_TIE_TOLERANCE = 1e-9


class SearchResult(NamedTuple):
    """recall: the share of the true neighbours returned, in a sample; None if the search was exact."""

    neighbours: Neighbours
    recall: float | None


def find_neighbours(
    vectors: Vectors,
    k: int,
    metric: Metric,
    *,
    exact: bool = False,
    seed: int = 0,
    progress: ProgressCallback = ignore_progress,
) -> SearchResult:
    """Find the `k` nearest other rows, through an index if there are many distinct rows and that is faster.

    exact: never use an index.
    seed: determines the index and the samples, and so the result.
    """
    check_metric(metric)
    row_count = vectors.shape[0]
    if row_count <= MAX_EXACT_GRAPHS:
        return SearchResult(find_nearest(vectors, k, metric, progress=progress), None)
    k = min(k, row_count - 1)
    groups = DuplicateGroups(vectors)
    distinct_count = len(groups.first_rows)
    distinct_vectors = vectors[groups.first_rows] if distinct_count < row_count else vectors
    if not exact and distinct_count > max(MAX_EXACT_GRAPHS, 2 * k):
        rng = np.random.default_rng(seed)
        with FaissIndex() as index:
            index_search = _IndexSearch(index, distinct_vectors, k, metric, rng, progress)
            for group_neighbours in index_search.iter_search_levels():
                neighbours = groups.expand_neighbours(group_neighbours, k)
                progress("Measuring the recall", 0, None)
                rows = _sample_rows(row_count, RECALL_SAMPLE_SIZE, rng)
                true_distances = find_nearest_for_rows(rows, vectors, k, metric).distances
                recalls = _compute_recalls(neighbours.distances[rows], true_distances)
                # Three standard errors, so that the bound holds for all graphs and not only the sample.
                if recalls.mean() - 3 * recalls.std() / np.sqrt(len(rows)) >= MIN_RECALL:
                    return SearchResult(neighbours, float(recalls.mean()))
    group_neighbours = find_nearest(distinct_vectors, k, metric, progress=progress)
    return SearchResult(groups.expand_neighbours(group_neighbours, k), None)


def format_recall_warning(recall: float) -> str:
    """Format the warning about an approximate search with this `recall`."""
    return Message(
        t"The neighbours are approximate, with a recall of {recall:.3f} against an exact search for "
        t"{RECALL_SAMPLE_SIZE} random graphs. Their distances are exact. "
        t"{Option('exact', True)} finds them all, more slowly."
    )


class _IndexSearch:
    """Finds candidates in an index, and ranks them by their true distances."""

    def __init__(
        self,
        index: FaissIndex,
        vectors: Vectors,
        k: int,
        metric: Metric,
        rng: np.random.Generator,
        progress: ProgressCallback,
    ) -> None:
        self._index = index
        self._vectors = vectors
        self._k = k
        self._metric = metric
        self._row_count = vectors.shape[0]
        self._rng = rng
        self._progress = progress
        self._squared_norms = compute_squared_norms(vectors)
        progress("Building an index", 0, None)
        points = project_vectors(vectors, metric, rng)
        self._cell_count = max(1, round(self._row_count**0.5 / 4))
        self._point_width = points.shape[1]
        encodes_residuals = index.build(points, self._cell_count, int(rng.integers(2**31)))
        self._scan_cost_per_cell = self._row_count / self._cell_count + (5000 if encodes_residuals else 100)

    def iter_search_levels(self) -> Iterator[Neighbours]:
        """Yield the neighbours of all rows, doubling the parameters, while that beats exact search."""
        parameters = self._tune_parameters()
        for _ in range(_MAX_SEARCH_LEVELS):
            if not self._is_faster_than_exact(parameters):
                return
            yield self._search_all_rows(parameters)
            parameters = self._clamp_parameters(SearchParameters(*(2 * value for value in parameters)))

    def _tune_parameters(self) -> SearchParameters:
        """Double the parameter with the best recall gain per cost, until a sample has `_TUNING_RECALL`."""
        rows = _sample_rows(self._row_count, _TUNING_SAMPLE_SIZE, self._rng)
        true_distances = find_nearest_for_rows(rows, self._vectors, self._k, self._metric).distances

        def measure_recall(parameters: SearchParameters) -> float:
            return float(
                _compute_recalls(self._search_rows(rows, parameters).distances, true_distances).mean()
            )

        parameters = self._clamp_parameters(SearchParameters(2, 4 * (self._k + 1), 3 * (self._k + 1) // 2))
        recall = measure_recall(parameters)
        while recall < _TUNING_RECALL and self._is_faster_than_exact(parameters):
            doubled = (
                parameters._replace(**{name: 2 * value}) for name, value in parameters._asdict().items()
            )
            options = [option for option in map(self._clamp_parameters, doubled) if option != parameters]
            if not options:
                break
            recalls = {option: measure_recall(option) for option in options}
            cost = self._estimate_cost(parameters)
            gains = {
                option: (recalls[option] - recall + 1e-6) / (self._estimate_cost(option) - cost)
                for option in options
            }
            parameters = max(options, key=gains.__getitem__)
            recall = recalls[parameters]
        return parameters

    def _clamp_parameters(self, parameters: SearchParameters) -> SearchParameters:
        candidate_count = min(parameters.candidate_count, self._row_count)
        shortlist_size = min(max(parameters.shortlist_size, candidate_count), self._row_count)
        return SearchParameters(min(parameters.cell_count, self._cell_count), shortlist_size, candidate_count)

    def _estimate_cost(self, parameters: SearchParameters) -> float:
        """Estimate the nanoseconds per row. Timing it would make the result depend on the machine's load."""
        scan_cost = parameters.cell_count * self._scan_cost_per_cell * (self._point_width + 50) / 200
        refinement_cost = parameters.shortlist_size * (self._point_width + 400) / 5
        return scan_cost + refinement_cost + parameters.candidate_count * self._pair_cost

    def _is_faster_than_exact(self, parameters: SearchParameters) -> bool:
        # Exact search works in blocks, where a pair costs a small fraction of `_pair_cost`.
        return 2 * self._estimate_cost(parameters) < self._row_count * (5 + self._pair_cost / 50)

    @property
    def _pair_cost(self) -> float:
        if isinstance(self._vectors, np.ndarray):
            return 50 + 0.7 * self._vectors.shape[1]
        return 50 + 20 * self._vectors.nnz / self._row_count

    def _search_all_rows(self, parameters: SearchParameters) -> Neighbours:
        parts = []
        batch_size = max(1, _BATCH_CANDIDATES // parameters.candidate_count)
        for rows in iter_chunks(np.arange(self._row_count), batch_size):
            self._progress(PROGRESS_MESSAGE, int(rows[0]), self._row_count)
            parts.append(self._search_rows(rows, parameters))
        result = Neighbours(*map(np.vstack, zip(*parts, strict=True)))
        # Rows whose cells hold fewer than k other points are searched exactly.
        incomplete_rows = np.flatnonzero(np.isinf(result.distances[:, -1]))
        if len(incomplete_rows):
            exact = find_nearest_for_rows(incomplete_rows, self._vectors, self._k, self._metric)
            result.indices[incomplete_rows] = exact.indices
            result.distances[incomplete_rows] = exact.distances
        return result

    def _search_rows(self, rows: Ints, parameters: SearchParameters) -> Neighbours:
        candidates = np.sort(self._index.find_candidates(rows, parameters), axis=1).astype(np.int64)
        distances = compute_candidate_distances(
            self._vectors, self._squared_norms, rows, candidates, self._metric
        )
        distances[(candidates < 0) | (candidates == rows[:, None])] = np.inf
        order = np.argsort(distances, axis=1, kind="stable")[:, : self._k]
        return Neighbours(np.take_along_axis(candidates, order, 1), np.take_along_axis(distances, order, 1))


def _sample_rows(row_count: int, size: int, rng: np.random.Generator) -> Ints:
    return np.sort(rng.permutation(row_count)[:size])


def _compute_recalls(distances: Floats, true_distances: Floats) -> Floats:
    """Return each row's share of `distances` within its k-th true distance, so that any tied graph counts."""
    return (distances <= true_distances[:, -1:] * (1 + _TIE_TOLERANCE)).mean(axis=1)
