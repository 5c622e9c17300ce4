"""Detect graphs with a rare predicate or class, or whose nodes lack a usual link."""

from typing import Any

import numpy as np
import polars as pl
from scipy.special import gammaln

from kgstore._utils.arrays import Floats, Ints
from kgstore._utils.formatting import format_count
from kgstore.analysis.collection_statistics import MIN_SAMPLE_SIZE, CollectionStatistics

from .spacing_statistics import MAX_OUTLIER_SHARE, UNUSUAL_SCORE, cap_scores, score_p_values
from .triple_formatter import TripleFormatter, add_reasons

# The share of a class's instances that must have a predicate for it to be expected.
MIN_EXPECTED_SHARE = 2 / 3
MAX_RARE_GRAPHS = 3
_LINK_KEY = ["predicate", "is_incoming"]


def compute_concentration_p_values(hits: Ints, draws: Ints, total_hits: Ints, total_draws: Ints) -> Floats:
    """Return an upper bound on the hypergeometric probability of `hits` or more among `draws`."""

    def compute_log_binomial(total: Floats, subset_size: Floats) -> Floats:
        return gammaln(total + 1) - gammaln(subset_size + 1) - gammaln(total - subset_size + 1)

    k, n, marked, total = (np.asarray(x, np.float64) for x in (hits, draws, total_hits, total_draws))
    first = np.exp(
        compute_log_binomial(marked, k)
        + compute_log_binomial(total - marked, n - k)
        - compute_log_binomial(total, n)
    )
    # The ratio of successive terms decreases, so a geometric series bounds their sum.
    ratio = (marked - k) * (n - k) / ((k + 1) * (total - marked - n + k + 1))
    return np.where(ratio < 1, np.minimum(first / np.maximum(1 - ratio, 1e-300), 1), 1)


def find_rare_terms(statistics: CollectionStatistics, formatter: TripleFormatter) -> pl.DataFrame:
    """Score graphs by the predicates and classes that almost no other graph uses.

    The score falls with the number of graphs that have such a term, as in the Good-Turing estimate. A term is
    treated as part of a long tail unless the next rarest term occurs in ten times as many graphs.
    """
    total_count = len(statistics.graphs)
    graph_count = pl.col("graph_count")
    is_rare = graph_count <= np.clip(total_count // 100, 1, MAX_RARE_GRAPHS)
    rarity = total_count / pl.col("graph").filter(is_rare).n_unique().over("is_class")
    gap = graph_count.filter(~is_rare).min().over("is_class").fill_null(1) / graph_count
    rare = statistics.term_counts.with_columns(score=pl.min_horizontal(rarity, 10 * gap).log10())

    def describe(outlier: dict[str, Any]) -> str:
        kind = "class" if outlier["is_class"] else "predicate"
        other_count = outlier["graph_count"] - 1
        frequency_text = (
            f"only {format_count(other_count, 'other graph')}" if other_count else "no other graph"
        )
        return f"{formatter.format_triple(outlier['row'])}, whose {kind} is in {frequency_text}"

    return add_reasons(rare.filter(is_rare), describe)


def find_missing_links(statistics: CollectionStatistics, formatter: TripleFormatter) -> pl.DataFrame:
    """Score graphs with significantly many nodes that lack a predicate expected of their class."""
    expected = statistics.class_predicates.filter(
        pl.col("count") >= MIN_EXPECTED_SHARE * pl.col("instance_count")
    ).select("signature", *_LINK_KEY)
    key = ["graph", "signature", *_LINK_KEY]
    present = statistics.instance_predicates.group_by(key).len("present")
    is_orphan = statistics.is_top_level & ~statistics.is_root
    instances = statistics.instances.with_columns(
        is_orphan=is_orphan[statistics.instances["node"].to_numpy()]
    )
    link_counts = instances.group_by("graph", "signature").agg(nodes=pl.len(), orphans=pl.sum("is_orphan"))
    link_counts = link_counts.join(expected, on="signature").join(present, on=key, how="left")
    # A node that another predicate links to has not lost its incoming link.
    missing = (
        pl.when("is_incoming").then("orphans").otherwise(pl.col("nodes") - pl.col("present").fill_null(0))
    )
    link_counts = link_counts.group_by("graph", *_LINK_KEY).agg(pl.sum("nodes"), missing=missing.sum())
    link_counts = link_counts.with_columns(
        total_nodes=pl.sum("nodes").over(_LINK_KEY), total_missing=pl.sum("missing").over(_LINK_KEY)
    ).filter(pl.col("total_missing") > 0, pl.len().over(_LINK_KEY) >= MIN_SAMPLE_SIZE)
    test_count = link_counts.height
    link_counts = link_counts.filter(pl.col("missing") > 0).sort("graph", *_LINK_KEY)
    columns = (link_counts[name].to_numpy() for name in ("missing", "nodes", "total_missing", "total_nodes"))
    score = score_p_values(compute_concentration_p_values(*columns) * test_count)
    link_counts = link_counts.with_columns(score=score, capped=cap_scores(score))
    # If many graphs lack the predicate on their nodes, it is optional for whole graphs.
    is_optional = (pl.col("score") >= UNUSUAL_SCORE).sum() > MAX_OUTLIER_SHARE * len(statistics.graphs)
    link_counts = link_counts.with_columns(
        score=pl.when(is_optional.over(_LINK_KEY)).then("capped").otherwise("score")
    )

    def describe(outlier: dict[str, Any]) -> str:
        link = f"{'incoming ' * outlier['is_incoming']}{formatter.format_term(outlier['predicate'])}"
        other_node_count = outlier["total_nodes"] - outlier["nodes"]
        other_missing_count = outlier["total_missing"] - outlier["missing"]
        return (
            f"lacks {link} on {outlier['missing']:,} of {format_count(outlier['nodes'], 'node')}, "
            f"against {other_missing_count:,} of {other_node_count:,} in the other graphs"
        )

    return add_reasons(link_counts, describe)
