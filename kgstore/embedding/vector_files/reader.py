"""Reads a Parquet or NPZ vector file, whole or a chunk at a time."""

import base64
import json
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from kgstore.embedders.distances import Vectors, check_metric
from kgstore.errors import KgstoreError
from kgstore.io.archives import MAX_UNPACKED_BYTES, check_header
from kgstore.io.files import PathLike, require_path

from . import schema

_READ_BYTES = 2**20

type _RowSplitter = Callable[[int, Vectors], list[slice]]


class VectorReader:
    """Opening a file reads everything except its vectors.

    header: empty for Parquet without metadata, as release 0.1.0 wrote it.
    unseen: NaN for Parquet, which does not store it.
    update_keys: None if the file has none, or if its rows were reordered since.
    """

    def __init__(self, path: PathLike) -> None:
        self._path = require_path(path)
        self.storage: schema.Storage = "npz"
        with _report_corruption(self._path):
            is_npz = schema.check_suffix(path) == ".npz"
            self.header, arrays = self._read_npz_metadata() if is_npz else self._read_parquet_metadata()
            if is_npz or self.header:
                check_header(path, self.header, "vectors", schema.FORMAT)
                check_metric(self.header["metric"])
                _require_consistent({"technique", "model"} <= self.header.keys())
            self.names: tuple[str, ...] = tuple(arrays["graph"].tolist())
            self.unseen = arrays["unseen"]
            keys_entry = self.header.get(schema.UPDATE_KEYS)
            has_keys = keys_entry is not None and keys_entry == schema.describe_update_keys(self.names)
            self.update_keys = arrays[schema.UPDATE_KEYS] if has_keys else None
            _require_consistent(len(self.unseen) == len(self.names))
            _require_consistent(self.update_keys is None or len(self.update_keys) == len(self.names))

    def read_all(self) -> Vectors:
        [(_, vectors)] = self.iter_chunks(lambda row_count, _: [slice(0, row_count)])
        return vectors

    def iter_chunks(self, split_rows: _RowSplitter = schema.split_rows) -> Iterator[tuple[slice, Vectors]]:
        """Yield consecutive slices of `names`, each with its vectors."""
        iter_chunks = self._iter_npz_chunks if self.storage == "npz" else self._iter_parquet_chunks
        with _report_corruption(self._path):
            for rows, vectors in iter_chunks(split_rows):
                _require_consistent(vectors.ndim == 2 and vectors.shape[0] == rows.stop - rows.start)
                _require_consistent(np.isfinite(vectors.data if sparse.issparse(vectors) else vectors).all())
                yield rows, vectors

    def _read_npz_metadata(self) -> tuple[dict[str, Any], dict[str, Any]]:
        with zipfile.ZipFile(self._path) as archive:
            header = dict(json.loads(_ArrayEntry(archive, schema.HEADER_KEY).read_all().tobytes()))
            names = [name for name in ("graph", "unseen", schema.UPDATE_KEYS) if _has_array(archive, name)]
            return header, {name: _ArrayEntry(archive, name).read_all() for name in names}

    def _read_parquet_metadata(self) -> tuple[dict[str, Any], dict[str, Any]]:
        with self._path.open("rb") as file:
            metadata = pl.read_parquet_metadata(file)
        table = pl.scan_parquet(self._path, glob=False)
        self.storage = "list" if "vector" in table.collect_schema() else "columns"
        names = table.select("graph").collect().to_series().to_numpy()
        keys = np.frombuffer(base64.b64decode(metadata.get(schema.PARQUET_UPDATE_KEYS, "")), "<u8")
        arrays = {"graph": names, "unseen": np.full(len(names), np.nan), schema.UPDATE_KEYS: keys}
        return dict(json.loads(metadata.get(schema.HEADER_KEY, "{}"))), arrays

    def _iter_parquet_chunks(self, split_rows: _RowSplitter) -> Iterator[tuple[slice, Vectors]]:
        table = pl.scan_parquet(self._path, glob=False)
        template = schema.extract_vectors(table.collect_schema().to_frame())
        for rows in split_rows(len(self.names), template):
            yield rows, schema.extract_vectors(table[rows].collect())

    def _iter_npz_chunks(self, split_rows: _RowSplitter) -> Iterator[tuple[slice, Vectors]]:
        row_count = len(self.names)
        with zipfile.ZipFile(self._path) as archive:
            if _has_array(archive, "vectors"):
                entry = _ArrayEntry(archive, "vectors")
                _require_consistent(len(entry.shape) == 2 and entry.shape[0] == row_count)
                if entry.is_column_major:  # as `np.savez` stored a plug-in's transposed result
                    yield slice(0, row_count), entry.read_all()
                    return
                width = entry.shape[1]
                for rows in split_rows(row_count, np.empty((0, width))):
                    chunk_shape = (rows.stop - rows.start, width)
                    yield rows, entry.read(chunk_shape[0] * width).reshape(chunk_shape)
                return
            indptr = _ArrayEntry(archive, "indptr").read_all()
            stored_row_count, width = _ArrayEntry(archive, "shape").read_all()
            _require_consistent(stored_row_count == row_count == len(indptr) - 1)
            data = _ArrayEntry(archive, "data")
            indices = _ArrayEntry(archive, "indices")
            for rows in split_rows(row_count, sparse.csr_array((0, width))):
                offsets = indptr[rows.start : rows.stop + 1] - indptr[rows.start]
                entry_count = int(offsets[-1])
                parts = (data.read(entry_count), indices.read(entry_count), offsets)
                vectors = sparse.csr_array(parts, (len(offsets) - 1, width))
                vectors.check_format()
                yield rows, vectors


class _ArrayEntry:
    """Sequential access to an array of an NPZ file. An object array is rejected, never unpickled."""

    def __init__(self, archive: zipfile.ZipFile, name: str) -> None:
        self._path = archive.filename
        self._stream: IO[bytes] = archive.open(f"{name}.npy")
        np.lib.format.read_magic(self._stream)
        self.shape, self.is_column_major, self._dtype = np.lib.format.read_array_header_1_0(self._stream)
        _require_consistent(not self._dtype.hasobject)

    def read(self, count: int) -> NDArray[Any]:
        """Return the next `count` elements."""
        byte_count = count * self._dtype.itemsize
        if byte_count > MAX_UNPACKED_BYTES:
            raise KgstoreError(f"{self._path} unpacks to more than {MAX_UNPACKED_BYTES >> 30} GB, the limit.")
        buffer = np.empty(byte_count, np.uint8)
        for start in range(0, byte_count, _READ_BYTES):
            size = min(_READ_BYTES, byte_count - start)
            block = self._stream.read(size)
            _require_consistent(len(block) == size)
            buffer[start : start + size] = np.frombuffer(block, np.uint8)
        return buffer.view(self._dtype)

    def read_all(self) -> NDArray[Any]:
        order: Any = "F" if self.is_column_major else "C"
        return self.read(int(np.prod(self.shape))).reshape(self.shape, order=order)


def _has_array(archive: zipfile.ZipFile, name: str) -> bool:
    return f"{name}.npy" in archive.namelist()


def _require_consistent(condition: Any) -> None:
    if not condition:
        raise ValueError("the arrays of the vector file are inconsistent")


@contextmanager
def _report_corruption(path: Path) -> Iterator[None]:
    parsing_errors = (KeyError, TypeError, AttributeError, ValueError, EOFError)
    try:
        yield
    except (*parsing_errors, zipfile.BadZipFile, zlib.error, pl.exceptions.PolarsError) as error:
        raise KgstoreError(f"{path} is not a kgstore vectors file, or it is damaged.") from error
