"""`Embedding`: vectors with their graphs' IRIs. `embed` computes one, and `load_vectors` reads one."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from kgstore._utils.arrays import Floats
from kgstore._utils.defaults import SIMILARITY_TECHNIQUE
from kgstore._utils.hashing import Hashes
from kgstore.embedders.base import Embedder
from kgstore.embedders.distances import Metric, Vectors, compute_pairwise_distances
from kgstore.errors import KgstoreError, UsageError
from kgstore.io.file_kinds import VECTORS, detect_kind
from kgstore.io.files import PathLike
from kgstore.io.output_formats import VECTOR_FORMATS
from kgstore.messages import Function, Message
from kgstore.rdf.names import Resolver
from kgstore.schema.labels import Labels

from .inputs import resolve_inputs
from .pair_distances import PairDistances
from .vector_files.reader import VectorReader
from .vector_files.schema import (
    Layout,
    Storage,
    build_header,
    build_table,
    check_fits_table,
    check_suffix,
    resolve_storage,
    to_dense,
)
from .vector_files.update_keys import compute_update_keys, describe_model
from .vector_files.writer import VectorWriter

_REWRITE_HINT = Message(t"Write the vectors again with {Function('embed')}, as .parquet or .npz.")


@dataclass(frozen=True, eq=False, repr=False)
class Embedding:
    """A vector for each graph. Indexing by a graph's name gives its vector.

    names: the IRI of each graph.
    vectors: a NumPy array or a SciPy CSR array, with a row for each of `names`.
    technique, metric: the name of the technique, and "cosine" or "euclidean".
    model: identifies the fitted model. Only embeddings from one model can be compared.
    unseen: for each graph, the share of its features that did not occur in fitting; NaN if read from Parquet.
    prefixes: the graphs' prefixes, for looking up a vector by a prefixed name.
    labels: the labels of the graphs, for looking up a vector by a label. A file does not record them.
    """

    names: tuple[str, ...]
    vectors: Vectors
    technique: str
    metric: Metric
    model: str
    unseen: Floats
    prefixes: Mapping[str, str] = field(default_factory=dict)
    labels: Labels = field(default_factory=Labels)
    # Not an `__init__` field, so that a copy made by `dataclasses.replace` has no update keys.
    _get_update_keys: Callable[[Storage], Hashes | None] | None = field(default=None, init=False)

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return f"Embedding({len(self):,} graphs × {self.vectors.shape[1]:,}, {self.technique})"

    def _repr_html_(self) -> str:
        preview = build_table(self.names, self.vectors[:, :8])._repr_html_()
        return f"{preview}<p>{self.vectors.shape[1]:,} columns in all</p>"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(to_dense(self.vectors), dtype, copy=copy)

    def __getitem__(self, name: str) -> Vectors:
        """Return the vector of a graph, given its IRI, a prefixed name, or a unique local name or label."""
        return self.vectors[self.position(name)]

    def distances(self, other: Embedding | None = None) -> Floats:
        """Compute the matrix of distances by the technique's metric.

        other: the embedding for the columns, from the same model; by default, this one.
        """
        other = self if other is None else other
        if other.model != self.model:
            raise UsageError(
                "These vectors come from different models. Embed both sets with one fitted model."
            )
        return compute_pairwise_distances(self.vectors, other.vectors, self.metric)

    def distance(self, first: str, second: str) -> float | None:
        """Return the distance between two graphs, given their full IRIs; None if either has no vector."""
        return self._pair_distances(first, second)

    def to_frame(self, layout: Layout = "columns") -> pl.DataFrame:
        """Return a table with a column `graph`, and then the vectors.

        layout: "columns" for `v0`, `v1` and so on; "list" for one column `vector` of fixed-size lists of
            32-bit numbers, as vector databases take them.
        """
        check_fits_table(self.vectors, self.technique)
        return build_table(self.names, self.vectors, layout)

    def save(self, path: PathLike, layout: Layout = "columns") -> None:
        """Write the vectors. Parquet and NPZ also record the technique, metric, model and update keys.

        path: a file that ends in `.csv`, `.parquet` or `.npz`.
        layout: as for `to_frame`. Only Parquet can hold "list".
        """
        storage = resolve_storage(path, layout)
        update_keys = self._get_update_keys(storage) if self._get_update_keys else None
        header = build_header(self.technique, self.metric, self.model, self.prefixes)
        writer = VectorWriter(header, self.names, self.vectors.__getitem__, self.unseen, update_keys)
        writer.write(path, layout)

    def position(self, name: str) -> int:
        """Return the row index of a graph, given its IRI, prefixed name, or a unique local name or label."""
        return self.names.index(self.resolver.resolve(name))

    @cached_property
    def _pair_distances(self) -> PairDistances:
        return PairDistances(self.names, self.vectors, self.metric)

    @cached_property
    def resolver(self) -> Resolver:
        return Resolver(self.names, self.prefixes, "graph", self.labels)


def load_vectors(path: PathLike) -> Embedding:
    """Read an embedding.

    path: a `.parquet` or `.npz` file that `Embedding.save` wrote.
    """
    if check_suffix(path) == ".csv":
        raise UsageError(t"{path} is CSV, which records no metric. {_REWRITE_HINT}")
    reader = VectorReader(path)
    header = reader.header
    if not header:
        raise KgstoreError(t"{path} does not record the metric of any vectors. {_REWRITE_HINT}")
    identity = (header["technique"], header["metric"], header["model"])
    embedding = Embedding(
        reader.names, reader.read_all(), *identity, reader.unseen, header.get("prefixes", {})
    )
    vars(embedding)["_get_update_keys"] = {reader.storage: reader.update_keys}.get
    return embedding


def is_vector_file(source: Any) -> bool:
    """Return whether `source` is a path with a vector file's suffix, and not a table of triples."""
    if not isinstance(source, str | os.PathLike) or "://" in str(source):
        return False
    path = Path(source).expanduser()
    if path.suffix.lower() not in VECTOR_FORMATS or path.is_dir():
        return False
    return path.suffix.lower() == ".npz" or not path.is_file() or detect_kind(path, path.suffix) == VECTORS


