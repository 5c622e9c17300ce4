"""Replaces blank nodes with IRIs that depend on the graph structure and not on their labels."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from kgstore._utils.arrays import Bools, Ints, compute_offsets
from kgstore._utils.hashing import Hashes, combine_hashes, hash_each, hash_multisets
from kgstore.rdf.ntriples import bracket
from kgstore.rdf.vocabulary import BLANK

from .colour_refinement import find_components, find_lowest_colours, find_unique_colours, refine_colours
from .terms import Terms

# After this many rounds, only long chains of similar blank nodes are still tied. Their labels break the ties.
MAX_ROUNDS = 256
# Only a long chain of similar nodes needs more rounds. Its copies may then get different signatures.
MAX_SIGNATURE_ROUNDS = 1024
QUOTED_BLANK = f"<{BLANK}quoted>"


def has_blank_nodes(names: Sequence[str], terms: Terms) -> bool:
    return terms.text.str.contains(r"^_:|^<<.* _:").any() or any(name.startswith("_:") for name in names)


def skolemize(
    names: Sequence[str], terms: Terms, columns: Sequence[Ints]
) -> tuple[list[str], Terms, list[Ints]]:
    """Return `names`, `terms` and the id `columns` with an IRI for each blank node, graph names included."""
    graph, *spo = columns
    name_terms = pl.Series([name if name.startswith("_:") else bracket(name) for name in names])
    # Inside a quoted triple, a blank node only loses its label.
    unlabelled = terms.text.str.replace_all(r" _:[^ ]+", " " + QUOTED_BLANK)
    terms, (name_ids, ids) = Terms.encode(
        name_terms, unlabelled.zip_with(terms.text.str.starts_with("<<"), terms.text)
    )
    rows = np.column_stack([name_ids[graph], *(ids[column] for column in spo)])
    is_blank = terms.text.str.starts_with("_:").to_numpy()
    iris = create_skolem_iris(rows, terms.hashes, is_blank)
    terms, (final_ids,) = Terms.encode(terms.text.clone().scatter(np.flatnonzero(is_blank), iris))
    return terms.get_iris(final_ids[name_ids]), terms, [graph, *final_ids[rows[:, 1:].T]]


def create_skolem_iris(rows: Ints, hashes: Hashes, is_blank: Bools) -> pl.Series:
    """Return an IRI term for each blank term. `rows` holds the term ids of the statements that contain them.

    This is colour refinement. When it stalls, one node of each component of tied nodes is individualised.
    """
    colours = np.where(is_blank, np.uint64(0), hashes)
    tied = np.flatnonzero(is_blank)
    for _ in range(MAX_ROUNDS):
        is_tied = np.zeros(len(colours), bool)
        is_tied[tied] = True
        rows = rows[is_tied[rows].any(axis=1)]
        tied_index = np.where(is_tied[rows], np.searchsorted(tied, rows), -1)
        row, position = np.nonzero(tied_index >= 0)
        messages = combine_hashes(combine_hashes(*colours[rows].T)[row], position.astype(np.uint64))
        previous_count = len(np.unique(colours[tied]))
        colours[tied] = combine_hashes(
            colours[tied], hash_multisets(messages, tied_index[row, position], len(tied))
        )
        if len(np.unique(colours[tied])) == previous_count:
            _individualize(colours, tied[_find_pivots(colours[tied], row, tied_index[row, position])])
        _, colour, count = np.unique(colours[tied], return_inverse=True, return_counts=True)
        tied = tied[count[colour] > 1]
        if not len(tied):
            break
    _individualize(colours, tied)
    return pl.select(pl.format(f"<{BLANK}{{}}>", pl.lit(pl.Series(colours[is_blank])))).to_series()


def compute_signatures(rows: Ints, colours: Hashes, is_blank: Bools) -> tuple[Ints, Hashes]:
    """Return the connected component of each row of term ids, and the signature of that component.

    Equal signatures prove that two components are isomorphic. Every row must contain a blank term.

    colours: the hash of each term, which for a blank term must not depend on its label.
    """
    if not len(rows):
        return np.zeros(0, np.int32), np.zeros(0, np.uint64)
    colours = colours.copy()
    blank_ids = np.flatnonzero(is_blank)
    row, position = np.nonzero(is_blank[rows])
    node = np.searchsorted(blank_ids, rows[row, position])
    first_node = node[np.searchsorted(row, np.arange(len(rows)))]
    component = find_components(len(blank_ids), first_node[row], node)
    incidences = (node, position.astype(np.uint64), rows[row])
    refine_colours(colours, blank_ids, component, incidences, MAX_SIGNATURE_ROUNDS, freeze_unique=True)
    is_tied = is_blank.copy()
    is_tied[blank_ids] = ~find_unique_colours(colours[blank_ids], component)
    row_component = component[first_node]
    _break_ties(colours, rows, is_tied, row_component)
    signatures = hash_multisets(combine_hashes(*colours[rows].T), row_component, len(blank_ids))
    return row_component, signatures[row_component]


def _break_ties(colours: Hashes, rows: Ints, is_tied: Bools, component: Ints) -> None:
    """Assign distinct colours to the tied nodes of each component, in place."""
    has_tie = is_tied[rows].any(axis=1)
    if not has_tie.any():
        return
    order = np.argsort(component[has_tie], kind="stable")
    sizes = np.unique(component[has_tie], return_counts=True)[1]
    for component_rows in np.split(rows[has_tie][order], compute_offsets(sizes)[1:-1]):
        terms, local_ids = np.unique(component_rows, return_inverse=True)
        tied = terms[is_tied[terms]]
        names = create_skolem_iris(local_ids.reshape(component_rows.shape), colours[terms], is_tied[terms])
        colours[tied] = combine_hashes(colours[tied], hash_each(names))


def _find_pivots(colours: Hashes, row: Ints, node: Ints) -> Ints:
    """Return the node of lowest colour in each set of nodes that shared rows connect."""
    is_same_row = row[1:] == row[:-1]
    component = find_components(len(colours), node[1:][is_same_row], node[:-1][is_same_row])
    return find_lowest_colours(colours, component)


def _individualize(colours: Hashes, nodes: Ints) -> None:
    nodes = nodes[np.argsort(colours[nodes], kind="stable")]
    rank = np.arange(len(nodes)) - np.searchsorted(colours[nodes], colours[nodes])
    colours[nodes] = combine_hashes(colours[nodes], rank.astype(np.uint64))
