"""`changes`: compares consecutive versions."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

import kgstore
from kgstore._utils.formatting import format_count
from kgstore.io.output_formats import CHANGE_FORMATS
from kgstore.rdf.term_formatter import TermFormatter

from .base import (
    USE,
    Context,
    DisplayOptions,
    GraphOptions,
    LabelledRows,
    Result,
    Table,
    TechniqueOptions,
    command,
    option,
    select_first_rows,
    tabulate_frame,
    technique_option,
)

BAR_WIDTH = 16
MAX_PRINTED_STEPS = 1000
MAX_DETAILED_STEPS = 20
"""In a longer series, only the groups of unusual steps are printed."""


@dataclass(kw_only=True)
class ChangesOptions(DisplayOptions, TechniqueOptions, GraphOptions):
    technique: str | None = technique_option("change")
    order: Sequence[str] | None = option(
        "The versions, oldest first and separated by commas, where their names do not fix the order.",
        metavar="NAMES",
        default_text="by name",
    )
    out: Sequence[str] | None = option(
        "The changed triples (.csv, .parquet) or a plot (.png, .svg, .pdf).",
        formats=CHANGE_FORMATS,
        label="Write to",
    )
    triples: bool = option("List all triples removed and added.", default=False, in_form=False)
    top: int = option(
        "Groups of changes to print for a step. --json has all.", default=5, minimum=1, in_form=False
    )


@command(USE, title="Changes", order=140)
def run_changes(options: ChangesOptions, context: Context) -> Result:
    """Read the graphs as versions, in the order of their names, and show what each step changed."""
    embedder = options.create_embedder()
    graphs = context.load_graphs(options, embedder)
    changes = kgstore.changes(graphs, embedder, order=options.order, progress=context.progress)
    for path in options.out or ():
        changes.save(path)
    terms = TermFormatter.from_graphs(graphs, options.language)
    steps = changes.steps
    headline = (
        f"{format_count(steps.height, 'step')} from {terms.format_term(steps['first'][0])}, "
        f"{steps['unusual'].sum():,} unusual. By {changes.technique}."
    )
    document = {
        "technique": changes.technique,
        "steps": _create_step_documents(changes, terms, options.triples),
    }
    return Result(headline, _create_tables(changes, terms, options), document=document)


def _create_step_documents(
    changes: kgstore.Changes, terms: TermFormatter, with_triples: bool
) -> list[dict[str, Any]]:
    """Return each step with its rows of `groups`, and of `triples` if `with_triples`."""
    steps = LabelledRows(changes.steps, terms).to_dicts()
    for name in ("groups", "triples") if with_triples else ("groups",):
        frame = LabelledRows(getattr(changes, name), terms, ("class", "predicate", "s", "p", "o")).to_frame()
        partitions = frame.partition_by("first", "second", as_dict=True, include_key=False)
        for step in steps:
            step[name] = partitions.get((step["first"], step["second"]), [])
    return steps


def _create_tables(changes: kgstore.Changes, terms: TermFormatter, options: ChangesOptions) -> list[Table]:
    steps, groups, triples = (
        frame.drop("first").rename({"second": "version"})
        for frame in (changes.steps, changes.groups, changes.triples)
    )
    group_rows = select_first_rows(groups, "version", options.top)
    if steps.height > MAX_DETAILED_STEPS and not options.triples:
        unusual_versions = set(steps.filter("unusual")["version"])
        group_rows = [index for index in group_rows if groups["version"][index] in unusual_versions]
    bars = steps["distance"] / (steps["distance"].max() or 1)
    steps = steps.select("version", "added", "removed", "distance", bars.alias(" "), "unusual")
    formatters = {" ": lambda share: "█" * ceil(BAR_WIDTH * share)}
    return [
        tabulate_frame("Steps", steps, terms, formatters, printed_rows=MAX_PRINTED_STEPS),
        tabulate_frame("By predicate", groups, terms, printed_rows=group_rows, is_grouped=True),
        tabulate_frame(
            "Triples",
            triples,
            terms,
            printed_rows=None if options.triples else 0,
            is_grouped=True,
            as_lines=True,
        ),
    ]
