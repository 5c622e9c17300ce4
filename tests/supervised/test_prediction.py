import numpy as np
import polars as pl
import pytest
import rdflib
from sklearn.metrics import r2_score
from support import EX, create_store

import kgstore
from kgstore.supervised.regression_labels import parse_regression_targets
from kgstore.supervised.targets import create_targets

pytestmark = pytest.mark.filterwarnings("ignore::kgstore.KgstoreWarning")
FAST_OPTIONS = {"folds": 3, "repeats": 1}
KG = rdflib.Namespace("urn:kgstore:")


def build_flats(count, seed=0, extra_turtle=lambda rent: ""):
    """Return a source of flats and their rents, a noisy linear function of area and floor."""
    generator = np.random.default_rng(seed)
    area = generator.uniform(20, 120, count).round(1)
    floor = generator.integers(0, 9, count)
    rents = (10 * area + 50 * floor + generator.normal(0, 40, count)).round(2)
    text = "".join(
        f":f{n:03} a :Flat ; :area {area[n]} ; :floor {floor[n]} {extra_turtle(rents[n])} ."
        for n in range(count)
    )
    return kgstore.open(create_store(text)), rents


def test_regression_intervals_cover_new_graphs(tmp_path):
    source, rents = build_flats(150, extra_turtle=lambda rent: f"; :rent {rent}")
    graphs, labels = kgstore.labelled_graphs(source, predicate="rent")
    result = kgstore.evaluate(graphs, labels, save_model=tmp_path / "m.npz", **FAST_OPTIONS)
    scores = dict(result.scores.select("technique", "r2").rows())
    assert scores["schema-profile"] == pytest.approx(r2_score(rents, result.predictions["label"]))
    assert scores["mean"] <= 0
    result.save_map(tmp_path / "map.svg")

    new_source, rents = build_flats(200, seed=1)
    predicted = kgstore.predict(new_source, tmp_path / "m.npz", root_class="Flat")
    assert r2_score(rents, predicted["label"]) > 0.9
    assert 0.88 < np.mean((predicted["low"].to_numpy() < rents) & (rents < predicted["high"].to_numpy())) < 1
    with_label, _ = build_flats(200, seed=1, extra_turtle=lambda rent: "; :rent 1")
    assert kgstore.predict(with_label.split(root_class="Flat"), tmp_path / "m.npz").equals(predicted)


@pytest.mark.parametrize("technique", ["schema-profile", "wl"])
def test_saved_model_matches_fixed_split_predictions(tmp_path, demo, technique):
    path = tmp_path / "m.npz"
    result = kgstore.evaluate(
        demo, kgstore.demo_labels(), ["random", technique], test=demo.names[:15], save_model=path
    )
    assert result.best == kgstore.load_model(path).name == technique
    assert kgstore.predict(demo[:15], path).equals(result.predictions.drop("actual"))


def test_iri_classes_are_written_as_iris(tmp_path):
    source = create_store("".join(f":g{n} :kind :K{n % 2} ; :size {n % 2 * 50 + n} ." for n in range(12)))
    graphs, labels = kgstore.labelled_graphs(source, predicate="kind")
    kgstore.evaluate(graphs, labels, out=tmp_path / "held-out.ttl", **FAST_OPTIONS)
    graph = rdflib.Graph().parse(tmp_path / "held-out.ttl")
    assert set(graph.objects(None, KG.predictedLabel)) == {rdflib.URIRef(f"{EX}K{n}") for n in (0, 1)}
    assert len(set(graph.objects(None, KG.graph))) == 12


def test_predict_rejects_invalid_model_and_output_files(tmp_path, demo):
    kgstore.save_model(kgstore.embedder("bag").fit(demo), tmp_path / "plain.npz")
    with pytest.raises(kgstore.UsageError, match="save_model"):
        kgstore.predict(demo, tmp_path / "plain.npz")
    kgstore.evaluate(demo, kgstore.demo_labels(), "bag", save_model=tmp_path / "m.npz", **FAST_OPTIONS)
    arrays = dict(np.load(tmp_path / "m.npz"))
    np.savez(tmp_path / "truncated.npz", **arrays | {"predictor/centre": np.zeros(3)})
    with pytest.raises(kgstore.KgstoreError, match=r"truncated\.npz"):
        kgstore.predict(demo, tmp_path / "truncated.npz")
    pl.DataFrame({"graph": demo.names, "label": "mine"}).write_csv(tmp_path / "labels.csv")
    with pytest.raises(kgstore.UsageError, match=r"labels\.csv"):
        kgstore.predict(demo, tmp_path / "m.npz", out=tmp_path / "labels.csv")


