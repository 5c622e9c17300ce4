"""The vector file format: suffixes, layouts, header keys and table columns."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
import polars as pl
from scipy import sparse

from kgstore._utils.arrays import Floats
from kgstore._utils.hashing import combine_hashes, hash_each
from kgstore.embedders.distances import Metric, Vectors
from kgstore.errors import UsageError
from kgstore.io.files import PathLike
from kgstore.io.output_formats import VECTOR_FORMATS, resolve_output_format
from kgstore.messages import Option

FORMAT = 1
MAX_DENSE_WIDTH = 16_384  # the column limit of a spreadsheet
HEADER_KEY = "kgstore"
UPDATE_KEYS = "keys"
"""The name of the update keys' header entry, and of their array in an NPZ file."""
PARQUET_UPDATE_KEYS = "kgstore.keys"
UPDATE_KEYS_FORMAT = 1
CHUNK_ELEMENTS = 2**24
MAX_CHUNK_ROWS = 2**16
SPARSE_CHUNK_ROWS = 2048

Layout = Literal["columns", "list"]
type Storage = Layout | Literal["npz"]
"""How a file represents its vectors. It decides their dtype and whether they can be sparse."""


def check_suffix(path: PathLike) -> str:
    resolve_output_format(path, VECTOR_FORMATS)
    return Path(path).suffix.lower()


def resolve_storage(path: PathLike, layout: Layout) -> Storage:
    """Validate the suffix and `layout`, and return the storage that they select."""
    _check_layout(layout)
    suffix = check_suffix(path)
    if layout != "columns" and suffix != ".parquet":
        raise UsageError(t"{Option('layout', layout)} needs a .parquet file; got {path}.")
    return "npz" if suffix == ".npz" else layout


def check_fits_table(vectors: Vectors, technique: str) -> None:
    if sparse.issparse(vectors) and vectors.shape[1] >= MAX_DENSE_WIDTH:
        raise UsageError(
            f"These {technique} vectors are sparse and {vectors.shape[1]:,} wide. "
            "That is too wide for a table: write them as .npz, or use a technique of fixed width."
        )


def convert_for_storage(vectors: Vectors, storage: Storage, technique: str) -> Vectors:
    """Convert `vectors` to the dtype and density that a file of `storage` holds."""
    if storage == "npz":
        return vectors
    check_fits_table(vectors, technique)
    return to_dense(vectors).astype(np.float32, copy=False) if storage == "list" else to_dense(vectors)


def build_table(names: Sequence[str], vectors: Vectors, layout: Layout = "columns") -> pl.DataFrame:
    _check_layout(layout)
    graph = pl.Series("graph", names, pl.String)
    if layout == "list":
        return pl.DataFrame({"graph": graph, "vector": to_dense(vectors).astype(np.float32, copy=False)})
    table = pl.from_numpy(
        to_dense(vectors), [f"v{column}" for column in range(vectors.shape[1])], orient="row"
    )
    return table.insert_column(0, graph)


def extract_vectors(table: pl.DataFrame) -> Floats:
    """Return the vectors of `table`: the inverse of `build_table`."""
    if "vector" in table.columns:
        return table["vector"].to_numpy()
    return table.drop("graph").to_numpy(order="c")


def to_dense(vectors: Vectors) -> Floats:
    return vectors.toarray() if sparse.issparse(vectors) else vectors


def split_rows(row_count: int, template: Vectors) -> list[slice]:
    """Split the rows into at least one chunk, each of bounded memory for vectors like `template`."""
    if sparse.issparse(template):
        size = SPARSE_CHUNK_ROWS
    else:
        size = int(np.clip(CHUNK_ELEMENTS // max(template.shape[1], 1), 1, MAX_CHUNK_ROWS))
    return [slice(start, min(start + size, row_count)) for start in range(0, max(row_count, 1), size)]


def build_header(technique: str, metric: Metric, model: str, prefixes: Mapping[str, str]) -> dict[str, Any]:
    return {"technique": technique, "metric": metric, "model": model, "prefixes": dict(prefixes)}


def describe_update_keys(names: Iterable[str]) -> dict[str, Any]:
    """Return the header entry that binds a file's update keys to the order of its rows."""
    hashes = hash_each(names)
    return {
        "format": UPDATE_KEYS_FORMAT,
        "names": f"{combine_hashes(hashes, np.arange(len(hashes))).sum():016x}",
    }


def _check_layout(layout: str) -> None:
    if layout not in get_args(Layout):
        raise UsageError(t"{Option('layout')} must be columns or list; got {layout}.")
