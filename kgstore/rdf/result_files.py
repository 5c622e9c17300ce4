"""Write a result table as CSV, Parquet or Turtle."""

import io
from collections.abc import Callable, Mapping
from pathlib import Path

import polars as pl

from kgstore.io.csv_output import write_csv
from kgstore.io.file_kinds import RDF_RESULTS
from kgstore.io.files import PathLike
from kgstore.io.output_formats import resolve_output_format
from kgstore.io.outputs import Output, write_atomically

from .result_triples import is_turtle, write_turtle


def resolve_result_output(path: PathLike | None, kind: str) -> Output:
    """Validate the suffix of `path`, and return its `Output` for `check_outputs`.

    kind: the `file_kinds` constant of the table.
    """
    if path is None:
        return Output(None, kind)
    return resolve_output_format(path, {".csv": kind, ".parquet": kind, ".ttl": RDF_RESULTS})


def write_results(table: pl.DataFrame, path: PathLike, build_triples: Callable[[], pl.DataFrame]) -> None:
    """Write `table` in the format of `path`. For Turtle, `build_triples` converts it to RDF."""
    if is_turtle(path):
        write_turtle(path, build_triples())
    else:
        write_table(table, path)


def write_table(table: pl.DataFrame, path: PathLike, metadata: Mapping[str, str] | None = None) -> None:
    """Write CSV, or Parquet, which also stores the `metadata`."""
    if Path(path).suffix.lower() == ".csv":
        write_csv(table, path)
        return
    # Polars reports a failed write to a file as its own error, without the cause.
    table.write_parquet(content := io.BytesIO(), metadata=dict(metadata) if metadata else None)
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(content.getbuffer())
