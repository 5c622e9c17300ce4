"""Relative IRIs in a store: those of different files never merge, and a file's are never duplicated."""

import shutil
from itertools import permutations

import pytest
from sources.files.helpers import RDF_START_TAG
from sources.samples import assert_same_graphs, write_turtle

import kgstore

pytestmark = pytest.mark.filterwarnings("ignore:Relative IRIs")


@pytest.fixture(autouse=True)
def directories(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "ab":
        (tmp_path / "all" / name).mkdir(parents=True)
        text = f"<#x> a :Thing ; :from '{name}' ; :has [ :size 1 ] . </y> a :Thing ; :from '{name}' ."
        write_turtle(tmp_path / "all" / name / "data.ttl", text)


def get_graph_sizes(store="store"):
    return sorted(kgstore.open(store).split(root_class="Thing").sizes)


@pytest.mark.parametrize("graph", [None, "urn:g"])
@pytest.mark.parametrize("second", ["all/b/data.ttl", "all/b"])
def test_files_with_same_name_get_distinct_bases(second, graph):
    kgstore.load("store", "all/a", graph="urn:g")
    kgstore.load("store", second, graph=graph)
    assert get_graph_sizes() == [2, 2, 4, 4]


def test_directories_in_one_load_get_distinct_bases():
    kgstore.load("store", ["all/a", "all/b"], graph="urn:g")
    assert get_graph_sizes() == [2, 2, 4, 4]


def test_graphs_of_two_files_never_merge(tmp_path):
    kgstore.load("store", "all/a")
    with pytest.raises(kgstore.KgstoreError, match=r"DROP GRAPH <file:data\.ttl>"):
        kgstore.load("store", "all/b")
    assert get_graph_sizes() == [2, 4]
    kgstore.update("store", "DROP GRAPH <file:data.ttl>")
    kgstore.load("store", "all/b")
    assert kgstore.open("store").query("SELECT DISTINCT ?o { ?s :from ?o }").item() == '"b"'


def test_extended_file_of_directory_is_accepted(tmp_path):
    (tmp_path / "c").mkdir()
    for text in (":x a :Thing ; :has [] .", ":x a :Thing ; :has [] ; :size 2 ."):
        kgstore.load("store", write_turtle(tmp_path / "c" / "data.ttl", text).parent)
    assert get_graph_sizes() == [3]


@pytest.mark.parametrize("order", list(permutations(["all/a/data.ttl", "all/a", "moved"])), ids=str)
def test_base_is_independent_of_file_location(order):
    shutil.copytree("all/a", "moved/deeper")
    for location in (*order, *order):
        kgstore.load("store", location)
        assert get_graph_sizes() == [2, 4]


def test_base_is_independent_of_file_format(tmp_path):
    kgstore.load("store", write_turtle(tmp_path / "z.ttl", '<#it> a :Thing ; :p [ :q "1" ] .'))
    node = '<Thing rdf:ID="it"><p rdf:parseType="Resource"><q>1</q></p></Thing>'
    (tmp_path / "z.owl").write_text(f"{RDF_START_TAG}{node}</rdf:RDF>")
    kgstore.load("store", "z.owl")
    assert get_graph_sizes() == [3]


def test_first_loaded_directory_matches_opened_directory(tmp_path):
    write_turtle(tmp_path / "all" / "link.ttl", "<#it> a :Thing ; :knows <a/data.ttl#x> .")
    kgstore.load("store", "all")
    assert_same_graphs(*(kgstore.open(source).split(root_class="Thing") for source in ("store", "all")))


def test_relative_link_resolves_to_previously_loaded_file(tmp_path):
    write_turtle(tmp_path / "all" / "a" / "link.ttl", "<#it> a :Thing ; :knows <data.ttl#x> .")
    for location in ("all/a/data.ttl", "all/a", "all/a"):
        kgstore.load("store", location)
    assert get_graph_sizes() == [2, 4, 6]


def test_import_uses_base_of_importing_file(tmp_path):
    write_turtle(tmp_path / "onto.ttl", "<#Saw> rdfs:subClassOf :Thing .")
    kgstore.load(
        "store", write_turtle(tmp_path / "kg.ttl", "<> owl:imports <onto.ttl> . :saw a <onto.ttl#Saw> .")
    )
    assert get_graph_sizes() == get_graph_sizes("kg.ttl") == [1]


def test_versions_in_second_directory_share_relative_iris(tmp_path):
    kgstore.load("store", "all/a")
    for number in (1, 2):
        write_turtle(tmp_path / "all" / "b" / f"v{number}.ttl", f"<#it> :size {number} ; :has <part> .")
    kgstore.load("store", shutil.copytree("all/b", "versions", ignore=shutil.ignore_patterns("data*")))
    assert kgstore.changes("store", graphs="v").steps.select("added", "unchanged").row(0) == (1, 1)
