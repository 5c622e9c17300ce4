"""Tokenizes SPARQL, to distinguish keywords and brackets from the content of strings, IRIs and comments.

It accepts any text, valid or not, in linear time. Pygments' lexer is unsuitable: it reads past the end of a
long string, and lexes the prefix of `graph:name` as a keyword. rdflib has a parser but no tokenizer.
"""

import re
from collections.abc import Iterator, Mapping
from itertools import accumulate, pairwise
from typing import NamedTuple

_NAME_CHARACTER = r"\w\u00b7\u0300-\u036f\u203f\u2040"
_IRI = r"""<(?!\() [^<>"{}|^`\x00-\x20]*+ >"""
_LOCAL_NAME = rf"(?: [{_NAME_CHARACTER}:%-] | \\. | \.++(?=[{_NAME_CHARACTER}:%\\-]) )*+"
# Each alternative is possessive, even on an unclosed string, so that no text is scanned twice.
_TOKEN = re.compile(
    rf"""
      (?P<comment>  \# [^\r\n]*+ )
    | (?P<string>   (?P<long>"{{3}}|'{{3}}) (?: \\. | (?!(?P=long)). )*+ (?P=long)?
                  | (?P<short>["']) (?: \\. | (?!(?P=short))[^\r\n] )*+ (?P=short)? )
    | (?P<iri>      {_IRI} )
    | (?P<variable> [?$] [{_NAME_CHARACTER}]++ )
    | (?P<language> @ [a-zA-Z0-9-]++ )
    | (?P<number>   \d++ (?: \.\d++ )? (?: \.?[eE][+-]?\d++ )? )
    | (?P<blank>    _: [{_NAME_CHARACTER}-]*+ (?: \.++[{_NAME_CHARACTER}-]++ )*+ )
    | (?P<name>     (?: \w [{_NAME_CHARACTER}.-]*+ )? : {_LOCAL_NAME} )
    | (?P<word>     \w [{_NAME_CHARACTER}.-]*+ )
    | (?P<symbol>   <(?!{_IRI})< | >> | \S )
    """,
    re.VERBOSE | re.DOTALL,
)
_DEPTH_CHANGE = {"(": 1, "{": 1, "[": 1, "<<": 1, ")": -1, "}": -1, "]": -1, ">>": -1}
_PROLOGUE_KEYWORDS = ("BASE", "PREFIX", "VERSION")
_QUERY_FORMS = ("SELECT", "ASK", "CONSTRUCT", "DESCRIBE")
_UPDATE_FORMS = ("INSERT", "DELETE", "WITH", "LOAD", "CLEAR", "DROP", "CREATE", "ADD", "MOVE", "COPY")


class Token(NamedTuple):
    """`kind` is string, iri, variable, language, number, blank, name (a prefixed one), word or symbol."""

    kind: str
    text: str
    start: int
    end: int

    @property
    def keyword(self) -> str:
        """The upper-case text of a `word` token; empty for any other kind."""
        return self.text.upper() if self.kind == "word" else ""


def tokenize(text: str) -> Iterator[Token]:
    """Yield the tokens of a query or update, excluding comments."""
    for match in _TOKEN.finditer(text):
        if match.lastgroup != "comment":
            yield Token(str(match.lastgroup), match[0], *match.span())


def iter_top_level_tokens(text: str) -> Iterator[Token]:
    """Yield the tokens outside all brackets."""
    depth = 0
    for token in tokenize(text):
        depth += _DEPTH_CHANGE.get(token.text, 0)
        if depth == 0:
            yield token


def measure_nesting(text: str) -> int:
    return max(accumulate(_DEPTH_CHANGE.get(token.text, 0) for token in tokenize(text)), default=0)


def find_keywords(text: str) -> set[str]:
    return {token.keyword for token in tokenize(text) if token.keyword}


def find_form(text: str) -> tuple[str, int]:
    """Return the first keyword after the prologue, such as SELECT, and its offset; else ("", 0)."""
    words = (token for token in tokenize(text) if token.keyword not in ("", *_PROLOGUE_KEYWORDS))
    if first := next(words, None):
        for keyword in (*_QUERY_FORMS, *_UPDATE_FORMS):
            if first.keyword.startswith(keyword):  # Oxigraph also accepts SELECTDISTINCT
                return keyword, first.start
    return "", 0


def is_update(text: str) -> bool:
    return find_form(text)[0] in _UPDATE_FORMS


def find_undeclared_prefixes(text: str) -> list[str]:
    """Return the prefixes that `text` uses without declaring them, in order of first use."""
    used: dict[str, None] = {}
    declared = set()
    for previous, token in pairwise([Token("symbol", "", 0, 0), *tokenize(text)]):
        if token.kind == "name":
            prefix = token.text.partition(":")[0]
            used[prefix] = None
            if previous.keyword == "PREFIX":
                declared.add(prefix)
    return [prefix for prefix in used if prefix not in declared]


def declare_prefixes(text: str, prefixes: Mapping[str, str], separator: str = "\n") -> str:
    """Prepend a PREFIX declaration for each of `prefixes` that `text` uses without declaring it."""
    missing = sorted(prefixes.keys() & find_undeclared_prefixes(text))
    return "".join(f"PREFIX {prefix}: <{prefixes[prefix]}>{separator}" for prefix in missing) + text
