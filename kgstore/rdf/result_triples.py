"""Convert result tables to RDF, in the vocabulary of ontologies/results.ttl.

Each `build_*_triples` function returns a table of triples, and `write_turtle` writes any number of them to
one file. A result is a blank node that links to its graph. So no triple has a graph's root as its subject,
and the results of two runs never merge.
"""

from collections.abc import Mapping
from pathlib import Path

import polars as pl
import pyoxigraph as ox

from kgstore.errors import KgstoreError
from kgstore.io import file_kinds
from kgstore.io.files import PathLike
from kgstore.io.outputs import write_atomically

from . import ntriples
from .vocabulary import KG, TYPE, XSD

_TURTLE_SUFFIX = ".ttl"
# The property for each column of a table of results.
_PROPERTIES = {
    "graph": "graph",
    "neighbour": "neighbour",
    "rank": "rank",
    "distance": "distance",
    "cluster": "cluster",
    "name": "clusterName",
    "typical": "typicalMember",
    "score": "score",
    "reason": "reason",
    "label": "predictedLabel",
    "confidence": "confidence",
    "low": "low",
    "high": "high",
    "actual": "actualLabel",
    "technique": "technique",
    "experiment": "experiment",
    "length": "length",
    "measure": "measure",
    "count": "count",
}
_GRAPH_COLUMNS = ("graph", "neighbour", "typical")


def is_turtle(path: PathLike) -> bool:
    return Path(path).suffix.lower() == _TURTLE_SUFFIX


def build_neighbour_triples(table: pl.DataFrame, technique: str) -> pl.DataFrame:
    """Convert a `table` with the columns `graph`, `neighbour`, `rank` and `distance`."""
    return _build_result_triples("Neighbour", table.with_columns(technique=pl.lit(technique)))


def build_cluster_triples(table: pl.DataFrame, technique: str) -> pl.DataFrame:
    """Convert a `table` with the columns `graph` and `cluster`, and optionally `name` and `typical`."""
    return _build_result_triples("ClusterMembership", table.with_columns(technique=pl.lit(technique)))


def build_outlier_triples(table: pl.DataFrame, technique: str) -> pl.DataFrame:
    """Convert a `table` with the columns `graph` and `score`, and optionally `rank` and `reason`."""
    return _build_result_triples("OutlierScore", table.with_columns(technique=pl.lit(technique)))


def build_prediction_triples(
    table: pl.DataFrame, technique: str, iris: Mapping[str, str] | None = None
) -> pl.DataFrame:
    """Convert a `table` of `graph` and `label`, and optionally `confidence`, `low`, `high` and `actual`.

    iris: maps each class label that abbreviates an IRI to that IRI.
    """
    triples = _build_result_triples("Prediction", table.with_columns(technique=pl.lit(technique)))
    terms = {str(ox.Literal(name)): ntriples.bracket(iri) for name, iri in (iris or {}).items()}
    is_label = pl.col("p").is_in([ntriples.bracket(KG + _PROPERTIES[name]) for name in ("label", "actual")])
    return triples.with_columns(o=pl.when(is_label).then(pl.col("o").replace(terms)).otherwise("o"))


def build_benchmark_triples(table: pl.DataFrame) -> pl.DataFrame:
    """Convert a `table` of benchmark scores, whose columns are keys of `_PROPERTIES`."""
    return _build_result_triples("BenchmarkScore", table)


def write_turtle(path: PathLike, *triples: pl.DataFrame) -> None:
    """Write tables of triples as one Turtle file, of the kind `file_kinds.RDF_RESULTS`."""
    prefixes = {"kg": KG, "xsd": XSD}
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        file.write(file_kinds.RDF_RESULTS_HEADING)
        try:
            ox.serialize(ntriples.to_quads(pl.concat(triples)), file, ox.RdfFormat.TURTLE, prefixes=prefixes)
        except SyntaxError as error:
            raise KgstoreError(
                f"Cannot write {path}: RDF requires each graph name to be an IRI. Use .csv or .parquet."
            ) from error


def _build_result_triples(class_name: str, table: pl.DataFrame) -> pl.DataFrame:
    """Create a node of `class_name` per row, with a triple per non-null column in `_PROPERTIES`."""
    terms = {ntriples.bracket(TYPE): pl.lit(ntriples.bracket(KG + class_name))}
    for column in table.columns:
        if column in _PROPERTIES:
            terms[ntriples.bracket(KG + _PROPERTIES[column])] = _format_terms(table[column])
    wide = table.with_columns(**terms).select(*terms).with_row_index("row")
    long = wide.unpivot(index="row", variable_name="p", value_name="o").drop_nulls()
    return long.sort("row", maintain_order=True).select(
        pl.format(f"_:{class_name}{{}}", "row").alias("s"), "p", "o"
    )


def _format_terms(values: pl.Series) -> pl.Expr:
    """Return an expression that formats the column `values` as N-Triples terms."""
    column = pl.col(values.name)
    if values.name in _GRAPH_COLUMNS:
        return pl.format("<{}>", column.cast(pl.String))
    if values.dtype.is_integer():
        return pl.format(f'"{{}}"^^<{XSD}integer>', column)
    if values.dtype.is_float():
        return pl.format(f'"{{}}"^^<{XSD}double>', pl.when(column.is_finite()).then(column))
    texts = values.cast(pl.String).drop_nulls().unique()
    literals = [str(ox.Literal(text)) for text in texts]
    return column.cast(pl.String).replace_strict(texts, literals, default=None, return_dtype=pl.String)
