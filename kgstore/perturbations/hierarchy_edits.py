"""The perturbations `schema`, `property` and `class-distance`, which replace terms along the hierarchy.

For `schema` and `property`, Python chooses which individuals or triples each step changes, and loads the
part of the hierarchy that the graph needs into `GRAPH kg:schema`. The update finds the parents there.
"""

from abc import abstractmethod
from collections import defaultdict
from functools import cached_property
from typing import ClassVar

import numpy as np
import polars as pl

from kgstore._utils.arrays import Bools, Ints
from kgstore._utils.hashing import combine_hashes, hash_each
from kgstore.rdf import vocabulary as v
from kgstore.rdf.ntriples import SPO
from kgstore.rdf.templates import fill_values

from .base import Perturbation, choose_parent

# Enough to find a distant term in any hierarchy, without computing all distances in a very large one.
MAX_CANDIDATE_TERMS = 2000


class SchemaPerturbation(Perturbation):
    instances_only = True

    def sample_unused_terms(self, terms: frozenset[str]) -> list[str]:
        """Return a seeded sample of the `terms` that the graph does not use, even under an equivalent IRI."""
        ordered = sorted(terms)
        sample = (ordered[index] for index in self.shuffle(hash_each(ordered))[:MAX_CANDIDATE_TERMS])
        canonical = self.graph.hierarchy.canonical
        used = {canonical(iri) for iri in self.graph.terms.get_iris(np.arange(len(self.graph.terms)))}
        return [term for term in dict.fromkeys(map(canonical, sample)) if term not in used and term in terms]

    def find_domain_typings(self) -> Bools:
        """Return, for each triple, whether it types an individual by a named class outside RDF(S) and OWL."""
        terms = self.graph.terms
        return self.graph.is_typing & ~(terms.is_built_in | terms.is_value | terms.is_blank)[self.graph.o]


class Generalisation(SchemaPerturbation):
    """Replaces terms by a direct parent. The control uses a distant term in place of each new parent.

    An edit is a list of rows for the update's VALUES block. It covers all triples that differ only in the
    replaced term, so that no later edit reverts an earlier one.
    """

    has_control = True
    relation: ClassVar[str]
    columns: ClassVar[list[str]]
    """The triple columns that a row specifies."""
    template: ClassVar[str]
    control_template: ClassVar[str]

    @abstractmethod
    def find_replaced_terms(self) -> Ints:
        """Return the ids of the replaced terms, one per triple."""

    @abstractmethod
    def get_hierarchy_terms(self) -> frozenset[str]:
        """Return the hierarchy's terms of the replaced kind: its classes or its properties."""

    def build_setup_update(self) -> str:
        rows = [f"<{term}> <{self.relation}> <{parent}>" for term, parent in self._parents.items()]
        rows += [f"<{parent}> kg:standIn <{other}>" for parent, other in self._choose_substitutes().items()]
        return fill_values("steps/load-schema.ru", rows)

    def update(self, start: int, stop: int) -> str:
        return fill_values(self.template, self._get_rows(start, stop))

    def build_control_update(self, start: int, stop: int) -> str:
        return fill_values(self.control_template, self._get_rows(start, stop))

    def patterns(self, start: int, stop: int) -> list[pl.DataFrame]:
        rows = pl.Series(self._get_rows(start, stop))
        return [rows.str.splitn(" ", len(self.columns)).struct.rename_fields(self.columns).struct.unnest()]

    def _get_rows(self, start: int, stop: int) -> list[str]:
        return [row for edit in self.edits[start:stop] for row in edit]

    @cached_property
    def _parents(self) -> dict[str, str]:
        """One direct parent for each replaced term."""
        terms = sorted(self.graph.terms.get_iris(np.unique(self.find_replaced_terms())))
        hierarchy = self.graph.hierarchy
        return {
            term: choose_parent(term, self.relation, hierarchy, self.seed, self.generated_statements)
            for term in terms
        }

    def _choose_substitutes(self) -> dict[str, str]:
        """Return, for each parent, the unused term that is farthest from its children.

        A parent that already occurs in the graph maps to itself, so the control has the same structure.
        """
        children = defaultdict(list)
        for term, parent in self._parents.items():
            children[parent].append(term)
        candidates = [
            term for term in self.sample_unused_terms(self.get_hierarchy_terms()) if term not in children
        ]
        is_available = np.ones(len(candidates), bool)
        substitutes = {}
        for parent, term_id in zip(children, self.graph.terms.get_ids(children), strict=True):
            if term_id >= 0:
                substitutes[parent] = parent
                continue
            per_child = [self.graph.hierarchy.distances(child, candidates) for child in children[parent]]
            distances = np.where(is_available, np.min(per_child, axis=0), 0)
            # A term one step away is as near as the parent itself.
            if distances.max(initial=0) > 1:
                farthest = distances.argmax()
                substitutes[parent] = candidates[farthest]
                is_available[farthest] = False
            else:
                substitutes[parent] = self.generate_iri("unrelated", parent)
        return substitutes


