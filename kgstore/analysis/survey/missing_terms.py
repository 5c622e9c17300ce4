"""Detect graphs that lack a predicate or class that nearly all others have."""

import math
from typing import Any

import numpy as np
import polars as pl
from scipy.special import gammaln, pdtr

from kgstore._utils.arrays import Floats
from kgstore.analysis.collection_statistics import MIN_SAMPLE_SIZE, CollectionStatistics

from .spacing_statistics import ALPHA, UNUSUAL_SCORE, cap_scores, score_p_values
from .triple_formatter import TripleFormatter, add_reasons

MIN_COMMON_SHARE = 0.9
MIN_FIXED_TERMS = 5
# A term is mandatory only if at most this share of the graphs, or one graph, lacks it.
MAX_VIOLATION_SHARE = 0.05
# Below this ratio of variance to mean, counts are taken to be bounded, and not Poisson.
MAX_BOUNDED_DISPERSION = 0.9
MAX_LISTED_TERMS = 5
_TERM_KEY = ["term", "is_class"]


def find_missing_terms(statistics: CollectionStatistics, formatter: TripleFormatter) -> pl.DataFrame:
    """Score graphs that lack a near-universal predicate or class, for which a count of 0 is improbable."""
    total = len(statistics.graphs)
    common = statistics.term_counts.filter(
        pl.col("graph_count") >= max(MIN_SAMPLE_SIZE - 1, MIN_COMMON_SHARE * total)
    )
    terms = common.group_by(_TERM_KEY, maintain_order=True).agg(
        pl.first("graph_count"),
        pl.col("is_top_level").mean() > 0.5,
        mean=pl.mean("local_count"),
        variance=pl.var("local_count"),
        median=pl.col("local_count").quantile(0.5),
        counts=pl.col("local_count").cast(pl.Int64).unique(),
        one_count=(pl.col("local_count") == 1).sum(),
    )
    terms = terms.filter(pl.col("median") > 0).with_columns(
        is_rarely_missing=total - pl.col("graph_count") <= max(1, MAX_VIOLATION_SHARE * total)
    )
    terms = terms.with_columns(is_mandatory=_find_mandatory_terms(terms, total)).drop("counts")
    graphs = pl.DataFrame({"graph": np.arange(total)})
    missing = terms.filter(pl.col("graph_count") < total).join(graphs, how="cross", maintain_order="left")
    missing = missing.join(common, on=["graph", *_TERM_KEY], how="anti", maintain_order="left")
    # P(0) of the binomial, Poisson or negative binomial with these moments; 1/12 is the rounding variance.
    mean = missing["mean"].to_numpy()
    dispersion = (missing["variance"].to_numpy() + 1 / 12) / mean + 1e-9
    zero_probability = np.exp(-mean * np.log(dispersion) / (dispersion - 1))
    test_count = terms.filter((pl.col("variance") > 0) | (pl.col("graph_count") < total)).height
    p_values = np.minimum(zero_probability * total * test_count, _compute_joint_p_values(missing, total))
    term_rarity = np.log10(total / (total - missing["graph_count"].to_numpy()))
    min_score = np.where(
        missing["is_mandatory"], np.maximum(term_rarity + 1, UNUSUAL_SCORE), cap_scores(term_rarity)
    )
    missing = missing.with_columns(score=np.maximum(score_p_values(p_values), min_score))
    # A term with a constant count, such as a mandatory property, is judged as a rare term is, and ten
    # times as strictly where the other terms show that the schema has no optional ones.
    is_constant = pl.col("variance") == 0
    rarity = (total / pl.col("graph").n_unique()).log10()
    is_violation = pl.col("is_class").is_in(_find_fixed_schemas(statistics)) & (rarity >= 1)
    rarity = pl.when(is_violation).then(rarity + UNUSUAL_SCORE - 1).otherwise(rarity)
    missing = missing.with_columns(score=pl.max_horizontal("score", pl.when(is_constant).then(rarity)))
    # A missing link also removes its subtree, so the reason lists top-level terms first.
    missing = missing.sort("is_top_level", "score", "mean", descending=True, maintain_order=True)
    missing = missing.group_by("graph", maintain_order=True).agg(
        pl.max("score"), pl.first("graph_count", "median"), "term"
    )

    def describe(outlier: dict[str, Any]) -> str:
        first, *others = map(formatter.format_term, outlier["term"][:MAX_LISTED_TERMS])
        median_text = f" {outlier['median']:,.0f} times (median)" if outlier["median"] > 1 else ""
        suffix = f"; also lacks {', '.join(others)}" if others else ""
        return (
            f"lacks {first}, which {outlier['graph_count']:,} of {total:,} graphs have{median_text}{suffix}"
        )

    return add_reasons(missing, describe)


def _find_fixed_schemas(statistics: CollectionStatistics) -> list[bool]:
    """Return the values of `is_class` for which many terms are in every graph, and none is optional."""
    share = pl.col("graph_count") / len(statistics.graphs)
    terms = statistics.term_counts.unique(_TERM_KEY).group_by("is_class")
    terms = terms.agg(is_fixed=((share == 1).sum() >= MIN_FIXED_TERMS) & (share.min() >= MIN_COMMON_SHARE))
    return terms.filter("is_fixed")["is_class"].to_list()


def _find_mandatory_terms(terms: pl.DataFrame, total: int) -> pl.Series:
    """Flag the rarely missing `terms` whose counts have a lower bound above 0.

    Either the counts start at 3, or at 2 with a low dispersion, or there are significantly fewer zeros than
    the ones imply: a Poisson distribution has P(0) = P(1) / mean. Counts are in units of their greatest
    common divisor, since an optional part may add several triples.
    """
    step = np.array([math.gcd(*counts) if len(counts) > 1 else 1 for counts in terms["counts"].to_list()])
    minimum = terms["counts"].list.min().to_numpy() / step
    mean = terms["mean"].to_numpy() / step
    dispersion = terms["variance"].to_numpy() / step**2 / mean
    zero_count = total - terms["graph_count"].to_numpy()
    has_gap = (minimum >= 3) | ((minimum >= 2) & (dispersion <= MAX_BOUNDED_DISPERSION))
    has_few_zeros = (mean >= 2) & (pdtr(zero_count, terms["one_count"].to_numpy() / mean) <= ALPHA / 10)
    return pl.Series(has_gap | has_few_zeros) & terms["is_rarely_missing"] & terms["is_top_level"]


def _compute_joint_p_values(missing: pl.DataFrame, total: int) -> Floats:
    """Return, per row, the adjusted probability that one graph lacks all its missing properties by chance.

    Only single-valued top-level predicates count: the others may be lost together with one optional part.
    """
    is_property = (
        pl.col("is_top_level") & pl.col("is_rarely_missing") & ~pl.col("is_class") & (pl.col("median") == 1)
    )
    joint = missing.select(
        log_probability=(1 - pl.col("graph_count") / total).log().filter(is_property).sum().over("graph"),
        count=is_property.sum().over("graph"),
    )
    count = joint["count"].to_numpy().astype(np.float64)
    candidate_count = missing.filter(is_property)["term"].n_unique()
    log_subsets = gammaln(candidate_count + 1) - gammaln(count + 1) - gammaln(candidate_count - count + 1)
    return np.exp(np.minimum(joint["log_probability"].to_numpy() + log_subsets + np.log(total), 0))
