"""Build the data of the figures: for each experiment and length, one panel per technique."""

import math
from dataclasses import dataclass

from kgstore._utils.formatting import format_number, format_range, format_score
from kgstore.bench.experiments import Experiment
from kgstore.bench.summary import ResultKey, RunSummary
from kgstore.bench.trials import Trial

from .contents import ReportContents
from .curves import Curve, mean_curve
from .score_tables import sort_baselines_last

FIGURE_EXPLANATION = (
    "Distance from the untouched graph, against the share of the series' steps. The line is the mean, and "
    "the band runs from the lowest repeat to the highest. Each panel has its own scale: compare shapes, "
    "not heights. Its heading gives the experiment's main score."
)
LINE_COLOUR = "#1c5fa8"
CONTROL_COLOUR = "#b5500b"
# A smaller distance is rounding error, which axis scaling must not magnify into a curve.
MIN_PLOTTED_DISTANCE = 1e-9
MAX_COLUMNS = 6


@dataclass(frozen=True)
class Panel:
    """One technique's plot. `caption` is its main score, or the reason why it has no curve."""

    label: str
    is_baseline: bool
    caption: str
    curve: Curve | None
    control: Curve | None

    @property
    def y_max(self) -> float:
        """The upper limit of the y axis: the maximum distance, rounded up."""
        maximum = max((curve.high.max() for curve in (self.curve, self.control) if curve), default=0)
        if maximum < MIN_PLOTTED_DISTANCE:
            return 1
        magnitude = 10.0 ** math.floor(math.log10(maximum))
        return next(
            factor * magnitude
            for factor in (1, 1.2, 1.6, 2, 3, 4, 6, 8, 10)
            if factor * magnitude >= maximum * 0.999
        )

    @property
    def ticks(self) -> dict[float, str]:
        return {tick: format_number(tick) for tick in (0, self.y_max / 2, self.y_max)}


@dataclass(frozen=True)
class Figure:
    length: int
    subtitle: str
    panels: list[Panel]

    @property
    def column_count(self) -> int:
        """The number of panels per row, chosen to balance the rows."""
        row_count = math.ceil(len(self.panels) / MAX_COLUMNS)
        return math.ceil(len(self.panels) / row_count)


@dataclass(frozen=True)
class ExperimentFigures:
    """An experiment, with a figure for each length that has a curve."""

    definition: Experiment
    figures: list[Figure]

    @property
    def has_control(self) -> bool:
        return any(panel.control for figure in self.figures for panel in figure.panels)


def build_experiment_figures(contents: ReportContents) -> list[ExperimentFigures]:
    """Build the figures of each experiment that has series."""
    experiments = []
    repeats = contents.run.group_trials()
    for name, experiment in contents.run.experiment_definitions.items():
        if experiment.has_series:
            figures = (_build_figure(contents, repeats, name, length) for length in contents.summary.lengths)
            experiments.append(ExperimentFigures(experiment, [figure for figure in figures if figure]))
    return experiments


def _build_figure(
    contents: ReportContents, repeats: dict[ResultKey, list[Trial]], experiment: str, length: int
) -> Figure | None:
    panels = []
    actual_lengths = set[int]()
    for label, is_baseline in sort_baselines_last(contents.run).items():
        key = label, experiment, length
        actual_lengths |= {len(trial.distances) for trial in repeats[key] if trial.distances}
        curve = mean_curve(repeats[key])
        control = mean_curve(repeats[key], control=True)
        panels.append(Panel(label, is_baseline, _format_caption(contents.summary, key), curve, control))
    if not actual_lengths:
        return None
    suffix = "" if actual_lengths == {length} else f" ({length} asked)"
    return Figure(length, f"Series of {format_range(actual_lengths)} graphs{suffix}", panels)


def _format_caption(summary: RunSummary, key: ResultKey) -> str:
    result = summary.get_result(*key)
    score = summary.main_scores[key[1]]
    mean = result.means.get(score.name)
    return f"{score.title} {format_score(mean.value)}" if mean else result.status
