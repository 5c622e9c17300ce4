"""The option that selects the language of labels, and the formatter for terms outside a GraphSet."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import kgstore
from kgstore._utils.urls import is_url
from kgstore.errors import KgstoreError, warn
from kgstore.rdf.names import is_absolute
from kgstore.rdf.term_formatter import TermFormatter, validate_language

from .options import Options, option

if TYPE_CHECKING:
    from kgstore.schema.labels import Labels
    from kgstore.sources.schema.label_reader import LabelReader


@dataclass(kw_only=True)
class DisplayOptions(Options):
    language: str | None = option(
        "The preferred language of labels, such as fr or pt-BR.",
        metavar="TAG",
        default_text="labels without a tag, then English",
        in_form=False,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        validate_language(self.language)


def create_source_formatter(
    source: kgstore.Source, prefixes: Mapping[str, str], language: str | None, ontology: Sequence[str] = ()
) -> TermFormatter:
    """Create a formatter that reads labels on demand from `source` and from the `ontology` files.

    A failed request for labels is a warning, since the answer is complete without them.
    """
    import polars as pl

    from kgstore.rdf.ntriples import bracket
    from kgstore.schema.label_predicates import STANDARD_RANKS
    from kgstore.schema.labels import Labels
    from kgstore.sources.schema.label_reader import LabelReader
    from kgstore.sources.source import get_backend

    backend = get_backend(source)

    @cache
    def create_reader() -> LabelReader:
        if not ontology:
            return backend.label_reader
        return LabelReader(backend.schema, [backend.read_ontologies(ontology)])

    def read_labels(iris: list[str]) -> Labels:
        try:
            if is_url(source.location) and not ontology:
                # Finding an endpoint's own label predicates would read its whole schema.
                terms = pl.Series(map(bracket, filter(is_absolute, iris)), dtype=pl.String)
                return backend.read_labels(terms.unique(), STANDARD_RANKS)
            return create_reader().read_labels(iris)
        except KgstoreError as error:
            warn(t"Labels are omitted, since they could not be read: {error}")
            return Labels()

    return TermFormatter(prefixes, read_labels, language)
