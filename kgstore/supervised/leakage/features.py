"""Extract the features of each predicate in each graph, as one table for the class leakage check."""

from collections.abc import Collection
from enum import IntEnum

import numpy as np
import polars as pl

from kgstore._utils.arrays import Bools
from kgstore._utils.hashing import combine_hashes, hash_multisets
from kgstore.embedders.profile.words import Words
from kgstore.graphs.graphset import GraphSet
from kgstore.rdf.literals import parse_literal_values
from kgstore.rdf.ntriples import bracket
from kgstore.schema.hierarchy import EQUIVALENCE_RELATIONS, PARENT_RELATIONS
from kgstore.supervised.attributes import MAX_KEYED_TRIPLES
from kgstore.supervised.copy_detection import find_root_nodes

MAX_ANCESTORS = 32

# A view is one way of deriving features from one predicate.
VIEW = ("predicate", "role", "scope")


class Role(IntEnum):
    """The kinds of feature that are derived from a predicate."""

    PRESENCE = 0  # the graph has the predicate, whatever its value
    OBJECT = 1
    SUBJECT = 2
    OBJECT_BY_TYPE = 3  # the object, together with the types of the subject
    ANCESTOR = 4  # an ancestor of a term in the graph; the predicate is the hierarchy's
    WORD = 5  # a word of a string
    COUNT = 6  # the number of triples with the predicate
    OBJECT_BY_KEY = 7  # the object, together with another statement about the same small node


class Scope(IntEnum):
    """The subsets of a graph's triples that features are derived from, narrowest first."""

    ROOT = 0
    LOCAL = 1  # triples that no other graph has, which therefore do not describe a shared entity
    ALL = 2


def collect_observations(
    graphs: GraphSet, ignored: Collection[str], is_measurement: Bools
) -> tuple[pl.DataFrame, list[str]]:
    """Return distinct rows of `graph`, `predicate`, `role`, `scope` and `value`, and the terms by id.

    The `ignored` predicates and values that occur in only one graph are omitted.

    is_measurement: per triple, whether to omit its object. Its presence still counts.
    """
    nodes = graphs.nodes
    is_root = find_root_nodes(graphs)
    is_ignored = graphs.terms.flag_iris(ignored)[graphs.p]
    triples = pl.DataFrame({"s": graphs.s, "p": graphs.p, "o": graphs.o})
    is_unshared = triples.is_unique().to_numpy() | graphs.terms.is_blank[graphs.s]
    # The subject of a triple about an ignored predicate's value, or an object that only this subject has,
    # identifies that value and says nothing more.
    is_about_ignored = _flag_reachable_nodes(graphs, is_ignored, is_root)[nodes.source] & ~is_unshared
    has_one_subject = triples.select(pl.col("s").n_unique().over("p", "o") == 1).to_series().to_numpy()
    is_included = ~is_ignored & ~(is_about_ignored & has_one_subject)
    is_local = is_included & is_unshared
    typing = graphs.is_typing
    types = hash_multisets(graphs.o[typing].astype(np.uint64), nodes.source[typing], len(is_root))
    by_type = combine_hashes(types[nodes.source], graphs.o.astype(np.uint64)).view(np.int64)
    terms = graphs.terms.text.to_list()
    ancestors = _collect_ancestors(graphs, terms, ignored)
    words = _extract_words(graphs)
    keyed = _hash_keyed_objects(graphs, is_included & ~is_measurement & ~typing & ~is_root[nodes.source])

    parts = []
    for scope, outgoing, incoming in (
        (Scope.ROOT, is_included & is_root[nodes.source], is_included & is_root[nodes.target]),
        (Scope.LOCAL, is_local, is_local),
        (Scope.ALL, is_included, is_included),
    ):
        for role, mask, value in (
            (Role.PRESENCE, outgoing | incoming, graphs.p),
            (Role.OBJECT, outgoing & ~is_measurement, graphs.o),
            (Role.SUBJECT, incoming & ~is_about_ignored, graphs.s),
            (Role.OBJECT_BY_TYPE, outgoing & ~is_measurement & ~typing, by_type),
        ):
            rows = {"graph": graphs.graph[mask], "predicate": graphs.p[mask], "value": value[mask]}
            parts.append(_filter_recurring(pl.DataFrame(rows), role, scope))
        statements = pl.DataFrame({"row": np.flatnonzero(outgoing)}).with_columns(
            graph=graphs.graph[outgoing], predicate=graphs.p[outgoing]
        )
        for role, rows_with_values in (
            (Role.WORD, statements.join(words, on="row")),
            (Role.COUNT, statements.group_by("graph", "predicate").len("value")),
            (Role.OBJECT_BY_KEY, statements.join(keyed, on="row")),
        ):
            parts.append(
                _filter_recurring(rows_with_values.select("graph", "predicate", "value"), role, scope)
            )
        graph_terms = pl.concat(
            pl.DataFrame({"graph": graphs.graph[outgoing], "term": ids[outgoing]}).cast(pl.Int64)
            for ids in (graphs.s, graphs.p, graphs.o)
        )
        parts.append(
            _filter_recurring(
                graph_terms.unique().join(ancestors, on="term").drop("term"), Role.ANCESTOR, scope
            )
        )
    return pl.concat(parts), terms


