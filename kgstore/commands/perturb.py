"""`perturb`: makes one series of changed graphs."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import kgstore
from kgstore.io.output_formats import SCRIPT_FORMATS, SERIES_FORMATS
from kgstore.io.outputs import write_text
from kgstore.rdf.term_formatter import TermFormatter

from .base import (
    INSPECT,
    Context,
    DisplayOptions,
    GraphOptions,
    LabelledRows,
    Result,
    Table,
    command,
    option,
    seed_option,
    select_first_rows,
    tabulate_frame,
)

if TYPE_CHECKING:
    import polars as pl

PRINTED_TRIPLES_PER_STEP = 20


@dataclass(kw_only=True)
class PerturbOptions(DisplayOptions, GraphOptions):
    experiment: str = option(
        "A built-in experiment or a .ru file.", kind="experiment", initial="delete", is_required=True
    )
    graph: str | None = option("The graph to change.", kind="graph", default_text="drawn by the seed")
    length: int = option("Graphs in the series, including the original.", default=10, minimum=2)
    seed: int = seed_option(default=0)
    out: str | None = option(
        "The series as .nq, with one named graph for each step.", formats=SERIES_FORMATS, label="Write to"
    )
    control: str | None = option(
        "The control series as .nq, if the experiment has one.", formats=SERIES_FORMATS
    )
    script: str | None = option("The updates that rebuild the series, as .ru.", formats=SCRIPT_FORMATS)
    preview: bool = option("Show the triples that each step adds and removes.", default=False, initial=True)


@command(INSPECT, title="Make a series", order=300)
def run_perturb(options: PerturbOptions, context: Context) -> Result:
    """Make one series of gradually changed graphs. The source is never changed."""
    from kgstore.perturbations.api import resolve_experiment

    experiment = resolve_experiment(options.experiment)  # before a large source is read
    graphs = context.load_graphs(options)
    terms = TermFormatter.from_graphs(graphs, options.language)
    series = kgstore.make_series(
        graphs,
        experiment,
        graph=options.graph,
        length=options.length,
        seed=options.seed,
    )
    if options.control:
        series.write(options.control, control=True)
    if options.out:
        series.write(options.out)
    if options.script:
        write_text(options.script, series.replay_script())
    document = {
        "experiment": series.experiment,
        "graph": series.origin,
        "graph_label": terms.get_label(series.origin),
        "partner": series.partner,
        "partner_label": terms.get_label(series.partner),
        "length": len(series),
        "triples": series.graphs.sizes.tolist(),
    }
    tables = []
    if options.preview or not options.get_values("output"):
        changes = series.changes()
        printed_rows = select_first_rows(changes, "step", PRINTED_TRIPLES_PER_STEP)
        tables.append(
            tabulate_frame(
                "Changed triples",
                changes,
                terms,
                printed_rows=printed_rows,
                is_grouped=True,
                as_lines=True,
            )
        )
        tables.append(Table("Steps", _count_changes(changes).to_dict()))
        if options.preview:
            document["changes"] = LabelledRows(changes, terms)
    notes = [f"A series of {len(series):,} graphs from {terms.format_term(series.origin)}."]
    return Result(tables=tables, notes=notes, document=document)


def _count_changes(changes: pl.DataFrame) -> pl.DataFrame:
    import polars as pl

    counts = {change: (pl.col("change") == change).sum() for change in ("removed", "added")}
    return changes.group_by("step", maintain_order=True).agg(**counts)
