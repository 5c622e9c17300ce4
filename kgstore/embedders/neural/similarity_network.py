"""The network of SimGNN (Bai et al. 2019)."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss
from torch_geometric.data import Data
from torch_geometric.nn import GCNConv, global_add_pool, global_mean_pool
from torch_geometric.nn.conv.gcn_conv import gcn_norm

from kgstore._utils.arrays import Floats, Ints

from .blocks import iter_blocks
from .inputs import LABEL_WIDTH, GraphArrays, encode_labels
from .network import PASS_SIZE, Network
from .pairs import Pairs

TENSOR_SLICES = 16
HIDDEN_WIDTH = 16
MAX_TILE_SIDE = 60


@dataclass(frozen=True)
class SimilarityBatch:
    """The distinct graphs of a batch. `left` and `right` list the requested pairs, then all self-pairs."""

    inputs: GraphArrays
    graphs: Data
    left: Ints
    right: Ints


class SimilarityNetwork(Network):
    # Three layers over nodes and triples span two triples, and the degree normalisation adds one more.
    hops = 3

    def __init__(self, width: int, bins: int) -> None:
        super().__init__()
        self.bins = bins
        shapes = list(pairwise([LABEL_WIDTH, 4 * width, 2 * width, width]))
        self.along = nn.ModuleList(GCNConv(*shape, normalize=False) for shape in shapes)
        self.against = nn.ModuleList(GCNConv(*shape, normalize=False) for shape in shapes)
        self.context = nn.Linear(width, width, bias=False)
        self.bilinear = nn.Linear(width, TENSOR_SLICES * width, bias=False)
        self.linear = nn.Linear(2 * width, TENSOR_SLICES)
        self.dense = nn.Sequential(
            nn.Linear(TENSOR_SLICES + bins, HIDDEN_WIDTH), nn.ReLU(), nn.Linear(HIDDEN_WIDTH, 1)
        )

    def initialize_parameter(self, name: str, noise: Floats) -> Floats:
        # Start the head near a dot product. A random head learns no distance within a few hundred steps.
        if name.startswith("bilinear"):
            return np.tile(np.eye(noise.shape[1]), (TENSOR_SLICES, 1)) + noise
        if name.startswith("dense"):
            return np.abs(noise) / 4
        return noise / 10 if name.startswith(("context", "linear")) else noise

    def embed_batch(self, graphs: GraphArrays) -> Tensor:
        return self._encode_graphs(self._build_data(graphs))[1]

    def collate(self, graphs: GraphArrays, left: Ints, right: Ints) -> SimilarityBatch:
        graph_indices, inverse = np.unique([left, right], return_inverse=True)
        inputs = graphs.take(graph_indices)
        self_pairs = np.arange(len(graph_indices))
        first, second = (np.concatenate([side, self_pairs]) for side in inverse.reshape(2, -1))
        return SimilarityBatch(inputs, self._build_data(inputs), first, second)

    def forward(self, pairs: SimilarityBatch) -> Tensor:
        """Return the head's mean over both argument orders, minus its mean over the two self-pairs."""
        states, vectors = self._encode_graphs(pairs.graphs)
        left = self.to_tensor(pairs.left)
        right = self.to_tensor(pairs.right)
        first = vectors.index_select(0, left)
        second = vectors.index_select(0, right)
        histograms = _compute_histograms(states.detach(), pairs.inputs, pairs.left, pairs.right, self.bins)
        scores = (
            self._apply_head(first, second, histograms) + self._apply_head(second, first, histograms)
        ) / 2
        count = len(left) - len(vectors)
        self_scores = scores[count:]
        return (scores[:count] - (self_scores[left[:count]] + self_scores[right[:count]]) / 2).abs()

    def partition_pairs(self, graphs: GraphArrays, left: Ints, right: Ints) -> list[Ints]:
        # Use tiles of the distance matrix, so that a graph is convolved once for many pairs.
        group = np.cumsum(np.maximum(graphs.sizes, PASS_SIZE // MAX_TILE_SIDE)) // PASS_SIZE
        tile = group[left] * (group[-1] + 1) + group[right]
        order = np.argsort(tile, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(tile[order])) + 1)

    def compute_targets(self, pairs: Pairs) -> Floats:
        return 2 * pairs.edits / (pairs.graphs.sizes[pairs.left] + pairs.graphs.sizes[pairs.right])

    def compute_loss(self, distances: Tensor, targets: Tensor) -> Tensor:
        return mse_loss((-distances).exp(), (-targets).exp())

    def _build_data(self, graphs: GraphArrays) -> Data:
        """Convert each triple to a node between its subject and object, numbered after the original nodes."""
        triple_nodes = len(graphs.label) + np.arange(len(graphs.predicate))
        x = self.to_tensor(encode_labels(np.concatenate([graphs.label, graphs.predicate])))
        edges = self.to_tensor(np.block([[graphs.source, triple_nodes], [triple_nodes, graphs.target]]))
        return Data(
            x=x,
            along=gcn_norm(edges, num_nodes=len(x), dtype=x.dtype),
            against=gcn_norm(edges.flip(0), num_nodes=len(x), dtype=x.dtype),
            batch=self.to_tensor(np.concatenate([graphs.node_graph, graphs.node_graph[graphs.source]])),
            sizes=self.to_tensor(np.maximum(graphs.sizes, 1.0)),
        )

    def _encode_graphs(self, data: Data) -> tuple[Tensor, Tensor]:
        """Return the node states and the graph vectors."""
        states = data.x
        count = len(data.sizes)
        for depth, (along, against) in enumerate(zip(self.along, self.against, strict=True)):
            states = states.relu() if depth else states
            states = along(states, *data.along) + against(states, *data.against)
        context = self.context(global_mean_pool(states, data.batch, count)).tanh()
        attention = (states * context.index_select(0, data.batch)).sum(dim=1, keepdim=True).sigmoid()
        # Dividing by sqrt(size) makes a squared vector difference scale like the target, edits / size.
        return states, global_add_pool(attention * states, data.batch, count) / data.sizes[:, None].sqrt()

    def _apply_head(self, first: Tensor, second: Tensor, histograms: Tensor) -> Tensor:
        """Return the dissimilarity from the neural tensor network and the dense layers."""
        bilinear_forms = (self.bilinear(first).unflatten(1, (TENSOR_SLICES, -1)) * second[:, None]).mean(
            dim=2
        )
        slices = (bilinear_forms + self.linear(torch.cat([first, second], dim=1))).relu()
        return -self.dense(torch.cat([slices, histograms], dim=1))[:, 0]


def _compute_histograms(states: Tensor, graphs: GraphArrays, left: Ints, right: Ints, bins: int) -> Tensor:
    """Return each pair's normalised histogram of sigmoid(dot product) over its subject and object nodes."""
    counts = states.new_zeros(len(left), bins + 1)
    for block in iter_blocks(graphs, left, right, states.device) if bins else ():
        row_states, column_states = block.gather(states)
        cells = (row_states @ column_states.mT).sigmoid_().mul_(bins).long().clamp_(0, bins - 1)
        # Padding is counted in an extra bin, which is dropped.
        cells.masked_fill_(~(block.row_mask[:, :, None] & block.column_mask[:, None]), bins)
        cells += torch.arange(len(cells), device=cells.device)[:, None, None] * (bins + 1)
        tile_counts = cells.ravel().bincount(minlength=len(cells) * (bins + 1))
        counts.index_add_(0, block.pair, tile_counts.view(-1, bins + 1).to(counts.dtype))
    return counts[:, :bins] / counts[:, :bins].sum(dim=1, keepdim=True).clamp(min=1)
