"""Implements `Backend` for an Oxigraph store."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import chain, product
from typing import Any

import polars as pl
import pyoxigraph as ox

from kgstore._utils.progress import ProgressCallback
from kgstore.errors import KgstoreError
from kgstore.graphs.annotations import REIFIES
from kgstore.graphs.plain_names import NAMESPACE
from kgstore.graphs.traversal import Traversal
from kgstore.messages import Function, Option
from kgstore.rdf import ntriples, templates
from kgstore.rdf.ntriples import SPO, bracket
from kgstore.rdf.vocabulary import BLANK, IMPORTS_GRAPH
from kgstore.sources import local_queries
from kgstore.sources.backend import Backend
from kgstore.sources.name_resolution import resolve_source_graphs
from kgstore.sources.persisted_split import SCHEMA, PersistedSplit
from kgstore.sources.schema.reader import SchemaReader
from kgstore.sources.terms import TermList, parse_node

from . import bulk_reader, staleness
from .locking import ReadLock

DEFAULT_GRAPH = "DEFAULT"
IMPORTS = bracket(IMPORTS_GRAPH)
"""The graph of the ontologies that loaded files import. They are schema, and not part of the data."""
MIN_TERMS_FOR_QUERY = 1000
MAX_GRAPHS_FOR_QUERY = 4


class StoreBackend(Backend):
    """An Oxigraph store, of which only the triples that a selection needs are read."""

    is_thread_safe = True
    file_fingerprint: str | None = None
    """Identifies the content of the store's files, if it was opened from disk for reading."""
    _size_bound = (0, 0)
    """The number of triples, and the limit up to which they were counted."""

    def __init__(self, location: str, store: ox.Store, progress: ProgressCallback | None = None) -> None:
        super().__init__(location, progress)
        self.store = store
        self.lock: ReadLock | None = None
        self.is_split_verified = False
        """Whether the persisted split is known to match the other data, so that the check can be skipped."""
        self._source_graphs: list[str] | None = None

    def restrict_to_graphs(self, graphs: Sequence[str]) -> None:
        """Restrict the backend to the named `graphs`. Call it before the first read."""
        self._source_graphs = resolve_source_graphs(self.create_uncached_view(), graphs)

    def match(
        self, *, subjects: TermList = None, predicates: TermList = None, objects: TermList = None
    ) -> pl.DataFrame:
        if predicates is None and (subjects is None) != (objects is None):
            column, terms = ("s", subjects) if objects is None else ("o", objects)
            if terms and len(terms) >= MIN_TERMS_FOR_QUERY and self._has_few_graphs:
                return self._read_by_query(column, terms)
        positions = (
            [None] if terms is None else map(parse_node, terms) for terms in (subjects, predicates, objects)
        )
        return self._filter_data(self.read_patterns(product(*positions)))

    def named_graphs(self) -> list[str]:
        # A graph that was cleared stays in the store's list.
        non_empty = (str(graph) for graph in self.store.named_graphs() if self._has_quads(graph))
        return self._source_graphs or [term for term in non_empty if term != IMPORTS]

    def quads(self, graphs: Sequence[str]) -> pl.DataFrame:
        return self._read_by_query("g", graphs) if len(graphs) > 1 else self._read_one_by_one("g", graphs)

    def match_quads(self, predicates: Sequence[str]) -> pl.DataFrame:
        quads = self.read_patterns((None, parse_node(predicate), None) for predicate in predicates)
        return quads.filter(pl.col("g").is_in(self.named_graphs()))

    def has_predicate(self, predicate: str) -> bool:
        return any(self.store.quads_for_pattern(None, parse_node(predicate), None))

    def find_used_predicates(self, predicates: Sequence[str]) -> set[str]:
        return set(filter(self.has_predicate, predicates))

    def match_properties(self, subjects: pl.Series, predicates: Sequence[str]) -> pl.DataFrame:
        if len(subjects) < MIN_TERMS_FOR_QUERY or not self._has_few_graphs:
            return super().match_properties(_filter_valid_nodes(subjects), predicates)
        is_iri = bulk_reader.is_safe_iri(subjects)
        iris = subjects.filter(is_iri)
        parts = [super().match_properties(subjects.filter(~is_iri), predicates)]
        with self._translate_errors():
            try:
                for predicate in map(parse_node, predicates):
                    parts += bulk_reader.read_objects(
                        self.store, iris, str(predicate), self._get_data_dataset()
                    )
            except SyntaxError:  # an IRI is invalid
                return super().match_properties(_filter_valid_nodes(subjects), predicates)
        return pl.concat(parts)

    def predicate_counts(self) -> dict[str, int]:
        with self._translate_errors():
            if self.file_fingerprint and self._data_graphs is None:
                return dict(bulk_reader.count_predicates_on_disk(self.store))
            return dict(bulk_reader.count_predicates(self.store, self._get_data_dataset()))

    def query_used_classes(self, typing: Sequence[str]) -> set[str]:
        """Return the classes that are objects of the `typing` predicates, without reading the instances."""
        query = templates.fill_values("source/classes.rq", (str(parse_node(bracket(iri))) for iri in typing))
        with self._translate_errors():
            rows: Any = self.store.query(query, **self._get_data_dataset())
            return {term.value for (term,) in rows if isinstance(term, ox.NamedNode)}

    def query(
        self, text: str, *, limit: int | None = None, origin: str = "The query", vectors: Any = None
    ) -> pl.DataFrame:
        return local_queries.run_query(
            self.store, text, self.prefixes, limit, origin, self._get_query_dataset(), vectors
        )

    def query_data(self, text: str, origin: str) -> pl.DataFrame:
        dataset = self._get_query_dataset()
        if self._data_graphs is not None:
            dataset["named_graphs"] = [
                parse_node(term) for term in self._data_graphs if term != DEFAULT_GRAPH
            ]
        return local_queries.run_query(self.store, text, self.prefixes, None, origin, dataset)

    def match_outside_named_graphs(self, limit: int) -> pl.DataFrame:
        if self._source_graphs:
            return ntriples.create_empty()
        query = templates.read_query("source/outside-named-graphs.rq")
        return local_queries.run_query(self.store, query, {}, limit, "The query for the default graph", {})

    def find_reifiers(self, triples: pl.DataFrame) -> set[str]:
        if not self.has_predicate(bracket(REIFIES)):
            return set()
        reifies = ox.NamedNode(REIFIES)
        patterns = ((None, reifies, quad.triple) for quad in ntriples.to_quads(triples))
        return set(self._filter_data(self.read_patterns(patterns))["s"])

    def read_blank_node_closure(self, nodes: Sequence[str], traversal: Traversal) -> pl.DataFrame:
        excluded = {ox.NamedNode(iri) for iri in traversal.exclude}
        pending = [parse_node(term) for term in nodes]
        visited = set(pending)
        closure = []
        while pending:
            blank_node = pending.pop()
            patterns: list[Sequence[Any]] = [(blank_node, None, None)]
            if traversal.incoming:
                patterns.append((None, None, blank_node))
            with self._translate_errors():
                quads = list(self._iter_quads(patterns))
            for quad in quads:
                if quad.predicate not in excluded:
                    closure.append(quad)
                    new_nodes = {node for node in (quad.subject, quad.object) if _is_blank(node)} - visited
                    visited |= new_nodes
                    pending += new_nodes
        return self._filter_data(ntriples.from_quads(closure))

    def read_patterns(self, patterns: Iterable[Sequence[Any]]) -> pl.DataFrame:
        """Return the quads that match any of `patterns` of Oxigraph terms. None is a wildcard."""
        with self._translate_errors():
            return ntriples.from_quads(self._iter_quads(patterns))

    @cached_property
    def schema(self) -> SchemaReader:
        reader = _StoreSchemaReader(self)
        reader.imported = self.quads([IMPORTS]).select(SPO)
        return reader

    @cached_property
    def split(self) -> PersistedSplit:
        """The store's persisted split. It has no members if there is none."""
        return PersistedSplit.read(self.quads([SCHEMA]))

    def get_excluded_predicates(self) -> list[str]:
        if self._data_graphs is not None and SCHEMA not in self._data_graphs:
            return []
        return [iri for iri in self.split.excluded if not self.has_predicate(bracket(iri))]

    def get_fingerprint(self) -> str | None:
        return self.file_fingerprint and f"{self.file_fingerprint} {self._source_graphs}"

    def has_plain_node(self, iri: str) -> bool:
        if not iri.startswith(NAMESPACE):
            return False
        term = parse_node(bracket(iri))
        graphs = (str(quad.graph_name) for quad in self._iter_quads([(term, None, None), (None, None, term)]))
        return any(self._data_graphs is None or graph in self._data_graphs for graph in graphs)

    def get_other_data(self) -> StoreBackend | None:
        """Return a view of the store without its persisted split, or None if that is empty."""
        graphs = self._list_other_graphs()
        if not graphs:
            return None
        return _GraphSubsetView(self, graphs if self.split.members or self._has_imports else None)

    def create_uncached_view(self) -> StoreBackend:
        """Return a backend for the store's current state, without this one's caches."""
        return _StoreView(self)

    def get_copies(self) -> list[str]:
        """Return the persisted graphs whose roots the store's other data also describes."""
        if self.split.record:
            return self.split.record.copies
        return staleness.find_described_members(self.get_other_data(), self.split)

    def check_persisted_split(self, split: PersistedSplit) -> None:
        if self.is_split_verified or split.record is None:
            return
        if not staleness.has_data_digest(self.get_other_data(), split, split.record.data_digest):
            if split.record.is_named_graphs:
                options = t"{Option('graphs')}"
            else:
                options = t"{Option('root_class')}, {Option('roots')} or {Option('graph_query')}"
            raise KgstoreError(
                t"The persisted split in {self.location} is stale: the data has changed since it was "
                t"written. Select graphs with {options}, or write a new split: {Function('split_into')} with "
                t"{Option('replace', True)}."
            )

    @cached_property
    def _data_graphs(self) -> list[str] | None:
        """The graphs to read, or None for all. Copies are omitted: they duplicate the data or are stale."""
        if self._source_graphs:
            return self._source_graphs
        copies = set(self.get_copies()) if self.split.members else set()
        if not copies and not self._has_imports:
            return None
        originals = [term for term in self.split.members if term not in copies]
        return [*self._list_other_graphs(), *originals, *([SCHEMA] if originals else [])]

    def _read_by_query(self, column: str, terms: Sequence[str]) -> pl.DataFrame:
        """Return the data triples with one of `terms` in `column` `s` or `o`, or the quads for `g`."""
        term_series = pl.Series(terms, dtype=pl.String)
        is_iri = bulk_reader.is_safe_iri(term_series)
        iris = term_series.filter(is_iri)
        other_rows = self._read_one_by_one(column, term_series.filter(~is_iri))
        with self._translate_errors():
            scan_threshold = (
                min(len(iris), bulk_reader.TERMS_PER_SCAN) * bulk_reader.TRIPLES_SCANNED_PER_LOOKUP
            )
            use_scan = column != "g" and self._is_smaller_than(scan_threshold)
            dataset = {} if column == "g" else self._get_data_dataset()
            try:
                return pl.concat(
                    [other_rows, *self._bulk_reader.read_rows(self.store, column, iris, dataset, use_scan)]
                )
            except SyntaxError:  # an IRI is invalid; the fallback raises an error that names it
                return self._read_one_by_one(column, terms)

    def _read_one_by_one(self, column: str, terms: Iterable[str]) -> pl.DataFrame:
        quads = self.read_patterns(
            [parse_node(term) if position == column else None for position in "spog"] for term in terms
        )
        return quads if column == "g" else self._filter_data(quads)

    def _is_smaller_than(self, triple_count: int) -> bool:
        """Whether the data has fewer than `triple_count` triples. The counting limit grows geometrically."""
        size, limit = self._size_bound
        if size == limit and limit < triple_count:
            limit = 2 * triple_count
            size = bulk_reader.count_up_to(self.store, limit, self._get_data_dataset())
            self._size_bound = (size, limit)
        return size < triple_count

    @cached_property
    def _bulk_reader(self) -> bulk_reader.BulkReader:
        return bulk_reader.BulkReader()

    @cached_property
    def _has_few_graphs(self) -> bool:
        """Whether a bulk query is efficient: it looks up each term in each graph that it lists."""
        return self._data_graphs is None or len(self._data_graphs) <= MAX_GRAPHS_FOR_QUERY

    def _get_data_dataset(self) -> dict[str, Any]:
        """Like `_get_query_dataset`, for a query that names no graph."""
        if self._data_graphs is None:
            return local_queries.ALL_GRAPHS if any(self.store.named_graphs()) else {}
        graphs = [
            ox.DefaultGraph() if term == DEFAULT_GRAPH else parse_node(term) for term in self._data_graphs
        ]
        return {"default_graph": graphs}

    def _iter_quads(self, patterns: Iterable[Sequence[Any]]) -> Iterator[ox.Quad]:
        return chain.from_iterable(self.store.quads_for_pattern(*pattern) for pattern in patterns)

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, RuntimeError) as error:
            raise KgstoreError(f"Cannot read {self.location}: {error}") from error

    def _filter_data(self, quads: pl.DataFrame) -> pl.DataFrame:
        """Return the triples of the `quads` that are in the store's data graphs."""
        if self._data_graphs is not None:
            quads = quads.filter(pl.col("g").fill_null(DEFAULT_GRAPH).is_in(self._data_graphs))
        return quads.select(SPO)

    def _list_other_graphs(self) -> list[str]:
        members = {*self.split.members, SCHEMA, IMPORTS}
        graphs = [*self.store.named_graphs(), ox.DefaultGraph()]
        return [str(graph) for graph in graphs if str(graph) not in members and self._has_quads(graph)]

    def _get_query_dataset(self) -> dict[str, Any]:
        """Return the arguments of `Store.query` that select the graphs visible to a query."""
        if self._data_graphs is None:
            return local_queries.ALL_GRAPHS
        hides_graphs = self._source_graphs or self._has_imports
        named_graphs = [parse_node(term) for term in self.named_graphs()] if hides_graphs else None
        return self._get_data_dataset() | {"named_graphs": named_graphs}

    @property
    def _has_imports(self) -> bool:
        return self._has_quads(parse_node(IMPORTS))

    def _has_quads(self, graph: Any) -> bool:
        return any(self.store.quads_for_pattern(None, None, None, graph))


