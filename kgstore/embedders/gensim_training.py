"""Single-threaded, deterministic skip-gram and PV-DBOW training. The only module that imports gensim.

It uses gensim's internals, which is why pyproject.toml pins its version.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kgstore._utils.arrays import Floats, Ints, compute_offsets, expand_groups, iter_batch_slices
from kgstore._utils.hashing import combine_hashes
from kgstore.embedders.features.documents import Documents
from kgstore.errors import KgstoreError

# gensim silently truncates the input of one call to this many tokens.
MAX_TOKENS_PER_CALL = 10_000
# gensim computes row offsets in 32-bit arithmetic. This limit is 4 GiB of weights.
MAX_WEIGHTS = 2**30
FINAL_LEARNING_RATE = 0.0001
_BATCH_TOKENS = 50_000
_INITIAL_WEIGHT_NORM = 2.5
_NOISE_EXPONENT = 0.75
_GOLDEN_RATIO_STEP = 0x9E3779B9


def _check_weight_count(word_count: int, width: int) -> None:
    if word_count * width > MAX_WEIGHTS:
        raise KgstoreError(
            f"{word_count:,} distinct features of width {width:,} exceed the limit of "
            f"{MAX_WEIGHTS:,} weights. Lower the width, label entities by type, or fit on fewer graphs."
        )


def _iter_chunks(start: int, stop: int) -> Iterator[tuple[int, int]]:
    return pairwise([*range(start, stop, MAX_TOKENS_PER_CALL), stop])


@dataclass(frozen=True)
class Sentences:
    """Sentence `i` is `word[offsets[i]:offsets[i + 1]]`. Iteration splits long sentences into chunks."""

    offsets: Ints
    word: Ints

    def __iter__(self) -> Iterator[list[int]]:
        for span in pairwise(self.offsets.tolist()):
            yield from (self.word[start:stop].tolist() for start, stop in _iter_chunks(*span))


def train_skip_gram(sentences: Sentences, *, width: int, window: int, epochs: int, seed: int) -> Floats:
    """Return one vector per word. Word ids must be consecutive integers from 0."""
    from gensim.models import Word2Vec

    counts = np.bincount(sentences.word)
    _check_weight_count(len(counts), width)
    if not len(counts):
        return np.zeros((0, width), np.float32)
    model = Word2Vec(sg=1, vector_size=width, window=window, min_count=1, seed=seed, workers=1)
    # gensim's `build_vocab` loops over the words in Python, which takes minutes for millions of words.
    # Like gensim with integer words, this orders the noise distribution by word id and not by rank, which
    # permutes the probabilities randomly. Aligning them with the words makes dgk worse on real tasks.
    cumulative_noise = np.cumsum(counts**_NOISE_EXPONENT)
    by_frequency = np.argsort(counts, kind="stable")[::-1]
    word_rank = np.argsort(by_frequency)
    counts = counts[by_frequency]
    model.wv.index_to_key = model.wv.key_to_index = range(len(counts))
    keep_probabilities = _compute_keep_probabilities(counts, model.sample * counts.sum())
    model.wv.expandos = {"count": counts, "sample_int": keep_probabilities}
    model.cum_table = np.round(cumulative_noise / cumulative_noise[-1] * (2**31 - 1)).astype(np.uint32)
    model.init_weights()
    renumbered = Sentences(sentences.offsets, word_rank.astype(np.uint32)[sentences.word])
    model.train(renumbered, total_words=len(sentences.word), epochs=epochs)
    return model.wv.vectors[word_rank]


def _compute_keep_probabilities(counts: Ints, threshold: float) -> Ints:
    """Return word2vec's probability that down-sampling keeps an occurrence of each word, scaled to 2**32."""
    ratio = threshold / counts
    return (np.minimum(np.sqrt(ratio) + ratio, 1) * (2**32 - 1)).astype(np.uint32)


