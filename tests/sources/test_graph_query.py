"""Graph query errors and persisted splits. test_contract.py runs graph queries on every kind of source."""

import pytest
from sources.samples import assert_same_graphs, write_turtle
from support import EX, create_store

import kgstore

KG = """:r1 :day "mon" ; :level 3 ; :note "high" . :r2 :day "mon" ; :level 4 . :r3 :day "tue/wed" ; :level 5 .
:r1 :code 1 . :r2 :code "1" ."""
BY_DAY = "SELECT ?graph ?s ?p ?o { ?s :day ?graph ; ?p ?o }"


@pytest.fixture
def source(tmp_path):
    return kgstore.open(write_turtle(tmp_path / "kg.ttl", KG))


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT ?s ?p { ?s ?p ?o }", r"\?graph, \?o"),
        ("SELECT * { ?s ?p ?o OPTIONAL { ?s :note ?graph } }", r"\?graph unbound.* 5 .* 9 rows"),
        ("SELECT * { ?graph ?p ?s ; :level ?o }", r"as \?s.*blank node"),
        ("SELECT * { ?s :day ?p ; :level ?o, ?graph }", r'"mon" as \?p.*IRI'),
        ("SELECT * { ?s :absent ?graph ; ?p ?o }", "no rows"),
        ("SELECT * { ?s :code ?graph ; ?p ?o }", '"1".*STR'),
        ("CONSTRUCT { ?s ?p ?o } { ?s ?p ?o }", "CONSTRUCT"),
        ("SELECT * { ?s :day ?graph .\n ?p }", "line 2"),
        ("INSERT DATA { :a :b :c }", "update"),
    ],
)
def test_invalid_graph_query_raises(source, tmp_path, query, message):
    (tmp_path / "q.rq").write_text(query)
    with pytest.raises(kgstore.KgstoreError, match=rf"q\.rq.*{message}"):
        source.split(graph_query=tmp_path / "q.rq")


def test_graph_query_rejects_traversal_options(source, tmp_path):
    with pytest.raises(kgstore.UsageError, match="depth=1"):
        source.split(graph_query=BY_DAY, depth=1)
    with pytest.raises(kgstore.UsageError, match="roots"):
        source.split(graph_query=BY_DAY, roots=[EX + "r1"])
    (tmp_path / "q.rq").write_text("CONSTRUCT { ?s ?p ?o } { ?s ?p ?o }")
    with pytest.raises(kgstore.UsageError, match="graph_query"):
        source.split(roots_query=tmp_path / "q.rq")


def test_literal_names_its_graph(source):
    graphs = source.split(graph_query=BY_DAY)
    assert [graphs[day].sizes[0] for day in ("mon", "tue/wed")] == [7, 2]
    assert source.split(graph_query=BY_DAY, graphs="tue/").names == graphs.names[1:]


def test_triples_in_no_graph_ignores_constructed_triples(source):
    graphs = source.split(graph_query="SELECT * { ?s :day ?graph ; :level ?o BIND(:code AS ?p) }")
    assert source.triples_in_no_graph(graphs) == len(create_store(KG))


def test_persisted_split_records_graph_query(source, tmp_path):
    graphs = kgstore.split_into(source, tmp_path / "copy", graph_query=BY_DAY)
    persisted = kgstore.open(tmp_path / "copy").split()
    assert_same_graphs(persisted, graphs)
    assert persisted.selection == graphs.selection


def test_persisted_graph_query_split_becomes_stale(tmp_path):
    store = tmp_path / "store"
    kgstore.load(store, write_turtle(tmp_path / "kg.trig", f":log {{ {KG} }}"))
    query = "SELECT ?graph ?s ?p ?o { GRAPH ?g { ?s :day ?graph ; ?p ?o } }"
    graphs = kgstore.split_into(store, store, graph_query=query)
    kgstore.update(store, "INSERT DATA { :other :level 1 }")
    assert_same_graphs(kgstore.open(store).split(), graphs)
    kgstore.update(store, "DELETE DATA { GRAPH :log { :r3 :level 5 } }")
    with pytest.raises(kgstore.KgstoreError, match="stale"):
        kgstore.open(store).split()
    assert kgstore.open(store).split(graph_query=query).sizes.tolist() == [7, 1]
