"""Runs tasks in worker processes with a time limit, locally or on a Dask cluster, or in this thread."""

import concurrent.futures
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from typing import Any

from kgstore.errors import KgstoreError
from kgstore.messages import Option

from .workers import TaskResult, WorkerPool, try_call

CONNECT_TIMEOUT_SECONDS = 10


class Executor(ExitStack):
    """A context manager that stops its workers on exit. With `jobs=0`, `submit` runs synchronously."""

    def __init__(self, jobs: int, scheduler: str | None, time_limit: float) -> None:
        super().__init__()
        self.slot_count = jobs
        self._time_limit = time_limit
        self._pool: concurrent.futures.Executor | None = None
        self._try_call: Callable[..., TaskResult] = _try_call_on_cluster
        if scheduler is not None:
            client = self.enter_context(_connect(scheduler))
            self.slot_count = sum(client.nthreads().values())
            self._pool = client.get_executor(pure=False)
        elif jobs:
            self._pool = concurrent.futures.ThreadPoolExecutor(jobs)
            self.callback(self._pool.shutdown, cancel_futures=True)
            self._try_call = self.enter_context(WorkerPool()).try_call

    def submit(self, function: Callable[..., Any], *args: Any) -> concurrent.futures.Future[TaskResult]:
        if self._pool is None:
            future = concurrent.futures.Future[TaskResult]()
            future.set_result(try_call(function, *args))
            return future
        # `_Task` is opaque to Dask, which would otherwise traverse lists and dataclasses in `args`.
        return self._pool.submit(self._try_call, _Task(function, args), time_limit=self._time_limit)


def get_task_result(future: concurrent.futures.Future[TaskResult]) -> TaskResult:
    """Return the result of a finished `future`. A scheduling failure or a lost worker becomes its `error`."""
    if error := future.exception():
        return TaskResult(error=KgstoreError(str(error) or type(error).__name__))
    return future.result()


class _Task:
    def __init__(self, function: Callable[..., Any], args: tuple[Any, ...]) -> None:
        self.function = function
        self.args = args

    def __call__(self) -> Any:
        return self.function(*self.args)


def _connect(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise KgstoreError(
            t'{Option("scheduler")} requires Dask. In the kgstore checkout, run: pip install ".[cluster]"'
        ) from error
    try:
        client = Client(scheduler, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise KgstoreError(f"Cannot reach the Dask scheduler at {scheduler}: {error}") from error
    try:
        client.wait_for_workers(1, timeout=CONNECT_TIMEOUT_SECONDS)
    except TimeoutError as error:
        client.close()
        raise KgstoreError(f"The Dask scheduler at {scheduler} has no workers.") from error
    return client


@cache
def _get_cluster_workers() -> WorkerPool:
    return WorkerPool()


def _try_call_on_cluster(task: _Task, time_limit: float) -> TaskResult:
    return _get_cluster_workers().try_call(task, time_limit=time_limit)
