"""Reads and writes the file that records the base IRIs of the files loaded into a store."""

import json
from pathlib import Path

from kgstore.errors import KgstoreError
from kgstore.io.files import read_text
from kgstore.io.outputs import write_text
from kgstore.sources.files.base_iris import LoadedBases

BASES_FILE = "kgstore-bases.json"


def read_bases(store: Path) -> LoadedBases:
    """Return the bases that were assigned to the files with relative IRIs in `store`."""
    file = store / BASES_FILE
    try:
        rows = json.loads(read_text(file))["bases"] if file.exists() else []
        return {(str(root), str(path)): str(digest) for root, path, digest in rows}
    except (ValueError, KeyError, TypeError) as error:
        raise KgstoreError(f"{file} is corrupt. Load the files into a new store.") from error


def write_bases(store: Path, bases: LoadedBases) -> None:
    rows = [[root, path, digest] for (root, path), digest in bases.items()]
    write_text(store / BASES_FILE, json.dumps({"version": 1, "bases": rows}))
