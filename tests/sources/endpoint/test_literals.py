"""Literals that a server rewrites are restored, or reported where the original is uncertain."""

import json
import warnings

import pytest
from sources.samples import assert_same_graphs
from support import EX, create_store

import kgstore
from kgstore import KgstoreError, KgstoreWarning

pytestmark = pytest.mark.xdist_group("servers")
XSD = "http://www.w3.org/2001/XMLSchema#"
WKT = "<http://www.opengis.net/ont/geosparql#wktLiteral>"
SELECT_OBJECTS = f"SELECT ?s ?o {{ ?s <{EX}p> ?o }} ORDER BY ?s"


def build_trig(literals):
    return "".join(f":r{index:02} a :Thing ; :p {literal} . " for index, literal in enumerate(literals))


def assert_same_as_file(url, trig):
    remote = kgstore.open(url)
    local = kgstore.open(create_store(trig))
    assert_same_graphs(remote.split(root_class="Thing"), local.split(root_class="Thing"))
    assert remote.query(SELECT_OBJECTS).rows() == local.query(SELECT_OBJECTS).rows()


@pytest.mark.filterwarnings("error::kgstore.errors.KgstoreWarning")
def test_recoverable_literals_are_restored_without_warning(server):
    trig = build_trig(
        [
            *(
                f'"{text}"^^xsd:dayTimeDuration'
                for text in ("P30D", "P2D", "P30DT2.5S", "-P1D", "PT0.000001S")
            ),
            *(f'"{text}"^^xsd:yearMonthDuration' for text in ("P1Y2M", "P0M", "-P3M")),
            *(f'"{text}"^^xsd:duration' for text in ("P4000DT1H", "PT0S", "PT1.25S", "P1Y2M3DT4H")),
            '"-0044-03-15"^^xsd:date',
            '"-0002-03-15T10:00:00Z"^^xsd:dateTime',
            '"-0500"^^xsd:gYear',
            '"-0500Z"^^xsd:gYear',
            '"-1044-03"^^xsd:gYearMonth',
            f'"POINT(1.5 52.25)"^^{WKT}',
            '"1000000000000000000"^^xsd:decimal',
            '"a < b/> c"',
        ]
    )
    assert_same_as_file(server.serve(trig), trig)


@pytest.mark.filterwarnings("ignore::kgstore.errors.KgstoreWarning")
def test_whole_seconds_and_large_integers_are_restored(server):
    durations = ("P30DT1S", "PT1S", "PT10S", "PT59S", "PT100S", "PT1M30S", "-PT7S")
    literals = [f'"{text}"^^xsd:{name}' for text in durations for name in ("duration", "dayTimeDuration")]
    trig = build_trig([*literals, "123456789012345678901234567890"])
    assert_same_as_file(server.serve(trig), trig)


@pytest.mark.parametrize(
    "literal",
    [
        '"PT5.5S"^^xsd:duration',
        '"P1Y1D"^^xsd:duration',
        '"-0001-03-01"^^xsd:date',
        '"2020-01-01T01:02:03.123456789Z"^^xsd:dateTime',
        "0.123456789012345678",
        "123456789012345678901234567890.0",
        '"<b>x</b> y"^^rdf:XMLLiteral',
    ],
)
def test_lossy_literal_is_exact_or_reported(virtuoso_server, literal):
    trig = build_trig([literal])
    source = kgstore.open(virtuoso_server.serve(trig))
    local = kgstore.open(create_store(trig))
    for read in (lambda kg: kg.split(root_class="Thing").triples(), lambda kg: kg.query(SELECT_OBJECTS)):
        with warnings.catch_warnings(record=True, action="always", category=KgstoreWarning) as caught:
            rows = read(source).rows()
        assert rows == read(local).rows() or any("may differ" in str(entry.message) for entry in caught)


def test_construct_restores_dates_and_geometries(virtuoso_server):
    trig = build_trig(['"-0044-03-15"^^xsd:date', f'"POINT(1 2)"^^{WKT}'])
    query = f"CONSTRUCT WHERE {{ ?s <{EX}p> ?o }}"
    actual = kgstore.open(virtuoso_server.serve(trig)).query(query)
    assert sorted(actual.rows()) == sorted(kgstore.open(create_store(trig)).query(query).rows())


@pytest.mark.filterwarnings("error::kgstore.errors.KgstoreWarning")
def test_other_servers_literals_are_not_rewritten(serve):
    trig = build_trig(['"14"^^xsd:duration', '"-044"^^xsd:gYear', f"{10**19}.0", '"<b>x</b>"'])
    assert_same_as_file(serve(trig).url, trig)


def reply_as_qlever(request):
    """The store holds doubles only. They are written as decimals of 13 digits."""
    body, media_type = request.mock.execute_query(request.query.replace("DATATYPE(1.5)", "DATATYPE(1.5e0)"))
    if "json" not in media_type:
        return request.reply(200, body.replace(b"#double", b"#decimal"), media_type)
    document = json.loads(body)
    for row in document["results"]["bindings"]:
        if row.get("o", {}).get("datatype") == XSD + "double":
            exact = float(row["o"]["value"])
            rounded = f"{exact:.13g}"
            row["o"] |= {"value": rounded, "datatype": XSD + "decimal"}
            if "kgstore_remainder_o" in row:
                row["kgstore_text_o"]["value"] = rounded
                row["kgstore_remainder_o"]["value"] = f"{exact - float(rounded):.13g}"
    return request.reply(200, json.dumps(document).encode())


def test_qlever_numbers_keep_their_value_and_are_reported(serve):
    mock = serve(build_trig(["1234567.891234567e0", "1.5e0", "1e-20"]), fault=reply_as_qlever)
    with pytest.warns(KgstoreWarning, match="xsd:decimal and xsd:double"):
        assert_same_as_file(mock.url, build_trig(["1234567.891234567e0", "1.5", "1e-20"]))
    with pytest.raises(KgstoreError, match="SELECT"):
        kgstore.open(mock.url).query("CONSTRUCT WHERE { ?s ?p ?o }")
