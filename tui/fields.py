"""Derives the fields of each form from the option declarations of `kgstore.commands`."""

from dataclasses import replace
from typing import Any

from kgstore.commands import find_commands
from kgstore.commands.base.command_spec import CommandSpec
from kgstore.commands.base.options import OptionSpec, get_option_specs
from kgstore.commands.base.source_options import ParseOptions, ReadOptions, SelectionOptions

Values = dict[str, Any]


def drop_empty(values: Values) -> Values:
    """Return `values` without the empty ones. An unchecked check box has the value None."""
    return {name: value for name, value in values.items() if value not in (None, "", [], ())}


def find_source_option(command: CommandSpec) -> OptionSpec | None:
    """Return the option of `command` that receives the open source, if any."""
    return next((spec for spec in command.option_specs.values() if spec.kind == "source"), None)


def list_form_fields(command: CommandSpec) -> list[OptionSpec]:
    """List the options that the Data tab does not supply: technique first, parameters and model last."""
    groups = (ParseOptions, ReadOptions, SelectionOptions)
    supplied = {
        name
        for group in groups
        if issubclass(command.options_type, group)
        for name in get_option_specs(group)
    }
    fields: list[OptionSpec] = []
    for spec in command.option_specs.values():
        if not spec.in_form or spec.name in supplied or spec is find_source_option(command):
            continue
        if spec.kind == "technique":
            fields.insert(0, replace(spec, name="technique", type=str))
            if spec.is_repeatable:
                help = "More techniques to score."
                fields.append(replace(spec, name="rivals", label="Compare with", help=help, default_text=""))
        else:
            fields.append(spec)
    return sorted(fields, key=lambda spec: spec.name in ("params", "model") and not spec.is_required)


def _get_fields(command_name: str, names: str) -> list[OptionSpec]:
    specs = find_commands()[command_name].option_specs
    return [specs[name] for name in names.split()]


(LENIENT_FIELD,) = _get_fields("stats", "lenient")
READ_FIELDS = _get_fields("query", "source_graphs base context timeout language")
SELECTION_FIELDS = _get_fields("stats", "graph_query roots roots_query ontology graphs plain_hops")
GROUND_TRUTH_FIELDS = _get_fields(
    "benchmark", "pairs labels label_column features damage time_limit script_time_limit"
)
INLINE_CONTROLS = [
    *_get_fields("stats", "root_class depth exclude incoming with_schema entity_labels"),
    *_get_fields("benchmark", "techniques experiments lengths infer"),
    *_get_fields("query", "limit vectors"),
]
"""The options that have a widget of their own in a tab."""
