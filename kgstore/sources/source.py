"""Defines `Source`: the public interface of a knowledge graph, and the base class of plug-in sources."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from kgstore._utils.progress import ProgressCallback
from kgstore.errors import UsageError
from kgstore.graphs.graphset import GraphSet
from kgstore.graphs.selection import Selection
from kgstore.messages import Option
from kgstore.rdf.names import generate_prefixes
from kgstore.rdf.vocabulary import SCHEMA_GRAPH
from kgstore.schema.hierarchy import Hierarchy
from kgstore.schema.labels import Labels

from . import coverage
from .backend import Backend
from .planner import create_plan, read_batch, read_graphs
from .terms import TermList


class Source(ABC):
    """A read-only knowledge graph. Get one from `kgstore.open`.

    A new kind of source implements `match`, `named_graphs` and `quads`; see `kgstore.register_source`. It
    may override `query`, `class_counts`, `predicate_counts` and `prefixes`. Terms use N-Triples syntax.

    location: the name of the source in messages.
    progress: as for `open`.
    """

    def __init__(self, location: str, progress: ProgressCallback | None = None) -> None:
        self.location = location
        self._source_backend: Backend = _PluginBackend(self, progress)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.location!r})"

    @abstractmethod
    def match(
        self, *, subjects: TermList = None, predicates: TermList = None, objects: TermList = None
    ) -> pl.DataFrame:
        """Return columns `s`, `p` and `o` of the matching triples of all graphs, possibly with duplicates.

        subjects, predicates, objects: the terms to accept in that position, or None for any.
        """

    @abstractmethod
    def named_graphs(self) -> list[str]:
        """Return the terms that name a non-empty graph."""

    @abstractmethod
    def quads(self, graphs: Sequence[str]) -> pl.DataFrame:
        """Return columns `s`, `p`, `o` and `g` of the quads in these named graphs."""

    def split(self, selection: Selection | None = None, /, **options: Any) -> GraphSet:
        """Read the graphs of a selection.

        selection: a `Selection`; by default, each named graph is one graph.
        options: fields of a Selection, such as `root_class` and `depth`, which override those of `selection`.
        """
        return read_graphs(self._source_backend, Selection.from_options(selection, options))

    def batches(
        self, selection: Selection | None = None, /, *, size: int = 1000, **options: Any
    ) -> Iterator[GraphSet]:
        """Read the graphs of `split`, in the same order, one batch at a time.

        The Skolem IRIs of blank nodes are valid within one batch only. Where blank nodes are roots or name
        graphs, those IRIs determine the order, so all graphs are read before the first batch is returned.

        selection, options: as for `split`.
        size: the maximum number of graphs in a batch.
        """
        if not isinstance(size, int | np.integer) or size < 1:
            raise UsageError(t"The batch size, {Option('size')}, must be an integer >= 1; got {size!r}.")
        plan = create_plan(self._source_backend, Selection.from_options(selection, options))
        starts = range(0, len(plan.terms), size)
        return (read_batch(self._source_backend, plan, plan.terms[start : start + size]) for start in starts)

    def triples_in_no_graph(self, graphs: GraphSet) -> int:
        """Count the source's triples, including its schema, that are in none of `graphs`.

        This counts all triples of the source, which is slow for a large store or endpoint.

        graphs: a split of this source.
        """
        return coverage.count_triples_in_no_graph(self._source_backend, graphs)

    def graph_names(self) -> list[str]:
        """Return the IRIs of the named graphs, sorted."""
        return sorted({term.strip("<>") for term in self.named_graphs()} - {SCHEMA_GRAPH})

    @property
    def hierarchy(self) -> Hierarchy:
        """The classes, properties and concepts of the source, with their parents and equivalents."""
        return self._source_backend.hierarchy

    def read_labels(self, iris: Iterable[str]) -> Labels:
        """Read the labels of terms. `GraphSet.labels` already has those of the terms that its graphs use.

        iris: IRIs, with or without angle brackets. Other terms are ignored.
        """
        return self._source_backend.label_reader.read_labels([iris] if isinstance(iris, str) else iris)

    @cached_property
    def prefixes(self) -> dict[str, str]:
        """The standard prefixes, the declared ones, and generated ones for the schema's other namespaces."""
        return generate_prefixes({}, self.hierarchy.classes | self.hierarchy.properties)

    # These call the implementations of `Backend` itself, because `_PluginBackend` delegates to this class.

    def query(
        self, text: str, *, limit: int | None = None, origin: str = "The query", vectors: Any = None
    ) -> pl.DataFrame:
        """Run a SPARQL query over all graphs. The source's prefixes need no declaration.

        SELECT returns a column of terms for each variable, CONSTRUCT and DESCRIBE return `s`, `p` and `o`,
        and ASK returns one row in a column `ask`.

        text: the query.
        limit: the maximum number of rows.
        origin: the name of the query in error messages, such as its file.
        vectors: an Embedding, which defines the function `kg:distance(?a, ?b)`.
        """
        return Backend.query(self._source_backend, text, limit=limit, origin=origin, vectors=vectors)

    def class_counts(self) -> dict[str, int]:
        """Return the number of direct instances of each class in use, by IRI."""
        return Backend.class_counts(self._source_backend)

    def predicate_counts(self) -> dict[str, int]:
        """Return the number of triples of each predicate in use, by IRI."""
        return Backend.predicate_counts(self._source_backend)


def get_backend(source: Source) -> Backend:
    """Return the internal interface of a source, for kgstore's other packages."""
    return source._source_backend


class _Delegate:
    """Forwards the methods that `Source` and `Backend` have in common to `_target`."""

    _target: Source | Backend

    def match(
        self, *, subjects: TermList = None, predicates: TermList = None, objects: TermList = None
    ) -> pl.DataFrame:
        return self._target.match(subjects=subjects, predicates=predicates, objects=objects)

    def named_graphs(self) -> list[str]:
        return self._target.named_graphs()

    def quads(self, graphs: Sequence[str]) -> pl.DataFrame:
        return self._target.quads(graphs)

    def query(
        self, text: str, *, limit: int | None = None, origin: str = "The query", vectors: Any = None
    ) -> pl.DataFrame:
        return self._target.query(text, limit=limit, origin=origin, vectors=vectors)

    def class_counts(self) -> dict[str, int]:
        return self._target.class_counts()

    def predicate_counts(self) -> dict[str, int]:
        return self._target.predicate_counts()

    @property
    def prefixes(self) -> dict[str, str]:
        return self._target.prefixes


class BuiltInSource(_Delegate, Source):
    """Adapts the `Backend` of a built-in kind of source to `Source`."""

    def __init__(self, backend: Backend) -> None:
        self.location = backend.location
        self._source_backend = backend
        self._target = backend


class _PluginBackend(_Delegate, Backend):
    """Adapts a plug-in's `Source` to `Backend`."""

    def __init__(self, source: Source, progress: ProgressCallback | None) -> None:
        super().__init__(source.location, progress)
        self._target = source
