import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from kgstore._utils.statistics import compute_margin, compute_wilson_interval


@given(st.integers(1, 500), st.data())
def test_wilson_interval_inverts_score_test(count, data):
    proportion = data.draw(st.integers(0, count)) / count
    low, high = compute_wilson_interval(proportion, count)
    assert low <= proportion <= high and low < high
    for limit in (low, high):
        assert count * (proportion - limit) ** 2 == pytest.approx(1.959964**2 * limit * (1 - limit), abs=1e-6)


def test_margin_equals_student_interval_half_width():
    assert compute_margin(2.0, 9) == pytest.approx(stats.t.interval(0.95, 8, scale=2 / 3)[1])
    assert math.isnan(compute_margin(2.0, 1))
