"""Fits quantile-based scales to the numbers and times of a collection, and maps values onto them."""

from typing import Any

import numpy as np

from kgstore._utils.arrays import Bools, Floats, compute_offsets, find_indices
from kgstore._utils.hashing import Hashes
from kgstore.rdf.literals import MAX_MAGNITUDE, MINUTES_PER_DAY

QUANTILES = np.linspace(0.05, 0.95, 9)
# The minimum sample size for ranking a value within a distribution or flagging it as an outlier.
MIN_VALUES = 8
MAX_SPREAD_RATIO = 4
_MINUTE = 1 / MINUTES_PER_DAY

Scales = dict[str, Any]
"""Arrays with one row per scale: its sorted `key`, `count`, `quantiles` and `spread`."""


def fit_scales(key: Hashes, value: Floats, is_time: Bools) -> Scales:
    """Compute the count, the quantiles and the spread of the values of each distinct `key`."""
    order = np.lexsort((value, key))
    keys, count = np.unique(key, return_counts=True)
    sorted_values = value[order]
    start = compute_offsets(count)[:-1]
    position = start[:, None] + QUANTILES * (count[:, None] - 1)
    below = sorted_values[np.floor(position).astype(int)]
    above = sorted_values[np.ceil(position).astype(int)]
    quantiles = below + (above - below) * (position % 1)

    spread = quantiles[:, -1] - quantiles[:, 0]
    # A long tail, or one outlier in a small sample, must not compress the scale of the typical values.
    central_spread = quantiles[:, -3] - quantiles[:, 2]
    spread = np.where(central_spread > 0, np.minimum(spread, MAX_SPREAD_RATIO * central_spread), spread)
    spread = np.where(spread > 0, spread, sorted_values[start + count - 1] - sorted_values[start])
    # A small sample underestimates the spread: 90 and 91 alone must not count as opposite ends of a scale.
    magnitude = np.where(is_time[order][start], _MINUTE, np.abs(quantiles[:, len(QUANTILES) // 2]))
    spread += magnitude / np.where(spread > 0, count**2, np.minimum(count, MIN_VALUES))
    return {"key": keys, "count": count, "quantiles": quantiles, "spread": np.where(spread > 0, spread, 1)}


class ScaledValues:
    """Values with the fitted scale of their key. The scale of an unknown key has median 0 and spread 1."""

    def __init__(self, scales: Scales, key: Hashes, value: Floats) -> None:
        scale = find_indices(scales["key"], key)
        is_known = scale >= 0
        self._value = value
        self._spread = np.ones(len(key))
        self._quantiles = np.zeros((len(key), len(QUANTILES)))
        self._spread[is_known] = np.maximum(scales["spread"][scale[is_known]], 1 / MAX_MAGNITUDE)
        self._quantiles[is_known] = scales["quantiles"][scale[is_known]]
        self.has_distribution = np.zeros(len(key), bool)
        self.has_distribution[is_known] = scales["count"][scale[is_known]] >= MIN_VALUES

    def standardize(self) -> Floats:
        """Return arcsinh((value - median) / spread): linear in the typical range, logarithmic beyond it."""
        return np.arcsinh((self._value - self._quantiles[:, len(QUANTILES) // 2]) / self._spread)

    def compute_rank(self) -> Floats:
        """Return the interpolated rank, from 0 below the lowest quantile to 1 above the highest."""
        low = self._quantiles[:, :-1]
        high = self._quantiles[:, 1:]
        value = self._value[:, None]
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            interval_fractions = np.clip((value - low) / (high - low), 0, 1)
        return np.nan_to_num(interval_fractions, nan=0.5).mean(axis=1)

    def compute_excess(self) -> Floats:
        """Return the signed distance beyond the fences, one spread outside the outer quantiles; 0 within."""
        lower_fence = self._quantiles[:, 0] - self._spread
        upper_fence = self._quantiles[:, -1] + self._spread
        clipped = np.clip(self._value, lower_fence, upper_fence)
        return np.arcsinh((self._value - clipped) / self._spread)
