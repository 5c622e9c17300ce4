"""Rewrites skolem IRIs, SKOS links that have an inverse, and axioms that map one term to another."""

import numpy as np
import polars as pl

from kgstore.graphs.graphset import GraphSet
from kgstore.rdf import vocabulary as v
from kgstore.rdf.fact_relations import DEPRECATED, MAPPING_RELATIONS
from kgstore.rdf.ntriples import bracket

from .edits import Edit, decode_rows, flag_descriptive_triples, flag_roots
from .term_facts import merge_mapped_terms

ANONYMIZED_PREFIX = f"<{v.BLANK}iri:"
"""Precedes a skolem IRI that is treated as a blank node."""
_SKOLEM_PATH = "/.well-known/genid/"
_SKOS_INVERSES = {
    v.SKOS + name: bracket(v.SKOS + inverse)
    for name, inverse in {
        "narrower": "broader",
        "narrowerTransitive": "broaderTransitive",
        "narrowMatch": "broadMatch",
        "hasTopConcept": "topConceptOf",
        "related": "related",
    }.items()
}


def anonymize_skolem_iris(graphs: GraphSet) -> Edit | None:
    """Treat the skolem IRIs of RDF 1.1, section 3.5, as blank nodes. The root of a graph keeps its IRI."""
    terms = graphs.terms
    is_skolem = terms.text.str.contains(_SKOLEM_PATH, literal=True).to_numpy()
    if not is_skolem.any():
        return None
    nodes = graphs.nodes
    is_anonymized = (is_skolem & ~terms.is_value & ~terms.is_blank)[nodes.term] & ~flag_roots(graphs)
    rows = np.flatnonzero(is_anonymized[nodes.source] | is_anonymized[nodes.target])
    anonymized = (
        pl.when(pl.Series(is_anonymized[node[rows]]))
        .then(ANONYMIZED_PREFIX + pl.col(name).str.slice(1))
        .otherwise(name)
        .alias(name)
        for name, node in (("s", nodes.source), ("o", nodes.target))
    )
    return Edit.from_replacements(decode_rows(graphs, rows).with_columns(anonymized))


def normalize_skos_inverses(graphs: GraphSet) -> Edit | None:
    """State each `skos:narrower` link as `skos:broader`, and likewise for the other inverses of SKOS.

    A property with a super-property outside SKOS is left as stated: its inverse would lose that ancestor.
    """
    reversible = [
        iri
        for iri in _SKOS_INVERSES
        if all(ancestor.startswith(v.SKOS) for ancestor in graphs.hierarchy.ancestors(iri))
    ]
    is_reversed = graphs.terms.flag_iris(reversible)
    if not is_reversed.any():
        return None
    triples = decode_rows(graphs, np.flatnonzero(is_reversed[graphs.p] & ~graphs.terms.is_value[graphs.o]))
    inverse = pl.col("p").str.strip_chars("<>").replace(_SKOS_INVERSES)
    # A symmetric link is stated in both directions.
    removed = triples.filter(inverse != pl.col("p"))["row"].to_numpy()
    return Edit(removed, triples.with_columns(s="o", p=inverse, o="s"))


def drop_mapping_axioms(graphs: GraphSet) -> Edit | None:
    """Drop the mappings and deprecation flags of merged terms: they tell only which name a graph used."""
    hierarchy = merge_mapped_terms(graphs.hierarchy)
    if hierarchy is graphs.hierarchy:
        return None
    rows = np.flatnonzero(graphs.terms.flag_iris([*MAPPING_RELATIONS, DEPRECATED])[graphs.p])
    is_merged = [len(hierarchy.equivalents(iri)) > 1 for iri in graphs.terms.get_iris(graphs.s[rows])]
    return Edit(rows[is_merged]) if any(is_merged) else None


def drop_mapped_descriptions(graphs: GraphSet) -> Edit | None:
    """Drop the definition of each merged term that the data refers to, if its canonical term has a label.

    Each vocabulary words a concept differently. All graphs then get the text of that one label.
    """
    hierarchy = merge_mapped_terms(graphs.hierarchy)
    if hierarchy is graphs.hierarchy:
        return None
    nodes = graphs.nodes
    is_descriptive = flag_descriptive_triples(graphs)
    is_referenced = np.zeros(len(nodes.term), bool)
    is_referenced[nodes.target[~is_descriptive | graphs.is_typing]] = True
    rows = np.flatnonzero(is_descriptive & (is_referenced & ~flag_roots(graphs))[nodes.source])
    subjects, subject_index = np.unique(graphs.s[rows], return_inverse=True)
    iris = graphs.terms.get_iris(subjects)
    is_merged = [len(hierarchy.equivalents(iri)) > len(graphs.hierarchy.equivalents(iri)) for iri in iris]
    if not any(is_merged):
        return None
    labels = graphs.labels.get_preferred([hierarchy.canonical(iri) for iri in iris])
    return Edit(rows[(labels.is_not_null().to_numpy() & is_merged)[subject_index]])
