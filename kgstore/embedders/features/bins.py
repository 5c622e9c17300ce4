"""Soft binning: a value is split between its two nearest bins, so that close values overlap."""

import numpy as np

from kgstore._utils.arrays import Floats
from kgstore._utils.hashing import Hashes


def compute_soft_bins(position: Floats) -> list[tuple[Floats, Floats]]:
    """Return the lower and the upper integer bin of each position, as (bins, weights) pairs.

    The two squared weights sum to 1, so every value has the same norm.
    """
    lower_bins = np.floor(position)
    return [(bins, np.cos(np.abs(position - bins) * np.pi / 2)) for bins in (lower_bins, lower_bins + 1)]


def encode_bins(bins: Floats) -> Hashes:
    return bins.astype(np.int64).view(np.uint64)
