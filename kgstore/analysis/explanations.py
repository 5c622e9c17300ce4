"""Explain the distance between two graphs by feature groups, each with an example triple."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from kgstore._utils.arrays import Bools, Floats, Ints
from kgstore.embedders.distances import Metric
from kgstore.embedders.features.families import Features
from kgstore.graphs.graphset import GraphSet
from kgstore.rdf.names import expand_iri
from kgstore.rdf.ntriples import bracket
from kgstore.rdf.term_formatter import TermFormatter

from .triple_groups import TripleGroups

MIN_COVERAGE = 0.8
SIZE_FEATURE = "size"
_GROUP_KEY = ["predicate", "class"]
_BY_CLASS, _BY_PREDICATE, _BY_SUBJECT = range(3)
_MERGED = -1
_RELATED = -2
_SCHEMA = {
    "feature": pl.String,
    **dict.fromkeys(("first", "second", "share", "from_hierarchy"), pl.Float64),
    "example": pl.String,
}


class Explanation:
    """Summarises the features of two graphs. Both tables have these columns, sorted by descending share:

    feature: a predicate and a class, or several that were merged to fit `max_rows`.
    first, second: the norm of the group's features in each graph.
    share: the group's fraction of the squared difference, or of the dot product.
    from_hierarchy: the fraction of `share` that comes from ancestors, and not from stated terms.
    example: a triple of one graph, or one of each.
    """

    def __init__(
        self, pair: GraphSet, is_changed: Bools, features: Features, metric: Metric, terms: TermFormatter
    ) -> None:
        """Index the features of the input graphs `pair`. `is_changed` flags the triples of only one."""
        assert features.origins and features.graphs
        self._groups = TripleGroups(features.graphs, pair, is_changed, terms)
        self._terms = terms
        weights = features.matrix.toarray()
        if metric == "cosine":  # cosine distance is half the squared difference of the unit vectors
            weights /= np.maximum(np.linalg.norm(weights, axis=1, keepdims=True), 1e-30)
        self._weights = weights

        origins = features.origins()
        self._unscaled = np.zeros(weights.shape)
        np.add.at(self._unscaled, (origins["graph"], origins["column"]), origins["weight"].to_numpy())
        triple = origins["triple"].to_numpy()
        origins = origins.with_columns(
            stated=self._groups.is_stated[triple], shared=self._groups.is_shared[triple]
        )
        # Among the source triples of a feature, prefer a stated one that the other graph lacks.
        self._origins = origins.sort(~pl.col("stated"), "shared", pl.col("ancestor").is_not_null(), "triple")
        self._origins = self._origins.unique(["graph", "column"], keep="first", maintain_order=True)

    def summarise_differences(self, max_rows: int) -> pl.DataFrame:
        """Return up to `max_rows` groups of the features that differ."""
        squares = np.diff(self._weights, axis=0)[0] ** 2
        squares[squares < 1e-20] = 0
        shares = squares / (squares.sum() or 1)
        # A feature with equal unscaled weights differs only through the normalisation by graph size.
        is_scaling = np.isclose(*self._unscaled)
        dominant_graph = self._unscaled.argmax(axis=0)
        table = self._build_feature_table(np.flatnonzero(~is_scaling & (shares > 0)), shares, dominant_graph)
        triples = self._groups.select_changed_examples(table["triple"].to_numpy())
        table = table.with_columns(triple=triples, shared=self._groups.is_shared[triples])
        scaling_columns = np.flatnonzero(is_scaling & (shares > 0))
        size_rows = [
            (
                SIZE_FEATURE,
                *np.linalg.norm(self._weights[:, scaling_columns], axis=1),
                shares[scaling_columns].sum(),
                0,
                None,
            )
        ]
        return self._summarise_groups(
            table, max_rows, size_rows if len(scaling_columns) else [], is_shared=False
        )

    def summarise_shared(self, max_rows: int) -> pl.DataFrame:
        """Return up to `max_rows` groups of the features that both graphs have."""
        products = self._weights.prod(axis=0) * (self._unscaled > 0).all(axis=0)
        shares = products / (products.sum() or 1)
        table = self._build_feature_table(np.flatnonzero(products), shares, np.zeros(len(shares), np.int64))
        return self._summarise_groups(table, max_rows, [], is_shared=True)

    def _build_feature_table(self, columns: Ints, shares: Floats, graph: Ints) -> pl.DataFrame:
        """Return a row for each feature in `columns`, with its example triple from `graph`."""
        first, second = self._weights[:, columns] ** 2
        table = pl.DataFrame({"column": columns, "graph": graph[columns], "share": shares[columns]})
        table = table.with_columns(first=first, second=second).join(self._origins, on=["graph", "column"])
        other = self._origins.select("column", "triple", "ancestor", graph=1 - pl.col("graph"))
        table = table.join(other, on=["graph", "column"], how="left", suffix="_other")
        table = table.with_columns(ancestor=pl.coalesce("ancestor", "ancestor_other"))
        return table.sort("share", "triple", "column", descending=[True, False, False])

    def _summarise_groups(
        self, table: pl.DataFrame, max_rows: int, extra_rows: list[Any], *, is_shared: bool
    ) -> pl.DataFrame:
        table = table.hstack(self._groups.get_group_ids(table["triple"].to_numpy()))
        if is_shared:
            # If the graphs share only an ancestor, the class of one graph must not name the group.
            other_class = self._groups.get_group_ids(table["triple_other"].to_numpy())["class"]
            class_ids = pl.when(pl.col("class") == other_class).then("class").otherwise(_RELATED)
            table = table.with_columns(class_ids.alias("class"))
        extra_shares = [share for _, _, _, share, *_ in extra_rows]
        for grouped in _iter_groupings(table, max_rows):
            totals = grouped.group_by("level", *_GROUP_KEY).agg(pl.col("share").sum())
            shares = sorted([*totals["share"], *extra_shares], reverse=True)
            if sum(shares[:max_rows]) >= MIN_COVERAGE:
                break
        largest = totals.sort("share", "level", *_GROUP_KEY, descending=[True, False, False, False]).head(
            max_rows
        )
        group_rows = [
            self._describe_group(
                grouped.filter(level=level, predicate=predicate, **{"class": class_}), is_shared
            )
            for level, predicate, class_, _ in largest.iter_rows()
        ]
        summary = pl.DataFrame([*group_rows, *extra_rows], _SCHEMA, orient="row")
        return summary.sort("share", descending=True, maintain_order=True).head(max_rows)

    def _describe_group(self, group: pl.DataFrame, is_shared: bool) -> tuple[Any, ...]:
        share = group["share"].sum()
        inherited_share = group.drop_nulls("ancestor")["share"].sum()
        examples = group.sort(~pl.col("stated"), maintain_order=True)
        triples = pl.concat([group["triple"], group["triple_other"]]) if is_shared else group["triple"]
        return (
            self._groups.format_name(triples.to_numpy()),
            *(float(group[graph].sum()) ** 0.5 for graph in ("first", "second")),
            share,
            float(inherited_share) / float(share),
            self._format_shared_example(examples) if is_shared else self._format_changed_example(examples),
        )

    def _format_changed_example(self, examples: pl.DataFrame) -> str | None:
        changed = examples.filter(~pl.col("shared"))
        examples = changed if changed.height else examples.head(1)
        first, second = (next(iter(examples.filter(graph=graph)["triple"]), None) for graph in (0, 1))
        return (
            self._groups.format_change(first, second)
            if changed.height
            else self._groups.format_pair(first, second)
        )

    def _format_shared_example(self, examples: pl.DataFrame) -> str | None:
        other_predicate = self._groups.get_group_ids(examples["triple_other"].to_numpy())["predicate"]
        same_predicate = examples.filter(pl.col("predicate") == other_predicate)
        candidates = same_predicate if same_predicate.height else examples
        first, second, ancestor = candidates.select("triple", "triple_other", "ancestor").row(0)
        text = self._groups.format_pair(first, second)
        if not (ancestor and text) or ancestor == "[]":
            return text
        term = bracket(expand_iri(ancestor, self._terms.prefixes))
        return f"{text}\nboth under {self._terms.format_inline(term)}"


def _iter_groupings(table: pl.DataFrame, max_rows: int) -> Iterator[pl.DataFrame]:
    """Yield increasingly coarse groupings: small groups merge by predicate, then by subject class."""

    def rank_by_share(*keys: str) -> pl.Expr:
        return pl.struct(-pl.col("share").sum().over(keys), *keys).rank("dense")

    table = table.with_columns(
        group_rank=rank_by_share(*_GROUP_KEY), predicate_rank=rank_by_share("predicate")
    )
    limits = [
        (class_group_limit, table.height)
        for class_group_limit in range(max_rows, -1, -max(1, max_rows // 12))
    ]
    limits += [(0, predicate_limit) for predicate_limit in (max_rows * 2 // 3, max_rows // 3, 0)]
    for class_group_limit, predicate_limit in limits:
        keeps_class = pl.col("group_rank") <= class_group_limit
        keeps_predicate = pl.col("predicate_rank") <= predicate_limit
        yield table.with_columns(
            pl.when(keeps_class)
            .then("class")
            .when(keeps_predicate)
            .then(_MERGED)
            .otherwise("subject")
            .alias("class"),
            level=pl.when(keeps_class)
            .then(_BY_CLASS)
            .when(keeps_predicate)
            .then(_BY_PREDICATE)
            .otherwise(_BY_SUBJECT),
            predicate=pl.when(keeps_class | keeps_predicate).then("predicate").otherwise(_MERGED),
        )
