"""Resolves the `graphs` and `technique` arguments, and applies a fitted model's selection options."""

import os
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

from kgstore._utils.progress import ProgressCallback
from kgstore.embedders.base import Embedder
from kgstore.embedders.compatibility import get_traversal_options
from kgstore.embedders.registry import embedder
from kgstore.errors import UsageError, format_list, warn
from kgstore.graphs.conversion import is_frame
from kgstore.graphs.graphset import GraphSet
from kgstore.graphs.inputs import to_graph_set
from kgstore.graphs.selection import TRAVERSAL_OPTIONS, Selection
from kgstore.messages import Option
from kgstore.rdf import sparql
from kgstore.rdf.names import Resolver, shorten
from kgstore.sources.api import open
from kgstore.sources.name_resolution import resolve_predicate
from kgstore.sources.plan import Plan
from kgstore.sources.planner import create_plan, read_batch
from kgstore.sources.source import Source, get_backend

_CONFLICT_HINT = "Omit that option, or fit a new model."


def resolve_inputs(
    graphs: Any, technique: str | Embedder, keywords: Mapping[str, Any]
) -> tuple[GraphSet, Embedder]:
    """Return the graphs and the embedder. With a source, some `keywords` are selection options."""
    if not is_source(graphs, keywords):
        return to_graph_set(graphs), resolve_embedder(technique, keywords)
    options, parameters = split_keywords(keywords)
    model = resolve_embedder(technique, parameters)
    return split_for_model(model, open_source(graphs), options), model


def is_source(graphs: Any, keywords: Mapping[str, Any]) -> bool:
    """Return whether `graphs` must still be split. A data frame must if `keywords` has a selection option."""
    if isinstance(graphs, Source | str | os.PathLike):
        return True
    return is_frame(graphs) and bool(split_keywords(keywords)[0])


def as_single_graph(graph: Any) -> GraphSet:
    """Convert `graph` as `as_graphs` does, and require exactly one graph."""
    graphs = to_graph_set(graph)
    if len(graphs) != 1:
        raise UsageError(
            f"Expected one graph, got {len(graphs):,}. Select one, as in graphs[0] or graphs[IRI]."
        )
    return graphs


def open_source(source: Any, progress: ProgressCallback | None = None) -> Source:
    return source if isinstance(source, Source) else open(source, progress=progress)


def list_input_paths(source: Any, keywords: Mapping[str, Any]) -> list[Any]:
    """Return the paths that `source` and its selection options may read, for `check_outputs`."""
    selection = Selection.from_options(None, split_keywords(keywords)[0])
    location = source.location if isinstance(source, Source) else source
    inputs = [location, selection.roots, *selection.ontology, selection.roots_query, selection.graph_query]
    return [path for path in inputs if isinstance(path, str | os.PathLike)]


def split_keywords(keywords: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Split `keywords` into the fields of a `Selection` and the technique's parameters."""
    options = {field.name: keywords[field.name] for field in fields(Selection) if field.name in keywords}
    return options, {name: value for name, value in keywords.items() if name not in options}


def resolve_embedder(technique: str | Embedder, parameters: Mapping[str, Any]) -> Embedder:
    """Return the embedder with `parameters`. If `technique` is fitted, they must equal its parameters."""
    if isinstance(technique, Embedder) and not parameters:
        return technique
    requested = embedder(technique, **parameters)
    if isinstance(technique, str) or not technique.is_fitted:
        return requested
    for name in technique.get_params() | requested.get_params():
        fitted_value = getattr(technique, name)
        requested_value = getattr(requested, name)
        if requested_value != fitted_value:
            raise UsageError(
                f"The model was fitted with {name} {fitted_value}, not {requested_value}. {_CONFLICT_HINT}"
            )
    return technique


def split_for_model(model: Embedder, source: Source, options: Mapping[str, Any]) -> GraphSet:
    """Read the graphs that `options` select. A fitted `model` supplies the traversal options."""
    backend = get_backend(source)

    def read_graphs() -> GraphSet:
        plan = plan_for_model(model, source, options)
        return read_batch(backend, plan, plan.terms)

    return backend.read_consistently(read_graphs)


def plan_for_model(model: Embedder, source: Source, options: Mapping[str, Any]) -> Plan:
    """Create the plan for reading the graphs of `split_for_model` in batches."""
    backend = get_backend(source)
    selection = Selection.from_options(None, dict(options))
    if not model.is_fitted:
        return create_plan(backend, selection)
    check_selection_options(model, source, options)
    recorded = model.selection_
    exclude = list(recorded.get("exclude", ()))
    model_exclusions = Resolver(exclude, source.prefixes, "predicate")  # `source` may lack these predicates
    exclude += [
        resolve_predicate(backend, name, backend.read_ontologies(selection.ontology))
        for name in selection.exclude
        if not model_exclusions.find_matches(name)
    ]
    recorded_traversal = get_traversal_options(recorded)
    selection = replace(selection, exclude=exclude, entity_labels=model.entity_labels_)
    if "graph_query" in recorded and not selection.defines_graphs and not backend.has_persisted_split():
        # The model file is untrusted, so its query must not make a server call another with SERVICE.
        sparql.check(recorded["graph_query"], "The model's graph query", update=False)
        selection = replace(selection, graph_query=recorded["graph_query"])
    # Graphs without roots are not traversed, and a persisted split supplies its own traversal options.
    traversal_options = (
        recorded_traversal
        if selection.has_roots
        else {name: getattr(Selection, name) for name in recorded_traversal}
    )
    plan = create_plan(backend, replace(selection, **traversal_options), resolve_exclude=False)
    resolved_selection = plan.context["selection"]
    if (
        replace(Selection(**recorded_traversal), plain_hops=False).has_traversal_options
        and not resolved_selection.has_roots
    ):
        warn("These graphs are embedded whole, but the model's training graphs were extracted from roots.")
    extra_exclusions = sorted(set(resolved_selection.exclude) - set(exclude)) if "exclude" in recorded else []
    if extra_exclusions:
        names = [shorten(iri, plan.context["prefixes"]) for iri in extra_exclusions]
        raise UsageError(
            t"The graphs of {source.location} were split without {format_list(names)}, "
            t"which the model's training graphs had. Split them again, fit a new model, or confirm that with "
            t"{Option('exclude')}."
        )
    return plan


def check_selection_options(model: Embedder, source: Source, options: Mapping[str, Any]) -> None:
    """Raise UsageError if `options` contradict those that a fitted `model` recorded, which may not be all."""
    if not model.is_fitted:
        return
    recorded = get_traversal_options(model.selection_) | {"entity_labels": model.entity_labels_}
    for name in (*TRAVERSAL_OPTIONS, "entity_labels"):
        if name in options and name in recorded and options[name] != recorded[name]:
            fitted_description = (
                t"without it" if recorded[name] is False else t"with {Option(name, recorded[name])}"
            )
            raise UsageError(
                t"{Option(name, options[name])} contradicts the model, which was fitted "
                t"{fitted_description}. {_CONFLICT_HINT}"
            )
