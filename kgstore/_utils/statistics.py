"""Computes 95% confidence intervals."""

from typing import Any

import numpy as np


def compute_margin(std: Any, count: Any, overlap: float = 0) -> Any:
    """Return the half-width of Student's t interval for a mean; NaN if `count` is below 2.

    `overlap` is test size over training size, Nadeau and Bengio's correction for folds that share data.
    """
    from scipy.special import stdtrit

    count = np.where(np.asarray(count) > 1, count, np.nan)
    return stdtrit(count - 1, 0.975) * std * np.sqrt(1 / count + overlap)


def compute_wilson_interval(proportion: float, count: int) -> tuple[float, float]:
    """Return the Wilson score interval for a `proportion` of `count` independent cases."""
    from scipy.stats import binomtest

    interval = binomtest(round(proportion * count), count).proportion_ci(method="wilson")
    return float(interval.low), float(interval.high)
