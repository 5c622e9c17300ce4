"""Test candidate clusters against the null model that all graphs draw their traits independently.

The statistic is a Bayes factor with a penalty for the choice of members. By Markov's inequality it exceeds 1
/ ALPHA with a probability of at most ALPHA under the null model, however the candidates were searched.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import xlogy

from kgstore._utils.arrays import Floats, Ints

from .spacing_statistics import ALPHA
from .trait_model import TraitModel

# The negative log prior of each further cluster.
CLUSTER_COST = 1.0
CLUSTER_COUNTS = (2, 3, 4, 5, 6, 8)
REFINEMENT_ITERATIONS = 4
UNCLUSTERED = -1


class Partition(NamedTuple):
    """Disjoint clusters, as indices into the sample, and the sum of their log Bayes factors."""

    evidence: float
    clusters: list[Ints]


class _Subtree(NamedTuple):
    members: Ints
    counts: sparse.csr_array
    best: Partition


def select_clusters(tree: Floats, model: TraitModel) -> Ints:
    """Return the cluster of each leaf of the linkage matrix `tree`, or `UNCLUSTERED`.

    Random values can dominate the vectors behind `tree`, so the traits' own principal components also
    supply candidates. The partition with the highest evidence is selected.
    """
    graph_count = len(tree) + 1
    partitions = [_prune_tree(tree, graph_count // 2, model), *_partition_components(model)]
    evidence, clusters = max(partitions, key=lambda partition: partition.evidence)

    cluster = np.full(graph_count, UNCLUSTERED)
    if evidence < -np.log(ALPHA):
        return cluster
    for index, members in enumerate(clusters):
        cluster[members] = index
    # Among many small clusters, each unclustered graph is a singleton cluster, not part of a background.
    unclustered = np.flatnonzero(cluster == UNCLUSTERED)
    if len(unclustered) <= len(clusters):
        cluster[unclustered] = len(clusters) + np.arange(len(unclustered))
    return cluster


def _prune_tree(tree: Floats, max_clusters: int, model: TraitModel) -> Partition:
    """Select the subtrees with the highest total evidence, at or above the cut into `max_clusters`."""
    from scipy.cluster.hierarchy import fcluster

    leaves = fcluster(tree, max(2, max_clusters), "maxclust") - 1
    graph_count = len(leaves)
    sums = model.sum_counts(leaves)

    def build_subtree(members: Ints, counts: sparse.csr_array, parts: Partition) -> _Subtree:
        evidence = model.compute_evidence(counts, len(members)) - CLUSTER_COST if len(members) > 1 else 0
        return _Subtree(
            members, counts, Partition(evidence, [members]) if evidence > parts.evidence else parts
        )

    subtrees = {
        index: build_subtree(np.flatnonzero(leaves == index), sums[[index]], Partition(0, []))
        for index in range(sums.shape[0])
    }
    subtree_by_node = leaves.tolist()
    for left, right in tree[:, :2].astype(int).tolist():
        index = subtree_by_node[left]
        subtree_by_node.append(index)
        if index != subtree_by_node[right]:
            first = subtrees[index]
            second = subtrees.pop(subtree_by_node[right])
            parts = Partition(
                first.best.evidence + second.best.evidence, first.best.clusters + second.best.clusters
            )
            subtrees[index] = build_subtree(
                np.append(first.members, second.members), first.counts + second.counts, parts
            )

    return _add_remainder_cost(subtrees[subtree_by_node[-1]].best, graph_count)


def _partition_components(model: TraitModel) -> Iterator[Partition]:
    """Yield Ward clusterings of the principal components, refined by likelihood, per cluster count."""
    from scipy.cluster.hierarchy import fcluster, linkage

    components = model.compute_components(max(CLUSTER_COUNTS) - 1)
    for cluster_count in (number for number in CLUSTER_COUNTS if number <= components.shape[1] + 1):
        cluster = fcluster(linkage(components[:, : cluster_count - 1], "ward"), cluster_count, "maxclust") - 1
        for _ in range(REFINEMENT_ITERATIONS):
            cluster = model.reassign_graphs(cluster)
        sums = model.sum_counts(cluster)
        sizes = np.bincount(cluster).tolist()
        evidence = np.array([model.compute_evidence(sums[[index]], size) for index, size in enumerate(sizes)])
        significant = np.flatnonzero(evidence > CLUSTER_COST)
        clusters: list[Ints] = [np.flatnonzero(cluster == number) for number in significant]
        yield _add_remainder_cost(
            Partition((evidence[significant] - CLUSTER_COST).sum(), clusters), len(cluster)
        )


def _add_remainder_cost(partition: Partition, graph_count: int) -> Partition:
    """Add the log prior of choosing the unclustered graphs out of `graph_count`."""
    remainder = graph_count - sum(map(len, partition.clusters))
    return Partition(partition.evidence + xlogy(remainder, remainder / graph_count), partition.clusters)
