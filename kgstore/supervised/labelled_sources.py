"""`labelled_graphs`: read graphs and labels from a source, and remove label leakage from the graphs."""

import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from kgstore.errors import KgstoreError, UsageError, format_list, warn
from kgstore.graphs.graphset import GraphSet
from kgstore.graphs.selection import Selection
from kgstore.io.files import PathLike
from kgstore.messages import Function, Option
from kgstore.schema.hierarchy import Hierarchy
from kgstore.sources.api import open
from kgstore.sources.name_resolution import resolve_predicate
from kgstore.sources.planner import read_graphs
from kgstore.sources.source import Source, get_backend

from .label_groups import GroupedLabels, compute_group_indices, read_table_groups
from .label_reading import read_graph_table, read_predicate_labels, read_table_labels, select_labelled
from .leakage.detection import build_leak_error, find_leaks, resolve_features


def labelled_graphs(
    source: Any,
    selection: Selection | None = None,
    /,
    *,
    table: PathLike | None = None,
    column: str | None = None,
    predicate: str | None = None,
    features: Sequence[str] | str = (),
    regression: bool | None = None,
    **options: Any,
) -> tuple[GraphSet, list[str]]:
    """Return the graphs that have a label, in table order, and their labels.

    A predicate that evidently restates the labels is removed, with a warning. Other leakage raises an error.

    source: a source, or anything that `kgstore.open` accepts.
    selection: the graphs to read; its fields can be passed as keywords. By default, the labelled IRIs are
        the roots.
    table: a file of graphs and their labels.
    column: the name of the label column, if the table has several candidates.
    predicate: take the labels from this predicate of the KG. It is removed before splitting, with its
        equivalents, sub-properties and inverses.
    features: predicates that are valid features, even if they determine the label.
    regression: as for `evaluate`. Regression targets have a separate leakage check.
    """
    if (table is None) == (predicate is None):
        raise UsageError(t"Specify exactly one of {Option('table')} and {Option('predicate')}.")
    if not isinstance(table, str | os.PathLike | None):
        raise UsageError(
            t"{Option('table')} must be a file path; got {type(table).__name__}. "
            t"Pass in-memory labels to {Function('evaluate')}."
        )
    source = source if isinstance(source, Source) else open(source)
    backend = get_backend(source)
    resolved = Selection.from_options(selection, options)

    def read_labelled() -> tuple[GraphSet, list[str]]:
        if table is None:
            graphs, labels = _read_by_predicate(source, resolved, resolve_predicate(backend, str(predicate)))
        else:
            graphs, labels = _read_by_table(source, resolved, table, column)
        return _remove_leaks(source, graphs, labels, features, regression), labels

    return backend.read_consistently(read_labelled)


def _read_by_table(
    source: Source, selection: Selection, path: PathLike, column: str | None
) -> tuple[GraphSet, list[str]]:
    if not selection.defines_graphs:
        named_graphs = get_backend(source).label_reader.create_resolver(
            source.graph_names(), source.prefixes, "graph"
        )
        table_names = read_graph_table(path, named_graphs, source).graphs
        if not any(map(named_graphs.find_candidates, table_names)):
            selection = replace(selection, roots=table_names)
    graphs = source.split(selection)
    table = read_graph_table(path, graphs.resolver, source)
    labelled, labels = select_labelled(graphs, read_table_labels(table, column, graphs, source))
    groups = read_table_groups(table, column, graphs)
    return labelled, GroupedLabels(labels, groups) if groups else labels


def _read_by_predicate(source: Source, selection: Selection, predicate: str) -> tuple[GraphSet, list[str]]:
    backend = get_backend(source)
    ontologies = backend.read_ontologies(selection.ontology)
    forward, backward = _find_entailing(predicate, backend.schema.get_hierarchy_with(ontologies))
    labels = read_predicate_labels(source, forward, backward - forward)
    if not labels:
        raise KgstoreError(f"No resource in {source.location} has exactly one value for {predicate}.")
    # Never reuse a persisted split: it may contain triples that were reached through the label predicate.
    if not selection.defines_graphs:
        selection = replace(selection, roots=list(labels))
    exclude = [resolve_predicate(backend, name, ontologies) for name in selection.exclude]
    exclude += sorted(forward | backward)
    return select_labelled(
        read_graphs(backend, replace(selection, exclude=exclude), resolve_exclude=False), labels
    )


def _remove_leaks(
    source: Source,
    graphs: GraphSet,
    labels: list[str],
    features: Collection[str] | str,
    regression: bool | None,
) -> GraphSet:
    """Remove leaking predicates, and split again each time to drop the triples reached through them."""
    ignored = resolve_features(graphs, features)
    groups = compute_group_indices(graphs, graphs, labels, None)
    while leaks := find_leaks(graphs, labels, ignored, regression, groups):
        selection = graphs.selection
        leaking = [
            leak.predicate for leak in leaks if leak.is_removable and leak.predicate not in selection.exclude
        ]
        if not leaking:
            raise build_leak_error(leaks, graphs)
        entailing = {
            iri for leak in leaking for group in _find_entailing(leak, graphs.hierarchy) for iri in group
        }
        removed = sorted(entailing - ignored - set(selection.exclude))
        try:
            narrowed = replace(selection, exclude=[*selection.exclude, *removed])
            cleaned = read_graphs(get_backend(source), narrowed, resolve_exclude=False)[graphs.names]
        except KgstoreError as error:
            raise KgstoreError(
                t"{build_leak_error(leaks, graphs)} Automatic removal failed: {error}"
            ) from error
        occurring = graphs.terms.get_ids(removed) >= 0
        names = [graphs.short(iri) for iri, occurs in zip(removed, occurring, strict=True) if occurs]
        warn(
            t"Removed predicates that leak the labels: {format_list(names, 10)}. "
            t"To keep a valid feature, pass {Option('features', graphs.short(leaking[0]))}."
        )
        graphs = cleaned
    return graphs


def _find_entailing(predicate: str, hierarchy: Hierarchy) -> tuple[set[str], set[str]]:
    """Return the predicates that entail `predicate`, and those whose inverse entails it."""
    entailing: tuple[set[str], set[str]] = (set(), set())
    pending = [(predicate, False)]
    while pending:
        term, is_inverse = pending.pop()
        unvisited = set(hierarchy.descendants(term)) - entailing[is_inverse]
        entailing[is_inverse].update(unvisited)
        pending += [
            (inverse, not is_inverse) for name in unvisited for inverse in hierarchy.get_inverses(name)
        ]
    return entailing
