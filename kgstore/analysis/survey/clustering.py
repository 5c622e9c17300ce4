"""Cluster graphs by average linkage, and retain only the statistically significant clusters."""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from kgstore._utils.arrays import Bools, Floats, Ints
from kgstore.analysis.collection_statistics import MIN_SAMPLE_SIZE
from kgstore.embedders.distances import Vectors, compute_pairwise_distances
from kgstore.embedding.vectors import Embedding
from kgstore.retrieval.exact_search import find_nearest_by_distance

from .cluster_evidence import UNCLUSTERED, select_clusters
from .neighbour_search import iter_distance_blocks
from .permutation_test import split_group
from .spacing_statistics import ALPHA
from .trait_model import TraitModel

MAX_LINKAGE_GRAPHS = 4000
SMOOTHING_NEIGHBOURS = 10
# More clusters than this show that the Bayes factor has enough power, so they are not tested for splits.
MAX_TESTED_CLUSTERS = 30


class Clustering(NamedTuple):
    """The assignment of graphs to clusters.

    cluster: the cluster index of each graph; 0 is the largest cluster.
    members: the graphs of each cluster, by ascending distance to its centroid.
    is_unclustered: for each graph, whether it is in no significant cluster. Such graphs share one index.
    """

    cluster: Ints
    members: list[Ints]
    is_unclustered: Bools


def find_clusters(
    embedding: Embedding, traits: pl.DataFrame, first_copy: Ints, max_clusters: int | None, seed: int
) -> Clustering:
    """Cluster a sample, and assign the other graphs to the nearest centroid. Duplicates stay together."""
    vectors = embedding.vectors
    metric = embedding.metric
    sample = np.sort(np.random.default_rng(seed).permutation(len(embedding))[:MAX_LINKAGE_GRAPHS])
    distances = compute_pairwise_distances(vectors[sample], vectors[sample], metric)
    distances[first_copy[sample, None] == first_copy[sample]] = 0
    distances = _smooth_distances(_compute_similarities(distances, metric))
    sample_clusters = _cluster_sample(distances, sample, traits, first_copy, max_clusters)
    if not max_clusters:
        sample_clusters = _split_clusters(sample_clusters, sample, traits, first_copy, seed)
    has_remainder = (sample_clusters == UNCLUSTERED).any()
    sample_clusters = np.unique(sample_clusters, return_inverse=True)[1]

    centroids = _compute_centroids(vectors[sample], sample_clusters)
    blocks = [
        (block.argmin(axis=1), block.min(axis=1))
        for block in iter_distance_blocks(vectors, centroids, metric)
    ]
    cluster, centroid_distances = (np.concatenate(column) for column in zip(*blocks, strict=True))
    cluster[first_copy[sample]] = sample_clusters
    centroid_distances[sample] = compute_pairwise_distances(vectors[sample], centroids, metric)[
        np.arange(len(sample)), sample_clusters
    ]

    is_unclustered = has_remainder & (cluster[first_copy] == 0)
    cluster = np.unique(cluster[first_copy], return_inverse=True)[1]
    sizes = np.bincount(cluster)
    cluster = np.argsort(np.argsort(-sizes, kind="stable"))[cluster]
    members = np.split(np.lexsort((centroid_distances, cluster)), np.cumsum(np.bincount(cluster))[:-1])
    return Clustering(cluster, list(members), is_unclustered)


def _find_independent_graphs(traits: pl.DataFrame, first_copy: Ints) -> Bools:
    """Flag all graphs except the later copies in small duplicate groups that chance cannot explain."""
    graph_count = len(first_copy)
    log_shares = np.log(traits["graph_count"].to_numpy() / graph_count)
    log_probability = np.bincount(traits["graph"].to_numpy(), log_shares, graph_count)
    is_small = np.bincount(first_copy)[first_copy] < min(MIN_SAMPLE_SIZE, graph_count / MIN_SAMPLE_SIZE)
    is_copied = is_small & (log_probability < np.log(ALPHA / graph_count))
    return (first_copy == np.arange(graph_count)) | ~is_copied


def _compute_similarities(distances: Floats, metric: str) -> Floats:
    """Convert `distances` to cosine similarities or, for other metrics, to a Gaussian kernel."""
    if metric == "cosine" or not distances.any():
        return 1 - distances
    return np.exp(-((distances / np.median(distances[distances > 0])) ** 2))


def _smooth_distances(similarities: Floats) -> Floats:
    """Average each graph with its mutual nearest neighbours to reduce noise; return cosine distances."""
    graph_count = len(similarities)
    k = min(SMOOTHING_NEIGHBOURS, graph_count // 4)
    neighbours = find_nearest_by_distance(
        lambda rows, columns: 1 - similarities[np.ix_(rows, columns)], graph_count, k
    )
    rows = np.repeat(np.arange(graph_count), k)
    links = sparse.csr_array(
        (1 - neighbours.distances.ravel(), (rows, neighbours.indices.ravel())), (graph_count, graph_count)
    )
    weights = links.minimum(links.T).maximum(0) + sparse.eye_array(graph_count)
    products = weights @ (weights @ similarities).T
    norms = np.sqrt(products.diagonal())
    products /= norms
    products /= norms[:, None]
    return np.maximum(1 - products, 0).astype(np.float32)


def _cluster_sample(
    distances: Floats, sample: Ints, traits: pl.DataFrame, first_copy: Ints, max_clusters: int | None
) -> Ints:
    """Return the cluster index of each graph of `sample`, or `UNCLUSTERED`."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    # Copies can have different mutual neighbours, so each takes the distances of the first.
    _, first, copy_of = np.unique(first_copy[sample], return_index=True, return_inverse=True)
    np.fill_diagonal(distances, 0)

    def build_tree(rows: Ints) -> Floats:
        return linkage(squareform(distances[np.ix_(rows, rows)].round(6), checks=False), "average")

    if max_clusters:
        return fcluster(build_tree(first[copy_of]), max_clusters, "maxclust") - 1
    cluster = select_clusters(build_tree(first[copy_of]), TraitModel(traits, sample))
    # Duplicates alone do not form clusters, so require significant clusters without them too.
    is_independent = _find_independent_graphs(traits, first_copy)[sample]
    if (cluster != UNCLUSTERED).any() and 1 < is_independent.sum() < len(sample):
        model = TraitModel(traits, sample[is_independent])
        if (select_clusters(build_tree(first[copy_of][is_independent]), model) == UNCLUSTERED).all():
            return np.full(len(sample), UNCLUSTERED)
    return cluster


def _split_clusters(cluster: Ints, sample: Ints, traits: pl.DataFrame, first_copy: Ints, seed: int) -> Ints:
    """Split the unclustered graphs, and up to `MAX_TESTED_CLUSTERS` clusters, by the permutation test."""
    cluster = cluster.copy()
    indices = np.unique(cluster) if cluster.max() < MAX_TESTED_CLUSTERS else [UNCLUSTERED]
    is_tested = _find_independent_graphs(traits, first_copy)[sample] | ~np.isin(first_copy[sample], sample)
    random = np.random.default_rng(seed)
    for index in indices:
        parts = split_group(traits, sample[is_tested & (cluster == index)], len(indices), random)
        if len(parts) > 1:
            for members in parts:
                cluster[np.isin(first_copy[sample], first_copy[members])] = cluster.max() + 1
    return cluster


def _compute_centroids(vectors: Vectors, cluster: Ints) -> Vectors:
    weights = 1 / np.bincount(cluster)[cluster]
    return sparse.csr_array((weights, (cluster, np.arange(len(cluster))))) @ vectors
