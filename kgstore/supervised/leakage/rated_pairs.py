"""Detect leakage in rated pairs: links between similar graphs, and the classes that the pairs imply."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from kgstore._utils.arrays import Bools, Ints
from kgstore.graphs.graphset import GraphSet
from kgstore.supervised.copy_detection import GraphPairs, find_components

# A predicate leaks if it links at least the first fraction of the similar pairs, and at most the second
# fraction of the other pairs.
MIN_LINKED_SIMILAR = 0.4
MAX_LINKED_OTHERS = 0.02
MIN_LINKED_PAIRS = 8
# In a class of two graphs, any feature that they share would appear to encode the label.
MIN_CLASS_SIZE = 3


@dataclass(frozen=True)
class RatedGraphPairs:
    """Row indices of two graphs per pair, and whether its similarity is in the upper half of the range."""

    first: Ints
    second: Ints
    is_similar: Bools

    @classmethod
    def from_table(cls, graphs: GraphSet, table: pl.DataFrame) -> RatedGraphPairs:
        """Build the pairs from `table`, whose columns are `a` and `b` (graph names) and `similarity`."""
        first, second = (
            table[side].replace_strict(graphs.names, range(len(graphs))).to_numpy() for side in "ab"
        )
        similarity = table["similarity"].to_numpy()
        return cls(first, second, similarity > (similarity.min() + similarity.max()) / 2)


def find_linking_predicates(graphs: GraphSet, pairs: RatedGraphPairs) -> set[str]:
    """Find predicates that link the roots of many similar pairs and few others, in either direction."""
    roots = graphs.terms.get_ids(graphs.names)
    ends = np.sort([roots[pairs.first], roots[pairs.second]], axis=0).astype(np.int64)
    rated = pl.DataFrame({"low": ends[0], "high": ends[1], "is_similar": pairs.is_similar})
    ends = np.sort([graphs.s, graphs.o], axis=0).astype(np.int64)
    links = pl.DataFrame({"low": ends[0], "high": ends[1], "p": graphs.p}).unique()
    linked = links.join(rated, on=["low", "high"]).group_by("p")
    leaking = linked.agg(similar=pl.col("is_similar").sum(), others=(~pl.col("is_similar")).sum()).filter(
        pl.col("similar") >= max(MIN_LINKED_PAIRS, MIN_LINKED_SIMILAR * pairs.is_similar.sum()),
        pl.col("others") <= MAX_LINKED_OTHERS * (~pairs.is_similar).sum(),
    )
    return set(graphs.terms.get_iris(leaking["p"].to_numpy()))


def infer_classes(graph_count: int, pairs: RatedGraphPairs) -> tuple[Ints, Ints]:
    """Return the graphs that fall in classes of mutually similar graphs, and the class of each."""
    similar = GraphPairs(pairs.first[pairs.is_similar], pairs.second[pairs.is_similar])
    classes = find_components(graph_count, similar)
    is_contradicted = (classes[pairs.first] == classes[pairs.second])[~pairs.is_similar]
    are_classes = is_contradicted.mean() <= MAX_LINKED_OTHERS
    members = np.flatnonzero(are_classes & (np.bincount(classes)[classes] >= MIN_CLASS_SIZE))
    return members, classes[members]
