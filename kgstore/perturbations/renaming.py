"""The perturbations `entity` and `equivalent`, which rename terms and preserve the graph's structure."""

from abc import abstractmethod
from itertools import compress

import numpy as np
import polars as pl

from kgstore._utils.arrays import Bools
from kgstore.rdf import vocabulary as v
from kgstore.rdf.ntriples import SPO, bracket
from kgstore.rdf.templates import fill_values

from .base import Perturbation


class Renaming(Perturbation):
    """Renames terms in seeded random order. An edit is one IRI."""

    @abstractmethod
    def select_terms(self) -> Bools:
        """Return, for each term, whether it is renamed."""

    @abstractmethod
    def choose_new_iri(self, iri: str) -> str:
        """Return the IRI that replaces `iri`."""

    def plan(self) -> list[str]:
        terms = self.graph.terms
        term_ids = np.flatnonzero(self.select_terms() & ~terms.is_blank)
        term_ids = term_ids[self.shuffle(terms.hashes[term_ids])]
        columns = (getattr(self.graph, column) for column in SPO)
        self._is_in_column = [np.bincount(ids, minlength=len(terms))[term_ids] > 0 for ids in columns]
        return terms.get_iris(term_ids)

    def update(self, start: int, stop: int) -> str:
        pairs = [f"<{iri}> <{self.choose_new_iri(iri)}>" for iri in self.edits[start:stop]]
        blocks = (list(compress(pairs, mask[start:stop].tolist())) for mask in self._is_in_column)
        # No block is left empty, since rdflib cannot evaluate that.
        return fill_values("steps/rename.ru", *(block or pairs[:1] for block in blocks))

    def patterns(self, start: int, stop: int) -> list[pl.DataFrame]:
        renamed = pl.Series([bracket(iri) for iri in self.edits[start:stop]])
        return [renamed.to_frame(column) for column in SPO]


class Entity(Renaming):
    """Gives more and more individuals new IRIs."""

    paper_figure = "Figure 10"
    requirement = "an individual with an IRI"

    def select_terms(self) -> Bools:
        return self.graph.is_individual

    def choose_new_iri(self, iri: str) -> str:
        return self.generate_iri("entity", iri)


class Equivalent(Renaming):
    """Swaps more and more terms for equivalent ones, which should leave the distance at zero."""

    main_score = "drift"
    requirement = "a class, property or individual with an IRI"
    instances_only = True
    should_move = False

    def select_terms(self) -> Bools:
        terms = self.graph.terms
        self._used_iris = set(terms.get_iris(np.arange(len(terms))))
        self._relation = dict.fromkeys(
            terms.get_iris(np.flatnonzero(self.graph.is_class)), v.EQUIVALENT_CLASS
        )
        self._relation |= dict.fromkeys(
            terms.get_iris(np.flatnonzero(self.graph.is_property)), v.EQUIVALENT_PROPERTY
        )
        return ~(terms.is_value | terms.is_built_in)

    def choose_new_iri(self, iri: str) -> str:
        declared = (other for other in self.graph.hierarchy.equivalents(iri) if other not in self._used_iris)
        name = next(declared, None)
        if name is None:
            name = self.generate_iri("equivalent", iri)
            self.generated_statements.append((iri, self._relation.get(iri, v.SAME_AS), name))
        self._used_iris.add(name)
        return name
