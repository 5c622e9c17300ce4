"""`load`: adds files to a store."""

from collections.abc import Sequence
from dataclasses import dataclass

import kgstore
from kgstore._utils.formatting import format_count

from .base import STORE, Context, ParseOptions, Result, argument, command, option


@dataclass(kw_only=True)
class LoadOptions(ParseOptions):
    store: str = argument(
        "STORE", "The directory of a new or existing store.", kind="directory", initial="kg.db"
    )
    files: Sequence[str] = argument("FILE...", "RDF files, tables of triples, or directories.", kind="source")
    graph: str | None = option("Put everything in this named graph.", metavar="IRI")


@command(STORE, title="Load a store", order=210)
def run_load(options: LoadOptions, context: Context) -> Result:
    """Add whole files to a store, which opens faster than they do. Either all of them are added, or none."""
    triple_count = kgstore.load(
        options.store,
        options.files,
        graph=options.graph,
        progress=context.progress,
        **options.get_read_keywords(),
    )
    return Result(
        notes=[f"{options.store} now holds what was read: {format_count(triple_count, 'triple')}."],
        document={"store": options.store, "triples": triple_count},
    )
