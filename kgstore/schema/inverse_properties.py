"""Chooses a canonical direction for each property that has a declared inverse."""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

from kgstore.rdf import vocabulary as v

from .hierarchy import Hierarchy
from .reachability import find_reachable


@dataclass(frozen=True)
class PropertyDirections:
    """The canonical directions of the properties of a hierarchy.

    reversed_as: maps each property whose triples are reversed to its replacement.
    hierarchy: includes the replacements, so that a reversed triple keeps its super-properties.
    """

    reversed_as: dict[str, str]
    hierarchy: Hierarchy


@lru_cache(4)  # called once per batch
def choose_directions(hierarchy: Hierarchy) -> PropertyDirections:
    """Choose the directions from `hierarchy` alone, so that a model uses the same ones for all graphs."""
    inverse_of: dict[str, str] = {}
    for s, p, o in hierarchy.statements:
        if p != v.INVERSE:
            continue
        first = hierarchy.canonical(s)
        second = hierarchy.canonical(o)
        if first != second:
            inverse_of.setdefault(first, second)
            inverse_of.setdefault(second, first)
    if not inverse_of:
        return PropertyDirections({}, hierarchy)
    orientations = _assign_orientations(hierarchy, inverse_of)
    typing = set(map(hierarchy.canonical, hierarchy.typing_predicates))
    replacements = {}
    for term, orientation in orientations.items():
        inverse = inverse_of.get(term)
        # A property and an inverse with a common parent have the same orientation: reverse the greater IRI.
        should_reverse = term > inverse if inverse and orientations[inverse] == orientation else orientation
        if should_reverse and term not in typing:
            replacements[term] = inverse or v.INVERSE_OF + term
    reversed_as = {
        name: replacement
        for term, replacement in replacements.items()
        for name in hierarchy.equivalents(term)
    }
    statements = []
    for s, p, o in hierarchy.statements:
        if p != v.SUBPROPERTY or (s not in reversed_as and o not in reversed_as):
            statements.append((s, p, o))
        elif s in reversed_as and o in reversed_as:
            statements.append((reversed_as[s], p, reversed_as[o]))
    return PropertyDirections(reversed_as, Hierarchy().with_statements(statements))


def _assign_orientations(hierarchy: Hierarchy, inverse_of: dict[str, str]) -> dict[str, bool]:
    """Return whether to reverse each property. Properties connected by sub-property links share a result."""
    linked: defaultdict[str, set[str]] = defaultdict(set)
    for s, p, o in hierarchy.statements:
        if p == v.SUBPROPERTY:
            linked[hierarchy.canonical(s)].add(hierarchy.canonical(o))
            linked[hierarchy.canonical(o)].add(hierarchy.canonical(s))
    orientations: dict[str, bool] = {}
    for start in [*map(hierarchy.canonical, hierarchy.typing_predicates), *sorted(inverse_of)]:
        pending = [(start, False)]
        for term, orientation in pending:
            if term not in orientations:
                component = sorted({term, *find_reachable({term}, linked)})
                orientations |= dict.fromkeys(component, orientation)
                pending += [
                    (inverse_of[member], not orientation) for member in component if member in inverse_of
                ]
    return orientations
