"""Colour refinement of blank nodes, one connected component at a time."""

import numpy as np

from kgstore._utils.arrays import Bools, Ints, group_by_key
from kgstore._utils.hashing import Hashes, combine_hashes, hash_multisets


def find_components(node_count: int, sources: Ints, targets: Ints) -> Ints:
    """Return the index of each node's weakly connected component."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    edges = coo_array((np.ones(len(sources), bool), (sources, targets)), (node_count, node_count))
    return connected_components(edges, directed=False)[1]


def find_lowest_colours(colours: Hashes, component: Ints) -> Ints:
    """Return the index of the first node of lowest colour in each component."""
    by_colour = np.argsort(colours, kind="stable")
    return by_colour[np.unique(component[by_colour], return_index=True)[1]]


def find_unique_colours(colours: Hashes, component: Ints) -> Bools:
    """Flag the nodes whose colour no other node of their component has."""
    colour_class = group_by_key(combine_hashes(colours, component))[1]
    return np.bincount(colour_class)[colour_class] == 1


def refine_colours(
    colours: Hashes,
    nodes: Ints,
    component: Ints,
    incidences: tuple[Ints, Hashes, Ints],
    max_rounds: int,
    *,
    freeze_unique: bool = False,
) -> Hashes:
    """Refine `colours[nodes]` in place, and return their values after the first round.

    A component stops when its colours stop splitting, so its result depends on no other component.
    Saved models depend on these hashes.

    component: the component of each of `nodes`.
    incidences: for each occurrence of a node in a statement, its index in `nodes`, a hash of its role, and
        a row with the indices in `colours` of its neighbours.
    freeze_unique: a node also stops when its colour is unique in its component. Faster, with other hashes.
    """
    node, role, neighbours = incidences
    component_count = int(component.max()) + 1
    active = np.arange(len(nodes))
    previous_counts = np.ones(component_count, np.int64)
    for round_index in range(max_rounds):
        messages = hash_multisets(combine_hashes(role, *colours[neighbours].T), node, len(nodes))
        colours[nodes[active]] = combine_hashes(colours[nodes[active]], messages[active])
        if round_index == 0:
            first_colours = colours[nodes]
        representative, colour_class = group_by_key(combine_hashes(colours[nodes[active]], component[active]))
        class_component = component[active[representative]]
        has_split = np.bincount(class_component, minlength=component_count) > previous_counts
        is_class_active = has_split[class_component]
        if freeze_unique:
            is_class_active &= np.bincount(colour_class) > 1
        previous_counts = np.bincount(class_component[is_class_active], minlength=component_count)
        active = active[is_class_active[colour_class]]
        if not len(active):
            break
        is_active = np.zeros(len(nodes), bool)
        is_active[active] = True
        rows = is_active[node]
        node = node[rows]
        role = role[rows]
        neighbours = neighbours[rows]
    return first_colours
