"""Counts the triples of each step, by predicate and by the class of their subject."""

import numpy as np
import polars as pl

from kgstore._utils.arrays import Bools, Ints, find_indices, group_by_key
from kgstore.graphs.graphset import GraphSet
from kgstore.rdf import vocabulary as v
from kgstore.rdf.ntriples import unbracket
from kgstore.schema.axioms import PARENT_RELATIONS


def group_changes(pairs: GraphSet, is_changed: Bools) -> pl.DataFrame:
    """Count the `added` and `removed` triples by `step`, `class` (null if untyped) and `predicate`.

    Within a step, the largest groups come first.

    pairs: for each step, the version before it and the version after it.
    """
    rows = np.flatnonzero(is_changed)
    names = pairs.terms.text
    step, side = np.divmod(pairs.graph[rows], 2)
    classes = pl.Series(_find_subject_classes(pairs, rows)).replace(-1, None)
    changed = pl.DataFrame({"class": names.gather(classes), "predicate": names.gather(pairs.p[rows])})
    changed = changed.select(unbracket(pl.col(name)).alias(name) for name in changed.columns)
    changed = changed.with_columns(step=step, added=side == 1, removed=side == 0)
    groups = changed.group_by("step", "class", "predicate").agg(pl.all().sum().cast(pl.Int64))
    return groups.sort("step", -pl.col("added") - pl.col("removed"), "class", "predicate", nulls_last=True)


def count_predicates(pairs: GraphSet) -> pl.DataFrame:
    """Return the columns `step`, `predicate`, `is_hierarchy`, and the triple counts `before` and `after`.

    Links between named terms of a hierarchy are counted separately from other triples of their predicate,
    such as `rdfs:subClassOf` with a restriction or `owl:Thing`.

    pairs: for each step, the version before it and the version after it.
    """
    terms = pairs.terms
    aliases = [iri for iri, role in pairs.hierarchy.roles if role != v.TYPE]
    is_hierarchy = terms.flag_iris({*PARENT_RELATIONS, v.NARROWER, *aliases})[pairs.p]
    is_hierarchy &= ~(terms.is_blank | terms.is_built_in)[pairs.o]
    step, side = np.divmod(pairs.graph, 2)
    table = pl.DataFrame({"step": step, "predicate": pairs.p, "is_hierarchy": is_hierarchy})
    table = table.with_columns(before=1 - side, after=side)
    counts = table.group_by("step", "predicate", "is_hierarchy").agg(pl.all().sum())
    return counts.with_columns(predicate=terms.text.gather(counts["predicate"]))


def _find_subject_classes(pairs: GraphSet, rows: Ints) -> Ints:
    """Return for each row its subject's rarest class in either version (usually the most specific), or -1."""
    is_typing = pairs.is_typing & ~pairs.terms.is_blank[pairs.o]
    step_offset = pairs.graph // 2 * len(pairs.terms)
    subject = step_offset + pairs.s
    class_ids = pairs.o[is_typing]
    class_group = group_by_key(step_offset[is_typing] + class_ids)[1]
    by_rarity = np.lexsort((class_ids, np.bincount(class_group)[class_group]))
    typed_subjects, first = np.unique(subject[is_typing][by_rarity], return_index=True)
    return np.concatenate([class_ids[by_rarity[first]], [-1]])[find_indices(typed_subjects, subject[rows])]
