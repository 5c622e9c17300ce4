import http.server
import threading
from itertools import pairwise

import pyoxigraph as ox
import pytest
from support import EX, build_graphs, get_triple_sets

import kgstore
from kgstore.perturbations import scripts
from kgstore.perturbations.scripts import Script, ScriptRunner, example_scripts

KG = "PREFIX kg: <urn:kgstore:>\n"
PETS = build_graphs(":tom a :Cat ; :age 3 ; :likes :kit .", schema=":Cat rdfs:subClassOf :Pet .")


@pytest.fixture(scope="module")
def runner():
    with ScriptRunner() as script_runner:
        yield script_runner


@pytest.mark.parametrize("name", example_scripts())
def test_example_series_is_gradual_and_replayable(runner, demo, name):
    series = runner.series(Script.read(f"examples/{name}.ru"), demo, 6, seed=1)
    steps = get_triple_sets(series.graphs)
    assert len(steps) > 3
    assert all(a != b and steps[0] - a <= steps[0] - b for a, b in pairwise(steps))
    store = ox.Store()
    store.update(series.replay_script())
    assert get_triple_sets(kgstore.open(store).split()) == steps


def test_superclass_example_ends_like_schema_experiment(runner):
    scripted_end = runner.series(Script.read("examples/superclass.ru"), PETS, 7, seed=0).graphs[-1]
    assert get_triple_sets(scripted_end) == get_triple_sets(
        kgstore.make_series(PETS, "schema", length=2).graphs[-1]
    )


def test_custom_functions_return_expected_values(runner):
    text = (
        KG
        + """INSERT { <urn:at> <urn:step> ?step ; <urn:part> ?part ; <urn:chance> ?chance ; <urn:up> ?up }
    WHERE { ?s a ?c BIND(kg:step() AS ?step) BIND(STR(kg:fraction()) AS ?part) BIND(kg:random(?s) AS ?chance)
            GRAPH kg:schema { ?c rdfs:subClassOf ?up } FILTER(?up = kg:superclass(?c)) }"""
    )

    def get_values(seed, predicate):
        last = get_triple_sets(runner.series(Script("x", text), PETS, 3, seed).graphs)[-1]
        return sorted(o.split("^^")[0].strip('"') for _, p, o in last if p == f"<urn:{predicate}>")

    assert get_values(0, "step") == ["1", "2"]
    assert get_values(0, "part") == ["0.5", "1"]
    assert get_values(0, "up") == [f"<{EX}Pet>"]
    assert len(get_values(0, "chance")) == 1
    assert get_values(0, "chance") == get_values(0, "chance") != get_values(1, "chance")


@pytest.fixture
def listener():
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def parse_request(self):
            requests.append(self.raw_requestline)
            return False

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}/", requests
        server.shutdown()


@pytest.mark.parametrize(
    "text",
    [
        "LOAD <URL>",
        "PREFIX e: <URL>\nLOADe:x",
        "INSERT DATA { <urn:a> <urn:b> 1 } ;\nlOaD SILENT <URL>",
        "PREFIX e: <URL>\nINSERT { ?s ?p 1 } WHERE { SERVICEe:x{ ?s ?p ?o } }",
        "DELETE { ?s ?p ?o } WHERE { ?s ?p ?o FILTER EXISTS { service <URL> { ?a ?b ?c } } }",
    ],
)
def test_load_and_service_are_rejected(runner, listener, text):
    url, requests = listener
    with pytest.raises(kgstore.SparqlError, match="LOAD and SERVICE"):
        runner.series(Script("x", text.replace("URL", url)), PETS, 3, 0)
    assert not requests


def test_load_and_service_are_allowed_in_names_and_strings(runner):
    text = (
        'PREFIX load: <urn:service:> # LOAD\nINSERT { ?service load:load "SERVICE" } WHERE { ?service a ?c }'
    )
    added = runner.series(Script("x", text), PETS, 3, 0).changes().rows()
    assert added == [(1, "added", f"<{EX}tom>", "<urn:service:load>", '"SERVICE"')]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("DELETE { ?s ?p ?o }\nWHERE { ?s ?p ?o\nFILTER(?o >) }", r"my\.ru, line 3"),
        ("DELETE { ?s ?p ?o } WHERE { ?s ?p ?o", r"my\.ru, line 1.*syntax error"),
        ("INSERT { ?s ?p ?typo } WHERE { ?s ?p ?o }", "changes nothing"),
        ("SELECT * WHERE { ?s ?p ?o }", "query.*update"),
        ("DELETE WHERE { ?s nope:age ?o }", "prefix nope:"),
        ("INSERT DATA { GRAPH <urn:other> { <urn:a> <urn:b> 1 } }", "named graph"),
        (KG + "CLEAR GRAPH kg:schema ; DELETE WHERE { ?s a ?c }", "named graph"),
        (KG + "DELETE { ?s ?p ?o } WHERE { ?s ?p ?o FILTER(kg:rnadom() < 1) }", "rnadom"),
        ("INSERT {} WHERE " + "{" * 500 + "}" * 500, r"brackets.*100"),
    ],
)
def test_invalid_script_error_names_cause(runner, tmp_path, text, message):
    (tmp_path / "my.ru").write_text("\ufeff" + text, newline="\r\n")
    with pytest.raises(kgstore.KgstoreError, match=message):
        runner.series(Script.read(tmp_path / "my.ru"), PETS, 3, 0)


def test_slow_script_times_out(demo):
    endless = """DELETE { ?a ?b ?c } WHERE { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i . ?j ?k ?l . ?m ?n ?o
        FILTER(CONCAT(STR(?c), STR(?f), STR(?i), STR(?l), STR(?o)) = '') }"""
    with ScriptRunner(time_limit=2) as runner, pytest.raises(kgstore.KgstoreError, match="time limit of 2 s"):
        runner.series(Script("x", endless), demo, 3, 0)


def test_script_exceeding_triple_limit_raises(monkeypatch):
    monkeypatch.setattr(scripts, "MAX_NEW_TRIPLES", 100)
    doubling = Script("x", "INSERT { [] ?p ?o } WHERE { ?s ?p ?o }")
    with pytest.raises(kgstore.KgstoreError, match="limit of 100 "):
        scripts._find_longest_series(doubling, PETS, 50, 0)
