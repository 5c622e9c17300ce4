"""Builds queries over one RDF dataset, whatever the server uses as its default graph."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from kgstore.errors import UsageError
from kgstore.messages import Option

from . import blazegraph, jena, oxigraph, virtuoso
from .client import EndpointError
from .paging import Pager
from .selects import Select
from .transport import Parameters


class Dataset:
    """The data is in `source_graphs` or, if there are none, in the default graph and all named graphs."""

    def __init__(self, pager: Pager, source_graphs: Sequence[str]) -> None:
        self._pager = pager
        self.source_graphs = source_graphs

    def check_source_graphs(self) -> None:
        for graph in self.source_graphs:
            if not self._has_quad([graph]):
                raise UsageError(f"{self._pager.client.location} has no triples in the source graph {graph}.")

    @cached_property
    def has_named_graphs(self) -> bool:
        try:
            return bool(self.source_graphs) or self._has_quad(None)
        except EndpointError as error:
            if blazegraph.is_graph_keyword_error(error.status, str(error)):
                return False
            raise

    @cached_property
    def is_virtuoso(self) -> bool:
        return self.has_named_graphs and self._has_quad(virtuoso.SYSTEM_GRAPHS[:1])

    def fetch_named_graphs(self) -> list[str]:
        if self.source_graphs or not self.has_named_graphs:
            return list(self.source_graphs)
        result = self._pager.fetch_all(Select.from_template("graphs"), ["g"])["g"]
        return [graph for graph in result if graph not in virtuoso.SYSTEM_GRAPHS]

    def build_select(self, template: str, **values: object) -> Select:
        """Build the query of `template`, with triple patterns that match the dataset."""
        if self.source_graphs:
            clauses = " ".join(f"FROM {graph}" for graph in self.source_graphs)
            return Select.from_template(template, clauses, union=False, **values)
        if self.is_virtuoso:
            return Select.from_template(template, virtuoso.WITHOUT_SYSTEM_GRAPHS, union=False, **values)
        return Select.from_template(template, union=self.has_named_graphs, **values)

    def configure_user_query(self, *, has_from: bool, has_graph: bool) -> tuple[str, Parameters]:
        """Return the pragmas and parameters that make the dataset the default graph of an unmodified query.

        has_from, has_graph: whether the query has those keywords.
        """
        if self.source_graphs:
            return "", _build_dataset_parameters(self.source_graphs, self.source_graphs)
        if has_from or not self.has_named_graphs:
            return "", ()
        if self.is_virtuoso:
            return virtuoso.build_pragmas(has_graph), ()
        if self._is_jena:
            named_graphs = self._list_graphs() if has_graph else []
            return "", _build_dataset_parameters([jena.DEFAULT_GRAPH, jena.UNION_GRAPH], named_graphs)
        if self._is_default_graph_union([oxigraph.UNION_PARAMETER]):
            return "", [oxigraph.UNION_PARAMETER]
        # The protocol cannot name the default graph, so listing the graphs works only if it is empty.
        if not self._pager.has_rows(
            Select.from_template("some-triples", union=False, predicates=None, limit=1)
        ):
            graphs = self._list_graphs()
            if self._is_default_graph_union(parameters := _build_dataset_parameters(graphs, graphs)):
                return "", parameters
        if has_graph:
            return "", ()
        raise self._pager.client.build_error(
            t"cannot run a query on its default graph and its named graphs as one. Choose graphs with "
            t"{Option('source_graphs')}, or with FROM or GRAPH in the query."
        )

    @cached_property
    def _is_jena(self) -> bool:
        return self._pager.has_rows(Select.from_template("any-triple-in", graph=jena.UNION_GRAPH))

    def _is_default_graph_union(self, parameters: Parameters) -> bool:
        return not self._pager.has_rows(
            replace(Select.from_template("outside-default-graph"), parameters=parameters)
        )

    def _list_graphs(self) -> list[str]:
        graphs = self.fetch_named_graphs()
        if any(graph.startswith("_:") for graph in graphs):
            raise self._pager.client.build_error(
                t"has graphs that are named by blank nodes. Choose others with {Option('source_graphs')} "
                t"or FROM."
            )
        return graphs

    def _has_quad(self, graphs: Sequence[str] | None) -> bool:
        return self._pager.has_rows(Select.from_template("any-quad", graphs=graphs))


def _build_dataset_parameters(default_graphs: Sequence[str], named_graphs: Sequence[str]) -> Parameters:
    return [
        *(("default-graph-uri", graph[1:-1]) for graph in default_graphs),
        *(("named-graph-uri", graph[1:-1]) for graph in named_graphs),
    ]
