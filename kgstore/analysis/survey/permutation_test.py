"""Split groups of graphs by a permutation test that keeps graph sizes and token frequencies.

The statistic is the largest eigenvalue of the graphs' similarity matrix. Unlike the Bayes factor, it has no
penalty for members or parameters, so it has more power in small collections and for sparse tokens.
"""

from typing import NamedTuple, Self

import numpy as np
import polars as pl
from scipy import sparse

from kgstore._utils.arrays import Floats, Ints

from .traits import Kind

ERROR_RATE = 0.02
PERMUTATION_COUNT = 30
BURN_IN_ROUNDS = 12
ROUNDS_PER_PERMUTATION = 4
MAX_COMPONENTS = 40
# The weakest components of a significant partition can be insignificant, so this many more are tried.
EXTRA_COMPONENTS = 3
MIN_CLUSTER_SIZE = 3
# The minimum between-cluster share of the components' variance. Halving a normal distribution gives 0.64.
MIN_SEPARATION = 0.75
# Each further cluster must add this much separation.
MIN_SEPARATION_GAIN = 0.03
# Two graphs are a pair if their shared token count exceeds that with any third graph by both of these.
PAIR_OVERLAP_RATIO = 1.5
PAIR_OVERLAP_MARGIN = 3
# Quartiles and counts are left out: a correlation between ordered values is a gradient, not a cluster.
TESTED_KINDS = (Kind.CLASS, Kind.OBJECT, Kind.PREDICATE, Kind.WORD, Kind.SHAPE, Kind.MODE)


class Incidence(NamedTuple):
    """A binary graph-token matrix in coordinate format. Tokens are numbered in the order of their fields."""

    graph: Ints
    token: Ints
    field_by_token: Ints
    graph_count: int

    @classmethod
    def from_traits(cls, traits: pl.DataFrame, members: Ints) -> Self:
        """Select the tokens that at least two of the sorted graph indices `members` have, but not all."""
        traits = traits.select("graph", "field", "token").filter(
            traits["kind"].is_in(TESTED_KINDS) & traits["graph"].is_in(members.tolist())
        )
        traits = traits.filter(pl.len().over("token").is_between(2, len(members) - 1))
        traits = traits.sort("field", "token", "graph")
        token, field = (traits[name].rle_id().to_numpy().astype(np.int64) for name in ("token", "field"))
        field_by_token = field[np.flatnonzero(np.diff(token, prepend=-1))]
        return cls(np.searchsorted(members, traits["graph"].to_numpy()), token, field_by_token, len(members))

    def permute_tokens(self, round_count: int, random: np.random.Generator) -> Self:
        """Run curveball rounds: random pairs of graphs shuffle the tokens that only one of the two has.

        Each token keeps its frequency, and each graph its token count in each field.
        """
        graph = self.graph
        token = self.token
        token_count = len(self.field_by_token)
        for _ in range(round_count):
            pair = random.permutation(self.graph_count)[graph] // 2
            order = np.argsort(pair * token_count + token, kind="stable")
            graph, token, pair = (column[order] for column in (graph, token, pair))
            is_shared = np.diff(pair * token_count + token, prepend=-1) == 0
            is_shared[:-1] |= is_shared[1:]
            rows = np.flatnonzero(~is_shared)
            block = pair[rows] * token_count + self.field_by_token[token[rows]]
            graph[rows] = graph[rows[np.argsort(block + random.random(len(rows)))]]
        return self._replace(graph=graph, token=token)

    def find_originals(self) -> Ints:
        """Return each graph's index, or that of the first graph of its pair of near-duplicates."""
        shape = (self.graph_count, len(self.field_by_token))
        matrix = sparse.csr_array((np.ones(len(self.token), np.int32), (self.graph, self.token)), shape)
        overlaps = (matrix @ matrix.T).toarray()
        np.fill_diagonal(overlaps, 0)
        nearest = overlaps.argmax(axis=1)
        second, first = np.partition(overlaps, -2, axis=1)[:, -2:].T
        is_exclusive = first >= np.maximum(PAIR_OVERLAP_RATIO * second, second + PAIR_OVERLAP_MARGIN)
        indices = np.arange(self.graph_count)
        is_pair = is_exclusive & is_exclusive[nearest] & (nearest[nearest] == indices)
        return np.where(is_pair, np.minimum(nearest, indices), indices)

    def compute_spectrum(self, component_count: int) -> tuple[Floats, Floats]:
        """Return the largest eigenvalues, in descending order, and the eigenvectors of the similarity matrix.

        A similarity is the product of two graphs' residuals from the expected tokens, weighted by inverse
        token frequency and scaled by regularised graph size. The diagonal is zero.
        """
        from scipy.sparse.linalg import LinearOperator, eigsh

        graph, token, field_by_token, graph_count = self
        field = field_by_token[token]
        token_totals = np.bincount(token)
        field_totals = np.bincount(field)
        sizes = np.bincount(graph, minlength=graph_count)
        scale = (sizes + sizes.mean())[graph] ** -0.5
        # The product of the residuals is that of the token counts minus that of the field counts.
        tokens = sparse.csr_array(
            (scale / np.sqrt(token_totals[token]), (graph, token)), (graph_count, len(token_totals))
        )
        fields = sparse.csr_array(
            (scale / np.sqrt(field_totals[field]), (graph, field)), (graph_count, len(field_totals))
        )
        left = sparse.hstack([tokens, -fields], format="csr")
        right = sparse.hstack([tokens, fields], format="csr")
        diagonal = left.multiply(right).sum(axis=1)
        right = right.T
        # The shift by 1 makes the operator non-zero, which ARPACK requires.
        operator = LinearOperator(
            (graph_count, graph_count),
            lambda vector: left @ (right @ vector) + (1 - diagonal) * vector,
            dtype=float,
        )
        values, vectors = eigsh(operator, component_count, which="LA", tol=1e-6, rng=0)
        return values[::-1].round(6), vectors[:, ::-1]


