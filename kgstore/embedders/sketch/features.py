"""Extracts the identity and profile features of schema-sketch. See docs/techniques/schema-sketch.md."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from kgstore._utils.arrays import Floats, Ints, group_by_key
from kgstore._utils.hashing import Hashes, combine_hashes, hash_multisets
from kgstore.embedders.features.expansion import Ancestors, Expansion, TypeSignatures
from kgstore.embedders.features.families import Family, build_component_family
from kgstore.embedders.features.position_bins import compute_position_bins
from kgstore.errors import format_list
from kgstore.graphs.blank_components import find_blank_components
from kgstore.graphs.graphset import GraphSet

from .value_bins import compute_value_bins

# An individual occurs in several triples, so its single mention weighs more than one triple.
MENTION_WEIGHT = 2.0
MAX_LINKS_SHOWN = 6


class SketchFeatures:
    """The feature extractor for graphs whose equivalent terms are already canonicalised."""

    def __init__(self, graphs: GraphSet, ancestor_limit: int, *, legacy_literals: bool = False) -> None:
        self.graphs = graphs
        terms = graphs.terms
        self.ancestors = Ancestors(graphs, ancestor_limit)
        self._bins = compute_value_bins(terms.text, legacy_literals=legacy_literals)
        ancestor_entries = (self.ancestors.term, self.ancestors.key, np.ones(len(self.ancestors.key)))
        bin_entries = [(bins.term, bins.key, bins.weight) for bins in self._bins]
        self._position_bins = None if legacy_literals else compute_position_bins(terms.text)
        if self._position_bins:
            bin_entries.append(self._position_bins)
        self._expansion = Expansion.from_entries([ancestor_entries, *bin_entries], len(terms))
        # Free text and names are mostly unique, so they identify a graph and do not characterise its kind.
        is_signature_term = terms.is_built_in | terms.text.str.contains('"^^<', literal=True).to_numpy()
        is_signature_term[self.ancestors.term] = True
        self._signatures = TypeSignatures(graphs, is_signature_term, self._expansion)
        self._predicate = terms.hashes[graphs.p]

    def extract_identity(self) -> Iterator[Family]:
        """Yield the features that identify a graph: its mentions and its triples."""
        yield from self._extract_mentions()
        yield from self._extract_triples()

    def extract_blank_nodes(self) -> Iterator[Family]:
        """Yield features for which triples share a blank node, which the triple features do not encode."""
        graphs = self.graphs
        if (components := find_blank_components(graphs, graphs.node_labels)) is None:
            return
        rows = graphs.node_triples[components.node]
        signature = self._signatures.node_keys[components.node]
        yield Family("the triples of one {}", rows, (signature, components.local_hash), np.ones(len(rows)))
        yield build_component_family(graphs, components)

    def extract_profile(self, two_hops: bool) -> Iterator[Family]:
        """Yield the link type features, which ignore the names of individuals."""
        graphs = self.graphs
        signatures = self._signatures
        predicate = self._predicate
        subject = signatures.node_keys[graphs.nodes.source]
        object_ = signatures.node_keys[graphs.nodes.target]
        if two_hops:
            neighbourhood = self._neighbourhood_hash[graphs.nodes.target]
            rows: Ints = np.flatnonzero(neighbourhood)
            path_slots = (subject[rows], predicate[rows], neighbourhood[rows])
            yield self._build_log_counts("some {} {} something with {}", rows, path_slots, np.ones(len(rows)))

        # Expand each link type once, and not each link.
        links, link_type = group_by_key(
            combine_hashes(subject, predicate, object_, graphs.graph.astype(np.uint64))
        )
        count = np.bincount(link_type, minlength=len(links))
        link, key, weight = signatures.expansion.expand(signatures.node_indices[graphs.nodes.target[links]])
        rows = links[link]
        weight = count[link] * weight
        yield self._build_log_counts("some {} {} {}", rows, (subject[rows], predicate[rows], key), weight)

        # A literal is informative only with its subject's class. A class or concept is informative alone.
        is_resource = ~graphs.terms.is_value[graphs.o[rows]]
        rows = rows[is_resource]
        slots = (predicate[rows], key[is_resource])
        yield self._build_log_counts("anything {} {}", rows, slots, weight[is_resource])

        link, key, weight = self._expansion.expand(graphs.p[links])
        rows = np.append(links, links[link])
        predicates = np.append(predicate[links], key)
        yield self._build_log_counts("uses {}", rows, (predicates,), np.append(count, count[link] * weight))

    def describe_slots(self) -> dict[int, str]:
        """Map every hash that can occur in a slot to its text."""
        graphs = self.graphs
        node_keys = self._signatures.node_keys.tolist()
        texts = self._signatures.describe_keys() | self.ancestors.describe_keys()
        for bins in self._bins:
            texts |= bins.describe_keys()
        if self._position_bins:
            term_ids, cells, _ = self._position_bins
            for cell, term_hash in zip(cells.tolist(), graphs.terms.hashes[term_ids].tolist(), strict=True):
                texts[cell] = f"the area of {texts[term_hash]}"
        for label, signature in zip(graphs.node_labels.tolist(), node_keys, strict=True):
            texts.setdefault(label, texts[signature])

        keys, first_nodes = np.unique(self._neighbourhood_hash, return_index=True)
        starts = np.searchsorted(graphs.nodes.source, first_nodes, "left")
        stops = np.searchsorted(graphs.nodes.source, first_nodes, "right")
        for key, start, stop in zip(keys.tolist(), starts, stops, strict=True):
            links = zip(self._predicate[start:stop].tolist(), graphs.nodes.target[start:stop], strict=True)
            link_texts = sorted(f"{texts[predicate]} {texts[node_keys[node]]}" for predicate, node in links)
            texts[key] = f"{{{format_list(link_texts, MAX_LINKS_SHOWN)}}}"
        return texts

    def _extract_mentions(self) -> Iterator[Family]:
        """Yield the entities of a graph, which are its nodes except classes and literals."""
        graphs = self.graphs
        nodes = graphs.nodes
        is_entity = ~graphs.terms.is_value[nodes.term]
        is_entity[nodes.target[graphs.is_typing]] = False
        entities = np.flatnonzero(is_entity)
        rows = graphs.node_triples[entities]
        yield Family("mentions {}", rows, (graphs.node_labels[entities],), np.full(len(rows), MENTION_WEIGHT))
        entity, key, weight = self._expansion.expand(nodes.term[entities])
        yield Family("mentions {}", rows[entity], (key,), MENTION_WEIGHT * weight)

    def _extract_triples(self) -> Iterator[Family]:
        """Yield each triple, and its variants with one term expanded."""
        graphs = self.graphs
        labels = graphs.node_labels
        expansion = self._expansion
        triple = (labels[graphs.nodes.source], self._predicate, labels[graphs.nodes.target])
        # Changing the predicate changes all variants of a triple, so its expansion gets their joint norm.
        joint_norm = np.sqrt(1 + expansion.squared_norms[graphs.s] + expansion.squared_norms[graphs.o])
        weight = np.where(self.ancestors.is_related[graphs.p], joint_norm, 1)
        yield Family("{} {} {}", np.arange(len(graphs.p)), triple, weight)
        for expanded_index, terms in enumerate((graphs.s, graphs.p, graphs.o)):
            rows, key, weight = expansion.expand(terms)
            slots = tuple(key if index == expanded_index else slot[rows] for index, slot in enumerate(triple))
            yield Family("{} {} {}", rows, slots, weight * joint_norm[rows] if terms is graphs.p else weight)

    def _build_log_counts(
        self, template: str, rows: Ints, slots: tuple[Hashes, ...], counts: Floats
    ) -> Family:
        """Return a family whose weights are log1p of the summed `counts` per graph and feature."""
        family = Family(template, rows, slots, counts).sum_per_graph(self.graphs)
        return family.replace_weight(np.log1p(family.weight))

    @cached_property
    def _neighbourhood_hash(self) -> Hashes:
        """Per node, a hash of its outgoing links and their objects' signatures; 0 if it has none."""
        nodes = self.graphs.nodes
        links = combine_hashes(self._predicate, self._signatures.node_keys[nodes.target])
        return hash_multisets(links, nodes.source, len(nodes.term))
