"""The dialog that prompts for a source, and stays open until the source has been read."""

from collections.abc import Awaitable, Callable, Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Button, Static

from kgstore._utils.urls import redact_url
from kgstore.commands.base.display_options import DisplayOptions
from kgstore.commands.base.source_options import GraphOptions
from kgstore.errors import UsageError

from ..cells import Row, StyledText
from ..fields import LENIENT_FIELD, READ_FIELDS, Values, drop_empty
from ..job_queues import JobQueue
from ..jobs.data import DEMO, SourceAddress, SourceOverview
from ..jobs.worker import JobError, create_job_error
from ..tasks import background_task
from ..widgets.checklist import TextCheckbox
from ..widgets.paths import PathBox
from ..widgets.status import StatusLine
from .common import Dialog
from .forms import FormDialog

INTRODUCTION = (
    "[b $primary]kgstore[/] shows which whole-graph embedding suits your knowledge graph.\n"
    "[dim]Name an RDF file, a directory, an Oxigraph store or a SPARQL endpoint.[/]"
)


class OpenDialog(Dialog[SourceOverview]):
    """read: opens a source in `queue`.

    failed: a source that could not be opened, and why.
    """

    KEY_HINTS = "Tab completes · Enter opens · F7 options · Esc closes"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("f7", "options", priority=True),
        Binding("escape", "close"),
    ]

    def __init__(
        self,
        queue: JobQueue,
        read: Callable[[SourceAddress], Awaitable[SourceOverview]],
        recent: Sequence[str],
        failed: tuple[SourceAddress, JobError] | None = None,
    ) -> None:
        super().__init__("Open")
        self._queue = queue
        self._read = read
        self._recent = recent
        self._failed = failed
        self._options: Values = dict(failed[0].options) if failed else {}
        self._options["language"] = failed[0].language if failed else None
        self._options["context"] = [f"{iri}={file}" for iri, file in self._options.get("context", {}).items()]
        self._lenient = TextCheckbox(LENIENT_FIELD.label, value=bool(self._options.pop("lenient", False)))
        self._is_opening = False
        input_text = redact_url(failed[0].source) if failed else ""
        self.paths = PathBox(input_text, "data.ttl, a directory, or https://…", self._list_suggestions)
        self.paths.box.select_on_focus = False

    def compose_body(self) -> ComposeResult:
        yield Static(INTRODUCTION, classes="explanation")
        yield self.paths
        with Horizontal(classes="row"):
            yield self._lenient
            yield Static(classes="gap")
            yield Button("Try the demo", "primary", compact=True)
        yield StatusLine(lambda: [(self._queue, True)] if self._is_opening else [])

    def on_mount(self) -> None:
        if self._failed:
            self.message_line.show(str(self._failed[1]))

    def _list_suggestions(self, input_text: str) -> list[Row]:
        first = (input_text, StyledText("open this", "good"), input_text)
        if not input_text:
            first = (DEMO, StyledText("a sample KG of 60 recipes", "good"), DEMO)
        recent = [
            source for source in self._recent if input_text.lower() in source.lower() and source != input_text
        ]
        return [first, *((source, StyledText("recent", "fair"), source) for source in recent)]

    def on_path_box_chosen(self, event: PathBox.Chosen) -> None:
        is_file_named_demo = event.path == DEMO and self.paths.grid.row
        self._open(f"./{DEMO}" if is_file_named_demo else event.path)

    def on_button_pressed(self) -> None:
        self._open(DEMO)

    @background_task
    async def _open(self, source: str) -> None:
        if self._is_opening:
            self._queue.cancel()
        self._is_opening = True
        self.message_line.clear()
        try:
            self.dismiss_once(await self._read(self._create_address(source)))
        except JobError as error:
            self.message_line.show(str(error))
        self._is_opening = False

    def _create_address(self, source: str) -> SourceAddress:
        options = drop_empty(self._options | {"lenient": self._lenient.value or None})
        try:
            language = DisplayOptions(language=options.pop("language", None)).language
            return SourceAddress(source, GraphOptions(source=source, **options).get_read_keywords(), language)
        except UsageError as error:
            raise create_job_error(error) from error

    @background_task
    async def action_options(self) -> None:
        await self.app.push_screen_wait(FormDialog("How to read the source", READ_FIELDS, self._options))

    def action_close(self) -> None:
        """Cancel the read in progress, or close the dialog if there is none."""
        if self._is_opening:
            self._is_opening = False
            self._queue.cancel()
        else:
            self.dismiss_once(None)

    def on_unmount(self) -> None:
        if self._is_opening:
            self._queue.cancel()
