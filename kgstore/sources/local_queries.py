"""Runs a user's SPARQL query on an Oxigraph store in this process."""

from collections.abc import Iterable
from itertools import chain, islice
from typing import Any

import polars as pl
import pyoxigraph as ox

from kgstore.messages import Option
from kgstore.rdf import ntriples, sparql

from .distance_function import DISTANCE, create_sparql_functions

ALL_GRAPHS: dict[str, Any] = {"use_default_graph_as_union": True}


def create_store(tables: Iterable[pl.DataFrame]) -> ox.Store:
    """Create an in-memory store from `tables` of triples or quads."""
    store = ox.Store()
    store.bulk_extend(chain.from_iterable(map(ntriples.to_quads, tables)))
    return store


def run_query(
    store: ox.Store,
    text: str,
    prefixes: dict[str, str],
    limit: int | None,
    origin: str,
    dataset: dict[str, Any] = ALL_GRAPHS,
    vectors: Any = None,
) -> pl.DataFrame:
    """Run a query like `Source.query`. `dataset` has the arguments of `Store.query` that select graphs."""
    sparql.check(text, origin, update=False, prefixes=prefixes)
    functions = create_sparql_functions(vectors)
    try:
        result = store.query(text, prefixes=prefixes, custom_functions=functions, **dataset)
        if isinstance(result, ox.QueryBoolean):
            return pl.DataFrame({"ask": [bool(result)]})
        if isinstance(result, ox.QueryTriples):
            return ntriples.from_quads(islice(result, limit)).select(ntriples.SPO)
        schema = {variable.value: pl.String for variable in result.variables}
        rows = [[term and _serialize_term(term) for term in row] for row in islice(result, limit)]
    except SyntaxError as error:
        raise sparql.convert_syntax_error(error, origin) from error
    except (OSError, RuntimeError) as error:
        hint = t". Pass {Option('vectors')} to define it." if str(DISTANCE) in str(error) else ""
        raise sparql.SparqlError(t"{origin} failed: {error}{hint}") from error
    return pl.DataFrame(rows, schema, orient="row")


def _serialize_term(term: Any) -> str:
    return f"<<( {term} )>>" if isinstance(term, ox.Triple) else str(term)
