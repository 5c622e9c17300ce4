"""Writes files atomically, and prevents an output from replacing an input, an output or another kind of file.

`write_atomically` checks the kind for every writer. A command calls `check_outputs` before it starts work.
"""

import filecmp
import io
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

from kgstore.errors import KgstoreError, UsageError

from . import file_kinds
from .files import PathLike


class Output(NamedTuple):
    """An output file of a command and its kind (see `file_kinds`). `path` is None if it is not requested."""

    path: PathLike | None
    kind: str


def check_outputs(outputs: Iterable[Output | PathLike | None], inputs: Iterable[PathLike | None]) -> None:
    """Raise if any of `outputs` would replace one of `inputs` or another output, or is inside a store.

    An `Output` also gets the checks of `write_atomically`, so that a command fails before doing its work.
    """
    # An input may also be a URL or a graph's name, which `os.path.lexists` accepts at any length.
    locations = list(filter(os.path.lexists, (_expand_user(name) for name in inputs if name)))
    previous_paths: list[Path] = []
    for output in outputs:
        name, kind = output if isinstance(output, Output) else (output, None)
        if not name:
            continue
        path = _expand_user(name)
        if any(_is_same_file(path, other) for other in previous_paths):
            raise UsageError(f"{path} is the path of two outputs. Use a separate file for each.")
        if any(_is_read_from(path, location) for location in locations):
            raise UsageError(f"{path} is already an input of this command. Write to another file.")
        if store := find_enclosing_store(path):
            raise UsageError(f"{path} is inside the store {store}. Write to another directory.")
        if kind:
            _check_writable(path)
            _check_kind(path, kind)
        previous_paths.append(path)


@contextmanager
def write_atomically(path: PathLike, temporary_directory: Path | None = None) -> Iterator[Path]:
    """Yield a temporary file that replaces `path` if the block succeeds.

    An existing file is replaced only by one of the same kind, and keeps its mode. Symlinks are followed.

    temporary_directory: a directory on the same file system; by default, the parent of `path`.
    """
    path = _expand_user(path)
    _check_writable(path)
    target = _resolve_links(path)
    temporary_file = (temporary_directory or target.parent) / f".{uuid.uuid4().hex}.partial"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.exists():
            temporary_file.touch(0o600)  # the old file may be private
        yield temporary_file
        if target.exists():
            if not filecmp.cmp(temporary_file, target, shallow=False):
                _check_kind(path, file_kinds.detect_kind(temporary_file, path.suffix))
            shutil.copymode(target, temporary_file)
        temporary_file.replace(target)
    except OSError as error:
        if error.filename and Path(error.filename) not in (temporary_file, target, *target.parents):
            raise
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        if temporary_file.exists():
            temporary_file.unlink()


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text with `write_atomically`."""
    with write_atomically(path) as temporary_file:
        temporary_file.write_text(text, encoding="utf-8")


@contextmanager
def open_binary_writer(file: Path) -> Iterator[IO[bytes]]:
    """Open `file` for writing by Polars. Re-raise a failed write as the OSError that Polars would hide."""
    failures: list[OSError] = []

    class ErrorRecordingFile(io.FileIO):
        def write(self, data: Any) -> int:
            try:
                return super().write(data)
            except OSError as error:
                failures.append(error)
                raise

    try:
        with io.BufferedWriter(ErrorRecordingFile(file, "w")) as stream:
            yield _WriteOnly(stream)  # type: ignore[misc]
    except Exception as error:
        if failures:
            raise OSError(failures[0].errno, failures[0].strerror, str(file)) from error
        raise


class _WriteOnly:
    """Hides a stream's descriptor, to which Polars would write directly."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.write = stream.write
        self.flush = stream.flush


def _check_writable(path: Path) -> None:
    target = _resolve_links(path)
    if target.is_dir():
        raise UsageError(f"{path} is a directory. Specify a file.")
    if path.exists() and not path.is_file():
        raise UsageError(f"{path} is a device or a pipe. Specify a regular file.")
    if target.exists() and not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
        raise KgstoreError(f"{path} is read-only. Write to another file.")
    directory = next(parent for parent in target.parents if parent.exists())
    if not directory.is_dir():
        raise KgstoreError(f"Cannot write {path}: {directory} is not a directory.")
    if not os.access(directory, os.W_OK):
        raise KgstoreError(f"Cannot write {path}: the directory {directory} is read-only.")


def _check_kind(path: Path, kind: str | None) -> None:
    # kgstore writes JSON only as metadata, under fixed names, and must be able to replace a corrupt file.
    if not path.exists() or kind == file_kinds.JSON:
        return
    # An empty file, as created by mktemp, is safe to replace, unless it belongs to a store.
    if not path.stat().st_size and not find_enclosing_store(path):
        return
    existing_kind = file_kinds.detect_kind(path, path.suffix)
    if existing_kind is None or existing_kind != kind:
        description = f"is {existing_kind}" if existing_kind else "was not written by kgstore, or is damaged"
        raise UsageError(
            f"{path} exists and {description}, so {kind or 'this output'} cannot replace it. "
            "Write to another file, or delete that one first."
        )


def _expand_user(path: PathLike) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111  (Path.expanduser fails on a name such as ~x.csv)


def _resolve_links(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _is_same_file(first: Path, second: Path) -> bool:
    """Whether both paths refer to one file, including through symbolic and hard links."""
    if first.exists() and second.exists():
        return first.samefile(second)
    return _resolve_links(first) == _resolve_links(second)


def _is_read_from(path: Path, location: Path) -> bool:
    """Whether reading the file or directory at `location` reads `path`."""
    if not location.is_dir():
        return _is_same_file(path, location)
    # Of the files that kgstore writes, a series is the only one that a directory source reads as data.
    if not path.is_file() or file_kinds.detect_kind(path, path.suffix) not in (None, file_kinds.SERIES):
        return False
    return any(_is_same_file(path, file) for file in location.rglob("*"))


def find_enclosing_store(path: Path) -> Path | None:
    target = _resolve_links(path)
    for directory in (target, *target.parents):
        if (directory / "CURRENT").is_file() and any(directory.glob("MANIFEST-*")):
            return directory
    return None
