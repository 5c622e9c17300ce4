"""Shortens IRIs to prefixed names, and resolves user-supplied names to IRIs."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property
from typing import Protocol
from unicodedata import normalize
from urllib.parse import unquote

from kgstore.errors import UsageError, format_list, format_suggestion

from .vocabulary import BLANK, PREFIXES

_MAX_GENERATED_PREFIXES = 100
_ABSOLUTE = re.compile(r'(\w[\w+.-]*://|(urn|file|mailto|tag|doi|info):)[^\s<>"{}|\\^`]*', re.IGNORECASE)
_FILE_EXTENSION = re.compile(r"\.\w+(\.(gz|bz2|xz|zst))?$", re.IGNORECASE)


def is_absolute(name: str) -> bool:
    """Whether `name` is an absolute IRI, and not a prefixed or local name."""
    return bool(_ABSOLUTE.fullmatch(name))


def split_iri(iri: str) -> tuple[str, str]:
    """Split `iri` into its namespace and local name."""
    index = max(iri.rfind("#"), iri.rfind("/"), iri.rfind(":")) + 1
    return iri[:index], iri[index:]


def generate_prefixes(declared: Mapping[str, str], iris: Iterable[str]) -> dict[str, str]:
    """Return the standard and `declared` prefixes, plus a generated one per other namespace of `iris`."""
    prefixes = {**PREFIXES, **declared}
    missing = {split_iri(iri)[0] for iri in iris} - set(prefixes.values())
    for namespace in sorted(missing)[:_MAX_GENERATED_PREFIXES]:
        words = [word.lower() for word in re.findall(r"[A-Za-z][A-Za-z0-9]+", namespace)[1:]]
        if unused_words := [word for word in words if word not in prefixes]:
            prefixes[unused_words[-1]] = namespace
    return prefixes


def shorten(term: str, prefixes: Mapping[str, str]) -> str:
    """Abbreviate the IRI or datatype of a term to a prefixed name, if a prefix matches.

    term: an IRI, or a term in N-Triples syntax.
    prefixes: the namespace of each prefix.
    """
    if term.startswith('"'):
        text, _, datatype = term.rpartition('"^^')
        return f'{text}"^^{shorten(datatype, prefixes)}' if text and term.endswith(">") else term
    if term.startswith(("<<", "_:")):
        return term
    iri = term.strip("<>")
    if iri.startswith(BLANK):
        return "[]"
    candidates = [
        (len(namespace), prefix) for prefix, namespace in prefixes.items() if iri.startswith(namespace)
    ]
    if not candidates:
        return term
    length, prefix = max(candidates)
    return f"{prefix}:{iri[length:]}"


def expand_iri(name: str, prefixes: Mapping[str, str]) -> str:
    """Expand `<iri>` or a prefixed name to an IRI. Any other `name` is returned unchanged."""
    name = name.strip().removeprefix("<").removesuffix(">")
    prefix, colon, local = name.partition(":")
    return prefixes[prefix] + local if colon and prefix in prefixes and not is_absolute(name) else name


class LabelIndex(Protocol):
    """Finds terms by their label. `Labels` documents each method."""

    def find_iris(self, text: str, candidates: Collection[str]) -> list[str]: ...

    def list_texts(self, iris: Iterable[str]) -> list[str]: ...


class Resolver:
    """Resolves an IRI, a prefixed name, a unique local name, a file name or a label to one of `iris`.

    kind: the noun for these IRIs in error messages, such as "class".
    labels: the labels, or a function that reads them. Used only if a name matches in no other way.
    """

    def __init__(
        self,
        iris: Collection[str],
        prefixes: Mapping[str, str],
        kind: str,
        labels: LabelIndex | Callable[[], LabelIndex] | None = None,
    ) -> None:
        self._iris = set(iris)
        self.prefixes = prefixes
        self._kind = kind
        self._label_source = labels

    @cached_property
    def _labels(self) -> LabelIndex | None:
        return self._label_source() if callable(self._label_source) else self._label_source

    @cached_property
    def _by_short_name(self) -> dict[str, list[str]]:
        iris_by_name = defaultdict(list)
        for iri in sorted(self._iris):
            local = unquote(split_iri(iri)[1])
            names = {local}
            if iri.startswith("file:"):
                names |= {_FILE_EXTENSION.sub("", local), unquote(iri.removeprefix("file:"))}
            for name in names:
                iris_by_name[name].append(iri)
        return dict(iris_by_name)

    def find_matches(self, name: str) -> list[str]:
        """Return every IRI that `name` matches, ignoring labels."""
        for iri in (name, expand_iri(name, self.prefixes)):
            if iri in self._iris:
                return [iri]
        if iris := self._by_short_name.get(name.strip(), []):
            return iris
        # macOS uses decomposed Unicode (NFD), which displays the same as NFC.
        return self.find_matches(composed) if (composed := normalize("NFC", name)) != name else []

    def find_candidates(self, name: str) -> list[str]:
        """Return the IRIs of `find_matches`, or else those that have the label `name`."""
        matches = self.find_matches(name)
        if matches or is_absolute(name) or self._labels is None:
            return matches
        return self._labels.find_iris(name, self._iris)

    def resolve(self, name: str) -> str:
        """Return the only IRI that `name` matches, or raise UsageError with a suggestion."""
        matches = self.find_candidates(name)
        if not matches:
            local = split_iri(expand_iri(name, self.prefixes))[1]
            if same_local_name := self._by_short_name.get(local):
                hint = format_suggestion(same_local_name[0], same_local_name)
            else:
                labels = None if is_absolute(name) else self._labels
                texts = labels.list_texts(self._iris) if labels else []
                hint = format_suggestion(local, [*self._by_short_name, *texts])
            raise UsageError(f"There is no {self._kind} {name}.{hint}")
        return get_only_match(name, matches, self._kind)


def get_only_match(name: str, matches: list[str], kind: str) -> str:
    """Return the only one of the IRIs `matches` of `name`, or raise UsageError with the candidates."""
    if len(matches) > 1:
        raise UsageError(f"The {kind} name {name} is ambiguous: it matches {format_list(matches, 10)}.")
    return matches[0]
