"""Defines the real tasks with known answers, in the directory KGSTORE_TASKS. See docs/results.md.

    from tasks import TASKS
    TASKS["patients"].score(kgstore.embedder("wl"))

With technique names as arguments, it prints their scores on every task.
"""

import os
import sys
import warnings
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import polars as pl

import kgstore
from kgstore.bench.scores.registry import BUILT_IN, compute_scores
from kgstore.bench.similarity.distances import Distances
from kgstore.bench.similarity.neighbours import NeighboursTask, read_labels
from kgstore.bench.similarity.pairs import PairsTask, read_pairs
from kgstore.bench.similarity.ranking import compute_rankings


def get_task_path(name):
    if not os.environ.get("KGSTORE_TASKS"):
        sys.exit("Set KGSTORE_TASKS to the directory of the real tasks (see docs/development.md).")
    return Path(os.environ["KGSTORE_TASKS"], name)


@cache
def load_collection(data):
    return kgstore.open(get_task_path(f"{data}.nq.gz")).split()


@dataclass(frozen=True)
class Task:
    """data: the stem of the graph file. table: that of the ground truth, whose `kind` is pairs or labels."""

    data: str
    table: str
    kind: str
    score_name: str
    graph_limit: int | None = None

    @property
    def graphs(self):
        graphs = load_collection(self.data)
        return graphs[sorted(graphs.names)[: self.graph_limit]] if self.graph_limit else graphs

    @property
    def path(self):
        return get_task_path(f"{self.table}.tsv")

    def score(self, embedder, entity_labels="iri"):
        """Score `embedder` as `kgstore benchmark` does. An unfitted one is fitted on the graphs."""
        return self.score_distances(Distances(embedder, self.graphs.with_entity_labels(entity_labels)))

    def score_distances(self, distances):
        return compute_scores(BUILT_IN, _load_ground_truth(self).measure(distances))[self.score_name]


@dataclass(frozen=True)
class MatchingTask:
    """Two collections, `data`-a and `data`-b, and a table of the graphs that describe the same entity."""

    data: str
    kind = "matches"
    score_name = "hits_at_1"

    @cached_property
    def graphs(self):
        return kgstore.GraphSet.concat([load_collection(f"{self.data}-{side}") for side in "ab"])

    def score(self, embedder, entity_labels="iri"):
        """Fit on both collections, and return the share of matched graphs of a whose nearest of b is right.

        Tied neighbours share the credit.
        """
        distances = Distances(embedder, self.graphs.with_entity_labels(entity_labels))
        index_by_name = {name: index for index, name in enumerate(self.graphs.names)}
        matches = pl.read_csv(get_task_path(f"{self.data}-matches.tsv"), separator="\t")
        first, second = (matches[side].replace_strict(index_by_name).to_numpy() for side in "ab")
        queries, query_rows = np.unique(first, return_inverse=True)
        candidates = np.arange(len(load_collection(f"{self.data}-a")), len(self.graphs))
        is_correct = np.zeros((len(queries), len(candidates)), bool)
        is_correct[query_rows, second - candidates[0]] = True
        blocks = distances.iter_ranking_keys(
            queries, candidates, lambda block: (is_correct[block], np.ones_like(is_correct[block]))
        )
        return compute_scores(BUILT_IN, compute_rankings(blocks))["precision_at_1"]


@cache
def _load_ground_truth(task):
    if task.kind == "pairs":
        return PairsTask(task.graphs, read_pairs(task.graphs, task.path), seed=0)
    return NeighboursTask(task.graphs, read_labels(task.graphs, task.path), seed=0)


TASKS = {
    "patients": Task("patients", "patients-labels", "labels", "precision_at_1"),
    "yeast, interaction": Task("yeast", "yeast-interaction", "pairs", "auc"),
    "yeast, family": Task("yeast", "yeast-family", "pairs", "spearman"),
    "sts": Task("sts", "sts-ratings", "pairs", "spearman"),
    "sick": Task("sick", "sick-ratings", "pairs", "spearman"),
    "parking": Task("parking", "parking-readings", "pairs", "spearman"),
    "nci1": Task("nci1", "nci1-classes", "labels", "precision_at_1"),
}
# The rivals take minutes on all 4,110 molecules. Their names are hashes, so this is a random sample.
HEADLINE_TASKS = TASKS | {"nci1": replace(TASKS["nci1"], graph_limit=1000)}
TEXT_TASKS = {
    **{name: MatchingTask(name) for name in ("abt-buy", "imdb-tmdb", "anatomy", "doremus", "dbp-fr-en")},
    "lp50": Task("lp50", "lp50-ratings", "pairs", "spearman"),
}

if __name__ == "__main__":
    warnings.simplefilter("ignore", kgstore.KgstoreWarning)
    for name, task in (TASKS | TEXT_TASKS).items():
        scores = (f"{technique} {task.score(kgstore.embedder(technique)):.3f}" for technique in sys.argv[1:])
        print(f"{name} ({task.score_name}): {', '.join(scores)}", flush=True)
