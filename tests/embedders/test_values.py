"""The distances of schema-profile and schema-sketch follow the meaning of values and statements."""

import numpy as np
import pytest
from support import EX, build_graphs, create_store

import kgstore

WKT = "<http://www.opengis.net/ont/geosparql#wktLiteral>"
GEOJSON = "<http://www.opengis.net/ont/geosparql#geoJSONLiteral>"
EPSG = "http://www.opengis.net/def/crs/EPSG/0/"
QUDT = "http://qudt.org/schema/qudt/"
FHIR = "http://hl7.org/fhir/"
REPLACED_BY = "<http://purl.obolibrary.org/obo/IAO_0100001>"
BOTH_TECHNIQUES = pytest.mark.parametrize("technique", ["schema-profile", "schema-sketch"])


def compute_distances(objects, technique="schema-profile", schema=""):
    """Return the distances from the first of `objects` to the others, each as the value of one record."""
    graphs = build_graphs(*(f"[] a :Record ; :value {item} ." for item in objects), schema=schema)
    return kgstore.embedder(technique).fit(graphs).distances(graphs)[0, 1:]


def assert_ascending(distances):
    assert (np.diff(distances) > 1e-4).all(), distances


@BOTH_TECHNIQUES
@pytest.mark.parametrize(
    "texts",
    [
        [
            "POINT(151.2 -33.86)",
            "POINT(151.201 -33.861)",
            "POINT(151.3 -33.9)",
            "POINT(145 -37.8)",
            "POINT(2 48)",
        ],
        ["POINT(179.999 -16.8)", "POINT(-179.999 -16.8)", "POINT(178 -17.5)", "POINT(0 -16.8)"],
        [
            "POINT(10 60)",
            f"<{EPSG}4326> POINT(60.001 10)",
            "POLYGON((10 60,11 60,11 61,10 60))",
            "POINT(60 10)",
        ],
        [f"<{EPSG}27700> POINT({x} 180000)" for x in (530_000, 530_100, 540_000, 130_000)],
    ],
)
def test_geometries_are_ordered_by_distance(texts, technique):
    assert_ascending(compute_distances([f'"{text}"^^{WKT}' for text in texts], technique))


@BOTH_TECHNIQUES
def test_geojson_matches_wkt_among_invalid_geometries(technique):
    invalid = [
        "POINT EMPTY",
        "POINT(nan 1)",
        "POINT(1e400 1)",
        "POINT(",
        "",
        "{",
        "CIRCULARSTRING(0 0,1 1,2 0)",
    ]
    objects = [f'"POINT(5 52)"^^{WKT}', f"""'{{"type": "Point", "coordinates": [5, 52]}}'^^{GEOJSON}"""]
    distances = compute_distances([*objects, *(f'"{text}"^^{WKT}' for text in invalid)], technique)
    assert distances.argmin() == 0


@BOTH_TECHNIQUES
@pytest.mark.parametrize(
    ("datatype", "texts"),
    [
        ("https://w3id.org/cdt/ucum", ["5 mg", "0.0051 g", "7000 ug", "0.02 g"]),
        ("https://schema.org/Date", ["1999-12-30", "2000-01-02", "2000-09", "2031"]),
    ],
)
def test_typed_values_are_ordered(datatype, texts, technique):
    assert_ascending(compute_distances([f'"{text}"^^<{datatype}>' for text in texts], technique))


def test_inexact_dates_are_ordered():
    texts = ["1850", "1851?", "185X", "1890/1895"]
    assert_ascending(compute_distances([f'"{text}"^^<http://id.loc.gov/datatypes/edtf>' for text in texts]))


@BOTH_TECHNIQUES
def test_quantities_use_multiplier_and_offset_of_schema(technique):
    schema = f"""
        :base <{QUDT}conversionMultiplier> 1 .
        :shifted <{QUDT}conversionMultiplier> 0.5 ; <{QUDT}conversionOffset> 100 .
    """
    quantities = [(60, "base"), (20, "shifted"), (60, "shifted")]
    objects = [f"[ <{QUDT}value> {number} ; <{QUDT}unit> :{unit} ]" for number, unit in quantities]
    distances = compute_distances(objects, technique, schema)
    assert distances[0] == pytest.approx(0, abs=1e-5)
    assert distances[1] > 0.01


def format_fhir_r4(code, number):
    element = f"<{FHIR}Observation.component"
    coding = f'[ <{FHIR}Coding.code> [ <{FHIR}value> "{code}" ] ]'
    return f"""[
        {element}.code> [ <{FHIR}CodeableConcept.coding> {coding} ] ;
        {element}.valueQuantity> [ <{FHIR}Quantity.value> [ <{FHIR}value> {number} ] ] ]"""


