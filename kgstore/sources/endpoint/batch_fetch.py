"""Fetches the triples of many terms, in batches of a size that the server can process."""

from collections.abc import Callable, Sequence

import polars as pl

from kgstore._utils.progress import ProgressCallback
from kgstore.errors import KgstoreError
from kgstore.graphs.neighbourhoods import MAX_GRAPH_TRIPLES, check_triple_limit
from kgstore.messages import Option
from kgstore.rdf.ntriples import SPO
from kgstore.sources.terms import TermList

from .checkpoint import BatchCheckpoint
from .client import QueryTimeoutError, QueryTooLongError
from .consistency import RecordingPager
from .dataset import Dataset
from .selects import Select, validate_terms

BATCH_SIZE = 1000  # Virtuoso accepts about 4,000 values in a query
PAGES_PER_BATCH = 4  # each page sorts the whole batch again
SPOG = [*SPO, "g"]


class BatchFetcher:
    """Result-scoped blank node labels are not comparable across batches; see blank_nodes.py."""

    def __init__(self, pager: RecordingPager, dataset: Dataset, progress: ProgressCallback) -> None:
        self._pager = pager
        self._dataset = dataset
        self._progress = progress
        self._batch_size = BATCH_SIZE  # reduced when a query times out
        self.checkpoint: BatchCheckpoint | None = None
        """Stores each batch, so that an interrupted pull can resume."""

    def fetch_triples(
        self,
        subjects: TermList = None,
        predicates: TermList = None,
        objects: TermList = None,
        excluded: Sequence[str] = (),
    ) -> pl.DataFrame:
        """Fetch the triples that match the term lists, except those with a predicate in `excluded`."""
        terms_by_position = {"subjects": subjects, "predicates": predicates, "objects": objects}
        batched_position = max(terms_by_position, key=lambda position: len(terms_by_position[position] or ()))

        def build_query(batch: Sequence[str]) -> Select:
            batch_terms = terms_by_position | {batched_position: batch}
            values = {position: validate_terms(terms) for position, terms in batch_terms.items()}
            return self._dataset.build_select("triples", excluded=validate_terms(excluded), **values)

        can_match = all(terms is None or terms for terms in terms_by_position.values())
        terms_to_batch = (terms_by_position[batched_position] or []) if can_match else []
        return self.fetch_in_batches(terms_to_batch, build_query, SPO)

    def fetch_quads(self, graphs: Sequence[str]) -> pl.DataFrame:
        def build_query(batch: Sequence[str]) -> Select:
            return Select.from_template("quads", graphs=validate_terms(batch), only_blank=False)

        return self.fetch_in_batches(graphs, build_query, SPOG)

    def fetch_in_batches(
        self, terms: Sequence[str], build_query: Callable[[Sequence[str]], Select], columns: list[str]
    ) -> pl.DataFrame:
        """Fetch the `columns` of the query that `build_query` returns for each batch of `terms`."""
        parts = [pl.DataFrame(schema=dict.fromkeys(columns, pl.String))]
        pending = [terms[start : start + BATCH_SIZE] for start in reversed(range(0, len(terms), BATCH_SIZE))]
        done_term_count = 0
        row_count = 0
        while pending:
            batch = pending.pop()
            is_too_large = len(batch) > self._batch_size
            rows = None if is_too_large else self._try_fetch_batch(batch, build_query(batch), columns)
            if rows is None:
                middle = len(batch) // 2
                pending += [batch[middle:], batch[:middle]]
                continue
            parts.append(rows)
            done_term_count += len(batch)
            row_count += rows.height
            check_triple_limit(row_count)
            self._progress(f"Pulling the triples of {len(terms):,} terms", done_term_count, len(terms))
        return pl.concat(parts)

    def _try_fetch_batch(
        self, batch: Sequence[str], query: Select, columns: list[str]
    ) -> pl.DataFrame | None:
        """Return the rows of `batch`, or None if it must be halved."""
        try:
            total = self._pager.fetch_count(query)
            if (
                total
                and self.checkpoint
                and (rows := self.checkpoint.load_if_current(query, total)) is not None
            ):
                self._pager.record_rows(query, rows)
                return rows
            if len(batch) > 1 and total > PAGES_PER_BATCH * max(self._pager.max_response_rows, BATCH_SIZE):
                return None
            if total > MAX_GRAPH_TRIPLES:
                raise KgstoreError(
                    t"{batch[0]} has {total:,} triples, and the limit is {MAX_GRAPH_TRIPLES:,}. "
                    t"Lower {Option('depth')}, add the predicate that leads to it to {Option('exclude')}, "
                    t"or narrow the data with {Option('source_graphs')}."
                )
            rows = self._pager.fetch_distinct(query, columns, total)
        except (QueryTooLongError, QueryTimeoutError) as error:
            if len(batch) <= 1:
                raise
            if isinstance(error, QueryTimeoutError):
                self._batch_size = (len(batch) + 1) // 2
            return None
        if total and self.checkpoint:
            self.checkpoint.save(query, rows)
        return rows
