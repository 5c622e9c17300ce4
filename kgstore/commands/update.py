"""`update`: runs a SPARQL Update."""

from dataclasses import dataclass

import kgstore
from kgstore._utils.formatting import format_count

from .base import STORE, Context, Options, Result, argument, command
from .base.sparql_input import exit_on_interrupt, read_sparql, sparql_argument


@dataclass(kw_only=True)
class UpdateOptions(Options):
    store: str = argument("STORE", "The directory of an Oxigraph store.", kind="directory")
    sparql: str | None = sparql_argument()


@command(STORE, order=230)
def run_update(options: UpdateOptions, context: Context) -> Result:
    """Run a SPARQL Update on a store, as one transaction."""
    text, origin = read_sparql(options.sparql, "The update")
    with exit_on_interrupt():
        counts = kgstore.update(options.store, text, origin=origin)
    note = (
        f"{options.store} held {format_count(counts['before'], 'triple')}, and now holds {counts['after']:,}."
    )
    return Result(notes=[note], document=counts)
