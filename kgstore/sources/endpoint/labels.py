"""Fetches labels from an endpoint, by subject or by text."""

from collections.abc import Mapping, Sequence
from functools import partial
from unicodedata import normalize

import polars as pl
import pyoxigraph as ox

from kgstore.rdf import ntriples
from kgstore.rdf.ntriples import SPO, bracket
from kgstore.schema.label_predicates import INDIRECT, LITERAL_FORM

from .batch_fetch import BatchFetcher
from .dataset import Dataset
from .paging import Pager
from .selects import Select, validate_terms


class LabelFetcher:
    """Its results are triples with a literal object, also for the predicates of SKOS-XL."""

    def __init__(self, pager: Pager, dataset: Dataset, fetcher: BatchFetcher) -> None:
        self._pager = pager
        self._dataset = dataset
        self._fetcher = fetcher

    def find_used_predicates(self, predicates: Sequence[str]) -> set[str]:
        """Return the terms of `predicates` that occur. Each query finds one, so unused ones cost nothing."""
        remaining = set(predicates)
        while remaining:
            query = self._dataset.build_select(
                "some-triples", predicates=validate_terms(sorted(remaining)), limit=1
            )
            if not self._pager.has_rows(query):
                break
            sample = self._pager.fetch_once(query)
            found = remaining.intersection(sample["p"] if "p" in sample.columns else ())
            # The sample is empty only if the data has changed, and a superset is a valid result.
            remaining -= found or remaining
        return set(predicates) - remaining

    def fetch_by_subject(self, subjects: Sequence[str], ranks: Mapping[str, int]) -> pl.DataFrame:
        """Fetch the labels of the IRI terms `subjects` that the predicates in `ranks` state."""
        return self._fetch(sorted(subjects), ranks, by_text=False)

    def fetch_by_text(self, texts: Sequence[str], ranks: Mapping[str, int]) -> pl.DataFrame:
        """Fetch the labels that equal one of `texts` in lowercase. The server scans all labels."""
        return self._fetch(sorted(texts), ranks, by_text=True)

    def _fetch(self, keys: Sequence[str], ranks: Mapping[str, int], *, by_text: bool) -> pl.DataFrame:
        def build_query(predicates: list[str], literal_form: str | None, batch: Sequence[str]) -> Select:
            return self._dataset.build_select(
                "labels",
                subjects=None if by_text else validate_terms(batch),
                texts=_create_lowercase_literals(batch) if by_text else None,
                predicates=validate_terms([*map(bracket, predicates)]),
                literal_form=literal_form,
            )

        direct = sorted(ranks.keys() - INDIRECT)
        indirect = sorted(ranks.keys() & INDIRECT)
        parts = [
            self._fetcher.fetch_in_batches(keys, partial(build_query, predicates, literal_form), SPO)
            for predicates, literal_form in ((direct, None), (indirect, bracket(LITERAL_FORM)))
            if predicates
        ]
        return pl.concat([ntriples.create_empty(), *parts])


def _create_lowercase_literals(texts: Sequence[str]) -> list[str]:
    """SPARQL cannot normalise Unicode, so each text is listed in both forms."""
    variants = {normalize(form, " ".join(text.lower().split())) for text in texts for form in ("NFC", "NFD")}
    return [str(ox.Literal(variant)) for variant in sorted(variants)]
