"""Labels: a table of the human-readable names of terms, with look-up by IRI and by text."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any
from unicodedata import normalize

import numpy as np
import polars as pl

from kgstore._utils.arrays import Ints, compute_offsets, expand_groups, find_unique
from kgstore._utils.hashing import Hashes, hash_each, hash_multisets, hash_text
from kgstore.rdf.ntriples import bracket, is_iri

from .axioms import has_predicate
from .label_predicates import FIRST_SYNONYM_RANK, INDIRECT, LITERAL_FORM, STANDARD_RANKS, is_excluded

PREFERRED = "preferred"
SYNONYM = "synonym"
_SCHEMA = {**dict.fromkeys(("iri", "text", "language", "kind", "predicate"), pl.String), "rank": pl.UInt8}
_ORDER = ("iri", "rank", "language", "text", "predicate")
_LITERAL = r'^(?<text>".*")(?:@(?<language>[a-zA-Z0-9-]+?)(?:--ltr|--rtl)?|\^\^<[^>]*>)?$'

type Iris = pl.Series | Iterable[str]
"""IRIs, with or without angle brackets."""


class Labels:
    """The labels of terms. Look-up by IRI is a binary search, so its cost does not grow with the table.

    table: one row per label, sorted by `iri`, with the columns `iri`, `text`, `language` (a lowercase tag,
        or "" for none), `kind` ("preferred" or "synonym"), `predicate` (the IRI that states it) and `rank`
        (the priority of that predicate; lower is better).
    """

    def __init__(self, table: pl.DataFrame | None = None) -> None:
        self.table = pl.DataFrame(schema=_SCHEMA) if table is None else table

    @classmethod
    def from_triples(cls, triples: pl.DataFrame, ranks: Mapping[str, int] = STANDARD_RANKS) -> Labels:
        """Extract the labels that a table of `triples` states. Other triples are ignored.

        ranks: the label predicates, from `find_label_predicates`.
        """
        triples = triples.select("s", "p", "o")
        stated = triples.filter(has_predicate(list(ranks)), is_iri(pl.col("s"))).unique()
        if stated.is_empty():
            return cls()
        forms = triples.filter(has_predicate([LITERAL_FORM])).select(o="s", form="o")
        indirect = stated.filter(has_predicate(INDIRECT)).join(forms, on="o").select("s", "p", o="form")
        literals = pl.concat([stated, indirect]).filter(pl.col("o").str.starts_with('"'))
        rank_by_term = {bracket(iri): rank for iri, rank in ranks.items()}
        parts = literals.select(
            pl.col("o").str.extract_groups(_LITERAL).struct.unnest(),
            iri=pl.col("s").str.strip_chars("<>"),
            predicate=pl.col("p").str.strip_chars("<>"),
            rank=pl.col("p").replace_strict(rank_by_term, return_dtype=pl.UInt8),
        )
        rows = parts.with_columns(
            # The escape sequences of canonical N-Triples are valid JSON.
            pl.col("text").str.json_decode(pl.String).str.strip_chars(),
            pl.col("language").fill_null("").str.to_lowercase(),
            kind=pl.when(pl.col("rank") < FIRST_SYNONYM_RANK)
            .then(pl.lit(PREFERRED))
            .otherwise(pl.lit(SYNONYM)),
        )
        return cls.from_rows(rows.filter(pl.col("text") != ""))

    @classmethod
    def from_rows(cls, rows: pl.DataFrame) -> Labels:
        """Build from `rows` with the columns of `table`, in any order and with duplicates."""
        ordered = rows.select(_SCHEMA.keys()).cast(pl.Schema(_SCHEMA)).sort(_ORDER)
        return cls(ordered.filter(pl.any_horizontal(pl.all().ne_missing(pl.all().shift()))))

    @classmethod
    def concat(cls, parts: Sequence[Labels]) -> Labels:
        """Return the union of `parts`."""
        distinct = list({id(part): part for part in parts if len(part)}.values())
        if len(distinct) > 1:
            return cls.from_rows(pl.concat(part.table for part in distinct))
        return distinct[0] if distinct else cls()

    def __len__(self) -> int:
        return self.table.height

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Labels) and self.table.equals(other.table)

    def __hash__(self) -> int:
        return self._hash

    def __repr__(self) -> str:
        return f"Labels({len(self):,} labels of {self.table['iri'].n_unique():,} terms)"

    def __reduce__(self) -> tuple[Any, ...]:
        return Labels, (self.table,)

    def lookup(self, iris: Iris) -> pl.DataFrame:
        """Return the rows of `table` for each of `iris`, in order, with its position in column `index`."""
        index, rows = self._find_rows(_to_series(iris))
        return self.table[rows].with_columns(index=pl.Series(index, dtype=pl.Int64))

    def get_preferred(self, iris: Iris, language: str | None = None) -> pl.Series:
        """Return the label to display for each of `iris`, or null if it has none.

        A preferred label precedes any synonym. The order of languages is: `language`, another variant of it
        (`de` or `de-AT` for `de-CH`), no tag, English, and then any, alphabetically.
        """
        keys = _to_series(iris)
        order = (pl.col("kind") == SYNONYM, _rank_languages(language), "rank", "language", "text")
        best = self.lookup(keys).sort(order).unique("index", keep="first", maintain_order=True)
        texts = pl.repeat(None, len(keys), dtype=pl.String, eager=True).alias("label")
        return texts.scatter(best["index"], best["text"]) if best.height else texts

    def get_label(self, iri: str, language: str | None = None) -> str | None:
        """Return `get_preferred` for one IRI."""
        label: str | None = self.get_preferred([iri], language).item()
        return label

    def find_iris(self, text: str, candidates: Collection[str] | None = None) -> list[str]:
        """Return the sorted IRIs that have the label `text`, ignoring case, language and Unicode form.

        Synonyms match only if no preferred label does, and other cases only if none has the case of `text`.

        candidates: the IRIs to consider; by default, all.
        """
        key = fold_text(text)
        matches = [
            row for row in self._rows_by_text.get(key, ()) if candidates is None or row[0] in candidates
        ]
        priorities = [(kind == SYNONYM, label != text.strip()) for _, label, kind in matches]
        best = min(priorities, default=None)
        return sorted({row[0] for row, priority in zip(matches, priorities, strict=True) if priority == best})

    def list_texts(self, iris: Iris) -> list[str]:
        """Return the distinct preferred labels of `iris` in all languages, sorted."""
        return self.lookup(iris).filter(kind=PREFERRED)["text"].unique().sort().to_list()

    def hash_terms(self, iris: Iris) -> Hashes:
        """Return a hash of the labels of each of `iris`, or 0 if it has none."""
        keys = _to_series(iris)
        rows = self.lookup(keys).select("index", row=pl.concat_str(_ORDER, separator="\x1f"))
        return hash_multisets(hash_each(rows["row"].to_list()), rows["index"].to_numpy(), len(keys))

    def select_terms(self, iris: Iris) -> Labels:
        """Return the labels of `iris` only."""
        if not len(self):
            return self
        _, rows = self._find_rows(_to_series(iris))
        return Labels(self.table[find_unique(rows)])

    def exclude_predicates(self, excluded: Collection[str]) -> Labels:
        """Return the labels that do not depend on one of the `excluded` predicates."""
        dropped = [iri for iri in self._predicates if is_excluded(iri, excluded)] if excluded else []
        return Labels(self.table.filter(~pl.col("predicate").is_in(dropped))) if dropped else self

    def _find_rows(self, iris: pl.Series) -> tuple[Ints, Ints]:
        """Return for each label of `iris` its index in `iris`, and its row in `table`."""
        if not len(self) or not len(iris):
            return np.zeros(0, np.int64), np.zeros(0, np.int64)
        terms, offsets = self._groups
        group = np.minimum(terms.search_sorted(iris).to_numpy().astype(np.int64), len(terms) - 1)
        matched = np.flatnonzero((terms.gather(group) == iris).fill_null(False).to_numpy())
        index, rows = expand_groups(offsets, group[matched])
        return matched[index], rows

    @cached_property
    def _groups(self) -> tuple[pl.Series, Ints]:
        """The distinct IRIs, and the offsets of their rows."""
        runs = self.table["iri"].rle().struct.unnest()
        return runs["value"].rechunk(), compute_offsets(runs["len"].to_numpy())

    @cached_property
    def _predicates(self) -> list[str]:
        return self.table["predicate"].unique().to_list()

    @cached_property
    def _rows_by_text(self) -> dict[str, list[tuple[str, str, str]]]:
        rows = defaultdict(list)
        for iri, text, kind in self.table.select("iri", "text", "kind").iter_rows():
            rows[fold_text(text)].append((iri, text, kind))
        return dict(rows)

    @cached_property
    def _hash(self) -> int:
        return hash_text(self.hash_terms(self._groups[0]).sum() if len(self) else 0)


def fold_text(text: str) -> str:
    """Normalise case, Unicode form and whitespace, for comparing labels."""
    return " ".join(normalize("NFKC", normalize("NFKC", text).casefold()).split())


def _rank_languages(language: str | None) -> pl.Expr:
    tag = pl.col("language")
    primary = tag.str.split("-").list.first()
    requested = (language or "").lower().replace("_", "-")
    conditions = [tag == "", tag == "en", primary == "en"]
    if requested:
        requested_primary = requested.partition("-")[0]
        conditions[:0] = [tag == requested, tag == requested_primary, primary == requested_primary]
    return pl.coalesce(*(pl.when(test).then(rank) for rank, test in enumerate(conditions)), len(conditions))


def _to_series(iris: Iris) -> pl.Series:
    values = iris if isinstance(iris, pl.Series) else pl.Series(list(iris), dtype=pl.String)
    return values.str.strip_chars("<>")
