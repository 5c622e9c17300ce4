"""Jobs of the Results tab: read, compare and export run directories."""

import re
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import kgstore
from kgstore._utils.formatting import format_number, format_score
from kgstore.bench.matrix import PARTIAL_FAILURE_MARK, Matrix, MatrixEntry, MatrixHeading
from kgstore.bench.scores.base import Score
from kgstore.bench.summary import Mean, ResultKey, RunSummary

from ..cells import ADDED, REMOVED, StyledText, Table
from .messages import render_for_ui

CURVE_POINTS = 100
MAX_UPDATE_CHARACTERS = 20_000


@dataclass(frozen=True)
class Curves:
    """Distances from the untouched graph for a series and its control, spread evenly over `steps` steps."""

    distances: list[float]
    control: list[float] | None
    steps: int


@dataclass(frozen=True)
class Results(RunSummary):
    """A run's summary, with the mean curves and the numbers of the repeats that have a series.

    summaries: of the techniques that are installed. descriptions: of the experiments.
    """

    curves: dict[ResultKey, Curves]
    repeats: dict[ResultKey, list[int]]
    summaries: dict[str, str]
    descriptions: dict[str, str]

    def create_score_matrix(self, name: str, length: int) -> Matrix:
        """Create the matrix of the raw score `name` at `length`, for the experiments that have it."""
        scored_experiments = {key[1] for key, result in self.results.items() if name in result.means}
        experiments = [experiment for experiment in self.experiments if experiment in scored_experiments]

        def create_entry(technique: str, experiment: str) -> MatrixEntry:
            result = self.get_result(technique, experiment, length)
            if name not in result.means:
                return MatrixEntry(None, status=result.status, experiment=experiment)
            value = result.means[name].value
            mark = PARTIAL_FAILURE_MARK if result.failed_count else ""
            return MatrixEntry(
                value, self.get_score(experiment, name).classify_value(value), "", mark, experiment
            )

        return Matrix(
            [
                MatrixHeading(experiment, "change" if experiment in self.change_experiments else "similarity")
                for experiment in experiments
            ],
            [
                replace(row, entries=[create_entry(row.technique, experiment) for experiment in experiments])
                for row in self.matrix.rows
            ],
        )


@dataclass(frozen=True)
class Step:
    number: int
    origin: str
    curves: Curves
    update: str
    changes: Table
    summary: str


def read_results(directory: Path) -> Results:
    run = kgstore.Run(directory)
    with_series = {
        key: measured
        for key, trials in run.group_trials().items()
        if (measured := [trial for trial in trials if trial.distances])
    }
    return Results(
        **vars(_summarise_run(run)),
        curves={key: _compute_mean_curves(trials) for key, trials in with_series.items()},
        repeats={key: [trial.repeat for trial in trials] for key, trials in with_series.items()},
        summaries={
            label: _get_technique_summaries().get(facts["name"], "")
            for label, facts in run.techniques.items()
        },
        descriptions={name: entry.description for name, entry in run.experiment_definitions.items()},
    )


def read_step(directory: Path, key: ResultKey, repeat: int, number: int, language: str | None = None) -> Step:
    """Return step `number` of a series, counted from 1 and clamped to its length."""
    from kgstore.bench.run import create_series_formatter

    trial, series, prefixes = _read_series(directory, key, repeat)
    number = max(1, min(number, len(series["steps"])))
    step = series["steps"][number - 1]
    terms = create_series_formatter(series, prefixes, language)
    rows = [
        (change, *triple)
        for change, kind in ((REMOVED, "removed"), (ADDED, "added"))
        for triple in terms.format_rows(step[kind])
    ]
    rows.sort(key=lambda row: row[1])
    added = step["added_count"]
    removed = step["removed_count"]
    truncation_note = f"; {format_number(len(rows))} shown" if len(rows) < added + removed else ""
    update = re.sub(
        r"(?m)^PREFIX.*|<[^<>\s]+>", lambda match: kgstore.shorten(match[0], prefixes), step["update"]
    )
    if len(update) > MAX_UPDATE_CHARACTERS:
        update = f"{update[:MAX_UPDATE_CHARACTERS]}\n# … the run directory has the rest"
    return Step(
        number,
        terms(series["origin"]),
        Curves(trial.distances, trial.control, len(series["steps"])),
        update,
        Table(["change", "subject", "predicate", "object"], rows),
        f"{format_number(added)} added, {format_number(removed)} removed{truncation_note}",
    )


