"""SimGNN (Bai et al. 2019)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from kgstore.embedders.neural.embedder import NeuralEmbedder

from .parameters import parameter

if TYPE_CHECKING:
    from kgstore.embedders.neural.network import Network


@dataclass(kw_only=True, eq=False)
class SimGnn(NeuralEmbedder):
    """A graph convolutional network with attention, trained to predict the normalised edit distance."""

    name: ClassVar[str] = "simgnn"
    target: ClassVar[str] = "the edit count over the graphs' mean size"

    width: int = parameter(
        32, "length of a vector; the first two layers are 4 and 2 times it", low=1, high=128
    )
    bins: int = parameter(16, "bins of the histogram of node similarities; 0 disables it", low=0, high=256)

    def build_network(self) -> Network:
        from kgstore.embedders.neural.similarity_network import SimilarityNetwork

        return SimilarityNetwork(self.width, self.bins)
