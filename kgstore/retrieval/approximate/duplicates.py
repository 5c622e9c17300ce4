"""Groups equal vectors, so that each is searched once and duplicates do not fill the candidate lists."""

import numpy as np
from xxhash import xxh3_64_intdigest

from kgstore._utils.arrays import Ints, compute_offsets, expand_groups, iter_batch_slices
from kgstore._utils.hashing import combine_hashes, hash_multisets
from kgstore.embedders.distances import Vectors
from kgstore.retrieval.exact_search import Neighbours

_BATCH_ROWS = 2_000_000


class DuplicateGroups:
    """The groups of equal rows, ordered by `first_rows`, the lowest row index of each."""

    def __init__(self, vectors: Vectors) -> None:
        _, first, group = np.unique(_hash_rows(vectors), return_index=True, return_inverse=True)
        self.first_rows, self._group = np.unique(first[group], return_inverse=True)

    def expand_neighbours(self, group_neighbours: Neighbours, k: int) -> Neighbours:
        """Return the `k` neighbours of every row, given the nearest groups of each group."""
        row_count = len(self._group)
        group_count = len(self.first_rows)
        if group_count == row_count:
            return group_neighbours
        members, offsets = self._list_first_members(k + 1)
        nearest_groups = np.column_stack([np.arange(group_count), group_neighbours.indices])
        group_distances = np.column_stack([np.zeros(group_count), group_neighbours.distances])
        indices = np.empty((group_count, k + 1), np.int64)
        distances = np.empty((group_count, k + 1))
        candidate_counts = np.diff(offsets)[nearest_groups].sum(axis=1)
        for batch in iter_batch_slices(candidate_counts, _BATCH_ROWS):
            entry, member_index = expand_groups(offsets, nearest_groups[batch].ravel())
            candidates = members[member_index]
            candidate_distances = group_distances[batch].ravel()[entry]
            order = np.lexsort((candidates, candidate_distances, entry // nearest_groups.shape[1]))
            selected = order[compute_offsets(candidate_counts[batch])[:-1, None] + np.arange(k + 1)]
            indices[batch] = candidates[selected]
            distances[batch] = candidate_distances[selected]
        # Each row gets its group's list without itself, or else without the last entry.
        indices = indices[self._group]
        distances = distances[self._group]
        is_dropped = indices == np.arange(row_count)[:, None]
        is_dropped[:, -1] |= ~is_dropped.any(axis=1)
        shape = (row_count, k)
        return Neighbours(indices[~is_dropped].reshape(shape), distances[~is_dropped].reshape(shape))

    def _list_first_members(self, max_count: int) -> tuple[Ints, Ints]:
        """Return the first `max_count` rows of each group, concatenated, and the offsets of the groups."""
        members = np.argsort(self._group, kind="stable")
        sizes = np.bincount(self._group)
        index_in_group = np.arange(len(members)) - compute_offsets(sizes)[self._group[members]]
        return members[index_in_group < max_count], compute_offsets(np.minimum(sizes, max_count))


def _hash_rows(vectors: Vectors) -> Ints:
    if isinstance(vectors, np.ndarray):
        return np.fromiter((xxh3_64_intdigest(row.tobytes()) for row in vectors), np.uint64)
    row_count = vectors.shape[0]
    entries = combine_hashes(
        vectors.indices.astype(np.uint64), vectors.data.astype(np.float64).view(np.uint64)
    )
    return hash_multisets(entries, np.repeat(np.arange(row_count), np.diff(vectors.indptr)), row_count)
