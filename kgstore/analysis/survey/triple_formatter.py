"""Format triples for outlier reasons and cluster names, with context such as a reading's sensor."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from kgstore._utils.arrays import Bools, Ints, find_unique
from kgstore.analysis.collection_statistics import CollectionStatistics
from kgstore.analysis.statements import MAX_PARENT_HOPS, StatementFormatter
from kgstore.rdf.term_formatter import TermFormatter

from .duplicates import hash_triple_patterns

MAX_CONTEXT_LINKS = 3
# Two hops reach from a value's result node to the observation that links to the sensor.
MAX_CONTEXT_HOPS = 2
MAX_EXPLAINED_OUTLIERS = 200


def add_reasons(outliers: pl.DataFrame, describe: Callable[[dict[str, Any]], str]) -> pl.DataFrame:
    """Return `graph`, `score` and `reason` for each graph's top row. Only top scores get a reason."""
    outliers = outliers.filter(pl.col("score") > 0).sort("score", descending=True, maintain_order=True)
    outliers = outliers.unique("graph", keep="first", maintain_order=True)
    reasons = pl.Series(map(describe, outliers.head(MAX_EXPLAINED_OUTLIERS).to_dicts()), dtype=pl.String)
    reasons = reasons.extend_constant(None, outliers.height - len(reasons))
    return outliers.select(pl.col("graph").cast(pl.Int64), pl.col("score").cast(pl.Float64), reason=reasons)


