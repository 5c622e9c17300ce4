"""Traversal: the resolved options that define which triples belong to the graph of a root."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from kgstore.rdf.ntriples import bracket
from kgstore.rdf.vocabulary import TYPE

from .selection import Selection


@dataclass(frozen=True, kw_only=True)
class Traversal:
    """The traversal options of a `Selection`, resolved against a schema.

    hops: the maximum distance from a root.
    incoming, with_schema, plain_hops: as in `Selection`.
    exclude: the IRIs of the excluded predicates.
    typing_predicates: the IRIs of `rdf:type` and its aliases, which only `with_schema` follows.
    """

    hops: int
    incoming: bool
    with_schema: bool
    plain_hops: bool
    exclude: Sequence[str]
    typing_predicates: Sequence[str]

    @classmethod
    def from_selection(cls, selection: Selection, typing: Sequence[str]) -> Traversal:
        """Build from `selection`, whose `exclude` must contain full IRIs."""
        return cls(
            hops=selection.hops,
            incoming=selection.incoming,
            with_schema=selection.with_schema,
            plain_hops=selection.plain_hops,
            exclude=selection.exclude,
            typing_predicates=(TYPE,) if selection.plain_hops else typing,
        )

    @property
    def is_typing(self) -> pl.Expr:
        """Whether column `p` holds one of `typing_predicates`."""
        return pl.col("p").is_in([*map(bracket, self.typing_predicates)])
