"""Decodes SPARQL results to tables of N-Triples terms. Oxigraph's parser rejects Virtuoso's results."""

import json
import math
from dataclasses import dataclass, field
from typing import Any
from xml.etree import ElementTree

import polars as pl
import pyoxigraph as ox

from kgstore.rdf import ntriples
from kgstore.rdf.vocabulary import XSD
from kgstore.sources.files.base_iris import DEFAULT_BASE
from kgstore.sources.files.iri_repair import RepairLog

from . import qlever, rdf4j, virtuoso
from .transport import HttpResponse

ACCEPT = "application/sparql-results+json, application/sparql-results+xml;q=0.8"
# The prefix of a blank node whose label is valid only within its response, as on most servers.
RESULT_SCOPED_BNODE = "_:x"
_XML_NAMESPACE = "{http://www.w3.org/2005/sparql-results#}"
# The variables that exact.rq.j2 adds.
_TEXT_PREFIX = "kgstore_text_"
_REMAINDER_PREFIX = "kgstore_remainder_"
_UNBOUND_VARIABLE = "kgstore_unbound"
JsonTerm = dict[str, Any]


def is_result_scoped(term: str) -> bool:
    return term.startswith(RESULT_SCOPED_BNODE)


def has_result_scoped() -> pl.Expr:
    """Return an expression for whether a row has a result-scoped blank node, also inside a triple term."""
    return pl.any_horizontal(pl.all().str.contains(f"^(<<.* )?{RESULT_SCOPED_BNODE}"))


def parse_integers(literals: pl.Series) -> pl.Series:
    return literals.cast(pl.String).str.extract(r'^"(\d+)"').cast(pl.Int64, strict=False)


def extract_counts(result: pl.DataFrame, variable: str) -> dict[str, int]:
    """Return the `count` of each IRI in the column `variable`."""
    iri_rows = result.filter(ntriples.is_iri(pl.col(variable))).sort(variable)
    counts = parse_integers(iri_rows["count"])
    return {term[1:-1]: count for term, count in zip(iri_rows[variable], counts, strict=True)}


