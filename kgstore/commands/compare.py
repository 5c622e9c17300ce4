"""`compare`: explains the distance between two graphs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import kgstore
from kgstore._utils.defaults import CHANGE_TECHNIQUE, SIMILARITY_TECHNIQUE
from kgstore._utils.formatting import format_count, format_number, format_percent
from kgstore.errors import UsageError
from kgstore.messages import Message, Option
from kgstore.rdf.term_formatter import TermFormatter

from .base import (
    USE,
    Context,
    DisplayOptions,
    GraphOptions,
    LabelledRows,
    Result,
    StyledText,
    Table,
    TechniqueOptions,
    argument,
    command,
    option,
    read_whole_source,
    tabulate_frame,
    technique_option,
)

MAX_PRINTED_TRIPLES = 4
PRINTED_SHARED_ROWS = 3
MIN_HIERARCHY_SHARE = 0.1
SIZE_DESCRIPTION = "what both have is a smaller part of the larger graph"


@dataclass(kw_only=True)
class CompareOptions(DisplayOptions, TechniqueOptions, GraphOptions):
    others: Sequence[str] = argument("B | A B", "A second file, or two graphs of SOURCE.", kind="source")
    technique: str | None = technique_option(
        "similarity", default_text=f"{CHANGE_TECHNIQUE} for two files, and else {SIMILARITY_TECHNIQUE}"
    )
    top: int = option("The maximum number of groups of features to list.", default=10, minimum=1)
    triples: bool = option("List all triples removed and added.", default=False)


@command(USE, order=160)
def run_compare(options: CompareOptions, context: Context) -> Result:
    """Show the distance between two graphs, and why: `compare A.ttl B.ttl` or `compare SOURCE A B`."""
    others = options.others
    if len(others) > 2:
        raise UsageError("Give two files, or a SOURCE and two of its graphs.")
    embedder = options.create_embedder(CHANGE_TECHNIQUE if len(others) == 1 else SIMILARITY_TECHNIQUE)
    if len(others) == 1:
        if options.get_selection().defines_graphs and not Path(others[0]).exists():
            raise UsageError(f"Name a second graph after {others[0]}, or compare two files.")
        first = _load_graph(options, embedder, context)
        second = _load_graph(replace(options, source=others[0], others=[options.source]), embedder, context)
    else:
        graphs = context.load_graphs(options, embedder)
        first, second = (graphs[name] for name in others)
        if not embedder.is_fitted:
            embedder.fit(graphs)
    comparison = kgstore.compare(first, second, embedder, top=options.top, language=options.language)
    terms = TermFormatter.from_graphs(kgstore.GraphSet.concat([first, second]), options.language)
    keys = ("first", "second", "technique", "distance", "same", "features", "shared")
    document = {key: getattr(comparison, key) for key in keys}
    document |= {f"{key}_label": terms.get_label(document[key]) for key in ("first", "second")}
    document |= {key: LabelledRows(getattr(comparison, key), terms) for key in ("removed", "added")}
    return Result(
        _describe_comparison(comparison, terms, options.triples),
        _create_tables(comparison, terms, options.triples),
        document=document,
    )


def _load_graph(options: CompareOptions, embedder: kgstore.Embedder, context: Context) -> kgstore.GraphSet:
    """Load the one graph that the selection picks from the source, or else the whole source."""
    from kgstore.embedding.inputs import check_selection_options

    selection = options.get_selection()
    if selection.defines_graphs or selection.graphs:
        return context.load_graphs(options, embedder)
    source = context.open_source(options.source, options)
    check_selection_options(embedder, source, options.get_selection_keywords())
    return read_whole_source(source, selection)


def _describe_comparison(comparison: kgstore.Comparison, terms: TermFormatter, all_triples: bool) -> Message:
    headline = Message(
        f"Distance by {comparison.technique}: {format_number(comparison.distance, digits=6)}\n"
        f"A is {terms.format_term(comparison.first)}\nB is {terms.format_term(comparison.second)}\n"
    )
    if comparison.same:
        return headline + "The graphs are the same, up to the names of blank nodes."
    removed_count = comparison.removed.height
    added_count = comparison.added.height
    headline += (
        f"The graphs differ: {format_count(removed_count, 'triple')} removed, {added_count:,} added, "
        f"{comparison.unchanged:,} in both."
    )
    is_listed = all_triples or removed_count + added_count <= MAX_PRINTED_TRIPLES
    return headline if is_listed else headline + t" {Option('triples')} lists them."


def _create_tables(comparison: kgstore.Comparison, terms: TermFormatter, all_triples: bool) -> list[Table]:
    import polars as pl

    changes = {"removed": comparison.removed, "added": comparison.added}
    triples = pl.concat(
        frame.select(pl.lit(change).alias("change"), pl.all()) for change, frame in changes.items()
    )
    is_listed = all_triples or triples.height <= MAX_PRINTED_TRIPLES
    tables = [tabulate_frame("Triples", triples, terms, printed_rows=None if is_listed else 0, as_lines=True)]
    if comparison.features is not None:
        title = "What sets them apart (− only in A, + only in B, → from A to B)"
        tables.append(_create_feature_table(title, comparison.features))
    if comparison.shared is not None and not comparison.same:
        tables.append(_create_feature_table("What they share", comparison.shared.head(PRINTED_SHARED_ROWS)))
    return tables


def _create_feature_table(title: str, groups: Any) -> Table:
    from kgstore.analysis.explanations import SIZE_FEATURE

    shares = groups["share"].to_list()
    features = [
        f"{feature} ({share:.0%} inherited)" if share >= MIN_HIERARCHY_SHARE else feature
        for feature, share in groups.select("feature", "from_hierarchy").iter_rows()
    ]
    examples = [
        SIZE_DESCRIPTION if feature == SIZE_FEATURE and example is None else example
        for feature, example in groups.select("feature", "example").iter_rows()
    ]
    if shares and (remainder := 1 - sum(shares)) > 0.0005:
        shares.append(remainder)
        features.append("the rest")
        examples.append(None)
    formatters = {"share": format_percent, "example": lambda text: StyledText(text, "muted")}
    return Table(title, {"share": shares, "feature": features, "example": examples}, formatters)
