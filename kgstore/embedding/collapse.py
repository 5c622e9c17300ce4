"""Detects different graphs that get one vector because a pre-fitted model lacks their features."""

import warnings
from collections.abc import Callable

import numpy as np
import polars as pl
from scipy import sparse
from xxhash import xxh3_64_intdigest

from kgstore._utils.arrays import Bools, Ints, find_unique
from kgstore._utils.formatting import format_percent
from kgstore._utils.hashing import Hashes, combine_hashes, hash_multisets
from kgstore.embedders.base import Embedder
from kgstore.embedders.distances import Vectors
from kgstore.errors import KgstoreError, KgstoreWarning, UsageError, format_list, warn
from kgstore.messages import Option

from .batch_cache import BatchCache
from .coverage import Coverage
from .vector_files.schema import split_rows

MAX_COLLAPSED_SHARE = 0.1
SAMPLE_GRAPHS = 512
SAMPLE_GRAPHS_PER_SIGNATURE = 4
_DECIMALS = 5


def check_collapse(
    model: Embedder,
    batch_cache: BatchCache,
    coverage: Coverage,
    read_rows: Callable[[slice], Vectors],
    unseen: float,
) -> None:
    """Raise UsageError if many vectors have collapsed, and warn if a few have.

    read_rows: returns the vectors of a slice of `batch_cache.names`.
    unseen: the mean share of unseen features, for the message.
    """
    if not coverage.unknown_share.any():
        return
    graph_count = len(batch_cache.names)
    chunks = map(read_rows, split_rows(graph_count, read_rows(slice(0, 1))))
    vector_hashes = np.concatenate([_hash_vectors(chunk) for chunk in chunks])
    is_collapsed = coverage.find_collapsed(vector_hashes)
    if not is_collapsed.any():
        return
    sample = _sample_collapsed(coverage, vector_hashes, is_collapsed)
    if not _is_separated_by_refit(model, batch_cache, sample, len(find_unique(vector_hashes[sample]))):
        return

    names = [batch_cache.names[index] for index in np.flatnonzero(is_collapsed)]
    message = (
        t"{len(names):,} of {graph_count:,} vectors have collapsed: {format_list(names, 2)} would get the "
        t"vector "
        t"of a different graph. The model had not seen {format_percent(unseen)} of the graphs' features. "
        t"Omit {Option('model')} to fit a new model."
    )
    if len(names) >= min(MAX_COLLAPSED_SHARE * graph_count, np.sqrt(graph_count)):
        raise UsageError(message)
    warn(message)


def _hash_vectors(vectors: Vectors) -> Hashes:
    if sparse.issparse(vectors):
        entries = vectors.tocoo()
        values = np.round(entries.data.astype(np.float64), _DECIMALS).view(np.uint64)
        return hash_multisets(combine_hashes(values, entries.col), entries.row, vectors.shape[0])
    # Adding 0.0 turns -0.0 into 0.0.
    return np.fromiter((xxh3_64_intdigest((row * 1.0).round(_DECIMALS) + 0.0) for row in vectors), np.uint64)


def _sample_collapsed(coverage: Coverage, vector_hashes: Hashes, is_collapsed: Bools) -> Ints:
    """Return the indices of a few graphs per signature, the most common first within each vector."""
    columns = {"vector": vector_hashes, "signature": coverage.compute_signatures(vector_hashes)}
    table = pl.DataFrame(columns).with_row_index().filter(np.isin(vector_hashes, vector_hashes[is_collapsed]))
    table = table.with_columns(frequency=pl.len().over("signature"))
    table = table.filter(pl.int_range(pl.len()).over("signature") < SAMPLE_GRAPHS_PER_SIGNATURE)
    table = table.sort("vector", "frequency", "signature", descending=True, maintain_order=True)
    return np.sort(table["index"].head(SAMPLE_GRAPHS).to_numpy())


def _is_separated_by_refit(model: Embedder, batch_cache: BatchCache, sample: Ints, vector_count: int) -> bool:
    """Return whether a model fitted on `sample` gives it more than `vector_count` distinct vectors.

    A technique may ignore the difference between the graphs whatever its fit.
    """
    graphs = batch_cache.read_graphs(sample)
    temporary_model = type(model)(**model.get_params())
    try:
        with warnings.catch_warnings(action="ignore", category=KgstoreWarning):
            vectors = temporary_model.vectors(graphs, fit=True)
    except KgstoreError:  # the sample does not meet the technique's parameters, such as `min_support`
        return True
    return len(find_unique(_hash_vectors(vectors))) > vector_count
