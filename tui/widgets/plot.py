"""Plots distance curves. The control is drawn with crosses, so that it differs by more than colour."""

from typing import TYPE_CHECKING, Any

from textual.app import ComposeResult
from textual.color import Color
from textual.widget import Widget
from textual.widgets import Static

from kgstore._utils.formatting import format_number

from ..jobs.results import Curves
from .text import create_content

if TYPE_CHECKING:
    from textual_plotext import Plot as Figure
    from textual_plotext import PlotextPlot

MIN_WIDTH = 17
MIN_HEIGHT = 3
COLUMNS_PER_CROSS = 3


class Plot(Widget):
    """Shows curves, or a message if there are none."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.curves: Curves | None = None
        self.step: int | None = None
        self._message = Static()
        self._canvas: PlotextPlot | None = None

    def compose(self) -> ComposeResult:
        yield self._message

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self._draw_figure())

    def on_resize(self) -> None:
        self._draw_figure()

    def show(self, curves: Curves | None, *, step: int | None = None, empty_text: str = "") -> None:
        """Plot `curves` with a vertical line at `step`, or show `empty_text` if there are none."""
        self.curves = curves
        self.step = step
        if curves is None:
            self._message.update(create_content(empty_text, "$foreground 55%"))
        elif self._canvas is None:
            from textual_plotext import PlotextPlot  # the first screen does not wait for it

            self._canvas = PlotextPlot()
            self._canvas.theme = "clear"
            self.mount(self._canvas)
        self._message.display = curves is None
        self._draw_figure()

    def _draw_figure(self) -> None:
        if self._canvas is None:
            return
        has_space = self.size.width >= MIN_WIDTH and self.size.height >= MIN_HEIGHT
        self._canvas.display = has_space and self.curves is not None
        if has_space and self.curves is not None:
            self._canvas.plt.clear_data()
            self._draw_axes(self._canvas.plt, self.curves)
            self._draw_curves(self._canvas.plt, self.curves)
            self._canvas.refresh()

    def _draw_axes(self, figure: Figure, curves: Curves) -> None:
        y_limit = _compute_y_limit(curves)
        ticks = [0, y_limit / 2, y_limit] if self.size.height > 5 else [0, y_limit]
        figure.frame(False)
        figure.yaxes(True, False)
        figure.ylim(0, y_limit)
        figure.yticks(ticks, [format_number(tick).rjust(7) for tick in ticks])
        figure.xlim(0, curves.steps)
        figure.xticks([0, curves.steps], ["step 0", format_number(curves.steps)])

    def _draw_curves(self, figure: Figure, curves: Curves) -> None:
        if self.step is not None:
            figure.plot(
                [self.step] * 2,
                [0, _compute_y_limit(curves)],
                marker="┊",
                color=self._get_colour("foreground"),
            )
        last = len(curves.distances) - 1
        steps = [curves.steps * point / last for point in range(last + 1)]
        figure.plot(steps, curves.distances, marker="braille", color=self._get_colour("primary"))
        if curves.control:
            # Not a line, so that a curve that coincides with its control shows between the crosses.
            stride = max(1, COLUMNS_PER_CROSS * last // self.size.width)
            crosses = steps[::stride], curves.control[::stride]
            figure.scatter(*crosses, marker="×", color=self._get_colour("accent"), label="control")

    def _get_colour(self, name: str) -> tuple[int, int, int]:
        return Color.parse(self.app.theme_variables[name]).rgb


def _compute_y_limit(curves: Curves) -> float:
    return max([0, *curves.distances, *(curves.control or ())]) or 1