def format_fhir_r5(code, number):
    return f"""[
        <{FHIR}code> [ <{FHIR}coding> ( [ <{FHIR}code> [ <{FHIR}v> "{code}" ] ] ) ] ;
        <{FHIR}value> [ <{FHIR}value> [ <{FHIR}v> {number} ] ; <{FHIR}code> [ <{FHIR}v> "mm[Hg]" ] ] ]"""


def format_nested_value(code, number):
    return f'[ :kind [ :name [ :text "code {code}" ] ] ; :result [ :amount [ :number {number} ] ] ]'


@pytest.mark.parametrize("format_component", [format_fhir_r4, format_fhir_r5, format_nested_value])
def test_nested_value_belongs_to_its_code(format_component):
    readings = [(130, 70), (133, 73), (70, 130), (100, 101), (90, 120)]
    objects = [
        f"{format_component(2716, first)}, {format_component(2717, second)}" for first, second in readings
    ]
    near, swapped, *_ = compute_distances(objects)
    assert 2 * near < swapped


@pytest.mark.parametrize(
    "template",
    [
        "[ :feature :{0} {1} ]",
        "[ a :{0} {1} ]",
        '[ :feature [ :id "X:{0}" ; :label "{0}" ] {1} ]',
    ],
)
@pytest.mark.parametrize("flag", ["; :isNegated true", "; :present false", '; :qualifier "NOT"'])
def test_negated_term_does_not_count_as_present(template, flag):
    def format_record(present, absent):
        nodes = [template.format(name, "") for name in present.split()]
        return ", ".join([*nodes, *(template.format(name, flag) for name in absent.split())])

    records = [
        ("Wings", "Fins Gills Scales"),
        ("Wings", ""),
        ("Fins Gills Scales", "Wings"),
        ("Horns", "Tusks"),
    ]
    same_findings, opposite, _ = compute_distances([format_record(*record) for record in records])
    assert same_findings + 0.1 < opposite


def test_false_exclusion_flag_equals_no_flag():
    objects = ["[ :feature :Wings ; :excluded false ]", "[ :feature :Wings ]", "[ :feature :Fins ]"]
    assert compute_distances(objects)[0] == pytest.approx(0, abs=1e-5)


@BOTH_TECHNIQUES
@pytest.mark.parametrize(
    ("schema", "is_merged"),
    [
        (":a skos:exactMatch :hub . <{b}> skos:exactMatch :hub .", True),
        (f":a {REPLACED_BY} :interim . :interim {REPLACED_BY} <{{b}}> .", True),
        (f':a {REPLACED_BY} "GO:0000002" .', True),
        (":a a owl:Class ; <http://purl.org/dc/terms/isReplacedBy> <{b}> .", True),
        (":a <http://purl.org/dc/terms/isReplacedBy> <{b}> .", False),
        (f":a {REPLACED_BY} <{{b}}>, :c .", False),
    ],
)
def test_mapped_terms_are_merged(schema, is_merged, technique):
    iri = "http://purl.obolibrary.org/obo/GO_0000002"
    objects = [":a", f"<{iri}>", ":c", ":a ; :size 1", f"<{iri}> ; :size 1"]
    distance = compute_distances(objects, technique, schema.format(b=iri))[0]
    assert (distance < 1e-5) == is_merged


def test_mapped_concepts_share_one_label():
    source = kgstore.open(
        create_store("""
            :cheese skos:prefLabel "cheese"@en ; skos:exactMatch :kaas . :kaas skos:prefLabel "kaas"@nl .
            :chess skos:prefLabel "chess"@en .
            :r0 a :Record ; :topic :kaas . :r1 a :Record ; :topic :cheese . :r2 a :Record ; :topic :chess .
        """)
    )
    graphs = source.split(root_class="Record")
    vectors = kgstore.embedder("schema-profile").fit_transform(graphs)
    assert np.allclose(vectors[0], vectors[1], atol=1e-6)
    assert source.split(roots=[EX + "r0"]).labels.get_label(EX + "cheese", "en") == "cheese"


@BOTH_TECHNIQUES
def test_explanation_shows_stated_literal(technique):
    graphs = build_graphs(*(f':x :mass "{text}"^^<https://w3id.org/cdt/ucum> .' for text in ("3 g", "9 kg")))
    assert '"3 g"' in kgstore.compare(*graphs, technique).features["example"][0]
