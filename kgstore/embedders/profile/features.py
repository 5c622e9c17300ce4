"""Extracts the term, word, link and subtree features of schema-profile.

Each extractor yields (weight, family) pairs. Within a family, an occurrence's weight is a count, which is
fractional for an ancestor. docs/techniques/schema-profile.md explains how the weights were chosen.
"""

from collections.abc import Iterator

import numpy as np

from kgstore._utils.arrays import Floats, Ints, group_by_key
from kgstore._utils.hashing import Hashes, combine_hashes, hash_multisets
from kgstore.embedders.features.families import Family, build_component_family
from kgstore.graphs.blank_components import find_blank_components

from .roles import Roles

WeightedFamilies = Iterator[tuple[float, Family]]

SUBTREE_ROUNDS = 4
MIN_TEXT_WORDS = 5
# State features distinguish several nodes of one kind. For a single node, its link features suffice.
SINGLE_STATE_COUNT = 0.05


def extract_mentions(roles: Roles) -> WeightedFamilies:
    """Yield the classes, concepts, recurring names and strings of each graph, with their ancestors."""
    graphs = roles.graphs
    nodes = graphs.nodes
    count = np.bincount(nodes.target, roles.object_counts, len(nodes.term))
    count = np.where(count > 0, count, roles.is_concept | roles.is_name)  # a subject-only node counts once
    mentioned = np.flatnonzero(count)
    node, key, weight = roles.expand_with_ancestors(nodes.term[mentioned])
    rows = graphs.node_triples[mentioned[node]]
    yield 1.2, Family("mentions {}", rows, (key,), count[mentioned[node]] * weight**2)


def extract_words(roles: Roles) -> WeightedFamilies:
    """Yield the words of strings, and of the names of classes that are absent from the hierarchy."""
    graphs = roles.graphs
    rows = np.flatnonzero(graphs.is_typing | roles.values.is_text[graphs.o])
    rows = rows[~roles.is_ordered[graphs.o[rows]]]
    if not len(rows):
        return
    first_indices, group = group_by_key(graphs.nodes.target[rows])
    first_rows = rows[first_indices]
    is_class = graphs.is_typing[first_rows]
    # A string that never recurs may be free text, whose words count fully, a short name, or a serial number.
    length_factor = np.minimum(roles.words.counts[graphs.o[rows]] / MIN_TEXT_WORDS, 1) ** 1.5
    for template, expansion, counts in (
        ('the word "{}"', roles.words.expansion, np.where(roles.is_identifier[rows], length_factor, 1)),
        ('the digits "{}"', roles.words.numerals, roles.object_counts[rows]),
    ):
        text, key, weight = expansion.expand(graphs.o[first_rows])
        # The mentions already count a string's repetitions, so its words do not count them again.
        count = np.minimum(np.bincount(group, counts, len(first_rows)), np.where(is_class, np.inf, 1))
        yield 2.0, Family(template, first_rows[text], (key,), count[text] * weight**2)


def extract_exact_numbers(roles: Roles) -> WeightedFamilies:
    """Yield each number, and each date's year, without its predicate, so that they match across schemas."""
    graphs = roles.graphs
    rows = np.flatnonzero(~np.isnan(roles.values.value)[graphs.o])
    value = roles.values.value[graphs.o[rows]]
    is_time = roles.values.is_time[graphs.o[rows]]
    days = np.clip(np.floor(value[is_time]), -(2**40), 2**40).astype(np.int64)
    value[is_time] = days.astype("datetime64[D]").astype("datetime64[Y]").astype(np.int64) + 1970
    slots = ((value + 0.0).view(np.uint64),)
    yield 0.4, Family("the number or year of {object}", rows, slots, np.ones(len(rows)))


