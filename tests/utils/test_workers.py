import ctypes
import os
import threading
import time

import pytest

from kgstore._utils.workers import MAX_OUTPUT_BYTES, WorkerPool, WorkerTerminatedError
from kgstore.errors import KgstoreError, UsageError


@pytest.fixture(scope="module")
def workers():
    with WorkerPool() as workers:
        yield workers


def test_successive_calls_reuse_worker(workers):
    assert workers.call(os.getpid) == workers.call(os.getpid) != os.getpid()


def test_error_preserves_traceback_and_kgstore_type(workers):
    def raise_usage_error():
        raise UsageError("No.")

    result = workers.try_call(lambda: {}["missing"])
    assert str(result.error) == "KeyError: 'missing'"
    assert __file__ in result.traceback
    with pytest.raises(UsageError, match="No"):
        workers.call(raise_usage_error)


def test_output_is_per_call_and_truncated(workers):
    long = workers.try_call(lambda: print("x" * 10 * MAX_OUTPUT_BYTES, "end"))
    assert len(long.output) == MAX_OUTPUT_BYTES and long.output.endswith("x end\n")
    assert workers.try_call(lambda: os.write(2, b"native")).output == "native"
    assert workers.try_call(int).output == ""


def test_output_is_captured_on_timeout(workers):
    workers.call(int)  # exclude the worker's start-up from the time limit
    result = workers.try_call(lambda: (print("so far", end=""), time.sleep(60)), time_limit=1)
    assert isinstance(result.error, WorkerTerminatedError) and "time limit of 1 s" in str(result.error)
    assert result.output == "so far"


def test_native_crash_reports_stack(workers):
    def trigger_crash():
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        ctypes.string_at(0)

    result = workers.try_call(trigger_crash)
    assert "crashed" in str(result.error) and "in trigger_crash" in result.output


def test_unpicklable_result_raises_and_worker_survives(workers):
    worker_pid = workers.call(os.getpid)
    with pytest.raises(KgstoreError, match=r"pickle.*lock"):
        workers.call(lambda: threading.Lock())
    assert workers.call(os.getpid) == worker_pid
