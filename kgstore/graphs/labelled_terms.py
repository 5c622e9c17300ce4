"""Finds the terms of a GraphSet that need labels, and the labels that its own triples state."""

from collections.abc import Mapping, Sequence
from graphlib import TopologicalSorter

import numpy as np
import polars as pl

from kgstore._utils.arrays import Ints
from kgstore._utils.hashing import Hashes, hash_text
from kgstore.rdf.ntriples import SPO, bracket
from kgstore.schema.hierarchy import Hierarchy
from kgstore.schema.label_predicates import LITERAL_FORM
from kgstore.schema.labels import Labels

from .terms import Terms


def list_labelled_terms(names: Sequence[str], terms: Terms, hierarchy: Hierarchy) -> pl.Series:
    """Return the distinct IRI terms of `names` and `terms`, and of their ancestors and equivalents."""
    related = terms.get_iris(np.flatnonzero(terms.flag_iris(hierarchy.related_terms)))
    others = pl.Series([*map(bracket, (*names, *hierarchy.find_closure(related)))], dtype=pl.String)
    return pl.concat([terms.text.filter(~terms.is_value), others.alias("term")]).unique()


def hash_term_labels(terms: Terms, hierarchy: Hierarchy, labels: Labels) -> Hashes:
    """Return for each term a hash of its labels and those of its ancestors and equivalents; 0 for none."""
    hashes = labels.hash_terms(terms.text)
    related_ids = np.flatnonzero(terms.flag_iris(hierarchy.related_terms))
    related = terms.get_iris(related_ids)
    closure = list(hierarchy.find_closure(related))
    own_hashes = dict(zip(closure, labels.hash_terms(closure).tolist(), strict=True))
    parents = {term: hierarchy.parents(term) for term in map(hierarchy.canonical, closure)}
    total_hashes: dict[str, int] = {}
    for term in TopologicalSorter(parents).static_order():
        parts = [*map(own_hashes.get, hierarchy.equivalents(term)), *map(total_hashes.get, parents[term])]
        total_hashes[term] = hash_text(*parts) if any(parts) else 0
    hashes[related_ids] = np.array([total_hashes[hierarchy.canonical(term)] for term in related], np.uint64)
    return hashes


def find_graph_labels(names: Sequence[str], terms: Terms, columns: Sequence[Ints], labels: Labels) -> Labels:
    """Return the labels of `names`. A graph without any has those of its root, if it has exactly one.

    columns: the graph index, subject id and object id of each triple. A root is a subject but not an object.
    """
    stated = labels.select_terms(names)
    unlabelled = ~pl.Series(names, dtype=pl.String).is_in(stated.table["iri"].implode())
    if not len(labels) or not unlabelled.any():
        return stated
    triples = pl.DataFrame(dict(zip(("g", "s", "o"), columns, strict=True)))
    triples = triples.filter(unlabelled.gather(triples["g"]))
    roots = (
        triples.select("g", "s").unique().join(triples, left_on=["g", "s"], right_on=["g", "o"], how="anti")
    )
    roots = roots.filter(pl.col("g").is_unique())
    rows = labels.lookup(terms.text.gather(roots["s"]))
    graph_names = pl.Series(names, dtype=pl.String).gather(roots["g"].gather(rows["index"]))
    return Labels.concat([stated, Labels.from_rows(rows.with_columns(iri=graph_names))])


def extract_blank_labels(terms: Terms, columns: Sequence[Ints], ranks: Mapping[str, int]) -> Labels:
    """Return the labels of the blank nodes in the id `columns`. A source does not know their Skolem IRIs."""
    s, p, _ = columns
    if not terms.is_blank.any():
        return Labels()
    rows = np.flatnonzero(
        (terms.flag_iris(ranks)[p] & terms.is_blank[s]) | terms.flag_iris([LITERAL_FORM])[p]
    )
    triples = {name: terms.text.gather(ids[rows]) for name, ids in zip(SPO, columns, strict=True)}
    return Labels.from_triples(pl.DataFrame(triples), ranks)
