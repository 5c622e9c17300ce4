"""Edit: the triples that one normalisation step removes and adds, and the lookups that the steps share."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from kgstore._utils.arrays import Bools, Ints, find_indices
from kgstore._utils.hashing import Hashes, combine_hashes
from kgstore.graphs.graphset import GraphSet
from kgstore.graphs.terms import Terms
from kgstore.rdf import vocabulary as v
from kgstore.rdf.ntriples import SPO, bracket

_SCHEMA = {"row": pl.Int64, **dict.fromkeys(SPO, pl.String)}
_OBO_NAMESPACES = ("http://purl.obolibrary.org/obo/IAO_", "http://www.geneontology.org/formats/oboInOwl#")
_DESCRIPTIVE_PATTERN = "^<(" + "|".join(map(pl.escape_regex, (*v.BUILT_IN, v.SKOS, *_OBO_NAMESPACES))) + ")"


@dataclass(frozen=True)
class Edit:
    """A change to the triples of a GraphSet.

    removed: the rows to delete.
    added: the new triples `s`, `p`, `o`, each with the `row` from which it derives, which sets its graph.
    """

    removed: Ints
    added: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=_SCHEMA))

    @classmethod
    def from_replacements(cls, triples: pl.DataFrame) -> Edit | None:
        """Replace each `row` of `triples` with its `s`, `p` and `o`. Return None if `triples` is empty."""
        return cls(triples["row"].to_numpy(), triples) if triples.height else None

    def apply(self, graphs: GraphSet) -> GraphSet:
        rows = self._list_source_rows(graphs)
        kept_rows = rows[: len(rows) - self.added.height]
        terms, (old_ids, *added_ids) = Terms.encode(graphs.terms.text, *self.added.select(SPO))
        columns = [
            np.concatenate([old_ids[getattr(graphs, name)[kept_rows]], ids])
            for name, ids in zip(SPO, added_ids, strict=True)
        ]
        return GraphSet.from_ids(graphs.names, terms, [graphs.graph[rows], *columns], **graphs.context)

    def trace_rows(self, graphs: GraphSet, edited: GraphSet) -> Ints:
        """Return for each triple of `edited`, the result of `apply`, its source row in `graphs`."""
        rows = self._list_source_rows(graphs)
        added_rows = self.added["row"].to_numpy()
        added_hashes = (Terms(column).hashes for column in self.added.select(SPO))
        keys = np.concatenate(
            [
                _hash_rows(graphs)[rows[: len(rows) - len(added_rows)]],
                combine_hashes(*added_hashes, graphs.graph[added_rows]),
            ]
        )
        order = np.argsort(keys, kind="stable")
        return rows[order[find_indices(keys[order], _hash_rows(edited))]]

    def _list_source_rows(self, graphs: GraphSet) -> Ints:
        kept_rows = np.delete(np.arange(len(graphs.p)), self.removed)
        return np.concatenate([kept_rows, self.added["row"].to_numpy()])


def decode_rows(graphs: GraphSet, rows: Ints) -> pl.DataFrame:
    """Return the columns `row`, the terms `s`, `p` and `o`, and the `graph` index of `rows`."""
    columns = {name: graphs.terms.text.gather(getattr(graphs, name)[rows]) for name in SPO}
    return pl.DataFrame({"row": rows.astype(np.int64), **columns, "graph": graphs.graph[rows]})


def flag_predicates(graphs: GraphSet, pattern: str) -> Bools:
    """Return for each triple whether its predicate, in N-Triples syntax, matches the regex `pattern`."""
    terms = graphs.terms
    predicates = np.flatnonzero(np.bincount(graphs.p, minlength=len(terms)))
    flags = np.zeros(len(terms), bool)
    flags[predicates] = terms.text.gather(predicates).str.contains(pattern).to_numpy()
    return flags[graphs.p]


def flag_descriptive_triples(graphs: GraphSet) -> Bools:
    """Flag the triples that define a term, such as its type, label or parent, and state no other data."""
    return flag_predicates(graphs, _DESCRIPTIVE_PATTERN)


def flag_roots(graphs: GraphSet) -> Bools:
    """Return for each node whether it is the name of its graph."""
    return graphs.nodes.term == graphs.terms.get_ids(graphs.names)[graphs.nodes.graph]


def find_orphaned_rows(graphs: GraphSet, cut_rows: Ints) -> Ints:
    """Return the rows whose subject is reachable only through the objects of `cut_rows`."""
    nodes = graphs.nodes
    is_link = np.ones(len(graphs.p), bool)
    is_link[cut_rows] = False
    is_downstream = np.zeros(len(nodes.term), bool)
    is_downstream[nodes.target[cut_rows]] = True
    is_downstream = flag_reachable_nodes(graphs, is_downstream, is_link)
    is_retained = flag_reachable_nodes(graphs, ~is_downstream | flag_roots(graphs), is_link)
    return np.flatnonzero(~is_retained[nodes.source] & is_link)


def flag_reachable_nodes(graphs: GraphSet, is_start: Bools, is_link: Bools) -> Bools:
    """Flag the nodes of `is_start`, and those that they reach along the triples of `is_link`."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    if not is_start.any():
        return is_start
    ends = (graphs.nodes.source[is_link].astype(np.int32), graphs.nodes.target[is_link].astype(np.int32))
    matrix = csr_array((np.ones(len(ends[0])), ends), (len(is_start), len(is_start)))
    return np.isfinite(dijkstra(matrix, indices=np.flatnonzero(is_start), unweighted=True, min_only=True))


def qualify_predicates(graphs: GraphSet, qualifier: pl.Expr, predicates: pl.Series) -> pl.Expr:
    """Return the canonical form of column `p`, whose values are in `predicates`, with a `(qualifier)` suffix.

    Each such predicate gets its own value scale. An empty qualifier leaves the predicate unchanged.
    """
    canonical = {term: bracket(graphs.hierarchy.canonical(term[1:-1])) for term in predicates.unique()}
    prefix = pl.col("p").replace(canonical).str.strip_suffix(">")
    suffix = qualifier.str.replace_all(r"[^\w.\-]+", "_")
    return pl.when(suffix != "").then(pl.format("{}({})>", prefix, suffix)).otherwise("p")


def _hash_rows(graphs: GraphSet) -> Hashes:
    hashes = graphs.terms.hashes
    return combine_hashes(hashes[graphs.s], hashes[graphs.p], hashes[graphs.o], graphs.graph)
