"""Partitions the node-by-node comparisons of graph pairs into padded blocks of bounded size."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from kgstore._utils.arrays import Bools, Ints, compute_offsets, expand_groups

from .inputs import GraphArrays

MAX_ROWS = 256
MAX_CELLS = 2**17


@dataclass(frozen=True)
class Block:
    """Tiles of node indices: tile `i` compares `rows[i]` with `columns[i]` for the graph pair `pair[i]`.

    The masks are False for padding.
    """

    pair: Tensor
    rows: Tensor
    row_mask: Tensor
    columns: Tensor
    column_mask: Tensor

    def gather(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """Return the states of the row nodes and of the column nodes."""
        # `index_select` has a much faster backward pass than indexing by a matrix.
        row_states = states.index_select(0, self.rows.ravel()).unflatten(0, self.rows.shape)
        column_states = states.index_select(0, self.columns.ravel()).unflatten(0, self.columns.shape)
        return row_states, column_states


def iter_blocks(graphs: GraphArrays, left: Ints, right: Ints, device: torch.device) -> Iterator[Block]:
    """Yield blocks that compare each node of graph `left[i]` (rows) with all nodes of graph `right[i]`."""
    counts = graphs.node_counts
    starts = graphs.node_offsets
    tile_offsets = compute_offsets(-(-counts[left] // MAX_ROWS) * (counts[right] > 0))
    pair, tile = expand_groups(tile_offsets, np.arange(len(left)))
    first_row = (tile - tile_offsets[pair]) * MAX_ROWS
    heights = np.minimum(counts[left[pair]] - first_row, MAX_ROWS)
    widths = counts[right[pair]]
    for group in _group_tiles(heights, widths):
        rows = _pad_ranges(starts[left[pair[group]]] + first_row[group], heights[group])
        columns = _pad_ranges(starts[right[pair[group]]], widths[group])
        yield Block(*(torch.as_tensor(array, device=device) for array in (pair[group], *rows, *columns)))


def _group_tiles(heights: Ints, widths: Ints) -> Iterator[Ints]:
    """Yield tiles of similar shape that fit in `MAX_CELLS` after padding, or a single larger tile."""
    order = np.lexsort((heights, widths))
    while len(order):
        window = order[: MAX_CELLS // (heights[order[0]] * widths[order[0]]) + 1]
        cell_counts = np.arange(1, len(window) + 1) * np.maximum.accumulate(heights[window]) * widths[window]
        group, order = np.split(order, [max(1, int(np.searchsorted(cell_counts, MAX_CELLS, "right")))])
        yield group


def _pad_ranges(starts: Ints, counts: Ints) -> tuple[Ints, Bools]:
    offsets = np.arange(counts.max())
    mask = offsets < counts[:, None]
    return starts[:, None] + offsets * mask, mask
