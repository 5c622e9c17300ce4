"""Inlines local copies of the remote contexts that a JSON-LD file references."""

import json
from collections.abc import Mapping
from typing import Any

from kgstore._utils.urls import redact_iri
from kgstore.errors import KgstoreError, UsageError
from kgstore.io.files import PathLike, read_text
from kgstore.messages import Option

from .nesting_limits import check_json_depth

MAX_INSERTED_BYTES = 2**30


class ContextResolver:
    """Local copies of JSON-LD contexts, given as a file for each IRI."""

    def __init__(self, files: Mapping[str, PathLike] | None = None) -> None:
        if not isinstance(files, Mapping | None):
            raise UsageError(t"{Option('context')} must map the IRI of each JSON-LD context to a file.")
        self._texts = {_normalize_iri(iri): (read_text(file), file) for iri, file in (files or {}).items()}
        self._resolved: dict[str, list[Any]] = {}
        self._inserted_bytes = 0

    def __bool__(self) -> bool:
        return bool(self._texts)

    def inline_contexts(self, document: bytes, origin: str) -> bytes:
        """Return `document` with its context references inlined. Raises if one has no local copy."""
        self._inserted_bytes = 0
        try:
            return json.dumps(self._inline_value(json.loads(document), origin, ())).encode()
        except RecursionError as error:
            raise KgstoreError(f"{origin} is nested too deeply to inline its contexts.") from error

    def _inline_value(self, value: Any, origin: str, include_stack: tuple[str, ...]) -> Any:
        """Inline the contexts in `value`. `include_stack` has the contexts that are being resolved."""
        if isinstance(value, list):
            return [self._inline_value(item, origin, include_stack) for item in value]
        if not isinstance(value, dict) or "@value" in value:
            return value
        inlined = {}
        for key, entry in value.items():
            inline = self._resolve_definitions if key == "@context" else self._inline_value
            inlined[key] = inline(entry, origin, include_stack)
        return inlined

    def _resolve_definitions(self, context: Any, origin: str, include_stack: tuple[str, ...]) -> list[Any]:
        """Return the value of an @context as a list of definitions, with every IRI resolved."""
        definitions = []
        for entry in context if isinstance(context, list) else [context]:
            if isinstance(entry, str):
                definitions += self._load_context(entry, origin, include_stack)
                continue
            definition = self._inline_value(entry, origin, include_stack)
            if isinstance(definition, dict) and isinstance(definition.get("@import"), str):
                for imported in self._load_context(definition.pop("@import"), origin, include_stack):
                    if isinstance(imported, dict):
                        definition = imported | definition
            definitions.append(definition)
        return definitions

    def _load_context(self, iri: str, origin: str, include_stack: tuple[str, ...]) -> list[Any]:
        key = _normalize_iri(iri)
        if key not in self._texts:
            raise KgstoreError(
                t"{origin} references the remote @context {redact_iri(iri)}, which kgstore does not fetch. "
                t"Download it, and map its IRI to that file with {Option('context')}."
            )
        text, file = self._texts[key]
        if key in include_stack:
            raise KgstoreError(f"The context in {file} includes itself.")
        if key not in self._resolved:
            self._resolved[key] = self._resolve_definitions(
                _parse_context(text, file), str(file), (*include_stack, key)
            )
        self._inserted_bytes += len(text)
        if self._inserted_bytes > MAX_INSERTED_BYTES:
            raise KgstoreError(
                f"The inlined contexts of {origin} exceed the limit of 1 GB. Reference the context once, "
                "above an @graph."
            )
        return self._resolved[key]


def _normalize_iri(iri: str) -> str:
    """Remove a trailing slash, since files reference the same context with and without it."""
    return iri.removesuffix("/")


def _parse_context(text: str, file: PathLike) -> Any:
    check_json_depth(text.encode(), str(file))
    try:
        context = json.loads(text)["@context"]
    except json.JSONDecodeError as error:
        raise KgstoreError(f"{file}, line {error.lineno}: syntax error: {error.msg}.") from error
    except (KeyError, TypeError) as error:
        raise KgstoreError(f'{file} is not a JSON-LD context: it lacks the key "@context".') from error
    for entry in context if isinstance(context, list) else [context]:
        if isinstance(entry, dict):
            entry.pop("@base", None)  # a remote context cannot set it
    return context
