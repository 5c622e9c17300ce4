"""The input format of the networks: labelled nodes, and directed edges labelled with predicates."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from kgstore._utils.arrays import Floats, Ints, compute_offsets, expand_groups
from kgstore._utils.hashing import Hashes, combine_hashes, hash_multisets
from kgstore.graphs.graphset import GraphSet

LABEL_WIDTH = 64


@dataclass(frozen=True)
class GraphArrays:
    """Edge `i` leads from node `source[i]` to `target[i]`. Nodes and edges are sorted by graph."""

    node_counts: Ints
    edge_counts: Ints
    label: Hashes
    source: Ints
    predicate: Hashes
    target: Ints

    @classmethod
    def from_graphs(cls, graphs: GraphSet) -> Self:
        nodes = graphs.nodes
        predicate = graphs.terms.hashes[graphs.p]
        node_counts = np.bincount(nodes.graph, minlength=len(graphs))
        return cls(node_counts, graphs.sizes, graphs.node_labels, nodes.source, predicate, nodes.target)

    def __len__(self) -> int:
        return len(self.node_counts)

    @cached_property
    def node_offsets(self) -> Ints:
        return compute_offsets(self.node_counts)

    @cached_property
    def edge_offsets(self) -> Ints:
        return compute_offsets(self.edge_counts)

    @cached_property
    def node_graph(self) -> Ints:
        return np.repeat(np.arange(len(self)), self.node_counts)

    @cached_property
    def sizes(self) -> Ints:
        """Nodes plus edges, which is the node count after each edge is converted to a node."""
        return self.node_counts + self.edge_counts

    def take(self, indices: Ints) -> GraphArrays:
        """Return the graphs at `indices`, which may contain duplicates."""
        nodes = expand_groups(self.node_offsets, indices)[1]
        owner, edges = expand_groups(self.edge_offsets, indices)
        shift = (compute_offsets(self.node_counts[indices])[:-1] - self.node_offsets[indices])[owner]
        return GraphArrays(
            self.node_counts[indices],
            self.edge_counts[indices],
            self.label[nodes],
            self.source[edges] + shift,
            self.predicate[edges],
            self.target[edges] + shift,
        )

    def deduplicate(self, hops: int) -> tuple[GraphArrays, Ints]:
        """Merge graphs whose `hops`-neighbourhoods are equal. Return the unique graphs and the inverse index.

        A network with that receptive field cannot distinguish them, so merging removes only rounding error.
        """
        colours = self.label
        for _ in range(hops):
            outgoing = hash_multisets(
                combine_hashes(colours[self.target], self.predicate), self.source, len(colours)
            )
            incoming = hash_multisets(
                combine_hashes(colours[self.source], self.predicate), self.target, len(colours)
            )
            colours = combine_hashes(colours, outgoing, incoming)
        keys = hash_multisets(colours, self.node_graph, len(self))
        _, first_indices, inverse = np.unique(keys, return_index=True, return_inverse=True)
        return self.take(first_indices), inverse


def encode_labels(labels: Hashes) -> Floats:
    """Encode each hash's bits as -1 and 1. Different labels are nearly orthogonal, like one-hot rows."""
    bits = np.unpackbits(labels.astype("<u8").view(np.uint8)).reshape(-1, LABEL_WIDTH)
    return bits.astype(np.float32) * 2 - 1
