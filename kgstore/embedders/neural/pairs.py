"""Generates training pairs with known edit counts by perturbing small subgraphs of sampled graphs."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle

import numpy as np

from kgstore._utils.arrays import Ints, compute_offsets
from kgstore._utils.hashing import combine_hashes
from kgstore.errors import KgstoreError
from kgstore.graphs.graphset import GraphSet
from kgstore.perturbations.sampling import NotApplicableError, sample_series, shuffle_indices
from kgstore.schema.hierarchy import Hierarchy

from .inputs import GraphArrays

# `add` is omitted because pairs are unordered, so it is equivalent to `delete`.
EXPERIMENTS = ("delete", "substitute", "entity", "property", "delete", "substitute", "schema")
SERIES_LENGTH = 24
PAIRS_PER_TRAINING_SERIES = 48
PAIRS_PER_EVALUATION_SERIES = 8
SUBGRAPH_SIZE_RANGE = (16, 64)
MAX_CANDIDATE_TRIPLES = 5000


@dataclass(frozen=True)
class Pairs:
    """`edits[i]` triples must be removed or added to turn graph `left[i]` into graph `right[i]`."""

    graphs: GraphArrays
    left: Ints
    right: Ints
    edits: Ints

    def __len__(self) -> int:
        return len(self.edits)

    def take(self, indices: Ints) -> Pairs:
        return Pairs(self.graphs, self.left[indices], self.right[indices], self.edits[indices])


@dataclass(frozen=True)
class PairSplits:
    """`training` fits the weights, `validation` selects the best checkpoint, `held_out` affects neither.

    has_disjoint_graphs: whether the splits come from different graphs, or only from different series.
    """

    training: Pairs
    validation: Pairs
    held_out: Pairs
    has_disjoint_graphs: bool


def generate_pair_splits(graphs: GraphSet, series_count: int, seed: int) -> PairSplits:
    """Generate splits with `series_count` training series. The cost is independent of `len(graphs)`."""
    order = shuffle_indices(graphs, seed, "pairs")
    order = order[graphs.sizes[order] > 0]
    if not len(order):
        raise KgstoreError("Cannot generate training pairs: every graph is empty.")
    split_size = len(order) // 5
    if split_size:
        splits = (order[2 * split_size :], order[:split_size], order[split_size : 2 * split_size])
        with suppress(_NoPairsError):  # a split has only graphs that cannot be edited
            return _build_splits(graphs, splits, series_count, seed, has_disjoint_graphs=True)
    return _build_splits(graphs, (order, order, order), series_count, seed, has_disjoint_graphs=False)


class _NoPairsError(KgstoreError):
    """No perturbation applies to the graphs."""


def _build_splits(
    graphs: GraphSet,
    splits: tuple[Ints, Ints, Ints],
    series_count: int,
    seed: int,
    *,
    has_disjoint_graphs: bool,
) -> PairSplits:
    training, validation, held_out = splits
    rng = np.random.default_rng(seed)
    evaluation_count = max(len(EXPERIMENTS), series_count // 3)
    return PairSplits(
        _sample_pairs(graphs[training[:series_count]], series_count, PAIRS_PER_TRAINING_SERIES, rng),
        _sample_pairs(
            graphs[validation[:evaluation_count]], evaluation_count, PAIRS_PER_EVALUATION_SERIES, rng
        ),
        _sample_pairs(
            graphs[held_out[:evaluation_count]], evaluation_count, PAIRS_PER_EVALUATION_SERIES, rng
        ),
        has_disjoint_graphs,
    )


def _sample_pairs(
    graphs: GraphSet, series_count: int, pairs_per_series: int, rng: np.random.Generator
) -> Pairs:
    all_series = _sample_perturbed_series(graphs, series_count, rng)
    if not all_series:
        raise _NoPairsError("Cannot generate training pairs: no perturbation applies to the graphs.")
    columns = []
    for steps, start in zip(all_series, compute_offsets([len(steps) for steps in all_series]), strict=False):
        first, second = np.triu_indices(len(steps), 1)
        # The gap between the two steps is log-uniformly distributed.
        gap = second - first
        weights = 1 / (gap * (len(steps) - gap))
        sample_size = min(pairs_per_series, len(weights))
        sample = rng.choice(len(weights), sample_size, replace=False, p=weights / weights.sum())
        first = first[sample]
        second = second[sample]
        columns.append((start + first, start + second, _count_edits(steps)[first, second]))
    combined = GraphSet.concat(all_series).with_context(**graphs.context)
    return Pairs(GraphArrays.from_graphs(combined), *np.concatenate(columns, axis=1))


def _sample_perturbed_series(graphs: GraphSet, count: int, rng: np.random.Generator) -> list[GraphSet]:
    # Renaming an entity is not an edit when entities are labelled by type.
    experiments = [name for name in EXPERIMENTS if name != "entity" or graphs.entity_labels == "iri"]
    # With an empty hierarchy, parents are synthetic: equally good labels, at an ontology-independent cost.
    graphs = graphs.with_context(hierarchy=Hierarchy())
    all_series = []
    for index, experiment in zip(range(count), cycle(experiments)):
        origin_rows = _sample_subgraph(graphs, index % len(graphs), rng)
        partner_rows = _sample_subgraph(graphs, (index + 1) % len(graphs), rng)
        if experiment != "substitute":
            partner_rows = partner_rows[:0]
        rows = np.concatenate([origin_rows, partner_rows])
        graph = np.repeat([0, 1], [len(origin_rows), len(partner_rows)])
        columns = [graph, graphs.s[rows], graphs.p[rows], graphs.o[rows]]
        subgraphs = GraphSet.from_ids(["piece", "partner"], graphs.terms, columns, **graphs.context)
        with suppress(NotApplicableError):
            seed = int(rng.integers(2**32))
            steps = sample_series(subgraphs, experiment, SERIES_LENGTH, seed, origin=0).graphs
            all_series.append(steps.with_context(hierarchy=graphs.hierarchy))
    return all_series


def _sample_subgraph(graphs: GraphSet, index: int, rng: np.random.Generator) -> Ints:
    """Return the rows of a random subgraph of graph `index`, grown along adjacent edges while any remain."""
    size = int(graphs.sizes[index])
    target_size = rng.integers(*SUBGRAPH_SIZE_RANGE, endpoint=True)
    rows = graphs.offsets[index] + rng.choice(size, min(size, MAX_CANDIDATE_TRIPLES), replace=False)
    if size <= target_size:
        return rows
    s = graphs.s[rows]
    o = graphs.o[rows]
    is_selected = np.zeros(len(rows), bool)
    is_adjacent = np.zeros(len(rows), bool)
    for _ in range(target_size):
        frontier = is_adjacent & ~is_selected
        row = (frontier if frontier.any() else ~is_selected).argmax()
        is_selected[row] = True
        is_adjacent |= (s == s[row]) | (o == s[row]) | (s == o[row]) | (o == o[row])
    return rows[is_selected]


def _count_edits(steps: GraphSet) -> Ints:
    """Return the size of the symmetric difference of the triple sets, for every two graphs."""
    hashes = steps.terms.hashes
    triples, triple = np.unique(combine_hashes(*hashes[[steps.s, steps.p, steps.o]]), return_inverse=True)
    incidence = np.zeros((len(steps), len(triples)), bool)
    incidence[steps.graph, triple] = True
    return (incidence[:, None] != incidence[None]).sum(axis=2)
