"""Runs tasks in killable worker processes, for work that may hang or crash in native code.

They are plain subprocesses rather than a multiprocessing pool: a pool cannot stop one task, cannot be started
from a Dask worker, and outlives a parent that is killed.
"""

import io
import marshal
import os
import pickle
import queue
import subprocess
import sys
import tempfile
import threading
import traceback
from bdb import BdbQuit
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from types import CodeType
from typing import IO, Any, Self

import cloudpickle

from kgstore.errors import KgstoreError

MAX_OUTPUT_BYTES = 20_000

# With one thread per worker, results do not depend on the core count, and jobs do not oversubscribe it.
_SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS"), "1"
)
# By default glibc unmaps each large array on release, and remapping can cost more than the computation.
_MALLOC_ENVIRONMENT = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**28)}


class WorkerTerminatedError(KgstoreError):
    """The task timed out, crashed or was cancelled."""


@dataclass(frozen=True)
class TaskResult:
    """The outcome of a task: a `value`, or an `error` with an optional `traceback`.

    output: the last `MAX_OUTPUT_BYTES` of its stdout and stderr, if it ran in a worker process.
    """

    value: Any = None
    error: KgstoreError | None = None
    traceback: str = ""
    output: str = ""


def try_call(function: Callable[..., Any], *args: Any) -> TaskResult:
    """Call `function(*args)` in this thread, and return an exception as the result's `error`."""
    try:
        return TaskResult(function(*args))
    except BdbQuit:  # quitting a debugger must stop the program
        raise
    except Exception as error:  # the caller records any failure
        return _describe_failure(error)


def _describe_failure(error: Exception, prefix: str = "") -> TaskResult:
    trace = "".join(traceback.format_exception(error))
    if not isinstance(error, KgstoreError):
        error = KgstoreError(t"{prefix}{type(error).__name__}: {error}")
    return TaskResult(error=error, traceback=trace)


class _Pickler(cloudpickle.Pickler):
    """Preserves the file name of a script's code, which cloudpickle drops and a traceback needs."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


def _serialize(value: Any) -> bytes:
    buffer = io.BytesIO()
    _Pickler(buffer).dump(value)
    return buffer.getvalue()


class _Worker:
    """A child process that reads requests from stdin and writes replies to stdout."""

    def __init__(self) -> None:
        # Unlike a pipe, a file never blocks the worker, and it survives a crash.
        self._output = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115  (`terminate` closes it)
        entry_code = "from kgstore._utils.workers import serve; serve()"
        python_path = {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-u", "-X", "faulthandler", "-c", entry_code],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._output,
            env=_MALLOC_ENVIRONMENT | os.environ | _SINGLE_THREAD_ENVIRONMENT | python_path,
            start_new_session=True,  # only the parent handles Ctrl-C
        )

    def send_request(self, request: bytes) -> bytes | None:
        """Send `request` and return the reply, or None if the process has exited."""
        assert self.process.stdin and self.process.stdout
        try:
            _send(request, self.process.stdin)
            return pickle.load(self.process.stdout)
        except EOFError, OSError, pickle.UnpicklingError:
            return None

    def drain_output(self) -> str:
        """Return the last `MAX_OUTPUT_BYTES` of the captured output, and clear it."""
        size = self._output.seek(0, os.SEEK_END)
        if not size:
            return ""
        self._output.seek(max(0, size - MAX_OUTPUT_BYTES))
        text = self._output.read(MAX_OUTPUT_BYTES).decode(errors="replace")
        self._output.truncate(self._output.seek(0))
        return text

    def terminate(self) -> None:
        self.process.kill()
        with suppress(OSError), self._output, self.process:
            pass


class WorkerPool:
    """Assigns a worker process to each concurrent call, and reuses idle ones."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[_Worker] = []
        self._busy: set[_Worker] = set()
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def call[Result](
        self, function: Callable[..., Result], *args: Any, time_limit: float | None = None
    ) -> Result:
        """Return `function(*args)` from a worker process. Any exception is re-raised as a KgstoreError."""
        result = self.try_call(function, *args, time_limit=time_limit)
        if result.error:
            raise result.error
        return result.value

    def try_call(
        self, function: Callable[..., Any], *args: Any, time_limit: float | None = None
    ) -> TaskResult:
        """Run a task like `call`, but return a failure, with its traceback and the captured output."""
        request = _serialize((function, args))
        worker = self._acquire()
        timed_out = threading.Event()

        def kill_on_timeout() -> None:
            timed_out.set()
            worker.process.kill()

        timer = threading.Timer(time_limit or threading.TIMEOUT_MAX, kill_on_timeout)
        timer.daemon = True
        timer.start()
        reply = None
        try:
            reply = worker.send_request(request)
            output = worker.drain_output()
        finally:
            timer.cancel()
            self._release(worker, reusable=reply is not None and not timed_out.is_set())
        if reply is not None:
            return replace(pickle.loads(reply), output=output)
        if self._closed:
            reason = "Cancelled."
        elif timed_out.is_set():
            reason = f"Task timed out: it exceeded the time limit of {time_limit:g} s."
        else:
            reason = f"Worker process crashed or ran out of memory (exit code {worker.process.returncode})."
        return TaskResult(error=WorkerTerminatedError(reason), output=output)

    def close(self) -> None:
        """Kill all worker processes, so that calls in progress raise an error. Safe from any thread."""
        with self._lock:
            self._closed = True
            idle = self._idle
            self._idle = []
            for worker in self._busy:
                worker.process.kill()
        for worker in idle:
            worker.terminate()

    def _acquire(self) -> _Worker:
        with self._lock:
            if self._closed:
                raise WorkerTerminatedError("Cancelled.")
            worker = self._idle.pop() if self._idle else _Worker()
            self._busy.add(worker)
            return worker

    def _release(self, worker: _Worker, *, reusable: bool) -> None:
        with self._lock:
            self._busy.remove(worker)
            if reusable and not self._closed:
                self._idle.append(worker)
                return
        worker.terminate()


def _send(message: bytes, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def serve() -> None:
    """Run the worker's request loop. The process exits when the parent does, even during a task."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a task's stdout must not reach the reply pipe
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def receive_requests() -> None:
        try:
            while True:
                requests.put(pickle.load(sys.stdin.buffer))
        finally:
            os._exit(0)

    threading.Thread(target=receive_requests, daemon=True).start()
    while True:
        result = try_call(_run_request, requests.get())
        try:
            reply = _serialize(result)
        except Exception as error:  # pickling can fail in any way
            reply = _serialize(
                _describe_failure(error, "Cannot pickle the task's result in the worker process. ")
            )
        _send(reply, replies)


def _run_request(request: bytes) -> Any:
    function, args = pickle.loads(request)
    return function(*args)
