"""Read the user's ground truth on similarity, check it for leakage, and create its tasks."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl

from kgstore.bench.settings import Settings
from kgstore.graphs.graphset import GraphSet
from kgstore.supervised.label_groups import GROUP_COLUMN
from kgstore.supervised.leakage.detection import check_no_leaks
from kgstore.supervised.leakage.rated_pairs import RatedGraphPairs

from .base import SimilarityTask
from .neighbours import NeighboursTask, read_labels
from .pairs import PairsTask, read_pairs


@dataclass(frozen=True)
class GroundTruth:
    """The user's ground truth.

    tables: by settings key, `pairs` or `labels`.
    tasks: by experiment name.
    """

    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    tasks: dict[str, SimilarityTask] = field(default_factory=dict)

    @classmethod
    def read(cls, graphs: GraphSet, settings: Settings, pairs: Any = None, labels: Any = None) -> GroundTruth:
        """Read `pairs` and `labels`. Each defaults to the file that `settings` names."""
        pairs = settings.pairs if pairs is None else pairs
        labels = settings.labels if labels is None else labels
        ground_truth = cls()
        if pairs is not None:
            table = read_pairs(graphs, pairs)
            check_no_leaks(graphs, RatedGraphPairs.from_table(graphs, table), settings.features)
            ground_truth.tables["pairs"] = table
            ground_truth.tasks["pairs"] = PairsTask(graphs, table, settings.seed)
        if labels is not None:
            table = read_labels(graphs, labels, settings.label_column)
            ground_truth.tables["labels"] = table
            ground_truth.tasks["neighbours"] = NeighboursTask(graphs, table, settings.seed)
            labelled = graphs[table["graph"].to_list()]
            groups = table[GROUP_COLUMN].rank("dense").to_numpy()
            check_no_leaks(labelled, table["label"].to_list(), settings.features, groups=groups)
        return ground_truth

    @property
    def has_binary_ratings(self) -> bool:
        return "pairs" in self.tables and self.tables["pairs"]["similarity"].n_unique() == 2
