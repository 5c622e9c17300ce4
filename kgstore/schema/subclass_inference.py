"""Infers the subclass links between named classes that OWL intersections and unions entail."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping

from kgstore.rdf import vocabulary as v

from .owl_expressions import Expressions, Node

# Bounds the ancestor search, which would take quadratic time on a long chain of definitions.
MAX_ANCESTORS = 500

THING = v.OWL + "Thing"
NOTHING = v.OWL + "Nothing"

type Parents = Mapping[Node, set[Node]]


def infer_subclasses(
    expressions: Expressions, asserted: Iterable[tuple[str, str]]
) -> Iterator[tuple[str, str]]:
    """Yield the entailed pairs of a named class and a named superclass, given the `asserted` pairs."""
    entailed: defaultdict[Node, set[Node]] = defaultdict(set)
    parents: defaultdict[Node, set[Node]] = defaultdict(set)
    for subclass, superclass in asserted:
        parents[subclass].add(superclass)
    links = expressions.subclasses
    while links:
        for child, parent in links:
            parents[child].add(parent)
            entailed[child].add(parent)
        links = [*_iter_union_links(expressions, parents), *_iter_intersection_links(expressions, parents)]
    for named in [node for node in entailed if isinstance(node, str)]:
        yield from ((named, parent) for parent in _find_named_parents(named, entailed))


def _iter_union_links(expressions: Expressions, parents: Parents) -> Iterator[tuple[Node, Node]]:
    """Yield a link from each union to each new common superclass of its operands."""
    for union, operands in expressions.unions.items():
        ancestors = [_find_ancestors(operand, parents) for operand in operands]
        if satisfiable := [classes for classes in ancestors if NOTHING not in classes]:
            shared = set.intersection(*satisfiable)
            yield from ((union, parent) for parent in shared - {union} - parents.get(union, set()))


def _iter_intersection_links(expressions: Expressions, parents: Parents) -> Iterator[tuple[Node, Node]]:
    """Yield a new link to each intersection from each common subclass of its operands."""
    universal = _find_ancestors(THING, parents)  # superclasses of every class
    intersections = {
        intersection: required
        for intersection, operands in expressions.intersections.items()
        if (required := [operand for operand in operands if operand not in universal])
    }
    operand_counts = Counter(operand for operands in intersections.values() for operand in operands)
    by_rarest_operand = defaultdict(list)
    for intersection, operands in intersections.items():
        by_rarest_operand[min(operands, key=operand_counts.__getitem__)].append(intersection)
    if not by_rarest_operand:
        return
    # Any other class has a single parent, from which it inherits the same intersections.
    for node in operand_counts.keys() | {node for node, direct in parents.items() if len(direct) > 1}:
        ancestors = _find_ancestors(node, parents)
        for intersection in {other for operand in ancestors for other in by_rarest_operand.get(operand, ())}:
            is_known = intersection in ancestors or intersection in parents.get(node, ())
            if not is_known and ancestors.issuperset(intersections[intersection]):
                yield node, intersection


def _find_ancestors(node: Node, parents: Parents) -> set[Node]:
    visited = {node}
    level = {node}
    while level and len(visited) < MAX_ANCESTORS:
        level = {parent for child in level for parent in parents.get(child, ())} - visited
        visited |= level
    return visited


def _find_named_parents(node: Node, parents: Parents) -> set[str]:
    """Return the named superclasses that are reachable from `node` through anonymous classes only."""
    visited = {node}
    level = {node}
    while level:
        next_level = {parent for child in level for parent in parents.get(child, ())} - visited
        visited |= next_level
        level = {parent for parent in next_level if isinstance(parent, int)}
    return {parent for parent in visited - {node} if isinstance(parent, str)}
