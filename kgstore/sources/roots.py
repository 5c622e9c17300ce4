"""Resolves the root options of a selection to terms: class instances, query results or a list of names."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from kgstore.errors import KgstoreError, UsageError, format_list, warn
from kgstore.graphs import plain_names
from kgstore.graphs.selection import Selection
from kgstore.io.files import PathLike, read_text
from kgstore.io.graph_tables import GraphTable
from kgstore.messages import Option
from kgstore.rdf import scanner
from kgstore.rdf import vocabulary as v
from kgstore.rdf.names import Resolver, expand_iri, get_only_match, is_absolute, shorten
from kgstore.rdf.ntriples import bracket, unbracket
from kgstore.schema.hierarchy import Hierarchy
from kgstore.schema.labels import Labels

from .backend import Backend
from .name_resolution import expand_name
from .path_validation import check_is_path
from .schema.label_reader import LabelReader
from .schema.reader import CLASS_KINDS

BLANK_NODE_PREFIXES = ("_:", "<" + v.BLANK)
MAX_SUGGESTED_CLASSES = 12
_PLAIN_TYPE_NAMES = ("type", "Type", "a", "isa", "isA", "is_a", "instance_of", "instanceOf", "instance of")


def resolve_roots(
    backend: Backend, selection: Selection, hierarchy: Hierarchy, labels: LabelReader
) -> tuple[list[str], Selection]:
    """Return the terms of the roots, in the order of their graphs, and `selection` for recording.

    In that selection, a class that was named by its label is an IRI, since labels can change.
    """
    if selection.roots is not None:
        roots = _resolve_listed_roots(backend, selection.roots, labels)
    elif selection.roots_query is not None:
        roots = sort_by_name(_resolve_query_roots(backend, selection.roots_query))
    else:
        instances = dict(
            _find_instances_by_name(backend, name, hierarchy, labels) for name in selection.root_classes
        )
        roots = sort_by_name(_merge_class_roots(backend, instances))
        if instances.keys() != set(selection.root_classes):
            names = list(instances)
            selection = replace(selection, root_class=names if len(names) > 1 else names[0])
    return filter_by_prefix(backend, roots, selection.graphs), selection


def find_instances(backend: Backend, class_iri: str, hierarchy: Hierarchy) -> list[str]:
    """Return the terms whose type is `class_iri`, a subclass or an equivalent class."""
    classes = [bracket(iri) for iri in backend.schema.find_subclasses(class_iri, hierarchy)]
    typings = backend.match(predicates=[*map(bracket, hierarchy.typing_predicates)], objects=classes)
    return typings["s"].unique().to_list()


def run_roots_query(backend: Backend, query: str, origin: str) -> list[str]:
    """Return the distinct terms in the first result column. Error messages call the query `origin`."""
    rows = backend.query(query, origin=origin)
    terms = rows.to_series().drop_nulls().unique().to_list() if rows.width else []
    if "ask" in rows.columns or any(term.startswith(('"', "<<")) for term in terms):
        raise UsageError(f"The first column of {origin} must contain IRIs, not literals.")
    return terms


def sort_by_name(terms: Sequence[str]) -> list[str]:
    """Sort terms by their IRI without the angle brackets."""
    return sorted(terms, key=lambda term: term.strip("<>"))


def filter_by_prefix(backend: Backend, terms: list[str], prefix: str | None) -> list[str]:
    """Return the terms whose plain name, or else whose IRI, starts with `prefix` (the `graphs` option)."""
    if prefix is None:
        return terms
    for iri in (expand_iri(prefix, plain_names.PREFIXES), plain_names.to_plain_iri(prefix)):
        matches = [term for term in terms if term.startswith("<" + iri)]
        if matches and iri.startswith(plain_names.NAMESPACE):
            return matches
    iri = expand_iri(prefix, backend.prefixes)
    matches = [term for term in terms if term.startswith((f"<{iri}", f"<file:{iri}"))]
    if not matches:
        examples = format_list([term.strip("<>") for term in terms], 3)
        raise KgstoreError(f"No graph's IRI starts with {prefix}. Available: {examples}.")
    return matches


def describe_largest_classes(backend: Backend) -> str:
    """Return a sentence that suggests values for `root_class`."""
    direct_counts = backend.class_counts()
    classes = [iri for iri in direct_counts if not iri.startswith(v.BUILT_IN)]
    classes = sorted(classes, key=lambda iri: (-direct_counts[iri], iri))[:MAX_SUGGESTED_CLASSES]
    total_counts = backend.schema.count_instances_by_class(classes, backend.hierarchy)
    classes.sort(key=lambda iri: -total_counts[iri])
    names = ", ".join(f"{shorten(iri, backend.prefixes)} ({total_counts[iri]:,})" for iri in classes)
    return f"Its largest classes: {names}." if classes else "It has no typed individuals."


def _resolve_listed_roots(backend: Backend, names: str | Sequence[str], labels: LabelReader) -> list[str]:
    """Resolve `names`: a sequence of names, the path of a table of them, or one plain name."""
    if isinstance(names, str):
        if backend.has_plain_names and is_absolute(expand_name(backend, names)):
            names = [names]
        else:
            names = _read_roots_table(backend, check_is_path(names), labels)
    iris = [expand_name(backend, name) for name in names]
    if not iris:
        raise KgstoreError("The list of roots is empty.")
    if texts := [iri for iri in iris if not is_absolute(iri)]:
        iri_by_text = _resolve_root_labels(texts, labels.search_labels(texts))
        iris = [iri_by_text.get(iri, iri) for iri in iris]
    iris = list(dict.fromkeys(iris))
    if unresolved := [iri for iri in iris if not is_absolute(iri)]:
        if backend.has_plain_names:
            raise KgstoreError(
                f"The source has no triples about {format_list(unresolved)}. Check the spelling."
            )
        raise UsageError(f"Roots must be IRIs, prefixed names or labels; got {format_list(unresolved)}.")
    return [bracket(iri) for iri in iris]


def _read_roots_table(backend: Backend, path: PathLike, labels: LabelReader) -> list[str]:
    """Return the names in a table of roots. Labels identify its column only if no IRI does."""
    cells: set[str] = set()

    def is_iri(cell: str) -> bool:
        cells.add(cell)
        return is_absolute(expand_name(backend, cell))

    try:
        return GraphTable.read(path, is_iri).graphs
    except KgstoreError:
        if not cells or any(map(is_iri, list(cells))):
            raise
        matches = labels.search_labels(sorted(cells))
        if not any(map(matches.find_iris, cells)):
            raise
        return GraphTable.read(path, lambda cell: bool(matches.find_iris(cell))).graphs


def _resolve_root_labels(texts: Sequence[str], labels: Labels) -> dict[str, str]:
    """Return the IRI for each of `texts` that is a label. Raise if it is the label of several."""
    matches = {text: labels.find_iris(text) for text in texts}
    return {text: get_only_match(text, iris, "root") for text, iris in matches.items() if iris}


def _resolve_query_roots(backend: Backend, path: str) -> list[str]:
    query = read_text(check_is_path(path))
    if (form := scanner.find_form(query)[0]) in ("CONSTRUCT", "DESCRIBE"):
        raise UsageError(
            t"{path} is a {form} query, which returns triples and not roots. To define the graphs by a "
            t"query, write it as SELECT ?graph ?s ?p ?o and pass it as {Option('graph_query')}."
        )
    roots = run_roots_query(backend, query, path)
    if not roots:
        raise KgstoreError(f"The query in {path} selects no roots.")
    backend.check_query_roots(roots, path)
    return roots


def _merge_class_roots(backend: Backend, instances: Mapping[str, list[str]]) -> list[str]:
    """Return the union of the `instances` of each class name, without anonymous classes."""
    class_names = list(instances)
    roots = set[str]().union(*instances.values())
    if not roots:
        raise KgstoreError(
            f"The class {' or '.join(class_names)} has no instances. {describe_largest_classes(backend)}"
        )
    if any(root.startswith(BLANK_NODE_PREFIXES) for root in roots):
        classes = backend.match(predicates=[bracket(v.TYPE)], objects=CLASS_KINDS)["s"]
        roots -= {term for term in classes if term.startswith(BLANK_NODE_PREFIXES)}
    if not roots:
        raise KgstoreError(
            t"The instances of {format_list(class_names)} are all anonymous classes, which belong to the "
            t"graphs "
            t"that reference them. To use them as roots, pass {Option('roots_query')} or "
            t"{Option('graph_query')}."
        )
    if unused := [name for name in class_names if roots.isdisjoint(instances[name])]:
        warn(t"{Option('root_class')} selects no instance of {format_list(unused)}. Using the other classes.")
    return list(roots)


def _find_instances_by_name(
    backend: Backend, name: str, hierarchy: Hierarchy, labels: LabelReader
) -> tuple[str, list[str]]:
    """Return `name`, or the IRI of its class if it is a label, and the instances of that class."""
    if instances := _find_plain_instances(backend, name, hierarchy):
        return name, instances
    iri = expand_iri(name, backend.prefixes)
    # Trying an absolute IRI first avoids listing the classes of a large source.
    if is_absolute(iri) and (instances := find_instances(backend, iri, hierarchy)):
        return name, instances
    if iri not in hierarchy.classes:
        classes = {*hierarchy.classes, *backend.schema.find_instantiated_classes(hierarchy.typing_predicates)}
        resolver = labels.create_resolver(classes, backend.prefixes, "class")
        iri = resolver.resolve(name)
        name = name if resolver.find_matches(name) else iri
    return name, find_instances(backend, iri, hierarchy)


def _find_plain_instances(backend: Backend, name: str, hierarchy: Hierarchy) -> list[str]:
    """In a table without `rdf:type`, return the subjects that a predicate such as `type` links to `name`."""
    if not backend.has_plain_names or backend.class_counts():
        return []
    predicates = [
        iri for iri in map(plain_names.to_plain_iri, _PLAIN_TYPE_NAMES) if not hierarchy.parents(iri)
    ]
    typings = backend.match(predicates=[*map(bracket, predicates)]).select("s", o=unbracket(pl.col("o")))
    if typings.is_empty():
        return []
    iri = Resolver({*typings["o"], *hierarchy.classes}, backend.prefixes, "class").resolve(name)
    subclasses = hierarchy.without_broader.descendants(iri)
    return typings.filter(pl.col("o").is_in(subclasses))["s"].unique().to_list()
