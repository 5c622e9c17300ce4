"""Extracts the graph around each root from a table of triples, for all roots at once.

A hop collects a node's triples and their attachments: the triples of their blank nodes, and their
annotations. The IRIs in all of those are the nodes of the next hop.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import polars as pl

from kgstore._utils.arrays import Bools, Ints, compute_offsets, expand_groups, find_indices, find_unique
from kgstore._utils.urls import redact_iri
from kgstore.errors import KgstoreError
from kgstore.messages import Message, Option
from kgstore.rdf.blank_nodes import is_blank_node

from .annotations import REIFIES, find_annotation_rows
from .exclusion import has_quoted_predicate
from .graphset import GraphSet
from .selection import Selection
from .statements import STATEMENT_PREDICATE, find_statement_rows
from .terms import Terms
from .traversal import Traversal
from .views import Nodes

MAX_GRAPH_TRIPLES = 5_000_000
MAX_TOTAL_TRIPLES = 50_000_000
_LIMIT_HINT = Message(
    t"Lower {Option('depth')}, or remove the predicate that leads to a hub with {Option('exclude')}. "
    t"If blank nodes connect most of the data, limit their depth with {Option('plain_hops', True)}."
)
_NO_STATE = -1
_limit_override: ContextVar[int | None] = ContextVar("limit_override", default=None)


class TooManyTriplesError(KgstoreError):
    """The graphs of one read exceed `get_triple_limit()`."""


class _Role(IntEnum):
    """How a node was reached, which determines the triples that it contributes.

    NODE: its outgoing triples, and with `incoming` also its incoming triples.
    REIFIER: its outgoing triples, except its other `rdf:reifies` triples.
    STATEMENT: its outgoing triples. The traversal does not continue to its `rdf:predicate`.
    CLASS_EXPRESSION: its outgoing triples. The traversal continues only to blank nodes, not into the schema.
    """

    NODE = 0
    REIFIER = 1
    CLASS_EXPRESSION = 2
    STATEMENT = 3


class _Transitions(NamedTuple):
    """Transitions from a `start` state to an `end` state, each of which collects a `triple`.

    A state encodes a role and a node in one integer.

    is_attached: whether the end belongs to the same hop as the start.
    """

    start: Ints
    triple: Ints
    end: Ints
    is_attached: Bools


class NeighbourhoodExtractor:
    """Breadth-first traversal of a table of triples, indexed by the node from which each is collected.

    spo: columns of ids in `terms`.
    nodes: the nodes of a table of several graphs. By default each term is a node.
    with_statements: attach each `rdf:Statement` to its subject.
    """

    def __init__(
        self,
        terms: Terms,
        spo: Sequence[Ints],
        traversal: Traversal,
        nodes: Nodes | None = None,
        *,
        with_statements: bool = True,
    ) -> None:
        nodes = nodes or Nodes(np.zeros(len(terms), np.int8), np.arange(len(terms)), spo[0], spo[2])
        self._hops = traversal.hops
        transitions = _create_transitions(terms, spo, nodes, traversal, with_statements)
        self._state_count = max(
            len(nodes.term), *(int(ids.max(initial=0)) + 1 for ids in (transitions.start, transitions.end))
        )
        order = np.argsort(transitions.start)
        start, self._triple, end, is_attached = (column[order] for column in transitions)
        self._offsets = compute_offsets(np.bincount(start, minlength=self._state_count))
        self._degree = np.diff(self._offsets)
        self._next_hop = np.where(is_attached, _NO_STATE, end)
        self._attached = end[is_attached]
        self._attached_offsets = compute_offsets(np.bincount(start[is_attached], minlength=self._state_count))

    def has_triples(self, node: Ints) -> Bools:
        """Return whether a traversal from each `node` collects any triple. -1 denotes a missing node."""
        return np.pad(self._degree, (0, 1))[node] > 0

    def collect_triples(self, graph: Ints, node: Ints, names: Sequence[str]) -> tuple[Ints, Ints]:
        """Return the graph index and the row of each collected triple, possibly with duplicates.

        graph, node: the start of each traversal.
        names: the name of each graph, for error messages.
        """
        # A visit encodes a graph index and a state in one integer.
        visits = find_unique(graph.astype(np.int64) * self._state_count + node)
        visited = visits[:0]
        followed: set[int] = set()
        sizes = np.zeros(len(names))
        graphs = [visits[:0]]
        triples = [visits[:0]]
        for _ in range(self._hops):
            visits = self._add_attached(visits, followed)
            visits = visits[find_indices(visited, visits) < 0]
            if not len(visits):
                break
            visited = np.insert(visited, np.searchsorted(visited, visits), visits)
            graph, state = np.divmod(visits, self._state_count)
            sizes += np.bincount(graph, self._degree[state], len(names))
            _check_limits(sizes, names)
            visit_index, transition = expand_groups(self._offsets, state)
            graphs.append(graph[visit_index])
            triples.append(self._triple[transition])
            if len(graphs) <= self._hops:
                ends = self._next_hop[transition]
                visits = find_unique((graphs[-1] * self._state_count + ends)[ends != _NO_STATE])
        return np.concatenate(graphs), np.concatenate(triples)

    def _add_attached(self, visits: Ints, followed: set[int]) -> Ints:
        """Return `visits` and the visits attached to them, sorted. Adds the latter to `followed`.

        This loops over nodes, since one array operation for each cell of a long RDF list is far slower.
        """
        if not len(self._attached):
            return visits
        offsets = self._attached_offsets.data
        attached = self._attached.data
        state = visits % self._state_count
        pending = visits[self._attached_offsets[state + 1] > self._attached_offsets[state]].tolist()
        degree = self._degree.data
        new_visits = []
        triple_count = 0
        while pending:
            visit = pending.pop()
            start = visit % self._state_count
            for end in attached[offsets[start] : offsets[start + 1]]:
                if (reached := visit - start + end) not in followed:
                    followed.add(reached)
                    new_visits.append(reached)
                    pending.append(reached)
                    triple_count += degree[end]
            check_triple_limit(triple_count)
        return find_unique(np.concatenate([visits, np.array(new_visits, np.int64)]))


def extract_subgraphs(graphs: GraphSet, selection: Selection, *, with_statements: bool = True) -> GraphSet:
    """Restrict each graph to the triples that `selection` reaches from its root, which is its name."""
    nodes = graphs.nodes
    is_start = nodes.term == graphs.terms.get_ids(graphs.names)[nodes.graph]
    # In a graph without its root, such as a step of a series, only the excluded triples are removed.
    is_start |= np.bincount(nodes.graph[is_start], minlength=len(graphs))[nodes.graph] == 0
    traversal = Traversal.from_selection(selection, find_typing_predicates(graphs))
    extractor = NeighbourhoodExtractor(
        graphs.terms, (graphs.s, graphs.p, graphs.o), traversal, nodes, with_statements=with_statements
    )
    is_collected = np.zeros(len(graphs.p), bool)
    _, rows = extractor.collect_triples(nodes.graph[is_start], np.flatnonzero(is_start), graphs.names)
    is_collected[rows] = True
    return graphs.filter_triples(is_collected).with_context(selection=selection)


def find_typing_predicates(graphs: GraphSet) -> list[str]:
    """Return the IRIs of `rdf:type` and its aliases that occur as predicates in `graphs`."""
    return graphs.terms.get_iris(find_unique(graphs.p[graphs.is_typing]))


def get_triple_limit() -> int:
    """Return the maximum number of triples in one read."""
    return min(_limit_override.get() or MAX_TOTAL_TRIPLES, MAX_TOTAL_TRIPLES)


@contextmanager
def set_triple_limit(max_triples: int | None) -> Iterator[None]:
    """Lower this thread's triple limit to `max_triples`, for a reader that can retry with fewer graphs."""
    token = _limit_override.set(max_triples)
    try:
        yield
    finally:
        _limit_override.reset(token)


