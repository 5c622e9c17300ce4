"""Build the result tables: rankings, scores, timings and training."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from kgstore._utils.formatting import format_number, format_score, format_seconds
from kgstore.bench.matrix import QUALITY_SCALE
from kgstore.bench.run import Run
from kgstore.bench.scores.base import Score
from kgstore.bench.summary import (
    BY_TYPE_SUFFIX,
    TIMING_EXPLANATION,
    Mean,
    RankingEntry,
    Result,
    RunSummary,
    Verdict,
)

from .table import INCOMPLETE_MARK, SHORTENED_MARK, Cell, Column, Row, Table


def build_ranking_table(verdict: Verdict) -> Table:
    return _create_ranking_table(
        "ranking",
        "Ranking for change",
        f"Quality is the mean of each experiment's main score, on one scale: {QUALITY_SCALE}. "
        "A technique is clearly behind if the 95% interval of its gap to the best, on the same series, lies "
        "above 0. Seconds are for one series, with its share of training. Width is that of the vectors.",
        verdict,
    )


def build_similarity_ranking_table(verdict: Verdict) -> Table:
    table = _create_ranking_table(
        "similarity",
        "Ranking for similarity",
        "Quality comes from your own pairs or labels if the run has any, and otherwise from retrieval: "
        f"{QUALITY_SCALE}. Entity labels are by type where that is clearly better for the technique. Follows "
        "size is the rank correlation of its distance with the difference in size, over random pairs.",
        verdict,
    )
    table.columns.extend([Column("entity labels"), Column("follows size", "number")])
    for row, entry in zip(table.rows, verdict.ranking, strict=True):
        correlation = entry.size_correlation or 0.0
        row.cells.extend([Cell(entry.entity_labels), Cell(format_score(correlation), correlation)])
    return table


def _create_ranking_table(name: str, title: str, explanation: str, verdict: Verdict) -> Table:
    candidates = (
        entry for entry in verdict.ranking if not entry.is_baseline or entry.technique == verdict.technique
    )
    best = next(candidates, None)

    def create_cells(entry: RankingEntry) -> list[Cell]:
        behind = "no" if entry.within_noise else "yes"
        return [
            Cell(format_score(entry.quality), entry.quality, quality=entry.quality),
            Cell("the best" if entry is best else behind),
            _create_seconds_cell(entry.seconds),
            Cell(entry.width),
        ]

    return Table(
        name,
        title,
        explanation,
        "technique",
        [Column("quality", "number"), Column("clearly behind"), Column("seconds", "number"), Column("width")],
        [Row(entry.technique, create_cells(entry), entry.is_baseline) for entry in verdict.ranking],
    )


def build_similarity_table(run: Run, summary: RunSummary, name: str) -> Table:
    """Tabulate the similarity experiment `name` beside its by-type variant."""
    columns = summary.list_similarity_columns(name)
    rows = [
        Row(
            label,
            [
                _create_score_cell(summary.get_result(label, experiment, None), score, 1)
                for _, experiment, score in columns
            ],
            is_baseline,
        )
        for label, is_baseline in sort_baselines_last(run).items()
    ]
    _mark_best_cells([row for row in rows if not row.is_baseline], max)
    sentences = [run.experiment_definitions[name].description]
    descriptions = (trial.tested_on for trial in run.trials if trial.experiment == name)
    if tested_on := next(filter(None, descriptions), None):
        sentences.append(f"Tested on {tested_on}.")
    for _, experiment, score in columns:
        if experiment == name and (chance := summary.get_chance(name, score.name)) is not None:
            sentences.append(
                f"{score.name} is {score.meaning}; chance gives {format_number(chance, digits=2)}."
            )
    if name + BY_TYPE_SUFFIX in summary.similarity_experiments:
        sentences.append("By type, individuals are labelled only by their types (--entity-labels type).")
    headings = [Column(heading, "mean") for heading, _, _ in columns]
    return Table(name, name.capitalize(), " ".join(sentences), "technique", headings, rows)


def build_score_table(run: Run, summary: RunSummary, score: Score) -> Table:
    """Tabulate `score`, with a column for each change experiment that has it."""
    scored_experiments = {key[1] for key, result in summary.results.items() if score.name in result.means}
    experiments = [name for name in summary.change_experiments if name in scored_experiments]

    def create_cells(label: str, length: int) -> list[Cell]:
        results = (summary.get_result(label, experiment, length) for experiment in experiments)
        return [_create_score_cell(result, score, run.settings.repeats) for result in results]

    return Table(
        score.name.replace("_", "-"),
        score.title,
        f"{score.meaning[:1].upper()}{score.meaning[1:]}. {score.scale}.",
        "technique",
        [Column(name, "mean") for name in experiments],
        _create_technique_rows(run, create_cells, max if score.higher_is_better else min),
        score.paper,
    )


def build_time_table(run: Run, summary: RunSummary) -> Table:
    def create_cells(label: str, length: int) -> list[Cell]:
        timing = summary.timings.get((label, length))
        if timing is None:
            statuses = {summary.get_result(label, name, length).status for name in summary.change_experiments}
            status = next((status for status in ("failed", "skipped") if status in statuses), "not run")
            return [Cell(status)] * 3
        marks = SHORTENED_MARK if timing.is_shortened else ""
        means = (timing.total, timing.embed, timing.compare)
        return [replace(_create_mean_cell(mean, format_seconds), marks=marks) for mean in means]

    rows = _create_technique_rows(run, create_cells, min) if summary.timings else []
    for row in rows:
        seconds = summary.train_seconds.get(row.label)
        row.cells.append(Cell("none") if seconds is None else _create_seconds_cell(seconds))
    means = [Column(name, "mean") for name in ("total", "embedding", "comparing")]
    columns = [*means, Column("training", "number")]
    return Table("time", "Time", TIMING_EXPLANATION, "technique", columns, rows, "Tables 5 and 6")


def build_training_table(run: Run) -> Table:
    def create_cells(record: dict[str, Any]) -> list[Cell]:
        qualities = [record.get(name) for name in ("held_out", "untrained")]
        return [
            _create_seconds_cell(record["seconds"]),
            Cell(format_number(record["graphs"]), record["graphs"]),
            *(Cell("unknown") if value is None else Cell(format_score(value), value) for value in qualities),
            Cell(str(record.get("measure", ""))),
        ]

    return Table(
        "training",
        "Training",
        "These techniques train once, on graphs that are not under test. Training helped if the held-out "
        "quality is above that of the untrained network.",
        "technique",
        [
            *(Column(name, "number") for name in ("seconds", "graphs", "held out", "untrained")),
            Column("measure"),
        ],
        [
            Row(label, create_cells(record), run.techniques[label]["is_baseline"])
            for label, record in run.training.items()
        ],
    )


def sort_baselines_last(run: Run) -> dict[str, bool]:
    """Return `is_baseline` by technique label, with the baselines last."""
    flags = ((label, metadata["is_baseline"]) for label, metadata in run.techniques.items())
    return dict(sorted(flags, key=lambda pair: pair[1]))


def _create_technique_rows(
    run: Run, create_cells: Callable[[str, int], list[Cell]], select_best: Callable[..., Cell]
) -> list[Row]:
    """Create a row for each length and technique. `select_best` is `min` or `max`."""
    rows = []
    for length in run.settings.lengths:
        group = [
            Row(label, create_cells(label, length), is_baseline, length)
            for label, is_baseline in sort_baselines_last(run).items()
        ]
        _mark_best_cells([row for row in group if not row.is_baseline], select_best)
        rows += group
    return rows


def _mark_best_cells(rows: list[Row], select_best: Callable[..., Cell]) -> None:
    """Set `is_best` on the best cells of each column, unless all its numbers are formatted the same."""
    for index, column in enumerate(zip(*(row.cells for row in rows), strict=True)):
        numeric_cells = [cell for cell in column if cell.value is not None]
        if len({cell.text for cell in numeric_cells}) > 1:
            best_text = select_best(numeric_cells, key=lambda cell: cell.value).text
            for row in rows:
                row.cells[index] = replace(row.cells[index], is_best=row.cells[index].text == best_text)


def _create_score_cell(result: Result, score: Score, repeats: int) -> Cell:
    mean = result.means.get(score.name)
    if mean is None:
        return Cell(result.status)
    marks = SHORTENED_MARK if result.is_shortened else ""
    if mean.count < repeats:
        marks += INCOMPLETE_MARK
    return replace(_create_mean_cell(mean, format_score), marks=marks, quality=score.quality(mean.value))


def _create_mean_cell(mean: Mean, format_value: Callable[[float], str]) -> Cell:
    if mean.low is None or mean.high is None:
        return Cell(format_value(mean.value), mean.value)
    separator = " to " if mean.low < 0 else "–"
    interval = f"{format_value(mean.low)}{separator}{format_value(mean.high)}"
    return Cell(format_value(mean.value), mean.value, mean.low, mean.high, interval)


def _create_seconds_cell(seconds: float) -> Cell:
    return Cell(format_seconds(seconds), seconds)
