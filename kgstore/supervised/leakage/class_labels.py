"""Detect predicates whose values encode the class labels, in any representation.

Each value of a predicate predicts a graph's label from the other graphs with that value (leave-one-out). A
predicate leaks if those predictions have sufficient coverage, precision and statistical significance.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from kgstore._utils.arrays import Ints
from kgstore.graphs.graphset import GraphSet

from .evidence import collect_evidence, sample_graphs
from .features import VIEW, Role, Scope
from .restatements import mark_restatements
from .verbatim_labels import find_verbatim_views

MIN_PURITY = 0.75  # fraction of the other graphs with a value that must have the same label
MIN_DEDICATION = 0.8  # a predicate is dedicated to the label if this fraction of its values predicts it
FALSE_POSITIVE_RATE = 0.005  # family-wise, over all predicates
MAX_MEMBER_P_VALUE = 0.01  # per predicate of a joint leak
MIN_INDICATOR_RECALL = 0.15
MAX_INDICATORS = 2  # predictive values per graph
# A leak in an adjacent predicate also shows in these roles, so they are reported only if no other role is.
_DERIVED_ROLES = (Role.COUNT, Role.OBJECT_BY_KEY)
_REMOVABLE_ROLES = (Role.PRESENCE, Role.OBJECT, Role.SUBJECT, Role.WORD)


@dataclass(frozen=True)
class _Pattern:
    """The thresholds that define one type of leak.

    recall: the minimum fraction of a class that must have a value for it to be used.
    coverage: the minimum class-balanced fraction of graphs that get a prediction.
    unweighted_coverage: the same, with equal weights per graph.
    precision: the minimum class-balanced fraction of correct predictions.
    max_values: the maximum mean number of predictive values per graph. A leaked label is one value; many
        values that each correlate with the label, such as symptoms of a diagnosis, are a valid feature.
    dedicated: whether the predicate must meet `MIN_DEDICATION`.
    min_classes: the minimum number of distinct predicted classes.
    """

    max_scope: Scope
    recall: float
    coverage: float
    unweighted_coverage: float = 0
    precision: float = 0.88
    max_values: float = 1.5
    dedicated: bool = False
    min_classes: int = 1


_DEDICATED = _Pattern(Scope.LOCAL, recall=0.15, coverage=0.4, dedicated=True)
# The label is one of many otherwise valid values, and almost always correct.
_NEAR_EXACT = _Pattern(Scope.ALL, recall=0.9, coverage=0.97, precision=0.97, max_values=np.inf)
_EXACT = replace(_NEAR_EXACT, recall=1, coverage=0.999, precision=1)
_PATTERNS = (
    _DEDICATED,
    _NEAR_EXACT,
    # A minority of the roots has the predicate, which is then a code for the label.
    _Pattern(Scope.ROOT, recall=0.05, coverage=0.15, precision=0.97, dedicated=True, min_classes=2),
    # The label is one of the predicate's values, as a class is among a node's types.
    _Pattern(Scope.LOCAL, recall=0.15, coverage=0.45, unweighted_coverage=0.5),
    # The value is a finer-grained code than the label, or belongs to an entity that graphs share.
    _Pattern(Scope.ALL, recall=0, coverage=0.75),
    _Pattern(Scope.ALL, recall=0.15, coverage=0.75),
)
# With two classes, a marker for one suffices, since its absence identifies the other.
_TWO_CLASS_PATTERNS = (
    _Pattern(Scope.ROOT, recall=0.45, coverage=0.1, precision=0.98),
    _Pattern(Scope.LOCAL, recall=0.45, coverage=0.1, precision=0.98, dedicated=True),
    _Pattern(Scope.LOCAL, recall=0.85, coverage=0.1, precision=0.93),
)


def find_class_leaks(
    graphs: GraphSet, labels: Sequence[str], ignored: Collection[str], related: Ints, declared: Ints
) -> dict[str, bool]:
    """Map the IRI of each leaking predicate nearest to the roots to whether it is removable.

    related, declared: per graph, the index of its detected group and of the user's group.
    """
    graphs, rows = sample_graphs(graphs)
    labels = [labels[row] for row in rows]
    observations, classes, terms = collect_evidence(graphs, labels, ignored, related[rows], declared[rows])
    predictions = _predict_leave_one_out(observations)
    recoded = _find_leaking_views(predictions, observations, classes)
    verbatim = find_verbatim_views(graphs, labels, ignored)
    if recoded.is_empty() and verbatim.is_empty():
        recoded = _find_joint_views(predictions, observations, classes)
    views = pl.concat([mark_restatements(recoded, observations), verbatim])
    direct_views = views.filter(~pl.col("role").is_in(_DERIVED_ROLES))
    if not direct_views.is_empty():
        views = direct_views
    # If the types leak or are ignored, every predicate would appear to leak when paired with them.
    typing = set(graphs.hierarchy.typing_predicates)
    if typing & {*ignored, *(terms[predicate][1:-1] for predicate in views["predicate"])}:
        views = views.filter(pl.col("role") != Role.OBJECT_BY_TYPE)
    nearest = views.filter(pl.col("scope") == pl.col("scope").min())
    removable: dict[str, bool] = {}
    for predicate, role, is_restatement in nearest.select("predicate", "role", "is_restatement").iter_rows():
        iri = terms[predicate][1:-1]
        is_removable = is_restatement and role in _REMOVABLE_ROLES and iri not in typing
        removable[iri] = removable.get(iri, False) or is_removable
    return removable


def _predict_leave_one_out(observations: pl.DataFrame) -> pl.DataFrame:
    """Return the observations whose value predicts one class with their own graph left out.

    Added columns: the `prediction`, `is_correct`, the value's `recall` in the predicted class, the
        `graph_set_hash` of the graphs with the value, and the view's total number of `observations`.
    """
    value_key = (*VIEW, "value")
    by_class = observations.group_by(*value_key, "class").agg(
        pl.col("class_size").first(),
        count=pl.len(),
        mass=pl.col("weight").sum(),
        graph_set_hash=(pl.col("graph").hash() % 2**32).sum(),
    )
    totals = by_class.group_by(value_key).agg(pl.col("graph_set_hash").sum(), total=pl.col("mass").sum())
    # With one graph left out, only the two classes with the most weight can reach `MIN_PURITY`.
    ranked = by_class.sort("mass", "class", descending=True).drop("graph_set_hash")
    candidates = ranked.filter(pl.int_range(pl.len()).over(value_key) < 2).join(totals, on=value_key)
    candidates = candidates.select(
        *value_key,
        "count",
        "mass",
        "total",
        "graph_set_hash",
        prediction="class",
        predicted_size="class_size",
    )

    is_correct = pl.col("prediction") == pl.col("class")
    excluded_weight = pl.when(is_correct).then("weight").otherwise(0)
    purity = (pl.col("mass") - excluded_weight) / (pl.col("total") - pl.col("weight"))
    return (
        observations.with_columns(observations=pl.len().over(VIEW))
        .join(candidates, on=value_key)
        .filter(purity >= MIN_PURITY - 1e-9)
        .with_columns(
            is_correct=is_correct,
            # Count the graph in its predicted class even if that is wrong, to avoid a bias towards correct
            # predictions.
            recall=(pl.col("count") + ~is_correct) / pl.col("predicted_size"),
        )
    )


def _find_leaking_views(
    predictions: pl.DataFrame, observations: pl.DataFrame, classes: pl.DataFrame
) -> pl.DataFrame:
    """Return rows of `predicate`, `role` and `scope` for the leaking views."""
    alpha = _compute_significance_level(observations)
    # A count is often a valid strong feature, such as a molecule's size, so it must be nearly exact to leak.
    is_count = pl.col("role") == Role.COUNT
    matches = [_match_pattern(predictions.filter(is_count), VIEW, _NEAR_EXACT, classes, alpha)]
    predictions = predictions.filter(~is_count)
    observations = observations.filter(~is_count)
    if classes["class"].n_unique() == 2:
        # Among many weak indicators, such as symptoms, some nearly determine one of two classes.
        multi_indicator = _find_multi_indicator_views(predictions)
        matches.append(
            _match_pattern(predictions.join(multi_indicator, on=VIEW), VIEW, _EXACT, classes, alpha)
        )
        predictions = predictions.join(multi_indicator, on=VIEW, how="anti")
        # Any single value can mark a class, so correct for the number of values.
        value_alpha = FALSE_POSITIVE_RATE / max(1, observations.n_unique(["predicate", "value"]))
        matches += [
            _match_pattern(predictions, VIEW, pattern, classes, value_alpha)
            for pattern in _TWO_CLASS_PATTERNS
        ]
    matches += [_match_pattern(predictions, VIEW, pattern, classes, alpha) for pattern in _PATTERNS]
    return pl.concat(matches)


def _find_multi_indicator_views(predictions: pl.DataFrame) -> pl.DataFrame:
    """Find views with over `MAX_INDICATORS` predictive values per graph; co-occurring ones count once."""
    indicators = predictions.filter(pl.col("recall") >= MIN_INDICATOR_RECALL).unique(
        [*VIEW, "graph", "graph_set_hash"]
    )
    counts = indicators.group_by(VIEW).agg(per_graph=pl.len() / pl.col("graph").n_unique())
    return counts.filter(pl.col("per_graph") > MAX_INDICATORS).select(VIEW)


def _find_joint_views(
    predictions: pl.DataFrame, observations: pl.DataFrame, classes: pl.DataFrame
) -> pl.DataFrame:
    """Find predicates that each mark one class, or that each encode the label for a subset of the graphs.

    Each must be precise and significant by itself, so that no valid feature is reported with them.
    """
    simple = predictions.filter(pl.col("role").is_in([Role.PRESENCE, Role.OBJECT]))
    members = _match_pattern(simple, VIEW, replace(_DEDICATED, coverage=0), classes, MAX_MEMBER_P_VALUE)
    joint = simple.join(members, on=VIEW, how="semi")
    return _match_pattern(
        joint, ("role", "scope"), _DEDICATED, classes, _compute_significance_level(observations)
    )


def _compute_significance_level(observations: pl.DataFrame) -> float:
    return FALSE_POSITIVE_RATE / max(1, observations["predicate"].n_unique())


def _match_pattern(
    predictions: pl.DataFrame, keys: Sequence[str], pattern: _Pattern, classes: pl.DataFrame, alpha: float
) -> pl.DataFrame:
    """Return the views that match `pattern` with a p-value below `alpha`, pooled by `keys`."""
    eligible = predictions.filter(pl.col("scope") <= pattern.max_scope, pl.col("recall") >= pattern.recall)
    if pattern.dedicated:
        eligible = eligible.filter(pl.len().over(VIEW) >= MIN_DEDICATION * pl.col("observations"))
    by_graph = eligible.group_by(*keys, "graph").agg(
        pl.col("weight", "class").first(),
        pl.col("is_correct").mean(),
        pl.col("prediction", "graph_set_hash").sort_by("recall", "prediction", "graph_set_hash").last(),
        values=pl.col("graph_set_hash").n_unique(),  # values that always occur together count once
    )
    weight = pl.col("weight")
    passing = by_graph.filter(
        weight.sum().over(keys) >= pattern.coverage,
        pl.len().over(keys) >= pattern.unweighted_coverage * classes.height,
        (weight * pl.col("is_correct")).sum().over(keys)
        >= (pattern.precision - 1e-9) * weight.sum().over(keys),
        pl.col("values").mean().over(keys) <= pattern.max_values,
        pl.col("prediction").n_unique().over(keys) >= pattern.min_classes,
    )
    significant = [
        group.head(1) for _, group in passing.group_by(keys) if _compute_p_value(group, classes) < alpha
    ]
    matches = eligible.join(pl.concat([passing.clear(), *significant]), on=keys, how="semi")
    return matches.filter("is_correct").select(VIEW).unique()


def _compute_p_value(by_graph: pl.DataFrame, classes: pl.DataFrame) -> float:
    """Multiply the p-values of Fisher's exact test for all classes but one, which the others imply."""
    from scipy.stats import hypergeom

    # Two graphs that share a value and predict each other are one observation. So drop one graph for each
    # value of a class except the first.
    is_first_with_value = pl.col("graph_set_hash").is_first_distinct()
    is_additional_value = pl.col("graph_set_hash") != pl.col("graph_set_hash").min().over("prediction")
    by_graph = by_graph.sort("graph").filter(~(is_first_with_value & is_additional_value))
    sizes = np.bincount(classes["class"])
    predictions = by_graph["prediction"].to_numpy()
    actual = by_graph["class"].to_numpy()
    predicted_counts = np.bincount(predictions, minlength=len(sizes))
    correct_counts = np.bincount(predictions[predictions == actual], minlength=len(sizes))
    p_values = hypergeom.sf(correct_counts - 1, classes.height, sizes, predicted_counts)
    return float(np.sort(p_values)[:-1].prod())
