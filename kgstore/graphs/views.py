"""Node and edge representations of a GraphSet."""

from dataclasses import dataclass

from kgstore._utils.arrays import Ints
from kgstore._utils.hashing import Hashes


@dataclass(frozen=True)
class Nodes:
    """The subjects and objects of each graph. Triple `i` is an edge from node `source[i]` to `target[i]`."""

    graph: Ints
    term: Ints
    source: Ints
    target: Ints


@dataclass(frozen=True)
class LabelledGraphs:
    """The conversion of de Vries and de Rooij: each triple becomes a node labelled with its predicate.

    The subjects and objects come first, in the order of `GraphSet.nodes`, then one node for each triple.
    """

    graph: Ints
    label: Hashes
    source: Ints
    target: Ints
