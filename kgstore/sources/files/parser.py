"""Parses one RDF file into tables of triples, and translates parser errors into user messages."""

import json
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import polars as pl
import pyoxigraph as ox

from kgstore.errors import KgstoreError
from kgstore.messages import Message, Option
from kgstore.rdf import ntriples

from .discovery import has_leading_statement
from .error_recovery import StatementFilter
from .formats import SUPPORTED_FORMATS_HINT, get_format
from .iri_repair import RepairLog, escape_iri
from .json_contexts import ContextResolver
from .nesting_limits import limit_triple_term_depth, validate_json_ld
from .quads import CHUNK_ROWS
from .streams import BlockReader, InputFile, create_syntax_error

MAX_JSON_BYTES = 2**30  # JSON-LD cannot be parsed incrementally
_XML = ox.RdfFormat.RDF_XML
_JSON = ox.RdfFormat.JSON_LD


class FileParser:
    """Parses a file once. `repairs`, `prefixes` and `quad_count` are final after `iter_tables`."""

    def __init__(self, file: InputFile, base: str, lenient: bool, contexts: ContextResolver) -> None:
        rdf_format = get_format(file.name)
        if rdf_format is None:
            raise KgstoreError(f"Cannot infer the format of {file} from its name. {SUPPORTED_FORMATS_HINT}")
        self._file = file
        self._base = base
        self._lenient = lenient
        self._format = rdf_format
        self._contexts = contexts
        self.repairs = RepairLog(str(file), lenient)
        self.prefixes: dict[str, str] = {}
        self.quad_count = 0

    def iter_tables(self) -> Iterator[pl.DataFrame]:
        try:
            if self._lenient and self._format not in (_XML, _JSON) and self._is_valid_text():
                self._lenient = False  # strict parsing is much faster
            parser, quads = self._parse(self._iter_blocks())
            while (table := ntriples.from_quads(islice(quads, CHUNK_ROWS))).height:
                self.quad_count += table.height
                yield _strip_empty_language(table) if self._format == _XML else table
            self.prefixes = {name: escape_iri(namespace) for name, namespace in parser.prefixes.items()}
        except SyntaxError as error:
            raise self._translate_syntax_error(error) from error
        except MemoryError as error:
            raise KgstoreError(f"{self._file} contains a term that exceeds the limit of 16 MB.") from error
        except BaseException as error:
            if type(error).__name__ != "PanicException":  # a Rust panic; the class cannot be imported
                raise
            raise KgstoreError(f"The {self._format.name} parser failed on {self._file}: {error}.") from error

    def _is_valid_text(self) -> bool:
        try:
            file: Any = BlockReader(self._iter_text_blocks())
            deque(ox.parse(file, self._format, base_iri=self._base), 0)
        except SyntaxError:
            return False
        return True

    def _iter_blocks(self) -> Iterable[bytes]:
        if self._format == _XML:
            from .rdf_xml import RdfXmlNormalizer

            return RdfXmlNormalizer(self._file, self._base)
        if self._format == _JSON:
            return self._iter_json_blocks()
        if self._lenient:
            return StatementFilter(self._format, self._base, self.repairs).filter(self._iter_text_blocks())
        return self._iter_text_blocks()

    def _iter_text_blocks(self) -> Iterator[bytes]:
        return limit_triple_term_depth(self._file.iter_blocks(), str(self._file))

    def _iter_json_blocks(self) -> Iterator[bytes]:
        data = b"".join(self._file.iter_blocks(MAX_JSON_BYTES))
        try:
            validate_json_ld(data, str(self._file))
        except UnicodeDecodeError as error:
            raise create_syntax_error("Invalid UTF-8", data.count(b"\n", 0, error.start) + 1) from error
        except json.JSONDecodeError as error:
            raise create_syntax_error(error.msg, error.lineno) from error
        if self._contexts:
            data = self._contexts.inline_contexts(data, str(self._file))
            validate_json_ld(data, f"{self._file} (with its contexts inlined)")
        yield data

    def _parse(self, blocks: Iterable[bytes]) -> tuple[ox.QuadParser, Iterator[ox.Quad]]:
        # With its own validation enabled, the JSON-LD parser silently drops invalid IRIs.
        skip_validation = self._lenient or self._format == _JSON
        file: Any = BlockReader(blocks)
        parser = ox.parse(
            file, self._format, base_iri=self._base, rename_blank_nodes=True, lenient=skip_validation
        )
        return parser, self.repairs.validate_quads(parser) if skip_validation else parser

    def _translate_syntax_error(self, error: SyntaxError) -> KgstoreError:
        if "LoadDocumentCallback" in error.msg:
            try:  # the error from inlining names the missing context
                self._contexts.inline_contexts(b"".join(self._file.iter_blocks()), str(self._file))
            except KgstoreError as context_error:
                return context_error
            return KgstoreError(
                t"{self._file} references a remote @context. Pass a local copy with {Option('context')}."
            )
        line = error.lineno or self._find_error_line()
        location = f"{self._file}, line {line}" if line else str(self._file)
        if "Invalid UTF-8" in error.msg:
            return KgstoreError(
                f"{location}: the file is not UTF-8 text. Save it as UTF-8. {SUPPORTED_FORMATS_HINT}"
            )
        reason = re.sub(r"^Parser error (at|between) line \d+[^:]*: ", "", error.msg)[:300].rstrip(".")
        message = Message(f"{location}: syntax error: {reason}.")
        return KgstoreError(Message(" ").join([message, *self._get_hints(reason, line)]))

    def _get_hints(self, reason: str, line: int | None) -> list[str]:
        """Return sentences that suggest remedies for the syntax error `reason` at `line`."""
        if self._format in (_XML, _JSON) and has_leading_statement(
            self._file.read_head(), ox.RdfFormat.TURTLE
        ):
            return ["The content appears to be Turtle; rename the file to .ttl.", SUPPORTED_FORMATS_HINT]
        hints = []
        if line in (1, None) and not self.quad_count and "IRI" not in reason:
            hints += [f"Check that the format is {self._format.name}.", SUPPORTED_FORMATS_HINT]
        lenient = Option("lenient", True)
        if self._format not in (_XML, _JSON):
            if not self._lenient:
                hints.append(Message(t"{lenient} repairs invalid IRIs and skips malformed statements."))
        elif self._lenient:
            hints.append(
                Message(t"In {self._format.name}, {lenient} covers only invalid IRIs and language tags.")
            )
        elif "IRI" in reason:
            hints.append(Message(t"{lenient} repairs invalid IRIs."))
        return hints

    def _find_error_line(self) -> int | None:
        """Locate an error that has no line number, by parsing again one line or element at a time."""
        if self._format == _XML:
            from .rdf_xml import RdfXmlNormalizer

            elements = RdfXmlNormalizer(self._file, self._base, per_element=True)
            with suppress(SyntaxError):
                deque(self._parse(elements)[1], 0)
            return elements.line
        line_number = 0

        def iter_lines() -> Iterator[bytes]:
            nonlocal line_number
            for block in self._file.iter_blocks():
                for line in block.splitlines(keepends=True):
                    line_number += 1
                    yield line

        try:
            deque(self._parse(iter_lines())[0], 0)
        except SyntaxError:
            return line_number
        return None


def _strip_empty_language(table: pl.DataFrame) -> pl.DataFrame:
    from .rdf_xml import NO_LANGUAGE

    return table.with_columns(pl.col("o").str.strip_suffix("@" + NO_LANGUAGE))
