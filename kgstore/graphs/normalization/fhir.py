"""Rewrites FHIR RDF, which wraps each literal in a node and identifies a measurement by a nested code."""

import numpy as np
import polars as pl

from kgstore._utils.arrays import Bools
from kgstore.graphs.graphset import GraphSet
from kgstore.rdf.vocabulary import FIRST, REST

from .edits import Edit, decode_rows, flag_predicates, qualify_predicates

FHIR = "http://hl7.org/fhir/"
# R4 prefixes each predicate with its path, as in fhir:Observation.component.code. R5 does not.
ELEMENT_PREFIX = rf"^<{pl.escape_regex(FHIR)}(\w+\.)*"
MAX_CODE_DEPTH = 8
_LITERAL_TEXT = pl.col("o").str.extract(r'^"([^"]*)"')


def unwrap_primitives(graphs: GraphSet) -> Edit | None:
    """Replace each blank node that only wraps a literal, as in `fhir:status [ fhir:v "final" ]`, with it."""
    terms = graphs.terms
    # In R5, fhir:value is an ordinary element, whose object is a node.
    is_wrapping = terms.flag_iris([FHIR + "v", FHIR + "value"])
    if not is_wrapping.any():
        return None
    nodes = graphs.nodes
    is_only_triple = np.bincount(nodes.source[~graphs.is_typing], minlength=len(nodes.term)) == 1
    is_linked = np.bincount(nodes.target, minlength=len(nodes.term)) > 0
    is_wrapper = (is_only_triple & is_linked & terms.is_blank[nodes.term])[nodes.source]
    value_rows = np.flatnonzero(is_wrapping[graphs.p] & terms.is_value[graphs.o] & is_wrapper)
    literal = np.full(len(nodes.term), -1)
    literal[nodes.source[value_rows]] = graphs.o[value_rows]
    link_rows = np.flatnonzero(literal[nodes.target] >= 0)
    added = decode_rows(graphs, link_rows).with_columns(o=terms.text.gather(literal[nodes.target[link_rows]]))
    # The literal's own triple is the source of the new one, so that an explanation shows the value.
    value_row = np.zeros(len(nodes.term), np.int64)
    value_row[nodes.source[value_rows]] = value_rows
    added = added.with_columns(row=value_row[nodes.target[link_rows]])
    return Edit(np.concatenate([link_rows, np.flatnonzero(literal[nodes.source] >= 0)]), added)


def qualify_values_by_code(graphs: GraphSet) -> Edit | None:
    """Append the code of an observation or component to the predicate of its value: `fhir:value(8480-6)`."""
    is_value_link = flag_predicates(graphs, ELEMENT_PREFIX + r"value([A-Z]\w*)?>")
    if not is_value_link.any():
        return None
    codes = _find_codes(graphs)
    links = _decode_links(graphs, is_value_link)
    is_literal = pl.col("o").str.starts_with('"')
    coded = links.join(codes, on="source")
    quantities = coded.filter(~is_literal).select("code", source="target")
    values = pl.concat([coded, links.join(quantities, on="source")]).filter(is_literal)
    return Edit.from_replacements(
        values.with_columns(p=qualify_predicates(graphs, pl.col("code"), values["p"]))
    )


def _find_codes(graphs: GraphSet) -> pl.DataFrame:
    """Return each `source` node of a fhir:code with its lowest `code`, or else with its text."""
    is_step = flag_predicates(graphs, ELEMENT_PREFIX + "(code|coding|text)>")
    links = _decode_links(graphs, is_step | graphs.terms.flag_iris([FIRST, REST])[graphs.p])
    frontier = links.filter(
        pl.col("p").str.contains(ELEMENT_PREFIX + "code>"), ~pl.col("o").str.starts_with('"')
    )
    parts = [links.clear()]
    for _ in range(MAX_CODE_DEPTH):
        frontier = frontier.select(owner="source", source="target").unique().join(links, on="source")
        frontier = frontier.with_columns(source="owner").select(links.columns)
        parts.append(frontier)
    codes = pl.concat(parts).with_columns(code=_LITERAL_TEXT).drop_nulls("code")
    codes = codes.sort(pl.col("p").str.ends_with("text>"), "code")
    return codes.unique("source", keep="first").select("source", "code")


def _decode_links(graphs: GraphSet, is_selected: Bools) -> pl.DataFrame:
    rows = np.flatnonzero(is_selected)
    return decode_rows(graphs, rows).with_columns(
        source=graphs.nodes.source[rows], target=graphs.nodes.target[rows]
    )
