"""Stores quads as columns of term ids, which use a fraction of the memory of their text."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import polars as pl

from kgstore.graphs.terms import Terms
from kgstore.rdf import ntriples

CHUNK_ROWS = 100_000


@dataclass(frozen=True)
class Quads:
    """`ids` has the columns `s`, `p`, `o` and `g`, where `g` is null for the default graph."""

    terms: Terms
    ids: pl.DataFrame

    @classmethod
    def encode(cls, tables: Iterable[pl.DataFrame]) -> Quads:
        """Encode `tables` of terms, holding one at a time. Literals are normalised as a store does."""
        categories = pl.Categories.random()
        coded = pl.concat(table.cast(pl.Categorical(categories)) for table in tables)
        stored = ntriples.canonicalize_literals(_decode_categories(categories, coded).to_frame("o"))["o"]
        terms, (ids,) = Terms.encode(stored)
        id_by_code = pl.Series(ids)
        columns = {column.name: id_by_code.gather(column.to_physical()) for column in coded}
        return cls(terms, pl.DataFrame(columns))

    def filter_by_terms(self, **terms_by_column: Iterable[str] | None) -> Quads:
        """Return the rows that have, in each named column, one of its terms. None matches any term."""
        ids = self.ids
        for column, terms in terms_by_column.items():
            if terms is not None:
                ids = ids.filter(pl.col(column).is_in(self.terms.find(list(terms)).tolist()))
        return Quads(self.terms, ids)

    def decode(self, *columns: str) -> pl.DataFrame:
        """Return `columns`, by default all of them, as terms in N-Triples syntax."""
        names = columns or self.ids.columns
        return pl.DataFrame({name: self.terms.text.gather(self.ids[name]) for name in names})

    def iter_tables(self) -> Iterator[pl.DataFrame]:
        return (Quads(self.terms, ids).decode() for ids in self.ids.iter_slices(CHUNK_ROWS))


def _decode_categories(categories: pl.Categories, coded: pl.DataFrame) -> pl.Series:
    """Return the text of each code. `Categories.to_series` would fetch them one at a time in Python."""
    last_code = coded.select(pl.max_horizontal(pl.all().to_physical().max())).item()
    codes = pl.int_range(0 if last_code is None else last_code + 1, dtype=pl.UInt32, eager=True)
    return codes.cat.to(pl.Categorical(categories)).cast(pl.String)
