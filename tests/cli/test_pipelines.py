import rdflib
from support import cli_json

import kgstore

RECIPES = ["demo", "--class", "Recipe"]
KG = rdflib.Namespace("urn:kgstore:")


def test_evaluate_predict_similar_query_pipeline(tmp_path, demo):
    labels = ["--labels", kgstore.demo_labels(), "--folds", "3", "--repeats", "1"]
    trained = cli_json("evaluate", "demo", *labels, "--save-model", "m.npz", cwd=tmp_path)
    assert trained["best"] == "schema-profile"
    predicted = cli_json("predict", *RECIPES, "--model", "m.npz", "--out", "p.ttl", cwd=tmp_path)[
        "predictions"
    ]
    assert [row["label"] for row in predicted] == ["soup", "salad", "cake"] * 20
    kgstore.load(tmp_path / "store", tmp_path / "p.ttl")
    assert kgstore.open(tmp_path / "store").query("SELECT * { ?p a kg:Prediction }").height == 60

    kgstore.embed(demo, kgstore.load_model(tmp_path / "m.npz")).save(tmp_path / "v.parquet")
    neighbours = cli_json("similar", "v.parquet", "--top", "1", "--out", "n.ttl", cwd=tmp_path)["neighbours"]
    assert neighbours == kgstore.similar(tmp_path / "v.parquet", top=1).to_dicts()
    assert len(list(rdflib.Graph().parse(tmp_path / "n.ttl").subjects(KG.neighbour))) == 60

    query = "SELECT ?g { ?g a :Recipe FILTER(?g != r:recipe01) } ORDER BY kg:distance(r:recipe01, ?g) LIMIT 1"
    rows = cli_json("query", "demo", query, "--vectors", "v.parquet", cwd=tmp_path)["rows"]
    assert rows == [{"g": f"<{neighbours[0]['neighbour']}>"}]


def test_benchmark_scores_as_rdf(tmp_path):
    options = ["--technique", "size", "--experiment", "add", "--length", "4", "--repeats", "2", "--jobs", "0"]
    scores = cli_json("benchmark", *RECIPES, *options, "--out", "s.ttl", cwd=tmp_path)["scores"]
    read = rdflib.Graph().parse(tmp_path / "s.ttl")
    rates = {
        str(read.value(node, KG.technique)): read.value(node, KG.score).toPython()
        for node in read.subjects(KG.measure, rdflib.Literal("increase_rate"))
    }
    assert rates["size"] == 1
    assert set(rates) == {row["technique"] for row in scores}
