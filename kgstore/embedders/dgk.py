"""Deep Graph Kernels over WL subtrees (Yanardag and Vishwanathan 2015)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from kgstore._utils.arrays import Floats, Ints, find_indices
from kgstore._utils.hashing import Hashes, combine_hashes
from kgstore.embedders.features.documents import Documents, hash_documents, shuffle_within_groups
from kgstore.embedders.features.subtrees import Subtrees
from kgstore.embedders.features.tokens import Tokens
from kgstore.embedders.features.vocabulary import FeatureMatch
from kgstore.graphs.graphset import GraphSet

from .base import Embedder
from .distances import Vectors, compute_pairwise_distances
from .features.families import Features
from .gensim_training import Sentences, train_skip_gram
from .parameters import parameter


@dataclass(kw_only=True, eq=False)
class DeepGraphKernel(Embedder):
    """WL subtree counts, weighted by skip-gram vectors of the subtrees.

    The dot product of two rows is the kernel counts(G) M counts(G'); M is never materialised.
    """

    name: ClassVar[str] = "dgk"
    relative_fit_cost: ClassVar[float] = 1000
    runs_in_threads: ClassVar[bool] = True
    fixed_width: ClassVar[bool] = False
    distances_follow_vectors: ClassVar[bool] = True

    rounds: int = parameter(4, "relabelling rounds; two rounds span one triple", low=0, high=32)
    matrix: str = parameter(
        "diagonal",
        "M: diagonal yields one sparse column per subtree, full a dense vector of `width`",
        choices=("diagonal", "full"),
    )
    width: int = parameter(10, "length of a subtree's vector", low=1, high=4096)
    window: int = parameter(2, "context subtrees on each side", low=1, high=1000)
    epochs: int = parameter(5, "training epochs", low=1, high=100_000)

    def _fit(self, graphs: GraphSet) -> Vectors:
        tokens = Subtrees(graphs, self.rounds).extract_tokens()
        self.vocabulary_, counts = tokens.count_distinct()
        self.subtree_vectors_ = train_skip_gram(
            self._build_sentences(tokens, counts),
            width=self.width,
            window=self.window,
            epochs=self.epochs,
            seed=self.seed,
        )
        return self._weight_counts(counts)

    def _transform(self, graphs: GraphSet) -> Vectors:
        return self._weight_counts(
            Subtrees(graphs, self.rounds).extract_tokens().count_known(self.vocabulary_)
        )

    def _match_vocabulary(self, graphs: GraphSet) -> FeatureMatch:
        return FeatureMatch.from_vocabulary(Subtrees(graphs, self.rounds).extract_tokens(), self.vocabulary_)

    def _distances(self, graphs: GraphSet, others: GraphSet) -> Floats:
        if self.matrix == "full":
            return super()._distances(graphs, others)
        combined = graphs if others is graphs else GraphSet.concat([graphs, others])
        rows = self._extract_weighted_subtrees(combined).matrix
        return compute_pairwise_distances(rows[: len(graphs)], rows[-len(others) :], self.metric)

    def _extract_features(self, graphs: GraphSet) -> Features | None:
        # With a full M, a distance does not decompose into a sum over single subtrees.
        return None if self.matrix == "full" else self._extract_weighted_subtrees(graphs)

    def _extract_weighted_subtrees(self, graphs: GraphSet) -> Features:
        """Return all subtrees. Unseen ones get the median weight, so that new graphs stay distinguishable."""
        subtrees = Subtrees(graphs, self.rounds)
        keys, counts = subtrees.extract_tokens().count_distinct()
        norms = self._compute_subtree_norms()
        weights = np.append(norms, np.median(norms) if len(norms) else 1)
        matrix = _scale_columns(counts, weights[find_indices(self.vocabulary_, keys)])
        return subtrees.build_features(matrix, keys)

    def _weight_counts(self, counts: Vectors) -> Vectors:
        if self.matrix == "full":
            return counts @ self.subtree_vectors_.astype(np.float64)
        return _scale_columns(counts, self._compute_subtree_norms())

    def _compute_subtree_norms(self) -> Floats:
        return np.linalg.norm(self.subtree_vectors_, axis=1)

    def _build_sentences(self, tokens: Tokens, counts: Vectors) -> Sentences:
        """Return one sentence per distinct graph: its subtrees ordered by round, shuffled within a round."""
        hashes, first_indices = np.unique(hash_documents(tokens), return_index=True)
        documents = Documents.from_counts(counts[first_indices], self.seed)
        document = np.repeat(np.arange(len(first_indices)), np.diff(documents.offsets))
        word_rounds = self._find_word_rounds(tokens, self.vocabulary_)
        group = document * (self.rounds + 1) + word_rounds[documents.word]
        order = shuffle_within_groups(group, combine_hashes(documents.key, hashes[document]))
        return Sentences(documents.offsets, documents.word[order])

    def _find_word_rounds(self, tokens: Tokens, vocabulary: Hashes) -> Ints:
        columns_by_round = tokens.find_columns(vocabulary).reshape(self.rounds + 1, -1)
        rounds = np.zeros(len(vocabulary), np.int64)
        rounds[columns_by_round] = np.arange(self.rounds + 1)[:, None]
        return rounds


def _scale_columns(counts: Vectors, weights: Floats) -> Vectors:
    scaled = counts.copy()
    scaled.data *= weights[scaled.indices]
    return scaled
