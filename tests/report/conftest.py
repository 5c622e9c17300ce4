"""Provide factories of runs and trials with preset scores."""

import pytest
from support import build_graphs

import kgstore
from kgstore.bench.run_directory import open_run


@pytest.fixture
def create_run(tmp_path):
    """Return a factory of runs without trials, to which a test adds trials with known scores."""

    def create(**values):
        defaults = {"techniques": ["size", "wl"], "experiments": ["add"], "lengths": [4], "repeats": 3}
        settings = kgstore.Settings(**defaults | values)
        graphs = build_graphs(":a :p :b, :c .", ":a :p :b, :d, :e, :f .")
        return open_run(
            tmp_path / "run", graphs, settings, settings.create_embedders(), settings.read_experiments()
        )

    return create


@pytest.fixture
def create_trial():
    """Return a factory of successful trials."""

    def create(technique, repeat, rate, experiment="add", distances=(0, 1, 2, 3), seconds=1.0, **fields):
        scores = {"increase_rate": rate, "embed_seconds": seconds, "compare_seconds": seconds / 10}
        fields = {"scores": scores | fields.pop("scores", {}), "main_score": "increase_rate"} | fields
        return kgstore.Trial(technique, experiment, 4, repeat, distances=list(distances), **fields)

    return create
