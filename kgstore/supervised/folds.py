"""Create cross-validation folds or a fixed train/test split of labelled graphs."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kgstore._utils.arrays import Ints
from kgstore._utils.formatting import format_count
from kgstore.errors import KgstoreError, UsageError, warn
from kgstore.graphs.graphset import GraphSet
from kgstore.io.files import PathLike
from kgstore.messages import Option

from .label_reading import read_graph_table
from .targets import Classes, Targets

MAX_SCORED_PER_FOLD = 3000  # more would cost time and barely narrow the confidence interval


class Split(NamedTuple):
    """Row indices of graphs. Only the first `scored_count` of `held_out` contribute to the score."""

    train: Ints
    held_out: Ints
    scored_count: int


@dataclass(frozen=True)
class Splits:
    """The splits of all repeats, in order, with a description for the user.

    per_repeat: the number of splits per repeat. No graph is held out twice in one repeat.
    has_equal_sizes: whether the held-out parts differ in size by at most one graph.
    """

    parts: list[Split]
    per_repeat: int
    description: str
    has_equal_sizes: bool = True


def create_folds(targets: Targets, groups: Ints | None, folds: int, repeats: int, seed: int) -> Splits:
    """Create `repeats` × `folds` splits, stratified if `targets` are classes.

    groups: the group index of each graph. The members of a group stay in one fold.
    """
    if not (2 <= folds <= 1000 and 1 <= repeats <= 100):
        raise UsageError(
            t"{Option('folds')} must be from 2 to 1,000 and {Option('repeats')} from 1 to 100; "
            t"got {folds} and {repeats}."
        )
    graph_count = len(targets.values)
    parts = []
    strata = targets.values if isinstance(targets, Classes) else np.zeros(graph_count, np.int64)
    for repeat_seed in range(1000 * seed, 1000 * seed + repeats):
        if groups is None:
            held_out_parts = _create_stratified_folds(strata, folds, repeat_seed)
        else:
            held_out_parts = _create_group_folds(strata, groups, folds, repeat_seed)
        generator = np.random.default_rng(repeat_seed)
        for held_out in held_out_parts:
            scored_count = min(len(held_out), MAX_SCORED_PER_FOLD)
            train = np.delete(np.arange(graph_count), held_out)
            parts.append(Split(train, generator.permutation(held_out), scored_count))
    per_repeat = len(parts) // repeats
    description = f"{repeats} × {per_repeat}-fold cross-validation on {graph_count:,} graphs"
    if groups is not None:
        description += f", with each of their {groups.max() + 1:,} groups kept in one fold"
    return Splits(parts, per_repeat, description, has_equal_sizes=groups is None)


def create_fixed_split(
    graphs: GraphSet, test: PathLike | Sequence[str], groups: Ints | None, related_groups: Ints
) -> Splits:
    """Create one split that holds out the graphs in `test`.

    test: graph names, or the path of a table.
    groups, related_groups: the user's group indices, and those of `find_related_groups`.
    """
    test_names = (
        read_graph_table(test, graphs.resolver).graphs if isinstance(test, str | os.PathLike) else test
    )
    held_out = np.unique(np.array([graphs.index(name) for name in test_names], np.int64))
    if not 0 < len(held_out) < len(graphs):
        raise KgstoreError(
            t"{Option('test')} must be a non-empty proper subset of the graphs; "
            t"got {len(held_out)} of {len(graphs)}."
        )
    train = np.delete(np.arange(len(graphs)), held_out)
    if groups is not None and (divided_count := len(np.intersect1d(groups[train], groups[held_out]))):
        warn(
            f"The test split divides {format_count(divided_count, 'group')}, "
            "so the score does not estimate performance on new groups."
        )
    if duplicate_count := np.isin(related_groups[held_out], related_groups[train]).sum():
        warn(
            f"{duplicate_count:,} of {len(held_out):,} test graphs are copies of a training graph or mostly "
            "overlap one, so the score can overestimate performance on new graphs."
        )
    description = f"A fixed split: {len(train):,} graphs to train on, {len(held_out):,} to test"
    return Splits([Split(train, held_out, len(held_out))], 1, description)


def _create_stratified_folds(strata: Ints, folds: int, seed: int) -> list[Ints]:
    """Return the held-out rows of each fold. The size of the largest class caps `folds`."""
    from sklearn.model_selection import StratifiedKFold

    fold_count = min(folds, np.bincount(strata).max())
    splitter = StratifiedKFold(fold_count, shuffle=True, random_state=seed % 2**32)
    # scikit-learn warns about classes with fewer than `fold_count` members.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return [held_out for _, held_out in splitter.split(strata, strata)]


def _create_group_folds(strata: Ints, groups: Ints, folds: int, seed: int) -> list[Ints]:
    """Assign the groups to folds round-robin by class, to spread each class over the most folds.

    scikit-learn's StratifiedGroupKFold gives nearly the same folds for every seed, which defeats repeats.
    """
    first_members = np.unique(groups, return_index=True)[1]
    if len(first_members) < 2:
        raise KgstoreError("All graphs are in one group, so none can be held out. Remove the group column.")
    generator = np.random.default_rng(seed)
    folds = min(folds, len(first_members))
    class_order = generator.permutation(strata.max() + 1)[strata[first_members]]
    group_order = np.lexsort((generator.random(len(first_members)), class_order))
    fold_of_group = np.argsort(group_order) % folds
    return [np.flatnonzero(fold_of_group[groups] == fold) for fold in range(folds)]
