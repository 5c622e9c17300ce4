"""Hash a plug-in's source files and parameters, so that trials are not reused after an edit."""

import importlib.util
import inspect
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from xxhash import xxh3_64

_LIBRARY_DIRECTORIES = {"site-packages", "dist-packages"}


def compute_code_fingerprint(plug_in: Any, parameters: Any = None) -> str:
    """Return a hash of the class or function `plug_in` and its `parameters` that is equal in every process.

    It covers the source files of the plug-in's package and of the local modules that they name. A notebook
    has no source file, so a definition in `__main__` is hashed with the global values that it names.
    """
    root_package = _get_package(plug_in)
    digest = xxh3_64()
    visited: dict[int, Any] = {}  # holds each object, so that its id is not reused
    packages = {root_package}
    stack = [plug_in, parameters]
    while stack:
        value = stack.pop()
        if isinstance(value, type | FunctionType | CodeType | list | dict):
            if id(value) in visited:
                continue
            visited[id(value)] = value
        if isinstance(value, type | FunctionType | ModuleType):
            packages.add(_get_package(value))
        elif isinstance(value, CodeType):
            packages.update(value.co_names)
        children = _get_children(value)
        digest.update(_serialize(value) if children is None else f"({len(children)})".encode())
        stack += children or ()
    for source in _iter_local_sources(packages, root_package):
        digest.update(source)
    return digest.hexdigest()


def _get_package(value: Any) -> str:
    module = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    return (module or "__main__").partition(".")[0]


def _get_children(value: Any) -> list[Any] | None:
    """Return the components of a container or a definition, or None for a value that is hashed whole."""
    match value:
        case list() | tuple():
            return list(value)
        case set() | frozenset():
            return sorted(value, key=repr)
        case dict():
            return list(value.items())
        case CodeType():
            return [value.co_code, value.co_consts, value.co_names]
        case property():
            return [value.fget]
        case ModuleType():
            return [value.__name__]
        case type() if _get_package(value) == "__main__":
            members = [item for item in sorted(vars(value).items()) if _is_user_defined(*item)]
            return [value.__name__, value.__bases__, members]
        case type():
            return [value.__module__, value.__qualname__]
    if wrapped := inspect.getattr_static(value, "__wrapped__", None) and value.__wrapped__:
        return [wrapped]
    if isinstance(value, FunctionType):
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        if _get_package(value) != "__main__":
            return [value.__module__, value.__qualname__, cells]
        names = sorted({*_iter_names(value.__code__)} & value.__globals__.keys())
        used_globals = [value.__globals__[name] for name in names]
        return [value.__code__, value.__defaults__, value.__kwdefaults__, cells, used_globals]
    with suppress(AttributeError):  # functools.partial and functools.cached_property
        return [value.func, getattr(value, "args", None), getattr(value, "keywords", None)]
    if _get_package(type(value)) == "__main__":
        return [type(value), getattr(value, "__dict__", None)]
    return None


def _is_user_defined(name: str, member: Any) -> bool:
    """Exclude what Python caches on a class, such as `__annotate_func__` and `__slotnames__`."""
    if name.startswith(("__annotate", "_abc_")):
        return False
    return isinstance(member, FunctionType) or not name.startswith("__")


def _serialize(value: Any) -> bytes:
    with suppress(Exception):  # an object that cannot be pickled counts by its type
        return pickle.dumps(value)
    return type(value).__qualname__.encode()


def _iter_names(code: CodeType) -> Iterator[str]:
    """Yield the globals, attributes and imported modules that `code` and its nested functions name."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iter_names(constant)


def _iter_local_sources(names: set[str], root_package: str) -> Iterator[bytes]:
    """Yield the source files of those `names` that are local packages, and of the ones that they name."""
    visited = {"kgstore", "__main__", *sys.stdlib_module_names}
    while packages := sorted({name.partition(".")[0] for name in names} - visited):
        visited.update(packages)
        names = set()
        for package in filter(str.isidentifier, packages):
            for path in _find_source_files(package, include_installed=package == root_package):
                with suppress(OSError, SyntaxError, ValueError):  # importing such a file fails by itself
                    source = path.read_bytes()
                    yield source
                    names.update(_iter_names(compile(source, path, "exec")))


def _find_source_files(package: str, *, include_installed: bool) -> Iterator[Path]:
    """Yield the files of a top-level package or module, without importing it."""
    with suppress(ImportError, ValueError):
        spec = importlib.util.find_spec(package)
        # Any directory on the path is a namespace package, so one counts only if it has been imported.
        if spec is None or not (spec.has_location or package in sys.modules):
            return
        for path in map(Path, spec.submodule_search_locations or filter(None, [spec.origin])):
            if include_installed or _LIBRARY_DIRECTORIES.isdisjoint(path.parts):
                yield from sorted(path.rglob("*.py")) if path.is_dir() else [path]
