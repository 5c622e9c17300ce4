"""Measure one technique on the similarity tasks that share a collection, in a worker process."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from kgstore._utils.arrays import Ints, compute_offsets, expand_groups
from kgstore.bench.scores.base import Rankings, RatedPairs, Score
from kgstore.bench.scores.ranks import compute_rank_correlation
from kgstore.bench.scores.registry import compute_scores
from kgstore.bench.trials import collect_warnings, warm_up
from kgstore.embedders.base import Embedder
from kgstore.graphs.graphset import GraphSet

from .base import SimilarityTask
from .distances import Distances

RESAMPLE_COUNT = 200
SIZE_CHECK_GRAPHS = 20
SIZE_CHECK_PARTNERS = 10


def measure_similarity(
    embedder: Embedder,
    graphs: GraphSet,
    tasks: dict[str, tuple[SimilarityTask, str]],
    scores: Sequence[Score],
    training_graphs: GraphSet | None = None,
) -> dict[str, dict[str, Any]]:
    """Fit `embedder` once, and return the measured fields of each experiment's Trial by experiment name.

    graphs: the collection of the tasks, with the entity labels to test.
    tasks: by experiment, its task and the name of its main score.
    training_graphs: the graphs to train on, for a technique that trains once and is not trained yet.
    """
    with collect_warnings() as fit_warnings:
        if training_graphs is not None:
            embedder.fit(training_graphs)
        warm_up(embedder, graphs)
        start_time = time.perf_counter()
        distances = Distances(embedder, graphs)
        embed_seconds = time.perf_counter() - start_time
        size_correlation = _compute_size_correlation(distances)
    results = {}
    for experiment, (task, main_score) in tasks.items():
        with collect_warnings() as messages:
            start_time = time.perf_counter()
            measurement = task.measure(distances)
            timings = {"embed_seconds": embed_seconds, "compare_seconds": time.perf_counter() - start_time}
        values = compute_scores(scores, measurement)
        resampled = [
            compute_scores(scores, resample) for resample in _draw_resamples(measurement, task.clusters)
        ]
        distributions = {
            name: [row[name] for row in resampled] for name in values if values[name] is not None
        }
        results[experiment] = {
            "scores": values | timings,
            "intervals": {
                name: _compute_interval(distribution)
                for name, distribution in distributions.items()
                if set(distribution) != {None}
            },
            "resampled": distributions.get(main_score, []),
            "chance": compute_scores(scores, task.measure_chance_level()),
            "size_correlation": size_correlation,
            "tested_on": task.tested_on,
            # Drop warnings about damaged copies without known features: the score already reflects them.
            "warnings": fit_warnings + [message for message in messages if ":copy:" not in message],
        }
    return results


def _draw_resamples(measurement: Rankings | RatedPairs, clusters: Ints) -> list[Rankings | RatedPairs]:
    """Draw cluster bootstrap resamples. All techniques get the same draws, so differences are paired."""
    by_cluster = np.argsort(clusters, kind="stable")
    offsets = compute_offsets(np.unique(clusters, return_counts=True)[1])
    cluster_count = len(offsets) - 1
    generator = np.random.default_rng(0)
    resamples = []
    for _ in range(RESAMPLE_COUNT):
        _, rows = expand_groups(offsets, generator.integers(cluster_count, size=cluster_count))
        cases = by_cluster[rows]
        fields = {name: values[cases] for name, values in vars(measurement).items()}
        resamples.append(replace(measurement, **fields))
    return resamples


def _compute_interval(resampled: list[float | None]) -> list[float]:
    return np.percentile([value for value in resampled if value is not None], [2.5, 97.5]).tolist()


def _compute_size_correlation(distances: Distances) -> float:
    """Return the higher rank correlation of distance with size difference or ratio, on random pairs."""
    generator = np.random.default_rng(0)
    sizes = distances.graphs.sizes + 1.0
    first = np.repeat(generator.permutation(len(sizes))[:SIZE_CHECK_GRAPHS], SIZE_CHECK_PARTNERS)
    second = (first + generator.integers(1, len(sizes), len(first))) % len(sizes)
    pair_distances = distances.compute_paired(first, second)
    differences = abs(sizes[first] - sizes[second])
    log_ratios = abs(np.log(sizes[first] / sizes[second]))
    return max(
        compute_rank_correlation(pair_distances, differences),
        compute_rank_correlation(pair_distances, log_ratios),
    )
