"""Detect values of the wrong type, such as "N/A" or INF under a predicate that holds numbers."""

from typing import Any

import numpy as np
import polars as pl

from kgstore.analysis.collection_statistics import CollectionStatistics

from .spacing_statistics import MAX_OUTLIER_SHARE, MIN_TAIL_SAMPLE_SIZE, UNUSUAL_SCORE
from .triple_formatter import TripleFormatter, add_reasons


def find_type_outliers(statistics: CollectionStatistics, formatter: TripleFormatter) -> pl.DataFrame:
    """Score the few graphs in which a predicate of a class lacks the finite number or time of all others."""
    graphs = statistics.graphs
    literals = statistics.literals
    rows = np.flatnonzero(np.isin(graphs.p, graphs.p[statistics.is_number[graphs.o]]))
    term = graphs.o[rows]
    values = pl.DataFrame(
        {
            "graph": graphs.graph[rows],
            "row": rows,
            "predicate": graphs.p[rows],
            "classes": statistics.class_hashes[graphs.nodes.source[rows]],
            "term": term,
            "is_number": statistics.is_number[term],
            "is_time": literals.is_time[term],
            "is_text": literals.is_text[term],
        }
    )
    field = ["predicate", "classes"]
    values = values.with_columns(
        expects_time=pl.mean("is_time").over(field) > 0.5,
        expects_text=pl.mean("is_text").over(field) > 0.5,
        total=pl.col("graph").n_unique().over(field),
    )
    values = values.filter(~pl.col("is_number") | (pl.col("is_time") != pl.col("expects_time")))
    values = values.with_columns(
        outlier_count=pl.col("graph").n_unique().over(field),
        has_digit=graphs.terms.text.gather(values["term"]).str.contains(r'^"[^"]*\d'),
    )
    values = values.filter(
        pl.col("total") >= MIN_TAIL_SAMPLE_SIZE,
        pl.col("outlier_count") <= (MAX_OUTLIER_SHARE * pl.col("total")).clip(1),
        # Strings of digits may be codes, such as house numbers, among which "12a" is valid.
        ~(pl.col("expects_text") & pl.col("has_digit")),
    )
    rarity = MAX_OUTLIER_SHARE * pl.col("total") / pl.col("outlier_count")

    def describe(outlier: dict[str, Any]) -> str:
        expected = "a date or time" if outlier["expects_time"] else "a finite number"
        return (
            f"{formatter.format_triple(outlier['row'])}, where "
            f"{outlier['total'] - outlier['outlier_count']:,} of {outlier['total']:,} graphs have {expected}"
        )

    return add_reasons(values.with_columns(score=UNUSUAL_SCORE + rarity.clip(1).log10()), describe)
