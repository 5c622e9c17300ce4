"""The default vocabulary: the classes, properties and names seen in fitting, for techniques that have none.

A reference predicate is one whose objects mostly recur, as categories do. Only its objects count as names,
so that a graph's own IRIs and serial numbers are never unseen.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from kgstore._utils.arrays import Bools, Floats, Ints, find_indices, find_unique, group_by_key
from kgstore._utils.hashing import Hashes, combine_hashes, hash_each, hash_text
from kgstore.embedders.batches import Batches
from kgstore.graphs.graphset import GraphSet
from kgstore.io.hash_partitions import HashPartitions
from kgstore.rdf.ntriples import bracket

from .tokens import Tokens

MIN_RECURRING_SHARE = 0.5
# One sorted array holds all three kinds of entry, so two of them are salted.
NAME_SALT = hash_text("name")
_REFERENCE_PREDICATE_SALT = hash_text("reference predicate")
_VALUE_PATTERN = r'^"[-+.]?\d|^<<|"\^\^<'


@dataclass(frozen=True)
class FeatureMatch:
    """The features of some graphs, matched against a fitted model. The flags have one entry per token.

    is_known: the model represents the feature as a new fit would.
    is_unseen: the feature did not occur in fitting. A rare one can be neither known nor unseen.
    document_ids: per graph; graphs with equal ids count once towards recurrence. By default each counts.
    """

    tokens: Tokens
    is_known: Bools
    is_unseen: Bools
    document_ids: Hashes | None = None

    @classmethod
    def from_vocabulary(cls, tokens: Tokens, vocabulary: Hashes) -> FeatureMatch:
        is_known = tokens.find_columns(vocabulary) >= 0
        return cls(tokens, is_known, ~is_known)

    def compute_unseen_share(self) -> Floats:
        graph = self.tokens.graph
        token_counts = np.bincount(graph, minlength=self.tokens.graph_count)
        return np.bincount(graph, self.is_unseen, self.tokens.graph_count) / np.maximum(token_counts, 1)


def fit_vocabulary(graphs: GraphSet) -> Hashes:
    """Return the sorted array that `match_vocabulary` takes."""
    return _build_vocabulary([_collect_schema_terms(graphs)], [_count_name_uses(graphs)])


def fit_vocabulary_in_batches(batches: Batches) -> Hashes:
    name_uses = HashPartitions(batches.scratch_directory)

    def collect_terms(graphs: GraphSet) -> Hashes:
        name_uses.add(pl.DataFrame(_count_name_uses(graphs)))
        return _collect_schema_terms(graphs)

    return _build_vocabulary(list(batches.map(collect_terms)), name_uses)


def _collect_schema_terms(graphs: GraphSet) -> Hashes:
    """Return the sorted hashes of the classes and properties that the graphs use or their hierarchy has."""
    declared = graphs.hierarchy.classes | graphs.hierarchy.properties
    return find_unique(np.concatenate([hash_schema_terms(graphs), hash_each(map(bracket, declared))]))


def _count_name_uses(graphs: GraphSet) -> dict[str, Any]:
    """Return columns with a row per `predicate` and object `name`: their `key` and their `graph_count`."""
    rows = _find_name_rows(graphs)
    predicate = graphs.terms.hashes[graphs.p[rows]]
    name = graphs.terms.hashes[graphs.o[rows]]
    key = combine_hashes(predicate, name)
    first, pair = group_by_key(key)
    graph_pairs = find_unique(pair * len(graphs) + graphs.graph[rows])
    graph_count = np.bincount(graph_pairs // len(graphs), minlength=len(first))
    return {"key": key[first], "predicate": predicate[first], "name": name[first], "graph_count": graph_count}


def _build_vocabulary(schema_terms: Iterable[Hashes], name_uses: Iterable[Any]) -> Hashes:
    """Merge the schema terms, the reference predicates and their objects into one sorted array.

    name_uses: rows of `_count_name_uses`, in tables that are partitioned by key. It is iterated twice.
    """
    predicates, balances = zip(*map(_compute_recurrence_balance, name_uses), strict=True)
    predicate, group = np.unique(np.concatenate(predicates), return_inverse=True)
    references = predicate[np.bincount(group, np.concatenate(balances), len(predicate)) >= 0]
    entries = [*schema_terms, combine_hashes(references, _REFERENCE_PREDICATE_SALT)]
    for table in name_uses:
        is_reference = find_indices(references, np.asarray(table["predicate"])) >= 0
        entries.append(combine_hashes(find_unique(np.asarray(table["name"])[is_reference]), NAME_SALT))
    return find_unique(np.concatenate(entries))


def match_vocabulary(graphs: GraphSet, vocabulary: Hashes) -> FeatureMatch:
    """Match each triple's class or predicate, and each object of a reference predicate."""
    hashes = graphs.terms.hashes
    is_reference = find_indices(vocabulary, combine_hashes(hashes, _REFERENCE_PREDICATE_SALT)) >= 0
    rows = _find_name_rows(graphs)
    rows = rows[is_reference[graphs.p[rows]]]
    graph = np.concatenate([graphs.graph, graphs.graph[rows]])
    token = np.concatenate([hash_schema_terms(graphs), combine_hashes(hashes[graphs.o[rows]], NAME_SALT)])
    return FeatureMatch.from_vocabulary(Tokens(graph, token, len(graphs)), vocabulary)


def hash_schema_terms(graphs: GraphSet) -> Hashes:
    """Hash each type triple's class, and each other triple's predicate."""
    return graphs.terms.hashes[np.where(graphs.is_typing, graphs.o, graphs.p)]


def _find_name_rows(graphs: GraphSet) -> Ints:
    """Return the non-type triples whose object is a visible IRI, or a string that is no number or date."""
    terms = graphs.terms
    is_name = ~terms.is_blank & ~terms.text.str.contains(_VALUE_PATTERN).to_numpy()
    is_name_row = is_name[graphs.o] & ~graphs.is_typing
    if graphs.entity_labels == "type":
        is_name_row &= ~graphs.is_anonymous[graphs.nodes.target]
    return np.flatnonzero(is_name_row)


def _compute_recurrence_balance(table: Any) -> tuple[Hashes, Floats]:
    """Return each predicate, with its uses of recurring names minus `MIN_RECURRING_SHARE` of all its uses."""
    first, pair = group_by_key(np.asarray(table["key"]))
    graph_count = np.bincount(pair, np.asarray(table["graph_count"]), len(first))
    predicate, group = np.unique(np.asarray(table["predicate"])[first], return_inverse=True)
    balance = graph_count * ((graph_count > 1) - MIN_RECURRING_SHARE)
    return predicate, np.bincount(group, balance, len(predicate))
