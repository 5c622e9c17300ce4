"""Saves and loads fitted embedders: parameters and scalar state as JSON, the rest as arrays."""

import json
from typing import Any

import numpy as np
from xxhash import xxh3_64

from kgstore.errors import KgstoreError, format_list
from kgstore.io.archives import read_archive, write_archive
from kgstore.io.files import PathLike
from kgstore.schema.hierarchy import Hierarchy

from .base import Embedder
from .registry import load_embedder_class

FORMAT_VERSION = 1
_ATTRIBUTES_EXCLUDED_FROM_ID = ("report_", "selection_", "met_")


def save_model(embedder: Embedder, path: PathLike) -> None:
    """Save a fitted embedder with its parameters, hierarchy and selection.

    embedder: its fitted state must be numeric or string NumPy arrays, dicts of those, or JSON values.
    path: the file to write, by convention ending in `.npz`.
    """
    write_model(embedder, path, {}, {})


def write_model(
    embedder: Embedder, path: PathLike, extra_header: dict[str, Any], extra_arrays: dict[str, Any]
) -> None:
    """Write a model file like `save_model`, with extra entries that `load_model` ignores."""
    header, arrays = _serialize_model(embedder)
    unserializable = [name for name, value in header["values"].items() if not _is_json(value)]
    unserializable += [name for name, array in arrays.items() if np.asarray(array).dtype.hasobject]
    if unserializable:
        raise KgstoreError(
            f"{embedder.name} cannot be saved without pickle: make {format_list(unserializable)} "
            "a numeric or string NumPy array, or a JSON value."
        )
    write_archive(path, "model", FORMAT_VERSION, header | extra_header, arrays | extra_arrays)


def load_model(path: PathLike, kind: type[Embedder] | None = None) -> Embedder:
    """Load a fitted embedder that `save_model` wrote.

    path: the model file.
    kind: the embedder's class; required only for a technique that is not installed as a plug-in.
    """
    return restore_model(path, *read_archive(path, "model", FORMAT_VERSION), kind)


def restore_model(
    path: PathLike, header: dict[str, Any], arrays: dict[str, Any], kind: type[Embedder] | None = None
) -> Embedder:
    """Rebuild an embedder from the `header` and `arrays` of the model file at `path`."""
    try:
        embedder = (kind or load_embedder_class(header["technique"]))().set_params(**header["params"])
        state = header["values"] | {
            name: Hierarchy(map(tuple, rows)) for name, rows in header["hierarchies"].items()
        }
        for key, array in arrays.items():
            name, _, entry = key.partition("/")
            if entry:
                state.setdefault(name, {})[entry] = array
            else:
                state[name] = array
    except (KeyError, TypeError, ValueError) as error:
        raise KgstoreError(t"The model {path} is damaged: {error}") from error
    state.setdefault("selection_", {})  # optional in format 1
    vars(embedder).update({name: value for name, value in state.items() if _is_fitted_attribute(name)})
    return embedder


def compute_model_id(embedder: Embedder) -> str:
    """Hash the parameters and fitted state. Embedders with equal ids produce comparable vectors."""
    header, arrays = _serialize_model(embedder)
    for name in _ATTRIBUTES_EXCLUDED_FROM_ID:
        header["values"].pop(name, None)
        arrays.pop(name, None)
    digest = xxh3_64(json.dumps(header, sort_keys=True, default=repr).encode())
    for key in sorted(arrays):
        digest.update(arrays[key].tobytes())
    return digest.hexdigest()


def _is_json(value: Any) -> bool:
    try:
        json.dumps(value)
    except TypeError, ValueError:
        return False
    return True


def _is_fitted_attribute(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def _serialize_model(embedder: Embedder) -> tuple[dict[str, Any], dict[str, Any]]:
    embedder.check_fitted()
    header: dict[str, Any] = {
        "technique": embedder.name,
        "params": embedder.get_params(),
        "values": {},
        "hierarchies": {},
    }
    arrays = {}
    for name, value in vars(embedder).items():
        if not _is_fitted_attribute(name):
            continue
        if isinstance(value, np.ndarray):
            arrays[name] = value
        elif isinstance(value, dict) and any(isinstance(entry, np.ndarray) for entry in value.values()):
            arrays |= {f"{name}/{key}": entry for key, entry in value.items()}
        elif isinstance(value, Hierarchy):
            header["hierarchies"][name] = value.statements
        else:
            header["values"][name] = value
    return header, arrays
