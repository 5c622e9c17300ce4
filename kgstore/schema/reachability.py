"""Graph algorithms for hierarchies: reachability, cycles and transitive reduction."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from graphlib import TopologicalSorter

Edge = tuple[str, str]
Link = tuple[str, str, str]
"""A child, a predicate and a parent."""


def find_reachable[Node](starts: set[Node], successors: Mapping[Node, set[Node]]) -> set[Node]:
    """Return the nodes that are reachable from `starts` by one or more edges."""
    visited: set[Node] = set()
    while starts := {other for start in starts for other in successors.get(start, ())} - visited:
        visited |= starts
    return visited


def find_cycles(edges: Sequence[Edge]) -> dict[str, tuple[str, ...]]:
    """Map each term on a cycle to the sorted terms of its strongly connected component."""
    if _is_acyclic(edges):  # the common case, which avoids importing SciPy
        return {}
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    terms = sorted({term for edge in edges for term in edge})
    index_by_term = {term: index for index, term in enumerate(terms)}
    pairs = [(index_by_term[s], index_by_term[o]) for s, o in edges]
    matrix = coo_array(([1.0] * len(pairs), tuple(zip(*pairs, strict=True))), (len(terms),) * 2)
    groups = defaultdict(list)
    labels = connected_components(matrix, connection="strong")[1].tolist()
    for term, group in zip(terms, labels, strict=True):
        groups[group].append(term)
    components = [tuple(group) for group in groups.values() if len(group) > 1]
    return {term: component for component in components for term in component}


def find_redundant_links(links: Sequence[Link], equivalents: Mapping[str, Sequence[str]]) -> set[Link]:
    """Return the links that a longer path of the same predicate implies. `equivalents` count as one node."""

    def to_node(term: str, predicate: str) -> Edge:
        return equivalents.get(term, (term,))[0], predicate

    ends = [(to_node(child, predicate), to_node(parent, predicate)) for child, predicate, parent in links]
    parents: defaultdict[Edge, set[Edge]] = defaultdict(set)
    for child, parent in ends:
        if child != parent:
            parents[child].add(parent)
    # In topological order from the roots, so that each search follows only links that are already reduced.
    for child in list(TopologicalSorter(parents).static_order()):
        if len(parents[child]) > 1:
            parents[child] -= find_reachable(parents[child], parents)
    return {
        link
        for link, (child, parent) in zip(links, ends, strict=True)
        if child != parent and parent not in parents[child]
    }


def _is_acyclic(edges: Sequence[Edge]) -> bool:
    parents = defaultdict(list)
    for child, parent in edges:
        parents[child].append(parent)
    child_counts = Counter(parent for _, parent in edges)
    removed = [term for term in parents if term not in child_counts]
    for term in removed:
        for parent in parents.get(term, ()):
            child_counts[parent] -= 1
            if not child_counts[parent]:
                removed.append(parent)
    return not child_counts.total()
