"""Name each cluster by its most significantly enriched traits."""

from typing import Any

import numpy as np
import polars as pl

from .clustering import Clustering
from .structure_outliers import compute_concentration_p_values
from .traits import Kind
from .triple_formatter import TripleFormatter

MAX_TRAITS_PER_NAME = 3
# A trait is named if its log p-value is at least this fraction of the top trait's.
MIN_RELATIVE_SURPRISAL = 0.5
MAX_P_VALUE = 0.05
# A trait that a smaller share of the cluster has is named with that share, like `:tag :a (40%)`.
MIN_COVERAGE = 0.9


def generate_cluster_names(
    clustering: Clustering, traits: pl.DataFrame, formatter: TripleFormatter
) -> list[str]:
    """Return a name per cluster. A cluster defined by an absent trait is named like `without :price`."""
    if len(clustering.members) == 1:
        return ["all graphs"]
    total = len(clustering.cluster)
    sizes = np.bincount(clustering.cluster)
    traits = traits.with_columns(cluster=clustering.cluster[traits["graph"].to_numpy()])
    # Compare a value only among the graphs that have its field, so that it is no proxy for a class.
    is_value = ~pl.col("kind").is_in([Kind.CLASS.value, Kind.PREDICATE.value])
    graph_count = pl.col("graph").n_unique()
    traits = traits.with_columns(
        size=pl.when(is_value)
        .then(graph_count.over("field", "cluster"))
        .otherwise(pl.Series(sizes[traits["cluster"].to_numpy()])),
        total=pl.when(is_value).then(graph_count.over("field")).otherwise(total),
    ).filter(pl.col("kind") < Kind.MODE)
    spans = _find_spans(traits)
    traits = traits.filter(pl.col("graph_count") < total)
    present = _aggregate_traits(traits, "token")
    # A trait is missing from a cluster only if most other graphs have it.
    common = traits.filter(pl.col("graph_count") > (total - sizes.max()) / 2, pl.col("kind") <= Kind.WORD)
    common = common.unique("token", keep="first", maintain_order=True).drop("cluster")
    absent = common.join(pl.DataFrame({"cluster": np.arange(len(sizes))}), how="cross", maintain_order="left")
    absent = absent.join(present, on=["cluster", "token"], how="anti", maintain_order="left")
    absent = absent.with_columns(size=sizes[absent["cluster"].to_numpy()], total=total)
    absent = absent.filter(2 * pl.col("graph_count") > total - pl.col("size"))
    candidates = pl.concat(
        [
            pl.concat([spans, present], how="diagonal_relaxed").with_columns(is_absent=False),
            absent.with_columns(hits="size", graph_count=total - pl.col("graph_count"), is_absent=True),
        ],
        how="diagonal_relaxed",
    )
    columns = (candidates[name].to_numpy() for name in ("hits", "size", "graph_count", "total"))
    p_values = compute_concentration_p_values(*columns)
    # A span is fitted to its cluster, so its p-value is corrected for the possible lower bounds.
    p_values = p_values * np.where(candidates["is_span"].fill_null(False), candidates["total"], 1)
    candidates = candidates.with_columns(surprisal=-np.log(np.maximum(p_values, 1e-300)).round(6))
    # Prefer present traits, unless absent ones are far more significant.
    candidates = candidates.filter(
        pl.col("surprisal") >= MIN_RELATIVE_SURPRISAL * pl.max("surprisal").over("cluster"),
        pl.col("surprisal") > -np.log(MAX_P_VALUE),
    )
    candidates = candidates.filter(pl.col("is_absent") == pl.min("is_absent").over("cluster"))
    candidates = candidates.filter(
        (pl.col("kind") < Kind.SHAPE) | (pl.min("kind").over("cluster") == Kind.SHAPE)
    )
    candidates = candidates.with_columns(coverage=pl.col("hits") / sizes[candidates["cluster"].to_numpy()])
    candidates = candidates.sort(-pl.col("surprisal"), "kind", "row", "word", maintain_order=True)
    # The ranges of one field overlap, so only the first is named.
    candidates = candidates.filter(
        pl.col("low").is_null() | pl.struct("cluster", "field").is_first_distinct()
    )

    names = ["no trait of its own"] * len(sizes)
    for (number,), best in candidates.group_by("cluster"):
        phrases = dict.fromkeys(
            _format_trait(row, formatter)
            + (f" ({row['coverage']:.0%})" if row["coverage"] < MIN_COVERAGE else "")
            for row in best.head(MAX_TRAITS_PER_NAME).to_dicts()
        )
        names[number] = "without " * best["is_absent"][0] + ", ".join(phrases)
    for number in np.unique(clustering.cluster[clustering.is_unclustered]):
        names[number] = "other graphs"
    return names


def _find_spans(traits: pl.DataFrame) -> pl.DataFrame:
    """Return each cluster's full range in each single-valued field; `graph_count` graphs are within it."""
    traits = traits.filter("is_single").with_columns(
        first=pl.col("low").rank("min").over("field"), last=pl.col("low").rank("max").over("field")
    )
    graph_count = (pl.max("last") - pl.min("first") + 1).over("field", "cluster")
    return _aggregate_traits(traits.with_columns(graph_count=graph_count), "field").with_columns(is_span=True)


def _aggregate_traits(traits: pl.DataFrame, key: str) -> pl.DataFrame:
    """Return a row per cluster and `key`, with the number of `hits` and the cluster's own bounds."""
    return traits.group_by("cluster", key, maintain_order=True).agg(
        pl.exclude("low", "high", "row", "high_row").first(),
        pl.min("low"),
        pl.max("high"),
        pl.col("row").sort_by("low", maintain_order=True).first(),
        pl.col("high_row").sort_by("high", maintain_order=True).last(),
        hits=pl.len(),
    )


def _format_trait(trait: dict[str, Any], formatter: TripleFormatter) -> str:
    row = trait["row"]
    predicate = formatter.format_predicate(row)
    target = formatter.format_text(trait["parent"]) if trait["parent"] else formatter.format_object(row)
    match trait["kind"]:
        case Kind.CLASS:
            return target
        case Kind.OBJECT:
            return f"{predicate} {target}"
        case Kind.WORD:
            return f'"{trait["word"]}" in {predicate}'
        case Kind.RANGE:
            bounds = dict.fromkeys(formatter.format_object(trait[bound]) for bound in ("row", "high_row"))
            context = formatter.format_context(row, limit=1) if trait["has_context"] else ""
            return f"{predicate} {' to '.join(bounds)}{context}"
        case Kind.COUNT:
            bounds = dict.fromkeys(f"{trait[bound]:,.0f}" for bound in ("low", "high"))
            return f"{' to '.join(bounds)} × {target if trait['is_class'] else predicate}"
        case Kind.SHAPE:
            return formatter.format_shape(row)
    return predicate
