"""Runs jobs in child processes, so that the UI stays responsive.

Each `JobQueue` has one child process, which caches what it has loaded and is killed on cancellation.
Threads cannot replace it: Oxigraph cannot cancel a query, and native code that holds the GIL would
delay key handling.
"""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from kgstore._utils.workers import WorkerPool
from kgstore.errors import KgstoreError

from .jobs import worker
from .jobs.worker import JobResult, Progress

MAX_IDLE_GAP_SECONDS = 0.5


class OperationCancelledError(Exception):
    """The user cancelled a job or a dialog."""


class JobQueue:
    """Runs one job at a time.

    on_warning: called with each warning of a job that succeeds.
    grace_seconds: how long a cancelled job may take to end before its process is killed.
    """

    def __init__(self, on_warning: Callable[[str], None], grace_seconds: float = 0) -> None:
        self.progress: Progress | None = None
        self.start_time = 0.0
        self.busy_since = 0.0
        """The start time of the first of the current consecutive jobs."""
        self._end_time = 0.0
        self._on_warning = on_warning
        self._grace_seconds = grace_seconds
        self._workers = WorkerPool()
        self._thread = ThreadPoolExecutor(1)
        self._cancel_event = threading.Event()

    @property
    def is_busy(self) -> bool:
        return self.progress is not None

    async def call[Result](self, description: str, function: Callable[..., Result], *args: Any) -> Result:
        """Run `function(*args)` in the child, with `description` as its status.

        Raises JobError or OperationCancelledError.
        """
        future = self._thread.submit(self._run_job, self._cancel_event, description, function, args)
        result = await asyncio.wrap_future(future)
        if result.error:
            raise result.error
        for warning in result.warnings:
            self._on_warning(warning)
        return result.value

    def cancel(self) -> None:
        """Cancel the running job and the queued ones."""
        cancel_event = self._cancel_event
        self._cancel_event = threading.Event()
        cancel_event.set()
        if self.is_busy:
            killer = threading.Timer(self._grace_seconds, self._kill, [self.start_time])
            killer.daemon = True
            killer.start()

    def close(self) -> None:
        """Cancel all jobs, and wait until the child has ended."""
        self.cancel()
        self._cancel_event.set()
        self._thread.shutdown(cancel_futures=True)
        self._workers.close()

    def _kill(self, start_time: float) -> None:
        if self.is_busy and self.start_time == start_time:
            workers = self._workers
            self._workers = WorkerPool()
            workers.close()

    def _run_job(
        self,
        cancel_event: threading.Event,
        description: str,
        function: Callable[..., Any],
        args: tuple[Any, ...],
    ) -> JobResult:
        workers = self._workers
        self.start_time = time.monotonic()
        self.progress = Progress(description)
        if self.start_time - self._end_time > MAX_IDLE_GAP_SECONDS:
            self.busy_since = self.start_time
        try:
            reply = JobResult() if cancel_event.is_set() else workers.call(worker.start_job, function, *args)
            while not isinstance(reply, JobResult):
                self.progress = reply or self.progress
                reply = workers.call(worker.poll_job, cancel_event.is_set())
        except KgstoreError as error:
            reply = JobResult(error=worker.create_job_error(error))
        finally:
            self.progress = None
            self._end_time = time.monotonic()
        if cancel_event.is_set():
            raise OperationCancelledError
        return reply
