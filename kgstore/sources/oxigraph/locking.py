"""Takes a shared lock on a store's LOCK file, which excludes every Oxigraph writer during reads."""

import os
import sys
import weakref
from contextlib import suppress
from pathlib import Path

from kgstore.errors import KgstoreError

# Closing any descriptor of a file drops all of a process's POSIX locks on it, so readers share one.
_READ_LOCKS: weakref.WeakValueDictionary[tuple[int, int], ReadLock] = weakref.WeakValueDictionary()


class ReadLock:
    """A shared lock, which is held for as long as this object lives."""

    def __init__(self, store: Path) -> None:
        self._store = store
        try:
            self.descriptor = os.open(store / "LOCK", os.O_RDONLY)
        except OSError as error:
            if sys.platform == "win32" and isinstance(error, PermissionError):
                raise create_in_use_error(store) from error
            raise KgstoreError(f"Cannot open the store {store}: {error.strerror}.") from error
        weakref.finalize(self, os.close, self.descriptor)

    def acquire(self) -> None:
        # On Windows a writer opens the file exclusively, so having it open is the lock.
        if sys.platform != "win32":
            import fcntl

            try:
                fcntl.lockf(self.descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except (BlockingIOError, PermissionError) as error:
                raise create_in_use_error(self._store) from error


def acquire_read_lock(store: Path) -> ReadLock | None:
    """Lock the store, or raise if it has a writer. Returns None for a backup, which has no lock file."""
    status = _stat_lock_file(store)
    if status is None:
        return None
    key = (status.st_dev, status.st_ino)
    lock = _READ_LOCKS.get(key)
    reader_descriptors = {lock.descriptor} if lock else set()
    # Any other descriptor belongs to a writer in this process, which a POSIX lock does not exclude.
    if _find_open_descriptors(status) - reader_descriptors:
        raise create_in_use_error(store)
    lock = lock or ReadLock(store)
    lock.acquire()
    _READ_LOCKS[key] = lock
    return lock


def restore_read_lock(store: Path) -> None:
    """Reacquire the lock of this process's readers, which closing its writer released."""
    status = _stat_lock_file(store)
    if status and (lock := _READ_LOCKS.get((status.st_dev, status.st_ino))):
        with suppress(KgstoreError):  # another writer locked it first; our write has succeeded
            lock.acquire()


def create_in_use_error(store: Path) -> KgstoreError:
    return KgstoreError(
        f"The store {store} is in use by another program. Stop that program or, if it is a server, pass the "
        "URL of its endpoint."
    )


def _stat_lock_file(store: Path) -> os.stat_result | None:
    try:
        return (store / "LOCK").stat()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise KgstoreError(f"Cannot open the store {store}: {error.strerror}.") from error


def _find_open_descriptors(file: os.stat_result) -> set[int]:
    """Return this process's descriptors of `file`. Linux and macOS list them in /dev/fd."""
    descriptors = set()
    for entry in Path("/dev/fd").glob("*"):
        with suppress(OSError):  # closed since it was listed
            if os.path.samestat(os.fstat(int(entry.name)), file):
                descriptors.add(int(entry.name))
    return descriptors
