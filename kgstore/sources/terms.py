"""Parses and counts terms in N-Triples syntax, for all kinds of source."""

from collections.abc import Sequence
from typing import Any

import polars as pl
import pyoxigraph as ox

from kgstore.errors import KgstoreError
from kgstore.rdf import ntriples

type TermList = Sequence[str] | None
"""The terms to match in one position of a triple, or None for any term."""


def parse_node(term: str) -> Any:
    """Validate an IRI or blank node term, and return it as an Oxigraph object."""
    try:
        return ox.BlankNode(term[2:]) if term.startswith("_:") else ox.NamedNode(term[1:-1])
    except ValueError as error:
        raise KgstoreError(f"{term} is not a valid IRI: {error}.") from error


def count_iris(terms: pl.Series) -> dict[str, int]:
    """Count the occurrences of each IRI in a column of terms."""
    counts = terms.alias("term").value_counts().filter(ntriples.is_iri(pl.col("term"))).sort("term")
    return {term[1:-1]: count for term, count in counts.iter_rows()}
