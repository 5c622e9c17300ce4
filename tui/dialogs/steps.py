"""The dialog that shows one series of a run step by step."""

from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Button, Static

from kgstore._utils.formatting import format_number
from kgstore.bench.summary import ResultKey

from ..job_queues import JobQueue
from ..jobs import results
from ..tasks import background_task
from ..widgets.editor import Editor
from ..widgets.grid import Grid
from ..widgets.plot import Plot
from ..widgets.text import create_content, set_caption
from .common import Dialog


class SeriesDialog(Dialog[None]):
    AUTO_FOCUS = "#changes"
    KEY_HINTS = "←→ step · r next repeat · Tab to the update · Esc closes"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "step(-1)", priority=True),
        Binding("right", "step(1)", priority=True),
        Binding("r", "repeat", priority=True),
    ]

    def __init__(
        self,
        queue: JobQueue,
        run_directory: Path,
        key: ResultKey,
        repeats: list[int],
        language: str | None = None,
    ) -> None:
        super().__init__("{} on {}, length {}".format(*key))
        self._queue = queue
        self._run_directory = run_directory
        self._series_key = key
        self._repeats = repeats
        self._language = language
        self._repeat_index = 0
        self._step_number = 1
        self.step: results.Step | None = None

    def compose_body(self) -> ComposeResult:
        with Horizontal(classes="row"):
            for label, action in (("◂", "step(-1)"), ("▸", "step(1)"), ("↻", "repeat")):
                button = Button(label, action=f"screen.{action}", compact=True)
                button.can_focus = False
                yield button
            yield Static(id="position")
        with Vertical(id="step-parts"):
            with Horizontal():
                yield Plot(classes="panel")
                update = Editor(read_only=True, show_cursor=False, classes="panel")
                update.soft_wrap = True
                update.show_line_numbers = False
                yield update
            yield Grid("Reading…", id="changes", classes="panel")

    def on_mount(self) -> None:
        set_caption(self.query_one(Plot), "Distance")
        set_caption(self.query_one(Editor), "Update")
        self._load_step()

    def action_step(self, direction: int) -> None:
        self._step_number = max(
            1, min(self._step_number + direction, self.step.curves.steps if self.step else 1)
        )
        self._load_step()

    def action_repeat(self) -> None:
        self._repeat_index = (self._repeat_index + 1) % len(self._repeats)
        self._load_step()

    @background_task
    async def _load_step(self) -> None:
        arguments = (
            self._run_directory,
            self._series_key,
            self._repeats[self._repeat_index],
            self._step_number,
            self._language,
        )
        step = await self._queue.call("Reading the series", results.read_step, *arguments)
        self.step = step
        self._step_number = step.number
        curves = step.curves
        control = f", control {format_number(curves.control[step.number])}" if curves.control else ""
        self.query_one("#position", Static).update(
            create_content(f"Step {step.number} of {curves.steps}", "bold")
            + create_content(f" · repeat {self._repeat_index + 1} of {len(self._repeats)} · {step.origin}")
        )
        set_caption(self.query_one(Plot), f"Distance {format_number(curves.distances[step.number])}{control}")
        self.query_one(Plot).show(curves, step=step.number)
        self.query_one(Editor).load_text(step.update)
        self.query_one(Grid).show(step.changes, empty_text="No triple changes.")
        set_caption(self.query_one(Grid), "Changed triples", step.summary)
