"""Persisted splits: round trips, staleness and replacement."""

from contextlib import nullcontext

import pyoxigraph as ox
import pytest
from sources.samples import EDGE_CASES, SELECTIONS, assert_same_graphs, write_turtle
from support import EX

import kgstore
from kgstore import KgstoreError, KgstoreWarning
from kgstore.sources.oxigraph import staleness

TOOLS = """:Saw rdfs:subClassOf :Tool .
:saw a :Saw ; :maker :acme ; :part [ :teeth 40 ] . :awl a :Tool ; :maker :acme . :acme :town :ghent ."""
CHANGES = [
    "INSERT DATA { :axe a :Saw }",
    "INSERT DATA { GRAPH :later { :axe a :Tool } }",
    "INSERT DATA { :acme :founded 1900 }",
    "INSERT DATA { :Tool rdfs:subClassOf :Thing }",
    "DELETE WHERE { :awl ?p ?o }",
    "DELETE { ?s :teeth 40 } INSERT { ?s :teeth 41 } WHERE { ?s :teeth 40 }",
    "CLEAR DEFAULT",
]
PREFIXES = {"": EX, "rdfs": "http://www.w3.org/2000/01/rdf-schema#"}
pytestmark = pytest.mark.filterwarnings("ignore:The update matched only", "ignore:Using the persisted split")


@pytest.fixture
def file(tmp_path):
    return write_turtle(tmp_path / "awkward.ttl", EDGE_CASES)


@pytest.fixture
def tools(tmp_path):
    return write_turtle(tmp_path / "tools.ttl", TOOLS)


@pytest.fixture
def store(tmp_path, tools):
    """A store with data and a persisted split of it."""
    kgstore.load(tmp_path / "store", tools)
    kgstore.split_into(tmp_path / "store", tmp_path / "store", root_class="Tool")
    return tmp_path / "store"


def read_quads(store):
    return set(ox.Store.read_only(str(store)))


def delete_record(store):
    """Delete the split record, which leaves the store as version 0.1.0 wrote it."""
    ox.Store(str(store)).update("DELETE WHERE { GRAPH ?g { ?s <urn:kgstore:record> ?o } }")


@pytest.mark.parametrize("selection", [*SELECTIONS[3:], {"roots": [EX + "b", EX + "a"]}], ids=str)
def test_round_trip_preserves_graphs_and_selection(file, tmp_path, selection):
    graphs = kgstore.split_into(file, tmp_path / "persisted", **selection)
    assert_same_graphs(graphs, kgstore.open(file).split(**selection))
    reopened = kgstore.open(tmp_path / "persisted")
    assert_same_graphs(reopened.split(), graphs)
    assert reopened.prefixes == graphs.prefixes
    assert reopened.graph_names() == sorted(graphs.names)
    recorded = reopened.split().selection
    assert recorded.has_roots
    assert (recorded.depth, recorded.incoming) == (
        selection.get("depth", 2),
        selection.get("incoming", False),
    )
    assert recorded.exclude == tuple(EX + name for name in selection.get("exclude", ()))


def test_options_equal_to_record_are_accepted(tools, tmp_path):
    options = {"depth": 3, "with_schema": True, "exclude": "maker"}
    graphs = kgstore.split_into(tools, tmp_path / "persisted", root_class="Tool", **options)
    source = kgstore.open(tmp_path / "persisted")
    assert_same_graphs(source.split(**options), graphs)
    assert source.split(root_class="Saw").selection.exclude == (EX + "maker",)
    with pytest.raises(kgstore.UsageError, match="depth=4"):
        source.split(depth=4)


def test_skolem_roots_resolve_only_in_persisted_split(file, tmp_path):
    graphs = kgstore.split_into(file, tmp_path / "persisted", root_class="Nameless")
    reloaded = kgstore.open(tmp_path / "persisted").split(roots=graphs.names[:1])
    assert reloaded.triples().equals(graphs[:1].triples())
    with pytest.raises(KgstoreError, match=r"Skolem.*root_class"):
        kgstore.open(file).split(roots=graphs.names[:1])


@pytest.mark.parametrize("root_class", ["Thing", "Nameless"])
def test_split_in_source_store_is_not_data(file, tmp_path, root_class):
    store = tmp_path / "both"
    kgstore.load(store, file)
    graphs = kgstore.split_into(store, store, root_class=root_class)
    source = kgstore.open(store)
    file_source = kgstore.open(file)
    assert_same_graphs(source.split(), graphs)
    assert_same_graphs(
        source.split(root_class=root_class, depth=3), file_source.split(root_class=root_class, depth=3)
    )
    assert source.query(f"ASK {{ GRAPH ?g {{ ?g a :{root_class} }} }}").item()
    assert source.predicate_counts() == file_source.predicate_counts()


