"""Converts quantities to SI base units: literals with a unit, and nodes with a number and a unit."""

from collections.abc import Callable

import numpy as np
import polars as pl

from kgstore.graphs.graphset import GraphSet
from kgstore.rdf import units
from kgstore.rdf import vocabulary as v
from kgstore.rdf.literals import QUANTITY, parse_number
from kgstore.rdf.ntriples import bracket

from .edits import Edit, decode_rows, find_orphaned_rows, flag_predicates, qualify_predicates
from .fhir import ELEMENT_PREFIX
from .lexical_forms import join_objects, select_literals
from .term_facts import read_unit_conversions

DIMENSION_PREFIX = v.KG + "dimension:"
SIGNIFICANT_DIGITS = 12
_QUDT = r"qudt\.org/(1\.1/)?schema/qudt[/#]"
_OM = r"ontology-of-units-of-measure\.org/resource/om-2/"
_SCHEMA_ORG = r"schema\.org/"
_VALUE_PATTERN = (
    rf"({_QUDT}(numericValue|value|lowerBound|upperBound)|{_OM}hasNumericalValue"
    rf"|{_SCHEMA_ORG}(value|minValue|maxValue)|{ELEMENT_PREFIX}value|rdf-syntax-ns#value)>$"
)
_UNIT_PATTERN = rf"({_QUDT}(hasUnit|unit)|{_OM}hasUnit|{_SCHEMA_ORG}unitCode|{ELEMENT_PREFIX}code)>$"
_UCUM_DATATYPE_PATTERN = r"w3id\.org/(cdt/|lindt/custom_datatypes#)"
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_CONVERSION_SCHEMA = {
    "unit": pl.String,
    "multiplier": pl.Float64,
    "offset": pl.Float64,
    "dimension": pl.String,
}


def convert_quantity_literals(graphs: GraphSet) -> Edit | None:
    """Rewrite `:mass "2000 g"^^cdt:ucum`, or a number whose datatype is a unit, as `:mass(kg) 2`."""
    if (literals := select_literals(graphs, rf'^"{_NUMBER}( [^"]+)?"', is_xsd=False)) is None:
        return None
    parts = pl.col("text").str.splitn(" ", 2).struct.rename_fields(["text", "code"])
    is_ucum = pl.col("datatype").str.contains(_UCUM_DATATYPE_PATTERN)
    ucum_unit = pl.when(is_ucum).then(pl.format('"{}"', "code"))
    unit = ucum_unit.when(pl.col("code").is_null()).then(pl.format("<{}>", "datatype"))
    literals = literals.with_columns(parts.struct.unnest()).with_columns(unit=unit).drop_nulls("unit")
    # The number of an unknown UCUM unit is still comparable with others of that unit.
    literals = _convert_numbers(graphs, literals, lambda term: units.Conversion(1, 0, term.strip('"')))
    triples = join_objects(graphs, literals.select("term", "literal", "dimension"))
    predicate = qualify_predicates(graphs, pl.col("dimension"), triples["p"])
    return Edit.from_replacements(triples.with_columns(p=predicate, o="literal"))


def convert_quantity_nodes(graphs: GraphSet, *, drop_unit_descriptions: bool = False) -> Edit | None:
    """Convert the numbers of each QUDT, OM, schema.org or FHIR quantity. Its dimension replaces its unit.

    drop_unit_descriptions: also drop the triples about the replaced units.
    """
    is_unit_link = flag_predicates(graphs, _UNIT_PATTERN)
    if not is_unit_link.any():
        return None
    node_key = ["graph", "s"]
    unit_links = decode_rows(graphs, np.flatnonzero(is_unit_link)).filter(pl.struct(node_key).is_unique())
    numbers = decode_rows(graphs, np.flatnonzero(flag_predicates(graphs, _VALUE_PATTERN)))
    numbers = numbers.with_columns(text=pl.col("o").str.extract(r'^"([^"]*)"'))
    numbers = _convert_numbers(graphs, numbers.join(unit_links.select(*node_key, unit="o"), on=node_key))
    if numbers.is_empty():
        return None
    unit_links = unit_links.join(numbers.select(*node_key, "dimension").unique(), on=node_key)
    dimensions = unit_links.filter(pl.col("dimension") != "")
    added = pl.concat(
        [
            numbers.select("row", "s", "p", o="literal"),
            dimensions.select("row", "s", "p", o=pl.format(f"<{DIMENSION_PREFIX}{{}}>", "dimension")),
        ]
    )
    unit_rows = unit_links["row"].to_numpy()
    removed = [numbers["row"].to_numpy(), unit_rows]
    if drop_unit_descriptions:
        is_unit_text = flag_predicates(graphs, rf"({_SCHEMA_ORG}unitText|{ELEMENT_PREFIX}unit)>$")
        is_unit_text &= np.isin(graphs.nodes.source, graphs.nodes.source[unit_rows])
        removed += [find_orphaned_rows(graphs, unit_rows), np.flatnonzero(is_unit_text)]
    return Edit(np.concatenate(removed), added)


def _convert_numbers(
    graphs: GraphSet,
    numbers: pl.DataFrame,
    convert_unknown_code: Callable[[str], units.Conversion | None] = lambda _: None,
) -> pl.DataFrame:
    """Add `literal` and `dimension` to the rows whose `text` is a number and whose `unit` term is known."""
    numbers = numbers.filter(parse_number().is_finite())
    stated = read_unit_conversions(graphs.hierarchy)
    rows = []
    for term in numbers["unit"].unique():
        if term.startswith('"'):
            conversion = units.parse_unit_code(term.split('"')[1]) or convert_unknown_code(term)
        else:
            conversion = _find_unit_conversion(term[1:-1], stated)
        if conversion:
            rows.append((term, *conversion))
    numbers = numbers.join(pl.DataFrame(rows, _CONVERSION_SCHEMA, orient="row"), on="unit")
    value = parse_number() * pl.col("multiplier") + pl.col("offset")
    numbers = numbers.with_columns(value=value).filter(pl.col("value").is_finite())
    # Rounding removes the floating-point error that would distinguish 2000 g from 2 kg.
    texts = {value: f"{value + 0.0:.{SIGNIFICANT_DIGITS}g}" for value in numbers["value"].unique()}
    text = pl.col("value").replace_strict(texts, return_dtype=pl.String)
    return numbers.with_columns(literal=pl.format(f'"{{}}"^^{bracket(QUANTITY)}', text))


def _find_unit_conversion(iri: str, stated: dict[str, units.Conversion]) -> units.Conversion | None:
    """Prefer the conversion that the KG states. The unit's name supplies whatever it omits."""
    by_name = units.parse_unit_iri(iri)
    if iri not in stated:
        return by_name
    conversion = stated[iri]
    if by_name is None:
        return conversion
    return conversion._replace(offset=conversion.offset or by_name.offset, dimension=by_name.dimension)
