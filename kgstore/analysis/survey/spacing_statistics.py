"""Tests on the spacings of sorted values: for outliers in a tail, and for valleys between modes."""

import numpy as np
import polars as pl
from scipy.special import betainc, stdtr

from kgstore._utils.arrays import Floats, Ints
from kgstore.analysis.collection_statistics import MIN_SAMPLE_SIZE

# The family-wise error rate of each kind of test. The tests are conservative, so all together stay
# below 5% (see benchmarks/answers.py).
ALPHA = 0.03
UNUSUAL_SCORE = 2.0
MAX_TAIL_SPACINGS = 50
MAX_OUTLIER_SHARE = 0.1
MIN_TAIL_SAMPLE_SIZE = 5
# A larger block of outliers must be narrower than its gap, or it continues the tail.
MAX_SCATTERED_OUTLIERS = 3
# The normal-theory test needs this many standard deviations, as a margin for heavier tails.
MIN_DEVIATIONS = 5
# Equal values, such as a sentinel for "missing", may be a larger share if the other values vary.
MAX_SENTINEL_SHARE = 0.25
# The largest ratio of the upper to the lower half-width that is corrected: a log-normal's with sigma = 2.
MAX_SKEW = 12
# A valley narrower than this share of the range is rounding, such as prices that end in 99.
MIN_VALLEY_SHARE = 0.05


def score_p_values(adjusted: Floats) -> Floats:
    """Map family-wise adjusted p-values to scores: 0 at 1, 2 at `ALPHA`, then logarithmic in log(p)."""
    surprisal = UNUSUAL_SCORE * np.log(np.clip(adjusted, 1e-300, 1)) / np.log(ALPHA)
    return np.minimum(surprisal, 1 + np.log2(np.maximum(surprisal, 1))) + 0.0


def cap_scores(scores: Floats) -> Floats:
    """Compress scores above 1 to below `UNUSUAL_SCORE`, in the same order, for insignificant results."""
    return np.minimum(scores, 1.9 - 0.9 / np.maximum(scores, 1))


