"""The Weisfeiler-Lehman subtree kernel (Shervashidze et al. 2011)."""

from dataclasses import dataclass
from typing import Any, ClassVar

from kgstore._utils.arrays import Floats
from kgstore.embedders.features.subtrees import Subtrees
from kgstore.embedders.features.tokens import Tokens
from kgstore.graphs.graphset import GraphSet

from .distances import compute_dot_products
from .features.families import Features
from .parameters import parameter
from .token_counts import TokenCounts


@dataclass(kw_only=True, eq=False)
class WeisfeilerLehman(TokenCounts):
    """Counts of WL subtrees, as a sparse vector with one column per fitted subtree."""

    name: ClassVar[str] = "wl"

    rounds: int = parameter(10, "relabelling rounds; two rounds span one triple", low=0, high=32)

    def kernel(self, graphs: Any) -> Floats:
        """Compute the Gram matrix of the subtree counts. The embedder need not be fitted."""
        counts = type(self)(**self.get_params()).vectors(graphs, fit=True)
        return compute_dot_products(counts, counts)

    def _extract_tokens(self, graphs: GraphSet) -> Tokens:
        return Subtrees(graphs, self.rounds).extract_tokens()

    def _extract_features(self, graphs: GraphSet) -> Features:
        subtrees = Subtrees(graphs, self.rounds)
        keys, counts = subtrees.extract_tokens().count_distinct()
        return subtrees.build_features(counts, keys)
