"""Parses OWL class and property expressions with owlready2, in a private World.

On a user's file, owlready2 would download `owl:imports`, import any Python module that the file names, and
fail on an ill-typed literal, a cycle, a long chain or a class that is also a property. It therefore receives
only the axioms that contain an expression, with an integer id in place of each IRI.
"""

import io
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from kgstore.rdf import vocabulary as v
from kgstore.rdf.blank_nodes import is_blank_node, is_blank_term
from kgstore.rdf.ntriples import bracket

from .reachability import find_reachable

OPERATORS = (v.INTERSECTION, v.UNION, v.DISJOINT_UNION)
LIST_PREDICATES = (v.FIRST, v.REST)

Node = str | int
"""A named class's IRI, or the id of an anonymous class."""
_Triple = tuple[str, str, str]


@dataclass
class Expressions:
    """The relations that the expressions of a schema assert.

    subclasses: pairs of a class and a direct superclass.
    intersections, unions: the operands of each expression whose operands are all supported.
    inverses: pairs of mutually inverse properties.
    inverse_subproperties: pairs (a, b) where a is a sub-property of the inverse of b.
    subproperties: pairs of a property and a super-property, asserted between their inverses.
    """

    subclasses: list[tuple[Node, Node]] = field(default_factory=list)
    intersections: dict[int, list[Node]] = field(default_factory=dict)
    unions: dict[int, list[Node]] = field(default_factory=dict)
    inverses: list[tuple[str, str]] = field(default_factory=list)
    inverse_subproperties: list[tuple[str, str]] = field(default_factory=list)
    subproperties: list[tuple[str, str]] = field(default_factory=list)


def read_expressions(triples: pl.DataFrame) -> Expressions:
    """Parse the intersections, unions and anonymous inverses in `triples`."""
    ontology = _SanitizedOntology(triples)
    result = Expressions(subproperties=ontology.subproperties)
    if not ontology.has_axioms:
        return result
    import owlready2

    world = owlready2.World()
    try:
        world.get_ontology(v.SCHEMA_GRAPH).load(fileobj=ontology.to_file(), format="ntriples")
        _read_classes(list(world.classes()), ontology, result)
        for named_property in world.object_properties():
            for axioms, pairs in (
                (named_property.equivalent_to, result.inverses),
                (named_property.is_a, result.inverse_subproperties),
            ):
                inverted = [other.property for other in axioms if isinstance(other, owlready2.Inverse)]
                pairs += [(ontology.get_iri(named_property), ontology.get_iri(other)) for other in inverted]
    finally:
        world.close()
    return result


def select_triples(triples: pl.DataFrame, predicates: Sequence[str], *conditions: pl.Expr) -> pl.DataFrame:
    """Return the distinct triples with one of `predicates` and an IRI or blank node as object."""
    rows = triples.filter(pl.col("p").is_in([*map(bracket, predicates)]))
    return rows.filter(pl.col("o").str.contains("^(_:|<[^<])"), *conditions).unique()


def _read_classes(classes: Sequence[Any], ontology: _SanitizedOntology, result: Expressions) -> None:
    import owlready2

    constructs: dict[int, Any] = {}  # in order of discovery
    pending: list[Any] = []

    def to_node(entity: Any) -> Node:
        if isinstance(entity, owlready2.ThingClass):
            return ontology.get_node(entity)
        if entity.storid not in constructs:
            constructs[entity.storid] = entity
            pending.append(entity)
        return int(entity.storid)  # negative, unlike the document's ids

    for named_class in classes:
        equivalents = [*map(to_node, named_class.equivalent_to)]
        parents = [to_node(parent) for parent in named_class.is_a if parent is not owlready2.Thing]
        result.subclasses += [(to_node(named_class), other) for other in (*parents, *equivalents)]
        result.subclasses += [(other, to_node(named_class)) for other in equivalents]
    while pending:  # no recursion, since expressions can be nested to any depth
        construct = pending.pop()
        operands = [to_node(operand) for operand in construct.Classes if operand is not None]
        if isinstance(construct, owlready2.And):
            result.subclasses += [(construct.storid, operand) for operand in operands]
            definitions = result.intersections
        else:
            result.subclasses += [(operand, construct.storid) for operand in operands]
            definitions = result.unions
        if len(operands) == len(construct.Classes):
            definitions[construct.storid] = operands


