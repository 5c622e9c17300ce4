"""Converts bags of tokens to documents whose word order depends only on their content."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kgstore._utils.arrays import Ints, compute_offsets, expand_groups
from kgstore._utils.hashing import Hashes, combine_hashes, hash_multisets
from kgstore.embedders.distances import Vectors

from .tokens import Tokens


def hash_documents(tokens: Tokens) -> Hashes:
    """Hash each graph's multiset of tokens."""
    return hash_multisets(tokens.token, tokens.graph, tokens.graph_count)


@dataclass(frozen=True)
class Documents:
    """Document `i` is `word[offsets[i]:offsets[i + 1]]`, as vocabulary indices.

    `key` hashes a word and its occurrence index. It sets the word order and seeds the sampling for that
    occurrence, so similar graphs get the same random draws and differ only by their content.
    """

    offsets: Ints
    word: Ints
    key: Hashes

    @classmethod
    def from_counts(cls, counts: Vectors, seed: int) -> Self:
        repeats = counts.data.astype(np.int64)
        starts = compute_offsets(repeats)
        entry, row = expand_groups(starts, np.arange(len(repeats)))
        word = counts.indices[entry].astype(np.uint32)
        offsets = starts[counts.indptr]
        key = combine_hashes(word.astype(np.uint64), seed, (row - starts[entry]).astype(np.uint64))
        order = shuffle_within_groups(np.repeat(np.arange(counts.shape[0]), np.diff(offsets)), key)
        return cls(offsets, word[order], key[order])

    def __len__(self) -> int:
        return len(self.offsets) - 1


def shuffle_within_groups(group: Ints, key: Hashes) -> Ints:
    """Return the permutation that sorts by `group`, then by the upper 32 bits of `key`."""
    return np.argsort(group.astype(np.uint64) << np.uint64(32) | key >> np.uint64(32), kind="stable")
