"""Converts a server's literals to the form that they have when they are read from a file."""

from functools import cached_property
from typing import Any

import polars as pl
import pyoxigraph as ox

from kgstore.errors import warn
from kgstore.rdf import ntriples
from kgstore.rdf.vocabulary import XSD

from . import qlever, virtuoso
from .client import EndpointError
from .dataset import Dataset
from .paging import Pager
from .selects import Select
from .virtuoso_literals import CANDIDATE_LITERAL, restore_literal

_MAX_EXAMPLE_LENGTH = 60


class LiteralRestorer:
    """The server is probed only once a result has a literal that it may have rewritten."""

    def __init__(self, pager: Pager, dataset: Dataset) -> None:
        self._pager = pager
        self._dataset = dataset
        self._uncertain_examples = pager.decoder.uncertain_examples
        self._reported: set[str] = set()

    def normalize(self, table: pl.DataFrame) -> pl.DataFrame:
        """Return `table` with the literals of its column `o` restored and in canonical form."""
        candidates = table["o"].filter(table["o"].str.contains(CANDIDATE_LITERAL)).unique().sort()
        if len(candidates) and self._is_virtuoso:
            triples = candidates.to_frame().with_columns(s=pl.lit("<urn:s>"), p=pl.lit("<urn:p>"))
            restored = [self._restore(quad.object) for quad in ntriples.to_quads(triples)]
            table = table.with_columns(pl.col("o").replace(candidates, restored))
        return ntriples.canonicalize_literals(table)

    def find_rounded_columns(self, rows: pl.DataFrame) -> list[str]:
        """Return the columns with a number that the server may have rounded on output."""
        if (columns := _find_columns(rows, virtuoso.ROUNDED_LITERAL)) and self._is_virtuoso:
            return columns
        if (columns := _find_columns(rows, qlever.ROUNDED_LITERAL)) and self._stores_decimals_as_doubles:
            return columns
        return []

    def warn_of_uncertain_values(self, *, repeat: bool = False) -> None:
        """Warn of each kind of lossy conversion found since the last call, by default once per pull."""
        for uncertainty, example in self._uncertain_examples.items():
            if uncertainty in self._reported and not repeat:
                continue
            self._reported.add(uncertainty)
            warn(
                f"Values such as {example[:_MAX_EXAMPLE_LENGTH]!r} may differ from those loaded into "
                f"{self._pager.client.location}, which {uncertainty}. For exact values, use the files."
            )
        self._uncertain_examples.clear()

    def _restore(self, literal: Any) -> str:
        datatype = "" if literal.datatype.value == XSD + "string" else literal.datatype.value
        restored = restore_literal(literal.value, datatype, lambda: self._has_seconds_bug)
        if restored.uncertainty:
            self._uncertain_examples.setdefault(restored.uncertainty, restored.value)
        return str(ox.Literal(restored.value, datatype=ox.NamedNode(restored.datatype or XSD + "string")))

    @property
    def _is_virtuoso(self) -> bool:
        """The system graphs can be unreadable, and a proxy can remove the header, so both are checked."""
        return self._pager.client.server_header.startswith("Virtuoso") or self._dataset.is_virtuoso

    @property
    def _has_seconds_bug(self) -> bool:
        return self._probe.get("seconds", "").startswith('"1.1"')

    @property
    def _stores_decimals_as_doubles(self) -> bool:
        return self._probe.get("datatype") == f"<{XSD}double>"

    @cached_property
    def _probe(self) -> dict[str, str]:
        try:
            rows = self._pager.fetch_once(Select.from_template("literal-probe"))
        except EndpointError as error:
            if error.status in (400, 500):  # a server that rejects the probe has neither bug
                return {}
            raise
        return {column.name: column[0] or "" for column in rows if len(column)}


def _find_columns(rows: pl.DataFrame, pattern: str) -> list[str]:
    return [column.name for column in rows if column.str.contains(pattern).any()]
