"""Defines `Plan`: a resolved selection, from which any subset of its graphs can be read."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from kgstore._utils.arrays import Ints
from kgstore.graphs.graphset import GraphSet
from kgstore.graphs.terms import Terms
from kgstore.rdf.ntriples import bracket

from .schema.label_reader import LabelReader
from .schema.selected_schema import SelectedSchema

type Rows = tuple[Terms, list[Ints]]
"""A term table, and columns of graph index and term ids. Blank nodes still have the source's labels."""


@dataclass(frozen=True)
class Plan:
    """The result of `planning.create_plan`. Reading from it resolves no name and runs no user query.

    terms: the root or name of each graph, in order.
    context: the `hierarchy`, `prefixes` and `selection` that all graphs share.
    read_rows: reads the triples of the graphs of a subset of `terms`, possibly with duplicates.
    labels: reads the labels of each batch; None if `context` has them.
    schema: adds schema links that are read per batch; None if there are none.
    verify: raises if the source has changed since planning. Call it after the last read.
    """

    terms: list[str]
    context: dict[str, Any]
    read_rows: Callable[[list[str]], Rows]
    labels: LabelReader | None = None
    schema: SelectedSchema | None = None
    verify: Callable[[], None] = lambda: None

    @classmethod
    def from_graphs(cls, graphs: GraphSet) -> Plan:
        """Create a plan that reads from graphs in memory."""

        def read_rows(terms: list[str]) -> Rows:
            batch = graphs[[graphs.index(term[1:-1]) for term in terms]]
            return batch.terms, [batch.graph, batch.s, batch.p, batch.o]

        return cls([*map(bracket, graphs.names)], graphs.context, read_rows)

    @property
    def has_blank_names(self) -> bool:
        """Whether a graph is named by a blank node, whose final name depends on all graphs."""
        return any(term.startswith("_:") for term in self.terms)

    def read(self, terms: list[str]) -> GraphSet:
        """Read the graphs of a subset of `self.terms`."""
        graphs = GraphSet.from_ids(
            [term.strip("<>") for term in terms], *self.read_rows(terms), **self.context
        )
        if self.schema:
            graphs = self.schema.add_linked_terms(graphs)
        return self.labels.add_labels(graphs) if self.labels else graphs

    def get_accumulated_context(self) -> dict[str, Any]:
        """Return the context that the graphs read so far would have if they had been read in one batch."""
        hierarchy = self.schema and self.schema.get_accumulated_hierarchy()
        return self.context | {"hierarchy": hierarchy} if hierarchy else self.context
