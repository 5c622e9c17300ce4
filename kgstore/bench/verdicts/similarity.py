"""Compute the verdict on similarity from the user's ground truth if any, and otherwise from `retrieval`."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from statistics import NormalDist, fmean

import numpy as np

from kgstore._utils.arrays import Floats
from kgstore._utils.formatting import format_score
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

SIGNIFICANCE_LEVEL = 0.025
# The minimum gain for a recommendation. Graph size alone scores slightly above chance.
MIN_GAIN = 0.03
SIZE_CORRELATION_THRESHOLD = 0.7
# These baselines are practical for search, so they compete with the techniques and can be recommended.
COMPETING_BASELINES = ("tfidf",)
# From this `relative_fit_cost`, fitting counts as training. Runs of 0.2.0 and earlier do not record it.
TRAINING_FIT_COST = 100


@dataclass(frozen=True, eq=False)
class _Candidate:
    """A technique with one `entity_labels` setting, and its trials on the deciding experiments.

    gain: the main score, scaled so that chance is 0 and a perfect score is 1.
    resampled: the gain on each bootstrap resample.
    """

    trials: list[Trial]
    entity_labels: str
    gain: float
    resampled: Floats

    @property
    def technique(self) -> str:
        return self.trials[0].technique

    @property
    def quality(self) -> float:
        return max(0.0, (1 + self.gain) / 2)

    def is_significantly_better(self, other: _Candidate) -> bool:
        return _is_significant(self.gain - other.gain, self.resampled - other.resampled)


def compute_similarity_verdict(run: Run) -> Verdict:
    if not is_tested(run, "similarity"):
        hint = Message(t"To test it, add {Option('experiments', 'retrieval')}.")
        return Verdict(None, ["Similarity was not tested.", hint])
    tasks = {entry.task for entry in run.experiment_definitions.values() if entry.question == "similarity"}
    ground_truth_tasks = tasks - {"retrieval"}
    return compute_verdict_for_tasks(run, ground_truth_tasks or tasks, run.techniques)


def compute_verdict_for_tasks(run: Run, task_names: Collection[str], techniques: Collection[str]) -> Verdict:
    """Compute the verdict as if `run` had only `task_names` and `techniques`."""
    trials = [
        trial
        for trial in select_trials(run, "similarity")
        if run.experiment_definitions[trial.experiment].task in task_names and trial.technique in techniques
    ]
    candidates = _collect_candidates(run, trials, len(task_names))
    ranked = sorted(map(_select_entity_labels, candidates.values()), key=lambda candidate: -candidate.gain)
    competitors = _select_competitors(run, ranked)
    ranking = [
        _create_ranking_entry(run, candidate, competitors[0] if competitors else candidate)
        for candidate in ranked
    ]
    tested_on = "; and ".join(dict.fromkeys(trial.tested_on for trial in trials if trial.tested_on))

    def withhold_verdict(*reasons: str) -> Verdict:
        return Verdict(None, ["No verdict on similarity.", *reasons], ranking, tested_on)

    if unfinished := create_unfinished_verdict(run, "similarity", ranking):
        return unfinished
    if not competitors:
        skip_reasons = {str(trial.error) for trial in trials if trial.status == "skipped"}
        return withhold_verdict(*(skip_reasons or [NO_SCORES_MESSAGE]), *describe_failures(trials))
    best = competitors[0]
    caveats = [*_describe_size_correlation(competitors), *describe_failures(trials)]
    # Bonferroni correction: the best of many candidates exceeds chance more often than a single one.
    comparison_count = sum(len(candidates[competitor.technique]) for competitor in competitors)
    corrected_level = SIGNIFICANCE_LEVEL / comparison_count
    if not _is_above_chance(best, corrected_level):
        scores = f"the best, {best.technique}, has {_describe_scores(run, best)}"
        return withhold_verdict(f"No technique is clearly above chance: {scores}.", *caveats)

    selected = _break_tie(run, competitors, corrected_level)
    others = [competitor for competitor in competitors if competitor is not selected]
    unbeaten = {
        candidate.technique: candidate.quality
        for candidate in ranked
        if candidate not in competitors and not selected.is_significantly_better(candidate)
    }
    sentences = [
        f"Use {selected.technique} to find similar graphs.",
        f"Its quality is {format_score(selected.quality)}: {_describe_scores(run, selected)}.",
        *_describe_baseline_win(run, selected, others),
        _describe_competitors(selected, others),
        *_describe_entity_labels(selected, candidates[selected.technique]),
        *describe_baselines(unbeaten, selected.quality),
        *caveats,
    ]
    command = format_next_command(run, "similar", selected.technique, selected.entity_labels)
    return Verdict(selected.technique, sentences, ranking, tested_on, selected.entity_labels, command)


def _select_competitors(run: Run, ranked: list[_Candidate]) -> list[_Candidate]:
    """Return the candidates that can be recommended, best first. A technique wins an exact tie."""
    competitors = [
        candidate
        for candidate in ranked
        if not _is_baseline(run, candidate)
        or run.techniques[candidate.technique]["name"] in COMPETING_BASELINES
    ]
    return sorted(competitors, key=lambda candidate: (-candidate.gain, _is_baseline(run, candidate)))


def _break_tie(run: Run, competitors: list[_Candidate], significance_level: float) -> _Candidate:
    """Return the best of `competitors`, or the best one within noise of it that needs no training.

    A trained technique costs far more, and its score varies with the seed, which the bootstrap does not see.
    """
    best = competitors[0]
    for competitor in competitors:
        metadata = run.techniques[competitor.technique]
        is_trained = metadata["trains_once"] or metadata.get("relative_fit_cost", 1) >= TRAINING_FIT_COST
        is_tied = not best.is_significantly_better(competitor)
        if is_tied and not is_trained and _is_above_chance(competitor, significance_level):
            return competitor
    return best


def _is_above_chance(candidate: _Candidate, significance_level: float) -> bool:
    is_significant = _is_significant(candidate.gain, candidate.resampled, significance_level)
    return candidate.gain >= MIN_GAIN and is_significant


def _is_baseline(run: Run, candidate: _Candidate) -> bool:
    return bool(run.techniques[candidate.technique]["is_baseline"])


def _collect_candidates(run: Run, trials: list[Trial], task_count: int) -> dict[str, list[_Candidate]]:
    """Return, by technique, the candidates with a score on all `task_count` deciding experiments."""
    grouped = defaultdict(list)
    for trial in trials:
        experiment = run.experiment_definitions[trial.experiment]
        if trial.scores.get(experiment.main_score) is not None:
            grouped[trial.technique, "type" if experiment.by_type else run.entity_labels].append(trial)
    candidates = defaultdict(list)
    for (technique, entity_labels), group in grouped.items():
        if len(group) == task_count:
            gains = np.mean([_compute_gains(run, trial) for trial in group], axis=0)
            candidates[technique].append(_Candidate(group, entity_labels, float(gains[0]), gains[1:]))
    return candidates


def _compute_gains(run: Run, trial: Trial) -> Floats:
    """Return the gain of the main score, followed by the gain of each resample."""
    score = run.score_definitions[run.experiment_definitions[trial.experiment].main_score]
    chance = trial.chance[score.name] or 0.0
    values = np.array([trial.scores[score.name], *trial.resampled], float)
    return (np.nan_to_num(values, nan=chance) - chance) / ((score.perfect - chance) or 1)


def _select_entity_labels(candidates: list[_Candidate]) -> _Candidate:
    """Return the candidate with the run's entity labels, unless the by-type one is significantly better."""
    original = candidates[0]
    by_type = candidates[-1]
    return by_type if by_type.is_significantly_better(original) else original


