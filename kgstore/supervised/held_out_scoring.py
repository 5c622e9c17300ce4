"""Predict and score the held-out graphs of each split for one technique."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kgstore._utils.arrays import Floats, Ints
from kgstore._utils.statistics import compute_margin
from kgstore.embedders.base import Embedder
from kgstore.embedders.distances import Metric, Vectors
from kgstore.embedders.registry import embedder
from kgstore.embedding.landmark_mds import LandmarkMds, embed_by_distances
from kgstore.embedding.vectors import Embedding, embed
from kgstore.errors import KgstoreWarning
from kgstore.graphs.graphset import GraphSet

from .folds import Splits
from .kernel_ridge import Estimates, KernelRidge, sample_training_rows
from .targets import Classes, Targets

# Budget for refitting on every split, in triples summed over the splits.
MAX_REFITTED_TRIPLES = 20_000_000


@dataclass(frozen=True)
class HeldOut:
    """A predictor's estimates for the held-out graphs `rows` of one split."""

    rows: Ints
    estimates: Estimates


class _SplitVectors(NamedTuple):
    """The vectors of one split. `unseen` is that of the held-out graphs, where the technique reports it."""

    training: Vectors
    held_out: Vectors
    metric: Metric
    unseen: Floats | None = None


def can_refit(model: Embedder, graphs: GraphSet, splits: Splits) -> bool:
    """Return whether fitting `model` on the training part of each split is within the budget."""
    if len(splits.parts) == 1:
        return True
    cost = len(splits.parts) * len(graphs.s) * model.relative_fit_cost
    return not model.trains_once and cost <= MAX_REFITTED_TRIPLES


def embed_all(graphs: GraphSet, model: Embedder) -> Embedding:
    """Fit `model` and embed `graphs`, by landmark MDS if the technique computes only distances."""
    return embed(graphs, model) if model.has_vectors else embed_by_distances(graphs, model)


def fit_and_embed(model: Embedder, graphs: GraphSet, sample: Ints) -> Vectors:
    """Fit `model` on all `graphs`, and return the vectors of the rows `sample`."""
    if len(graphs) > 4 * len(sample):  # a second pass over only the sample is cheaper
        return model.fit(graphs).vectors(graphs[sample])
    return model.vectors(graphs, fit=True)[sample]


def predict_held_out(
    technique: Embedder | Embedding,
    graphs: GraphSet,
    targets: Targets,
    splits: Splits,
    seed: int,
    predict_all: bool,
) -> Iterator[HeldOut]:
    """Train a predictor on each split, and yield its estimates for the held-out graphs.

    technique: an embedder, which is fitted on each training part; or the embedding of all graphs.
    predict_all: in the first repeat, also predict the held-out graphs that are not scored.
    """
    for index, (train, held_out, scored_count) in enumerate(splits.parts):
        rows = held_out if predict_all and index < splits.per_repeat else held_out[:scored_count]
        sample = sample_training_rows(len(train), seed)
        if isinstance(technique, Embedding):
            vectors = _SplitVectors(
                technique.vectors[train[sample]], technique.vectors[rows], technique.metric
            )
        else:
            vectors = _refit_embedder(technique, graphs[train], sample, graphs[rows])
        ridge = KernelRidge.fit(vectors.training, targets.encode(train[sample]), vectors.metric)
        unseen = np.full(len(rows), np.nan) if vectors.unseen is None else vectors.unseen
        yield HeldOut(rows, ridge.predict(vectors.held_out, unseen))


def predict_baseline(targets: Targets, splits: Splits) -> Iterator[HeldOut]:
    """Yield the majority class or the mean of each training part as its estimates."""
    for train, held_out, scored_count in splits.parts:
        if isinstance(targets, Classes):
            output: Floats = np.bincount(targets.values[train], minlength=len(targets.names)) / len(train)
        else:
            output = targets.values[train].mean(keepdims=True)
        zeros = np.zeros(scored_count)
        outputs = np.broadcast_to(output, (scored_count, len(output)))
        yield HeldOut(held_out[:scored_count], Estimates(outputs, zeros, zeros, zeros))


def concatenate_parts(parts: Sequence[HeldOut]) -> HeldOut:
    return HeldOut(
        np.concatenate([part.rows for part in parts]),
        Estimates.concatenate([part.estimates for part in parts]),
    )


def compute_score(parts: Sequence[HeldOut], targets: Targets, splits: Splits) -> tuple[float, float, float]:
    """Return the accuracy or R², and the bounds of its 95% confidence interval."""
    sizes = [split.scored_count for split in splits.parts]
    sample_scores = targets.compute_sample_scores(*_collect_scored(parts, splits))
    if len(parts) == 1:
        return float(sample_scores.mean()), *targets.compute_interval(sample_scores)
    if (sample_scores == 1).all():  # the fold variance is 0, so use the interval of independent samples
        return 1.0, *targets.compute_interval(sample_scores[: sum(sizes[: splits.per_repeat])])
    fold_scores = [fold.mean() for fold in np.split(sample_scores, np.cumsum(sizes)[:-1])]
    weights = None if splits.has_equal_sizes else sizes
    mean = float(np.average(fold_scores, weights=weights))
    deviation = np.sqrt(np.cov(fold_scores, aweights=weights))
    test_train_ratio = sum(sizes) / sum(len(split.train) for split in splits.parts)
    margin = float(compute_margin(deviation, len(parts), test_train_ratio))
    return mean, max(targets.min_score, mean - margin), min(1.0, mean + margin)


def compute_recalls(parts: Sequence[HeldOut], targets: Classes, splits: Splits) -> Floats:
    """Return the recall of each class on its scored graphs; NaN for a class without any."""
    outputs, rows = _collect_scored(parts, splits)
    actual = targets.values[rows]
    counts = np.bincount(actual, minlength=len(targets.names))
    correct_counts = np.bincount(actual, targets.compute_sample_scores(outputs, rows), len(counts))
    return correct_counts / np.where(counts > 0, counts, np.nan)


def _collect_scored(parts: Sequence[HeldOut], splits: Splits) -> tuple[Floats, Ints]:
    """Return the outputs and the row indices of the scored graphs of all splits."""
    pairs = list(zip(parts, splits.parts, strict=True))
    outputs = np.vstack([part.estimates.outputs[: split.scored_count] for part, split in pairs])
    return outputs, np.concatenate([part.rows[: split.scored_count] for part, split in pairs])


def _refit_embedder(
    template: Embedder, training: GraphSet, sample: Ints, held_out: GraphSet
) -> _SplitVectors:
    """Fit a copy of `template` on `training`, and embed the rows `sample` of that and all of `held_out`."""
    model = embedder(template)
    # Warnings, such as for a graph with only unseen features, would repeat for every fold.
    with warnings.catch_warnings(action="ignore", category=KgstoreWarning):
        if model.has_vectors:
            training_vectors = fit_and_embed(model, training, sample)
            held_out_vectors, unseen = model.transform_with_unseen(held_out)
            return _SplitVectors(training_vectors, held_out_vectors, model.metric, unseen)
        mds = LandmarkMds(training, model)
        return _SplitVectors(mds.fitted_vectors[sample], mds.transform(held_out), "euclidean")
