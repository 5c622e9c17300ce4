"""Implement the experiment `pairs`: compare distances with the user's similarity ratings."""

import os
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from kgstore._utils.arrays import Ints
from kgstore.bench.scores.base import RatedPairs
from kgstore.errors import KgstoreError, UsageError, format_list, warn
from kgstore.graphs.graphset import GraphSet
from kgstore.io.numbers import parse_numbers
from kgstore.messages import Option
from kgstore.supervised.label_reading import read_graph_table

from .base import MAX_GROUND_TRUTH_GRAPHS, MAX_GROUND_TRUTH_TRIPLES, SimilarityTask, sample_graphs
from .distances import Distances

COLUMNS = ("a", "b", "similarity")
MIN_PAIRS = 3
MAX_PAIRS = 20_000


def read_pairs(graphs: GraphSet, pairs: Any) -> pl.DataFrame:
    """Return sorted rows of `a`, `b` and `similarity`. Several ratings of one pair are averaged.

    pairs: the path of a table or a data frame with those columns, or rows of those three values.
    """
    origin, rows = _read_rows(graphs, pairs)
    unselected = sorted({name for a, b, _ in rows for name in (a, b) if name not in graphs})
    if unselected:
        warn(f"Ignoring the pairs of graphs that are not selected: {format_list(unselected, 3)}.")
    rows = [row for row in rows if row[0] in graphs and row[1] in graphs]
    similarities = _parse_similarities([similarity for _, _, similarity in rows], origin)
    rated = [
        (*sorted(map(graphs.resolver.resolve, (a, b))), similarity)
        for (a, b, _), similarity in zip(rows, similarities, strict=True)
    ]
    table = pl.DataFrame(rated, {"a": pl.String, "b": pl.String, "similarity": pl.Float64}, orient="row")
    table = table.filter(pl.col("a") != pl.col("b"))  # a self-pair has distance 0 under every technique
    table = table.sort(COLUMNS).group_by("a", "b", maintain_order=True).mean()
    if table.height < MIN_PAIRS or table["similarity"].n_unique() < 2:
        raise KgstoreError(
            f"{origin} needs at least {MIN_PAIRS} pairs of selected graphs, not all equally similar; "
            f"got {table.height:,}."
        )
    return table


def _read_rows(graphs: GraphSet, pairs: Any) -> tuple[str, list[tuple[str, str, Any]]]:
    """Return the origin of `pairs`, for messages, and its rows."""
    if isinstance(pairs, str | os.PathLike):
        table = read_graph_table(pairs, graphs.resolver)
        indices = [0, 1, 2] if table.header == ["", "", ""] else [*map(table.find_column, COLUMNS)]
        return table.origin, table.cells[:, indices].rows()
    if hasattr(pairs, "columns"):
        if not set(COLUMNS) <= set(pairs.columns):
            raise UsageError(t"The data frame in {Option('pairs')} needs the columns a, b and similarity.")
        rows = list(zip(*(pairs[name] for name in COLUMNS), strict=True))
    else:
        rows = list(pairs)
        if not all(isinstance(row, tuple | list) and len(row) == len(COLUMNS) for row in rows):
            raise UsageError(t"Each row of {Option('pairs')} needs two graphs and their similarity.")
    return "The argument pairs", [(str(a), str(b), similarity) for a, b, similarity in rows]


def _parse_similarities(values: list[Any], origin: str) -> list[float]:
    # The exponent makes the notation of a Python number unambiguous; 17 digits keep its value.
    texts = [f"{float(value):.16e}" if isinstance(value, Real) else str(value).strip() for value in values]
    texts = [{"true": "1", "false": "0"}.get(text.lower(), text) for text in texts]
    return parse_numbers(texts, f"{origin}: the similarity").tolist()


def _find_indices(graphs: GraphSet, pairs: pl.DataFrame) -> tuple[Ints, Ints]:
    """Return the indices of the columns `a` and `b` in `graphs`, with -1 for an absent graph."""
    index_by_name = {name: index for index, name in enumerate(graphs.names)}
    first = np.array([index_by_name.get(name, -1) for name in pairs["a"]])
    second = np.array([index_by_name.get(name, -1) for name in pairs["b"]])
    return first, second


class PairsTask(SimilarityTask):
    """A case is a rated pair of graphs. `pairs` is the result of `read_pairs`."""

    def __init__(self, graphs: GraphSet, pairs: pl.DataFrame, seed: int) -> None:
        pairs = pairs[np.random.default_rng(seed).permutation(pairs.height)[:MAX_PAIRS]]
        paired_indices = np.column_stack(_find_indices(graphs, pairs)).ravel()
        order = (
            pl.Series(np.append(paired_indices, np.arange(len(graphs))))
            .unique(maintain_order=True)
            .to_numpy()
        )
        self.graphs = sample_graphs(graphs, order, MAX_GROUND_TRUTH_GRAPHS, MAX_GROUND_TRUTH_TRIPLES)
        first, second = _find_indices(self.graphs, pairs)
        is_sampled = (first >= 0) & (second >= 0)
        self._first = first[is_sampled]
        self._second = second[is_sampled]
        self._similarity = pairs["similarity"].to_numpy()[is_sampled]
        self.clusters = self._first
        self.tested_on = f"your similarities for {len(self._similarity):,} pairs"

    def measure(self, distances: Distances) -> RatedPairs:
        return RatedPairs(distances.compute_paired(self._first, self._second), self._similarity)

    def measure_chance_level(self) -> RatedPairs:
        return RatedPairs(np.zeros(len(self._similarity)), self._similarity)
