"""Releases freed heap memory to the operating system."""

import ctypes
import platform

_HAS_GLIBC = platform.system() == "Linux" and platform.libc_ver()[0] == "glibc"


def release_freed_memory() -> None:
    """Trim glibc's per-thread arenas, whose free memory can be most of a long-running process's size."""
    if _HAS_GLIBC:
        ctypes.CDLL(None).malloc_trim(0)
