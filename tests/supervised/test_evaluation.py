from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import balanced_accuracy_score, recall_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from support import EX, build_graphs, create_fast_embedder, create_store, get_triple_sets

import kgstore
from kgstore.messages import Option
from kgstore.supervised import held_out_scoring, kernel_ridge
from kgstore.supervised.leakage import detection

pytestmark = pytest.mark.filterwarnings("ignore::kgstore.KgstoreWarning")
DISHES = [["soup", "salad", "cake"][number % 3] for number in range(60)]


def get_accuracies(result):
    return dict(result.scores.select("technique", "accuracy").rows())


def test_evaluate_scores_technique_and_baselines(tmp_path):
    graphs, labels = kgstore.labelled_graphs(kgstore.open("demo"), table=kgstore.demo_labels())
    assert labels == DISHES
    result = kgstore.evaluate(graphs, labels, repeats=1)
    assert list(get_accuracies(result)) == ["schema-profile", "bag", "majority"]
    assert get_accuracies(result)["schema-profile"] > 0.85
    assert get_accuracies(result)["majority"] == pytest.approx(1 / 3)
    result.save_map(tmp_path / "map.png")
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")


def test_shuffled_labels_score_at_chance(demo):
    names = [technique.name for technique in kgstore.techniques()]
    result = kgstore.evaluate(
        demo,
        np.random.default_rng(0).permutation(DISHES),
        [create_fast_embedder(name) for name in names],
        folds=5,
        repeats=1,
    )
    assert list(get_accuracies(result)) == [*names, "majority"]
    assert max(get_accuracies(result).values()) < 1 / 3 + 3 * np.sqrt(2 / 9 / 60)


