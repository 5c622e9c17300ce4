"""Interprets the term mappings and unit conversions that a Hierarchy stores. Normalisation applies them."""

from collections import defaultdict
from contextlib import suppress
from functools import lru_cache
from typing import Any

from kgstore.rdf import vocabulary as v
from kgstore.rdf.fact_relations import (
    DEPRECATED,
    DIMENSION_VECTOR,
    EXACT_MATCH,
    IS_REPLACED_BY,
    MULTIPLIERS,
    NUMBER_PREFIX,
    OFFSETS,
    REPLACEMENTS,
)
from kgstore.rdf.units import Conversion, parse_dimension_vector
from kgstore.schema.hierarchy import Hierarchy


def merge_mapped_terms(hierarchy: Hierarchy) -> Hierarchy:
    """Return `hierarchy` with each term equivalent to its exact matches and to its replacement."""
    return _build_merged_hierarchy(hierarchy) or hierarchy


@lru_cache(4)  # called once per batch
def _build_merged_hierarchy(hierarchy: Hierarchy) -> Hierarchy | None:
    pairs = []
    successors = defaultdict(set)
    deprecated = {s for s, p, _ in hierarchy.statements if p == DEPRECATED}
    for s, p, o in hierarchy.statements:
        if p == EXACT_MATCH:
            pairs.append((s, o))
        # dcterms:isReplacedBy also links the editions of a document, which are distinct individuals.
        elif p in REPLACEMENTS and (
            p != IS_REPLACED_BY or s in deprecated or s in hierarchy.classes or s in hierarchy.properties
        ):
            successors[s].add(o)
    # Merging a term that was split would also merge its successors.
    pairs += [(term, min(others)) for term, others in successors.items() if len(others) == 1]
    return hierarchy.with_statements((s, v.SAME_AS, o) for s, o in pairs) if pairs else None


@lru_cache(4)
def read_unit_conversions(hierarchy: Hierarchy) -> dict[str, Conversion]:
    """Return the conversion of each unit that has a nonzero `qudt:conversionMultiplier`."""
    multipliers: dict[str, Any] = {}
    offsets: dict[str, Any] = {}
    dimensions = {}
    for s, p, o in hierarchy.statements:
        if p == DIMENSION_VECTOR:
            dimensions[s] = parse_dimension_vector(o)
        elif p in MULTIPLIERS or p in OFFSETS:
            with suppress(ValueError):
                (offsets if p in OFFSETS else multipliers)[s] = float(o.removeprefix(NUMBER_PREFIX))
    # QUDT adds the offset first, and gives a multiplier of 0 to a unit that has no conversion.
    return {
        unit: Conversion(multiplier, offsets.get(unit, 0) * multiplier, dimensions.get(unit, ""))
        for unit, multiplier in multipliers.items()
        if multiplier
    }
