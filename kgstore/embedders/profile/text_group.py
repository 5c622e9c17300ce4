"""Fits the text group of schema-profile, and adds it to the vectors of the other features."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kgstore._utils.arrays import Floats
from kgstore.embedders.features.families import Family
from kgstore.embedders.features.text_encoder import TextEncoder

from . import balance
from .meanings import pool_encodings
from .spelling import Spellings, Vocabulary


@dataclass(frozen=True)
class TextGroup:
    """The text of one batch under a fitted `vocabulary`, and optionally under a pretrained `encoder`."""

    spellings: Spellings
    vocabulary: Vocabulary
    idf_table: Floats
    width: int
    seed: int
    encoder: TextEncoder | None

    @cached_property
    def encodings(self) -> Floats | None:
        return pool_encodings(self.spellings.texts, self.encoder) if self.encoder else None

    @cached_property
    def vectors(self) -> Floats:
        return self.spellings.embed(self.vocabulary, self.idf_table, self.width, self.seed)

    def scale_vectors(self, others: Sequence[Family], boost: float) -> Floats:
        """Return the rows to add to the unit vectors of the features `others`."""
        scales = balance.compute_text_scales(self.vectors, self._sum_squared_weights(others), boost)
        return self.vectors * scales.astype(np.float32)[:, None]

    def extract_words(self, others: Sequence[Family], boost: float) -> Family:
        """Return the words that explain `scale_vectors`, on the scale of the weights of `others`."""
        squared_norms = self._sum_squared_weights(others)
        scales = balance.compute_text_scales(self.vectors, squared_norms, boost) * np.sqrt(squared_norms)
        words = self.spellings.extract_words(self.vocabulary, self.idf_table)
        return words.replace_weight(
            words.weight * scales[self.spellings.texts.roles.graphs.graph[words.triple]]
        )

    def _sum_squared_weights(self, families: Sequence[Family]) -> Floats:
        graphs = self.spellings.texts.roles.graphs
        sums = [
            np.bincount(graphs.graph[family.triple], family.weight**2, len(graphs)) for family in families
        ]
        return np.sum(sums, axis=0, dtype=np.float64)
