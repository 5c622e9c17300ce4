"""The `Embedder` base class as a plug-in author uses it."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import build_graphs, get_triple_sets

import kgstore


@dataclass(kw_only=True, eq=False)
class Jaccard(kgstore.Embedder):
    name = "jaccard"

    def _distances(self, graphs, others):
        return [
            [1 - len(a & b) / len(a | b) for b in get_triple_sets(others)] for a in get_triple_sets(graphs)
        ]


def test_distance_only_technique_rejects_transform():
    graphs = build_graphs(":a :p 1, 2 .", ":a :p 2, 3 .")
    model = Jaccard().fit(graphs)
    assert model.distances(graphs)[0] == pytest.approx([0, 2 / 3])
    with pytest.raises(kgstore.UsageError, match=r"jaccard.* vectors"):
        model.transform(graphs)


@pytest.mark.parametrize(
    ("attributes", "pattern"),
    [
        ({"name": "mine", "metric": "manhattan", "_transform": lambda *_: 0}, "metric manhattan"),
        ({"name": "mine"}, "_transform, _distances"),
        ({"_transform": lambda *_: 0}, "Mine.* name"),
    ],
)
def test_incomplete_technique_raises(attributes, pattern):
    with pytest.raises(kgstore.UsageError, match=pattern):
        type("Mine", (kgstore.Embedder,), attributes)()


@pytest.mark.parametrize(
    ("vectors", "pattern"),
    [([[1.0], [np.nan]], "finite"), ([[1.0]], r"2 graphs.*\(1, 1\)"), ([1.0, 2.0], r"shape \(2,\)")],
)
def test_invalid_vectors_raise(demo, vectors, pattern):
    model = type("Mine", (kgstore.Embedder,), {"name": "mine", "_transform": lambda *_: vectors})().fit(demo)
    for method in (model.transform, model.distances):
        with pytest.raises(kgstore.KgstoreError, match=pattern):
            method(demo[:2])


def test_save_error_names_unserializable_attribute(demo, tmp_path):
    model = Jaccard().fit(demo)
    model.seen_ = {1, 2}
    with pytest.raises(kgstore.KgstoreError, match="seen_"):
        kgstore.save_model(model, tmp_path / "model.npz")
    assert not list(tmp_path.iterdir())


def test_unfitted_model_raises_not_fitted_error(demo, tmp_path):
    model = kgstore.embedder("wl")
    for method in (model.transform, model.distances, lambda _: kgstore.save_model(model, tmp_path / "m.npz")):
        with pytest.raises(NotFittedError):
            method(demo)


def test_set_output_names_columns(demo):
    model = kgstore.embedder("schema-sketch", width=16)
    vectors = model.fit_transform(demo)
    pipeline = clone(make_pipeline(model, StandardScaler()).set_output(transform="polars"))
    frame = pipeline.fit_transform(demo)
    assert (
        frame.columns == pipeline.get_feature_names_out().tolist() == [f"schema-sketch{n}" for n in range(16)]
    )
    assert frame.to_numpy() == pytest.approx(StandardScaler().fit_transform(vectors), abs=1e-4)
    assert isinstance(model.vectors(demo), np.ndarray)


def test_transform_follows_global_output_config(demo):
    with config_context(transform_output="polars"):
        assert isinstance(kgstore.embedder("size").fit_transform(demo), pl.DataFrame)
