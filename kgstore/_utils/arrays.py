"""NumPy helpers for grouping, lookup and ragged arrays, where group `i` is `offsets[i]:offsets[i + 1]`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]


def compute_offsets(sizes: Any) -> Ints:
    """Return 0 followed by the cumulative sums of `sizes`."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def expand_groups(offsets: Ints, groups: Ints) -> tuple[Ints, Ints]:
    """Return two arrays with one entry per row of `groups`: its index into `groups`, and its row index."""
    starts = offsets[groups]
    sizes = offsets[groups + 1] - starts
    group_index = np.repeat(np.arange(len(groups)), sizes)
    return group_index, np.arange(len(group_index)) + (starts - compute_offsets(sizes)[:-1])[group_index]


def find_unique(values: NDArray[Any]) -> NDArray[Any]:
    """Return the sorted unique values. For large integer arrays, many times faster than `np.unique`."""
    ordered = np.sort(values)
    return ordered[np.concatenate([[True], ordered[1:] != ordered[:-1]])[: len(ordered)]]


def group_by_key(keys: NDArray[Any]) -> tuple[Ints, Ints]:
    """Group rows by `keys`. Return one representative row per group, and the group index of each row."""
    values, group = np.unique(keys, return_inverse=True)
    representatives = np.zeros(len(values), np.int64)
    representatives[group] = np.arange(len(keys))
    return representatives, group


def sum_by_group(group: Ints, values: Floats, group_count: int) -> Floats:
    """Return the sum of `values` per group; `group` is the group index of each value."""
    return np.bincount(group, values, group_count).astype(np.float64, copy=False)


def find_indices(sorted_values: NDArray[Any], queries: NDArray[Any]) -> Ints:
    """Return the index of each of `queries` in `sorted_values`, or -1 if it is absent."""
    if not len(sorted_values):
        return np.full(len(queries), -1)
    indices = np.minimum(np.searchsorted(sorted_values, queries), len(sorted_values) - 1)
    return np.where(sorted_values[indices] == queries, indices, -1)


def iter_batch_slices(sizes: Ints, budget: int) -> Iterator[slice]:
    """Yield slices of consecutive groups whose `sizes` sum to at most `budget`, or of one larger group."""
    offsets = compute_offsets(sizes)
    start = 0
    while start < len(sizes):
        stop = max(start + 1, int(np.searchsorted(offsets, offsets[start] + budget, "right")) - 1)
        yield slice(start, stop)
        start = stop
