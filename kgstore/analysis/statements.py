"""Formats a triple as a self-contained statement, with its blank nodes and RDF lists written as in Turtle."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from kgstore._utils.arrays import Bools, Ints
from kgstore.graphs.graphset import GraphSet
from kgstore.rdf import vocabulary as v
from kgstore.rdf.term_formatter import LabelledTerm, TermFormatter
from kgstore.schema.labels import PREFERRED

MAX_PARENT_HOPS = 2
MAX_NESTING_DEPTH = 2
MAX_BLANK_PROPERTIES = 2
MAX_LIST_ITEMS = 4


class Statement(NamedTuple):
    """A formatted triple, split around its object so that two statements can share `prefix`.

    prefix: the subject and the predicate, such as `:bob :address [:city`.
    suffix: the brackets that `prefix` leaves open.
    """

    prefix: str
    object: str
    suffix: str = ""

    def __str__(self) -> str:
        return f"{self.prefix} {self.object}{self.suffix}"


@dataclass
class _Adjacency:
    """The rows of one graph: by subject, and for each object the first row that has it."""

    outgoing: dict[int, list[int]] = field(default_factory=lambda: defaultdict(list))
    incoming: dict[int, int] = field(default_factory=dict)


class StatementFormatter:
    """Formats the triples of `graphs`, which are identified by their row indices.

    A triple of an RDF list stands for the triple that has the list as its object. A blank subject is shown
    inside the triple that links to it, and a blank object with its first properties.
    """

    def __init__(self, graphs: GraphSet, terms: TermFormatter) -> None:
        self.terms = terms
        self._graphs = graphs
        self._is_first = graphs.terms.flag_iris([v.FIRST])
        self._is_rest = graphs.terms.flag_iris([v.REST])
        label_predicates = graphs.labels.table.filter(kind=PREFERRED)["predicate"].unique()
        self._is_label_predicate = graphs.terms.flag_iris(label_predicates.to_list())
        self.list_owners = find_list_owners(graphs)
        self._get_adjacency = lru_cache(2)(self._build_adjacency)

    def format_statement(
        self, row: int, *, with_class: bool = False, parent_hops: int = MAX_PARENT_HOPS
    ) -> Statement:
        """Format triple `row`.

        with_class: append the class of an object that is a named individual.
        parent_hops: the maximum number of links to follow from a blank subject towards a named one.
        """
        graphs = self._graphs
        owner = int(self.list_owners[row])
        adjacency = self._get_adjacency(int(graphs.graph[row]))
        target = int(graphs.o[owner])
        text = self._format_node(target, adjacency, MAX_NESTING_DEPTH, int(graphs.s[row]))
        is_individual = graphs.is_individual[target] and not graphs.terms.is_blank[target]
        if with_class and is_individual and not graphs.is_typing[owner]:
            types = [index for index in adjacency.outgoing[target] if self._is_named_typing(index)]
            text += f" (a {self._format_term(graphs.o[types[0]])})" if types else ""

        prefix = self._format_term(graphs.p[owner])
        suffix = ""
        link = owner
        for hop in range(parent_hops + 1):
            subject = int(graphs.s[link])
            if not graphs.terms.is_blank[subject]:
                return Statement(f"{self._format_subject(link)} {prefix}", text, suffix)
            classes = [index for index in adjacency.outgoing[subject] if self._is_named_typing(index)]
            if classes and not graphs.is_typing[link] and not graphs.terms.is_built_in[graphs.o[classes[0]]]:
                prefix = f"a {self._format_term(graphs.o[classes[0]])}; {prefix}"
            prefix = f"[{prefix}"
            suffix += "]"
            parent = adjacency.incoming.get(subject)
            if parent is None or hop == parent_hops:
                break
            link = int(self.list_owners[parent])
            if link != parent:
                prefix = f"(… {prefix}"
                suffix += " …)"
            prefix = f"{self._format_term(graphs.p[link])} {prefix}"
        return Statement(prefix, text, suffix)

    def format_list(self, row: int) -> str:
        """Format the list that triple `row` is a part of."""
        return self.format_statement(row).object

    def _format_term(self, term: int) -> str:
        return self.terms.format_inline(self._graphs.terms.text[int(term)])

    def _format_subject(self, row: int) -> str:
        """Format the subject of `row`: by its name if the triple states a label, which would be repeated."""
        subject = self._graphs.terms.text[int(self._graphs.s[row])]
        is_label_triple = self._is_label_predicate[self._graphs.p[row]]
        return self.terms.abbreviate(subject) if is_label_triple else self.terms.format_inline(subject)

    def _format_node(self, node: int, adjacency: _Adjacency, depth: int, focus: int = -1) -> str:
        """Format `node`, expanding `depth` levels of blank nodes. A long list is shown from cell `focus`."""
        graphs = self._graphs
        rows = adjacency.outgoing[node]
        if not graphs.terms.is_blank[node]:
            return self._format_term(node)
        if self._is_first[graphs.p[rows]].any():
            return self._format_items(node, adjacency, depth, focus) if depth else "(…)"
        if isinstance(self.terms.format_compact(graphs.terms.text[node]), LabelledTerm) or not rows:
            return self._format_term(node)
        if not depth:
            return "[…]"
        # A type such as `owl:Restriction` follows from the other properties.
        informative = [
            row for row in rows if not (graphs.is_typing[row] and graphs.terms.is_built_in[graphs.o[row]])
        ]
        rows = sorted(
            informative or rows,
            key=lambda row: (not graphs.is_typing[row], graphs.terms.text[int(graphs.p[row])]),
        )
        parts = []
        for row in rows[:MAX_BLANK_PROPERTIES]:
            target = self._format_node(int(graphs.o[row]), adjacency, depth - 1)
            parts.append(f"{self._format_term(graphs.p[row])} {target}")
        return f"[{'; '.join(parts)}{'; …' * (len(rows) > MAX_BLANK_PROPERTIES)}]"

    def _format_items(self, head: int, adjacency: _Adjacency, depth: int, focus: int) -> str:
        graphs = self._graphs
        item_by_cell: dict[int, int] = {}
        cell = head
        while cell not in item_by_cell:
            rows = adjacency.outgoing[cell]
            item = next((int(graphs.o[row]) for row in rows if self._is_first[graphs.p[row]]), None)
            if item is None:
                break
            item_by_cell[cell] = item
            cell = next((int(graphs.o[row]) for row in rows if self._is_rest[graphs.p[row]]), cell)
        focus_index = list(item_by_cell).index(focus) if focus in item_by_cell else 0
        start = max(0, focus_index + 1 - MAX_LIST_ITEMS)
        items = list(item_by_cell.values())[start:]
        parts = [self._format_node(item, adjacency, depth - 1) for item in items[:MAX_LIST_ITEMS]]
        return f"({'… ' * (start > 0)}{' '.join(parts)}{' …' * (len(items) > MAX_LIST_ITEMS)})"

    def _is_named_typing(self, row: int) -> bool:
        return bool(self._graphs.is_typing[row] and not self._graphs.terms.is_blank[self._graphs.o[row]])

    def _build_adjacency(self, graph: int) -> _Adjacency:
        graphs = self._graphs
        adjacency = _Adjacency()
        start, stop = graphs.offsets[graph : graph + 2].tolist()
        ends = zip(graphs.s[start:stop].tolist(), graphs.o[start:stop].tolist(), strict=True)
        for row, (subject, target) in enumerate(ends, start):
            adjacency.outgoing[subject].append(row)
            adjacency.incoming.setdefault(target, row)
        return adjacency


def find_list_owners(graphs: GraphSet) -> Ints:
    """Return for each triple of an RDF list the row that has the list as its object, and else its own row."""
    owners = np.arange(len(graphs.s))
    is_rest: Bools = graphs.terms.flag_iris([v.REST])[graphs.p]
    is_cell_triple = (is_rest | graphs.terms.flag_iris([v.FIRST])[graphs.p]) & graphs.terms.is_blank[graphs.s]
    if not is_cell_triple.any():
        return owners
    nodes = graphs.nodes
    incoming = np.full(len(nodes.term), -1)
    incoming[nodes.target] = owners
    parent_rows = incoming[nodes.source]
    parents = np.where(is_cell_triple & (parent_rows >= 0), parent_rows, owners)
    # Pointer jumping: each round doubles the distance covered, and the bound ends a cyclic list.
    for _ in range(int(is_cell_triple.sum()).bit_length()):
        parents = parents[parents]
    return parents
