"""Graph Matching Networks (Li et al. 2019)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from kgstore.embedders.neural.embedder import NeuralEmbedder

from .parameters import parameter

if TYPE_CHECKING:
    from kgstore.embedders.neural.network import Network


@dataclass(kw_only=True, eq=False)
class GraphMatchingNetwork(NeuralEmbedder):
    """Message passing with attention across two graphs, trained to rank pairs by their edit counts."""

    name: ClassVar[str] = "gmn"
    target: ClassVar[str] = "the edit count"

    width: int = parameter(128, "length of a vector", low=1, high=512)
    node_width: int = parameter(32, "length of a node's state; messages are twice as long", low=1, high=128)
    rounds: int = parameter(5, "propagation rounds, with shared weights", low=1, high=16)

    def build_network(self) -> Network:
        from kgstore.embedders.neural.matching_network import MatchingNetwork

        return MatchingNetwork(self.node_width, self.width, self.rounds)
