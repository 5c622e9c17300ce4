"""Define the base class of similarity tasks: a collection to fit on, and test cases with known answers."""

from abc import ABC, abstractmethod

import numpy as np

from kgstore._utils.arrays import Ints
from kgstore.bench.scores.base import Rankings, RatedPairs
from kgstore.graphs.graphset import GraphSet

from .distances import Distances

# Size limits for a task with the user's ground truth. A larger collection is sampled.
MAX_GROUND_TRUTH_GRAPHS = 10_000
MAX_GROUND_TRUTH_TRIPLES = 2_000_000
MIN_SAMPLE_SIZE = 20


class SimilarityTask(ABC):
    """The test cases of a similarity experiment.

    graphs: the collection that each technique is fitted on.
    clusters: for each case, an id that it shares with the cases that are not independent of it.
    tested_on: a description of the cases.
    """

    graphs: GraphSet
    clusters: Ints
    tested_on: str

    @abstractmethod
    def measure(self, distances: Distances) -> Rankings | RatedPairs:
        """Measure each case with `distances`, which are fitted on `graphs`."""

    @abstractmethod
    def measure_chance_level(self) -> Rankings | RatedPairs:
        """Return the measurement of a technique whose distances are all equal."""


def sample_graphs(graphs: GraphSet, order: Ints, max_graphs: int, max_triples: int) -> GraphSet:
    """Return the longest prefix of `order` within the limits, or `graphs` itself if all graphs fit."""
    fitting_count = int(np.searchsorted(np.cumsum(graphs.sizes[order]), max_triples, "right"))
    count = min(max(fitting_count, MIN_SAMPLE_SIZE), max_graphs)
    return graphs if count >= len(graphs) else graphs[np.sort(order[:count])]
