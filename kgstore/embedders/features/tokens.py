"""Hashed token occurrences and their sparse count matrices, for bag-of-tokens techniques."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from kgstore._utils.arrays import Floats, Ints, compute_offsets, find_indices, iter_batch_slices
from kgstore._utils.hashing import Hashes, combine_hashes
from kgstore.embedders.distances import Vectors
from kgstore.graphs.graphset import GraphSet

BATCH_TRIPLES = 100_000


@dataclass(frozen=True)
class Tokens:
    """Token occurrences: `token[i]` occurs in the graph with index `graph[i]`."""

    graph: Ints
    token: Hashes
    graph_count: int

    @classmethod
    def create_empty(cls, graph_count: int) -> Tokens:
        return cls(np.zeros(0, np.int32), np.zeros(0, np.uint64), graph_count)

    def filter_known(self, vocabulary: Hashes) -> Tokens:
        """Return the occurrences of tokens that are in the sorted `vocabulary`."""
        is_known = self.find_columns(vocabulary) >= 0
        return Tokens(self.graph[is_known], self.token[is_known], self.graph_count)

    def count_distinct(self) -> tuple[Hashes, Vectors]:
        """Return the sorted distinct tokens and their count matrix, with one row per graph."""
        if self.graph_count == 1:  # sort is several times faster than argsort
            vocabulary, counts = np.unique(self.token, return_counts=True)
            columns = np.arange(len(counts), dtype=np.int32)
            indptr = np.array([0, len(counts)], np.int32)
            matrix = sparse.csr_array((counts.astype(np.float64), columns, indptr), (1, len(counts)))
            return vocabulary, matrix
        vocabulary, column = np.unique(self.token, return_inverse=True)
        return vocabulary, build_count_matrix(self.graph, column, (self.graph_count, len(vocabulary)))

    def count_known(self, vocabulary: Hashes) -> Vectors:
        """Return the count matrix over the sorted `vocabulary`, ignoring all other tokens."""
        column = self.find_columns(vocabulary)
        is_known = column >= 0
        return build_count_matrix(self.graph[is_known], column[is_known], (self.graph_count, len(vocabulary)))

    def find_columns(self, vocabulary: Hashes) -> Ints:
        """Return each token's index in the sorted `vocabulary`, or -1."""
        # Searching for sorted keys has better cache locality.
        distinct_tokens, inverse = np.unique(self.token, return_inverse=True)
        return find_indices(vocabulary, distinct_tokens)[inverse]


def concatenate_tokens(parts: list[Tokens]) -> Tokens:
    """Concatenate the occurrences of `parts`, which must index the same graphs."""
    graph = np.concatenate([part.graph for part in parts])
    return Tokens(graph, np.concatenate([part.token for part in parts]), parts[0].graph_count)


def merge_distinct_tokens(parts: list[Tokens]) -> Tokens:
    """Concatenate `parts`, keeping one occurrence per graph and token."""
    tokens = concatenate_tokens(parts)
    rows = find_distinct_rows(combine_hashes(tokens.token, tokens.graph.astype(np.uint64)))
    return Tokens(tokens.graph[rows], tokens.token[rows], tokens.graph_count)


def find_distinct_rows(keys: Hashes) -> Ints:
    """Return the index of one occurrence of each distinct key, in key order."""
    order = np.argsort(keys)
    return order[find_run_starts(keys[order])]


def find_run_starts(sorted_keys: Hashes) -> Ints:
    """Return the start index of each run of equal keys."""
    return np.flatnonzero(np.concatenate([[True], sorted_keys[1:] != sorted_keys[:-1]])[: len(sorted_keys)])


def count_in_batches(tokenize: Callable[[GraphSet], Tokens], graphs: GraphSet) -> tuple[Hashes, Vectors]:
    """Compute `tokenize(graphs).count_distinct()` with only one batch of tokens in memory at a time."""
    if len(graphs.s) <= BATCH_TRIPLES or len(graphs) == 1:
        return tokenize(graphs).count_distinct()
    graphs.terms.hashes  # noqa: B018  (fills the cache once for all batches)
    parts = [
        tokenize(graphs[batch]).count_distinct() for batch in iter_batch_slices(graphs.sizes, BATCH_TRIPLES)
    ]
    vocabulary = np.concatenate([batch_vocabulary for batch_vocabulary, _ in parts])
    vocabulary.sort()
    vocabulary = vocabulary[np.append(True, vocabulary[1:] != vocabulary[:-1])]
    indptr = compute_offsets(np.concatenate([np.diff(counts.indptr) for _, counts in parts]))
    stop = indptr[-1]
    values = np.empty(stop)
    columns = np.empty(stop, np.int32)
    while parts:
        batch_vocabulary, counts = parts.pop()
        start = stop - counts.nnz
        values[start:stop] = counts.data
        columns[start:stop] = np.searchsorted(vocabulary, batch_vocabulary)[counts.indices]
        stop = start
    matrix = sparse.csr_array((values, columns, indptr.astype(np.int32)), (len(graphs), len(vocabulary)))
    return vocabulary, matrix


def build_count_matrix(
    rows: Ints, columns: Ints, shape: tuple[int, int], weights: Floats | None = None
) -> Vectors:
    """Sum `weights`, which default to 1, into a CSR array at the specified coordinates."""
    # scikit-learn's solvers accept only 32-bit indices.
    coordinates = (rows.astype(np.int32), columns.astype(np.int32))
    return sparse.csr_array((np.ones(len(rows)) if weights is None else weights, coordinates), shape=shape)
