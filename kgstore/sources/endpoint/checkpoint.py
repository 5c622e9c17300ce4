"""Checkpoints the batches of an unfinished pull. A batch is reused only if the server's checksum matches."""

from pathlib import Path

import polars as pl

from kgstore._utils.hashing import hash_text
from kgstore.io.outputs import write_atomically

from .checksums import Checksum
from .client import EndpointError
from .paging import Pager
from .selects import Select

_FORMAT = 2


class BatchCheckpoint:
    def __init__(self, directory: Path, pager: Pager) -> None:
        self._directory = directory
        self._pager = pager

    def save(self, query: Select, rows: pl.DataFrame) -> None:
        self._get_path(query).unlink(missing_ok=True)  # the output policy would not replace a corrupt file
        with write_atomically(self._get_path(query)) as temporary_path:
            rows.write_parquet(temporary_path)

    def load_if_current(self, query: Select, total: int) -> pl.DataFrame | None:
        """Return the saved rows of `query` if they match the server's `total` and checksum, else None."""
        try:
            rows = pl.read_parquet(self._get_path(query), glob=False)
        except OSError, pl.exceptions.PolarsError:
            return None
        checksum = Checksum.compute(rows) if rows.height == total else None
        try:
            return rows if checksum and checksum.matches_server(self._pager, query) else None
        except EndpointError:  # the server cannot compute checksums, so the rows are fetched again
            return None

    def _get_path(self, query: Select) -> Path:
        return self._directory / f"{hash_text(_FORMAT, query.text):016x}.parquet"
