"""Reads the schema of an endpoint, which is too large for fetching all links between its terms."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import polars as pl

from kgstore._utils.progress import ProgressCallback
from kgstore.errors import warn
from kgstore.graphs.graphset import GraphSet
from kgstore.messages import Option
from kgstore.rdf import ntriples
from kgstore.rdf import vocabulary as v
from kgstore.rdf.blank_nodes import is_blank_node
from kgstore.rdf.fact_relations import EXACT_MATCH
from kgstore.rdf.ntriples import SPO, bracket
from kgstore.schema import axioms
from kgstore.schema.hierarchy import Hierarchy
from kgstore.schema.owl_expressions import OPERATORS
from kgstore.sources.schema.reader import (
    CLASS_KINDS,
    SchemaReader,
    TripleSource,
    create_role_triple,
    extract_iris,
)
from kgstore.sources.terms import TermList

from .batch_fetch import BATCH_SIZE, SPOG, BatchFetcher
from .client import EndpointError
from .dataset import Dataset
from .paging import Pager
from .results import extract_counts
from .selects import Select, validate_terms

# A predicate with more triples than this, such as P279 in all of Wikidata, is read only around the graphs.
MAX_ALIAS_TRIPLES = 200_000


class EndpointSchemaReader(SchemaReader):
    """Reads classes and properties. Links between other terms are added to the graphs with those terms."""

    def __init__(
        self,
        source: TripleSource,
        pager: Pager,
        dataset: Dataset,
        fetcher: BatchFetcher,
        progress: ProgressCallback,
    ) -> None:
        super().__init__(source)
        self._pager = pager
        self._dataset = dataset
        self._fetcher = fetcher
        self._progress = progress
        self._deferred_predicates: set[str] = set()
        """The aliases of standard predicates that have too many triples to be read in advance."""

    def fetch_class_counts(self, typing: Sequence[str] | None = None) -> pl.DataFrame:
        """Fetch each `class` in use, with the `count` of its direct instances.

        typing: the predicates that act as rdf:type; by default, those of the hierarchy.
        """
        predicates = validate_terms([*map(bracket, typing or self.hierarchy.typing_predicates)])
        return self._pager.fetch_all(
            self._dataset.build_select("classes", typing=predicates), ["class", "count"]
        )

    def find_instantiated_classes(self, typing: Sequence[str]) -> set[str]:
        return extract_iris(self.fetch_class_counts(typing)["class"])

    def _count_instances(self, groups: Mapping[str, list[str]], typing: Sequence[str]) -> dict[str, int]:
        """Count on the server. A group with one class in use needs no separate query."""
        direct_counts = extract_counts(self.fetch_class_counts(typing), "class")
        counts = {}
        for name, group in groups.items():
            used_classes = [bracket(iri) for iri in group if iri in direct_counts]
            if len(used_classes) > 1 or set(used_classes) & set(CLASS_KINDS):
                terms = {
                    "classes": validate_terms(used_classes),
                    "typing": validate_terms([*map(bracket, typing)]),
                }
                query = self._dataset.build_select("instances", class_kinds=CLASS_KINDS, **terms)
                counts[name] = self._pager.fetch_integer(query)
            else:
                counts[name] = sum(direct_counts.get(iri, 0) for iri in group)
        return counts

    def has_any_iri(self, iris: Sequence[str]) -> bool:
        return any(
            self._pager.has_rows(
                self._dataset.build_select("any-triple-with", position=position, terms=validate_terms(batch))
            )
            for batch in _split_batches([*map(bracket, iris)])
            for position in ("?s", "?o", "?p")
        )

    def fetch_quads(self, predicates: Sequence[str]) -> pl.DataFrame:
        return self.read_graph_links(self._dataset.fetch_named_graphs(), predicates)

    def read_graph_links(self, graphs: Sequence[str], predicates: Sequence[str]) -> pl.DataFrame:
        parts = [pl.DataFrame(schema=dict.fromkeys(SPOG, pl.String))]
        if self._has_triples(predicates):
            for batch in _split_batches([term for term in graphs if term.startswith("<")]):
                query = Select.from_template(
                    "quads-with", graphs=validate_terms(batch), predicates=validate_terms(predicates)
                )
                parts.append(self._pager.fetch_all(query, SPOG))
        return pl.concat(parts)

    def add_term_links(self, terms: Sequence[str], hierarchy: Hierarchy) -> Hierarchy:
        schema = map(bracket, hierarchy.classes | hierarchy.properties | hierarchy.related_terms)
        iris = [term for term in (*terms, *schema) if term.startswith("<")]
        return hierarchy.with_statements(
            self._fetch_links(iris, hierarchy, [v.BROADER, v.SUBCLASS], [v.NARROWER])
        )

    def add_linked_terms(self, graphs: GraphSet) -> GraphSet:
        terms = graphs.terms
        node_terms = terms.text.filter(~(terms.is_value | terms.is_blank)).to_list()
        return graphs.with_context(hierarchy=self.add_term_links(node_terms, graphs.hierarchy))

    def find_subclasses(self, iri: str, hierarchy: Hierarchy) -> list[str]:
        result: list[str] = []
        while len(descendants := super().find_subclasses(iri, hierarchy)) > len(result):
            result = descendants
            hierarchy = hierarchy.with_statements(
                self._fetch_links(map(bracket, descendants), hierarchy, [], [v.SUBCLASS])
            )
        return result

    @cached_property
    def standard_triples(self) -> pl.DataFrame:
        """The schema triples, without `INSTANCE_RELATIONS`, which can be most of a large KG."""
        self._progress("Pulling the schema", 0, None)
        related = self._match(axioms.SCHEMA_RELATIONS)
        has_inverse = related.filter(axioms.has_predicate([v.INVERSE]), is_blank_node(pl.col("s"))).height > 0
        has_expressions = has_inverse or self._has_triples([*map(bracket, OPERATORS)])
        return pl.concat(
            [
                related.filter(~is_blank_node(pl.col("s")), ~is_blank_node(pl.col("o"))),
                self._fetch_expressions() if has_expressions else ntriples.create_empty(),
                self._match([v.TYPE], axioms.DECLARATIONS),
            ]
        )

    def _fetch_expressions(self) -> pl.DataFrame:
        try:
            return self._pager.fetch_all(
                self._dataset.build_select("expressions"), SPO, join_blank_nodes=True
            )
        except EndpointError as error:
            warn(
                t"Omitted the intersections and unions of classes; pass them with "
                t"{Option('ontology')}. {error}"
            )
            return ntriples.create_empty()

    def _read_alias(self, iri: str, role: str) -> pl.DataFrame:
        if role not in (v.TYPE, v.SUBPROPERTY):
            sample = self._dataset.build_select(
                "some-triples", predicates=validate_terms([bracket(iri)]), limit=MAX_ALIAS_TRIPLES + 1
            )
            count = self._pager.fetch_integer(sample.wrap_in("count"))
            if count > MAX_ALIAS_TRIPLES:
                self._deferred_predicates.add(iri)
                return create_role_triple(iri, role)
            if not count:
                return ntriples.create_empty()
        return super()._read_alias(iri, role)

    def _match(self, predicates: Sequence[str], objects: TermList = None) -> pl.DataFrame:
        return self._fetcher.fetch_triples(
            None, [*map(bracket, predicates)], objects and [*map(bracket, objects)]
        )

    def _has_triples(self, predicates: Sequence[str]) -> bool:
        return self._pager.has_rows(
            self._dataset.build_select("some-triples", predicates=validate_terms(predicates), limit=1)
        )

    @cached_property
    def _link_predicates(self) -> set[str]:
        return {iri for iri in axioms.INSTANCE_RELATIONS if self.source.has_predicate(bracket(iri))}

    def _fetch_links(
        self, terms: Iterable[str], hierarchy: Hierarchy, forward: Sequence[str], backward: Sequence[str]
    ) -> list[axioms.Statement]:
        """Fetch the links reachable from `terms` along `forward`, against `backward` and by equality."""
        deferred = [(iri, role) for iri, role in hierarchy.roles if iri in self._deferred_predicates]
        unread_predicates = [*deferred, *((iri, iri) for iri in self._link_predicates)]
        outgoing, incoming = (
            sorted(
                {bracket(iri) for iri, role in unread_predicates if role in (*roles, v.SAME_AS, EXACT_MATCH)}
            )
            for roles in (forward, backward)
        )
        roles = [create_role_triple(iri, role) for iri, role in deferred]
        statements: list[axioms.Statement] = []
        frontier = set(terms) if outgoing or incoming else set()
        visited = frontier
        while frontier:
            nodes = sorted(frontier)
            links = [
                self._fetcher.fetch_triples(nodes, outgoing),
                self._fetcher.fetch_triples(None, incoming, nodes),
            ]
            result = Hierarchy.from_triples(pl.concat([*links, *roles]))
            statements += result.statements
            matches = {term for s, p, o in result.statements if p == EXACT_MATCH for term in (s, o)}
            frontier = set(map(bracket, result.related_terms | matches)) - visited
            visited = visited | frontier
        return statements


def _split_batches(terms: Sequence[str]) -> list[Sequence[str]]:
    return [terms[start : start + BATCH_SIZE] for start in range(0, len(terms), BATCH_SIZE)]
