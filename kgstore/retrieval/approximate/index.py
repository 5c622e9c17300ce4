"""A faiss index, in a child process. The only importer of faiss.

On macOS, faiss brings an OpenMP runtime that crashes a process which also has that of torch or scikit-learn.
"""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kgstore._utils.arrays import Floats, Ints
from kgstore._utils.workers import WorkerPool
from kgstore.retrieval.exact_search import iter_chunks

_TRAINING_POINTS_PER_CELL = 100
_TRAINING_POINTS_PER_CODE = 100
_MAX_RESIDUAL_VARIANCE_SHARE = 0.25
# faiss allocates a lookup table of up to 20 kB for each row and cell of a search.
_ROWS_PER_SEARCH = 128
# In the child process: the points and their index.
_worker_state: dict[str, Any] = {}


class SearchParameters(NamedTuple):
    """The parameters of the search for one point. Each stage narrows down the result of the previous one.

    cell_count: the number of nearest cells of the index, whose 4-bit codes are scanned.
    shortlist_size: the number of points with the best codes, which are compared uncompressed.
    candidate_count: the number of the nearest of those, which are returned.
    """

    cell_count: int
    shortlist_size: int
    candidate_count: int


class FaissIndex(WorkerPool):
    """An inverted file of product-quantised points. Use it as a context manager, from one thread."""

    def build(self, points: Floats, cell_count: int, seed: int) -> bool:
        """Build the index. Return whether it encodes residuals, which makes each cell slower to scan.

        points: centred, in single precision, and of an even width.
        """
        return self.call(_build_index, points, cell_count, seed % 2**31, pl.thread_pool_size())

    def find_candidates(self, rows: Ints, parameters: SearchParameters) -> Ints:
        """Return the approximate nearest points of each of `rows`, itself included, padded with -1."""
        return self.call(_search_index, rows, parameters)


def _build_index(points: NDArray[np.float32], cell_count: int, seed: int, thread_count: int) -> bool:
    import faiss

    faiss.omp_set_num_threads(thread_count)
    width = points.shape[1]
    centres = faiss.Kmeans(
        width, cell_count, niter=10, seed=seed, max_points_per_centroid=_TRAINING_POINTS_PER_CELL
    )
    centres.train(points)
    codes = faiss.IndexIVFPQFastScan(centres.index, width, cell_count, width // 2, 4)
    # The points of a tight cluster would otherwise all get the same code.
    within_cell_variance = centres.index.search(points, 1)[0].sum()
    codes.by_residual = bool(within_cell_variance < _MAX_RESIDUAL_VARIANCE_SHARE * np.vdot(points, points))
    codes.pq.cp.seed = seed
    codes.pq.cp.max_points_per_centroid = _TRAINING_POINTS_PER_CODE
    index = faiss.IndexRefineFlat(codes)
    index.train(points)
    index.add(points)
    _worker_state.update(points=points, centres=centres, codes=codes, index=index)
    return codes.by_residual


def _search_index(rows: Ints, parameters: SearchParameters) -> Ints:
    points = _worker_state["points"]
    index = _worker_state["index"]
    _worker_state["codes"].nprobe = parameters.cell_count
    index.k_factor = parameters.shortlist_size / parameters.candidate_count
    parts = [
        index.search(points[batch], parameters.candidate_count)[1]
        for batch in iter_chunks(rows, _ROWS_PER_SEARCH)
    ]
    return np.vstack(parts).astype(np.int32)
