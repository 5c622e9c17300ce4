"""Group triples by predicate and class, and format the groups and triples for display."""

import numpy as np
import polars as pl

from kgstore._utils.arrays import Bools, Ints, find_indices
from kgstore._utils.hashing import Hashes, combine_hashes, hash_each
from kgstore.graphs.graphset import GraphSet
from kgstore.graphs.normalization.pipeline import iter_traced_normalizations
from kgstore.rdf.ntriples import bracket
from kgstore.rdf.term_formatter import TermFormatter
from kgstore.schema.inverse_properties import choose_directions

from .statements import Statement, StatementFormatter, find_list_owners

NO_CLASS = -1
MAX_NAMED_PREDICATES = 2


class TripleGroups:
    """Assigns each triple to a group by its predicate and class.

    The class of a triple is that of its object or, for a literal or an untyped object, of its subject. A type
    triple joins the group of a link to its subject, so that a link and its target's class are reported
    together. The triples of an RDF list join the group of the triple that has the list as its object.

    is_stated: for each triple, whether the input graph has it, possibly under equivalent names.
    is_shared: for each triple, whether another graph has it too.
    """

    def __init__(
        self, graphs: GraphSet, input_graphs: GraphSet, is_changed: Bools, terms: TermFormatter
    ) -> None:
        """Group the triples of `graphs`, which are `input_graphs` after a technique's preprocessing.

        `is_changed` flags the triples of `input_graphs` that the other graph lacks.
        """
        self._graphs = graphs
        self._input_graphs = input_graphs
        self._terms = terms
        self._statements = StatementFormatter(input_graphs, terms)
        self._canonical_hashes = _compute_canonical_hashes(graphs)
        self._input_hashes = _compute_canonical_hashes(input_graphs)
        nodes = graphs.nodes
        typing = graphs.is_typing
        is_class_like = graphs.is_class | graphs.terms.flag_iris(graphs.hierarchy.ordered_terms)
        node_class = np.where((is_class_like & ~graphs.terms.is_blank)[nodes.term], nodes.term, NO_CLASS)
        untyped = typing & (node_class[nodes.source] == NO_CLASS) & ~graphs.terms.is_blank[graphs.o]
        node_class[nodes.source[untyped]] = graphs.o[untyped]
        owners = find_list_owners(graphs)
        self._subject = node_class[nodes.source[owners]]
        object_class = node_class[nodes.target[owners]]
        self._is_about_object = object_class != NO_CLASS
        self._class = np.where(self._is_about_object, object_class, self._subject)

        incoming = np.full(len(nodes.term), -1)
        predicates = graphs.p[owners]
        incoming[nodes.target[~typing]] = predicates[~typing]
        # The link to a class, as in `:p :range :Agent`, says nothing about the type of that class.
        joins_link = typing & (incoming[nodes.source] >= 0) & ~is_class_like[graphs.s]
        self._predicate = np.where(joins_link, incoming[nodes.source], predicates)

        self._input_row = find_stated_rows(graphs, input_graphs)
        self.is_stated = self._input_row >= 0
        self.is_shared = ~np.append(is_changed, True)[self._input_row]

    def select_changed_examples(self, triples: Ints) -> Ints:
        """Replace each shared triple in `triples` with a changed triple of its blank node, if any."""
        graphs = self._graphs
        changed = np.flatnonzero(~self.is_shared)
        ends = graphs.nodes.source, graphs.nodes.target
        changed_by_node = np.full(len(graphs.nodes.term), -1)
        for end in ends:
            changed_by_node[end[changed]] = changed
        changed_by_node[~graphs.terms.is_blank[graphs.nodes.term]] = -1
        replacements = np.maximum(*(changed_by_node[end[triples]] for end in ends))
        return np.where(self.is_shared[triples] & (replacements >= 0), replacements, triples)

    def get_group_ids(self, triples: Ints) -> pl.DataFrame:
        """Return the term ids of each triple's `predicate`, `class` and `subject` class."""
        columns = {"predicate": self._predicate, "class": self._class, "subject": self._subject}
        return pl.DataFrame({name: ids[triples].astype(np.int64) for name, ids in columns.items()})

    def format_name(self, triples: Ints) -> str:
        """Name the group of `triples`, such as `:owns :Dog`, `:age of :Dog` or `:owns, 12 classes`."""
        predicates, first_indices = np.unique(self._predicate[triples], return_index=True)
        if len(predicates) > MAX_NAMED_PREDICATES:
            name = f"{len(predicates):,} predicates"
        else:
            names = map(self._format_term, predicates, triples[first_indices], strict=True)
            name = " or ".join(sorted("type" if name == "a" else name for name in names))
        is_about_object = len(predicates) == 1 and self._is_about_object[triples].all()
        classes = np.unique((self._class if len(predicates) == 1 else self._subject)[triples])
        if len(classes) > 1:
            class_count = (classes != NO_CLASS).sum()
            return f"{name}, {class_count:,} classes" if len(predicates) == 1 and class_count > 1 else name
        if classes[0] == NO_CLASS:
            return name
        return f"{name} {'' if is_about_object else 'of '}{self._format_term(classes[0], triples[0])}"

    def format_change(self, removed: int | None, added: int | None) -> str | None:
        """Format the triple `removed` from the first graph, the one `added` in the second, or both.

        An arrow joins the two objects only if the subject and the predicate are the same.
        """
        first = self._format_statement(removed)
        second = self._format_statement(added)
        if first and second and first.prefix == second.prefix and first.object != second.object:
            return f"{first.prefix} {first.object} → {second.object}{second.suffix}"
        return _join_statements({"−": first, "+": second})

    def format_pair(self, first_triple: int | None, second_triple: int | None) -> str | None:
        """Format a triple of graph A and one of graph B, or only one if both graphs have it."""
        first = self._format_statement(first_triple)
        second = self._format_statement(second_triple)
        triples = [triple for triple in (first_triple, second_triple) if triple is not None]
        if first == second or (len(triples) == 1 and self.is_shared[triples[0]]):
            return str(first or second) if first or second else None
        return _join_statements({"A:": first, "B:": second})

    def _format_statement(self, triple: int | None) -> Statement | None:
        """Format `triple` as its input graph states it. Return None if it is only entailed."""
        if triple is None or not self.is_stated[triple]:
            return None
        return self._statements.format_statement(self._input_row[triple], with_class=True)

    def _format_term(self, term: int, triple: int) -> str:
        """Format `term`, or the equivalent term that the input graph uses in `triple`."""
        inputs = self._input_graphs
        row = self._input_row[triple]
        stated_terms = [inputs.p[row], inputs.o[row], inputs.s[row]] if row >= 0 else []
        for stated in stated_terms:
            if self._input_hashes[stated] == self._canonical_hashes[term]:
                return self._terms.format_compact(inputs.terms.text[int(stated)])
        return self._terms.format_compact(self._graphs.terms.text[int(term)])


