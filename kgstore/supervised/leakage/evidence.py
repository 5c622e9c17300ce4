"""Select the graphs and observations that count as evidence in the class leakage check."""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from kgstore._utils.arrays import Ints
from kgstore.graphs.graphset import GraphSet
from kgstore.supervised.copy_detection import AnonymisedGraphs, find_copies

from .features import VIEW, collect_observations
from .measurements import flag_measurements

MAX_CHECKED_GRAPHS = 3000
MAX_CHECKED_TRIPLES = 5_000_000
MIN_BALANCED_CLASS_SIZE = 10  # classes of at least this size have equal total weight
# A larger group of related graphs is not reduced to one graph, which would leave too few for significance.
MAX_COLLAPSED_GROUP_SHARE = 1 / 20


def sample_graphs(graphs: GraphSet) -> tuple[GraphSet, Ints]:
    """Subsample a large collection, independently of the order of `graphs`. Also return the row indices."""
    fraction = min(MAX_CHECKED_GRAPHS / len(graphs), MAX_CHECKED_TRIPLES / max(1, len(graphs.s)))
    if fraction >= 1:
        return graphs, np.arange(len(graphs))
    rows = np.random.default_rng(0).permutation(np.argsort(graphs.names))[: 1 + int(fraction * len(graphs))]
    return graphs[rows], rows


def collect_evidence(
    graphs: GraphSet, labels: Sequence[str], ignored: Collection[str], related: Ints, declared: Ints
) -> tuple[pl.DataFrame, pl.DataFrame, list[str]]:
    """Return the observations of independent graphs, the class weights of those graphs, and the terms.

    related, declared: per graph, the index of its detected group and of the user's group.
    """
    classes = np.unique(labels, return_inverse=True)[1]
    observations, terms = collect_observations(graphs, ignored, flag_measurements(graphs, classes))
    # A group stays in one fold, so a value that no other group has cannot leak.
    for groups in (related, declared):
        observations = observations.with_columns(group=groups[observations["graph"].to_numpy()])
        observations = observations.filter(pl.col("group").n_unique().over(*VIEW, "value") > 1).drop("group")
    # Copies and related graphs predict each other's label by any value, so only one of them is evidence.
    is_collapsed = np.bincount(related)[related] <= MAX_COLLAPSED_GROUP_SHARE * len(graphs)
    copies = find_copies(AnonymisedGraphs.from_graphs(graphs))
    units = pl.DataFrame({"unit": np.where(is_collapsed, -1 - related, copies), "class": classes})
    is_first = units.select(pl.struct(pl.all()).is_first_distinct()).to_series()
    weights = _compute_class_weights(labels, np.flatnonzero(is_first))
    return observations.join(weights, on="graph"), weights, terms


def _compute_class_weights(labels: Sequence[str], rows: Ints) -> pl.DataFrame:
    """Return each `graph` of `rows` with its `class`, `class_size` and `weight`. The weights add up to 1."""
    _, classes, sizes = np.unique(np.asarray(labels)[rows], return_inverse=True, return_counts=True)
    weights = 1 / np.maximum(sizes, min(MIN_BALANCED_CLASS_SIZE, sizes.max()))[classes]
    return pl.DataFrame(
        {
            "graph": rows,
            "class": classes,
            "class_size": sizes[classes],
            "weight": weights / weights.sum(),
        }
    )
