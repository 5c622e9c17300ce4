"""The Run tab: edits the settings of a benchmark and starts it."""

import re
import shlex
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.events import DescendantFocus
from textual.message import Message
from textual.widgets import Checkbox, Input, Label

from kgstore._utils.formatting import format_count
from kgstore._utils.options import format_cli_value

from .. import commands
from ..cells import StyledText, Table
from ..dialogs.common import PathPrompt, Prompt, parse_integer
from ..dialogs.forms import FormDialog
from ..fields import GROUND_TRUTH_FIELDS, Values, drop_empty
from ..job_queues import JobQueue
from ..jobs import runs
from ..jobs.data import GraphInput
from ..jobs.techniques import TechniqueChoice
from ..jobs.worker import JobError
from ..tasks import background_task, show_message
from ..widgets.checklist import Checklist, TextCheckbox
from ..widgets.command import CommandBox
from ..widgets.detail import DetailPanel
from ..widgets.grid import Grid
from ..widgets.text import set_caption
from .base import Pane, create_button

CONTROL_HELP = {
    "lengths": "The numbers of graphs in a series, such as 10,100. A longer series takes smaller steps.",
    "repeats": "The series for each experiment and length. More repeats give narrower intervals.",
    "seed": "Fixes every random choice, so that a run can be repeated.",
    "infer": "Adds entailed types and super-properties before embedding.",
    "truth": "Your rated pairs or labels. The verdict on similarity then rests on those.",
}
GROUND_TRUTH_FIELD_BY_EXPERIMENT = {"pairs": "pairs", "neighbours": "labels"}
"""The form field that each supervised experiment needs."""