class _SanitizedOntology:
    """The axioms that contain an expression, as N-Triples that owlready2 can load safely.

    A restriction, or any other unsupported expression, becomes a blank node without triples.
    """

    def __init__(self, triples: pl.DataFrame) -> None:
        self._triples = triples
        self._lines: list[str] = []
        self._ids: dict[tuple[str, str], int] = {}
        self._terms: list[str] = []
        self.subproperties: list[tuple[str, str]] = []
        self._add_class_axioms()
        self._add_property_axioms()

    @property
    def has_axioms(self) -> bool:
        return bool(self._lines)

    def to_file(self) -> io.BytesIO:
        return io.BytesIO("".join(self._lines).encode())

    def get_iri(self, entity: Any) -> str:
        return self._terms[_get_entity_id(entity)][1:-1]

    def get_node(self, entity: Any) -> Node:
        entity_id = _get_entity_id(entity)
        return entity_id if is_blank_term(self._terms[entity_id]) else self.get_iri(entity)

    def _add_class_axioms(self) -> None:
        operations = self._select_triples(OPERATORS)
        cells = _find_well_formed_cells(self._select_triples(LIST_PREDICATES)) if operations else {}
        operations = [row for row in operations if row[2] in cells]
        expressions = {s for s, _, _ in operations if is_blank_term(s)}
        in_expression = pl.col("s").is_in(expressions) | pl.col("o").is_in(expressions)
        axioms = self._select_triples([v.SUBCLASS, v.EQUIVALENT_CLASS], in_expression) if expressions else []
        if not axioms and all(s in expressions for s, _, _ in operations):
            return  # such as a union that is only a property's domain
        for s, p, o in axioms:
            if is_blank_term(o) and o not in expressions:
                continue
            if p == bracket(v.EQUIVALENT_CLASS) and o not in expressions:
                s, o = o, s
            if s in expressions:  # only a named class can be the subject of an axiom
                self._add_triple(self._encode_class(s), v.EQUIVALENT_CLASS, self._encode_expression(s))
            if s in expressions or not is_blank_term(s):
                self._add_triple(self._encode_class(s), p[1:-1], self._encode_operand(o))
        written: set[str] = set()
        for index, (s, p, cell) in enumerate(operations):
            node = self._encode_expression(s) if s in expressions else f"_:definition{index}"
            if s not in expressions:
                self._add_triple(self._encode_class(s), v.EQUIVALENT_CLASS, node)
            self._add_triple(
                node, v.INTERSECTION if p[1:-1] == v.INTERSECTION else v.UNION, self._encode_cell(cell)
            )
            while cell in cells and cell not in written:
                written.add(cell)
                member, rest = cells[cell]
                self._add_triple(self._encode_cell(cell), v.FIRST, self._encode_operand(member))
                self._add_triple(
                    self._encode_cell(cell), v.REST, self._encode_cell(rest) if rest in cells else rest
                )
                cell = rest

    def _add_property_axioms(self) -> None:
        inverted = {
            s: o
            for s, _, o in self._select_triples(
                [v.INVERSE], is_blank_node(pl.col("s")), ~is_blank_node(pl.col("o"))
            )
        }
        if not inverted:
            return
        in_expression = pl.col("s").is_in(list(inverted)) | pl.col("o").is_in(list(inverted))
        axioms = self._select_triples([v.SUBPROPERTY, v.EQUIVALENT_PROPERTY], in_expression)
        for index, (s, p, o) in enumerate(axioms):
            if s in inverted and o in inverted:  # owlready2 reads only axioms about a named property
                pair = (inverted[s][1:-1], inverted[o][1:-1])
                self.subproperties.append(pair)
                if p != bracket(v.SUBPROPERTY):
                    self.subproperties.append(pair[::-1])
                continue
            # inverse(a) subPropertyOf b is equivalent to a subPropertyOf inverse(b).
            named, other = (inverted[s], o) if s in inverted else (s, inverted[o])
            if not is_blank_term(named) and not is_blank_term(other):
                self._add_triple(
                    self._encode_entity(named, v.OWL + "ObjectProperty"), p[1:-1], f"_:inverse{index}"
                )
                self._add_triple(
                    f"_:inverse{index}", v.INVERSE, self._encode_entity(other, v.OWL + "ObjectProperty")
                )

    def _select_triples(self, predicates: Sequence[str], *conditions: pl.Expr) -> list[_Triple]:
        return select_triples(self._triples, predicates, *conditions).rows()

    def _add_triple(self, s: str, predicate: str, o: str) -> None:
        self._lines.append(f"{s} <{predicate}> {o} .\n")

    def _encode_operand(self, term: str) -> str:
        return self._encode_expression(term) if is_blank_term(term) else self._encode_class(term)

    def _encode_class(self, term: str) -> str:
        return self._encode_entity(term, v.OWL + "Class")

    def _encode_expression(self, term: str) -> str:
        return f"_:expression{self._assign_id(term, 'expression')}"

    def _encode_cell(self, term: str) -> str:
        return f"_:cell{self._assign_id(term, 'cell')}"

    def _encode_entity(self, term: str, kind: str) -> str:
        is_new = (term, kind) not in self._ids
        name = f"<{v.KG}{self._assign_id(term, kind)}>"
        if is_new:
            self._add_triple(name, v.TYPE, bracket(kind))
        return name

    def _assign_id(self, term: str, kind: str) -> int:
        """Return the id of `term` used as a `kind`. A term has a separate id for each kind."""
        if (term, kind) not in self._ids:
            self._ids[term, kind] = len(self._terms)
            self._terms.append(term)
        return self._ids[term, kind]


def _get_entity_id(entity: Any) -> int:
    return int(entity.iri.removeprefix(v.KG))


def _find_well_formed_cells(rows: Sequence[_Triple]) -> dict[str, tuple[str, str]]:
    """Return the member and rest of each list cell that has exactly one of each and leads to `rdf:nil`."""
    members: defaultdict[str, list[str]] = defaultdict(list)
    rests: defaultdict[str, list[str]] = defaultdict(list)
    for s, p, o in rows:
        objects = members if p == bracket(v.FIRST) else rests
        objects[s].append(o)
    predecessors: defaultdict[str, set[str]] = defaultdict(set)
    for cell, successors in rests.items():
        if len(successors) == len(members[cell]) == 1:
            predecessors[successors[0]].add(cell)
    nil = bracket(v.NIL)
    return {cell: (members[cell][0], rests[cell][0]) for cell in find_reachable({nil}, predecessors) - {nil}}
