"""A technique's distances within one collection: the neighbour search of both `similar` and the benchmark."""

from functools import cached_property

import numpy as np

from kgstore._utils.arrays import Floats, Ints, iter_batch_slices
from kgstore._utils.progress import ProgressCallback, ignore_progress
from kgstore.embedders.base import Embedder
from kgstore.embedders.distances import Vectors, compute_pairwise_distances
from kgstore.graphs.graphset import GraphSet

from .approximate.search import SearchResult, find_neighbours
from .exact_search import PROGRESS_MESSAGE, Neighbours, find_nearest_by_distance

SHORTLIST_SIZE = 10
_PAIRS_PER_BLOCK = 128


class GraphDistances:
    """Distances to `graphs` by `embedder`, which is fitted on them unless it is fitted already.

    uses_vectors: the embedder's distances are its metric on its vectors.
    reranks: a trained network takes milliseconds for each pair, so a search ranks by vectors and orders
        only the nearest `SHORTLIST_SIZE` by the network. `exact=True` disables that.
    """

    def __init__(self, embedder: Embedder, graphs: GraphSet, *, exact: bool = False) -> None:
        self.embedder = embedder
        self.graphs = graphs
        self._exact = exact
        # A vector that grows with the fitted vocabulary has no column for an unseen feature.
        self.uses_vectors = embedder.has_vector_distances and (
            embedder.fixed_width or not embedder.is_fitted or not embedder.unseen(graphs).any()
        )
        has_network = embedder.trains_once and embedder.has_vectors and not embedder.has_vector_distances
        self.reranks = has_network and not exact
        self._vectors: Vectors = None
        if self.uses_vectors or self.reranks:
            self._vectors = embedder.vectors(graphs, fit=not embedder.is_fitted)
        elif not embedder.is_fitted:
            embedder.fit(graphs)

    def compute_paired(self, first: Ints, second: Ints) -> Floats:
        """Return the distance between `graphs[first[i]]` and `graphs[second[i]]` for each `i`."""
        distances = np.empty(len(first))
        if self.uses_vectors:
            for block in iter_batch_slices(np.ones(len(first), int), _PAIRS_PER_BLOCK):
                distances[block] = self.compute_ranking_keys(first[block], second[block]).diagonal()
        else:
            for graph in np.unique(first):
                pairs = np.flatnonzero(first == graph)
                distances[pairs] = self.compute_exact(self.graphs[graph], second[pairs])[0]
        return distances

    def compute_ranking_keys(self, queries: GraphSet | Ints, candidates: Ints) -> Floats:
        """Return the first-stage distances from `queries` (new graphs or indices) to `candidates`.

        They are final unless `reranks` is set.
        """
        if isinstance(queries, GraphSet):
            if not (self.reranks or (self.uses_vectors and self.embedder.fixed_width)):
                return self.compute_exact(queries, candidates)
            query_vectors = self.embedder.vectors(queries)
        elif self._vectors is None:
            return self.compute_exact(self.graphs[queries], candidates)
        else:
            query_vectors = self._double_vectors[queries]
        return compute_pairwise_distances(
            query_vectors, self._double_vectors[candidates], self.embedder.metric
        )

    def compute_exact(self, queries: GraphSet, candidates: Ints) -> Floats:
        """Return the embedder's own distances from `queries` to the graphs at the indices `candidates`."""
        return np.array(self.embedder.distances(queries, self.graphs[candidates]), np.float64)

    def find_nearest(self, k: int, progress: ProgressCallback = ignore_progress) -> SearchResult:
        """Find the `k` nearest other graphs of every graph."""
        graph_count = len(self.graphs)
        if self._vectors is None:
            return SearchResult(
                find_nearest_by_distance(self.compute_ranking_keys, graph_count, k, progress=progress), None
            )
        result = find_neighbours(
            self._vectors,
            max(k, SHORTLIST_SIZE) if self.reranks else k,
            self.embedder.metric,
            exact=self._exact,
            seed=self.embedder.seed,
            progress=progress,
        )
        if not self.reranks:
            return result
        shortlists = np.sort(result.neighbours.indices, axis=1)
        distances = np.empty(shortlists.shape)
        for index, shortlist in enumerate(shortlists):
            progress(PROGRESS_MESSAGE, index, graph_count)
            distances[index] = self.compute_exact(self.graphs[index], shortlist)[0]
        order = np.argsort(distances, axis=1, kind="stable")[:, :k]
        reranked = Neighbours(
            np.take_along_axis(shortlists, order, 1), np.take_along_axis(distances, order, 1)
        )
        return SearchResult(reranked, result.recall)

    @cached_property
    def _double_vectors(self) -> Vectors:
        return self._vectors.astype(np.float64, copy=False)
