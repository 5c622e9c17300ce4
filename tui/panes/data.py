"""The Data tab: browses the source, splits it, and shows its graphs."""

import math
from collections.abc import Awaitable
from contextlib import suppress
from typing import Any, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widgets import Checkbox, Input, Static, Tree
from textual.widgets.tree import TreeNode

from kgstore._utils.formatting import format_count, format_number
from kgstore.errors import UsageError
from kgstore.graphs.selection import Selection
from kgstore.rdf.term_formatter import strip_label

from ..cells import Table
from ..commands import format_command
from ..dialogs.common import ExclusionDialog, Picker
from ..dialogs.forms import FormDialog
from ..fields import SELECTION_FIELDS, Values
from ..job_queues import JobQueue, OperationCancelledError
from ..jobs import data
from ..jobs.worker import JobError
from ..tasks import background_task, concurrent_background_task, show_message
from ..widgets.catalog import Catalog, Entry
from ..widgets.filterable_grid import FilterableGrid
from ..widgets.grid import Grid
from ..widgets.text import create_content, set_caption
from .base import Pane, create_button
from .selection import SelectionForm

BARS = " ▁▂▃▄▅▆▇█"
NO_SOURCE = create_content("Open a source with Ctrl+O.", "dim")
NO_CLASS = create_content("Pick a class in the catalog: Enter previews its graphs.", "dim")


