"""Updating a vector file, and resuming a run that was killed."""

import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from filelock import FileLock
from sources.mock_endpoint import MockEndpoint
from support import EX, cli, create_store, run_python, to_dense

import kgstore
from kgstore.embedding.vector_files import schema
from kgstore.sources.oxigraph.backend import StoreBackend

pytestmark = pytest.mark.filterwarnings("ignore:The work so far", "ignore:Continuing the pull")

PEOPLE = {"root_class": "Person"}
# Changes one person's blank node, removes one person and adds one.
CHANGES = f"""PREFIX : <{EX}>
DELETE {{ ?pet :weight ?old }} INSERT {{ ?pet :weight 99 }} WHERE {{ :p01 :owns ?pet . ?pet :weight ?old }} ;
DELETE DATA {{ :p02 a :Person }} ; INSERT DATA {{ :p00a a :Person ; :age 3 }}"""


def assert_file_matches_embed(out, source, model):
    actual = kgstore.load_vectors(out)
    expected = kgstore.embed(source, model, **PEOPLE)
    assert (actual.names, actual.model) == (expected.names, expected.model)
    np.testing.assert_allclose(to_dense(actual.vectors), to_dense(expected.vectors), atol=1e-6)


@pytest.mark.parametrize(
    ("name", "technique", "layout"),
    [
        ("v.parquet", "schema-profile", "columns"),
        ("v.parquet", "bag", "list"),
        ("v.npz", "schema-sketch", "columns"),
        ("v.npz", "wl", "columns"),
    ],
)
def test_update_embeds_only_new_and_changed_graphs(store, tmp_path, monkeypatch, name, technique, layout):
    monkeypatch.setattr(schema, "MAX_CHUNK_ROWS", 4)
    out = tmp_path / name
    options = {"update": True, "layout": layout, **PEOPLE}
    first = kgstore.embed_into(store, out, technique, batch_size=7, **options)
    kgstore.update(store, CHANGES)
    second = kgstore.embed_into(store, out, technique, **options)
    assert (first.embedded, second.graphs, second.embedded, second.dropped) == (30, 30, 2, 1)
    assert_file_matches_embed(out, store, first.model)
    assert kgstore.embed_into(store, out, first.model, **options).embedded == 0


@pytest.mark.parametrize(
    ("name", "technique", "layout"),
    [("v.parquet", "schema-profile", "list"), ("v.parquet", "bag", "columns"), ("v.npz", "wl", "columns")],
)
def test_update_after_embedding_save_reuses_vectors(store, tmp_path, name, technique, layout):
    out = tmp_path / name
    kgstore.embed(store, technique, **PEOPLE).save(out, layout)
    kgstore.load_vectors(out).save(out, layout)
    options = {"update": True, "layout": layout, **PEOPLE}
    first = kgstore.embed_into(store, out, technique, **options)
    assert first.embedded == 0
    kgstore.update(store, CHANGES)
    kgstore.embed(store, first.model, **PEOPLE).save(out, layout)
    assert kgstore.embed_into(store, out, first.model, **options).embedded == 0


def test_update_reuses_vectors_of_reordered_graphs(store, tmp_path):
    out = tmp_path / "v.npz"
    model = kgstore.embed_into(store, out, batch_size=4, **PEOPLE).model
    before = kgstore.load_vectors(out)
    order = np.random.default_rng(0).permutation(30)
    roots = [before.names[row] for row in order]
    assert kgstore.embed_into(store, out, model, update=True, roots=roots).embedded == 0
    assert (kgstore.load_vectors(out).vectors == before.vectors[order]).all()


