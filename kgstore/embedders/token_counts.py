"""The base class of techniques whose vectors are token counts, such as counts of subtrees or triples."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from kgstore._utils.arrays import Floats, find_unique
from kgstore.graphs.graphset import GraphSet

from .base import Embedder
from .batches import Batches
from .distances import Vectors, compute_pairwise_distances
from .features.tokens import Tokens, count_in_batches
from .features.vocabulary import FeatureMatch


@dataclass(kw_only=True, eq=False)
class TokenCounts(Embedder):
    """A sparse vector with one column per fitted token. Subclasses implement `_extract_tokens`."""

    fixed_width: ClassVar[bool] = False
    distances_follow_vectors: ClassVar[bool] = True
    runs_in_threads: ClassVar[bool] = True

    def _extract_tokens(self, graphs: GraphSet) -> Tokens:
        raise NotImplementedError

    def _fit(self, graphs: GraphSet) -> Vectors:
        self.vocabulary_, counts = count_in_batches(self._extract_tokens, graphs)
        return counts

    def _fit_batches(self, batches: Batches) -> None:
        tokens = batches.map(lambda graphs: find_unique(self._extract_tokens(graphs).token))
        self.vocabulary_ = find_unique(np.concatenate([*tokens]))

    def _transform(self, graphs: GraphSet) -> Vectors:
        return self._extract_tokens(graphs).count_known(self.vocabulary_)

    def _match_vocabulary(self, graphs: GraphSet) -> FeatureMatch:
        return FeatureMatch.from_vocabulary(self._extract_tokens(graphs), self.vocabulary_)

    def _distances(self, graphs: GraphSet, others: GraphSet) -> Floats:
        # Use all tokens, including unseen ones, so that a distance is independent of the training set.
        combined = graphs if others is graphs else GraphSet.concat([graphs, others])
        counts = count_in_batches(self._extract_tokens, combined)[1]
        return compute_pairwise_distances(counts[: len(graphs)], counts[-len(others) :], self.metric)