class Superclass(Generalisation):
    """Replaces the classes of more and more individuals by their direct superclasses."""

    main_score = "schema_score"
    paper_figure = "Figures 8 and 9"
    requirement = "an individual with a class"
    relation = v.SUBCLASS
    columns = SPO[:2]
    template = "steps/superclass.ru"
    control_template = "steps/superclass-control.ru"

    def plan(self) -> list[list[str]]:
        graph = self.graph
        terms = graph.terms
        rows = self.find_domain_typings()
        typings = defaultdict(set)
        for s, p in zip(terms.text.gather(graph.s[rows]), terms.text.gather(graph.p[rows]), strict=True):
            typings[s].add(f"{s} {p}")
        individuals = np.unique(graph.s[rows])
        order = self.shuffle(combine_hashes(terms.hashes[individuals]))
        return [sorted(typings[individual]) for individual in terms.text.gather(individuals[order])]

    def find_replaced_terms(self) -> Ints:
        return self.graph.o[self.find_domain_typings()]

    def get_hierarchy_terms(self) -> frozenset[str]:
        return self.graph.hierarchy.classes


class Superproperty(Generalisation):
    """Replaces the predicates of more and more triples by their direct super-properties."""

    main_score = "schema_score"
    requirement = "a predicate other than those of RDF, RDFS and OWL"
    relation = v.SUBPROPERTY
    columns = SPO
    template = "steps/superproperty.ru"
    control_template = "steps/superproperty-control.ru"

    def plan(self) -> list[list[str]]:
        graph = self.graph
        terms = graph.terms
        rows = np.flatnonzero(self._is_domain_link)
        rows = rows[self.shuffle(combine_hashes(terms.hashes[graph.s[rows]], terms.hashes[graph.o[rows]]))]
        columns = (terms.text.gather(column[rows]) for column in (graph.s, graph.p, graph.o))
        by_node_pair = defaultdict(list)
        for s, p, o in zip(*columns, strict=True):
            by_node_pair[s, o].append(f"{s} {p} {o}")
        return list(by_node_pair.values())

    def find_replaced_terms(self) -> Ints:
        return self.graph.p[self._is_domain_link]

    @property
    def _is_domain_link(self) -> Bools:
        return ~self.graph.terms.is_built_in[self.graph.p] & ~self.graph.is_typing

    def get_hierarchy_terms(self) -> frozenset[str]:
        return self.graph.hierarchy.properties


class ClassDistance(SchemaPerturbation):
    """Swaps one class for another, farther away in the hierarchy at each step."""

    main_score = "spearman"
    requirement = "a class that has unused classes at two or more distances in the hierarchy"
    max_sampled_graphs = 8

    def plan(self) -> list[tuple[int, str]]:
        """Return pairs of a distance in the hierarchy and one unused class at that distance."""
        graph = self.graph
        classes = graph.o[self.find_domain_typings()]
        if not len(classes):
            return []
        (self._original,) = graph.terms.get_iris(classes[self.shuffle(graph.terms.hashes[classes])[:1]])
        candidates = self.sample_unused_terms(graph.hierarchy.classes)
        distances = graph.hierarchy.distances(self._original, candidates)
        class_at_distance = dict(zip(distances, candidates, strict=True))
        return sorted(class_at_distance.items()) if len(class_at_distance) > 1 else []

    def update(self, start: int, stop: int) -> str:
        # The graph uses none of the new classes, so the current one has exactly the original's instances.
        current = self.edits[start - 1][1] if start else self._original
        farther = self.edits[stop - 1][1]
        rows = [f"<{typing}> <{current}> <{farther}>" for typing in self.graph.hierarchy.typing_predicates]
        return fill_values("steps/class-distance.ru", rows)

    def get_position(self, edit_count: int) -> int:
        return self.edits[edit_count - 1][0] if edit_count else 0
