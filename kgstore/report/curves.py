"""Average the distance curves of several repeats."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from kgstore._utils.arrays import Floats
from kgstore.bench.trials import Trial

MAX_POINTS = 200


@dataclass(frozen=True)
class Curve:
    """The distance from the unchanged graph along a series, aggregated over several repeats.

    along: the relative position in the series, from 0 to 1.
    mean, low, high: the mean, minimum and maximum distance at each position.
    repeats: the number of series.
    """

    along: Floats
    mean: Floats
    low: Floats
    high: Floats
    repeats: int


def mean_curve(trials: Iterable[Trial], *, control: bool = False, points: int | None = None) -> Curve | None:
    """Compute the mean curve of distance from the unchanged graph; None if `trials` have no distances.

    trials: the repeats. Their series may differ in length, so each is interpolated onto the range 0 to 1.
    control: use the distances of the control series instead.
    points: the number of points; by default one for each graph of the longest series, up to 200.
    """
    all_series = (trial.control if control else trial.distances for trial in trials)
    series = [distances for distances in all_series if distances]
    if not series:
        return None
    along = np.linspace(0, 1, points or min(max(map(len, series)), MAX_POINTS))
    resampled = np.array([np.interp(along, np.linspace(0, 1, len(values)), values) for values in series])
    return Curve(along, resampled.mean(axis=0), resampled.min(axis=0), resampled.max(axis=0), len(series))
