import shutil
import stat
from itertools import product
from pathlib import Path

import polars as pl
import pytest
from support import PREFIXES

import kgstore
from kgstore.io.file_kinds import SERIES, VECTORS
from kgstore.io.outputs import Output, check_outputs, write_atomically, write_text

RELEASED = Path(__file__).parents[1] / "formats" / "1"


@pytest.fixture(scope="module")
def writers(demo, tmp_path_factory):
    """Map each kind to its suffixes and a function that writes version 0 or 1 of it."""
    run = shutil.copytree(RELEASED / "run", tmp_path_factory.mktemp("runs") / "run")
    evaluation = kgstore.evaluate(demo[:8], list("aabbabab"), "size", folds=2, repeats=1)

    def write_series(path, version):
        kgstore.make_series(demo[:3], "substitute", length=2 + version).write(path)

    def write_model(path, version):
        kgstore.save_model(kgstore.embedder("wl").fit(demo[version]), path)

    return {
        "vectors": (".csv .parquet .npz", lambda path, n: kgstore.embed(demo[: 2 + n], "size").save(path)),
        "distances": (
            ".csv .parquet .npz",
            lambda path, n: kgstore.write_distances(demo[: 1 + n], path, "size"),
        ),
        "model": (".npz .ttl .csv .json", write_model),
        "series": (".nq", write_series),
        "map": (".png .svg .pdf", lambda path, _: evaluation.save_map(path)),
        "html": (".html", lambda path, _: kgstore.write_report(run, path)),
        "markdown": (".md", lambda path, _: kgstore.write_report(run, path, "markdown")),
    }


def test_output_replaces_only_same_kind(tmp_path, writers):
    for (first, (suffixes, write)), (second, (others, overwrite)) in product(writers.items(), repeat=2):
        for suffix in set(suffixes.split()) & set(others.split()):
            write(path := tmp_path / f"{first}-{second}{suffix}", 0)
            before = path.read_bytes()
            if first == second:
                with path.open("ab") as file:
                    file.write(b"" if suffix == ".parquet" else b"\n")
                before = path.read_bytes()
                overwrite(path, 1)
                assert path.read_bytes() != before
            else:
                with pytest.raises(kgstore.UsageError, match="cannot replace"):
                    overwrite(path, 1)
                assert path.read_bytes() == before
    assert not list(tmp_path.glob(".*"))


FOREIGN = {
    ".csv": b"graph,label\nurn:a,yes\n",
    ".npz": b"PK\x03\x04 not ours",
    ".ttl": PREFIXES.encode(),
    ".json": b'{"@id": "urn:a"}',
    ".nq": b"<urn:a> <urn:p> <urn:b> <urn:g> .\n",
    ".png": b"\x89PNG\r\n\x1a\n a photo",
    ".svg": b'<?xml version="1.0"?><svg/>',
    ".pdf": b"%PDF-1.4 a thesis",
    ".html": b"<!doctype html><title>My page</title>",
    ".md": b"# My notes\n",
}


def test_foreign_file_is_never_replaced(tmp_path, writers):
    for suffixes, write in writers.values():
        for suffix in suffixes.split():
            path = tmp_path / f"mine{suffix}"
            if suffix == ".parquet":
                pl.DataFrame({"graph": ["urn:a"], "v0": [1.0], "label": ["yes"]}).write_parquet(path)
            else:
                path.write_bytes(FOREIGN[suffix])
            before = path.read_bytes()
            with pytest.raises(kgstore.UsageError, match="cannot replace"):
                write(path, 0)
            assert path.read_bytes() == before


def test_released_outputs_are_replaced(tmp_path, writers):
    for kind in ("model", "vectors"):
        path = Path(shutil.copyfile(RELEASED / f"wl.{kind}.npz", tmp_path / f"{kind}.npz"))
        writers[kind][1](path, 0)
        assert path.read_bytes() != (RELEASED / f"wl.{kind}.npz").read_bytes()


def test_replacement_preserves_mode_and_symlink(tmp_path):
    (real := tmp_path / "real.rq").write_text("ASK {}")
    real.chmod(0o640)
    (link := tmp_path / "link.rq").symlink_to(real)
    write_text(link, "SELECT * {}")
    assert link.is_symlink() and real.read_text() == "SELECT * {}"
    assert stat.S_IMODE(real.stat().st_mode) == 0o640
    real.chmod(0o440)
    with pytest.raises(kgstore.KgstoreError, match="read-only"):
        write_text(link, "ASK {}")


def test_failed_write_preserves_file_and_reports_path(tmp_path):
    (path := tmp_path / "q.rq").write_text("ASK {}")
    with pytest.raises(OSError, match=r"No space.*q\.rq"), write_atomically(path) as temporary_file:
        temporary_file.write_text("SEL")
        raise OSError(28, "No space left on device")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["ASK {}"]


def test_check_outputs_detects_inputs_via_links_and_directories(tmp_path, writers):
    (directory := tmp_path / "data").mkdir()
    writers["series"][1](source := directory / "s.nq", 0)
    (tmp_path / "soft.nq").symlink_to(source)
    (tmp_path / "hard.nq").hardlink_to(source)
    for output, location in product(
        (source, tmp_path / "soft.nq", tmp_path / "hard.nq"), (source, directory)
    ):
        with pytest.raises(kgstore.UsageError, match="already an input"):
            check_outputs([Output(output, SERIES)], [location])
    with pytest.raises(kgstore.UsageError, match="two outputs"):
        check_outputs([tmp_path / "new.nq", directory / ".." / "new.nq"], [])
    writers["vectors"][1](directory / "v.csv", 0)
    check_outputs([Output(directory / "v.csv", VECTORS)], [directory, "http://example.org/" + "x" * 5000])


def test_output_inside_store_is_rejected(tmp_path, writers):
    (tmp_path / "a.ttl").write_text(PREFIXES + ":a :p :b .")
    kgstore.load(store := tmp_path / "store", [tmp_path / "a.ttl"])
    with pytest.raises(kgstore.UsageError, match="inside the store"):
        check_outputs([store / "v.csv"], [])
    for file in store.iterdir():
        with pytest.raises(kgstore.UsageError, match="cannot replace"):
            writers["model"][1](file, 0)


@pytest.mark.parametrize("row", ["urn:a,1,2", "urn:a,0.5,0.25", "a,1.0,2.0", "urn:a,low,high", ""])
def test_manual_table_with_vector_header_is_not_replaced(demo, tmp_path, row):
    path = tmp_path / "typed.csv"
    path.write_text(f"graph,v0,v1\n{row}\n")
    with pytest.raises(kgstore.UsageError, match="not written by kgstore"):
        kgstore.embed(demo, "size").save(path)


@pytest.mark.parametrize("technique", ["size", "bag", "schema-profile"])
def test_csv_vectors_replace_previous_output(demo, tmp_path, technique):
    for count in (3, 2):
        kgstore.embed(demo[:count], technique).save(tmp_path / "v.csv")
    assert pl.read_csv(tmp_path / "v.csv").height == 2
