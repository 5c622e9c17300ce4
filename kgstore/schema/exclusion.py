"""Removes the statements of excluded predicates from a hierarchy."""

from collections.abc import Collection

import polars as pl

from kgstore.rdf import vocabulary as v
from kgstore.rdf.ntriples import bracket

from .hierarchy import Hierarchy


def exclude_predicates(hierarchy: Hierarchy, excluded: Collection[str]) -> Hierarchy:
    """Return `hierarchy` without the links that the `excluded` predicates may have asserted.

    A hierarchy stores `skos:narrower` as `skos:broader`, and an alias of `rdfs:subClassOf` as
    `rdfs:subClassOf`. Excluding one of these therefore removes all links with the same stored predicate.
    """
    roles = [role for iri, role in hierarchy.roles if iri in excluded and role != v.TYPE]
    dropped = {v.BROADER if iri == v.NARROWER else iri for iri in (*excluded, *roles)}
    if not dropped:
        return hierarchy
    remaining = [
        (s, p, o)
        for s, p, o in hierarchy.statements
        if p not in dropped and not (p == v.ACTS_AS and s in excluded)
    ]
    return hierarchy if len(remaining) == len(hierarchy.statements) else Hierarchy(remaining)


def build_hierarchy(triples: pl.DataFrame, excluded: Collection[str] = ()) -> Hierarchy:
    """Build the hierarchy of `triples`, ignoring those with an `excluded` predicate."""
    terms = [*map(bracket, excluded)]
    assigns_role = (pl.col("p") == bracket(v.ACTS_AS)) & pl.col("s").is_in(terms)
    remaining = triples.filter(~pl.col("p").is_in(terms), ~assigns_role)
    return exclude_predicates(Hierarchy.from_triples(remaining), excluded)
