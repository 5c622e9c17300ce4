"""Decode a predictor's outputs into labels with a confidence or interval, calibrated on held-out graphs."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from kgstore._utils.arrays import Floats

from .kernel_ridge import Estimates

COVERAGE = 0.95
USUAL_QUANTILE = 0.9
MIN_DISTANCE_SCALE = 0.1  # in units of the median distance between training graphs
# Novelty that widens an interval by one label range on each side, up to `MAX_LABEL_SPANS` ranges.
NOVELTY_PER_LABEL_SPAN = 16
MAX_LABEL_SPANS = 20
_MIN_USUAL_REMOTENESS = 0.01  # the median is 0 if most graphs have a duplicate


@dataclass(frozen=True)
class Domain:
    """The applicability domain of a calibration: distances of held-out graphs to the training graphs.

    usual_distance, usual_unseen: the `USUAL_QUANTILE` of their `distance` and `unseen` values.
    distance_scale: the excess over `usual_distance` that gives a novelty of 1.
    """

    usual_distance: float
    distance_scale: float
    usual_unseen: float

    @classmethod
    def fit(cls, estimates: Estimates) -> Domain:
        median, usual_distance = np.quantile(estimates.distance, [0.5, USUAL_QUANTILE]).tolist()
        # If the held-out `unseen` values are unknown, they add novelty only for a graph with no seen feature.
        usual_unseen = float(np.quantile(np.nan_to_num(estimates.unseen, nan=1), USUAL_QUANTILE))
        return cls(usual_distance, max(usual_distance - median, MIN_DISTANCE_SCALE), usual_unseen)

    def compute_novelty(self, estimates: Estimates) -> Floats:
        """Return 0 inside the domain; the value increases with `distance` and `unseen`.

        Each unit halves a class's confidence above chance.
        """
        excess = np.maximum(estimates.distance - self.usual_distance, 0) / self.distance_scale
        seen_ratio = (1 - np.nan_to_num(estimates.unseen)) / max(1 - self.usual_unseen, 1e-9)
        return excess**2 - np.log2(np.clip(seen_ratio, 1e-30, 1))


@dataclass(frozen=True)
class ClassDecoder:
    """Decodes class scores into the top class and the probability that it is correct.

    The probability is logistic in the margin over the second class, and decays to 1 / class count outside
    `domain`.
    """

    names: list[str]
    slope: float
    intercept: float
    domain: Domain

    @classmethod
    def fit(cls, names: list[str], estimates: Estimates, is_correct: Floats) -> ClassDecoder:
        """Fit by Platt scaling, whose smoothed targets keep the confidence below 1 on error-free data."""
        correct_count = is_correct.sum()
        wrong_count = len(is_correct) - correct_count
        targets = np.where(is_correct, (correct_count + 1) / (correct_count + 2), 1 / (wrong_count + 2))
        return cls.fit_probabilities(names, estimates, targets)

    @classmethod
    def fit_probabilities(cls, names: list[str], estimates: Estimates, targets: Floats) -> ClassDecoder:
        """Minimise the log loss. At margin 0 two classes tie, so the confidence there is at most 0.5."""
        from scipy.optimize import minimize
        from scipy.special import expit

        design = np.column_stack([compute_margins(estimates.outputs), np.ones(len(targets))])

        def compute_loss(parameters: Floats) -> tuple[float, Floats]:
            logits = design @ parameters
            return (np.logaddexp(0, logits) - targets * logits).sum(), (expit(logits) - targets) @ design

        bounds = [(0, None), (-math.log(len(names) - 1), 0)]
        slope, intercept = minimize(compute_loss, np.zeros(2), jac=True, bounds=bounds).x.tolist()
        return cls(names, slope, intercept, Domain.fit(estimates))

    def __call__(self, estimates: Estimates) -> pl.DataFrame:
        """Return the columns `label` and `confidence`."""
        from scipy.special import expit

        chance = 1 / len(self.names)
        in_domain = expit(self.slope * compute_margins(estimates.outputs) + self.intercept)
        confidence = chance + (in_domain - chance) * 0.5 ** self.domain.compute_novelty(estimates)
        labels = pl.Series(self.names).gather(estimates.outputs.argmax(axis=1))
        return pl.DataFrame({"label": labels, "confidence": confidence})


@dataclass(frozen=True)
class NumberDecoder:
    """Decodes a regression output into a value with a 95% prediction interval.

    margin: the interval's half-width. It grows in proportion to a remoteness above `usual_remoteness`.
    label_span: the range of the labels. Outside `domain`, the interval widens by multiples of it.
    """

    margin: float
    usual_remoteness: float
    label_span: float
    domain: Domain

    @classmethod
    def fit(cls, estimates: Estimates, actual: Floats) -> NumberDecoder:
        """Set `margin` to the conformal quantile of the scaled errors (the maximum for under 19)."""
        usual_remoteness = max(float(np.median(estimates.remoteness)), _MIN_USUAL_REMOTENESS)
        errors = np.sort(
            np.abs(estimates.outputs[:, 0] - actual) / _compute_widening(estimates, usual_remoteness)
        )
        rank = min(math.ceil(COVERAGE * (len(errors) + 1)), len(errors))
        margin = float(errors[rank - 1])
        return cls(margin, usual_remoteness, float(np.ptp(actual)), Domain.fit(estimates))

    def __call__(self, estimates: Estimates) -> pl.DataFrame:
        """Return the columns `label`, `low` and `high`."""
        numbers = estimates.outputs[:, 0]
        margins = self.margin * _compute_widening(estimates, self.usual_remoteness)
        spans = np.minimum(self.domain.compute_novelty(estimates) / NOVELTY_PER_LABEL_SPAN, MAX_LABEL_SPANS)
        margins = margins + spans * self.label_span
        return pl.DataFrame({"label": numbers, "low": numbers - margins, "high": numbers + margins})


Decoder = ClassDecoder | NumberDecoder


def compute_margins(class_scores: Floats) -> Floats:
    """Return the highest minus the second highest class score of each row."""
    second, first = np.partition(class_scores, -2, axis=1)[:, -2:].T
    return first - second


def _compute_widening(estimates: Estimates, usual_remoteness: float) -> Floats:
    return np.maximum(estimates.remoteness / usual_remoteness, 1)
