"""Blazegraph's inference parameter and error format. Wikidata runs it without named graphs."""

import re

# Without `includeInferred=false`, it adds inferred triples to its results. Other servers ignore it.
INFERENCE_PARAMETER = "includeInferred"
ERROR_PREFIX = "SPARQL-QUERY:"

_EXCEPTION_LINE = re.compile(r"^(?:Caused by: )?((?:[a-z]\w*\.)+[\w$]*(?:Exception|Error)\b.*)", re.MULTILINE)
_PACKAGE = re.compile(r"\b(?:[a-z]\w*\.)+(?=[A-Z][\w$]*(?:Exception|Error)\b)")


def is_graph_keyword_error(status: int | None, message: str) -> bool:
    """Return whether this response to a query with GRAPH means that the server stores only triples."""
    return status == 400 or (status == 500 and "quad" in message.lower())


def extract_reason(error_text: str) -> str:
    """Return the exceptions in `error_text`, root cause first, without the query and the stack traces."""
    lines = _EXCEPTION_LINE.findall(error_text) if ERROR_PREFIX in error_text else []
    if not lines:
        return error_text
    return " ".join(dict.fromkeys(_PACKAGE.sub("", line[:1000]) for line in (lines[-1], lines[0])))
