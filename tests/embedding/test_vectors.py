import pickle
import random

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from support import EX, PREFIXES, build_graphs, to_dense

import kgstore
from kgstore.embedding.vector_files import schema
from kgstore.retrieval import api


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".NPZ"])
def test_save_aligns_names_with_vectors(tmp_path, suffix):
    (tmp_path / "kg").mkdir()
    for size in random.Random(0).sample(range(1, 13), 12):
        (tmp_path / "kg" / f"g{size}.ttl").write_text(PREFIXES + "".join(f":a :p {n} ." for n in range(size)))
    path = tmp_path / f"out{suffix}"
    kgstore.embed(kgstore.open(tmp_path / "kg").split(), "size").save(path)
    if suffix == ".NPZ":
        actual = dict(zip(np.load(path)["graph"], np.load(path)["vectors"][:, 0], strict=True))
        assert kgstore.load_vectors(path)["g10"] == [10]
    else:
        read_table = pl.read_csv if suffix == ".csv" else pl.read_parquet
        actual = dict(read_table(path).select("graph", "v0").rows())
    assert actual == {f"file:g{size}.ttl": size for size in range(1, 13)}


def test_wide_sparse_vectors_stay_sparse_and_reproduce_kernel(tmp_path, demo, monkeypatch):
    monkeypatch.setattr(schema, "MAX_DENSE_WIDTH", 1000)
    embedding = kgstore.embed(demo, "wl")
    with pytest.raises(kgstore.KgstoreError, match=r"\.npz"):
        embedding.save(tmp_path / "out.csv")
    assert not list(tmp_path.iterdir())
    embedding.save(tmp_path / "out.npz")
    counts = sparse.load_npz(tmp_path / "out.npz")
    assert ((counts @ counts.T).toarray() == kgstore.embedder("wl").kernel(demo)).all()
    assert (to_dense(kgstore.load_vectors(tmp_path / "out.npz")["recipe03"]) == counts[[2]].toarray()).all()


@pytest.mark.parametrize("suffix", [".npz", ".parquet"])
@pytest.mark.parametrize("row_count", [0, 1, 5])
def test_save_and_load_round_trip_in_chunks(tmp_path, monkeypatch, suffix, row_count):
    monkeypatch.setattr(schema, "MAX_CHUNK_ROWS", 2)
    matrix = np.asfortranarray(np.arange(3.0 * row_count).reshape(row_count, 3))
    names = tuple(f"urn:g{index}" for index in range(row_count))
    kgstore.Embedding(names, matrix, "own", "cosine", "id", np.zeros(row_count)).save(tmp_path / f"v{suffix}")
    loaded = kgstore.load_vectors(tmp_path / f"v{suffix}")
    assert loaded.names == names
    np.testing.assert_array_equal(loaded.vectors, matrix, strict=True)


@pytest.mark.parametrize(
    "damage",
    [
        {"vectors": np.zeros((3, 1))},
        {"vectors": np.full((2, 1), np.nan)},
        {"vectors": np.array([["a"], ["b"]])},
        {"unseen": np.zeros(1)},
        {"keys": np.zeros(1, np.uint64)},
        {"graph": np.array([None, None])},
        {"kgstore": np.frombuffer(b"[1]", np.uint8)},
    ],
)
def test_inconsistent_npz_is_rejected(tmp_path, demo, damage):
    path = tmp_path / "v.npz"
    kgstore.embed(demo[:2], "size").save(path)
    np.savez(path, **dict(np.load(path)) | damage)
    with pytest.raises(kgstore.KgstoreError, match="damaged"):
        kgstore.load_vectors(path)


def test_fitted_model_reports_unseen_share():
    model = kgstore.embedder("bag").fit(build_graphs(":a :p :b ."))
    assert kgstore.embed(build_graphs(":a :p :b .", ":a :p :new ."), model).unseen.tolist() == [0, 1 / 3]
    sketch = kgstore.embedder("schema-sketch").fit(build_graphs(":a a :A ; :p :b ."))
    assert sketch.unseen(build_graphs(":c a :A ; :p :d .", ":c a :New ; :p :d .")).tolist() == [0, 0.5]


