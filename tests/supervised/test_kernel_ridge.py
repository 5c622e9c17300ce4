import numpy as np
import pytest

from kgstore.supervised import kernel_ridge
from kgstore.supervised.kernel_ridge import KernelRidge


@pytest.mark.parametrize("spread", [1, 1e-2, 1e-4, 0], ids=["apart", "near", "very near", "copies"])
def test_float32_predictions_match_float64(monkeypatch, spread):
    monkeypatch.setattr(kernel_ridge, "MAX_TUNING_GRAPHS", 40)
    random = np.random.default_rng(0)
    vectors = 5 + random.normal(size=(12, 30))[random.integers(12, size=200)]
    vectors = (vectors + spread * random.normal(size=vectors.shape)).astype(np.float32)
    targets = vectors[:, :1] + random.normal(size=(200, 1))
    single, double = (
        KernelRidge.fit(rows[:150], targets[:150], "euclidean").predict(rows[150:], np.zeros(50)).outputs
        for rows in (vectors, vectors.astype(np.float64))
    )
    np.testing.assert_allclose(single, double, atol=0.01)
