"""Reads and counts a store's triples in bulk by query, without the GIL or a Python object per triple."""

import math
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import polars as pl
import pyoxigraph as ox

from kgstore.graphs.neighbourhoods import check_triple_limit, get_triple_limit
from kgstore.rdf import ntriples, templates
from kgstore.rdf.ntriples import SPO

# Scanning this many triples takes as long as one index lookup.
TRIPLES_SCANNED_PER_LOOKUP = 45
TERMS_PER_SCAN = 250_000
TERMS_PER_QUERY = 2000
MAX_THREADS = 4
FREQUENT_PREDICATE_COUNT = 16
PREDICATE_SAMPLE_SIZE = 10_000
_PLAIN_IRI = r'^<[^<>"{}|^`\\\x00-\x20]*>$'
_NEEDS_CONVERSION = r'^(<<|[^<_"])|[\x00-\x1f\x7f\x{fffe}\x{ffff}]'
_IN_DEFAULT = "?s ?p ?o"
_IN_NAMED = "GRAPH ?g { ?s ?p ?o }"


def is_safe_iri(terms: pl.Series) -> pl.Series:
    """Return for each term whether it is an IRI that can be interpolated into a query safely."""
    return terms.str.contains(_PLAIN_IRI)


class BulkReader:
    """Tracks the most frequent predicates, which its queries return as indices instead of IRIs."""

    def __init__(self) -> None:
        self._predicate_counts = pl.DataFrame(schema={"p": pl.String, "count": pl.Int64})

    def read_rows(
        self, store: ox.Store, column: str, terms: pl.Series, dataset: dict[str, Any], use_scan: bool
    ) -> list[pl.DataFrame]:
        """Return the rows with one of the IRIs `terms` in `column`: triples for `s` or `o`, quads for `g`.

        dataset: the arguments of `Store.query` that select the graphs.
        use_scan: scan all triples instead of looking up each term. Either way, queries run in threads.
        """
        query_count = math.ceil(len(terms) / (TERMS_PER_SCAN if use_scan else TERMS_PER_QUERY))
        chunks = (terms.gather_every(query_count, offset) for offset in range(query_count))
        query_chunk = partial(self._query_rows, store, column, dataset, use_scan, get_triple_limit() + 1)
        pool = ThreadPoolExecutor(min(pl.thread_pool_size(), MAX_THREADS))
        parts = []
        total = 0
        try:
            for part in pool.map(query_chunk, chunks):
                parts.append(part)
                total += part.height
                check_triple_limit(total)
        finally:
            pool.shutdown(cancel_futures=True)
        return parts

    def _update_predicate_counts(self, rows: pl.DataFrame) -> None:
        counts = rows["p"].head(PREDICATE_SAMPLE_SIZE).value_counts().cast({"count": pl.Int64})
        counts = pl.concat([self._predicate_counts, counts.filter(is_safe_iri(counts["p"]))])
        self._predicate_counts = counts.group_by("p").sum().top_k(FREQUENT_PREDICATE_COUNT, by="count")

    def _query_rows(
        self,
        store: ox.Store,
        column: str,
        dataset: dict[str, Any],
        use_scan: bool,
        limit: int,
        terms: pl.Series,
    ) -> pl.DataFrame:
        other_columns = [name for name in "so" if name != column]
        frequent_predicates = self._predicate_counts["p"]
        query = templates.render_query(
            "source/triples-of.rq.j2",
            place=f"?{column}",
            ends=" ".join(f"?{name}" for name in other_columns),
            rows=_format_values(terms),
            predicates=_format_values(frequent_predicates),
            scans=use_scan,
            limit=limit,
        )
        rows = _query_table(store, query, dataset, ["predicate", *other_columns])
        predicates = frequent_predicates.gather(rows["predicate"].cast(pl.UInt32, strict=False))
        rows = rows.with_columns(
            terms.gather(rows["n"]).alias(column), p=pl.coalesce(predicates, "predicate")
        )
        self._update_predicate_counts(rows)
        return _convert_to_ntriples(rows).select(*SPO, *(["g"] if column == "g" else []))


