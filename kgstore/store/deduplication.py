"""Finds the statements with blank nodes that a load would duplicate.

A store deduplicates equal quads, but a parser generates new blank node labels each time. These statements are
therefore compared by content, one connected component at a time.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import polars as pl
import pyoxigraph as ox

from kgstore.errors import KgstoreError, format_list
from kgstore.graphs.skolemization import compute_signatures
from kgstore.graphs.terms import Terms
from kgstore.messages import Function, Option
from kgstore.rdf import ntriples
from kgstore.rdf.ntriples import SPO
from kgstore.sources.files.quads import Quads
from kgstore.sources.oxigraph.backend import StoreBackend
from kgstore.sources.terms import parse_node

_WILDCARD = "_:any"
_QUAD = [*SPO, "g"]


def _has_blank(term: pl.Expr) -> pl.Expr:
    """Whether a term is a blank node, or a triple term that contains one."""
    return term.str.contains(r"^_:|^(<<\( \S+ \S+ )*<<\( (_:|\S+ \S+ _:)").fill_null(False)


_HAS_BLANK = pl.any_horizontal(_has_blank(pl.col(name)) for name in ("s", "o", "g"))


def split_by_blanks(quads: Quads) -> tuple[Quads, pl.DataFrame]:
    """Return the ground quads (those without blank nodes), and the other distinct quads as text."""
    is_blank = quads.terms.text.to_frame().select(_has_blank(pl.col("term"))).to_series()
    flags = [is_blank.gather(quads.ids[name]).fill_null(False).to_numpy() for name in ("s", "o", "g")]
    has_blank = pl.Series(np.any(flags, axis=0))
    blank = Quads(quads.terms, quads.ids.filter(has_blank).unique(maintain_order=True))
    return Quads(quads.terms, quads.ids.filter(~has_blank)), blank.decode()


def drop_duplicates_across_files(blank: pl.DataFrame, files: Iterable[Quads]) -> pl.DataFrame:
    """Deduplicate components across files, retaining the highest count that any single file has.

    `blank` is the union of the files' quads. `files` is consumed only if some components are isomorphic.
    """
    if blank.is_empty():
        return blank
    grouped = _label_components(blank)
    total_counts = _count_components(grouped)
    if (total_counts["count"] == 1).all():
        return blank
    per_file_counts = [
        _count_components(_label_components(file_quads))
        for file in files
        if not (file_quads := split_by_blanks(file)[1]).is_empty()
    ]
    duplicate_counts = (
        pl.concat(per_file_counts).group_by("signature").agg(pl.col("count").sum() - pl.col("count").max())
    )
    return _drop_components(grouped, duplicate_counts)


def drop_stored_components(blank: pl.DataFrame, store: StoreBackend, ground: Quads) -> pl.DataFrame:
    """Return `blank` without the components that `store` already contains, whichever tool loaded them.

    A graph that only duplicates triples of the store's other graphs reuses their blank nodes, as it does
    their IRIs. `ground` has the quads without blank nodes of the same load.
    """
    if blank.is_empty() or not any(store.store):
        return blank
    grouped = _label_components(blank)
    has_blank_graph = _has_blank(pl.col("g")).any()
    is_single_graph = ((pl.col("g").n_unique() == 1) & ~has_blank_graph).over("component")
    single_graph = grouped.filter(is_single_graph)
    spanning = grouped.filter(~is_single_graph)
    if spanning.height and (stored := _read_candidate_components(spanning, store)).height:
        spanning = _drop_components(spanning, _count_components(_label_components(stored)))
    parts = [spanning.select(_QUAD)]
    if single_graph.height:
        parts.append(_find_new_components(single_graph, store, ground))
    return pl.concat(parts)


def check_no_graphs_merge(
    store: StoreBackend, graphs: Sequence[str], ground: Quads, blank: pl.DataFrame, new_blank: pl.DataFrame
) -> None:
    """Raise if the graph of a file in a directory would merge with that of a different file.

    graphs: the terms of the graphs that are named after files.
    ground, blank, new_blank: the quads without blank nodes, those with, and the new subset of `blank`.
    """
    existing_graphs = sorted(set(graphs).intersection(store.named_graphs())) if graphs else []
    if not existing_graphs:
        return
    stored = store.quads(existing_graphs)
    incoming_quads = ground.filter_by_terms(g=existing_graphs).decode().unique()
    added = pl.concat([incoming_quads.join(stored, on=_QUAD, how="anti"), new_blank])["g"]
    file_counts = Counter(pl.concat([incoming_quads, blank])["g"])
    stored_counts = Counter(stored["g"])
    added_counts = Counter(added)
    if merging_graphs := [
        graph
        for graph in existing_graphs
        if added_counts[graph] and stored_counts[graph] + added_counts[graph] > file_counts[graph]
    ]:
        raise KgstoreError(
            t"{store.location} contains other triples in the graphs {format_list(merging_graphs, 3)}, from "
            t"files "
            t"with the same names, and they would merge. Load the parent directory into a new store, or "
            t"choose another graph with {Option('graph')}. To replace a file, first run DROP GRAPH "
            t"{merging_graphs[0]} with {Function('update')}."
        )


def _find_new_components(single_graph: pl.DataFrame, store: StoreBackend, ground: Quads) -> pl.DataFrame:
    """Return the quads to add for components that are each in one graph. A stored one can be in several."""
    grouped = _label_triple_components(single_graph.select(_QUAD))
    stored = _read_candidate_components(grouped.with_columns(g=pl.lit(_WILDCARD)), store)
    if stored.is_empty():
        return single_graph.select(_QUAD)
    stored = _label_triple_components(stored)
    size = pl.struct(SPO).n_unique().over("component")
    stored_counts = _count_components(stored.filter(pl.len().over("component", "g") == size), "g")
    new_quads = _drop_components(grouped, stored_counts, "g")

    # Match the nth component of a signature in a graph with the nth such component in the store.
    numbered = stored.with_columns(nth=pl.col("component").rank("dense").over("signature"))
    requested = grouped.select("g", "signature", nth=pl.col("component").rank("dense").over("g", "signature"))
    matches = requested.unique().join(numbered.drop("g").unique(), on=["signature", "nth"], how="left")
    missing_graphs = {*matches.filter(pl.col("s").is_null())["g"]}
    missing_graphs.update(
        stored_counts.join(requested, on=["g", "signature"], how="semi", nulls_equal=True)["g"]
    )
    duplicate_graphs = [
        graph
        for graph in matches["g"].unique()
        if graph not in missing_graphs and _is_stored(ground, graph, store)
    ]
    is_duplicate = pl.col("g").is_in(pl.Series(duplicate_graphs, dtype=pl.String).implode(), nulls_equal=True)
    return pl.concat([new_quads.filter(~is_duplicate), matches.filter(is_duplicate).select(_QUAD)])


def _label_triple_components(quads: pl.DataFrame) -> pl.DataFrame:
    """Like `_label_components`, but ignoring column `g`."""
    triples = _label_components(quads.select(*SPO, g=pl.lit(None, pl.String)).unique()).drop("g")
    return quads.join(triples, on=SPO, maintain_order="left")


def _is_stored(ground: Quads, graph: str | None, store: StoreBackend) -> bool:
    """Whether `store` contains, in any graph, every triple that `ground` has in `graph`."""
    graph_quads = (
        ground.filter_by_terms(g=[graph])
        if graph
        else Quads(ground.terms, ground.ids.filter(pl.col("g").is_null()))
    )
    quads = (quad for table in graph_quads.iter_tables() for quad in ntriples.to_quads(table))
    return all(any(store.store.quads_for_pattern(*quad.triple)) for quad in quads)


def _count_components(grouped: pl.DataFrame, *group_columns: str) -> pl.DataFrame:
    return grouped.group_by("signature", *group_columns).agg(count=pl.col("component").n_unique())


def _drop_components(grouped: pl.DataFrame, counts: pl.DataFrame, *group_columns: str) -> pl.DataFrame:
    """Return the quads of `grouped` without the first `count` components of each signature."""
    keys = ["signature", *group_columns]
    rank = pl.col("component").rank("dense").over(keys)
    with_counts = grouped.join(counts, on=keys, how="left", maintain_order="left", nulls_equal=True)
    return with_counts.filter(rank > pl.col("count").fill_null(0)).select(_QUAD)


def _read_candidate_components(grouped: pl.DataFrame, store: StoreBackend) -> pl.DataFrame:
    """Read, through the store's indexes, the components that could be isomorphic to one in `grouped`."""
    # Probe with the most selective quad of each component. Triple terms are not indexed, so probe them all.
    by_selectivity = grouped.sort(_has_blank(pl.col("s")), _has_blank(pl.col("o")), pl.len().over("p", "o"))
    with_triple_terms = grouped.filter(_has_blank(pl.col("o")), pl.col("o").str.starts_with("<<"))
    probes = pl.concat([by_selectivity.unique("signature", keep="first"), with_triple_terms])
    masked = probes.select(
        pl.when(_has_blank(pl.col(name))).then(pl.lit(_WILDCARD)).otherwise(name).alias(name)
        for name in _QUAD
    )
    patterns: list[Any] = [
        [None if isinstance(term, ox.BlankNode) else term for term in quad]
        for quad in ntriples.to_quads(masked.unique())
    ]
    has_blank_graph_names = (grouped["g"].str.starts_with("_:") & (grouped["g"] != _WILDCARD)).any()
    parts = []
    visited: set[str] = set()
    while patterns:
        matches = store.read_patterns(patterns).filter(_HAS_BLANK)
        parts.append(matches)
        new_nodes = _find_blank_nodes(matches) - visited
        visited |= new_nodes
        patterns = [
            pattern
            for term in new_nodes
            for pattern in _create_adjacency_patterns(parse_node(term), has_blank_graph_names)
        ]
    return pl.concat(parts).unique()


