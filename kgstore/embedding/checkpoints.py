"""Checkpoints of a stream: the results computed so far, one row per graph, indexed by update key."""

import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from kgstore._utils.arrays import Bools, Floats, Ints, compute_offsets, find_indices
from kgstore._utils.hashing import Hashes
from kgstore.embedders.distances import Vectors
from kgstore.io.outputs import open_binary_writer


class CheckpointStore[Rows](ABC):
    """A directory with one file per batch. Each file is written atomically."""

    _suffix: str

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._keys_by_file: dict[Path, Hashes] = {}
        for file in directory.glob(f"*{self._suffix}"):
            try:
                self._keys_by_file[file] = self._read_keys(file)
            except OSError, ValueError, pl.exceptions.PolarsError:  # truncated, as by a power failure
                file.unlink()
        self.rebuild_index()

    @abstractmethod
    def _write(self, stream: IO[bytes], keys: Hashes, rows: Rows) -> None: ...

    @abstractmethod
    def _read_keys(self, file: Path) -> Hashes: ...

    def add(self, keys: Hashes, rows: Rows) -> None:
        """Write `rows` under `keys` as a new file. Thread-safe."""
        temporary_file = self._directory / f"{uuid.uuid4().hex}.partial"
        with open_binary_writer(temporary_file) as stream:
            self._write(stream, keys, rows)
        self._keys_by_file[temporary_file.replace(temporary_file.with_suffix(self._suffix))] = keys

    def rebuild_index(self) -> None:
        """Make the added rows visible to `contains` and to reads."""
        self._files = list(self._keys_by_file)
        self._offsets = compute_offsets([*map(len, self._keys_by_file.values())])
        keys = np.concatenate([np.zeros(0, np.uint64), *self._keys_by_file.values()])
        self._order = np.argsort(keys)
        self._sorted_keys = keys[self._order]

    def contains(self, keys: Hashes) -> Bools:
        return find_indices(self._sorted_keys, keys) >= 0

    def _locate(self, keys: Hashes) -> Iterator[tuple[Path, Ints, Ints]]:
        """Yield each file that holds some of `keys`, with their indices in the file and in `keys`."""
        rows = self._order[find_indices(self._sorted_keys, keys)]
        file_indices = np.searchsorted(self._offsets, rows, "right") - 1
        by_file = np.argsort(file_indices, kind="stable")
        for indices in np.split(by_file, np.flatnonzero(np.diff(file_indices[by_file])) + 1):
            file_index = file_indices[indices[0]]
            yield self._files[file_index], rows[indices] - self._offsets[file_index], indices


class TableCheckpoint(CheckpointStore[pl.DataFrame]):
    """Rows of a table, as Arrow files with an added column `key`."""

    _suffix = ".arrow"

    def iter_tables(self, keys: Hashes, size: int) -> Iterator[pl.DataFrame]:
        """Yield the row of each key, in tables of at most `size` rows."""
        for start in range(0, len(keys), size):
            files, rows, indices = zip(*self._locate(keys[start : start + size]), strict=True)
            parts = [
                _scan_arrow(file).collect()[file_rows] for file, file_rows in zip(files, rows, strict=True)
            ]
            yield pl.concat(parts)[np.argsort(np.concatenate(indices))]

    def _write(self, stream: IO[bytes], keys: Hashes, rows: pl.DataFrame) -> None:
        rows.with_columns(key=keys).write_ipc(stream, compression="uncompressed")

    def _read_keys(self, file: Path) -> Hashes:
        return _scan_arrow(file).select("key").collect().to_series().to_numpy()


class VectorCheckpoint(CheckpointStore[tuple[Vectors, Floats]]):
    """Vectors with their unseen shares. A file is a sequence of `.npy` arrays, which are memory-mapped:
    the keys, the unseen shares, the shape, and then the dense matrix or the three arrays of a CSR matrix.
    """

    _suffix = ".vectors"

    def read_unseen(self, keys: Hashes) -> Floats:
        unseen = np.empty(len(keys))
        for file, rows, indices in self._locate(keys):
            unseen[indices] = _map_arrays(file)[1][rows]
        return unseen

    def read_vectors(self, keys: Hashes) -> Vectors:
        parts = [(_map_matrix(file), rows, indices) for file, rows, indices in self._locate(keys)]
        first_matrix = parts[0][0]
        if sparse.issparse(first_matrix):
            stacked = sparse.vstack([matrix[rows] for matrix, rows, _ in parts], format="csr")
            return stacked[np.argsort(np.concatenate([indices for _, _, indices in parts]))]
        vectors = np.empty((len(keys), first_matrix.shape[1]), first_matrix.dtype)
        for matrix, rows, indices in parts:
            vectors[indices] = matrix[rows]
        return vectors

    def _write(self, stream: IO[bytes], keys: Hashes, rows: tuple[Vectors, Floats]) -> None:
        vectors, unseen = rows
        parts = [vectors.data, vectors.indices, vectors.indptr] if sparse.issparse(vectors) else [vectors]
        for array in (keys, unseen, np.array(vectors.shape), *parts):
            array = np.ascontiguousarray(array)
            np.lib.format.write_array_header_1_0(stream, np.lib.format.header_data_from_array_1_0(array))
            stream.write(array.reshape(-1).view(np.uint8).data)

    def _read_keys(self, file: Path) -> Hashes:
        _map_matrix(file)  # raises if the file is truncated
        return np.array(_map_arrays(file)[0])


def _scan_arrow(file: Path) -> pl.LazyFrame:
    return pl.scan_ipc(file, glob=False)


def _map_arrays(file: Path) -> list[NDArray[Any]]:
    content = np.memmap(file, np.uint8, "r")
    arrays = []
    with file.open("rb") as stream:
        while stream.tell() < len(content):
            np.lib.format.read_magic(stream)
            shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
            arrays.append(np.frombuffer(content, dtype, int(np.prod(shape)), stream.tell()).reshape(shape))
            stream.seek(arrays[-1].nbytes, 1)
    return arrays


def _map_matrix(file: Path) -> Vectors:
    _keys, _unseen, shape, *parts = _map_arrays(file)
    if len(parts) == 1 and parts[0].ndim == 2:
        return parts[0]
    data, indices, indptr = parts
    return sparse.csr_array((data, indices, indptr), tuple(shape))
