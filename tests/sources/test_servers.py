"""Oxigraph's server, Virtuoso and Jena yield the same graphs as a file."""

import numpy as np
import pytest
from sources import servers
from sources.samples import EDGE_CASES, SELECTIONS, assert_same_graphs, write_turtle
from support import EX, create_store

import kgstore
from kgstore.sources.source import get_backend

pytestmark = pytest.mark.xdist_group("servers")
SMALL = "urn:small"
MANY = "urn:many"
MUTAG = "urn:mutag"
AIFB = "urn:aifb"


@pytest.fixture(scope="module")
def files(tmp_path_factory, request):
    directory = tmp_path_factory.mktemp("files")
    many = "".join(f":é{n:04} a :Item ; :rank {n} ; :part [ :rank {n} ] .\n" for n in range(1200))
    paths = {
        SMALL: write_turtle(directory / "small.ttl", EDGE_CASES),
        MANY: write_turtle(directory / "many.ttl", many),
    }
    try:
        data = request.getfixturevalue("data")
    except pytest.skip.Exception:
        return paths
    return paths | {MUTAG: data / "mutag.nt.gz", AIFB: data / "aifb-stripped.nt.gz"}


@pytest.fixture(scope="module")
def store(files, tmp_path_factory):
    path = tmp_path_factory.mktemp("disk") / "store"
    for graph, file in files.items():
        kgstore.load(path, file, graph=graph)
    return path


@pytest.fixture(scope="module")
def quads(store):
    return list(get_backend(kgstore.open(store)).store)


@pytest.fixture
def url(server, quads):
    return server.serve(quads)


@pytest.fixture
def virtuoso(virtuoso_server, quads):
    return virtuoso_server.serve(quads)


def compute_wl_distances(graphs):
    return kgstore.embedder("wl").fit(graphs).distances(graphs)


@pytest.mark.parametrize("selection", SELECTIONS, ids=str)
def test_blank_nodes_doubles_and_non_ascii_iris_match_file(url, files, selection):
    actual = kgstore.open(url, source_graphs=[SMALL]).split(**selection)
    assert_same_graphs(actual, kgstore.open(files[SMALL]).split(**selection))


def test_mutag_matches_file(url, mutag):
    actual = kgstore.open(url, source_graphs=[MUTAG]).split(root_class="Compound")
    assert (len(actual), len(actual.s), actual.fingerprint) == (340, 73_883, mutag.fingerprint)
    np.testing.assert_array_equal(compute_wl_distances(actual[:40]), compute_wl_distances(mutag[:40]))


def test_aifb_matches_file(url, aifb, data):
    actual = kgstore.open(url, source_graphs=[AIFB]).split(roots=data / "aifb-labels.tsv")
    assert (len(actual), len(actual.s), actual.fingerprint) == (176, 48_810, aifb.fingerprint)
    np.testing.assert_array_equal(compute_wl_distances(actual[:40]), compute_wl_distances(aifb[:40]))


def test_split_reads_named_graphs_without_system_graphs(url, files):
    source = kgstore.open(url)
    assert source.graph_names() == sorted(files)
    actual = source.split(root_class=EX + "Thing")
    assert actual.triples().equals(kgstore.open(files[SMALL]).split(root_class="Thing").triples())
    assert not [iri for iri in actual.hierarchy.classes if "openlinksw" in iri or "/ldp#" in iri]


def test_named_graphs_exceeding_row_cap(url, store):
    graphs = [SMALL, MANY]
    assert_same_graphs(
        kgstore.open(url, source_graphs=graphs).split(), kgstore.open(store, source_graphs=graphs).split()
    )


def test_counts_match_file(url, files):
    remote = kgstore.open(url, source_graphs=[SMALL])
    local = kgstore.open(files[SMALL])
    assert remote.class_counts() == local.class_counts()
    classes = sorted({*local.class_counts(), *local.hierarchy.classes})
    expected_counts = get_backend(local).schema.count_instances_by_class(classes, local.hierarchy)
    assert get_backend(remote).schema.count_instances_by_class(classes, remote.hierarchy) == expected_counts
    assert remote.predicate_counts() == local.predicate_counts()


def test_query_results_are_not_truncated(url):
    source = kgstore.open(url, source_graphs=[MANY])
    items = [f"<{EX}é{n:04}>" for n in range(1200)]
    prologue = f"PREFIX : <{EX}> # not a delete\n"
    assert sorted(source.query(prologue + "SELECT ?s { ?s a :Item }")["s"]) == items
    ranked = source.query(prologue + "SELECT ?s WHERE { ?s a :Item ; :rank ?r } ORDER BY DESC(?r)")
    assert ranked["s"].to_list() == items[::-1]
    assert source.query(prologue + "ASK { ?s rdf:type :Item }").item() is True
    assert source.query(prologue + "ASK { ?s a :Thing }").item() is False
    assert source.query(prologue + "CONSTRUCT WHERE { :é0001 a ?class }")["o"].to_list() == [f"<{EX}Item>"]
    assert kgstore.open(url).query(f"SELECT * FROM <{MANY}> {{ ?s a ?class }}").height == 1200


