"""SchemaReader: reads the schema triples of a source, and builds its hierarchy."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Protocol

import polars as pl

from kgstore.graphs.graphset import GraphSet
from kgstore.graphs.plain_names import NAMESPACE
from kgstore.rdf import ntriples
from kgstore.rdf import vocabulary as v
from kgstore.rdf.blank_nodes import is_blank_node
from kgstore.rdf.ntriples import SPO, bracket
from kgstore.schema import axioms
from kgstore.schema.exclusion import build_hierarchy, exclude_predicates
from kgstore.schema.hierarchy import Hierarchy
from kgstore.schema.labels import Labels
from kgstore.schema.owl_expressions import LIST_PREDICATES, OPERATORS
from kgstore.sources.terms import TermList

CLASS_KINDS = [*map(bracket, (*v.CLASS_KINDS, v.OWL + "Restriction", v.RDFS + "Datatype"))]
"""A blank node with one of these types is an anonymous class, and not an individual."""


class TripleSource(Protocol):
    """The source interface that a SchemaReader requires. `Backend` documents each member."""

    location: str
    declared_prefixes: dict[str, str]

    def match(
        self, *, subjects: TermList = None, predicates: TermList = None, objects: TermList = None
    ) -> pl.DataFrame: ...

    def has_predicate(self, predicate: str) -> bool: ...

    def find_used_predicates(self, predicates: Sequence[str]) -> set[str]: ...

    def read_labels(self, terms: pl.Series, ranks: Mapping[str, int]) -> Labels: ...

    def search_labels(self, texts: Sequence[str], ranks: Mapping[str, int]) -> Labels: ...

    def quads(self, graphs: Sequence[str]) -> pl.DataFrame: ...

    def match_quads(self, predicates: Sequence[str]) -> pl.DataFrame: ...


class SchemaReader:
    """Reads the schema of one source.

    imported: the triples of the ontologies that the source imports. Set it before the first read.
    """

    def __init__(self, source: TripleSource) -> None:
        self.source = source
        self.imported = ntriples.create_empty()
        self._alias_triples: dict[tuple[str, str], pl.DataFrame] = {}

    @cached_property
    def hierarchy(self) -> Hierarchy:
        return Hierarchy.from_triples(self._collect_schema_triples(ntriples.create_empty()))

    def get_hierarchy_without(self, excluded: Sequence[str]) -> Hierarchy:
        """Return the hierarchy, ignoring the triples with an `excluded` predicate."""
        return self.get_hierarchy_with(ntriples.create_empty(), excluded)

    def get_hierarchy_with(self, ontology: pl.DataFrame, excluded: Sequence[str] = ()) -> Hierarchy:
        """Return the hierarchy with the `ontology` triples added, ignoring the `excluded` predicates."""
        if ontology.is_empty() and not self._affects_hierarchy(excluded):
            return self.hierarchy
        return build_hierarchy(self._collect_schema_triples(ontology), excluded)

    def find_subclasses(self, iri: str, hierarchy: Hierarchy) -> list[str]:
        """Return the classes whose instances are instances of `iri`."""
        return hierarchy.without_broader.descendants(iri)

    def read_type_assertions(self, typing: Sequence[str] | None = None) -> pl.DataFrame:
        """Return the distinct rows of an instance `s` and its class `o`.

        typing: `rdf:type` and its aliases. The default is those that the source declares.
        """
        predicates = [*map(bracket, typing or self.hierarchy.typing_predicates)]
        return self.source.match(predicates=predicates).select("s", "o").unique()

    def find_instantiated_classes(self, typing: Sequence[str]) -> set[str]:
        """Return the IRIs of the classes that have an instance through one of the `typing` predicates."""
        return extract_iris(self.read_type_assertions(typing)["o"])

    def count_instances_by_class(self, classes: Sequence[str], hierarchy: Hierarchy) -> dict[str, int]:
        """Return for each of `classes` the number of graphs that it selects as `root_class`."""
        return self._count_instances(
            {iri: self.find_subclasses(iri, hierarchy) for iri in classes}, hierarchy.typing_predicates
        )

    def _count_instances(self, groups: Mapping[str, list[str]], typing: Sequence[str]) -> dict[str, int]:
        """Count the individuals that are instances of any class of each of `groups`."""
        typings = self.read_type_assertions(typing)
        anonymous = typings.filter(is_blank_node(pl.col("s")), pl.col("o").is_in(CLASS_KINDS))
        pairs = [(name, bracket(iri)) for name, group in groups.items() for iri in group]
        members = pl.DataFrame(pairs, {"group": pl.String, "o": pl.String}, orient="row")
        instances = typings.join(anonymous, on="s", how="anti").join(members, on="o")
        counts = instances.group_by("group").agg(pl.col("s").n_unique())
        return dict.fromkeys(groups, 0) | dict(counts.rows())

    def has_any_iri(self, iris: Sequence[str]) -> bool:
        """Return whether any of `iris` occurs in the source."""
        for batch in _iter_growing_batches([*map(bracket, iris)]):
            for position in ("subjects", "objects", "predicates"):
                if self.source.match(**{position: batch}).height:
                    return True
        return False

    def read_graph_links(self, graphs: Sequence[str], predicates: Sequence[str]) -> pl.DataFrame:
        """Return the quads of the named `graphs` that have one of `predicates`. Both arguments are terms."""
        return self.source.match_quads(predicates).filter(pl.col("g").is_in(graphs))

    def add_term_links(self, terms: Sequence[str], hierarchy: Hierarchy) -> Hierarchy:
        """Return `hierarchy` with the links of `terms`. For subclasses that cannot preload all links."""
        return hierarchy

    def add_linked_terms(self, graphs: GraphSet) -> GraphSet:
        """Return `graphs` with the links of their terms. For subclasses that cannot preload all links."""
        return graphs

    def add_alias_triples(self, triples: pl.DataFrame) -> pl.DataFrame:
        """Return `triples` plus the source's triples for each predicate alias that they declare."""
        visited: set[tuple[str, str]] = set()
        while pending := set(axioms.find_roles(triples)) - visited:
            visited |= pending
            for alias in pending - self._alias_triples.keys():
                self._alias_triples[alias] = self._read_alias(*alias)
            triples = pl.concat([triples, *(self._alias_triples[alias] for alias in sorted(pending))])
        return triples

    def _collect_schema_triples(self, ontology: pl.DataFrame) -> pl.DataFrame:
        parts = [self.standard_triples, self.imported.select(SPO), ontology.select(SPO)]
        return self.add_alias_triples(pl.concat(parts))

    def _affects_hierarchy(self, predicates: Sequence[str]) -> bool:
        if not predicates:
            return False
        if exclude_predicates(self.hierarchy, predicates) is not self.hierarchy:
            return True
        triples = self._collect_schema_triples(ntriples.create_empty())
        return triples.filter(axioms.has_predicate(predicates)).height > 0

    @cached_property
    def standard_triples(self) -> pl.DataFrame:
        """The source's triples of the standard schema predicates."""
        relations = (*axioms.SCHEMA_RELATIONS, *axioms.INSTANCE_RELATIONS, *OPERATORS)
        related = self._match(relations)
        has_lists = related.filter(axioms.has_predicate(OPERATORS)).height > 0
        lists = self._match(LIST_PREDICATES) if has_lists else ntriples.create_empty()
        return pl.concat(
            [related, lists, self._match([v.TYPE], axioms.DECLARATIONS), *self._infer_plain_roles()]
        )

    def _infer_plain_roles(self) -> Iterator[pl.DataFrame]:
        """Yield the roles for tables exported from Wikidata, whose names have no namespace: Q42, P31, Q5."""
        if NAMESPACE not in self.source.declared_prefixes.values():
            return
        for iri, role in axioms.WIKIDATA_ROLES.items():
            plain = iri.replace(v.WDT, NAMESPACE)
            objects = self._match([plain])["o"]
            if len(objects) and objects.str.contains(rf"^<{NAMESPACE}[QP]\d+>$").all():
                yield create_role_triple(plain, role)

    def _read_alias(self, iri: str, role: str) -> pl.DataFrame:
        """Read the triples that the hierarchy requires for `iri`, an alias of `role`."""
        if role != v.TYPE:
            return self._match([iri])
        return (
            create_role_triple(iri, role)
            if self.source.has_predicate(bracket(iri))
            else ntriples.create_empty()
        )

    def _match(self, predicates: Sequence[str], objects: TermList = None) -> pl.DataFrame:
        return self.source.match(
            predicates=[*map(bracket, predicates)], objects=objects and [*map(bracket, objects)]
        )


def create_role_triple(iri: str, role: str) -> pl.DataFrame:
    """Create the triple that declares `iri` an alias of `role`. It substitutes for the triples of `iri`."""
    return Hierarchy([(iri, v.ACTS_AS, role)]).to_triples()


def extract_iris(terms: pl.Series) -> set[str]:
    """Return the IRIs in the column `terms`."""
    return {term[1:-1] for term in terms.unique() if term.startswith("<") and not term.startswith("<<")}


def _iter_growing_batches(terms: Sequence[str]) -> Iterator[Sequence[str]]:
    """Yield batches of increasing size. They start small, because a matching term may have many triples."""
    start = 0
    size = 1
    while start < len(terms):
        yield terms[start : start + size]
        start += size
        size *= 4
