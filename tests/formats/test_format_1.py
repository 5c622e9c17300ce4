"""Files in format 1 must still load with the same results. Never regenerate the samples."""

from pathlib import Path

import numpy as np
import pytest
from support import EX, to_dense

import kgstore

SAMPLES = Path(__file__).parent / "1"


@pytest.mark.parametrize("name", ["wl", "dgk", "graph2vec", "ge-fsg", "simgnn", "gmn", "schema-sketch"])
def test_saved_model_reproduces_saved_vectors(name):
    expected = kgstore.load_vectors(SAMPLES / f"{name}.vectors.npz")
    actual = kgstore.embed(
        kgstore.open(SAMPLES / "graphs.trig").split(), kgstore.load_model(SAMPLES / f"{name}.model.npz")
    )
    assert (actual.names, actual.model) == (expected.names, expected.model)
    assert np.allclose(to_dense(actual.vectors), to_dense(expected.vectors), atol=1e-4)


def test_run_directory_loads(tmp_path):
    run = kgstore.Run(SAMPLES / "run")
    assert run.scores.select("experiment", "increase_rate", "schema_score").rows() == [
        ("entity", 1, None),
        ("schema", 1, 0.5),
    ]
    assert len(run.series("schema", 3, 0)["steps"]) == 2
    assert "wl" in kgstore.write_report(run, tmp_path / "report.html").read_text()


def test_persisted_split_preserves_graph_order(tmp_path):
    kgstore.load(tmp_path / "store", SAMPLES / "kept-split.nq")
    graphs = kgstore.open(tmp_path / "store").split()
    assert (graphs.names, graphs.sizes.tolist()) == ((EX + "tom", EX + "kit"), [6, 6])
    assert graphs.hierarchy.parents(EX + "Cat") == (EX + "Pet",)