def _is_significant(
    difference: float, resampled: Floats, significance_level: float = SIGNIFICANCE_LEVEL
) -> bool:
    """Return whether `difference` is positive by a one-sided z-test with the bootstrap's standard error."""
    margin = NormalDist().inv_cdf(1 - significance_level) * float(resampled.std())
    return difference > max(1e-9, margin)


def _create_ranking_entry(run: Run, candidate: _Candidate, best: _Candidate) -> RankingEntry:
    metadata = run.techniques[candidate.technique]
    return RankingEntry(
        candidate.technique,
        candidate.quality,
        fmean(trial.seconds for trial in candidate.trials),
        metadata["fixed_width"],
        metadata["is_baseline"],
        within_noise=not best.is_significantly_better(candidate),
        entity_labels=candidate.entity_labels,
        size_correlation=candidate.trials[0].size_correlation,
    )


def _describe_scores(run: Run, candidate: _Candidate) -> str:
    """Return a phrase such as "mrr 0.61 on retrieval, where chance is 0.01"."""
    parts = []
    for trial in candidate.trials:
        experiment = run.experiment_definitions[trial.experiment]
        value = format_score(trial.scores[experiment.main_score] or 0)
        chance = format_score(trial.chance[experiment.main_score] or 0)
        parts.append(f"{experiment.main_score} {value} on {experiment.task}, where chance is {chance}")
    return ", and ".join(parts)


def _describe_baseline_win(run: Run, best: _Candidate, others: list[_Candidate]) -> list[str]:
    if not _is_baseline(run, best) or all(_is_baseline(run, other) for other in others):
        return []
    return [f"The baseline {best.technique} wins: no technique clearly beats plain text matching here."]


def _describe_competitors(best: _Candidate, others: list[_Candidate]) -> str:
    if not others:
        return "No other technique was scored."
    if tied := [other.technique for other in others if not best.is_significantly_better(other)]:
        if others[0].gain > best.gain:
            return f"It is within noise of {format_all(tied)}, and needs no training."
        return f"Its lead over {format_all(tied)} is within noise."
    return f"Its lead over {others[0].technique} ({format_score(others[0].quality)}) is beyond noise."


def _describe_entity_labels(best: _Candidate, candidates: list[_Candidate]) -> list[str]:
    original = candidates[0]
    if original is best:
        return []
    quality = format_score(original.quality)
    return [Message(t"It needs {Option('entity_labels', 'type')}: with IRIs it has {quality}.")]


def _describe_size_correlation(competitors: list[_Candidate]) -> list[str]:
    correlated = [
        candidate.technique
        for candidate in competitors
        if (candidate.trials[0].size_correlation or 0) >= SIZE_CORRELATION_THRESHOLD
    ]
    return [f"Distance mostly follows graph size for {format_list(correlated)}."] if correlated else []
