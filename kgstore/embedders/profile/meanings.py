"""The optional group of schema-profile in which a pretrained model encodes each text of a graph."""

import numpy as np
from scipy import sparse

from kgstore._utils.arrays import Floats
from kgstore.embedders.features.hashing import normalize_rows
from kgstore.embedders.features.text_encoder import TextEncoder

from .texts import Texts

# The share of a vector's squared norm that the encoder's group takes.
ENCODER_SHARE = 0.65
# The share of the collection's mean that is subtracted. All of it would erase the subject of a small one.
CENTERING = 0.6
# A word sense, as in `run-01`, means nothing to a text model.
_SENSE_SUFFIX_PATTERN = r"-[0-9]{2}$"


def pool_encodings(texts: Texts, encoder: TextEncoder) -> Floats:
    """Return, per graph, the weighted mean of the encodings of its texts; zeros if it has none."""
    is_read = ~texts.roles.is_random[texts.roles.graphs.o[texts.triple]]
    weight = np.sqrt(texts.count) * is_read
    graph_count = len(texts.roles.graphs)
    weight /= np.maximum(np.bincount(texts.graph, weight, graph_count), 1e-30)[texts.graph]
    weights = sparse.csr_array((weight, (texts.graph, texts.index)), (graph_count, len(texts.texts)))
    return weights @ encoder.encode(texts.texts.str.replace(_SENSE_SUFFIX_PATTERN, "").to_list())


def compute_center(pooled: Floats) -> Floats:
    """Return the vector to subtract from the rows of `pooled`, from the graphs that have text."""
    return (CENTERING * pooled.sum(axis=0) / max(int(pooled.any(axis=1).sum()), 1)).astype(np.float32)


def add_encodings(vectors: Floats, pooled: Floats, center: Floats) -> Floats:
    """Add the centred `pooled` to the last columns of the unit `vectors`, wrapping around if necessary."""
    centered = normalize_rows((pooled - center) * pooled.any(axis=1, keepdims=True))
    dimension = np.arange(len(center))
    width = vectors.shape[1]
    column = width - 1 - dimension % width
    placement = sparse.csr_array((np.ones(len(center)), (dimension, column)), (len(center), width))
    mixed = np.sqrt(1 - ENCODER_SHARE) * vectors + np.sqrt(ENCODER_SHARE) * (centered @ placement)
    return normalize_rows(mixed).astype(np.float32)
