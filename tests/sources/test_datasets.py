"""Tests `dataset` against a loopback server."""

import gzip
import io
import shlex
import tarfile

import pytest
from support import EX, cli

import kgstore

TABLE = f"bond\tid\tlabel_mutagenic\n{EX}a\t1\t1.0\n{EX}b\t2\t0.0\n".encode()
FILES = {
    "./mutag_stripped.nt.gz": gzip.compress(
        f"<{EX}a> <{EX}p> <{EX}b> .\n<{EX}b> <{EX}p> <{EX}c> .\n".encode()
    ),
    "completeDataset.tsv": TABLE,
    "trainingSet.tsv": TABLE,
    "../../testSet.tsv": TABLE,
    "../unexpected": b"",
}


def create_archive(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


@pytest.fixture
def mirror(serve, monkeypatch, tmp_path):
    mock = serve(fault=lambda request: request.reply(200, create_archive(FILES), "application/gzip"))
    monkeypatch.setenv("KGSTORE_DATASET_URL", mock.url)
    monkeypatch.setenv("KGSTORE_CACHE", str(tmp_path / "my cache"))
    return mock


def test_dataset_is_cached_and_prints_valid_command(mirror, tmp_path):
    dataset = kgstore.dataset("MUTAG")
    assert {path for path in tmp_path.rglob("*") if path.is_file()} == set(dataset.files)
    arguments = shlex.split(cli("dataset", "mutag").stdout.splitlines()[0])
    assert [request.path for request in mirror.requests] == ["/sparql/mutag.tgz"]
    assert arguments[:2] == ["kgstore", "benchmark"] and arguments[3] == "--roots"
    assert kgstore.open(arguments[2]).split(roots=arguments[4]).names == (EX + "a", EX + "b")


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda request: request.reply(404), "404"),
        (lambda request: request.reply(200, b"<html>", "text/html"), "archive.*mutag"),
        (lambda request: request.reply(200, create_archive({"other": b""})), "mutag_stripped"),
        (
            lambda request: request.reply(200, create_archive(FILES)[:99], headers={"Content-Length": 999}),
            "mutag",
        ),
    ],
)
def test_failed_download_is_not_cached(mirror, fault, message):
    default_handler = mirror.fault
    mirror.fault = fault
    with pytest.raises(kgstore.KgstoreError, match=message):
        kgstore.dataset("mutag")
    mirror.fault = default_handler
    assert kgstore.dataset("mutag").labels.read_bytes() == TABLE


def test_unknown_dataset_name_raises(mirror):
    with pytest.raises(kgstore.UsageError, match=r"aifv.*aifb"):
        kgstore.dataset("aifv")


def test_demo_dataset_works_offline_and_preserves_edits(mirror, demo):
    dataset = kgstore.dataset("demo")
    train, test = (kgstore.open(dataset.graph).split(roots=table) for table in (dataset.train, dataset.test))
    assert (train.names + test.names, train.hierarchy) == (demo.names, demo.hierarchy)
    assert test.triples().equals(demo[len(train) :].triples()) and not mirror.requests
    dataset.labels.write_text("edited")
    assert kgstore.dataset("demo").labels.read_text() == "edited"
