"""Defines `Backend`, the internal interface through which kgstore reads any kind of source."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import polars as pl
import pyoxigraph as ox

from kgstore._utils.arrays import Ints
from kgstore._utils.progress import ProgressCallback, ignore_progress
from kgstore.errors import UsageError
from kgstore.graphs import plain_names
from kgstore.graphs.annotations import AS_TRIPLE_TERM, REIFIES
from kgstore.graphs.neighbourhoods import NeighbourhoodExtractor
from kgstore.graphs.statements import STATEMENT_PREDICATE, STATEMENT_SUBJECT
from kgstore.graphs.terms import Terms
from kgstore.graphs.traversal import Traversal
from kgstore.messages import Function, Option
from kgstore.rdf import ntriples
from kgstore.rdf.blank_nodes import is_blank_node
from kgstore.rdf.names import generate_prefixes
from kgstore.rdf.ntriples import SPO, bracket
from kgstore.schema.hierarchy import Hierarchy
from kgstore.schema.label_predicates import INDIRECT, LITERAL_FORM
from kgstore.schema.labels import Labels

from . import local_queries
from .breadth_first import read_breadth_first
from .persisted_split import HOLDS, PersistedSplit
from .plan import Plan
from .schema.label_reader import LabelReader
from .schema.reader import SchemaReader
from .terms import TermList, count_iris


class Backend(ABC):
    """Reads one source. Terms are strings in N-Triples syntax.

    Only `match`, `named_graphs` and `quads` are abstract. The built-in kinds override the other methods with
    faster ones. Methods that `Source` also has are documented there.
    """

    is_thread_safe: ClassVar[bool] = False
    """Whether several threads may read concurrently."""
    has_stable_blank_nodes: ClassVar[bool] = True
    """Whether a blank node has the same label in every read."""
    ontology_reader: Callable[[str], pl.DataFrame] | None = None
    """Parses an ontology file. `kgstore.open` sets it, with its parsing options."""

    def __init__(self, location: str, progress: ProgressCallback | None = None) -> None:
        self.location = location
        self.progress: ProgressCallback = progress or ignore_progress
        self.declared_prefixes: dict[str, str] = {}

    # Triples and queries

    @abstractmethod
    def match(
        self, *, subjects: TermList = None, predicates: TermList = None, objects: TermList = None
    ) -> pl.DataFrame: ...

    @abstractmethod
    def named_graphs(self) -> list[str]: ...

    @abstractmethod
    def quads(self, graphs: Sequence[str]) -> pl.DataFrame: ...

    def class_counts(self) -> dict[str, int]:
        return count_iris(self.schema.read_type_assertions()["o"])

    def predicate_counts(self) -> dict[str, int]:
        return count_iris(self.match().unique()["p"])

    def query(
        self, text: str, *, limit: int | None = None, origin: str = "The query", vectors: Any = None
    ) -> pl.DataFrame:
        return local_queries.run_query(
            self._indexed_store, text, self.prefixes, limit, origin, vectors=vectors
        )

    def query_data(self, text: str, origin: str) -> pl.DataFrame:
        """Like `query`, but `GRAPH` patterns do not match a persisted split's copies of the data."""
        return self.query(text, origin=origin)

    def match_quads(self, predicates: Sequence[str]) -> pl.DataFrame:
        """Return the quads of all named graphs whose predicate is one of these terms."""
        return self.quads(self.named_graphs()).filter(pl.col("p").is_in(predicates))

    def match_outside_named_graphs(self, limit: int) -> pl.DataFrame:
        """Return at most `limit` triples of the default graph that are in no named graph."""
        return self.match().unique().join(self.quads(self.named_graphs()), on=SPO, how="anti").head(limit)

    def has_predicate(self, predicate: str) -> bool:
        """Whether any triple has this term as its predicate."""
        return not self.match(predicates=[predicate]).is_empty()

    def match_properties(self, subjects: pl.Series, predicates: Sequence[str]) -> pl.DataFrame:
        """Like `match`, for many `subjects` and few `predicates`."""
        return self.match(subjects=subjects.to_list(), predicates=predicates).select(SPO)

    def find_used_predicates(self, predicates: Sequence[str]) -> set[str]:
        """Return the terms of `predicates` that are the predicate of some triple, or a superset of them."""
        return set(predicates)

    # Schema and names

    def read_labels(self, terms: pl.Series, ranks: Mapping[str, int]) -> Labels:
        """Return the labels of the IRI `terms` that the predicates in `ranks` state."""
        triples = self.match_properties(terms, [*map(bracket, ranks)])
        nodes = triples.filter(
            pl.col("p").is_in([*map(bracket, INDIRECT)]), ~pl.col("o").str.contains('^"|^<<')
        )
        if nodes.height:
            forms = self.match_properties(nodes["o"].unique(), [bracket(LITERAL_FORM)])
            triples = pl.concat([triples, forms])
        return Labels.from_triples(triples, ranks)

    def search_labels(self, texts: Sequence[str], ranks: Mapping[str, int]) -> Labels:
        """Return a superset of the labels of the predicates in `ranks` that equal one of `texts`."""
        return Labels.from_triples(self.match(predicates=[*map(bracket, (*ranks, LITERAL_FORM))]), ranks)

    @cached_property
    def schema(self) -> SchemaReader:
        return SchemaReader(self)

    @cached_property
    def label_reader(self) -> LabelReader:
        """Reads the labels that the source itself states."""
        return LabelReader(self.schema)

    @property
    def hierarchy(self) -> Hierarchy:
        return self.schema.hierarchy

    @cached_property
    def prefixes(self) -> dict[str, str]:
        return generate_prefixes(self.declared_prefixes, self.hierarchy.classes | self.hierarchy.properties)

    @property
    def has_plain_names(self) -> bool:
        """Whether the data came from a table whose cells were not IRIs."""
        return plain_names.NAMESPACE in self.declared_prefixes.values()

    def has_plain_node(self, iri: str) -> bool:
        """Whether the IRI of a plain name occurs as a subject or an object."""
        return iri in self._plain_iris

    def read_ontologies(self, paths: Sequence[str]) -> pl.DataFrame:
        """Return the triples of ontology files, with each file's path in column `file`."""
        if not paths:
            return ntriples.create_empty()
        if self.ontology_reader is None:
            raise UsageError(
                t"{Option('ontology')} requires a source that was opened with {Function('open')}."
            )
        return pl.concat(map(self.ontology_reader, paths))

    # Traversal

    def read_neighbourhood(self, roots: Sequence[str], traversal: Traversal) -> tuple[Terms, list[Ints]]:
        """Return a superset of the triples in the graphs of `roots`, as a term table and columns of ids."""
        return Terms.encode(*read_breadth_first(self, roots, traversal, self.read_adjacent_triples))

    def read_adjacent_triples(self, nodes: Sequence[str], traversal: Traversal) -> pl.DataFrame:
        """Return the triples one hop from `nodes`, without those of their blank nodes and reifiers."""
        triples = self.match(subjects=nodes)
        if traversal.incoming:
            triples = pl.concat([triples, self.match(objects=nodes).filter(~traversal.is_typing)])
        return triples.filter(~pl.col("p").is_in([*map(bracket, traversal.exclude)]))

    def find_reifiers(self, triples: pl.DataFrame) -> set[str]:
        """Return the terms that reify one of `triples`."""
        if self._reifications.is_empty():
            return set()
        return set(self._reifications.join(triples.select(o=AS_TRIPLE_TERM), on="o", how="semi")["s"])

    def find_statements(self, triples: pl.DataFrame) -> set[str]:
        """Return the `rdf:Statement` nodes about the subjects of `triples`."""
        if triples.is_empty() or not self._has_statements:
            return set()
        subjects = triples["s"].unique().sort().to_list()
        nodes = set(self.match(predicates=[bracket(STATEMENT_SUBJECT)], objects=subjects)["s"])
        if not nodes:
            return nodes
        return set(self.match(subjects=sorted(nodes), predicates=[bracket(STATEMENT_PREDICATE)])["s"])

    def read_blank_node_triples(self) -> pl.DataFrame:
        """Return all triples whose subject or object is a blank node."""
        return self.match().filter(is_blank_node(pl.col("s")) | is_blank_node(pl.col("o")))

    def read_blank_node_closure(self, nodes: Sequence[str], traversal: Traversal) -> pl.DataFrame:
        """Return the triples of these blank nodes and of all blank nodes reachable from them."""
        triples = self.read_blank_node_triples()
        terms, columns = Terms.encode(*triples)
        start_ids = terms.find(list(nodes))
        start_ids = start_ids[start_ids >= 0]
        walker = NeighbourhoodExtractor(terms, columns, replace(traversal, hops=1))
        _, rows = walker.collect_triples(np.zeros_like(start_ids), start_ids, ["the blank nodes"])
        return triples[rows]

    def check_query_roots(self, roots: Sequence[str], origin: str) -> None:  # noqa: B027
        """Raise if the terms that the query `origin` selected cannot be looked up again."""

    # Persisted splits

    def has_persisted_split(self) -> bool:
        """Whether the source contains a split that `kgstore.split_into` wrote."""
        return self.has_predicate(HOLDS)

    def check_persisted_split(self, split: PersistedSplit) -> None:  # noqa: B027
        """Raise if `split` is stale relative to the source's other data. Only a store can detect that."""

    def get_excluded_predicates(self) -> list[str]:
        """Return the IRIs that were excluded when this source was itself split from a larger one."""
        return []

    # Consistency and resumption

    def get_fingerprint(self) -> str | None:
        """Return a string that is equal only for equal data, or None if that requires reading the data."""
        return None

    def read_consistently[T](self, read: Callable[[], T]) -> T:
        """Call `read`. A source that can change meanwhile verifies what was read, and retries or raises."""
        return read()

    def plan_consistently(self, create_plan: Callable[[], Plan]) -> Plan:
        """Call `create_plan`. A source that can change between batches sets the plan's `verify`."""
        return create_plan()

    @contextmanager
    def checkpoint_reads(self, directory: Path) -> Iterator[None]:
        """Within the block, a slow source saves its reads in `directory`, so that a rerun can resume."""
        yield

    def warn_of_repairs(self) -> None:  # noqa: B027
        """Report repaired IRIs. Called after graphs were read, since an endpoint finds them only then."""

    @cached_property
    def _plain_iris(self) -> frozenset[str]:
        triples = self.match()
        terms = pl.concat([triples["s"], triples["o"]]).unique()
        plain_terms = terms.filter(terms.str.starts_with("<" + plain_names.NAMESPACE))
        return frozenset(plain_terms.str.strip_chars("<>"))

    @cached_property
    def _has_statements(self) -> bool:
        return self.has_predicate(bracket(STATEMENT_PREDICATE))

    @cached_property
    def _reifications(self) -> pl.DataFrame:
        predicate = bracket(REIFIES)
        return (
            self.match(predicates=[predicate]) if self.has_predicate(predicate) else ntriples.create_empty()
        )

    @cached_property
    def _indexed_store(self) -> ox.Store:
        """An in-memory copy, for SPARQL."""
        named = self.quads(self.named_graphs())
        unnamed = self.match().join(named, on=SPO, how="anti")
        return local_queries.create_store([unnamed, named])
