"""Writes a vector file a chunk at a time."""

import base64
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from polars.io.plugins import register_io_source
from scipy import sparse

from kgstore._utils.arrays import Floats, compute_offsets
from kgstore._utils.hashing import Hashes
from kgstore.embedders.distances import Vectors
from kgstore.io.archives import serialize_header
from kgstore.io.csv_output import escape_formulas
from kgstore.io.files import PathLike
from kgstore.io.outputs import open_binary_writer, write_atomically

from . import schema
from .schema import Layout


@dataclass(frozen=True)
class VectorWriter:
    """header: the result of `schema.build_header`, and any other JSON values.
    read_rows: returns the vectors of a slice of `names`.
    update_keys: one per graph, or None if the graphs' content is unknown.
    """

    header: dict[str, Any]
    names: Sequence[str]
    read_rows: Callable[[slice], Vectors]
    unseen: Floats
    update_keys: Hashes | None

    @property
    def width(self) -> int:
        return int(self._first_row.shape[1])

    def write(self, path: PathLike, layout: Layout, temporary_directory: Path | None = None) -> None:
        """Replace the file atomically, in the format that its suffix selects."""
        storage = schema.resolve_storage(path, layout)
        if storage != "npz":
            schema.check_fits_table(self._first_row, self.header["technique"])
        with write_atomically(path, temporary_directory) as file:
            if storage == "npz":
                self._write_npz(file)
            elif schema.check_suffix(path) == ".csv":
                self._write_csv(file)
            else:
                self._write_parquet(file, layout)

    @cached_property
    def _first_row(self) -> Vectors:
        return self.read_rows(slice(0, 1))

    def _format_header(self) -> str:
        header = dict(self.header)
        if self.update_keys is not None:
            header[schema.UPDATE_KEYS] = schema.describe_update_keys(self.names)
        return serialize_header("vectors", schema.FORMAT, header)

    def _split_table_rows(self) -> list[slice]:
        return schema.split_rows(len(self.names), schema.to_dense(self._first_row))

    def _iter_tables(self, layout: Layout) -> Iterator[pl.DataFrame]:
        for rows in self._split_table_rows():
            yield schema.build_table(self.names[rows], self.read_rows(rows), layout)

    def _iter_chunks(self) -> Iterator[Vectors]:
        return map(self.read_rows, schema.split_rows(len(self.names), self._first_row))

    def _write_csv(self, file: Path) -> None:
        with open_binary_writer(file) as stream:
            for index, table in enumerate(self._iter_tables("columns")):
                escape_formulas(table).write_csv(stream, include_header=index == 0)

    def _write_parquet(self, file: Path, layout: Layout) -> None:
        metadata = {schema.HEADER_KEY: self._format_header()}
        if self.update_keys is not None:
            key_bytes = self.update_keys.astype("<u8").tobytes()
            metadata[schema.PARQUET_UPDATE_KEYS] = base64.b64encode(key_bytes).decode()
        columns = schema.build_table(self.names[:1], self._first_row, layout).schema
        tables = register_io_source(lambda *_: self._iter_tables(layout), schema=columns)
        row_group_size = max(self._split_table_rows()[0].stop, 1)
        with open_binary_writer(file) as stream:
            tables.sink_parquet(stream, row_group_size=row_group_size, statistics=False, metadata=metadata)

    def _write_npz(self, file: Path) -> None:
        shape = (len(self.names), self.width)
        dtype = self._first_row.dtype
        arrays = {
            schema.HEADER_KEY: np.frombuffer(self._format_header().encode(), np.uint8),
            "graph": np.array(self.names, str),
            "unseen": np.asarray(self.unseen),
        }
        if self.update_keys is not None:
            arrays[schema.UPDATE_KEYS] = self.update_keys
        with zipfile.ZipFile(file, "w") as archive:
            if sparse.issparse(self._first_row):  # under the names that `scipy.sparse.load_npz` reads
                indptr = compute_offsets(
                    np.concatenate([np.diff(chunk.indptr) for chunk in self._iter_chunks()])
                )
                entry_count = int(indptr[-1])
                index_dtype = np.dtype(np.int32 if max(entry_count, *shape) < 2**31 else np.int64)
                arrays["indptr"] = indptr.astype(index_dtype)
                arrays["shape"] = np.array(shape)
                arrays["format"] = np.array(b"csr")
                for name, part_dtype in (("data", dtype), ("indices", index_dtype)):
                    chunks = (getattr(chunk, name) for chunk in self._iter_chunks())
                    _write_array(archive, name, (entry_count,), part_dtype, chunks)
            else:
                _write_array(archive, "vectors", shape, dtype, self._iter_chunks())
            for name, array in arrays.items():
                _write_array(archive, name, array.shape, array.dtype, [array])


def _write_array(
    archive: zipfile.ZipFile, name: str, shape: tuple[int, ...], dtype: Any, chunks: Iterable[Any]
) -> None:
    with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
        description = {"descr": np.lib.format.dtype_to_descr(dtype), "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(entry, description)
        for chunk in chunks:
            entry.write(np.ascontiguousarray(chunk, dtype).reshape(-1).view(np.uint8).data)
