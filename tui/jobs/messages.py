"""Renders messages with the labels of the terminal UI's controls in place of parameter names."""

from functools import cache

from kgstore._utils.options import format_cli_reference, format_flag, render_message
from kgstore.commands import find_commands
from kgstore.messages import Function, Reference

from ..fields import (
    GROUND_TRUTH_FIELDS,
    INLINE_CONTROLS,
    LENIENT_FIELD,
    READ_FIELDS,
    SELECTION_FIELDS,
    list_form_fields,
)

_LOCATIONS = dict.fromkeys((field.name for field in SELECTION_FIELDS), " (F8 in Data)")
_LOCATIONS |= dict.fromkeys((field.name for field in READ_FIELDS), " (F7 in Open)")
_LOCATIONS |= {LENIENT_FIELD.name: " (Ctrl+O)", "vectors": " (Ctrl+L)"}


def render_for_ui(message: object) -> str:
    """Render `message` with control labels. An option without a control is rendered as its CLI flag."""
    return render_message(message, _format_reference)


def _format_reference(reference: Reference) -> str:
    if isinstance(reference, Function):
        command = find_commands().get(reference.function_name.removesuffix("_into"))
        return f"“{command.title}” (F9)" if command and command.title else format_cli_reference(reference)
    labels = _get_labels()
    label = labels.get(reference.name) or labels.get(format_flag(reference.name))
    if label is None:
        return format_cli_reference(reference)
    value = reference.value
    if reference.name == "entity_labels" and value is not None:  # its control is a check box
        value = value == "type"
    suffix = "" if value is None or value is True else " off" if value is False else f" {value}"
    return f"“{label}”{suffix}{_LOCATIONS.get(reference.name, '')}"


@cache
def _get_labels() -> dict[str, str]:
    """Return the labels by option name, and by flag for API keywords that differ from that name."""
    commands = [command for command in find_commands().values() if command.title]
    fields = [*INLINE_CONTROLS, LENIENT_FIELD, *READ_FIELDS, *SELECTION_FIELDS, *GROUND_TRUTH_FIELDS]
    fields += [field for command in commands for field in list_form_fields(command)]
    return {key: field.label for field in fields for key in (field.name, format_flag(field.name))}
