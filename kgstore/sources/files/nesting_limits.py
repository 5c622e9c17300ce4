"""Limits the nesting of input that Oxigraph parses recursively, where a stack overflow is fatal."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from kgstore.errors import KgstoreError

MAX_JSON_DEPTH = 900
MAX_TERM_CHAIN_LENGTH = 100
MAX_TRIPLE_TERM_DEPTH = 99

_NON_STRUCTURAL_BYTES = bytes(set(range(256)) - set(b'"[]{}'))
_DEPTH_CHANGES = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
# Matches up to the next triple term delimiter that is outside IRIs, strings and comments.
_TRIPLE_TERM_DELIMITER = re.compile(
    rb"""(?:
        [^<)"'\#\\]++ | <[^<>\s]*+> | \#[^\r\n]*+ | \\.
        | "{3}(?:[^"\\]++|\\.|"(?!""))*+"{0,3} | "(?:[^"\\\r\n]++|\\.)*+"?
        | '{3}(?:[^'\\]++|\\.|'(?!''))*+'{0,3} | '(?:[^'\\\r\n]++|\\.)*+'?
        | (?!<<\(|\)>>).
    )*+(<<\(|\)>>|\Z)""",
    re.VERBOSE | re.DOTALL,
)
_LONG_TERM_CHAIN = object()


def limit_triple_term_depth(blocks: Iterable[bytes], origin: str) -> Iterator[bytes]:
    """Yield blocks of Turtle or N-Triples; raise before one that exceeds `MAX_TRIPLE_TERM_DEPTH`."""
    depth = 0
    for block in blocks:
        if b"(" in block and b"<<(" in block:
            # Triple terms nest only in the object position, so all levels close together.
            for delimiter in _TRIPLE_TERM_DELIMITER.findall(block):
                depth = 0 if delimiter == b")>>" else depth + bool(delimiter)
                if depth > MAX_TRIPLE_TERM_DEPTH:
                    raise KgstoreError(
                        f"{origin} nests triple terms {depth} deep or more; "
                        f"the limit is {MAX_TRIPLE_TERM_DEPTH} levels."
                    )
        yield block


def check_json_depth(document: bytes, origin: str) -> None:
    """Raise if arrays and objects nest deeper than `MAX_JSON_DEPTH`. The document need not be valid JSON."""
    unescaped = document.replace(b"\\\\", b"").replace(b'\\"', b"")
    structure = unescaped.translate(None, _NON_STRUCTURAL_BYTES).replace(b'""', b"")
    brackets = b"".join(structure.split(b'"')[::2])
    changes = np.frombuffer(brackets.translate(_DEPTH_CHANGES), np.int8)
    if changes.cumsum(dtype=np.int32).max(initial=0) > MAX_JSON_DEPTH:
        raise KgstoreError(f"{origin} is nested too deeply; the limit is {MAX_JSON_DEPTH} levels.")


def validate_json_ld(document: bytes, origin: str) -> None:
    """Check the nesting, the JSON syntax and the term definitions, without building the object tree.

    Raises `json.JSONDecodeError` or `UnicodeDecodeError` for invalid JSON, and `KgstoreError` for a limit.
    """

    def summarize_object(members: dict[str, Any]) -> object:
        context = members.get("@context")
        if context is _LONG_TERM_CHAIN or (isinstance(context, list) and _LONG_TERM_CHAIN in context):
            raise KgstoreError(
                f"A @context of {origin} defines terms through each other in a cycle or in too long a chain; "
                f"the limit is {MAX_TERM_CHAIN_LENGTH} levels."
            )
        if len(members) > MAX_TERM_CHAIN_LENGTH and _has_long_term_chain(members):
            return _LONG_TERM_CHAIN
        return members.get("@id"), members.get("@type"), members.get("@reverse")

    check_json_depth(document, origin)
    json.loads(document.decode(), object_hook=summarize_object, parse_int=len)


def _has_long_term_chain(definitions: dict[str, Any]) -> bool:
    """Detect a long chain. A term depends on each term in its name or definition, whole or as a prefix."""
    dependencies = {}
    for term, definition in definitions.items():
        values = definition if isinstance(definition, tuple) else (definition,)
        names = {value for value in (term, *values) if isinstance(value, str)}
        names |= {name.partition(":")[0] for name in names if "://" not in name}
        dependencies[term] = {name for name in names if name in definitions and name != term}
    frontier = set(definitions)
    for _ in range(MAX_TERM_CHAIN_LENGTH):
        frontier = {dependency for term in frontier for dependency in dependencies[term]}
    return bool(frontier)
