"""Runs the normalisation steps. Each returns None after a cheap test if the graphs have no such terms.

A step reads only one graph and the hierarchy at a time, so results do not depend on the batch.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from kgstore._utils.arrays import Ints
from kgstore.graphs.graphset import GraphSet

from . import fhir, lexical_forms, links, negation, quantities
from .edits import Edit
from .term_facts import merge_mapped_terms

type Step = Callable[[GraphSet], Edit | None]

SYNTAX_STEPS: tuple[Step, ...] = (lexical_forms.canonicalize_big_numbers, links.anonymize_skolem_iris)
"""These change no RDF value, so they also apply to the exact difference between graphs."""
_VALUE_STEPS: tuple[Step, ...] = (
    *SYNTAX_STEPS,
    lexical_forms.convert_to_utc,
    links.normalize_skos_inverses,
    quantities.convert_quantity_literals,
)
CHANGE_STEPS: tuple[Step, ...] = (
    lexical_forms.retype_dates,
    *_VALUE_STEPS,
    quantities.convert_quantity_nodes,
)
SIMILARITY_STEPS: tuple[Step, ...] = (
    partial(lexical_forms.retype_dates, keep_inexact=False),
    *_VALUE_STEPS,
    fhir.unwrap_primitives,
    partial(quantities.convert_quantity_nodes, drop_unit_descriptions=True),
    fhir.qualify_values_by_code,
    negation.negate_excluded_terms,
    links.drop_mapping_axioms,
    links.drop_mapped_descriptions,
)


def normalize_graphs(graphs: GraphSet, *, for_similarity: bool = False) -> GraphSet:
    """Return `graphs` with one form for each value and link, and with mapped terms as equivalents.

    for_similarity: also apply the steps that discard triples, whose edits a change metric must detect.
    """
    steps = SIMILARITY_STEPS if for_similarity else CHANGE_STEPS
    return apply_steps(graphs, steps).with_context(hierarchy=merge_mapped_terms(graphs.hierarchy))


def apply_steps(graphs: GraphSet, steps: Sequence[Step]) -> GraphSet:
    """Return the result of `steps`, which is `graphs` itself if none of them applies."""
    for step in steps:
        if edit := step(graphs):
            graphs = edit.apply(graphs)
    return graphs


def trace_steps(graphs: GraphSet, steps: Sequence[Step]) -> tuple[GraphSet, Ints]:
    """Return the result of `apply_steps`, and for each of its triples the source row in `graphs`."""
    source_rows = np.arange(len(graphs.p))
    for step in steps:
        if edit := step(graphs):
            edited = edit.apply(graphs)
            source_rows = source_rows[edit.trace_rows(graphs, edited)]
            graphs = edited
    return graphs, source_rows


def iter_traced_normalizations(graphs: GraphSet) -> Iterator[tuple[GraphSet, Ints]]:
    """Yield each form that a technique may embed, with the source rows: `graphs`, then its normalisations."""
    yield graphs, np.arange(len(graphs.p))
    for steps in (CHANGE_STEPS, SIMILARITY_STEPS):
        normalized, source_rows = trace_steps(graphs, steps)
        yield normalized.with_context(hierarchy=merge_mapped_terms(graphs.hierarchy)), source_rows
