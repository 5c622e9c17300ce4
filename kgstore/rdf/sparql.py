"""Validates users' SPARQL: syntax, size limits, and the absence of network access."""

import re
from collections.abc import Mapping
from string.templatelib import Template

import pyoxigraph as ox

from kgstore.errors import KgstoreError

from . import scanner

MAX_SPARQL_CHARACTERS = 1_000_000
MAX_NESTING = 100  # far deeper nesting overflows the parser's stack
_GENERIC_REASON = "not valid SPARQL at or shortly before this position"
# In Oxigraph's list of expected tokens, a violated grammar rule appears as a phrase.
_VIOLATED_RULE = re.compile(r"(?:^expected (?:one of )?|, )(?!one of)([A-Za-z]+ [A-Za-z*][\w *'-]+)(?=,|$)")


class SparqlError(KgstoreError):
    """An error in a user's query or update, with its `line` and `column` if they are known."""

    def __init__(self, message: str | Template, line: int | None = None, column: int | None = None) -> None:
        super().__init__(message)
        self.line = line
        self.column = column


def convert_syntax_error(error: SyntaxError, origin: str) -> SparqlError:
    """Convert Oxigraph's `error` to a SparqlError that names `origin`, the line and the column."""
    match = re.match(r"error at (\d+):(\d+): (.*)", str(error), re.DOTALL)
    if not match:
        return SparqlError(t"{origin}: {error}")
    line = int(match[1])
    column = int(match[2])
    reason = match[3]
    if reason.startswith("expected"):
        reason = rule[1] if (rule := _VIOLATED_RULE.search(reason)) else _GENERIC_REASON
    return _build_syntax_error(origin, line, column, reason)


def check(text: str, origin: str, *, update: bool, prefixes: Mapping[str, str] | None = None) -> None:
    """Raise SparqlError if `text` does not parse, or would access the network through LOAD or SERVICE.

    The check uses Oxigraph's parser and not the scanner, since Oxigraph also runs `LOADex:graph`. With every
    occurrence of the two words misspelt, `text` still parses if they were part of a name, string or comment,
    and fails if they were keywords.

    origin: the name of `text` in error messages, such as its file name.
    update: whether to expect an update instead of a query.
    prefixes: the prefixes that `text` may use without declaring them.
    """
    check_length(text, origin)
    if scanner.measure_nesting(text) > MAX_NESTING:
        raise SparqlError(t"{origin} nests brackets deeper than the limit of {MAX_NESTING}.")
    all_prefixes = dict(prefixes or {})
    all_prefixes |= {_disable_network_keywords(prefix): iri for prefix, iri in all_prefixes.items()}
    offline_text = _disable_network_keywords(text)
    error = _find_syntax_error(offline_text, origin, update, all_prefixes)
    if error is None:
        return
    if _find_syntax_error(offline_text, origin, not update, all_prefixes) is None:
        if not scanner.find_form(text)[0]:  # empty text is a valid update
            raise SparqlError(t"{origin} contains no query.")
        actual = "a query" if update else "an update"
        expected = "an update" if update else "a query"
        raise SparqlError(t"{origin} is {actual}, but {expected} is required.")
    # A trailing NUL is always a syntax error, so the original text is parsed but never executed.
    errors = [
        _find_syntax_error(f"{variant}\n\x00", origin, update, all_prefixes)
        for variant in (text, offline_text)
    ]
    error_positions = {(item.line, item.column) if item else None for item in errors}
    if len(error_positions) > 1:
        raise SparqlError(t"{origin}, line {error.line}: LOAD and SERVICE are not allowed.", error.line, 1)
    raise _find_undeclared_prefix(text, origin, all_prefixes) or error


def check_length(text: str, origin: str) -> None:
    if len(text) > MAX_SPARQL_CHARACTERS:
        raise SparqlError(t"{origin} exceeds the limit of {MAX_SPARQL_CHARACTERS:,} characters.")


def _find_undeclared_prefix(text: str, origin: str, prefixes: Mapping[str, str]) -> SparqlError | None:
    """Return an error at the first use of an undeclared prefix, which Oxigraph's message does not name."""
    for prefix in scanner.find_undeclared_prefixes(text):
        if prefix not in prefixes:
            offset = next(
                token.start for token in scanner.tokenize(text) if token.text.startswith(f"{prefix}:")
            )
            line = text.count("\n", 0, offset) + 1
            column = offset - text.rfind("\n", 0, offset)
            return _build_syntax_error(origin, line, column, f"the prefix {prefix}: is not declared")
    return None


def _build_syntax_error(origin: str, line: int, column: int, reason: str) -> SparqlError:
    return SparqlError(t"{origin}, line {line}, column {column}: syntax error: {reason}.", line, column)


def _disable_network_keywords(text: str) -> str:
    return re.sub(r"(?i)(?<=l)o(?=ad)|(?<=se)r(?=vice)", "q", text)


def _find_syntax_error(text: str, origin: str, update: bool, prefixes: dict[str, str]) -> SparqlError | None:
    """Return the syntax error of `text`, if any. pyoxigraph must execute it, so an empty store is used."""
    store = ox.Store()
    try:
        execute = store.update if update else store.query
        execute(text.rstrip(), prefixes=prefixes)
    except SyntaxError as error:
        return convert_syntax_error(error, origin)
    except RuntimeError:  # parsing succeeded; only data or custom functions are missing
        pass
    return None
