"""The triple-level perturbations `add`, `delete` and `substitute` (Algorithm 1 of Bonte et al.).

The paper tries an edit and then tests whether the graph is still connected. Here only edits that preserve
connectivity are planned, in one pass. A triple can be added if it shares a node with the graph. It can be
deleted if it is outside a spanning forest, or if one of its nodes is a leaf.
"""

import heapq
from collections import defaultdict
from functools import cached_property
from typing import ClassVar

import numpy as np
import polars as pl
from scipy import sparse

from kgstore._utils.arrays import Bools, Ints, group_by_key
from kgstore._utils.hashing import combine_hashes, hash_text
from kgstore.graphs.graphset import GraphSet
from kgstore.rdf import ntriples

from .base import Perturbation, build_edit_update


class Substitute(Perturbation):
    """Turns the graph into a second one, adding and deleting in turn."""

    paper_figure = "Figure 5"
    requirement = "a second graph that shares a node with it and differs from it"
    needs_partner = True
    adds: ClassVar[bool] = True
    deletes: ClassVar[bool] = True

    def plan(self) -> Ints:
        """Return triple indices. The distinct triples of both graphs are indexed in seeded random order."""
        assert self.partner is not None
        both = GraphSet.concat([self.graph, self.partner])
        hashes = both.terms.hashes
        rows, triple_indices = group_by_key(
            combine_hashes(hashes[both.s], hashes[both.p], hashes[both.o], hash_text(self.seed))
        )
        self._terms = both.terms
        self._triples = {name: getattr(both, name)[rows] for name in ntriples.SPO}
        original_indices, partner_indices = np.split(triple_indices, both.sizes[:1])
        in_original = np.bincount(original_indices, minlength=len(rows)) > 0
        in_partner = np.bincount(partner_indices, minlength=len(rows)) > 0
        self._in_original = in_original
        endpoints = np.column_stack([both.s[rows], both.o[rows]])

        is_deletable = in_original & ~in_partner & self.deletes
        added = _order_additions(endpoints, in_original, in_partner & ~in_original & self.adds)
        pinned = set(endpoints[added].ravel().tolist())
        deleted = _order_deletions(endpoints, in_original, is_deletable, pinned)
        ranks = np.concatenate([np.arange(len(deleted)), np.arange(len(added))])
        edits = np.concatenate([deleted, added])[np.argsort(ranks, kind="stable")]  # interleaved
        if not len(added):
            return edits
        # Triples that were retained to attach the new ones can be deleted after all additions.
        is_present = in_original.copy()
        is_present[deleted] = False
        is_present[added] = True
        final_deletions = _order_deletions(endpoints, is_present, is_deletable & is_present, pinned=set())
        return np.concatenate([edits, final_deletions])

    def update(self, start: int, stop: int) -> str:
        rows = self._edited_rows[start:stop]
        is_deleted = self._in_original[self.edits[start:stop]]
        return build_edit_update(rows[is_deleted].tolist(), rows[~is_deleted].tolist())

    def patterns(self, start: int, stop: int) -> list[pl.DataFrame]:
        edits = self.edits[start:stop]
        return [self._build_table(edits[self._in_original[edits]])]

    @cached_property
    def _edited_rows(self) -> np.ndarray:
        """The edits as "s p o" strings. Serialising them per step would cost more than the updates."""
        return np.array(ntriples.to_rows(self._build_table(self.edits)), object)

    def _build_table(self, edits: Ints) -> pl.DataFrame:
        text = self._terms.text
        return pl.DataFrame({name: text.gather(ids[edits]) for name, ids in self._triples.items()})


class Add(Substitute):
    """Adds the triples of a second graph."""

    paper_figure = "Figure 6"
    requirement = "a second graph with new triples that share a node with it"
    deletes = False


class Delete(Substitute):
    """Deletes the triples that a second graph lacks."""

    paper_figure = "Figure 7"
    requirement = "a triple that a second graph lacks and whose removal neither splits nor empties it"
    adds = False


