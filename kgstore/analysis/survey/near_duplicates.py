"""Find pairs of graphs that share nearly all their triples."""

import numpy as np
import polars as pl
from scipy.special import gammaln

from kgstore._utils.arrays import Bools, Ints, expand_groups, iter_batch_slices
from kgstore.analysis.collection_statistics import MIN_SAMPLE_SIZE, CollectionStatistics
from kgstore.embedders.distances import compute_pairwise_distances
from kgstore.embedding.vectors import Embedding
from kgstore.retrieval.exact_search import Neighbours

from .duplicates import BATCH_TRIPLES, hash_triple_patterns
from .spacing_statistics import ALPHA

MIN_OVERLAP = 0.9
# Fraction of the median distance. Graphs can share most triples but differ in topology, as isomers do, which
# the embedding distance detects.
MAX_RELATIVE_DISTANCE = 0.25
# In a small record, one or two triples exceed 10%. Its other triples must then match significantly.
MIN_SIGNIFICANT_OVERLAP = 0.75
MAX_DIFFERENT_TRIPLES = 2
_DISTANCE_SAMPLE_SIZE = 300


def find_near_duplicates(
    statistics: CollectionStatistics,
    is_renamable: Bools,
    first_copy: Ints,
    neighbours: Neighbours,
    embedding: Embedding,
) -> pl.DataFrame:
    """Find the graphs that share nearly all triples with their nearest non-duplicate neighbour.

    The columns are `first` and `second`, as indices, `overlap` (Dice's coefficient) and `distance`.
    """
    graphs = statistics.graphs
    indices = np.arange(len(graphs))
    nearest = (first_copy[neighbours.indices] != first_copy[:, None]).argmax(axis=1)
    first, second = np.sort([first_copy, first_copy[neighbours.indices[indices, nearest]]], axis=0)
    pairs = pl.DataFrame(
        {"first": first, "second": second, "distance": neighbours.distances[indices, nearest]}
    )
    pairs = pairs.filter(first != second).unique(["first", "second"], keep="first", maintain_order=True)
    first = pairs["first"].to_numpy()
    second = pairs["second"].to_numpy()

    patterns = _count_patterns(statistics, is_renamable, first_copy)
    offsets = np.searchsorted(patterns["graph"].to_numpy(), np.arange(len(graphs) + 1))
    sizes = graphs.sizes[first] + graphs.sizes[second]
    shared_count, surprisal = np.zeros((2, pairs.height))
    for batch in iter_batch_slices(sizes, BATCH_TRIPLES):
        sides = [expand_groups(offsets, side[batch]) for side in (first, second)]
        left, right = (patterns[rows].with_columns(pair=pair) for pair, rows in sides)
        matches = left.join(right, on=["pair", "pattern"], maintain_order="left")
        pair = matches["pair"].to_numpy()
        pair_count = batch.stop - batch.start
        shared_count[batch] = np.bincount(
            pair, np.minimum(matches["count"], matches["count_right"]), pair_count
        )
        surprisal[batch] = np.bincount(pair, matches["surprisal"], pair_count)

    # Bonferroni's correction, for all pairs and for the choice of the triples that differ.
    different_count = np.minimum(graphs.sizes[first], graphs.sizes[second]) - shared_count
    log_combinations = (
        gammaln(shared_count + different_count + 1) - gammaln(shared_count + 1) - gammaln(different_count + 1)
    )
    is_significant = surprisal - log_combinations >= np.log(len(graphs) * (len(graphs) - 1) / 2 / ALPHA)
    is_small_edit = (
        np.maximum(graphs.sizes[first], graphs.sizes[second]) - shared_count <= MAX_DIFFERENT_TRIPLES
    )
    max_distance = MAX_RELATIVE_DISTANCE * _estimate_median_distance(embedding)
    is_close = pairs["distance"].to_numpy() <= max_distance
    overlap = 2 * shared_count / sizes
    is_near = (overlap >= MIN_OVERLAP) & is_close
    is_near |= (overlap >= MIN_SIGNIFICANT_OVERLAP) & is_small_edit & is_significant
    pairs = pairs.select("first", "second", overlap=pl.Series(overlap), distance="distance")
    return pairs.filter(is_near).sort("distance", "first", "second")


def _count_patterns(statistics: CollectionStatistics, is_renamable: Bools, first_copy: Ints) -> pl.DataFrame:
    """Return the `count` of each triple `pattern` in each `graph`, and the `surprisal` of a match."""
    graphs = statistics.graphs
    is_first = first_copy == np.arange(len(graphs))
    columns = {
        "graph": graphs.graph,
        "p": graphs.p,
        "pattern": hash_triple_patterns(statistics, is_renamable),
    }
    # Triples between anonymous nodes, and the descriptions of shared resources, are not independent evidence.
    is_evidence = statistics.is_local & ~is_renamable[graphs.nodes.target]
    patterns = pl.DataFrame(columns | {"is_evidence": is_evidence}).filter(is_first[graphs.graph])
    patterns = patterns.group_by("graph", "pattern", maintain_order=True).agg(
        pl.first("p", "is_evidence"), count=pl.len()
    )
    patterns = patterns.with_columns(other_count=pl.len().over("pattern") - 1)
    # The frequency of a pattern that only the pair has is overestimated, so its predicate's mean is used.
    other_count = (
        pl.when(pl.col("other_count") == 1)
        .then(pl.mean("other_count").over("p").clip(None, 1))
        .otherwise("other_count")
    )
    surprisal = pl.when("is_evidence").then((int(is_first.sum() - 1) / other_count).log()).otherwise(0)
    return patterns.select("graph", "pattern", "count", surprisal=surprisal)


def _estimate_median_distance(embedding: Embedding) -> float:
    """Return the median nonzero distance; infinity if the graphs are too few or all identical."""
    sample = embedding.vectors[np.random.default_rng(0).permutation(len(embedding))[:_DISTANCE_SAMPLE_SIZE]]
    distances = compute_pairwise_distances(sample, sample, embedding.metric)
    if len(embedding) < MIN_SAMPLE_SIZE or not distances.any():
        return np.inf
    return float(np.median(distances[distances > 0]))
