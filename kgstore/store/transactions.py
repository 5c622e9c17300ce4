"""Opens a store for writing, and changes its quads atomically."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from string import Template

import polars as pl
import pyoxigraph as ox

from kgstore._utils.progress import ProgressCallback
from kgstore._utils.urls import is_url, redact_url
from kgstore.errors import KgstoreError, UsageError
from kgstore.io.files import PathLike, require_path
from kgstore.io.outputs import write_text
from kgstore.messages import Function
from kgstore.rdf import ntriples, templates
from kgstore.sources.oxigraph import disk, locking
from kgstore.sources.oxigraph.backend import StoreBackend
from kgstore.sources.path_validation import check_is_path
from kgstore.sources.terms import parse_node

# The files that RocksDB writes before CURRENT, which makes a directory a store. None of them contains data.
_CREATION_FILE = re.compile(r"LOCK|LOG|LOG\.old\.\d+|IDENTITY|MANIFEST-000001|\d+\.dbtmp")


def resolve_store_path(location: PathLike, *, create: bool) -> Path:
    """Return the path of a writable store or, with `create`, a path at which one can be created."""
    if is_url(location):
        raise UsageError(
            t"kgstore never writes to an endpoint. Copy {redact_url(location)} into a store with "
            t"{Function('split_into')}, and modify the copy."
        )
    path = Path(check_is_path(location)).expanduser()
    if disk.is_store(path):
        locking.acquire_read_lock(path)
    elif not create:
        raise KgstoreError(
            t"{require_path(path)} is not an Oxigraph store. Create one with {Function('load')}."
        )
    elif not path.exists():
        require_path(path.parent)
    elif not path.is_dir():
        raise UsageError(f"{path} is a file; expected the directory of a store.")
    elif not _is_empty_or_unfinished(path):
        raise KgstoreError(f"{path} is not empty, and is not a store. Pass a new or empty directory.")
    return path


@contextmanager
def open_for_writing(path: Path, prefixes: Mapping[str, str]) -> Iterator[StoreBackend]:
    """Lock the store at `path` for the block. On success, add `prefixes` to its prefix file."""
    try:
        backend = StoreBackend(str(path), ox.Store(str(path)))
    except (OSError, RuntimeError) as error:
        if "LOCK" in str(error) and "denied" not in str(error):
            raise locking.create_in_use_error(path) from error
        raise KgstoreError(f"Cannot write to the store {path}: {error}") from error
    try:
        for orphaned_file in path.glob("bulk-*.sst"):  # from a killed load; Oxigraph never removes them
            orphaned_file.unlink()
        (path / disk.VERIFIED_FILE).unlink(missing_ok=True)
        saved_prefixes = disk.read_prefixes(path)
        backend.declared_prefixes = saved_prefixes
        yield backend
        backend.store.flush()
        if prefixes.keys() - saved_prefixes.keys():
            document = {"version": 1, "prefixes": {**prefixes, **saved_prefixes}}
            write_text(path / disk.PREFIX_FILE, json.dumps(document))
    except (OSError, RuntimeError) as error:
        raise KgstoreError(f"The store {path} was not changed: {error}") from error
    finally:
        del backend.store  # there is no close(): dropping the object releases the lock
        locking.restore_read_lock(path)
    if backend.is_split_verified:
        with suppress(OSError):  # the file is only a cache
            write_text(path / disk.VERIFIED_FILE, disk.serialize_file_sizes(path))


def insert_quads(
    backend: StoreBackend, tables: Iterable[pl.DataFrame], total_rows: int, progress: ProgressCallback
) -> None:
    """Insert the quads of all `tables` in one transaction. `total_rows` is for `progress`."""
    written_rows = 0

    def parse_table(table: pl.DataFrame) -> ox.QuadParser:
        nonlocal written_rows
        progress("Writing the store", written_rows, total_rows)
        written_rows += table.height
        return ntriples.to_quads(table)

    backend.store.bulk_extend(chain.from_iterable(map(parse_table, tables)))


def replace_graphs(backend: StoreBackend, graphs: list[str], quads: pl.DataFrame) -> None:
    """Drop `graphs` and insert `quads`. Only SPARQL Update does both in one transaction."""
    drop_template = Template(templates.read_query("store/drop-graph.ru"))
    drops = [drop_template.substitute(graph=parse_node(term)) for term in graphs]
    rows = quads.select(pl.format("GRAPH {} {{ {} {} {} }}", "g", *ntriples.SPO).str.join("\n")).item()
    insertion = Template(templates.read_query("store/insert-quads.ru")).substitute(quads=rows)
    backend.store.update(" ;\n".join([*drops, insertion]))


def _is_empty_or_unfinished(directory: Path) -> bool:
    """Whether `directory` is empty, or contains only the files of a store whose creation was killed."""
    names = {entry.name for entry in directory.iterdir()} - {".DS_Store"}
    if not all(map(_CREATION_FILE.fullmatch, names)):
        return False
    if not names or "LOCK" in names:
        return True
    # Before LOCK there is only LOG, which could also be a user's file of that name.
    return all(name.startswith("LOG") and _is_rocksdb_log(directory / name) for name in names)


def _is_rocksdb_log(file: Path) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as log:
        header = log.read(200)
    return not header or b"RocksDB" in header
