"""The Textual application: six tabs, with their shared key bindings, help and status line."""

import asyncio
import gc
import signal
import sys
from collections.abc import Iterator
from typing import Any, ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static, Tab, Tabs

from kgstore._utils.formatting import format_count

from .commands import format_command
from .dialogs.actions import Action, ActionPalette
from .dialogs.common import Dialog, TextDialog, create_row_dialog
from .dialogs.open_source import OpenDialog
from .job_queues import JobQueue
from .jobs import runs
from .jobs.data import DEMO, SourceAddress, SourceOverview, Split
from .jobs.worker import JobError
from .panes.base import Pane, list_bound_actions
from .panes.data import DataPane
from .panes.explore import ExplorePane
from .panes.results import ResultsPane
from .panes.run import RunPane
from .panes.selection import format_classes
from .panes.sparql import SparqlPane
from .panes.use import UsePane
from .shared_state import SharedStateApp
from .tasks import background_task
from .themes import DARK, LIGHT
from .widgets.grid import Grid
from .widgets.status import KeyFooter, StatusLine

PANES = (DataPane, SparqlPane, RunPane, ResultsPane, ExplorePane, UsePane)
USE_GRACE_SECONDS = 1.0
CLEARING_KEYS = {"escape", "enter", "ctrl+r", "ctrl+s", "ctrl+o", "ctrl+n", *(f"f{n}" for n in range(2, 10))}
"""The keys that clear the message line."""
NAVIGATION_HELP = (
    "Tab and Shift+Tab move between panels. Enter on a table's row shows it in full. The mouse works too."
)


