"""Selection: the options that define which graphs to read from a source."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from os import PathLike, fspath
from os.path import exists
from typing import Any, ClassVar, Literal

from kgstore.errors import UsageError, format_suggestion
from kgstore.messages import Option

TRAVERSAL_OPTIONS = ("depth", "incoming", "with_schema", "plain_hops")


class _ExplicitDepth(int):
    """A `depth` keyword that equals the default. The type distinguishes it from an omitted keyword."""


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Without `root_class`, `roots`, `roots_query` or `graph_query`, each named graph is one graph.

    graphs: select the graphs whose IRI starts with this prefix.
    root_class: one graph for each instance of this class or of a subclass. A list means any of them.
    roots: one graph for each of these IRIs, or of those in this table file, in that order.
    roots_query: one graph for each value in the first column of the SELECT query in this file.
    graph_query: a SELECT query whose `?graph ?s ?p ?o` rows are the graphs, as a path or as text.
    depth: the maximum number of hops from the root, or "all". Blank nodes and annotations are included with
        their triple, and do not count as a hop.
    incoming: also follow incoming edges.
    with_schema: also follow `rdf:type` into the schema.
    plain_hops: count a hop for a blank node too, and treat annotations and sub-properties of `rdf:type` as
        ordinary triples.
    exclude: predicates to remove from the graphs and from their hierarchy.
    ontology: files with additional schema triples.
    entity_labels: label individuals by their "iri", or only by their "type".
    """

    __pydantic_config__: ClassVar[dict[str, Any]] = {"extra": "forbid"}

    graphs: str | None = None
    root_class: str | Sequence[str] | None = None
    roots: str | Sequence[str] | None = None
    roots_query: str | None = None
    graph_query: str | None = None
    depth: int | Literal["all"] = 2
    incoming: bool = False
    with_schema: bool = False
    plain_hops: bool = False
    exclude: Sequence[str] = ()
    ontology: Sequence[str] = ()
    entity_labels: Literal["iri", "type"] = "iri"

    def __post_init__(self) -> None:
        for name, normalize in _NORMALIZERS.items():
            object.__setattr__(self, name, normalize(name, getattr(self, name)))
        definitions = (self.root_class, self.roots, self.roots_query, self.graph_query)
        if sum(definition is not None for definition in definitions) > 1:
            raise UsageError(
                t"Specify only one of {Option('root_class')}, {Option('roots')}, {Option('roots_query')} "
                t"and {Option('graph_query')}."
            )
        if self.depth != "all" and not (isinstance(self.depth, int) and self.depth >= 1):
            raise UsageError(t"{Option('depth')} must be an integer >= 1, or all; got {self.depth}.")
        if self.entity_labels not in ("iri", "type"):
            raise UsageError(t"{Option('entity_labels')} must be iri or type; got {self.entity_labels}.")

    @property
    def root_classes(self) -> tuple[str, ...]:
        """The values of `root_class` as a tuple, which is empty if there are none."""
        return _to_strings("root_class", self.root_class)

    @property
    def has_roots(self) -> bool:
        return (self.root_class, self.roots, self.roots_query) != (None, None, None)

    @property
    def defines_graphs(self) -> bool:
        """Whether roots or a query define the graphs, instead of the source's named graphs."""
        return self.has_roots or self.graph_query is not None

    @property
    def hops(self) -> int:
        return 2**31 if self.depth == "all" else self.depth

    @property
    def has_traversal_options(self) -> bool:
        """Whether any traversal option differs from its default."""
        return any(getattr(self, name) != getattr(Selection, name) for name in TRAVERSAL_OPTIONS)

    def is_set(self, name: str) -> bool:
        """Return whether the field `name` differs from its default, or is an explicit `depth` keyword."""
        value = getattr(self, name)
        return value != getattr(Selection, name) or isinstance(value, _ExplicitDepth)

    def get_non_default_fields(self) -> dict[str, Any]:
        """Return the fields that differ from their defaults."""
        return {name: value for name, value in vars(self).items() if value != getattr(Selection, name)}

    def excluding(self, predicates: Iterable[str]) -> Selection:
        """Return a copy that also excludes `predicates`."""
        return replace(self, exclude=list(dict.fromkeys([*self.exclude, *predicates])))

    @classmethod
    def from_options(cls, selection: Selection | None, options: dict[str, Any]) -> Selection:
        """Return `selection`, or the default selection, with the fields in `options` replaced."""
        field_names = [entry.name for entry in fields(cls)]
        if not isinstance(selection, cls | None):
            raise UsageError(f"Pass the selection as keyword arguments, such as root_class={selection!r}.")
        for name in options.keys() - set(field_names):
            raise UsageError(t"Unknown selection option {name}.{format_suggestion(name, field_names)}")
        if options.get("depth") == cls.depth:
            options = options | {"depth": _ExplicitDepth(cls.depth)}
        return replace(selection or cls(), **options)


def is_query_text(graph_query: str) -> bool:
    """Return whether `graph_query` is the text of a query, and not a file path."""
    return "{" in graph_query and not exists(graph_query)  # noqa: PTH110 (Path raises on a long name)


def _to_string(name: str, value: Any) -> str | None:
    if value is None:
        return None
    if not isinstance(value, str | PathLike):
        raise UsageError(t"{Option(name)} must be a string or a path; got {type(value).__name__}.")
    return str(fspath(value))


def _to_strings(name: str, value: Any) -> tuple[str, ...]:
    if value is None:
        return ()
    is_list = isinstance(value, Iterable) and not isinstance(value, str) and not hasattr(value, "columns")
    items = tuple(value) if is_list else (value,)
    if not all(isinstance(item, str | PathLike) for item in items):
        raise UsageError(
            t"{Option(name)} must be a string or a path, or a list of them; got {type(value).__name__}."
        )
    return tuple(str(fspath(item)) for item in items)


def _to_path_or_iris(name: str, value: Any) -> str | tuple[str, ...] | None:
    is_iri = isinstance(value, str) and value.startswith(("http://", "https://", "urn:"))
    if isinstance(value, str | PathLike | None) and not is_iri:
        return _to_string(name, value)
    return _to_strings(name, value)


def _to_class_names(name: str, value: Any) -> str | tuple[str, ...] | None:
    """Normalise `root_class`. One class remains a string, so stored selections keep their hashes."""
    if value is None:
        return None
    class_names = tuple(dict.fromkeys(_to_strings(name, value)))
    if not class_names:
        raise UsageError(t"{Option(name)} must name at least one class; got an empty list.")
    return class_names[0] if len(class_names) == 1 else class_names


_NORMALIZERS = {
    "graphs": _to_string,
    "root_class": _to_class_names,
    "roots_query": _to_string,
    "graph_query": _to_string,
    "roots": _to_path_or_iris,
    "exclude": _to_strings,
    "ontology": _to_strings,
}
