"""Soft bins of geographic positions on nested grids, so that overlap decreases with distance."""

from itertools import product

import numpy as np
import polars as pl

from kgstore._utils.hashing import combine_hashes, hash_each, hash_text
from kgstore.rdf.geometry import parse_positions

from .bins import compute_soft_bins, encode_bins
from .expansion import Entries

CELL_SIZES = tuple(40 * 4**level for level in range(10))
"""In metres, from a building to a continent."""


def compute_position_bins(terms: pl.Series) -> Entries | None:
    """Return the weighted grid cells of each geometry in `terms`, with norm 1. None if there is none."""
    positions = parse_positions(terms)
    if positions is None:
        return None
    system = hash_each(positions.reference_system)
    entries = []
    for size in CELL_SIZES:
        for corner in product(*(compute_soft_bins(axis / size) for axis in positions.xyz.T)):
            cell = (encode_bins(bins) for bins, _ in corner)
            weight = np.prod([weight for _, weight in corner], axis=0) / np.sqrt(len(CELL_SIZES))
            entries.append((positions.term, combine_hashes(system, *cell, hash_text("cell", size)), weight))
    term, key, weight = map(np.concatenate, zip(*entries, strict=True))
    is_nonzero = weight > 1e-9
    return term[is_nonzero], key[is_nonzero], weight[is_nonzero]
