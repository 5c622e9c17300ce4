"""Reads the triples around roots hop by hop, for sources that are not in memory."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Protocol

import polars as pl

from kgstore._utils.progress import ProgressCallback
from kgstore.graphs.neighbourhoods import check_triple_limit
from kgstore.graphs.traversal import Traversal
from kgstore.rdf.blank_nodes import is_blank_node

type AdjacencyReader = Callable[[Sequence[str], Traversal], pl.DataFrame]
"""Has the signature of `Backend.read_adjacent_triples`."""

MAX_CHAIN_READS = 32
"""After this many reads along a chain of blank nodes, the rest of the chain is read in one call."""


class AttachmentReader(Protocol):
    """The members of `Backend` that the search uses."""

    progress: ProgressCallback

    def find_reifiers(self, triples: pl.DataFrame) -> set[str]: ...

    def find_statements(self, triples: pl.DataFrame) -> set[str]: ...

    def read_blank_node_closure(self, nodes: Sequence[str], traversal: Traversal) -> pl.DataFrame: ...


def read_breadth_first(
    backend: AttachmentReader,
    roots: Sequence[str],
    traversal: Traversal,
    read_adjacent: AdjacencyReader,
    *,
    with_statements: bool = True,
) -> pl.DataFrame:
    """Return the distinct triples that one breadth-first search from all `roots` reaches."""
    tables = []
    frontier = list(roots)
    visited = set(roots)
    triple_count = 0
    for hop in range(traversal.hops):
        backend.progress(f"Reading hop {hop + 1}", 0, len(frontier))
        triples = read_adjacent(frontier, traversal)
        if not traversal.plain_hops:
            attached = _read_attached_triples(
                backend, triples, visited, traversal, read_adjacent, with_statements
            )
            triples = pl.concat([triples, *attached])
        tables.append(triples)
        triple_count += triples.height
        check_triple_limit(triple_count)
        if hop + 1 == traversal.hops:
            break
        reached = triples.filter(~traversal.is_typing | traversal.with_schema)["o"]
        if traversal.incoming:
            reached = pl.concat([reached, triples["s"].alias("o")])
        is_value = reached.str.contains('^("|<<)')
        frontier = sorted(set(reached.filter(~is_value).unique()) - visited)
        visited.update(frontier)
        if not frontier:
            break
    return pl.concat(tables).unique()


def _read_attached_triples(
    backend: AttachmentReader,
    triples: pl.DataFrame,
    visited: set[str],
    traversal: Traversal,
    read_adjacent: AdjacencyReader,
    with_statements: bool,
) -> Iterator[pl.DataFrame]:
    """Yield the triples of the blank nodes and reifiers of `triples`, transitively. Updates `visited`."""
    for read_count in count(1):
        terms = pl.concat([triples["s"], triples["o"]]).to_frame("term")
        blank_nodes = set(terms.filter(is_blank_node(pl.col("term")))["term"].unique()) - visited
        nodes = blank_nodes | (backend.find_reifiers(triples) - visited)
        if with_statements:
            nodes |= backend.find_statements(triples) - visited
        if not nodes:
            return
        visited |= nodes
        triples = read_adjacent(sorted(nodes), traversal)
        if read_count % MAX_CHAIN_READS == 0:
            closure = backend.read_blank_node_closure(sorted(blank_nodes), traversal)
            visited.update(term for term in closure["s"].unique() if term.startswith("_:"))
            triples = pl.concat([triples, closure])
        yield triples
