"""Detects Oxigraph stores on disk, opens them for reading, and reads kgstore's metadata files in them."""

import json
from contextlib import suppress
from pathlib import Path

import pyoxigraph as ox

from kgstore._utils.progress import ProgressCallback
from kgstore.errors import KgstoreError
from kgstore.io.files import read_text

from . import locking
from .backend import StoreBackend

PREFIX_FILE = "kgstore-prefixes.json"
VERIFIED_FILE = "kgstore-verified.json"


def is_store(path: Path) -> bool:
    try:
        return (path / "CURRENT").is_file() and any(path.glob("MANIFEST-*"))
    except OSError, ValueError:  # such as an overlong name, which the file reader then reports
        return False


def open_read_only(path: Path, progress: ProgressCallback | None = None) -> StoreBackend:
    """Open a store, and lock out writers while the backend lives: reading during a write is undefined."""
    lock = locking.acquire_read_lock(path)
    try:
        backend = StoreBackend(str(path), ox.Store.read_only(str(path)), progress)
    except (OSError, RuntimeError) as error:
        del lock  # the traceback would keep it alive
        raise KgstoreError(
            f"Cannot open the store {path}: {error}. If its creation was interrupted, load its files again."
        ) from error
    backend.lock = lock
    backend.file_fingerprint = _compute_file_fingerprint(path)
    backend.declared_prefixes = read_prefixes(path)
    with suppress(OSError):
        backend.is_split_verified = (path / VERIFIED_FILE).read_bytes() == serialize_file_sizes(path).encode()
    return backend


def read_prefixes(path: Path) -> dict[str, str]:
    """Return the prefixes of the files that were loaded into the store at `path`."""
    file = path / PREFIX_FILE
    try:
        return dict(json.loads(read_text(file))["prefixes"]) if file.exists() else {}
    except (ValueError, KeyError, TypeError) as error:
        raise KgstoreError(f"{file} is corrupt. Delete it: it contains only prefixes.") from error


def serialize_file_sizes(path: Path) -> str:
    """Return the content of `VERIFIED_FILE`. Any write by any tool extends or replaces a manifest or log."""
    files = [*path.glob("MANIFEST-*"), *path.glob("*.log")]
    return json.dumps({"version": 1, "sizes": {file.name: file.stat().st_size for file in sorted(files)}})


def _compute_file_fingerprint(path: Path) -> str:
    """Unlike `serialize_file_sizes`, this also differs for another store with files of the same sizes."""
    files = [*path.glob("MANIFEST-*"), *path.glob("*.log"), *path.glob("*.sst")]
    entries = [(str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns) for file in sorted(files)]
    return str(entries)
