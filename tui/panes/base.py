"""The base class of the tabs, with their shared pickers and prompts."""

import asyncio
import os
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from textual.containers import Vertical
from textual.widget import Widget
from textual.widgets import Button

from kgstore.commands.base.options import OptionSpec
from kgstore.io.outputs import check_outputs
from kgstore.rdf.term_formatter import strip_label

from ..cells import Row, StyledText, Table, truncate_start
from ..dialogs.actions import Action
from ..dialogs.common import ConfirmDialog, ExplainedPicker, Explanation, PathPrompt, Picker, Prompt
from ..fields import Values
from ..job_queues import JobQueue, OperationCancelledError
from ..jobs import data, runs
from ..jobs.data import GraphInput, SourceOverview, Split
from ..jobs.techniques import TechniqueChoice
from ..jobs.worker import JobError
from ..shared_state import SharedStateApp
from ..tasks import show_message
from ..widgets.text import create_content

MAX_LABEL_LENGTH = 20


class Pane(Vertical):
    """A tab. Its bindings with a tooltip also appear in the help and the command palette."""

    TITLE: ClassVar[str]
    KEY: ClassVar[str]
    HELP: ClassVar[str]
    FOCUS_SELECTOR: ClassVar[str]
    """The selector of the widget that gets the focus first."""
    app: SharedStateApp
    question = "similarity"
    """The question whose recommended technique the tab offers first."""

    def __init__(self, queue: JobQueue) -> None:
        super().__init__(id=self.TITLE.lower())
        self.queue = queue

    def handle_activation(self) -> None:
        """Update the tab when it becomes visible."""

    def get_cancellable_queues(self) -> list[JobQueue]:
        """Return the queues that Esc cancels."""
        return [self.queue]

    def list_actions(self) -> list[Action]:
        return [
            action._replace(command=self.format_action_command(action.name))
            for action in list_bound_actions(self, self.TITLE)
        ]

    def format_action_command(self, action: str) -> str:
        """Return the command line that is equivalent to `action`, or "" if there is none."""
        return ""

    def copy_command(self, command: str) -> None:
        if command:
            self.app.copy_to_clipboard(command)
            show_message(self, "Copied the command.")

    async def on_button_pressed(self, event: Button.Pressed) -> None:
        self.app.message_line.clear()
        await self.run_action(str(event.button.name))

    def require_source(self) -> SourceOverview:
        return self.require_graph_input().source

    def require_graph_input(self) -> GraphInput:
        if self.app.graph_input is None:
            raise JobError("Open a source first, with Ctrl+O.")
        return self.app.graph_input

    def require_split(self) -> Split:
        if self.app.split is None:
            raise JobError("There are no graphs yet. In Data (F2), pick a class and split.")
        return self.app.split

    async def choose_graph(self) -> None:
        if row := await self._select_graph():
            self.app.graph = row

    async def prompt_output_path(
        self, title: str, explanation: str, suggested: str, *, replaceable: Collection[str] = ()
    ) -> Path:
        """Prompt for a file to write. An input is refused, and another existing file needs confirmation.

        replaceable: scripts that may be replaced although they are experiments.
        """
        suffix = Path(suggested).suffix
        inputs = [file for file in self.app.input_files if file not in replaceable]

        def add_suffix(input_text: str) -> Path:
            return Path(input_text if input_text.lower().endswith(suffix) else input_text + suffix)

        async def validate(input_text: str) -> None:
            await self.app.files_queue.call(
                "Checking the path", check_outputs, [add_suffix(input_text)], inputs
            )

        input_text = await self.app.push_screen_wait(PathPrompt(title, explanation, suggested, validate))
        if not input_text:
            raise OperationCancelledError
        await self.confirm_overwrite([str(add_suffix(input_text))])
        return add_suffix(input_text)

    async def confirm_overwrite(self, paths: Collection[str]) -> None:
        if existing := [path for path in paths if await asyncio.to_thread(os.path.lexists, path)]:
            question = f"{' and '.join(existing)} {'exist' if existing[1:] else 'exists'} already."
            if not await self.app.push_screen_wait(ConfirmDialog("Replace", question)):
                raise OperationCancelledError

    async def pick_value(self, field: OptionSpec, values: Values) -> Any:
        """Prompt for a value of `field` from the source's contents or the installed components."""
        if field.kind == "technique":
            choice = await self.select_technique()
            # All that are compared get the same graphs.
            return TechniqueChoice(choice.name, choice.params) if choice and field.is_repeatable else choice
        if field.kind == "parameters":
            return await self._edit_parameter(values["technique"])
        if field.kind == "graph":
            row = await self._select_graph()
        elif field.kind == "experiment":
            row = await self._select_experiment()
        else:
            address = self.require_source().address
            counts = await self.app.source_queue.call("Counting predicates", data.count_predicates, address)
            row = await self.app.push_screen_wait(
                Picker(field.label, Table(["predicate", "triples"], counts))
            )
        return row and strip_label(row[0])

    async def select_technique(self) -> TechniqueChoice | None:
        """Prompt for a technique, with the recommended ones first."""
        components = await self.app.fetch_components()
        first = self.app.get_technique(self.question)
        choices = dict.fromkeys(
            [first, *self.app.recommended.values(), *map(TechniqueChoice, components.techniques)]
        )
        rows = [
            (
                choice.name,
                StyledText(f"★ recommended for {choice.recommended}", "good")
                if choice.recommended
                else components.techniques[choice.name].summary,
                choice,
            )
            for choice in choices
        ]
        picker = ExplainedPicker(
            "Technique",
            Table(["", ""], rows),
            lambda row: self.explain_technique(row[-1]),
            filter_column_count=1,
        )
        row = await self.app.push_screen_wait(picker)
        return row[-1] if row else None

    def explain_technique(self, choice: TechniqueChoice) -> Explanation:
        description = self.app.components.techniques.get(choice.name) if self.app.components else None
        tested = [
            choice.params_text,
            "types only" if choice.types_only else "",
            *(f"no {predicate}" for predicate in choice.exclude),
        ]
        return choice.name, [
            *(description.parts[:1] if description else ()),
            (f"Recommended for {choice.recommended}", choice.reasons),
            ("With", ", ".join(filter(None, tested))),
            *(description.parts[1:] if description else ()),
        ]

    async def _select_graph(self) -> Row | None:
        return await self.app.push_screen_wait(
            Picker("Graph", self.require_split().preview.graphs, filter_column_count=1)
        )

    async def _select_experiment(self) -> Row | None:
        components = await self.app.fetch_components()
        known = components.experiments | components.scripts
        rows = [
            (name, description.summary, description)
            for name, description in known.items()
            if name != "retrieval"
        ]
        return await self.app.push_screen_wait(
            ExplainedPicker(
                "Experiment",
                Table(["", ""], rows),
                lambda row: (row[0], row[-1].parts),
                filter_column_count=1,
            )
        )

    async def _edit_parameter(self, choice: TechniqueChoice) -> TechniqueChoice | None:
        current_values = dict(choice.params)
        parameters = (await self.app.fetch_components()).parameters[choice.name]
        rows = [(name, current_values.get(name, default), meaning) for name, default, meaning in parameters]
        table = Table(["parameter", "value", "meaning"], rows)
        row = await self.app.push_screen_wait(
            Picker(f"Parameters of {choice.name}", table, filter_column_count=1)
        )
        if not row:
            return None
        name, value, meaning = row
        validate = partial(
            self.app.files_queue.call, "Checking the value", runs.parse_parameter, choice.name, name
        )
        explanation = f"{meaning}\nLeave it empty for the default."
        input_text = await self.app.push_screen_wait(
            Prompt(f"{choice.name}.{name}", explanation, str(value), validate)
        )
        return (
            None
            if input_text is None
            else choice.replace_param(name, await validate(input_text) if input_text else None)
        )


def list_bound_actions(owner: Any, tab: str = "") -> list[Action]:
    """List the key bindings of `owner`, a tab or the app, that have a tooltip."""
    return [
        Action(tab, binding.tooltip, binding.key.title() if binding.key[1:] else binding.key, binding.action)
        for binding in owner.BINDINGS
        if binding.tooltip
    ]


def create_button(label: str, action: str, *, primary: bool = False, id: str | None = None) -> Button:
    return Button(label, "primary" if primary else "default", name=action, id=id, compact=True)


def set_button_label(widget: Widget, text: str, max_length: int = MAX_LABEL_LENGTH) -> None:
    """Set a button's label, truncated at its start to `max_length` characters."""
    assert isinstance(widget, Button)
    widget.label = create_content(truncate_start(text, max_length))
    widget.refresh(layout=True)
