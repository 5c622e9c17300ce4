"""Aligns two sequences of hashes by their weighted edit distance."""

import numpy as np

from kgstore._utils.arrays import Ints
from kgstore._utils.hashing import Hashes

# In an RDF list, an insertion or deletion changes four triples, and a substitution two.
GAP_COST = 2
# Sequences whose cost matrix would be larger are split at an anchor first.
MAX_MATRIX_SIZE = 4_000_000
ANCHOR_LENGTH = 64


def align_sequences(first: Hashes, second: Hashes) -> Ints:
    """Return a row of two indices for each item that is unchanged or substituted."""
    prefix_length = _count_common_prefix(first, second)
    suffix_length = _count_common_prefix(first[prefix_length:][::-1], second[prefix_length:][::-1])
    ends = np.array([len(first), len(second)]) - suffix_length
    middle = _align_middle(first[prefix_length : ends[0]], second[prefix_length : ends[1]])
    diagonal = np.arange(max(prefix_length, suffix_length))[:, None].repeat(2, axis=1)
    return np.concatenate([diagonal[:prefix_length], middle + prefix_length, diagonal[:suffix_length] + ends])


def _count_common_prefix(first: Hashes, second: Hashes) -> int:
    length = min(len(first), len(second))
    mismatches = np.flatnonzero(first[:length] != second[:length])
    return int(mismatches[0]) if len(mismatches) else length


def _align_middle(first: Hashes, second: Hashes) -> Ints:
    if len(first) < len(second):
        return _align_middle(second, first)[:, ::-1]
    if not len(second):
        return np.zeros((0, 2), np.int64)
    if len(first) * len(second) <= MAX_MATRIX_SIZE:
        return _align_optimally(second, first)[:, ::-1]
    anchor = _find_anchor(first, second)
    left = align_sequences(first[: anchor[0]], second[: anchor[1]])
    right = align_sequences(first[anchor[0] :], second[anchor[1] :])
    return np.concatenate([left, right + anchor])


def _find_anchor(first: Hashes, second: Hashes) -> tuple[int, int]:
    """Return the middle index of `first`, and the most central index of its longest match in `second`."""
    middle = len(first) // 2
    candidates = np.arange(len(second))
    for offset, item in enumerate(first[middle : middle + ANCHOR_LENGTH]):
        in_range = candidates[candidates + offset < len(second)]
        if len(matches := in_range[second[in_range + offset] == item]):
            candidates = matches
    return middle, int(candidates[np.abs(candidates - len(second) // 2).argmin()])


def _align_optimally(first: Hashes, second: Hashes) -> Ints:
    """Align with the Wagner-Fischer algorithm, vectorised over `second`."""
    gap_costs = GAP_COST * np.arange(len(second) + 1, dtype=np.int32)
    costs = np.empty((len(first) + 1, len(second) + 1), np.int32)
    costs[0] = gap_costs
    for row, item in enumerate(first, 1):
        best = costs[row - 1] + GAP_COST
        best[1:] = np.minimum(best[1:], costs[row - 1, :-1] + (second != item))
        costs[row] = np.minimum.accumulate(best - gap_costs) + gap_costs
    pairs = []
    row = len(first)
    column = len(second)
    while row and column:
        if costs[row, column] == costs[row - 1, column - 1] + (first[row - 1] != second[column - 1]):
            row -= 1
            column -= 1
            pairs.append((row, column))
        elif costs[row, column] == costs[row - 1, column] + GAP_COST:
            row -= 1
        else:
            column -= 1
    return np.array(pairs[::-1], np.int64).reshape(-1, 2)
