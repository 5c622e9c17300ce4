"""Directories, zip archives, and the relative IRIs of multiple files."""

import gzip
import io
import shutil
import zipfile

import pytest
from sources.files.helpers import RDF_START_TAG, make_lines, read_objects
from support import EX, PREFIXES

import kgstore
from kgstore import KgstoreError, KgstoreWarning

LINE = make_lines(1)[0]
ignore_base_warning = pytest.mark.filterwarnings("ignore:Relative IRIs")


def create_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def test_directory_has_one_graph_per_file(write_file, tmp_path):
    write_file("one two.v1.TTL", PREFIXES + "_:b :p 1 .")
    write_file("deep/other.nt.gz", gzip.compress(b'_:b <a:p> "2" .'))
    graphs = kgstore.open(tmp_path).split()
    assert graphs.names == ("file:deep/other.nt.gz", "file:one%20two.v1.TTL")
    assert graphs.triples()["s"].n_unique() == 2
    assert kgstore.open(tmp_path, source_graphs=["other"]).split().names == graphs.names[:1]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("._a.ttl", b"\0"),
        (".git/x.nt", LINE),
        ("a.nt~", LINE),
        ("catalog-v001.xml", "<catalog/>"),
        ("README", "# Data\nOntology: see the paper.\n" + LINE),
        ("labels.txt", "<a:a> x\n<a:b> y\n"),
        ("roots.txt", "<a:a>\n<a:b>\n<a:c>\n<a:d>\n"),
        ("rows.tsv", "<a:a>\t<a:b>\t<a:c>\n"),
        ("query.txt", "PREFIX : <a:>\nSELECT * { ?s :p ?o }"),
        ("scores.json", '{"scores": [{"graph": "a:a"}]}'),
        ("pom.xml", '<project xmlns="http://maven.apache.org/POM/4.0.0"/>'),
        ("model.npz", create_zip({"a.npy": b"\x93"})),
        ("pictures.zip", create_zip({"a.png": b"\x89PNG"})),
        ("run/run.json", "{}"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_non_rdf_file_is_ignored_with_warning(write_file, tmp_path, name, content):
    write_file("a.nt", LINE)
    write_file(name, content)
    with pytest.warns(KgstoreWarning, match=name.split("/")[0]):
        assert kgstore.open(tmp_path).graph_names() == ["file:a.nt"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("b.hdt", b"$HDT"),
        ("chunk-07", LINE),
        ("b.txt.gz", gzip.compress((PREFIXES + ":a :b :c .").encode(), mtime=0)),
        ("download", f'<?xml version="1.0"?>{RDF_START_TAG}</rdf:RDF>'),
        ("b.xml", '<Ontology xmlns="http://www.w3.org/2002/07/owl#"/>'),
        ("b.json", '{"a:s": {"a:p": [{"type": "uri", "value": "a:o"}]}}'),
        ("more.tar.gz", b""),
        ("b.zip", create_zip({"inner.zip": b""})),
    ],
    ids=lambda value: str(value)[:12],
)
def test_unsupported_graph_format_raises(write_file, tmp_path, name, content):
    write_file("a.nt", LINE)
    write_file(name, content)
    with pytest.raises(KgstoreError, match=f"{name}.*Turtle"):
        kgstore.open(tmp_path)


def test_symlinks_are_followed_once(write_file, tmp_path):
    write_file("elsewhere/a.nt", LINE)
    directory = write_file("data/b.nt", LINE).parent
    (directory / "link").symlink_to(tmp_path / "elsewhere")
    (directory / "loop").symlink_to(directory)
    with pytest.warns(KgstoreWarning, match="loop/"):
        assert kgstore.open(directory).graph_names() == ["file:b.nt", "file:link/a.nt"]
    (directory / "gone.ttl").symlink_to(tmp_path / "nowhere")
    with pytest.raises(KgstoreError, match=r"gone\.ttl"):
        kgstore.open(directory)


def test_zip_graph_names_depend_on_member_count(write_file, tmp_path):
    single_member = write_file("one.nt.zip", create_zip({"x.nt": LINE}))
    two_members = write_file(
        "two.zip", create_zip({"d/x.turtle": LINE, "y.nt.gz": gzip.compress(LINE.encode())})
    )
    assert (read_objects(single_member), kgstore.open(single_member).graph_names()) == (['"0"'], [])
    assert kgstore.open(two_members).graph_names() == ["file:d/x.turtle", "file:y.nt.gz"]
    names = ["file:one.nt.zip", "file:two.zip/d/x.turtle", "file:two.zip/y.nt.gz"]
    assert kgstore.open(tmp_path).graph_names() == names


@ignore_base_warning
def test_relative_iris_resolve_per_file_and_survive_move(write_file, tmp_path):
    write_file("people/a.ttl", PREFIXES + "<#it> a :Thing ; :knows <sub/b.ttl#it> .")
    write_file("people/sub/b.ttl", PREFIXES + "<#it> a :Thing ; :age 3 .")
    graphs = kgstore.open(tmp_path / "people").split(root_class="Thing")
    assert list(graphs.sizes) == [4, 2]
    moved = shutil.move(tmp_path / "people", tmp_path / "moved")
    assert kgstore.open(moved).split(root_class="Thing").fingerprint == graphs.fingerprint


@ignore_base_warning
def test_standalone_file_base_ignores_file_name(write_file):
    old = write_file("old.ttl", "<#it> <a:p> 1 .")
    new = write_file("new.ttl", "<#it> <a:p> 2 .")
    assert kgstore.open(old).match()["s"].equals(kgstore.open(new).match()["s"])


def test_base_option_applies_to_all_files(write_file, tmp_path):
    write_file("a.ttl", "<a:s> <a:p> <#it> .")
    write_file("b.ttl", "<a:t> <a:p> <#it> .")
    assert set(read_objects(tmp_path, base=EX)) == {f"<{EX}#it>"}
