"""Validates IRIs and, in lenient mode, percent-encodes invalid ones without merging distinct IRIs."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any
from urllib.parse import quote, unquote

import polars as pl
import pyoxigraph as ox

from kgstore._utils.formatting import format_count
from kgstore.errors import KgstoreError, format_list, warn

from .formats import SUPPORTED_FORMATS_HINT
from .quads import Quads
from .streams import create_syntax_error

_INVALID_CHARACTER = re.compile(r'[\x00-\x20<>"{}|^`\\\x7f-\x9f\ufffd\[\]]|%(?![0-9A-Fa-f]{2})')
_IPV6_HOST_AND_REST = re.compile(r"(\w+://\[[\w:.]+\])?(.*)", re.DOTALL)
# The namespace of invalid IRIs until all files are read: only then can collisions of repairs be detected.
_PENDING_NAMESPACE = "urn:kgstore:invalid-iri:"


def escape_iri(iri: str) -> str:
    """Percent-encode the characters of `iri` that are invalid in an IRI."""
    host, rest = _IPV6_HOST_AND_REST.findall(iri)[0]
    path, separator, fragment = _INVALID_CHARACTER.sub(lambda match: quote(match[0]), rest).partition("#")
    return host + path + separator + fragment.replace("#", "%23")


@dataclass
class RepairLog:
    """Logs the repairs and skips of one file or endpoint. Unless `lenient`, it raises `SyntaxError`."""

    origin: str
    lenient: bool
    repaired: dict[str, str] = field(default_factory=dict)
    """Maps each invalid IRI to its repair."""
    skipped: dict[str, None] = field(default_factory=dict)
    """The line range or text of each skipped statement, in order."""

    def parse_iri(self, iri: str, base: str = "") -> ox.NamedNode:
        """Parse `iri`, repairing it if needed. Raises `ValueError` if escaping `base + iri` fails too."""
        try:
            return ox.NamedNode(iri)
        except ValueError as error:
            node = ox.NamedNode(escape_iri(base + iri))
            if not self.lenient:
                raise create_syntax_error(f"<{iri}> is not a valid IRI: {error}") from error
        self.repaired[iri] = node.value
        return node

    def validate_quads(self, parser: Iterator[ox.Quad]) -> Iterator[ox.Quad]:
        """Validate the quads of a non-validating `parser`. Pass the final result to `apply_repairs`."""
        while quads := list(islice(parser, 1000)):
            if _are_valid(quads):
                yield from quads
                continue
            for quad in quads:
                try:
                    yield self.repair_quad(quad)
                except ValueError as error:
                    # JSON-LD drops a key that its context does not map, so that is not an error.
                    if not self.lenient and ":" in quad.predicate.value:
                        raise create_syntax_error(f"{error}, in {quad}") from error
                    self.skipped[str(quad)[:200]] = None

    def repair_quad(self, quad: ox.Quad) -> ox.Quad:
        """Return `quad` with valid terms. Raises `ValueError` if it cannot be repaired."""
        valid = ox.Quad(*map(self._repair_term, quad))
        if not _are_valid([valid]):
            raise ValueError("Invalid term")
        return valid

    def report_skipped(self, triple_count: int) -> None:
        skipped = format_list(list(self.skipped))
        if self.lenient and len(self.skipped) > triple_count:
            raise KgstoreError(
                f"Most statements of {self.origin} are malformed: {skipped}. Check its extension. "
                f"{SUPPORTED_FORMATS_HINT}"
            )
        if self.skipped:
            warn(f"{self.origin}: skipped {format_count(len(self.skipped), 'statement')}: {skipped}.")

    def _repair_term(self, term: Any) -> Any:
        if isinstance(term, ox.NamedNode):
            if self.parse_iri(term.value).value == term.value:
                return term
            return ox.NamedNode(_PENDING_NAMESPACE + quote(term.value, safe=":/"))
        if isinstance(term, ox.Triple):
            return ox.Triple(*map(self._repair_term, term))
        if isinstance(term, ox.Literal) and term.language:
            return ox.Literal(term.value, language=term.language, direction=term.direction)
        if isinstance(term, ox.Literal):
            return ox.Literal(term.value, datatype=self._repair_term(term.datatype))
        return term


def apply_repairs(quads: Quads) -> Quads:
    """Escape the invalid IRIs of `quads`. Drop the quads in which that would merge two IRIs."""
    terms = quads.terms.text
    pending = terms.str.extract_all(f"<{_PENDING_NAMESPACE}[^>]*>").explode().drop_nulls().unique().sort()
    if pending.is_empty():
        return quads
    invalid = {term: unquote(term[len(_PENDING_NAMESPACE) + 1 : -1]) for term in pending}
    repairs = {term: f"<{escape_iri(iri)}>" for term, iri in invalid.items()}
    use_counts = Counter(repairs.values())
    use_counts.update(terms.str.extract_many(list(use_counts)).explode().drop_nulls().unique())
    ids = quads.ids
    if colliding := [term for term, repair in repairs.items() if use_counts[repair] > 1]:
        dropped = terms.str.contains_any(colliding).arg_true().to_list()
        ids = ids.filter(~pl.any_horizontal(pl.all().is_in(dropped).fill_null(False)))
        examples = format_list([f"<{invalid.pop(term)}>" for term in colliding], 3)
        warn(
            f"Skipped {format_count(quads.ids.height - ids.height, 'statement')} with an invalid IRI whose "
            f"repair would merge it with another IRI: {examples}."
        )
    if ids.is_empty():
        raise KgstoreError("No triples remain: repairing their invalid IRIs would merge them.")
    if invalid:
        examples = format_list([f"<{iri}> became {repairs[term]}" for term, iri in invalid.items()], 3)
        warn(f"Repaired {format_count(len(invalid), 'IRI')}: {examples}.")
    repaired = pl.all().str.replace_many(repairs)
    return Quads.encode(table.select(repaired) for table in Quads(quads.terms, ids).iter_tables())


def _are_valid(quads: list[ox.Quad]) -> bool:
    """Whether `quads` are unchanged by serialisation and strict parsing."""
    text = ox.serialize(quads, format=ox.RdfFormat.N_QUADS) or b""
    try:
        return list(ox.parse(text, ox.RdfFormat.N_QUADS)) == quads
    except SyntaxError:
        return False
