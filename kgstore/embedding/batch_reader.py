"""Reads the graphs of a source in batches of about equal size, without knowing their sizes in advance."""

from collections.abc import Callable, Generator, Iterator
from functools import partial
from itertools import chain
from threading import Semaphore

from kgstore._utils.progress import ignore_progress
from kgstore.graphs.neighbourhoods import TooManyTriplesError, set_triple_limit
from kgstore.graphs.terms import Terms
from kgstore.sources.backend import Backend

from .execution import ExecutionOptions, run_in_order

FIRST_BATCH_GRAPHS = 64
MAX_BATCH_GRAPHS = 4096
BATCH_TRIPLES = 500_000
MAX_BATCH_TRIPLES = 1_000_000
BYTES_PER_TRIPLE = 100


def compute_weight(triple_count: int, terms: Terms) -> int:
    """Estimate the memory of a batch, in triples. A long literal counts as several."""
    return max(triple_count, int(terms.text.str.len_bytes().sum()) // BYTES_PER_TRIPLE)


class BatchReader[Batch]:
    """One pass over `graph_count` graphs. A span is a range of their indices.

    read: returns the batch of a span, and its `compute_weight`.
    """

    def __init__(
        self,
        backend: Backend,
        graph_count: int,
        read: Callable[[range], tuple[Batch, int]],
        execution: ExecutionOptions,
    ) -> None:
        self._backend = backend
        self._graph_count = graph_count
        self._read = read
        self._execution = execution
        self._read_semaphore = Semaphore(max(execution.thread_count, 1))
        self._batch_size = execution.batch_size or FIRST_BATCH_GRAPHS

    def map[Result](
        self, function: Callable[[Batch], Result], thread_count: int
    ) -> Generator[tuple[range, Result]]:
        """Yield each span in order, with the result of `function` on its batch."""

        def run_task(batches: Iterator[tuple[range, Batch, int]]) -> list[tuple[range, Result, int]]:
            return [(span, function(batch), weight) for span, batch, weight in batches]

        backend = self._backend
        progress = backend.progress
        backend.progress = ignore_progress  # per-batch progress would overwrite that of the whole pass
        try:
            tasks = (partial(run_task, batches) for batches in self._iter_tasks())
            for span, result, weight in chain.from_iterable(run_in_order(tasks, thread_count)):
                if backend.is_thread_safe:
                    self._update_batch_size(span, weight)
                yield span, result
        finally:
            backend.progress = progress
        backend.warn_of_repairs()

    def _iter_tasks(self) -> Iterator[Iterator[tuple[range, Batch, int]]]:
        """Yield the batches of each task: a lazy iterator if the backend is thread-safe, else read here."""
        start = 0
        while start < self._graph_count:
            span = range(start, min(start + self._batch_size, self._graph_count))
            if start and self._backend.is_thread_safe:
                yield self._read_span(span)
            else:
                for batch_span, batch, weight in self._read_span(span):
                    self._update_batch_size(batch_span, weight)
                    yield iter([(batch_span, batch, weight)])
            start = span.stop

    def _read_span(self, span: range) -> Iterator[tuple[range, Batch, int]]:
        """Yield the batch of `span`, or those of its halves if it exceeds `MAX_BATCH_TRIPLES`."""
        try:
            with self._read_semaphore, set_triple_limit(MAX_BATCH_TRIPLES if len(span) > 1 else None):
                batch = span, *self._read(span)
        except TooManyTriplesError:
            if len(span) == 1:
                raise
        else:
            yield batch
            return
        yield from self._read_span(span[: len(span) // 2])
        yield from self._read_span(span[len(span) // 2 :])

    def _update_batch_size(self, span: range, weight: int) -> None:
        """Set the batch size to a power of two, so that a rerun after a small change has the same spans."""
        target_size = max(BATCH_TRIPLES * len(span) // max(weight, 1), 1)
        self._batch_size = self._execution.batch_size or min(
            1 << (target_size.bit_length() - 1), MAX_BATCH_GRAPHS
        )
