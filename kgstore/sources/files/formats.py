"""Maps file extensions to the supported formats."""

from pathlib import PurePath

import pyoxigraph as ox

from .streams import COMPRESSIONS

FORMATS = {
    **dict.fromkeys([".ttl", ".turtle", ".ttls"], ox.RdfFormat.TURTLE),
    **dict.fromkeys([".nt", ".ntriples", ".nts"], ox.RdfFormat.N_TRIPLES),
    **dict.fromkeys([".nq", ".nquads"], ox.RdfFormat.N_QUADS),
    **dict.fromkeys([".trig", ".trigs"], ox.RdfFormat.TRIG),
    ".n3": ox.RdfFormat.N3,
    **dict.fromkeys([".rdf", ".rdfs", ".rdfxml", ".owl", ".xml"], ox.RdfFormat.RDF_XML),
    **dict.fromkeys([".jsonld", ".json-ld", ".json"], ox.RdfFormat.JSON_LD),
}
LINE_FORMATS = (ox.RdfFormat.N_TRIPLES, ox.RdfFormat.N_QUADS)
TABLE_EXTENSIONS = (".tsv", ".tab", ".csv", ".txt", ".parquet")
SUPPORTED_FORMATS_HINT = (
    "kgstore reads Turtle (.ttl), TriG (.trig), N3 (.n3), N-Triples (.nt), N-Quads (.nq), RDF/XML "
    "(.rdf, .owl), JSON-LD (.jsonld) and tables of triples (.tsv, .csv, .txt, .parquet), each also as "
    f"{', '.join(COMPRESSIONS)} or .zip."
)


def get_extension(name: str) -> str:
    """Return the lower-case extension of `name`, ignoring a compression suffix."""
    return PurePath(strip_compression_suffix(name)).suffix.lower()


def strip_compression_suffix(name: str) -> str:
    suffix = PurePath(name).suffix
    return name.removesuffix(suffix) if suffix.lower() in COMPRESSIONS else name


def get_format(name: str) -> ox.RdfFormat | None:
    return FORMATS.get(get_extension(name))
