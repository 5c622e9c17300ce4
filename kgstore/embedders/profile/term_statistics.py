"""Classifies the names, strings and predicates of a collection by how often they recur across graphs."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from kgstore._utils.arrays import Ints, find_indices, find_unique, group_by_key
from kgstore._utils.hashing import Hashes
from kgstore.graphs.blank_components import hash_triple_sets
from kgstore.graphs.graphset import GraphSet

# The minimum sample size for classifying a predicate by its values.
MIN_USES = 8
MIN_IDENTIFIER_SHARE = 0.9
MIN_ATTRIBUTE_SHARE = 0.5
MIN_CODE_SHARE = 0.75
MIN_REPEATED_SUBJECTS = 1.5

TermGroups = dict[str, Hashes]
"""Sorted term hashes, under these keys:

recurring: the names and strings that occur in two or more graphs.
identifiers: the predicates whose literals rarely recur, such as serial numbers.
attributes: the predicates that have a literal in most graphs, like a table column.
repeated: the predicates that usually have several subjects per graph, such as those of measurements.
codes: the repeated predicates that have nearly the same literals in every graph, such as sensor numbers.
categorical: the predicates whose objects are IRIs that all recur, so that a new object is a new category.
"""


def fit_term_groups(graphs: GraphSet) -> TermGroups:
    predicate_counts = [count_predicates(graphs)]
    return build_term_groups(predicate_counts, [count_term_uses(graphs)], len(graphs), graphs.entity_labels)


def count_predicates(graphs: GraphSet) -> pl.DataFrame:
    """Return one row per `predicate` hash, with counts that are additive over batches of graphs."""
    terms = graphs.terms

    def count_rows(predicates: Ints) -> Ints:
        return np.bincount(predicates, minlength=len(terms))

    def count_distinct(column: Ints, predicates: Ints) -> Ints:
        return count_rows(find_unique(column.astype(np.int64) * len(terms) + predicates) % max(len(terms), 1))

    # Triples are sorted, so these are the first rows of each graph, subject and predicate.
    first_rows = np.flatnonzero(np.diff([graphs.graph, graphs.s, graphs.p], prepend=-1).any(axis=0))
    is_literal = terms.is_value[graphs.o]
    predicate = graphs.p[is_literal]
    literal = graphs.o[is_literal]
    graph = graphs.graph[is_literal]
    counts = {
        "predicate": terms.hashes,
        "subjects": count_rows(graphs.p[first_rows]),
        "graphs": count_distinct(graphs.graph[first_rows], graphs.p[first_rows]),
        "literals": count_rows(predicate),
        "links": count_rows(graphs.p[~is_literal]),
        "literal_graphs": count_distinct(graph, predicate),
        "graph_literal_pairs": count_distinct(group_by_key(graph * len(terms) + literal)[1], predicate),
    }
    return pl.DataFrame(counts).filter(pl.col("graphs") > 0)


def count_term_uses(graphs: GraphSet) -> pl.DataFrame:
    """Return one row per node term (`key`, its hash) and per `predicate` that has it as an object.

    A term that is never an object has predicate 0. `graph_hash` is the content hash of one graph with the
    term. `recurs` is true if a graph with different content also has it, so duplicate graphs count once.
    """
    terms = graphs.terms
    content_hash = hash_triple_sets(graphs)[graphs.graph]
    graph_hash = np.zeros(len(terms), np.uint64)
    graph_hash[graphs.s] = content_hash
    graph_hash[graphs.o] = content_hash
    recurs = np.zeros(len(terms), bool)
    for column in (graphs.s, graphs.o):
        recurs[column[graph_hash[column] != content_hash]] = True
    graph_hash[terms.is_blank] = 0
    recurs[terms.is_blank] = False

    pairs, uses = np.unique(graphs.o.astype(np.int64) * len(terms) + graphs.p, return_counts=True)
    objects, predicates = np.divmod(pairs, max(len(terms), 1))
    subjects = np.flatnonzero(np.bincount(graphs.s, minlength=len(terms)))
    subject_only = subjects[find_indices(objects, subjects) < 0]
    term = np.append(objects, subject_only)
    zeros = np.zeros(len(subject_only), np.uint32)
    return pl.DataFrame(
        {
            "key": terms.hashes[term],
            "predicate": np.append(terms.hashes[predicates], zeros),
            "uses": np.append(uses, zeros),
            "is_value": terms.is_value[term],
            "graph_hash": graph_hash[term],
            "recurs": recurs[term],
        }
    )


def build_term_groups(
    predicate_counts: Sequence[pl.DataFrame],
    term_uses: Iterable[pl.DataFrame],
    graph_count: int,
    entity_labels: str,
) -> TermGroups:
    """Classify the terms and predicates of a collection.

    predicate_counts: the result of `count_predicates` for each batch.
    term_uses: the rows of `count_term_uses` for all batches, in tables that are partitioned by `key`.
    """
    has_names = entity_labels == "iri"
    is_value = pl.col("is_value")
    is_singleton = ~pl.col("recurs")
    recurring = []
    parts = list(predicate_counts)
    for table in term_uses:
        recurs = pl.col("recurs").any() | (pl.col("graph_hash").min() != pl.col("graph_hash").max())
        table = table.with_columns(recurs=recurs.over("key"))
        recurring.append(table.filter("recurs", is_value | has_names)["key"].unique().to_numpy())
        parts.append(
            table.group_by("predicate").agg(
                distinct_literals=pl.col("key").filter(is_value).n_unique().cast(pl.Int64),
                singleton_literals=(pl.col("uses") * (is_value & is_singleton)).sum(),
                singleton_links=(pl.col("uses") * (~is_value & is_singleton)).sum(),
            )
        )
    totals = pl.concat(parts, how="diagonal").group_by("predicate").sum().filter(pl.col("graphs") > 0)
    literals = pl.col("literals")
    literal_graphs = pl.col("literal_graphs")
    is_repeated = pl.col("subjects") >= MIN_REPEATED_SUBJECTS * pl.col("graphs")
    has_unique_literals = pl.col("singleton_literals") >= MIN_IDENTIFIER_SHARE * literals
    min_code_pairs = MIN_CODE_SHARE * pl.col("distinct_literals") * literal_graphs
    conditions = {
        "identifiers": (literals >= MIN_USES) & has_unique_literals,
        "attributes": literal_graphs >= MIN_ATTRIBUTE_SHARE * graph_count,
        "repeated": is_repeated,
        "codes": is_repeated & (literal_graphs > 1) & (pl.col("graph_literal_pairs") >= min_code_pairs),
        "categorical": (pl.col("links") >= MIN_USES) & (pl.col("singleton_links") == 0) & has_names,
    }
    groups = {"recurring": find_unique(np.concatenate(recurring))}
    for name, condition in conditions.items():
        groups[name] = find_unique(totals.filter(condition)["predicate"].to_numpy())
    return groups
