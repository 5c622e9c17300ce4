"""`evaluate`: score techniques by how well their vectors predict the labels of held-out graphs."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from kgstore._utils.defaults import SIMILARITY_TECHNIQUE
from kgstore._utils.formatting import format_count, format_number
from kgstore._utils.progress import ProgressCallback, ignore_progress
from kgstore.embedders.base import Embedder
from kgstore.embedders.registry import embedder
from kgstore.embedding.vectors import Embedding
from kgstore.errors import KgstoreError, UsageError, format_list, warn
from kgstore.graphs.inputs import to_graph_set
from kgstore.io.file_kinds import MODEL, PREDICTIONS
from kgstore.io.files import PathLike
from kgstore.io.outputs import Output, check_outputs
from kgstore.messages import Message, Option
from kgstore.rdf.result_files import resolve_result_output

from .cross_validation import CrossValidation
from .folds import create_fixed_split, create_folds
from .grouping import find_related_groups, merge_groups
from .label_groups import compute_group_indices, drop_group_column
from .label_reading import pair_with_labels
from .leakage.detection import check_no_leaks
from .predictor import write_predictions
from .targets import Numbers, Targets, create_targets

_MAP_BIN_COUNT = 5


@dataclass(frozen=True)
class Evaluation:
    """The result of `evaluate`.

    scores: rows of `technique`, `accuracy`, its 95% interval (`accuracy_low`, `accuracy_high`),
        `balanced_accuracy` (the mean recall) and `error`. For numbers: `r2` and its interval.
    recalls: rows of `technique`, `label`, the number of its held-out `graphs` and its `recall`; None for
        numbers.
    protocol: a description of the splits and of the data that the techniques were fitted on.
    labels: the label of each row of the embeddings.
    best: the requested technique with the highest score; None if all failed.
    predictions: those of `best` for held-out graphs, in the columns of `predict` and the `actual` label.
    errors: the error message of each failed technique, by name.
    """

    scores: pl.DataFrame
    recalls: pl.DataFrame | None
    protocol: str
    labels: list[str]
    best: str | None
    predictions: pl.DataFrame | None
    errors: dict[str, Message] = field(repr=False)
    _targets: Targets = field(repr=False)
    _embed: Callable[[], dict[str, Embedding]] = field(repr=False)

    def _repr_html_(self) -> str:
        return f"<p>{self.protocol}</p>{self.scores._repr_html_()}"

    @cached_property
    def embeddings(self) -> dict[str, Embedding]:
        """The embedding of each technique, fitted on all graphs."""
        return self._embed()

    def save_map(self, path: PathLike) -> None:
        """Draw a 2-D map of the graphs for each technique, coloured by label.

        path: a file that ends in `.png`, `.svg` or `.pdf`.
        """
        from kgstore.embedding.maps import save_map

        is_regression = isinstance(self._targets, Numbers)
        labels = _format_quantile_bins(self._targets.values) if is_regression else self.labels
        save_map(self.embeddings, labels, path)


def evaluate(
    graphs: Any,
    labels: Any,
    techniques: Sequence[str | Embedder] | str = SIMILARITY_TECHNIQUE,
    *,
    features: Sequence[str] | str = (),
    regression: bool | None = None,
    groups: Any = None,
    test: PathLike | Sequence[str] | None = None,
    folds: int = 10,
    repeats: int = 3,
    seed: int = 0,
    save_model: PathLike | None = None,
    out: PathLike | None = None,
    progress: ProgressCallback | None = None,
) -> Evaluation:
    """Score techniques by how well the labels of held-out graphs are predicted from their vectors.

    `bag` and the majority class or the mean are always scored too. Label leakage raises an
    error. Copies and graphs that mostly overlap stay in one fold.

    graphs: a GraphSet, rdflib graphs, PyG data or a data frame of triples.
    labels: a sequence in the graphs' order; or by name, as a dict, a Series, a data frame of two columns or
        the path of a table.
    techniques: names or embedders.
    features: predicates that are valid features, even if they determine the label.
    regression: True to predict numbers, False for classes. By default, True for over 100 distinct numbers.
    groups: each graph's group, whose members stay in one fold, in any form that `labels` accepts. By default,
        the column `group` of the labels' table or data frame.
    test: the graphs to test on, as names or the path of a table. By default, cross-validation is used.
    folds, repeats: the number of cross-validation folds and repeats.
    seed: the seed of the folds, and of techniques that are given by name.
    save_model: a file for the best of `techniques` and its predictor, trained on all graphs but `test`.
    out: a file for the predictions for held-out graphs: `.csv`, `.parquet` or `.ttl`.
    progress: called with a message, the steps done and their total.
    """
    input_paths = [table for table in (labels, groups, test) if isinstance(table, str | os.PathLike)]
    check_outputs([Output(save_model, MODEL), resolve_result_output(out, PREDICTIONS)], input_paths)
    requested = _create_models([techniques] if isinstance(techniques, str | Embedder) else techniques, seed)
    distance_only = [name for name, model in requested.items() if not model.has_vectors]
    if save_model is not None and distance_only:
        raise UsageError(
            t"{Option('save_model')} requires vectors, but {format_list(distance_only)} computes only "
            t"distances."
        )
    models = requested if "bag" in requested else requested | {"bag": embedder("bag")}

    input_graphs = to_graph_set(graphs)
    graphs, label_texts = pair_with_labels(input_graphs, drop_group_column(labels))
    targets = create_targets(label_texts, regression)
    declared_groups = compute_group_indices(input_graphs, graphs, labels, groups)
    check_no_leaks(graphs, label_texts, features, regression, declared_groups)
    related_groups = find_related_groups(graphs, targets.values)
    if test is None:
        splits = create_folds(targets, merge_groups(declared_groups, related_groups), folds, repeats, seed)
    else:
        splits = create_fixed_split(graphs, test, declared_groups, related_groups)

    validation = CrossValidation(graphs, targets, splits, seed, progress or ignore_progress)
    scores = validation.compute_scores(models, predict_all=out is not None)
    recalls = validation.build_recall_table()
    ranked = scores.head(len(requested)).drop_nulls(targets.score_name)
    best = None
    predictions = None
    if ranked.height:
        best = ranked["technique"][int(np.argmax(ranked[targets.score_name].to_numpy()))]
        predictions, decoder = validation.decode_predictions(best)
        if recalls is not None:
            _warn_about_zero_recall(recalls.filter(technique=best), predictions)
        if out is not None:
            write_predictions(predictions, out, models[best].name, graphs.prefixes)
        if save_model is not None:
            validation.train_predictor(best, decoder).save(save_model)
    elif save_model is not None or out is not None:
        failed_name = scores["technique"][0]
        raise KgstoreError(
            t"No output was written because {failed_name} failed: {validation.errors[failed_name]}"
        )
    protocol = validation.describe_protocol()
    return Evaluation(
        scores,
        recalls,
        protocol,
        label_texts,
        best,
        predictions,
        validation.errors,
        targets,
        validation.compute_embeddings,
    )


def _warn_about_zero_recall(recalls: pl.DataFrame, predictions: pl.DataFrame) -> None:
    """Warn about the classes with recall 0 in `recalls`, which has the rows of one technique."""
    missed = recalls.filter(pl.col("recall") == 0).sort("graphs", descending=True, maintain_order=True)
    if missed.is_empty():
        return
    names = [
        f"{label} ({format_count(count, 'graph')})"
        for label, count in missed.select("label", "graphs").rows()
    ]
    is_predicted = missed["label"].is_in(predictions["label"].implode()).any()
    outcome = "never predicted correctly" if is_predicted else "never predicted"
    warn(f"With {missed['technique'][0]}, these classes are {outcome} (recall 0): {format_list(names)}.")


def _create_models(techniques: Sequence[str | Embedder], seed: int) -> dict[str, Embedder]:
    models: dict[str, Embedder] = {}
    for technique in techniques:
        model = embedder(technique, seed=seed) if isinstance(technique, str) else embedder(technique)
        models[f"{model.name} #{len(models) + 1}" if model.name in models else model.name] = model
    return models or {"bag": embedder("bag")}


def _format_quantile_bins(numbers: Any) -> list[str]:
    """Return the name of each number's quantile bin. The names sort in ascending order."""
    edges = np.unique(np.quantile(numbers, np.linspace(0, 1, _MAP_BIN_COUNT + 1))).tolist()
    names = [
        f"{number}: {format_number(low)} to {format_number(high)}"
        for number, (low, high) in enumerate(pairwise(edges), 1)
    ]
    return [names[index] for index in np.searchsorted(edges[1:-1], numbers)]
