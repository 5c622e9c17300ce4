"""The Use tab: runs the commands of `kgstore.commands`, from exporting vectors to predicting labels."""

from typing import ClassVar

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.style import Style
from textual.widgets import Static

from kgstore._utils.formatting import format_count
from kgstore.commands import find_commands
from kgstore.commands.base.command_spec import CommandSpec
from kgstore.messages import Option

from ..cells import Row, Table, format_cell
from ..commands import create_option_values, format_form_command
from ..dialogs.actions import Action
from ..dialogs.forms import Form, explain_field
from ..fields import Values, drop_empty, list_form_fields
from ..job_queues import JobQueue, OperationCancelledError
from ..jobs.data import GraphInput
from ..jobs.messages import render_for_ui
from ..jobs.use import CommandOutput, execute_command, validate_options
from ..jobs.worker import JobError
from ..tasks import background_task, show_message
from ..widgets.command import CommandBox
from ..widgets.detail import DetailPanel
from ..widgets.filterable_grid import FilterableGrid
from ..widgets.grid import Grid
from ..widgets.text import create_content, set_caption
from .base import Pane

VECTOR_FILES = ("vectors.parquet", "vectors.npz")
"""The suggested file name for vectors of a fixed width, and for those that are too wide for a table."""
LONG_CELL_LENGTH = 30
"""A longer cell of the row under the cursor is repeated in full under the table."""


