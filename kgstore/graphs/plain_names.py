"""Creates IRIs for plain names, such as the cells of a table or the hour of a time window."""

import re
from urllib.parse import quote

import polars as pl

from kgstore.rdf.vocabulary import KG

NAMESPACE = KG + "name:"
PREFIXES = {"name": NAMESPACE}
_NOT_IN_LOCAL_NAME = re.compile(r"[^\w.~-]+")


def to_plain_iri(name: str) -> str:
    """Return the IRI of `name`. The mapping is injective, and a `Resolver` resolves `name` to that IRI."""
    return NAMESPACE + _NOT_IN_LOCAL_NAME.sub(lambda match: quote(match[0], safe=""), name)


def find_plain_prefixes(quads: pl.DataFrame) -> dict[str, str]:
    """Return the prefix of plain names if `quads` contains any, and otherwise an empty dict."""
    has_plain_names = quads.select(pl.any_horizontal(pl.all().str.starts_with("<" + NAMESPACE).any())).item()
    return dict(PREFIXES) if has_plain_names else {}
