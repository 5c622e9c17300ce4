"""The base class of built-in perturbations: an ordered list of edits, and the updates that apply them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import polars as pl

from kgstore._utils.arrays import Ints
from kgstore._utils.hashing import Hashes, combine_hashes, hash_text
from kgstore.graphs.graphset import GraphSet
from kgstore.rdf import vocabulary as v
from kgstore.rdf.templates import fill_values
from kgstore.schema.hierarchy import Hierarchy, Statement

_SCHEMA_PREDICATES = (v.SUBCLASS, v.SUBPROPERTY, v.RDFS + "domain", v.RDFS + "range")


class Perturbation(ABC):
    """The edits that can be made to one graph. Random choices are hashes of the seed and the terms."""

    requirement: ClassVar[str]
    """Completes the error "The experiment requires a graph with ...", raised if no edit is possible."""
    main_score: ClassVar[str] = "increase_rate"
    """The name of the score that represents the experiment in the verdict."""
    paper_figure: ClassVar[str] = ""
    """The corresponding figure in Bonte et al., if any."""
    needs_partner: ClassVar[bool] = False
    instances_only: ClassVar[bool] = False
    has_control: ClassVar[bool] = False
    should_move: ClassVar[bool] = True
    max_sampled_graphs: ClassVar[int] = 100
    """The maximum number of graphs to sample in search of one with enough edits."""

    def __init__(self, graph: GraphSet, partner: GraphSet | None, seed: int) -> None:
        self.graph = select_instance_triples(graph) if self.instances_only else graph
        self.partner = partner
        self.seed = seed
        self.generated_statements: list[Statement] = []
        self.edits = self.plan()

    @abstractmethod
    def plan(self) -> Any:
        """Return all edits in order, as a list or an array. No edit is a no-op or reverts an earlier one."""

    def build_setup_update(self) -> str:
        """Return the update that loads the triples which the steps read from `GRAPH kg:schema`, if any."""
        return ""

    @abstractmethod
    def update(self, start: int, stop: int) -> str:
        """Return the update that applies `edits[start:stop]`. Declare new terms in `generated_statements`."""

    def patterns(self, start: int, stop: int) -> list[pl.DataFrame] | None:
        """Return the patterns that the update or control of `edits[start:stop]` can match; None for all.

        Each table has some of the columns `s`, `p` and `o`, and matches the triples that agree with a row.
        """
        return None

    def build_control_update(self, start: int, stop: int) -> str:
        """Return the same step of the control series, if `has_control`."""
        raise NotImplementedError

    def get_position(self, edit_count: int) -> int:
        """Return the position on the curve's x-axis after `edit_count` edits."""
        return edit_count

    def shuffle(self, hashes: Hashes) -> Ints:
        """Return the indices of `hashes` in seeded random order."""
        return np.argsort(combine_hashes(hashes, hash_text(self.seed)), kind="stable")

    def generate_iri(self, kind: str, iri: str) -> str:
        return generate_iri(kind, iri, self.seed)


def generate_iri(kind: str, term: str, seed: int) -> str:
    return f"{v.KG}{kind}:{hash_text(seed, kind, term):016x}"


def choose_parent(
    term: str, relation: str, hierarchy: Hierarchy, seed: int, generated_statements: list[Statement]
) -> str:
    """Return a direct superclass or super-property of `term`, chosen by `seed`.

    If there is none, generate one and append its declaration to `generated_statements`.
    """
    same_kind = hierarchy.classes if relation == v.SUBCLASS else hierarchy.properties
    if declared := [parent for parent in hierarchy.parents(term) if parent in same_kind]:
        return min(declared, key=lambda parent: hash_text(seed, parent))
    parent = generate_iri("parent", hierarchy.canonical(term), seed)
    generated_statements.append((term, relation, parent))
    return parent


def build_edit_update(removed: Sequence[str], added: Sequence[str]) -> str:
    """Return the update that deletes `removed` and inserts `added`. Each triple is a string "s p o"."""
    # An empty list is omitted, since rdflib cannot evaluate an empty VALUES block.
    if not removed:
        return fill_values("steps/insert.ru", added)
    update = fill_values("steps/delete.ru", removed)
    if added:
        update += " ;\n" + strip_prefixes(fill_values("steps/insert.ru", added))
    return update


def strip_prefixes(update: str) -> str:
    """Remove the PREFIX lines of a built-in `update`, so that it can follow others in one request."""
    return "\n".join(line for line in update.split("\n") if not line.startswith("PREFIX "))


def select_instance_triples(graph: GraphSet) -> GraphSet:
    """Return `graph` without the triples about classes and properties, which `with_schema=True` includes."""
    terms = graph.terms
    in_owl = terms.text.str.starts_with("<" + v.OWL).to_numpy()
    in_owl = in_owl & ~terms.flag_iris([v.SAME_AS, v.OWL + "differentFrom"])
    is_schema_triple = (in_owl | terms.flag_iris(_SCHEMA_PREDICATES))[graph.p]
    is_schema = graph.is_class | graph.is_property
    is_schema[graph.s[is_schema_triple]] = True
    return graph.filter_triples(~is_schema[graph.s])
