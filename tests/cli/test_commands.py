import json

import numpy as np
import pyoxigraph as ox
import pytest
from support import PREFIXES, cli, cli_json, get_triple_sets, run_python

import kgstore
from kgstore.messages import Option

RECIPES = ["demo", "--class", "Recipe"]


def test_help_imports_nothing_heavy():
    code = """
import sys
from kgstore.cli import main
try:
    main()
finally:
    heavy = {"torch", "gensim", "sklearn", "textual", "matplotlib", "polars", "numpy", "pydantic"}
    print("loaded:", *sorted(heavy & set(sys.modules)))
"""
    assert run_python(code, "--help").splitlines()[-1] == "loaded:"


@pytest.mark.parametrize(
    ("command", "code", "message"),
    [
        ("stats kg.tll", 1, "kg.ttl?"),
        ("stats broken.ttl", 1, "broken.ttl, line 2"),
        ("stats kg.ttl", 2, ":Cat (1)"),
        ("stats kg.ttl --class Kat", 2, "Cat?"),
        ("benchmark kg.ttl --technique wll", 2, " wl?"),
        ("benchmark kg.ttl --technique wl --param dgk.epochs=2", 2, "dgk"),
        ("embed kg.ttl --class Cat --out v.xlsx", 2, ".parquet"),
        ("embed kg.ttl --class Cat --out v.npz --save-model kg.ttl", 2, "input"),
        ("embed kg.ttl --class Cat --out kg.ttl/v.csv", 1, "kg.ttl"),
        ("evaluate kg.ttl --class Cat", 2, "--label-predicate"),
        ("init kg.ttl", 1, "kg.ttl"),
    ],
)
def test_invalid_call_prints_one_line(tmp_path, command, code, message):
    (tmp_path / "kg.ttl").write_text(PREFIXES + ":tom a :Cat .")
    (tmp_path / "broken.ttl").write_text("<urn:a> <urn:b> 1 .\n<urn:a> <urn:b> .\n")
    process = cli(*command.split(), cwd=tmp_path, exit_code=code)
    assert not process.stdout
    assert message in process.stderr and len(process.stderr.splitlines()) == 1
    assert len(list(tmp_path.iterdir())) == 2


def test_stats(demo):
    actual = cli_json("stats", *RECIPES)
    assert (actual["graphs"], actual["triples"]) == (60, len(demo.s))


def test_perturb_script_rebuilds_series(tmp_path):
    options = "--graph recipe03 --experiment substitute --length 12 --out s.nq --script s.ru --preview"
    cli(
        "perturb", *RECIPES, *options.replace("12", "3").split(), cwd=tmp_path
    )  # a rerun replaces its outputs
    process = cli("perturb", *RECIPES, *options.split(), cwd=tmp_path)
    assert "Step 11:" in process.stdout and "− removed r:recipe03" in process.stdout
    store = ox.Store()
    store.update((tmp_path / "s.ru").read_text())
    written = get_triple_sets(kgstore.open(tmp_path / "s.nq").split())
    assert len(written) == 12
    assert get_triple_sets(kgstore.open(store).split()) == written


def test_output_escapes_control_characters(tmp_path):
    (tmp_path / "kg.ttl").write_text(
        PREFIXES + ':tom a :Cat ; :says "[red]x[/] :smile: \\u001b[2J \\u009b" .'
    )
    shown = cli(
        "perturb", "kg.ttl", "--class", "Cat", "--experiment", "property", "--length", "2", cwd=tmp_path
    ).stdout
    assert "[red]x[/] :smile:" in shown
    assert "\x1b" not in shown and "\x9b" not in shown


def test_init_file_runs(tmp_path):
    cli("init", cwd=tmp_path)
    process = cli("run", "experiment.toml", "--full", cwd=tmp_path)
    assert all(word in process.stdout for word in ("schema-sketch", "drop-literals", "▁", "Use "))
    rows = cli_json("run", "experiment.toml", cwd=tmp_path)["scores"]
    scores = {row["technique"]: row["schema_score"] for row in rows if row["experiment"] == "superclass"}
    assert (scores["schema-sketch"], scores["wl (infer=false)"]) == (1, 0.5)
    assert len(kgstore.find_runs(tmp_path / "runs")) == 1


def test_benchmark_fails_on_noop_script(tmp_path):
    (tmp_path / "idle.ru").write_text("DELETE WHERE { <urn:no> ?p ?o }")
    process = cli(
        "benchmark",
        *RECIPES,
        *["--technique", "size", "--experiment", "idle.ru", "--length", "3", "--repeats", "1", "--json"],
        exit_code=1,
        cwd=tmp_path,
    )
    assert "idle.ru" in process.stderr
    assert json.loads(process.stdout)["scores"][0]["increase_rate"] is None


def test_compare_and_similar_match_api(tmp_path, demo):
    for name, graph in zip(("a b.ttl", "c.d.ttl"), demo[:2].to_rdflib(), strict=True):
        graph.serialize(tmp_path / name)
    expected = kgstore.embedder("wl").fit(demo).distances(demo[0], demo)[0]
    wl = ["--technique", "wl"]
    assert cli_json("compare", "a b.ttl", "c.d.ttl", *wl, cwd=tmp_path)["distance"] == pytest.approx(
        expected[1]
    )
    assert cli_json("compare", *RECIPES, "recipe01", "recipe02", *wl)["distance"] == pytest.approx(
        expected[1]
    )
    actual = cli_json("similar", *RECIPES, "--graph", "a b.ttl", *wl, cwd=tmp_path)
    assert [row["distance"] for row in actual["nearest"]] == pytest.approx(np.sort(expected)[:10])
    assert actual["farthest"][0]["graph"] == demo.names[expected.argmax()]


def test_benchmark_ignores_run_directory_in_source(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.ttl").write_text(PREFIXES + f":{name} :p :x, :y .")
    options = ["--technique", "size", "--experiment", "add", "--length", "2", "--repeats", "1"]
    first, again = (cli_json("benchmark", ".", *options, cwd=tmp_path) for _ in range(2))
    assert first == again


def test_evaluate():
    actual = cli_json(
        "evaluate", "demo", "--labels", kgstore.demo_labels(), "--technique", "wl", "--repeats", "1"
    )
    assert [row["technique"] for row in actual["scores"]] == ["wl", "bag", "majority"]
    assert actual["scores"][0]["accuracy"] > 0.8


def test_evaluate_renders_technique_error_with_flags(monkeypatch):
    def fail(self, graphs):
        raise kgstore.UsageError(t"Lower {Option('depth')}.")

    monkeypatch.setattr(type(kgstore.embedder("wl")), "_fit", fail)
    options = ["--labels", kgstore.demo_labels(), "--technique", "wl", "--folds", "2", "--repeats", "1"]
    process = cli("evaluate", "demo", *options, "--json", exit_code=1)
    assert "--depth" in process.stderr
    assert "--depth" in json.loads(process.stdout)["scores"][0]["error"]
