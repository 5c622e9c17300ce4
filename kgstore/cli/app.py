"""Builds the Typer app from the option declarations of `kgstore.commands`."""

import inspect
from dataclasses import MISSING
from typing import Annotated, Any

import typer

from kgstore import __version__
from kgstore._utils.options import format_flag
from kgstore.commands import find_commands
from kgstore.commands.base.command_spec import CommandSpec
from kgstore.commands.base.context import Context
from kgstore.commands.base.options import OptionSpec

from .parsing import PanelGroup, StrictCommand
from .printing import print_result, show_progress
from .tui import run_tui

_JSON = OptionSpec(name="json", type=bool, default=False, help="Print one JSON document.")
_METAVARS = {"input": "FILE", "output": "FILE", "directory": "DIR", "graph": "IRI"}
_METAVARS |= {"technique": "NAME", "experiment": "NAME|FILE.ru"}


def create_app(command_name: str | None) -> typer.Typer:
    """Create an app that lists every command but, to save time, has only the options of `command_name`."""
    app = typer.Typer(
        cls=PanelGroup, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    app.callback(invoke_without_command=True)(_run_root)
    for command in sorted([*find_commands().values(), run_tui], key=lambda command: command.order):
        register = app.command(
            command.name, cls=StrictCommand, help=command.help, rich_help_panel=command.panel
        )
        register(_create_callback(command) if command.name == command_name else lambda: None)
    return app


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"kgstore {__version__}")
        raise typer.Exit


def _run_root(
    context: typer.Context,
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, metavar="", help="Show the version."
        ),
    ] = False,
) -> None:
    """Choose, trust and use whole-graph embeddings of knowledge graphs. Start with: kgstore demo"""
    if context.invoked_subcommand is None:
        print(context.get_help())
        raise typer.Exit(2)


def _create_callback(command: CommandSpec) -> Any:
    """Create a function whose signature declares the options to Typer, and which returns the exit code."""

    def run_command(json: bool = False, **values: Any) -> int:
        options = command.options_type(**values)
        with show_progress() as progress:
            result = command.execute(options, Context(progress))
        print_result(result, as_json=json)
        return result.exit_code

    specs = [*command.option_specs.values(), *([_JSON] if command.has_json else [])]
    specs.sort(key=lambda spec: spec.is_argument or not spec.is_required)  # required options first
    parameters = [_create_parameter(spec) for spec in specs]
    run_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run_command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run_command


def _create_parameter(spec: OptionSpec) -> inspect.Parameter:
    settings: dict[str, Any] = {
        "help": _format_help(spec),
        "metavar": _get_metavar(spec),
        "show_default": False,
    }
    if spec.is_argument:
        declaration = typer.Argument(**settings)
    else:
        name = format_flag(spec.name)
        flags = f"{name}/--no-{name.removeprefix('--')}" if spec.type == bool | None else name
        declaration = typer.Option(flags, rich_help_panel=spec.panel, **settings)
    value_type: Any = list[spec.item_type] if spec.is_repeatable else spec.item_type  # type: ignore[name-defined]
    return inspect.Parameter(
        spec.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if spec.default is MISSING else spec.default,
        annotation=Annotated[value_type | None if spec.default is None else value_type, declaration],
    )


def _format_help(spec: OptionSpec) -> str:
    sentences = [spec.help]
    if spec.is_repeatable and not spec.is_argument:
        sentences.append("Repeatable.")
    if default := spec.describe_default():
        sentences.append(f"Default: {default}.")
    return " ".join(sentences)


def _get_metavar(spec: OptionSpec) -> str:
    if spec.item_type is bool:
        return ""
    if spec.metavar or spec.choices:
        return spec.metavar or "|".join(spec.choices)
    if spec.item_type in (int, float):
        return "N"
    return _METAVARS.get(spec.kind, (spec.name if spec.kind == "value" else spec.kind).upper())
