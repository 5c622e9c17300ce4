"""RDF4J and GraphDB, which infer by default and encode a triple term as an IRI."""

import base64
import re
from collections.abc import Iterator
from typing import Any

import pyoxigraph as ox

# Without `infer=false`, they add inferred triples to their results. Other servers ignore it.
INFERENCE_PARAMETER = "infer"
TRIPLE_PREFIX = "urn:rdf4j:triple:"

_TOKEN = re.compile(r'<<\(?|\)?>>|<[^<>]*>|_:[^\s<>)]+|"(?:[^"\\]|\\.)*+"(?:@[\w-]+|\^\^<[^<>]*>)?|\S')


def decode_triple_term(iri: str) -> dict[str, Any] | None:
    """Decode `TRIPLE_PREFIX` plus `<<s p o>>` in Base64 to a JSON result term; None for any other IRI."""
    try:
        text = base64.urlsafe_b64decode(iri.removeprefix(TRIPLE_PREFIX) + "==").decode()
        tokens = iter(_TOKEN.findall(text))
        term = _parse_term(tokens)
    except ValueError, SyntaxError, StopIteration:
        return None
    return term if term["type"] == "triple" and not any(tokens) else None


def _parse_term(tokens: Iterator[str]) -> dict[str, Any]:
    token = next(tokens)
    if token.startswith("<<"):
        parts = {position: _parse_term(tokens) for position in ("subject", "predicate", "object")}
        if not next(tokens).endswith(">>"):
            raise ValueError("unterminated triple term")
        return {"type": "triple", "value": parts}
    if token.startswith("_:"):
        return {"type": "bnode", "value": token[2:]}
    term: Any = next(ox.parse(f"<urn:s> <urn:p> {token} .", ox.RdfFormat.N_TRIPLES, lenient=True)).object
    if isinstance(term, ox.NamedNode):
        return {"type": "uri", "value": term.value}
    return {
        "type": "literal",
        "value": term.value,
        "datatype": term.datatype.value,
        "xml:lang": term.language,
    }
