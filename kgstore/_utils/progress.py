"""The progress callback type."""

from collections.abc import Callable

ProgressCallback = Callable[[str, int, int | None], None]
"""Called with a description of the stage, the completed count, and the total count if it is known."""


def ignore_progress(description: str, completed: int, total: int | None) -> None:
    """Do nothing. This is the default progress callback."""
