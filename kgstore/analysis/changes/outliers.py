"""Finds unusual steps: outliers in size, and steps that lose or gain a whole predicate or hierarchy."""

from math import exp, lgamma

import numpy as np
import polars as pl

from kgstore._utils.arrays import Bools, Floats, Ints

MIN_STEPS = 3
MIN_TRIPLES_RATIO = 3
# One triple of a hub can move a graph several times as far as another, even in a steady series.
MIN_DISTANCE_RATIO = 10
# Iglewicz and Hoaglin's bound for the modified z-score.
MIN_Z_SCORE = 3.5
_MAD_TO_DEVIATION = 1.4826
# Small counts vary by chance: 1, 2, 1, 7 is a steady series.
MIN_EXTRA_TRIPLES = 10
_WINDOW_RADIUS = 2

MIN_LOST_TRIPLES = 3
MIN_GAINED_TRIPLES = 5
# A predicate counts as lost if at most this share of its triples remains.
MAX_REMAINING_SHARE = 0.1
SIGNIFICANCE_LEVEL = 0.01
# A predicate that is lost more often than this is intermittent.
MAX_LOSSES = 2
_PREDICATE = ("predicate", "is_hierarchy")


def find_unusual_steps(steps: pl.DataFrame, predicate_counts: pl.DataFrame) -> Bools:
    """Return a flag for each step, given the first and last table of `compare_steps`."""
    is_unusual = find_large_steps(*(steps[name].to_numpy() for name in ("distance", "added", "removed")))
    counts = predicate_counts.join(steps, on="step")
    # A gain is a loss in the reversed series.
    reversed_counts = counts.rename(
        {"before": "after", "after": "before", "added": "removed", "removed": "added"}
    )
    is_unusual |= _find_predicate_losses(counts, steps.height, MIN_LOST_TRIPLES)
    is_unusual |= _find_predicate_losses(reversed_counts, steps.height, MIN_GAINED_TRIPLES)
    return is_unusual


def find_large_steps(distances: Floats, added: Ints, removed: Ints) -> Bools:
    """Flag the steps that move much further, or change or remove many more triples, than the median step."""
    changed = added + removed
    is_large = np.zeros(len(changed), bool)
    if len(changed) < MIN_STEPS:
        return is_large
    # Empty steps are excluded from the median, unless nearly all steps are empty.
    is_counted = changed > 0 if np.count_nonzero(changed) >= MIN_STEPS else np.ones(len(changed), bool)
    is_large[is_counted] = _find_count_outliers(changed[is_counted])
    is_substantial = 2 * removed >= np.median(changed[is_counted])
    is_large[is_counted] |= _find_count_outliers(removed[is_counted]) & is_substantial[is_counted]
    has_moved = is_counted & (distances > 0)
    if has_moved.sum() >= MIN_STEPS:
        is_large[has_moved] |= _find_outliers(distances[has_moved], MIN_DISTANCE_RATIO)
    return is_large


def _find_predicate_losses(counts: pl.DataFrame, step_count: int, min_triples: int) -> Bools:
    """Flag the steps that lose a whole predicate, unless chance or the rest of the series explains it."""
    before = pl.col("before")
    after = pl.col("after")
    lost = before - after
    is_large = lost >= pl.when("is_hierarchy").then(MIN_LOST_TRIPLES).otherwise(min_triples)
    is_loss = is_large & (after <= MAX_REMAINING_SHARE * before)
    median_loss = lost.filter(~is_loss & (before > 0)).median().fill_null(0).over(_PREDICATE)
    is_intermittent = is_loss.sum().over(_PREDICATE) > MAX_LOSSES
    losses = counts.with_columns(threshold=SIGNIFICANCE_LEVEL / pl.len().over("step"))
    losses = losses.filter(is_loss, ~is_intermittent, lost >= MIN_TRIPLES_RATIO * median_loss)
    rows = losses.select("before", "after", "added", "removed", "unchanged").iter_rows()
    probability = pl.Series([_compute_loss_probability(*row) for row in rows], dtype=pl.Float64)
    losses = losses.filter(pl.col("is_hierarchy") | (pl.col("threshold") > probability))
    lost_counts = np.bincount(losses["step"], losses["before"] - losses["after"], step_count)
    is_unusual = lost_counts > 0
    if is_unusual.sum() >= MIN_STEPS:  # most steps may lose a predicate
        is_unusual &= lost_counts >= MIN_TRIPLES_RATIO * np.median(lost_counts)
        is_unusual[losses.filter("is_hierarchy")["step"]] = True
    return is_unusual


def _compute_loss_probability(before: int, after: int, added: int, removed: int, unchanged: int) -> float:
    """Return an upper bound on the probability that a predicate falls from `before` to `after` triples.

    Null hypothesis: the step removes random triples, and adds predicates in their existing proportions.
    """
    size = removed + unchanged
    lost = before - after
    log_bound = _compute_log_binomial(before, lost) + _compute_log_binomial(size - lost, removed - lost)
    log_bound -= _compute_log_binomial(size, removed)
    return exp(min(log_bound, 0)) * (1 - before / (size + 1)) ** max(added - after, 0)


def _compute_log_binomial(total: int, chosen: int) -> float:
    return lgamma(total + 1) - lgamma(chosen + 1) - lgamma(total - chosen + 1)


def _find_count_outliers(counts: Ints) -> Bools:
    return _find_outliers(counts + 1.0, MIN_TRIPLES_RATIO) & (counts >= np.median(counts) + MIN_EXTRA_TRIPLES)


def _find_outliers(values: Floats, min_ratio: float) -> Bools:
    """Flag the high outliers among positive `values`, on a logarithmic scale."""
    logs = np.log(values)
    excess = logs - np.median(logs)
    deviation = _MAD_TO_DEVIATION * np.median(np.abs(excess))
    # A trend is not an outlier: the first steps of a growing graph are its largest, and shrink gradually.
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(logs, _WINDOW_RADIUS, "edge"), 2 * _WINDOW_RADIUS + 1
    )
    local_excess = logs - windows.min(axis=1)
    return (excess > MIN_Z_SCORE * deviation) & (np.minimum(excess, local_excess) >= np.log(min_ratio))
