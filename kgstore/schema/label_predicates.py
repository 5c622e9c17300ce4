"""Lists the predicates that state labels, and finds their sub-properties in a schema."""

from collections import defaultdict
from collections.abc import Collection

import polars as pl

from kgstore.rdf import vocabulary as v
from kgstore.rdf.ntriples import SPO, is_iri, unbracket

from .axioms import has_predicate
from .reachability import find_reachable

_SKOS_XL = "http://www.w3.org/2008/05/skos-xl#"
_SCHEMA_ORG = ("http://schema.org/", "https://schema.org/")

LITERAL_FORM = _SKOS_XL + "literalForm"
INDIRECT = tuple(_SKOS_XL + name for name in ("prefLabel", "altLabel", "hiddenLabel"))
"""The object of these predicates is a node whose `LITERAL_FORM` is the label."""

_PREFERRED = (
    v.SKOS + "prefLabel",
    _SKOS_XL + "prefLabel",
    v.LABEL,
    *(namespace + "name" for namespace in _SCHEMA_ORG),
    "http://purl.org/dc/terms/title",
    "http://purl.org/dc/elements/1.1/title",
    "http://xmlns.com/foaf/0.1/name",
)
_SYNONYMS = (
    v.SKOS + "altLabel",
    _SKOS_XL + "altLabel",
    "http://www.geneontology.org/formats/oboInOwl#hasExactSynonym",
    "http://purl.obolibrary.org/obo/IAO_0000118",  # "alternative label"
    *(namespace + "alternateName" for namespace in _SCHEMA_ORG),
    "http://purl.org/dc/terms/alternative",
    v.SKOS + "hiddenLabel",
    _SKOS_XL + "hiddenLabel",
)

FIRST_SYNONYM_RANK = 100
_SUBPROPERTY_OFFSET = 50
STANDARD_RANKS = {
    **{iri: rank for rank, iri in enumerate(_PREFERRED)},
    **{iri: rank for rank, iri in enumerate(_SYNONYMS, FIRST_SYNONYM_RANK)},
}
"""The rank of each standard label predicate. Within one language, the lowest rank is displayed."""


def find_label_predicates(schema: pl.DataFrame, excluded: Collection[str] = ()) -> dict[str, int]:
    """Return the rank of each standard label predicate, and of its sub-properties and equivalents.

    schema: triples, of which those of `rdfs:subPropertyOf` and `owl:equivalentProperty` are used.
    excluded: predicates that state neither a label nor a link between properties.
    """
    relations = [iri for iri in (v.SUBPROPERTY, v.EQUIVALENT_PROPERTY) if iri not in excluded]
    links = schema.filter(has_predicate(relations), is_iri(pl.col("s")), is_iri(pl.col("o")))
    children = defaultdict(set)
    for s, p, o in links.select(unbracket(pl.col(name)).alias(name) for name in SPO).rows():
        children[o].add(s)
        if p == v.EQUIVALENT_PROPERTY:
            children[s].add(o)
    # The search stops at a standard predicate: SKOS declares `skos:altLabel` a sub-property of `rdfs:label`.
    searchable = {parent: terms - STANDARD_RANKS.keys() for parent, terms in children.items()}
    ranks = dict(STANDARD_RANKS)
    for parent, rank in STANDARD_RANKS.items():
        if parent not in INDIRECT:
            ranks |= dict.fromkeys(find_reachable({parent}, searchable), rank + _SUBPROPERTY_OFFSET)
    return {iri: rank for iri, rank in ranks.items() if not is_excluded(iri, excluded)}


def is_excluded(predicate: str, excluded: Collection[str]) -> bool:
    """Whether the labels of `predicate` depend on one of the `excluded` predicates."""
    return predicate in excluded or (predicate in INDIRECT and LITERAL_FORM in excluded)