def test_query_matches_all_graphs_except_system_graphs(server):
    source = kgstore.open(server.serve(":a :p 1 . :g { :b :p 2 } :h { :c :p 3 }"))
    assert sorted(source.query("SELECT ?s { ?s ?p ?o }")["s"]) == [f"<{EX}{name}>" for name in "abc"]
    in_both = source.query(f"SELECT ?s {{ ?s ?p ?o GRAPH <{EX}g> {{ ?s ?p ?o }} }}")
    assert in_both["s"].to_list() == [f"<{EX}b>"]


@pytest.mark.parametrize(("pattern", "expected"), [(f"<{EX}a> ?p ?o", True), (f"<{EX}b> ?p ?o", False)])
def test_ask_query_returns_server_boolean(server, pattern, expected):
    assert kgstore.open(server.serve(":g { :a :p 1 }")).query(f"ASK {{ {pattern} }}").item() is expected


def test_default_graph_uri_parameter_selects_source_graph(server):
    url = server.serve(":g { :b :p 2 } :h { :c :p 3 }")
    assert list(kgstore.open(f"{url}?default-graph-uri={EX}g").split().names) == [EX + "g"]


def test_query_with_commented_prefix_and_brackets_in_string(server):
    source = kgstore.open(server.serve(":g { :a a :A }"))
    text = "((( FROM <urn:x> ORDER BY }\n" * 50
    query = f'# PREFIX rdf: <urn:old>\nSELECT ?s {{ ?s rdf:type ?c FILTER(STR(?c) != """{text}""") }}'
    assert source.query(query)["s"].to_list() == [f"<{EX}a>"]


@pytest.mark.parametrize("limit", [None, 3])
def test_query_preserves_double_precision_and_order(server, limit):
    trig = ":g { " + "".join(f":r{n} :p {n + 1}.2345678901234567e0 . " for n in range(1100)) + "}"
    query = "SELECT ?o ?s { ?s ?p ?o } ORDER BY DESC(?o)"
    actual = kgstore.open(server.serve(trig)).query(query, limit=limit)
    assert actual.equals(kgstore.open(create_store(trig)).query(query, limit=limit))


def test_virtuoso_construct_with_rounded_doubles_raises(virtuoso_server):
    with pytest.raises(kgstore.KgstoreError, match="double"):
        kgstore.open(virtuoso_server.serve(":a :p 1234567.891e0 .")).query("CONSTRUCT WHERE { ?s ?p ?o }")


def test_blank_node_roots_exceeding_fuseki_form_limit(jena_server):
    trig = "".join(f":{'root' * 60}{n} a :Thing ; :has [ :p {n} ] . " for n in range(4000))
    actual = kgstore.open(jena_server.serve(trig)).split(root_class="Thing")
    assert_same_graphs(actual, kgstore.open(create_store(trig)).split(root_class="Thing"))


def test_truncated_virtuoso_construct_raises(virtuoso):
    with pytest.raises(kgstore.KgstoreError, match="1,000"):
        kgstore.open(virtuoso, source_graphs=[MANY]).query("CONSTRUCT WHERE { ?s ?p ?o }")


def test_digest_authentication(virtuoso, monkeypatch):
    user, password = servers.VIRTUOSO_USER
    with pytest.raises(kgstore.KgstoreError, match=r"401.*KGSTORE_USER"):
        kgstore.open(virtuoso + "-auth", source_graphs=[SMALL])
    monkeypatch.setenv("KGSTORE_USER", user)
    monkeypatch.setenv("KGSTORE_PASSWORD", password)
    assert len(kgstore.open(virtuoso + "-auth", source_graphs=[SMALL]).split(root_class="Thing")) == 2
    monkeypatch.setenv("KGSTORE_PASSWORD", "wrong")
    with pytest.raises(kgstore.KgstoreError, match="credentials"):
        kgstore.open(virtuoso + "-auth", source_graphs=[SMALL])


def test_store_locked_by_server_raises(tmp_path):
    kgstore.load(tmp_path / "store", write_turtle(tmp_path / "kg.ttl", ":a :p :b ."))
    with (
        servers.run_oxigraph(tmp_path, tmp_path / "store"),
        pytest.raises(kgstore.KgstoreError, match="in use"),
    ):
        kgstore.open(tmp_path / "store")
