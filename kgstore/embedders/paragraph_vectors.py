"""The base class of graph2vec and GE-FSG, which treat a graph as a document and train PV-DBOW on it."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from kgstore._utils.arrays import Floats, find_indices
from kgstore._utils.hashing import Hashes
from kgstore.embedders.features.documents import Documents, hash_documents
from kgstore.embedders.features.tokens import Tokens

from .base import Embedder
from .distances import Vectors
from .gensim_training import Dbow
from .parameters import parameter


@dataclass(kw_only=True, eq=False)
class ParagraphVectors(Embedder):
    """Stores each fitted document's vector by content hash, and runs inference only for new documents."""

    runs_in_threads: ClassVar[bool] = True

    width: int = parameter(128, "length of a vector", low=2, high=4096)
    epochs: int = parameter(10, "training and inference epochs", low=1, high=100_000)
    learning_rate: float = parameter(0.025, "initial learning rate; decays linearly", low=1e-6, high=1)
    negatives: int = parameter(5, "negative samples per token", low=1, high=100)
    sample: float = parameter(
        1e-4, "tokens above this relative frequency are down-sampled; 0 keeps all", low=0, high=1
    )

    def _train(self, tokens: Tokens, vocabulary: Hashes, counts: Vectors) -> Floats:
        """Fit on each distinct document once. `counts` has one column per word of `vocabulary`."""
        self.documents_, first_indices, inverse = np.unique(
            hash_documents(tokens), return_index=True, return_inverse=True
        )
        counts = counts[first_indices]
        self.vocabulary_ = vocabulary
        self.counts_ = counts.sum(axis=0).astype(np.int64)
        self.vectors_, self.weights_ = self._build_dbow().train(Documents.from_counts(counts, self.seed))
        return self.vectors_[inverse]

    def _infer_vectors(self, tokens: Tokens) -> Floats:
        hashes, first_indices, inverse = np.unique(
            hash_documents(tokens), return_index=True, return_inverse=True
        )
        stored_rows = find_indices(self.documents_, hashes)
        vectors = self.vectors_[stored_rows]
        if (is_new := stored_rows < 0).any():
            counts = tokens.count_known(self.vocabulary_)[first_indices[is_new]]
            vectors[is_new] = self._build_dbow().infer(
                Documents.from_counts(counts, self.seed), self.weights_
            )
        return vectors[inverse]

    def _build_dbow(self) -> Dbow:
        return Dbow(
            counts=self.counts_,
            width=self.width,
            epochs=self.epochs,
            learning_rate=self.learning_rate,
            negatives=self.negatives,
            sample=self.sample,
            seed=self.seed,
        )
