"""Skips malformed statements in N-Triples, Turtle and related formats, for lenient parsing.

The parser's error recovery accepts the prefix of a malformed term (`12` of `12abc`) and loses the current
graph. So the text is split at probable statement boundaries, and each segment is parsed separately.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from itertools import islice
from typing import NamedTuple

import pyoxigraph as ox

from .formats import LINE_FORMATS
from .iri_repair import RepairLog
from .streams import create_syntax_error

_DIRECTIVE = re.compile(rb"^\s*(@prefix|@base|prefix\s|base[\s<])", re.IGNORECASE | re.MULTILINE)
_ENDS_STATEMENT = re.compile(rb"[.{}]\s*(#[^\"'>]*)?$")
_CLOSE_GRAPH = b"\n<a:s> <a:p> <a:o> . }"  # parses only between two statements of a TriG graph
_SEGMENTS_PER_BATCH = 256
_MAX_JOINED_SEGMENTS = 1000


class _Segment(NamedTuple):
    first_line: int
    text: bytes

    def format_line_range(self) -> str:
        lines = enumerate(self.text.splitlines(), self.first_line)
        line_numbers = [line_number for line_number, line in lines if line.strip()[:1] not in (b"", b"#")]
        first = min(line_numbers, default=self.first_line)
        last = max(line_numbers, default=self.first_line)
        return f"line {first}" if first == last else f"lines {first}-{last}"


class _ParseResult(Enum):
    VALID = auto()
    INCOMPLETE = auto()
    MALFORMED = auto()


class StatementFilter:
    """Passes through the statements that are valid, or become valid when their IRIs are repaired."""

    def __init__(self, rdf_format: ox.RdfFormat, base: str, repairs: RepairLog) -> None:
        self._format = rdf_format
        self._base = base
        self._repairs = repairs
        self._prefix_declarations = b""
        self._in_graph = False

    def filter(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        lines = enumerate((line for block in blocks for line in block.splitlines(keepends=True)), 1)
        segments = map(_Segment._make, lines) if self._format in LINE_FORMATS else _iter_segments(lines)
        queue: deque[_Segment] = deque()
        while batch := list(islice(segments, _SEGMENTS_PER_BATCH)):
            text = b"".join(segment.text for segment in batch)
            if self._try_parse(text, with_repairs=False) is _ParseResult.VALID:
                yield text
                continue
            queue.extend(batch)
            while queue:
                yield self._pop_statement(queue, segments)

    def _pop_statement(self, queue: deque[_Segment], remaining: Iterator[_Segment]) -> bytes:
        """Pop the segments of one statement from `queue`. Return its text, or blank lines if malformed."""
        joined = [queue.popleft()]
        while True:
            text = b"".join(segment.text for segment in joined)
            result = self._try_parse(text, with_repairs=False)
            if result is _ParseResult.MALFORMED:
                result = self._try_parse(text, with_repairs=True)
            if result is _ParseResult.VALID:
                return text
            if (
                result is _ParseResult.MALFORMED
                or self._format in LINE_FORMATS
                or len(joined) == _MAX_JOINED_SEGMENTS
            ):
                break
            if not (following := queue.popleft() if queue else next(remaining, None)):
                break
            joined.append(following)
        queue.extendleft(reversed(joined[1:]))
        self._skip_segment(joined[0])
        return b"\n" * joined[0].text.count(b"\n")

    def _skip_segment(self, segment: _Segment) -> None:
        if self._format not in LINE_FORMATS and _DIRECTIVE.search(segment.text):
            raise create_syntax_error(
                "a malformed prefix or base declaration cannot be skipped", segment.first_line
            )
        if self._format in (ox.RdfFormat.TRIG, ox.RdfFormat.N3):
            open_count = segment.text.count(b"{")
            close_count = segment.text.count(b"}")
            if open_count != close_count or (close_count and self._in_graph):
                reason = "a malformed statement that opens or closes a graph cannot be skipped"
                raise create_syntax_error(reason, segment.first_line)
        self._repairs.skipped[segment.format_line_range()] = None

    def _try_parse(self, text: bytes, *, with_repairs: bool) -> _ParseResult:
        """Parse `text` in the current parser state. If it is valid, update the prefixes and `_in_graph`."""
        text = self._prefix_declarations + (b"{ " if self._in_graph else b"") + text
        result = self._parse(text, with_repairs)
        if result is _ParseResult.VALID:
            self._in_graph = False
        elif (
            self._format == ox.RdfFormat.TRIG
            and self._parse(text + _CLOSE_GRAPH, with_repairs) is _ParseResult.VALID
        ):
            self._in_graph = True
            result = _ParseResult.VALID
        return result

    def _parse(self, text: bytes, with_repairs: bool) -> _ParseResult:
        parser = ox.parse(text, self._format, base_iri=self._base, lenient=with_repairs)
        trial_repairs = RepairLog("", lenient=True)
        try:
            deque(map(trial_repairs.repair_quad, parser) if with_repairs else parser, 0)
            for namespace in parser.prefixes.values() if with_repairs else ():
                trial_repairs.parse_iri(namespace)
        except SyntaxError as error:
            return _ParseResult.INCOMPLETE if "Unexpected end" in error.msg else _ParseResult.MALFORMED
        except ValueError:
            return _ParseResult.MALFORMED
        # An IRI that lacks its ">" extends into the next term.
        if with_repairs and (
            not trial_repairs.repaired or any("<" in iri or "\n" in iri for iri in trial_repairs.repaired)
        ):
            return _ParseResult.MALFORMED
        self._prefix_declarations = "".join(f"@prefix {name}: <a:/> . " for name in parser.prefixes).encode()
        return _ParseResult.VALID


def _iter_segments(lines: Iterable[tuple[int, bytes]]) -> Iterator[_Segment]:
    """Group `lines` into probable statements. A segment that ends too early is extended by the filter."""
    buffered: list[bytes] = []
    line_number = 0
    triple_quote_count = 0
    for line_number, line in lines:
        buffered.append(line)
        triple_quote_count += line.count(b'"""') + line.count(b"'''")
        is_comment = line.lstrip().startswith(b"#")
        if triple_quote_count % 2 or is_comment:
            continue
        if _ENDS_STATEMENT.search(line) or _DIRECTIVE.match(line):
            yield _Segment(line_number - len(buffered) + 1, b"".join(buffered))
            buffered = []
    if buffered:
        yield _Segment(line_number - len(buffered) + 1, b"".join(buffered))
