"""The partition of node comparisons into blocks."""

import numpy as np
import torch

from kgstore.embedders.neural import blocks
from kgstore.embedders.neural.inputs import GraphArrays


def test_blocks_are_bounded_and_cover_every_cell():
    counts = np.array([3000, 0, 5, 700, 40])
    empty = np.zeros(0, int)
    graphs = GraphArrays(counts, 0 * counts, np.zeros(counts.sum(), np.uint64), empty, empty, empty)
    left, right = np.indices((5, 5)).reshape(2, -1)
    cells = np.zeros(25, int)
    for block in blocks.iter_blocks(graphs, left, right, torch.device("cpu")):
        assert block.rows.numel() * block.columns.shape[1] <= blocks.MAX_ROWS * counts.max()
        np.add.at(cells, block.pair.numpy(), (block.row_mask.sum(1) * block.column_mask.sum(1)).numpy())
    assert (cells == counts[left] * counts[right]).all()
