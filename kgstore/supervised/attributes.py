"""Identify the attribute that a number belongs to, in plain and in key-value modelling."""

import numpy as np

from kgstore._utils.arrays import Bools
from kgstore._utils.hashing import Hashes, hash_multisets
from kgstore.graphs.graphset import GraphSet

from .copy_detection import find_root_nodes

# The maximum number of triples of a node that is treated as a key-value pair.
MAX_KEYED_TRIPLES = 6
MIN_KEY_OCCURRENCES = 10


def hash_subject_keys(graphs: GraphSet, is_number: Bools) -> Hashes:
    """Return, per triple, a hash of its subject's keys, such as `:height` in `[ :key :height ; :value 2 ]`.

    Keys are the frequent non-numeric objects of a small node that is not a root. Without any, the hash is 0.

    is_number: per triple, whether its object is a number.
    """
    nodes = graphs.nodes
    is_small = np.bincount(nodes.source, minlength=len(nodes.term)) <= MAX_KEYED_TRIPLES
    is_keyed = (is_small & ~find_root_nodes(graphs))[nodes.source]
    is_key = is_keyed & ~is_number & (np.bincount(graphs.o)[graphs.o] >= MIN_KEY_OCCURRENCES)
    keys = hash_multisets(graphs.terms.hashes[graphs.o[is_key]], nodes.source[is_key], len(nodes.term))
    return keys[nodes.source]
