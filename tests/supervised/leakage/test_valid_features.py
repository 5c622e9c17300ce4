"""Tests that the leakage check keeps valid features, and removes only evident restatements of the label."""

import random

import pytest
from support import EX, create_store

import kgstore
from kgstore.supervised.leakage.detection import Leak, find_leaks

pytestmark = pytest.mark.filterwarnings("ignore::kgstore.KgstoreWarning")
GRAPH_COUNT = 150


def create_dataset(describe, group_size=1):
    """Return a source, its graphs and labels that are random per group of `group_size` graphs."""
    generator = random.Random(3)
    classes = [label for label in generator.choices((0, 1), k=GRAPH_COUNT) for _ in range(group_size)]
    classes = classes[:GRAPH_COUNT]
    turtle = "".join(
        f":g{index} a :Case ; :pulse {generator.random():.4f} {describe(index, label, generator)} ."
        for index, label in enumerate(classes)
    )
    source = kgstore.open(create_store(turtle))
    graphs = source.split(roots=[f"{EX}g{index}" for index in range(GRAPH_COUNT)])
    return source, graphs, [("mild", "severe")[label] for label in classes]


def write_labels(path, graphs, labels, group_size=1):
    rows = enumerate(zip(graphs.names, labels, strict=True))
    path.write_text(
        "graph,label,group\n"
        + "".join(f"{name},{label},{index // group_size}\n" for index, (name, label) in rows)
    )
    return path


def draw_count(label, generator):
    return generator.randint(6, 24) if label else generator.randint(0, 7)


@pytest.mark.parametrize("template", ["; :count {}", '; :count "{}"', "; :test [ :key :count ; :value {} ]"])
def test_overlapping_measurement_is_no_leak(template):
    _, graphs, labels = create_dataset(
        lambda _, label, generator: template.format(draw_count(label, generator))
    )
    assert not find_leaks(graphs, labels)


def test_overlapping_measurement_survives_removal_of_leak(tmp_path):
    source, graphs, labels = create_dataset(
        lambda _, label, generator: f"; :count {draw_count(label, generator)} ; :grade :grade{label}"
    )
    cleaned, _ = kgstore.labelled_graphs(source, table=write_labels(tmp_path / "l.csv", graphs, labels))
    assert list(cleaned.selection.exclude) == [EX + "grade"]


@pytest.mark.parametrize(
    ("describe", "is_removable"),
    [
        (lambda index, label, _: f'; :value "{"NY"[label]}"', True),
        (lambda index, label, _: f'; :value "{index}"' * label, True),
        (lambda index, label, _: f'; :value "{"NY"[label if index % 12 else 1 - label]}"', False),
        (lambda index, label, _: f"; :value {index % 5}" * (label and index % 3 > 0), False),
        (lambda index, label, _: f"; :value {10 * label + index % 8}", False),
        (lambda index, label, _: f"; :value :ward{3 * label + index % 3}", False),
    ],
    ids=["code", "presence", "92% right", "two thirds of a class", "disjoint ranges", "several per class"],
)
def test_only_evident_restatement_is_removable(describe, is_removable):
    assert find_leaks(*create_dataset(describe)[1:]) == [Leak(EX + "value", is_removable)]


def describe_visit(index, label, _):
    weight = random.Random(index // 3).gauss(70 + 25 * label, 6)
    return f"; :patient :p{index // 3} . :p{index // 3} a :Patient ; :weight {weight:.2f}"


@pytest.mark.parametrize("features", [(), "patient"])
def test_link_to_entity_is_grouped_and_its_features_are_kept(features):
    _, graphs, labels = create_dataset(describe_visit, group_size=3)
    with pytest.warns(kgstore.KgstoreWarning, match="groups: 50, largest: 3"):
        result = kgstore.evaluate(graphs, labels, features=features, folds=3, repeats=1)
    assert result.scores["accuracy"][0] > 0.85


def test_leak_on_grouped_entity_is_found():
    _, graphs, labels = create_dataset(
        lambda index, label, _: f"{describe_visit(index, label, _)} ; :grade {label}", group_size=3
    )
    assert find_leaks(graphs, labels) == [Leak(EX + "grade", True)]


def test_features_option_covers_description_of_linked_entity():
    _, graphs, labels = create_dataset(
        lambda _, label, __: f'; :ward :w{label} . :w{label} a :Ward ; :name "W{label}"'
    )
    assert find_leaks(graphs, labels)
    assert not find_leaks(graphs, labels, features="ward")


def test_identifier_of_declared_group_is_no_leak(tmp_path):
    source, graphs, labels = create_dataset(lambda index, *_: f'; :patientId "P{index // 10}"', group_size=10)
    assert find_leaks(graphs, labels) == [Leak(EX + "patientId", False)]
    table = write_labels(tmp_path / "l.csv", graphs, labels, group_size=10)
    graphs, labels = kgstore.labelled_graphs(source, table=table)
    assert not graphs.selection.exclude
    kgstore.evaluate(graphs, labels, "bag", folds=3, repeats=1)
    kgstore.benchmark(graphs, "bag", labels=table, experiments=["neighbours"], jobs=0)
