import random

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from support import EX, PREFIXES, build_graphs, cli, cli_json, get_triple_sets

import kgstore
from kgstore.analysis.changes.outliers import find_large_steps


def write_versions(path, versions):
    path.mkdir(exist_ok=True)
    for name, turtle in versions.items():
        (path / f"{name}.ttl").write_text(PREFIXES + turtle)
    return path


TRIPLES = st.sets(st.tuples(*(st.sampled_from(terms) for terms in ("abc", "pq", "abcd"))), min_size=1)


@given(st.lists(TRIPLES, min_size=2, max_size=3))
def test_changes_equal_set_differences(versions):
    graphs = build_graphs(*(" ".join(f":{s} :{p} :{o} ." for s, p, o in triples) for triples in versions))
    result = kgstore.changes(graphs)
    sets = get_triple_sets(graphs)
    for step, before, after in zip(result.steps.to_dicts(), sets, sets[1:], strict=False):
        for change, expected in (("added", after - before), ("removed", before - after)):
            actual = result.triples.filter(second=step["second"], change=change).select("s", "p", "o").rows()
            assert set(actual) == expected
            assert step[change] == result.groups.filter(second=step["second"])[change].sum() == len(expected)
        assert (step["distance"] == 0) == (before == after)


def test_changes_groups_by_class_and_predicate():
    pets = ":rex a :Pet, :Dog . :tom a :Pet, :Cat . :rex :collar [ :size 3 ] ."
    graphs = build_graphs(f"{pets} :rex :age 1 . :x :age 5 .", f"{pets} :rex :age 2 . :tom :age 4 .")
    groups = kgstore.changes(graphs).groups.drop("first", "second").rows()
    assert groups == [
        (f"{EX}Dog", f"{EX}age", 1, 1),
        (f"{EX}Cat", f"{EX}age", 1, 0),
        (None, f"{EX}age", 0, 1),
    ]


def test_changes_unifies_relative_iris(tmp_path):
    write_versions(tmp_path, {"1": "<#me> :knows <you> .", "2": "<#me> :knows <you>; :age 3 ."})
    assert kgstore.changes(tmp_path).steps.select("added", "removed").rows() == [(1, 0)]


def test_changes_detects_schema_edits(tmp_path):
    data = ":rex a :Dog . :Dog a owl:Class . :Hound a owl:Class . :Pet a owl:Class ."
    schemas = [
        ":Dog rdfs:subClassOf :Pet .",
        ":Pet rdfs:subClassOf :Dog .",
        ":Dog owl:equivalentClass :Hound .",
    ]
    versions = {number: f"{data} {schema}" for number, schema in enumerate(schemas)}
    steps = kgstore.changes(write_versions(tmp_path, versions)).steps
    assert steps.select("added", "removed").rows() == [(1, 1), (1, 1)]
    assert steps["distance"].min() > 0


def find_large_indices(counts):
    counts = np.array(counts)
    return np.flatnonzero(find_large_steps(np.sqrt(counts), counts, np.zeros_like(counts))).tolist()


def test_find_large_steps_flags_count_outliers():
    assert find_large_indices([20, 25, 600, 18, 22, 900, 19]) == [2, 5]
    assert find_large_indices([0, 0, 0, 500, 0]) == [3]
    assert find_large_indices([0, 0, 30, 0, 0, 25, 0, 0, 35, 0]) == []
    assert (
        find_large_indices([1, 2, 1, 7])
        == find_large_indices([1, 1000])
        == find_large_indices([0, 0, 0])
        == []
    )


def test_find_large_steps_flags_distance_outlier():
    distances = np.array([1, 1.1, 15, 0.9, 4])
    assert np.flatnonzero(find_large_steps(distances, np.full(5, 20), np.zeros(5, int))).tolist() == [2]


@pytest.mark.parametrize("mean", [3, 20, 1000])
def test_find_large_steps_ignores_steady_series(mean):
    generator = np.random.default_rng(mean)
    assert not any(find_large_indices(generator.poisson(mean, generator.integers(3, 40))) for _ in range(100))


def test_steady_growth_is_not_unusual():
    triples = [f":item{number} :rank {random.Random(number).randint(0, 9)} ." for number in range(400)]
    graphs = build_graphs(*(" ".join(triples[:size]) for size in range(10, 400, 10)))
    assert not kgstore.changes(graphs).steps["unusual"].any()


def create_items(count):
    return "".join(f":item{n} a :Kind{n % 8} ; :shelf :shelf{n % 5} ." for n in range(count))


def create_links(predicate, count=8, parent=":Thing"):
    return "".join(f":Kind{n} {predicate} {parent} ." for n in range(count))


def find_unusual(extras, growth=15):
    versions = [create_items(60 + growth * index) + extra for index, extra in enumerate(extras)]
    return kgstore.changes(build_graphs(*versions)).steps["unusual"].arg_true().to_list()


