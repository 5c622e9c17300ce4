"""Converts the graph arguments that public functions accept to a GraphSet."""

from collections.abc import Iterable, Mapping
from typing import Any

from kgstore.errors import UsageError
from kgstore.messages import Function

from . import conversion
from .graphset import GraphSet


def to_graph_set(value: Any) -> GraphSet:
    """Convert a GraphSet, a list of them, rdflib graphs, PyG data or a data frame to a GraphSet."""
    if isinstance(value, GraphSet):
        return value
    if conversion.is_from_package(value, "rdflib"):
        return GraphSet.from_rdflib(value)
    if conversion.is_from_package(value, "polars") or conversion.is_from_package(value, "pandas"):
        return GraphSet.from_frame(value)
    items = value.values() if isinstance(value, Mapping) else value
    if isinstance(items, Iterable) and (items := list(items)):
        if all(isinstance(item, GraphSet) for item in items):
            return GraphSet.concat(items)
        if all(conversion.is_from_package(item, "rdflib") for item in items):
            return GraphSet.from_rdflib(value if isinstance(value, Mapping) else items)
        if all(conversion.is_from_package(item, "torch_geometric") for item in items):
            return GraphSet.from_pyg(items)
    raise UsageError(
        t"Expected a GraphSet, rdflib graphs or PyG data; got {type(value).__name__}. "
        t"For a file, store or endpoint, call {Function('open')} and then split() on its result."
    )
