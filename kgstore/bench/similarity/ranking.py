"""Compute the rank of the nearest correct answer, averaged over ties."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from kgstore._utils.arrays import Bools, Floats
from kgstore.bench.scores.base import Rankings
from kgstore.bench.scores.ranks import is_greater


def compute_rankings(blocks: Iterable[tuple[Floats, Bools, Bools]]) -> Rankings:
    """Score `blocks` of (distances, is_correct, is_eligible) matrices, which have a row for each query.

    Each query needs a correct candidate. A tie is scored by its mean over all permutations, so a technique
    that ties everything scores exactly the chance level.
    """
    outcomes: list[tuple[float, float]] = []
    for distances, is_correct, is_eligible in blocks:
        nearest_correct = np.where(is_correct & is_eligible, distances, np.inf).min(axis=1, keepdims=True)
        is_nearer = is_greater(nearest_correct, distances) & is_eligible
        is_tied = ~is_nearer & ~is_greater(distances, nearest_correct) & is_eligible
        totals = (mask.sum(axis=1).tolist() for mask in (is_nearer, is_tied, is_tied & is_correct))
        outcomes += map(compute_expected_outcome, *totals, strict=False)
    return Rankings(*np.array(outcomes).T)


@lru_cache(4096)
def compute_expected_outcome(nearer_count: int, tied_count: int, correct_count: int) -> tuple[float, float]:
    """Return the expected reciprocal rank of the first correct answer, and the probability of rank 1.

    `nearer_count` incorrect candidates precede `tied_count` candidates in random order, of which
    `correct_count` are correct.
    """
    miss_counts = np.arange(tied_count - correct_count + 1)
    hit_probabilities = correct_count / (tied_count - miss_counts)
    first_hit_probabilities = hit_probabilities * np.append(1, np.cumprod(1 - hit_probabilities[:-1]))
    reciprocal_rank = float((first_hit_probabilities / (nearer_count + miss_counts + 1)).sum())
    precision_at_1 = 0.0 if nearer_count else correct_count / tied_count
    return reciprocal_rank, precision_at_1
