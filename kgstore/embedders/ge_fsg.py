"""GE-FSG: graph embedding by frequent subgraphs (Nguyen et al. 2018)."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from kgstore._utils.arrays import find_indices, find_unique
from kgstore._utils.hashing import Hashes
from kgstore.embedders.features.induced import MAX_INDUCED_NODES, find_induced, mine_induced
from kgstore.embedders.features.subgraphs import MAX_NODES, Edges, find_patterns
from kgstore.embedders.features.tokens import Tokens, concatenate_tokens, merge_distinct_tokens
from kgstore.embedders.features.vocabulary import FeatureMatch
from kgstore.errors import KgstoreError, format_list, warn
from kgstore.graphs.graphset import GraphSet

from .distances import Vectors
from .paragraph_vectors import ParagraphVectors
from .parameters import parameter


@dataclass(kw_only=True, eq=False)
class GeFsg(ParagraphVectors):
    """One vector per graph, trained by PV-DBOW to predict the graph's frequent subgraphs."""

    name: ClassVar[str] = "ge-fsg"
    relative_fit_cost: ClassVar[float] = 1000

    epochs: int = parameter(20, "training and inference epochs", low=1, high=100_000)
    sample: float = parameter(
        1e-3, "patterns above this relative frequency are down-sampled; 0 keeps all", low=0, high=1
    )
    min_support: float = parameter(2.0, "minimum graphs per pattern; below 1, a fraction of all", low=0)
    max_nodes: int = parameter(3, "maximum nodes in a pattern of any shape", low=2, high=MAX_NODES)
    induced_nodes: int = parameter(
        10,
        "maximum nodes in a larger, induced pattern, as far as the collection allows; 0 for none",
        low=0,
        high=MAX_INDUCED_NODES,
    )
    named_nodes: int = parameter(
        2, "maximum nodes in a pattern that names individuals; others use their types", low=0, high=MAX_NODES
    )
    extra_edges: int = parameter(
        1, "edges allowed beyond max_nodes - 1, for cycles, loops and parallel edges", low=0, high=8
    )
    budget: int = parameter(2_000_000, "maximum candidate patterns per graph", low=1, high=10_000_000)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params = super().get_params(deep)
        if self.is_fitted and not hasattr(self, "induced_patterns_"):
            del params[
                "induced_nodes"
            ]  # absent from older model files, and the model id hashes the parameters
        return params

    def _fit(self, graphs: GraphSet) -> Vectors:
        min_graphs = self._compute_min_graphs(len(graphs))
        views = self._build_views(graphs)
        self.edge_kinds_, edge_incidence = _collect_edge_kinds(views).count_distinct()
        # A pattern's support cannot exceed that of its rarest edge.
        self.frequent_edge_kinds_ = self.edge_kinds_[edge_incidence.sum(axis=0) >= min_graphs]
        small_patterns = self._find_small_patterns(views)
        tokens = concatenate_tokens([small_patterns, self._mine_induced(graphs, min_graphs)])
        patterns, incidence = tokens.count_distinct()
        is_frequent = incidence.sum(axis=0) >= min_graphs
        if not is_frequent.any():
            raise KgstoreError(
                f"No pattern occurs in at least {min_graphs:,} of the {len(graphs):,} graphs "
                f"({self.name}.min_support is {self.min_support:g}). Lower that threshold, or add graphs."
            )
        self.report_ = {"patterns": int(is_frequent.sum()), "min_graphs": min_graphs}
        self.report_["max_nodes"] = max(self.max_nodes, self.induced_nodes_)
        vocabulary = patterns[is_frequent]
        return self._train(
            self._filter_known(graphs, tokens, vocabulary), vocabulary, incidence[:, is_frequent]
        )

    def _transform(self, graphs: GraphSet) -> Vectors:
        parts = [self._find_small_patterns(self._build_views(graphs))]
        if getattr(self, "induced_nodes_", 0) > self.max_nodes:
            edges = _build_edges_without_types(graphs)
            parts.append(find_induced(edges, self.induced_nodes_, self.induced_patterns_, self.budget))
        return self._infer_vectors(self._filter_known(graphs, concatenate_tokens(parts), self.vocabulary_))

    def _match_vocabulary(self, graphs: GraphSet) -> FeatureMatch:
        edge_kinds = _collect_edge_kinds(self._build_views(graphs))
        is_frequent = edge_kinds.find_columns(self.frequent_edge_kinds_) >= 0
        return FeatureMatch(edge_kinds, is_frequent, edge_kinds.find_columns(self.edge_kinds_) < 0)

    def _compute_min_graphs(self, graph_count: int) -> int:
        """Convert `min_support` to a number of graphs."""
        if graph_count == 1:  # no other graph can share a pattern, so all are frequent
            return 1
        support = round(self.min_support * graph_count, 9) if self.min_support < 1 else self.min_support
        return max(math.ceil(support), 1)

    def _build_views(self, graphs: GraphSet) -> list[tuple[Edges, int]]:
        """Return the edges under each node labelling, with the maximum pattern size for that labelling."""
        type_view = (Edges.from_graphs(graphs.with_entity_labels("type")), self.max_nodes)
        if graphs.entity_labels == "type" or self.named_nodes < 2:
            return [type_view]
        return [type_view, (Edges.from_graphs(graphs), min(self.named_nodes, self.max_nodes))]

    def _find_small_patterns(self, views: list[tuple[Edges, int]]) -> Tokens:
        parts = []
        for edges, max_nodes in views:
            frequent = edges[find_indices(self.frequent_edge_kinds_, edges.kind) >= 0]
            parts.append(find_patterns(frequent, max_nodes, max_nodes - 1 + self.extra_edges, self.budget))
        return merge_distinct_tokens(parts)

    def _mine_induced(self, graphs: GraphSet, min_graphs: int) -> Tokens:
        """Return the frequent induced patterns larger than `max_nodes`, and record the largest size mined."""
        empty = Tokens.create_empty(len(graphs))
        by_size = {}
        if self.induced_nodes > self.max_nodes:
            edges = _build_edges_without_types(graphs)
            by_size = dict(
                enumerate(mine_induced(edges, self.induced_nodes, min_graphs, self.budget), start=2)
            )
        self.induced_nodes_ = max(by_size, default=0)
        # Store the small patterns too, since `find_induced` grows the large ones from them.
        self.induced_patterns_ = find_unique(concatenate_tokens([empty, *by_size.values()]).token)
        large_patterns = [tokens for size, tokens in by_size.items() if size > self.max_nodes]
        return concatenate_tokens([empty, *large_patterns])

    def _filter_known(self, graphs: GraphSet, tokens: Tokens, vocabulary: Hashes) -> Tokens:
        """Return the tokens that are in `vocabulary`, and warn about the graphs that have none."""
        known = tokens.filter_known(vocabulary)
        empty_indices = np.flatnonzero(np.bincount(known.graph, minlength=len(graphs)) == 0)
        if len(empty_indices):
            names = format_list([graphs.names[index] for index in empty_indices])
            warn(f"{self.name} found no frequent pattern in {names}; such a graph gets the zero vector.")
        return known


def _collect_edge_kinds(views: list[tuple[Edges, int]]) -> Tokens:
    return merge_distinct_tokens([Tokens(edges.graph, edges.kind, len(edges.names)) for edges, _ in views])


def _build_edges_without_types(graphs: GraphSet) -> Edges:
    """Label individuals by type and drop their type triples, which would only make each class a hub."""
    typed = graphs.with_entity_labels("type")
    return Edges.from_graphs(typed)[~(typed.is_typing & typed.is_anonymous[typed.nodes.source])]
