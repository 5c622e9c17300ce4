"""Derives the asserted and entailed statements of a hierarchy from the triples of a schema."""

from collections import defaultdict
from collections.abc import Sequence

import polars as pl

from kgstore.rdf import vocabulary as v
from kgstore.rdf.blank_nodes import is_blank_node
from kgstore.rdf.fact_relations import EXACT_MATCH, FACT_RELATIONS, encode_facts
from kgstore.rdf.ntriples import SPO, bracket, unbracket

from .definition_patterns import read_all_expressions
from .reachability import find_reachable
from .subclass_inference import infer_subclasses

Statement = tuple[str, str, str]

PARENT_RELATIONS = (v.SUBCLASS, v.SUBPROPERTY, v.BROADER)
EQUIVALENCE_RELATIONS = (v.EQUIVALENT_CLASS, v.EQUIVALENT_PROPERTY, v.SAME_AS)
CLASS_RELATIONS = (v.SUBCLASS, v.EQUIVALENT_CLASS)
PROPERTY_RELATIONS = (v.SUBPROPERTY, v.EQUIVALENT_PROPERTY, v.INVERSE)
SCHEMA_RELATIONS = (
    *CLASS_RELATIONS,
    *PROPERTY_RELATIONS,
    v.ACTS_AS,
    *(iri for iri in FACT_RELATIONS if iri != EXACT_MATCH),
)
INSTANCE_RELATIONS = (v.BROADER, v.NARROWER, v.SAME_AS, EXACT_MATCH)
DECLARATIONS = (*v.CLASS_KINDS, *v.PROPERTY_KINDS)

ROLES = (v.TYPE, v.SUBCLASS, v.SUBPROPERTY, v.BROADER, v.NARROWER)
"""The standard predicates. A sub-property of one of them is an alias, and is interpreted as that role."""
WIKIDATA_ROLES = {v.WDT + "P31": v.TYPE, v.WDT + "P279": v.SUBCLASS, v.WDT + "P1647": v.SUBPROPERTY}


def derive_statements(triples: pl.DataFrame) -> list[Statement]:
    """Return the statements about named terms that `triples` assert or entail. Other triples are ignored.

    Each alias of a standard predicate that occurs in `triples` gets an `ACTS_AS` statement.
    """
    triples = triples.select(SPO)
    used_predicates = set(triples.select(unbracket(pl.col("p").unique())).to_series())
    roles = [(iri, role) for iri, role in find_roles(triples) if iri in used_predicates]
    aliased = [_replace_alias(triples, iri, role) for iri, role in roles if role != v.TYPE]
    triples = pl.concat([triples.filter(~has_predicate(FACT_RELATIONS)), encode_facts(triples), *aliased])

    is_declaration = has_predicate([v.TYPE]) & pl.col("o").is_in([*map(bracket, DECLARATIONS)])
    statements = _extract_named_statements(
        triples.filter(has_predicate([*SCHEMA_RELATIONS, *INSTANCE_RELATIONS]) | is_declaration)
    )
    expressions = read_all_expressions(triples)
    statements += [(s, v.INVERSE, o) for s, o in expressions.inverses]
    statements += [(s, v.SUBPROPERTY, o) for s, o in expressions.subproperties]
    statements += _infer_from_inverses(statements, expressions.inverse_subproperties)
    statements += _infer_through_anonymous_inverses(statements, expressions.inverse_subproperties)
    if expressions.subclasses:
        asserted = [(s, o) for s, p, o in statements if p in CLASS_RELATIONS]
        asserted += [(o, s) for s, p, o in statements if p == v.EQUIVALENT_CLASS]
        statements += [(s, v.SUBCLASS, o) for s, o in infer_subclasses(expressions, asserted)]
    return [*statements, *((iri, v.ACTS_AS, role) for iri, role in roles)]


def find_roles(triples: pl.DataFrame) -> list[tuple[str, str]]:
    """Return a pair of an alias and its role for each alias of one of `ROLES`, whether or not it is used."""
    declared = [(s, o) for s, _, o in _extract_named_statements(triples.filter(has_predicate([v.ACTS_AS])))]
    equivalent = [
        (s, o)
        for s, _, o in _extract_named_statements(triples.filter(has_predicate([v.EQUIVALENT_PROPERTY])))
    ]
    links = [*WIKIDATA_ROLES.items(), *declared, *equivalent, *((o, s) for s, o in equivalent)]
    children: defaultdict[str, set[str]] = defaultdict(set)
    for child, parent in links:
        if not child.startswith(v.BUILT_IN) and child not in ROLES:
            children[parent].add(child)
    visited: set[str] = set()
    # An alias of rdfs:subPropertyOf can declare further aliases of it, so iterate to a fixed point.
    while pending := {v.SUBPROPERTY, *find_reachable({v.SUBPROPERTY}, children)} - visited:
        visited |= pending
        for predicate in pending:
            for child, _, parent in _extract_named_statements(
                _replace_alias(triples, predicate, v.SUBPROPERTY)
            ):
                if not child.startswith(v.BUILT_IN) and child not in ROLES:
                    children[parent].add(child)
    return sorted((iri, role) for role in ROLES for iri in find_reachable({role}, children))


