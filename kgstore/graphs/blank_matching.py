"""Matches the blank nodes of two graphs, to minimise the size of their difference."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from kgstore._utils.arrays import Bools, Ints, compute_offsets
from kgstore._utils.hashing import Hashes, combine_hashes, hash_multisets, hash_text
from kgstore.rdf import vocabulary as v
from kgstore.rdf.ntriples import bracket

from .graphset import ANONYMOUS, GraphSet
from .sequence_alignment import align_sequences

MAX_ROUNDS = 64
# A feature that more pairs of nodes share is not discriminative, and is ignored.
MAX_PAIRS_PER_FEATURE = 400
MAX_CONTENT_DEPTH = 32
# A shared triple has weight 1. Equal content, and the items of a list, mostly break ties between those.
CONTENT_WEIGHT = 0.25
# A cell's item outweighs one of its links, so a moved item keeps its cell.
ITEM_WEIGHT = 1.25
# A list of this length with equal content outweighs the triple that links to it.
DISTINCTIVE_LIST_LENGTH = 4


def iter_matchings(pair: GraphSet, labels: Hashes, is_unmatched: Bools) -> Iterator[Hashes]:
    """Yield copies of `labels` in which each flagged node shares a label with at most one of the other graph.

    The first matching uses shared triples, which finds moved list items. If there are RDF lists, the second
    aligns them, which finds edits among repeated items.
    """
    unique_labels = combine_hashes(np.arange(len(labels), dtype=np.uint64), ANONYMOUS)
    labels = np.where(is_unmatched, unique_labels, labels)
    yield _match_by_triples(pair, labels, is_unmatched)
    if lists := _find_lists(pair, is_unmatched):
        yield _match_by_triples(pair, *_ListMatcher(pair, labels, is_unmatched, lists).match_nodes())


def _match_by_triples(pair: GraphSet, labels: Hashes, is_unmatched: Bools) -> Hashes:
    """Match nodes greedily by the triples that they share."""
    labels = labels.copy()
    is_unmatched = is_unmatched.copy()
    node, role, neighbour = _get_incidences(pair.nodes.source, pair.terms.hashes[pair.p], pair.nodes.target)
    for _ in range(MAX_ROUNDS):
        rows = is_unmatched[node]
        node = node[rows]
        role = role[rows]
        neighbour = neighbour[rows]
        features = _create_features(node, role, labels[neighbour])
        matches = _find_best_matches(features, pair.nodes.graph)
        if matches.is_empty():
            break
        labels[matches["node_right"]] = labels[matches["node"]]
        is_unmatched[matches["node"]] = False
        is_unmatched[matches["node_right"]] = False
    return labels


def _get_incidences(source: Ints, predicate: Hashes, target: Ints) -> tuple[Ints, Hashes, Ints]:
    """Return each edge from both ends: the node, its role and its neighbour."""
    role = np.concatenate([predicate, ~predicate])
    return np.concatenate([source, target]), role, np.concatenate([target, source])


def _create_features(node: Ints, role: Hashes, neighbour_label: Hashes) -> pl.DataFrame:
    weight = np.where(role == np.uint64(hash_text(bracket(v.FIRST))), ITEM_WEIGHT, 1.0)
    return pl.DataFrame({"node": node, "key": combine_hashes(role, neighbour_label), "weight": weight})


def _find_best_matches(features: pl.DataFrame, graph: Ints) -> pl.DataFrame:
    """Return each `node` and `node_right` that are each other's best match, and whether that `is_tied`.

    features: the columns `node`, `key` and `weight`. A key counts less if many nodes have it.
    graph: 0 or 1 for each node.
    """
    side = graph[features["node"].to_numpy()]
    first, second = (
        features.filter(side == index).with_columns(count=pl.len().over("key").cast(pl.Int64))
        for index in (0, 1)
    )
    pair_count = pl.col("count") * pl.col("count_right")
    keys = first.unique("key").join(second.unique("key"), on="key")
    candidates = first.join(keys.filter(pair_count <= MAX_PAIRS_PER_FEATURE), on="key", how="semi")
    score = (pl.min_horizontal("weight", "weight_right") / pair_count).sum().round(9)
    scores = candidates.join(second, on="key").group_by("node", "node_right").agg(score=score)
    is_tied = pl.struct("node", "score").is_duplicated() | pl.struct("node_right", "score").is_duplicated()
    ranked = scores.with_columns(is_tied=is_tied).sort(-pl.col("score"), "node", "node_right")
    return ranked.filter(pl.col("node").is_first_distinct(), pl.col("node_right").is_first_distinct())


def _find_lists(pair: GraphSet, is_unmatched: Bools) -> list[Ints]:
    """Return each maximal chain of flagged list cells, as rows of a cell and its item."""
    nodes = pair.nodes
    is_cell = is_unmatched.copy()
    item, rest = np.zeros((2, len(is_cell)), np.int64)
    for predicate, targets in ((v.FIRST, item), (v.REST, rest)):
        rows = pair.terms.flag_iris([predicate])[pair.p]
        is_cell &= np.bincount(nodes.source[rows], minlength=len(is_cell)) == 1
        targets[nodes.source[rows]] = nodes.target[rows]
    is_tail = is_cell & (np.bincount(rest[is_cell], minlength=len(is_cell)) == 1)
    lists = []
    for head in np.flatnonzero(is_cell & ~is_tail):
        cells = [head]
        while is_tail[rest[cells[-1]]]:
            cells.append(rest[cells[-1]])
        lists.append(np.column_stack([cells, item[cells]]))
    return lists


class _ListMatcher:
    """Matches each list as one node, and then its cells and items by sequence alignment.

    The node of list `i` has the index `len(labels) + i`, and replaces its head as the object of triples.
    """

    def __init__(self, pair: GraphSet, labels: Hashes, is_unmatched: Bools, lists: list[Ints]) -> None:
        nodes = pair.nodes
        self._node_count = len(labels)
        self._lists = lists
        list_nodes = np.arange(len(labels), len(labels) + len(lists))
        cells, items = np.concatenate(lists).T
        lengths = np.array([*map(len, lists)])
        starts = compute_offsets(lengths)[:-1]
        heads = cells[starts]
        self._contracted = np.arange(len(labels))
        self._contracted[heads] = list_nodes
        self._labels = np.concatenate([labels, ~labels[heads]])
        self._graph = np.concatenate([nodes.graph, nodes.graph[heads]])
        self._is_unmatched = np.concatenate([is_unmatched, np.ones(len(lists), bool)])
        self._is_cell = np.zeros(len(self._labels), bool)
        self._is_cell[cells] = True

        rows = is_unmatched[nodes.source] | is_unmatched[nodes.target]
        source = nodes.source[rows]
        predicate = pair.terms.hashes[pair.p[rows]]
        target = self._contracted[nodes.target[rows]]
        self._edges = (source, predicate, target)

        list_node = list_nodes.repeat(lengths)
        item_index = (np.arange(len(cells)) - starts.repeat(lengths)).astype(np.uint64)
        is_property = is_unmatched[source] & ~self._is_cell[source]
        self._content, self._is_nested = self._hash_contents(
            np.concatenate([source[is_property], list_node]),
            np.concatenate([predicate[is_property], item_index]),
            np.concatenate([target[is_property], self._contracted[items]]),
        )
        weights = np.concatenate([np.full(len(labels), CONTENT_WEIGHT), lengths / DISTINCTIVE_LIST_LENGTH])
        contents = pl.DataFrame({"node": np.arange(len(weights)), "key": self._content, "weight": weights})
        members = pl.DataFrame({"node": list_node, "key": ~self._content[self._contracted[items]]}).unique()
        members = members.with_columns(weight=CONTENT_WEIGHT / pl.len().over("node"))
        self._content_features = pl.concat([contents.filter(self._is_unmatched & ~self._is_cell), members])

    def match_nodes(self) -> tuple[Hashes, Bools]:
        """Return the labels, and the flags of the nodes that remain unmatched."""
        source, _, target = self._edges
        node, role, neighbour = _get_incidences(*self._edges)
        for _ in range(2 * MAX_ROUNDS):
            # A node inside a list is matched after its parent, since equal items differ only by their index.
            is_ready = ~self._is_nested
            is_ready[target[~self._is_unmatched[source]]] = True
            is_ready &= self._is_unmatched & ~self._is_cell
            rows = is_ready[node]
            features = _create_features(node[rows], role[rows], self._labels[neighbour[rows]])
            contents = self._content_features.filter(is_ready[self._content_features["node"]])
            matches = _find_best_matches(pl.concat([features, contents]), self._graph)
            if matches.is_empty():
                break
            if not matches["is_tied"].all():
                matches = matches.filter(~pl.col("is_tied"))
            self._apply_matches(matches.select("node", "node_right").rows())
        return self._labels[: self._node_count], self._is_unmatched[: self._node_count]

    def _hash_contents(self, source: Ints, role: Hashes, target: Ints) -> tuple[Hashes, Bools]:
        """Return for each node a hash of its reachable subgraph, and whether it is reachable from a list."""
        content = np.where(self._is_unmatched, np.uint64(0), self._labels)
        is_nested = np.zeros(len(content), bool)
        is_nested[target[source >= self._node_count]] = True
        for _ in range(MAX_CONTENT_DEPTH):
            is_nested[target[is_nested[source]]] = True
            hashes = hash_multisets(combine_hashes(role, content[target]), source, len(content))
            if (hashes == content)[self._is_unmatched].all():
                break
            content = np.where(self._is_unmatched, hashes, content)
        return content, is_nested

    def _apply_matches(self, matches: list[tuple[int, int]]) -> None:
        """Assign one label to each pair. A pair of lists appends its aligned cells and items to `matches`."""
        for first, second in matches:
            if not (self._is_unmatched[first] and self._is_unmatched[second]):
                continue
            self._labels[second] = self._labels[first]
            self._is_unmatched[[first, second]] = False
            if min(first, second) >= self._node_count:
                matches += self._align_lists(first, second)

    def _align_lists(self, *list_nodes: int) -> list[tuple[int, int]]:
        lists = [self._lists[node - self._node_count] for node in list_nodes]
        items = [self._contracted[rows[:, 1]] for rows in lists]
        indices = align_sequences(*(self._content[nodes] for nodes in items)).T
        first, second = (
            [*rows[aligned, 0].tolist(), *nodes[aligned].tolist()]
            for rows, nodes, aligned in zip(lists, items, indices, strict=True)
        )
        return list(zip(first, second, strict=True))
