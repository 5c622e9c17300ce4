"""Removes excluded predicates from graphs that are not built by a traversal, such as named graphs."""

from collections.abc import Collection

import numpy as np
import polars as pl

from kgstore.rdf import vocabulary as v
from kgstore.rdf.blank_nodes import is_blank_node
from kgstore.rdf.ntriples import bracket

_NODE_COLUMNS = ["g", "node"]
_REIFIES = bracket(v.RDF + "reifies")


def remove_excluded_quads(quads: pl.DataFrame, excluded: Collection[str]) -> pl.DataFrame:
    """Return `quads` without the `excluded` predicates and the triples that depend only on them.

    Those are their annotations, and the triples of blank nodes that are reachable only through them. In a
    graph whose name is one of its subjects, they include everything that is reachable from that root only
    through them.
    """
    if not excluded:
        return quads
    is_excluded = pl.col("p").is_in([*map(bracket, excluded)]) | has_quoted_predicate(pl.col("o"), excluded)
    dropped = quads.filter(is_excluded)
    remaining = quads.filter(~is_excluded)
    if dropped["o"].str.starts_with('"').all():
        return remaining
    subjects = quads.select("g", node="s").unique()
    roots = subjects.filter(pl.col("g") == pl.col("node"))
    downstream = _find_reachable_nodes(dropped.select("g", node="o"), remaining)
    reifiers = dropped.filter(pl.col("p") == _REIFIES).select("g", node="s")

    is_blank = is_blank_node(pl.col("node"))
    candidates = pl.concat(
        [
            downstream.filter(is_blank),
            downstream.join(_find_reachable_nodes(roots, quads), on=_NODE_COLUMNS, how="semi"),
            reifiers,
            _find_reachable_nodes(reifiers, remaining).filter(is_blank),
        ]
    ).join(roots, on=_NODE_COLUMNS, how="anti")
    still_reachable = _find_reachable_nodes(
        subjects.join(candidates, on=_NODE_COLUMNS, how="anti"), remaining
    )
    orphans = candidates.join(still_reachable, on=_NODE_COLUMNS, how="anti")
    return remaining.join(orphans, left_on=["g", "s"], right_on=_NODE_COLUMNS, how="anti")


def has_quoted_predicate(term: pl.Expr, predicates: Collection[str]) -> pl.Expr:
    """Return whether `term` is a triple term that contains one of `predicates`, at any nesting depth."""
    nested = r"^(<<\( \S+ \S+ )*"
    return term.str.contains(nested + r"<<\( \S+ <(" + "|".join(map(pl.escape_regex, predicates)) + ")> ")


def _find_reachable_nodes(starts: pl.DataFrame, quads: pl.DataFrame) -> pl.DataFrame:
    """Return `starts` and the nodes that are reachable from them, each within its own graph."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    if starts.is_empty():
        return starts
    links = quads.filter(~pl.col("o").str.starts_with('"'))
    sources = links.select("g", node="s")
    targets = links.select("g", node="o")
    nodes = pl.concat([starts, sources, targets]).unique().with_row_index()
    start, source, target = (
        table.join(nodes, on=_NODE_COLUMNS, maintain_order="left")["index"].cast(pl.Int32).to_numpy()
        for table in (starts, sources, targets)
    )
    matrix = csr_array((np.ones(len(source)), (source, target)), (nodes.height, nodes.height))
    hops = dijkstra(matrix, indices=start, unweighted=True, min_only=True)
    return nodes.filter(np.isfinite(hops)).select(_NODE_COLUMNS)
