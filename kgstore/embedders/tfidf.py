"""The baseline `tfidf`: TF-IDF over the character n-grams of a graph's labels and literals."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import polars as pl
from scipy import sparse

from kgstore._utils.arrays import Floats, Ints, find_indices
from kgstore._utils.hashing import Hashes, hash_each
from kgstore.graphs.graphset import GraphSet

from .base import Embedder
from .batches import Batches
from .distances import Vectors, compute_pairwise_distances
from .features.hashing import normalize_rows
from .features.node_texts import collect_texts
from .features.text import hash_ngrams, split_words
from .features.tokens import Tokens, build_count_matrix
from .features.vocabulary import FeatureMatch
from .parameters import parameter


@dataclass(kw_only=True, eq=False)
class Tfidf(Embedder):
    """Baseline: TF-IDF over the character n-grams of labels and literals, without any structure."""

    name: ClassVar[str] = "tfidf"
    fixed_width: ClassVar[bool] = False
    is_baseline: ClassVar[bool] = True
    distances_follow_vectors: ClassVar[bool] = True
    runs_in_threads: ClassVar[bool] = True
    uses_labels: ClassVar[bool] = True

    sublinear: bool = parameter(True, "replace a count n by 1 + ln n")

    def _fit(self, graphs: GraphSet) -> Vectors:
        self.vocabulary_, counts = self._count_ngrams(graphs)
        self.document_counts_ = _count_documents(counts)
        self.graph_count_ = len(graphs)
        return self._weight_counts(counts, self.document_counts_)

    def _fit_batches(self, batches: Batches) -> None:
        self.vocabulary_ = np.zeros(0, np.uint64)
        self.document_counts_ = np.zeros(0, np.int64)
        self.graph_count_ = batches.graph_count
        for ngrams, counts in batches.map(self._count_ngrams):
            self.vocabulary_, column = np.unique(
                np.concatenate([self.vocabulary_, ngrams]), return_inverse=True
            )
            document_counts = np.concatenate([self.document_counts_, _count_documents(counts)])
            self.document_counts_ = np.bincount(column, document_counts).astype(np.int64)

    def _transform(self, graphs: GraphSet) -> Vectors:
        ngrams, counts = self._count_ngrams(graphs)
        columns = find_indices(self.vocabulary_, ngrams)
        known = np.flatnonzero(columns >= 0)
        projection = build_count_matrix(known, columns[known], (len(ngrams), len(self.vocabulary_)))
        return self._weight_counts(counts @ projection, self.document_counts_)

    def _distances(self, graphs: GraphSet, others: GraphSet) -> Floats:
        # Keep the unseen n-grams, with a document count of 0, so that new graphs differ in them too.
        combined = graphs if others is graphs else GraphSet.concat([graphs, others])
        ngrams, counts = self._count_ngrams(combined)
        padded_counts = np.concatenate([self.document_counts_, [0]])
        vectors = self._weight_counts(counts, padded_counts[find_indices(self.vocabulary_, ngrams)])
        return compute_pairwise_distances(vectors[: len(graphs)], vectors[-len(others) :], self.metric)

    def _match_vocabulary(self, graphs: GraphSet) -> FeatureMatch:
        ngrams, counts = self._count_ngrams(graphs)
        graph, column = counts.tocoo().coords
        is_known = (find_indices(self.vocabulary_, ngrams) >= 0)[column]
        return FeatureMatch(Tokens(graph, ngrams[column], len(graphs)), is_known, ~is_known)

    def _count_ngrams(self, graphs: GraphSet) -> tuple[Hashes, Vectors]:
        """Return the sorted distinct n-grams and their counts, with one row per graph.

        A whole word counts as one more n-gram. Each distinct text and word is tokenised once.
        """
        uses = collect_texts(graphs)
        uses = pl.concat([uses, uses.filter("is_title")])  # a title counts twice
        texts, graph_texts = _count_strings(uses["graph"].to_numpy(), uses["text"], len(graphs))
        occurrences = split_words(texts)
        words, text_words = _count_strings(occurrences["index"].to_numpy(), occurrences["word"], len(texts))
        word, keys = hash_ngrams(words)
        word = np.concatenate([word, np.arange(len(words))])
        ngrams, column = np.unique(np.concatenate([keys, hash_each(words.to_list())]), return_inverse=True)
        word_ngrams = build_count_matrix(word, column, (len(words), len(ngrams)))
        return ngrams, graph_texts @ text_words @ word_ngrams

    def _weight_counts(self, counts: Vectors, document_counts: Ints) -> Vectors:
        """Apply the term frequency, the smoothed IDF and the L2 norm of scikit-learn's `TfidfTransformer`."""
        weights = counts.sorted_indices()
        if self.sublinear:
            weights.data = 1 + np.log(weights.data)
        weights.data *= (1 + np.log((1 + self.graph_count_) / (1 + document_counts)))[weights.indices]
        return sparse.csr_array(normalize_rows(weights))


def _count_strings(rows: Ints, strings: pl.Series, row_count: int) -> tuple[pl.Series, Vectors]:
    """Return the sorted distinct `strings`, and a count matrix with one column for each."""
    distinct = strings.unique().sort()
    columns = strings.cast(pl.Enum(distinct)).to_physical().to_numpy()
    return distinct, build_count_matrix(rows, columns, (row_count, len(distinct)))


def _count_documents(counts: Vectors) -> Ints:
    return np.bincount(counts.indices, minlength=counts.shape[1])
