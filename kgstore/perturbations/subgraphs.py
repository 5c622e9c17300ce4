"""Samples connected subgraphs, which a damaged copy retains from its original or takes from a donor."""

from collections import Counter, defaultdict
from random import Random

from kgstore.graphs.graphset import GraphSet

Triple = tuple[int, int, int]
"""The ids of a subject, a predicate and an object."""

# A node in more than this fraction of a graph's triples is its hub, as the root of a record is.
HUB_FRACTION = 1 / 3


class SubgraphSampler:
    """The triples of `graphs[index]`, and the adjacency lists of its subjects."""

    def __init__(self, graphs: GraphSet, index: int) -> None:
        self.rows = range(graphs.offsets[index], graphs.offsets[index + 1])
        columns = (ids[self.rows.start : self.rows.stop].tolist() for ids in (graphs.s, graphs.p, graphs.o))
        self.triples: list[Triple] = list(zip(*columns, strict=True))
        degrees = Counter(s for s, _, _ in self.triples)
        self._subjects = list(degrees)
        self._neighbours = defaultdict(list)
        for s, _, o in self.triples:
            if o in degrees:
                degrees[o] += 1
                self._neighbours[s].append(o)
                self._neighbours[o].append(s)
        self._hub: int | None = None
        for node, degree in degrees.most_common(1):
            if degree > HUB_FRACTION * len(self.triples):
                self._hub = node

    def sample_remoteness(self, random: Random) -> tuple[int, list[float]]:
        """Return a start node, and for each triple its remoteness from that node, between 0 and 1.

        The triples below any remoteness form a connected subgraph of about that fraction of the graph. All
        attributes of a node have the same remoteness, except those of a hub, which are sampled independently.
        """
        order = [node for node in self._traverse_randomly(random) if node != self._hub]
        offset = random.random()
        node_remoteness = {node: (rank + offset) / len(order) for rank, node in enumerate(order)}
        if self._hub is not None:
            node_remoteness[self._hub] = 0.0
        remoteness = [
            random.random()
            if s == self._hub and o not in node_remoteness
            else max(node_remoteness[s], node_remoteness.get(o, 0.0))
            for s, _, o in self.triples
        ]
        start = order[0] if self._hub is None else self._hub
        return start, remoteness

    def _traverse_randomly(self, random: Random) -> list[int]:
        """Return the subjects in the order of a random-frontier traversal, one component after another."""
        order = []
        visited = set()
        for start in random.sample(self._subjects, len(self._subjects)):
            frontier = [] if start in visited else [start]
            visited.add(start)
            while frontier:
                index = random.randrange(len(frontier))
                order.append(frontier[index])
                frontier[index] = frontier[-1]
                frontier.pop()
                unvisited = dict.fromkeys(node for node in self._neighbours[order[-1]] if node not in visited)
                visited.update(unvisited)
                frontier += unvisited
        return order