@pytest.mark.parametrize(
    ("extra_turtle", "outcome"),
    [
        (lambda rent: f"; :pays {rent}", "removed"),
        (lambda rent: f'; :contract [ :pays "{rent:.0f}" ]', "removed"),
        (lambda rent: f"; :pays {rent * 1.17:.1f}", "rejected"),
        (lambda rent: f"; :pays {rent}, {rent * 7 % 1:.3f}", "rejected"),
        (lambda rent: f"; :pays {rent + 200 * (rent * 7 % 1):.1f}", "retained"),
    ],
)
def test_predicate_encoding_regression_target_is_leak(extra_turtle, outcome):
    source, _ = build_flats(40, extra_turtle=lambda rent: f"; :rent {rent} {extra_turtle(rent)}")
    if outcome == "rejected":
        with pytest.raises(kgstore.KgstoreError, match="pays"):
            kgstore.labelled_graphs(source, predicate="rent", regression=True)
    graphs, _ = kgstore.labelled_graphs(
        source, predicate="rent", regression=True, features="pays" if outcome == "rejected" else ()
    )
    assert (EX + "pays" in graphs.selection.exclude) == (outcome == "removed")
    assert EX + "area" not in graphs.selection.exclude


def test_regression_is_inferred_above_100_distinct_numbers():
    numbers = [str(number) for number in range(101)]
    assert parse_regression_targets(numbers, None).tolist() == list(range(101))
    assert parse_regression_targets(numbers[1:], None) is parse_regression_targets(numbers, False) is None
    assert parse_regression_targets([f"C{number}" for number in numbers], None) is None
    with pytest.raises(kgstore.KgstoreError, match=r"unknown.*regression=False"):
        parse_regression_targets([*numbers, "unknown"], None)


def test_unseen_vocabulary_gets_chance_confidence(tmp_path):
    source = create_store("".join(f":g{n} :kind :K{n % 2} ; :size {n % 2 * 50 + n} ." for n in range(12)))
    graphs, labels = kgstore.labelled_graphs(source, predicate="kind")
    scores = kgstore.evaluate(graphs, labels, save_model=tmp_path / "m.npz", **FAST_OPTIONS).scores
    # The Wilson interval of 12 correct predictions out of 12.
    assert scores.select("accuracy", "accuracy_low").row(0) == pytest.approx((1, 0.7575), abs=1e-3)
    new_source = kgstore.open(create_store(":known :size 55 . :other :colour :red ."))
    with pytest.warns(kgstore.KgstoreWarning, match="other"):
        result = kgstore.predict(new_source, tmp_path / "m.npz", roots=[EX + "known", EX + "other"])
    assert result["confidence"][0] > 0.7
    assert result["confidence"][1] == pytest.approx(0.5)


def test_mostly_distinct_numeric_classes_warn_about_regression():
    with pytest.warns(kgstore.KgstoreWarning, match="regression=True"):
        create_targets(["1.5", "1.5", "2", "3.25", "7"], None)


def test_interval_covers_number_far_outside_training_range(tmp_path):
    source, rents = build_flats(100)
    kgstore.evaluate(
        source.split(root_class="Flat"), rents, regression=True, save_model=tmp_path / "m.npz", **FAST_OPTIONS
    )
    areas = np.array([70, 200, 1000])
    distant = create_store("".join(f":h{area:04} a :Flat ; :area {area}.0 ; :floor 0 ." for area in areas))
    table = kgstore.predict(kgstore.open(distant), tmp_path / "m.npz", root_class="Flat")
    assert ((table["low"].to_numpy() < 10 * areas) & (10 * areas < table["high"].to_numpy())).all()
    widths = table["high"] - table["low"]
    assert widths[0] < 500 < widths[1] <= widths[2]


def test_number_stated_on_minority_is_removed():
    source, _ = build_flats(
        100, extra_turtle=lambda rent: f"; :rent {rent}" + (f"; :pays {rent}" if rent * 7 % 1 < 0.2 else "")
    )
    graphs, _ = kgstore.labelled_graphs(source, predicate="rent", regression=True)
    assert set(graphs.selection.exclude) == {EX + "rent", EX + "pays"}
