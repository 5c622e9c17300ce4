"""Converts to and from triple tables: string columns `s`, `p`, `o` (and `g`) of terms in N-Triples syntax.

Oxigraph serialises and Polars splits the text, so no Python object is stored per triple.
"""

from collections.abc import Iterable
from typing import Any

import polars as pl
import pyoxigraph as ox

from .vocabulary import KG

SPO = ["s", "p", "o"]


def create_empty() -> pl.DataFrame:
    return pl.DataFrame(schema=dict.fromkeys(SPO, pl.String))


def bracket(iri: str) -> str:
    return f"<{iri}>"


def is_iri(term: pl.Expr) -> pl.Expr:
    return term.str.starts_with("<") & ~term.str.starts_with("<<")


def unbracket(term: pl.Expr) -> pl.Expr:
    """Strip the angle brackets from IRIs, and leave other terms unchanged."""
    return pl.when(is_iri(term)).then(term.str.strip_chars("<>")).otherwise(term)


def from_text(text: bytes) -> pl.DataFrame:
    """Parse Oxigraph's N-Triples output, which has one space between terms and no control characters."""
    if not text:
        return create_empty()
    lines = pl.scan_csv(text, has_header=False, separator="\x01", quote_char=None, schema={"line": pl.String})
    parts = pl.col("line").str.strip_suffix(" .").str.splitn(" ", 3).struct.rename_fields(SPO)
    return lines.select(parts.struct.unnest()).collect()


def from_quads(quads: Iterable[Any]) -> pl.DataFrame:
    """Convert Oxigraph quads to a table, where `g` is null for the default graph."""
    table = from_text(ox.serialize(quads, format=ox.RdfFormat.N_QUADS) or b"")
    remainder = pl.col("o")
    # A trailing IRI or blank node that contains no quote cannot be part of the object.
    has_space = remainder.str.contains(" ", literal=True)
    graph = pl.when(has_space).then(remainder).str.extract(r' (<[^ "]*>|_:[^ "]+)$')
    with_graph = table.with_columns(g=graph)
    if with_graph["g"].null_count() == with_graph.height:
        return with_graph
    return with_graph.with_columns(o=remainder.str.strip_suffix((" " + pl.col("g")).fill_null("")))


def to_text(table: pl.DataFrame) -> str:
    """Serialise `table` as N-Triples, or as N-Quads if it has a `g` column."""
    columns = [name for name in (*SPO, "g") if name in table.columns]
    lines = pl.concat_str([*columns, pl.lit(".\n")], separator=" ", ignore_nulls=True)
    return str(table.select(lines.str.join("")).item())


def to_rows(table: pl.DataFrame) -> list[str]:
    """Return each triple as the string "s p o"."""
    return table.select(pl.concat_str(SPO, separator=" ")).to_series().to_list()


def to_quads(table: pl.DataFrame) -> ox.QuadParser:
    """Convert `table` to Oxigraph quads, preserving blank node labels."""
    return ox.parse(to_text(table), ox.RdfFormat.N_QUADS)


def canonicalize_literals(table: pl.DataFrame) -> pl.DataFrame:
    """Rewrite each typed literal in Oxigraph's canonical form: "+01"^^xsd:int becomes 1."""
    literals = table["o"].filter(table["o"].str.contains('"^^<', literal=True)).unique()
    if literals.is_empty():
        return table
    numbered = pl.DataFrame({"o": literals}).with_columns(
        s=pl.format(f"<{KG}{{}}>", pl.int_range(pl.len())), p=pl.lit(bracket(KG + "value"))
    )
    store = ox.Store()
    store.extend(to_quads(numbered))
    stored = from_quads(store).select("s", stored="o")
    changed = numbered.join(stored, on="s").filter(pl.col("o") != pl.col("stored"))
    if changed.is_empty():
        return table
    return table.with_columns(pl.col("o").replace(changed["o"], changed["stored"]))
