"""Detects data that changed during a pull, since SPARQL has no snapshot across requests.

Each read is recorded, and verified after the last one. If all return the same result again, they describe
the data as it was between the last read and the first verification.
"""

import json
import zlib
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import astuple
from weakref import WeakSet

import polars as pl

from kgstore.errors import KgstoreError
from kgstore.graphs.neighbourhoods import TooManyTriplesError

from .checksums import Checksum, hash_rows
from .client import Client, EndpointError
from .paging import IncompleteResultError, Pager
from .results import Decoder, has_result_scoped
from .selects import Select

MAX_ATTEMPTS = 3


class DataChangedError(EndpointError):
    """The server's data changed between the requests of one pull."""


def build_change_error(client: Client, attempt_count: int = 1) -> EndpointError:
    attempts = f", in each of {attempt_count} attempts" if attempt_count > 1 else ""
    return client.build_error(
        f"changed its data during the pull{attempts}, so the result would mix old and new data. "
        "Run again when no client writes to it, or use a dump.",
        error_class=DataChangedError,
    )


class ReadLog:
    """The reads of one pull, each as a function that returns whether its result is still current."""

    def __init__(self, client: Client) -> None:
        self.checks: dict[Hashable, Callable[[], bool]] = {}
        self._client = client
        self._verified_count = 0

    def verify(self) -> None:
        """Raise DataChangedError if a recorded result has changed."""
        if self._verified_count < len(self.checks):
            if not all(is_current() for is_current in list(self.checks.values())):
                raise build_change_error(self._client)
            self._verified_count = len(self.checks)

    @contextmanager
    def diagnose_errors(self) -> Iterator[None]:
        """Replace an error that a change may have caused, such as a missing root, by DataChangedError."""
        try:
            yield
        except KgstoreError as error:
            is_unrelated = isinstance(error, EndpointError | TooManyTriplesError)
            if isinstance(error, IncompleteResultError) or not is_unrelated:
                try:
                    self.verify()
                except DataChangedError as change_error:
                    raise change_error from error
                except EndpointError:
                    pass
            raise


class RecordingPager(Pager):
    """Records its reads in each log, until that is stopped or no longer referenced."""

    def __init__(self, client: Client, decoder: Decoder) -> None:
        super().__init__(client, decoder)
        self._logs: WeakSet[ReadLog] = WeakSet()
        self._supports_checksums = True

    def start_log(self) -> ReadLog:
        log = ReadLog(self.client)
        self._logs.add(log)
        return log

    def stop_log(self, log: ReadLog) -> None:
        self._logs.discard(log)

    def record(self, key: Hashable, is_current: Callable[[], bool]) -> None:
        """Add a check. `key` identifies the query and its result, so a repeated read is verified once."""
        for log in list(self._logs):
            log.checks.setdefault(key, is_current)

    def has_rows(self, query: Select) -> bool:
        return self._read_and_record(super().has_rows, query)

    def fetch_integer(self, query: Select) -> int:
        return self._read_and_record(super().fetch_integer, query)

    def fetch_distinct(
        self, query: Select, columns: Sequence[str], total: int, *, join_blank_nodes: bool = False
    ) -> pl.DataFrame:
        try:
            rows = super().fetch_distinct(query, columns, total, join_blank_nodes=join_blank_nodes)
        except IncompleteResultError:
            self.record((_compress(query), "count", total), lambda: self.fetch_count(query) == total)
            raise
        self.record_rows(query, rows, join_blank_nodes=join_blank_nodes)
        return rows

    def record_rows(self, query: Select, rows: pl.DataFrame, *, join_blank_nodes: bool = False) -> None:
        """Record hashes of `rows`. Verification fetches them again unless the server's checksum matches."""
        if not self._logs:
            return
        compressed_query = _compress(query)
        columns = rows.columns
        row_count = rows.height
        expected_hash = hash_rows(rows, join_blank_nodes=join_blank_nodes)
        has_blank_links = join_blank_nodes and rows.filter(has_result_scoped()).height > 0
        uses_checksum = row_count > 0 and self._supports_checksums and not has_blank_links
        checksum = Checksum.compute(rows) if uses_checksum else None
        read_rows = super().fetch_distinct

        def is_current() -> bool:
            query = _decompress(compressed_query)
            if checksum and self._matches_checksum(checksum, query):
                return True
            if self.fetch_count(query) != row_count:
                return False
            with suppress(IncompleteResultError):  # it was complete before, so the data is changing
                current = read_rows(query, columns, row_count, join_blank_nodes=join_blank_nodes)
                return hash_rows(current, join_blank_nodes=join_blank_nodes) == expected_hash
            return False

        self.record((compressed_query, "rows", expected_hash), is_current)

    def _matches_checksum(self, checksum: Checksum, query: Select) -> bool:
        try:
            return self._supports_checksums and checksum.matches_server(self, query)
        except EndpointError:
            self._supports_checksums = False
            return False

    def _read_and_record[Result: Hashable](self, read: Callable[[Select], Result], query: Select) -> Result:
        result = read(query)
        self.record((_compress(query), result), lambda: read(query) == result)
        return result


def _compress(query: Select) -> bytes:
    """Compress `query` for the log, since the queries of a pull list every node that it reaches."""
    return zlib.compress(json.dumps(astuple(query)).encode(), 1)


def _decompress(compressed_query: bytes) -> Select:
    return Select(*json.loads(zlib.decompress(compressed_query)))