def extract_links(roles: Roles) -> WeightedFamilies:
    """Yield each predicate with its objects and with the type signatures of its subjects."""
    graphs = roles.graphs
    signatures = roles.signatures
    predicate = graphs.terms.hashes[graphs.p]
    target = graphs.nodes.target
    subject = signatures.node_keys[graphs.nodes.source]
    object_ = signatures.node_keys[target]
    link_rows = np.flatnonzero(~graphs.is_typing)
    # Expand each link type once, and not each link.
    type_rows, type_counts = _count_distinct_rows(roles, link_rows, subject, predicate, object_)

    index, key, weight = signatures.expansion.expand(signatures.node_indices[target[type_rows]])
    # Names and non-recurring strings are not part of a type signature, so they are added separately.
    named = link_rows[(roles.object_counts[link_rows] > 0) & ~roles.is_concept[target[link_rows]]]
    rows = np.append(type_rows[index], named)
    key = np.append(key, graphs.terms.hashes[graphs.o[named]])
    count = np.append(type_counts[index] * weight**2, roles.object_counts[named])
    yield 0.5, Family("anything {} {}", rows, (predicate[rows], key), count)
    yield 0.3, Family("some {} {} {}", rows, (subject[rows], predicate[rows], key), count)

    endpoints = tuple(np.sort([subject[type_rows], object_[type_rows]], axis=0))
    yield 0.2, Family("a link between {} and {}", type_rows, endpoints, type_counts)

    index, key, weight = roles.expand_with_ancestors(graphs.p[type_rows])
    yield 1.0, Family("uses {}", type_rows[index], (key,), type_counts[index] * weight**2)

    hierarchy_rows = link_rows[roles.is_ordered[graphs.p[link_rows]]]
    label = roles.labels[target]
    type_rows, type_counts = _count_distinct_rows(roles, hierarchy_rows, predicate, label)
    index, key, weight = roles.expand_with_ancestors(graphs.p[type_rows])
    rows = type_rows[index]
    yield 0.5, Family("a kind of {} link to {}", rows, (key, label[rows]), type_counts[index] * weight**2)


def extract_subtrees(roles: Roles) -> WeightedFamilies:
    """Yield Weisfeiler-Lehman subtrees over type signatures, following outgoing and incoming links."""
    graphs = roles.graphs
    nodes = graphs.nodes
    signature = roles.signatures.node_keys
    rows = np.flatnonzero(~graphs.is_typing)
    source = nodes.source[rows]
    target = nodes.target[rows]
    predicate = graphs.terms.hashes[graphs.p[rows]]
    is_linked = np.bincount(np.append(source, target), minlength=len(signature)) > 0
    roots = np.flatnonzero(is_linked & ~graphs.terms.is_value[nodes.term])
    labels = signature
    for depth in range(1, SUBTREE_ROUNDS + 1):
        outgoing = hash_multisets(combine_hashes(predicate, labels[target]), source, len(labels))
        incoming = hash_multisets(combine_hashes(predicate, labels[source]), target, len(labels))
        labels = combine_hashes(labels, outgoing, incoming)
        template = f"the surroundings of some {{}}, to depth {depth}"
        slots = (signature[roots], labels[roots])
        yield 0.15, Family(template, graphs.node_triples[roots], slots, np.ones(len(roots)))


def extract_states(roles: Roles) -> WeightedFamilies:
    """Yield the names and categories that co-occur on one node, such as a door and its open state."""
    graphs = roles.graphs
    nodes = graphs.nodes
    count = np.where(roles.is_one_of_many, 1, SINGLE_STATE_COUNT)
    anchored = np.flatnonzero(roles.contexts.joint_hash)
    slots = (roles.signatures.node_keys[anchored], roles.contexts.joint_hash[anchored])
    yield 2.0, Family("the combined links of some {}", graphs.node_triples[anchored], slots, count[anchored])

    is_known = roles.is_name | roles.is_concept
    rows = np.flatnonzero(roles.is_name[nodes.source] & is_known[nodes.target] & ~graphs.is_typing)
    link, predicate, weight = roles.expand_with_ancestors(graphs.p[rows])
    rows = rows[link]
    hashes = graphs.terms.hashes
    triple = (hashes[graphs.s[rows]], predicate, hashes[graphs.o[rows]])
    yield 2.0, Family("{} {} {}", rows, triple, count[nodes.source[rows]] * weight**2)


def extract_blank_nodes(roles: Roles) -> WeightedFamilies:
    """Yield the exact shape of each blank node component, to detect any change of parent or list order."""
    graphs = roles.graphs
    term = graphs.nodes.term
    is_value = graphs.terms.is_value & ~roles.is_random
    labels = np.where(is_value[term], graphs.terms.hashes[term], roles.labels)
    if components := find_blank_components(graphs, labels):
        yield 0.15, build_component_family(graphs, components)


def _count_distinct_rows(roles: Roles, rows: Ints, *columns: Hashes) -> tuple[Ints, Floats]:
    """Group `rows` by graph and by the values of `columns`. Return one row and the size of each group."""
    graph = roles.graphs.graph[rows].astype(np.uint64)
    first_indices, group = group_by_key(combine_hashes(graph, *(column[rows] for column in columns)))
    return rows[first_indices], np.bincount(group, minlength=len(first_indices)).astype(np.float64)
