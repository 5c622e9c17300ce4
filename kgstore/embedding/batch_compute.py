"""Computes the rows missing from a checkpoint: in threads, in child processes or on a Dask cluster."""

import uuid
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from threading import Lock
from typing import Any

import numpy as np

from kgstore._utils.executors import Executor, get_task_result
from kgstore._utils.hashing import Hashes, combine_hashes
from kgstore.embedders.base import Embedder
from kgstore.errors import KgstoreWarning, warn
from kgstore.graphs.graphset import GraphSet
from kgstore.messages import Message

from .batch_cache import BatchCache
from .checkpoints import CheckpointStore
from .execution import ExecutionOptions
from .vector_files.update_keys import hash_graphs

type BatchFunction[Rows] = Callable[[GraphSet], Rows]

MAX_CLUSTER_BATCHES = 32  # this process holds each batch in memory until its rows are returned
MIN_GRAPHS_FOR_PROCESSES = 1000  # below this, process startup costs more than it saves
_NO_TIME_LIMIT = 0
_function_cache: dict[
    str, BatchFunction[Any]
] = {}  # in a worker process: the last function received, by its id


def compute_missing_rows[Rows](
    batch_cache: BatchCache,
    checkpoint: CheckpointStore[Rows],
    model: Embedder,
    model_key: int,
    function: BatchFunction[Rows],
    execution: ExecutionOptions,
    progress_message: str,
    observe: Callable[[GraphSet], None] | None = None,
) -> tuple[Hashes, int]:
    """Compute the rows missing from `checkpoint`. Return every graph's key, and the number of rows computed.

    model_key: identifies the model and the kind of result.
    function: uses `model` to compute one row per graph.
    observe: called in this process with every batch, computed or not.
    """
    with ExitStack() as stack:
        thread_count = 0
        needs_processes = execution.thread_count > 1 and not model.runs_in_threads
        if execution.scheduler or (needs_processes and len(batch_cache.names) >= MIN_GRAPHS_FOR_PROCESSES):
            executor = stack.enter_context(
                Executor(execution.thread_count, execution.scheduler, _NO_TIME_LIMIT)
            )
            thread_count = min(executor.slot_count, MAX_CLUSTER_BATCHES)
            function = _RemoteFunction(executor, function)
        elif needs_processes:
            function = partial(_run_locked, Lock(), function)

        def compute_batch(graphs: GraphSet) -> tuple[Hashes, int]:
            keys = combine_hashes(hash_graphs(graphs, with_labels=model.uses_labels), model_key)
            is_missing = ~checkpoint.contains(keys)
            if is_missing.any():
                checkpoint.add(keys[is_missing], function(graphs if is_missing.all() else graphs[is_missing]))
            if observe:
                observe(graphs)
            return keys, int(is_missing.sum())

        results = batch_cache.map(compute_batch, progress_message, thread_count=thread_count, is_last=True)
        keys, computed_counts = zip(*results, strict=True)
    checkpoint.rebuild_index()
    return np.concatenate(keys), sum(computed_counts)


def _run_locked[Rows](
    lock: AbstractContextManager[bool], function: BatchFunction[Rows], graphs: GraphSet
) -> Rows:
    with lock:
        return function(graphs)


class _RemoteFunction[Rows]:
    """Calls `function` in a worker process. Its model can be large, so each process receives it once."""

    def __init__(self, executor: Executor, function: BatchFunction[Rows]) -> None:
        self._executor = executor
        self._function = function
        self._function_id = uuid.uuid4().hex

    def __call__(self, graphs: GraphSet) -> Rows:
        rows, warning_messages = self._submit(None, graphs) or self._submit(self._function, graphs)
        for message in warning_messages:
            warn(message)
        return rows

    def _submit(self, function: BatchFunction[Rows] | None, graphs: GraphSet) -> tuple[Rows, list[str]]:
        task_result = get_task_result(
            self._executor.submit(_run_in_worker, self._function_id, function, graphs)
        )
        if task_result.error:
            raise task_result.error
        return task_result.value


def _run_in_worker[Rows](
    function_id: str, function: BatchFunction[Rows] | None, graphs: GraphSet
) -> tuple[Rows, list[str]] | None:
    """Return the rows and the warning messages, or None if this process has not cached `function_id`."""
    if function is not None:
        _function_cache.clear()
        _function_cache[function_id] = function
    if function_id not in _function_cache:
        return None
    with warnings.catch_warnings(record=True, action="always", category=KgstoreWarning) as caught:
        rows = _function_cache[function_id](graphs)
    return rows, [Message(entry.message) for entry in caught if issubclass(entry.category, KgstoreWarning)]
