"""Prints what `--full` adds to a run's output: the raw scores, the curves and the timings."""

from rich.text import Text

from kgstore._utils.formatting import escape_controls, format_score
from kgstore.bench.scores.base import Score
from kgstore.bench.summary import BY_TYPE_SUFFIX, TIMING_HEADINGS, ResultKey, RunSummary
from kgstore.bench.trials import Trial
from kgstore.report.curves import mean_curve

from .console import STYLES, out, print_line, print_table

BARS = "▁▂▃▄▅▆▇█"
CURVE_POINTS = 10
FIRST_COLUMN_WIDTH = 18
COLUMN_WIDTH = 14


def print_details(summary: RunSummary, repeats: dict[ResultKey, list[Trial]]) -> None:
    print_line("")
    if summary.similarity_experiments:
        _print_similarity(summary)
    if summary.change_experiments:
        _print_change(summary, repeats)


def _print_similarity(summary: RunSummary) -> None:
    """Print a table for each similarity experiment, with its by-type variant."""
    for name in summary.similarity_experiments:
        if name.endswith(BY_TYPE_SUFFIX):
            continue
        columns = summary.list_similarity_columns(name)
        rows = [
            [
                label,
                *(
                    _format_mean(summary, (label, experiment, None), score)
                    for _, experiment, score in columns
                ),
            ]
            for label in summary.techniques
        ]
        chances = [summary.get_chance(experiment, score.name) for _, experiment, score in columns]
        if None not in chances:
            rows.append(
                [Text(text, "dim") for text in ("chance", *(format_score(chance or 0) for chance in chances))]
            )
        print_line(f"Similarity: {name}", "bold")
        print_table(["technique", *(heading for heading, _, _ in columns)], rows)
        print_line("")
    notes = ["± is the 95% interval."]
    if any(name.endswith(BY_TYPE_SUFFIX) for name in summary.similarity_experiments):
        notes.append("By type: with --entity-labels type.")
    _print_legend(summary.list_measured_scores(summary.similarity_experiments), " ".join(notes))


def _print_change(summary: RunSummary, repeats: dict[ResultKey, list[Trial]]) -> None:
    for length in summary.lengths:
        _print_scores(summary, repeats, length)
    marks = "± is the 95% interval; † marks series shorter than asked."
    _print_legend(summary.list_measured_scores(summary.change_experiments), marks)
    for length in summary.lengths:
        _print_timings(summary, length)


def _print_legend(scores: list[Score], marks: str) -> None:
    out.print(Text(escape_controls("\n".join([*(score.legend for score in scores), marks, ""])), "dim"))


def _print_scores(summary: RunSummary, repeats: dict[ResultKey, list[Trial]], length: int) -> None:
    """Print the scores at `length`, in as many tables as the terminal's width needs."""
    column_width = max(COLUMN_WIDTH, *(len(label) + 2 for label in summary.techniques))
    columns_per_table = max(1, (min(out.width, 160) - FIRST_COLUMN_WIDTH) // column_width)
    main = {score.name for score in summary.main_scores.values()}
    others = [
        score.name
        for score in summary.list_measured_scores(summary.change_experiments)
        if score.name not in main
    ]
    print_line(f"Change, in series of {length}: each score, above its mean curve of distance", "bold")
    for start in range(0, len(summary.techniques), columns_per_table):
        labels = summary.techniques[start : start + columns_per_table]
        rows = []
        for experiment in summary.change_experiments:
            keys = [(label, experiment, length) for label in labels]
            cells = (_format_cell(summary, key, repeats.get(key, [])) for key in keys)
            rows.append([_format_experiment(summary, experiment, length), *cells])
        for score in others:
            means = (summary.average_over_experiments(label, score, length) for label in labels)
            texts = [f"mean {score}", *("" if mean is None else format_score(mean) for mean in means)]
            rows.append([Text(escape_controls(text), "dim") for text in texts])
        print_table(["experiment", *labels], rows)
        print_line("")


def _format_experiment(summary: RunSummary, experiment: str, length: int) -> Text:
    shortened = any(
        summary.get_result(label, experiment, length).is_shortened for label in summary.techniques
    )
    name = f"{experiment} †" if shortened else experiment
    return Text.assemble(
        escape_controls(name), "\n", (escape_controls(summary.main_scores[experiment].name), "dim")
    )


def _format_mean(summary: RunSummary, key: ResultKey, score: Score) -> Text:
    result = summary.get_result(*key)
    mean = result.means.get(score.name)
    if mean is None:
        return Text(result.status, "red" if result.failed_count else "dim")
    return Text.assemble(
        (format_score(mean.value), STYLES[score.classify_value(mean.value)]), " ", (mean.margin, "dim")
    )


def _format_cell(summary: RunSummary, key: ResultKey, trials: list[Trial]) -> Text:
    return Text.assemble(
        _format_mean(summary, key, summary.main_scores[key[1]]), "\n", (_draw_sparkline(trials), "cyan")
    )


def _draw_sparkline(trials: list[Trial]) -> str:
    curve = mean_curve(trials, points=CURVE_POINTS)
    if curve is None:
        return ""
    distances = curve.mean.clip(0)
    return "".join(BARS[round(height * (len(BARS) - 1))] for height in distances / (distances.max() or 1))


def _print_timings(summary: RunSummary, length: int) -> None:
    if rows := summary.format_timing_rows(length):
        print_line(f"Quality on change, and seconds for a series of {length}", "bold")
        print_table(TIMING_HEADINGS, rows)
        print_line("")
