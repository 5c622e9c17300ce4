"""Defines the persisted split format: a named graph for each root, and a schema graph that lists them."""

import json
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

import polars as pl
import pyoxigraph as ox

from kgstore.errors import KgstoreError
from kgstore.graphs.graphset import GraphSet
from kgstore.graphs.selection import TRAVERSAL_OPTIONS, Selection
from kgstore.messages import Option
from kgstore.rdf import ntriples
from kgstore.rdf import vocabulary as v
from kgstore.rdf.ntriples import bracket
from kgstore.schema.hierarchy import Hierarchy

SCHEMA = bracket(v.SCHEMA_GRAPH)
HOLDS = bracket(v.KG + "holds")
FORMAT = bracket(v.KG + "format")
RECORD = bracket(v.KG + "record")
VERSION = '"1"'


@dataclass(frozen=True)
class SplitRecord:
    """The selection of a split, and its dependence on the store's other data. Version 0.1.0 wrote none.

    The field names are keys of the stored JSON.

    walk: the traversal options; None if they are unknown or there was no traversal.
    exclude: the IRIs of the excluded predicates.
    root_classes, roots_query, graphs: the criteria that select roots; `roots_query` is the query's text.
    graph_query: the text of the query that defined the graphs, if one did.
    is_named_graphs: whether the graphs were a source's named graphs, unchanged.
    copies: the terms of the graphs whose roots the store's other data describes.
    data_digest: a hash of the part of the other data that the split depends on.
    graph_digests: a hash of each graph as it was written, including the schema graph.
    """

    walk: dict[str, Any] | None = None
    exclude: list[str] = field(default_factory=list)
    root_classes: list[str] = field(default_factory=list)
    roots_query: str | None = None
    graphs: str | None = None
    graph_query: str | None = None
    is_named_graphs: bool = False
    copies: list[str] = field(default_factory=list)
    data_digest: str = ""
    graph_digests: list[str] = field(default_factory=list)

    @property
    def may_have_roots(self) -> bool:
        """Whether the graphs may have been extracted around roots."""
        return not self.is_named_graphs and self.graph_query is None

    def to_quad(self) -> pl.DataFrame:
        text = str(ox.Literal(json.dumps(asdict(self))))
        return pl.DataFrame({"s": [SCHEMA], "p": [RECORD], "o": [text], "g": [SCHEMA]})


@dataclass(frozen=True)
class PersistedSplit:
    """The content of a schema graph. `members` are the terms of the split's graphs, in order."""

    schema: pl.DataFrame
    members: list[str]
    record: SplitRecord | None

    @classmethod
    def read(cls, schema: pl.DataFrame) -> PersistedSplit:
        if unsupported := set(_get_objects(schema, FORMAT)) - {VERSION}:
            raise KgstoreError(
                f"The persisted split has format {unsupported.pop()}, which needs a newer kgstore."
            )
        entries = _get_objects(schema, HOLDS).str.extract_groups(r'^"(?<index>\d{1,9}) (?<name>\S+)"$')
        ordered = entries.struct.unnest().drop_nulls().sort(pl.col("index").cast(pl.Int64))
        members = [bracket(name) for name in ordered["name"].unique(maintain_order=True)]
        return cls(schema, members, _parse_record(schema.filter(pl.col("p") == RECORD)))

    @property
    def hierarchy(self) -> Hierarchy:
        return Hierarchy.from_triples(self.schema)

    @property
    def excluded(self) -> list[str]:
        return self.record.exclude if self.record else []

    @property
    def walk(self) -> dict[str, Any] | None:
        return self.record.walk if self.record else None

    def complete_selection(self, selection: Selection, terms: list[str]) -> Selection:
        """Add the recorded options to the `selection` that chose the graphs `terms`."""
        selection = selection.excluding(self.excluded)
        if self.record and self.record.graph_query:
            return replace(selection, graph_query=self.record.graph_query)
        if self.walk is None:
            return selection
        return replace(selection, roots=[term[1:-1] for term in terms], **self.walk)


def create_schema_quads(graphs: GraphSet) -> pl.DataFrame:
    """Encode the hierarchy and order of `graphs`. Names are literals, so that no traversal follows them."""
    member_triples = [(SCHEMA, HOLDS, f'"{index} {name}"') for index, name in enumerate(graphs.names)]
    hierarchy = graphs.hierarchy.to_triples()
    contents = pl.DataFrame([(SCHEMA, FORMAT, VERSION), *member_triples], hierarchy.schema, orient="row")
    return pl.concat([hierarchy, contents]).with_columns(g=pl.lit(SCHEMA))


def check_can_exclude(quads: pl.DataFrame, excluded: list[str], location: str) -> None:
    """Raise for an excluded link: a persisted graph also has its target's triples, which would leak."""
    links = quads.filter(
        pl.col("p").is_in([bracket(iri) for iri in excluded if iri != v.TYPE]),
        ~pl.col("o").str.starts_with('"'),
    )
    if links.height:
        raise KgstoreError(
            t"Cannot exclude {links['p'][0]}: the persisted graphs in {location} also contain the triples of "
            t"its objects. Split the data again with {Option('exclude')}, or pass {Option('root_class')} or "
            t"{Option('roots')}."
        )


def _get_objects(schema: pl.DataFrame, predicate: str) -> pl.Series:
    return schema.filter(pl.col("p") == predicate)["o"]


def _parse_record(quads: pl.DataFrame) -> SplitRecord | None:
    if quads.is_empty():
        return None
    try:
        (quad,) = ntriples.to_quads(quads)
        values = json.loads(quad.object.value)
        record = SplitRecord(**{entry.name: values[entry.name] for entry in fields(SplitRecord)})
        if record.walk is not None:
            Selection(**{name: record.walk[name] for name in TRAVERSAL_OPTIONS})
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise KgstoreError(
            f"The record of the persisted split, {RECORD} in the graph {SCHEMA}, is corrupt. "
            "Load or split the data into a new store."
        ) from error
    return record
