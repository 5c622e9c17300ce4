"""Technique lookup, parameter validation and plug-in discovery."""

import json

import pytest
from support import cli_subprocess

import kgstore

PLUGIN = """
from dataclasses import dataclass
import numpy as np
import kgstore

@dataclass(kw_only=True, eq=False)
class Scaled(kgstore.Embedder):
    '''Triples times a factor.'''
    name = "scaled"
    metric = "euclidean"
    factor: float = kgstore.parameter(1.0, "the multiplier")

    def _fit(self, graphs):
        self.offset_ = np.ones(1)

    def _transform(self, graphs):
        return graphs.sizes[:, None] * self.factor + self.offset_
"""


@pytest.mark.parametrize(
    ("name", "parameters", "pattern"),
    [
        ("graph2vek", {}, "graph2vek.*graph2vec"),
        ("wl", {"round": 3}, r"round\b.*rounds"),
        ("wl", {"rounds": -1}, "wl.rounds.* >= 0.* -1"),
        ("wl", {"rounds": "many"}, "wl.rounds.* many"),
        ("wl", {"infer": "perhaps"}, "wl.infer.* perhaps"),
        ("gmn", {"device": "tpu"}, "gmn.device.* auto, cpu, cuda.* tpu"),
    ],
)
def test_invalid_name_or_parameter_raises(name, parameters, pattern):
    with pytest.raises(kgstore.UsageError, match=pattern):
        kgstore.embedder(name, **parameters)


def test_string_parameters_are_parsed():
    assert kgstore.embedder("wl", rounds="3", infer="TRUE").get_params() == {
        "seed": 0,
        "infer": True,
        "rounds": 3,
    }


def test_entry_point_registers_technique(tmp_path):
    (tmp_path / "scaled.py").write_text(PLUGIN)
    dist_info = tmp_path / "scaled-1.dist-info"
    dist_info.mkdir()
    (dist_info / "METADATA").write_text("Name: scaled\nVersion: 1\n")
    (dist_info / "entry_points.txt").write_text(
        "[kgstore.embedders]\nscaled = scaled:Scaled\nbroken = absent:Thing\n"
    )
    listed = cli_subprocess("techniques", PYTHONPATH=str(tmp_path))
    assert "Triples times a factor" in listed.stdout
    assert "broken" in listed.stderr
    options = (
        "--class Recipe --technique scaled --param factor=2 --experiment add --length 5 --repeats 1 --json"
    )
    process = cli_subprocess("benchmark", "demo", *options.split(), cwd=tmp_path, PYTHONPATH=str(tmp_path))
    assert json.loads(process.stdout)["scores"][0]["increase_rate"] == 1
