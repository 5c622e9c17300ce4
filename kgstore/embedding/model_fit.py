"""Fits a technique on a stream, or reuses the model of an interrupted run or of the previous update."""

from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from kgstore import __version__
from kgstore._utils.hashing import Hashes, combine_hashes, hash_text
from kgstore._utils.memory import release_freed_memory
from kgstore.embedders.base import Embedder
from kgstore.embedders.compatibility import ATTACHES_STATEMENTS, serialize_selection
from kgstore.embedders.serialization import compute_model_id, load_model, save_model
from kgstore.errors import KgstoreError
from kgstore.messages import Message, Option

from .batch_cache import BatchCache
from .coverage import CoverageCollector
from .vector_files.reader import VectorReader
from .vector_files.update_keys import fingerprint_plugin, hash_graphs, hash_model
from .work_directory import WorkDirectory

BASELINE_KEY = "coverage_baseline"
"""The header entry of a vector file with `Coverage.measure_defects` right after its model's fit."""


def fit_model(
    model: Embedder, batch_cache: BatchCache, graph_hashes: Hashes, directory: WorkDirectory
) -> None:
    """Fit `model`, unless an interrupted run has checkpointed it for the same `graph_hashes`."""
    context = batch_cache.context
    technique = (__version__, model.name, model.get_params(), fingerprint_plugin(model))
    key = hash_text(*technique, graph_hashes.tobytes(), hash(context["hierarchy"]), context["selection"])
    file = directory.prepare_cache("model", key) / "model.npz"
    if checkpoint := _load_if_valid(file, model):
        vars(model).update(vars(checkpoint))
        return
    model.fit_batches(batch_cache.get_batches(f"Fitting {model.name}"))
    release_freed_memory()
    file.unlink(missing_ok=True)
    with suppress(KgstoreError):  # a plug-in need not be serialisable
        save_model(model, file)


def reuse_previous_model(
    model: Embedder,
    file: Path,
    previous: VectorReader,
    batch_cache: BatchCache,
    graph_hashes: Hashes,
    scratch_directory: Path,
) -> str | None:
    """Copy the state of the model that computed `previous` from `file`, or return why it must be refitted."""
    saved_model = _load_if_valid(file, model)
    selection = batch_cache.context["selection"]
    if saved_model is None or compute_model_id(saved_model) != previous.header.get("model"):
        return Message(t"the model that computed them was not passed as {Option('model')}")
    if saved_model.get_params() != model.get_params():
        return "the technique's parameters have changed"
    if saved_model.hierarchy_ != batch_cache.context["hierarchy"]:
        return "the hierarchy has changed"
    # A model saved by 0.2.0 ignores attached statements, so its vectors remain valid.
    saved_selection = (saved_model.selection_ | {ATTACHES_STATEMENTS: True}, saved_model.entity_labels_)
    if saved_selection != (serialize_selection(selection), selection.entity_labels):
        return "the selection options have changed"
    if saved_model.uses_labels != model.uses_labels:  # it has an earlier revision
        hash_batch = partial(hash_graphs, with_labels=saved_model.uses_labels)
        graph_hashes = np.concatenate([*batch_cache.map(hash_batch, "Reading")])
    keys = combine_hashes(graph_hashes, hash_model(saved_model, previous.storage))
    if previous.update_keys is None or not np.isin(keys, previous.update_keys).any():
        return "every graph has changed"

    collector = CoverageCollector(saved_model, batch_cache.names, scratch_directory)
    list(batch_cache.map(collector.add, "Checking the model"))
    coverage = collector.finish()
    if coverage and coverage.is_stale(previous.header.get(BASELINE_KEY, {})):
        return "the model no longer describes the graphs, and was refitted"
    vars(model).update(vars(saved_model))
    return None


def _load_if_valid(file: Path, model: Embedder) -> Embedder | None:
    """Return the model in `file`, or None unless that is a valid model of the class of `model`."""
    try:
        return load_model(file, type(model))
    except KgstoreError:
        return None
