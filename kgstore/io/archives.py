"""Reads and writes NPZ archives with a versioned JSON header, for models and vectors. Never unpickles."""

import json
import zipfile
from typing import Any

import numpy as np

from kgstore import __version__
from kgstore.errors import KgstoreError

from .files import PathLike, require_path
from .outputs import write_atomically

MAX_UNPACKED_BYTES = 16 * 2**30


def serialize_header(kind: str, version: int, header: dict[str, Any]) -> str:
    return json.dumps({"kind": kind, "format": version, "kgstore": __version__, **header})


def write_archive(
    path: PathLike, kind: str, version: int, header: dict[str, Any], arrays: dict[str, Any]
) -> None:
    text = serialize_header(kind, version, header)
    with write_atomically(path) as temporary_file, temporary_file.open("wb") as file:
        np.savez(file, allow_pickle=False, kgstore=np.frombuffer(text.encode(), np.uint8), **arrays)


def read_archive(path: PathLike, kind: str, version: int) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the header and the arrays; raise unless the archive has this `kind` and format `version`."""
    path = require_path(path)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise KgstoreError(f"{path} exceeds the limit of {MAX_UNPACKED_BYTES >> 30} GB uncompressed.")
        with np.load(path, allow_pickle=False) as file:
            arrays = dict(file)
        header = dict(json.loads(arrays.pop("kgstore").tobytes()))
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise KgstoreError(f"{path} is not a kgstore {kind} file, or it is damaged.") from error
    check_header(path, header, kind, version)
    return header, arrays


def check_header(path: PathLike, header: dict[str, Any], kind: str, version: int) -> None:
    if header.get("kind") != kind:
        raise KgstoreError(f"{path} is a {header.get('kind')} file, not a {kind} file.")
    if header.get("format") != version:
        raise KgstoreError(
            f"{path} has {kind} format {header.get('format')}; this kgstore reads format {version}."
        )


def pack_matrix(matrix: Any) -> dict[str, Any]:
    """Return a NumPy array as `vectors`, or a CSR array under the keys `scipy.sparse.load_npz` reads."""
    if isinstance(matrix, np.ndarray):
        return {"vectors": matrix}
    arrays = {name: getattr(matrix, name) for name in ("data", "indices", "indptr", "shape")}
    return arrays | {"format": b"csr"}


def unpack_matrix(arrays: dict[str, Any]) -> Any:
    """Invert `pack_matrix`. Raise KeyError or ValueError if `arrays` is incomplete or inconsistent."""
    if "vectors" in arrays:
        return arrays["vectors"]
    from scipy import sparse

    matrix = sparse.csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), tuple(arrays["shape"]))
    matrix.check_format()
    return matrix
