"""Fetches complete results, by paging, from a server that may truncate them and still return 200."""

from collections.abc import Sequence

import polars as pl

from kgstore.graphs.neighbourhoods import MAX_GRAPH_TRIPLES
from kgstore.messages import Option

from .client import Client, EndpointError
from .results import ACCEPT, RESULT_SCOPED_BNODE, Decoder, has_result_scoped, parse_integers
from .selects import Select

PAGE_ROWS = 50_000


class IncompleteResultError(EndpointError):
    """The rows of a result do not match its count, or its pages do not overlap."""


class Pager:
    def __init__(self, client: Client, decoder: Decoder) -> None:
        self.client = client
        self.decoder = decoder
        self._row_cap: int | None = None
        """The server's row limit per response, once it has been observed."""
        self.page_count = 0
        """The number of pages requested so far."""
        self.max_response_rows = 0
        """The maximum row count of a response so far."""

    def fetch_once(self, query: Select) -> pl.DataFrame:
        """Return the rows of one response, which may be truncated."""
        response = self.client.send_query(query.text, ACCEPT, query.parameters)
        try:
            rows = self.decoder.decode_table(response)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError, SyntaxError) as error:
            if isinstance(error, SyntaxError) and "valid IRI" in str(error):
                raise self.client.build_error(
                    t"has an invalid IRI, which {Option('lenient', True)} repairs: {error.msg}."
                ) from None
            raise self.client.build_parse_error(response) from None
        self.max_response_rows = max(self.max_response_rows, rows.height)
        return rows

    def has_rows(self, query: Select) -> bool:
        return not self.fetch_once(query).is_empty()

    def fetch_integer(self, query: Select) -> int:
        """Return the result of a query that selects one integer."""
        return self._read_integer(query)

    def fetch_count(self, query: Select) -> int:
        return self._read_integer(query.wrap_in("count"))

    def _read_integer(self, query: Select) -> int:
        rows = self.fetch_once(query)
        if rows.shape != (1, 1) or (number := parse_integers(rows.to_series())[0]) is None:
            raise self.client.build_error("did not return a number for a COUNT query.")
        return int(number)

    def fetch_all(
        self, query: Select, columns: Sequence[str], *, join_blank_nodes: bool = False
    ) -> pl.DataFrame:
        """Count and fetch the rows of a query that cannot be split into batches; see `fetch_distinct`."""
        total = self.fetch_count(query)
        if total > MAX_GRAPH_TRIPLES:
            raise self.client.build_error(
                t"has {total:,} rows for a query that cannot be split; the limit is {MAX_GRAPH_TRIPLES:,}. "
                t"Narrow the data with {Option('source_graphs')}, or use a dump."
            )
        return self.fetch_distinct(query, columns, total, join_blank_nodes=join_blank_nodes)

    def fetch_distinct(
        self, query: Select, columns: Sequence[str], total: int, *, join_blank_nodes: bool = False
    ) -> pl.DataFrame:
        """Fetch all `total` rows of a query that has no duplicate rows.

        join_blank_nodes: whether a blank node must have one label in all rows. The result is then requested
            in one response, whatever its size, unless the server is known to truncate it.
        """
        if not total:
            return pl.DataFrame(schema=dict.fromkeys(columns, pl.String))
        if "o" in columns:
            query = query.wrap_in("exact", columns=["o"])
        may_fit = total <= (self._row_cap or total) and (join_blank_nodes or total <= PAGE_ROWS)
        rows = self.fetch_once(query) if may_fit else None
        if rows is None or rows.height < total:
            rows = self.fetch_pages(
                query.wrap_in("sorted", columns=columns), total, join_blank_nodes=join_blank_nodes
            )
        has_all_columns = set(columns) <= set(rows.columns)
        has_all_values = has_all_columns and not any(rows.select(columns).null_count().row(0))
        if rows.height != total or not has_all_values:
            raise self._build_incomplete_error(rows.height, total)
        comparable = rows if join_blank_nodes else rows.filter(~has_result_scoped())
        if comparable.is_duplicated().any():
            raise self._build_incomplete_error(rows.n_unique(), total)
        return rows.select(columns)

    def fetch_pages(self, query: Select, total: int, *, join_blank_nodes: bool) -> pl.DataFrame:
        """Fetch at least `total` rows of a sorted query. Pages overlap by a row, to detect reordering."""
        pages: list[pl.DataFrame] = []
        received_count = 0
        while received_count < total:
            overlap = 1 if pages else 0
            page = self.fetch_once(query.wrap_in("page", limit=PAGE_ROWS, offset=received_count - overlap))
            self.page_count += 1
            if page.height <= overlap:
                raise self._build_incomplete_error(received_count, total)
            if overlap and not mask_blank_labels(page.head(1)).equals(mask_blank_labels(pages[-1].tail(1))):
                raise self._build_incomplete_error(received_count, total)
            if overlap and join_blank_nodes and page.row(0) != pages[-1].row(-1):
                raise self._build_relabelling_error(total)
            pages.append(page.slice(overlap))
            received_count += pages[-1].height
        if len(pages) > 1 and pages[0].height < PAGE_ROWS:
            self._row_cap = pages[0].height
        rows = pl.concat(pages)
        if len(pages) > 1 and join_blank_nodes:
            self._check_label_stability(query, rows)
        return rows

    def _check_label_stability(self, query: Select, rows: pl.DataFrame) -> None:
        """Refetch the row that introduces the last blank node label, since overlaps can agree by chance.

        A server that numbers the blank nodes of each response from zero then returns a different label.
        """
        terms = rows.with_row_index("#").unpivot(index="#", variable_name="#variable", value_name="#term")
        blank_terms = terms.filter(pl.col("#term").str.starts_with(RESULT_SCOPED_BNODE))
        if not blank_terms.is_empty():
            offset = max(blank_terms.group_by("#term").agg(pl.col("#").min())["#"])
            if self.fetch_once(query.wrap_in("page", limit=1, offset=offset)).rows() != [rows.row(offset)]:
                raise self._build_relabelling_error(rows.height)

    def _build_relabelling_error(self, total: int) -> EndpointError:
        return self.client.build_error(
            f"returns at most {self.max_response_rows:,} rows at once and relabels blank nodes in each "
            f"response, so the {total:,} rows of a result with blank nodes cannot be joined. "
            "Select less, or use a dump."
        )

    def _build_incomplete_error(self, received_count: int, total: int) -> EndpointError:
        return self.client.build_error(
            f"counted {total:,} rows for a query but returned {received_count:,} in order. Either it "
            "truncates results and does not support paging, or its data is changing.",
            error_class=IncompleteResultError,
        )


def mask_blank_labels(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.select(pl.all().str.replace_all(f"{RESULT_SCOPED_BNODE}[0-9a-f]*", "_:"))