def embed(graphs: Any, technique: str | Embedder = SIMILARITY_TECHNIQUE, **parameters: Any) -> Embedding:
    """Compute a vector for each graph.

    graphs: a GraphSet, rdflib graphs, PyG data or a data frame of triples; or a source, opened or as a path.
    technique: a name, or an embedder. One that is not yet fitted is fitted on these graphs.
    parameters: the technique's parameters and, with a source, the fields of a `Selection`. A fitted embedder
        extracts a source's graphs as its training graphs were extracted, and rejects conflicting options.
    """
    graphs, model = resolve_inputs(graphs, technique, parameters)
    check_has_vectors(model)
    if model.is_fitted:
        vectors, unseen = model.transform_with_unseen(graphs)
    else:
        vectors = model.vectors(graphs, fit=True)
        unseen = np.zeros(len(graphs))
    description = describe_model(model)
    embedding = Embedding(
        graphs.names,
        vectors,
        model.name,
        model.metric,
        description[0],
        unseen,
        graphs.prefixes,
        graphs.graph_labels,
    )
    # Only `save` needs the keys. `replace` copies the GraphSet without its caches.
    vars(embedding)["_get_update_keys"] = partial(
        compute_update_keys, replace(graphs), description, with_labels=model.uses_labels
    )
    return embedding


def check_has_vectors(model: Embedder) -> None:
    if not model.has_vectors:
        raise UsageError(
            t"{model.name} gives distances, but no vectors. Use it with {Function('compare')}, "
            t"{Function('similar')} or {Function('evaluate')}, or choose another technique."
        )
