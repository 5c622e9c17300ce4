"""Score and explain graphs that are far from all others in the embedding."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from scipy.special import gammainc

from kgstore._utils.arrays import Floats, Ints
from kgstore._utils.defaults import SIMILARITY_TECHNIQUE
from kgstore._utils.formatting import format_count
from kgstore.analysis.collection_statistics import MIN_SAMPLE_SIZE, CollectionStatistics
from kgstore.embedders.base import Embedder
from kgstore.embedders.registry import embedder
from kgstore.retrieval.exact_search import Neighbours

from .contrasts import Contrast, ContrastResult, compute_contrasts
from .spacing_statistics import UNUSUAL_SCORE, cap_scores, score_p_values, score_upper_tails
from .traits import Kind
from .triple_formatter import TripleFormatter, add_reasons

# Up to this many similar outliers are detected without masking each other.
MAX_ISOLATED_GRAPHS = 3
MAX_TRIPLES_PER_REASON = 2
# A triple is reported if its weight is at least this fraction of the top triple's.
MIN_RELATIVE_WEIGHT = 0.2
# A number is isolated if the nearest other value is this fraction of the farthest one's distance away.
MIN_ISOLATING_GAP = 0.1
_CONTRASTED_NEIGHBOURS = 5


def score_isolation(neighbours: Neighbours, significant_graphs: list[int]) -> Floats:
    """Scale the mean neighbour distance to 0 at the collection's median and 1 at its 99th percentile.

    A score stays below `UNUSUAL_SCORE` unless the graph is in `significant_graphs`.
    """
    distance = _compute_mean_distances(neighbours)
    graph_count = len(distance)
    median = np.median(distance)
    tail_size = max(graph_count // 100, min(MAX_ISOLATED_GRAPHS, graph_count // 4))
    upper_quantile = np.sort(distance)[-1 - tail_size]
    # Bound the scale from below, so that small differences among equally isolated graphs score low.
    scale = max(upper_quantile - median, median / 4, distance.max() / 100)
    score = np.maximum(distance - median, 0) / (scale or 1)
    return np.where(np.isin(np.arange(graph_count), significant_graphs), score, cap_scores(score))


def find_distant_graphs(neighbours: Neighbours, sizes: Ints) -> list[int]:
    """Find the graphs whose mean neighbour distance is significantly above that of the others."""
    distance = _compute_mean_distances(neighbours)
    # Distances of 0 come from discrete data, where the next rarer combination is far from all others.
    if len(distance) < MIN_SAMPLE_SIZE or (distance > 1e-6).mean() <= 0.9:
        return []
    step = np.median(distance) / 10
    table = pl.DataFrame({"graph": np.arange(len(distance)), "value": distance})
    table = table.with_columns(context=0, resolution=step, min_tail=step)
    distant = score_upper_tails(table, 1).filter("is_significant")["graph"].to_numpy()
    # A nearly empty graph is far from all others. Missing content has separate direct tests.
    return distant[sizes[distant] > np.median(sizes) / 2].tolist()


def _compute_mean_distances(neighbours: Neighbours) -> Floats:
    # In a small collection, ten neighbours would reach far into other clusters.
    return neighbours.distances[:, : max(1, len(neighbours.distances) // 4)].mean(axis=1)


def find_novel_graphs(traits: pl.DataFrame, graph_count: int, formatter: TripleFormatter) -> pl.DataFrame:
    """Find the graphs with significantly many rare classes, predicates, objects and words."""
    tokens = traits.filter(pl.col("kind") <= Kind.WORD)
    is_rare = pl.col("graph_count") <= int(np.clip(graph_count // 20, 1, MAX_ISOLATED_GRAPHS))
    fields = tokens.group_by("graph", "field", maintain_order=True).agg(
        hits=is_rare.sum(), draws=pl.len(), row=pl.col("row").filter(is_rare).first()
    )
    # The rate of rare tokens in the other graphs' fields gives a Poisson bound on the graph's count.
    other_hits, other_draws = (pl.sum(name).over("field") - pl.col(name) for name in ("hits", "draws"))
    fields = fields.with_columns(expected=pl.col("draws") * (other_hits + 1) / (other_draws + 1))
    fields = fields.filter(pl.len().over("field") >= MIN_SAMPLE_SIZE - 1)
    totals = fields.group_by("graph", maintain_order=True).agg(
        pl.sum("hits", "expected"),
        pl.col("row").sort_by(pl.col("expected") - pl.col("hits")).drop_nulls().first(),
    )
    totals = totals.filter(pl.col("hits") > 0)
    p_values = gammainc(totals["hits"].to_numpy(), totals["expected"].to_numpy())
    totals = totals.with_columns(score=score_p_values(p_values * graph_count))

    def describe(outlier: dict[str, Any]) -> str:
        terms = format_count(outlier["hits"], "term")
        example = formatter.format_triple(outlier["row"])
        return f"has {terms} that hardly any other graph has, as in {example}"

    return add_reasons(totals.filter(pl.col("score") >= UNUSUAL_SCORE), describe)


class IsolationExplainer:
    """Traces the distance between a graph and its nearest neighbours to triples."""

    def __init__(
        self,
        model: Embedder,
        statistics: CollectionStatistics,
        neighbours: Neighbours,
        formatter: TripleFormatter,
    ) -> None:
        graphs = statistics.graphs
        features = model.features(graphs[int(np.argmax(graphs.sizes > 0))])
        has_origins = bool(features and features.origins)
        self._model = model if has_origins else embedder(SIMILARITY_TECHNIQUE).fit(graphs)
        self._graphs = graphs
        self._values = statistics.literals.value
        self._neighbours = neighbours
        self._formatter = formatter

    def exclude_numeric_causes(self, indices: list[int]) -> list[int]:
        """Return the graphs of `indices` except those that a number isolates by itself.

        An unusual combination of numbers remains, since each of them is close to those of other graphs.
        """
        remaining = []
        for graph, _, result in self._iter_contrasts(indices):
            rows, weights = result.excess
            leading_rows = rows[weights >= MIN_RELATIVE_WEIGHT * weights.max(initial=0)]
            if not any(map(self._has_isolated_number, leading_rows)):
                remaining.append(graph)
        return remaining

    def _has_isolated_number(self, row: int) -> bool:
        """Return whether the object of triple `row` is far from all numbers of a numeric predicate."""
        graphs = self._graphs
        value = self._values[graphs.o[row]]
        values = self._values[graphs.o[graphs.p == graphs.p[row]]]
        if np.isnan(value):
            return bool(np.isnan(values).mean() < 0.5)
        distances = np.abs(values - value)
        distances = distances[distances > 0]
        return bool(len(distances) and distances.min() >= MIN_ISOLATING_GAP * distances.max())

    def format_reasons(self, indices: list[int]) -> dict[int, str]:
        """Describe how each graph of `indices` differs from its nearest neighbours."""
        return {
            graph: _format_reason(result, graph, contrast.outside[0], self._formatter)
            for graph, contrast, result in self._iter_contrasts(indices)
        }

    def _iter_contrasts(self, indices: list[int]) -> Iterator[tuple[int, Contrast, ContrastResult]]:
        contrasts = [
            Contrast(np.array([graph]), _select_neighbours(self._neighbours, graph)) for graph in indices
        ]
        return zip(indices, contrasts, compute_contrasts(self._model, self._graphs, contrasts), strict=True)


def _select_neighbours(neighbours: Neighbours, graph: int) -> Ints:
    """Return the nearest neighbours except near-duplicates, which share the anomaly."""
    distances = neighbours.distances[graph]
    return neighbours.indices[graph, distances >= distances.mean() / 4][:_CONTRASTED_NEIGHBOURS]


def _format_reason(result: ContrastResult, graph: int, nearest: int, formatter: TripleFormatter) -> str:
    # A neighbourhood feature can trace to a triple that the other graph has too.
    excess = result.excess.filter_rows(~formatter.has_pattern(nearest, result.excess.rows))
    missing = result.missing.filter_rows(~formatter.has_pattern(graph, result.missing.rows))
    if not len(excess.rows) and not len(missing.rows):  # the same patterns, in other counts or positions
        excess = result.excess
    min_weight = MIN_RELATIVE_WEIGHT * max([*excess.weights, *missing.weights], default=0)
    triples = [
        *map(formatter.format_triple, excess.rows[excess.weights >= min_weight][:MAX_TRIPLES_PER_REASON])
    ]
    parts = [f"differs from its nearest graphs in {' and '.join(triples)}"] if triples else []
    missing_rows = list(missing.rows[missing.weights >= min_weight])
    if parts:  # a changed number is both excess and missing, so report it once
        missing_rows = [row for row in missing_rows if not formatter.has_number(row)]
    if missing_rows:
        row = missing_rows[0]
        trait = (
            formatter.format_trait(row)
            if formatter.has_predicate(graph, row)
            else formatter.format_predicate(row)
        )
        parts.append(f"lacks {trait}, which a nearby graph has")
    return "; ".join(parts) or "is like its nearest graphs"