def find_stated_rows(graphs: GraphSet, input_graphs: GraphSet) -> Ints:
    """Return the row in `input_graphs` of each triple of `graphs`, or -1 if it is only entailed."""
    rows = np.full(len(graphs.p), -1)
    for candidates, source_rows in iter_traced_normalizations(input_graphs):
        rows = np.where(rows >= 0, rows, np.append(source_rows, -1)[_match_triples(graphs, candidates)])
        if (rows >= 0).all():
            break
    return rows


def _match_triples(graphs: GraphSet, input_graphs: GraphSet) -> Ints:
    """Return the row in `input_graphs` that equals each triple up to equivalents and inverses, or -1."""
    hashes = _compute_canonical_hashes(input_graphs)
    reversed_as = choose_directions(input_graphs.hierarchy).reversed_as
    inverted = np.flatnonzero(input_graphs.terms.flag_iris(reversed_as.keys()))
    inverses = np.zeros_like(hashes)
    inverses[inverted] = hash_each(bracket(reversed_as[iri]) for iri in input_graphs.terms.get_iris(inverted))
    s = hashes[input_graphs.s]
    o = hashes[input_graphs.o]
    # A technique may have replaced a triple with its inverse.
    stated_hashes = np.append(
        combine_hashes(s, hashes[input_graphs.p], o, input_graphs.graph),
        combine_hashes(o, inverses[input_graphs.p], s, input_graphs.graph),
    )
    order = np.argsort(stated_hashes)
    hashes = _compute_canonical_hashes(graphs)
    triple_hashes = combine_hashes(hashes[graphs.s], hashes[graphs.p], hashes[graphs.o], graphs.graph)
    return np.append(order % len(s), -1)[find_indices(stated_hashes[order], triple_hashes)]


def _compute_canonical_hashes(graphs: GraphSet) -> Hashes:
    """Return a hash per term that is equal for equivalent terms."""
    hashes = graphs.terms.hashes.copy()
    hierarchy = graphs.hierarchy
    related = np.flatnonzero(graphs.terms.flag_iris(hierarchy.related_terms))
    hashes[related] = hash_each(bracket(hierarchy.canonical(iri)) for iri in graphs.terms.get_iris(related))
    return hashes


def _join_statements(statement_by_marker: dict[str, Statement | None]) -> str | None:
    parts = [f"{marker} {statement}" for marker, statement in statement_by_marker.items() if statement]
    return "\n".join(parts) or None
