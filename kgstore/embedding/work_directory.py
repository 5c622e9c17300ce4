"""The work directory beside an output file, which holds caches and checkpoints until that is written."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from kgstore._utils.hashing import hash_text
from kgstore.errors import KgstoreError, UsageError, warn
from kgstore.io.files import PathLike
from kgstore.sources.source import Source, get_backend

_LOCK_NAME = "lock"
_SCRATCH_NAME = "scratch"
# The entries that a run creates, and hidden files, which file managers add.
_WORK_ENTRY_PATTERN = re.compile(r"lock|scratch|pull|[a-z]+-[0-9a-f]{16}|\..*")
_MAX_NAME_BYTES = 200


@dataclass(frozen=True)
class WorkDirectory:
    """is_persistent: whether the directory survives a failed or killed run, so that the next can resume."""

    path: Path
    is_persistent: bool

    @property
    def scratch(self) -> Path:
        """The directory for files that no later run reads."""
        return self.path / _SCRATCH_NAME

    def prepare_cache(self, name: str, key: int | None) -> Path:
        """Return the cache directory of `name` and `key`, and delete those of `name` with a different key.

        With `key=None`, it is a scratch directory.
        """
        directory = self.scratch / name if key is None else self.path / f"{name}-{key:016x}"
        for sibling in self.path.glob(f"{name}-*"):
            if sibling != directory:
                shutil.rmtree(sibling)
        directory.mkdir(exist_ok=True)
        return directory


@contextmanager
def open_work_directory(out: PathLike | None, source: Source) -> Iterator[WorkDirectory]:
    """Lock and yield the work directory of `out`, or a temporary one if `out` is None.

    Read the graphs of `source` inside this context, so that an endpoint's reads are checkpointed.
    """
    if out is None:
        with tempfile.TemporaryDirectory(prefix="kgstore-") as temporary_path:
            yield _initialize_directory(Path(temporary_path), is_persistent=False)
        return
    path = _get_work_path(out)
    is_new = not path.exists()
    if not is_new and not _has_only_work_entries(path):
        raise KgstoreError(
            f"Writing {out} needs the work directory {path}, which is deleted afterwards, but it has other "
            "files. Move them, or write to another file."
        )
    path.mkdir(0o700, parents=True, exist_ok=True)  # private, since it holds a copy of the data
    try:
        lock = FileLock(path / _LOCK_NAME).acquire(blocking=False)
    except Timeout as error:
        raise KgstoreError(f"Another run is writing {out}. Wait for it, or write to another file.") from error
    should_keep = False
    try:
        with lock, get_backend(source).checkpoint_reads(path / "pull"):
            yield _initialize_directory(path, is_persistent=True)
    except BaseException as error:
        has_checkpoints = any(path.glob("*-*/*")) or (path / "pull").exists()
        should_keep = has_checkpoints and not (is_new and isinstance(error, UsageError))
        if should_keep:
            warn(f"The work so far is kept in {path}. Run again to resume, or delete that directory.")
        if isinstance(error, OSError) and path in Path(error.filename or "").parents:
            raise OSError(error.errno, error.strerror, str(out)) from error
        raise
    finally:
        shutil.rmtree(path / _SCRATCH_NAME if should_keep else path, ignore_errors=True)


def _get_work_path(out: PathLike) -> Path:
    target = Path(os.path.realpath(os.path.expanduser(out)))  # noqa: PTH111  (Path.expanduser can raise)
    name = target.name if len(os.fsencode(target.name)) <= _MAX_NAME_BYTES else hash_text(target.name)
    return target.with_name(f".{name}.kgstore-work")


def _has_only_work_entries(path: Path) -> bool:
    return path.is_dir() and all(_WORK_ENTRY_PATTERN.fullmatch(entry.name) for entry in path.iterdir())


def _initialize_directory(path: Path, *, is_persistent: bool) -> WorkDirectory:
    directory = WorkDirectory(path, is_persistent)
    shutil.rmtree(directory.scratch, ignore_errors=True)
    directory.scratch.mkdir()
    return directory
