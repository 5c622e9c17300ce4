"""The training loop: Adam on batches of pairs, with early stopping on the validation pairs."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import polars as pl
import torch

from .network import Network, Weights
from .pairs import Pairs, PairSplits

STEPS_PER_VALIDATION = 20
MAX_GRADIENT_NORM = 10.0


@dataclass(frozen=True)
class TrainingResult:
    """The scores are Spearman correlations on the held-out pairs, after and before training."""

    weights: Weights
    step_count: int
    trained_score: float
    untrained_score: float


class Trainer:
    def __init__(self, network: Network, learning_rate: float) -> None:
        self.network = network
        self.optimiser = torch.optim.Adam(network.parameters(), lr=learning_rate, fused=True)

    def train_batch(self, batch: Pairs) -> None:
        network = self.network
        self.optimiser.zero_grad()
        with torch.enable_grad():
            distances = network(network.collate(batch.graphs, batch.left, batch.right))
            targets = network.to_tensor(network.compute_targets(batch))
            network.compute_loss(distances, targets).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM)
        self.optimiser.step()

    def train(
        self, splits: PairSplits, *, steps: int, batch_size: int, patience: int, seed: int
    ) -> TrainingResult:
        """Train, and return the checkpoint with the best validation score. It may be the untrained one."""
        network = self.network
        batches = iter_shuffled_batches(splits.training, batch_size, seed)
        untrained_score = _score_network(network, splits.held_out)
        best_score = _score_network(network, splits.validation)
        best_step = 0
        best_weights = network.export_weights()
        step = 0
        while step < steps and step - best_step < patience:
            for batch in islice(batches, min(STEPS_PER_VALIDATION, steps - step)):
                self.train_batch(batch)
                step += 1
            if (score := _score_network(network, splits.validation)) > best_score:
                best_score = score
                best_step = step
                best_weights = network.export_weights()
        network.load_state_dict({name: network.to_tensor(value) for name, value in best_weights.items()})
        return TrainingResult(best_weights, step, _score_network(network, splits.held_out), untrained_score)


def iter_shuffled_batches(pairs: Pairs, size: int, seed: int) -> Iterator[Pairs]:
    """Yield batches of at most `size` pairs indefinitely, reshuffling after each epoch."""
    rng = np.random.default_rng(seed)
    while True:
        order = rng.permutation(len(pairs))
        for indices in np.array_split(order, max(1, len(pairs) // size)):
            yield pairs.take(indices[:size])


def _score_network(network: Network, pairs: Pairs) -> float:
    """Return the Spearman correlation of distances and targets: 0 if undefined, -1 for non-finite output."""
    distances = network.compute_distances(pairs.graphs, pairs.left, pairs.right)
    if not np.isfinite(distances).all():
        return -1.0
    table = pl.DataFrame({"distance": distances, "target": network.compute_targets(pairs)})
    return table.select(pl.corr("distance", "target", method="spearman").fill_nan(0).fill_null(0)).item()
