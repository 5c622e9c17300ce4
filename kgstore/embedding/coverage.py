"""Measures how well a fitted model covers a collection, whatever its technique.

A feature is missing if it recurs in the collection and the model does not know it. A graph's own IRIs do not
recur, so they are never missing.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from kgstore._utils.arrays import Bools, Floats, Ints, find_indices, group_by_key
from kgstore._utils.hashing import Hashes, combine_hashes, hash_each, hash_multisets
from kgstore.embedders.base import Embedder
from kgstore.embedders.batches import hash_anonymized_content
from kgstore.graphs.graphset import GraphSet
from kgstore.io.hash_partitions import HashPartitions

MIN_FREQUENT_GRAPHS = 5
"""A missing feature of this many graphs is frequent."""
MAX_FREQUENT_MISSING_SHARE = 0.05
MAX_MISSING_SHARE = 0.2
"""A graph with this share of missing features is poorly represented."""
MIN_LITERAL_COLLAPSE_GRAPHS = 10
MIN_LITERAL_COLLAPSE_SHARE = 0.9


@dataclass(frozen=True)
class Coverage:
    """Arrays with one entry per graph.

    missing_share: the share of its features that are missing.
    unseen_share: the same for the missing features that did not occur in fitting.
    has_frequent_missing: whether one of its missing features is frequent.
    missing_hash, known_hash: hashes of its missing features and of its known ones.
    unknown_share: the share of its features that the model does not know, recurring or not.
    content_hash, literal_hash: hashes of its triples, and of only its predicates, classes and literals.
    """

    missing_share: Floats
    unseen_share: Floats
    has_frequent_missing: Bools
    missing_hash: Hashes
    known_hash: Hashes
    unknown_share: Floats
    content_hash: Hashes
    literal_hash: Hashes

    def compute_signatures(self, vector_hashes: Hashes) -> Hashes:
        """Hash what a new fit would add to each vector. Equal vectors with unequal results have collapsed."""
        signatures = np.where(self.unknown_share == 1, self.content_hash, self.missing_hash)
        # One-off literals, such as serial numbers, count only if hardly any other difference is left.
        has_unknown = self.unknown_share > 0
        largest_group = np.unique_counts(vector_hashes[has_unknown]).counts.max(initial=0)
        if largest_group >= max(MIN_LITERAL_COLLAPSE_GRAPHS, MIN_LITERAL_COLLAPSE_SHARE * has_unknown.sum()):
            signatures = np.where(has_unknown, combine_hashes(signatures, self.literal_hash), signatures)
        return combine_hashes(vector_hashes, signatures)

    def find_collapsed(self, vector_hashes: Hashes) -> Bools:
        """Flag the graphs that share their vector with a more common signature than their own."""
        first, signature = group_by_key(self.compute_signatures(vector_hashes))
        by_size = np.argsort(-np.bincount(signature), kind="stable")
        most_common = by_size[np.unique(vector_hashes[first[by_size]], return_index=True)[1]]
        return ~np.isin(signature, most_common)

    def measure_defects(self) -> dict[str, float]:
        """Return the share of graphs with each defect. After a new fit, that is `is_stale`'s baseline."""
        is_poor = (self.missing_share >= MAX_MISSING_SHARE) | self.find_collapsed(self.known_hash)
        return {
            "no_known_feature": float(np.mean(self.unknown_share == 1)),
            "poorly_represented": float(np.mean(is_poor)),
            "frequent_missing": float(np.mean(self.has_frequent_missing)),
        }

    def is_stale(self, baseline: Mapping[str, float]) -> bool:
        """Return whether significantly more graphs have a defect than right after fitting.

        The whole collection is compared with the fit, so drift over many small updates accumulates.
        """
        graph_count = len(self.known_hash)
        limits = {
            "no_known_feature": 1,
            "poorly_represented": max(2, np.sqrt(graph_count) / 5),
            "frequent_missing": MAX_FREQUENT_MISSING_SHARE * graph_count,
        }
        for defect, share in self.measure_defects().items():
            expected = baseline.get(defect, 0) * graph_count
            if round(share * graph_count) >= expected + 3 * np.sqrt(expected) + limits[defect]:
                return True
        return False


class CoverageCollector:
    """Collects a model's unknown features on disk, a batch at a time. Several threads may add at once."""

    def __init__(self, model: Embedder, names: Sequence[str], directory: Path) -> None:
        self._model = model
        name_hashes = hash_each(names)
        self._order = np.argsort(name_hashes)
        self._sorted_names = name_hashes[self._order]
        self._unknown_features = HashPartitions(directory)
        self._batches: list[dict[str, Any]] = []

    def add(self, graphs: GraphSet) -> None:
        match = self._model.match_features(graphs)
        if match is None:
            return
        name_hashes = hash_each(graphs.names)
        index = self._order[find_indices(self._sorted_names, name_hashes)]
        graph = match.tokens.graph
        token = match.tokens.token
        token_counts = np.maximum(np.bincount(graph, minlength=len(graphs)), 1)

        unknown = np.flatnonzero(~match.is_known)
        first, group = group_by_key(combine_hashes(token[unknown], graph[unknown]))
        rows = unknown[first]
        document_ids = name_hashes if match.document_ids is None else match.document_ids
        features = {
            "key": token[rows],
            "graph": index[graph[rows]],
            "document": document_ids[graph[rows]],
            "share": np.bincount(group, minlength=len(rows)) / token_counts[graph[rows]],
            "is_unseen": match.is_unseen[rows],
        }
        self._unknown_features.add(pl.DataFrame(features))
        self._batches.append(
            {
                "index": index,
                "known_hash": hash_multisets(token[match.is_known], graph[match.is_known], len(graphs)),
                "unknown_share": np.bincount(graph[unknown], minlength=len(graphs)) / token_counts,
                "content_hash": graphs.content_hashes,
                "literal_hash": hash_anonymized_content(graphs),
            }
        )

    def finish(self) -> Coverage | None:
        """Return the coverage of all graphs, or None if the model's vectors do not depend on its fit."""
        if not self._batches:
            return None
        columns = {
            name: np.concatenate([batch[name] for batch in self._batches]) for name in self._batches[0]
        }
        order: Ints = np.argsort(columns.pop("index"))
        graph_count = len(order)
        missing_share, unseen_share = np.zeros((2, graph_count))
        has_frequent_missing = np.zeros(graph_count, bool)
        missing_hash = np.zeros(graph_count, np.uint64)
        for table in self._unknown_features:
            with_frequency = table.with_columns(frequency=pl.col("document").n_unique().over("key"))
            missing = with_frequency.filter(pl.col("frequency") > 1)
            graph = missing["graph"].to_numpy()
            share = missing["share"].to_numpy()
            missing_share += np.bincount(graph, share, graph_count)
            unseen_share += np.bincount(graph, share * missing["is_unseen"].to_numpy(), graph_count)
            has_frequent_missing[graph[missing["frequency"].to_numpy() >= MIN_FREQUENT_GRAPHS]] = True
            missing_hash += hash_multisets(missing["key"].to_numpy(), graph, graph_count)
        ordered = {name: column[order] for name, column in columns.items()}
        return Coverage(missing_share, unseen_share, has_frequent_missing, missing_hash, **ordered)
