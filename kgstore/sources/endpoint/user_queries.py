"""Validates and runs a user's query on an endpoint, and returns its complete result or raises."""

import re
import sys
from collections.abc import Callable, Mapping

import polars as pl
import pyoxigraph as ox

from kgstore.rdf import ntriples, scanner, sparql
from kgstore.rdf import vocabulary as v

from . import virtuoso
from .blank_nodes import reify_triple_subjects
from .checksums import hash_rows
from .client import EndpointError
from .consistency import RecordingPager
from .dataset import Dataset
from .literals import LiteralRestorer
from .paging import Pager
from .selects import Select

_ACCEPT_RDF = "application/n-triples, text/turtle;q=0.9, application/rdf+xml;q=0.5"
# With one of these, unchanged data can give different results.
_NONDETERMINISTIC_KEYWORDS = frozenset(
    ("BNODE", "SAMPLE", "GROUP_CONCAT", "REDUCED", "LIMIT", "OFFSET", "SERVICE")
)
# With one of these, results are expected to differ between runs.
_VOLATILE_KEYWORDS = frozenset(("RAND", "NOW", "UUID", "STRUUID"))


def validate_query(
    text: str, origin: str, get_prefixes: Callable[[], Mapping[str, str]], trusted: bool
) -> str:
    """Validate `text`, since some servers run an update sent as a query, and add its missing prefixes.

    get_prefixes: returns the source's prefixes. That fetches the schema, so it is called only if needed.
    trusted: False if someone else may have written the query. SERVICE is then rejected.
    """
    sparql.check_length(text, origin)
    has_standard_prefixes = v.PREFIXES.keys() >= set(scanner.find_undeclared_prefixes(text))
    prefixes = v.PREFIXES if has_standard_prefixes else get_prefixes()
    if trusted:
        sparql.check(_replace_service_keyword(text), origin, update=False, prefixes=prefixes)
    else:
        for variant in (text, _unescape_unicode(text)):
            sparql.check(variant, origin, update=False, prefixes=prefixes)
    return scanner.declare_prefixes(text, prefixes, " ")  # on the first line, to preserve line numbers


def run_query(
    pager: RecordingPager, dataset: Dataset, literals: LiteralRestorer, text: str, limit: int | None
) -> pl.DataFrame:
    """Run a validated query, and record its result for verification."""
    rows = _execute(pager, dataset, literals, text, limit)
    keywords = scanner.find_keywords(text)
    if scanner.find_form(text)[0] in ("CONSTRUCT", "DESCRIBE"):  # one response, which no pull builds on
        return rows
    expected_hash = hash_rows(rows, join_blank_nodes=True)

    def compute_hash() -> int:
        return hash_rows(_execute(pager, dataset, literals, text, limit), join_blank_nodes=True)

    def is_current() -> bool:
        if (current_hash := compute_hash()) == expected_hash:
            return True
        may_vary = limit is not None or not _NONDETERMINISTIC_KEYWORDS.isdisjoint(keywords)
        return may_vary and compute_hash() != current_hash  # each run differs, so there is nothing to verify

    if _VOLATILE_KEYWORDS.isdisjoint(keywords):
        pager.record((text, limit, expected_hash), is_current)
    return rows


def _execute(
    pager: Pager, dataset: Dataset, literals: LiteralRestorer, text: str, limit: int | None
) -> pl.DataFrame:
    keywords = scanner.find_keywords(text)
    pragmas, parameters = dataset.configure_user_query(
        has_from="FROM" in keywords, has_graph="GRAPH" in keywords
    )
    form, start = scanner.find_form(text)
    clauses_start, clauses_end = _find_from_clauses(text) or (start, start)
    subquery = f"{text[start:clauses_start]} {text[clauses_end:]}"
    query = Select(
        pragmas + text, subquery, text[clauses_start:clauses_end], pragmas + text[:start], parameters
    )
    if form == "ASK":
        return pager.fetch_once(query)
    if form == "SELECT":
        return _execute_select(pager, literals, query, limit)
    return _execute_construct(pager, dataset, literals, query, limit)


