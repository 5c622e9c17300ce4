"""Rejects an ontology that shares no term with the data."""

import polars as pl

from kgstore.errors import UsageError, format_list
from kgstore.messages import Message, Option
from kgstore.rdf import vocabulary as v
from kgstore.rdf.ntriples import is_iri, unbracket

from .reader import SchemaReader

_OTHER_SCHEME = {"http": "https", "https": "http"}


def check_shared_terms(reader: SchemaReader, ontologies: dict[str, pl.DataFrame]) -> None:
    """Raise UsageError unless each ontology shares a term with the data, or with an ontology that does.

    ontologies: the triples of each ontology, by file name.
    """
    unlinked = {name: _collect_iris(triples) for name, triples in ontologies.items()}
    linked = _collect_iris(reader.imported) | reader.hierarchy.classes | reader.hierarchy.properties
    for name in list(unlinked):
        if not linked.isdisjoint(unlinked[name]) or reader.has_any_iri(sorted(unlinked[name])):
            linked |= unlinked.pop(name)
    while connected := [name for name, terms in unlinked.items() if not linked.isdisjoint(terms)]:
        linked = linked.union(*map(unlinked.pop, connected))
    if unlinked:
        name, terms = next(iter(unlinked.items()))
        hint = _create_hint(reader, sorted(terms))
        raise UsageError(t"The ontology {name} shares no term with {reader.source.location}. {hint}")


def _collect_iris(triples: pl.DataFrame) -> set[str]:
    ends = pl.concat([triples.select(term="s"), triples.select(term="o")]).unique()
    iris = ends.filter(is_iri(pl.col("term"))).select(unbracket(pl.col("term"))).to_series()
    return {iri for iri in iris if not iri.startswith((*v.BUILT_IN, v.SKOS))}


def _create_hint(reader: SchemaReader, terms: list[str]) -> str:
    for scheme, other_scheme in _OTHER_SCHEME.items():
        iris = [iri for iri in terms if iri.startswith(scheme + ":")]
        if reader.has_any_iri([other_scheme + iri.removeprefix(scheme) for iri in iris]):
            return (
                f"Its IRIs start with {scheme}://, as in {iris[0]}, but those of the data start with "
                f"{other_scheme}://. Use the {other_scheme} version of the ontology, "
                "or change the IRIs of one of the two."
            )
    examples = f"It describes {format_list(terms, 3)}. " if terms else ""
    return Message(t"{examples}Check its namespace, or remove it from {Option('ontology')}.")
