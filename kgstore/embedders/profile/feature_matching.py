"""Matches new graphs against the names and value ranges that schema-profile was fitted on."""

import numpy as np

from kgstore._utils.arrays import Bools, Ints, find_indices
from kgstore._utils.hashing import Hashes, combine_hashes
from kgstore.embedders.features.tokens import Tokens
from kgstore.embedders.features.vocabulary import NAME_SALT, FeatureMatch, hash_schema_terms
from kgstore.graphs.graphset import GraphSet
from kgstore.rdf.literals import parse_literal_values

from .scales import ScaledValues, Scales

type _MatchColumns = tuple[Ints, Hashes, Bools, Bools]
"""The graph, the token, `is_known` and `is_unseen`."""


def match_profile_features(
    graphs: GraphSet, canonical_graphs: GraphSet, vocabulary: Hashes, recurring: Hashes, scales: Scales
) -> FeatureMatch:
    """Match the schema terms, names and literals of `graphs` against the fitted state.

    canonical_graphs: `graphs` with equivalent terms canonicalised, as in `recurring` and `scales`.
    """
    schema_terms = hash_schema_terms(graphs)
    is_known_term = find_indices(vocabulary, schema_terms) >= 0
    parts = [
        (graphs.graph, schema_terms, is_known_term, ~is_known_term),
        _match_names(canonical_graphs, vocabulary, recurring),
        _match_literals(canonical_graphs, scales),
    ]
    graph, token, is_known, is_unseen = map(np.concatenate, zip(*parts, strict=True))
    return FeatureMatch(
        Tokens(graph, token, len(graphs)), is_known, is_unseen, canonical_graphs.content_hashes
    )


def _match_names(graphs: GraphSet, vocabulary: Hashes, recurring: Hashes) -> _MatchColumns:
    """Match individuals. One is known if it recurred in fitting; other names do not affect the vector."""
    terms = graphs.terms
    nodes = graphs.nodes
    is_individual = graphs.is_individual & ~terms.flag_iris(graphs.hierarchy.ordered_terms)
    named = np.flatnonzero(is_individual[nodes.term] & ~graphs.is_anonymous)
    names = terms.hashes[nodes.term[named]]
    is_known = (find_indices(recurring, names) >= 0) | (find_indices(vocabulary, names) >= 0)
    is_unseen = ~is_known & (find_indices(vocabulary, combine_hashes(names, NAME_SALT)) < 0)
    return nodes.graph[named], names, is_known, is_unseen


def _match_literals(graphs: GraphSet, scales: Scales) -> _MatchColumns:
    """Match literals. All are hashed and so known, except values far outside their predicate's range."""
    terms = graphs.terms
    rows = np.flatnonzero(terms.is_value[graphs.o])
    literals = graphs.o[rows]
    parsed = parse_literal_values(terms.text)
    scale_keys = combine_hashes(terms.hashes[graphs.p[rows]], parsed.is_time[literals].astype(np.uint64))
    has_scale = (find_indices(scales["key"], scale_keys) >= 0) & ~np.isnan(parsed.value[literals])
    excess = np.zeros(len(rows))
    scaled = ScaledValues(scales, scale_keys[has_scale], parsed.value[literals[has_scale]])
    excess[has_scale] = scaled.compute_excess()
    is_known = excess == 0
    value_keys = np.where(is_known, terms.hashes[literals], excess > 0).astype(np.uint64)
    tokens = combine_hashes(scale_keys, value_keys)
    return graphs.graph[rows], tokens, is_known, np.zeros(len(rows), bool)
