"""A set of hashed tokens per graph, with a MinHash search for pairs of high Jaccard similarity."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from kgstore._utils.arrays import Floats, Ints, iter_batch_slices
from kgstore._utils.hashing import Hashes, combine_hashes

SIGNATURE_LENGTH = 24
_SORT_KEY_LENGTH = 3
_BATCH_TOKENS = 2_000_000


@dataclass(frozen=True)
class TokenSets:
    """The set of hashed tokens of each graph.

    matrix: boolean, with a row per graph and a column per token.
    hashes, frequencies: per token, its hash and the number of graphs that have it.
    """

    matrix: sparse.csr_array
    hashes: Hashes
    frequencies: Ints

    @classmethod
    def from_rows(cls, graph: Ints, tokens: Hashes, graph_count: int) -> TokenSets:
        hashes, columns = np.unique(tokens, return_inverse=True)
        matrix = sparse.csr_array((np.ones(len(graph), bool), (graph, columns)), (graph_count, len(hashes)))
        return cls(matrix, hashes, np.bincount(matrix.indices, minlength=len(hashes)))

    @property
    def token_information(self) -> Floats:
        """Per token, the negative logarithm of the fraction of graphs that have it."""
        return np.log(self.matrix.shape[0] / self.frequencies)

    def compute_information(self) -> Floats:
        """Return, per graph, the negative log-probability of its tokens if they were independent."""
        return self.matrix @ self.token_information

    def drop_frequent(self, max_frequency: int) -> TokenSets:
        columns = np.flatnonzero(self.frequencies <= max_frequency)
        return TokenSets(self.matrix[:, columns], self.hashes[columns], self.frequencies[columns])

    def find_similar_pairs(self, min_jaccard: float, min_information: float = 0) -> tuple[Ints, Ints, Floats]:
        """Return the row indices of similar pairs and their Jaccard similarity, in descending order.

        The pairs connect each set of similar graphs; they are not every pair within it.

        min_information: the minimum total information of the tokens that a pair shares.
        """
        first, second = self._find_candidates(min_jaccard)
        sizes = np.diff(self.matrix.indptr)
        totals = sizes[first] + sizes[second]
        token_information = self.token_information
        jaccard = np.zeros(len(first))
        information = np.zeros(len(first))
        for batch in iter_batch_slices(totals, _BATCH_TOKENS):
            shared = self.matrix[first[batch]].multiply(self.matrix[second[batch]])
            shared_counts = np.diff(shared.indptr)
            jaccard[batch] = shared_counts / (totals[batch] - shared_counts)
            information[batch] = shared @ token_information
        similar = np.flatnonzero((jaccard >= min_jaccard) & (information >= min_information))
        similar = similar[np.argsort(-jaccard[similar], kind="stable")]
        return first[similar], second[similar], jaccard[similar]

    def _find_candidates(self, min_jaccard: float) -> tuple[Ints, Ints]:
        """Pair the graphs that are adjacent when sorted by consecutive MinHash values.

        That yields at most `SIGNATURE_LENGTH` candidates per graph, however many graphs share a token.
        """
        graph_count = self.matrix.shape[0]
        sizes = np.diff(self.matrix.indptr)
        recurring_counts = self.matrix @ (self.frequencies > 1).astype(np.int64)
        rows = np.flatnonzero((sizes > 0) & (recurring_counts >= min_jaccard * sizes))
        if len(rows) < 2:
            return np.zeros(0, np.int64), np.zeros(0, np.int64)
        matrix = self.matrix[rows]
        signatures = np.array(
            [
                np.minimum.reduceat(combine_hashes(self.hashes, seed)[matrix.indices], matrix.indptr[:-1])
                for seed in range(SIGNATURE_LENGTH)
            ]
        )
        pair_keys = []
        for start in range(SIGNATURE_LENGTH):
            sort_keys = signatures[(start + np.arange(_SORT_KEY_LENGTH)) % SIGNATURE_LENGTH]
            order = np.lexsort(sort_keys[::-1])
            ordered = signatures[:, order]
            agreement = (ordered[:, :-1] == ordered[:, 1:]).mean(axis=0)
            adjacent = np.sort([rows[order[:-1]], rows[order[1:]]], axis=0)[:, agreement >= min_jaccard / 2]
            pair_keys.append(adjacent[0] * graph_count + adjacent[1])
        return np.divmod(np.unique(np.concatenate(pair_keys)), graph_count)
