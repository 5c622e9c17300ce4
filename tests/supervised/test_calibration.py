import random

import numpy as np
import pytest
from scipy.special import expit
from support import build_graphs

import kgstore
from kgstore.supervised.calibration import ClassDecoder
from kgstore.supervised.kernel_ridge import Estimates, KernelRidge
from kgstore.supervised.legacy_calibration import upgrade_decoder

pytestmark = pytest.mark.filterwarnings("ignore::kgstore.KgstoreWarning")


def create_estimates(margins, distance=0.3, unseen=0.0):
    zeros = np.zeros(len(margins))
    return Estimates(np.column_stack([margins, zeros]), zeros, zeros + distance, zeros + unseen)


def test_confidence_recovers_true_probability():
    generator = np.random.default_rng(0)
    margins = generator.random(5000)
    probabilities = expit(3 * margins)
    estimates = create_estimates(margins)
    decoder = ClassDecoder.fit(["a", "b"], estimates, generator.random(5000) < probabilities)
    assert decoder(estimates)["confidence"].to_numpy() == pytest.approx(probabilities, abs=0.04)


def test_confidence_after_error_free_sample_falls_with_margin_distance_and_unseen_share():
    decoder = ClassDecoder.fit(["a", "b"], create_estimates(np.ones(48)), np.ones(48))
    for estimates in (
        create_estimates(np.linspace(1, 0, 5)),
        create_estimates(np.ones(5), distance=np.linspace(0.3, 0.7, 5)),
        create_estimates(np.ones(5), unseen=np.linspace(0, 1, 5)),
    ):
        confidence = decoder(estimates)["confidence"].to_numpy()
        assert (np.diff(confidence) < 0).all()
        assert confidence[[0, -1]] == pytest.approx([49 / 50, 0.5], abs=1e-3)


@pytest.mark.parametrize("technique", ["schema-profile", "wl"])
def test_confidence_is_chance_for_ambiguous_and_unrelated_graphs(tmp_path, technique):
    generator = random.Random(0)

    def describe(*genres):
        words = [f":{genre}{index}" for genre in genres for index in generator.sample(range(22), 5)]
        return f"[] a :Song ; :uses {', '.join(words)} ."

    labels = ["jazz", "folk"] * 25
    path = tmp_path / "model.npz"
    kgstore.evaluate(
        build_graphs(*map(describe, labels)), labels, technique, folds=4, repeats=1, save_model=path
    )
    out_of_domain = build_graphs("[] a :Song .", describe("jazz", "folk"), describe("punk"))
    assert kgstore.predict(out_of_domain, path)["confidence"].max() < 0.65
    assert kgstore.predict(build_graphs(*map(describe, labels)), path)["confidence"].mean() > 0.93


def test_upgraded_flat_decoder_keeps_labels_and_lowers_confidence_outside_domain():
    generator = np.random.default_rng(0)
    classes = np.arange(60) % 2
    vectors = generator.normal(0, 0.1, (60, 3)) + np.eye(3)[classes]
    ridge = KernelRidge.fit(vectors, np.eye(2)[classes], "euclidean")
    decoder = upgrade_decoder({"names": ["a", "b"], "slope": 0.0, "intercept": 4.0}, ridge)
    estimates = ridge.predict(np.array([[1, 0, 0], [0, 1, 0], [0.5, 0.5, 0], [1, 0, 3]]), np.zeros(4))
    table = decoder(estimates)
    assert table["label"].to_list()[:2] == ["a", "b"]
    assert table["confidence"].to_list()[:2] == pytest.approx([expit(4)] * 2, abs=0.02)
    assert table["confidence"][2:].max() < 0.6
