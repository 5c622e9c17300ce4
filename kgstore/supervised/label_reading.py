"""Read graph labels from a table, from Python values or from a predicate of the KG."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from kgstore.errors import KgstoreError, UsageError, format_list, warn
from kgstore.graphs.graphset import GraphSet
from kgstore.io.files import PathLike
from kgstore.io.graph_tables import GraphTable
from kgstore.rdf.names import Resolver, expand_iri, is_absolute, shorten
from kgstore.rdf.ntriples import bracket, is_iri
from kgstore.sources.name_resolution import expand_name
from kgstore.sources.source import Source, get_backend


def read_graph_table(path: PathLike, resolver: Resolver, source: Source | None = None) -> GraphTable:
    """Read a table whose rows identify graphs by a name that `resolver` knows, or by an IRI."""

    def is_graph(cell: str) -> bool:
        iri = expand_name(get_backend(source), cell) if source else expand_iri(cell, resolver.prefixes)
        return bool(resolver.find_matches(cell)) or is_absolute(iri)

    try:
        return GraphTable.read(path, is_graph)
    except KgstoreError:
        # Labels come second, since a column of class labels or names may also match some graphs.
        with suppress(KgstoreError):
            return GraphTable.read(path, lambda cell: is_graph(cell) or bool(resolver.find_candidates(cell)))
        raise


def read_table_labels(
    table: GraphTable, column: str | None, graphs: GraphSet, source: Source | None
) -> dict[str, str]:
    """Return the labels by graph name, in table order. Skip rows with an empty label.

    The table may also label resources of `source` that are not among `graphs`.
    """
    rows = [
        (name, label) for name, label in zip(table.graphs, table.get_labels(column), strict=True) if label
    ]
    if not rows:
        name = table.format_columns([table.find_label_column(column)])
        raise KgstoreError(f"{table.origin} has no labels: {name} is empty in every row.")
    unselected = {
        name: expand_name(get_backend(source), name) if source else name
        for name, _ in rows
        if name not in graphs
    }
    if source and unselected:
        iris = [bracket(iri) for iri in unselected.values() if is_absolute(iri)]
        described = set(source.match(subjects=iris)["s"]) if iris else set()
        if unknown := [name for name, iri in unselected.items() if bracket(iri) not in described]:
            raise KgstoreError(
                f"{table.origin} has labels for resources that are not in the KG: {format_list(unknown)}."
            )
    if unselected:
        warn(f"Skipped labels of graphs that are not selected: {format_list(list(unselected), 3)}.")
    labels = defaultdict(set)
    for name, label in rows:
        if name not in unselected:
            labels[graphs.resolver.resolve(name)].add(label)
    if conflicting := [name for name, values in labels.items() if len(values) > 1]:
        raise KgstoreError(f"{table.origin} has conflicting labels for {format_list(conflicting)}.")
    return _shorten_iris({name: values.pop() for name, values in labels.items()}, graphs.prefixes)


def read_predicate_labels(source: Source, forward: Iterable[str], backward: Iterable[str]) -> dict[str, str]:
    """Map each IRI to its single value for the `forward` or the inverted `backward` predicates."""
    pairs = [source.match(predicates=[*map(bracket, forward)]).select(root="s", label="o")]
    if inverses := [*map(bracket, backward)]:
        pairs.append(source.match(predicates=inverses).select(root="o", label="s"))
    labels = defaultdict(set)
    for root, term in pl.concat(pairs).filter(is_iri(pl.col("root"))).sort("root").iter_rows():
        labels[root[1:-1]].add(_get_lexical_form(term) if term.startswith('"') else term)
    if conflicting := [root for root, values in labels.items() if len(values) > 1]:
        warn(f"Skipped resources with several labels: {format_list(conflicting, 3)}.")
    single = {root: values.pop() for root, values in labels.items() if len(values) == 1}
    return _shorten_iris(single, source.prefixes)


def select_labelled(graphs: GraphSet, labels: Mapping[str, str]) -> tuple[GraphSet, list[str]]:
    """Return the graphs that have a label, in the order of `labels`, and their labels."""
    selected = set(graphs.names)
    names = [name for name in labels if name in selected]
    if not names:
        raise KgstoreError("None of the selected graphs has a label.")
    if len(names) < len(graphs):
        warn(f"{len(graphs) - len(names):,} of the {len(graphs):,} graphs have no label and are skipped.")
    return graphs[names], [labels[name] for name in names]


def pair_with_labels(graphs: GraphSet, labels: Any) -> tuple[GraphSet, list[str]]:
    """Return the graphs and their labels as text. `labels` is as for `evaluate`.

    Graphs without a label are skipped, with a warning. The rest are sorted by name, so that folds do not
    depend on the input order.
    """
    if isinstance(labels, str | os.PathLike):
        by_graph = read_table_labels(read_graph_table(labels, graphs.resolver), None, graphs, None)
    else:
        graphs, texts = align_values(graphs, labels)
        by_graph = {name: text for name, text in zip(graphs.names, texts, strict=True) if text}
    return select_labelled(graphs, dict(sorted(by_graph.items())))


def align_values(graphs: GraphSet, values: Any) -> tuple[GraphSet, list[str]]:
    """Return the graphs that a sequence, mapping, Series or data frame covers, and its values as text."""
    if hasattr(values, "columns"):
        if len(values.columns) != 2:
            raise UsageError(
                f"A data frame of labels must have 2 columns (graph, label); got {len(values.columns)}."
            )
        return _align_by_name(graphs, zip(*(values[column] for column in values.columns), strict=True))
    # The index of a pandas Series determines whether it aligns by name or by position.
    if hasattr(values, "keys") and all(isinstance(key, str) for key in values.keys()):  # noqa: SIM118
        return _align_by_name(graphs, values.items())
    if isinstance(values, Mapping):
        raise UsageError("The keys of a label mapping must be graph names (str).")
    texts = [format_label(value) for value in values]
    if len(texts) != len(graphs):
        raise UsageError(
            f"Expected one label per graph; got {len(graphs):,} graphs but {len(texts):,} labels."
        )
    return graphs, texts


def _align_by_name(graphs: GraphSet, pairs: Iterable[tuple[str, Any]]) -> tuple[GraphSet, list[str]]:
    """Align `pairs` with `graphs`. A repeated graph counts once, or it would be in both train and test."""
    labels: dict[int, str] = {}
    for name, label in pairs:
        index = graphs.index(str(name))
        text = format_label(label)
        labels[index] = labels.get(index) or text
        if text and labels[index] != text:
            raise KgstoreError(f"Found conflicting labels for {name}: {labels[index]} and {text}.")
    return graphs[list(labels)], list(labels.values())


def format_label(label: Any) -> str:
    """Convert `label` to text: strings are unchanged, missing values become "", and 1.0 becomes "1"."""
    if isinstance(label, str):
        return str(label)
    if isinstance(label, float | np.floating) and float(label).is_integer():
        return str(int(label))
    return "" if str(label) in ("None", "nan", "<NA>", "NaT") else str(label)


def _get_lexical_form(literal: str) -> str:
    return str(json.loads(literal[: literal.rindex('"') + 1], strict=False))  # N-Triples escapes as JSON does


def _shorten_iris(labels: dict[str, str], prefixes: Mapping[str, str]) -> dict[str, str]:
    """Replace IRIs in `labels` with prefixed names, unless that makes two labels equal."""
    distinct = set(labels.values())
    short = {
        label: shorten(label, prefixes) if is_absolute(label.removeprefix("<").removesuffix(">")) else label
        for label in distinct
    }
    if len(set(short.values())) < len(distinct):
        return labels
    return {name: short[label] for name, label in labels.items()}
