"""`stats`: counts graphs and triples."""

from dataclasses import dataclass
from functools import partial

import kgstore
from kgstore._utils.formatting import format_number

from .base import INSPECT, BatchOptions, Context, GraphOptions, Result, command, tabulate_facts

_DESCRIPTIONS = {"mean_intersection": "mean intersection (triples that two graphs share)"}


@dataclass(kw_only=True)
class StatsOptions(BatchOptions, GraphOptions):
    pass


@command(INSPECT, title="Count", order=310)
def run_stats(options: StatsOptions, context: Context) -> Result:
    """Count the graphs, their triples, those that two graphs share on average, and those in no graph."""
    source = context.open_source(options.source, options)
    counts = kgstore.stats(
        source, options.get_selection(), progress=context.progress, **options.get_non_defaults(BatchOptions)
    )
    facts = {_DESCRIPTIONS.get(name, name): value for name, value in counts.items()}
    return Result(
        tables=[tabulate_facts("Counts", facts, partial(format_number, decimals=2))], document=counts
    )
