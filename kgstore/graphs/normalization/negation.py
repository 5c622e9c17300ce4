"""Separates the terms of a negated statement, such as an excluded finding, from the same terms asserted."""

import numpy as np
import polars as pl

from kgstore._utils.arrays import Bools, Ints
from kgstore._utils.hashing import Hashes, hash_each
from kgstore.graphs.graphset import GraphSet
from kgstore.rdf import vocabulary as v
from kgstore.rdf.literals import parse_literal_values

from .edits import (
    Edit,
    decode_rows,
    find_orphaned_rows,
    flag_descriptive_triples,
    flag_predicates,
    flag_reachable_nodes,
    flag_roots,
    qualify_predicates,
)
from .term_facts import merge_mapped_terms

NEGATED_PREFIX = v.KG + "not:"
_NEGATIVE_FLAGS = (
    "excluded|negated|negation(_?ind(icator)?)?|absent|refuted|denied|ruled_?out|not_?(done|given)"
)
_POSITIVE_FLAGS = "present|observed"
_STATUSES = "qualifier|(verification|assertion)(_?status)?|presence|polarity"
_NEGATIVE_STATUS_PATTERN = r'(?i)(^"|[/#:])(not|absent|refuted|excluded|negated|ruled[-_ ]?out)("|>$)'
_TRUE_PATTERN = r'(?i)^"(true|yes|1)"'
_FALSE_PATTERN = r'(?i)^"(false|no|0)"'


def negate_excluded_terms(graphs: GraphSet) -> Edit | None:
    """Replace each concept and string of a negated node, and of its blank nodes, with an opaque IRI.

    That IRI has no ancestors or text, and is the same in all graphs. It makes the flag redundant, so the flag
    is dropped, as is one that asserts its node. A flag on the root of a graph is an ordinary attribute.
    """
    terms = graphs.terms
    is_candidate = _flag_local_names(graphs, f"{_NEGATIVE_FLAGS}|{_POSITIVE_FLAGS}|{_STATUSES}")
    is_assertion = terms.flag_iris([v.OWL + "NegativePropertyAssertion"])
    if not is_candidate.any() and not is_assertion.any():
        return None

    def flag_objects(pattern: str) -> Bools:
        return terms.text.str.contains(pattern).to_numpy()[graphs.o]

    nodes = graphs.nodes
    is_root = flag_roots(graphs)
    is_negative = _flag_local_names(graphs, _NEGATIVE_FLAGS)
    is_positive = _flag_local_names(graphs, _POSITIVE_FLAGS)
    is_true = flag_objects(_TRUE_PATTERN)
    is_false = flag_objects(_FALSE_PATTERN)
    is_negating = (
        (is_negative & is_true) | (is_positive & is_false) | (graphs.is_typing & is_assertion[graphs.o])
    )
    is_negating |= _flag_local_names(graphs, _STATUSES) & flag_objects(_NEGATIVE_STATUS_PATTERN)
    is_default = ((is_negative & is_false) | (is_positive & is_true)) & ~is_root[nodes.source]
    is_negated = np.zeros(len(nodes.term), bool)
    is_negated[nodes.source[is_negating]] = True
    if not (is_negated & ~is_root).any():
        return Edit(np.flatnonzero(is_default)) if is_default.any() else None
    is_blank_link = terms.is_blank[graphs.o] & ~is_root[nodes.target]
    is_negated = flag_reachable_nodes(graphs, is_negated & ~is_root, is_blank_link)

    # An individual with data of its own, such as the patient, is not what the statement negates.
    is_individual = is_root | is_negated
    is_individual[nodes.source[~flag_descriptive_triples(graphs)]] = True
    is_individual &= ~terms.flag_iris(graphs.hierarchy.ordered_terms)[nodes.term]
    is_negatable = ~terms.is_blank & ~terms.is_built_in & np.isnan(parse_literal_values(terms.text).value)
    is_replaced = is_negated[nodes.source] & is_negatable[graphs.o] & ~is_individual[nodes.target]
    rows = np.flatnonzero(is_replaced & ~is_negating & ~is_default)
    names = pl.Series(_hash_canonical_objects(graphs, rows), dtype=pl.UInt64)
    added = decode_rows(graphs, rows).with_columns(o=pl.format(f"<{NEGATED_PREFIX}{{}}>", pl.lit(names)))
    orphaned_rows = find_orphaned_rows(graphs, rows)
    orphaned_rows = orphaned_rows[~is_negated[nodes.source[orphaned_rows]]]
    has_negated_term = np.zeros(len(nodes.term), bool)
    has_negated_term[nodes.source[rows]] = True
    flag_rows = np.flatnonzero(is_default | (is_negating & has_negated_term[nodes.source]))
    # Separate predicates keep negated nodes out of the counts of asserted ones.
    link_rows = np.flatnonzero(is_negated[nodes.target] & ~graphs.is_typing)
    added = pl.concat([added, decode_rows(graphs, link_rows)])
    predicate = qualify_predicates(graphs, pl.lit("not"), added["p"])
    is_typing = pl.Series(graphs.is_typing[added["row"].to_numpy()])
    added = added.with_columns(p=pl.when(is_typing).then("p").otherwise(predicate))
    return Edit(np.concatenate([rows, link_rows, orphaned_rows, flag_rows]), added)


def _flag_local_names(graphs: GraphSet, names: str) -> Bools:
    return flag_predicates(graphs, rf"(?i)[/#:.]((is|has|was)_?)?({names})>$")


def _hash_canonical_objects(graphs: GraphSet, rows: Ints) -> Hashes:
    hierarchy = merge_mapped_terms(graphs.hierarchy)
    return hash_each(map(hierarchy.canonical, graphs.terms.get_iris(graphs.o[rows])))
