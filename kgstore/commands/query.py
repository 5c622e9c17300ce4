"""`query`: runs a SPARQL query."""

from dataclasses import dataclass

import kgstore
from kgstore._utils.urls import is_url

from .base import (
    SOURCE_HELP,
    STORE,
    Context,
    DisplayOptions,
    LabelledRows,
    ReadOptions,
    Result,
    Table,
    argument,
    command,
    create_source_formatter,
    option,
)
from .base.sparql_input import exit_on_interrupt, read_sparql, sparql_argument

MAX_TABLE_ROWS = 2000
"""A larger result is printed as TSV, since laying it out is slow."""


@dataclass(kw_only=True)
class QueryOptions(DisplayOptions, ReadOptions):
    source: str = argument("SOURCE", SOURCE_HELP, kind="source")
    sparql: str | None = sparql_argument()
    limit: int | None = option("Return at most this many rows.", minimum=1)
    vectors: str | None = option("Vectors from `embed`, for the function kg:distance(?a, ?b).", kind="input")


@command(STORE, order=220)
def run_query(options: QueryOptions, context: Context) -> Result:
    """Run a SPARQL query. The source's prefixes need no declaration."""
    from kgstore.rdf.vocabulary import PREFIXES

    text, origin = read_sparql(options.sparql, "The query")
    embedding = kgstore.load_vectors(options.vectors) if options.vectors else None
    source = context.open_source(options.source, options)
    with exit_on_interrupt():
        rows = source.query(text, limit=options.limit, origin=origin, vectors=embedding)

    prefixes = PREFIXES if is_url(options.source) else source.prefixes  # an endpoint's need more requests
    terms = create_source_formatter(source, prefixes, options.language)
    table = Table("", rows.to_dict(), dict.fromkeys(rows.columns, terms))
    return Result(
        tables=[table] if 0 < rows.height <= MAX_TABLE_ROWS else [],
        document={
            "variables": rows.columns,
            "rows": LabelledRows(rows, terms, rows.columns),
        },
        text=lambda: rows.write_csv(separator="\t", quote_style="never") if rows.width else "",
    )