def _order_additions(endpoints: Ints, is_present: Bools, is_new: Bools) -> Ints:
    """Order the attachable new triples: each is the lowest index that shares a node with the graph so far.

    endpoints: for each triple, its subject and its object.
    """
    if not is_new.any():
        return np.zeros(0, np.int64)
    reached = set(endpoints[is_present].ravel().tolist())
    subjects, objects = endpoints.T.tolist()
    deferred = defaultdict(list)
    order: dict[int, None] = {}
    for candidate in np.flatnonzero(is_new).tolist():
        if subjects[candidate] not in reached and objects[candidate] not in reached:
            deferred[subjects[candidate]].append(candidate)
            deferred[objects[candidate]].append(candidate)
            continue
        heap = [candidate]
        while heap:
            triple = heapq.heappop(heap)
            order[triple] = None
            for node in (subjects[triple], objects[triple]):
                if node not in reached:
                    reached.add(node)
                    for other in deferred.pop(node, ()):
                        heapq.heappush(heap, other)
    return np.fromiter(order, np.int64)


def _order_deletions(endpoints: Ints, is_present: Bools, is_deletable: Bools, pinned: set[int]) -> Ints:
    """Order the deletable triples so that no deletion splits a component or removes a `pinned` node."""
    if not is_deletable.any():
        return np.zeros(0, np.int64)
    triples = np.flatnonzero(is_present)
    # The forest prefers triples that are never deleted, and then those that would be deleted last.
    preferred = triples[::-1][np.argsort(is_deletable[triples[::-1]], kind="stable")]
    forest = set(preferred[_find_spanning_forest(endpoints[preferred])].tolist())
    degree, triple_index_sums = _compute_incidence(endpoints, triples)
    subjects, objects = endpoints.T.tolist()
    is_pending = is_deletable.tolist()
    order = []
    for candidate in np.flatnonzero(is_deletable).tolist():
        heap = [candidate]
        while heap:
            triple = heapq.heappop(heap)
            s = subjects[triple]
            o = objects[triple]
            if degree[s] == 1 or degree[o] == 1:
                is_required = (degree[s] == 1 and s in pinned) or (degree[o] == 1 and o in pinned)
            else:
                is_required = triple in forest
            if is_required or not is_pending[triple]:
                continue
            order.append(triple)
            is_pending[triple] = False
            for node in (s,) if s == o else (s, o):
                degree[node] -= 1
                triple_index_sums[node] -= triple
                # For a new leaf, the sum is the index of its only triple. Retry it if it was skipped.
                if degree[node] == 1 and triple_index_sums[node] < candidate:
                    heapq.heappush(heap, triple_index_sums[node])
    return np.array(order[: len(triples) - 1], np.int64)


def _compute_incidence(endpoints: Ints, triples: Ints) -> tuple[list[int], list[int]]:
    """Return, for each node, the count of its incident `triples` and the sum of their indices."""
    links = triples[endpoints[triples, 0] != endpoints[triples, 1]]
    nodes = np.concatenate([endpoints[triples, 0], endpoints[links, 1]])
    sums = np.bincount(nodes, np.concatenate([triples, links]))
    return np.bincount(nodes).tolist(), sums.astype(np.int64).tolist()


def _find_spanning_forest(endpoints: Ints) -> Ints:
    """Return the rows of `endpoints` that form a spanning forest, preferring lower indices (Kruskal)."""
    from scipy.sparse.csgraph import minimum_spanning_tree

    node_count = int(endpoints.max()) + 1
    low = endpoints.min(axis=1)
    high = endpoints.max(axis=1)
    # Keep the first of parallel edges, and drop self-loops.
    _, rows = np.unique(low.astype(np.int64) * node_count + high, return_index=True)
    rows = rows[low[rows] != high[rows]]
    links = sparse.csr_array((rows + 1.0, (low[rows], high[rows])), (node_count, node_count))
    return minimum_spanning_tree(links).data.astype(np.int64) - 1
