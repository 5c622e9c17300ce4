"""Define the scores of a series of distances. docs/scores.md has their formulas.

The module and function name of each `compute` are hashed into a run's identity.
"""

from .base import RatedPairs, Score, SeriesDistances
from .ranks import compute_rank_correlation, is_greater


def _increase_rate(series: SeriesDistances) -> float | None:
    if not series.should_move:
        return None
    return float(is_greater(series.distances[1:], series.distances[:-1]).mean())


def _record_rate(series: SeriesDistances) -> float | None:
    import numpy as np

    if not series.should_move:
        return None
    running_maximum = np.maximum.accumulate(series.distances)
    return float(is_greater(series.distances[1:], running_maximum[:-1]).mean())


def _spearman(measurement: SeriesDistances | RatedPairs) -> float | None:
    import numpy as np

    if isinstance(measurement, RatedPairs):
        return compute_rank_correlation(measurement.distances, -measurement.similarity)
    distances = measurement.distances[1:]  # the origin's distance of 0 would inflate the correlation
    if not measurement.should_move or len(distances) < 2:
        return None
    return compute_rank_correlation(distances, np.arange(len(distances), dtype=float))


def _schema_score(series: SeriesDistances) -> float | None:
    control = series.control
    is_scored = series.differs_from_control
    if not series.should_move or control is None or is_scored is None or not is_scored.any():
        return None
    is_nearer = is_greater(control, series.distances)[is_scored]
    is_farther = is_greater(series.distances, control)[is_scored]
    is_tied = ~is_nearer & ~is_farther
    return float((is_nearer.sum() + is_tied.sum() / 2) / is_scored.sum())


def _drift(series: SeriesDistances) -> float | None:
    import numpy as np

    if series.should_move:
        return None
    if series.distances[-1] == 0:
        return 0.0
    if series.between_graphs is None or not len(series.between_graphs):
        return None
    median = float(np.median(series.between_graphs))
    return float(series.distances[-1] / median) if median else None


INCREASE_RATE = Score(
    name="increase_rate",
    title="Increase rate",
    meaning="the share of steps that move farther from the untouched graph",
    compute=_increase_rate,
    chance=0.5,
    perfect=1,
    paper="Tables 3 and 4, as worded",
)
RECORD_RATE = Score(
    name="record_rate",
    title="Record rate",
    meaning="the share of steps that move farther than every earlier step",
    compute=_record_rate,
    chance=0.31,
    chance_at="length 10",
    perfect=1,
    paper="Tables 3 and 4, comparable",
)
SPEARMAN = Score(
    name="spearman",
    title="Spearman correlation",
    meaning="the rank correlation of distance with the step, or with the true distance",
    compute=_spearman,
    reads=(SeriesDistances, RatedPairs),
    bounds=(-1, 1),
    chance=0,
    perfect=1,
)
SCHEMA_SCORE = Score(
    name="schema_score",
    title="Schema score",
    meaning="the share of steps nearer than their control, a tie counting half",
    compute=_schema_score,
    chance=0.5,
    perfect=1,
)
DRIFT = Score(
    name="drift",
    title="Drift",
    meaning="how far a meaningless change moves a graph, over the median distance between graphs",
    compute=_drift,
    bounds=(0, None),
    chance=1,
    perfect=0,
)
