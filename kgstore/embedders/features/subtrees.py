"""Weisfeiler-Lehman relabelling of the labelled-graph view, vectorised over all graphs."""

from collections import Counter
from functools import cache
from itertools import pairwise

import numpy as np
import polars as pl

from kgstore._utils.hashing import Hashes, combine_hashes, hash_multisets
from kgstore.embedders.distances import Vectors
from kgstore.errors import format_list
from kgstore.graphs.graphset import GraphSet

from .families import Features
from .tokens import Tokens

MAX_BRANCHES_SHOWN = 6


class Subtrees:
    """Each node's label in rounds 0 to `rounds`: a hash of its previous label and its successors' labels."""

    def __init__(self, graphs: GraphSet, rounds: int) -> None:
        view = graphs.to_labelled_graphs()
        self._graphs = graphs
        self._view = view
        self.labels: Hashes = np.empty((rounds + 1, len(view.label)), np.uint64)
        self.labels[0] = view.label
        for previous, current in pairwise(self.labels):
            current[:] = combine_hashes(
                previous, hash_multisets(previous[view.target], view.source, len(previous))
            )

    def extract_tokens(self) -> Tokens:
        """Return all labels, ordered by round and then by node."""
        return Tokens(np.tile(self._view.graph, len(self.labels)), self.labels.ravel(), len(self._graphs))

    def build_features(self, matrix: Vectors, keys: Hashes) -> Features:
        """Attach descriptions and origins to `matrix`, whose columns are the sorted `keys`."""

        def build_origins() -> pl.DataFrame:
            tokens = self.extract_tokens()
            root_triple = np.append(self._graphs.node_triples, np.arange(len(self._graphs.s)))
            columns = {"graph": tokens.graph, "column": tokens.find_columns(keys)}
            table = pl.DataFrame(columns | {"triple": np.tile(root_triple, len(self.labels))})
            return table.with_columns(weight=1.0, ancestor=pl.lit(None, pl.String))

        return Features(matrix, keys, self._describe_subtrees, build_origins, self._graphs)

    def _describe_subtrees(self, keys: Hashes) -> list[str]:
        """Format each subtree as text, such as `round 2: ex:a → {ex:knows → {ex:b}}`."""
        graphs = self._graphs
        view = self._view
        by_source = np.argsort(view.source, kind="stable")
        starts = np.searchsorted(view.source[by_source], np.arange(len(view.label) + 1))
        term = np.concatenate([graphs.nodes.term, graphs.p])

        @cache
        def format_subtree(node: int, depth: int) -> str:
            is_anonymous = node < len(graphs.is_anonymous) and graphs.is_anonymous[node]
            name = "[]" if is_anonymous else graphs.short(graphs.terms.text[int(term[node])])
            successors = view.target[by_source[starts[node] : starts[node + 1]]].tolist()
            if not depth or not successors:
                return name
            counts = Counter(format_subtree(successor, depth - 1) for successor in successors)
            branches = [text if count == 1 else f"{count} × {text}" for text, count in sorted(counts.items())]
            return f"{name} → {{{format_list(branches, MAX_BRANCHES_SHOWN)}}}"

        labels, first_indices = np.unique(self.labels, return_index=True)
        flat_indices = first_indices[np.searchsorted(labels, keys)]
        coordinates = (divmod(int(index), len(view.label)) for index in flat_indices)
        return [f"round {depth}: {format_subtree(node, depth)}" for depth, node in coordinates]
