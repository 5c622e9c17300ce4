"""Build a run's summary from its trials."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from kgstore._utils.formatting import format_count
from kgstore._utils.statistics import compute_margin

from .matrix import Matrix
from .matrix_builder import build_score_matrix
from .notes import collect_notes
from .recommendation import compute_verdicts
from .run import Run
from .selection_description import describe_selection
from .summary import Mean, Result, RunSummary, Timing
from .trials import Trial


def build_summary(run: Run) -> RunSummary:
    """Compute the scores, verdicts, timings and notes of `run`, finished or not."""
    trials = run.trials
    scores = run.score_definitions
    rows = {(row["technique"], row["experiment"], row["length"]): row for row in run.scores.to_dicts()}
    statuses = [trial.status for trial in trials]
    summary = RunSummary(
        folder=run.folder,
        graph_description=_describe_graphs(run),
        planned=run.planned,
        statuses={status: statuses.count(status) for status in ("ok", "failed", "skipped")},
        techniques=list(run.techniques),
        experiments=run.experiments,
        similarity_experiments=[
            name for name, entry in run.experiment_definitions.items() if not entry.has_series
        ],
        lengths=run.settings.lengths,
        scores=scores,
        main_scores={name: scores[entry.main_score] for name, entry in run.experiment_definitions.items()},
        results={
            key: _aggregate_repeats(repeats, rows[key], list(scores)) if repeats else Result()
            for key, repeats in run.group_trials().items()
        },
        verdicts=compute_verdicts(run),
        matrix=Matrix([], []),
        timings=_compute_timings(run),
        train_seconds={label: record["seconds"] for label, record in run.training.items()},
        notes=collect_notes(run),
    )
    return replace(summary, matrix=build_score_matrix(run, summary))


def _describe_graphs(run: Run) -> str:
    data = run.manifest["data"]
    settings = run.settings
    phrase = data.get("one_graph") or describe_selection(
        settings.selection, run.manifest["prefixes"], has_source=bool(settings.source)
    )
    size = format_count(round(data["mean_triples"]), "triple")
    return f"One graph is {phrase} ({format_count(data['graphs'], 'graph')} of about {size})."


def _aggregate_repeats(repeats: list[Trial], row: dict[str, Any], scores: list[str]) -> Result:
    """Aggregate the trials `repeats`, whose row of `run.scores` is `row`."""
    means = {}
    for name in scores:
        if count := sum(trial.scores.get(name) is not None for trial in repeats):
            means[name] = Mean(row[name], row[f"{name}_low"], row[f"{name}_high"], count)
    status = "undefined" if row["repeats"] else "skipped"
    if row["failed"]:
        status = "failed"
    is_shortened = any(trial.is_shortened for trial in repeats)
    error = next((trial.error for trial in repeats if trial.error and trial.error == row["error"]), "")
    return Result(means, status, row["failed"], is_shortened, error, repeats[0].chance)


def _compute_timings(run: Run) -> dict[tuple[str, int], Timing]:
    timings = {}
    for length in run.settings.lengths:
        trials = _select_comparable_trials([trial for trial in run.trials if trial.length == length])
        for label in run.techniques:
            if technique_trials := [trial for trial in trials if trial.technique == label]:
                timings[label, length] = Timing(
                    _compute_mean_seconds([trial.seconds for trial in technique_trials]),
                    _compute_mean_seconds([trial.scores["embed_seconds"] for trial in technique_trials]),
                    _compute_mean_seconds([trial.scores["compare_seconds"] for trial in technique_trials]),
                    any(trial.is_shortened for trial in technique_trials),
                )
    return timings


def _select_comparable_trials(trials: list[Trial]) -> list[Trial]:
    """Prefer trials that embed equally many graphs; a control series or a drift sample adds more."""
    successful = [trial for trial in trials if trial.status == "ok"]
    single_series = [trial for trial in successful if not trial.control and trial.main_score != "drift"]
    return [trial for trial in single_series if not trial.is_shortened] or single_series or successful


def _compute_mean_seconds(values: Sequence[Any]) -> Mean:
    mean = float(np.mean(values))
    if len(values) < 2:
        return Mean(mean)
    margin = float(compute_margin(np.std(values, ddof=1), len(values)))
    return Mean(mean, max(0.0, mean - margin), mean + margin, len(values))
