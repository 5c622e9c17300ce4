"""`embed_into`: streams the graphs of a source through a technique into a vector file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from kgstore._utils.arrays import Floats
from kgstore._utils.defaults import SIMILARITY_TECHNIQUE
from kgstore._utils.progress import ProgressCallback, ignore_progress
from kgstore.embedders import serialization
from kgstore.embedders.base import Embedder
from kgstore.embedders.distances import Vectors
from kgstore.errors import KgstoreError, UsageError, warn
from kgstore.graphs.graphset import GraphSet
from kgstore.io.archives import read_archive
from kgstore.io.file_kinds import MODEL, VECTORS
from kgstore.io.files import PathLike
from kgstore.io.outputs import Output, check_outputs
from kgstore.messages import Option

from .batch_cache import BatchCache
from .batch_compute import compute_missing_rows
from .checkpoints import VectorCheckpoint
from .collapse import check_collapse
from .coverage import CoverageCollector
from .execution import ExecutionOptions
from .inputs import list_input_paths, open_source, plan_for_model, resolve_embedder, split_keywords
from .model_fit import BASELINE_KEY, fit_model, reuse_previous_model
from .vector_files.reader import VectorReader
from .vector_files.schema import (
    Layout,
    Storage,
    build_header,
    check_suffix,
    convert_for_storage,
    resolve_storage,
)
from .vector_files.update_keys import hash_graphs, hash_model
from .vector_files.writer import VectorWriter
from .vectors import check_has_vectors
from .work_directory import open_work_directory


@dataclass(frozen=True)
class WrittenVectors:
    """The result of `embed_into`. `kgstore.load_vectors` reads the file.

    graphs, width: the number of vectors in the file, and their length.
    embedded: how many of them this run computed. The others come from the previous file or a checkpoint.
    dropped: how many graphs of the previous file are no longer in the source.
    unseen: the mean share of a graph's features that did not occur in fitting, where that is known.
    model: the fitted embedder.
    """

    graphs: int
    width: int
    embedded: int
    dropped: int
    unseen: float
    model: Embedder


def embed_into(
    source: Any,
    out: PathLike,
    technique: str | Embedder = SIMILARITY_TECHNIQUE,
    *,
    update: bool = False,
    save_model: PathLike | None = None,
    layout: Layout = "columns",
    jobs: int | None = None,
    scheduler: str | None = None,
    batch_size: int | None = None,
    progress: ProgressCallback | None = None,
    **parameters: Any,
) -> WrittenVectors:
    """Write a vector for each graph of a source, a batch at a time. An interrupted run resumes.

    source: a Source, or anything that `open` takes.
    out: a file that ends in `.csv`, `.parquet` or `.npz`. It is replaced atomically at the end.
    technique, parameters: as for `embed`. A fitted model is never refitted. If it gives many different
        graphs one vector, because it lacks their features, nothing is written.
    update: embed only the graphs that are new to `out` or have changed. If the saved model no longer
        describes the graphs, refit it and embed them all.
    save_model: also save the fitted model. An update keeps it there, by default in `OUT.model.npz`.
    layout: as for `Embedding.save`.
    jobs: the number of concurrent batches; by default one for each core, up to four.
    scheduler: the address of a Dask scheduler, whose workers then embed the batches.
    batch_size: the maximum number of graphs in a batch; by default, up to half a million triples' worth.
    progress: called with a message, the number of graphs done and their total.
    """
    execution = ExecutionOptions(jobs, scheduler, batch_size)
    options, parameters = split_keywords(parameters)
    model = resolve_embedder(technique, parameters)
    model_file = _validate_outputs(out, model, update, save_model, layout, list_input_paths(source, options))
    storage = resolve_storage(out, layout)
    is_prefitted = model.is_fitted
    source = open_source(source, progress)
    progress = progress or ignore_progress
    with open_work_directory(out, source) as directory:
        previous = _open_previous_vectors(out, model) if update else None
        batch_cache = BatchCache(
            source, plan_for_model(model, source, options), directory, execution, progress
        )
        is_new_fit = False
        reason = "they were computed by another model"
        if not is_prefitted:
            execution.check_scheduler()
            graph_hashes = np.concatenate(
                [*batch_cache.map(partial(hash_graphs, with_labels=model.uses_labels), "Reading")]
            )
            if previous and model_file:
                arguments = (model, Path(model_file), previous, batch_cache, graph_hashes, directory.scratch)
                reason = reuse_previous_model(*arguments) or reason
            is_new_fit = not model.is_fitted
            if is_new_fit:
                fit_model(model, batch_cache, graph_hashes, directory)

        header = build_header(
            model.name, model.metric, serialization.compute_model_id(model), batch_cache.context["prefixes"]
        )
        model_key = hash_model(model, storage)
        checkpoint = VectorCheckpoint(directory.prepare_cache("rows", model_key))
        if previous and previous.update_keys is None:
            warn(f"Recomputing all vectors: {out} has no graph hashes.")
        elif previous and previous.header["model"] != header["model"]:
            warn(t"Recomputing all vectors of {out}: {reason}.")
        elif previous:
            _copy_previous_vectors(previous, checkpoint)
            header[BASELINE_KEY] = previous.header.get(BASELINE_KEY, {})

        is_fitted_on_all = is_new_fit and "graphs_sampled" not in model.fit_report
        compute_vectors = partial(_compute_vectors, model, storage, is_fitted_on_all)
        collector = CoverageCollector(model, batch_cache.names, directory.scratch)
        observe = collector.add if is_prefitted or (is_new_fit and model_file) else None
        message = f"Embedding with {model.name}"
        keys, embedded_count = compute_missing_rows(
            batch_cache, checkpoint, model, model_key, compute_vectors, execution, message, observe
        )
        unseen = checkpoint.read_unseen(keys)

        def read_rows(rows: slice) -> Vectors:
            return checkpoint.read_vectors(keys[rows])

        coverage = collector.finish()
        if coverage and is_new_fit:
            header[BASELINE_KEY] = coverage.measure_defects()
        elif coverage:
            # A name under a predicate of one-off objects is unseen only if it recurs among these graphs.
            unseen = np.maximum(unseen, coverage.unseen_share)
            check_collapse(model, batch_cache, coverage, read_rows, _average_ignoring_nan(unseen))

        progress(f"Writing {out}", 0, None)
        if model_file:
            serialization.save_model(model, model_file)
        writer = VectorWriter(header, batch_cache.names, read_rows, unseen, keys)
        writer.write(out, layout, directory.scratch)
    dropped_count = len(set(previous.names).difference(batch_cache.names)) if previous else 0
    return WrittenVectors(
        len(keys), writer.width, embedded_count, dropped_count, _average_ignoring_nan(unseen), model
    )


def _validate_outputs(
    out: PathLike,
    model: Embedder,
    update: bool,
    save_model: PathLike | None,
    layout: Layout,
    inputs: list[Any],
) -> PathLike | None:
    """Validate the outputs of `embed_into`, and return the path of the model file, if there is one."""
    resolve_storage(out, layout)
    if check_suffix(out) == ".csv" and update:
        raise UsageError(
            t"{out} is CSV, which cannot store the hashes that {Option('update')} needs. "
            t"Use .parquet or .npz."
        )
    default_model_file = f"{out}.model.npz" if update and not model.is_fitted and not save_model else None
    save_model = save_model or default_model_file
    check_outputs([Output(out, VECTORS), Output(save_model, MODEL)], inputs)
    if default_model_file and _has_predictor(default_model_file):
        raise UsageError(
            t"{default_model_file} holds a predictor, which the model of this update would replace. "
            t"Pass it as {Option('model')}, or name another file with {Option('save_model')}."
        )
    check_has_vectors(model)
    return save_model


def _has_predictor(model_file: PathLike) -> bool:
    try:
        return "predictor" in read_archive(model_file, "model", serialization.FORMAT_VERSION)[0]
    except KgstoreError:
        return False


def _open_previous_vectors(out: PathLike, model: Embedder) -> VectorReader | None:
    path = Path(os.path.expanduser(out))  # noqa: PTH111  (Path.expanduser raises for an unknown user)
    if not path.exists() or not path.stat().st_size:
        return None
    with _suggest_full_run():
        previous = VectorReader(path)
    technique = previous.header.get("technique", model.name)
    if technique != model.name:
        raise UsageError(
            t"{out} holds vectors of {technique}, not of {model.name}. To update it, pass that "
            t"technique. To replace it, omit {Option('update')}."
        )
    return previous


def _copy_previous_vectors(previous: VectorReader, checkpoint: VectorCheckpoint) -> None:
    assert previous.update_keys is not None
    with _suggest_full_run():
        for rows, vectors in previous.iter_chunks():
            keys = previous.update_keys[rows]
            if not checkpoint.contains(keys).all():
                checkpoint.add(keys, (vectors, previous.unseen[rows]))
    checkpoint.rebuild_index()


@contextmanager
def _suggest_full_run() -> Iterator[None]:
    try:
        yield
    except KgstoreError as error:
        raise KgstoreError(t"{error} It cannot be updated: omit {Option('update')}.") from error


def _compute_vectors(
    model: Embedder, storage: Storage, is_fitted_on_all: bool, graphs: GraphSet
) -> tuple[Vectors, Floats]:
    vectors, unseen = model.transform_with_unseen(graphs, is_training_set=is_fitted_on_all)
    return convert_for_storage(vectors, storage, model.name), unseen


def _average_ignoring_nan(shares: Floats) -> float:
    values = shares[~np.isnan(shares)]
    return float(values.mean()) if len(values) else 0.0
