"""Scores graph2vec and gensim's Doc2Vec on the real tasks, with the same documents and settings.

Writes the mean scores over the seeds, with 95% intervals, into docs/results.md.
"""

import warnings
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from gensim.models.doc2vec import Doc2Vec, TaggedDocument
from pages import write_table
from tasks import TASKS, load_collection

import kgstore
from kgstore._utils.statistics import compute_margin
from kgstore.bench.similarity.distances import Distances
from kgstore.embedders.features.subtrees import Subtrees
from kgstore.embedders.graph2vec import Graph2Vec

SEEDS = (0, 1, 2)


@dataclass(kw_only=True, eq=False)
class StockDoc2Vec(Graph2Vec):
    """graph2vec's parameters and words, with all training left to gensim. It embeds only what it fits."""

    def _fit(self, graphs):
        tokens = Subtrees(graphs, self.rounds).extract_tokens()
        by_graph = tokens.token[np.argsort(tokens.graph, kind="stable")]
        ends = np.cumsum(np.bincount(tokens.graph, minlength=len(graphs)))
        documents = [
            TaggedDocument([str(word) for word in words.tolist()], [index])
            for index, words in enumerate(np.split(by_graph, ends[:-1]))
        ]
        return Doc2Vec(
            documents,
            dm=0,
            workers=1,
            vector_size=self.width,
            epochs=self.epochs,
            alpha=self.learning_rate,
            negative=self.negatives,
            sample=self.sample,
            min_count=self.min_count,
            seed=self.seed,
        ).dv.vectors


def score_tasks(technique, data):
    """Return a score for each seed, by the name of each task on the collection `data`."""
    scores = defaultdict(list)
    for seed in SEEDS:
        distances = Distances(technique(seed=seed), load_collection(data))
        for name, task in TASKS.items():
            if task.data == data:
                scores[name].append(task.score_distances(distances))
    return scores


def compute_sample_margin(values):
    return compute_margin(np.std(values, ddof=1), len(values))


def format_row(name, ours, stock):
    gains = np.subtract(ours, stock)
    if abs(gains.mean()) <= compute_sample_margin(gains):
        outcome = "within noise"
    else:
        outcome = "better" if gains.mean() > 0 else "WORSE"
    cells = [
        f"{np.mean(values):.3f} ± {compute_sample_margin(values):.3f}" for values in (ours, stock, gains)
    ]
    return [name, *cells, outcome]


def main():
    rows = []
    for data in dict.fromkeys(task.data for task in TASKS.values()):
        ours = score_tasks(Graph2Vec, data)
        stock = score_tasks(StockDoc2Vec, data)
        rows += [format_row(name, ours[name], stock[name]) for name in ours]
    write_table(
        "graph2vec", ["task", "`graph2vec`", "gensim's Doc2Vec", "difference", "`graph2vec` is"], rows
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", kgstore.KgstoreWarning)
    main()
