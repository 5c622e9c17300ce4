"""Turns the state of the UI into the options of a command, and into the equivalent command line."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kgstore._utils.options import format_cli_arguments, format_cli_value, format_flag
from kgstore.commands import find_commands
from kgstore.commands.base.command_spec import CommandSpec
from kgstore.commands.base.source_options import SelectionOptions

from .fields import Values, drop_empty, find_source_option
from .jobs.data import GraphInput
from .jobs.techniques import TechniqueChoice, list_techniques


def create_option_values(command: CommandSpec, graph_input: GraphInput | None, form_values: Values) -> Values:
    """Return the keywords of `command.options_type`, from the open source, its selection and the form."""
    specs = command.option_specs
    values = drop_empty(form_values)
    choices = list_techniques(values) if "technique" in values else []
    values = {name: value for name, value in values.items() if name not in ("technique", "rivals")}
    if choices and "model" not in values:
        graph_input = graph_input and graph_input.apply_choice(choices[0])
        spec = next(spec for spec in specs.values() if spec.kind == "technique")
        names = [choice.name for choice in choices]
        params = [
            f"{choice.name}.{name}={format_cli_value(value)}"
            for choice in choices
            for name, value in choice.params
        ]
        values = drop_empty({spec.name: names if spec.is_repeatable else names[0], "params": params}) | values
    source_option = find_source_option(command)
    if source_option is None:
        return values
    source_values: Values = {
        source_option.name: graph_input.source.address.source if graph_input else "SOURCE"
    }
    if graph_input:
        source_values |= (
            graph_input.selection.get_non_default_fields()
            if issubclass(command.options_type, SelectionOptions)
            else {}
        )
        source_values |= graph_input.source.address.options
        source_values |= _get_display_options(command.name, graph_input)
    for name, value in source_values.items():
        if isinstance(value, dict):
            source_values[name] = [f"{key}={item}" for key, item in value.items()]
        elif name in specs and specs[name].item_type is str and not isinstance(value, list | tuple):
            source_values[name] = [value] if specs[name].is_repeatable else str(value)
    return source_values | values


def format_form_command(command: CommandSpec, graph_input: GraphInput | None, form_values: Values) -> str:
    """Return the command line for a form, without an endpoint's secrets."""
    values = create_option_values(command, graph_input, form_values)
    if graph_input and (source := find_source_option(command)):
        values[source.name] = (
            [graph_input.source.location] if source.is_repeatable else graph_input.source.location
        )
    arguments = [
        _escape_path(item) if spec.kind != "value" else str(item)
        for spec in command.option_specs.values()
        if spec.is_argument
        for item in spec.list_values(values.pop(spec.name, None))
    ]
    negated = [
        f"--no-{format_flag(name).removeprefix('--')}" for name, value in values.items() if value is False
    ]
    flags = (
        format_cli_arguments({name: value for name, value in values.items() if value is not False}) + negated
    )
    if any(argument.startswith("-") for argument in arguments):
        return shlex.join(["kgstore", command.name, *flags, "--", *arguments])
    return shlex.join(["kgstore", command.name, *arguments, *flags])


def format_command(
    name: str, graph_input: GraphInput | None, *arguments: str, options: Mapping[str, Any] | None = None
) -> str:
    """Return the command line for an action without a form. `arguments` follow the source."""
    source = _escape_path(graph_input.source.location) if graph_input else "SOURCE"
    source_options = (
        {**graph_input.selection.get_non_default_fields(), **graph_input.source.address.options}
        | _get_display_options(name, graph_input)
        if graph_input
        else {}
    )
    return shlex.join(
        [
            "kgstore",
            name,
            source,
            *arguments,
            *format_cli_arguments(source_options),
            *format_cli_arguments(options or {}),
        ]
    )


def format_run_command(action: str, run_directory: Path) -> str:
    """Return the command line for `action` of the Results tab."""
    path = _escape_path(str(run_directory))
    if action == "resume":
        return shlex.join(["kgstore", "run", f"{path}/experiment.toml", "--out", path])
    return shlex.join(["kgstore", "report", path]) if action == "export" else ""


def get_technique_options(choice: TechniqueChoice) -> Values:
    return {
        "technique": choice.name,
        "params": {f"{choice.name}.{name}": value for name, value in choice.params},
    }


def _get_display_options(command_name: str, graph_input: GraphInput) -> Values:
    language = graph_input.source.address.language
    command = find_commands().get(command_name)  # None for `tui`, which has the option
    has_option = command is None or "language" in command.option_specs
    return {"language": language} if language and has_option else {}


def _escape_path(path: str) -> str:
    return f"./{path}" if path.startswith("-") else path
