"""Fitted value scales against NumPy's quantiles."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgstore.embedders.profile.scales import QUANTILES, fit_scales


@given(st.lists(st.tuples(st.integers(0, 3), st.floats(-1e6, 1e6)), min_size=1, max_size=40))
def test_quantiles_match_numpy(rows):
    key = np.array([key for key, _ in rows], np.uint64)
    value = np.array([value for _, value in rows])
    scales = fit_scales(key, value, np.zeros(len(rows), bool))
    for scale_key, quantiles in zip(scales["key"], scales["quantiles"], strict=True):
        assert quantiles == pytest.approx(np.quantile(value[key == scale_key], QUANTILES), abs=1e-6)
    assert (scales["spread"] > 0).all()
