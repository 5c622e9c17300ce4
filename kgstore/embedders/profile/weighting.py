"""TF-IDF weighting for schema-profile: sublinear counts, scaled by inverse document frequency."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kgstore._utils.arrays import Floats, Ints, compute_offsets, expand_groups
from kgstore._utils.hashing import Hashes
from kgstore.embedders.features.families import Family


@dataclass(frozen=True)
class Weighting:
    """The weighting scheme of one feature group.

    power: the exponent of the inverse document frequency, which ranges from 0 for a feature of all graphs
        to 1 for a feature of one graph.
    floor: a soft lower bound on the inverse document frequency.
    support: the document frequency at which a feature counts half. A compound feature of few graphs is weak
        evidence of similarity, and its hashing noise would dominate the other features.
    has_levels: whether each doubling of a count is a separate feature, with its own document frequency.
    """

    power: float
    floor: float
    support: float
    has_levels: bool = True

    def compress_counts(self, family: Family) -> Iterator[Family]:
        """Yield weights whose squares grow as log(count). `family` has one row per graph and feature."""
        count = family.weight
        doublings = np.log2(np.maximum(count, 1))
        if not self.has_levels:
            yield family.replace_weight(damp_counts(count))
            return
        yield family.replace_weight(np.sqrt(np.minimum(count, 1)))
        offsets = compute_offsets(np.ceil(doublings - 1e-9).astype(np.int64))
        row, entry = expand_groups(offsets, np.arange(len(count)))
        level = entry - offsets[row]
        slots = (*(slot[row] for slot in family.slots), level.astype(np.uint64))
        weight = np.sqrt(np.minimum(doublings[row] - level, 1))
        yield Family(f"{family.template}, repeatedly", family.triple[row], slots, weight)

    def compute_idf_table(self, graph_count: int, strength: float) -> Floats:
        """Return the weight factor of each document frequency from 0. `strength` multiplies `power`."""
        frequency = np.maximum(np.arange(graph_count + 1), 1)
        inverse_frequency = np.log((graph_count + 1) / frequency) / np.log(graph_count + 1)
        # Document frequencies are bounded by the collection size, so `support` is too.
        support = min(self.support, (graph_count - 1) / 8)
        reliability = np.sqrt(frequency / (frequency + support))
        return np.hypot(inverse_frequency, self.floor) ** (self.power * strength) * reliability


MENTIONS = Weighting(power=0.9, floor=0.03, support=0.5)
WORDS = Weighting(power=1.0, floor=0.03, support=0)
LINKS = Weighting(power=0.9, floor=0.03, support=3)
STRUCTURE = Weighting(power=0.7, floor=0.03, support=16)
# Wide bins have high document frequencies, yet they determine the order of the distances between values.
VALUES = Weighting(power=0.3, floor=0.15, support=0, has_levels=False)


def damp_counts(count: Floats) -> Floats:
    """Return weights whose squares equal `count` up to 1, and grow as its logarithm above."""
    return np.sqrt(np.minimum(count, 1) + np.log(np.maximum(count, 1)))


def count_document_frequencies(families: Sequence[Family]) -> tuple[Hashes, Ints]:
    """Return the sorted keys of the features in two or more graphs, and their document frequencies."""
    keys, frequencies = np.unique(np.concatenate([family.key for family in families]), return_counts=True)
    return keys[frequencies > 1], frequencies[frequencies > 1].astype(np.int32)
