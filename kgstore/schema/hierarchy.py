"""Hierarchy: the parents, ancestors and equivalents of the classes, properties and concepts of a schema."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice

import polars as pl

from kgstore._utils.hashing import hash_text
from kgstore.rdf import vocabulary as v
from kgstore.rdf.ntriples import SPO

from .axioms import (
    CLASS_RELATIONS,
    EQUIVALENCE_RELATIONS,
    PARENT_RELATIONS,
    PROPERTY_RELATIONS,
    Statement,
    derive_statements,
)
from .reachability import find_cycles, find_redundant_links


class Hierarchy:
    """Classes, properties and SKOS concepts, each with its parents and equivalents.

    Terms are IRIs. Terms on a cycle are equivalent. Results represent a set of equivalent terms by its
    `canonical` member. The terms of RDF, RDFS, OWL and XSD are omitted.

    statements: triples of IRIs, which are stored without inference. `from_triples` also derives their
        entailments.
    """

    def __init__(self, statements: Iterable[Statement] = ()) -> None:
        normalized = ((o, v.BROADER, s) if p == v.NARROWER else (s, p, o) for s, p, o in statements)
        self.statements: tuple[Statement, ...] = tuple(sorted(set(filter(_is_domain_statement, normalized))))

    @classmethod
    def from_triples(cls, triples: pl.DataFrame) -> Hierarchy:
        """Build the hierarchy that a table of `triples` asserts or entails, without redundant links."""
        return cls(derive_statements(triples))._reduce()

    def to_triples(self) -> pl.DataFrame:
        """Return the statements in the columns `s`, `p` and `o`."""
        table = pl.DataFrame(list(self.statements), dict.fromkeys(SPO, pl.String), orient="row")
        return table.select(pl.format("<{}>", pl.col(name)).alias(name) for name in SPO)

    def with_statements(self, statements: Iterable[Statement]) -> Hierarchy:
        """Return the hierarchy with `statements` added, and without redundant links."""
        added = list(statements)
        return Hierarchy([*self.statements, *added])._reduce() if added else self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Hierarchy) and self.statements == other.statements

    def __hash__(self) -> int:
        return self._hash

    def __repr__(self) -> str:
        return f"Hierarchy({len(self.classes):,} classes, {len(self.properties):,} properties)"

    @cached_property
    def classes(self) -> frozenset[str]:
        """The IRIs of the classes."""
        return self._collect_terms(CLASS_RELATIONS, v.CLASS_KINDS)

    @cached_property
    def properties(self) -> frozenset[str]:
        """The IRIs of the properties."""
        return self._collect_terms(PROPERTY_RELATIONS, v.PROPERTY_KINDS)

    @cached_property
    def related_terms(self) -> frozenset[str]:
        """The terms that have a parent, a child or an equivalent."""
        return self._collect_terms((*PARENT_RELATIONS, *EQUIVALENCE_RELATIONS), ())

    @cached_property
    def ordered_terms(self) -> frozenset[str]:
        """The terms that have a parent or a child, and their equivalents."""
        linked = self._collect_terms(PARENT_RELATIONS, ())
        return frozenset(equivalent for term in linked for equivalent in self.equivalents(term))

    @cached_property
    def roles(self) -> tuple[tuple[str, str], ...]:
        """Pairs of an alias and the standard predicate that it stands for, such as `rdfs:subClassOf`."""
        return tuple((s, o) for s, p, o in self.statements if p == v.ACTS_AS)

    @cached_property
    def typing_predicates(self) -> tuple[str, ...]:
        """`rdf:type` and its aliases."""
        return (v.TYPE, *(iri for iri, role in self.roles if role == v.TYPE))

    @cached_property
    def equivalence_groups(self) -> list[tuple[str, ...]]:
        """Each set of equivalent terms."""
        return [group for term, group in self._groups_by_term.items() if term == group[0]]

    @property
    def without_broader(self) -> Hierarchy:
        """The part that entails types. `skos:broader` affects only the distances between concepts."""
        return self._without_broader or self

    def equivalents(self, term: str) -> tuple[str, ...]:
        """Return `term` and its equivalents, sorted."""
        return self._groups_by_term.get(term, (term,))

    def canonical(self, term: str) -> str:
        """Return the representative of `term` and its equivalents."""
        return self.equivalents(term)[0]

    def parents(self, term: str) -> tuple[str, ...]:
        """Return the direct parents of `term`."""
        return self._parents.get(self.canonical(term), ())

    def children(self, term: str) -> list[str]:
        """Return the direct children of `term`."""
        return self._children.get(self.canonical(term), [])

    def ancestors(self, term: str) -> list[str]:
        """Return the ancestors of `term`, nearest first."""
        return list(self.get_ancestor_distances(term))

    def find_closure(self, terms: Iterable[str]) -> set[str]:
        """Return `terms` and their ancestors, with the equivalents of both."""
        frontier = set(map(self.canonical, terms))
        visited = set(frontier)
        while frontier := {parent for term in frontier for parent in self._parents.get(term, ())} - visited:
            visited |= frontier
        return {equivalent for term in visited for equivalent in self.equivalents(term)}

    def get_ancestor_distances(self, term: str, limit: int | None = None) -> dict[str, int]:
        """Return the distance to each of the `limit` nearest ancestors of `term`, nearest first."""
        return dict(
            islice(self._iter_breadth_first(term, upward=True), 1, None if limit is None else limit + 1)
        )

    def descendants(self, term: str) -> list[str]:
        """Return `term` and its descendants, with their equivalents."""
        return [
            name
            for node, _ in self._iter_breadth_first(term, upward=False)
            for name in self.equivalents(node)
        ]

    def get_inverses(self, term: str) -> set[str]:
        pairs = [(s, o) for s, p, o in self.statements if p == v.INVERSE] + [(v.BROADER, v.NARROWER)]
        return {o for s, o in pairs if s == term} | {s for s, o in pairs if o == term}

    def distances(self, term: str, others: Iterable[str]) -> list[int]:
        """Return the length of the shortest path from `term` to each of `others` through a common ancestor.

        Terms without parents are children of one virtual root, so every distance is finite.
        """
        ancestor_distances = dict(self._iter_breadth_first(term, upward=True))
        root_distance = 1 + min(
            distance for ancestor, distance in ancestor_distances.items() if not self.parents(ancestor)
        )
        others = [self.canonical(other) for other in others]
        distances: dict[str, int] = {}
        pending = list(others)
        while pending:
            parents = self._parents.get(pending[-1], ())
            if unresolved := [parent for parent in parents if parent not in distances]:
                pending += unresolved
                continue
            other = pending.pop()
            via_parents = 1 + min((distances[parent] for parent in parents), default=root_distance)
            distances[other] = min(via_parents, ancestor_distances.get(other, via_parents))
        return [distances[other] for other in others]

    def find_contradictions(self, other: Hierarchy) -> list[Statement]:
        """Return the statements that `other` contradicts. A statement that it only omits is not included."""

        def is_contradicted(s: str, p: str, o: str) -> bool:
            if o.startswith(v.DISPUTED) or s.startswith(v.DISPUTED) or other._has_disputed_equivalence(s, o):
                return False
            if p in EQUIVALENCE_RELATIONS:
                return {s, o} <= other.related_terms and other.canonical(s) != other.canonical(o)
            if p not in PARENT_RELATIONS or s not in other.related_terms or other._is_subsumed_by(s, o):
                return False
            has_parent = any(not parent.startswith(v.DISPUTED) for parent in other.parents(s))
            return has_parent or other._is_subsumed_by(o, s)

        other_statements = set(other.statements)
        return [row for row in self.statements if row not in other_statements and is_contradicted(*row)]

    def _has_disputed_equivalence(self, term: str, other: str) -> bool:
        return any(parent.startswith(v.DISPUTED) for parent in {*self.parents(term)} & {*self.parents(other)})

    def _is_subsumed_by(self, term: str, ancestor: str) -> bool:
        ancestor = self.canonical(ancestor)
        return any(node == ancestor for node, _ in self._iter_breadth_first(term, upward=True))

    def _reduce(self) -> Hierarchy:
        """Return the transitive reduction. Servers with inference report every ancestor as a parent."""
        links = [row for row in self.statements if row[1] in PARENT_RELATIONS]
        if len({(s, p) for s, p, _ in links}) == len(links):
            return self
        # A cycle of `skos:broader` does not make classes equivalent, so their links are reduced separately.
        redundant = find_redundant_links([row for row in links if row[1] == v.BROADER], self._groups_by_term)
        redundant |= find_redundant_links(
            [row for row in links if row[1] != v.BROADER], self.without_broader._groups_by_term
        )
        return Hierarchy(set(self.statements) - redundant) if redundant else self

    @cached_property
    def _without_broader(self) -> Hierarchy | None:
        remaining = [row for row in self.statements if row[1] != v.BROADER]
        return Hierarchy(remaining) if len(remaining) < len(self.statements) else None

    @cached_property
    def _hash(self) -> int:
        return hash_text(*("\x1f".join(statement) for statement in self.statements))

    def _iter_breadth_first(self, term: str, *, upward: bool) -> Iterator[tuple[str, int]]:
        neighbours = self.parents if upward else self.children
        queue = [(self.canonical(term), 0)]
        visited = {queue[0][0]}
        for current, distance in queue:
            yield current, distance
            unvisited = [other for other in neighbours(current) if other not in visited]
            visited.update(unvisited)
            queue += [(other, distance + 1) for other in unvisited]

    def _collect_terms(self, relations: tuple[str, ...], kinds: tuple[str, ...]) -> frozenset[str]:
        linked = [term for s, p, o in self.statements if p in relations for term in (s, o)]
        return frozenset([*linked, *(s for s, p, o in self.statements if p == v.TYPE and o in kinds)])

    @cached_property
    def _children(self) -> dict[str, list[str]]:
        children = defaultdict(list)
        for child, parents in self._parents.items():
            for parent in parents:
                children[parent].append(child)
        return dict(children)

    @cached_property
    def _groups_by_term(self) -> dict[str, tuple[str, ...]]:
        """For each term that has equivalents, its equivalence group."""
        parent_edges = [(s, o) for s, p, o in self.statements if p in PARENT_RELATIONS]
        equivalences = [(s, o) for s, p, o in self.statements if p in EQUIVALENCE_RELATIONS]
        return find_cycles([*parent_edges, *equivalences, *((o, s) for s, o in equivalences)])

    @cached_property
    def _parents(self) -> dict[str, tuple[str, ...]]:
        """The parents of each canonical term. This graph is acyclic."""
        edges = {
            (self.canonical(s), self.canonical(o)) for s, p, o in self.statements if p in PARENT_RELATIONS
        }
        parents = defaultdict(list)
        for child, parent in sorted(edges):
            if child != parent:
                parents[child].append(parent)
        return {child: tuple(terms) for child, terms in parents.items()}


def _is_domain_statement(statement: Statement) -> bool:
    s, p, o = statement
    ignored_namespaces = (*v.BUILT_IN, v.BLANK)
    if s == o or s.startswith(ignored_namespaces):
        return False
    return p in (v.TYPE, v.ACTS_AS) or not o.startswith(ignored_namespaces)
