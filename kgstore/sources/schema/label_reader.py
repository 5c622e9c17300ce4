"""LabelReader: reads the labels of given terms from a source and from additional triples."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property

import polars as pl

from kgstore.graphs.graphset import GraphSet
from kgstore.graphs.labelled_terms import extract_blank_labels, list_labelled_terms
from kgstore.graphs.normalization.term_facts import merge_mapped_terms
from kgstore.rdf import vocabulary as v
from kgstore.rdf.names import Resolver
from kgstore.rdf.ntriples import SPO, bracket
from kgstore.schema.label_predicates import find_label_predicates
from kgstore.schema.labels import Labels
from kgstore.sources.persisted_labels import PERSISTED_LABEL, parse_persisted_labels

from .reader import SchemaReader

_ABSOLUTE_IRI = r'^<[a-zA-Z][a-zA-Z0-9+.-]*:[^<>"{}|^`\\\x00-\x20]*>$'


class LabelReader:
    """Reads the labels of one selection, at a cost in proportion to the requested terms.

    tables: triples that the source may lack, such as those of an ontology or of a graph query.
    excluded: the IRIs of predicates that supply no labels.
    """

    def __init__(
        self, schema: SchemaReader, tables: Sequence[pl.DataFrame] = (), excluded: Collection[str] = ()
    ) -> None:
        self._schema = schema
        self._triples = pl.concat(table.select(SPO) for table in (schema.imported, *tables))
        self._excluded = excluded

    def read_labels(self, iris: pl.Series | Iterable[str]) -> Labels:
        """Return the labels of `iris`, which may have angle brackets. Other terms have none."""
        values = iris if isinstance(iris, pl.Series) else pl.Series(list(iris), dtype=pl.String)
        terms = ("<" + values.str.strip_chars("<>") + ">").unique()
        labels = self._read_stated(terms)
        # Wikidata labels a property under one IRI, and uses it under another.
        direct = terms.filter(terms.str.starts_with("<" + v.WDT))
        if direct.is_empty():
            return labels
        rows = self._read_stated(direct.str.replace(v.WDT, v.WD, literal=True)).table
        renamed = rows.with_columns(pl.col("iri").str.replace(v.WD, v.WDT, literal=True))
        return Labels.concat([labels, Labels(renamed)])

    def add_labels(self, graphs: GraphSet) -> GraphSet:
        """Return `graphs` with the labels of their names, their terms and the ancestors of those."""
        labels = extract_blank_labels(graphs.terms, [graphs.s, graphs.p, graphs.o], self._ranks)
        if self._source_ranks or len(self._local_labels):
            terms = list_labelled_terms(graphs.names, graphs.terms, merge_mapped_terms(graphs.hierarchy))
            labels = Labels.concat([labels, self.read_labels(terms)])
        return graphs.with_context(labels=labels)

    def search_labels(self, texts: Sequence[str]) -> Labels:
        """Return a superset of the labels that equal one of `texts`. This scans all labels of the source."""
        stated = (
            self._schema.source.search_labels(texts, self._source_ranks) if self._source_ranks else Labels()
        )
        return Labels.concat([stated, self._local_labels])

    def create_resolver(self, iris: Collection[str], prefixes: Mapping[str, str], kind: str) -> Resolver:
        """Create a Resolver that reads the labels of `iris` only when a name matches in no other way."""
        return Resolver(iris, prefixes, kind, lambda: self.read_labels(iris))

    def _read_stated(self, terms: pl.Series) -> Labels:
        parts = [self._local_labels.select_terms(terms)]
        # The name of a graph can be a file path, and a source does not know the Skolem IRIs of a split.
        iris = terms.filter(terms.str.contains(_ABSOLUTE_IRI) & ~terms.str.starts_with("<" + v.BLANK))
        if len(iris) and self._source_ranks:
            parts.append(self._schema.source.read_labels(iris, self._source_ranks))
        return Labels.concat(parts)

    @cached_property
    def _ranks(self) -> dict[str, int]:
        return find_label_predicates(
            pl.concat([self._schema.standard_triples, self._triples]), self._excluded
        )

    @cached_property
    def _used_predicates(self) -> set[str]:
        return self._schema.source.find_used_predicates([*map(bracket, self._ranks), PERSISTED_LABEL])

    @cached_property
    def _source_ranks(self) -> dict[str, int]:
        return {iri: rank for iri, rank in self._ranks.items() if bracket(iri) in self._used_predicates}

    @cached_property
    def _local_labels(self) -> Labels:
        """The labels that are held in memory: those of the additional triples and of a persisted split."""
        tables = [self._triples]
        if PERSISTED_LABEL in self._used_predicates:
            tables.append(self._schema.source.match(predicates=[PERSISTED_LABEL]).select(SPO))
        persisted = parse_persisted_labels(pl.concat(tables)).exclude_predicates(self._excluded)
        return Labels.concat([Labels.from_triples(self._triples, self._ranks), persisted])
