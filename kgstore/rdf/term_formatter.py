"""Formats terms with their labels, for the CLI, the terminal UI, pages and explanations."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any, Protocol, Self
from urllib.parse import unquote

from kgstore._utils.formatting import escape_controls
from kgstore.errors import UsageError
from kgstore.messages import Option

from .names import expand_iri, shorten, split_iri

MAX_TEXT_LENGTH = 60
MAX_PREFIX_LENGTH = 8
_BARE_LITERAL = re.compile(r'"(.*)"\^\^xsd:(integer|decimal|double|float|boolean|date|dateTime)')
_LANGUAGE_TAG = re.compile(r"[A-Za-z]{2,8}([-_][A-Za-z0-9]{1,8})*")
_WORD_SEPARATOR = re.compile(r"[\s_:-]")


class LabelTable(Protocol):
    """The part of `kgstore.schema.labels.Labels` that formatting uses."""

    table: Any

    def get_preferred(self, iris: Iterable[str], language: str | None = None) -> Any: ...


class LabelledTerm(str):
    """A name followed by its quoted label. An interface can use the parts, to truncate or to fill a form."""

    name: str
    label: str

    def __new__(cls, name: str, label: str) -> Self:
        text = super().__new__(cls, f"{name} {quote_label(label)}")
        text.name = name
        text.label = label
        return text

    def __getnewargs__(self) -> tuple[str, str]:  # type: ignore[override]
        return self.name, self.label


class TermFormatter:
    """Formats IRIs, prefixed names and N-Triples terms. Any other text is returned unchanged.

    labels: a table, or a function that reads the table for a list of IRIs. It is called only for the terms
        that are formatted.
    language: the preferred language of labels.
    """

    def __init__(
        self,
        prefixes: Mapping[str, str],
        labels: LabelTable | Callable[[list[str]], LabelTable] | None = None,
        language: str | None = None,
    ) -> None:
        validate_language(language)
        self.prefixes = prefixes
        self._labels = labels
        self._language = language
        self._graphs: Any = None
        self._label_by_term: dict[str, str | None] = {}

    @classmethod
    def from_graphs(cls, graphs: Any, language: str | None = None) -> Self:
        """Create a formatter for a GraphSet. A graph whose name has no label takes that of its root."""
        formatter = cls(graphs.prefixes, graphs.labels, language)
        formatter._graphs = graphs
        return formatter

    def __call__(self, value: Any) -> Any:
        """Format a table cell with `format_term`. A value that is not a string is returned unchanged."""
        return self.format_term(value) if isinstance(value, str) else value

    def load_labels(self, values: Iterable[Any]) -> None:
        """Look up the labels of the terms among `values` in one batch, which is faster than one by one."""
        if self._labels is None:
            return
        iri_by_term = {
            term: expand_iri(term, self.prefixes)
            for term in values
            if isinstance(term, str) and term not in self._label_by_term and not term.startswith(('"', "<<"))
        }
        if iris := list(iri_by_term.values()):
            table = self._labels(iris) if callable(self._labels) else self._labels
            labels = table.get_preferred(iris, self._language)
            self._label_by_term.update(zip(iri_by_term, labels, strict=True))
            self._load_root_labels(iri_by_term)

    def get_label(self, term: str | None) -> str | None:
        """Return the complete and unescaped label of `term`, for machine-readable output."""
        if term is None:
            return None
        if term not in self._label_by_term:
            self.load_labels([term])
        return self._label_by_term.get(term)

    def format_term(self, term: str) -> str:
        """Format `term` as a name that commands accept, followed by its quoted label."""
        return self._append_label(shorten(term, self.prefixes), term)

    def format_rows(self, rows: Iterable[Iterable[Any]]) -> list[tuple[Any, ...]]:
        """Apply `format_term` to each string in `rows`."""
        cells = list(map(tuple, rows))
        self.load_labels(value for row in cells for value in row)
        return [tuple(map(self, row)) for row in cells]

    def format_compact(self, term: str) -> str:
        """Format `term` with `abbreviate`, followed by its label."""
        return self._append_label(self.abbreviate(term), term)

    def format_inline(self, term: str) -> str:
        """Format `term` for a sentence: its label replaces its name, unless another term has that label."""
        text = self.format_compact(term)
        if not isinstance(text, LabelledTerm):
            return text
        needs_name = text.name != "[]" and self.get_label(term) in self._ambiguous_labels
        return str(text) if needs_name else quote_label(text.label)

    def abbreviate(self, term: str) -> str:
        """Abbreviate `term` as in Turtle. An IRI without a short prefix is reduced to its local name."""
        text = shorten(term, self.prefixes)
        if bare := _BARE_LITERAL.fullmatch(text):
            text = bare[1]
        if text == "rdf:type":
            return "a"
        is_long_iri = text.startswith("<") or text.find(":") > MAX_PREFIX_LENGTH
        if is_long_iri and not term.startswith(('"', "<<")) and (local := split_iri(term.strip("<>"))[1]):
            text = local
        is_cut_literal = text.startswith('"') and len(text) > MAX_TEXT_LENGTH
        return f'{_truncate(text.rpartition('"')[0])}"' if is_cut_literal else _truncate(text)

    def _append_label(self, name: str, term: str) -> str:
        label = self.get_label(term)
        if label is None:
            return name
        iri = expand_iri(term, self.prefixes)
        if _normalise_name(label) in map(_normalise_name, (unquote(split_iri(iri)[1]), name, iri)):
            return name
        return LabelledTerm(name, _truncate(escape_controls(" ".join(label.split()))))

    def _load_root_labels(self, terms: Iterable[str]) -> None:
        # A graph name has no angle brackets, so triples do not trigger the search for roots.
        names = [term for term in terms if self._label_by_term[term] is None and term in self._graph_names]
        if names:
            labels = self._graphs.graph_labels.get_preferred(names, self._language)
            self._label_by_term.update(zip(names, labels, strict=True))

    @cached_property
    def _graph_names(self) -> set[str]:
        return set() if self._graphs is None else set(self._graphs.names)

    @cached_property
    def _ambiguous_labels(self) -> set[str]:
        if self._labels is None or callable(self._labels):
            return set()
        texts = self._labels.table.filter(kind="preferred").unique(["iri", "text"])["text"]
        return set(texts.filter(texts.is_duplicated()))


def validate_language(language: str | None) -> None:
    """Raise UsageError unless `language` is None or has the syntax of a language tag."""
    if language is not None and not (isinstance(language, str) and _LANGUAGE_TAG.fullmatch(language)):
        raise UsageError(
            t"{Option('language')} must be a language tag, such as fr or pt-BR; got {language!r}."
        )


def quote_label(label: str) -> str:
    """Enclose `label` in single quotation marks, which distinguish it from a name and from a literal."""
    return f"\N{LEFT SINGLE QUOTATION MARK}{label}\N{RIGHT SINGLE QUOTATION MARK}"


def strip_label(text: str) -> str:
    """Return the name in a result of `TermFormatter.format_term`."""
    return text.name if isinstance(text, LabelledTerm) else text


def _normalise_name(text: str) -> str:
    return _WORD_SEPARATOR.sub("", text).casefold()


def _truncate(text: str) -> str:
    return text if len(text) <= MAX_TEXT_LENGTH else f"{text[: MAX_TEXT_LENGTH - 1]}…"
