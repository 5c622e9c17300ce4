"""Write a figure as an SVG or PNG file. It uses neither pyplot nor global settings, for thread safety."""

import math
import textwrap
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from kgstore.bench.experiments import Experiment
from kgstore.io.outputs import write_atomically

from .escaping import collapse_whitespace
from .figures import CONTROL_COLOUR, FIGURE_EXPLANATION, LINE_COLOUR, Figure, Panel

# In inches. A fixed layout is several times faster than matplotlib's layout engines.
PANEL_WIDTH = 2.3
PANEL_HEIGHT = 2.15
PLOT_WIDTH = 1.65
PLOT_HEIGHT = 1.25
TOP_MARGIN = 0.5
BOTTOM_MARGIN = 0.75
LEFT_MARGIN = 0.6
PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}


def write_figure(experiment: Experiment, figure: Figure, path: Path) -> None:
    column_count = figure.column_count
    row_count = math.ceil(len(figure.panels) / figure.column_count)
    width = max(column_count, 3) * PANEL_WIDTH + 0.15
    height = row_count * PANEL_HEIGHT + TOP_MARGIN + BOTTOM_MARGIN
    canvas = Canvas((width, height))
    for index, panel in enumerate(figure.panels):
        row, column = divmod(index, column_count)
        left = LEFT_MARGIN + column * PANEL_WIDTH
        bottom = BOTTOM_MARGIN + (row_count - 1 - row) * PANEL_HEIGHT + 0.25
        axes = canvas.add_axes((left / width, bottom / height, PLOT_WIDTH / width, PLOT_HEIGHT / height))
        _draw_panel(axes, panel)

    margin = 0.15 / width
    line_length = int(width * 15)
    title = f"{_wrap_text(experiment.name, line_length // 4, 1)}: {figure.subtitle.lower()}"
    canvas.text(margin, 1 - 0.15 / height, title, size=12, weight="bold", va="top", **PLAIN_TEXT)
    footer = _wrap_text(f"{experiment.description} {FIGURE_EXPLANATION}", line_length, 4)
    canvas.text(margin, 0.12 / height, footer, size=8, color="0.3", va="bottom", **PLAIN_TEXT)
    if lines := next((axes.lines for axes in canvas.axes if len(axes.lines) > 1), None):
        canvas.legend(handles=list(lines), loc="upper right", ncols=2, frameon=False, fontsize=9)
    with write_atomically(path) as temporary_path:
        canvas.savefig(temporary_path, format=path.suffix[1:], dpi=150)


def _draw_panel(axes: Axes, panel: Panel) -> None:
    name = _wrap_text(f"{panel.label} (baseline)" if panel.is_baseline else panel.label, 24, 2)
    axes.text(0, 1.19, name, size=9, weight="bold", va="bottom", transform=axes.transAxes, **PLAIN_TEXT)
    axes.text(0, 1.07, panel.caption, size=8, color="0.3", transform=axes.transAxes, **PLAIN_TEXT)
    if panel.curve is None:
        axes.set_axis_off()
        return
    for curve, label, colour, line_style in (
        (panel.curve, "series", LINE_COLOUR, "-"),
        (panel.control, "control series", CONTROL_COLOUR, "--"),
    ):
        if curve:
            axes.fill_between(curve.along, curve.low, curve.high, color=colour, alpha=0.16, linewidth=0)
            axes.plot(curve.along, curve.mean, line_style, color=colour, label=label, clip_on=False, zorder=3)
    axes.set(xlim=(0, 1), ylim=(0, panel.y_max))
    axes.set_xticks([0, 0.5, 1], ["0", "50%", "100%"], size=8, **PLAIN_TEXT)
    axes.set_yticks(list(panel.ticks), list(panel.ticks.values()), size=8, **PLAIN_TEXT)
    axes.grid(axis="y", color="0.9")
    axes.spines[["top", "right"]].set_visible(False)


def _wrap_text(text: str, width: int, max_lines: int) -> str:
    return textwrap.fill(collapse_whitespace(text), width, max_lines=max_lines, placeholder="…")
