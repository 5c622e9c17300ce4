"""A disk cache of the batches of a source, so that several passes read the source only once."""

import io
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kgstore import __version__
from kgstore._utils.arrays import Ints
from kgstore._utils.hashing import hash_each, hash_text
from kgstore._utils.progress import ProgressCallback
from kgstore.embedders.batches import Batches
from kgstore.errors import KgstoreError
from kgstore.graphs.graphset import GraphSet
from kgstore.graphs.labelled_terms import list_labelled_terms
from kgstore.graphs.terms import Terms
from kgstore.io.archives import read_archive, write_archive
from kgstore.schema.labels import Labels
from kgstore.sources.plan import Plan
from kgstore.sources.source import Source, get_backend

from .batch_reader import BatchReader, compute_weight
from .execution import ExecutionOptions, run_in_order
from .work_directory import WorkDirectory

FORMAT = 2
_COLUMNS = ("offsets", "s", "p", "o")


class BatchCache:
    """The first pass reads the source. If that is unchanged, it reuses the batches of an interrupted run."""

    def __init__(
        self,
        source: Source,
        plan: Plan,
        directory: WorkDirectory,
        execution: ExecutionOptions,
        progress: ProgressCallback,
    ) -> None:
        self._backend = get_backend(source)
        self.names = tuple(term.strip("<>") for term in plan.terms)
        self.context = plan.context
        """The context that the graphs share. The first pass may extend its hierarchy."""
        self._plan = plan
        self._execution = execution
        self._progress = progress
        self._scratch_directory = directory.scratch
        self._spans: list[range] | None = None
        fingerprint = self._backend.get_fingerprint()
        self._is_resumable = bool(fingerprint) and directory.is_persistent
        plan_key = (
            hash_each(plan.terms).tobytes(),
            self.context["selection"],
            hash(self.context["hierarchy"]),
        )
        cache_key = hash_text(__version__, FORMAT, fingerprint, *plan_key) if fingerprint else None
        self._directory = directory.prepare_cache("graphs", cache_key)

    def map[Result](
        self,
        function: Callable[[GraphSet], Result],
        progress_message: str,
        *,
        thread_count: int = 0,
        is_last: bool = False,
    ) -> Iterator[Result]:
        """Yield the result of `function` on each batch, in order.

        progress_message: passed to the progress callback.
        thread_count: the number of threads, if that is more than `jobs`.
        is_last: no other pass follows, so batches are cached only for resuming.
        """

        def run_batch(graphs: GraphSet) -> Result:
            if graphs.selection.roots is not None:  # otherwise each batch would list all roots
                graphs = graphs.with_context(selection=replace(graphs.selection, roots=graphs.names))
            return function(graphs)

        thread_count = max(thread_count, self._execution.thread_count)
        self._progress(progress_message, 0, len(self.names))
        if self._spans is None:
            read = partial(self._read_batch, should_cache=self._is_resumable or not is_last)
            results = BatchReader(self._backend, len(self.names), read, self._execution).map(
                run_batch, thread_count
            )
        else:
            results = self._map_cached(lambda _, graphs: run_batch(graphs), thread_count)
        spans = []
        with closing(results):  # joins the threads on failure
            for span, result in results:
                spans.append(span)
                self._progress(progress_message, span.stop, len(self.names))
                yield result
        if self._spans is None:
            self._plan.verify()
            self._spans = spans
            self.context = self._plan.get_accumulated_context()

    def get_batches(self, progress_message: str) -> Batches:
        """Return the batches for `Embedder.fit_batches`. The first pass must be complete."""
        return Batches(
            len(self.names),
            self.context,
            partial(self.map, progress_message=progress_message),
            self._take_cached,
            self._scratch_directory,
        )

    def read_graphs(self, indices: Ints) -> GraphSet:
        """Read the graphs at `indices` from the source, since the last pass may not have cached them."""
        return self._plan.read([self._plan.terms[index] for index in indices])

    def _take_cached(self, indices: Ints) -> GraphSet:
        sorted_indices = np.sort(indices)

        def select_graphs(span: range, graphs: GraphSet) -> GraphSet:
            low, high = np.searchsorted(sorted_indices, [span.start, span.stop])
            selected = graphs[sorted_indices[low:high] - span.start]
            # Copy the strings, as a gathered Series keeps the whole batch's buffer alive.
            selected.terms.text = Terms(selected.terms.text.to_list()).text
            if "labels" in self.context:
                return selected
            terms = list_labelled_terms(selected.names, selected.terms, selected.hierarchy)
            table = selected.labels.select_terms(terms).table
            return selected.with_context(
                labels=Labels(pl.DataFrame(table.to_dict(as_series=False), table.schema))
            )

        parts = [part for _, part in self._map_cached(select_graphs, self._execution.thread_count)]
        return GraphSet.concat(parts)[np.searchsorted(sorted_indices, indices)]

    def _map_cached[Result](
        self, function: Callable[[range, GraphSet], Result], thread_count: int
    ) -> Generator[tuple[range, Result]]:
        def run_batch(span: range) -> tuple[range, Result]:
            return span, function(span, self._load_batch(span))

        return run_in_order((partial(run_batch, span) for span in self._spans or ()), thread_count)

    def _read_batch(self, span: range, should_cache: bool) -> tuple[GraphSet, int]:
        graphs = None
        with suppress(KgstoreError):  # the batch is not cached, or its file is corrupt
            graphs = self._load_batch(span)
        if graphs is None:
            graphs = self._plan.read(self._plan.terms[span.start : span.stop])
            if should_cache:
                self._save_batch(span, graphs)
        return graphs, compute_weight(len(graphs.s), graphs.terms)

    def _save_batch(self, span: range, graphs: GraphSet) -> None:
        arrays = {"text": _encode_table(graphs.terms.text.to_frame()), "hashes": graphs.terms.hashes}
        if "labels" not in self.context:
            arrays["labels"] = _encode_table(graphs.labels.table)
        arrays |= {name: getattr(graphs, name) for name in _COLUMNS}
        path = self._get_path(span)
        path.unlink(missing_ok=True)
        write_archive(path, "batch", FORMAT, {}, arrays)

    def _load_batch(self, span: range) -> GraphSet:
        arrays = read_archive(self._get_path(span), "batch", FORMAT)[1]
        terms = Terms(pl.read_parquet(arrays["text"].tobytes()).to_series())
        terms.hashes = arrays["hashes"]
        columns = {name: arrays[name] for name in _COLUMNS}
        context = dict(self.context)
        if "labels" not in context:
            context["labels"] = Labels(pl.read_parquet(arrays["labels"].tobytes()))
        return GraphSet(self.names[span.start : span.stop], terms=terms, **columns, **context)

    def _get_path(self, span: range) -> Path:
        return self._directory / f"{span.start}-{span.stop}.npz"


def _encode_table(table: pl.DataFrame) -> NDArray[np.uint8]:
    buffer = io.BytesIO()
    table.write_parquet(buffer, compression="lz4", statistics=False)
    return np.frombuffer(buffer.getbuffer(), np.uint8)
