"""Encodes the labels of a persisted split as JSON literals, so that no traversal reads them as data."""

import polars as pl
import pyoxigraph as ox

from kgstore.errors import KgstoreError
from kgstore.rdf import vocabulary as v
from kgstore.rdf.ntriples import bracket
from kgstore.schema.labels import Labels

PERSISTED_LABEL = bracket(v.KG + "termLabel")


def create_label_quads(labels: Labels) -> pl.DataFrame:
    """Return one quad of the schema graph for each row of `labels.table`."""
    rows = labels.table.select(pl.struct(pl.all()).struct.json_encode()).to_series()
    graph = pl.lit(bracket(v.SCHEMA_GRAPH))
    objects = pl.DataFrame({"o": [str(ox.Literal(row)) for row in rows]}, {"o": pl.String})
    return objects.with_columns(s=graph, p=pl.lit(PERSISTED_LABEL), g=graph).select("s", "p", "o", "g")


def parse_persisted_labels(triples: pl.DataFrame) -> Labels:
    """Return the labels that `create_label_quads` encoded. Other `triples` are ignored."""
    literals = triples.filter(pl.col("p") == PERSISTED_LABEL)["o"]
    if literals.is_empty():
        return Labels()
    try:
        rows = literals.str.json_decode(pl.String).str.json_decode(pl.Struct(Labels().table.schema))
        return Labels.from_rows(rows.struct.unnest().drop_nulls())
    except pl.exceptions.PolarsError as error:
        raise KgstoreError(
            f"A label of the persisted split, {PERSISTED_LABEL} in the graph <{v.SCHEMA_GRAPH}>, is corrupt. "
            "Load or split the data into a new store."
        ) from error
