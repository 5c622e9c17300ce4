"""Detects the kind of a kgstore output file from its content, so that only the same kind can replace it."""

import csv
import json
import re
import zipfile
from pathlib import Path

# Each kind is the noun phrase that error messages use.
MODEL = "a saved model"
VECTORS = "a vector file"
DISTANCES = "a distance matrix"
NEIGHBOURS = "a table of neighbours"
PREDICTIONS = "a table of predictions"
SERIES = "a series of graphs"
SERIES_SCRIPT = "the script of a series"
FIGURE = "a figure"
JSON = "a JSON file"
SURVEY_PAGE = "the page of a survey"
SURVEY_TABLE = "the table of a survey"
CHANGED_TRIPLES = "a table of changed triples"
RDF_RESULTS = "a Turtle file of results"

RDF_RESULTS_HEADING = b"# Results written by kgstore.\n"

SURVEY_COLUMNS = ["graph", "cluster", "cluster_name", "outlier_score", "unusual", "reason", "duplicate_of"]

_HEAD_BYTES = 2**16
_MAX_ROW_BYTES = 2**24
_FLOAT = re.compile(r"-?\d+(\.\d+|(\.\d+)?e[-+]?\d+)")
_ARCHIVE_KINDS = {"model": MODEL, "vectors": VECTORS, "distances": DISTANCES}
_KINDS_BY_COLUMNS = {
    ("graph", "vector"): VECTORS,
    ("graph", "neighbour", "rank", "distance"): NEIGHBOURS,
    ("graph", "label", "confidence"): PREDICTIONS,
    ("graph", "label", "confidence", "actual"): PREDICTIONS,
    ("graph", "label", "low", "high"): PREDICTIONS,
    ("graph", "label", "low", "high", "actual"): PREDICTIONS,
}
# Patterns for the head of each kind, as written by any release. The first match wins.
_SIGNATURES = {
    RDF_RESULTS: rb"\A" + re.escape(RDF_RESULTS_HEADING),
    SERIES: rb"\A[^\n]* <urn:kgstore:(step|control):\d+> \.\n",
    SERIES_SCRIPT: rb"\A(PREFIX .*|\s)*+DROP SILENT GRAPH (kg|<urn:kgstore):scratch",
    SURVEY_PAGE: rb"<title>kgstore survey</title>",
    "an HTML report": rb"<title>[^<]*: kgstore report</title>",
    "a Markdown report": rb"\A# Whole-graph embeddings of ",
    "a LaTeX table of a report": rb"\A\\begin\{table\}\[htbp\]\n\\centering\\footnotesize\\setlength",
    FIGURE: rb"(?s)\A(\x89PNG|<\?xml).{0,2000}Matplotlib v",
}
_KINDS_BY_SUFFIX = {".json": JSON} | dict.fromkeys((".rq", ".ru", ".sparql"), "a SPARQL file")


def detect_kind(file: Path, suffix: str) -> str | None:
    """Return the kind of `file`, or None if kgstore could not have written it with the extension `suffix`."""
    with file.open("rb") as stream:
        head = stream.read(_HEAD_BYTES)
        stream.seek(max(0, file.stat().st_size - _HEAD_BYTES))
        tail = stream.read()
    if head.startswith(b"PK"):
        return _detect_archive_kind(file)
    if head.startswith(b"PAR1"):
        return _detect_parquet_kind(file)
    if head.startswith(b"%PDF"):
        return FIGURE if b"Matplotlib v" in tail else None
    for kind, signature in _SIGNATURES.items():
        if re.search(signature, head):
            return kind
    suffix = suffix.lower()
    if suffix == ".csv":
        return _detect_csv_kind(file)
    if suffix == ".toml":
        return "an experiment file" if re.search(rb"(?m)^source *=", head) else None
    if suffix == ".json" and not head.lstrip().startswith((b"{", b"[")):
        return None
    return _KINDS_BY_SUFFIX.get(suffix)


def _detect_archive_kind(file: Path) -> str | None:
    import numpy as np

    try:
        with np.load(file, allow_pickle=False) as archive:
            return _ARCHIVE_KINDS.get(json.loads(archive["kgstore"].tobytes())["kind"])
    except ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile:
        return None


def _detect_parquet_kind(file: Path) -> str | None:
    import polars as pl

    try:
        with file.open("rb") as stream:
            columns = list(pl.read_parquet_schema(stream))
            stream.seek(0)
            first_column = pl.read_parquet(stream, columns=columns[:1], n_rows=1).to_series()
    except pl.exceptions.PolarsError:
        return None
    return _detect_table_kind(columns, first_column.to_list())


def _detect_csv_kind(file: Path) -> str | None:
    with file.open(encoding="utf-8", errors="replace", newline="") as stream:
        lines = [stream.readline(_MAX_ROW_BYTES) for _ in range(2)]
    try:
        columns, first_row = (next(csv.reader([line])) for line in lines)
    except csv.Error:
        return None
    kind = _detect_table_kind(columns, first_row[:1])
    is_kgstore_output = kind != VECTORS or (not lines[0].endswith("\r\n") and _is_computed_vector(first_row))
    return kind if is_kgstore_output else None


def _is_computed_vector(row: list[str]) -> bool:
    """Whether `row` is formatted as a computed vector, not as manual input. CSV has no metadata to check."""
    numbers = row[1:]
    if not numbers or not all(map(_FLOAT.fullmatch, numbers)):
        return False
    are_counts = ":" in row[0] and all(number.endswith(".0") for number in numbers)
    return are_counts or len(numbers) >= 16 or max(map(len, numbers)) >= 8


def _detect_table_kind(columns: list[str], first_cell: list[str]) -> str | None:
    if not columns:
        return None
    if tuple(columns) in _KINDS_BY_COLUMNS:
        return _KINDS_BY_COLUMNS[tuple(columns)]
    if columns[0] == "graph" and columns[1:] == [f"v{number}" for number in range(len(columns) - 1)]:
        return VECTORS if len(columns) > 1 else None
    if columns == SURVEY_COLUMNS:
        return SURVEY_TABLE
    if columns == ["first", "second", "change", "s", "p", "o"]:
        return CHANGED_TRIPLES
    if columns[0] == "graph" and columns[1:2] == first_cell:
        return DISTANCES
    return f'a table whose first column is "{columns[0]:.40}"'
