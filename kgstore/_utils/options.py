"""Formats Python keyword arguments as command-line flags, and renders the references in messages."""

from collections.abc import Callable, Mapping
from typing import Any

from kgstore.messages import Function, Message, Reference

_IRREGULAR_FLAGS = {
    "root_class": "--class",
    "source_graphs": "--source-graph",
    "techniques": "--technique",
    "experiments": "--experiment",
    "lengths": "--length",
    "params": "--param",
    "features": "--feature",
    "table": "--labels",
    "column": "--label-column",
    "predicate": "--label-predicate",
}
_IRREGULAR_COMMANDS = {"split_into": "split --into"}


def format_flag(keyword: str) -> str:
    """Return the command-line flag for a Python keyword."""
    return _IRREGULAR_FLAGS.get(keyword, "--" + keyword.replace("_", "-"))


def format_cli_arguments(options: Mapping[str, Any]) -> list[str]:
    """Convert keyword `options` to command-line arguments. A list or a dict repeats its flag."""
    arguments = []
    for key, value in options.items():
        if isinstance(value, dict):
            value = [f"{name}={format_cli_value(entry)}" for name, entry in value.items()]
        for item in value if isinstance(value, list | tuple) else [value]:
            arguments += [format_flag(key)] if item is True else [format_flag(key), str(item)]
    return arguments


def format_cli_value(value: Any) -> str:
    """Format `value` in command-line syntax, where booleans are lowercase."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def format_cli_reference(reference: Reference) -> str:
    """Format a parameter as its flag, and a function as its command."""
    if isinstance(reference, Function):
        return f"`kgstore {_IRREGULAR_COMMANDS.get(reference.function_name, reference.function_name)}`"
    name = format_flag(reference.name)
    if reference.value is False:
        return "--no-" + name.removeprefix("--")
    return name if reference.value is None or reference.value is True else f"{name} {reference.value}"


def render_message(
    message: object, format_reference: Callable[[Reference], str] = format_cli_reference
) -> str:
    """Render a string, an error or a warning, by default with the names of the command line."""
    return Message(message).render(format_reference)
