"""The graph matching network of Li et al. (2019)."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from torch_geometric.data import Data
from torch_geometric.nn import MessagePassing, global_add_pool

from kgstore._utils.arrays import Floats, Ints, iter_batch_slices

from .blocks import Block, iter_blocks
from .inputs import LABEL_WIDTH, GraphArrays, encode_labels
from .network import PASS_SIZE, Network
from .pairs import Pairs

MARGIN = 1.0
UPDATE_GATE_BIAS = 2.0
INITIAL_GAINS = {"along": 0.1**0.5, "against": 0.1**0.5, "readout": 0.1}


class MessageLayer(MessagePassing):
    """Sums, at each receiver, a two-layer perceptron of sender, receiver and predicate.

    Both layers are linear, so they are applied to nodes, before and after the sum, and not to each edge.
    """

    def __init__(self, width: int) -> None:
        super().__init__(aggr="sum")
        self.sender = nn.Linear(width, 2 * width, bias=False)
        self.receiver = nn.Linear(width, 2 * width, bias=False)
        self.predicate = nn.Linear(LABEL_WIDTH, 2 * width)
        self.output = nn.Linear(2 * width, 2 * width, bias=False)

    def forward(self, states: Tensor, edge_index: Tensor, edges: Tensor) -> Tensor:
        """Aggregate the messages. `edges` is `self.predicate(edge_features)`, the same in all rounds."""
        sent = self.sender(states)
        received = self.receiver(states)
        return self.output(self.propagate(edge_index, sent=sent, received=received, edges=edges))

    def message(self, sent_j: Tensor, received_i: Tensor, edges: Tensor) -> Tensor:
        return sent_j.add_(received_i).add_(edges).relu_()


@dataclass(frozen=True)
class MatchingBatch:
    """The left graphs of all pairs followed by the right ones, with the blocks for cross-graph attention."""

    graphs: Data
    blocks: list[Block]


class MatchingNetwork(Network):
    def __init__(self, node_width: int, width: int, rounds: int) -> None:
        super().__init__()
        self.hops = rounds
        self.encoder = nn.Linear(LABEL_WIDTH, node_width)
        self.along = MessageLayer(node_width)
        self.against = MessageLayer(node_width)
        self.update = nn.GRUCell(3 * node_width, node_width)
        self.gated = nn.Linear(node_width, 2 * width)
        self.readout = nn.Linear(width, width, bias=False)

    def initialize_parameter(self, name: str, noise: Floats) -> Floats:
        if name == "update.bias_hh":
            # An update gate initialised at 0.5 would lose the label information within a few rounds.
            return np.repeat([0.0, UPDATE_GATE_BIAS, 0.0], len(noise) // 3)
        return noise * INITIAL_GAINS.get(name.partition(".")[0], 1)

    def embed_batch(self, graphs: GraphArrays) -> Tensor:
        return self._encode_graphs(self._build_data(graphs), None)

    def collate(self, graphs: GraphArrays, left: Ints, right: Ints) -> MatchingBatch:
        combined = graphs.take(np.concatenate([left, right]))
        indices = np.arange(len(combined))
        partners = np.roll(indices, len(left))
        return MatchingBatch(
            self._build_data(combined), list(iter_blocks(combined, indices, partners, self.device))
        )

    def forward(self, pairs: MatchingBatch) -> Tensor:
        left, right = self._encode_graphs(pairs.graphs, pairs.blocks).chunk(2)
        return (left - right).square().sum(dim=1)

    def partition_pairs(self, graphs: GraphArrays, left: Ints, right: Ints) -> list[Ints]:
        sizes = graphs.sizes[left] + graphs.sizes[right]
        order = np.argsort(sizes, kind="stable")
        return [order[part] for part in iter_batch_slices(sizes[order], PASS_SIZE)]

    def compute_targets(self, pairs: Pairs) -> Floats:
        return pairs.edits.astype(np.float64)

    def compute_loss(self, distances: Tensor, targets: Tensor) -> Tensor:
        """Compute the paper's triplet margin loss over every two pairs with different edit counts."""
        has_fewer_edits = targets[:, None] < targets[None]
        violation = (MARGIN + distances[:, None] - distances[None]).relu()
        return (violation * has_fewer_edits).sum() / has_fewer_edits.sum().clamp(min=1)

    def _build_data(self, graphs: GraphArrays) -> Data:
        predicates, edge_type = np.unique(graphs.predicate, return_inverse=True)
        return Data(
            x=self.to_tensor(encode_labels(graphs.label)),
            edge_index=self.to_tensor(np.stack([graphs.source, graphs.target])),
            edge_type=self.to_tensor(edge_type),
            predicates=self.to_tensor(encode_labels(predicates)),
            batch=self.to_tensor(graphs.node_graph),
            graph_count=len(graphs),
        )

    def _encode_graphs(self, data: Data, blocks: list[Block] | None) -> Tensor:
        directions = [
            (layer, edge_index, layer.predicate(data.predicates).index_select(0, data.edge_type))
            for layer, edge_index in ((self.along, data.edge_index), (self.against, data.edge_index.flip(0)))
        ]
        states = self.encoder(data.x)
        for _ in range(self.hops):
            along, against = (layer(states, edge_index, edges) for layer, edge_index, edges in directions)
            # Without a partner graph, every node counts as perfectly matched.
            mismatch = torch.zeros_like(states) if blocks is None else states - _attend(states, blocks)
            states = self.update(torch.cat([along + against, mismatch], dim=1), states)
        gates, values = self.gated(states).chunk(2, dim=1)
        return self.readout(global_add_pool(gates.sigmoid() * values, data.batch, data.graph_count))


def _attend(states: Tensor, blocks: list[Block]) -> Tensor:
    """Apply dot-product attention from each node to its partner graph's states. An empty partner gives 0."""
    result = torch.zeros_like(states)
    for block in blocks:
        queries, keys = (side.unsqueeze(1) for side in block.gather(states))
        mask = block.column_mask[:, None, None]
        attended = scaled_dot_product_attention(queries, keys, keys, mask, scale=1.0)
        result.index_add_(0, block.rows.ravel(), (attended[:, 0] * block.row_mask[..., None]).flatten(0, 1))
    return result