def list_runs() -> Table:
    rows = []
    for directory in kgstore.find_runs():
        try:
            run = kgstore.Run(directory)
            created = datetime.fromisoformat(run.manifest["created"]).astimezone().strftime("%Y-%m-%d %H:%M")
            facts = (created, f"{len(run.trials)}/{run.planned}", ", ".join(run.techniques))
        except kgstore.KgstoreError as error:
            facts = ("", "", render_for_ui(error))
        rows.append((directory.name, *facts, directory))
    return Table(["run", "started", "trials", "techniques"], rows)


def compare_runs(first: Path, second: Path) -> tuple[Table, str]:
    """Return the main scores of two runs side by side, and the differences in their settings."""
    runs = kgstore.Run(first), kgstore.Run(second)
    a, b = map(_summarise_run, runs)
    rows = []
    for key in a.results | b.results:
        score = (a.main_scores if key in a.results else b.main_scores)[key[1]]
        mean_a, mean_b = (
            side.results[key].means.get(score.name) if key in side.results else None for side in (a, b)
        )
        if mean_a or mean_b:
            rows.append(
                (*key, _format_mean(mean_a), _format_mean(mean_b), *_format_difference(score, mean_a, mean_b))
            )
    identities = [run.manifest["identity"] for run in runs]
    differing = (
        "; ".join(part for part in identities[0] if identities[0][part] != identities[1].get(part))
        or "nothing"
    )
    headings = ["technique", "experiment", "length", "A", "B", "B − A", "B is"]
    return Table(headings, rows), f"A is {first}, B is {second}. They differ in: {differing}."


def export_report(directory: Path, path: Path, format: str) -> Path:
    return kgstore.write_report(directory, path, format)


def _format_mean(mean: Mean | None) -> str:
    return format_score(mean.value) + mean.margin if mean else ""


@cache
def _get_technique_summaries() -> dict[str, str]:
    return {technique.name: technique.summary for technique in kgstore.techniques()}


def _summarise_run(run: kgstore.Run) -> RunSummary:
    from kgstore.bench.summary_builder import (
        build_summary,  # needs Polars, which the app's own process never loads
    )

    return build_summary(run)


def _format_difference(score: Score, a: Mean | None, b: Mean | None) -> tuple[str, StyledText]:
    """Return B minus A and its interpretation. A run is better only if the intervals are disjoint."""
    if a is None or b is None:
        return "", StyledText("B only" if a is None else "A only", "muted")
    difference = format_score(b.value - a.value)
    if not difference.startswith("-"):
        difference = f"+{difference}"
    if not (_is_above(a, b) or _is_above(b, a)):
        return difference, StyledText("same" if a.value == b.value else "unclear", "muted")
    if _is_above(b, a) == score.higher_is_better:
        return difference, StyledText("▲ better", "good")
    return difference, StyledText("▼ worse", "poor")


def _is_above(upper: Mean, lower: Mean) -> bool:
    return upper.low is not None and lower.high is not None and upper.low > lower.high


def _compute_mean_curves(trials: list[kgstore.Trial]) -> Curves:
    longest = max(len(trial.distances) for trial in trials)
    points = min(longest, CURVE_POINTS)
    series = kgstore.mean_curve(trials, points=points)
    control = kgstore.mean_curve(trials, points=points, control=True)
    assert series
    return Curves(series.mean.tolist(), control.mean.tolist() if control else None, longest - 1)


@lru_cache(4)
def _read_series(
    directory: Path, key: ResultKey, repeat: int
) -> tuple[kgstore.Trial, dict[str, Any], dict[str, str]]:
    run = kgstore.Run(directory)
    trial = next(trial for trial in run.trials if trial.key == (*key, repeat))
    return trial, run.series(*key[1:], repeat), run.manifest["prefixes"]
