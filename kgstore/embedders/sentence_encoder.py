"""The technique `sentence-encoder`: a pretrained text model over the verbalised graph."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import polars as pl

from kgstore._utils.arrays import Floats, find_indices
from kgstore._utils.hashing import hash_each
from kgstore.errors import UsageError
from kgstore.graphs.graphset import GraphSet

from .base import Embedder
from .distances import Vectors
from .features.hashing import normalize_rows
from .features.node_texts import collect_texts
from .features.text import RANDOM_IDENTIFIER_PATTERN
from .features.text_encoder import EXAMPLE_MODEL, TextEncoder, check_encoder_installed, load_text_encoder
from .features.tokens import build_count_matrix
from .parameters import parameter

TITLE_WEIGHT = 2
# A document is cut here before tokenisation. It is 8,192 tokens of about four characters.
MAX_DOCUMENT_CHARACTERS = 32_768
# The sense number in the name of a concept, as in PropBank's play-01, is noise to a language model.
_SENSE_NUMBER_PATTERN = r"-0\d$"


@dataclass(kw_only=True, eq=False)
class SentenceEncoder(Embedder):
    """A pretrained text model over a graph's labels and literals. It runs only with a named model."""

    name: ClassVar[str] = "sentence-encoder"
    runs_in_threads: ClassVar[bool] = True
    uses_labels: ClassVar[bool] = True

    model: str = parameter("", "a sentence-transformers model: a name to download, or a directory")
    pooling: float = parameter(
        0.5, "weight of the mean of the single texts' vectors; the rest is the whole document", low=0, high=1
    )

    def check_model(self) -> None:
        """Raise KgstoreError unless `model` is set and its library is installed. Nothing is loaded."""
        check_encoder_installed()
        if not self.model:
            raise UsageError(
                f"{self.name} has no default model. Set {self.name}.model to a directory, or to a name such "
                f"as {EXAMPLE_MODEL}, which is then downloaded."
            )

    def _fit(self, graphs: GraphSet) -> None:
        self.probe_ = self._load_encoder().probe
        texts = _verbalize_graphs(graphs).unique(["graph", "text"])["text"]
        hashes, counts = np.unique(hash_each(texts.to_list()), return_counts=True)
        self.recurring_texts_ = hashes[counts > 1]
        self.document_counts_ = counts[counts > 1]
        self.graph_count_ = len(graphs)

    def _transform(self, graphs: GraphSet) -> Vectors:
        encoder = self._load_encoder()
        encoder.check_probe(self.probe_)
        uses = _verbalize_graphs(graphs)
        vectors = np.zeros((len(graphs), encoder.width))
        if self.pooling > 0:
            vectors += self.pooling * self._pool_texts(encoder, uses, len(graphs))
        if self.pooling < 1:
            text = pl.col("text")
            # Single words run on as in a sentence; a comma delimits each phrase.
            delimited = pl.when(text.str.contains(" ", literal=True)).then(text + ",").otherwise(text)
            document = delimited.str.join(" ").str.strip_suffix(",").str.head(MAX_DOCUMENT_CHARACTERS)
            documents = uses.group_by("graph").agg(document)
            encoded = encoder.encode(documents["text"].to_list())
            vectors[documents["graph"].to_numpy()] += (1 - self.pooling) * encoded
        return np.asarray(normalize_rows(vectors), np.float32)

    def _pool_texts(self, encoder: TextEncoder, uses: pl.DataFrame, graph_count: int) -> Floats:
        """Return, per graph, the normalised IDF-weighted sum of the vectors of its texts with a letter."""
        uses = uses.filter(pl.col("text").str.contains(r"\p{L}"))
        uses = uses.group_by("graph", "text").agg(pl.col("is_title").any())
        texts = uses["text"].unique().sort()
        indices = find_indices(self.recurring_texts_, hash_each(texts.to_list()))
        document_counts = np.concatenate([self.document_counts_, [1]])[indices]
        idf = 1 + np.log((1 + self.graph_count_) / (1 + document_counts))
        columns = texts.search_sorted(uses["text"]).to_numpy()
        weights = idf[columns] * np.where(uses["is_title"].to_numpy(), TITLE_WEIGHT, 1)
        matrix = build_count_matrix(uses["graph"].to_numpy(), columns, (graph_count, len(texts)), weights)
        return normalize_rows(matrix @ encoder.encode(texts.to_list()))

    def _load_encoder(self) -> TextEncoder:
        self.check_model()
        return load_text_encoder(self.model)


def _verbalize_graphs(graphs: GraphSet) -> pl.DataFrame:
    """Return the rows of `collect_texts` in document order: titles, then by depth, short texts first."""
    uses = collect_texts(graphs)
    node = uses["node"].to_numpy()
    text = pl.col("text")
    is_literal = pl.col("is_literal")
    cleaned = pl.when(is_literal).then(text).otherwise(text.str.replace(_SENSE_NUMBER_PATTERN, ""))
    return (
        uses.with_columns(
            is_literal=graphs.terms.is_value[graphs.nodes.term[node]], depth=_compute_depths(graphs)[node]
        )
        .filter(is_literal | ~pl.col("is_predicate"))  # links between unnamed nodes lower the scores
        .with_columns(cleaned.str.replace_all(f"{RANDOM_IDENTIFIER_PATTERN}|_", " ").str.strip_chars())
        .filter(text != "")
        .sort("graph", ~pl.col("is_title"), "depth", text.str.len_chars(), "text")
    )


def _compute_depths(graphs: GraphSet) -> Floats:
    """Return each node's distance from the nearest node without an incoming triple; infinity if none."""
    from scipy.sparse.csgraph import dijkstra

    nodes = graphs.nodes
    node_count = len(nodes.term)
    roots = np.flatnonzero(np.bincount(nodes.target, minlength=node_count) == 0)
    if not len(roots):
        return np.full(node_count, np.inf)
    adjacency = build_count_matrix(nodes.source, nodes.target, (node_count, node_count))
    return np.asarray(dijkstra(adjacency, indices=roots, min_only=True, unweighted=True))
