import pytest

from kgstore.rdf.units import parse_dimension_vector, parse_unit_code, parse_unit_iri

QUDT = "http://qudt.org/vocab/unit/"
OM = "http://www.ontology-of-units-of-measure.org/resource/om-2/"


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("[lb_av]", (0.45359237, 0, "kg")),
        ("mg/dL", (0.01, 0, "kg.m-3")),
        ("m.s-2", (1, 0, "m.s-2")),
        ("km/h", (1 / 3.6, 0, "m.s-1")),
        ("mm[Hg]", (133.322387, 0, "kg.m-1.s-2")),
        ("Cel", (1, 273.15, "K")),
        ("[degF]", (5 / 9, 255.372222, "K")),
        ("{beats}/min", (1 / 60, 0, "s-1")),
        ("10*3/uL", (1e12, 0, "m-3")),
        ("a", (31_557_600, 0, "s")),
        ("%", (0.01, 0, "")),
        ("CMT", (0.01, 0, "m")),
    ],
)
def test_parse_unit_code_converts_to_si(code, expected):
    assert parse_unit_code(code) == pytest.approx(expected)


@pytest.mark.parametrize(
    "code", ["", "{score}", "dB", "widgets", "9**9**9", "8480-6", "kg/(m.s", "Ym99", "nan"]
)
def test_parse_unit_code_rejects_unknown_or_nonlinear_unit(code):
    assert parse_unit_code(code) is None


@pytest.mark.parametrize(
    ("iri", "code"),
    [
        (QUDT + "MilliGM-PER-DeciL", "mg/dL"),
        (QUDT + "KiloM-PER-HR", "km/h"),
        (QUDT + "CentiM2", "cm2"),
        (QUDT + "DEG_F", "[degF]"),
        (QUDT + "MilliM_HG", "mm[Hg]"),
        ("http://qudt.org/1.1/vocab/unit#DegreeCelsius", "Cel"),
        (OM + "metrePerSecond-Time", "m/s"),
        ("http://dbpedia.org/datatype/squareKilometre", "km2"),
    ],
)
def test_parse_unit_iri_agrees_with_ucum(iri, code):
    assert parse_unit_iri(iri) == pytest.approx(parse_unit_code(code))


def test_parse_unit_iri_ignores_other_namespaces():
    assert parse_unit_iri("http://example.org/KiloGM") is None


def test_parse_dimension_vector_agrees_with_ucum():
    iri = "http://qudt.org/vocab/dimensionvector/A0E0L-1I0M1H0T-2D0"
    assert parse_dimension_vector(iri) == parse_unit_code("Pa").dimension
