"""Counts and reports the triples of a source that are in none of its graphs."""

import polars as pl

from kgstore._utils.formatting import format_count
from kgstore.errors import warn
from kgstore.graphs.graphset import GraphSet
from kgstore.messages import Option
from kgstore.rdf import vocabulary as v
from kgstore.rdf.blank_nodes import is_blank_node
from kgstore.rdf.fact_relations import FACT_RELATIONS
from kgstore.rdf.ntriples import SPO, bracket
from kgstore.schema.axioms import has_predicate
from kgstore.schema.hierarchy import Hierarchy
from kgstore.schema.label_predicates import LITERAL_FORM, STANDARD_RANKS

from .backend import Backend
from .persisted_labels import PERSISTED_LABEL
from .persisted_split import FORMAT, HOLDS, RECORD

SAMPLE_SIZE = 10_000
_SCHEMA_TERM = "^<(" + "|".join(map(pl.escape_regex, (v.RDFS, v.OWL, v.SKOS))) + ")"
_LIST_PREDICATES = [bracket(v.RDF + "first"), bracket(v.RDF + "rest")]
# These terms occur on individuals too, so they do not mark a subject as schema.
_NEUTRAL_TERMS = [
    *(bracket(v.RDFS + name) for name in ("label", "comment", "seeAlso")),
    *(bracket(v.OWL + name) for name in ("NamedIndividual", "Thing", "sameAs")),
    *(bracket(v.SKOS + name) for name in ("prefLabel", "altLabel")),
]


def count_triples_in_no_graph(backend: Backend, graphs: GraphSet | int) -> int:
    """Count the distinct triples of the source that are in none of `graphs`.

    graphs: a split, or its number of distinct triples if all of them occur in the source.
    """
    counts = backend.predicate_counts()
    total = sum(
        count for iri, count in counts.items() if bracket(iri) not in (FORMAT, HOLDS, RECORD, PERSISTED_LABEL)
    )
    if isinstance(graphs, int):
        return max(total - graphs, 0)
    covered = graphs.triples().select(SPO).unique()
    if graphs.selection.graph_query:  # a query can construct triples that are not in the source
        has_blank = pl.any_horizontal(pl.all().str.contains("<" + v.BLANK, literal=True))
        ground = covered.filter(~has_blank)
        stated = backend.match(subjects=ground["s"].unique().sort().to_list())
        blank_triples = covered.filter(has_blank, pl.col("p").is_in([*map(bracket, counts)]))
        covered = pl.concat([ground.join(stated, on=SPO, how="semi"), blank_triples])
    return max(total - covered.height, 0)


def warn_of_default_graph(backend: Backend, hierarchy: Hierarchy) -> None:
    """Warn if the default graph contains non-schema triples that are in no named graph."""
    uncovered = backend.match_outside_named_graphs(SAMPLE_SIZE)
    if uncovered.is_empty():
        return
    data = _drop_schema_triples(uncovered, hierarchy)
    if uncovered.height == SAMPLE_SIZE:  # the axioms of a subject may be outside the sample
        iri_triples = data.filter(~is_blank_node(pl.col("s")))
        described = backend.match(subjects=iri_triples["s"].unique().sort().to_list())
        data = iri_triples.join(_drop_schema_triples(described, hierarchy), on=SPO, how="semi")
    if data.height:
        count_text = ("at least " if uncovered.height == SAMPLE_SIZE else "") + format_count(
            data.height, "triple"
        )
        warn(
            t"The default graph of {backend.location} contains {count_text} outside the schema and the named "
            t"graphs, such as one about {data['s'].min()!s}. To include them, select graphs with "
            t"{Option('root_class')} or {Option('graph_query')}."
        )


def _drop_schema_triples(triples: pl.DataFrame, hierarchy: Hierarchy) -> pl.DataFrame:
    term = pl.when(pl.col("p") == bracket(v.TYPE)).then("o").otherwise("p")
    is_axiom = (term.str.contains(_SCHEMA_TERM) & ~term.is_in(_NEUTRAL_TERMS)) | term.is_in(_LIST_PREDICATES)
    is_axiom |= term.is_in([bracket(iri) for iri, role in hierarchy.roles if role != v.TYPE])
    is_axiom |= has_predicate(FACT_RELATIONS)
    schema_terms = [*map(bracket, hierarchy.classes | hierarchy.properties)]
    is_schema = is_axiom.any().over("s") | pl.col("s").is_in(schema_terms) | (term == bracket(v.SAME_AS))
    return triples.filter(~is_schema).filter(~has_predicate([*STANDARD_RANKS, LITERAL_FORM]))
