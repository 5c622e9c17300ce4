"""Detect predicates whose values equal the regression target or are a monotonic function of it."""

from collections.abc import Collection

import numpy as np
import polars as pl

from kgstore._utils.arrays import Floats
from kgstore.graphs.graphset import GraphSet
from kgstore.rdf import literals

MIN_CONVERSION_COVERAGE = 0.4  # fraction of the graphs
MIN_EQUALITY_COVERAGE = 0.03
MIN_MATCHES_ABOVE_CHANCE = 6
MIN_GRAPHS = 8
MIN_AGREEMENT = 0.88
# A value equals the label if they differ by at most this fraction of the labels' standard deviation, which
# allows for rounding.
TOLERANCE = 0.005
# Valid features often reach 0.95. Above this threshold, a value is the label in another unit or scale.
MIN_CORRELATION = 0.999
MIN_DEDICATION = 0.8  # a predicate is removable if this fraction of its values equals the label


def find_number_leaks(graphs: GraphSet, numbers: Floats, ignored: Collection[str]) -> dict[str, bool]:
    """Map the IRI of each leaking predicate to whether it is removable."""
    values = _collect_numbers(graphs, ignored)
    values = values.with_columns(label=pl.Series(numbers).gather(values["graph"]))
    # A converted value may also be a true cause of the label, so it is never removed automatically.
    conversions = _find_conversions(values, max(MIN_GRAPHS, MIN_CONVERSION_COVERAGE * len(graphs)))
    removable = dict.fromkeys(conversions, False)
    min_graphs = max(MIN_GRAPHS, MIN_EQUALITY_COVERAGE * len(graphs))
    removable |= _find_equal_values(values, TOLERANCE * float(numbers.std()), min_graphs)
    iris = graphs.terms.get_iris(np.array(list(removable), np.int64))
    return dict(zip(iris, removable.values(), strict=True))


def _collect_numbers(graphs: GraphSet, ignored: Collection[str]) -> pl.DataFrame:
    """Return distinct rows of `graph`, `predicate`, numeric `value` and whether the subject `is_root`."""
    numbers = literals.split_literals(graphs.terms.text).select(
        pl.col("term").cast(pl.Int64), value=literals.parse_number()
    )
    is_included = graphs.terms.is_value[graphs.o] & ~graphs.terms.flag_iris(ignored)[graphs.p]
    is_root = graphs.s == graphs.terms.get_ids(graphs.names)[graphs.graph]
    triples = pl.DataFrame(
        {"graph": graphs.graph, "predicate": graphs.p, "term": graphs.o, "is_root": is_root}
    )
    numeric_triples = triples.filter(is_included).cast({"term": pl.Int64}).join(numbers, on="term")
    return numeric_triples.filter(pl.col("value").is_finite()).drop("term").unique()


def _find_equal_values(values: pl.DataFrame, tolerance: float, min_graphs: float) -> dict[int, bool]:
    """Map each predicate that has the label among its values to whether it is removable."""
    is_label = (pl.col("value") - pl.col("label")).abs() <= tolerance
    by_graph = values.group_by("predicate", "graph").agg(
        pl.col("label").first(), match_count=is_label.any(), values=pl.col("value").n_unique()
    )
    # A predicate with many values, such as a list index, contains every small number. So compare with the
    # matches against shuffled labels.
    shuffled = by_graph.sort("graph").select(
        "predicate", "graph", label=pl.col("label").shuffle(0).over("predicate")
    )
    chance_matches = (
        values.drop("label")
        .join(shuffled, on=["predicate", "graph"])
        .group_by("predicate")
        .agg(chance_matches=pl.col("graph").filter(is_label).n_unique())
    )
    totals = by_graph.group_by("predicate").agg(pl.col("match_count", "values").sum(), graphs=pl.len())
    leaking = totals.join(chance_matches, on="predicate").filter(
        pl.col("match_count") >= min_graphs,
        pl.col("match_count") >= pl.col("chance_matches") + MIN_MATCHES_ABOVE_CHANCE,
        pl.col("match_count") - pl.col("chance_matches")
        > MIN_AGREEMENT * (pl.col("graphs") - pl.col("chance_matches")),
    )
    return dict(
        leaking.select("predicate", pl.col("match_count") >= MIN_DEDICATION * pl.col("values")).iter_rows()
    )


def _find_conversions(values: pl.DataFrame, min_graphs: float) -> list[int]:
    """Find predicates whose single value, per graph or per root, is monotonic in the label."""
    predicates = []
    for scope in (values, values.filter("is_root")):
        single = scope.filter(pl.col("value").n_unique().over("predicate", "graph") == 1)
        correlations = (
            single.unique(["predicate", "graph"])
            .group_by("predicate")
            .agg(graphs=pl.len(), correlation=pl.corr("value", "label", method="spearman").fill_nan(0).abs())
        )
        correlated = correlations.filter(
            pl.col("graphs") >= min_graphs, pl.col("correlation") >= MIN_CORRELATION
        )
        predicates += correlated["predicate"].to_list()
    return predicates
