"""Every command shows labels, and `--json` keeps its IRIs."""

import pytest
from sources.mock_endpoint import MockEndpoint
from support import EX, PREFIXES, cli, cli_json, create_store

from kgstore.rdf.term_formatter import quote_label

MARKUP = "[bold]<script>alert(1)</script>"
SELECTION = ("kg.ttl", "--class", "Item")


@pytest.fixture(autouse=True)
def _write_source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    schema = f"""
    :K0 rdfs:label "tool"@en, "outil"@fr . :K1 rdfs:label "{MARKUP}" . :P0 rdfs:label "kind"@en, "genre"@fr .
    :G0 rdfs:label "cheap"@en, "bon marché"@fr . :G1 rdfs:label "costly"@en .
    """
    items = "".join(
        f':I{n} a :Item ; rdfs:label "item {n}"@en, "article {n}"@fr ; :P0 :K{n % 2} ; :size {n} .\n'
        for n in range(12)
    )
    (tmp_path / "kg.ttl").write_text(PREFIXES + schema + items)
    (tmp_path / "y.csv").write_text("graph,label\n" + "".join(f":I{n},{EX}G{n % 2}\n" for n in range(12)))


@pytest.mark.parametrize(
    "arguments",
    [
        ("similar", *SELECTION),
        ("similar", *SELECTION, "--graph", "item 3"),
        ("compare", *SELECTION, "I2", "I3", "--triples"),
        ("survey", *SELECTION),
        ("changes", *SELECTION),
        ("perturb", *SELECTION, "--experiment", "delete", "--graph", "I2", "--length", "5"),
    ],
)
def test_language_selects_displayed_labels(arguments):
    assert "item " in cli(*arguments).stdout
    assert "article " in cli(*arguments, "--language", "fr").stdout


def test_json_rows_keep_iris_and_gain_labels():
    for row in cli_json("similar", *SELECTION, "--language", "fr")["neighbours"]:
        for key in ("graph", "neighbour"):
            assert row[f"{key}_label"] == "article " + row[key].removeprefix(EX + "I")
    added = cli_json("compare", *SELECTION, "I2", "I3")["added"]
    assert {(row["p"], row["p_label"], row["o_label"]) for row in added} >= {
        (f"<{EX}P0>", "kind", MARKUP),
        (f"<{EX}size>", None, None),
    }


def test_evaluate_and_predict_show_labels_of_classes():
    training = ("evaluate", *SELECTION, "--labels", "y.csv", "--folds", "2", "--feature", "P0")
    assert "bon marché" in cli(*training, "--save-model", "m.npz", "--language", "fr").stdout
    assert "costly" in cli("predict", *SELECTION, "--model", "m.npz").stdout
    row = cli_json("predict", *SELECTION, "--model", "m.npz")["predictions"][0]
    assert (row["graph"], row["graph_label"]) == (EX + "I0", "item 0")
    assert (row["label"], row["class_label"]) == (":G0", "cheap")


def test_query_label_key_replaces_no_variable():
    query = "SELECT ?x ?x_label { VALUES ?x { :I1 } ?x :size ?x_label }"
    (row,) = cli_json("query", "kg.ttl", query)["rows"]
    assert row.keys() == {"x", "x_label", "x_label_"}
    assert row["x_label"].startswith('"1"') and row["x_label_"] == "item 1"
    assert "item" not in cli("query", "kg.ttl", query).stdout


def test_label_is_printed_as_plain_text():
    assert MARKUP in cli("compare", *SELECTION, "I2", "I3", "--triples").stdout


def test_invalid_language_is_refused_before_reading():
    assert "--language" in cli("similar", "missing.ttl", "--language", "fr,de", exit_code=2).stderr


def test_report_shows_stored_labels_as_text(tmp_path):
    trial = ("--technique", "bag", "--experiment", "delete", "--length", "2", "--repeats", "1", "--jobs", "0")
    cli("benchmark", *SELECTION, *trial, "--out", "run")
    (tmp_path / "kg.ttl").unlink()
    cli("report", "run", "--out", "report.html", "--language", "fr")
    page = (tmp_path / "report.html").read_text()
    assert "article " in page and "<script>alert" not in page


def test_unlabelled_graph_shows_label_of_its_root(tmp_path):
    graphs = "".join(f':g{n} {{ :r{n} rdfs:label "root {n}" ; :size {n} . }}' for n in range(2))
    (tmp_path / "kg.trig").write_text(PREFIXES + graphs)
    document = cli_json("similar", "kg.trig", "--graph", "root 0")
    assert (document["graph"], document["nearest"][0]["graph_label"]) == (EX + "g0", "root 1")


def test_ontology_supplies_labels_of_predicted_classes(tmp_path):
    (tmp_path / "more.ttl").write_text(PREFIXES + ':G1 rdfs:label "cher"@fr .')
    source = (*SELECTION, "--ontology", "more.ttl", "--language", "fr")
    assert "cher" in cli("evaluate", *source, "--labels", "y.csv", "--folds", "2", "--feature", "P0").stdout


def test_query_on_endpoint_survives_failed_label_request():
    def refuse_labels(request):
        if is_refusing and "#label" in request.query:
            request.send_error(403)
            return True
        return False

    endpoint = MockEndpoint(create_store(':a :p :b . :b rdfs:label "bee" .'), fault=refuse_labels)
    arguments = ("query", endpoint.url, f"SELECT ?o {{ ?s <{EX}p> ?o }}")
    try:
        is_refusing = False
        assert cli_json(*arguments)["rows"] == [{"o": f"<{EX}b>", "o_label": "bee"}]
        is_refusing = True
        assert cli_json(*arguments)["rows"] == [{"o": f"<{EX}b>"}]
    finally:
        endpoint.stop()


def test_survey_reasons_use_language():
    reasons = [row["reason"] or "" for row in cli_json("survey", *SELECTION, "--language", "fr")["outliers"]]
    assert any("article " in reason or "genre" in reason for reason in reasons)


def test_survey_page_shows_labels_of_graphs_as_text(tmp_path):
    with (tmp_path / "kg.ttl").open("a") as file:
        file.write(f':I12 a :Item ; rdfs:label "{MARKUP}" .')
    cli("survey", *SELECTION, "--out", "survey.html", "--language", "fr")
    page = (tmp_path / "survey.html").read_text()
    assert f":I3 {quote_label('article 3')}" in page
    assert "alert(1)" in page and "<script>alert" not in page