def test_split_stays_valid_after_unrelated_change(store, tmp_path):
    graphs = kgstore.open(store).split()
    unrelated = ":X rdfs:subClassOf :Y . :ghent :river :lys ."
    kgstore.load(store, write_turtle(tmp_path / "other.ttl", unrelated), graph="urn:other")
    with pytest.warns(KgstoreWarning, match="urn:other"):
        assert_same_graphs(kgstore.open(store).split(), graphs)
    assert kgstore.open(store).split(graphs="urn:other").names == ("urn:other",)


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("scenario", ["kgstore", "another tool", "persisted by 0.1.0"])
def test_split_is_stale_after_data_change(store, change, scenario):
    if scenario == "persisted by 0.1.0":
        delete_record(store)
        assert len(kgstore.open(store).split()) == 2
    if scenario == "another tool":
        ox.Store(str(store)).update(change, prefixes=PREFIXES)
    else:
        kgstore.update(store, change)
    with pytest.raises(KgstoreError, match="replace="):
        kgstore.open(store).split()


def test_new_split_reads_current_data(store):
    kgstore.update(store, "DELETE WHERE { :awl ?p ?o } ; INSERT DATA { :axe a :Saw }")
    kgstore.split_into(store, store, root_class="Tool", replace=True)
    assert kgstore.open(store).split().names == (EX + "axe", EX + "saw")


def test_split_is_stale_after_new_query_result(store, tmp_path):
    (tmp_path / "roots.rq").write_text("SELECT ?tool { ?tool :maker [] }")
    kgstore.split_into(store, store, roots_query=tmp_path / "roots.rq", depth=1, replace=True)
    (tmp_path / "roots.rq").unlink()
    kgstore.update(store, "INSERT DATA { :acme :founded 1900 }")
    assert len(kgstore.open(store).split()) == 2
    kgstore.update(store, "INSERT DATA { :axe :maker :acme }")
    with pytest.raises(KgstoreError, match="stale"):
        kgstore.open(store).split()


def test_unchanged_store_is_not_checked_again(store, monkeypatch):
    monkeypatch.delattr(staleness, "compute_data_digest")
    assert len(kgstore.open(store).split()) == 2


@pytest.mark.parametrize("is_old", [False, True])
def test_loaded_data_merges_with_external_split(tools, tmp_path, is_old):
    persisted = tmp_path / "persisted"
    kgstore.split_into(tools, persisted, root_class="Tool")
    if is_old:
        delete_record(persisted)
    more = write_turtle(tmp_path / "more.ttl", ":axe a :Saw . :awl :length 9 .")
    kgstore.load(persisted, more)
    expected = kgstore.open(write_turtle(tmp_path / "all.ttl", TOOLS + ":axe a :Saw . :awl :length 9 ."))
    sizes = expected.split(root_class="Tool").sizes.tolist()
    assert kgstore.open(persisted).split(root_class="Tool").sizes.tolist() == sizes
    with pytest.raises(KgstoreError, match="stale"):
        kgstore.open(persisted).split()
    kgstore.split_into(persisted, persisted, root_class="Tool", replace=True)
    for options in ({}, {"root_class": "Tool"}):
        assert kgstore.open(persisted).split(**options).sizes.tolist() == sizes


def test_persisted_named_graphs_do_not_hide_new_graphs(tmp_path):
    kgstore.split_into(write_turtle(tmp_path / "one.trig", ":g { :a :p 1 }"), tmp_path / "persisted")
    kgstore.load(tmp_path / "persisted", write_turtle(tmp_path / "two.trig", ":h { :a :p 2 }"))
    with pytest.raises(KgstoreError, match="stale"):
        kgstore.open(tmp_path / "persisted").split()
    assert kgstore.open(tmp_path / "persisted").split(graphs=EX).names == (EX + "g", EX + "h")


def test_load_into_persisted_graph_raises(store, tools):
    before = read_quads(store)
    with pytest.raises(KgstoreError, match=r"awl.*graph="):
        kgstore.load(store, tools, graph=EX + "awl")
    assert read_quads(store) == before


def test_split_stays_valid_after_dump_and_load(store, tmp_path):
    ox.Store.read_only(str(store)).dump(tmp_path / "dump.nq", ox.RdfFormat.N_QUADS)
    for _ in range(2):
        kgstore.load(tmp_path / "restored", tmp_path / "dump.nq")
    assert len(read_quads(tmp_path / "restored")) == len(read_quads(store))
    assert_same_graphs(kgstore.open(tmp_path / "restored").split(), kgstore.open(store).split())


