"""The Results tab: shows a run in progress, or any run directory."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widgets import Static

from kgstore._utils.formatting import format_count, wrap_command
from kgstore.bench.matrix import QUALITY_SCALE
from kgstore.bench.scores.registry import SCORES
from kgstore.bench.summary import TIMING_EXPLANATION, TIMING_HEADINGS, Verdict
from kgstore.commands.base.matrix_layout import MAX_HEADING_LINES
from kgstore.messages import Message

from ..cells import Table
from ..commands import format_run_command
from ..dialogs.common import Picker, RunPicker, TableDialog, TextDialog
from ..dialogs.steps import SeriesDialog
from ..job_queues import JobQueue, OperationCancelledError
from ..jobs import results, runs
from ..jobs.explanations import explain_overall, explain_score
from ..jobs.messages import render_for_ui
from ..jobs.results import Results
from ..jobs.worker import JobError
from ..tasks import background_task, show_message
from ..widgets.detail import DetailPanel
from ..widgets.grid import Grid
from ..widgets.matrix import MatrixGrid
from ..widgets.plot import Plot
from ..widgets.text import create_content, set_caption
from .base import Pane

REFRESH_SECONDS = 0.5
MAX_NOTES = 100
PANEL_EDGES = 4
BORDER_LINES = 2
READER_WIDTH = 72
FORMATS = Table(
    ["format", "what it writes"],
    [
        ("html", "One page with every table and figure.", "report.html"),
        ("markdown", "One file with the tables.", "report.md"),
        ("ttl", "The scores as RDF.", "scores.ttl"),
        ("csv", "A directory of tables for spreadsheets.", "report-csv"),
        ("latex", "A directory of tables for a paper.", "report-latex"),
        ("svg", "A directory of figures.", "report-svg"),
        ("png", "A directory of figures.", "report-png"),
    ],
)


class ResultsPane(Pane):
    TITLE = "Results"
    KEY = "f5"
    FOCUS_SELECTOR = "#scores"
    HELP = (
        f"The two verdicts come first. Below them, each cell is a quality: {QUALITY_SCALE}. The columns in "
        "capitals are the overall qualities that the verdicts rest on. The pane at the bottom explains the "
        "cell under the cursor, and Enter steps through its series.\n\n"
        "A name in brackets is a baseline: a simple technique that the others should beat. "
        "* means that the technique is scored with individuals labelled only by their types, ! that some "
        "trials failed, – that the experiment does not apply, and · that it has not run yet.\n\n"
        + "\n".join(score.legend for score in SCORES.values())
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "steps", "Steps", tooltip="Step through the cell's series"),
        Binding("n", "notes", "In full", tooltip="Read the verdicts in full, with failures and notes"),
        Binding("o", "open", "Runs", tooltip="Open an earlier run"),
        Binding("c", "compare", "Compare", tooltip="Compare this run with another"),
        Binding("e", "export", "Export", tooltip="Export the report"),
        Binding("t", "timings", "Timings", tooltip="Show quality and timings"),
        Binding("l", "length", "Length", tooltip="Show the next series length"),
        Binding("m", "measure", "Measure", tooltip="Show each score as it was measured, in turn"),
        Binding("f8", "copy", "Copy command", tooltip="Copy the next command of this column's verdict"),
        Binding("ctrl+r", "resume", "Resume", tooltip="Resume this run if it is unfinished"),
    ]

    def __init__(self, queue: JobQueue) -> None:
        super().__init__(queue)
        self.results: Results | None = None
        self.is_run_active = False
        self.scores = MatrixGrid("Start a run with F4, or press o for an earlier one.", id="scores")
        self._run_directory: Path | None = None
        self._length_index = 0
        self._chosen_score: str | None = None  # None shows the qualities

    def compose(self) -> ComposeResult:
        with Vertical(id="advice", classes="panel"):
            yield Static(create_content("No run is open.", "dim"), id="change")
            yield Static(id="similarity")
            yield Static(id="one-graph")
        yield self.scores.add_class("panel")
        with Horizontal(id="details"):
            yield DetailPanel()
            yield Plot(classes="panel")

    def on_mount(self) -> None:
        for selector, title in {"#advice": "Recommendation", "#scores": "Scores", "Plot": "Distance"}.items():
            set_caption(self.query_one(selector), title)

    def on_resize(self) -> None:
        if self.results:
            self._show_results(self.results)

    def get_cancellable_queues(self) -> list[JobQueue]:
        return [self.app.run_queue]

    def format_action_command(self, action: str) -> str:
        return format_run_command(action, self.results.folder if self.results else Path("RUN"))

    def start(self, prepare: Callable[..., Path], *args: Any) -> None:
        if self.is_run_active:
            raise JobError("A run is in progress. Esc cancels it.")
        self.is_run_active = True
        self._run(prepare, *args)

    @background_task
    async def _run(self, prepare: Callable[..., Path], *args: Any) -> None:
        queue = self.app.run_queue
        try:
            directory = await queue.call("Preparing the run", prepare, *args, self.app.jobs)
            self._run_directory = directory
            self.app.action_show("results")
            watcher = self._watch_progress(directory)
            try:
                with suppress(OperationCancelledError):
                    await queue.call("Starting", runs.execute_run)
            finally:
                watcher.cancel()
        finally:
            self.is_run_active = False
        final = await self._load_results(directory)
        if final.done < final.planned:
            show_message(self, f"Stopped with {final.done} of {final.planned} trials kept. Ctrl+R resumes.")
        elif final.is_unfinished:
            show_message(self, "Some trials failed. In Results, n says why.", "warning")
        elif not self.display:
            show_message(self, "The run has finished. See Results (F5).")

    @background_task
    async def _watch_progress(self, directory: Path) -> None:
        displayed_count = None
        while True:
            progress = self.app.run_queue.progress
            done = progress.done if progress else 0
            if done != displayed_count and self._run_directory == directory:
                displayed_count = done
                await self._load_results(directory)
            await asyncio.sleep(REFRESH_SECONDS)

    async def _load_results(self, directory: Path) -> Results:
        summary = await self.queue.call("Reading the run", results.read_results, directory)
        if self._run_directory == directory:
            self._show_results(summary)
        return summary

    def _show_results(self, summary: Results) -> None:
        self.app.finished_run = summary.folder if summary.done >= summary.planned else None
        is_same_run = self.results is not None and self.results.folder == summary.folder
        self.results = summary
        is_tall = self.screen.has_class("-tall")
        for question, verdict in summary.verdicts.items():
            width = self.size.width - PANEL_EDGES
            self.query_one(f"#{question}", Static).update(
                _format_verdict(verdict, width if is_tall else None)
            )
        self.query_one("#one-graph", Static).update(create_content(summary.graph_description))
        notes = f" and {format_count(len(summary.notes), 'note')}" if summary.notes else ""
        resume = " · Ctrl+R resumes" if summary.is_unfinished and not self.is_run_active else ""
        title = f"Recommendation · {summary.folder.name}{resume} · n: in full{notes}"
        set_caption(self.query_one("#advice"), title)
        if not is_same_run:
            self._chosen_score = None
        self._show_scores(keep_cursor=is_same_run)

    def _show_scores(self, *, keep_cursor: bool = True) -> None:
        summary = self._require_results()
        length = self._get_length()
        if self._chosen_score:
            matrix = summary.create_score_matrix(self._chosen_score, length)
            lengths = " (l: next)" if len(summary.lengths) > 1 else ""
            title = f"{self._chosen_score} (m: next) at length {length}{lengths}"
            if not summary.scores[self._chosen_score].higher_is_better:
                title += "; lower is better"
        else:
            matrix = summary.matrix
            title = f"Quality: {QUALITY_SCALE}"
        self.scores.show_matrix(matrix, keep_cursor=keep_cursor)
        self.scores.styles.max_height = len(matrix.rows) + MAX_HEADING_LINES + BORDER_LINES
        set_caption(self.scores, "; ".join([title, *matrix.legend_items]))

    def _require_results(self) -> Results:
        if self.results is None:
            raise JobError("No run is open. Start one with F4, or press o.")
        return self.results

    def _get_length(self) -> int:
        lengths = self._require_results().lengths
        return lengths[self._length_index % len(lengths)]

    def _create_timing_table(self) -> Table:
        return Table(TIMING_HEADINGS, self._require_results().format_timing_rows(self._get_length()))

    @on(Grid.Moved, "#scores")
    def _explain_current_cell(self) -> None:
        summary = self._require_results()
        length = self._get_length()
        plot = self.query_one(Plot)
        technique, heading, entry = self.scores.cursor
        if heading.is_overall:
            title, parts = explain_overall(summary, technique, heading)
        else:
            title, parts = explain_score(summary, technique, entry, length, self._chosen_score)
        self.query_one(DetailPanel).explain(title, *parts)
        curves = summary.curves.get((technique, entry.experiment, length))
        plot.show(curves, empty_text="An experiment on change has a curve, once it has been measured.")
        lengths = " (l: next)" if len(summary.lengths) > 1 else ""
        set_caption(plot, f"Distance · length {length}{lengths}")

    @on(Grid.Selected, "#scores")
    def _open_cell(self, event: Grid.Selected) -> None:
        event.stop()
        self.action_steps()

    @background_task
    async def action_steps(self) -> None:
        summary = self._require_results()
        technique, heading, entry = self.scores.cursor
        key = technique, entry.experiment, self._get_length()
        if heading.is_overall:
            self.action_notes()
        elif key not in summary.repeats:
            raise JobError(f"{technique} has no finished series of {entry.experiment}.")
        else:
            language = self.app.source.address.language if self.app.source else None
            self.app.push_screen(
                SeriesDialog(self.queue, summary.folder, key, summary.repeats[key], language)
            )

    @background_task
    async def action_copy(self) -> None:
        verdicts = self._require_results().verdicts
        question = self.scores.cursor[1].question
        if not verdicts[question].command:
            raise JobError(f"The verdict on {question} has no command.")
        self.app.copy_to_clipboard(verdicts[question].command)
        show_message(self, f"Copied: {verdicts[question].command}")

    @background_task
    async def action_length(self) -> None:
        self._length_index += 1
        self._show_scores()

    @background_task
    async def action_measure(self) -> None:
        summary = self._require_results()
        choices = [None, *(score.name for score in summary.list_measured_scores(summary.experiments))]
        next_choices = dict(pairwise(choices))
        self._chosen_score = next_choices.get(self._chosen_score)
        self._show_scores()

    @background_task
    async def action_timings(self) -> None:
        explanation = f"{TIMING_EXPLANATION} Quality is on change: {QUALITY_SCALE}."
        self.app.push_screen(
            TableDialog(f"Timings · length {self._get_length()}", explanation, self._create_timing_table())
        )

    @background_task
    async def action_notes(self) -> None:
        summary = self._require_results()
        notes = (f"{render_for_ui(note)}\n{note.details}".rstrip() for note in summary.notes[:MAX_NOTES])
        parts = [
            *map(_format_full_verdict, summary.verdicts.values()),
            render_for_ui(summary.graph_description),
            *notes,
            f"The run is in {summary.folder}.",
        ]
        self.app.push_screen(TextDialog("Recommendation and notes", create_content("\n\n".join(parts))))

    @background_task
    async def action_resume(self) -> None:
        if not self._require_results().is_unfinished:
            raise JobError("This run is finished.")
        self.start(
            runs.prepare_resume, self.app.split and self.app.split.file, self._require_results().folder
        )

    @background_task
    async def action_open(self) -> None:
        summary = await self.queue.call(
            "Reading the run", results.read_results, await self._select_run("Open a run")
        )
        self._run_directory = summary.folder
        self._show_results(summary)

    @background_task
    async def action_compare(self) -> None:
        directory = self._require_results().folder
        other = await self._select_run(f"Compare {directory.name} with", excluded=directory)
        table, explanation = await self.queue.call("Comparing", results.compare_runs, directory, other)
        self.app.push_screen(TableDialog("Two runs", explanation, table))

    async def _select_run(self, title: str, excluded: Path | None = None) -> Path:
        headings, rows = await self.queue.call("Listing runs", results.list_runs)
        table = Table(headings, [row for row in rows if row[-1] != excluded])
        row = await self.app.push_screen_wait(
            RunPicker(title, table, "None in runs/. Type a run directory's path.")
        )
        if not row:
            raise OperationCancelledError
        return row[-1]

    @background_task
    async def action_export(self) -> None:
        directory = self._require_results().folder
        if row := await self.app.push_screen_wait(Picker("Export the report", FORMATS)):
            format, meaning, name = row
            path = await self.prompt_output_path("Export the report", meaning, str(directory / name))
            written = await self.queue.call(
                "Writing the report", results.export_report, directory, path, format
            )
            show_message(self, f"Wrote {written}.")


def _format_verdict(verdict: Verdict, width: int | None) -> Content:
    """Format `verdict`. With `width=None`, omit what was tested and the command, to save lines."""
    advice = create_content(verdict.sentences[0], "bold $success" if verdict.technique else "bold")
    if width is None:
        return Content.assemble(advice, " ", create_content(Message(" ").join(verdict.sentences[1:])))
    return Content.assemble(
        advice,
        " ",
        create_content(verdict.reasons),
        create_content(_format_next_command(verdict, width), "$primary"),
    )


def _format_full_verdict(verdict: Verdict) -> str:
    return render_for_ui(verdict) + _format_next_command(verdict, READER_WIDTH)


def _format_next_command(verdict: Verdict, width: int) -> str:
    if not verdict.command:
        return ""
    return "\nNext: " + "\n".join(wrap_command(verdict.command, width, len("Next: ")))
