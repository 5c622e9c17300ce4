"""Converts graphs from and to rdflib graphs, PyG data and data frames."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import quote

import numpy as np
import polars as pl
import pyoxigraph as ox

from kgstore._utils.arrays import Ints, compute_offsets
from kgstore.errors import KgstoreError, UsageError
from kgstore.messages import Function
from kgstore.rdf import ntriples
from kgstore.rdf import vocabulary as v
from kgstore.rdf.names import is_absolute
from kgstore.schema.hierarchy import Hierarchy

from .plain_names import find_plain_prefixes
from .table_terms import convert_to_quads, extract_cells, get_position
from .terms import Terms
from .views import Nodes

_FRAME_ORIGIN = "The data frame"


class ConversionResult(NamedTuple):
    """The arguments that build a GraphSet. `graph` has the index in `names` for each row of `triples`."""

    names: Sequence[str]
    graph: Ints
    triples: pl.DataFrame
    hierarchy: Hierarchy
    prefixes: Mapping[str, str] = v.PREFIXES
    schema: Sequence[pl.DataFrame] = ()
    """Triples that are in no graph: those of the default graph and the ontology."""


def stack_tables(names: Sequence[str], tables: Sequence[pl.DataFrame]) -> tuple[Ints, pl.DataFrame]:
    """Concatenate one table of triples per graph. Return the graph index of each row, and the rows."""
    if not tables or len(names) != len(tables):
        raise UsageError(
            f"Expected at least one graph and one name per graph; got {len(tables)} graphs "
            f"and {len(names)} names."
        )
    graph = np.repeat(np.arange(len(tables)), [table.height for table in tables])
    return graph, pl.concat(table.select(ntriples.SPO) for table in tables)


def convert_rdflib_to_quads(graph: Any) -> pl.DataFrame:
    """Return the quads of an rdflib graph or dataset, normalised as in an Oxigraph store."""
    try:
        text = graph.serialize(format="nquads" if graph.context_aware else "nt", encoding="utf-8")
        table = ntriples.from_quads(ox.parse(text, ox.RdfFormat.N_QUADS))
    except Exception as error:  # rdflib raises a bare Exception for a malformed IRI
        raise KgstoreError(t"The rdflib graph {graph.identifier} is not valid RDF: {error}") from error
    return ntriples.canonicalize_literals(table).with_columns(
        pl.col("g").replace("<urn:x-rdflib:default>", None)
    )


def get_rdflib_prefixes(graph: Any) -> dict[str, str]:
    return {prefix: str(namespace) for prefix, namespace in graph.namespaces()}


def from_rdflib(graphs: Any, names: Sequence[str] | None = None, ontology: Any = None) -> ConversionResult:
    schema = [] if ontology is None else [ontology]
    if isinstance(graphs, Mapping):
        names = list(graphs)
        graphs = list(graphs.values())
    elif getattr(graphs, "context_aware", False):
        default = graphs.default_graph
        named = [graph for graph in graphs.graphs() if graph.identifier != default.identifier]
        graphs = sorted(named, key=lambda graph: str(graph.identifier))
        schema.append(default)
    graphs = [graphs] if is_from_package(graphs, "rdflib") else list(graphs)
    if names is None:
        names = [str(graph.identifier) for graph in graphs]
        names = [name if is_absolute(name) else str(index) for index, name in enumerate(names)]
    tables = [convert_rdflib_to_quads(graph) for graph in graphs]
    graph, triples = stack_tables(names, tables)
    schema_tables = [*map(convert_rdflib_to_quads, schema)]
    hierarchy = Hierarchy.from_triples(pl.concat([*tables, *schema_tables]))
    prefixes = v.PREFIXES | get_rdflib_prefixes(graphs[0])
    return ConversionResult([*map(_to_graph_iri, names)], graph, triples, hierarchy, prefixes, schema_tables)


def convert_frame_to_quads(frame: Any) -> pl.DataFrame:
    """Return the term columns `s`, `p`, `o` and `g` for a Polars or pandas frame of triples or quads."""
    return convert_to_quads(_extract_nonempty_cells(frame), _FRAME_ORIGIN)


def from_frame(frame: Any) -> ConversionResult:
    positions = set(map(get_position, frame.columns)) if is_frame(frame) else set()
    if not {"g", *ntriples.SPO} <= positions or not len(frame):
        raise UsageError(
            t"A data frame of graphs must have the columns graph, s, p and o, and at least one row. "
            t"To select graphs from a frame of triples, use {Function('open')}."
        )
    cells = _extract_nonempty_cells(frame)
    if cells["g"].has_nulls():
        raise UsageError(
            t"The data frame has rows with an empty graph column. "
            t"To read those rows as schema, use {Function('open')}."
        )
    table = ntriples.canonicalize_literals(convert_to_quads(cells.drop("g"), _FRAME_ORIGIN).drop("g"))
    names = cells["g"].unique(maintain_order=True)
    graph = cells["g"].replace_strict(names, range(len(names))).to_numpy()
    prefixes = v.PREFIXES | find_plain_prefixes(table)
    return ConversionResult(
        [*map(_to_graph_iri, names)], graph, table, Hierarchy.from_triples(table), prefixes
    )


def _extract_nonempty_cells(frame: Any) -> pl.DataFrame:
    cells = extract_cells(frame, _FRAME_ORIGIN)
    if cells.is_empty():
        raise UsageError("The data frame has no rows.")
    return cells


def to_rdflib(names: Sequence[str], offsets: Ints, triples: pl.DataFrame) -> list[Any]:
    import rdflib

    bounds = zip(names, offsets, offsets[1:], strict=False)
    return [
        rdflib.Graph(identifier=name).parse(data=ntriples.to_text(triples[start:stop]), format="nt")
        for name, start, stop in bounds
    ]


def to_pyg(names: Sequence[str], offsets: Ints, nodes: Nodes, predicates: Ints, terms: Terms) -> list[Any]:
    import torch
    from torch_geometric.data import Data

    text = terms.text
    node_offsets = compute_offsets(np.bincount(nodes.graph, minlength=len(names)))
    converted = []
    for index, name in enumerate(names):
        rows = slice(*offsets[index : index + 2])
        node_rows = slice(*node_offsets[index : index + 2])
        data = Data(
            x=torch.tensor(nodes.term[node_rows])[:, None],
            edge_index=torch.tensor(np.stack([nodes.source[rows], nodes.target[rows]]) - node_rows.start),
            edge_type=torch.tensor(predicates[rows], dtype=torch.long),
            node_terms=text.gather(nodes.term[node_rows]).to_list(),
            edge_terms=text.gather(predicates[rows]).to_list(),
            name=name,
        )
        converted.append(data)
    return converted


def from_pyg(graphs: Iterable[Any]) -> ConversionResult:
    graphs = list(graphs)
    names = [_to_graph_iri(getattr(data, "name", None) or index) for index, data in enumerate(graphs)]
    tables = [_convert_pyg_to_triples(data, index) for index, data in enumerate(graphs)]
    return ConversionResult(names, *stack_tables(names, tables), Hierarchy())


def _convert_pyg_to_triples(data: Any, index: int) -> pl.DataFrame:
    """Return the triples of `data`. Nodes without `node_terms` become blank nodes typed by their label."""
    source, target = data.edge_index.tolist()
    if "node_terms" in data:
        nodes = data.node_terms
        edges = data.edge_terms
        rows = []
    else:
        nodes = [f"_:g{index}n{node}" for node in range(data.num_nodes)]
        edge_labels = data.edge_type if "edge_type" in data else data.edge_attr
        edges = _convert_labels_to_terms(edge_labels, "edge", len(source))
        types = _convert_labels_to_terms(data.x, "node", len(nodes))
        rows = [
            (node, ntriples.bracket(v.TYPE), node_type) for node, node_type in zip(nodes, types, strict=True)
        ]
    rows += [(nodes[s], p, nodes[o]) for s, p, o in zip(source, edges, target, strict=True)]
    return pl.DataFrame(rows, ntriples.create_empty().schema, orient="row")


def _convert_labels_to_terms(labels: Any, kind: str, count: int) -> list[str]:
    if labels is None or not count:
        return [f"<{v.KG}{kind}>"] * count
    rows = labels.reshape(count, -1).tolist()
    return [f"<{v.KG}{kind}:{','.join(f'{value:g}' for value in row)}>" for row in rows]


def _to_graph_iri(name: object) -> str:
    return str(name) if is_absolute(str(name)) else f"{v.KG}graph:{quote(str(name), safe='')}"


def is_frame(value: object) -> bool:
    return (is_from_package(value, "polars") or is_from_package(value, "pandas")) and hasattr(
        value, "columns"
    )


def is_from_package(value: object, package: str) -> bool:
    # Compares module names, because isinstance would have to import the package, such as torch.
    return any(base_class.__module__.partition(".")[0] == package for base_class in type(value).__mro__)
