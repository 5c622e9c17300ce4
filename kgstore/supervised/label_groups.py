"""Read the user-declared groups of labelled graphs, such as the patients of one study."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from kgstore._utils.arrays import Ints
from kgstore.errors import KgstoreError, UsageError, warn
from kgstore.graphs.graphset import GraphSet
from kgstore.io.graph_tables import GraphTable, find_group_column
from kgstore.messages import Option

from .label_reading import align_values, format_label, read_graph_table

GROUP_COLUMN = "group"


class GroupedLabels(list[str]):
    """A list of labels that carries its table's `groups`, by graph name, to `evaluate`."""

    def __init__(self, labels: Iterable[str], groups: Mapping[str, str]) -> None:
        super().__init__(labels)
        self.groups = groups


def read_table_groups(table: GraphTable, column: str | None, graphs: GraphSet) -> dict[str, str]:
    """Return the group of each graph; empty if the table has no group column, or if that holds the labels.

    column: the name of the label column, if the user specified one.
    """
    index = find_group_column(table.header, table.origin)
    if index is None and (candidates := table.find_group_candidates(column)):
        warn(
            f"Unused columns of {table.origin}: {table.format_columns(candidates)}. "
            f"If one identifies related graphs, which must stay in one fold, name it {GROUP_COLUMN}."
        )
    if index is None or table.get_cells(index) == table.get_labels(column):
        return {}
    return _map_groups(zip(table.graphs, table.get_cells(index), strict=True), graphs)


def drop_group_column(labels: Any) -> Any:
    """Return `labels` without the group column if it is a data frame, and otherwise unchanged."""
    if (group_name := _find_frame_group(labels)) is None:
        return labels
    return labels[[name for name in labels.columns if name != group_name]]


def compute_group_indices(
    input_graphs: GraphSet, labelled: GraphSet, labels: Any, groups: Any
) -> Ints | None:
    """Return the group index of each graph of `labelled`; None if no two graphs share a group.

    input_graphs: the graphs in the order of `labels` and `groups`, which are as for `evaluate`.
    """
    if groups is None:
        by_graph = extract_label_groups(labels, input_graphs)
    elif isinstance(groups, str | os.PathLike):
        table = read_graph_table(groups, input_graphs.resolver)
        if (index := find_group_column(table.header, table.origin)) is None:
            raise UsageError(
                t"{table.origin} has no column {GROUP_COLUMN}, which {Option('groups')} requires."
            )
        by_graph = _map_groups(zip(table.graphs, table.get_cells(index), strict=True), input_graphs)
    else:
        grouped, texts = align_values(input_graphs, groups)
        by_graph = _map_groups(zip(grouped.names, texts, strict=True), input_graphs)
    keys = [f"group {by_graph[name]}" if name in by_graph else f"graph {name}" for name in labelled.names]
    distinct, indices = np.unique(keys, return_inverse=True)
    return indices if len(distinct) < len(keys) else None


def extract_label_groups(labels: Any, graphs: GraphSet) -> dict[str, str]:
    """Return the groups that `labels` contains, by graph name."""
    if isinstance(labels, GroupedLabels):
        return dict(labels.groups)
    if isinstance(labels, str | os.PathLike):
        return read_table_groups(read_graph_table(labels, graphs.resolver), None, graphs)
    if (group_name := _find_frame_group(labels)) is not None:
        names = labels[drop_group_column(labels).columns[0]]
        return _map_groups(zip(map(str, names), map(format_label, labels[group_name]), strict=True), graphs)
    return {}


def _find_frame_group(labels: Any) -> Any:
    """Return the name of the group column if `labels` is a data frame that has one beside its labels."""
    names = list(getattr(labels, "columns", ()))
    index = find_group_column(names, "the data frame") if len(names) > 2 else None
    return None if index is None else names[index]


def _map_groups(memberships: Iterable[tuple[str, str]], graphs: GraphSet) -> dict[str, str]:
    groups: dict[str, str] = {}
    for name, group in memberships:
        if not group or name not in graphs:
            continue
        first_group = groups.setdefault(graphs.resolver.resolve(name), group)
        if first_group != group:
            raise KgstoreError(f"{name} is assigned to two groups: {first_group} and {group}.")
    return groups
