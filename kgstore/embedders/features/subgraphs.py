"""Enumerates the small connected subgraphs of directed, labelled multigraphs, vectorised over many graphs.

It enumerates connected node sets, then the edge sets that connect each. A pattern's key is the minimum
hash over all permutations of its nodes, so isomorphic subgraphs get the same key.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import permutations

import numpy as np

from kgstore._utils.arrays import Bools, Ints, compute_offsets, find_indices, find_unique, iter_batch_slices
from kgstore._utils.hashing import Hashes, combine_hashes, hash_multisets, mix_hash
from kgstore.errors import KgstoreError
from kgstore.graphs.graphset import GraphSet

from .tokens import Tokens, concatenate_tokens, find_distinct_rows, find_run_starts, merge_distinct_tokens

MAX_NODES = 6
MAX_TOTAL_PATTERNS = 30_000_000
_BATCH_EDGES = 3_000
# One odd hash multiplier per cell of a pattern's adjacency matrix.
_CELL_FACTORS = mix_hash(np.arange(MAX_NODES**2, dtype=np.uint64)).reshape(MAX_NODES, -1) | np.uint64(1)
_REMEDY = "Lower max_nodes, raise min_support"


@dataclass(frozen=True)
class Edges:
    """Edges sorted by graph. `kind` is a hash of the predicate and the labels of both endpoints."""

    names: Sequence[str]
    graph: Ints
    source: Ints
    target: Ints
    kind: Hashes

    @classmethod
    def from_graphs(cls, graphs: GraphSet) -> Edges:
        labels = graphs.node_labels
        nodes = graphs.nodes
        kind = combine_hashes(labels[nodes.source], graphs.terms.hashes[graphs.p], labels[nodes.target])
        return cls(graphs.names, graphs.graph, nodes.source, nodes.target, kind)

    def __getitem__(self, rows: Bools | slice) -> Edges:
        return Edges(self.names, self.graph[rows], self.source[rows], self.target[rows], self.kind[rows])


def find_patterns(edges: Edges, max_nodes: int, max_edges: int, budget: int) -> Tokens:
    """Return each graph's distinct patterns of one or more edges. A pattern need not be induced.

    budget: the maximum number of candidates per graph at any stage of the search.
    """
    sizes = np.bincount(edges.graph, minlength=len(edges.names))
    offsets = compute_offsets(sizes)
    # The stack pops the largest graphs first, so that an exceeded budget is reported early.
    pending = sorted(iter_batch_slices(sizes, _BATCH_EDGES), key=lambda group: sizes[group].max())
    empty = Tokens.create_empty(len(sizes))
    parts = [empty]
    pattern_count = 0
    while pending:
        group = pending.pop()
        try:
            search = _SubgraphSearch(edges[offsets[group.start] : offsets[group.stop]], budget)
            parts.append(merge_distinct_tokens([empty, *search.run(max_nodes, max_edges)]))
        except _BudgetExceededError:
            if group.stop - group.start == 1:
                raise KgstoreError(
                    f"Mining stopped: {edges.names[group.start]} exceeds the budget of {budget:,} candidate "
                    f"patterns of up to {max_nodes} nodes. {_REMEDY}, or raise the budget."
                ) from None
            middle = (group.start + group.stop) // 2
            pending += [slice(middle, group.stop), slice(group.start, middle)]
            continue
        pattern_count += len(parts[-1].token)
        if pattern_count > MAX_TOTAL_PATTERNS:
            raise KgstoreError(
                f"Mining stopped: the graphs exceed the limit of {MAX_TOTAL_PATTERNS:,} patterns in total. "
                f"{_REMEDY}, or use fewer graphs."
            )
    return concatenate_tokens(parts)


class _BudgetExceededError(Exception):
    pass


class _SubgraphSearch:
    """The pattern search in one batch of graphs.

    A bundle is all edges between two nodes, or all loops of one node. A link joins the two nodes of a bundle.
    """

    def __init__(self, edges: Edges, budget: int) -> None:
        self._budget = budget
        self._graph_count = len(edges.names)
        nodes, endpoints = np.unique(np.concatenate([edges.source, edges.target]), return_inverse=True)
        source, target = endpoints.reshape(2, -1)
        self._node_count = len(nodes)
        self._node_graph = np.zeros(len(nodes), np.int32)
        self._node_graph[source] = edges.graph
        self._node_graph[target] = edges.graph
        bundle = self._encode_unordered_pair(source, target)
        order = np.argsort(bundle)
        self._source = source[order]
        self._target = target[order]
        self._kind = edges.kind[order]
        self._bundles, sizes = np.unique(bundle, return_counts=True)
        self._bundle_offsets = compute_offsets(sizes)
        # Each link is stored in both directions, sorted by its first node, the centre.
        directed = np.concatenate([self._encode_pair(source, target), self._encode_pair(target, source)])
        self._links = find_unique(directed[np.tile(source != target, 2)])
        self._centre, self._neighbour = np.divmod(self._links, max(len(nodes), 1))
        self._link_offsets = compute_offsets(np.bincount(self._centre, minlength=len(nodes)))

    def run(self, max_nodes: int, max_edges: int) -> Iterator[Tokens]:
        loop_nodes = find_unique(self._source[self._source == self._target])
        yield from self._iter_patterns(loop_nodes[:, None], max_edges)
        sets = np.column_stack([self._centre, self._neighbour])[self._centre < self._neighbour]
        yield from self._iter_patterns(sets, max_edges)
        if max_nodes == 3:
            yield from self._iter_patterns(self._find_representative_wedges(), max_edges, as_stars=True)
            yield from self._iter_patterns(self._find_triangles(), max_edges)
            return
        for _ in range(2, max_nodes):
            sets = self._extend_sets(sets)
            yield from self._iter_patterns(sets, max_edges)

    def _encode_pair(self, first: Ints, second: Ints) -> Ints:
        return first * self._node_count + second

    def _encode_unordered_pair(self, first: Ints, second: Ints) -> Ints:
        return self._encode_pair(np.minimum(first, second), np.maximum(first, second))

    def _expand_ranges(self, starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
        """Return the range index and the value of every element. All candidate growth is budgeted here."""
        sizes = stops - starts
        if sizes.sum() > self._budget:
            raise _BudgetExceededError
        range_index = np.repeat(np.arange(len(sizes)), sizes)
        return range_index, np.arange(len(range_index)) + (stops - np.cumsum(sizes))[range_index]

    def _extend_sets(self, sets: Ints) -> Ints:
        members = sets.ravel()
        member, link = self._expand_ranges(self._link_offsets[members], self._link_offsets[members + 1])
        parents = sets[member // sets.shape[1]]
        new_node = self._neighbour[link]
        extended = np.column_stack([parents, new_node])[(parents != new_node[:, None]).all(axis=1)]
        return extended[find_distinct_rows(mix_hash(extended.astype(np.uint64)).sum(axis=1, dtype=np.uint64))]

    def _find_representative_wedges(self) -> Ints:
        """Return one path of three nodes per pair of link kinds at a centre.

        Links of one kind yield the same patterns, so a hub's cost is quadratic in its kinds, not its links.
        """
        kind = self._hash_link_kinds()
        by_kind = np.argsort(kind)
        starts = find_run_starts(kind[by_kind])
        mixed_kind = self._enumerate_wedges(np.sort(by_kind[starts]))
        repeated = starts[np.diff(starts, append=len(by_kind)) > 1]
        first = by_kind[repeated]
        second = by_kind[repeated + 1]
        same_kind = np.column_stack([self._centre[first], self._neighbour[first], self._neighbour[second]])
        return np.concatenate([same_kind, mixed_kind])

    def _hash_link_kinds(self) -> Hashes:
        """Hash each link's centre, its edges with their directions, and its neighbour's loops."""
        is_loop = self._source == self._target
        source = self._source[~is_loop]
        target = self._target[~is_loop]
        kind = self._kind[~is_loop]
        directed = np.append(self._encode_pair(source, target), self._encode_pair(target, source))
        link = np.searchsorted(self._links, directed)
        edge_hashes = hash_multisets(np.append(kind, ~kind), link, len(self._links))
        loop_hashes = hash_multisets(self._kind[is_loop], self._source[is_loop], self._node_count)
        return combine_hashes(edge_hashes, loop_hashes[self._neighbour], self._centre.astype(np.uint64))

    def _find_triangles(self) -> Ints:
        """Enumerate each triangle from its node of lowest degree, which avoids expanding hubs."""
        rank = self._encode_pair(np.diff(self._link_offsets), np.arange(self._node_count))
        wedges = self._enumerate_wedges(np.flatnonzero(rank[self._centre] < rank[self._neighbour]))
        return wedges[find_indices(self._links, self._encode_pair(wedges[:, 1], wedges[:, 2])) >= 0]

    def _enumerate_wedges(self, links: Ints) -> Ints:
        centre = self._centre[links]
        neighbour = self._neighbour[links]
        first, second = self._expand_ranges(np.arange(len(links)) + 1, _find_group_ends(centre))
        return np.column_stack([centre[first], neighbour[first], neighbour[second]])

    def _find_internal_edges(self, sets: Ints, as_stars: bool) -> tuple[Ints, Ints, Ints, Ints]:
        """Return each edge within a set: edge index, set index, and the columns of its source and target."""
        has_loops = (self._source == self._target).any()
        left, right = np.array(np.triu_indices(sets.shape[1], 0 if has_loops else 1), np.uint8)
        if as_stars:
            is_star_edge = (left == 0) | (left == right)
            left = left[is_star_edge]
            right = right[is_star_edge]
        # In column-major order consecutive keys are close, which makes the lookups fast.
        bundles = find_indices(
            self._bundles, self._encode_unordered_pair(sets.T[left], sets.T[right]).ravel()
        )
        bundles = bundles.reshape(len(left), len(sets)).T
        node_set, column_pair = np.nonzero(bundles >= 0)
        bundle = bundles[node_set, column_pair]

        match, edge = self._expand_ranges(self._bundle_offsets[bundle], self._bundle_offsets[bundle + 1])
        node_set = node_set[match]
        left = left[column_pair[match]]
        right = right[column_pair[match]]
        is_left_to_right = self._source[edge] == sets[node_set, left]
        source_column = np.where(is_left_to_right, left, right)
        target_column = np.where(is_left_to_right, right, left)
        return edge, node_set, source_column, target_column

    def _iter_patterns(self, sets: Ints, max_edges: int, as_stars: bool = False) -> Iterator[Tokens]:
        """Yield the pattern of each edge set that connects all nodes of one of the `sets`.

        as_stars: ignore the links that are not incident to a set's first node.
        """
        size = sets.shape[1]
        edge, node_set, source, target = self._find_internal_edges(sets, as_stars)
        kind = self._kind[edge]
        cell = source * size + target
        endpoint_masks = (1 << source) | (1 << target)
        set_ends = _find_group_ends(node_set)
        # A column is an edge set. Each iteration extends it by every later edge of the same node set.
        edge_sets = np.arange(len(edge))[None, :]
        for edge_count in range(1, max_edges + 1):
            if edge_count > 1:
                extended, later_edge = self._expand_ranges(edge_sets[-1] + 1, set_ends[edge_sets[-1]])
                edge_sets = np.vstack([edge_sets.take(extended, axis=1), later_edge])
            if not edge_sets.size:
                return
            if edge_count >= size - 1:
                connected = edge_sets.compress(_is_connected(endpoint_masks.take(edge_sets), size), axis=1)
                pattern = _hash_canonical_form(kind[connected], cell[connected].astype(np.int64), size)
                yield Tokens(self._node_graph[sets[node_set[connected[0]], 0]], pattern, self._graph_count)


def _is_connected(endpoint_masks: Ints, node_count: int) -> Bools:
    """Flag the edge sets (columns) that connect all nodes. Each edge is a bit mask of its endpoints."""
    reached = endpoint_masks[0].copy()
    for _ in range(node_count - 1):
        for mask in endpoint_masks:
            reached |= mask * (reached & mask > 0)
    return reached == 2**node_count - 1


def _hash_canonical_form(kind: Hashes, cell: Ints, node_count: int) -> Hashes:
    """Return the minimum hash of each edge set (column). `cell` is `source * node_count + target`."""
    minimum = np.full(kind.shape[1], np.iinfo(np.uint64).max, np.uint64)
    for factors in _build_permuted_factors(node_count):
        np.minimum(minimum, np.einsum("es,es->s", kind, factors.take(cell)), out=minimum)
    return minimum


@cache
def _build_permuted_factors(node_count: int) -> list[Hashes]:
    """Return the factor of each adjacency cell, for each permutation of the nodes."""
    return [_CELL_FACTORS[np.ix_(order, order)].ravel() for order in permutations(range(node_count))]


def _find_group_ends(group: Ints) -> Ints:
    """Return, for each row of the sorted `group`, the end index of its run of equal values."""
    return np.cumsum(np.bincount(group))[group]
