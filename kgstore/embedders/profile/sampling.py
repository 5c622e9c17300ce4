"""Selects the sample of a large collection on which schema-profile fits its weights."""

from kgstore._utils.arrays import Ints
from kgstore._utils.hashing import Hashes
from kgstore.embedders.batches import sample_graph_indices

MAX_GRAPHS = 10_000
MAX_TRIPLES = 500_000


def select_training_sample(content_hashes: Hashes, sizes: Ints, seed: int) -> Ints:
    """Return the graph indices of a seeded sample within `MAX_GRAPHS` and `MAX_TRIPLES`."""
    return sample_graph_indices(content_hashes, sizes, seed, MAX_GRAPHS, MAX_TRIPLES)