def test_evaluate_fits_on_training_graphs_or_reports_single_fit(demo, monkeypatch):
    fitted = []
    embedded = []

    @dataclass(kw_only=True, eq=False)
    class Spy(kgstore.Embedder):
        name = "spy"

        def _fit(self, graphs):
            fitted.append(set(graphs.names))
            return graphs.sizes[:, None] * 1.0

        def _transform(self, graphs):
            embedded.append(set(graphs.names))
            return graphs.sizes[:, None] * 1.0

    groups = [number // 4 for number in range(60)]
    result = kgstore.evaluate(demo, DISHES, [Spy()], groups=groups, folds=3, repeats=1)
    assert "15 groups" in result.protocol
    assert "training graphs alone" in result.protocol
    assert sorted(name for names in embedded for name in names) == list(demo.names)
    for training, tested in zip(fitted, embedded, strict=True):
        assert not {groups[demo.index(name)] for name in training} & {
            groups[demo.index(name)] for name in tested
        }

    monkeypatch.setattr(held_out_scoring, "MAX_REFITTED_TRIPLES", 10)
    assert "without their labels: spy, bag" in kgstore.evaluate(demo, DISHES, [Spy()], folds=2).protocol
    assert len(fitted) == 4


def test_group_column_is_read_from_every_label_format(tmp_path, demo):
    frame = pl.DataFrame({"graph": demo.names, "label": DISHES, "group": [n // 10 for n in range(60)]})
    frame.write_csv(tmp_path / "labels.csv")
    _, grouped_labels = kgstore.labelled_graphs("demo", table=tmp_path / "labels.csv")
    for labels in (frame, tmp_path / "labels.csv", grouped_labels):
        assert "6-fold" in kgstore.evaluate(demo, labels, "bag", repeats=1).protocol


def test_fixed_split_does_not_train_on_test_labels(tmp_path, demo):
    (tmp_path / "test.csv").write_text("graph\n" + "\n".join(demo.names[:15]))
    correct_labels = kgstore.evaluate(demo, DISHES, test=tmp_path / "test.csv")
    unseen_labels = kgstore.evaluate(demo, ["stew"] * 15 + DISHES[15:], test=demo.names[:15])
    assert "45 graphs to train on, 15 to test" in correct_labels.protocol
    assert get_accuracies(correct_labels)["schema-profile"] > 0.7
    assert set(get_accuracies(unseen_labels).values()) == {0}


def test_leave_one_out_equals_refitting():
    points, targets = np.random.default_rng(0).normal(size=(2, 20, 3))
    refitted = [
        cross_val_predict(KernelRidge(alpha=penalty), points, targets, cv=LeaveOneOut())
        for penalty in kernel_ridge.PENALTIES
    ]
    assert kernel_ridge._compute_leave_one_out_errors(points @ points.T, targets) == pytest.approx(
        [((predicted - targets) ** 2).sum() for predicted in refitted]
    )


def test_label_predicate_is_removed_with_entailing_predicates():
    source = kgstore.open(
        create_store("""
        :sick owl:equivalentProperty :ill ; owl:inverseOf :status . :dying rdfs:subPropertyOf :ill .
        :in owl:inverseOf :has . :has owl:equivalentProperty :holds .
        :a :sick true ; :ill true ; :dying true ; :smokes true ; :in :x . :x :holds :a ; :size 1 .
        :b :sick false ; :smokes false ; :in :y . :c :in :x, :y ; :smokes true .""")
    )
    graphs, labels = kgstore.labelled_graphs(source, predicate="sick")
    assert (graphs.names, labels) == ((EX + "a", EX + "b"), ["true", "false"])
    assert {p for triples in get_triple_sets(graphs) for _, p, _ in triples} == {
        f"<{EX}{name}>" for name in ("smokes", "in", "holds", "size")
    }
    with pytest.warns(kgstore.KgstoreWarning, match=f"{EX}c"):
        graphs, _ = kgstore.labelled_graphs(source, predicate="in", incoming=True, depth="all")
    assert not {f"<{EX}{name}>" for name in ("in", "holds", "x", "y")} & set(graphs.terms.text)


def test_labels_align_by_name_in_any_container(demo):
    by_name = dict(reversed(list(zip(demo.names, [0, 1.0, 2, 0.0, 1, 2] * 10, strict=True))))
    frame = pl.DataFrame({"graph": list(by_name), "dish": [float(value) for value in by_name.values()]})
    results = [
        kgstore.evaluate(demo, labels, "bag", folds=3, repeats=1)
        for labels in (by_name, frame, np.arange(60) % 3)
    ]
    assert get_accuracies(results[0]) == get_accuracies(results[1]) == get_accuracies(results[2])


def test_predicate_leaking_table_labels_is_removed(tmp_path):
    source = create_store(
        ":in owl:inverseOf :has . :b :in :y ; :p 2 . :a :in :x ; :p 1 . :x :has :a ; :size 1 ."
    )
    (tmp_path / "labels.csv").write_text(f"{EX}b,{EX}y\n{EX}a,{EX}x\n")
    with pytest.warns(kgstore.KgstoreWarning, match="features="):
        graphs, _ = kgstore.labelled_graphs(source, table=tmp_path / "labels.csv", incoming=True)
    assert (graphs.names, graphs.sizes.tolist()) == ((EX + "b", EX + "a"), [1, 1])


def test_persisted_split_rejects_unsupported_options(tmp_path):
    kgstore.split_into(create_store(":a :in :x ; :p 1 . :x :size 1 ."), tmp_path / "store", roots=EX + "a")
    source = kgstore.open(tmp_path / "store")
    assert source.split(exclude="p").sizes.tolist() == [2]
    with pytest.raises(kgstore.KgstoreError, match="exclude"):
        source.split(exclude="in")
    with pytest.raises(kgstore.UsageError, match="depth"):
        source.split(depth=1)


def test_label_predicate_is_removed_from_hierarchy():
    source = kgstore.open(
        create_store(":a skos:broader :x ; :p 1 . :b :p 2 . :y skos:narrower :b . :x skos:narrower :a .")
    )
    graphs, labels = kgstore.labelled_graphs(source, predicate="skos:broader", incoming=True)
    assert len(labels) == 2
    assert not graphs.hierarchy.statements
    assert graphs.sizes.tolist() == [1, 1]


def test_aifb_affiliation_is_removed(data):
    graphs, labels = kgstore.labelled_graphs(
        kgstore.open(data / "aifb.n3.gz"), predicate="affiliation", incoming=True, depth=3, exclude="member"
    )
    assert len(labels) == 178
    assert not graphs.triples()["p"].str.contains("#(affiliation|employs)>").any()


@pytest.mark.parametrize(
    ("rows", "options", "expected_value"),
    [
        ("r:recipe01,a\nr:nowhere,b", {}, "recipe/nowhere"),
        ("r:recipe01,a\nr:nowhere,b", {"root_class": "Recipe"}, "r:nowhere"),
        ("recipe01,a\nrecipe01,b", {"root_class": "Recipe"}, "recipe01"),
    ],
)
def test_invalid_label_error_names_graph(tmp_path, rows, options, expected_value):
    (tmp_path / "labels.csv").write_text(f"graph,label\n{rows}")
    with pytest.raises(kgstore.KgstoreError, match=expected_value):
        kgstore.labelled_graphs(kgstore.open("demo"), table=tmp_path / "labels.csv", **options)


def test_labels_are_exact_text(demo):
    labels = ["None", "nan", "<NA>", "Co", "CO", "1.0"] * 10
    assert kgstore.evaluate(demo, labels, "size", folds=2, repeats=1).labels == labels


def test_prefix_shortening_keeps_labels_distinct(tmp_path):
    source = create_store(':a :is rdf:nil ; :p 1 . :b :is "rdf:nil" ; :p 2 . :c :is "say \\"<5\\"" ; :p 3 .')
    assert len(set(labels := kgstore.labelled_graphs(source, predicate="is")[1])) == 3
    assert labels[2] == 'say "<5"'
    (tmp_path / "labels.tsv").write_text(f"{EX}a\t<5\n{EX}b\t5\n{EX}c\t5>\n")
    assert kgstore.labelled_graphs(source, table=tmp_path / "labels.tsv")[1] == ["<5", "5", "5>"]


def test_evaluate_reads_label_table_path(demo):
    assert kgstore.evaluate(demo, str(kgstore.demo_labels()), "size", folds=2, repeats=1).labels == DISHES


def test_data_frame_with_conflicting_labels_is_rejected(demo):
    frame = pl.DataFrame({"graph": [*demo.names, demo.names[0]], "dish": [*DISHES, "cake"]})
    with pytest.raises(kgstore.KgstoreError, match="recipe01"):
        kgstore.evaluate(demo, frame)


def test_recalls_match_scikit_learn_and_report_missed_class():
    generator = np.random.default_rng(0)
    labels = ["fault" if index < 5 else ("low", "high")[index % 2] for index in range(80)]
    graphs = build_graphs(
        *(f":m :load {index % 2 * 40 + generator.uniform(0, 50):.2f} ." for index in range(80))
    )
    with pytest.warns(kgstore.KgstoreWarning, match="fault"):
        result = kgstore.evaluate(graphs, labels, folds=4, repeats=1)
    actual = result.predictions["actual"]
    predicted = result.predictions["label"]
    recalls = result.recalls.filter(technique=result.best)
    assert recalls.select("label", "graphs").rows() == [("fault", 5), ("high", 38), ("low", 37)]
    assert recalls["recall"].to_list() == pytest.approx(recall_score(actual, predicted, average=None))
    balanced = dict(result.scores.select("technique", "balanced_accuracy").rows())
    assert balanced[result.best] == pytest.approx(balanced_accuracy_score(actual, predicted))
    assert balanced["majority"] <= 1 / 3


def test_leak_check_runs_once_for_labelled_graphs(monkeypatch):
    calls = []
    monkeypatch.setattr(detection, "find_class_leaks", lambda *arguments: calls.append(1) or {})
    source = create_store("".join(f':g{index} :kind "k{index % 2}" ; :once {index} .' for index in range(12)))
    graphs, labels = kgstore.labelled_graphs(source, predicate="kind")
    kgstore.evaluate(graphs, labels, "size", folds=2, repeats=1)
    assert len(calls) == 1
    kgstore.evaluate(graphs, sorted(labels), "size", folds=2, repeats=1)
    assert len(calls) == 2


def test_technique_error_keeps_option_reference(demo):
    @dataclass(kw_only=True, eq=False)
    class Failing(kgstore.Embedder):
        name = "failing"

        def _fit(self, graphs):
            raise kgstore.KgstoreError(t"Lower {Option('depth')}.")

        _transform = _fit

    result = kgstore.evaluate(demo, DISHES, [Failing()], folds=2, repeats=1)
    assert result.errors["failing"].references == [Option("depth")]
    assert result.scores["error"][0] == result.errors["failing"]