class TripleFormatter:
    """Formats the triples of a collection, which are identified by their row indices."""

    def __init__(
        self, statistics: CollectionStatistics, is_singleton: Bools, language: str | None = None
    ) -> None:
        graphs = statistics.graphs
        term_count = len(graphs.terms)
        self._graphs = graphs
        self.terms = TermFormatter.from_graphs(graphs, language)
        self._statements = StatementFormatter(graphs, self.terms)
        self._is_singleton = is_singleton
        self._patterns = hash_triple_patterns(statistics, is_singleton)
        self._document_frequency = np.bincount(graphs.nodes.term, minlength=term_count)
        self._is_number = statistics.is_number
        self._is_root = graphs.terms.flag_iris(graphs.names)
        self._is_recurring_name = (
            (self._document_frequency > 1) & ~self._is_number & (graphs.terms.text != '""').to_numpy()
        )
        # A predicate with only one distinct object does not distinguish its subjects.
        links = find_unique(graphs.p.astype(np.int64) * term_count + graphs.o)
        self._has_several_objects = np.bincount(links // term_count, minlength=term_count) > 1

    def format_term(self, term: int) -> str:
        return self.format_text(self._graphs.terms.text[int(term)])

    def format_text(self, text: str) -> str:
        """Format the N-Triples term `text` for a sentence."""
        return self.terms.format_inline(text)

    def format_object(self, row: int) -> str:
        """Format the object of triple `row`, or the whole list if the triple is a part of one."""
        if self._statements.list_owners[row] != row:
            return self._statements.format_list(row)
        return self.format_term(self._graphs.o[row])

    def format_predicate(self, row: int) -> str:
        row = self._statements.list_owners[row]
        return self.format_term(self._graphs.p[row])

    def count_graphs(self, term: int) -> int:
        """Return the number of graphs in which `term` is a subject or an object."""
        return int(self._document_frequency[term])

    def has_number(self, row: int) -> bool:
        """Return whether the object of triple `row` is a number or a time."""
        return bool(self._is_number[self._graphs.o[row]])

    def has_predicate(self, graph: int, row: int) -> bool:
        """Return whether `graph` uses the predicate of triple `row`."""
        graphs = self._graphs
        return graphs.p[row] in graphs.p[slice(*graphs.offsets[graph : graph + 2])]

    def has_pattern(self, graph: int, rows: Ints) -> Bools:
        """Flag the `rows` whose triple also occurs in `graph`, up to the names of singleton nodes."""
        return np.isin(self._patterns[rows], self._patterns[slice(*self._graphs.offsets[graph : graph + 2])])

    def format_triple(self, row: int) -> str:
        """Format a triple with context: `obs7 sosa:hasSimpleResult 900 (sosa:madeBySensor NORREPORT)`."""
        graphs = self._graphs
        is_plain_fact = self._is_root[graphs.s[row]] and not self.has_number(row)
        context = "" if is_plain_fact else self.format_context(row)
        parent_hops = 0 if context else MAX_PARENT_HOPS  # the context already names the parent
        return f"{self._statements.format_statement(row, parent_hops=parent_hops)}{context}"

    def format_trait(self, row: int) -> str:
        """Format triple `row` without the names of singleton nodes, so that it applies to other graphs."""
        graphs = self._graphs
        if graphs.is_typing[row]:
            return self._format_class_trait(row)
        predicate = self.format_predicate(row)
        target = graphs.nodes.target[row]
        if self.has_number(row):
            return f"{predicate} near {self.format_object(row)}{self.format_context(row, limit=1)}"
        if not self._is_singleton[target]:
            return f"{predicate} {self.format_object(row)}"
        rows = self._get_graph_rows(row)
        types = rows[graphs.is_typing[rows] & (graphs.nodes.source[rows] == target)]
        return self.format_term(graphs.o[types[0]]) if len(types) else predicate

    def format_shape(self, row: int) -> str:
        """Format the subject's classes, predicates and degrees: `[a Carbon; bond] (2 in, 3 out)`."""
        graphs = self._graphs
        node = graphs.nodes.source[row]
        rows = self._get_graph_rows(row)
        in_degree = (graphs.nodes.target[rows] == node).sum()
        rows = rows[graphs.nodes.source[rows] == node]
        out_degree = (~graphs.is_typing[rows] & ~graphs.terms.is_value[graphs.o[rows]]).sum()
        parts = [f"a {self.format_object(typing)}" for typing in rows[graphs.is_typing[rows]]]
        parts += dict.fromkeys(map(self.format_predicate, rows[~graphs.is_typing[rows]]))
        return f"[{'; '.join(parts)}] ({in_degree} in, {out_degree} out)"

    def format_context(self, row: int, limit: int = MAX_CONTEXT_LINKS) -> str:
        """Format up to `limit` links between recurring names and the subject or its parent node."""
        texts = list(self.find_context_links(row))[:limit]
        return f" ({', '.join(texts)})" if texts else ""

    def format_subject_classes(self, row: int) -> str:
        """Format the named classes of the subject of triple `row`; empty if it has none."""
        graphs = self._graphs
        rows = self._get_graph_rows(row)
        rows = rows[graphs.is_typing[rows] & (graphs.s[rows] == graphs.s[row])]
        return " + ".join(map(self.format_object, rows[~graphs.terms.is_blank[graphs.o[rows]]]))

    def find_context_links(self, row: int) -> dict[str, int]:
        """Map the text of each link that `format_context` may list to the term of its recurring name."""
        graphs = self._graphs
        nodes = self._graphs.nodes
        rows = self._get_graph_rows(row)
        rows = rows[(rows != row) & ~graphs.is_typing[rows]]
        node = nodes.source[row]
        links: dict[str, int] = {}
        for _ in range(MAX_CONTEXT_HOPS):
            outgoing = rows[nodes.source[rows] == node]
            incoming = rows[nodes.target[rows] == node]
            outgoing = outgoing[np.bincount(graphs.p[outgoing])[graphs.p[outgoing]] == 1]
            outgoing = outgoing[
                self._has_several_objects[graphs.p[outgoing]] & self._is_recurring_name[graphs.o[outgoing]]
            ]
            outgoing = outgoing[np.argsort(graphs.terms.is_value[graphs.o[outgoing]], kind="stable")]
            for link in outgoing:
                links[f"{self.format_predicate(link)} {self.format_object(link)}"] = graphs.o[link]
            for link in incoming[self._is_recurring_name[graphs.s[incoming]]][:1]:
                links[f"{self.format_predicate(link)} of {self.format_term(graphs.s[link])}"] = graphs.s[link]
            if len(incoming) != 1:
                break
            node = nodes.source[incoming[0]]
            rows = rows[rows != incoming[0]]
        return links

    def _format_class_trait(self, row: int) -> str:
        """Format a class. If most graphs have it, add the classes of its instance's adjacent nodes."""
        graphs = self._graphs
        nodes = self._graphs.nodes
        name = self.format_term(self._graphs.o[row])
        if self._document_frequency[graphs.o[row]] <= len(graphs) / 2:
            return name
        rows = self._get_graph_rows(row)
        node = nodes.source[row]
        links = rows[~graphs.is_typing[rows]]
        types = rows[graphs.is_typing[rows]]
        source = nodes.source[links]
        target = nodes.target[links]
        adjacent = np.append(target[source == node], source[target == node])
        classes = graphs.o[types[np.isin(nodes.source[types], adjacent)]]
        rarest = classes[np.argsort(self._document_frequency[classes], kind="stable")][:MAX_CONTEXT_LINKS]
        return f"{name} linked to {' + '.join(map(self.format_term, rarest))}" if len(rarest) else name

    def _get_graph_rows(self, row: int) -> Ints:
        graph = self._graphs.graph[row]
        return np.arange(self._graphs.offsets[graph], self._graphs.offsets[graph + 1])
