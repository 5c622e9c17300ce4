"""Holds the state that the tabs share, in a base class of the app, so that tabs need not import the app."""

from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from textual.app import App
from textual.reactive import var

from kgstore.commands.base.technique_options import DEFAULT_TECHNIQUES

from .cells import Row
from .job_queues import JobQueue
from .jobs import runs, techniques
from .jobs.data import GraphInput, SourceOverview, Split
from .jobs.techniques import TechniqueChoice
from .preferences import Preferences
from .tasks import background_task, show_message
from .widgets.messages import MessageLine

RUN_GRACE_SECONDS = 3.0


class SharedStateApp(App[None]):
    """jobs: the number of processes for a run."""

    tab: var[str] = var("data", init=False, always_update=True)
    """The id of the tab in view."""
    source: var[SourceOverview | None] = var(None, init=False)
    split: var[Split | None] = var(None, init=False)
    graph: var[Row | None] = var(None, init=False)
    """The chosen row of the split's graphs."""
    graph_input: var[GraphInput | None] = var(None, init=False)
    """The split, or until there is one, the source with the selection that is typed in Data."""
    finished_run: var[Path | None] = var(None, init=False)
    """The directory of the run in Results, once it has all its trials."""
    recommended: var[dict[str, TechniqueChoice]] = var(dict, init=False)
    """By question, what that run recommends, if it was made on these graphs."""
    components: var[runs.ComponentIndex | None] = var(None, init=False)

    def __init__(self, jobs: int | None) -> None:
        super().__init__()
        self.jobs = jobs
        self.preferences = Preferences.load()
        self.run_files: list[str] = []
        """The scripts that are checked as experiments, and the ground truth files."""
        self.vector_file: str | None = None
        """The vectors for `kg:distance` in queries."""
        self.message_line = MessageLine()
        self.queues: list[JobQueue] = []
        self.run_queue = self.create_queue(RUN_GRACE_SECONDS)
        self.files_queue = self.create_queue()
        """For quick jobs on settings and run directories, which must not wait for a run."""
        self.source_queue = self.create_queue()
        """The Data tab's queue, whose process has the source open."""
        self.scratch_directory = TemporaryDirectory(prefix="kgstore-")

    def create_queue(self, grace_seconds: float = 0) -> JobQueue:
        self.queues.append(JobQueue(lambda warning: show_message(self, warning, "warning"), grace_seconds))
        return self.queues[-1]

    def create_scratch_file(self) -> Path:
        return Path(self.scratch_directory.name, uuid4().hex)

    def action_show(self, name: str) -> None:
        self.tab = name

    @property
    def input_files(self) -> list[str]:
        """The paths that no output may replace."""
        files = [*(self.graph_input.files if self.graph_input else ()), *self.run_files]
        return [*files, self.vector_file] if self.vector_file else files

    def get_technique(self, question: str) -> TechniqueChoice:
        """Return the recommended technique for `question`, or else the CLI's default."""
        return self.recommended.get(question) or TechniqueChoice(DEFAULT_TECHNIQUES[question])

    def watch_finished_run(self) -> None:
        self._read_recommended()

    def watch_graph_input(self) -> None:
        self._read_recommended()

    @background_task
    async def _read_recommended(self) -> None:
        choices = {}
        if self.finished_run and self.graph_input:
            graphs = self.graph_input.source.location, self.graph_input.selection
            choices = await self.files_queue.call(
                "Reading the run", techniques.read_recommendations, self.finished_run, *graphs
            )
        self.recommended = choices

    @background_task
    async def load_components(self) -> None:
        await self.fetch_components()

    async def fetch_components(self) -> runs.ComponentIndex:
        if self.components is None:
            components = await self.files_queue.call("Finding techniques", runs.read_components)
            self.components = self.components or components
        return self.components
