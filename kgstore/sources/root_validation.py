"""Validates roots against their triples. These checks run on each batch."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from kgstore._utils.arrays import Bools, Ints
from kgstore._utils.urls import redact_iri
from kgstore.errors import KgstoreError, format_list, warn
from kgstore.messages import Function, Option
from kgstore.rdf import vocabulary as v
from kgstore.rdf.ntriples import bracket

from .backend import Backend
from .roots import BLANK_NODE_PREFIXES


def check_roots(backend: Backend, names: Sequence[str], has_triples: Bools, excluded: Sequence[str]) -> None:
    """Raise if the graph of a root would be empty."""
    unknown = [name for name, is_known in zip(names, has_triples, strict=True) if not is_known]
    if not unknown:
        return
    if skolem_names := [name for name in unknown if name.startswith(v.BLANK)]:
        raise KgstoreError(
            t"Roots such as {skolem_names[0]} are Skolem IRIs that a split assigned to blank nodes, and do "
            t"not occur in {backend.location}. Select them with {Option('root_class')}, or from a store "
            t"written by {Function('split_into')}."
        )
    root_list = format_list([*map(redact_iri, unknown)])
    if excluded and backend.match(subjects=[bracket(unknown[0])]).height:
        raise KgstoreError(
            t"All triples about {root_list} are excluded, and a graph cannot be empty. Remove a predicate "
            t"from {Option('exclude')}, or omit those roots."
        )
    raise KgstoreError(f"The source has no triples about {root_list}. Check the spelling.")


def warn_of_linked_blank_roots(roots: Sequence[str], root_ids: Ints, graph: Ints, subject: Ints) -> None:
    """Warn if blank roots point to each other: blank nodes cost no hop, so their graphs nearly coincide.

    root_ids: the term id of each root.
    graph, subject: the graph index and the subject's term id of each selected triple.
    """
    blank_roots = root_ids[[root.startswith(BLANK_NODE_PREFIXES) for root in roots]]
    if len(blank_roots) < 3:
        return
    pairs = pl.DataFrame({"graph": graph, "root": subject}).filter(np.isin(subject, blank_roots))
    if pairs.n_unique() > 0.75 * len(blank_roots) ** 2:
        warn(
            t"The roots are blank nodes that link to each other, so their graphs are nearly identical. To "
            t"limit them by {Option('depth')}, pass {Option('plain_hops', True)}."
        )
