"""The randomised SVD against NumPy's exact SVD."""

import numpy as np
import pytest
from scipy import sparse

from kgstore.embedders.profile.topics import fit_topics


def test_topics_match_leading_singular_vectors():
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(80, 3)) @ rng.normal(size=(3, 50)) + 0.01 * rng.normal(size=(80, 50))
    topics = fit_topics(sparse.csr_array(matrix.astype(np.float32)), 3, 0)
    cosines = np.linalg.svd(matrix).Vh[:3] @ (topics / np.linalg.norm(topics, axis=0))
    assert np.abs(cosines) == pytest.approx(np.eye(3), abs=1e-2)
