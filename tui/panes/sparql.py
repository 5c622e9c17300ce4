"""The SPARQL tab: queries the source, and previews updates on a scratch copy of one graph."""

import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.message import Message
from textual.widgets import Input, Label, Static

from kgstore._utils.formatting import format_number
from kgstore.rdf.term_formatter import strip_label

from ..cells import Row, Table
from ..commands import format_command
from ..dialogs.common import PathPrompt, Picker, parse_integer
from ..fields import drop_empty
from ..job_queues import JobQueue, OperationCancelledError
from ..jobs import sparql
from ..jobs.data import SourceOverview
from ..jobs.worker import JobError
from ..tasks import background_task, show_message
from ..widgets.editor import Editor
from ..widgets.grid import Grid
from ..widgets.text import create_content, set_caption
from .base import Pane, create_button, set_button_label

MAX_LIMIT = 50_000
MAX_STEPS = 999
RUNNING = "Running…"


class SparqlPane(Pane):
    TITLE = "SPARQL"
    KEY = "f3"
    FOCUS_SELECTOR = "Editor"
    HELP = (
        "A query runs over the whole source, up to the row limit. The KG's prefixes need no declaration, and "
        "→ accepts a completion. With text selected, only that runs.\n\n"
        "An update never touches your data: it runs for each step on a scratch copy of the chosen graph. It "
        "can call kg:step(), kg:fraction(), kg:random(terms…), kg:superclass(c), kg:superproperty(p) and "
        "kg:fresh(term). Save it, and it is an experiment in the next run."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+r", "execute", "Run", tooltip="Run the query or update"),
        Binding("ctrl+s", "save", "Save", tooltip="Save the text; an update becomes an experiment"),
        Binding("f7", "examples", "Examples", tooltip="Load an example", priority=True),
        Binding("f8", "history", "History", tooltip="Load an earlier query or update"),
        Binding("ctrl+g", "graph", "Graph", tooltip="Choose the graph that updates run on"),
        Binding("shift+f8", "as_graphs", show=False, tooltip="Define the graphs by this query"),
        Binding("ctrl+l", "vectors", "Vectors", tooltip="Choose the vectors for kg:distance(?a, ?b)"),
        Binding("shift+f7", "prefixes", "Prefixes", tooltip="Insert one of the KG's prefixes", show=False),
    ]

    @dataclass
    class ScriptSaved(Message):
        path: Path

    @dataclass
    class GraphQuerySaved(Message):
        path: Path

    def __init__(self, queue: JobQueue, text: str = sparql.EXAMPLE_QUERIES["triples"]) -> None:
        super().__init__(queue)
        self.editor = Editor(text, classes="panel")
        self._vocabulary_source: SourceOverview | None = None
        self._last_script = "update.ru"
        self._saved: set[str] = set()

    def compose(self) -> ComposeResult:
        yield self.editor
        with Horizontal(classes="row toolbar"):
            yield create_button("Run", "execute", primary=True)
            yield Label("Limit")
            yield Input("500", id="limit", compact=True, tooltip="The maximum number of rows")
            yield create_button("Prefixes", "prefixes")
            yield Label("Update on")
            yield create_button("no graph", "graph", id="scratch-graph")
            yield Label("Steps")
            yield Input("5", id="steps", compact=True, tooltip="How many times an update runs")
        yield Static(id="error")
        yield Grid(
            "Rows, or the triples that an update changes, show here.", id="query-result", classes="panel"
        )

    def on_mount(self) -> None:
        set_caption(self.editor, "Editor")
        set_caption(self.query_one(Grid), "Result")
        self.watch(self.app, "graph", self._show_graph_name)

    def handle_activation(self) -> None:
        if self.app.source is not self._vocabulary_source:
            self._load_vocabulary()

    def format_action_command(self, action: str) -> str:
        graph_input = self.app.graph_input
        text = self.editor.selected_text.strip() or self.editor.text.strip()
        if action == "as_graphs":
            return format_command(
                "stats", graph_input and graph_input.without_selection, options={"graph_query": "graphs.rq"}
            )
        if action not in ("execute", "vectors"):
            return ""
        input_text = {box.id: box.value.strip() for box in self.query(Input)}
        if sparql.is_update(text):
            length = int(input_text["steps"]) + 1 if input_text["steps"].isdecimal() else None
            graph = self.app.graph and strip_label(self.app.graph[0])
            options = {"experiment": self._last_script, "graph": graph, "length": length, "preview": True}
            return format_command("perturb", graph_input, options=drop_empty(options))
        vectors = self.app.vector_file or ("FILE" if action == "vectors" else None)
        options = {"limit": input_text["limit"], "vectors": vectors}
        return format_command(
            "query", graph_input and graph_input.without_selection, text, options=drop_empty(options)
        )

    @background_task
    async def _load_vocabulary(self) -> None:
        source = self.require_source()
        self.editor.vocabulary = await self.queue.call(
            "Reading names", sparql.list_completions, source.address
        )
        self._vocabulary_source = source

    def _show_graph_name(self, graph: Row | None) -> None:
        set_button_label(self.query_one("#scratch-graph"), graph[0] if graph else "no graph")

    @background_task
    async def action_execute(self) -> None:
        text = self.editor.text
        grid = self.query_one(Grid)
        error_label = self.query_one("#error", Static)
        if self.editor.selected_text.strip():  # padded, so that error positions match the editor's
            row, column = min(self.editor.selection)
            text = "\n" * row + " " * column + self.editor.selected_text
        if grid.empty_text == RUNNING:
            self.queue.cancel()
        error_label.display = False
        start = time.monotonic()
        grid.show(Table(), empty_text=RUNNING)
        set_caption(grid, "Result")
        try:
            title, table, outcome = await self._execute_text(text)
        except OperationCancelledError:
            grid.show(Table(), empty_text="Cancelled.")
            outcome = "cancelled"
        except JobError as error:
            grid.show(Table(), empty_text="")
            self._show_error(error)
            outcome = "failed"
        else:
            grid.show(table, empty_text="No rows.")
            set_caption(grid, title, f"{outcome} · {format_number(time.monotonic() - start, decimals=2)} s")
        self.app.preferences.add_history_entry(text.strip(), outcome.partition(", the limit")[0])

    async def _execute_text(self, text: str) -> tuple[str, Table, str]:
        if not sparql.is_update(text):
            arguments = (
                self.require_source().address,
                text,
                self._parse_field("limit", MAX_LIMIT),
                self.app.vector_file,
            )
            return "Result", *await self.queue.call("Running the query", sparql.run_query, *arguments)
        file = self.require_split().file
        graph = self.app.graph
        steps = self._parse_field("steps", MAX_STEPS)
        assert graph
        result = await self.queue.call(
            "Running the update",
            sparql.preview_update,
            file,
            graph[-1],
            text,
            steps,
            self.require_source().address.language,
        )
        return f"Scratch copy of {graph[0]}", *result

    def _parse_field(self, name: str, maximum: int) -> int:
        return parse_integer(name.title(), self.query_one(f"#{name}", Input).value, 1, maximum)

    def _show_error(self, error: JobError) -> None:
        error_label = self.query_one("#error", Static)
        error_label.update(create_content(f"✗ {error}"[:2000]))
        error_label.display = True
        if error.line:
            self.editor.move_cursor((error.line - 1, (error.column or 1) - 1))
            self.editor.focus()

    def on_input_submitted(self) -> None:
        self.action_execute()

    @background_task
    async def action_save(self) -> None:
        text = self.editor.text
        prefixes = self.require_source().prefixes
        if not sparql.is_update(text):
            path = await self.prompt_output_path(
                "Save the query", "The file gets the PREFIX lines that it needs.", "query.rq"
            )
            await self.queue.call("Saving", sparql.save_text, sparql.with_prefixes(text, prefixes), path)
            show_message(self, f"Saved {path}.")
            return
        file = self.require_split().file
        path = await self.prompt_output_path(
            "Save the update",
            "The file's name is the experiment's name.",
            "update.ru",
            replaceable=self._saved,
        )
        try:
            await self.queue.call("Saving", sparql.save_update, file, text, prefixes, path)
        except JobError as error:
            self._show_error(error)
            raise JobError(f"{path} was not saved. {error}") from error
        self._saved.add(str(path))
        self._last_script = str(path)
        self.post_message(self.ScriptSaved(path))
        show_message(self, f"Saved {path}. It is an experiment in the next run (F4).")

    @background_task
    async def action_as_graphs(self) -> None:
        text = sparql.with_prefixes(self.editor.text, self.require_source().prefixes)
        explanation = (
            "The rows of its ?graph ?s ?p ?o are the graphs. It is saved, so that commands can name it."
        )
        path = await self.prompt_output_path(
            "Define the graphs by this query", explanation, "graphs.rq", replaceable=self._saved
        )
        await self.queue.call("Saving", sparql.save_text, text, path)
        self._saved.add(str(path))
        self.post_message(self.GraphQuerySaved(path))

    @background_task
    async def action_vectors(self) -> None:
        check = partial(self.queue.call, "Reading the vectors", sparql.check_vectors)
        explanation = "A file from “Export vectors” (F9). Queries can then call kg:distance(?a, ?b)."
        input_text = await self.app.push_screen_wait(
            PathPrompt("Vectors", explanation, self.app.vector_file or "", check)
        )
        if input_text is not None:
            self.app.vector_file = input_text or None

    @background_task
    async def action_examples(self) -> None:
        await self._load(Picker("Examples", await self.queue.call("Reading examples", sparql.list_examples)))

    @background_task
    async def action_history(self) -> None:
        rows = [
            (when, outcome, " ".join(text.split()), text)
            for when, outcome, text in self.app.preferences.history
        ]
        await self._load(Picker("History", Table(["when", "outcome", "text"], rows), "Nothing has run yet."))

    async def _load(self, picker: Picker) -> None:
        if row := await self.app.push_screen_wait(picker):
            self.editor.set_text(row[-1])
            self.editor.focus()

    @background_task
    async def action_prefixes(self) -> None:
        rows = [
            (f"{prefix}:", namespace) for prefix, namespace in sorted(self.require_source().prefixes.items())
        ]
        if row := await self.app.push_screen_wait(Picker("Prefixes", Table(["prefix", "namespace"], rows))):
            self.editor.insert(row[0])
            self.editor.focus()

    @background_task
    async def action_graph(self) -> None:
        await self.choose_graph()
