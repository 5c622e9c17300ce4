"""On-disk hash partitioning, for grouping rows that do not fit in memory."""

import uuid
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from .outputs import open_binary_writer

PARTITION_ROWS = 1_000_000
_ROW_GROUP_SIZE = 20_000  # the minimum number of rows read from a file per partition


class HashPartitions:
    """Rows with a column `key` of 64-bit hashes, stored in `directory`. `add` is thread-safe."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._row_counts: dict[Path, int] = {}

    def add(self, table: pl.DataFrame) -> None:
        file = self._directory / f"{uuid.uuid4().hex}.parquet"
        with open_binary_writer(file) as stream:
            table.sort("key").write_parquet(stream, compression="lz4", row_group_size=_ROW_GROUP_SIZE)
        self._row_counts[file] = table.height

    def __iter__(self) -> Iterator[pl.DataFrame]:
        """Yield all rows, one partition at a time. Rows with equal keys are in the same partition."""
        partition_count = sum(self._row_counts.values()) // PARTITION_ROWS + 1
        for index in range(partition_count):
            low = (index << 64) // partition_count
            high = ((index + 1) << 64) // partition_count - 1
            in_partition = pl.col("key").is_between(pl.lit(low, pl.UInt64), pl.lit(high, pl.UInt64))
            yield pl.concat(
                pl.scan_parquet(file, glob=False).filter(in_partition).collect() for file in self._row_counts
            )
