"""Mines frequent induced subgraphs by growing them one node at a time, like AGM (Inokuchi et al. 2000).

An induced subgraph is a connected node set with all edges between its nodes. A node set has one induced
pattern but many edge subsets, so this search reaches larger patterns than the one in `subgraphs`.
"""

from collections.abc import Iterator

import numpy as np

from kgstore._utils.arrays import (
    Ints,
    compute_offsets,
    expand_groups,
    find_indices,
    group_by_key,
    iter_batch_slices,
)
from kgstore._utils.hashing import Hashes, combine_hashes, hash_multisets, mix_hash

from .subgraphs import Edges
from .tokens import Tokens, concatenate_tokens, merge_distinct_tokens

MAX_INDUCED_NODES = 16
CANDIDATES_PER_EDGE = 64
MIN_CANDIDATES = 100_000
MAX_CANDIDATES = 20_000_000
_BATCH_EDGES = 3_000


def mine_induced(edges: Edges, max_nodes: int, min_graphs: int, budget: int) -> Iterator[Tokens]:
    """Yield each graph's frequent patterns of 2 nodes, then of 3 nodes, up to `max_nodes`.

    Stop before a size whose candidate count exceeds a limit that is proportional to the number of edges.
    Hubs reach that limit early.
    """
    candidate_limit = np.clip(CANDIDATES_PER_EDGE * len(edges.graph), MIN_CANDIDATES, MAX_CANDIDATES)
    searches = list(_iter_searches(edges, budget))
    for _ in range(1, max_nodes):
        candidate_count = sum(search.count_candidates() for search in searches)
        if not 0 < candidate_count <= candidate_limit:
            return
        tokens = concatenate_tokens([search.extend_sets() for search in searches])
        patterns, support = np.unique(tokens.token, return_counts=True)
        frequent = patterns[support >= min_graphs]
        if not len(frequent):
            return
        yield tokens.filter_known(frequent)
        for search in searches:
            search.prune(frequent)


def find_induced(edges: Edges, max_nodes: int, known: Hashes, budget: int) -> Tokens:
    """Return each graph's occurrences of the `known` patterns, which come from `mine_induced`."""
    parts = [Tokens.create_empty(len(edges.names))]
    for search in _iter_searches(edges, budget):
        for _ in range(1, max_nodes):
            parts.append(search.extend_sets().filter_known(known))
            search.prune(known)
    return concatenate_tokens(parts)


def _iter_searches(edges: Edges, budget: int) -> Iterator[_InducedSearch]:
    edges = edges[edges.source != edges.target]
    sizes = np.bincount(edges.graph, minlength=len(edges.names))
    offsets = compute_offsets(sizes)
    for group in iter_batch_slices(sizes, _BATCH_EDGES):
        yield _InducedSearch(edges[offsets[group.start] : offsets[group.stop]], budget)


class _InducedSearch:
    """The node sets of one size in one batch of graphs. A link represents all edges between two nodes."""

    def __init__(self, edges: Edges, budget: int) -> None:
        self._budget = budget
        self._graph_count = len(edges.names)
        nodes, endpoints = np.unique(np.append(edges.source, edges.target), return_inverse=True)
        self._node_count = len(nodes)
        self._node_graph = np.zeros(len(nodes), np.int32)
        self._node_graph[endpoints] = np.tile(edges.graph, 2)
        # Each link is stored in both directions. Its kind distinguishes outgoing from incoming edges.
        opposite_endpoints = np.roll(endpoints, len(edges.graph))
        self._links, link = np.unique(endpoints * len(nodes) + opposite_endpoints, return_inverse=True)
        self._kind = hash_multisets(np.append(edges.kind, ~edges.kind), link, len(self._links))
        centre, neighbour = np.divmod(self._links, max(len(nodes), 1))
        self._neighbour = neighbour.astype(np.int32)
        self._degree = np.bincount(centre, minlength=len(nodes))
        self._node_keys = mix_hash(np.arange(len(nodes), dtype=np.uint64))
        self._sets: Ints = np.arange(len(nodes), dtype=np.int32)[:, None]
        self._patterns: Hashes = np.zeros(len(nodes), np.uint64)

    def count_candidates(self) -> int:
        """Count the (node set, incident link) pairs that `extend_sets` would examine."""
        return int(self._degree[self._select_sets_within_budget()].sum())

    def extend_sets(self) -> Tokens:
        """Extend each set by each adjacent node. Return each graph's distinct patterns of the new size."""
        sets = self._select_sets_within_budget()
        member, link = expand_groups(compute_offsets(self._degree), sets.ravel())
        parent = member // sets.shape[1]
        new_node = self._neighbour[link]
        is_outside = np.ones(len(new_node), bool)
        for column in sets.T:
            is_outside &= column[parent] != new_node
        parent = parent[is_outside]
        new_node = new_node[is_outside]
        unique_rows = group_by_key(self._node_keys[sets].sum(axis=1)[parent] + self._node_keys[new_node])[0]
        unique_rows.sort()  # lookups in graph order have better cache locality
        self._sets = np.column_stack([sets[parent[unique_rows]], new_node[unique_rows]])
        self._patterns = self._hash_patterns()
        tokens = Tokens(self._node_graph[self._sets[:, 0]], self._patterns, self._graph_count)
        return merge_distinct_tokens([tokens])

    def prune(self, patterns: Hashes) -> None:
        """Drop the sets whose pattern is not in the sorted `patterns`, since support is anti-monotone."""
        is_frequent = find_indices(patterns, self._patterns) >= 0
        self._sets = self._sets[is_frequent]
        self._patterns = self._patterns[is_frequent]

    def _select_sets_within_budget(self) -> Ints:
        """Omit the sets of graphs whose candidate count exceeds the budget. Their smaller patterns remain."""
        graph = self._node_graph[self._sets[:, 0]]
        candidate_counts = np.bincount(graph, self._degree[self._sets].sum(axis=1))
        return self._sets[candidate_counts[graph] <= self._budget]

    def _hash_patterns(self) -> Hashes:
        """Return the Weisfeiler-Lehman hash of each set's subgraph. Isomorphic subgraphs hash equally."""
        count, size = self._sets.shape
        left, right = np.triu_indices(size, 1)
        columns = self._sets.T.astype(np.int64)
        pair, row = np.nonzero(
            find_indices(self._links, columns[left] * self._node_count + columns[right]) >= 0
        )
        left_members = row * size + left[pair]
        right_members = row * size + right[pair]
        source = np.append(left_members, right_members)
        target = np.append(right_members, left_members)
        members = self._sets.ravel().astype(np.int64)
        kind = self._kind[np.searchsorted(self._links, members[source] * self._node_count + members[target])]
        colour = hash_multisets(kind, source, count * size)
        for _ in range(size // 2):
            colour += hash_multisets(combine_hashes(kind, colour[target]), source, count * size)
        return mix_hash(colour).reshape(count, size).sum(axis=1, dtype=np.uint64)
