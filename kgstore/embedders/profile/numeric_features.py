"""Extracts the number, time and position features of schema-profile, each qualified by its contexts."""

from collections.abc import Iterator, Sequence

import numpy as np

from kgstore._utils.arrays import Bools, Floats, find_indices, group_by_key, sum_by_group
from kgstore._utils.hashing import combine_hashes
from kgstore.embedders.features.bins import compute_soft_bins, encode_bins
from kgstore.embedders.features.expansion import Expansion
from kgstore.embedders.features.families import Family
from kgstore.embedders.features.position_bins import compute_position_bins

from .features import WeightedFamilies
from .roles import Roles
from .scales import ScaledValues, Scales, fit_scales

# Nearly every record has a timestamp, which is less informative about similarity than its other values.
TIME_WEIGHT = 0.15
OUTLIER_WEIGHT = 1.5
POSITION_WEIGHT = 1.2


class Measurements:
    """One row per number or time and per context. Equal rows within a graph are merged."""

    def __init__(self, roles: Roles) -> None:
        self._roles = roles
        graphs = roles.graphs
        values = roles.values
        hashes = graphs.terms.hashes
        rows = np.flatnonzero(~np.isnan(values.value)[graphs.o])
        index, context, weight = roles.contexts.expansion.expand(graphs.nodes.source[rows])
        rows = rows[index]
        graph = graphs.graph[rows].astype(np.uint64)
        first_indices, group = group_by_key(
            combine_hashes(graph, context, hashes[graphs.p[rows]], hashes[graphs.o[rows]])
        )
        self._triple = rows[first_indices]
        self._context = context[first_indices]
        self._count = sum_by_group(group, weight**2, len(first_indices))

        term = graphs.o[self._triple]
        self._predicate = hashes[graphs.p[self._triple]]
        self.value = values.value[term]
        self.is_time = values.is_time[term]
        self.predicate_scale = combine_hashes(self._predicate, self.is_time.astype(np.uint64))
        self.context_scale = combine_hashes(self.predicate_scale, self._context)

    def separate_times_from_numbers(self, scales: Scales) -> None:
        """Give numbers and times separate feature keys if the predicate has a fitted scale of the other kind.

        Otherwise a date and a number share bins, and one graph counts twice in their document frequency.
        """
        other_scale = combine_hashes(self._predicate, (~self.is_time).astype(np.uint64))
        is_mixed = find_indices(scales["key"], other_scale) >= 0
        self._context = np.where(is_mixed, self.context_scale, self._context)

    def extract_bins(self, scales: Scales) -> WeightedFamilies:
        """Yield soft bins at several resolutions: on the predicate's scale, and by rank in each context."""
        by_context = ScaledValues(scales, self.context_scale, self.value)
        position = ScaledValues(scales, self.predicate_scale, self.value).standardize()
        rank = by_context.compute_rank()
        for mask, weight in ((~self.is_time, 1.0), (self.is_time, TIME_WEIGHT)):
            if not mask.any():
                continue
            is_ranked = mask & by_context.has_distribution
            # Two staggered sets of the widest bins make the effect of a step independent of its position.
            yield 0.7 * weight, self._build_bin_family("roughly", mask, position)
            yield 0.7 * weight, self._build_bin_family("about", mask, position + 0.5)
            yield 0.5 * weight, self._build_bin_family("near", mask, position * 4)
            yield 0.2 * weight, self._build_bin_family("very near", mask, position * 16)
            yield 0.35 * weight, self._build_bin_family("ranked roughly as", is_ranked, rank * 2)
            yield 0.15 * weight, self._build_bin_family("ranked as", is_ranked, rank * 8)
            slots = (self._predicate[mask], self._context[mask], (self.value[mask] + 0.0).view(np.uint64))
            yield 0.1 * weight, Family("{} exactly {object}", self._triple[mask], slots, self._count[mask])
        yield from _extract_positions(self._roles)

    def extract_outliers(self, scales: Scales) -> Iterator[Family]:
        """Yield the values far outside their context's range, weighted by their distance from it."""
        scaled = ScaledValues(scales, self.context_scale, self.value)
        excess = scaled.compute_excess()
        mask = (excess != 0) & scaled.has_distribution
        slots = (self._predicate[mask], self._context[mask], (excess[mask] > 0).astype(np.uint64))
        weight = OUTLIER_WEIGHT * np.where(self.is_time[mask], TIME_WEIGHT, 1) * np.abs(excess[mask])
        yield Family("{} {object}, far outside its range", self._triple[mask], slots, weight)

    def _build_bin_family(self, resolution_label: str, mask: Bools, position: Floats) -> Family:
        soft_bins = compute_soft_bins(position[mask])
        bins, weight = (np.concatenate(column) for column in zip(*soft_bins, strict=True))
        is_nonzero = weight > 1e-9
        rows = np.tile(np.flatnonzero(mask), len(soft_bins))[is_nonzero]
        slots = (self._predicate[rows], self._context[rows], encode_bins(bins[is_nonzero]))
        count = self._count[rows] * weight[is_nonzero] ** 2
        return Family(f"{{}} {resolution_label} {{object}}", self._triple[rows], slots, count)


def _extract_positions(roles: Roles) -> WeightedFamilies:
    """Yield the grid cells around each geometry. A model that reads geometries as text has none."""
    graphs = roles.graphs
    terms = graphs.terms
    is_geometry = terms.is_value & ~roles.values.is_text & np.isnan(roles.values.value)
    if not is_geometry.any() or (entries := compute_position_bins(terms.text)) is None:
        return
    rows = np.flatnonzero(is_geometry[graphs.o])
    predicate = terms.hashes[graphs.p[rows]]
    index, cell, weight = Expansion.from_entries([entries], len(terms)).expand(graphs.o[rows])
    yield (
        POSITION_WEIGHT,
        Family("{} in the area of {object}", rows[index], (predicate[index], cell), weight**2),
    )
    slots = (predicate, terms.hashes[graphs.o[rows]])
    yield 0.1, Family("{} the geometry {object}", rows, slots, np.ones(len(rows)))


def fit_measurement_scales(batches: Sequence[Measurements]) -> Scales:
    """Fit one scale per predicate, and one per predicate and context."""
    columns = [
        (key, measurements.value, measurements.is_time)
        for measurements in batches
        for key in (measurements.predicate_scale, measurements.context_scale)
    ]
    return fit_scales(*(np.concatenate(column) for column in zip(*columns, strict=True)))