@pytest.mark.parametrize("predicate", ["rdfs:subClassOf", "skos:broader", ":note"])
def test_lost_or_gained_predicate_is_unusual(predicate):
    links = create_links(predicate)
    assert find_unusual([links] * 5 + [""]) == [4]
    assert find_unusual([""] * 3 + [links] * 3) == [2]
    assert find_unusual([links] * 3 + [""] + [links] * 3) == [2, 3]
    assert find_unusual([links, ""]) == [0]


def test_lost_hierarchy_with_remaining_predicate_is_unusual():
    links = create_links("rdfs:subClassOf")
    restrictions = create_links("rdfs:subClassOf", parent="[ owl:onProperty :shelf ]")
    assert find_unusual([links + restrictions] * 4 + [restrictions]) == [3]
    assert find_unusual([links] * 4 + [create_links("rdfs:subClassOf", parent="owl:Thing")]) == [3]
    larger = create_links("rdfs:subClassOf", 12)
    assert find_unusual([larger] * 4 + [create_links("rdfs:subClassOf", 1)], 50) == [3]


@pytest.mark.parametrize("predicate", ["rdfs:subClassOf", ":note"])
def test_loss_of_dominant_predicate_is_unusual(predicate):
    graphs = build_graphs(create_items(2) + create_links(predicate, 30), create_items(2))
    assert kgstore.changes(graphs).steps["unusual"].item()


def test_large_removal_in_growing_series_is_unusual():
    assert find_unusual([create_links(":note", 60)] * 5 + [create_links(":note", 35)]) == [4]


@pytest.mark.parametrize(
    "extras",
    [
        [create_links(":note", count) for count in (0, 0, 6, 12, 18, 24)],
        [create_links(":note", count) for count in (18, 12, 6, 0, 0)],
        [create_links(":note", count) for count in (0, 0, 0, 2, 2, 2)],
        [create_links(":alarm", count) for count in (0, 6, 0, 0, 7, 0, 6, 0)],
        ["".join(create_links(f":note{n}") for n in range(count)) for count in range(6)],
    ],
    ids=["growth", "decline", "rare", "intermittent", "new in each step"],
)
def test_ordinary_predicate_change_is_not_unusual(extras):
    assert find_unusual(extras) == []


def test_sort_parameter_controls_order():
    graphs = build_graphs(":a :p 1 .", ":a :p 1, 2 .")
    assert kgstore.changes(graphs[::-1]).steps["added"].item() == 1
    assert kgstore.changes(graphs[::-1], sort=False).steps["added"].item() == 0


def test_changes_rejects_single_version():
    with pytest.raises(kgstore.UsageError, match="got 1"):
        kgstore.changes(build_graphs(":a :p 1 ."))


def test_changes_command_writes_json_csv_and_plot(tmp_path):
    sizes = {"v8": 50, "v9": 52, "v10": 55, "v11": 255, "v12": 257}
    versions = {name: " ".join(f":item{n} a :Item ." for n in range(size)) for name, size in sizes.items()}
    directory = write_versions(tmp_path / "releases", versions)
    outputs = [tmp_path / "a.csv", tmp_path / "a.png"]
    model_path = tmp_path / "model.npz"
    kgstore.save_model(kgstore.embedder("schema-sketch").fit(kgstore.open(directory).split()), model_path)
    steps = cli_json("changes", directory, "--triples", "--model", model_path)["steps"]
    assert [(step["added"], len(step["triples"]), step["unusual"]) for step in steps] == [
        (2, 2, False),
        (3, 3, False),
        (200, 200, True),
        (2, 2, False),
    ]
    stdout = cli("changes", directory, "--out", outputs[0], "--out", outputs[1]).stdout
    assert "1 unusual" in stdout
    assert "rdf:type" in stdout
    assert pl.read_csv(outputs[0]).height == 207
    assert outputs[1].read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("technique", ["schema-sketch", "wl"])
def test_changes_is_independent_of_batch_size(monkeypatch, technique):
    graphs = build_graphs(
        ":a a :A , :B ; :p 1 . :b a :A",
        ":a a :A , :B ; :p 2 . :b a :B , :C . :c a :B",
        ":a a :A ; :p [ :q 1 ]",
        ":a :p [ :q 1 ; :r 2 ]",
        ":a :p 3",
        ":a :p 3",
    )
    batched = kgstore.changes(graphs, technique)
    monkeypatch.setattr("kgstore.analysis.changes.api.MAX_BATCH_STEPS", 1)
    unbatched = kgstore.changes(graphs, technique)
    for table in ("steps", "groups", "triples"):
        assert_frame_equal(getattr(batched, table), getattr(unbatched, table))