@dataclass(frozen=True, kw_only=True)
class Dbow:
    """PV-DBOW with negative sampling (Le and Mikolov 2014). `counts` holds the word frequencies."""

    counts: Ints
    width: int
    epochs: int
    learning_rate: float
    negatives: int
    sample: float
    seed: int

    def train(self, documents: Documents) -> tuple[Floats, Floats]:
        """Return the document vectors and the word weights."""
        _check_weight_count(len(self.counts), self.width)
        # Word weights start random and document vectors at zero, so similar documents get similar updates.
        weights = np.random.default_rng(self.seed).random((len(self.counts), self.width), np.float32)
        weights -= 0.5
        weights *= _INITIAL_WEIGHT_NORM * (12 / self.width) ** 0.5
        return self._train_vectors(documents, weights, learn_weights=True), weights

    def infer(self, documents: Documents, weights: Floats) -> Floats:
        """Infer vectors for new documents with frozen `weights`. Each depends only on its own words."""
        frozen = np.ascontiguousarray(weights, np.float32).reshape(len(self.counts), self.width)
        return self._train_vectors(documents, frozen, learn_weights=False)

    def _train_vectors(self, documents: Documents, weights: Floats, learn_weights: bool) -> Floats:
        vectors = np.zeros((len(documents), self.width), np.float32)
        if not len(documents.word):
            return vectors
        step = DbowStep(vectors, weights, self.negatives, learn_weights)
        negative_table = self._build_negative_table()
        keep_thresholds = self._compute_keep_thresholds()[documents.word]
        groups = list(iter_batch_slices(np.diff(documents.offsets), _BATCH_TOKENS))
        final_rate = min(FINAL_LEARNING_RATE, self.learning_rate)
        rates = np.linspace(self.learning_rate, final_rate, 2 * self.epochs + 1)
        for epoch, rate in enumerate(rates[1::2].tolist()):
            for group in groups:
                bounds = documents.offsets[group.start : group.stop + 1]
                span = slice(bounds[0], bounds[-1])
                # A golden-ratio sequence spaces evenly the epochs in which an occurrence is sampled.
                draw = documents.key[span].astype(np.uint32) + np.uint32(epoch * _GOLDEN_RATIO_STEP % 2**32)
                sampled = span.start + np.flatnonzero(draw <= keep_thresholds[span])
                table_rows = combine_hashes(documents.key[sampled], epoch) % np.uint64(len(negative_table))
                negative_words = negative_table[table_rows.astype(np.int64)]
                targets = np.column_stack([documents.word[sampled], negative_words])
                target_offsets = np.searchsorted(sampled, bounds).tolist()
                for document, (start, stop) in enumerate(pairwise(target_offsets)):
                    step.run(group.start + document, targets[start:stop], rate)
        return vectors

    def _build_negative_table(self) -> Ints:
        """Return rows of negative words: sliding windows over a table where each word recurs evenly by count.

        Words of equal count are adjacent, so a row's weights are close in memory, and memory access limits
        the training speed. Word ids are ordered by hash, so the words of a row are still unrelated.
        """
        word_count = len(self.counts)
        noise = self.counts**_NOISE_EXPONENT
        table_size = 2**16 + 4 * word_count
        occurrences = noise * (table_size / noise.sum())
        # Each word has its own phase, so that words of equal count do not all start at the same index.
        phase = np.arange(word_count) / word_count
        offsets = compute_offsets(np.ceil(occurrences - phase).astype(np.int64))
        word, slot = expand_groups(offsets, np.arange(word_count))
        table_position = (slot - offsets[word] + phase[word]) / occurrences[word]
        order = np.argsort(table_position, kind="stable")
        return sliding_window_view(word[order].astype(np.uint32), self.negatives)

    def _compute_keep_thresholds(self) -> Ints:
        count_threshold = max(self.sample * self.counts.sum(), 1) if self.sample else np.inf
        return _compute_keep_probabilities(self.counts, count_threshold)


class DbowStep:
    """gensim's compiled PV-DBOW step, with negative words supplied by the caller.

    gensim's own negative sampling spends most of its time in binary search. Its hierarchical softmax is
    the same logistic step over an explicit path of rows, so a word and its negatives are passed as that
    path. The gensim vocabulary is then only the row indices of one buffer.
    """

    def __init__(self, vectors: Floats, weights: Floats, negatives: int, learn_weights: bool) -> None:
        from gensim.models.doc2vec import Doc2Vec
        from gensim.models.doc2vec_inner import train_document_dbow

        self._train = train_document_dbow
        self._learn_weights = learn_weights
        self._paths = np.zeros((MAX_TOKENS_PER_CALL, 1 + negatives), np.uint32)
        self._path_indices = list(range(MAX_TOKENS_PER_CALL))
        is_negative = (np.arange(1 + negatives) > 0).astype(np.uint8)
        model = Doc2Vec(dm=0, hs=1, negative=0, sample=0, vector_size=vectors.shape[1])
        model.dv.vectors = vectors
        model.syn1 = weights
        model.wv.key_to_index = dict(zip(self._path_indices, self._path_indices, strict=True))
        model.wv.expandos = {"point": list(self._paths), "code": [is_negative] * MAX_TOKENS_PER_CALL}
        self._model = model

    def run(self, document: int, targets: Ints, rate: float) -> None:
        """Take one gradient step per row of `targets`: the positive word, followed by its negatives."""
        for start, stop in _iter_chunks(0, len(targets)):
            self._paths[: stop - start] = targets[start:stop]
            path_indices = self._path_indices[: stop - start]
            self._train(self._model, path_indices, [document], rate, learn_hidden=self._learn_weights)
