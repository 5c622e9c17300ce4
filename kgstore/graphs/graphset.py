"""GraphSet: an ordered collection of RDF graphs in columnar form, and the input of every embedder."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl

from kgstore._utils.arrays import Bools, Ints, compute_offsets, expand_groups, find_unique
from kgstore._utils.hashing import Hashes, combine_hashes, hash_each, hash_multisets, hash_text
from kgstore.rdf import vocabulary as v
from kgstore.rdf.names import Resolver, shorten
from kgstore.rdf.ntriples import SPO
from kgstore.schema.hierarchy import Hierarchy
from kgstore.schema.label_predicates import find_label_predicates
from kgstore.schema.labels import Labels

from . import conversion, schema_versions
from .labelled_terms import extract_blank_labels, find_graph_labels, hash_term_labels, list_labelled_terms
from .selection import Selection
from .size_statistics import compute_size_statistics
from .skolemization import has_blank_nodes, skolemize
from .terms import Terms
from .views import LabelledGraphs, Nodes

ANONYMOUS = hash_text("[]")


@dataclass(frozen=True, eq=False, repr=False)
class GraphSet:
    """Graphs in a fixed order, as columns of term ids sorted by graph, subject, predicate and object.

    Indexing by integer, slice, mask, name or a list of those returns another GraphSet.

    names: the IRI of each graph.
    s, p, o: indices into `terms`. Graph `i` has the rows `offsets[i]:offsets[i + 1]`.
    hierarchy, prefixes: those of the source.
    selection: the options that selected the graphs from the source, with excluded predicates as full IRIs.
    labels: the labels of the graph names, the terms and their ancestors. A slice shares the whole table.
    """

    names: tuple[str, ...]
    offsets: Ints
    s: Ints
    p: Ints
    o: Ints
    terms: Terms
    hierarchy: Hierarchy = field(default_factory=Hierarchy)
    prefixes: Mapping[str, str] = field(default_factory=lambda: v.PREFIXES)
    selection: Selection = field(default_factory=Selection)
    labels: Labels = field(default_factory=Labels)

    @classmethod
    def from_ids(cls, names: Sequence[str], terms: Terms, rows: Sequence[Ints], **context: Any) -> GraphSet:
        """Build from `rows`: columns of graph indices and term ids, in any order and with duplicates."""
        columns = zip(("g", *SPO), rows, strict=True)
        table = pl.DataFrame({name: np.asarray(ids, np.int32) for name, ids in columns}).sort("g", *SPO)
        table = table.filter(pl.any_horizontal(pl.all().ne_missing(pl.all().shift())))
        graph, s, p, o = (column.to_numpy() for column in table)
        offsets = compute_offsets(np.bincount(graph, minlength=len(names)))
        graphs = cls(tuple(names), offsets, s, p, o, terms, **context)._drop_unused_terms()
        if not has_blank_nodes(names, graphs.terms):
            return graphs
        return cls.from_ids(*skolemize(names, graphs.terms, [graph, graphs.s, graphs.p, graphs.o]), **context)

    @classmethod
    def from_table(cls, names: Sequence[str], graph: Ints, triples: pl.DataFrame, **context: Any) -> GraphSet:
        """Build from a table of `triples` (see `ntriples`) and the `graph` index of each row."""
        terms, ids = Terms.encode(*triples.select(SPO))
        return cls.from_ids(names, terms, [graph, *ids], **context)

    @classmethod
    def from_tables(cls, names: Sequence[str], tables: Sequence[pl.DataFrame], **context: Any) -> GraphSet:
        """Build from one table of triples per graph."""
        return cls.from_table(names, *conversion.stack_tables(names, tables), **context)

    @classmethod
    def from_rdflib(
        cls, graphs: Any, names: Sequence[str] | None = None, *, ontology: Any = None
    ) -> GraphSet:
        """Convert a list of rdflib graphs, a dict of them by name, or the named graphs of a Dataset.

        names: the IRI of each graph of a list.
        ontology: an rdflib graph with additional schema triples.
        """
        return cls._from_converted(conversion.from_rdflib(graphs, names, ontology))

    @classmethod
    def from_pyg(cls, graphs: Iterable[Any]) -> GraphSet:
        """Convert PyG `Data` objects: those of `to_pyg`, or any with `edge_index` and discrete labels."""
        return cls._from_converted(conversion.from_pyg(graphs))

    @classmethod
    def from_frame(cls, frame: Any) -> GraphSet:
        """Convert a Polars or pandas frame with the columns `graph`, `s`, `p` and `o`, as in `triples`."""
        return cls._from_converted(conversion.from_frame(frame))

    @classmethod
    def _from_converted(cls, converted: conversion.ConversionResult) -> GraphSet:
        names, graph, triples, hierarchy, prefixes, schema = converted
        quads = triples.with_columns(g=pl.Series(names, dtype=pl.String).gather(graph))
        hierarchy = schema_versions.reconcile_hierarchy(hierarchy, quads)
        graphs = cls.from_table(names, graph, triples, hierarchy=hierarchy, prefixes=prefixes)
        stated = pl.concat(table.select(SPO) for table in (triples, *schema))
        ranks = find_label_predicates(stated)
        labels = Labels.from_triples(stated, ranks).select_terms(
            list_labelled_terms(graphs.names, graphs.terms, hierarchy)
        )
        blank_labels = extract_blank_labels(graphs.terms, [graphs.s, graphs.p, graphs.o], ranks)
        return graphs.with_context(labels=Labels.concat([labels, blank_labels]))

    @classmethod
    def concat(cls, parts: Sequence[GraphSet]) -> GraphSet:
        """Concatenate the graphs of `parts`, in order, with the union of their hierarchies.

        Terms that are distinct in one part do not become equivalent; they get a common parent.
        """
        first = parts[0]
        if len(parts) == 1:
            return first
        terms, new_ids = Terms.encode(*(part.terms.text for part in parts))
        s, p, o = (
            np.concatenate([ids[getattr(part, column)] for part, ids in zip(parts, new_ids, strict=True)])
            for column in SPO
        )
        names = tuple(name for part in parts for name in part.names)
        offsets = compute_offsets(np.concatenate([part.sizes for part in parts]))
        hierarchy = schema_versions.merge_hierarchies([(part.hierarchy, part.terms) for part in parts])
        prefixes = {prefix: iri for part in reversed(parts) for prefix, iri in part.prefixes.items()}
        labels = Labels.concat([part.labels for part in parts])
        return cls(names, offsets, s, p, o, terms, hierarchy, prefixes, first.selection, labels)

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[GraphSet]:
        return (self[index] for index in range(len(self)))

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and bool(self.resolver.find_candidates(name))

    def __getitem__(self, key: Any) -> GraphSet:
        if (
            isinstance(key, tuple) and key[-1:] and key[-1] is Ellipsis
        ):  # scikit-learn indexes with [rows, ...]
            key = key[0]
        indices = np.arange(*key.indices(len(self))) if isinstance(key, slice) else self._resolve_indices(key)
        rows = expand_groups(self.offsets, indices)[1]
        names = tuple(self.names[index] for index in indices.tolist())
        offsets = compute_offsets(self.sizes[indices])
        return replace(self, names=names, offsets=offsets, **self._select_columns(rows))._drop_unused_terms()

    def __repr__(self) -> str:
        return f"GraphSet({len(self):,} graphs, {len(self.s):,} triples, {self.hierarchy!r})"

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def _repr_html_(self) -> str:
        return f"<p>{self!r}</p>" + pl.DataFrame({"graph": self.names, "triples": self.sizes})._repr_html_()

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)

    @property
    def entity_labels(self) -> Literal["iri", "type"]:
        return self.selection.entity_labels

    @property
    def context(self) -> dict[str, Any]:
        """The keyword arguments that a GraphSet derived from this one inherits."""
        return {name: getattr(self, name) for name in ("hierarchy", "prefixes", "selection", "labels")}

    @cached_property
    def sizes(self) -> Ints:
        """The number of triples in each graph."""
        return np.diff(self.offsets)

    @cached_property
    def graph(self) -> Ints:
        """The graph index of each triple."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @cached_property
    def is_typing(self) -> Bools:
        """For each triple, whether its predicate is `rdf:type` or an alias of it."""
        return self.terms.flag_iris(self.hierarchy.typing_predicates)[self.p]

    @cached_property
    def is_class(self) -> Bools:
        """For each term, whether the hierarchy or a type triple makes it a class."""
        flags = self.terms.flag_iris(self.hierarchy.classes)
        flags[self.o[self.is_typing]] = True
        return flags & ~self.terms.is_value

    @cached_property
    def is_property(self) -> Bools:
        flags = self.terms.flag_iris(self.hierarchy.properties)
        flags[self.p] = True
        return flags

    @cached_property
    def is_individual(self) -> Bools:
        return ~(self.is_class | self.is_property | self.terms.is_value | self.terms.is_built_in)

    @cached_property
    def nodes(self) -> Nodes:
        base = self.graph * len(self.terms)
        keys, node = np.unique(np.concatenate([base + self.s, base + self.o]), return_inverse=True)
        graph, term = np.divmod(keys, max(len(self.terms), 1))
        return Nodes(graph, term, node[: len(base)], node[len(base) :])

    @cached_property
    def node_triples(self) -> Ints:
        """For each node, the row of a triple that contains it: one of its type triples, if it has any."""
        rows = np.arange(len(self.s))
        nodes = self.nodes
        triples = np.zeros(len(nodes.term), np.int64)
        triples[nodes.source] = rows
        triples[nodes.target] = rows
        triples[nodes.source[self.is_typing]] = rows[self.is_typing]
        return triples

    @cached_property
    def is_anonymous(self) -> Bools:
        """For each node, whether its IRI is hidden from embedders."""
        is_hidden = self.terms.is_blank[self.nodes.term]
        if self.entity_labels == "type":
            # Computed per graph, so that a label never depends on the rest of the set.
            is_schema_term = self.terms.flag_iris(self.hierarchy.classes | self.hierarchy.properties)
            is_named = (is_schema_term | self.terms.is_value | self.terms.is_built_in)[self.nodes.term]
            is_named[self.nodes.target[self.is_typing]] = True
            is_hidden |= ~is_named
        return is_hidden

    @cached_property
    def node_labels(self) -> Hashes:
        """For each node, the hash of its term, or the hash of its types if its IRI is hidden."""
        labels = np.where(self.is_anonymous, np.uint64(ANONYMOUS), self.terms.hashes[self.nodes.term])
        if self.entity_labels == "type":
            is_hidden_typing = self.is_typing & self.is_anonymous[self.nodes.source]
            labels += hash_multisets(
                labels[self.nodes.target[is_hidden_typing]], self.nodes.source[is_hidden_typing], len(labels)
            )
        return labels

    @cached_property
    def content_hashes(self) -> Hashes:
        """For each graph, a hash of its labelled triples. It does not depend on the graph's name."""
        labels = self.node_labels
        nodes = self.nodes
        triples = combine_hashes(labels[nodes.source], self.terms.hashes[self.p], labels[nodes.target])
        return hash_multisets(triples, self.graph, len(self))

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the graph names, the triples, the hierarchy and `entity_labels`."""
        hashes = self.terms.hashes
        content = hash_multisets(
            combine_hashes(hashes[self.s], hashes[self.p], hashes[self.o]), self.graph, len(self)
        )
        total = combine_hashes(hash_each(self.names), content).sum()
        return f"{hash_text(total, hash(self.hierarchy), self.entity_labels):016x}"

    def hash_labels(self) -> Hashes:
        """Return for each graph a hash of the labels of its terms and their ancestors; 0 for none."""
        if not len(self.labels):
            return np.zeros(len(self), np.uint64)
        hashes = hash_term_labels(self.terms, self.hierarchy, self.labels)
        triple_hashes = hashes[self.s] + hashes[self.p] + hashes[self.o]
        is_labelled = triple_hashes != 0
        return hash_multisets(triple_hashes[is_labelled], self.graph[is_labelled], len(self))

    def to_labelled_graphs(self) -> LabelledGraphs:
        """Convert to node-labelled graphs, with one additional node for each triple."""
        triple_nodes = len(self.nodes.graph) + np.arange(len(self.s))
        return LabelledGraphs(
            graph=np.concatenate([self.nodes.graph, self.graph]),
            label=np.concatenate([self.node_labels, self.terms.hashes[self.p]]),
            source=np.concatenate([self.nodes.source, triple_nodes]),
            target=np.concatenate([triple_nodes, self.nodes.target]),
        )

    def index(self, name: str) -> int:
        """Return the index of the graph `name`: an IRI, a prefixed name, or a unique local name or label."""
        return self._index_by_name[self.resolver.resolve(name)]

    @cached_property
    def graph_labels(self) -> Labels:
        """The labels of `names`. A graph whose name has none takes those of its only root."""
        return find_graph_labels(self.names, self.terms, [self.graph, self.s, self.o], self.labels)

    @cached_property
    def resolver(self) -> Resolver:
        # A copy without caches avoids a reference cycle, which would delay freeing a batch.
        graphs = replace(self)
        return Resolver(self.names, self.prefixes, "graph", lambda: graphs.graph_labels)

    def short(self, term: str) -> str:
        """Abbreviate a term or an IRI to a prefixed name, if a prefix matches."""
        return shorten(term, self.prefixes)

    def triples(self) -> pl.DataFrame:
        """Return the columns `graph`, `s`, `p` and `o`, with terms in N-Triples syntax."""
        columns = {name: self.terms.text.gather(getattr(self, name)) for name in SPO}
        return pl.DataFrame({"graph": pl.Series(self.names, dtype=pl.String).gather(self.graph), **columns})

    def quads(self) -> pl.DataFrame:
        """Return the triples, with the graph name as a term in the column `g`."""
        return self.triples().select(*SPO, g=pl.format("<{}>", "graph"))

    def to_rdflib(self) -> list[Any]:
        """Convert each graph to an rdflib graph, with its name as the identifier."""
        return conversion.to_rdflib(self.names, self.offsets, self.triples())

    def to_pyg(self) -> list[Any]:
        """Convert each graph to a PyG `Data`, with `x` and `edge_type` as indices into `terms`."""
        return conversion.to_pyg(self.names, self.offsets, self.nodes, self.p, self.terms)

    def filter_triples(self, rows: Bools) -> GraphSet:
        """Return the same graphs with only the triples that `rows` flags."""
        offsets = compute_offsets(np.bincount(self.graph[rows], minlength=len(self)))
        return replace(self, offsets=offsets, **self._select_columns(rows))._drop_unused_terms()

    def with_context(self, **changes: Any) -> GraphSet:
        """Return the same graphs with a different `hierarchy`, `prefixes`, `selection` or `labels`."""
        if "selection" in changes:
            changes["labels"] = changes.get("labels", self.labels).exclude_predicates(
                changes["selection"].exclude
            )
        is_unchanged = all(getattr(self, name) is value for name, value in changes.items())
        return self if is_unchanged else replace(self, **changes)

    def with_entity_labels(self, entity_labels: Literal["iri", "type"]) -> GraphSet:
        """Return the same graphs, with individuals labelled by their "iri" or only by their "type"."""
        if entity_labels == self.entity_labels:
            return self
        return replace(self, selection=replace(self.selection, entity_labels=entity_labels))

    def stats(self) -> dict[str, float]:
        """Compute the statistics of Table 2 of Bonte et al. The intersection is the mean over all pairs."""
        graph_counts = (
            pl.DataFrame({"s": self.s, "p": self.p, "o": self.o}).group_by(SPO).len()["len"].cast(pl.Int64)
        )
        return compute_size_statistics(self.sizes, int((graph_counts * (graph_counts - 1)).sum()))

    @cached_property
    def _index_by_name(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}

    def _resolve_indices(self, key: Any) -> Ints:
        keys = np.atleast_1d(np.asarray(key))
        if keys.dtype.kind in "UO":
            return np.array([self.index(name) for name in keys.tolist()], np.int64)
        return np.arange(len(self))[keys] if keys.size else np.zeros(0, np.int64)

    def _select_columns(self, rows: Ints | Bools) -> dict[str, Any]:
        return {name: getattr(self, name)[rows] for name in SPO}

    def _drop_unused_terms(self) -> GraphSet:
        """Remove unused terms, so that the cost of an operation on a slice depends only on its size."""
        used_ids = find_unique(np.concatenate([self.s, self.p, self.o]))
        if len(used_ids) == len(self.terms):
            return self
        new_ids = np.empty(len(self.terms), np.int32)
        new_ids[used_ids] = np.arange(len(used_ids))
        return replace(
            self, terms=self.terms.take(used_ids), s=new_ids[self.s], p=new_ids[self.p], o=new_ids[self.o]
        )