def read_objects(
    store: ox.Store, subjects: pl.Series, predicate: str, dataset: dict[str, Any]
) -> list[pl.DataFrame]:
    """Return the triples of `predicate` whose subject is one of the IRIs `subjects`."""

    def query_chunk(start: int) -> pl.DataFrame:
        chunk = subjects.slice(start, TERMS_PER_QUERY)
        query = templates.render_query(
            "source/objects-of.rq.j2", rows=_format_values(chunk), predicate=predicate
        )
        rows = _query_table(store, query, dataset, ["o"])
        return _convert_to_ntriples(rows.with_columns(s=chunk.gather(rows["n"]), p=pl.lit(predicate))).select(
            SPO
        )

    with ThreadPoolExecutor(min(pl.thread_pool_size(), MAX_THREADS)) as pool:
        return list(pool.map(query_chunk, range(0, len(subjects), TERMS_PER_QUERY)))


def count_up_to(store: ox.Store, limit: int, dataset: dict[str, Any]) -> int:
    """Count the triples in `dataset`, up to `limit`."""
    rows: Any = store.query(templates.render_query("source/size.rq.j2", limit=limit), **dataset)
    return int(next(rows)["count"].value)


def count_predicates(store: ox.Store, dataset: dict[str, Any]) -> Counter[str]:
    """Count the distinct triples of each predicate. For several graphs, this holds all triples in memory."""
    modifier = "" if count_graphs(dataset) == 1 else "DISTINCT"
    return _query_predicate_counts(store, _IN_DEFAULT, dataset, modifier)


def count_predicates_on_disk(store: ox.Store) -> Counter[str]:
    """Like `count_predicates` for all graphs, but in constant memory.

    On disk, the named graphs' copies of one triple are adjacent, so REDUCED drops them.
    """
    default_counts = _query_predicate_counts(store, _IN_DEFAULT, {}, "REDUCED")
    named_counts = _query_predicate_counts(store, _IN_NAMED, {}, "REDUCED")
    # The smaller side is scanned, and the larger one probed.
    if default_counts.total() < named_counts.total():
        in_both = f"{_IN_DEFAULT} FILTER EXISTS {{ {_IN_NAMED} }}"
    else:
        in_both = f"{_IN_NAMED} FILTER EXISTS {{ {_IN_DEFAULT} }}"
    return default_counts + named_counts - _query_predicate_counts(store, in_both, {}, "REDUCED")


def count_graphs(dataset: dict[str, Any]) -> int | None:
    """Count the graphs merged into a query's default graph. Return None for the union of all graphs."""
    return None if dataset.get("use_default_graph_as_union") else len(dataset.get("default_graph", [None]))


def _query_table(store: ox.Store, query: str, dataset: dict[str, Any], columns: list[str]) -> pl.DataFrame:
    """Run a query that selects the index `?n` and then `columns`, whose terms are in TSV syntax."""
    solutions: Any = store.query(query, **dataset)
    return pl.read_csv(
        solutions.serialize(format=ox.QueryResultsFormat.TSV),
        separator="\t",
        quote_char=None,
        schema={"?n": pl.UInt32} | {f"?{name}": pl.String for name in columns},
    ).rename(lambda variable: variable[1:])


def _format_values(terms: pl.Series) -> str:
    """Format the rows of a VALUES block as `(index term)`."""
    rows = terms.to_frame("term").with_row_index().select(pl.format("({} {})", "index", "term"))
    return str(rows.to_series().str.join(" ").item())


def _query_predicate_counts(
    store: ox.Store, pattern: str, dataset: dict[str, Any], modifier: str
) -> Counter[str]:
    query = templates.render_query("source/predicates.rq.j2", pattern=pattern, repeats=modifier)
    rows: Any = store.query(query, **dataset)
    return Counter({predicate.value: int(count.value) for predicate, count in rows})


def _convert_to_ntriples(table: pl.DataFrame) -> pl.DataFrame:
    """Convert column `o` from TSV syntax, which has bare numbers and booleans and raw control characters."""
    turtle_terms = table["o"].filter(table["o"].str.contains(_NEEDS_CONVERSION)).unique()
    if turtle_terms.is_empty():
        return table
    turtle = ("<urn:s> <urn:p> " + turtle_terms + " .\n").str.join("").item()
    ntriples_terms = ntriples.from_quads(ox.parse(turtle, ox.RdfFormat.TURTLE, lenient=True))["o"]
    return table.with_columns(pl.col("o").replace(turtle_terms, ntriples_terms))
