"""Vector files, update keys and distance matrices, as each release wrote them. Never regenerate the samples.

`events.ttl` has the literals that releases parse differently: malformed durations and times, years of five or
more digits, and numbers and dates under one predicate.
"""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from support import to_dense

import kgstore

SAMPLES = Path(__file__).parent
EVENTS = SAMPLES / "events.ttl"
SKETCH_MODEL = SAMPLES / "vectors-0.1.0" / "schema-sketch.model.npz"
UPDATABLE_FILES = [
    ("vectors-0.2.0", "schema-profile.parquet", "list"),
    ("vectors-0.2.0", "schema-sketch.parquet", "columns"),
    ("vectors-0.2.0", "wl.npz", "columns"),
    ("3", "schema-profile.parquet", "list"),
    ("3", "schema-sketch.parquet", "columns"),
]


@pytest.mark.parametrize(("directory", "name"), [sample[:2] for sample in UPDATABLE_FILES])
def test_saved_model_keeps_its_literal_parser(directory, name):
    expected = kgstore.load_vectors(SAMPLES / directory / name)
    model = kgstore.load_model(SAMPLES / directory / f"{name}.model.npz")
    actual = kgstore.embed(EVENTS, model, root_class="Event")
    assert (actual.names, actual.model) == (expected.names, expected.model)
    np.testing.assert_allclose(to_dense(actual.vectors), to_dense(expected.vectors), atol=1e-6)


@pytest.mark.filterwarnings("error::kgstore.KgstoreWarning")
@pytest.mark.parametrize(("directory", "name", "layout"), UPDATABLE_FILES)
def test_update_reuses_stored_keys_and_model(tmp_path, directory, name, layout):
    for file in (SAMPLES / directory).glob(f"{name}*"):
        shutil.copy(file, tmp_path)
    model = kgstore.load_model(tmp_path / f"{name}.model.npz")
    source = tmp_path / "events.ttl"
    source.write_text(EVENTS.read_text() + ":event03 :place :place1 .")
    options = {"update": True, "layout": layout, "root_class": "Event", **model.get_params()}
    assert kgstore.embed_into(source, tmp_path / name, model.name, **options).embedded == 1
    expected = kgstore.embed(source, model, root_class="Event")
    actual = kgstore.load_vectors(tmp_path / name)
    np.testing.assert_allclose(to_dense(actual.vectors), to_dense(expected.vectors), atol=1e-6)


def test_parquet_of_first_release_is_reproduced_and_updated(tmp_path):
    path = Path(shutil.copy(SAMPLES / "vectors-0.1.0" / "schema-sketch.vectors.parquet", tmp_path))
    expected = pl.read_parquet(path)
    with pytest.raises(kgstore.KgstoreError, match="metric"):  # 0.1.0 stored none, and read only NPZ
        kgstore.load_vectors(path)
    with pytest.warns(kgstore.KgstoreWarning, match="no graph hashes"):
        kgstore.embed_into(EVENTS, path, kgstore.load_model(SKETCH_MODEL), update=True, root_class="Event")
    assert_frame_equal(kgstore.load_vectors(path).to_frame(), expected, abs_tol=1e-6)


@pytest.mark.parametrize("suffix", ["npz", "parquet", "csv"])
@pytest.mark.parametrize("model_file", [SKETCH_MODEL, SAMPLES / "vectors-0.2.0" / "wl.npz.model.npz"])
def test_distance_matrix_keeps_its_format(tmp_path, model_file, suffix):
    sample = model_file.with_name(f"distances.{suffix}")
    path = Path(shutil.copy(sample, tmp_path))  # it is replaced only if it is recognised as a matrix
    graphs = kgstore.open(EVENTS).split(root_class="Event")[:4]
    kgstore.write_distances(graphs, path, kgstore.load_model(model_file))
    if suffix == "npz":
        with np.load(path) as actual, np.load(sample) as expected:
            assert set(actual) == set(expected)
            assert actual["graph"].tolist() == expected["graph"].tolist()
            np.testing.assert_allclose(actual["distances"], expected["distances"], atol=1e-6)
    else:
        read_table = pl.read_csv if suffix == "csv" else pl.read_parquet
        assert_frame_equal(read_table(path), read_table(sample), abs_tol=1e-6)
