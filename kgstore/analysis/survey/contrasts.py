"""Trace the features that distinguish one group of graphs from another to their source triples."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kgstore._utils.arrays import Bools, Floats, Ints, find_unique, group_by_key, sum_by_group
from kgstore.analysis.triple_groups import find_stated_rows
from kgstore.embedders.base import Embedder
from kgstore.graphs.graphset import GraphSet

MAX_ROWS = 12
_BATCH_TRIPLES = 60_000
_MAX_GROUP_TRIPLES = 20_000


class Contrast(NamedTuple):
    """Two groups of graphs, by index. The first graph of each supplies the triples."""

    inside: Ints
    outside: Ints


class Evidence(NamedTuple):
    """Row indices of the collection's triples and their weights, by descending weight."""

    rows: Ints
    weights: Floats

    def filter_rows(self, mask: Bools) -> Evidence:
        return Evidence(self.rows[mask], self.weights[mask])


class ContrastResult(NamedTuple):
    """The triples that distinguish the two groups of a `Contrast`.

    excess: triples of features with more weight in `inside`.
    missing: triples of features that only `outside` has.
    """

    excess: Evidence
    missing: Evidence


def compute_contrasts(
    model: Embedder, graphs: GraphSet, contrasts: Sequence[Contrast]
) -> Iterator[ContrastResult]:
    """Yield the result of each contrast, in order. `model` must trace its features to triples."""
    batch: list[Contrast] = []
    graph_indices = np.zeros(0, np.int64)
    for contrast in contrasts:
        contrast = Contrast(*(_truncate_group(group, graphs.sizes) for group in contrast))
        batch.append(contrast)
        graph_indices = find_unique(np.concatenate([graph_indices, *contrast]))
        if graphs.sizes[graph_indices].sum() > _BATCH_TRIPLES:
            yield from map(_TracedFeatures(model, graphs, graph_indices).compute_result, batch)
            batch = []
            graph_indices = graph_indices[:0]
    if batch:
        yield from map(_TracedFeatures(model, graphs, graph_indices).compute_result, batch)


def _truncate_group(group: Ints, sizes: Ints) -> Ints:
    return group[: max(1, np.searchsorted(np.cumsum(sizes[group]), _MAX_GROUP_TRIPLES))]


class _TracedFeatures:
    """The features of the graphs `graph_indices`, each with its stated source triples."""

    def __init__(self, model: Embedder, graphs: GraphSet, graph_indices: Ints) -> None:
        part = graphs[graph_indices]
        features = model.features(part)
        assert features and features.origins and features.graphs
        self._graph_indices = graph_indices
        self._matrix = features.matrix.tocsr()
        origins = features.origins().sort("graph")
        row = find_stated_rows(features.graphs, part)[origins["triple"].to_numpy()]
        origins = origins.filter(row >= 0)
        row = row[row >= 0]
        self._graph = origins["graph"].to_numpy()
        self._column = origins["column"].to_numpy()
        self._row = row + (graphs.offsets[graph_indices] - part.offsets[:-1])[self._graph]

    def compute_result(self, contrast: Contrast) -> ContrastResult:
        inside, outside = (np.searchsorted(self._graph_indices, group) for group in contrast)
        inside_mean = self._compute_mean(inside)
        outside_mean = self._compute_mean(outside)
        return ContrastResult(
            self._collect_evidence(
                inside[0], lambda column: np.maximum(inside_mean[column] - outside_mean[column], 0) ** 2
            ),
            self._collect_evidence(
                outside[0], lambda column: np.where(inside_mean[column] == 0, outside_mean[column] ** 2, 0)
            ),
        )

    def _compute_mean(self, graphs: Ints) -> Floats:
        return np.full(len(graphs), 1 / len(graphs)) @ self._matrix[graphs]

    def _collect_evidence(self, graph: int, compute_weights: Callable[[Ints], Floats]) -> Evidence:
        """Rank the triples of `graph`. Each feature's weight is divided equally among its triples."""
        graph_slice = slice(*np.searchsorted(self._graph, [graph, graph + 1]))
        column = self._column[graph_slice]
        rows, index = np.unique(self._row[graph_slice], return_inverse=True)
        feature = group_by_key(column)[1]
        weights = sum_by_group(index, compute_weights(column) / np.bincount(feature)[feature], len(rows))
        top = np.argsort(-weights, kind="stable")[:MAX_ROWS]
        top = top[weights[top] > 1e-9]
        return Evidence(rows[top], weights[top])