def test_replace_is_required_and_removes_previous_split(store, tools):
    default_graph_quads = {quad for quad in read_quads(store) if quad.graph_name == ox.DefaultGraph()}
    kgstore.split_into(tools, store, root_class="Tool")
    with pytest.raises(KgstoreError, match="replace=True"):
        kgstore.split_into(tools, store, roots=[EX + "saw"], depth=1)
    graphs = kgstore.split_into(tools, store, roots=[EX + "saw"], depth=1, replace=True)
    assert_same_graphs(kgstore.open(store).split(), graphs)
    assert kgstore.open(store).graph_names() == [EX + "saw"]
    assert default_graph_quads < read_quads(store)


def test_split_into_does_not_overwrite_other_graphs(tools, tmp_path):
    kgstore.load(tmp_path / "store", tools, graph=EX + "saw")
    before = read_quads(tmp_path / "store")
    with pytest.raises(KgstoreError, match=f"<{EX}saw>"):
        kgstore.split_into(tools, tmp_path / "store", root_class="Tool", replace=True)
    assert read_quads(tmp_path / "store") == before


BY_TYPE = "SELECT ?graph ?s ?p ?o { ?s a ?graph ; ?p ?o FILTER(?graph = :Tool) }"


@pytest.mark.parametrize("is_from_file", [False, True])
@pytest.mark.parametrize("selection", [{"root_class": "Tool"}, {"graph_query": BY_TYPE}], ids=list)
def test_split_stays_valid_after_loading_source_data(tmp_path, selection, is_from_file):
    (tmp_path / "in").mkdir()
    file = write_turtle(tmp_path / "in" / "kg.ttl", TOOLS + "[] a :Saw ; :maker :acme {| :since 1950 |} .")
    store = tmp_path / "persisted"
    if not is_from_file:
        kgstore.load(store, file)
    graphs = kgstore.split_into(file if is_from_file else store, store, **selection)
    for location, graph in [(file, None), (file, None), (file.parent, None), (file, "urn:g")] * 2:
        kgstore.load(store, location, graph=graph)
        assert_same_graphs(kgstore.open(store).split(), graphs)
        assert_same_graphs(kgstore.open(store).split(**selection), graphs)
    kgstore.load(store, write_turtle(tmp_path / "more.ttl", ":awl :length 9 ."))
    with pytest.raises(KgstoreError, match="stale"):
        kgstore.open(store).split()


@pytest.mark.parametrize(
    ("part", "is_valid"),
    [(":Saw rdfs:subClassOf :Tool . :acme :town :ghent .", True), (":Tool rdfs:subClassOf :Thing .", False)],
)
def test_split_stays_valid_after_loading_partial_source_data(tools, tmp_path, part, is_valid):
    graphs = kgstore.split_into(tools, tmp_path / "persisted", root_class="Tool")
    kgstore.load(tmp_path / "persisted", write_turtle(tmp_path / "part.ttl", part))
    with nullcontext() if is_valid else pytest.raises(KgstoreError, match="stale"):
        assert_same_graphs(kgstore.open(tmp_path / "persisted").split(), graphs)


def test_split_stays_valid_after_loading_source_graphs(tmp_path):
    file = write_turtle(
        tmp_path / "kg.trig", ":g { :a a :T ; :p [] } :h { :b :p [] } :T rdfs:subClassOf :U ."
    )
    graphs = kgstore.split_into(file, tmp_path / "persisted")
    kgstore.load(tmp_path / "persisted", file)
    assert_same_graphs(kgstore.open(tmp_path / "persisted").split(), graphs)


@pytest.mark.parametrize("graph", [":awl", "<urn:kgstore:schema>"])
@pytest.mark.parametrize("scenario", ["kgstore", "another tool", "persisted by 0.1.0"])
def test_replace_rejects_losing_edits(store, graph, scenario):
    change = f"INSERT DATA {{ GRAPH {graph} {{ :awl :note 'blunt' }} }}"
    if scenario == "persisted by 0.1.0":
        delete_record(store)
    if scenario == "another tool":
        ox.Store(str(store)).update(change, prefixes=PREFIXES)
    else:
        kgstore.update(store, change)
    before = read_quads(store)
    with pytest.raises(KgstoreError, match="DROP GRAPH"):
        kgstore.split_into(store, store, root_class="Tool", depth=1, replace=True)
    assert read_quads(store) == before
    kgstore.update(store, "INSERT DATA { :awl :note 'blunt' }")
    assert len(kgstore.split_into(store, store, root_class="Tool", depth=1, replace=True)) == 2


def test_replace_accepts_edit_contained_in_new_split(tools, tmp_path):
    persisted = tmp_path / "persisted"
    kgstore.split_into(tools, persisted, root_class="Tool")
    kgstore.update(persisted, "INSERT DATA { GRAPH :awl { :awl :note 'blunt' } }")
    assert kgstore.split_into(persisted, persisted, roots=[EX + "awl"], replace=True).sizes.tolist() == [4]
