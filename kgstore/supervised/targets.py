"""Classification and regression targets, each with its encoding, score, baseline and decoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import polars as pl

from kgstore._utils.arrays import Floats, Ints
from kgstore._utils.statistics import compute_margin, compute_wilson_interval
from kgstore.errors import KgstoreError, warn
from kgstore.io.numbers import is_number_like
from kgstore.messages import Option

from .calibration import ClassDecoder, NumberDecoder
from .kernel_ridge import Estimates
from .regression_labels import parse_regression_targets

MAX_CLASSES = 500
MIN_REGRESSION_GRAPHS = 4


@dataclass(frozen=True)
class Classes:
    """Classification targets: `values` has each graph's class as an index into `names`."""

    score_name: ClassVar[str] = "accuracy"
    min_score: ClassVar[float] = 0.0
    baseline_name: ClassVar[str] = "majority"

    names: list[str]
    values: Ints

    def encode(self, rows: Ints) -> Floats:
        """Return the one-hot encoding of the classes of `rows`."""
        return np.eye(len(self.names))[self.values[rows]]

    def get_labels(self, rows: Ints) -> pl.Series:
        return pl.Series(self.names).gather(self.values[rows])

    def compute_sample_scores(self, outputs: Floats, rows: Ints) -> Floats:
        """Return 1 for each of `rows` whose highest output is its class, and otherwise 0."""
        return (outputs.argmax(axis=1) == self.values[rows]).astype(np.float64)

    def compute_interval(self, sample_scores: Floats) -> tuple[float, float]:
        """Return the 95% confidence interval of the mean of independent `sample_scores`."""
        return compute_wilson_interval(float(sample_scores.mean()), len(sample_scores))

    def fit_decoder(self, estimates: Estimates, rows: Ints) -> ClassDecoder:
        """Calibrate a decoder on the `estimates` for the held-out `rows`."""
        return ClassDecoder.fit(self.names, estimates, self.compute_sample_scores(estimates.outputs, rows))


@dataclass(frozen=True)
class Numbers:
    """Regression targets: `values` has one number per graph. The methods mirror those of `Classes`."""

    score_name: ClassVar[str] = "r2"
    min_score: ClassVar[float] = -np.inf
    baseline_name: ClassVar[str] = "mean"

    values: Floats

    def encode(self, rows: Ints) -> Floats:
        return self.values[rows, None]

    def get_labels(self, rows: Ints) -> pl.Series:
        return pl.Series(self.values[rows])

    def compute_sample_scores(self, outputs: Floats, rows: Ints) -> Floats:
        """Return a score for each of `rows`, such that their mean is R²."""
        actual = self.values[rows]
        if actual.min() == actual.max():
            raise KgstoreError(f"R² is undefined because all test graphs have the same label, {actual[0]:g}.")
        return 1 - (outputs[:, 0] - actual) ** 2 / actual.var()

    def compute_interval(self, sample_scores: Floats) -> tuple[float, float]:
        margin = float(compute_margin(sample_scores.std(ddof=1), len(sample_scores)))
        return float(sample_scores.mean()) - margin, min(1.0, float(sample_scores.mean()) + margin)

    def fit_decoder(self, estimates: Estimates, rows: Ints) -> NumberDecoder:
        return NumberDecoder.fit(estimates, self.values[rows])


Targets = Classes | Numbers


def create_targets(labels: Sequence[str], regression: bool | None) -> Targets:
    """Validate and encode `labels`. `regression` is as for `parse_regression_targets`."""
    numbers = parse_regression_targets(labels, regression)
    if numbers is not None:
        if len(numbers) < MIN_REGRESSION_GRAPHS or numbers.min() == numbers.max():
            raise KgstoreError(
                f"Regression requires at least {MIN_REGRESSION_GRAPHS} graphs and 2 distinct labels; "
                f"got {len(numbers):,} and {len(np.unique(numbers)):,}."
            )
        return Numbers(numbers)
    names, classes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    if not 2 <= len(names) <= MAX_CLASSES or counts.max() < 2:
        hint = t" For numeric targets, pass {Option('regression', True)}." if len(names) > 1 else ""
        raise KgstoreError(
            t"Classification requires 2 to {MAX_CLASSES} classes, one of them with at least 2 graphs; "
            t"got {len(names):,} on {len(labels):,} graphs.{hint}"
        )
    if regression is None and 2 * len(names) > len(labels) and all(map(is_number_like, names)):
        warn(
            t"The labels are {len(names):,} distinct numbers on {len(labels):,} graphs, and are treated as "
            t"classes. To predict them as numbers, pass {Option('regression', True)}."
        )
    return Classes(names.tolist(), classes)
