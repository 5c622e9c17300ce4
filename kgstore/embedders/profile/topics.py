"""Latent semantic analysis: a truncated SVD of a collection's feature matrix."""

import numpy as np

from kgstore._utils.arrays import Floats
from kgstore.embedders.distances import Vectors

GRAPHS_PER_TOPIC = 4
TOPIC_WEIGHT = 1.1
# Strong topics weigh a little more, since the weakest ones are partly noise.
STRENGTH_POWER = 0.1
_OVERSAMPLING = 8


def fit_topics(matrix: Vectors, limit: int, seed: int) -> Floats:
    """Return up to `limit` scaled right singular vectors as columns, by randomised SVD (Halko et al. 2011).

    scikit-learn implements this too, but importing it takes longer than embedding a few thousand graphs.
    """
    graph_count, feature_count = matrix.shape
    topic_count = min(limit, graph_count // GRAPHS_PER_TOPIC, feature_count)
    if not topic_count or not matrix.nnz:
        return np.zeros((feature_count, 0), np.float32)
    rng = np.random.default_rng(seed)
    test_matrix = rng.integers(-127, 128, (feature_count, topic_count + _OVERSAMPLING), np.int8)
    basis = np.linalg.qr(matrix @ (matrix.T @ (matrix @ test_matrix.astype(np.float32)))).Q
    # Both products below are in graph space, whose dimension is far smaller than the feature count.
    variances, rotation = np.linalg.eigh((basis.T @ (matrix @ (matrix.T @ basis))).astype(np.float64))
    # The rank of a collection of duplicates can be lower than `topic_count`.
    leading = np.flatnonzero(variances > 1e-5 * variances[-1])[::-1][:topic_count]
    variances = variances[leading]
    rotation = rotation[:, leading]
    strength = variances**STRENGTH_POWER
    strength /= np.sqrt(np.average(strength**2, weights=variances))
    return matrix.T @ (basis @ (rotation * strength / np.sqrt(variances)).astype(np.float32))


def project_onto_topics(matrix: Vectors, topics: Floats) -> Floats:
    """Project each row onto `topics`. Dividing by sqrt(norm) partly rescales the poorly explained rows."""
    loadings = matrix @ topics
    return TOPIC_WEIGHT * loadings / np.sqrt(np.linalg.norm(loadings, axis=1, keepdims=True) + 1e-12)
