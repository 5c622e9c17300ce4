"""Compute the verdict on change from the techniques' quality, vector width and cost."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from kgstore._utils.formatting import format_score
from kgstore._utils.statistics import compute_margin
from kgstore.bench.run import Run
from kgstore.bench.summary import RankingEntry, Verdict
from kgstore.bench.trials import Trial
from kgstore.errors import format_list
from kgstore.messages import Message, Option

from .common import (
    NO_SCORES_MESSAGE,
    create_unfinished_verdict,
    describe_baselines,
    describe_failures,
    format_all,
    format_next_command,
    is_tested,
    select_trials,
)

MAX_LISTED_TECHNIQUES = 3
MIN_SCHEMA_SCORE = 0.9  # for a technique to count as schema-aware
ROUNDING_ERROR = 1e-9
SeriesKey = tuple[str, int | None, int]
"""An experiment, a length and a repeat."""
Qualities = dict[str, dict[SeriesKey, float]]
"""Quality by technique, then by series."""


def compute_change_verdict(run: Run) -> Verdict:
    if not is_tested(run, "change"):
        hint = Message(t"To test it, add {Option('experiments', 'delete')} or the like.")
        return Verdict(None, ["Change was not tested.", hint])
    trials = select_trials(run, "change")
    qualities = compute_series_qualities(run, trials)
    ranking = _rank_techniques(run, trials, qualities)
    if best := next((entry for entry in ranking if not entry.is_baseline), None):
        ranking = [
            replace(
                entry, within_noise=not _is_significantly_better(qualities, best.technique, entry.technique)
            )
            for entry in ranking
        ]
    scored_series = {key for by_series in qualities.values() for key in by_series}
    tested_on = f"{len(scored_series):,} series of edits" if scored_series else ""

    def withhold_verdict(reason: str) -> Verdict:
        sentences = ["No verdict on change.", reason, *describe_failures(trials)]
        return Verdict(None, sentences, ranking, tested_on)

    if unfinished := create_unfinished_verdict(run, "change", ranking):
        return unfinished
    if best is None:
        return withhold_verdict(NO_SCORES_MESSAGE)
    if len(scored_series) < 2:
        return withhold_verdict("One series cannot tell a score from chance: use more repeats.")
    chance = _compute_chance_qualities(run, trials)
    finalists = [
        entry
        for entry in ranking
        if entry.within_noise
        and not entry.is_baseline
        and _is_above_chance(qualities[entry.technique], chance)
    ]
    if not finalists:
        quality = f"the best, {best.technique}, has quality {format_score(best.quality)}"
        caveat = ""
        if best.quality > 0.5:
            caveat = " That could be noise: more repeats and longer series would tell."
        return withhold_verdict(f"No technique is clearly above chance: {quality}.{caveat}")
    selected = min(finalists, key=lambda entry: (not entry.fixed_width, entry.seconds))
    sentences = [
        f"Use {selected.technique} to measure change.",
        f"Its quality is {format_score(selected.quality)}.",
        _describe_competitors(selected, finalists, ranking),
        *_describe_schema_awareness(run, trials, selected.technique),
        *describe_baselines(_find_unbeaten_baselines(selected, ranking, qualities), selected.quality),
        *_describe_invented_hierarchy(trials),
        *describe_failures(trials),
    ]
    command = format_next_command(run, "changes", selected.technique, run.entity_labels)
    return Verdict(selected.technique, sentences, ranking, tested_on, run.entity_labels, command)


def _compute_chance_qualities(run: Run, trials: list[Trial]) -> dict[SeriesKey, float]:
    """Return the expected quality of random distances on each series."""
    chance: dict[SeriesKey, float] = defaultdict(lambda: 0.5)
    for trial in trials:
        if trial.distances and run.experiment_definitions[trial.experiment].main_score == "increase_rate":
            chance[trial.key[1:]] = 0.5 + 0.5 / (len(trial.distances) - 1)  # step 1 always increases
    return chance


def _is_above_chance(qualities: dict[SeriesKey, float], chance: dict[SeriesKey, float]) -> bool:
    return _is_significant_gain({series: quality - chance[series] for series, quality in qualities.items()})


def _is_significant_gain(by_series: dict[SeriesKey, float]) -> bool:
    """Return whether the mean of `by_series` is significantly above zero.

    The variance is pooled within repeats, if there are any, because experiments differ by design.
    """
    gains = defaultdict(list)
    for series, gain in by_series.items():
        gains[series[:2]].append(gain)
    pooled = [gain for repeats in gains.values() for gain in repeats]
    degrees_of_freedom = len(pooled) - len(gains)
    if not degrees_of_freedom:
        return _is_significantly_positive(pooled)
    variance = sum(len(repeats) * np.var(repeats) for repeats in gains.values()) / degrees_of_freedom
    effective_count = degrees_of_freedom + 1
    margin = compute_margin(np.sqrt(variance), effective_count) * np.sqrt(effective_count / len(pooled))
    return bool(fmean(pooled) > max(margin, ROUNDING_ERROR))


def compute_series_qualities(run: Run, trials: list[Trial]) -> Qualities:
    """Convert each main score to a quality. A failure counts as 0 if another technique has a score."""
    scores = run.score_definitions
    experiments = run.experiment_definitions
    qualities: Qualities = defaultdict(dict)
    for trial in trials:
        score = scores[experiments[trial.experiment].main_score]
        if (value := trial.scores.get(score.name)) is not None:
            qualities[trial.technique][trial.key[1:]] = score.quality(value)
    scored_series = {series for by_series in qualities.values() for series in by_series}
    for trial in trials:
        if trial.status == "failed" and trial.key[1:] in scored_series:
            qualities[trial.technique][trial.key[1:]] = 0.0
    return dict(qualities)


def _rank_techniques(run: Run, trials: list[Trial], qualities: Qualities) -> list[RankingEntry]:
    """Rank the techniques that have a score on any series, best first."""
    seconds = defaultdict(list)
    training = run.training
    for trial in trials:
        if trial.status == "ok" and trial.key[1:] in qualities.get(trial.technique, {}):
            seconds[trial.technique].append(trial.seconds)
    ranking = []
    for name, trial_seconds in seconds.items():
        metadata = run.techniques[name]
        train_seconds = training.get(name, {}).get("seconds", 0)
        cost = fmean(trial_seconds) + train_seconds / len(qualities[name])
        quality = fmean(qualities[name].values())
        ranking.append(
            RankingEntry(
                name,
                quality,
                cost,
                metadata["fixed_width"],
                metadata["is_baseline"],
                entity_labels=run.entity_labels,
            )
        )
    return sorted(ranking, key=lambda entry: -entry.quality)


def _describe_competitors(
    selected: RankingEntry, finalists: list[RankingEntry], ranking: list[RankingEntry]
) -> str:
    competitors = [entry for entry in ranking if not entry.is_baseline and entry is not selected]
    if not competitors:
        return "No other technique was scored."
    tied = [competitor for competitor in competitors if competitor.within_noise]
    if not tied:
        runner_up = competitors[0]
        return f"Its lead over {runner_up.technique} ({format_score(runner_up.quality)}) is beyond noise."
    same_width = {
        competitor.fixed_width == selected.fixed_width for competitor in tied if competitor in finalists
    }
    if not same_width:
        advantage = "is clearly above chance"
    elif all(same_width):
        advantage = "is faster"
    else:
        advantage = "is the fastest with a fixed width" if any(same_width) else "has a fixed width"
    names = format_all([competitor.technique for competitor in tied])
    return f"It is within noise of {names}, but {advantage}."


def _find_unbeaten_baselines(
    selected: RankingEntry, ranking: list[RankingEntry], qualities: Qualities
) -> dict[str, float]:
    return {
        entry.technique: entry.quality
        for entry in ranking
        if entry.is_baseline and not _is_significantly_better(qualities, selected.technique, entry.technique)
    }


def _describe_schema_awareness(run: Run, trials: list[Trial], selected: str) -> list[str]:
    score = run.score_definitions["schema_score"]
    values = defaultdict(list)
    for trial in trials:
        if (value := trial.scores.get(score.name)) is not None:
            values[trial.technique].append(value)
    schema_aware = [
        name
        for name, technique_values in values.items()
        if fmean(technique_values) >= MIN_SCHEMA_SCORE
        and _is_significantly_positive([value - score.chance for value in technique_values])
    ]
    if selected not in values:
        return []
    if selected in schema_aware:
        return ["It sees the schema."]
    unlike = f", unlike {format_list(schema_aware, MAX_LISTED_TECHNIQUES)}" if schema_aware else ""
    return [f"It does not clearly see the schema{unlike}."]


def _describe_invented_hierarchy(trials: list[Trial]) -> list[str]:
    is_invented = any(trial.invented_hierarchy for trial in trials)
    return ["The hierarchy was invented where the data has none."] if is_invented else []


def _is_significantly_better(qualities: Qualities, first: str, second: str) -> bool:
    """Test the paired differences of `first` and `second` on the series that both have."""
    differences = {
        series: quality - qualities[second][series]
        for series, quality in qualities[first].items()
        if series in qualities[second]
    }
    return _is_significant_gain(differences)


def _is_significantly_positive(values: Sequence[float]) -> bool:
    """Return whether the 95% confidence interval of the mean lies above zero."""
    return len(values) > 1 and bool(np.mean(values) > compute_margin(np.std(values, ddof=1), len(values)))
