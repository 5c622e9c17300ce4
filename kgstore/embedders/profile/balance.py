"""Balances the text group of schema-profile against its other features, without labels."""

import numpy as np

from kgstore._utils.arrays import Floats
from kgstore._utils.hashing import Hashes

# The weight of a text beside the other features, before any boost.
TEXT_WEIGHT = 2.0
# The squared norm that a full boost gives to a graph's text, where its other features have 1.
MAX_BOOST = 2.0
NO_TOPICS_BOOST = 1.0
# The boost rises linearly between these mean margins. Unrelated personal names have a margin of about 0.12.
MARGIN_RANGE = (0.13, 0.23)
MARGIN_RANK = 5
QUERY_COUNT = 256
# The collection size at which the boost is halved, since a few graphs have large margins by chance.
HALF_BOOST_GRAPHS = 50
# A text with a squared norm below this, such as a common word or a serial number, is boosted by under half.
WEAK_TEXT_SQUARED_NORM = 0.15
_DUPLICATE_COSINE = 0.999


def fit_text_boost(vectors: list[Floats], own_shares: Floats, content_hashes: Hashes) -> float:
    """Return how far to boost the text group, from how clearly it singles out each graph's neighbours.

    A graph's margin is its cosine to its nearest graph by text, minus that to its `MARGIN_RANK`th nearest.
    Graphs with the same text are skipped, and the labels of concepts do not count: exact features match both.

    vectors: the text vectors, in batches.
    own_shares: per graph, the share of its text that is not the labels of concepts.
    content_hashes: per graph. They select the queries, regardless of the order of the graphs.
    """
    graph_count = len(own_shares)
    if graph_count <= MARGIN_RANK or own_shares.mean() < MARGIN_RANGE[0]:
        return 0.0
    queries = np.sort(np.lexsort((own_shares, content_hashes))[:QUERY_COUNT])
    rows = [row for batch in vectors for row in batch]
    norms = np.sqrt(np.concatenate(list(map(compute_squared_norms, vectors))) + 1e-12)
    query_vectors = np.stack([rows[query] for query in queries]) / norms[queries, None]
    cosines = np.hstack([query_vectors @ batch.T for batch in vectors]) / norms
    cosines[cosines > _DUPLICATE_COSINE] = 0
    margins = cosines.max(axis=1) - np.partition(cosines, -MARGIN_RANK, axis=1)[:, -MARGIN_RANK]
    boost = np.interp(np.mean(margins * own_shares[queries]), MARGIN_RANGE, (0, MAX_BOOST))
    return round(float(boost) * graph_count / (graph_count + HALF_BOOST_GRAPHS), 2)


def compute_topic_factor(boost: float) -> float:
    """Return the factor on the topics. They blur the differences between records that text tells apart."""
    return max(1 - boost / NO_TOPICS_BOOST, 0.0)


def compute_text_scales(vectors: Floats, other_squared_norms: Floats, boost: float) -> Floats:
    """Return the factor on each graph's text vector, for adding it to a unit vector of its other features."""
    boosted = boost / (compute_squared_norms(vectors) + WEAK_TEXT_SQUARED_NORM)
    return np.sqrt(TEXT_WEIGHT**2 / (other_squared_norms + 1e-12) + boosted)


def compute_squared_norms(vectors: Floats) -> Floats:
    return np.einsum("ij,ij->i", vectors, vectors)