def _filter_valid_nodes(terms: pl.Series) -> pl.Series:
    """Drop invalid IRIs. A store that another tool loaded can contain them, but cannot look them up."""
    valid_terms = []
    for term in terms:
        with suppress(KgstoreError):
            valid_terms.append(str(parse_node(term)))
    return pl.Series(valid_terms, dtype=pl.String)


def _is_blank(term: Any) -> bool:
    return isinstance(term, ox.BlankNode) or (isinstance(term, ox.NamedNode) and term.value.startswith(BLANK))


class _StoreSchemaReader(SchemaReader):
    source: StoreBackend

    def find_instantiated_classes(self, typing: Sequence[str]) -> set[str]:
        return self.source.query_used_classes(typing)


class _StoreView(StoreBackend):
    """Reads another backend's store. It holds no reference to that store, which would keep it locked."""

    def __init__(self, parent: StoreBackend) -> None:
        Backend.__init__(self, parent.location, parent.progress)
        self._parent = parent
        self._source_graphs = None
        self.declared_prefixes = parent.declared_prefixes

    @property
    def store(self) -> ox.Store:  # type: ignore[override]
        return self._parent.store


class _GraphSubsetView(_StoreView):
    """Reads some graphs of another backend's store, or all of them if `graphs` is None."""

    def __init__(self, parent: StoreBackend, graphs: list[str] | None) -> None:
        super().__init__(parent)
        self._source_graphs = graphs
        self._data_graphs = graphs

    def named_graphs(self) -> list[str]:
        return [term for term in super().named_graphs() if term != DEFAULT_GRAPH]