class KgstoreApp(SharedStateApp):
    """The terminal UI.

    address: the source to open. Without one, the app asks.
    selection: fields of a `kgstore.Selection`, for the first source that is opened.
    jobs: the number of processes for a run.
    """

    TITLE = "kgstore"
    ENABLE_COMMAND_PALETTE = False
    CSS_PATH = "app.tcss"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (120, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-short"), (34, "-tall")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        *(
            Binding(
                pane_type.KEY,
                f"show('{pane_type.TITLE.lower()}')",
                pane_type.TITLE,
                False,
                priority=True,
                tooltip=f"Go to {pane_type.TITLE}",
            )
            for pane_type in PANES
        ),
        Binding("ctrl+n", "next", "Next tab", show=False, tooltip="Go to the next tab"),
        Binding("ctrl+o", "open", "Open", show=False, tooltip="Open a file, a store or an endpoint"),
        Binding("escape", "cancel", "Cancel", show=False, tooltip="Cancel this tab's work"),
        Binding(
            "ctrl+t", "toggle_theme", "Light or dark", show=False, tooltip="Switch between light and dark"
        ),
        Binding("shift+f1", "change_theme", show=False, tooltip="Choose a theme"),
        Binding("f1", "help", "Help", tooltip="Explain this tab and its keys"),
        Binding("ctrl+q", "quit", "Quit", priority=True, tooltip="Quit; finished trials are kept"),
        Binding("ctrl+p", "palette", "Menu", priority=True, tooltip="Search every action"),
    ]

    def __init__(
        self,
        address: SourceAddress | None = None,
        selection: dict[str, Any] | None = None,
        jobs: int | None = None,
    ) -> None:
        super().__init__(jobs)
        self._address = address
        self._selection = selection or {}
        self.animation_level = "none"
        for theme in (DARK, LIGHT):
            self.register_theme(theme)
        self.theme = self.preferences.theme if self.preferences.theme in self.available_themes else DARK.name

        self.data_pane = DataPane(self.source_queue)
        self.sparql_pane = SparqlPane(self.create_queue())
        self.run_pane = RunPane(self.files_queue)
        self.results_pane = ResultsPane(self.files_queue)
        self.explore_pane = ExplorePane(self.create_queue())
        self.use_pane = UsePane(self.create_queue(USE_GRACE_SECONDS))
        self.pane: Pane = self.data_pane
        self._tabs = Tabs(*map(_create_tab, self.panes))
        self._tabs.can_focus = False
        self._status = StatusLine(self._iter_queues)
        self._status.summary = "No source is open"
        self._is_resetting = False
        self._last_focus: dict[Pane, Widget | None] = {}

    @property
    def panes(self) -> list[Pane]:
        return [getattr(self, f"{pane_type.TITLE.lower()}_pane") for pane_type in PANES]

    def compose(self) -> ComposeResult:
        with Horizontal(id="header"):
            yield Static("kgstore", id="brand")
            yield self._tabs
        for pane in self.panes:
            pane.display = pane is self.pane
            yield pane
        yield self.message_line
        yield self._status
        yield KeyFooter()

    def on_mount(self) -> None:
        if self._address:
            self.call_after_refresh(self._open_initial_source, self._address)
        else:
            self.action_open()
        if not self.is_headless:
            gc.freeze()  # drawing makes many small objects, and collecting them often slows the keys
            gc.set_threshold(4000, 1, 500)
            if sys.platform != "win32":  # a closed terminal must not leave the scratch files behind
                for number in (signal.SIGHUP, signal.SIGTERM):
                    asyncio.get_running_loop().add_signal_handler(number, self.exit)

    async def on_unmount(self) -> None:
        await asyncio.gather(*(asyncio.to_thread(queue.close) for queue in self.queues))
        self.scratch_directory.cleanup()
        self.preferences.theme = self.theme
        self.preferences.save()

    def notify(self, message: str, *, severity: str = "information", **_: Any) -> None:
        """Show `message` in the message line, since Textual's toasts cover other widgets."""
        self.message_line.show(message, severity)
        if self.screen_stack and isinstance(self.screen, Dialog):
            self.screen.message_line.show(message, severity)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key) and not event.is_forwarded and event.key in CLEARING_KEYS:
            self.message_line.clear()
            if isinstance(self.screen, Dialog):
                self.screen.message_line.clear()
        await super().on_event(event)

    def get_key_display(self, binding: Binding) -> str:
        """Capitalise function keys, as the tabs and the help do."""
        display = super().get_key_display(binding)
        return display.upper() if display[1:].isdigit() else display

    def watch_source(self) -> None:
        self._update_summary()
        if self.source:
            self.call_next(self.pane.handle_activation)

    def watch_split(self, old: Split | None, new: Split | None) -> None:
        self._update_summary()
        if old:
            self.run_worker(asyncio.to_thread(old.file.unlink))

    def watch_recommended(self) -> None:
        self._update_summary()

    def _update_summary(self) -> None:
        parts = [self.source.title] if self.source else []
        if self.split:
            parts.append(format_count(len(self.split.preview.graphs.rows), "graph"))
            parts += filter(None, [format_classes(self.split.preview.selection)])
        elif self.source:
            parts.append("not split yet")
        if self.recommended:
            parts.append(f"F9 uses {self.get_technique(list(self.recommended)[-1]).name}")
        self._status.summary = " · ".join(parts)

    def _iter_queues(self) -> Iterator[tuple[JobQueue, bool]]:
        cancellable_queues = self.pane.get_cancellable_queues()
        return ((queue, queue in cancellable_queues) for queue in [*cancellable_queues, *self.queues])

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        is_idle = len(self.screen_stack) == 1 and not self._is_resetting
        return is_idle or action not in ("show", "next", "palette", "open")

    def watch_tab(self, name: str) -> None:
        screen = self.screen_stack[0]
        self._last_focus[self.pane] = screen.focused
        previous = self.pane
        self.pane = screen.query_one(f"#{name}", Pane)
        for pane in (previous, self.pane):
            pane.display = pane is self.pane
        with self._tabs.prevent(Tabs.TabActivated):
            self._tabs.active = f"tab-{name}"
        screen.set_focus(self._last_focus.get(self.pane) or self.pane.query_one(self.pane.FOCUS_SELECTOR))
        self.pane.handle_activation()

    def on_tabs_tab_activated(self, event: Tabs.TabActivated) -> None:
        clicked = event.tabs.active.removeprefix("tab-")
        if self._is_resetting:
            event.tabs.active = f"tab-{self.tab}"
        elif clicked != self.tab:
            self.message_line.clear()
            self.action_show(clicked)

    def on_sparql_pane_script_saved(self, event: SparqlPane.ScriptSaved) -> None:
        self.run_pane.add_script(str(event.path))

    def on_sparql_pane_graph_query_saved(self, event: SparqlPane.GraphQuerySaved) -> None:
        self.action_show("data")
        self.data_pane.use_query(str(event.path))

    def on_run_pane_start_requested(self, event: RunPane.StartRequested) -> None:
        self._start_run(event)

    @background_task
    async def _start_run(self, request: RunPane.StartRequested) -> None:
        self.results_pane.start(runs.prepare_run, request.graph_input, request.settings)

    def action_next(self) -> None:
        self.action_show(str(self.panes[(self.panes.index(self.pane) + 1) % len(self.panes)].id))

    @background_task
    async def _open_initial_source(self, address: SourceAddress) -> None:
        try:
            source = await self.data_pane.read(address)
        except JobError as error:
            self.action_open((address, error))
        else:
            await self._show_source(source)

    @background_task
    async def action_open(self, failed: tuple[SourceAddress, JobError] | None = None) -> None:
        opener = OpenDialog(self.data_pane.queue, self.data_pane.read, self.preferences.recent, failed)
        if source := await self.push_screen_wait(opener):
            self.action_show("data")
            await self._show_source(source)

    async def _show_source(self, source: SourceOverview) -> None:
        if source.address.source != DEMO:
            self.preferences.add_recent_source(source.location)
        selection = {} if self.source else self._selection
        if self.source:
            self._is_resetting = True  # meanwhile, a tab may be missing
            await self._reset_tabs()
            self._is_resetting = False
            self.refresh_bindings()
        self.data_pane.start(source, selection)

    async def _reset_tabs(self) -> None:
        """Replace the tabs with new instances, except for the editor's text and a run in progress."""
        self.split = None
        self.graph = None
        self.finished_run = None
        self.vector_file = None
        self.run_files = []
        self.recommended = {}
        for old in self.panes[1:]:
            if old is self.results_pane and self.results_pane.is_run_active:
                continue
            self.workers.cancel_node(old)
            if old.queue is not self.files_queue:
                old.queue.cancel()
            new = (
                SparqlPane(old.queue, old.editor.text)
                if isinstance(old, SparqlPane)
                else type(old)(old.queue)
            )
            new.display = False
            self._last_focus.pop(old, None)
            await old.remove()
            setattr(self, f"{new.id}_pane", new)
            await self.screen_stack[0].mount(new, before=self.message_line)

    def action_cancel(self) -> None:
        for queue in self.pane.get_cancellable_queues():
            queue.cancel()

    def action_toggle_theme(self) -> None:
        self.theme = LIGHT.name if self.current_theme.dark else DARK.name

    def action_help(self) -> None:
        def format_bindings(owner: Any) -> Content:
            lines = (
                Content.assemble((f"{action.key:<9}", "bold $accent"), action.title)
                for action in list_bound_actions(owner)
            )
            return Content("\n").join(lines)

        parts = [
            Content(self.pane.HELP),
            format_bindings(self.pane),
            Content(NAVIGATION_HELP),
            format_bindings(self),
        ]
        messages = self.message_line.get_full_messages()
        self.push_screen(TextDialog(f"Help: {self.pane.TITLE}", Content("\n\n").join([*messages, *parts])))

    def action_palette(self) -> None:
        """Open the command palette, with the current tab's actions first."""
        panes = dict.fromkeys([self.pane, self.use_pane, *self.panes])
        actions = [action for pane in panes for action in pane.list_actions()]
        open_command = format_command("tui", self.graph_input)
        app_actions = [action for action in list_bound_actions(self) if action.name != "palette"]
        actions += [
            action._replace(command=open_command) if action.name == "open" else action
            for action in app_actions
        ]
        self.push_screen(ActionPalette(actions, self._run_palette_action))

    @background_task
    async def _run_palette_action(self, action: Action) -> None:
        if action.tab:
            self.action_show(action.tab.lower())
            if self.pane is self.run_pane:
                await self.fetch_components()
        await (self.pane if action.tab else self).run_action(action.name)

    def on_grid_selected(self, event: Grid.Selected) -> None:
        self.push_screen(create_row_dialog(event.grid.table.headings, event.row))


def _create_tab(pane: Pane) -> Tab:
    return Tab(Content.assemble((pane.KEY.upper(), "not bold"), f" {pane.TITLE}"), id=f"tab-{pane.id}")
