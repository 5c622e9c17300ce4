"""Finds the terms that occur in more than one graph of a collection."""

import numpy as np

from kgstore._utils.arrays import Bools
from kgstore._utils.hashing import combine_hashes, hash_multisets
from kgstore.graphs.graphset import GraphSet


def find_recurring_terms(graphs: GraphSet) -> Bools:
    """Return, for each term, whether it is a node of two different graphs. Identical graphs count once."""
    hashes = graphs.terms.hashes
    triples = combine_hashes(hashes[graphs.s], hashes[graphs.p], hashes[graphs.o])
    graph_hashes = hash_multisets(triples, graphs.graph, len(graphs))[graphs.graph]
    last_graph_hash = np.zeros(len(hashes), np.uint64)
    last_graph_hash[graphs.s] = graph_hashes
    last_graph_hash[graphs.o] = graph_hashes
    is_recurring = np.zeros(len(hashes), bool)
    for column in (graphs.s, graphs.o):
        is_recurring[column[last_graph_hash[column] != graph_hashes]] = True
    return is_recurring & ~graphs.terms.is_blank


def flag_one_off_names(graphs: GraphSet, is_recurring: Bools) -> Bools:
    """Return, for each term, whether it is unique to one graph and is an individual or a class defined there.

    In a collection of ontology classes, the IRI of the class that a graph describes would identify it.
    """
    is_subject = np.zeros(len(graphs.terms), bool)
    is_subject[graphs.s] = True
    is_defined_class = graphs.is_class & is_subject & ~graphs.terms.is_built_in
    is_defined_class[graphs.o[graphs.is_typing]] = False
    return (graphs.is_individual | is_defined_class) & ~is_recurring