@pytest.mark.parametrize(
    ("change", "options", "reason"),
    [
        (f"<{EX}Animal> rdfs:subClassOf <{EX}Being>", {}, "hierarchy"),
        ("", {"seed": 1}, "parameters"),
        ("", {"depth": 1}, "selection options"),
    ],
)
def test_update_recomputes_all_after_model_or_hierarchy_change(store, tmp_path, change, options, reason):
    out = tmp_path / "v.npz"
    kgstore.embed_into(store, out, update=True, **PEOPLE)
    kgstore.update(store, f"INSERT DATA {{ {change} }}")
    with pytest.warns(kgstore.KgstoreWarning, match=reason):
        assert kgstore.embed_into(store, out, update=True, **PEOPLE, **options).embedded == 30
    expected = kgstore.embed(store, **PEOPLE, **options)
    np.testing.assert_allclose(kgstore.load_vectors(out).vectors, expected.vectors, atol=1e-5)


def test_update_rejects_other_technique(store, tmp_path):
    out = tmp_path / "v.npz"
    kgstore.embed_into(store, out, "size", update=True, **PEOPLE)
    before = {file: file.read_bytes() for file in tmp_path.glob("v.*")}
    with pytest.raises(kgstore.UsageError, match=r"size.*schema-profile"):
        kgstore.embed_into(store, out, update=True, **PEOPLE)
    assert {file: file.read_bytes() for file in tmp_path.glob("v.*")} == before
    assert not list(tmp_path.glob(".v.*"))


def test_update_recomputes_all_without_valid_keys(store, tmp_path):
    out = tmp_path / "v.parquet"
    model = kgstore.embed_into(store, out, "schema-sketch", width=16, **PEOPLE).model
    metadata = {key: text for key, text in pl.read_parquet_metadata(out).items() if "kgstore" in key}
    pl.read_parquet(out).reverse().write_parquet(out, metadata=metadata)
    replace(kgstore.embed(store, model, **PEOPLE)).save(tmp_path / "saved.npz")
    for file in (out, tmp_path / "saved.npz"):
        with pytest.warns(kgstore.KgstoreWarning, match="no graph hashes"):
            assert kgstore.embed_into(store, file, model, update=True, **PEOPLE).embedded == 30
        assert_file_matches_embed(file, store, model)
    with pytest.raises(kgstore.UsageError, match="CSV"):
        kgstore.embed_into(store, tmp_path / "v.csv", update=True)


def interrupt_at(prefix, graph_count):
    def report_progress(message, done, total):
        if message.startswith(prefix) and done >= graph_count:
            raise KeyboardInterrupt

    return report_progress


def test_killed_run_preserves_output_and_resumes_without_reading(store, tmp_path, monkeypatch):
    out = tmp_path / "v.npz"
    kgstore.embed_into(store, out, "size", **PEOPLE)
    before = out.read_bytes()
    code = """import kgstore, os, sys
def progress(message, done, total):
    if message.startswith("Embedding") and done >= 10: os.kill(os.getpid(), 9)
kgstore.embed_into(*sys.argv[1:], root_class="Person", batch_size=5, jobs=0, progress=progress)"""
    assert subprocess.run([sys.executable, "-c", code, store, out]).returncode == -9
    assert out.read_bytes() == before
    with monkeypatch.context() as patch:
        patch.setattr(StoreBackend, "read_neighbourhood", None)
        patch.setattr(kgstore.Embedder, "fit_batches", None)
        assert kgstore.embed_into(store, out, batch_size=5, **PEOPLE).embedded == 20
    assert_file_matches_embed(out, store, "schema-profile")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["store", "v.npz"]


@pytest.mark.parametrize("kind", ["store", "endpoint"])
def test_resumed_run_includes_later_changes(store, people, tmp_path, monkeypatch, kind):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    out = tmp_path / "v.npz"
    served = create_store(people)
    endpoint = MockEndpoint(served)
    source = store if kind == "store" else endpoint.url
    options = {"batch_size": 10, "jobs": 0, **PEOPLE}
    try:
        with pytest.raises(KeyboardInterrupt):
            kgstore.embed_into(
                source, out, "schema-sketch", progress=interrupt_at("Embedding", 20), **options
            )
        assert not out.exists()
        served.update(CHANGES)
        kgstore.update(store, CHANGES)
        assert kgstore.embed_into(source, out, "schema-sketch", **options).embedded == 12
    finally:
        endpoint.stop()
    assert_file_matches_embed(out, store, "schema-sketch")


