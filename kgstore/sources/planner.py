"""Resolves a selection against a source, once, into a `Plan`, and reads graphs from it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from kgstore.errors import UsageError, format_list, warn
from kgstore.graphs.exclusion import remove_excluded_quads
from kgstore.graphs.graphset import GraphSet
from kgstore.graphs.neighbourhoods import NeighbourhoodExtractor
from kgstore.graphs.plain_names import find_plain_prefixes
from kgstore.graphs.selection import TRAVERSAL_OPTIONS, Selection
from kgstore.graphs.terms import Terms
from kgstore.graphs.traversal import Traversal
from kgstore.messages import Message, Option
from kgstore.rdf.names import expand_iri, is_absolute
from kgstore.rdf.ntriples import SPO
from kgstore.schema.hierarchy import Hierarchy

from .backend import Backend
from .coverage import warn_of_default_graph
from .graph_query import read_graph_query, run_graph_query
from .name_resolution import get_hierarchy_predicates, resolve_predicate
from .persisted_labels import PERSISTED_LABEL
from .persisted_split import RECORD, SCHEMA, PersistedSplit, check_can_exclude
from .plan import Plan, Rows
from .root_validation import check_roots, warn_of_linked_blank_roots
from .roots import describe_largest_classes, filter_by_prefix, resolve_roots, sort_by_name
from .schema.label_reader import LabelReader
from .schema.selected_schema import SelectedSchema
from .terms import count_iris


def create_plan(backend: Backend, selection: Selection, *, resolve_exclude: bool = True) -> Plan:
    """Resolve `selection` for reading in batches. If a blank node names a graph, all graphs are read now.

    resolve_exclude: False if `selection.exclude` already contains IRIs, which then need not occur.
    """

    def resolve_plan() -> Plan:
        plan = _resolve_selection(backend, selection, resolve_exclude)
        return Plan.from_graphs(_read_all_graphs(backend, plan)) if plan.has_blank_names else plan

    return backend.plan_consistently(resolve_plan)


def read_batch(backend: Backend, plan: Plan, terms: list[str]) -> GraphSet:
    """Read the graphs of a slice of `plan.terms`. The last slice also verifies the plan."""
    graphs = plan.read(terms)
    if terms[-1:] == plan.terms[-1:]:
        plan.verify()
    backend.warn_of_repairs()
    return graphs


def read_graphs(backend: Backend, selection: Selection, *, resolve_exclude: bool = True) -> GraphSet:
    """Read all graphs of `selection`. The arguments are as for `create_plan`."""
    return backend.read_consistently(
        lambda: _read_all_graphs(backend, _resolve_selection(backend, selection, resolve_exclude))
    )


def read_as_one_graph(backend: Backend, selection: Selection) -> GraphSet:
    """Read all triples as one graph. Excluded predicates need not occur."""
    _reject_traversal_options(backend, selection)
    triples = backend.match().filter(~pl.col("p").is_in([RECORD, PERSISTED_LABEL]))
    ontology = backend.read_ontologies(selection.ontology)
    used_predicates = count_iris(pl.concat([triples["p"], ontology["p"]]))
    known_predicates = {*used_predicates, *get_hierarchy_predicates(backend.hierarchy)}
    resolver = LabelReader(backend.schema, [ontology]).create_resolver(
        known_predicates, backend.prefixes, "predicate"
    )
    excluded = [iri for name in selection.exclude for iri in resolver.find_candidates(name)]
    excluded += filter(is_absolute, (expand_iri(name, backend.prefixes) for name in selection.exclude))
    selection = replace(selection, exclude=()).excluding(excluded)
    hierarchy = SelectedSchema(backend.schema, selection, ontology).hierarchy
    remaining = remove_excluded_quads(triples.with_columns(g=pl.lit("")), selection.exclude).drop("g")
    context = _create_context(backend, selection, hierarchy)
    graphs = GraphSet.from_tables([backend.location], [remaining], **context)
    return LabelReader(backend.schema, [ontology], selection.exclude).add_labels(graphs)


def _resolve_selection(backend: Backend, selection: Selection, resolve_exclude: bool) -> Plan:
    ontology = backend.read_ontologies(selection.ontology)
    if resolve_exclude:
        excluded = [resolve_predicate(backend, name, ontology) for name in selection.exclude]
        selection = replace(selection, exclude=excluded)
    if selection.has_roots:
        return _plan_traversal(backend, selection, ontology)
    if selection.graph_query is not None:
        return _plan_graph_query(backend, selection, ontology)
    terms, split = _select_named_graphs(backend, selection)
    if split:
        return _plan_persisted_graphs(backend, selection, ontology, terms, split)
    return _plan_named_graphs(backend, selection, ontology, terms)


def _plan_traversal(backend: Backend, selection: Selection, ontology: pl.DataFrame) -> Plan:
    effective_selection = selection.excluding(backend.get_excluded_predicates())
    schema = SelectedSchema(backend.schema, effective_selection, ontology)
    # Exclusion does not affect name resolution: an excluded `rdfs:label` still names a class or a root.
    all_roots, effective_selection = resolve_roots(
        backend, effective_selection, schema.root_hierarchy, LabelReader(backend.schema, [ontology])
    )
    context = _create_context(backend, effective_selection, schema.hierarchy)
    traversal = Traversal.from_selection(selection, schema.typing_predicates)
    # A file returns the same term table for every batch, so its index is cached while that table lives.
    walkers: WeakKeyDictionary[Terms, NeighbourhoodExtractor] = WeakKeyDictionary()

    def read_rows(roots: list[str]) -> Rows:
        names = [root.strip("<>") for root in roots]
        terms, columns = backend.read_neighbourhood(roots, traversal)
        if (walker := walkers.get(terms)) is None:
            walker = NeighbourhoodExtractor(terms, columns, traversal)
            walkers[terms] = walker
        root_ids = terms.find(roots)
        check_roots(backend, names, walker.has_triples(root_ids), traversal.exclude)
        graph, rows = walker.collect_triples(np.arange(len(roots)), root_ids, names)
        if not traversal.plain_hops:
            warn_of_linked_blank_roots(roots, root_ids, graph, columns[0][rows])
        return terms, [graph, *(column[rows] for column in columns)]

    labels = LabelReader(backend.schema, [ontology], effective_selection.exclude)
    return Plan(all_roots, context, read_rows, labels, schema)


def _plan_graph_query(backend: Backend, selection: Selection, ontology: pl.DataFrame) -> Plan:
    _reject_traversal_options(backend, selection)
    text, origin = read_graph_query(backend, str(selection.graph_query))
    quads = run_graph_query(backend, text, origin)
    all_terms = filter_by_prefix(backend, sort_by_name(quads["g"].unique().to_list()), selection.graphs)
    # The text replaces the path, so that a saved model or a persisted split can run the query again.
    selection = replace(selection, graph_query=text).excluding(backend.get_excluded_predicates())
    schema = SelectedSchema(backend.schema, selection, ontology)
    context = _create_context(backend, selection, schema.build_graph_query_hierarchy(quads))
    context["prefixes"] = find_plain_prefixes(quads) | backend.prefixes

    def read_rows(terms: list[str]) -> Rows:
        return _encode_quads(terms, quads.filter(pl.col("g").is_in(terms)), selection)

    labels = LabelReader(
        backend.schema, [ontology, remove_excluded_quads(quads, selection.exclude)], selection.exclude
    )
    return Plan(all_terms, context, read_rows, labels, schema)


def _plan_named_graphs(
    backend: Backend, selection: Selection, ontology: pl.DataFrame, all_terms: list[str]
) -> Plan:
    _reject_traversal_options(backend, selection)
    schema = SelectedSchema(backend.schema, selection, ontology)
    context = _create_context(backend, selection, schema.build_named_graph_hierarchy(all_terms))
    if selection.graphs is None:
        warn_of_default_graph(backend, context["hierarchy"])

    def read_rows(terms: list[str]) -> Rows:
        return _encode_quads(terms, backend.quads(terms), selection)

    labels = LabelReader(backend.schema, [ontology], selection.exclude)
    return Plan(sort_by_name(all_terms), context, read_rows, labels, schema)


def _plan_persisted_graphs(
    backend: Backend,
    selection: Selection,
    ontology: pl.DataFrame,
    all_terms: list[str],
    split: PersistedSplit,
) -> Plan:
    _reject_traversal_options(backend, selection, split.walk)
    # Named graphs that were persisted unchanged, and are chosen with `graphs`, cannot hide newer data.
    if not (selection.graphs and split.record and split.record.is_named_graphs):
        backend.check_persisted_split(split)
    effective_selection = split.complete_selection(selection, all_terms)
    schema = SelectedSchema(backend.schema, effective_selection, ontology)
    context = _create_context(backend, effective_selection, schema.build_persisted_hierarchy(split.schema))

    def read_rows(terms: list[str]) -> Rows:
        quads = backend.quads(terms)
        if split.record is None or split.record.may_have_roots:
            check_can_exclude(quads, list(selection.exclude), backend.location)
        return _encode_quads(terms, quads, effective_selection)

    labels = LabelReader(backend.schema, [ontology, split.schema], effective_selection.exclude)
    return Plan(all_terms, context, read_rows, labels)


def _select_named_graphs(backend: Backend, selection: Selection) -> tuple[list[str], PersistedSplit | None]:
    """Return the terms of the selected graphs, and the persisted split if it contains them all."""
    named_graphs = set(backend.named_graphs())
    split = PersistedSplit.read(backend.quads([SCHEMA])) if SCHEMA in named_graphs else None
    members = [term for term in split.members if term in named_graphs] if split else []
    other_graphs = sorted(named_graphs - {*members, SCHEMA})
    if not members and not other_graphs:
        raise UsageError(
            t"{backend.location} has no named graphs. Select graphs with {Option('root_class')}, "
            t"{Option('roots')}, {Option('roots_query')} or {Option('graph_query')}. "
            t"{describe_largest_classes(backend)}"
        )
    if members and other_graphs and selection.graphs is None:
        warn(
            t"Using the persisted split of {backend.location}, and not its other named graphs: "
            t"{format_list(other_graphs, 3)}. Select those with {Option('graphs')}."
        )
        other_graphs = []
    terms = filter_by_prefix(backend, [*members, *other_graphs], selection.graphs)
    if set(terms) <= set(members):
        return terms, split
    if split and split.record and not set(terms).isdisjoint(split.record.copies):
        backend.check_persisted_split(split)
    return terms, None


def _reject_traversal_options(
    backend: Backend, selection: Selection, recorded: Mapping[str, Any] | None = None
) -> None:
    """Raise for traversal options without roots, unless they equal a persisted split's `recorded` ones."""
    names = [name for name in TRAVERSAL_OPTIONS if selection.is_set(name)]
    if recorded:
        names = [name for name in names if getattr(selection, name) != recorded[name]]
    if names:
        options = Message(", ").join(Option(name, getattr(selection, name)) for name in names)
        raise UsageError(
            t"The graphs of {backend.location} are read without traversal, so {options} cannot apply. "
            t"Traversal options require {Option('root_class')}, {Option('roots')} or {Option('roots_query')}."
        )


def _read_all_graphs(backend: Backend, plan: Plan) -> GraphSet:
    graphs = read_batch(backend, plan, plan.terms)
    if not plan.has_blank_names:
        return graphs
    name_order = sorted(range(len(graphs)), key=graphs.names.__getitem__)
    return graphs[np.array(name_order)]


def _create_context(backend: Backend, selection: Selection, hierarchy: Hierarchy) -> dict[str, Any]:
    return {"hierarchy": hierarchy, "prefixes": backend.prefixes, "selection": selection}


def _encode_quads(terms: list[str], quads: pl.DataFrame, selection: Selection) -> Rows:
    """Encode one graph for each of `terms` in column `g`, without the excluded predicates."""
    quads = remove_excluded_quads(quads, selection.exclude)
    graph = quads["g"].replace_strict(terms, range(len(terms)), return_dtype=pl.Int32).to_numpy()
    term_table, ids = Terms.encode(*quads.select(SPO))
    return term_table, [graph, *ids]