def check_triple_limit(triple_count: float) -> None:
    if triple_count > (limit := get_triple_limit()):
        raise TooManyTriplesError(t"The graphs together exceed the limit of {limit:,} triples. {_LIMIT_HINT}")


def _check_limits(sizes: np.ndarray, names: Sequence[str]) -> None:
    if sizes.max() > MAX_GRAPH_TRIPLES:
        name = redact_iri(names[int(sizes.argmax())])
        raise KgstoreError(
            t"The graph of {name} exceeds the limit of {MAX_GRAPH_TRIPLES:,} triples. {_LIMIT_HINT}"
        )
    check_triple_limit(sizes.sum())


def _create_transitions(
    terms: Terms, spo: Sequence[Ints], nodes: Nodes, traversal: Traversal, with_statements: bool
) -> _Transitions:
    _, p, o = spo
    is_allowed = ~terms.flag_iris(traversal.exclude)[p]
    if traversal.exclude:
        quotes_excluded = pl.select(has_quoted_predicate(pl.lit(terms.text), traversal.exclude)).to_series()
        is_allowed &= ~quotes_excluded.to_numpy()[o]
    is_typing = terms.flag_iris(traversal.typing_predicates)[p]
    is_link = ~terms.is_value[o]
    is_attachable = np.zeros(len(nodes.term), bool)
    if not traversal.plain_hops:
        is_attachable = pl.select(is_blank_node(pl.lit(terms.text))).to_series().to_numpy()[nodes.term]

    def encode_state(role: _Role, node: Ints) -> Ints:
        return int(role) * len(nodes.term) + node

    def create_forward_transitions(role: _Role, is_candidate: Bools) -> _Transitions:
        triple = np.flatnonzero(is_candidate & is_allowed)
        target = nodes.target[triple]
        end = np.where(is_link[triple], target, _NO_STATE)
        is_schema = (is_typing[triple] & (not traversal.with_schema)) | (role == _Role.CLASS_EXPRESSION)
        end[is_schema] = _NO_STATE
        if role == _Role.STATEMENT:
            end[terms.flag_iris([STATEMENT_PREDICATE])[p[triple]]] = _NO_STATE
        is_expression = is_schema & is_attachable[target]
        end[is_expression] = encode_state(_Role.CLASS_EXPRESSION, target[is_expression])
        return _Transitions(encode_state(role, nodes.source[triple]), triple, end, is_attachable[target])

    parts = [create_forward_transitions(_Role.NODE, is_allowed)]
    if (is_typing & is_attachable[nodes.target]).any():
        parts.append(create_forward_transitions(_Role.CLASS_EXPRESSION, is_attachable[nodes.source]))
    if traversal.incoming:
        # Following rdf:type backwards would include every instance of the class.
        incoming_rows = np.flatnonzero(is_allowed & is_link & ~is_typing)
        subjects = nodes.source[incoming_rows]
        parts.append(
            _Transitions(nodes.target[incoming_rows], incoming_rows, subjects, is_attachable[subjects])
        )
    if (
        with_statements
        and not traversal.plain_hops
        and len(rows := find_statement_rows(terms, spo, nodes, is_allowed, traversal.exclude))
    ):
        statements = encode_state(_Role.STATEMENT, nodes.source[rows])
        parts.append(_Transitions(nodes.target[rows], rows, statements, np.ones(len(rows), bool)))
        parts.append(create_forward_transitions(_Role.STATEMENT, np.isin(nodes.source, nodes.source[rows])))
    if traversal.plain_hops or terms.get_ids([REIFIES])[0] < 0:
        return _concatenate_transitions(parts)

    triple, reifying = find_annotation_rows(terms, nodes.graph[nodes.source], *spo)
    triple = triple[is_allowed[reifying]]
    reifying = reifying[is_allowed[reifying]]
    is_about_reifier = np.isin(nodes.source, nodes.source[reifying]) & ~terms.flag_iris([REIFIES])[p]
    transitions = _concatenate_transitions(
        [*parts, create_forward_transitions(_Role.REIFIER, is_about_reifier)]
    )
    # Each transition that collects a triple also collects the triples that reify it.
    by_triple = reifying[np.argsort(triple)]
    transition, pair = expand_groups(
        compute_offsets(np.bincount(triple, minlength=len(p))), transitions.triple
    )
    reifiers = encode_state(_Role.REIFIER, nodes.source[by_triple[pair]])
    is_attached = np.ones(len(transition), bool)
    to_reifiers = _Transitions(transitions.start[transition], by_triple[pair], reifiers, is_attached)
    return _concatenate_transitions([transitions, to_reifiers])


def _concatenate_transitions(parts: Sequence[_Transitions]) -> _Transitions:
    return _Transitions(*map(np.concatenate, zip(*parts, strict=True)))
