"""The Explore tab: lists the graphs nearest to one graph, and explains their differences."""

from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Label

from kgstore.rdf.term_formatter import strip_label

from ..cells import Row, Table
from ..commands import format_command, get_technique_options
from ..job_queues import JobQueue
from ..jobs import explore
from ..jobs.data import GraphInput
from ..jobs.techniques import TechniqueChoice
from ..tasks import background_task
from ..widgets.filterable_grid import FilterableGrid
from ..widgets.grid import Grid
from ..widgets.text import set_caption
from .base import Pane, create_button, set_button_label


class ExplorePane(Pane):
    TITLE = "Explore"
    KEY = "f6"
    FOCUS_SELECTOR = "#nearest Input"
    HELP = (
        "The list holds every other graph, nearest to graph A first, by a technique that is fitted on all "
        "the graphs. Type to find one; it is graph B. Enter makes it the new A.\n\n"
        "Why they differ: groups of features with their share of the difference, then what the two share. "
        "In an example, − is only in A, + is only in B, and → leads from A's value to B's. "
        "Not every technique can name them. Beside the list are the triples that only one has."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+g", "graph", "Graph", tooltip="Choose graph A"),
        Binding("f7", "technique", "Technique", tooltip="Choose the technique"),
        Binding("f8", "copy", "Copy command", tooltip="Copy the command that compares A and B"),
        Binding("ctrl+r", "search", "Search", tooltip="Find the graphs nearest to A", show=False),
    ]

    def __init__(self, queue: JobQueue) -> None:
        super().__init__(queue)
        self.nearest = FilterableGrid("No graphs to show.", id="nearest", classes="panel")
        self.features = Grid(fixed_column_count=3, id="features", classes="panel")
        self.triples = Grid(id="differing-triples", classes="panel")
        self.technique = TechniqueChoice("")
        self._last_search: tuple[object, ...] = ()

    def compose(self) -> ComposeResult:
        with Horizontal(classes="row toolbar"):
            yield Label("Graph A")
            yield create_button("none", "graph", id="graph-a")
            yield Label("Technique")
            yield create_button("none", "technique", id="technique")
        with Horizontal():
            yield self.nearest
            yield self.triples
        yield self.features

    def on_mount(self) -> None:
        self._clear()
        self.watch(self.app, "recommended", self._apply_recommendation)
        for name in ("split", "graph"):
            self.watch(self.app, name, self._update_search, init=False)

    def handle_activation(self) -> None:
        self.app.load_components()
        self._update_search()

    def format_action_command(self, action: str) -> str:
        graph_input = self.app.graph_input
        options = get_technique_options(self.technique)
        graph_input = graph_input and graph_input.apply_choice(self.technique)
        first, second = (
            strip_label(row[0]) if row else name
            for row, name in ((self.app.graph, "A"), (self.nearest.grid.current, "B"))
        )
        if action == "copy":
            return format_command("compare", graph_input, first, second, options=options)
        return format_command("similar", graph_input, options={"graph": first, **options})

    def _apply_recommendation(self) -> None:
        self.technique = self.app.get_technique(self.question)
        self._update_search()

    def _update_search(self) -> None:
        app = self.app
        if not self.display or self._last_search == (app.graph_input, app.graph, self.technique):
            return
        set_button_label(self.query_one("#graph-a"), app.graph[0] if app.graph else "none")
        set_button_label(
            self.query_one("#technique"), self.technique.name + " ★" * bool(self.technique.recommended)
        )
        self._clear()
        if app.split:
            self.action_search()

    def _clear(self) -> None:
        self._last_search = ()
        self.nearest.show(Table())
        set_caption(self.nearest, "Nearest")
        for grid, title in ((self.features, "Why they differ"), (self.triples, "Triples in one only")):
            grid.show(Table(), empty_text="")
            set_caption(grid, title)

    @background_task
    async def action_search(self) -> None:
        self.require_split()
        graph_input = self.require_graph_input()
        graph = self.app.graph
        technique = self.technique
        assert graph
        table = await self.queue.call("Searching", explore.find_nearest, graph_input, technique, graph[-1])
        self._last_search = graph_input, graph, technique
        self.nearest.start(table)

    @on(Grid.Moved, "#nearest Grid")
    def _explain_current_row(self, event: Grid.Moved) -> None:
        if self._last_search:
            self._explain(*self._last_search, event.row)

    @background_task
    async def _explain(
        self, graph_input: GraphInput, first: Row, technique: TechniqueChoice, second: Row
    ) -> None:
        features, triples, summary = await self.queue.call(
            "Comparing", explore.compare_graphs, graph_input, technique, first[-1], second[-1]
        )
        empty_text = "No feature differs." if features else f"{technique.name} cannot name its features."
        self.features.show(features or Table(), empty_text=empty_text)
        set_caption(self.features, f"Why B, {second[0]}, differs", f"distance {second[1]}")
        self.triples.show(triples, empty_text="They hold the same triples.")
        set_caption(self.triples, "Triples in one only", summary)

    @on(Grid.Selected, "#nearest Grid")
    def _search_from_row(self, event: Grid.Selected) -> None:
        event.stop()
        if self.app.split:
            self.app.graph = self.app.split.preview.graphs.rows[event.row[-1]]

    @background_task
    async def action_graph(self) -> None:
        await self.choose_graph()

    @background_task
    async def action_technique(self) -> None:
        if technique := await self.select_technique():
            self.queue.cancel()
            self.technique = technique
            self._update_search()

    def action_copy(self) -> None:
        self.copy_command(self.format_action_command("copy"))
