"""Run the leakage check that applies to class labels, regression targets or rated pairs."""

from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from kgstore._utils.arrays import Floats, Ints
from kgstore._utils.hashing import hash_text
from kgstore.errors import KgstoreError, format_list
from kgstore.graphs.graphset import GraphSet
from kgstore.messages import Option
from kgstore.rdf.names import Resolver, expand_iri, is_absolute
from kgstore.schema.hierarchy import EQUIVALENCE_RELATIONS, PARENT_RELATIONS
from kgstore.supervised.grouping import find_related_groups
from kgstore.supervised.regression_labels import parse_regression_targets

from .class_labels import find_class_leaks
from .numeric_labels import find_number_leaks
from .rated_pairs import RatedGraphPairs, find_linking_predicates, infer_classes

# Hashes of the latest inputs without a leak. `evaluate` and `benchmark` receive graphs that
# `labelled_graphs` has just checked.
_passed_inputs: deque[int] = deque(maxlen=4)


@dataclass(frozen=True)
class Leak:
    """A predicate that encodes the labels.

    is_removable: whether it evidently restates the labels and nothing else, so it is no valid feature.
    """

    predicate: str
    is_removable: bool


def find_leaks(
    graphs: GraphSet,
    truth: Sequence[str] | RatedGraphPairs,
    features: Collection[str] | str = (),
    regression: bool | None = False,
    groups: Ints | None = None,
) -> list[Leak]:
    """Find the leaks nearest to the roots. Farther ones may only follow from those, so repeat after removal.

    truth: a label per graph, or pairs with their similarity.
    features: names of predicates that are valid features, and never count as leaks.
    regression: as for `parse_regression_targets`.
    groups: the user's group index per graph. A value that only one group has cannot leak across folds.
    """
    ignored = resolve_features(graphs, features)
    if isinstance(truth, RatedGraphPairs):
        removable = _find_pair_leaks(graphs, truth, ignored)
    else:
        numbers = parse_regression_targets(truth, regression)
        removable = _find_label_leaks(graphs, truth, numbers, ignored, groups)
    return [Leak(*item) for item in sorted(removable.items())]


def check_no_leaks(
    graphs: GraphSet,
    truth: Sequence[str] | RatedGraphPairs,
    features: Collection[str] | str = (),
    regression: bool | None = False,
    groups: Ints | None = None,
) -> None:
    """Raise `KgstoreError` if `find_leaks` finds any."""
    if leaks := find_leaks(graphs, truth, features, regression, groups):
        raise build_leak_error(leaks, graphs)


def build_leak_error(leaks: Sequence[Leak], graphs: GraphSet) -> KgstoreError:
    names = [graphs.short(leak.predicate) for leak in leaks]
    return KgstoreError(
        t"Label leakage: the labels can be read from {format_list(names)}. "
        t"Remove the predicate with {Option('exclude', names[0])} if it restates them, "
        t"or pass {Option('features', names[0])} if it is a valid feature. "
        t"If it identifies related graphs, put its values in a column named group in the table of labels."
    )


def resolve_features(graphs: GraphSet, features: Collection[str] | str) -> set[str]:
    """Resolve the predicate names in `features` to IRIs."""
    names = [features] if isinstance(features, str) else list(features)
    known = (
        [*graphs.terms.get_iris(np.unique(graphs.p)), *PARENT_RELATIONS, *EQUIVALENCE_RELATIONS]
        if names
        else []
    )
    resolver = Resolver(known, graphs.prefixes, "predicate", graphs.labels)
    iris = (expand_iri(name, graphs.prefixes) for name in names)
    return {iri if is_absolute(iri) else resolver.resolve(iri) for iri in iris}


def _find_label_leaks(
    graphs: GraphSet, labels: Sequence[str], numbers: Floats | None, ignored: set[str], groups: Ints | None
) -> dict[str, bool]:
    distinct_count = len(set(labels) if numbers is None else np.unique(numbers))
    groups = np.arange(len(graphs)) if groups is None else groups
    labelling = sorted(zip(graphs.names, labels, _name_groups(graphs, groups), strict=True))
    key = hash_text(graphs.fingerprint, labelling, numbers is None, sorted(ignored))
    if distinct_count < 2 or key in _passed_inputs:
        return {}
    if numbers is None:
        related = find_related_groups(graphs, np.unique(labels, return_inverse=True)[1])
        removable = find_class_leaks(graphs, labels, ignored, related, groups)
    else:
        removable = find_number_leaks(graphs, numbers, ignored)
        if not removable and distinct_count <= len(numbers) / 2:  # repeated numbers can leak like classes
            related = find_related_groups(graphs, numbers)
            removable = find_class_leaks(graphs, numbers.astype(str).tolist(), ignored, related, groups)
    if not removable:
        _passed_inputs.append(key)
    return removable


def _name_groups(graphs: GraphSet, groups: Ints) -> list[str]:
    """Return, per graph, the smallest graph name in its group, which is independent of the numbering."""
    table = pl.DataFrame({"name": graphs.names, "group": groups})
    return table.select(pl.col("name").min().over("group")).to_series().to_list()


def _find_pair_leaks(graphs: GraphSet, pairs: RatedGraphPairs, ignored: set[str]) -> dict[str, bool]:
    """Find predicates that link similar graphs, or that encode the classes which `pairs` imply."""
    if linking := find_linking_predicates(graphs, pairs) - ignored:
        return dict.fromkeys(linking, True)
    members, classes = infer_classes(len(graphs), pairs)
    if len(np.unique(classes)) < 2:
        return {}
    ungrouped = np.arange(len(members))  # related graphs are scored like any other pair
    return find_class_leaks(graphs[members], classes.astype(str).tolist(), ignored, ungrouped, ungrouped)
