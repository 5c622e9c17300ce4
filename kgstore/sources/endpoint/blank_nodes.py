"""Fetches the triples with result-scoped blank nodes, so that each node has one label.

Most servers cannot be queried for a blank node, and may relabel it in each response. So the triples with
such nodes are dropped from the batches, and taken from one query that returns them all.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property

import polars as pl

from kgstore._utils.hashing import hash_text
from kgstore._utils.progress import ProgressCallback
from kgstore.graphs.traversal import Traversal
from kgstore.rdf import ntriples
from kgstore.rdf.ntriples import SPO, bracket
from kgstore.rdf.vocabulary import RDF
from kgstore.sources.breadth_first import AdjacencyReader
from kgstore.sources.terms import TermList

from .batch_fetch import SPOG, BatchFetcher
from .client import EndpointError, QueryTooLongError
from .dataset import Dataset
from .paging import Pager
from .results import RESULT_SCOPED_BNODE, has_result_scoped, is_result_scoped
from .selects import Select, validate_terms

CHAIN_HOPS = 4  # the depth that blank-chains.rq.j2 is guaranteed to cover


class BlankNodeJoiner:
    """Wraps a BatchFetcher, and gives each blank node one label across its batches."""

    def __init__(
        self, pager: Pager, dataset: Dataset, fetcher: BatchFetcher, progress: ProgressCallback
    ) -> None:
        self._pager = pager
        self._dataset = dataset
        self._fetcher = fetcher
        self._progress = progress

    def fetch_triples(
        self, subjects: TermList, predicates: TermList, objects: TermList, excluded: Sequence[str] = ()
    ) -> pl.DataFrame:
        """Fetch the matching triples. A blank node's label is stable across calls, and valid as input."""
        terms_by_position = {"s": subjects, "p": predicates, "o": objects}
        result = self._fetcher.fetch_triples(
            subjects and _filter_addressable(subjects),
            predicates,
            objects and _filter_addressable(objects),
            excluded,
        )
        result = reify_triple_subjects(result)
        has_blank_input = any(map(is_result_scoped, [*(subjects or ()), *(objects or ())]))
        if not has_blank_input and result.filter(has_result_scoped()).is_empty():
            return result
        conditions = [
            pl.col(position).is_in(terms)
            for position, terms in terms_by_position.items()
            if terms is not None
        ]
        blank_rows = self.all_blank_triples.filter(*conditions, ~pl.col("p").is_in(excluded))
        return pl.concat([result.filter(~has_result_scoped()), blank_rows])

    def fetch_quads(self, graphs: Sequence[str]) -> pl.DataFrame:
        result = reify_triple_subjects(self._fetcher.fetch_quads(graphs))
        graphs_with_blanks = result.filter(has_result_scoped())["g"].unique().sort().to_list()
        if not graphs_with_blanks:
            return result
        try:
            blank_rows = self._fetch_blank_quads(graphs_with_blanks)
        except QueryTooLongError:
            blank_rows = self._fetch_blank_quads(None).filter(pl.col("g").is_in(graphs_with_blanks))
        return pl.concat([result.filter(~has_result_scoped()), blank_rows])

    def traverse_short_chains(
        self, traverse: Callable[[AdjacencyReader], pl.DataFrame], traversal: Traversal
    ) -> pl.DataFrame | None:
        """Return the triples of an outgoing traversal, without fetching all blank nodes of the source.

        Return None if a chain of blank nodes may exceed `CHAIN_HOPS`, or the server rejects the long query.
        """
        excluded = [*map(bracket, traversal.exclude)]
        start_nodes: list[str] = []

        def read_adjacent(nodes: Sequence[str], _: Traversal) -> pl.DataFrame:
            result = self._fetcher.fetch_triples(_filter_addressable(nodes), excluded=excluded)
            parents = result.filter(has_result_scoped())["s"].unique().sort().to_list()
            start_nodes.extend(parents)
            return pl.concat([result, self._fetch_chains(parents).filter(~pl.col("p").is_in(excluded))])

        try:
            ground_rows = traverse(read_adjacent).filter(~has_result_scoped())
            blank_rows = self._fetch_chains(start_nodes)
        except QueryTooLongError:
            return None
        is_limited = traversal.plain_hops and traversal.hops <= CHAIN_HOPS
        if not is_limited and _find_unexpanded_nodes(
            blank_rows.filter(~pl.col("p").is_in(excluded)), blank_rows
        ):
            return None
        return pl.concat([ground_rows, blank_rows])

    def _fetch_chains(self, start_nodes: Sequence[str]) -> pl.DataFrame:
        if not start_nodes:
            return ntriples.create_empty()

        def fetch_chains(*, follows_lists: bool) -> pl.DataFrame:
            query = self._dataset.build_select(
                "blank-chains", starts=validate_terms(start_nodes), follows_lists=follows_lists
            )
            return self._pager.fetch_all(query, SPO, join_blank_nodes=True)

        chains = fetch_chains(follows_lists=False)
        if _find_unexpanded_nodes(chains.filter(pl.col("p") == bracket(RDF + "rest")), chains):
            with suppress(EndpointError):  # not every server can evaluate a long property path
                return fetch_chains(follows_lists=True)
        return chains

    def _fetch_blank_quads(self, graphs: TermList) -> pl.DataFrame:
        query = Select.from_template("quads", graphs=validate_terms(graphs), only_blank=True)
        return reify_triple_subjects(self._pager.fetch_all(query, SPOG, join_blank_nodes=True))

    @cached_property
    def all_blank_triples(self) -> pl.DataFrame:
        self._progress("Pulling the triples with blank nodes", 0, None)
        query = self._dataset.build_select("blank-triples")
        return reify_triple_subjects(self._pager.fetch_all(query, SPO, join_blank_nodes=True))


def reify_triple_subjects(rows: pl.DataFrame) -> pl.DataFrame:
    """Replace each triple term in column `s` (RDF-star) by a blank reifier, as in Turtle 1.2."""
    annotations = rows.filter(pl.col("s").str.starts_with("<<"))
    if annotations.is_empty():
        return rows
    reifications = annotations.with_columns(p=pl.lit(bracket(RDF + "reifies")), o=pl.col("s")).unique()
    labels = {term: f"{RESULT_SCOPED_BNODE}ff{hash_text(term):016x}" for term in reifications["s"]}
    return pl.concat([rows, reifications]).with_columns(pl.col("s").replace(labels))


def _find_unexpanded_nodes(links: pl.DataFrame, chains: pl.DataFrame) -> set[str]:
    """Return the blank objects of `links` that have no triples in `chains`, so may be truncated."""
    return set(filter(is_result_scoped, links["o"])) - set(chains["s"])


def _filter_addressable(terms: Sequence[str]) -> list[str]:
    return [term for term in terms if not is_result_scoped(term)]
