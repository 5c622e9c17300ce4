"""`survey`: finds duplicates, clusters and outliers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import kgstore
from kgstore.errors import format_list
from kgstore.io.output_formats import SURVEY_FORMATS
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
    exact_option,
    option,
    tabulate_frame,
)

NAMES_PER_GROUP = 10


@dataclass(kw_only=True)
class SurveyOptions(DisplayOptions, TechniqueOptions, GraphOptions):
    out: Sequence[str] | None = option(
        "A page with a map (.html), RDF (.ttl) or a table (.csv, .parquet).",
        formats=SURVEY_FORMATS,
        label="Write to",
    )
    clusters: int | None = option(
        "The maximum number of clusters.", minimum=1, default_text="as the data suggest"
    )
    top: int = option("Rows to print of each table. --json has all.", default=10, minimum=1, in_form=False)
    exact: bool = exact_option()


@command(USE, title="Survey", order=130)
def run_survey(options: SurveyOptions, context: Context) -> Result:
    """Find the duplicates, clusters and outliers among the graphs."""
    from kgstore.retrieval.approximate.search import format_recall_warning

    embedder = options.create_embedder()
    graphs = context.load_graphs(options, embedder)
    survey = kgstore.survey(
        graphs,
        embedder,
        clusters=options.clusters,
        exact=options.exact,
        language=options.language,
        progress=context.progress,
    )
    for path in options.out or ():
        context.progress(f"Writing {path}", 0, None)
        survey.save(path)

    terms = TermFormatter.from_graphs(graphs, options.language)
    terms.load_labels(name for group in survey.duplicates for name in group)
    tabulate = partial(tabulate_frame, terms=terms, printed_rows=options.top)
    duplicates = {"size": [len(group) for group in survey.duplicates], "graphs": survey.duplicates}
    formatters = {"graphs": lambda group: format_list([*map(terms, group)], NAMES_PER_GROUP)}
    tables = [
        tabulate("Clusters", survey.cluster_summaries),
        tabulate("Outliers", survey.outliers.select("graph", "score", "unusual", "reason")),
        Table("Duplicates", duplicates, formatters, options.top),
        tabulate("Near-duplicates", survey.near_duplicates),
        tabulate("Members", survey.clusters, printed_rows=0),
    ]
    keys = ("near_duplicates", "clusters", "cluster_summaries", "outliers")
    document: dict[str, Any] = {
        "technique": embedder.name,
        "recall": survey.recall,
        "duplicates": survey.duplicates,
    }
    document["duplicate_labels"] = [[*map(terms.get_label, group)] for group in survey.duplicates]
    document |= {key: LabelledRows(getattr(survey, key), terms) for key in keys}
    notes = [] if survey.recall is None else [format_recall_warning(survey.recall)]
    return Result(f"{survey.headline}. By {embedder.name}.", tables, notes, document)
