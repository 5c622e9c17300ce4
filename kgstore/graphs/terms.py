"""Terms: the dictionary encoding of the RDF terms of a GraphSet."""

from collections.abc import Iterable, Set
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from kgstore._utils.arrays import Bools, Ints
from kgstore._utils.hashing import Hashes, hash_each
from kgstore.rdf.ntriples import bracket, unbracket
from kgstore.rdf.vocabulary import BLANK, BUILT_IN


class Terms:
    """Distinct terms in N-Triples syntax. They are sorted, so that ids do not depend on the input order."""

    def __init__(self, text: pl.Series | list[str]) -> None:
        self.text = pl.Series("term", text, dtype=pl.String)

    @classmethod
    def encode(cls, *columns: pl.Series) -> tuple[Terms, list[Ints]]:
        """Return the table of all terms in `columns`, and each column as ids."""
        terms = cls(pl.concat([column.unique().alias("term") for column in columns]).unique().sort())
        index = terms.text.to_frame().with_row_index()
        joined = (column.to_frame("term").join(index, on="term", maintain_order="left") for column in columns)
        return terms, [frame["index"].cast(pl.Int32).to_numpy() for frame in joined]

    def __len__(self) -> int:
        return len(self.text)

    def __reduce__(self) -> tuple[Any, ...]:
        # A gathered Series references the string buffer of the whole file; a list contains only these terms.
        return Terms, (self.text.to_list(),)

    def take(self, ids: Ints) -> Terms:
        subset = Terms(self.text.gather(ids))
        if "hashes" in vars(self):
            subset.hashes = self.hashes[ids]
        return subset

    def get_ids(self, iris: Iterable[str]) -> Ints:
        """Return the id of each of `iris`, or -1 if it is not in the table."""
        return self.find([bracket(iri) for iri in iris])

    def find(self, terms: pl.Series | list[str]) -> Ints:
        """Return the id of each of `terms`, or -1 if it is not in the table."""
        requested = pl.Series(terms, dtype=pl.String)
        if not len(self) or not len(requested):
            return np.full(len(requested), -1)
        indices = np.minimum(self.text.search_sorted(requested).to_numpy().astype(np.int64), len(self) - 1)
        return np.where((self.text.gather(indices) == requested).to_numpy(), indices, -1)

    def flag_iris(self, iris: Iterable[str]) -> Bools:
        """Return for each term whether it is one of `iris`."""
        if isinstance(iris, Set) and 4 * len(iris) > len(self):  # faster if `iris` is a large hierarchy
            return np.fromiter(map(iris.__contains__, self._all_iris), bool, len(self))
        flags = np.zeros(len(self) + 1, bool)
        flags[self.get_ids(iris)] = True
        return flags[:-1]

    def get_iris(self, ids: Ints) -> list[str]:
        return self.text.gather(ids).to_frame().select(unbracket(pl.col("term"))).to_series().to_list()

    @cached_property
    def _all_iris(self) -> list[str]:
        return self.get_iris(np.arange(len(self)))

    @cached_property
    def hashes(self) -> Hashes:
        return hash_each(self.text.to_list())

    @cached_property
    def is_value(self) -> Bools:
        """For each term, whether it is a literal or a triple term. These occur only as objects."""
        return (self.text.str.starts_with('"') | self.text.str.starts_with("<<")).to_numpy()

    @cached_property
    def is_blank(self) -> Bools:
        return self.text.str.starts_with("<" + BLANK).to_numpy()

    @cached_property
    def is_built_in(self) -> Bools:
        return np.any(
            [self.text.str.starts_with("<" + namespace).to_numpy() for namespace in BUILT_IN], axis=0
        )
