"""The child process of a `JobQueue`. A job runs in a thread, so that the main thread can report progress."""

import warnings
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any

from kgstore.errors import KgstoreError, KgstoreWarning

from .messages import render_for_ui

POLL_SECONDS = 0.1


class JobError(Exception):
    """A job failed. `line` and `column` locate an error in SPARQL."""

    def __init__(self, message: str, line: int | None = None, column: int | None = None) -> None:
        super().__init__(message)
        self.line = line
        self.column = column


@dataclass(frozen=True)
class Progress:
    description: str
    done: int = 0
    total: int | None = None
    seconds_left: float | None = None


@dataclass(frozen=True)
class JobResult:
    value: Any = None
    error: JobError | None = None
    warnings: tuple[str, ...] = ()


@dataclass
class _Job:
    future: Future[JobResult] | None = None
    progress: Progress | None = None
    on_cancel: Callable[[], None] | None = None
    is_cancelled: bool = False


_job = _Job()
_thread = ThreadPoolExecutor(1)


def start_job(function: Callable[..., Any], *args: Any) -> JobResult | Progress | None:
    _job.progress = None
    _job.on_cancel = None
    _job.is_cancelled = False
    _job.future = _thread.submit(_run_job, function, *args)
    return poll_job(False)


def poll_job(should_cancel: bool) -> JobResult | Progress | None:
    assert _job.future
    _job.is_cancelled = should_cancel
    if should_cancel and _job.on_cancel:
        _job.on_cancel()
    return _job.future.result() if wait([_job.future], POLL_SECONDS).done else _job.progress


def report_progress(
    description: str, done: int = 0, total: int | None = None, seconds_left: float | None = None
) -> None:
    """Record the progress. Raise if the job is cancelled and has no callback, so that it cleans up."""
    if _job.is_cancelled and not _job.on_cancel:
        raise CancelledError
    _job.progress = Progress(description, done, total, seconds_left)


def set_cancel_callback(on_cancel: Callable[[], None]) -> None:
    """Register `on_cancel` to be called if the current job is cancelled, so that it can end cleanly."""
    _job.on_cancel = on_cancel


def _run_job(function: Callable[..., Any], *args: Any) -> JobResult:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", KgstoreWarning)
        try:
            value = function(*args)
        except Exception as error:  # any error is shown, and the app keeps running
            return JobResult(error=create_job_error(error))
    messages = (render_for_ui(entry.message) for entry in caught if entry.category is KgstoreWarning)
    return JobResult(value, warnings=tuple(dict.fromkeys(messages)))


def create_job_error(error: Exception) -> JobError:
    if isinstance(error, KgstoreError):
        return JobError(render_for_ui(error), getattr(error, "line", None), getattr(error, "column", None))
    if isinstance(error, OSError) and error.filename:
        return JobError(f"{error.strerror}: {error.filename}")
    return JobError(f"{type(error).__name__}: {error}")