class UsePane(Pane):
    TITLE = "Use"
    KEY = "f9"
    FOCUS_SELECTOR = "#commands"
    HELP = (
        "Choose what to do on the left, and press Enter for its settings. There, Enter sets a value and Del "
        "clears it. Ctrl+R runs. After a run on these graphs, the technique is the recommended one.\n\n"
        "The command gives the same result on the command line. In a result, type to filter the table."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+r", "execute", "Run", tooltip="Run what is chosen"),
        Binding("f7", "next_table", "Result", tooltip="Show the result, or its next table"),
        Binding("f8", "copy", "Copy command", tooltip="Copy the equivalent command"),
        Binding("escape", "back", "Back", show=False),
    ]

    def __init__(self, queue: JobQueue) -> None:
        super().__init__(queue)
        self.commands = [command for command in find_commands().values() if command.title]
        self.command_list = Grid(fixed_column_count=1, id="commands", classes="panel")
        self.form = Form(self.pick_value, id="settings", classes="panel")
        self.detail = DetailPanel()
        self.table = FilterableGrid("Nothing to list.", filter_column_count=None)
        self.command_box = CommandBox()
        self.outputs: dict[str, CommandOutput] = {}
        """The last result of each command, by its name."""
        self._fields = {command.name: list_form_fields(command) for command in self.commands}
        self._values = {
            name: {field.name: field.initial for field in fields} for name, fields in self._fields.items()
        }
        self._table_index = 0
        self._running_title: str | None = None

    @property
    def command(self) -> CommandSpec:
        return self.commands[self.command_list.row]

    def compose(self) -> ComposeResult:
        with Vertical(id="command-setup"):
            with Horizontal(id="choices"):
                yield self.command_list
                yield self.form
            with Horizontal(id="about"):
                yield self.detail
                yield self.command_box
        with Vertical(id="output", classes="panel"):
            yield Static(id="headline")
            yield Static(id="tables")
            yield self.table
            yield Static(id="long-cells")

    def on_mount(self) -> None:
        set_caption(self.command_list, "What to do")
        self._apply_recommendation()
        self.command_list.show(Table([""], [(command.title,) for command in self.commands]))
        self.watch(self.app, "recommended", self._apply_recommendation, init=False)
        for name in ("graph_input", "components"):
            self.watch(self.app, name, self._show_settings, init=False)

    def handle_activation(self) -> None:
        self.app.load_components()

    def list_actions(self) -> list[Action]:
        command_actions = [
            Action(
                self.TITLE,
                command.title,
                "",
                f"choose({index})",
                command.help,
                self._format_command(command),
            )
            for index, command in enumerate(self.commands)
        ]
        return [*command_actions, *super().list_actions()]

    def format_action_command(self, action: str) -> str:
        return self._format_command(self.command) if action in ("execute", "copy") else ""

    def _format_command(self, command: CommandSpec) -> str:
        values = self._values[command.name]
        required = [
            field for field in self._fields[command.name] if field.is_required and not values[field.name]
        ]
        placeholders = {
            field.name: [field.name.upper()] if field.is_repeatable else field.name.upper()
            for field in required
        }
        return format_form_command(command, self.app.graph_input, values | placeholders)

    def _apply_recommendation(self) -> None:
        for name, fields in self._fields.items():
            if fields and fields[0].kind == "technique":
                self._values[name]["technique"] = self.app.get_technique(fields[0].question)
        self._show_settings()

    @on(Grid.Moved, "#commands")
    def _show_command(self) -> None:
        self.question = next((field.question for field in self._fields[self.command.name]), "similarity")
        self._show_settings()
        self._show_output()

    @on(Form.Changed)
    def _show_settings(self) -> None:
        export = self._values["embed"]
        if self.app.components and export["out"] in VECTOR_FILES:
            export["out"] = VECTOR_FILES[
                export["technique"].name in self.app.components.variable_width_techniques
            ]
        self.form.fill(self._fields[self.command.name], self._values[self.command.name])
        set_caption(self.form, self.command.title, "Enter sets · Del clears · Ctrl+R runs")
        self.command_box.show(self._format_command(self.command))
        self._explain()

    @on(Grid.Moved, "#settings")
    def _explain(self) -> None:
        field = self.form.field
        values = self.form.values
        if not (field and self.form.has_focus):
            self.detail.explain(self.command.title, ("", self.command.help))
        elif field.name == "technique" and not values.get("model"):
            title, parts = self.explain_technique(values["technique"])
            self.detail.explain(title, *parts)
        else:
            self.detail.explain(field.label, *explain_field(field))

    def on_descendant_focus(self) -> None:
        self._explain()

    @on(Grid.Selected, "#commands")
    def _open_command(self, event: Grid.Selected) -> None:
        event.stop()
        if self._fields[self.command.name]:
            self.form.focus()
        else:
            self.action_execute()

    def action_choose(self, index: int) -> None:
        self.remove_class("-has-output")
        self.command_list.move_to(index)
        (self.form if self._fields[self.command.name] else self.command_list).focus()

    @background_task
    async def action_execute(self) -> None:
        await self._check_and_start(self.command, drop_empty(self._values[self.command.name]))

    async def _check_and_start(self, command: CommandSpec, values: Values) -> None:
        graph_input = self.require_graph_input()
        if self._running_title:
            raise JobError(f"“{self._running_title}” is still running. Esc cancels it.")
        if missing := [
            field for field in self._fields[command.name] if field.is_required and field.name not in values
        ]:
            self._focus_field(self._fields[command.name].index(missing[0]))
            raise JobError(f"Set “{missing[0].label}” first.")
        values = create_option_values(command, graph_input, values)
        for name in values.keys() - command.option_specs.keys():
            raise JobError(render_for_ui(t"“{command.title}” cannot be used with {Option(name)}."))
        await self.app.files_queue.call(
            "Checking the paths", validate_options, command.name, values, self.app.input_files
        )
        if "update" not in values:
            await self.confirm_overwrite(command.options_type(**values).get_values("output"))
        self._running_title = command.title
        self._run(command, graph_input, values)

    @background_task
    async def _run(self, command: CommandSpec, graph_input: GraphInput, values: Values) -> None:
        self.outputs.pop(command.name, None)
        self._show_output()
        try:
            output = await self.queue.call(command.title, execute_command, command.name, values, graph_input)
        except OperationCancelledError:
            show_message(self, f"“{command.title}” was cancelled.", "warning")
            return
        finally:
            self._running_title = None
            self._show_output()
        self.outputs[command.name] = output
        if command.name == "evaluate" and "save_model" in values:
            self._values["predict"]["model"] = values["save_model"]
        if command is self.command and self.display and self.screen.is_active:
            self._focus_output()
        else:
            self._show_output()
            show_message(self, f"“{command.title}” has finished. In Use (F9), F7 shows its result.")

    @background_task
    async def action_next_table(self) -> None:
        if self.command.name not in self.outputs:
            raise JobError(f"“{self.command.title}” has no result yet. Ctrl+R runs it.")
        self._focus_output(self._table_index + 1 if self.table.has_focus_within else self._table_index)

    @on(events.Click, "#tables")
    def _handle_title_click(self, event: events.Click) -> None:
        if "table" in event.style.meta:
            self._focus_output(event.style.meta["table"])

    def _focus_output(self, table_index: int = 0) -> None:
        self._show_output(table_index)
        if self.outputs[self.command.name].tables:
            self.add_class("-has-output")
            self.table.box.focus()
        else:
            show_message(self, self.outputs[self.command.name].headline)

    def _show_output(self, table_index: int = 0) -> None:
        is_running = self._running_title == self.command.title
        output = self.outputs.get(self.command.name) or CommandOutput(
            "Running…" if is_running else "Ctrl+R runs it."
        )
        titles = list(output.tables)
        self._table_index = table_index % len(titles) if titles else 0
        tabs = (
            create_content(
                f" {title} ", "bold reverse $primary" if index == self._table_index else ""
            ).stylize(Style.from_meta({"table": index}))
            for index, title in enumerate(titles)
        )
        self.query_one("#headline", Static).update(create_content(output.headline))
        self.query_one("#tables", Static).update(Content(" ").join(tabs))
        table = output.tables[titles[self._table_index]] if titles else Table()
        self.table.start(table)
        self.table.display = bool(titles)
        self.query_one("#long-cells").display = any(map(_get_long_text, table.rows[:100]))
        keys = [
            format_count(len(table.rows), "row"),
            *(["F7 next table"] if titles[1:] else []),
            "Esc goes back",
        ]
        set_caption(
            self.query_one("#output"), f"Result · {self.command.title}", " · ".join(keys) if titles else ""
        )
        if not titles and self.has_class("-has-output"):
            self._focus_field(self.form.row)

    @on(Grid.Moved, "#output Grid")
    def _show_long_cells(self, event: Grid.Moved) -> None:
        self.query_one("#long-cells", Static).update(create_content(_get_long_text(event.row)), layout=False)

    def _focus_field(self, index: int) -> None:
        self.action_choose(self.command_list.row)
        self.form.move_to(index)

    def action_back(self) -> None:
        """Cancel the running command, or else return to the command list."""
        self.workers.cancel_group(self, "action_execute")  # while it still checks the paths
        if self._running_title:
            self.queue.cancel()
        else:
            self.remove_class("-has-output")
            self.command_list.focus()

    def action_copy(self) -> None:
        self.copy_command(self._format_command(self.command))


def _get_long_text(row: Row) -> str:
    return " · ".join(text for text in map(format_cell, row) if len(text) > LONG_CELL_LENGTH)
