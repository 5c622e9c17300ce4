"""Compute vectors for a distance-only technique by landmark multidimensional scaling (MDS)."""

import numpy as np

from kgstore._utils.arrays import Floats
from kgstore.embedders.base import Embedder
from kgstore.embedders.serialization import compute_model_id
from kgstore.errors import KgstoreError
from kgstore.graphs.graphset import GraphSet

from .vectors import Embedding

MAX_LANDMARKS = 1000
_MIN_RELATIVE_EIGENVALUE = 1e-9  # fraction of the largest eigenvalue


class LandmarkMds:
    """Fits a model, and embeds graphs in Euclidean space by their distances to sampled landmark graphs.

    Euclidean distances are preserved exactly; of other distances, the Euclidean component is.
    """

    def __init__(self, graphs: GraphSet, model: Embedder) -> None:
        landmark_rows = np.sort(np.random.default_rng(model.seed).permutation(len(graphs))[:MAX_LANDMARKS])
        self._model = model.fit(graphs)
        self._landmarks = graphs[landmark_rows]
        squares = self._compute_squared_distances(graphs)
        self._centre = squares[landmark_rows].mean(axis=0)
        products = self._compute_inner_products(squares)
        eigenvalues, eigenvectors = np.linalg.eigh((products[landmark_rows] + products[landmark_rows].T) / 2)
        is_positive = eigenvalues > _MIN_RELATIVE_EIGENVALUE * max(eigenvalues.max(), 0)
        if is_positive.any():
            self._axes = eigenvectors[:, is_positive] / np.sqrt(eigenvalues[is_positive])
        else:
            self._axes = np.zeros((len(landmark_rows), 1))
        self.fitted_vectors = products @ self._axes

    def transform(self, graphs: GraphSet) -> Floats:
        return self._compute_inner_products(self._compute_squared_distances(graphs)) @ self._axes

    def _compute_squared_distances(self, graphs: GraphSet) -> Floats:
        squares = self._model.distances(graphs, self._landmarks).astype(np.float64) ** 2
        if not np.isfinite(squares).all():
            raise KgstoreError(f"{self._model.name} returned distances that are not finite.")
        return squares

    def _compute_inner_products(self, squares: Floats) -> Floats:
        centred = squares - self._centre
        return -0.5 * (centred - centred.mean(axis=1, keepdims=True))


def embed_by_distances(graphs: GraphSet, model: Embedder) -> Embedding:
    """Fit `model`, and return an embedding of `graphs` that approximates its distances."""
    vectors = LandmarkMds(graphs, model).fitted_vectors
    unseen = np.zeros(len(graphs))
    return Embedding(
        graphs.names, vectors, model.name, "euclidean", compute_model_id(model), unseen, graphs.prefixes
    )
