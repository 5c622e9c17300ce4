import pytest
from sources.samples import assert_same_graphs, write_turtle
from support import EX, build_graphs, create_store

import kgstore
from kgstore.sources.planner import read_as_one_graph
from kgstore.sources.source import get_backend


@pytest.mark.parametrize(
    ("stated", "remaining"),
    [
        (":a :grade :top ; :p 1 . :top :rank 1 .", ":a :p 1 . :top :rank 1 ."),
        (":a :grade [ :rank 1 ; :by [ :name 2 ] ] ; :p 1 .", ":a :p 1 ."),
        (":a :grade _:x ; :p _:x . _:x :rank 1 .", ":a :p _:x . _:x :rank 1 ."),
        (":a :p 1 ; :grade 3 {| :by [ :name 2 ] |} .", ":a :p 1 ."),
        (":a :p 1 ; :q <<( :b :says <<( :a :grade 3 )>> )>> .", ":a :p 1 ."),
        (":g0000 :p 1 ; :grade :top . :top :rank 1 . :other :p 2 .", ":g0000 :p 1 . :other :p 2 ."),
        (":g0000 :p :top ; :grade :top . :top :rank 1 .", ":g0000 :p :top . :top :rank 1 ."),
        (":g0000 :p 1 ; :grade :top . :top :of :g0000 .", ":g0000 :p 1 ."),
    ],
)
def test_exclude_removes_orphaned_triples_from_named_graph(stated, remaining):
    actual = build_graphs(stated, ":z :grade 1 ; :p :top . :top :rank 1 .", exclude="grade")
    assert_same_graphs(actual, build_graphs(remaining, ":z :p :top . :top :rank 1 ."))


def test_exclude_applies_to_source_read_as_one_graph():
    source = kgstore.open(create_store(":a skos:broader :top ; :p 1 ; :grade [ :rank 1 ] ."))
    graph = read_as_one_graph(
        get_backend(source), kgstore.Selection(exclude=["broader", ":absent", "grade", "urn:absent"])
    )
    assert_same_graphs(
        graph, read_as_one_graph(get_backend(kgstore.open(create_store(":a :p 1 ."))), kgstore.Selection())
    )
    assert set(graph.selection.exclude) == {
        "http://www.w3.org/2004/02/skos/core#broader",
        EX + "grade",
        "urn:absent",
    }


def test_exclude_applies_to_hierarchy_of_persisted_split(tmp_path):
    kgstore.split_into(create_store(":a a :A . :A rdfs:subClassOf :B ."), tmp_path / "store", root_class="B")
    source = kgstore.open(tmp_path / "store")
    assert source.split().hierarchy.statements
    assert not source.split(exclude="rdfs:subClassOf").hierarchy.statements


def test_exclude_accepts_predicate_from_ontology_file(tmp_path):
    ontology = write_turtle(tmp_path / "more.ttl", ":top skos:narrower :a .")
    graphs = kgstore.open(create_store(":a :p 1 .")).split(
        roots=EX + "a", ontology=ontology, exclude="narrower"
    )
    assert not graphs.hierarchy.statements


def test_exclude_removes_equivalence():
    links = ":a skos:broader :top . :b skos:broader :middle . :middle skos:broader :top ."
    actual = build_graphs(":a :p 1 .", schema=links + ":a owl:sameAs :b .", exclude="owl:sameAs")
    assert actual.hierarchy == build_graphs(":a :p 1 .", schema=links).hierarchy


def test_exclude_removes_triple_terms_from_traversal():
    source = kgstore.open(create_store(":a :grade 3 ; :claims <<( :a :grade 3 )>>, <<( :a :p 1 )>> ."))
    objects = source.split(roots=EX + "a", exclude="grade").triples()["o"]
    assert objects.str.contains("grade").to_list() == [False]
