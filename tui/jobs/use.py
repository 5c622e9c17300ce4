"""Runs a command of `kgstore.commands` for the Use tab."""

from dataclasses import dataclass, field
from typing import Any

import kgstore
from kgstore.commands import find_commands
from kgstore.commands.base.context import Context
from kgstore.commands.base.source_options import GraphOptions, ParseOptions

from ..cells import Table
from ..fields import Values
from .data import MAX_ROWS, GraphInput, open_source_cached
from .messages import render_for_ui
from .worker import report_progress


@dataclass(frozen=True)
class CommandOutput:
    """A command's result as text. tables: by title; the first is shown first."""

    headline: str
    tables: dict[str, Table] = field(default_factory=dict)


@dataclass(kw_only=True)
class _CachingContext(Context):
    """Reuses the open source, and the graphs that the Data tab has split."""

    graph_input: GraphInput

    def open_source(self, location: str, options: ParseOptions) -> kgstore.Source:
        address = self.graph_input.source.address
        return (
            open_source_cached(address)
            if location == address.source
            else super().open_source(location, options)
        )

    def get_source(self, options: GraphOptions) -> Any:
        return self.open_source(options.source, options)

    def load_graphs(
        self, options: GraphOptions, embedder: kgstore.Embedder | None = None
    ) -> kgstore.GraphSet:
        is_subject = options.source == self.graph_input.source.address.source
        if (
            is_subject
            and options.get_selection() == self.graph_input.selection
            and not (embedder and embedder.is_fitted)
        ):
            return self.graph_input.load_graphs()
        return super().load_graphs(options, embedder)


def validate_options(name: str, values: Values, other_inputs: list[str]) -> None:
    """Refuse invalid values and outputs, before the user is asked to confirm replacing a file."""
    command = find_commands()[name]
    command.check_outputs(command.options_type(**values), other_inputs)


def execute_command(name: str, values: Values, graph_input: GraphInput) -> CommandOutput:
    command = find_commands()[name]
    result = command.execute(
        command.options_type(**values), _CachingContext(report_progress, graph_input=graph_input)
    )
    tables = {
        table.title if table.row_count <= MAX_ROWS else f"{table.title} (first {MAX_ROWS:,})": Table(
            list(table.columns), table.format_rows(range(table.row_count)[:MAX_ROWS])
        )
        for table in result.tables
        if table.row_count
    }
    sentences = map(render_for_ui, filter(None, [result.headline, *result.notes]))
    return CommandOutput(" ".join(sentences) or "Done.", tables)
