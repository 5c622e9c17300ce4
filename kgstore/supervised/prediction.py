"""`predict`: apply a saved predictor to graphs, in batches if they come from a source."""

from collections.abc import Mapping
from typing import Any

import polars as pl
from xxhash import xxh3_64_intdigest

from kgstore._utils.progress import ProgressCallback, ignore_progress
from kgstore.embedders.base import Embedder
from kgstore.embedding.batch_cache import BatchCache
from kgstore.embedding.batch_compute import compute_missing_rows
from kgstore.embedding.checkpoints import TableCheckpoint
from kgstore.embedding.execution import ExecutionOptions
from kgstore.embedding.inputs import (
    is_source,
    list_input_paths,
    open_source,
    plan_for_model,
    resolve_embedder,
    resolve_inputs,
    split_keywords,
)
from kgstore.embedding.vector_files.update_keys import hash_model
from kgstore.embedding.work_directory import open_work_directory
from kgstore.errors import UsageError
from kgstore.io.file_kinds import PREDICTIONS
from kgstore.io.files import PathLike, require_path
from kgstore.io.outputs import check_outputs
from kgstore.messages import Option
from kgstore.rdf.result_files import resolve_result_output
from kgstore.sources.source import Source

from .predictor import Predictor, write_predictions


def predict(
    graphs: Any,
    /,
    model: PathLike,
    *,
    out: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    batch_size: int | None = None,
    progress: ProgressCallback | None = None,
    **options: Any,
) -> pl.DataFrame:
    """Return a row per graph: `graph`, its predicted `label`, and the uncertainty.

    A class has a `confidence`, its probability of being correct. A number has a 95% interval, `low` to
    `high`.

    graphs: as for `embed`. They are read without the predicates that the model excludes, and from a source
        a batch at a time.
    model: a file that `evaluate` wrote to `save_model`.
    out: also write the table, as `.csv`, `.parquet` or `.ttl`. An interrupted run on a source can resume.
    jobs, scheduler, batch_size: with a source, as for `embed_into`.
    progress: called with a message, the graphs done and their total.
    options: with a source, the fields of a `Selection` that specify the graphs to read.
    """
    if isinstance(model, Embedder):
        raise UsageError(
            t"{Option('model')} must be the path of a saved model; got an embedder, which has no predictor."
        )
    execution = ExecutionOptions(jobs, scheduler, batch_size)
    check_outputs([resolve_result_output(out, PREDICTIONS)], [model, *list_input_paths(graphs, options)])
    predictor = Predictor.load(model)
    if is_source(graphs, options):
        options, parameters = split_keywords(options)
        resolve_embedder(predictor.embedder, parameters)  # raises if they conflict with the saved model
        source = open_source(graphs, progress)
        return _predict_streamed(
            source, options, predictor, model, out, execution, progress or ignore_progress
        )
    table = predictor.predict(
        resolve_inputs(graphs, predictor.embedder, options)[0], progress or ignore_progress
    )
    if out is not None:
        write_predictions(table, out, predictor.embedder.name, predictor.prefixes)
    return table


def _predict_streamed(
    source: Source,
    options: Mapping[str, Any],
    predictor: Predictor,
    model_file: PathLike,
    out: PathLike | None,
    execution: ExecutionOptions,
    progress: ProgressCallback,
) -> pl.DataFrame:
    """Run `predict` on `source` in batches, with validated arguments."""
    model = predictor.embedder
    key = hash_model(model, xxh3_64_intdigest(require_path(model_file).read_bytes()))
    with open_work_directory(out, source) as directory:
        batch_cache = BatchCache(
            source, plan_for_model(model, source, options), directory, execution, progress
        )
        checkpoint = TableCheckpoint(directory.prepare_cache("rows", key))
        keys, _ = compute_missing_rows(
            batch_cache, checkpoint, model, key, predictor.predict, execution, f"Predicting with {model.name}"
        )
        table = next(checkpoint.iter_tables(keys, len(keys))).drop("key")
        if out is not None:
            write_predictions(table, out, model.name, predictor.prefixes)
    return table
