"""SelectedSchema: builds the hierarchy for the graphs of one selection."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import polars as pl

from kgstore.graphs import schema_versions
from kgstore.graphs.graphset import GraphSet
from kgstore.graphs.selection import Selection
from kgstore.rdf.ntriples import SPO, bracket
from kgstore.schema.axioms import has_predicate
from kgstore.schema.exclusion import build_hierarchy, exclude_predicates
from kgstore.schema.hierarchy import Hierarchy, Statement

from .ontology_validation import check_shared_terms
from .reader import SchemaReader

GRAPHS_PER_READ = 2000


class SelectedSchema:
    """A source's schema with a selection's ontologies, and without its excluded predicates.

    selection: its excluded predicates must be full IRIs.
    ontology: the triples of its ontology files, with the file name in the column `file`.
    """

    def __init__(self, reader: SchemaReader, selection: Selection, ontology: pl.DataFrame) -> None:
        self._reader = reader
        self._selection = selection
        self._ontology = ontology.select(SPO)
        self._conflicts: schema_versions.EquivalenceConflicts | None = None
        self._linked_statements: set[Statement] = set()
        if ontology.height:
            files = ontology.partition_by("file", as_dict=True)
            check_shared_terms(reader, {str(name): triples for (name,), triples in files.items()})

    @cached_property
    def hierarchy(self) -> Hierarchy:
        """The hierarchy for graphs that are extracted from the whole source."""
        return self._reader.get_hierarchy_with(self._ontology, self._selection.exclude)

    @property
    def root_hierarchy(self) -> Hierarchy:
        """The hierarchy for finding roots. An excluded predicate changes the triples, but not the roots."""
        if self._selection.exclude and self._selection.root_class:
            return self._reader.get_hierarchy_with(self._ontology)
        return self.hierarchy

    @property
    def typing_predicates(self) -> tuple[str, ...]:
        """The IRIs of `rdf:type` and its aliases."""
        return self.hierarchy.typing_predicates

    def build_named_graph_hierarchy(self, terms: Sequence[str]) -> Hierarchy:
        """Build the hierarchy for the named graphs `terms`. Some may be versions with a separate schema."""
        return self._build_versioned_hierarchy(
            self._reader.read_graph_links(terms, self._linking_predicates), terms, self._read_quads
        )

    def build_graph_query_hierarchy(self, quads: pl.DataFrame) -> Hierarchy:
        """Build the hierarchy for the `quads` of a graph query. Some of its graphs may be versions."""
        quads = quads.filter(~has_predicate(self._selection.exclude))
        return self._build_versioned_hierarchy(
            quads.filter(pl.col("p").is_in(self._linking_predicates)),
            quads["g"].unique().to_list(),
            lambda graphs: [quads.filter(pl.col("g").is_in(graphs))],
        )

    def build_persisted_hierarchy(self, schema_triples: pl.DataFrame) -> Hierarchy:
        """Build the hierarchy for a persisted split, from the `schema_triples` of its schema graph."""
        excluded = self._selection.exclude
        hierarchy = exclude_predicates(Hierarchy.from_triples(schema_triples), excluded)
        if self._ontology.is_empty():
            return hierarchy
        return build_hierarchy(
            self._reader.add_alias_triples(pl.concat([hierarchy.to_triples(), self._ontology])), excluded
        )

    def add_linked_terms(self, graphs: GraphSet) -> GraphSet:
        """Return `graphs` with the schema links of their terms added to their hierarchy."""
        linked = self._reader.add_linked_terms(graphs)
        if linked.hierarchy is graphs.hierarchy:
            return linked
        self._linked_statements.update(linked.hierarchy.statements)
        return linked.with_context(hierarchy=self._filter_hierarchy(linked.hierarchy))

    def get_accumulated_hierarchy(self) -> Hierarchy | None:
        """Return the hierarchy of all graphs passed to `add_linked_terms`, or None if that added no links."""
        return (
            self._filter_hierarchy(Hierarchy().with_statements(self._linked_statements))
            if self._linked_statements
            else None
        )

    def _filter_hierarchy(self, hierarchy: Hierarchy) -> Hierarchy:
        return self._resolve_conflicts(exclude_predicates(hierarchy, self._selection.exclude))

    @property
    def _linking_predicates(self) -> list[str]:
        linking = schema_versions.get_linking_predicates(self.hierarchy)
        return [bracket(iri) for iri in linking if iri not in self._selection.exclude]

    def _build_versioned_hierarchy(
        self, links: pl.DataFrame, graphs: Sequence[str], read_quads: schema_versions.QuadReader
    ) -> Hierarchy:
        hierarchy = self.hierarchy
        excluded = self._selection.exclude
        if links.is_empty():
            return hierarchy
        linked = self._reader.add_term_links(links["s"].unique().to_list(), hierarchy)
        if linked is not hierarchy:
            hierarchy = exclude_predicates(linked, excluded)
        if not hierarchy.equivalence_groups:
            return hierarchy
        ontology_hierarchy = build_hierarchy(pl.concat([self._reader.imported, self._ontology]), excluded)
        self._conflicts = schema_versions.EquivalenceConflicts(
            hierarchy, links, graphs, read_quads, ontology_hierarchy
        )
        return self._resolve_conflicts(hierarchy)

    def _resolve_conflicts(self, hierarchy: Hierarchy) -> Hierarchy:
        if self._conflicts is None:
            return hierarchy
        return schema_versions.separate_groups(hierarchy, self._conflicts.disputed, self._conflicts.shared)

    def _read_quads(self, graphs: Sequence[str]) -> Iterator[pl.DataFrame]:
        is_excluded = has_predicate(self._selection.exclude)
        for start in range(0, len(graphs), GRAPHS_PER_READ):
            yield self._reader.source.quads(graphs[start : start + GRAPHS_PER_READ]).filter(~is_excluded)
