"""Feature families: weighted occurrences that share a template, each traced to a source triple."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from kgstore._utils.arrays import Floats, Ints, find_indices, group_by_key, sum_by_group
from kgstore._utils.hashing import Hashes, combine_hashes, hash_text
from kgstore.embedders.distances import Vectors
from kgstore.graphs.blank_components import BlankComponents
from kgstore.graphs.graphset import GraphSet

from .tokens import build_count_matrix


@dataclass(frozen=True)
class Features:
    """Weighted features before hashing to a fixed width, with one row per graph and one column per key.

    words: maps a subset of `keys` to readable descriptions.
    origins: returns the provenance table, with the columns `graph`, `column`, `triple` (a row of `graphs`),
        `weight` (before row normalisation) and `ancestor` (the term that the hierarchy supplied, if any).
    graphs: the graphs after the technique's preprocessing.
    """

    matrix: Vectors
    keys: Hashes
    words: Callable[[Hashes], list[str]]
    origins: Callable[[], pl.DataFrame] | None = None
    graphs: GraphSet | None = None


@dataclass(frozen=True)
class Family:
    """Occurrences of features with one template. A feature is the `template` with one hash in each slot.

    template: a format string that describes a feature. `{}` takes the slots' texts and `{object}` the object
        of the triple. It is hashed into the feature keys, so saved models depend on it.
    triple: per occurrence, the row of a source triple.
    """

    template: str
    triple: Ints
    slots: tuple[Hashes, ...]
    weight: Floats

    @cached_property
    def key(self) -> Hashes:
        return combine_hashes(*self.slots, hash_text(self.template))

    def sum_per_graph(self, graphs: GraphSet) -> Family:
        """Return one occurrence per graph and feature, with the summed weight."""
        # Adding the graph index keeps the result in key order, which makes key lookups several times faster.
        first_rows, group = group_by_key(self.key + graphs.graph[self.triple].astype(np.uint64))
        slots = tuple(slot[first_rows] for slot in self.slots)
        weight = sum_by_group(group, self.weight, len(first_rows))
        summed = Family(self.template, self.triple[first_rows], slots, weight)
        vars(summed)["key"] = self.key[first_rows]
        return summed

    def replace_weight(self, weight: Floats) -> Family:
        family = replace(self, weight=weight)
        vars(family)["key"] = self.key  # avoids rehashing the slots
        return family


def build_component_family(graphs: GraphSet, components: BlankComponents) -> Family:
    """Return one feature per blank node component. It changes with any parent or list order within it."""
    rows = graphs.node_triples[components.node[group_by_key(components.component)[0]]]
    return Family("the shape of some linked blank nodes", rows, (components.shape,), np.ones(len(rows)))


def build_feature_matrix(families: Sequence[Family], graphs: GraphSet, keys: Hashes) -> Vectors:
    """Return the sparse weight matrix, with one column per entry of the sorted `keys`."""
    triple, key, weight = _concatenate_families(families)
    shape = (len(graphs), len(keys))
    return build_count_matrix(graphs.graph[triple], np.searchsorted(keys, key), shape, weight)


def build_origins_table(
    families: Sequence[Family], graphs: GraphSet, keys: Hashes, ancestors: Mapping[int, str]
) -> pl.DataFrame:
    """Return the table of `Features.origins`. `ancestors` maps ancestor hashes to prefixed names."""
    triple, key, weight = _concatenate_families(families)
    inherited = _find_inherited_terms(families, graphs, np.sort(np.fromiter(ancestors, np.uint64)))
    ancestor = pl.Series(inherited).replace_strict(ancestors, default=None, return_dtype=pl.String)
    columns = {"graph": graphs.graph[triple], "column": np.searchsorted(keys, key), "triple": triple}
    return pl.DataFrame(columns | {"weight": weight, "ancestor": ancestor})


def describe_features(
    families: Sequence[Family], graphs: GraphSet, slot_texts: Mapping[int, str], keys: Hashes
) -> dict[int, str]:
    """Map each of `keys` that occurs in `families` to its description."""
    texts = {}
    for family in families:
        rows = np.flatnonzero(np.isin(family.key, keys))
        for row in rows[group_by_key(family.key[rows])[0]]:
            slots = (slot_texts.get(int(slot[row]), "") for slot in family.slots)
            object_text = slot_texts[int(graphs.terms.hashes[graphs.o[family.triple[row]]])]
            texts[int(family.key[row])] = family.template.format(*slots, object=object_text)
    return texts


def _concatenate_families(families: Sequence[Family]) -> tuple[Ints, Hashes, Floats]:
    return (
        np.concatenate([family.triple for family in families]),
        np.concatenate([family.key for family in families]),
        np.concatenate([family.weight for family in families]),
    )


def _find_inherited_terms(families: Sequence[Family], graphs: GraphSet, ancestors: Hashes) -> Hashes:
    """Return, per occurrence, the hash of the inherited ancestor in one of its slots, or 0.

    A term of the source triple, or a class of that triple's nodes, is asserted and not inherited.
    """
    hashes = graphs.terms.hashes
    nodes = graphs.nodes
    node_terms = combine_hashes(hashes[nodes.term], np.arange(len(nodes.term)))
    node_classes = combine_hashes(hashes[graphs.o[graphs.is_typing]], nodes.source[graphs.is_typing])
    asserted = np.sort(np.append(node_terms, node_classes))
    parts = [np.zeros(len(family.triple), np.uint64) for family in families]
    for family, inherited in zip(families, parts, strict=True):
        for slot in family.slots:
            rows = np.flatnonzero(find_indices(ancestors, slot) >= 0)
            term = slot[rows]
            triple = family.triple[rows]
            is_asserted = term == hashes[graphs.p[triple]]
            for node in (nodes.source[triple], nodes.target[triple]):
                is_asserted |= find_indices(asserted, combine_hashes(term, node)) >= 0
            inherited[rows[~is_asserted]] = term[~is_asserted]
    return np.concatenate(parts)
