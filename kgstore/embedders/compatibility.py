"""Applies a fitted model's selection to new graphs, and rejects graphs that are incompatible with it."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from kgstore.errors import UsageError, format_list
from kgstore.graphs.annotations import REIFIES, link_reifiers
from kgstore.graphs.exclusion import remove_excluded_quads
from kgstore.graphs.graphset import GraphSet
from kgstore.graphs.neighbourhoods import extract_subgraphs, find_typing_predicates
from kgstore.graphs.selection import TRAVERSAL_OPTIONS, Selection
from kgstore.graphs.statements import STATEMENT_PREDICATE
from kgstore.messages import Message, Option
from kgstore.rdf.vocabulary import TYPE
from kgstore.schema.hierarchy import Hierarchy, Statement

# Models saved by 0.1.0 lack this key. They used `plain_hops` traversal and treated triple terms as opaque.
_LINKS_REIFIERS = "links_reifiers"
# Models saved by 0.2.0 also lack this key. Their traversal did not attach an `rdf:Statement` to its subject.
ATTACHES_STATEMENTS = "attaches_statements"


def serialize_selection(selection: Selection) -> dict[str, Any]:
    """Return the options that a model stores: those that set a graph's content, not which graphs are read."""
    traversal = (
        {name: getattr(selection, name) for name in TRAVERSAL_OPTIONS} if _is_traversal(selection) else {}
    )
    query = {"graph_query": selection.graph_query} if selection.graph_query else {}
    return (
        traversal
        | query
        | {"exclude": sorted(selection.exclude), _LINKS_REIFIERS: True, ATTACHES_STATEMENTS: True}
    )


def get_traversal_options(recorded: Mapping[str, Any]) -> dict[str, Any]:
    """Return the traversal options that the model's `recorded` selection requires."""
    traversal = {name: recorded[name] for name in TRAVERSAL_OPTIONS if name in recorded}
    return traversal if _LINKS_REIFIERS in recorded else traversal | {"plain_hops": True}


def apply_model_selection(graphs: GraphSet, recorded: Mapping[str, Any]) -> GraphSet:
    """Return `graphs` as the `recorded` selection would have extracted them, with their reifiers linked.

    The model's value overrides an option that was left at its default, if `graphs` has the needed triples.
    """
    graphs = _narrow_to_selection(graphs, recorded)
    is_legacy = ATTACHES_STATEMENTS not in recorded and _is_traversal(graphs.selection)
    if is_legacy and graphs.terms.flag_iris([STATEMENT_PREDICATE]).any():
        graphs = extract_subgraphs(graphs, graphs.selection, with_statements=False)
    return link_reifiers(graphs) if _LINKS_REIFIERS in recorded else graphs


def _narrow_to_selection(graphs: GraphSet, recorded: Mapping[str, Any]) -> GraphSet:
    actual = graphs.selection
    traversal = get_traversal_options(recorded) if _is_traversal(actual) else {}
    narrowable_options = ["depth"]
    # `plain_hops` selects a subset of the triples, except that it follows the sub-properties of rdf:type.
    if traversal.get("plain_hops") and (actual.with_schema or set(find_typing_predicates(graphs)) <= {TYPE}):
        narrowable_options.append("plain_hops")
        if not graphs.terms.is_blank.any() and not graphs.terms.flag_iris([REIFIES]).any():
            del traversal["plain_hops"]
    exclude = {*actual.exclude, *recorded.get("exclude", ())}
    expected = replace(actual, **traversal, exclude=sorted(exclude))
    differing = [name for name in traversal if traversal[name] != getattr(actual, name)]
    if not differing and exclude == set(actual.exclude):
        return graphs
    is_explicit = any(getattr(actual, name) != getattr(Selection, name) for name in differing)
    lacks_triples = expected.hops > actual.hops or any(name not in narrowable_options for name in differing)
    if is_explicit or lacks_triples:
        raise UsageError(
            t"The model was fitted on graphs with {_format_options(expected, differing)}, "
            t"but these were selected with {_format_options(actual, differing)}. "
            t"Use the model's options, or fit a new model."
        )
    if _is_traversal(actual):
        return extract_subgraphs(graphs, expected)
    if not graphs.terms.flag_iris(exclude).any():
        return graphs.with_context(selection=expected)
    quads = remove_excluded_quads(graphs.quads().with_row_index("row"), exclude)
    return graphs.filter_triples(np.isin(np.arange(len(graphs.p)), quads["row"])).with_context(
        selection=expected
    )


def _format_options(selection: Selection, names: list[str]) -> Message:
    options = [Option(name, getattr(selection, name)) for name in names]
    # The CLI has no negated form of these flags, so a false one is shown as absent.
    return Message(" and ").join(
        t"no {Option(option.name, True)}" if option.value is False else option for option in options
    )


def check_entity_labels(graphs: GraphSet, fitted: str) -> None:
    if graphs.entity_labels not in (fitted, Selection.entity_labels):
        raise UsageError(
            t"The model labels individuals by their IRIs, so {Option('entity_labels', 'type')} "
            t"contradicts it. Omit that option, or fit a new model."
        )


def check_hierarchy(graphs: GraphSet, fitted: Hierarchy) -> None:
    if graphs.hierarchy is not fitted and (statements := _find_contradictions(fitted, graphs.hierarchy)):
        axioms = format_list([" ".join(map(graphs.short, statement)) for statement in statements])
        raise UsageError(
            f"The schema of these graphs contradicts the model's axioms: {axioms}. "
            "Fit a new model, or use the model's schema for the graphs."
        )


@lru_cache(4)  # graphs that are embedded one at a time share their hierarchy
def _find_contradictions(fitted: Hierarchy, actual: Hierarchy) -> list[Statement]:
    return fitted.find_contradictions(actual)


def _is_traversal(selection: Selection) -> bool:
    return selection.has_roots or selection.has_traversal_options