def test_distances_rejects_other_model(demo):
    model = kgstore.embedder("wl")
    first = kgstore.embed(demo[:5], model)
    same = kgstore.embed(demo[:2], model)
    other = kgstore.embed(demo[5:9], "wl")
    assert first.distances(same) == pytest.approx(
        cdist(to_dense(first.vectors), to_dense(same.vectors), "cosine")
    )
    with pytest.raises(kgstore.UsageError, match="different models"):
        first.distances(other)


class FailOnUnpickle:
    def __reduce__(self):
        return pytest.fail, ("a user's file was unpickled",)


def test_load_model_rejects_other_files_without_unpickling(tmp_path, demo):
    (tmp_path / "pickled").write_bytes(pickle.dumps(FailOnUnpickle()))
    np.savez(tmp_path / "objects.npz", kgstore=np.array([FailOnUnpickle()]))
    np.savez(tmp_path / "newer.npz", kgstore=np.frombuffer(b'{"kind": "model", "format": 99}', np.uint8))
    kgstore.embed(demo[:2]).save(tmp_path / "vectors.npz")
    for name, message in [
        ("pickled", "pickled"),
        ("objects.npz", "objects.npz"),
        ("newer.npz", "format 99"),
        ("vectors.npz", "vectors file"),
    ]:
        with pytest.raises(kgstore.KgstoreError, match=message):
            kgstore.load_model(tmp_path / name)


@pytest.mark.parametrize("technique", ["wl", "schema-sketch"])
def test_similar_finds_original_of_graph_without_one_triple(demo, technique):
    query = demo[7].filter_triples(np.arange(demo.sizes[7]) != 5)
    assert kgstore.similar(demo, query, technique)["graph"][0] == demo.names[7]
    assert demo.names[7] not in kgstore.similar(demo, "recipe08", technique)["graph"]


@pytest.mark.parametrize("technique", ["wl", "dgk", "schema-sketch"])
def test_compare_uses_prefixed_names(technique):
    graphs = build_graphs(":a a :Cat ; :age 3 .", ":a a :Dog ; :age 3 .").with_context(prefixes={"ex": EX})
    actual = kgstore.compare(graphs[0], graphs[1], technique, top=50)
    assert actual.distance > 0
    assert actual.features.filter(pl.col("feature") != "size")["feature"].str.contains("ex:Cat|ex:Dog").all()
    assert actual.features.filter(pl.col("second") == 0)["feature"].str.contains("ex:Cat").all()
    assert kgstore.compare(graphs[0], graphs[0], technique).features.is_empty()


def test_write_distances_equals_scipy_and_limits_graph_count(tmp_path, demo, monkeypatch):
    kgstore.write_distances(demo[:6], tmp_path / "all.csv")
    table = pl.read_csv(tmp_path / "all.csv")
    vectors = kgstore.embed(demo[:6]).vectors
    assert table.columns == ["graph", *demo.names[:6]]
    assert table.drop("graph").to_numpy() == pytest.approx(cdist(vectors, vectors, "cosine"), abs=1e-6)
    monkeypatch.setattr(api, "MAX_MATRIX_GRAPHS", 10)
    with pytest.raises(kgstore.KgstoreError, match="10 graphs; got 60"):
        kgstore.write_distances(demo, tmp_path / "all.csv")


def test_repr_html_escapes_markup(demo):
    graphs = build_graphs(':a :p "<script>" .', ":a :p 1 .")
    page = kgstore.compare(graphs[0], graphs[1], "bag")._repr_html_()
    assert "&lt;script&gt;" in page and "<script>" not in page
    assert "60 graphs" in demo._repr_html_()
    assert "2,000 columns" in kgstore.embed(demo[:2])._repr_html_()


def test_getitem_accepts_iri_prefixed_and_local_name(tmp_path, demo):
    embedding = kgstore.embed(demo[:3])
    embedding.save(tmp_path / "v.npz")
    for actual in (embedding, kgstore.load_vectors(tmp_path / "v.npz")):
        for name in ("r:recipe02", "recipe02", demo.names[1]):
            assert (actual[name] == embedding.vectors[1]).all()
