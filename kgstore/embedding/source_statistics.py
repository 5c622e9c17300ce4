"""`stats`: computes the statistics of `GraphSet.stats` a batch at a time, for a source of any size."""

from typing import Any

import numpy as np
import polars as pl

from kgstore._utils.arrays import Bools, Ints
from kgstore._utils.hashing import combine_hashes
from kgstore._utils.progress import ProgressCallback, ignore_progress
from kgstore.errors import KgstoreError, warn
from kgstore.graphs.graphset import GraphSet
from kgstore.graphs.selection import Selection
from kgstore.graphs.size_statistics import compute_size_statistics
from kgstore.io.hash_partitions import HashPartitions
from kgstore.sources import coverage
from kgstore.sources.plan import Plan, Rows
from kgstore.sources.planner import create_plan, read_batch
from kgstore.sources.source import Source, get_backend

from .batch_reader import BatchReader, compute_weight
from .execution import ExecutionOptions
from .inputs import open_source
from .work_directory import open_work_directory


def stats(
    source: Any,
    selection: Selection | None = None,
    /,
    *,
    jobs: int | None = None,
    batch_size: int | None = None,
    progress: ProgressCallback | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Return the statistics of `GraphSet.stats`, and `triples_in_no_graph`, reading a batch at a time.

    `triples_in_no_graph` is None if the source cannot count its triples, as a large endpoint may not.

    source: a Source, or anything that `open` takes.
    selection, options: as for `Source.split`.
    jobs, batch_size, progress: as for `embed_into`.
    """
    execution = ExecutionOptions(jobs, None, batch_size)
    selection = Selection.from_options(selection, options)
    source = open_source(source, progress)
    backend = get_backend(source)
    progress = progress or ignore_progress
    plan = create_plan(backend, selection)
    covered: GraphSet | int
    if plan.context["selection"].graph_query:  # a query can construct triples, so they must be looked up
        graphs = read_batch(backend, plan, plan.terms)
        statistics = graphs.stats()
        covered = graphs
    else:
        statistics, covered = _compute_in_batches(source, plan, execution, progress)
    progress("Counting the source's triples", 0, None)
    try:
        uncovered_count = coverage.count_triples_in_no_graph(backend, covered)
    except KgstoreError as error:
        warn(t"The triples in no graph were not counted. {error}")
        uncovered_count = None
    plan.verify()
    return statistics | {"triples_in_no_graph": uncovered_count}


def _compute_in_batches(
    source: Source, plan: Plan, execution: ExecutionOptions, progress: ProgressCallback
) -> tuple[dict[str, Any], int]:
    """Return the statistics, and the number of distinct triples."""
    backend = get_backend(source)

    def read_rows(span: range) -> tuple[tuple[range, Rows], int]:
        terms, columns = plan.read_rows(plan.terms[span.start : span.stop])
        # A file source returns the term table of all batches, so only this batch's objects are weighed.
        weight = compute_weight(len(columns[0]), terms.take(np.unique(columns[3])))
        return (span, (terms, columns)), weight

    def count_batch(batch: tuple[range, Rows]) -> tuple[Ints, Bools]:
        span, rows = batch
        is_deferred = np.zeros(len(span), bool)
        if not backend.has_stable_blank_nodes:
            is_deferred = _has_blank_nodes(rows, len(span))
        return _count_triples(rows, is_deferred, triple_counts), is_deferred

    with open_work_directory(None, source) as directory:
        triple_counts = HashPartitions(directory.scratch)
        parts = []
        for span, part in BatchReader(backend, len(plan.terms), read_rows, execution).map(
            count_batch, execution.thread_count
        ):
            progress("Reading", span.stop, len(plan.terms))
            parts.append(part)
        sizes, is_deferred = map(np.concatenate, zip(*parts, strict=True))
        if is_deferred.any():  # shared blank nodes have equal labels only within a single read
            deferred = np.flatnonzero(is_deferred)
            rows = plan.read_rows([plan.terms[index] for index in deferred])
            sizes[deferred] = _count_triples(rows, np.zeros(len(deferred), bool), triple_counts)
        distinct_count = 0
        shared_count = 0
        for partition in triple_counts:
            counts = partition.group_by("key").agg(pl.col("len").cast(pl.Int64).sum())["len"]
            distinct_count += len(counts)
            shared_count += int((counts * (counts - 1)).sum())
    return compute_size_statistics(sizes, shared_count), distinct_count


def _has_blank_nodes(rows: Rows, graph_count: int) -> Bools:
    terms, (graph, s, _, o) = rows
    is_blank = terms.text.str.contains(r"^_:|^<<.* _:").to_numpy()
    return np.bincount(graph[is_blank[s] | is_blank[o]], minlength=graph_count) > 0


def _count_triples(rows: Rows, is_skipped: Bools, triple_counts: HashPartitions) -> Ints:
    """Add each triple's number of graphs to `triple_counts`, and return the size of each graph."""
    terms, (graph, *spo) = rows
    table = pl.DataFrame({"graph": graph, "key": combine_hashes(*(terms.hashes[ids] for ids in spo))})
    table = table.filter(~is_skipped[graph]).unique()
    triple_counts.add(table.group_by("key").len())
    return np.bincount(table["graph"].to_numpy(), minlength=len(is_skipped))
