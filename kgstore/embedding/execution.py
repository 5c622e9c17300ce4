"""Concurrency options of a stream, and its thread pool."""

import os
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from numbers import Integral
from operator import call

from kgstore._utils.executors import Executor
from kgstore._utils.memory import release_freed_memory
from kgstore.errors import UsageError
from kgstore.messages import Option

MAX_JOBS = 1024
MAX_DEFAULT_JOBS = 4  # each job holds a batch in memory, and more threads mostly contend for locks


@dataclass(frozen=True)
class ExecutionOptions:
    """Concurrency options, as for `kgstore.embed_into`. None of them changes a result."""

    jobs: int | None = None
    scheduler: str | None = None
    batch_size: int | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and not (isinstance(self.jobs, Integral) and 0 <= self.jobs <= MAX_JOBS):
            raise UsageError(t"{Option('jobs')} must be an integer from 0 to {MAX_JOBS:,}; got {self.jobs}.")
        if self.jobs == 0 and self.scheduler is not None:
            raise UsageError(
                t"{Option('jobs', 0)} runs in this thread, so it excludes {Option('scheduler')}."
            )
        size = self.batch_size
        if size is not None and not (isinstance(size, Integral) and size >= 1):
            raise UsageError(t"{Option('batch_size')} must be an integer >= 1; got {size!r}.")

    def check_scheduler(self) -> None:
        """Raise if `scheduler` is unreachable, before a long pass that does not use it."""
        Executor(0, self.scheduler, time_limit=0).close()

    @property
    def thread_count(self) -> int:
        return min(os.cpu_count() or 1, MAX_DEFAULT_JOBS) if self.jobs is None else self.jobs


def run_in_order[Result](tasks: Iterable[Callable[[], Result]], thread_count: int) -> Generator[Result]:
    """Yield each task's result in order, with at most `thread_count` + 1 tasks pending.

    With `thread_count=0`, the tasks run in this thread.
    """
    with ThreadPoolExecutor(max(thread_count, 1)) as pool:
        results = pool.map(call, tasks, buffersize=thread_count) if thread_count else map(call, tasks)
        for result in results:
            release_freed_memory()
            yield result
