"""Rank candidates for queries whose correct answers are known, by the same search that `similar` runs."""

from collections.abc import Callable, Iterator

import numpy as np

from kgstore._utils.arrays import Bools, Floats, Ints, iter_batch_slices
from kgstore.graphs.graphset import GraphSet
from kgstore.retrieval.graph_distances import SHORTLIST_SIZE, GraphDistances

BLOCK_CELLS = 2_000_000


class Distances(GraphDistances):
    """Adds the tables that the similarity experiments score."""

    def iter_ranking_keys(
        self, queries: GraphSet | Ints, candidates: Ints, get_answers: Callable[[slice], tuple[Bools, Bools]]
    ) -> Iterator[tuple[Floats, Bools, Bools]]:
        """For each block of queries, yield sort keys of the candidates (nearest lowest) and its answer masks.

        queries: new graphs, or indices into the collection.
        get_answers: returns, for a block of queries, which candidates are correct and which are eligible.
        """
        graphs = queries if isinstance(queries, GraphSet) else self.graphs[queries]
        for block in iter_batch_slices(np.full(len(graphs), len(candidates)), BLOCK_CELLS):
            is_correct, is_eligible = get_answers(block)
            keys = self.compute_ranking_keys(queries[block], candidates)
            if self.reranks:
                self._rerank(keys, graphs[block], candidates, is_correct, is_eligible)
            yield keys, is_correct, is_eligible

    def _rerank(
        self, keys: Floats, queries: GraphSet, candidates: Ints, is_correct: Bools, is_eligible: Bools
    ) -> None:
        """Move each query's shortlist to the front of `keys`, ordered by the technique's own distance."""
        for query, row in enumerate(keys):
            eligible = np.flatnonzero(is_eligible[query])
            shortlist = eligible[np.argsort(row[eligible], kind="stable")[:SHORTLIST_SIZE]]
            outcomes = is_correct[query, shortlist]
            if outcomes.any() and not outcomes.all():  # otherwise their order changes no score
                exact = self.compute_exact(queries[query], candidates[shortlist])[0]
                row[shortlist] = exact - 2 * abs(exact).max() - 1
