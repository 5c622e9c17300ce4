"""Implement the experiment `retrieval`: find the original of a damaged copy. It needs no labels."""

import numpy as np

from kgstore._utils.arrays import Bools, Ints
from kgstore._utils.formatting import format_count
from kgstore._utils.hashing import combine_hashes, hash_multisets
from kgstore.bench.scores.base import Rankings
from kgstore.graphs.graphset import GraphSet
from kgstore.messages import Option
from kgstore.perturbations.damage import DAMAGE_LEVELS, DamageInput, make_damaged_copies
from kgstore.perturbations.recurring_terms import find_recurring_terms, flag_one_off_names
from kgstore.perturbations.sampling import NotApplicableError, shuffle_indices
from kgstore.perturbations.scripts import Script, ScriptRunner
from kgstore.rdf.literals import parse_literal_values

from .base import SimilarityTask, sample_graphs
from .distances import Distances
from .ranking import compute_expected_outcome, compute_rankings

MAX_GRAPHS = 5000
MAX_TRIPLES = 500_000
MIN_GRAPHS = 3
MAX_COPIES = 1000
MIN_COPIES = 40
# The number of copies is chosen to reach the target. Even MIN_COPIES must not exceed the maximum.
TARGET_COPIED_TRIPLES = 60_000
MAX_COPIED_TRIPLES = 4_000_000
# Triples taken from a graph of this many times the median size would dominate the other graphs' copies.
MAX_SIZE_TO_MEDIAN_RATIO = 1000
REFINEMENT_ROUNDS = 8


class RetrievalTask(SimilarityTask):
    """A case is a damaged copy, and its correct answer is the original graph.

    damage: the user's script, if any, which `scripts` runs.
    """

    def __init__(self, graphs: GraphSet, seed: int, damage: Script | None, scripts: ScriptRunner) -> None:
        is_outlier = graphs.sizes > max(
            TARGET_COPIED_TRIPLES, MAX_SIZE_TO_MEDIAN_RATIO * np.median(graphs.sizes)
        )
        inliers = graphs[~is_outlier] if is_outlier.any() else graphs
        self.graphs = sample_graphs(
            inliers, shuffle_indices(inliers, seed, "retrieval"), MAX_GRAPHS, MAX_TRIPLES
        )
        is_recurring = find_recurring_terms(self.graphs)
        self.candidates = _find_distinct_graphs(self.graphs, is_recurring, seed)
        if len(self.candidates) < MIN_GRAPHS:
            raise NotApplicableError(
                f"The experiment retrieval needs {MIN_GRAPHS} graphs that differ in more than their own "
                f"names; got {len(self.candidates)}."
            )
        self.clusters, levels = _plan_copies(self.graphs.sizes[self.candidates])
        if self.graphs.sizes[self.candidates[self.clusters]].sum() > MAX_COPIED_TRIPLES:
            raise NotApplicableError(
                t"The experiment retrieval would exceed the limit of {MAX_COPIED_TRIPLES:,} copied triples. "
                t"Use smaller graphs, or pass {Option('pairs')} or {Option('labels')}."
            )
        collection = DamageInput(
            self.graphs, is_recurring, parse_literal_values(self.graphs.terms.text).value
        )
        arguments = collection, self.candidates[self.clusters].tolist(), levels.tolist(), seed
        self.copies: GraphSet = (
            scripts.call_with_limits(damage, make_damaged_copies, *arguments)
            if damage
            else make_damaged_copies(None, *arguments)
        )
        sampling_note = "" if self.graphs is inliers else f" in a sample of the {len(inliers):,}"
        if is_outlier.any():
            sampling_note += (
                f", without {format_count(int(is_outlier.sum()), 'graph')} of far more triples than the rest"
            )
        self.tested_on = (
            f"{len(self.copies):,} damaged copies, sought among "
            f"{format_count(len(self.candidates), 'distinct graph')}{sampling_note}"
        )

    def measure(self, distances: Distances) -> Rankings:
        def get_answers(block: slice) -> tuple[Bools, Bools]:
            is_original = self.clusters[block, None] == np.arange(len(self.candidates))
            return is_original, np.ones_like(is_original)

        copies = self.copies.with_entity_labels(distances.graphs.entity_labels)
        return compute_rankings(distances.iter_ranking_keys(copies, self.candidates, get_answers))

    def measure_chance_level(self) -> Rankings:
        return Rankings(*np.array([compute_expected_outcome(0, len(self.candidates), 1)]).T)


def _find_distinct_graphs(graphs: GraphSet, is_recurring: Bools, seed: int) -> Ints:
    """Return, in random order, one index for each set of non-empty graphs that differ only in one-off names.

    No technique could tell which graph of such a set a copy came from. Colour refinement finds the sets.
    """
    nodes = graphs.nodes
    hashes = graphs.terms.hashes
    is_anonymized = flag_one_off_names(graphs, is_recurring)[nodes.term] | graphs.is_anonymous
    colours = np.where(is_anonymized, np.uint64(0), hashes[nodes.term])
    predicates = hashes[graphs.p]
    for _ in range(REFINEMENT_ROUNDS):
        outgoing = hash_multisets(
            combine_hashes(predicates, colours[nodes.target]), nodes.source, len(colours)
        )
        incoming = hash_multisets(
            combine_hashes(predicates, colours[nodes.source]), nodes.target, len(colours)
        )
        colours = combine_hashes(colours, outgoing, incoming)
    order = shuffle_indices(graphs, seed, "originals")
    order = order[graphs.sizes[order] > 0]
    graph_hashes = hash_multisets(colours, nodes.graph, len(graphs))[order]
    return order[np.sort(np.unique(graph_hashes, return_index=True)[1])]


def _plan_copies(sizes: Ints) -> tuple[Ints, Ints]:
    """Return, for each copy, the index of its original among the candidates and its damage level, from 1.

    Levels are assigned round-robin. Every graph is copied once before any is copied again, at its next level.
    """
    rounds, originals = np.divmod(np.arange(min(MAX_COPIES, len(DAMAGE_LEVELS) * len(sizes))), len(sizes))
    count = max(MIN_COPIES, np.searchsorted(np.cumsum(sizes[originals]), TARGET_COPIED_TRIPLES))
    return originals[:count], 1 + (originals + rounds)[:count] % len(DAMAGE_LEVELS)
