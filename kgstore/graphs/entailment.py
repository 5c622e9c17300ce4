"""Rewrites graphs with their hierarchy: entailed triples, inverse properties and equivalent terms."""

import numpy as np
import polars as pl

from kgstore._utils.arrays import Ints, compute_offsets, expand_groups
from kgstore.errors import KgstoreError
from kgstore.messages import Option
from kgstore.rdf.ntriples import bracket
from kgstore.schema.hierarchy import Hierarchy
from kgstore.schema.inverse_properties import choose_directions

from .graphset import GraphSet
from .terms import Terms

MAX_INFERRED_TRIPLES = 50_000_000


def add_entailed_triples(graphs: GraphSet, *, along_broader: bool = False) -> GraphSet:
    """Return `graphs` with every entailed type and super-property, including equivalent ones.

    along_broader: treat `skos:broader` as `rdfs:subClassOf`, as models saved by version 0.1.0 do.
    """
    hierarchy = graphs.hierarchy if along_broader else graphs.hierarchy.without_broader
    typing_rows = np.flatnonzero(graphs.is_typing)
    used_ids, use_counts = np.unique(np.concatenate([graphs.p, graphs.o[typing_rows]]), return_counts=True)
    entailed = _list_entailed_terms(graphs, hierarchy, used_ids, use_counts)
    flattened = pl.Series([term for terms in entailed for term in terms], dtype=pl.String)
    terms, (old_ids, new_ids) = Terms.encode(graphs.terms.text, flattened)
    offsets = compute_offsets([len(terms) for terms in entailed])

    def expand_terms(ids: Ints) -> tuple[Ints, Ints]:
        row, entry = expand_groups(offsets, np.searchsorted(used_ids, ids))
        return row, new_ids[entry]

    property_rows, properties = expand_terms(graphs.p)
    class_rows, classes = expand_terms(graphs.o[typing_rows])
    rows = np.concatenate([property_rows, typing_rows[class_rows]])
    p = np.concatenate([properties, old_ids[graphs.p[typing_rows[class_rows]]]])
    o = np.concatenate([old_ids[graphs.o[property_rows]], classes])
    return GraphSet.from_ids(
        graphs.names, terms, [graphs.graph[rows], old_ids[graphs.s[rows]], p, o], **graphs.context
    )


def _list_entailed_terms(
    graphs: GraphSet, hierarchy: Hierarchy, used_ids: Ints, use_counts: Ints
) -> list[list[str]]:
    """Return the terms that each of `used_ids` entails. Checks the size limit before building the lists."""
    iris = graphs.terms.get_iris(used_ids)
    ancestors: dict[str, list[str]] = {}
    sizes: dict[str, int] = {}
    triple_count = 0
    for iri, count in zip(iris, use_counts.tolist(), strict=True):
        if (name := hierarchy.canonical(iri)) not in ancestors:
            ancestors[name] = [name, *hierarchy.ancestors(name)]
            sizes[name] = sum(len(hierarchy.equivalents(term)) for term in ancestors[name])
        triple_count += count * sizes[name]
        if triple_count > MAX_INFERRED_TRIPLES:
            raise KgstoreError(
                t"Inference would exceed the limit of {MAX_INFERRED_TRIPLES:,} triples. "
                t"Omit {Option('infer')}, or select fewer graphs."
            )
    entailed = {
        name: [bracket(other) for term in terms for other in hierarchy.equivalents(term)]
        for name, terms in ancestors.items()
    }
    return [
        entailed[hierarchy.canonical(iri)] if iri in hierarchy.related_terms else [term]
        for iri, term in zip(iris, graphs.terms.text.gather(used_ids), strict=True)
    ]


def normalize_inverses(graphs: GraphSet) -> GraphSet:
    """Return `graphs` with each triple and its declared inverse normalised to a single triple."""
    normalization = choose_directions(graphs.hierarchy)
    if not normalization.reversed_as:
        return graphs
    graphs = graphs.with_context(hierarchy=normalization.hierarchy)
    is_reversed = graphs.terms.flag_iris(normalization.reversed_as.keys())[graphs.p]
    is_reversed &= ~graphs.terms.is_value[graphs.o]
    if not is_reversed.any():
        return graphs
    reversed_ids, reversed_index = np.unique(graphs.p[is_reversed], return_inverse=True)
    names = pl.Series(
        [bracket(normalization.reversed_as[iri]) for iri in graphs.terms.get_iris(reversed_ids)]
    )
    terms, (old_ids, new_ids) = Terms.encode(graphs.terms.text, names)
    p = old_ids[graphs.p]
    p[is_reversed] = new_ids[reversed_index]
    s = old_ids[np.where(is_reversed, graphs.o, graphs.s)]
    o = old_ids[np.where(is_reversed, graphs.s, graphs.o)]
    return GraphSet.from_ids(graphs.names, terms, [graphs.graph, s, p, o], **graphs.context)


def canonicalize_terms(graphs: GraphSet) -> GraphSet:
    """Return `graphs` with each term replaced by its canonical equivalent."""
    hierarchy = graphs.hierarchy
    related = np.flatnonzero(graphs.terms.flag_iris(hierarchy.related_terms))
    names = pl.Series(
        [bracket(hierarchy.canonical(iri)) for iri in graphs.terms.get_iris(related)], dtype=pl.String
    )
    if (names == graphs.terms.text.gather(related)).all():
        return graphs
    terms, (new_ids,) = Terms.encode(graphs.terms.text.clone().scatter(related, names))
    rows = [graphs.graph, new_ids[graphs.s], new_ids[graphs.p], new_ids[graphs.o]]
    return GraphSet.from_ids(graphs.names, terms, rows, **graphs.context)
