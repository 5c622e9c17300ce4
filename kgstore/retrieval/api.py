"""`similar`, `find_neighbours` and `write_distances`: neighbour search over graphs or saved vectors."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from kgstore._utils.arrays import Floats
from kgstore._utils.defaults import SIMILARITY_TECHNIQUE
from kgstore._utils.progress import ProgressCallback, ignore_progress
from kgstore.embedders.base import Embedder
from kgstore.embedders.serialization import compute_model_id
from kgstore.embedding.inputs import as_single_graph, resolve_inputs
from kgstore.embedding.pair_distances import compute_distances_to_all
from kgstore.embedding.vectors import Embedding, check_suffix, is_vector_file, load_vectors
from kgstore.errors import KgstoreError, UsageError, warn
from kgstore.graphs.graphset import GraphSet
from kgstore.graphs.schema_versions import merge_hierarchies
from kgstore.io.archives import write_archive
from kgstore.io.file_kinds import DISTANCES, NEIGHBOURS
from kgstore.io.files import PathLike
from kgstore.io.outputs import Output, check_outputs
from kgstore.messages import Message, Option
from kgstore.rdf.result_files import resolve_result_output, write_results, write_table
from kgstore.rdf.result_triples import build_neighbour_triples

from .approximate.search import SearchResult, format_recall_warning
from .approximate.search import find_neighbours as find_nearest_vectors
from .graph_distances import GraphDistances

DEFAULT_NEIGHBOURS = 10
MAX_NEIGHBOUR_ROWS = 50_000_000
MAX_MATRIX_GRAPHS = 20_000
MAX_TRAINED_MATRIX_GRAPHS = 1000
MATRIX_FORMAT = 1


@dataclass(frozen=True)
class NeighbourTable:
    """The result of `find_neighbours`.

    table: rows of `graph`, `neighbour`, `rank` and `distance`.
    recall: the measured recall of an approximate search; None for an exact one.
    technique: the name of the technique that gave the distances.
    """

    table: pl.DataFrame
    recall: float | None
    technique: str

    def save(self, path: PathLike) -> None:
        """Write the table as `.csv`, `.parquet` or `.ttl`."""
        write_results(self.table, path, lambda: build_neighbour_triples(self.table, self.technique))


def similar(
    graphs: Any,
    graph: Any = None,
    technique: str | Embedder | None = None,
    *,
    top: int | None = None,
    exact: bool = False,
    out: PathLike | None = None,
    progress: ProgressCallback | None = None,
    **parameters: Any,
) -> pl.DataFrame:
    """Find the nearest graphs of every graph, as rows of `graph`, `neighbour`, `rank` and `distance`.

    With `graph`, rank the others by their distance from it: rows of `graph` and `distance`, nearest first.

    graphs: as for `embed`; or an Embedding, or the path of a vector file.
    graph: a new graph, or the name of one of `graphs`.
    technique, parameters: as for `embed`. A new graph among saved vectors needs the model that gave them.
    top: the number of neighbours. By default 10 of every graph, or all of `graph`.
    exact: search exactly for every graph's neighbours, also among over 20,000 graphs, and run `simgnn` and
        `gmn` on every pair and not only on the nearest by vector. An index gives its recall in a warning.
    out: also write the neighbours, with all four columns, as `.csv`, `.parquet` or `.ttl`.
    progress: called with a message, the number of graphs done and their total.
    """
    input_paths = [graphs] if isinstance(graphs, str | os.PathLike) else []
    check_outputs([resolve_result_output(out, NEIGHBOURS)], input_paths)
    result = find_neighbours(graphs, graph, technique, top=top, exact=exact, progress=progress, **parameters)
    if out is not None:
        result.save(out)
    if result.recall is not None:
        warn(format_recall_warning(result.recall))
    return result.table if graph is None else result.table.select(graph="neighbour", distance="distance")


def find_neighbours(
    graphs: Any,
    graph: Any = None,
    technique: str | Embedder | None = None,
    *,
    top: int | None = None,
    exact: bool = False,
    progress: ProgressCallback | None = None,
    **parameters: Any,
) -> NeighbourTable:
    """Search as `similar` does, and return the ranked neighbours with the recall of the search.

    graphs, graph, technique, top, exact, progress, parameters: as for `similar`.
    """
    if top is not None and (not isinstance(top, int | np.integer) or top < 1):
        raise UsageError(t"{Option('top')} must be an integer >= 1; got {top}.")
    collection = _create_collection(graphs, technique, parameters)
    if graph is not None:
        return NeighbourTable(_rank_by_distance(collection, graph)[:top], None, collection.technique)
    table, recall = _find_all_neighbours(
        collection, top or DEFAULT_NEIGHBOURS, exact, progress or ignore_progress
    )
    return NeighbourTable(table, recall, collection.technique)


def write_distances(
    graphs: Any, path: PathLike, technique: str | Embedder | None = None, **parameters: Any
) -> None:
    """Write the matrix of all distances, with a row and a column for each graph.

    graphs, technique, parameters: as for `similar`.
    path: a file that ends in `.csv`, `.parquet` or `.npz`.
    """
    suffix = check_suffix(path)
    check_outputs([Output(path, DISTANCES)], [])
    collection = _create_collection(graphs, technique, parameters)
    names = collection.names
    max_graph_count = collection.max_matrix_graphs
    if len(names) > max_graph_count:
        raise KgstoreError(
            f"A distance matrix by {collection.technique} is limited to {max_graph_count:,} graphs; "
            f"got {len(names):,}."
        )
    matrix = collection.compute_matrix()
    if suffix == ".npz":
        write_archive(path, "distances", MATRIX_FORMAT, {}, {"graph": np.array(names), "distances": matrix})
    else:
        table = pl.from_numpy(matrix, list(names), orient="row")
        write_table(table.insert_column(0, pl.Series("graph", names)), path)


class _GraphCollection:
    """Graphs and the embedder for their distances, which is fitted on them unless it is fitted already."""

    def __init__(self, graphs: GraphSet, model: Embedder) -> None:
        self._graphs = graphs
        self._model = model
        self.names = graphs.names
        self.technique = model.name
        self.find_index = graphs.index
        self.max_matrix_graphs = MAX_TRAINED_MATRIX_GRAPHS if model.trains_once else MAX_MATRIX_GRAPHS

    def compute_distances_from(self, query: int | GraphSet) -> Floats:
        graph = self._graphs[query] if isinstance(query, int) else query
        if not self._model.is_fitted and self._graphs.hierarchy.find_contradictions(graph.hierarchy):
            hierarchy = merge_hierarchies(
                [(version.hierarchy, version.terms) for version in (self._graphs, graph)]
            )
            self._graphs = self._graphs.with_context(hierarchy=hierarchy)
            graph = graph.with_context(hierarchy=hierarchy)
        return self._ensure_fitted().distances(graph, self._graphs)[0]

    def compute_matrix(self) -> Floats:
        return self._ensure_fitted().distances(self._graphs)

    def find_nearest(self, k: int, exact: bool, progress: ProgressCallback) -> SearchResult:
        graphs = self._graphs
        model = self._model
        progress(f"Embedding with {model.name}", 0, None)
        scores_every_pair = (
            model.trains_once and not model.has_vector_distances and (exact or not model.has_vectors)
        )
        if scores_every_pair and len(graphs) > self.max_matrix_graphs:
            remedy = t" Omit {Option('exact', True)}." if model.has_vectors else ""
            raise KgstoreError(
                t"{model.name} runs a trained model on every pair, so it finds the neighbours of at most "
                t"{self.max_matrix_graphs:,} graphs; got {len(graphs):,}.{remedy}"
            )
        return GraphDistances(model, graphs, exact=exact).find_nearest(k, progress)

    def _ensure_fitted(self) -> Embedder:
        return self._model if self._model.is_fitted else self._model.fit(self._graphs)


class _VectorCollection:
    """The interface of `_GraphCollection` for an embedding, optionally with the model that computed it."""

    max_matrix_graphs = MAX_MATRIX_GRAPHS

    def __init__(self, embedding: Embedding, model: str | Embedder | None) -> None:
        is_same_model = (
            isinstance(model, Embedder) and model.is_fitted and compute_model_id(model) == embedding.model
        )
        if not is_same_model and model not in (None, embedding.technique):
            raise UsageError(f"These vectors come from another model, of {embedding.technique}.")
        self._embedding = embedding
        self._model = model
        self.names = embedding.names
        self.technique = embedding.technique
        self.find_index = embedding.position

    def compute_distances_from(self, query: int | GraphSet) -> Floats:
        vectors = self._embedding.vectors
        if isinstance(query, int):
            vector = vectors[[query]]
        elif isinstance(self._model, Embedder):
            vector = self._model.vectors(query)
        else:
            raise UsageError("To search saved vectors for a new graph, also pass the model that wrote them.")
        if isinstance(vectors, np.ndarray) and not isinstance(vector, np.ndarray):
            vector = vector.toarray()  # Parquet holds sparse vectors as dense ones
        return compute_distances_to_all(vector, vectors, self._embedding.metric)

    def compute_matrix(self) -> Floats:
        return self._embedding.distances()

    def find_nearest(self, k: int, exact: bool, progress: ProgressCallback) -> SearchResult:
        embedding = self._embedding
        return find_nearest_vectors(embedding.vectors, k, embedding.metric, exact=exact, progress=progress)


def _create_collection(
    graphs: Any, technique: str | Embedder | None, parameters: Mapping[str, Any]
) -> _GraphCollection | _VectorCollection:
    if not isinstance(graphs, Embedding) and not is_vector_file(graphs):
        return _GraphCollection(*resolve_inputs(graphs, technique or SIMILARITY_TECHNIQUE, parameters))
    if parameters:
        names = Message(", ").join(map(Option, parameters))
        raise UsageError(t"Saved vectors take no selection options or technique parameters. Omit {names}.")
    return _VectorCollection(graphs if isinstance(graphs, Embedding) else load_vectors(graphs), technique)


def _rank_by_distance(collection: _GraphCollection | _VectorCollection, graph: Any) -> pl.DataFrame:
    query = int(collection.find_index(graph)) if isinstance(graph, str) else as_single_graph(graph)
    table = pl.DataFrame({"graph": collection.names, "distance": collection.compute_distances_from(query)})
    if isinstance(query, int):
        table = table.filter(np.arange(table.height) != query)
    name = collection.names[query] if isinstance(query, int) else query.names[0]
    return table.sort("distance", "graph").select(
        graph=pl.lit(name), neighbour="graph", rank=pl.int_range(1, pl.len() + 1), distance="distance"
    )


def _find_all_neighbours(
    collection: _GraphCollection | _VectorCollection, top: int, exact: bool, progress: ProgressCallback
) -> tuple[pl.DataFrame, float | None]:
    graph_count = len(collection.names)
    if graph_count < 2:
        raise KgstoreError(f"Finding neighbours needs two or more graphs; got {graph_count}.")
    k = min(top, graph_count - 1)
    if graph_count * k > MAX_NEIGHBOUR_ROWS:
        raise UsageError(
            t"{k:,} neighbours for each of {graph_count:,} graphs exceed the limit of "
            t"{MAX_NEIGHBOUR_ROWS:,} rows. Lower {Option('top')}."
        )
    neighbours, recall = collection.find_nearest(k, exact, progress)
    names = pl.Series(collection.names)
    table = pl.DataFrame(
        {
            "graph": names.gather(np.repeat(np.arange(graph_count), k)),
            "neighbour": names.gather(neighbours.indices.ravel()),
            "rank": np.tile(np.arange(1, k + 1), graph_count),
            "distance": neighbours.distances.ravel(),
        }
    )
    return table, recall
