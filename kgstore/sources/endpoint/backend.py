"""The backend for a SPARQL endpoint. It sends queries only, never updates."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from threading import RLock
from typing import Any

import polars as pl

from kgstore._utils.arrays import Ints
from kgstore._utils.progress import ProgressCallback
from kgstore.errors import KgstoreError, UsageError, format_list, warn
from kgstore.graphs.terms import Terms
from kgstore.graphs.traversal import Traversal
from kgstore.messages import Function, Option
from kgstore.rdf import ntriples
from kgstore.rdf.names import expand_iri
from kgstore.rdf.ntriples import bracket
from kgstore.schema.labels import Labels
from kgstore.sources.backend import Backend
from kgstore.sources.breadth_first import read_breadth_first
from kgstore.sources.files.iri_repair import RepairLog
from kgstore.sources.plan import Plan
from kgstore.sources.terms import TermList, parse_node

from . import user_queries
from .address import parse_address
from .batch_fetch import BatchFetcher
from .blank_nodes import BlankNodeJoiner
from .checkpoint import BatchCheckpoint
from .client import Client, QueryTimeoutError
from .consistency import MAX_ATTEMPTS, DataChangedError, ReadLog, RecordingPager, build_change_error
from .dataset import Dataset
from .labels import LabelFetcher
from .literals import LiteralRestorer
from .results import Decoder, extract_counts, is_result_scoped
from .schema import EndpointSchemaReader
from .selects import Select, validate_terms


class EndpointBackend(Backend):
    """Fetches only the triples that a selection needs. `kgstore.open` describes the parameters."""

    schema: EndpointSchemaReader
    has_stable_blank_nodes = False

    def __init__(
        self,
        url: str,
        graphs: Sequence[str],
        *,
        timeout: float,
        lenient: bool,
        trusted: bool,
        progress: ProgressCallback | None,
    ) -> None:
        address = parse_address(url)
        super().__init__(address.redacted_url, progress)
        self.allows_service = trusted
        """Whether a query may make the server call another with SERVICE."""
        self._repairs = RepairLog(self.location, lenient)
        self._pager = RecordingPager(Client(address, timeout, trusted, self.progress), Decoder(self._repairs))
        self._checkpoint: BatchCheckpoint | None = None
        self._active_log: ReadLog | None = None
        self._pull_lock = RLock()
        self._source_graphs = sorted(
            {str(parse_node(bracket(expand_iri(name, {})))) for name in (*graphs, *address.graphs)}
        )
        self._clear_caches()
        self._dataset.check_source_graphs()

    def match(
        self, *, subjects: TermList = None, predicates: TermList = None, objects: TermList = None
    ) -> pl.DataFrame:
        if subjects is None and predicates is None and objects is None:
            raise UsageError("Pass subjects, predicates or objects: an endpoint is never read in full.")
        return self._literals.normalize(self._joiner.fetch_triples(subjects, predicates, objects))

    def find_used_predicates(self, predicates: Sequence[str]) -> set[str]:
        return self._label_fetcher.find_used_predicates(predicates)

    def read_labels(self, terms: pl.Series, ranks: Mapping[str, int]) -> Labels:
        triples = self._label_fetcher.fetch_by_subject(terms.to_list(), ranks)
        return Labels.from_triples(self._literals.normalize(triples), ranks)

    def search_labels(self, texts: Sequence[str], ranks: Mapping[str, int]) -> Labels:
        try:
            triples = self._label_fetcher.fetch_by_text(texts, ranks)
        except QueryTimeoutError as error:
            raise UsageError(
                f"{self.location} timed out in the search for the labels {format_list(texts)}. "
                "Use IRIs or prefixed names."
            ) from error
        return Labels.from_triples(self._literals.normalize(triples), ranks)

    def has_predicate(self, predicate: str) -> bool:
        return self._pager.has_rows(
            self._dataset.build_select("some-triples", predicates=validate_terms([predicate]), limit=1)
        )

    def named_graphs(self) -> list[str]:
        return self._dataset.fetch_named_graphs()

    def quads(self, graphs: Sequence[str]) -> pl.DataFrame:
        if any(map(is_result_scoped, graphs)):
            raise KgstoreError(
                t"{self.location} has graphs that are named by blank nodes. Select others with "
                t"{Option('graphs')}, or use a dump."
            )
        return self._literals.normalize(self._joiner.fetch_quads(graphs))

    def match_quads(self, predicates: Sequence[str]) -> pl.DataFrame:
        return self.schema.fetch_quads(predicates)

    def class_counts(self) -> dict[str, int]:
        return extract_counts(self.schema.fetch_class_counts(), "class")

    def predicate_counts(self) -> dict[str, int]:
        return extract_counts(
            self._pager.fetch_all(self._dataset.build_select("predicates"), ["p", "count"]), "p"
        )

    def query(
        self, text: str, *, limit: int | None = None, origin: str = "The query", vectors: Any = None
    ) -> pl.DataFrame:
        if vectors is not None:
            raise UsageError(
                t"An endpoint runs the query itself, so {Option('vectors')} cannot provide kg:distance. "
                t"Copy the data to a store with {Function('load')}, or load the RDF of "
                t"{Function('similar')} into the endpoint."
            )
        text = user_queries.validate_query(text, origin, lambda: self.prefixes, self.allows_service)

        def execute_query() -> pl.DataFrame:
            return user_queries.run_query(self._pager, self._dataset, self._literals, text, limit)

        with self._pull_lock:
            if self._active_log:
                rows = execute_query()
                self._literals.warn_of_uncertain_values()
                return rows
            # A single response is consistent in itself, so only a paged result needs a log of its own.
            rows = self._retry(execute_query, only_if_paged=True)
        self._literals.warn_of_uncertain_values(repeat=True)
        return rows

    def read_consistently[Result](self, read: Callable[[], Result]) -> Result:
        with self._pull_lock:
            return read() if self._active_log else self._retry(read)

    def plan_consistently(self, create_plan: Callable[[], Plan]) -> Plan:
        """Plan a verified read. A batched read cannot be retried, since earlier batches were consumed."""
        log = self._active_log
        if log is None:
            log = self._pager.start_log()
            self._clear_caches()
        with log.diagnose_errors():
            plan = create_plan()
        return replace(plan, read_rows=log.diagnose_errors()(plan.read_rows), verify=log.verify)

    @contextmanager
    def checkpoint_reads(self, directory: Path) -> Iterator[None]:
        if directory.exists():
            warn(f"Continuing the pull checkpointed in {directory}. Changed batches are pulled again.")
        self._checkpoint = BatchCheckpoint(directory, self._pager)
        self._clear_caches()
        try:
            yield
        finally:
            self._checkpoint = None
            self._fetcher.checkpoint = None

    def warn_of_repairs(self) -> None:
        self._literals.warn_of_uncertain_values()
        if repaired := [f"<{iri}>" for iri in self._repairs.repaired]:
            warn(
                f"{self.location}: repaired {len(repaired):,} invalid IRIs: {format_list(repaired, 3)}. "
                "A query cannot name them, so the triples about them are missing."
            )

    def read_adjacent_triples(self, nodes: Sequence[str], traversal: Traversal) -> pl.DataFrame:
        excluded = [*map(bracket, traversal.exclude)]
        triples = [self._joiner.fetch_triples(nodes, None, None, excluded)]
        if traversal.incoming:
            triples.append(
                self._joiner.fetch_triples(
                    None, None, nodes, [*excluded, *map(bracket, traversal.typing_predicates)]
                )
            )
        return self._literals.normalize(pl.concat(triples))

    def read_blank_node_triples(self) -> pl.DataFrame:
        return self._literals.normalize(self._joiner.all_blank_triples)

    def match_outside_named_graphs(self, limit: int) -> pl.DataFrame:
        if self._source_graphs or self._dataset.is_virtuoso:  # Virtuoso has only named graphs
            return ntriples.create_empty()
        triples = self._pager.fetch_once(Select.from_template("outside-named-graphs", limit=limit))
        if not triples.height:
            return ntriples.create_empty()
        return self._literals.normalize(triples.select(ntriples.SPO).unique())

    def check_query_roots(self, roots: Sequence[str], origin: str) -> None:
        if any(map(is_result_scoped, roots)):
            raise UsageError(
                t"{origin} selects blank nodes, which a later query cannot name. Use {Option('root_class')}."
            )

    def read_neighbourhood(self, roots: Sequence[str], traversal: Traversal) -> tuple[Terms, list[Ints]]:
        has_blank_roots = any(map(is_result_scoped, roots))
        triples = None
        is_outgoing = not traversal.incoming and not has_blank_roots
        if is_outgoing and self._reifications.is_empty() and not self._has_statements:
            triples = self._joiner.traverse_short_chains(
                lambda read_adjacent: read_breadth_first(self, roots, traversal, read_adjacent), traversal
            )
        if triples is None:
            triples = read_breadth_first(self, roots, traversal, self.read_adjacent_triples)
        return Terms.encode(*self._literals.normalize(triples))

    def _retry[Result](self, read: Callable[[], Result], *, only_if_paged: bool = False) -> Result:
        """Call `read` until its reads pass verification, at most `MAX_ATTEMPTS` times."""
        for attempt in range(MAX_ATTEMPTS):
            if attempt or not only_if_paged:
                self._clear_caches()
            page_count = self._pager.page_count
            log = self._pager.start_log()
            self._active_log = log
            try:
                with log.diagnose_errors():
                    result = read()
                if not only_if_paged or self._pager.page_count > page_count:
                    self.progress("Verifying that the data has not changed", 0, None)
                    log.verify()
                return result
            except DataChangedError:
                self.progress("The data has changed; pulling again", 0, None)
            finally:
                self._active_log = None
                self._pager.stop_log(log)
        raise build_change_error(self._pager.client, MAX_ATTEMPTS)

    def _clear_caches(self) -> None:
        """Discard all cached results, since the server's data may have changed."""
        self._dataset = Dataset(self._pager, self._source_graphs)
        self._fetcher = BatchFetcher(self._pager, self._dataset, self.progress)
        self._fetcher.checkpoint = self._checkpoint
        self._label_fetcher = LabelFetcher(self._pager, self._dataset, self._fetcher)
        self._literals = LiteralRestorer(self._pager, self._dataset)
        self._joiner = BlankNodeJoiner(self._pager, self._dataset, self._fetcher, self.progress)
        self.schema = EndpointSchemaReader(self, self._pager, self._dataset, self._fetcher, self.progress)
        for attribute in ("prefixes", "label_reader", "_reifications", "_has_statements"):
            vars(self).pop(attribute, None)
