"""Assigns each term and node its role in schema-profile: concept, name, category or value."""

from functools import cached_property

import numpy as np

from kgstore._utils.arrays import Bools, Floats, Ints, find_indices
from kgstore._utils.hashing import Hashes
from kgstore.embedders.features.expansion import Ancestors, Entries, Expansion, TypeSignatures
from kgstore.embedders.features.text import RANDOM_IDENTIFIER_PATTERN
from kgstore.graphs.graphset import GraphSet
from kgstore.rdf.literals import parse_literal_values

from .contexts import Contexts
from .term_statistics import TermGroups
from .words import Words

ANCESTOR_DECAY = 0.6
IDENTIFIER_WEIGHT = 0.1
# An attribute's number or date that is typed as a string counts mainly by its value, not its lexical form.
LEXICAL_FORM_WEIGHT = 0.15


class Roles:
    """The node roles of graphs whose equivalent terms are already canonicalised.

    is_concept: per node, whether it is a class, a term of the hierarchy or a category (a recurring string).
        Such a node is its own type signature.
    is_name: per node, whether it is an individual whose name recurs, or an IRI without triples of its own
        under a predicate whose fitted objects all recurred.
    is_random: per term, whether it is a random identifier, such as a UUID string, that does not recur.
    """

    def __init__(
        self, graphs: GraphSet, ancestor_limit: int, term_groups: TermGroups, *, legacy_literals: bool
    ) -> None:
        self.graphs = graphs
        terms = graphs.terms
        hierarchy = graphs.hierarchy
        self.ancestors = Ancestors(graphs, ancestor_limit)
        self.values = parse_literal_values(terms.text, legacy=legacy_literals)
        self.is_ordered = terms.flag_iris(hierarchy.ordered_terms)
        self._expansion = _build_ancestor_expansion(self.ancestors, len(terms))
        self._is_in_group = {
            name: find_indices(hashes, terms.hashes) >= 0 for name, hashes in term_groups.items()
        }

        is_recurring = self._is_in_group["recurring"]
        self._is_legacy = legacy_literals
        self.is_random = np.zeros(len(terms), bool)
        if not legacy_literals:
            is_random = terms.text.str.contains(rf'^"\{{?{RANDOM_IDENTIFIER_PATTERN}\}}?"').to_numpy()
            self.is_random = is_random & ~is_recurring & np.isnan(self.values.value)
        is_category = is_recurring & self.values.is_text & np.isnan(self.values.value)
        is_declared = (
            terms.flag_iris(hierarchy.classes) | terms.flag_iris(hierarchy.properties) | terms.is_built_in
        )
        self.signatures = TypeSignatures(graphs, self.is_ordered | is_declared | is_category, self._expansion)
        self.is_concept = self.signatures.node_keys == terms.hashes[graphs.nodes.term]
        is_new_category = np.zeros(len(self.is_concept), bool)
        is_new_category[graphs.nodes.target[self._is_in_group["categorical"][graphs.p]]] = True
        is_new_category[graphs.nodes.source] = False
        can_be_name = ~(terms.is_value | terms.is_blank)[graphs.nodes.term] & ~self.is_concept
        self.is_name = can_be_name & (is_recurring[graphs.nodes.term] | is_new_category)

    @cached_property
    def labels(self) -> Hashes:
        """Per node, the hash of its recurring name, or else of its type signature."""
        names = self.graphs.terms.hashes[self.graphs.nodes.term]
        return np.where(self.is_name, names, self.signatures.node_keys)

    @cached_property
    def object_counts(self) -> Floats:
        """Per triple, the fractional count of its object as a term: 0 for a unique name or a number."""
        graphs = self.graphs
        is_text = (self.values.is_text & ~self.is_random)[graphs.o]
        is_counted = (self.is_concept | self.is_name)[graphs.nodes.target] | is_text
        has_value = ~np.isnan(self.values.value)[graphs.o]
        is_numeric_string = is_text & has_value & self._is_in_group["attributes"][graphs.p]
        weight = np.select(
            [self.is_identifier, is_numeric_string], [IDENTIFIER_WEIGHT, LEXICAL_FORM_WEIGHT], 1
        )
        return is_counted * weight**2

    @cached_property
    def contexts(self) -> Contexts:
        graphs = self.graphs
        is_known = self.is_concept | self.is_name
        has_code = self._is_in_group["codes"][graphs.p] & graphs.terms.is_value[graphs.o]
        return Contexts(
            graphs,
            self.signatures.node_keys,
            is_known,
            has_code,
            self.is_one_of_many,
            follows_blank_nodes=not self._is_legacy,
        )

    @cached_property
    def is_one_of_many(self) -> Bools:
        """Per node, whether it is the subject of a predicate that usually has several subjects per graph."""
        graphs = self.graphs
        flags = np.zeros(len(graphs.nodes.term), bool)
        flags[graphs.nodes.source[self._is_in_group["repeated"][graphs.p] & ~graphs.is_typing]] = True
        return flags

    @cached_property
    def is_identifier(self) -> Bools:
        """Per triple, whether its object is a string under a predicate whose strings rarely recur."""
        return self.values.is_text[self.graphs.o] & self._is_in_group["identifiers"][self.graphs.p]

    @cached_property
    def words(self) -> Words:
        """The words of the strings, and of the names of classes that are absent from the hierarchy."""
        graphs = self.graphs
        terms = graphs.terms
        is_class = np.zeros(len(terms), bool)
        is_class[graphs.o[graphs.is_typing]] = True
        is_class &= ~(self.is_ordered | terms.is_blank | terms.is_value)
        is_boolean = terms.text.str.ends_with("#boolean>").to_numpy()
        return Words(terms, self.values.is_text & ~is_boolean, is_class, normalize=not self._is_legacy)

    def expand_with_ancestors(self, terms: Ints) -> Entries:
        """Return each term and its ancestors, as an index into `terms`, a hash and a weight."""
        index, key, weight = self._expansion.expand(terms)
        return (
            np.append(np.arange(len(terms)), index),
            np.append(self.graphs.terms.hashes[terms], key),
            np.append(np.ones(len(terms)), weight),
        )

    def describe_slots(self) -> dict[int, str]:
        """Map every hash that a feature template displays to its text."""
        return self.signatures.describe_keys() | self.ancestors.describe_keys() | self.words.describe_keys()


def _build_ancestor_expansion(ancestors: Ancestors, term_count: int) -> Expansion:
    """Weight ancestors by exponential decay with distance, normalised to the term's own norm of 1."""
    weight = ANCESTOR_DECAY**ancestors.steps
    weight /= np.sqrt(np.bincount(ancestors.term, weight**2, term_count)[ancestors.term])
    return Expansion.from_entries([(ancestors.term, ancestors.key, weight)], term_count)
