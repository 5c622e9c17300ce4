"""RDF 1.1 reification: an `rdf:Statement` annotates a triple, and belongs to the graph of its subject."""

from collections.abc import Sequence

import numpy as np

from kgstore._utils.arrays import Bools, Ints
from kgstore.rdf.vocabulary import RDF

from .terms import Terms
from .views import Nodes

STATEMENT_SUBJECT = RDF + "subject"
STATEMENT_PREDICATE = RDF + "predicate"


def find_statement_rows(
    terms: Terms, spo: Sequence[Ints], nodes: Nodes, is_allowed: Bools, excluded: Sequence[str]
) -> Ints:
    """Return the `rdf:subject` rows that attach a statement to a node with triples of its own.

    is_allowed: flags the triples that the traversal may collect.
    excluded: predicate IRIs. A statement about one of them would reveal its triple, so it is omitted.
    """
    _, p, o = spo
    subject_id, predicate_id = terms.get_ids([STATEMENT_SUBJECT, STATEMENT_PREDICATE])
    if subject_id < 0 or predicate_id < 0:
        return np.zeros(0, np.int64)
    # Some data misuses rdf:subject for topics, so a statement must also have an rdf:predicate.
    predicate_rows = np.flatnonzero(p == predicate_id)
    is_statement = np.zeros(len(nodes.term), bool)
    is_statement[nodes.source[predicate_rows]] = True
    is_statement[nodes.source[predicate_rows[terms.flag_iris(excluded)[o[predicate_rows]]]]] = False
    is_described = np.zeros(len(nodes.term), bool)
    is_described[nodes.source[is_allowed]] = True
    rows = np.flatnonzero((p == subject_id) & is_allowed)
    return rows[is_statement[nodes.source[rows]] & is_described[nodes.target[rows]]]
