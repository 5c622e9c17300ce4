"""Resolves user-supplied names of nodes, named graphs and predicates against a source."""

from collections.abc import Sequence

import polars as pl

from kgstore.errors import UsageError
from kgstore.graphs.plain_names import to_plain_iri
from kgstore.messages import Option
from kgstore.rdf import vocabulary as v
from kgstore.rdf.names import Resolver, expand_iri, is_absolute
from kgstore.rdf.ntriples import bracket
from kgstore.schema.hierarchy import Hierarchy
from kgstore.schema.label_predicates import STANDARD_RANKS
from kgstore.schema.labels import Labels

from .backend import Backend
from .persisted_split import SCHEMA, PersistedSplit
from .schema.label_reader import LabelReader


def expand_name(backend: Backend, name: str) -> str:
    """Return the IRI for an IRI, a prefixed name or a plain name of the source. Other names are unchanged."""
    if backend.has_plain_names and backend.has_plain_node(iri := to_plain_iri(name)):
        return iri
    return expand_iri(name, backend.prefixes)


def resolve_source_graphs(backend: Backend, names: Sequence[str]) -> list[str]:
    """Return the terms of the named graphs `names` (the `source_graphs` option)."""
    iris = [term[1:-1] for term in backend.named_graphs() if term.startswith("<")]
    if not iris:
        raise UsageError(t"{backend.location} has no named graphs; omit {Option('source_graphs')}.")

    def read_labels() -> Labels:  # `label_reader` would cache the schema of the unrestricted source
        return backend.read_labels(pl.Series([*map(bracket, iris)]), STANDARD_RANKS)

    resolver = Resolver(iris, {**v.PREFIXES, **backend.declared_prefixes}, "source graph", read_labels)
    return sorted({bracket(resolver.resolve(name)) for name in names})


def resolve_predicate(backend: Backend, name: str, ontology: pl.DataFrame | None = None) -> str:
    """Return the IRI of a predicate that the data uses, the schema declares, or a persisted split excluded.

    name: an IRI, a prefixed name, or a unique local name or label.
    ontology: additional schema triples, from `Backend.read_ontologies`.
    """
    iri = expand_iri(name, backend.prefixes)
    if is_absolute(iri) and backend.has_predicate(bracket(iri)):  # avoids counting the whole source
        return iri
    predicates = {*backend.predicate_counts(), *backend.hierarchy.properties}
    if not Resolver(predicates, backend.prefixes, "predicate").find_matches(name):
        hierarchy = backend.hierarchy if ontology is None else backend.schema.get_hierarchy_with(ontology)
        predicates |= {*hierarchy.properties, *get_hierarchy_predicates(hierarchy)}
        if SCHEMA in backend.named_graphs():
            predicates.update(PersistedSplit.read(backend.quads([SCHEMA])).excluded)
    labels = LabelReader(backend.schema, [] if ontology is None else [ontology])
    return labels.create_resolver(predicates, backend.prefixes, "predicate").resolve(name)


def get_hierarchy_predicates(hierarchy: Hierarchy) -> set[str]:
    """Return the predicates that may have stated `hierarchy`, which stores `skos:narrower` as its inverse."""
    predicates = {predicate for _, predicate, _ in hierarchy.statements}
    return predicates | {v.NARROWER} if v.BROADER in predicates else predicates