def score_upper_tails(table: pl.DataFrame, test_count: int, may_be_normal: bool = False) -> pl.DataFrame:
    """Score the highest values of each context by the gap between them and the other values.

    table: columns `context`, `value`, `resolution` (the step of discrete values) and `min_tail` (the minimum
        tail width), with a row per graph and context, and at least `MIN_TAIL_SAMPLE_SIZE` rows per context.
    test_count: the number of tails in the family of tests.
    may_be_normal: also test the highest value against a normal distribution, if the others fit one.

    The result is sorted by context and descending value. It adds `score`, `is_significant` and `edge`, the
    index of the context's highest non-outlier value.
    """
    table = table.sort("context", "value", descending=True, maintain_order=True)
    value = table["value"].to_numpy()
    min_tail = table["min_tail"].to_numpy()
    group = table["context"].rle_id().to_numpy()
    sizes = np.bincount(group)
    starts = np.cumsum(sizes) - sizes
    start = starts[group]
    size = sizes[group]
    rank = np.arange(len(value)) - start + 1

    def get_tail_width(edge: Ints, rows: Ints) -> Floats:
        inner = np.minimum(edge + np.maximum(size[rows] // 10, 7), start[rows] + size[rows] * 2 // 3)
        return np.maximum(value[edge] - value[inner], min_tail[rows])

    distinct_count = table.select(pl.col("value").n_unique().over("context")).to_series().to_numpy()
    is_sentinel = (
        (value == value[start]) & (distinct_count > MIN_SAMPLE_SIZE) & (rank <= MAX_SENTINEL_SHARE * size)
    )
    max_rank = np.where(size < MIN_SAMPLE_SIZE, 1, np.maximum(MAX_OUTLIER_SHARE * size, 2))
    last = np.flatnonzero((rank <= max_rank) | is_sentinel)
    # The weights 1 / (rank * (rank + 1)) of the blocks of one tail sum to less than 1.
    adjusted_p_values = (
        _compute_gap_p_values(table, last, start, size) * rank[last] * (rank[last] + 1) * test_count
    )
    gap = value[last] - value[last + 1]
    is_wide = gap >= (2**UNUSUAL_SCORE - 1) * get_tail_width(last + 1, last)
    block_width = value[start[last]] - value[last]
    usual_width = value[last + 1] - value[start[last] + size[last] - 1]
    is_separate = (rank[last] <= MAX_SCATTERED_OUTLIERS) | (gap >= np.minimum(block_width, usual_width))
    last = last[(adjusted_p_values <= ALPHA) & is_wide & is_separate]
    if may_be_normal:
        last = np.concatenate([last, starts[_compute_normal_p_values(table) * test_count <= ALPHA / 10]])

    block_size = np.zeros(len(sizes), np.int64)
    np.maximum.at(block_size, group[last], rank[last])
    edge = start + np.where(block_size > 0, block_size, np.clip(sizes // 100, 1, 3))[group]
    tail = get_tail_width(edge, np.arange(len(value)))
    score = np.log2(tail + np.maximum(value - value[edge], 0)) - np.log2(tail)
    is_significant = rank <= block_size[group]
    score = np.where(is_significant, np.maximum(score, UNUSUAL_SCORE), cap_scores(score))
    return table.with_columns(score=score, is_significant=is_significant, edge=edge)


def _compute_normal_p_values(table: pl.DataFrame) -> Floats:
    """Return Grubbs' p-value for the first row of each context; 1 if the other values have heavy tails.

    Positive values must be extreme on a log scale too, since a small log-normal sample looks normal.
    """

    def count_deviations(value: pl.Expr, resolution: pl.Expr) -> pl.Expr:
        others = value.slice(1)
        return (value.first() - others.mean()) / (others.var() + resolution**2).sqrt()

    value = pl.col("value")
    others = value.slice(1)
    resolution = pl.first("resolution")
    logarithm = (value + resolution).log()
    contexts = table.group_by("context", maintain_order=True).agg(
        size=pl.len(),
        linear=count_deviations(value, resolution),
        logarithmic=pl.when(value.min() >= 0).then(
            count_deviations(logarithm, resolution / (others.mean() + resolution))
        ),
        extent=(others - others.mean()).abs().max() / others.std(),
    )
    size = contexts["size"].to_numpy().astype(np.float64)
    deviations = contexts.select(pl.min_horizontal("linear", "logarithmic")).to_series().to_numpy()
    is_normal = contexts["extent"].to_numpy() <= np.sqrt(2 * np.log(size)) + 0.5
    p_values = size * stdtr(size - 2, -deviations * np.sqrt((size - 1) / size))
    return np.where(is_normal & (deviations >= MIN_DEVIATIONS), p_values, 1)


def _compute_gap_p_values(table: pl.DataFrame, last: Ints, start: Ints, size: Ints) -> Floats:
    """Test the gap below each row of `last` against an exponential tail, after skew correction.

    In such a tail, rank times spacing is exponential with one mean, so the gap against the next `k` has an
    F distribution. The test is conservative for lighter tails, such as normal and uniform ones.
    """
    rows = np.arange(table.height)
    runs = table.select(pl.struct("context", "value").rle_id()).to_series().to_numpy()
    resolution = table["resolution"].to_numpy()
    value = _correct_skew(table["value"].to_numpy() - resolution * _spread_ties(runs), start, size)
    weighted = (rows - start + 1) * np.maximum(-np.diff(value, append=0), 0) * (rows < start + size - 1)
    sums = pl.DataFrame({"weighted": weighted, "start": start}).select(
        pl.col("weighted").cum_sum(reverse=True).over("start")
    )
    remaining = sums.to_series().to_numpy()

    end = last + 1 + np.minimum((size[last] - (last - start[last]) - 1) // 2, MAX_TAIL_SPACINGS)
    # A distant point mass, such as the zeros of zero-inflated data, is no part of the tail.
    mass = np.searchsorted(runs, runs[end])
    end = np.where((mass > last + 1) & (value[mass - 1] - value[mass] > 3 * resolution[mass]), mass, end)
    reference = np.maximum(remaining[last + 1] - remaining[end], 0)
    return (reference / np.maximum(reference + weighted[last], 1e-300)) ** (end - last - 1)


def _spread_ties(runs: Ints) -> Floats:
    """Return ascending offsets in (-0.5, 0.5) that spread each run of equal values over one step."""
    lengths = np.bincount(runs)
    index = np.arange(len(runs)) - (np.cumsum(lengths) - lengths)[runs]
    return (index + 0.5) / lengths[runs] - 0.5


def _correct_skew(value: Floats, start: Ints, size: Ints) -> Floats:
    """Apply above the median the shifted logarithm that makes a context's deciles symmetric."""
    high, median, low = (value[start + np.round(share * (size - 1)).astype(int)] for share in (0.1, 0.5, 0.9))
    upper = np.maximum(high - median, 1e-100)
    # Skew within the sampling error of the quantiles is ignored.
    skew = upper / np.maximum(median - low, upper / MAX_SKEW) / np.exp(1.5 / np.sqrt(size))
    shift = upper / np.maximum(skew - 1, 1e-6)
    shift = np.where(low > 0, np.maximum(shift, median), shift)
    excess = value - median
    return np.where(excess > 0, shift * np.log1p(np.maximum(excess, 0) / shift), excess)


def find_valleys(values: Floats, resolution: float, test_count: int) -> Floats:
    """Find the points at which the density of the sorted `values` is significantly below both flanks.

    Under a unimodal density, an interval is at least as dense as one of its two flanks. So its share of the
    width of itself and that flank is stochastically below a beta variable.
    """
    count = len(values)
    values = values + resolution * _spread_ties(np.cumsum(np.diff(values, prepend=values[0]) > 0))
    min_width = MIN_VALLEY_SHARE * (values[-1 - count // 20] - values[count // 20])
    flanks = [flank for flank in (4, 8, 16, 32, 64, 128, 256) if count // 40 <= flank < count // 2] or [4]
    candidates = []
    for flank in flanks:
        for span in {1, flank // 4}:
            left = np.arange(flank, count - flank - span)
            width = values[left + span] - values[left]
            left = left[width > min_width]
            width = width[width > min_width]
            right = left + span
            flank_width = np.maximum(
                values[left] - values[left - flank], values[right + flank] - values[right]
            )
            adjusted = (
                betainc(flank, span, flank_width / (flank_width + width))
                * count
                / span
                * len(flanks)
                * test_count
            )
            is_significant = adjusted <= ALPHA
            candidates += zip(
                adjusted[is_significant], left[is_significant], right[is_significant], strict=True
            )
    valleys: list[tuple[int, int]] = []
    for _, first, stop in sorted(candidates):
        if all(
            first >= other_stop + flanks[0] or stop + flanks[0] <= other_first
            for other_first, other_stop in valleys
        ):
            valleys.append((first, stop))
    widest = np.sort([first + np.diff(values[first : stop + 1]).argmax() for first, stop in valleys])
    return (values[widest.astype(int)] + values[widest.astype(int) + 1]) / 2
