"""Order-independent hashes of results, which show whether a server still has the rows that were read."""

import hashlib
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
import pyoxigraph as ox

from kgstore._utils.hashing import combine_hashes
from kgstore.rdf import ntriples
from kgstore.rdf.ntriples import SPO
from kgstore.rdf.vocabulary import XSD

from . import virtuoso
from .paging import Pager, mask_blank_labels
from .results import RESULT_SCOPED_BNODE, parse_integers
from .selects import Select

_HASH_DIGITS = 12  # the sum over the largest batch fits 64 bits
_MAX_REFINEMENT_ROUNDS = 32
_BOOLEANS = {"1": "true", "0": "false"}  # Virtuoso writes digits, but its STR gives words


@dataclass(frozen=True)
class Checksum:
    """The result of checksum.rq.j2 for some triples or quads. Another lexical form causes a mismatch."""

    columns: tuple[str, ...]
    row_count: int
    total: int
    has_stable_blank_nodes: bool

    @classmethod
    def compute(cls, rows: pl.DataFrame) -> Self | None:
        """Return None unless `rows` has the columns of triples or quads, and no triple terms."""
        if rows.columns not in ([*SPO], [*SPO, "g"]) or _has_prefix(rows, "<<"):
            return None
        terms = pl.concat([column.alias("o") for column in rows]).unique()
        triples = terms.to_frame().with_columns(s=pl.lit("<urn:s>"), p=pl.lit("<urn:p>"))
        values, suffixes = zip(
            *(_split_term(quad.object) for quad in ntriples.to_quads(triples)), strict=True
        )
        texts = rows.select(
            pl.concat_str(
                pl.all().replace(terms, values), pl.col("o").replace(terms, suffixes), separator=" "
            )
        )
        hashes = pl.Series([hashlib.sha256(text.encode()).hexdigest() for text in texts.to_series()])
        total = hashes.str.replace_all("[a-f]", "").str.head(_HASH_DIGITS).cast(pl.Int64).sum()
        return cls(tuple(rows.columns), rows.height, int(total), _has_prefix(rows, virtuoso.STABLE_BNODE))

    def matches_server(self, pager: Pager, query: Select) -> bool:
        """Compare with the server's checksum of `query`. Raise EndpointError if it cannot compute that."""
        checksum_query = query.wrap_in(
            "checksum",
            columns=self.columns,
            digits=_HASH_DIGITS,
            stable_blank_nodes=self.has_stable_blank_nodes,
        )
        result = {
            column.name: parse_integers(column).to_list() for column in pager.fetch_once(checksum_query)
        }
        return result == {"kgstore_rows": [self.row_count], "checksum": [self.total]}


def hash_rows(rows: pl.DataFrame, *, join_blank_nodes: bool) -> int:
    """Hash `rows` regardless of their order and result-scoped labels. Valid only within this process.

    join_blank_nodes: whether labels hold across the rows. Colour refinement then hashes the links too.
    """
    if rows.is_empty():
        return 0
    hashes = mask_blank_labels(rows.cast(pl.String)).hash_rows().to_numpy()
    if join_blank_nodes and _has_prefix(rows, RESULT_SCOPED_BNODE):
        terms = pl.concat([column.alias("term") for column in rows])
        is_blank = terms.str.starts_with(RESULT_SCOPED_BNODE).fill_null(False)
        column_indices, row_indices = np.divmod(is_blank.arg_true().to_numpy(), rows.height)
        node_ids = terms.filter(is_blank).rank("dense").to_numpy()
        for _ in range(_MAX_REFINEMENT_ROUNDS):
            colours = np.zeros(int(node_ids.max()) + 1, np.uint64)
            np.add.at(colours, node_ids, combine_hashes(hashes[row_indices], column_indices))
            row_colours = np.zeros_like(hashes)
            np.add.at(row_colours, row_indices, combine_hashes(colours[node_ids], column_indices))
            class_count = pl.Series(hashes).n_unique()
            hashes = combine_hashes(hashes, row_colours)
            if pl.Series(hashes).n_unique() == class_count:
                break
    return int(hashes.sum())


def _has_prefix(rows: pl.DataFrame, prefix: str) -> bool:
    return any(column.str.starts_with(prefix).any() for column in rows if column.dtype == pl.String)


def _split_term(term: Any) -> tuple[str, str]:
    """Return the term's STR, and its language or datatype.

    The query cannot see a base direction, so a literal that has one never matches.
    """
    if isinstance(term, ox.BlankNode):
        is_stable = str(term).startswith(virtuoso.STABLE_BNODE)
        return (virtuoso.prepare_values([str(term)])[0][1:-1] if is_stable else ""), ""
    if isinstance(term, ox.NamedNode):
        return term.value, ""
    if term.datatype.value == XSD + "boolean":
        return _BOOLEANS.get(term.value, term.value), term.datatype.value
    return (str(term) if term.direction else term.value), term.language or term.datatype.value
