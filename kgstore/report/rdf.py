"""Write a run's mean scores as RDF."""

from pathlib import Path

import polars as pl

from kgstore.bench.summary import RunSummary
from kgstore.rdf.result_triples import build_benchmark_triples, write_turtle

_SCHEMA = {
    **dict.fromkeys(("technique", "experiment"), pl.String),
    "length": pl.Int64,
    "measure": pl.String,
    **dict.fromkeys(("score", "low", "high"), pl.Float64),
    "count": pl.Int64,
}


def write_scores(summary: RunSummary, path: Path) -> None:
    rows = [
        (*key, measure, mean.value, mean.low, mean.high, mean.count)
        for key, result in summary.results.items()
        for measure, mean in result.means.items()
    ]
    write_turtle(path, build_benchmark_triples(pl.DataFrame(rows, _SCHEMA, orient="row")))
