"""The text group of schema-profile: each word is the sum of its hashed, IDF-weighted character n-grams."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from kgstore._utils.arrays import Floats, Ints, compute_offsets, expand_groups, find_indices
from kgstore._utils.hashing import Hashes, combine_hashes, hash_each
from kgstore.embedders.features.families import Family
from kgstore.embedders.features.text import hash_ngrams, split_words

from . import weighting
from .texts import Texts

# A word's squared norm is proportional to its n-gram count to this power, and about 1 at the typical count.
WORD_LENGTH_POWER = 0.5
TYPICAL_NGRAM_COUNT = 10
# A word with a digit, in a text this short whose predicate's strings rarely recur, may be a serial number.
MAX_SERIAL_WORDS = 2
SERIAL_COUNT = 0.01
COLUMNS_PER_NGRAM = 2

type Vocabulary = dict[str, Hashes | Ints]
"""The sorted `key` of each n-gram and word that two or more graphs have, and its document `frequency`."""


class Spellings:
    """One row per word of each text occurrence in `texts`, and the n-grams of the distinct words."""

    def __init__(self, texts: Texts) -> None:
        self.texts = texts
        self._graph_count = len(texts.roles.graphs)
        table = split_words(texts.texts).unique(maintain_order=True)
        self._words = table["word"].unique().sort()
        self._word_keys = hash_each(self._words.to_list())
        word_counts = np.bincount(table["index"], minlength=len(texts.texts))
        self._occurrence, entry = expand_groups(compute_offsets(word_counts), texts.index)
        self._word = (table["word"].rank("dense").to_numpy().astype(np.int64) - 1)[entry]
        self._graph = texts.graph[self._occurrence]
        self._text_length = word_counts[texts.index[self._occurrence]]

        word, key = hash_ngrams(self._words)
        self._ngram_keys, ngram = np.unique(key, return_inverse=True)
        shape = (len(self._words), len(self._ngram_keys))
        self._ngrams = sparse.csr_array((np.ones(len(word), np.float32), (word, ngram)), shape)
        relative_length = np.diff(self._ngrams.indptr) / TYPICAL_NGRAM_COUNT
        self._word_scale = np.sqrt(relative_length ** (WORD_LENGTH_POWER - 1) / TYPICAL_NGRAM_COUNT)

    def count_documents(self) -> tuple[Hashes, Ints]:
        """Return the keys of the n-grams and words, and the number of graphs that have each."""
        words = self._sum_per_graph(np.ones(len(self._word)))
        frequencies = [
            np.bincount(matrix.indices, minlength=matrix.shape[1]) for matrix in (words @ self._ngrams, words)
        ]
        return np.append(self._ngram_keys, self._word_keys), np.concatenate(frequencies)

    def embed(self, vocabulary: Vocabulary, idf_table: Floats, width: int, seed: int) -> Floats:
        """Return one unnormalised row of `width` columns per graph.

        idf_table: the weight of each document frequency.
        """
        idf = self._look_up_idf(vocabulary, idf_table)
        weights = self._sum_per_graph(self._count_words(vocabulary))
        weights.data = weighting.damp_counts(weights.data) * self._word_scale[weights.indices]
        word_vectors = self._ngrams @ _build_projection(self._ngram_keys, idf, width, seed)
        return (weights.astype(np.float32) @ word_vectors).toarray()

    def extract_words(self, vocabulary: Vocabulary, idf_table: Floats) -> Family:
        """Return the words of each graph, weighted by the norm that each contributes to `embed`."""
        count = self._count_words(vocabulary)
        rows = np.flatnonzero(count)
        slots = (self._word_keys[self._word[rows]],)
        words = Family('the word "{}"', self.texts.triple[self._occurrence[rows]], slots, count[rows])
        words = words.sum_per_graph(self.texts.roles.graphs)
        norms = np.sqrt(self._ngrams.power(2) @ self._look_up_idf(vocabulary, idf_table) ** 2)
        order = np.argsort(self._word_keys)
        word = order[find_indices(self._word_keys[order], words.slots[0])]
        return words.replace_weight(weighting.damp_counts(words.weight) * (norms * self._word_scale)[word])

    def describe_keys(self) -> dict[int, str]:
        return dict(zip(self._word_keys.tolist(), self._words, strict=True))

    def _look_up_idf(self, vocabulary: Vocabulary, idf_table: Floats) -> Floats:
        # An unseen n-gram has index -1, which selects the appended document frequency.
        indices = find_indices(vocabulary["key"], self._ngram_keys)
        return idf_table[np.concatenate([vocabulary["frequency"], [1]])[indices]]

    def _count_words(self, vocabulary: Vocabulary) -> Floats:
        """Return each row's count. The words of a text share its count, whatever their number."""
        texts = self.texts
        is_unique = (find_indices(vocabulary["key"], self._word_keys) < 0)[self._word]
        is_serial = self._words.str.contains("[0-9]").to_numpy()[self._word]
        is_serial &= texts.roles.is_identifier[texts.triple[self._occurrence]]
        is_serial &= self._text_length <= MAX_SERIAL_WORDS
        is_name = texts.is_unique_name[self._occurrence]
        factor = np.select([is_unique & is_name, is_unique & is_serial], [0, SERIAL_COUNT], 1)
        return texts.count[self._occurrence] * factor / self._text_length

    def _sum_per_graph(self, count: Floats) -> sparse.csr_array:
        return sparse.csr_array((count, (self._graph, self._word)), (self._graph_count, len(self._words)))


def fit_vocabulary(batches: Sequence[Spellings]) -> Vocabulary:
    keys, frequencies = map(np.concatenate, zip(*map(Spellings.count_documents, batches), strict=True))
    keys, group = np.unique(keys, return_inverse=True)
    frequencies = np.bincount(group, frequencies, len(keys)).astype(np.int32)
    return {"key": keys[frequencies > 1], "frequency": frequencies[frequencies > 1]}


def _build_projection(keys: Hashes, weight: Floats, width: int, seed: int) -> sparse.csr_array:
    """Return a row per key, which spreads its `weight` over `COLUMNS_PER_NGRAM` columns with random signs."""
    bits = combine_hashes(keys, seed).astype("<u8", copy=False).view("<u4").astype(np.int64)
    values = np.repeat(weight / np.sqrt(COLUMNS_PER_NGRAM), COLUMNS_PER_NGRAM) * (2 * (bits & 1) - 1)
    offsets = np.arange(len(keys) + 1) * COLUMNS_PER_NGRAM
    return sparse.csr_array((values.astype(np.float32), (bits >> 1) % width, offsets), (len(keys), width))
