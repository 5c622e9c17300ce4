"""Splits version names into words, release stages, numbers and dates."""

import re
from urllib.parse import unquote

from .date_parser import Numeral, normalize_times, parse_numeral

# Each stage is named by the first of its synonyms.
_STAGE_SYNONYMS = (
    "initial init original orig oldest earliest first baseline",
    "older",
    "old previous prev prior before earlier legacy",
    "draft dev snapshot nightly wip",
    "alpha",
    "beta",
    "milestone",
    "rc cr pre preview prerelease candidate",
    "current",
    "post patch fix fixed hotfix sp",
    "new after later updated revised",
    "newer",
    "final ga",
    "latest newest last head",
    "next",
)
_STAGES = {word: words.split()[0] for words in _STAGE_SYNONYMS for word in words.split()}
_SHORT_STAGES = {"a": "alpha", "b": "beta", "c": "rc", "m": "milestone", "p": "post"}
_NUMBER_PREFIXES = {"v", "ver", "vers", "version", "r", "rel", "release", "rev", "revision", "t"}
_EXTENSIONS = re.compile(r"\.[a-z][a-z0-9]*(\.(gz|bz2|xz|zst|zip))?$")
_ALPHANUMERIC = re.compile(r"[^\W_]")
_WORD = re.compile(r"[^\W\d_]+|.")
# A UUID or a commit hash is one word: its digits have no order.
_HASH = re.compile(
    r"(?<![a-z\d])(?:[a-f\d]{8}(?:-[a-f\d]{4}){3}-[a-f\d]{12}|(?=(?:\d*[a-f]){2})(?=[a-f]*\d)[a-f\d]{7,})"
    r"(?![a-z\d])"
)


def tokenize_name(name: str) -> list[str | Numeral]:
    """Return the numerals and lower-case words of `name`. A synonym of a stage becomes that stage's name."""
    text = unquote(name).lower()
    if text.startswith("file:"):
        text = _EXTENSIONS.sub("", text)
    text = normalize_times(text)
    tokens: list[str | Numeral] = []
    index = 0
    while start := _ALPHANUMERIC.search(text, index):
        index = start.start()
        digest = _HASH.match(text, index)
        parsed = parse_numeral(text, index)
        if parsed and (digest is None or parsed[1] >= digest.end()):
            _normalize_prefix(tokens)
            numeral, index = parsed
            tokens.append(numeral)
        elif word := digest or _WORD.match(text, index):
            tokens.append(_STAGES.get(word[0], word[0]))
            index = word.end()
    return tokens


def is_stage(word: str) -> bool:
    return word in _STAGES


def _normalize_prefix(tokens: list[str | Numeral]) -> None:
    """Before a numeral, remove a prefix such as the v of v2, and expand a stage such as the b of 1.0b2."""
    match tokens:
        case [*_, Numeral(), str(letter)] if letter in _SHORT_STAGES:
            tokens[-1] = _SHORT_STAGES[letter]
    while tokens and isinstance(tokens[-1], str) and tokens[-1] in _NUMBER_PREFIXES:
        tokens.pop()
