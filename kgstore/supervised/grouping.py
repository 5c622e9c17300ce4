"""Group copies and overlapping graphs, so that a graph is never scored against its own duplicate."""

import numpy as np

from kgstore._utils.arrays import Bools, Floats, Ints
from kgstore.errors import warn
from kgstore.graphs.graphset import GraphSet

from .copy_detection import (
    AnonymisedGraphs,
    GraphPairs,
    find_components,
    find_copies,
    find_mutual_roots,
    find_overlaps,
)
from .near_copies import GraphValues, find_near_copies, iter_family_pairs
from .shared_entities import iter_entity_pairs

# Each limit is a fraction of the graph count, with a lower bound for small collections.
MAX_GROUP_SHARE = 1 / 8
MIN_GROUP_SIZE_LIMIT = 5
# Triples in a larger fraction of the graphs describe a shared entity, such as a category, not an overlap.
MAX_OVERLAP_SHARE = 1 / 20
MIN_OVERLAP_FREQUENCY_LIMIT = 10


def find_related_groups(graphs: GraphSet, targets: Ints | Floats | None = None) -> Ints:
    """Return a group index per graph. Copies, near copies, overlaps and graphs of one entity share one.

    Only exact copies can form a group of over `MAX_GROUP_SHARE` of the graphs. Chains of overlapping
    graphs, such as sliding windows, are cut into blocks at their weakest links.

    targets: per graph, its class index or, as a float, its regression target.
    """
    max_size = _compute_max_size(len(graphs))
    anonymised = AnonymisedGraphs.from_graphs(graphs)
    copies = find_copies(anonymised)
    is_oversized = np.bincount(copies)[copies] > max_size
    if is_oversized.mean() > 0.5:  # a few distinct records, such as categories
        copies = np.where(is_oversized, np.arange(len(graphs)), copies)

    # A large component of mutual links is densely linked data, in which the links are valid features.
    components = find_components(len(graphs), find_mutual_roots(graphs))
    component_links = _link_members(components, np.bincount(components)[components] <= max_size)
    max_frequency = min(max_size, max(MIN_OVERLAP_FREQUENCY_LIMIT, int(MAX_OVERLAP_SHARE * len(graphs))))
    values = GraphValues.from_graphs(anonymised)
    groups = copies
    for pairs in (
        component_links,
        find_overlaps(graphs, max_frequency),
        find_near_copies(values),
        *iter_family_pairs(values, copies == np.arange(len(graphs)), max_frequency),
        *(() if targets is None else iter_entity_pairs(anonymised, targets)),
    ):
        groups = _merge_pairs(groups, pairs, max_size)
    if targets is not None and targets.dtype.kind != "f" and _are_groups_classes(groups, targets):
        groups = copies
    return np.unique(groups, return_inverse=True)[1]


def merge_groups(declared: Ints | None, related: Ints) -> Ints | None:
    """Return the groups for cross-validation, or None if all have size 1. Warn if `related` adds any.

    declared: the user's group index per graph. Such groups are merged only up to the size limit.
    """
    graph_count = len(related)
    is_related = np.bincount(related)[related] > 1
    if declared is None:
        groups = related if is_related.any() else None
    else:
        groups = _merge_pairs(declared, _link_members(related, is_related), _compute_max_size(graph_count))
    if groups is not None and (declared is None or groups.max() < declared.max()):
        warn(f"{describe_related(related)} Each such group stays in one fold.")
    return groups


def describe_related(related: Ints) -> str:
    sizes = np.bincount(related)
    sizes = sizes[sizes > 1]
    return (
        f"{sizes.sum():,} of {len(related):,} graphs are copies of another graph, mostly overlap one or "
        f"describe the same entity (groups: {len(sizes):,}, largest: {sizes.max():,})."
    )


def _compute_max_size(graph_count: int) -> int:
    return min(max(MIN_GROUP_SIZE_LIMIT, int(MAX_GROUP_SHARE * graph_count)), graph_count // 2)


def _link_members(groups: Ints, is_included: Bools) -> GraphPairs:
    """Pair each included graph with the first member of its group."""
    _, first_members, inverse = np.unique(groups, return_index=True, return_inverse=True)
    rows = np.flatnonzero(is_included & (first_members[inverse] != np.arange(len(groups))))
    return GraphPairs(first_members[inverse[rows]], rows)


def _merge_pairs(groups: Ints, pairs: GraphPairs, max_size: int) -> Ints:
    """Merge the groups of each pair in order (Kruskal), unless the result exceeds `max_size` graphs."""
    parents = list(range(groups.max() + 1))
    sizes = np.bincount(groups).tolist()

    def find_parent(group: int) -> int:
        while parents[group] != group:
            parents[group] = parents[parents[group]]
            group = parents[group]
        return group

    for pair in zip(groups[pairs.first].tolist(), groups[pairs.second].tolist(), strict=True):
        low, high = sorted(map(find_parent, pair))
        if low != high and sizes[low] + sizes[high] <= max_size:
            parents[high] = low
            sizes[low] += sizes[high]
    merged = np.array([find_parent(group) for group in range(len(parents))])
    return np.unique(merged[groups], return_inverse=True)[1]


def _are_groups_classes(groups: Ints, classes: Ints) -> bool:
    """Return whether most graphs have their whole class in one group, so similarity defines classes."""
    memberships = np.unique([classes, groups], axis=1)
    is_confined = (np.bincount(memberships[0]) == 1) & (np.bincount(classes) > 1)
    return bool(is_confined[classes].mean() > 0.5)