def _flag_reachable_nodes(graphs: GraphSet, mask: Bools, is_root: Bools) -> Bools:
    """Flag the nodes that the triples in `mask` lead to, directly or by a path that avoids the roots."""
    nodes = graphs.nodes
    is_reached = np.zeros_like(is_root)
    while (is_new := mask & ~(is_reached | is_root)[nodes.target]).any():
        is_reached[nodes.target[is_new]] = True
        mask = is_reached[nodes.source]
    return is_reached


def _filter_recurring(rows: pl.DataFrame, role: Role, scope: Scope) -> pl.DataFrame:
    recurring = rows.cast(pl.Int64).unique().filter(pl.len().over("predicate", "value") > 1)
    return recurring.with_columns(role=pl.lit(int(role), pl.Int8), scope=pl.lit(int(scope), pl.Int8))


def _extract_words(graphs: GraphSet) -> pl.DataFrame:
    """Return the `row` of each triple with a multi-word string object, with each word hash as `value`."""
    is_text = parse_literal_values(graphs.terms.text).is_text
    words = Words(graphs.terms, is_text, np.zeros_like(is_text))
    rows = np.flatnonzero(words.counts[graphs.o] > 1)
    indices, word_hashes, _ = words.expansion.expand(graphs.o[rows])
    return pl.DataFrame({"row": rows[indices], "value": word_hashes.view(np.int64)})


def _hash_keyed_objects(graphs: GraphSet, mask: Bools) -> pl.DataFrame:
    """Hash the object of each `row` in `mask` with each other triple of its subject, as `value`."""
    rows = np.flatnonzero(mask)
    columns = {"row": rows, "node": graphs.nodes.source[rows], "p": graphs.p[rows], "o": graphs.o[rows]}
    small_node_triples = pl.DataFrame(columns).filter(pl.len().over("node") <= MAX_KEYED_TRIPLES)
    pairs = small_node_triples.join(small_node_triples, on="node", suffix="_key").filter(
        pl.col("p") != pl.col("p_key")
    )
    value = combine_hashes(*(pairs[name].to_numpy().astype(np.uint64) for name in ("o", "p_key", "o_key")))
    return pairs.select("row", value=value.view(np.int64))


def _collect_ancestors(graphs: GraphSet, terms: list[str], ignored: Collection[str]) -> pl.DataFrame:
    """Return rows of ids: a `term`, a hierarchy `predicate` and an ancestor as `value`.

    Missing terms are appended to `terms`. The canonical member of a set of equivalent terms counts as their
    ancestor.
    """
    hierarchy = graphs.hierarchy
    relation_by_term = {s: p for s, p, _ in hierarchy.statements if p in EQUIVALENCE_RELATIONS}
    relation_by_term |= {
        o: p for _, p, o in hierarchy.statements if p in (*PARENT_RELATIONS, *EQUIVALENCE_RELATIONS)
    }
    related = np.flatnonzero(graphs.terms.flag_iris(hierarchy.related_terms))
    term_ids = {term: index for index, term in enumerate(terms)} if len(related) else {}

    def get_or_add_term_id(iri: str) -> int:
        if (term := bracket(iri)) not in term_ids:
            term_ids[term] = len(terms)
            terms.append(term)
        return term_ids[term]

    rows = []
    for index, iri in zip(related.tolist(), graphs.terms.get_iris(related), strict=True):
        equivalents = hierarchy.equivalents(iri)
        canonical = equivalents[:1] if len(equivalents) > 1 else ()
        for ancestor in (*canonical, *hierarchy.get_ancestor_distances(iri, MAX_ANCESTORS)):
            if relation_by_term[ancestor] not in ignored:
                rows.append(
                    (index, get_or_add_term_id(relation_by_term[ancestor]), get_or_add_term_id(ancestor))
                )
    return pl.DataFrame(rows, dict.fromkeys(("term", "predicate", "value"), pl.Int64), orient="row")
