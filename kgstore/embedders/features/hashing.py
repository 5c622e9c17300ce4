"""Feature hashing: projects any number of features onto a fixed number of columns."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl

from kgstore._utils.arrays import Floats, iter_batch_slices
from kgstore._utils.hashing import combine_hashes
from kgstore.embedders.distances import Vectors
from kgstore.graphs.graphset import GraphSet

from .families import Family

COLUMNS_PER_FEATURE = 4
MAX_WIDTH = 2**14
BATCH_TRIPLES = 50_000
BATCH_GRAPHS = 2000
MAX_THREADS = 4


def hash_features(families: Iterable[Family], graphs: GraphSet, width: int, seed: int) -> Floats:
    """Return one L2-normalised row of `width` columns per graph.

    Each feature adds its weight to four columns, with random signs, so no single collision can cancel it.
    """
    sums = np.zeros(len(graphs) * width)
    for family in families:
        row_start = graphs.graph[family.triple] * width
        # Each 16-bit chunk of the hash selects a sign (the lowest bit) and a column (the other 15).
        chunks = combine_hashes(family.key, seed).astype("<u8", copy=False).view("<u2")
        for bits in chunks.reshape(-1, COLUMNS_PER_FEATURE).T:
            column = ((bits >> 1).astype(np.int64) * width) >> 15
            np.add.at(sums, row_start + column, np.where(bits & 1, family.weight, -family.weight))
    return normalize_rows(sums.reshape(len(graphs), width))


def normalize_rows(rows: Vectors) -> Vectors:
    """Scale each row to L2 norm 1. Zero rows stay zero."""
    return rows * (1 / np.maximum(np.sqrt((rows * rows).sum(axis=1)), 1e-30))[:, None]


def embed_in_batches(embed: Callable[[GraphSet], Floats], graphs: GraphSet, width: int) -> Floats:
    """Apply `embed` to small batches in a thread pool, which helps because NumPy releases the GIL."""
    vectors = np.empty((len(graphs), width), np.float32)

    def embed_batch(batch: slice) -> None:
        vectors[batch] = embed(graphs[batch])

    with ThreadPoolExecutor(min(pl.thread_pool_size(), MAX_THREADS)) as pool:
        list(pool.map(embed_batch, iter_small_batches(graphs)))
    return vectors


def iter_small_batches(graphs: GraphSet) -> Iterator[slice]:
    """Yield slices of `graphs` whose features and vectors fit in the CPU cache."""
    return iter_batch_slices(np.maximum(graphs.sizes, BATCH_TRIPLES // BATCH_GRAPHS), BATCH_TRIPLES)
