"""The interface for fitting on a collection that exceeds memory, and seeded sampling from it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from kgstore._utils.arrays import Ints
from kgstore._utils.hashing import Hashes, combine_hashes, hash_multisets
from kgstore.graphs.graphset import GraphSet

MIN_SAMPLE_GRAPHS = 32


@dataclass(frozen=True)
class Batches:
    """A collection of graphs that is read one batch at a time.

    context: the hierarchy, prefixes and selection of the graphs.
    map: applies a function to each batch, possibly in several threads, and yields the results in order.
    take: returns the graphs at the specified indices.
    scratch_directory: a directory for intermediate data that exceeds memory.
    """

    graph_count: int
    context: dict[str, Any]
    map: Callable[[Callable[[GraphSet], Any]], Iterator[Any]]
    take: Callable[[Ints], GraphSet]
    scratch_directory: Path

    def apply_lazily(self, transform: Callable[[GraphSet], GraphSet]) -> Batches:
        """Return a view that applies `transform` on each read. It must treat each graph independently."""
        return replace(
            self,
            map=lambda function: self.map(lambda graphs: function(transform(graphs))),
            take=lambda indices: transform(self.take(indices)),
        )


def hash_anonymized_content(graphs: GraphSet) -> Hashes:
    """Hash each graph's predicates, classes and literal values, ignoring the names of individuals."""
    terms = graphs.terms
    is_hashed_object = (graphs.is_typing | terms.is_value[graphs.o]) & ~terms.is_blank[graphs.o]
    object_hashes = np.where(is_hashed_object, terms.hashes[graphs.o], np.uint64(0))
    return hash_multisets(combine_hashes(terms.hashes[graphs.p], object_hashes), graphs.graph, len(graphs))


def sample_graph_indices(
    content_hashes: Hashes, sizes: Ints, seed: int, max_graphs: int, max_triples: int
) -> Ints:
    """Return all graph indices if within `max_graphs` and `max_triples`, and otherwise a seeded sample.

    content_hashes: from `hash_anonymized_content`, so the sample is independent of names and graph order.
    """
    if len(sizes) <= MIN_SAMPLE_GRAPHS or (len(sizes) <= max_graphs and sizes.sum() <= max_triples):
        return np.arange(len(sizes))
    # Number the graphs with equal hashes, so that they are spread out as in a random permutation.
    by_hash = np.argsort(content_hashes, kind="stable")
    sorted_hashes = content_hashes[by_hash]
    duplicate_index = np.arange(len(sizes)) - np.searchsorted(sorted_hashes, sorted_hashes)
    order = by_hash[np.argsort(combine_hashes(sorted_hashes, duplicate_index.astype(np.uint64), seed))]
    sample_size = int(np.searchsorted(np.cumsum(sizes[order]), max_triples, "right"))
    return order[: np.clip(sample_size, MIN_SAMPLE_GRAPHS, max_graphs)]
