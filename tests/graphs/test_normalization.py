import numpy as np
import pytest
from support import EX, build_graphs, run_python

import kgstore
from kgstore.graphs.normalization.pipeline import SIMILARITY_STEPS, normalize_graphs, trace_steps

UCUM = "<https://w3id.org/cdt/ucum>"
W3CDTF = "<http://purl.org/dc/terms/W3CDTF>"
EDTF = "<http://id.loc.gov/datatypes/edtf>"
GENID = "http://example.org/.well-known/genid/"


def format_quantity(number, unit):
    qudt = "http://qudt.org/schema/qudt/"
    return f"[ <{qudt}numericValue> {number} ; <{qudt}hasUnit> {unit} ]"


def format_product_weight(number, code):
    return f'[ <https://schema.org/value> {number} ; <https://schema.org/unitCode> "{code}" ]'


def compare_objects(first, second, schema=""):
    return kgstore.compare(*build_graphs(f":x :p {first} .", f":x :p {second} .", schema=schema))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ('"+0098765432109876543210987"^^xsd:nonNegativeInteger', "98765432109876543210987"),
        ("-0.00000000000000000000071000", '"-.00000000000000000000071"^^xsd:decimal'),
        ('"-0.0000000000000000000000"^^xsd:decimal', "0.0"),
        ("[ :q 1 ]", f"<{GENID}a> . <{GENID}a> :q 1"),
    ],
)
def test_compare_finds_no_change_of_syntax(first, second):
    result = compare_objects(first, second)
    assert result.same
    assert result.distance == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ('"2024-02-29T23:30:00.25-05:45"^^xsd:dateTime', '"2024-03-01T05:15:00.25Z"^^xsd:dateTime'),
        ('"01:00:00+02:00"^^xsd:time', '"23:00:00Z"^^xsd:time'),
        (f'"2010-05-06T10:00+01:00"^^{W3CDTF}', '"2010-05-06T09:00:00Z"^^xsd:dateTime'),
        (f'"1871"^^{W3CDTF}', '"1871"^^xsd:gYear'),
        (f'"1871-04"^^{EDTF}', '"1871-04"^^xsd:gYearMonth'),
        ('"1871-04-09"^^:custom', '"1871-04-09"^^xsd:date'),
        (f'"1.1 km"^^{UCUM}', f'"110000 cm"^^{UCUM}'),
        (f'"212 [degF]"^^{UCUM}', f'"100 Cel"^^{UCUM}'),
        ('"90"^^<http://dbpedia.org/datatype/minute>', f'"1.5 h"^^{UCUM}'),
        (format_product_weight(300, "GRM"), format_product_weight(0.3, "KGM")),
        (
            format_quantity(3, "<http://qudt.org/vocab/unit/L>"),
            format_quantity(3000, "<http://qudt.org/vocab/unit/MilliL>"),
        ),
        (":y . :y skos:narrower :z", ":y . :z skos:broader :y"),
        (":y . :y skos:related :z", ":y . :z skos:related :y"),
    ],
)
def test_equal_values_have_distance_zero(first, second):
    assert compare_objects(first, second).distance == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("98765432109876543210987", "98765432109876543210988"),
        ("100000000000000000000000", "10000000000000000000000"),
        ('"2024-01-01T10:00:00+01:00"^^xsd:dateTime', '"2024-01-01T10:00:00+02:00"^^xsd:dateTime'),
        (f'"1871~"^^{EDTF}', f'"1871"^^{EDTF}'),
        (f'"2 kg"^^{UCUM}', f'"2 m"^^{UCUM}'),
        (f'"2 widgets"^^{UCUM}', f'"2 gadgets"^^{UCUM}'),
        (format_quantity(2, ":unknown"), format_quantity(2, ":other")),
    ],
)
def test_distinct_values_stay_distinct(first, second):
    result = compare_objects(first, second)
    assert not result.same
    assert result.distance > 0.01


@pytest.mark.parametrize(
    "literal",
    [
        '"2024-13-45T99:00:00+01:00"^^xsd:dateTime',
        '"123456-01-01T00:00:00+01:00"^^xsd:dateTime',
        '"1.2.3.4.5.6.7.8.9.10.11"^^xsd:decimal',
        f'"1e999 kg"^^{UCUM}',
        f'"7"^^{UCUM}',
        f'"19th century"^^{W3CDTF}',
        '"2020-01-01"^^<http://example.org/a%20b>',
        format_quantity('"many"', "<http://qudt.org/vocab/unit/L>"),
        format_quantity(1, "[]"),
        '[ <http://hl7.org/fhir/value> "x" ; <http://hl7.org/fhir/code> "" ]',
        "[ :excluded true ]",
        "<<( :a :b <http://example.org/.well-known/genid/c> )>>",
    ],
)
def test_normalization_accepts_malformed_terms(literal):
    graphs = build_graphs(f":x :p {literal} .", ":x :p 1 .")
    assert normalize_graphs(graphs, for_similarity=True).sizes.all()


def test_changes_lists_edited_skolem_node_by_its_iri():
    versions = build_graphs(
        *(
            f":x :p <{GENID}{name}> . <{GENID}{name}> :q 1 ; :r 2 ; :s {value} ."
            for name, value in (("a", ":old"), ("b", ":old"), ("c", ":new"))
        )
    )
    result = kgstore.changes(versions)
    assert result.steps.select("added", "removed", "unchanged").rows() == [(0, 0, 4), (1, 1, 3)]
    assert result.triples["s"].to_list() == [f"<{GENID}b>", f"<{GENID}c>"]


def test_normalization_is_independent_of_batch_and_traces_rows():
    graphs = build_graphs(
        f':x :mass "5 g"^^{UCUM} ; :name "x" .',
        ":y :sign [ :type :Itch ; :negated true ] .",
        ":z :sign [ :type :Itch ] .",
    )
    normalized, source_rows = trace_steps(graphs, SIMILARITY_STEPS)
    for index, graph in enumerate(graphs):
        assert normalize_graphs(graph, for_similarity=True).triples().equals(normalized[index].triples())
    source_predicates = graphs.triples()["p"].gather(source_rows)
    assert normalized.triples()["p"].str.replace(r"\((kg|not)\)", "").equals(source_predicates)


def test_normalization_returns_plain_graphs_unchanged():
    graphs = build_graphs(':x a :C ; :p 1.5, "text", "2020-01-01"^^xsd:date, [ :q :y ] .')
    assert normalize_graphs(graphs, for_similarity=True) is graphs


def test_plain_graphs_import_no_unit_or_geometry_library():
    code = f"""
import sys, kgstore, polars
frame = polars.DataFrame({{"graph": ["<{EX}g>"], "s": ["<{EX}s>"], "p": ["<{EX}p>"], "o": ['"1"']}})
kgstore.embedder("schema-profile").fit(kgstore.GraphSet.from_frame(frame))
assert not {{"pint", "shapely"}} & sys.modules.keys()
"""
    run_python(code)


def test_sketch_of_revision_2_does_not_normalize():
    graphs = build_graphs(f':x :p "1 kg"^^{UCUM} .', f':x :p "1000 g"^^{UCUM} .')
    model = kgstore.embedder("schema-sketch").fit(graphs)
    model.revision_ = 2
    assert not np.allclose(*model.transform(graphs))
