"""`split`: persists the selected graphs in a store."""

import shlex
from dataclasses import dataclass

import kgstore
from kgstore._utils.formatting import format_count

from .base import STORE, Context, GraphOptions, Result, command, option


@dataclass(kw_only=True)
class SplitOptions(GraphOptions):
    into: str = option(
        "The directory of a new or existing store.",
        kind="directory",
        metavar="STORE",
        label="Store",
        initial="graphs.db",
        is_required=True,
    )
    replace: bool = option("Overwrite the split that the store already keeps.", default=False)


@command(STORE, title="Save the split", order=200)
def run_split(options: SplitOptions, context: Context) -> Result:
    """Keep the selected graphs in a store, as named graphs. Resumes an interrupted pull from a URL."""
    source = context.open_source(options.source, options)
    graphs = kgstore.split_into(
        source, options.into, options.get_selection(), replace=options.replace, progress=context.progress
    )
    label_flags = ["--entity-labels", "type"] if options.entity_labels == "type" else []
    return Result(
        notes=[
            f"{options.into} keeps {format_count(len(graphs), 'graph')} with "
            f"{format_count(len(graphs.s), 'triple')}."
        ],
        document={"store": options.into, "graphs": len(graphs), "triples": len(graphs.s)},
        next_command=shlex.join(["kgstore", "benchmark", options.into, *label_flags]),
    )