class RunPane(Pane):
    TITLE = "Run"
    KEY = "f4"
    FOCUS_SELECTOR = "#techniques"
    HELP = (
        "Most experiments change a graph step by step, and a good technique finds it farther away each time. "
        "In retrieval, it must find a graph again from a damaged copy. "
        "In a list, Space ticks, and a ticks all or none. Enter on a parameter sets it; "
        "separate several values by commas to try each. Lengths are the numbers of graphs in a series.\n\n"
        "With your own truth (Ctrl+G), rated pairs or labels, the verdict on similarity rests on that.\n\n"
        "Scores fill in under Results. Finished trials are kept in runs/, so the same settings resume a "
        "cancelled run, here or on the command line."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+r", "start", "Start", tooltip="Start the run, or resume it"),
        Binding("ctrl+g", "truth", "Truth", tooltip="Give your own truth: pairs or labels"),
        Binding("ctrl+s", "save", "Save", tooltip="Save the settings for kgstore run"),
        Binding("f7", "add_script", "Script", tooltip="Add a .ru file as an experiment"),
        Binding("f8", "copy", "Copy", tooltip="Copy the equivalent command"),
    ]

    @dataclass
    class StartRequested(Message):
        graph_input: GraphInput
        settings: dict[str, Any]

    def __init__(self, queue: JobQueue) -> None:
        super().__init__(queue)
        self.techniques = Checklist(id="techniques", classes="panel")
        self.experiments = Checklist(id="experiments", classes="panel")
        self.parameters = Grid("No parameters.", fixed_column_count=2, id="parameters", classes="panel")
        self.detail = DetailPanel()
        self.command_box = CommandBox()
        self._ground_truth: Values = {}
        self._values: dict[str, dict[str, list[Any]]] = {}

    def compose(self) -> ComposeResult:
        with Horizontal(id="lists"):
            yield self.techniques
            yield self.experiments
            yield self.detail
        yield self.parameters
        with Horizontal(classes="row toolbar"):
            yield create_button("Start", "start", primary=True)
            for name, value in (("lengths", "10"), ("repeats", "3"), ("seed", "0")):
                yield Label(name.title())
                yield Input(value, id=name, compact=True)
            yield TextCheckbox("Infer", id="infer")
            yield create_button("Truth", "truth", id="truth")
        yield self.command_box

    @property
    def command(self) -> str:
        return self.command_box.command

    def on_mount(self) -> None:
        self.watch(self.app, "components", self._fill_lists)
        self.watch(self.app, "split", self._handle_settings_change)

    def handle_activation(self) -> None:
        self.app.load_components()

    def get_cancellable_queues(self) -> list[JobQueue]:
        return [self.app.run_queue]

    def format_action_command(self, action: str) -> str:
        if action == "save":
            return "kgstore run experiment.toml"
        # Until the lists are loaded, the checked entries are the command's defaults.
        input_text = {str(box.id): _split_words(box.value) for box in self.query(Input)}
        command = self.command or commands.format_command(
            "benchmark", self.app.graph_input, options=input_text
        )
        extra_flags = {"truth": " --pairs FILE --labels FILE", "add_script": " --experiment FILE.ru"}
        return (
            command
            if action == "truth" and drop_empty(self._ground_truth)
            else command + extra_flags.get(action, "")
        )

    def _fill_lists(self, components: runs.ComponentIndex | None) -> None:
        if components:
            defaults = components.techniques.keys() - components.opt_in_techniques
            self.techniques.add(components.techniques, defaults)
            self.experiments.add(components.experiments, components.experiments, first=True)
            self.experiments.add(components.scripts)

    def add_script(self, path: str) -> None:
        self.experiments.add([path], [path])

    def get_settings(self) -> dict[str, Any]:
        """Return the keys of an experiment file. `Settings` validates the values."""
        split = self.require_split()
        techniques = self.techniques.checked
        experiments = self.experiments.checked
        if not techniques or not experiments:
            raise JobError(f"Tick at least one {'experiment' if techniques else 'technique'}.")
        input_text = {box.id: box.value for box in self.query(Input)}
        lengths = _split_words(input_text["lengths"]) or [""]
        unused = [
            field for name, field in GROUND_TRUTH_FIELD_BY_EXPERIMENT.items() if name not in experiments
        ]
        unused += [] if "retrieval" in experiments else ["damage"]
        unused += ["label_column"] if "labels" in unused else []
        unused += ["features"] if "labels" in unused and "pairs" in unused else []
        params = {
            technique: {name: values if len(values) > 1 else values[0] for name, values in overrides.items()}
            for technique, overrides in self._values.items()
            if overrides and technique in techniques
        }
        return {
            "source": split.source.location,
            **split.source.address.options,
            "selection": split.preview.selection,
            "techniques": techniques,
            "experiments": experiments,
            **{name: value for name, value in drop_empty(self._ground_truth).items() if name not in unused},
            "lengths": [parse_integer("Lengths", length, 2) for length in lengths],
            "repeats": parse_integer("Repeats", input_text["repeats"]),
            "seed": parse_integer("Seed", input_text["seed"], 0),
            "infer": self.query_one(Checkbox).value,
            "params": params,
        }

    @on(Checklist.SelectedChanged)
    @on(Input.Changed)
    @on(Checkbox.Changed)
    def _handle_settings_change(self) -> None:
        for checklist, title in ((self.techniques, "Techniques"), (self.experiments, "Experiments")):
            set_caption(checklist, title, f"{len(checklist.checked)} of {checklist.option_count}")
        scripts = [name for name in self.experiments.checked if name.lower().endswith(".ru")]
        truth = [self._ground_truth.get(field.name) for field in GROUND_TRUTH_FIELDS if field.kind == "input"]
        self.app.run_files = [*scripts, *filter(None, truth)]
        if self.app.components:
            self._update_command()

    @background_task
    async def _update_command(self) -> None:
        try:
            command, trials = await self.queue.call(
                "Checking the settings",
                runs.describe_settings,
                self.get_settings(),
                self.require_split().file,
            )
        except JobError as error:
            self.command_box.show_error(str(error))
        else:
            self.command_box.show(command, format_count(trials, "trial"))

    @on(Checklist.SelectionHighlighted)
    @on(Grid.Moved, "#parameters")
    @on(DescendantFocus)
    def _explain(self) -> None:
        components = self.app.components
        technique = self.techniques.current
        if not (components and technique):
            return
        if self.experiments.has_focus and (name := self.experiments.current):
            description = (
                components.experiments | components.supervised_experiments | components.scripts
            ).get(name, components.user_script)
            self.detail.explain(name, *description.parts)
        elif self.parameters.has_focus and (row := self.parameters.current):
            self.detail.explain(
                f"{technique}.{row[0]}", ("", row[2]), ("", "Enter sets it. 1,2,3 tries each.")
            )
        elif self.screen.focused and (name := self.screen.focused.id) in CONTROL_HELP:
            self.detail.explain(str(name).title(), ("", CONTROL_HELP[str(name)]))
        else:
            title, parts = self.explain_technique(TechniqueChoice(technique))
            self.detail.explain(title, *parts)

    @on(Checklist.SelectionHighlighted, "#techniques")
    def _show_parameters(self) -> None:
        assert self.app.components and self.techniques.current
        technique = self.techniques.current
        overrides = self._values.get(technique, {})
        rows = [
            (
                name,
                StyledText(f"{_format_values(overrides[name])} (set)", "fair")
                if name in overrides
                else _format_values([default]),
                meaning,
            )
            for name, default, meaning in self.app.components.parameters[technique]
        ]
        self.parameters.show(
            Table(["parameter", "value", "meaning"], rows), keep_cursor=self.parameters.has_focus
        )
        set_caption(self.parameters, f"Parameters of {technique}", "Enter sets one")

    @on(Grid.Selected, "#parameters")
    def _handle_parameter_selection(self, event: Grid.Selected) -> None:
        event.stop()
        self._edit_parameter_grid(self.techniques.current, *event.row)

    @background_task
    async def _edit_parameter_grid(
        self, technique: str, name: str, displayed_value: str | StyledText, meaning: str
    ) -> None:
        overrides = self._values.setdefault(technique, {})
        explanation = f"{meaning}\nSeparate several values by commas. Leave it empty for the default."
        value = _format_values(overrides[name]) if name in overrides else str(displayed_value)
        validate = partial(self.queue.call, "Checking the value", runs.parse_parameter_grid, technique, name)
        input_text = await self.app.push_screen_wait(
            Prompt(f"{technique}.{name}", explanation, value, validate)
        )
        if input_text:
            overrides[name] = await validate(input_text)
        elif input_text is not None:
            overrides.pop(name, None)
        self._show_parameters()
        self._handle_settings_change()

    @background_task
    async def action_start(self) -> None:
        settings = self.get_settings()
        self.post_message(self.StartRequested(self.require_graph_input(), settings))

    @background_task
    async def action_truth(self) -> None:
        before = dict(self._ground_truth)
        await self.app.push_screen_wait(
            FormDialog("Your own truth, and limits", GROUND_TRUTH_FIELDS, self._ground_truth, self.pick_value)
        )
        for name, field in GROUND_TRUTH_FIELD_BY_EXPERIMENT.items():
            if not self._ground_truth.get(field):
                self.experiments.discard(name)
            elif self._ground_truth[field] != before.get(field):
                self.experiments.add([name], [name], first=True)
        self._handle_settings_change()

    @background_task
    async def action_save(self) -> None:
        settings = self.get_settings()
        path = await self.prompt_output_path(
            "Save the settings", "kgstore run repeats them.", "experiment.toml"
        )
        await self.queue.call("Saving", runs.save_settings, settings, path)
        show_message(self, f"Saved {path}. To run it: kgstore run {shlex.quote(str(path))}")

    @background_task
    async def action_add_script(self) -> None:
        async def validate(path: str) -> None:
            await self.queue.call("Reading the script", runs.describe_settings, {"experiments": [path]})

        if path := await self.app.push_screen_wait(
            PathPrompt("Add an experiment", "A .ru file.", "", validate)
        ):
            self.add_script(path)

    def action_copy(self) -> None:
        self.copy_command(self.command)


def _split_words(input_text: str) -> list[str]:
    return re.findall(r"[^\s,]+", input_text)


def _format_values(values: list[Any]) -> str:
    return ",".join(map(format_cli_value, values))
