"""Registers the built-in perturbations, and samples the graphs from which a series starts."""

from itertools import compress, product

import numpy as np

from kgstore._utils.arrays import Ints
from kgstore._utils.hashing import combine_hashes, hash_each, hash_text
from kgstore.errors import KgstoreError
from kgstore.graphs.graphset import GraphSet

from .base import Perturbation
from .hierarchy_edits import ClassDistance, Superclass, Superproperty
from .renaming import Entity, Equivalent
from .scratch_store import MAX_SERIES_TRIPLES, check_series_size
from .series import Series, run_perturbation
from .triple_edits import Add, Delete, Substitute

BUILT_IN: dict[str, type[Perturbation]] = {
    "add": Add,
    "delete": Delete,
    "substitute": Substitute,
    "entity": Entity,
    "schema": Superclass,
    "property": Superproperty,
    "class-distance": ClassDistance,
    "equivalent": Equivalent,
}
LARGEST_GRAPH_COUNT = 4


class NotApplicableError(KgstoreError):
    """The experiment does not apply to the graphs, for example because they allow no edit."""


def shuffle_indices(graphs: GraphSet, *seed: object) -> Ints:
    """Return a permutation of the indices of `graphs`. It depends on `seed` and names, not on input order."""
    return np.argsort(combine_hashes(hash_each(graphs.names), hash_text(*seed)), kind="stable")


def sample_series(
    graphs: GraphSet, experiment: str, length: int, seed: int, origin: int | None = None
) -> Series:
    """Return a series from the first sampled graph with enough edits for `length`, or else the longest.

    origin: the index of the graph to start from.
    """
    perturbation_class = BUILT_IN[experiment]
    best: Perturbation | None = None
    pairs = _sample_pairs(graphs, perturbation_class, length, seed, origin)
    # Sizes are checked first, because planning the edits of a huge graph is slow.
    copy_count = 2 * length if perturbation_class.has_control else length
    sizes = [copy_count * int(graphs.sizes[list(set(pair))].sum()) for pair in pairs]
    check_series_size(min(sizes, default=0))
    for first, second in compress(pairs, [size <= MAX_SERIES_TRIPLES for size in sizes]):
        partner = graphs[second] if perturbation_class.needs_partner else None
        candidate = perturbation_class(graphs[first], partner, seed)
        if best is None or len(candidate.edits) > len(best.edits):
            best = candidate
        if len(best.edits) >= length - 1:
            break
    if best is None or not len(best.edits):
        raise NotApplicableError(
            f"The experiment {experiment} requires a graph with {perturbation_class.requirement}; found none."
        )
    return run_perturbation(experiment, best, length)


def _sample_pairs(
    graphs: GraphSet, perturbation_class: type[Perturbation], length: int, seed: int, origin: int | None
) -> list[tuple[int, int]]:
    """Return candidate (graph, partner) index pairs: random graphs first, then the largest.

    If the experiment needs no partner, a graph is paired with itself.
    """
    order = shuffle_indices(graphs, seed)
    largest = order[np.argsort(-graphs.sizes[order], kind="stable")][:LARGEST_GRAPH_COUNT].tolist()
    if not perturbation_class.needs_partner:
        if origin is not None:
            return [(origin, origin)]
        # A triple has three terms, so it allows at most three edits.
        large_enough = order[3 * graphs.sizes[order] >= length - 1][
            : perturbation_class.max_sampled_graphs
        ].tolist()
        return [(first, first) for first in [*large_enough, *largest]]

    partners = shuffle_indices(graphs, seed, "partner")[: perturbation_class.max_sampled_graphs].tolist()
    if origin is None:
        pairs = [*zip(order.tolist(), partners, strict=False), *product(largest, largest)]
    else:
        pairs = [(origin, partner) for partner in [*partners, *largest]]
    return [(first, second) for first, second in dict.fromkeys(pairs) if first != second]
