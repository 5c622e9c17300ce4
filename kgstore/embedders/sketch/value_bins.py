"""Bins numbers and dates on fixed scales at several resolutions, for schema-sketch."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from kgstore._utils.arrays import Floats, Ints
from kgstore._utils.formatting import format_number
from kgstore._utils.hashing import Hashes, combine_hashes, hash_text
from kgstore.embedders.features import bins
from kgstore.rdf import literals

# Numbers are compared by ratio, except below about this magnitude, where the scale is linear.
LINEAR_THRESHOLD = 1e-3
# In SI base units, ordinary quantities can be tiny, and the offset of kelvin requires a finer resolution.
QUANTITY_THRESHOLD = 1e-30
_QUANTITY_SPACINGS = (4, 1 / 2, 1 / 16, 1 / 128, 1 / 1024)
_MAX_POSITION = 700  # sinh overflows beyond it


@dataclass(frozen=True)
class Scale:
    """`position` maps a literal to the scale, and `spacings` holds the bin width of each resolution."""

    datatypes: tuple[str, ...]
    position: pl.Expr
    spacings: tuple[float, ...]
    describe: Callable[[float, float], str]


def _describe_number_range(start: float, stop: float, threshold: float = LINEAR_THRESHOLD) -> str:
    ends = np.clip([start, stop], -_MAX_POSITION, _MAX_POSITION)
    low, high = (format_number(math.sinh(end) * threshold, digits=4) for end in ends)
    return f"a number from {low} to {high}"


def _describe_date_range(start: float, stop: float) -> str:
    low, high = (np.datetime64(int(days), "D") for days in (start, stop))
    return f"a date from {low} to {high}"


def _build_scales(legacy_literals: bool) -> list[Scale]:
    number_position = (literals.parse_number() / LINEAR_THRESHOLD).arcsinh()
    quantity_position = (literals.parse_number() / QUANTITY_THRESHOLD).arcsinh()
    describe_quantity = partial(_describe_number_range, threshold=QUANTITY_THRESHOLD)
    date_position = literals.parse_days(legacy=legacy_literals)
    return [
        Scale(literals.NUMBER_TYPES, number_position, (4, 1 / 2, 1 / 16, 1 / 128), _describe_number_range),
        Scale(literals.DATE_TYPES, date_position, (36_500, 3650, 365, 30, 2), _describe_date_range),
        Scale((literals.QUANTITY,), quantity_position, _QUANTITY_SPACINGS, describe_quantity),
    ]


@dataclass(frozen=True)
class ValueBins:
    """The lower or the upper soft bin of each value, at one resolution."""

    scale: Scale
    spacing: float
    term: Ints
    bin: Floats
    weight: Floats

    @property
    def key(self) -> Hashes:
        return combine_hashes(bins.encode_bins(self.bin), hash_text(self.scale.datatypes[0], self.spacing))

    def describe_keys(self) -> dict[int, str]:
        """Map each key to a description of its value range."""
        return {
            key: self.scale.describe((number - 1) * self.spacing, (number + 1) * self.spacing)
            for key, number in dict(zip(self.key.tolist(), self.bin.tolist(), strict=True)).items()
        }


def compute_value_bins(terms: pl.Series, *, legacy_literals: bool) -> list[ValueBins]:
    """Return the bins of the terms that are numbers or dates."""
    parts = literals.split_literals(terms)
    value_bins = []
    for scale in _build_scales(legacy_literals):
        values = parts.filter(pl.col("datatype").is_in(scale.datatypes))
        if values.is_empty():
            continue
        values = values.select("term", position=scale.position).filter(pl.col("position").is_finite())
        term_ids = values["term"].to_numpy()
        position = values["position"].to_numpy()
        value_bins += [
            ValueBins(scale, spacing, term_ids, number, weight / np.sqrt(len(scale.spacings)))
            for spacing in scale.spacings
            for number, weight in bins.compute_soft_bins(position / spacing)
        ]
    return value_bins