def split_group(
    traits: pl.DataFrame, members: Ints, test_count: int, random: np.random.Generator
) -> list[Ints]:
    """Split the sorted graph indices `members` into significant clusters, recursively, or return `[members]`.

    test_count: the number of groups that share `ERROR_RATE`.
    """
    if len(members) < 2 * MIN_CLUSTER_SIZE:
        return [members]
    incidence = Incidence.from_traits(traits, members)
    threshold = _find_exceeded_threshold(incidence, ERROR_RATE / test_count, random)
    if threshold is None:
        return [members]
    # Pairs of near-duplicates are no clusters, so the test is repeated with one graph of each pair.
    original = members[incidence.find_originals()]
    if (original != members).any():
        parts = split_group(traits, np.unique(original), test_count, random)
        return [members[np.isin(original, part)] for part in parts]
    values, components = incidence.compute_spectrum(min(MAX_COMPONENTS, len(members) // MIN_CLUSTER_SIZE))
    cluster = _cluster_components(components, max(1, np.count_nonzero(values > threshold)))
    parts = [members[cluster == index] for index in np.unique(cluster)]
    if len(parts) == 1:
        return parts
    return [leaf for part in parts for leaf in split_group(traits, part, test_count * len(parts), random)]


def _find_exceeded_threshold(
    incidence: Incidence, error_rate: float, random: np.random.Generator
) -> float | None:
    """Return the critical value of the largest eigenvalue if `incidence` exceeds it, and otherwise None.

    It is the quantile of a Gumbel distribution fitted to the permutations, and at least their maximum.
    """
    if not len(incidence.token):
        return None
    observed = incidence.compute_spectrum(1)[0][0]
    permuted = incidence.permute_tokens(BURN_IN_ROUNDS, random)
    null_values = []
    for _ in range(PERMUTATION_COUNT):
        permuted = permuted.permute_tokens(ROUNDS_PER_PERMUTATION, random)
        null_values.append(permuted.compute_spectrum(1)[0][0])
        if null_values[-1] >= observed:
            return None
    scale = np.std(null_values, ddof=1) * np.sqrt(6) / np.pi
    threshold = max(*null_values, np.mean(null_values) - scale * (np.log(error_rate) + np.euler_gamma))
    return float(threshold) if observed > threshold else None


def _cluster_components(components: Floats, significant_count: int) -> Ints:
    """Return each row's cluster in the best separated k-means partition of the leading `components`.

    All rows are in one cluster if the separation is below `MIN_SEPARATION`, as on a continuous gradient, or
    if every component is significant, which leaves the cluster count unknown.
    """
    from sklearn.cluster import KMeans

    cluster = np.zeros(len(components), np.int64)
    required_separation = MIN_SEPARATION
    for count in range(significant_count, min(significant_count + EXTRA_COMPONENTS + 1, components.shape[1])):
        points = components[:, :count]
        model = KMeans(count + 1, n_init=5, random_state=0).fit(points)
        separation = 1 - model.inertia_ / points.var(axis=0).sum() / len(points)
        if separation > required_separation:
            required_separation = separation + MIN_SEPARATION_GAIN
            is_large = np.bincount(model.labels_, minlength=count + 1) >= MIN_CLUSTER_SIZE
            cluster = model.transform(points)[:, is_large].argmin(axis=1)
    return cluster
