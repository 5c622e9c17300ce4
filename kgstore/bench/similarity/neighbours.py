"""Implement the experiment `neighbours`: test whether each graph's nearest graph has the same label."""

import os
from typing import Any

import numpy as np
import polars as pl

from kgstore._utils.arrays import Bools, Ints
from kgstore.bench.scores.base import Rankings
from kgstore.errors import KgstoreError, warn
from kgstore.graphs.graphset import GraphSet
from kgstore.messages import Option
from kgstore.perturbations.sampling import shuffle_indices
from kgstore.supervised.grouping import describe_related, find_related_groups
from kgstore.supervised.label_groups import (
    GROUP_COLUMN,
    drop_group_column,
    extract_label_groups,
    read_table_groups,
)
from kgstore.supervised.label_reading import pair_with_labels, read_graph_table, read_table_labels

from .base import MAX_GROUND_TRUTH_GRAPHS, MAX_GROUND_TRUTH_TRIPLES, SimilarityTask, sample_graphs
from .distances import Distances
from .ranking import compute_expected_outcome, compute_rankings

MAX_QUERIES = 5000


def read_labels(graphs: GraphSet, labels: Any, column: str | None = None) -> pl.DataFrame:
    """Return rows of `graph`, `label` and `group`, sorted by graph. An ungrouped graph is a singleton group.

    labels: in any form that `kgstore.evaluate` accepts. A table or a data frame may have a column `group`.
    column: the name of a table's label column.
    """
    if isinstance(labels, str | os.PathLike):
        table = read_graph_table(labels, graphs.resolver)
        groups = read_table_groups(table, column, graphs)
        labels = read_table_labels(table, column, graphs, None)
    else:
        groups = extract_label_groups(labels, graphs)
    labelled, texts = pair_with_labels(graphs, drop_group_column(labels))
    graph_groups = [groups.get(name, name) for name in labelled.names]
    return pl.DataFrame({"graph": labelled.names, "label": texts, GROUP_COLUMN: graph_groups})


def _count_excluded(*keys: str) -> pl.Expr:
    """Count the graphs with the same `keys` that are in a graph's own group or related to it."""
    return (
        pl.len().over(*keys, GROUP_COLUMN)
        + pl.len().over(*keys, "related")
        - pl.len().over(*keys, GROUP_COLUMN, "related")
    )


class NeighboursTask(SimilarityTask):
    """A case is a labelled graph. Its correct answers are the graphs of other groups with the same label.

    Its duplicates, and graphs that mostly overlap it, are not eligible as neighbours either.

    labels: the result of `read_labels`.
    """

    def __init__(self, graphs: GraphSet, labels: pl.DataFrame, seed: int) -> None:
        order = shuffle_indices(graphs, seed, "neighbours")
        is_unlabelled = ~pl.Series(graphs.names).is_in(labels["graph"].implode()).to_numpy()
        order = order[np.argsort(is_unlabelled[order], kind="stable")]
        self.graphs = sample_graphs(graphs, order, MAX_GROUND_TRUTH_GRAPHS, MAX_GROUND_TRUTH_TRIPLES)
        index = pl.DataFrame({"graph": self.graphs.names}).with_row_index()
        table = labels.join(index, on="graph", maintain_order="left")
        table = table.with_columns(pl.col("label", GROUP_COLUMN).rank("dense"))
        related = find_related_groups(self.graphs[table["index"].to_numpy()], table["label"].to_numpy() - 1)
        table = table.with_columns(related=related).with_columns(
            eligible_count=pl.len() - _count_excluded(),
            correct_count=pl.len().over("label") - _count_excluded("label"),
        )
        table = table.cast({pl.UInt32: pl.Int64})
        self._candidates = table["index"].to_numpy()
        self._labels = table["label"].to_numpy()
        self._groups = table[GROUP_COLUMN].to_numpy()
        self._related_groups = table["related"].to_numpy()
        self._eligible_counts = table["eligible_count"].to_numpy()
        self._correct_counts = table["correct_count"].to_numpy()
        if table.n_unique([GROUP_COLUMN, "related"]) > table["related"].n_unique():
            warn(t"{describe_related(related)} They do not count as each other's neighbours.")
        answerable = np.flatnonzero(self._correct_counts)
        if not len(answerable) or table["label"].n_unique() < 2:
            raise KgstoreError(
                t"Cannot score {Option('labels')}: they need at least 2 distinct values, and one value "
                t"shared by 2 graphs that are neither duplicates nor in the same group."
            )
        self._queries: Ints = np.random.default_rng(seed).permutation(answerable)[:MAX_QUERIES]
        has_groups = table[GROUP_COLUMN].n_unique() < table.height
        self.clusters = (self._groups if has_groups else self._related_groups)[self._queries]
        candidate_description = "graphs of other groups" if has_groups else "graphs"
        self.tested_on = (
            f"your labels: {len(self._queries):,} graphs, "
            f"each with its nearest among the labelled {candidate_description}"
        )

    def measure(self, distances: Distances) -> Rankings:
        def get_answers(block: slice) -> tuple[Bools, Bools]:
            queries = self._queries[block, None]
            is_eligible = (self._groups[queries] != self._groups) & (
                self._related_groups[queries] != self._related_groups
            )
            return self._labels[queries] == self._labels, is_eligible

        return compute_rankings(
            distances.iter_ranking_keys(self._candidates[self._queries], self._candidates, get_answers)
        )

    def measure_chance_level(self) -> Rankings:
        totals = zip(
            self._eligible_counts[self._queries].tolist(),
            self._correct_counts[self._queries].tolist(),
            strict=True,
        )
        return Rankings(
            *np.array(
                [
                    compute_expected_outcome(0, eligible_count, correct_count)
                    for eligible_count, correct_count in totals
                ]
            ).T
        )
