"""Files written by version 0.2.0 must still load with the same results. Never regenerate the samples."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from support import EX

import kgstore

SAMPLES = Path(__file__).parent / "2"


@pytest.mark.parametrize(
    "vectors", ["schema-profile.vectors.npz", "schema-profile.vectors.parquet", "schema-sketch.vectors.npz"]
)
def test_saved_model_reproduces_saved_vectors(vectors):
    expected = kgstore.load_vectors(SAMPLES / vectors)
    model = kgstore.load_model(SAMPLES / f"{expected.technique}.model.npz")
    actual = kgstore.embed(SAMPLES / "pets.ttl", model, root_class="Pet")
    assert (actual.names, actual.model, actual.metric) == (expected.names, expected.model, expected.metric)
    assert np.allclose(actual.vectors, expected.vectors, atol=1e-4)


@pytest.mark.parametrize("kind", ["classes", "numbers"])
def test_predictor_reproduces_saved_predictions(kind):
    actual = kgstore.predict(
        SAMPLES / "pets.ttl", SAMPLES / f"{kind}.predictor.npz", root_class="Pet", jobs=0
    )
    expected = pl.read_csv(SAMPLES / f"{kind}.predictions.csv")
    assert_frame_equal(actual.select("graph", "label"), expected.select("graph", "label"), rel_tol=1e-4)
    # Confidences are recalibrated on load, and stay close for graphs like the training graphs.
    assert_frame_equal(actual, expected, rel_tol=0.05)


def test_run_directory_loads(tmp_path):
    run = kgstore.Run(SAMPLES / "run")
    expected = pl.read_csv(SAMPLES / "run" / "scores.csv")
    columns = ["experiment", "increase_rate", "mrr", "mrr_low", "auc"]
    assert {"entity", "retrieval", "pairs"} <= set(expected["experiment"])
    assert_frame_equal(run.scores.select(columns), expected.select(columns))
    assert len(run.series("entity", 3, 0)["steps"]) == 2
    assert "retrieval" in kgstore.write_report(run, tmp_path / "report.html").read_text()


def test_persisted_split_matches_source_data(tmp_path):
    store = tmp_path / "store"
    kgstore.load(store, SAMPLES / "store.trig")
    graphs = kgstore.open(store).split()
    assert (graphs.names, graphs.sizes.tolist()) == ((EX + "pet0", EX + "pet1"), [12, 12])
    assert (graphs.selection.depth, graphs.selection.exclude) == (1, (EX + "note",))
    assert len(kgstore.split_into(store, store, root_class="Dog", replace=True)) == 6