def test_corrupt_checkpoints_are_recomputed(store, tmp_path):
    out = tmp_path / "v.npz"
    with pytest.raises(KeyboardInterrupt), pytest.warns(kgstore.KgstoreWarning, match="kgstore-work"):
        kgstore.embed_into(store, out, batch_size=10, progress=interrupt_at("Writing", 0), **PEOPLE)
    for file in tmp_path.glob(".v.npz.kgstore-work/*-*/*"):
        file.write_bytes(file.read_bytes()[:200])
    assert kgstore.embed_into(store, out, batch_size=10, **PEOPLE).embedded == 30
    assert_file_matches_embed(out, store, "schema-profile")


def test_full_disk_error_names_output_and_writes_nothing(store, tmp_path):
    code = """import kgstore, resource, sys
resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))
try: kgstore.embed_into(*sys.argv[1:], "schema-sketch", root_class="Person", batch_size=5)
except OSError as error: print(error.strerror, error.filename)"""
    assert run_python(code, store, tmp_path / "v.parquet") == f"File too large {tmp_path / 'v.parquet'}\n"
    assert not (tmp_path / "v.parquet").exists()


def test_concurrent_run_on_same_output_is_rejected(store, tmp_path):
    (directory := tmp_path / ".v.npz.kgstore-work").mkdir()
    with FileLock(directory / "lock"), pytest.raises(kgstore.KgstoreError, match="Another run"):
        kgstore.embed_into(store, tmp_path / "v.npz", **PEOPLE)
    assert directory.exists()


def test_work_directory_with_foreign_file_is_rejected(store, tmp_path):
    (directory := tmp_path / ".v.npz.kgstore-work").mkdir()
    (source := directory / "kg.nq").write_text(f"<{EX}a> <{EX}b> <{EX}c> <{EX}g> .")
    with pytest.raises(kgstore.KgstoreError, match="kgstore-work"):
        kgstore.embed_into(source, tmp_path / "v.npz", "size")
    assert source.exists()


def test_update_does_not_replace_predictor(store, tmp_path):
    model = tmp_path / "v.npz.model.npz"
    graphs = kgstore.open(store).split(**PEOPLE)
    kgstore.evaluate(graphs, ["a", "b"] * 15, "size", folds=2, repeats=1, save_model=model)
    with pytest.raises(kgstore.UsageError, match=r"predictor.*save_model"):
        kgstore.embed_into(store, tmp_path / "v.npz", update=True, **PEOPLE)
    assert kgstore.predict(graphs, model).height == 30


def test_predictions_stream_and_resume(store, tmp_path):
    model = tmp_path / "model.npz"
    out = tmp_path / "labels.csv"
    graphs = kgstore.open(store).split(**PEOPLE)
    kgstore.evaluate(graphs, ["a", "b"] * 15, "schema-sketch", folds=2, repeats=1, save_model=model)
    with pytest.raises(KeyboardInterrupt):
        kgstore.predict(store, model, out=out, batch_size=4, progress=interrupt_at("Predicting", 8), **PEOPLE)
    assert not out.exists()
    kgstore.update(tmp_path / "store", CHANGES)
    actual = kgstore.predict(store, model, out=out, batch_size=7, **PEOPLE)
    expected = kgstore.predict(kgstore.open(store).split(**PEOPLE), model)
    assert actual.select("graph", "label").equals(expected.select("graph", "label"))
    assert pl.read_csv(out)["confidence"].to_list() == pytest.approx(expected["confidence"].to_list())


def test_embed_command_reports_update_counts(store, tmp_path):
    kgstore.embed_into(store, tmp_path / "v.parquet", update=True, **PEOPLE)
    kgstore.update(store, CHANGES)
    result = cli("embed", store, "--class", "Person", "--out", "v.parquet", "--update", cwd=tmp_path)
    assert re.search(r"\b2\D+28\D+1\b", result.stderr)  # embedded, reused, dropped
