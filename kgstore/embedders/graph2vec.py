"""graph2vec: PV-DBOW over Weisfeiler-Lehman subtrees (Narayanan et al. 2017)."""

from dataclasses import dataclass
from typing import ClassVar

from kgstore.embedders.features.subtrees import Subtrees
from kgstore.embedders.features.vocabulary import FeatureMatch
from kgstore.errors import KgstoreError
from kgstore.graphs.graphset import GraphSet

from .distances import Vectors
from .paragraph_vectors import ParagraphVectors
from .parameters import parameter


@dataclass(kw_only=True, eq=False)
class Graph2Vec(ParagraphVectors):
    """One vector per graph, trained by PV-DBOW to predict the graph's WL subtrees."""

    name: ClassVar[str] = "graph2vec"
    relative_fit_cost: ClassVar[float] = 1000

    rounds: int = parameter(6, "relabelling rounds; two rounds span one triple", low=0, high=32)
    min_count: int = parameter(1, "minimum occurrences of a subtree; rarer ones are dropped", low=1)

    def _fit(self, graphs: GraphSet) -> Vectors:
        tokens = Subtrees(graphs, self.rounds).extract_tokens()
        vocabulary, counts = tokens.count_distinct()
        is_frequent = counts.sum(axis=0) >= self.min_count
        if len(vocabulary) and not is_frequent.any():
            raise KgstoreError(f"No subtree occurs {self.min_count:,} times. Lower {self.name}.min_count.")
        return self._train(tokens, vocabulary[is_frequent], counts[:, is_frequent])

    def _transform(self, graphs: GraphSet) -> Vectors:
        return self._infer_vectors(Subtrees(graphs, self.rounds).extract_tokens())

    def _match_vocabulary(self, graphs: GraphSet) -> FeatureMatch:
        return FeatureMatch.from_vocabulary(Subtrees(graphs, self.rounds).extract_tokens(), self.vocabulary_)