def _create_adjacency_patterns(blank: ox.BlankNode, as_graph: bool) -> list[tuple[Any, ...]]:
    patterns = [(blank, None, None, None), (None, None, blank, None)]
    return [*patterns, (None, None, None, blank)] if as_graph else patterns


def _find_blank_nodes(quads: pl.DataFrame) -> set[str]:
    """Return the blank nodes of `quads`, including those inside triple terms."""
    terms = pl.concat([column.alias("term") for column in _expand_triple_terms(quads)])
    return set(terms.filter(terms.str.starts_with("_:")).unique())


def _label_components(quads: pl.DataFrame) -> pl.DataFrame:
    """Add two columns to `quads`, which must be distinct and must all contain blank nodes.

    `component` numbers the connected components. `signature` is equal for isomorphic components.
    """
    terms, columns = Terms.encode(*_expand_triple_terms(quads))
    is_blank = terms.text.to_frame().select(_has_blank(pl.col("term"))).to_series().to_numpy()
    # A triple term has a different initial colour from a blank node.
    is_triple = terms.text.str.starts_with("<<").to_numpy()
    colours = np.where(is_blank, is_triple.astype(np.uint64), terms.hashes)
    component, signature = compute_signatures(np.column_stack(columns), colours, is_blank)
    return quads.with_columns(component=component[: quads.height], signature=signature[: quads.height])


def _expand_triple_terms(quads: pl.DataFrame) -> pl.DataFrame:
    return pl.concat([quads.select(_QUAD), _split_triple_terms(quads["o"])]).fill_null("")


def _split_triple_terms(objects: pl.Series) -> pl.DataFrame:
    """Return, for each triple term with a blank node, a quad of its parts with the term as `g`."""
    parts = [pl.DataFrame(schema=dict.fromkeys(_QUAD, pl.String))]
    is_blank_triple = pl.col("g").str.starts_with("<<") & _has_blank(pl.col("g"))
    while not (terms := objects.to_frame("g").filter(is_blank_triple).unique()).is_empty():
        inner = pl.col("g").str.strip_prefix("<<( ").str.strip_suffix(" )>>")
        split = inner.str.splitn(" ", 3).struct.rename_fields(["s", "p", "o"]).struct.unnest()
        parts.append(terms.select(split, "g"))
        objects = parts[-1]["o"]
    return pl.concat(parts).unique()