def has_predicate(iris: Sequence[str]) -> pl.Expr:
    return pl.col("p").is_in([*map(bracket, iris)])


def _extract_named_statements(triples: pl.DataFrame) -> list[Statement]:
    is_named = [pl.col(end).str.contains("^<[^<]") & ~is_blank_node(pl.col(end)) for end in ("s", "o")]
    return triples.filter(*is_named).select(unbracket(pl.col(name)).alias(name) for name in SPO).rows()


def _replace_alias(triples: pl.DataFrame, predicate: str, role: str) -> pl.DataFrame:
    """Return the triples of the alias `predicate`, with `role` as their predicate."""
    replaced = triples.filter(has_predicate([predicate])).with_columns(p=pl.lit(bracket(role)))
    if role != v.SUBPROPERTY:
        return replaced
    # Wikidata describes a property under one IRI, and uses it under another.
    return replaced.with_columns(pl.col("s", "o").str.replace(f"^<{pl.escape_regex(v.WD)}P", f"<{v.WDT}P"))


def _infer_from_inverses(
    statements: Sequence[Statement], inverse_subproperties: Sequence[tuple[str, str]]
) -> list[Statement]:
    """Infer that inverses of one property are equivalent, and that inverses inherit sub-property links."""
    inverses = defaultdict(set)
    for s, p, o in statements:
        if p == v.INVERSE:
            inverses[s].add(o)
            inverses[o].add(s)
    min_inverse = {term: min(others) for term, others in inverses.items()}
    entailed = [
        (min_inverse[term], v.EQUIVALENT_PROPERTY, other) for term in min_inverse for other in inverses[term]
    ]
    links = [(s, v.SUBPROPERTY, min_inverse[o]) for s, o in inverse_subproperties if o in min_inverse]
    entailed += [
        *links,
        *((min_inverse[s], v.SUBPROPERTY, o) for s, o in inverse_subproperties if s in min_inverse),
    ]
    links += [row for row in statements if row[1] in (v.SUBPROPERTY, v.EQUIVALENT_PROPERTY)]
    return [
        *entailed,
        *((min_inverse[s], p, min_inverse[o]) for s, p, o in links if s in min_inverse and o in min_inverse),
    ]


def _infer_through_anonymous_inverses(
    statements: Sequence[Statement], inverse_subproperties: Sequence[tuple[str, str]]
) -> list[Statement]:
    """Return the missing sub-property links whose proof passes through an anonymous inverse."""
    inverses = [(s, o) for s, p, o in statements if p == v.INVERSE]
    if not inverses and not inverse_subproperties:
        return []
    parents = defaultdict(set)
    for s, p, o in statements:
        if p in (v.SUBPROPERTY, v.EQUIVALENT_PROPERTY):
            parents[s].add(o)
        if p == v.EQUIVALENT_PROPERTY:
            parents[o].add(s)
    # Maps each property to the super-properties of its inverse.
    parents_of_inverse = defaultdict(set)
    for s, o in (*inverse_subproperties, *inverses, *((o, s) for s, o in inverses)):
        parents_of_inverse[s].add(o)
    # The search stops at a property with a named inverse, because that inverse has its own links.
    has_inverse = {term for pair in inverses for term in pair}
    searchable_parents = {term: direct for term, direct in parents.items() if term not in has_inverse}
    links = []
    for term, inverse_parents in parents_of_inverse.items():
        inverted = inverse_parents.union(*(parents.get(parent, ()) for parent in inverse_parents))
        inverted |= find_reachable(inverted, searchable_parents)
        ancestors = {ancestor for other in inverted for ancestor in parents_of_inverse.get(other, ())}
        if missing := ancestors - {term} - parents.get(term, set()):
            reachable: set[str] = find_reachable({term}, parents)
            links += [(term, v.SUBPROPERTY, other) for other in missing - reachable]
    return links
