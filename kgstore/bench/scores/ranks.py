"""Compare and rank distances, treating differences within rounding error as ties."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kgstore._utils.arrays import Bools, Floats

RELATIVE_TOLERANCE = 1e-6


def is_greater(left: Floats, right: Floats, tolerance: float = RELATIVE_TOLERANCE) -> Bools:
    """Return where `left` exceeds `right` by more than the relative `tolerance`."""
    difference = left - right
    return (difference > tolerance * abs(left)) & (difference > tolerance * abs(right))


def compute_mean_ranks(values: Floats, tolerance: float = RELATIVE_TOLERANCE) -> Floats:
    """Return zero-based ranks, averaged over ties. Unlike SciPy's, ties allow for `tolerance`."""
    import numpy as np

    order = np.argsort(values)
    ascending = values[order]
    tie_group = np.cumsum(np.append(0, is_greater(ascending[1:], ascending[:-1], tolerance)))
    ranks = np.empty(len(values))
    group_ranks = np.bincount(tie_group, np.arange(len(values))) / np.bincount(tie_group)
    ranks[order] = group_ranks[tie_group]
    return ranks


def compute_rank_correlation(distances: Floats, expected: Floats) -> float:
    """Return Spearman's correlation, or 0 if either input is constant. `expected` has no tolerance."""
    import numpy as np

    ranks = compute_mean_ranks(distances), compute_mean_ranks(expected, tolerance=0)
    return float(np.corrcoef(*ranks)[0, 1]) if all(np.ptp(side) for side in ranks) else 0.0