@dataclass
class Decoder:
    """Raises ValueError, LookupError, TypeError or SyntaxError on truncated or invalid results."""

    repairs: RepairLog
    uncertain_examples: dict[str, str] = field(default_factory=dict)
    """For each lossy conversion that the server may have applied, one affected value."""
    _iri_cache: dict[str, str] = field(default_factory=dict)

    def decode_table(self, response: HttpResponse) -> pl.DataFrame:
        document = _parse_xml(response.body) if "xml" in response.media_type else json.loads(response.body)
        if "boolean" in document:
            return pl.DataFrame({"ask": [bool(document["boolean"])]})
        names = document["head"]["vars"]
        rows = document["results"]["bindings"]
        if names == [virtuoso.ASK_VARIABLE]:
            return pl.DataFrame({"ask": [any(row[names[0]]["value"] in ("1", "true") for row in rows)]})
        for name in names:
            if name.startswith(_TEXT_PREFIX):
                self._restore_digits(rows, name.removeprefix(_TEXT_PREFIX))
        names = [
            name
            for name in names
            if not name.startswith((_TEXT_PREFIX, _REMAINDER_PREFIX, _UNBOUND_VARIABLE))
        ]
        columns = {
            name: [self._decode_term(row[name]) if name in row else None for row in rows] for name in names
        }
        return pl.DataFrame(columns, dict.fromkeys(names, pl.String))

    def decode_triple_iris(self, table: pl.DataFrame) -> pl.DataFrame:
        """Replace the IRIs that RDF4J writes for triple terms, in a table that Oxigraph parsed."""
        terms = pl.concat([column.alias("term") for column in table])
        iris = terms.filter(terms.str.starts_with("<" + rdf4j.TRIPLE_PREFIX)).unique()
        return table.select(
            pl.all().replace({iri: self._decode_term({"type": "uri", "value": iri[1:-1]}) for iri in iris})
        )

    def _decode_term(self, term: JsonTerm) -> str:
        kind = term["type"]
        value = term["value"]
        if kind == "uri" and (cached := self._iri_cache.get(value)):  # the common case
            return cached
        if kind == "uri" and value.startswith(rdf4j.TRIPLE_PREFIX):
            triple = rdf4j.decode_triple_term(value)
            return self._decode_term(triple) if triple else self._decode_iri(value)
        if kind == "triple":
            terms = " ".join(
                self._decode_term(value[position]) for position in ("subject", "predicate", "object")
            )
            return f"<<( {terms} )>>"
        if kind in ("uri", "bnode") and (blank_node := virtuoso.parse_blank_node(value)):
            return blank_node
        if kind == "uri":
            return self._decode_iri(value)
        if kind == "bnode":
            return RESULT_SCOPED_BNODE + value.encode().hex()
        if language := term.get("xml:lang"):
            direction = ox.BaseDirection(term["its:dir"]) if "its:dir" in term else None
            return str(ox.Literal(value, language=language, direction=direction))
        datatype = term.get("datatype", XSD + "string")
        suffix = "" if datatype == XSD + "string" else f"^^{self._decode_iri(datatype)}"
        return str(ox.Literal(value)) + suffix

    def _decode_iri(self, iri: str) -> str:
        if iri not in self._iri_cache:
            try:
                self._iri_cache[iri] = str(self.repairs.parse_iri(iri))
            except ValueError:  # a server may hold relative IRIs
                self._iri_cache[iri] = str(self.repairs.parse_iri(iri, DEFAULT_BASE))
        return self._iri_cache[iri]

    def _restore_digits(self, rows: list[dict[str, JsonTerm]], name: str) -> None:
        """Replace each rounded number in the column `name` by its exact value."""
        text_name = _TEXT_PREFIX + name
        remainder_name = _REMAINDER_PREFIX + name
        for row in rows:
            if text_name not in row:
                continue
            term = row[name]
            value = row[text_name]["value"]
            if term.get("datatype") in virtuoso.DURATIONS:
                value = virtuoso.restore_duration_digits(term["value"], value)
            elif remainder_name in row:
                value = _add_remainder(value, row[remainder_name]["value"])
                if term["datatype"] == XSD + "decimal":
                    term["datatype"] = qlever.choose_datatype(row[text_name]["value"], value)
                    self.uncertain_examples.setdefault(qlever.AMBIGUOUS_NUMBERS, value)
            term["value"] = value


def _add_remainder(number: str, remainder: str) -> str:
    try:
        addend = float(remainder)
        return repr(float(number) + addend) if addend and math.isfinite(addend) else number
    except ValueError:  # an ill-typed literal stays as it is
        return number


def _parse_xml(body: bytes) -> dict[str, Any]:
    """Parse XML results into the structure of JSON results."""
    root = ElementTree.fromstring(body)
    if (boolean := root.findtext(f"{_XML_NAMESPACE}boolean")) is not None:
        return {"boolean": boolean.strip() in ("true", "1")}
    if root.find(f"{_XML_NAMESPACE}results") is None:
        raise ValueError("the XML document has no results element")
    rows = [
        {binding.get("name"): _convert_xml_term(binding[0]) for binding in row}
        for row in root.iter(f"{_XML_NAMESPACE}result")
    ]
    names = [variable.get("name") for variable in root.iter(f"{_XML_NAMESPACE}variable")]
    return {"head": {"vars": names}, "results": {"bindings": rows}}


def _convert_xml_term(element: ElementTree.Element) -> JsonTerm:
    kind = element.tag.removeprefix(_XML_NAMESPACE)
    if kind == "triple":
        parts = {part.tag.removeprefix(_XML_NAMESPACE): _convert_xml_term(part[0]) for part in element}
        return {"type": kind, "value": parts}
    names = {"lang": "xml:lang", "dir": "its:dir", "datatype": "datatype"}
    attributes = {names.get(name.rpartition("}")[2], name): value for name, value in element.items()}
    return {**attributes, "type": kind, "value": element.text or ""}
