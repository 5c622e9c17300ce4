"""Reads term mappings and unit conversions as statements for a Hierarchy, which infers nothing from them."""

import polars as pl

from . import vocabulary as v
from .ntriples import bracket

OBO = "http://purl.obolibrary.org/obo/"
_QUDT_NAMESPACES = ("http://qudt.org/schema/qudt/", "http://qudt.org/schema/qudt#")

EXACT_MATCH = v.SKOS + "exactMatch"
DEPRECATED = v.OWL + "deprecated"
IS_REPLACED_BY = v.PREFIXES["dcterms"] + "isReplacedBy"
REPLACEMENTS = (
    OBO + "IAO_0100001",
    IS_REPLACED_BY,
    "http://schema.org/supersededBy",
    "https://schema.org/supersededBy",
)
MAPPING_RELATIONS = (EXACT_MATCH, *REPLACEMENTS)
MULTIPLIERS = tuple(namespace + "conversionMultiplier" for namespace in _QUDT_NAMESPACES)
OFFSETS = tuple(namespace + "conversionOffset" for namespace in _QUDT_NAMESPACES)
DIMENSION_VECTOR = _QUDT_NAMESPACES[0] + "hasDimensionVector"
FACT_RELATIONS = (*MAPPING_RELATIONS, DEPRECATED, *MULTIPLIERS, *OFFSETS, DIMENSION_VECTOR)

NUMBER_PREFIX = v.KG + "number:"
"""A Hierarchy holds only IRIs, so it stores a number under this prefix, and true as 1."""


def encode_facts(triples: pl.DataFrame) -> pl.DataFrame:
    """Return the `triples` of `FACT_RELATIONS`, with an IRI for each literal that states a fact."""
    facts = triples.filter(pl.col("p").is_in([*map(bracket, FACT_RELATIONS)]))
    if facts.is_empty():
        return facts
    text = pl.col("o").str.extract(r'^"([^"]*)"')
    number = text.replace("true", "1").cast(pl.Float64, strict=False)
    is_mapping = pl.col("p").is_in([*map(bracket, MAPPING_RELATIONS)])
    # OBO ontologies often give the replacement as a string, such as "GO:0005515".
    curie = text.str.extract(r"^([A-Za-z]+:\d+)$").str.replace(":", "_")
    iri = pl.when(is_mapping).then(OBO + curie).when(number != 0).then(NUMBER_PREFIX + number.cast(pl.String))
    facts = facts.with_columns(o=pl.coalesce(pl.format("<{}>", iri), "o"))
    is_replaced = (pl.col("p") == bracket(IS_REPLACED_BY)).any().over("s")
    return facts.filter((pl.col("p") != bracket(DEPRECATED)) | is_replaced)
