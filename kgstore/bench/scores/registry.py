"""Register the scores that a run computes, and evaluate them."""

import math
import re
from collections.abc import Iterable

from kgstore.errors import KgstoreError, UsageError

from . import series, similarity
from .base import Score

BUILT_IN = (
    series.INCREASE_RATE,
    series.RECORD_RATE,
    series.SPEARMAN,
    series.SCHEMA_SCORE,
    series.DRIFT,
    similarity.MRR,
    similarity.PRECISION_AT_1,
    similarity.AUC,
)
SCORES = {score.name: score for score in BUILT_IN}

# The other columns of `run.scores` and `run.trial_scores`, and the report's other tables.
_RESERVED_NAMES = re.compile(
    r"technique|experiment|length|repeats?|status|error|main_score|graphs|failed|shortest|chance"
    r"|similarity|retrieval|pairs|neighbours"
    r"|.*_(low|high|std|count|seconds)|verdicts|main_scores|ranking|data|time|training|notes|settings|parameters|versions"
)


def register_score(score: Score) -> None:
    """Add `score` to every later run of this process.

    score: the score. It replaces a previously registered score with the same name.
    """
    if not re.fullmatch(r"[a-z][a-z0-9_]*", score.name):
        raise UsageError(
            f"A score's name must start with a letter and contain only a-z, 0-9 and _; got {score.name}."
        )
    if _RESERVED_NAMES.fullmatch(score.name) or any(score.name == built_in.name for built_in in BUILT_IN):
        raise UsageError(f"The score name {score.name} is reserved. Choose another name.")
    SCORES[score.name] = score


def compute_scores(scores: Iterable[Score], measurement: object) -> dict[str, float | None]:
    """Compute the `scores` that accept the type of `measurement`, and return their values by name."""
    values = {}
    for score in scores:
        if score.compute and isinstance(measurement, score.reads):
            value = score.compute(measurement)
            if value is not None and not math.isfinite(value):
                raise KgstoreError(f"Score {score.name} returned {value}. Return None if it is undefined.")
            values[score.name] = None if value is None else float(value)
    return values
