"""Detect graphs with extreme numbers, times or triple counts."""

from functools import cache
from typing import Any

import numpy as np
import polars as pl

from kgstore._utils.formatting import format_count
from kgstore._utils.hashing import combine_hashes
from kgstore.analysis.collection_statistics import MIN_SAMPLE_SIZE, CollectionStatistics

from .spacing_statistics import MIN_TAIL_SAMPLE_SIZE, score_upper_tails
from .triple_formatter import MAX_CONTEXT_LINKS, TripleFormatter, add_reasons

# Bounds on the assumed width of a tail of equal values, as fractions of the predicate's value range.
MIN_ASSUMED_TAIL = 0.01
MAX_ASSUMED_TAIL = 0.1


def find_value_outliers(statistics: CollectionStatistics, formatter: TripleFormatter) -> pl.DataFrame:
    """Score numbers and times outside the normal range of their context, such as one sensor."""
    value = pl.col("value")
    low = value.quantile(0.05)
    high = value.quantile(0.95)
    # A predicate with one usual value has no range, so the magnitude of that value sets the scale.
    scale = pl.when(high > low).then(high - low).otherwise(high.abs().clip(1))
    step = value.unique().sort().diff().min().fill_null(0)
    scales = statistics.numeric_values.group_by("predicate").agg(
        resolution=pl.when(high > low).then(step).otherwise(pl.min_horizontal(step, (scale / 10).clip(1))),
        min_tail=pl.when(high > low)
        .then(step.clip(MIN_ASSUMED_TAIL * scale, MAX_ASSUMED_TAIL * scale))
        .otherwise(MAX_ASSUMED_TAIL * scale),
    )
    values = statistics.numeric_values.join(scales, on="predicate", maintain_order="left")
    outliers = _score_both_tails(values, len(statistics.graphs), may_be_normal=True)
    return add_reasons(outliers, _ValueExplainer(statistics, formatter, outliers).format_reason)


class _ValueExplainer:
    """Formats the reason of an extreme value, with the population that its usual range applies to."""

    def __init__(
        self, statistics: CollectionStatistics, formatter: TripleFormatter, outliers: pl.DataFrame
    ) -> None:
        self._statistics = statistics
        self._formatter = formatter
        self._significant = outliers.filter("is_significant").sort("value")
        self._find_links = cache(formatter.find_context_links)

    def format_reason(self, outlier: dict[str, Any]) -> str:
        formatter = self._formatter
        row = outlier["row"]
        usual = _format_range(*(formatter.format_object(outlier[end]) for end in ("low_row", "high_row")))
        scope = self._format_scope(outlier)
        links, rows = self._find_category(outlier) if outlier["is_significant"] else ([], [])
        if not links:
            return f"{formatter.format_triple(row)}, where {usual} is usual{scope and f' for {scope}'}"
        own = _format_range(formatter.format_object(rows[0]), formatter.format_object(rows[-1]))
        return (
            f"is one of {len(rows):,} graphs with {', '.join(links[:MAX_CONTEXT_LINKS])}, whose "
            f"{formatter.format_predicate(row)} is {own}; the other graphs have {usual}"
        )

    def _format_scope(self, outlier: dict[str, Any]) -> str:
        """Format the subject's classes if they are the context, or else its links unless already shown."""
        row = outlier["row"]
        classes = self._statistics.class_hashes[self._statistics.graphs.nodes.source[[row]]]
        if combine_hashes(classes, np.array([outlier["predicate"]], np.uint64))[0] == outlier["context"]:
            return self._formatter.format_subject_classes(row)
        low, high = (self._find_links(outlier[end]) for end in ("low_row", "high_row"))
        shared = [link for link in self._find_links(row) if link in low and link in high]
        return "" if shared == list(self._find_links(row)) else ", ".join(shared[:MAX_CONTEXT_LINKS])

    def _find_category(self, outlier: dict[str, Any]) -> tuple[list[str], list[int]]:
        """Return the links that only outliers of this tail have, and their rows by ascending value."""
        block = self._significant.filter(context=outlier["context"], sign=outlier["sign"])["row"].to_list()
        block = block[:: outlier["sign"]]
        categories = {}
        for link, term in self._find_links(outlier["row"]).items():
            graph_count = self._formatter.count_graphs(term)
            if graph_count <= len(block):
                rows = [row for row in block if link in self._find_links(row)]
                if len(rows) == graph_count:
                    categories[link] = rows
        largest = max(categories.values(), key=len, default=[])
        return [link for link, rows in categories.items() if rows == largest], largest


def find_count_outliers(statistics: CollectionStatistics, formatter: TripleFormatter) -> pl.DataFrame:
    """Score graphs with an extreme count of a predicate or class, among the graphs that use it."""
    counts = statistics.term_counts.filter(pl.col("local_count") > 0)
    hashes = statistics.graphs.terms.hashes[counts["term"].to_numpy()]
    counts = counts.with_columns(
        context=combine_hashes(hashes, counts["is_class"].to_numpy()),
        value=pl.col("local_count").cast(pl.Float64),
        resolution=1.0,
        min_tail=1.0,
    )

    def describe(outlier: dict[str, Any]) -> str:
        noun = "instance" if outlier["is_class"] else "triple"
        name = formatter.format_term(outlier["term"])
        usual = _format_range(f"{outlier['low']:,.0f}", f"{outlier['high']:,.0f}")
        return f"has {format_count(outlier['local_count'], noun)} of {name}, where {usual} is usual"

    # The counts of nested triples follow from those of the top level, so these win a tie.
    outliers = _score_both_tails(counts, len(statistics.graphs))
    outliers = outliers.sort("is_top_level", descending=True, maintain_order=True)
    return add_reasons(outliers, describe)


def _score_both_tails(values: pl.DataFrame, graph_count: int, may_be_normal: bool = False) -> pl.DataFrame:
    """Return the rows with a positive `score`, and the normal range as `low`, `high` and their rows."""
    # In a larger collection, the many small contexts would only weaken the correction for multiple tests.
    min_size = int(np.clip(graph_count // 2, MIN_TAIL_SAMPLE_SIZE, MIN_SAMPLE_SIZE))
    values = values.filter(
        pl.col("graph").n_unique().over("context") >= min_size,
        (pl.max("value") > pl.min("value")).over("context"),
    )
    test_count = 2 * values["context"].n_unique()
    tails = []
    edges = []
    for sign, bound in ((1, "high"), (-1, "low")):
        extremes = values.with_columns(pl.col("value") * sign, sign=sign)
        extremes = extremes.sort("value", descending=True, maintain_order=True)
        extremes = extremes.unique(["context", "graph"], keep="first", maintain_order=True)
        tail = score_upper_tails(extremes, test_count, may_be_normal)
        edge = tail[np.unique(tail["edge"].to_numpy())]
        edges.append(edge.select("context", (pl.col("value") * sign).alias(bound), **{f"{bound}_row": "row"}))
        tails.append(tail.filter(pl.col("score") > 0))
    return pl.concat(tails).join(edges[0].join(edges[1], on="context"), on="context", maintain_order="left")


def _format_range(low: str, high: str) -> str:
    return low if low == high else f"{low} to {high}"