class DataPane(Pane):
    TITLE = "Data"
    KEY = "f2"
    FOCUS_SELECTOR = "#catalog"
    HELP = (
        "A KG is split into graphs: one for each instance of a class, holding the triples within some "
        "hops of it. With no class, each named graph is one graph. F8 takes the graphs from a "
        "query or a list of roots instead, and adds ontology files.\n\n"
        "In the catalog, → opens a branch and Enter previews a class or shows a named graph. A class's count "
        "is the number of graphs that it gives. Ctrl+L finds a class by its name or label. Exclude "
        "predicates that leak a label or lead to a hub. After you split, the other tabs use those graphs."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+r", "split", "Split", tooltip="Split the source as previewed"),
        Binding("f7", "exclude", "Exclude", tooltip="Choose predicates to drop", priority=True),
        Binding("f8", "more", "More", tooltip="Select by a query or roots; add an ontology", priority=True),
        Binding("ctrl+l", "pick_class", "Class", tooltip="Find a class by its name or label", show=False),
        Binding("ctrl+g", "find", "Graph", tooltip="Find a graph and see its triples"),
    ]

    def __init__(self, queue: JobQueue) -> None:
        super().__init__(queue)
        self.preview: data.Preview | None = None
        self.form = SelectionForm()

    def compose(self) -> ComposeResult:
        with Horizontal(id="selection-row"):
            yield Catalog("catalog").add_class("panel")
            with Vertical(id="selection", classes="panel"):
                yield self.form
                yield Static(id="preview")
                with Horizontal(classes="row"):
                    yield create_button("Split", "split", primary=True)
                    yield Static(id="split-state")
        with Horizontal(id="graphs-row"):
            yield FilterableGrid("No graphs yet.", id="graphs", classes="panel")
            yield Grid("The triples of a graph show here.", id="triples", classes="panel")

    def on_mount(self) -> None:
        for name in ("catalog", "selection", "graphs", "triples"):
            set_caption(self.query_one(f"#{name}"), name.title())
        self._show_description(NO_SOURCE)

    def format_action_command(self, action: str) -> str:
        extra_flags = {"split": [], "exclude": ["--exclude", "PREDICATE"], "more": ["--ontology", "FILE"]}
        return (
            " ".join([format_command("stats", self._get_current_input()), *extra_flags[action]])
            if action in extra_flags
            else ""
        )

    async def read(self, address: data.SourceAddress) -> data.SourceOverview:
        """Open `address`. If that fails, the current source stays open."""
        self.queue.cancel()
        if self.app.source is None:
            self._show_description(create_content("Opening…", "dim"))
        try:
            return await self.queue.call("Opening the source", data.read_overview, address)
        finally:
            if self.app.source is None:
                self._show_description(NO_SOURCE)

    @background_task
    async def start(self, source: data.SourceOverview, selection: Values) -> None:
        """Show a source that has just been opened."""
        self.form.fill(selection)
        if source.address.source == data.DEMO and not self.form.defines_graphs:
            self.form.update_values(root_class=data.DEMO_CLASS)
        self.app.source = source
        self.app.graph_input = data.GraphInput(source, Selection())
        self.app.graph_input = self._get_current_input()
        self.query_one(FilterableGrid).start(Table())
        self._show_preview(None, NO_CLASS)
        self.query_one(Catalog).focus()
        await self._list_classes()
        if source.named_graphs or self.form.defines_graphs:
            await self._run_and_show_error(self._split())

    async def _list_classes(self) -> None:
        catalog = self.query_one(Catalog)
        classes = catalog.start(self.require_source().named_graphs)
        await self._run_and_show_error(self._read_branch(classes, 0))
        classes.expand()
        catalog.cursor_line = 1

    def _get_current_input(self) -> data.GraphInput | None:
        if self.app.source:
            with suppress(UsageError):  # the preview says what is wrong
                return data.GraphInput(self.app.source, Selection(**self.form.values))
        return self.app.graph_input

    async def _run_and_show_error(self, awaitable: Awaitable[object]) -> None:
        """Await `awaitable`. Show a short error instead of the preview, and raise a longer one."""
        try:
            await awaitable
        except JobError as error:
            is_short = len(str(error)) <= 2 * self.query_one("#preview").size.width
            self._show_preview(
                None, create_content(f"✗ {error}" if is_short else "✗ No graphs; see below.", "$error")
            )
            if not is_short:
                raise

    @background_task
    async def action_split(self) -> None:
        await self._split()
        show_message(
            self,
            f"Split into {format_count(len(self.require_split().preview.graphs.rows), 'graph')}. F4 runs "
            f"them.",
        )

    @background_task
    async def action_exclude(self) -> None:
        address = self.require_source().address
        predicates = await self.queue.call("Counting predicates", data.count_predicates, address)
        before = await self.queue.call(
            "Counting predicates", data.resolve_predicates, address, self.form.values.get("exclude", ())
        )
        after = await self.app.push_screen_wait(ExclusionDialog(predicates, before))
        if after != before:
            self.form.update_values(exclude=list(after or ()))
            self._handle_selection_change()

    @background_task
    async def action_more(self) -> None:
        self.require_source()
        values = {field.name: self.form.values.get(field.name) for field in SELECTION_FIELDS}
        await self.app.push_screen_wait(FormDialog("More on the selection", SELECTION_FIELDS, values))
        await self._update_selection(values)

    @background_task
    async def use_query(self, file: str) -> None:
        await self._update_selection({"graph_query": file})

    async def _update_selection(self, changes: Values) -> None:
        before = self.form.values
        was_in_use = self._is_split
        self.form.update_values(**changes)
        if self.form.values.get("ontology") != before.get("ontology"):
            await self._list_classes()
        if self.form.values != before:
            self._show_preview(None, NO_CLASS)
            self._handle_selection_change()
        elif "graph_query" in before:  # its file may have been edited
            self._show_preview(None, NO_CLASS)
            await self._run_and_show_error(self._split() if was_in_use else self._load_preview())

    @background_task
    async def action_pick_class(self) -> None:
        address = self.require_source().address
        ontology = tuple(self.form.values.get("ontology", ()))
        classes = await self.queue.call("Counting instances", data.count_classes, address, ontology)
        picker = Picker("Class", classes, "No class has instances.", filter_column_count=1)
        if row := await self.app.push_screen_wait(picker):
            self.form.update_values(root_class=strip_label(row[0]))
            self._handle_selection_change()

    def action_find(self) -> None:
        self.query_one(FilterableGrid).box.focus()

    @on(Input.Submitted, "#root_class, #depth")
    @on(Input.Blurred, "#root_class, #depth")
    @on(Checkbox.Changed)
    def _handle_selection_change(self) -> None:
        selection = self.form.values
        source = self.app.source
        self.form.fill(selection)
        if not self.app.split:
            self.app.graph_input = self._get_current_input()
        can_preview = source and (source.named_graphs or self.form.defines_graphs)
        if can_preview and not (self.preview and self.preview.selection == selection):
            self._update_preview()

    @background_task
    async def _update_preview(self) -> None:
        await self._run_and_show_error(self._load_preview())

    async def _load_preview(self) -> data.Preview:
        address = self.require_source().address
        selection = self.form.values
        if self.preview and self.preview.selection == selection:
            return self.preview
        self._show_description(create_content("Counting…", "dim"))
        try:
            preview = await self.queue.call("Counting the graphs", data.create_preview, address, selection)
        except OperationCancelledError, JobError:
            self._show_preview(None, create_content("No preview.", "dim"))
            raise
        self._show_preview(preview, _describe_preview(preview))
        return preview

    async def _split(self) -> None:
        source = self.require_source()
        preview = await self._load_preview()
        file = self.app.create_scratch_file()
        await self.queue.call("Splitting", data.save_split, source.address, preview.selection, file)
        self.app.graph = self.query_one(FilterableGrid).grid.current or preview.graphs.rows[0]
        self.app.graph_input = data.GraphInput(source, Selection(**preview.selection), file)
        self.app.split = data.Split(source, preview, file)
        self._show_state()

    def _show_preview(self, preview: data.Preview | None, description: Content) -> None:
        self.preview = preview
        self._show_description(description)
        self.query_one(FilterableGrid).show(preview.graphs if preview else Table())
        if preview is None:
            self.query_one("#triples", Grid).show(Table())
            set_caption(self.query_one("#triples"), "Triples")
        self._show_state()

    def _show_state(self) -> None:
        state = Content.styled("✓ In use. Next: F4 Run", "$success")
        if not self._is_split:
            state = Content.styled("Preview. Ctrl+R splits" if self.preview else "", "$warning")
        self.query_one("#split-state", Static).update(state)
        set_caption(
            self.query_one(FilterableGrid),
            "Graphs (preview)" if self.preview and not self._is_split else "Graphs",
        )

    @property
    def _is_split(self) -> bool:
        split = self.app.split
        return bool(split and self.preview and split.preview.selection == self.preview.selection)

    def _show_description(self, description: Content) -> None:
        self.query_one("#preview", Static).update(description)

    @on(Tree.NodeExpanded)
    def _handle_node_expansion(self, event: Tree.NodeExpanded[Entry]) -> None:
        if not event.node.children:
            self._load_branch(event.node, 0)

    @on(Tree.NodeSelected)
    def _handle_node_selection(self, event: Tree.NodeSelected[Entry]) -> None:
        node = event.node
        entry = event.node.data
        assert entry
        if entry.kind == "more":
            self._load_branch(node.parent, entry.start)
        elif entry.branch is None:
            node.toggle()
        elif entry.kind == "graph":
            self._load_triples(entry.branch.name, data.read_named_graph, entry.branch.term)
        else:
            self.form.update_values(root_class=strip_label(entry.branch.name))
            self._handle_selection_change()

    @concurrent_background_task
    async def _load_branch(self, node: TreeNode[Entry], start: int) -> None:
        await self._read_branch(node, start)

    async def _read_branch(self, node: TreeNode[Entry], start: int) -> None:
        address = self.require_source().address
        entry = node.data
        assert entry
        if entry.kind == "graph":
            page = await self.queue.call("Listing named graphs", data.list_named_graphs, address, start)
        else:
            parent = entry.branch and entry.branch.term
            ontology = tuple(self.form.values.get("ontology", ()))
            page = await self.queue.call(
                "Counting instances", data.list_classes, address, parent, start, ontology
            )
        self.query_one(Catalog).fill(node, start, *page)

    @on(Grid.Moved, "#graphs Grid")
    def _show_graph_triples(self, event: Grid.Moved) -> None:
        if self.preview:
            self._load_triples(event.row[0], data.read_triples, self.preview.selection, event.row[-1])
        if self._is_split:
            self.app.graph = event.row

    @on(Grid.Selected, "#graphs Grid")
    def _focus_triples(self, event: Grid.Selected) -> None:
        event.stop()
        self.query_one("#triples").focus()

    @background_task
    async def _load_triples(self, name: str, job: Any, *args: Any) -> None:
        table, total = await self.queue.call("Reading triples", job, self.require_source().address, *args)
        grid = self.query_one("#triples", Grid)
        grid.show(table)
        truncation_note = f"the first {len(table.rows):,} of " if len(table.rows) < total else ""
        set_caption(grid, name, truncation_note + format_count(total, "triple"))


def _describe_preview(preview: data.Preview) -> Content:
    stats = preview.stats
    max_count = max(preview.histogram)
    bars = "".join(BARS[math.ceil(count * (len(BARS) - 1) / max_count)] for count in preview.histogram)
    mean = format_number(stats["mean_triples"], decimals=0)
    shared = format_number(stats["mean_intersection"], decimals=1)
    return Content.assemble(
        (format_count(int(stats["graphs"]), "graph"), "bold"),
        f" of {mean} triples on average\n",
        (f"{stats['min_triples']:,} ", "dim"),
        (bars, "$primary"),
        (f" {stats['max_triples']:,} triples", "dim"),
        (f"\nTwo graphs share {shared} triples on average", "dim"),
    )
