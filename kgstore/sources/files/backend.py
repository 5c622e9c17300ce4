"""Implements `Backend` for parsed files, data frames and rdflib graphs, which are held in memory."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import polars as pl
import pyoxigraph as ox

from kgstore._utils.arrays import Ints
from kgstore._utils.progress import ProgressCallback
from kgstore.graphs.terms import Terms
from kgstore.graphs.traversal import Traversal
from kgstore.rdf.ntriples import SPO
from kgstore.schema.labels import Labels
from kgstore.sources import local_queries
from kgstore.sources.backend import Backend
from kgstore.sources.name_resolution import resolve_source_graphs
from kgstore.sources.terms import TermList, count_iris

from .quads import Quads


class TableBackend(Backend):
    """Quads in memory, as columns of term ids.

    Splitting works on those columns. Indexing them in a store takes three times as long as parsing, so
    it is deferred until the first SPARQL query.
    """

    is_thread_safe = True

    def __init__(self, location: str, quads: Quads, progress: ProgressCallback | None = None) -> None:
        super().__init__(location, progress)
        self._quads = quads
        self._labels: dict[frozenset[tuple[str, int]], Labels] = {}

    def restrict_to_graphs(self, graphs: Sequence[str]) -> None:
        """Restrict the backend to the named `graphs`. Call it before the first read."""
        self._quads = self._quads.filter_by_terms(g=resolve_source_graphs(self, graphs))
        self._labels.clear()

    def match(
        self, *, subjects: TermList = None, predicates: TermList = None, objects: TermList = None
    ) -> pl.DataFrame:
        return self._quads.filter_by_terms(p=predicates, s=subjects, o=objects).decode(*SPO)

    def named_graphs(self) -> list[str]:
        return self._quads.terms.text.gather(self._quads.ids["g"].drop_nulls().unique()).to_list()

    def quads(self, graphs: Sequence[str]) -> pl.DataFrame:
        return self._quads.filter_by_terms(g=graphs).decode()

    def match_quads(self, predicates: Sequence[str]) -> pl.DataFrame:
        return self._quads.filter_by_terms(p=predicates).decode().drop_nulls("g")

    def has_predicate(self, predicate: str) -> bool:
        return not self._quads.filter_by_terms(p=[predicate]).ids.is_empty()

    def find_used_predicates(self, predicates: Sequence[str]) -> set[str]:
        ids = self._quads.filter_by_terms(p=predicates).ids["p"].unique()
        return set(self._quads.terms.text.gather(ids))

    def read_labels(self, terms: pl.Series, ranks: Mapping[str, int]) -> Labels:
        return self.search_labels((), ranks).select_terms(terms)

    def search_labels(self, texts: Sequence[str], ranks: Mapping[str, int]) -> Labels:
        # `match` scans all quads, so all labels are indexed once and not once per batch.
        key = frozenset(ranks.items())
        if key not in self._labels:
            self._labels[key] = super().search_labels(texts, ranks)
        return self._labels[key]

    def predicate_counts(self) -> dict[str, int]:
        return count_iris(self._quads.terms.text.gather(self._quads.ids.unique(SPO)["p"]))

    def match_outside_named_graphs(self, limit: int) -> pl.DataFrame:
        ids = self._quads.ids
        outside = ids.filter(pl.col("g").is_null()).unique(maintain_order=True)
        if outside.height:
            outside = outside.join(ids.drop_nulls("g"), on=SPO, how="anti", maintain_order="left")
        return Quads(self._quads.terms, outside.head(limit)).decode(*SPO)

    def read_neighbourhood(self, roots: Sequence[str], traversal: Traversal) -> tuple[Terms, list[Ints]]:
        return self._quads.terms, [self._quads.ids[column].to_numpy() for column in SPO]

    @cached_property
    def _indexed_store(self) -> ox.Store:
        return local_queries.create_store(self._quads.iter_tables())
