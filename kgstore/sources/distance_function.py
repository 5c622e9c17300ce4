"""Implements the SPARQL function `kg:distance(?a, ?b)` over the vectors of an embedding."""

from collections.abc import Callable
from typing import Any, Protocol, runtime_checkable

import pyoxigraph as ox

from kgstore.errors import UsageError
from kgstore.messages import Function, Option
from kgstore.rdf.vocabulary import KG

DISTANCE = ox.NamedNode(KG + "distance")


@runtime_checkable
class SupportsDistance(Protocol):
    """The part of `Embedding` that the function uses."""

    def distance(self, first: str, second: str) -> float | None:
        """Return the distance between the graphs with these IRIs, or None if either has no vector."""


def create_sparql_functions(vectors: SupportsDistance | None) -> dict[ox.NamedNode, Callable[..., Any]]:
    """Return the `custom_functions` argument of `Store.query`."""
    if vectors is None:
        return {}
    if not isinstance(vectors, SupportsDistance):
        raise UsageError(
            t"{Option('vectors')} must be an Embedding; got {type(vectors).__name__}. Read a vector file "
            t"with {Function('load_vectors')}."
        )

    def compute_distance(*terms: Any) -> ox.Literal | None:
        """Return None for invalid arguments, which leaves the result unbound as for any SPARQL function."""
        if len(terms) != 2 or not all(isinstance(term, ox.NamedNode) for term in terms):
            return None
        value = vectors.distance(terms[0].value, terms[1].value)
        return None if value is None else ox.Literal(value)

    return {DISTANCE: compute_distance}
