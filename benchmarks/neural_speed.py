"""Times batched training against a plain PyG loop that passes one pair at a time.

Both start from the same weights and take the same steps on the same pairs, on one thread. The plain loop gets
each pair's tensors ready-made, while kgstore's time includes putting its batches together.
"""

from itertools import islice

import numpy as np
import torch
from measure import load_mutag, print_comparison, time_function

import kgstore
from kgstore.embedders.neural.network import initialize_weights, load_network
from kgstore.embedders.neural.training import MAX_GRADIENT_NORM, Trainer, iter_shuffled_batches

STEPS = 20


def train_in_batches(network, batches, learning_rate):
    trainer = Trainer(network, learning_rate)
    for batch in batches:
        trainer.train_batch(batch)


def train_pair_by_pair(network, batches, learning_rate):
    optimiser = torch.optim.Adam(network.parameters(), lr=learning_rate, fused=True)
    for pairs, targets in batches:
        optimiser.zero_grad()
        network.compute_loss(torch.cat([network(pair) for pair in pairs]), targets).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM)
        optimiser.step()


def collate_single_pairs(network, batch):
    ends = zip(batch.left[:, None], batch.right[:, None], strict=True)
    pairs = [network.collate(batch.graphs, left, right) for left, right in ends]
    return pairs, network.to_tensor(network.compute_targets(batch))


def compare_loops(technique, graphs):
    model = kgstore.embedder(technique)
    sets = model.generate_training_pairs(graphs)
    weights = initialize_weights(model.build_network, model.seed)
    batches = list(islice(iter_shuffled_batches(sets.training, model.batch_size, model.seed), STEPS))
    with load_network(model.build_network, weights, "cpu", double_precision=False) as network:
        collated = [collate_single_pairs(network, batch) for batch in batches]

    def train(loop, inputs):
        with load_network(model.build_network, weights, "cpu", double_precision=False) as network:
            loop(network, inputs, model.learning_rate)
            return network

    ours = time_function(lambda: train(train_in_batches, batches))
    plain = time_function(lambda: train(train_pair_by_pair, collated))
    pairs = sets.held_out
    distances = (
        timing.return_value.compute_distances(pairs.graphs, pairs.left, pairs.right)
        for timing in (ours, plain)
    )
    assert np.corrcoef(*distances)[0, 1] > 0.99, "the two loops did not learn the same distances"
    print_comparison(f"{technique}, {STEPS} steps, CPU", ours.cpu, "pair-at-a-time PyG", plain.cpu, 2)


if __name__ == "__main__":
    collection = load_mutag()
    for name in ("simgnn", "gmn"):
        compare_loops(name, collection)