def _execute_select(
    pager: Pager, literals: LiteralRestorer, query: Select, limit: int | None
) -> pl.DataFrame:
    is_sorted = any(token.keyword == "ORDER" for token in scanner.iter_top_level_tokens(query.subquery))
    rows = pager.fetch_once(query)
    columns = rows.columns
    expected_count = rows.height
    if columns and (limit is None or rows.height < limit):
        total = pager.fetch_count(query)
        expected_count = min(total, limit or total)

    def read_all_rows(query: Select, first_page: pl.DataFrame) -> pl.DataFrame:
        if first_page.height >= expected_count:
            return first_page
        sorted_query = query if is_sorted else query.wrap_in("sorted", columns=columns)
        return pager.fetch_pages(sorted_query, expected_count, join_blank_nodes=True)

    rows = read_all_rows(query, rows)
    if rounded_columns := literals.find_rounded_columns(rows):
        exact_query = query.wrap_in("exact", columns=rounded_columns)
        rows = read_all_rows(exact_query, pager.fetch_once(exact_query))
    rows = rows.head(limit or rows.height)
    return pl.DataFrame([literals.normalize(rows[name].to_frame("o"))["o"].alias(name) for name in columns])


def _execute_construct(
    pager: Pager, dataset: Dataset, literals: LiteralRestorer, query: Select, limit: int | None
) -> pl.DataFrame:
    try:
        response = pager.client.send_query(query.text, _ACCEPT_RDF, query.parameters)
    except EndpointError as error:
        if row_cap := virtuoso.parse_construct_row_cap(str(error)):
            raise _build_row_cap_error(pager, row_cap) from error
        raise
    rdf_format = ox.RdfFormat.from_media_type(response.media_type) or ox.RdfFormat.TURTLE
    try:
        quads = ntriples.from_quads(ox.parse(response.body, rdf_format))
    except SyntaxError as error:
        raise pager.client.build_error(
            f"returned 200 with {response.media_type} that is not complete RDF: {error}"
        ) from None
    triples = pager.decoder.decode_triple_iris(quads.select(ntriples.SPO).unique(maintain_order=True))
    if literals.find_rounded_columns(triples):
        raise pager.client.build_error(
            "rounds the doubles and durations in a CONSTRUCT or DESCRIBE. Use SELECT for exact values."
        )
    if limit is None or triples.height < limit:
        # A CONSTRUCT cannot be counted, so check whether the server can return a longer response at all.
        probe = dataset.build_select("some-triples", predicates=None, limit=triples.height + 1)
        if (row_cap := pager.fetch_once(probe).height) < pager.fetch_count(probe):
            raise _build_row_cap_error(pager, row_cap)
    return literals.normalize(reify_triple_subjects(triples)[: limit or None])


def _build_row_cap_error(pager: Pager, row_cap: int) -> EndpointError:
    return pager.client.build_error(
        f"truncates its results at {row_cap:,} rows. Use SELECT, which kgstore can page."
    )


def _find_from_clauses(text: str) -> tuple[int, int] | None:
    """Return the start and end offsets of the FROM clauses, or None if there are none."""
    spans = []
    tokens = scanner.iter_top_level_tokens(text)
    for token in tokens:
        if token.keyword == "FROM":
            graph = next((next_token for next_token in tokens if next_token.kind in ("iri", "name")), token)
            spans.append((token.start, graph.end))
    return (spans[0][0], spans[-1][1]) if spans else None


def _replace_service_keyword(text: str) -> str:
    """Replace SERVICE, which the local check rejects, by GRAPH, which has the same grammar."""
    characters = list(text)
    for token in scanner.tokenize(text):
        if token.keyword in ("SERVICE", "SILENT"):
            replacement = "GRAPH" if token.keyword == "SERVICE" else ""
            characters[token.start : token.end] = replacement.ljust(len(token.text))
    return "".join(characters)


def _unescape_unicode(text: str) -> str:
    """Decode Unicode escapes before parsing, as Jena and RDF4J do, even one that ends a string."""

    def decode_escape(match: re.Match[str]) -> str:
        code_point = min(int(match[0].lstrip("\\uU"), 16), sys.maxunicode)
        return chr(code_point).encode(errors="replace").decode()

    return re.sub(r"\\(?:u++[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})", decode_escape, text)
