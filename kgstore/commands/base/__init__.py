"""The building blocks of commands: option declarations, shared option groups, the context and the result."""

from .command_spec import CHOOSE, INSPECT, STORE, USE, command
from .context import Context, read_whole_source
from .display_options import DisplayOptions, create_source_formatter
from .options import Options, argument, option
from .result import (
    Formatter,
    LabelledRows,
    Result,
    StyledText,
    Table,
    select_first_rows,
    tabulate_facts,
    tabulate_frame,
)
from .source_options import SOURCE_HELP, GraphOptions, ParseOptions, ReadOptions, SelectionOptions
from .technique_options import (
    BatchOptions,
    ParameterOptions,
    StreamOptions,
    TechniqueOptions,
    exact_option,
    seed_option,
    technique_option,
)

__all__ = [
    "CHOOSE",
    "INSPECT",
    "SOURCE_HELP",
    "STORE",
    "USE",
    "BatchOptions",
    "Context",
    "DisplayOptions",
    "Formatter",
    "GraphOptions",
    "LabelledRows",
    "Options",
    "ParameterOptions",
    "ParseOptions",
    "ReadOptions",
    "Result",
    "SelectionOptions",
    "StreamOptions",
    "StyledText",
    "Table",
    "TechniqueOptions",
    "argument",
    "command",
    "create_source_formatter",
    "exact_option",
    "option",
    "read_whole_source",
    "seed_option",
    "select_first_rows",
    "tabulate_facts",
    "tabulate_frame",
    "technique_option",
]
