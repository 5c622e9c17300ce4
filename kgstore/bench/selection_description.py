"""Describe a run's selection in words."""

from collections.abc import Mapping

from kgstore._utils.formatting import format_count
from kgstore.errors import format_list
from kgstore.graphs.selection import Selection
from kgstore.rdf.names import shorten

MAX_LISTED_PREDICATES = 3


def describe_selection(selection: Selection, prefixes: Mapping[str, str], *, has_source: bool) -> str:
    """Return a phrase that completes "One graph is", such as "one Recipe and all within 2 hops"."""
    if selection.has_roots:
        root = " or ".join(shorten(name, prefixes) for name in selection.root_classes) or "root"
        extent = (
            "that it reaches" if selection.depth == "all" else f"within {format_count(selection.hops, 'hop')}"
        )
        phrase = f"one {root} and all {extent}{', either way' if selection.incoming else ''}"
    elif selection.graph_query:
        phrase = "one ?graph of your query"
    else:
        phrase = "one named graph or file" if has_source else "one of those given in Python"
    excluded = [shorten(predicate, prefixes) for predicate in selection.exclude]
    return f"{phrase}, without {format_list(excluded, MAX_LISTED_PREDICATES)}" if excluded else phrase
