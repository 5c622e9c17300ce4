"""Every kind of source supplies the same labels, and accepts them as names."""

import warnings

import pyoxigraph as ox
import pytest
from sources.samples import write_turtle
from sources.test_contract import format_trig, publish  # noqa: F401
from support import EX, cli_json, create_store

import kgstore
from kgstore.errors import KgstoreError, KgstoreWarning, UsageError
from kgstore.rdf import vocabulary as v
from kgstore.schema.labels import Labels
from kgstore.sources.oxigraph.backend import MIN_TERMS_FOR_QUERY

XL = "http://www.w3.org/2008/05/skos-xl#"
GRAPHS = {
    "data": """:b1 a :C1 ; :p1 :t1 ; :p2 :t2 ; rdfs:label "Ada \\"I\\"" .
        :b2 a :C1 ; :p1 :t3 ; <http://xmlns.com/foaf/0.1/name> "Bö"@sv .""",
    "terms": f""":C1 rdfs:subClassOf :C2 ; skos:prefLabel "barge"@en, "péniche"@fr .
        :C2 <http://purl.org/dc/terms/title> "boat" . :C3 rdfs:subClassOf :C2 ; rdfs:label "unused" .
        :p1 <https://schema.org/name> "home port" .
        :t1 <{XL}prefLabel> [ <{XL}literalForm> "Gent"@nl ] ; <{XL}altLabel> :x1 ; skos:broader :t4 .
        :x1 <{XL}literalForm> "Gand"@fr .
        :t2 <http://www.geneontology.org/formats/oboInOwl#hasExactSynonym> "coal" .
        :title rdfs:subPropertyOf rdfs:label . :t3 :title "Hull" . :t4 rdfs:label "Flanders" .""",
}
TRIG = format_trig(GRAPHS)
EXPECTED = {
    ("b1", 'Ada "I"', "", "preferred"),
    ("b2", "Bö", "sv", "preferred"),
    ("C1", "barge", "en", "preferred"),
    ("C1", "péniche", "fr", "preferred"),
    ("C2", "boat", "", "preferred"),
    ("p1", "home port", "", "preferred"),
    ("t1", "Gent", "nl", "preferred"),
    ("t1", "Gand", "fr", "synonym"),
    ("t2", "coal", "", "synonym"),
    ("t3", "Hull", "", "preferred"),
    ("t4", "Flanders", "", "preferred"),
}
BOATS = {"root_class": "C1", "depth": 1}
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:rdflib")


def get_rows(labels):
    rows = labels.table.select("iri", "text", "language", "kind").rows()
    return {(iri.removeprefix(EX), *rest) for iri, *rest in rows}


def open_trig(trig=TRIG, **options):
    return kgstore.open(create_store(trig), **options)


def test_every_source_supplies_and_resolves_labels(publish):  # noqa: F811
    source = kgstore.open(publish(GRAPHS))
    graphs = source.split(root_class="PÉNICHE", depth=1)
    assert get_rows(graphs.labels) == EXPECTED
    assert graphs.selection.root_classes == (EX + "C1",)
    assert Labels.concat([batch.labels for batch in source.batches(size=1, **BOATS)]) == graphs.labels
    assert source.read_labels([EX + "C3", "not an IRI"]).table["text"].to_list() == ["unused"]
    listed = source.split(roots=["bö", 'ada "i"', "GENT"], exclude=["Home Port"])
    assert listed.names == (EX + "b2", EX + "b1", EX + "t1")
    assert list(listed.selection.exclude) == [EX + "p1"]


@pytest.mark.parametrize(
    ("predicate", "hidden_terms"),
    [
        (v.LABEL, {"b1", "t4"}),
        (EX + "title", {"t3"}),
        (XL + "literalForm", {"t1"}),
        (EX + "p2", {"t2"}),
        (v.SUBCLASS, {"C2"}),
    ],
)
def test_excluded_predicate_supplies_no_labels(predicate, hidden_terms):
    graphs = open_trig().split(exclude=[predicate], **BOATS)
    assert get_rows(graphs.labels) == {row for row in EXPECTED if row[0] not in hidden_terms}


def test_default_graph_labels_named_graphs_without_warning():
    source = open_trig(':g { :a :p :b } :g rdfs:label "March" . :b rdfs:label "bee" .')
    with warnings.catch_warnings(action="error", category=KgstoreWarning):
        graphs = source.split()
    assert graphs["march"].labels.get_label(EX + "b") == "bee"


def test_ontology_and_import_supply_labels(tmp_path):
    write_turtle(tmp_path / "core.ttl", ':core a owl:Ontology . :p1 rdfs:label "port" .')
    data = write_turtle(
        tmp_path / "kg.ttl", ':kg owl:imports :core . :b1 a :C1 ; :p1 :t1 . :t1 :name "Gent" .'
    )
    ontology = write_turtle(
        tmp_path / "extra.ttl", ':C1 rdfs:label "barge" . :name rdfs:subPropertyOf rdfs:label .'
    )
    kgstore.load(tmp_path / "store", data)
    for location in (data, tmp_path / "store"):
        graphs = kgstore.open(location).split(root_class="barge", depth=1, ontology=[ontology])
        assert graphs.labels.table["text"].to_list() == ["barge", "port", "Gent"]


def test_graph_query_supplies_constructed_labels():
    query = f"""SELECT ?graph ?s ?p ?o {{ ?graph <{EX}p1> ?s BIND(<{v.LABEL}> AS ?p) BIND("port" AS ?o) }}"""
    labels = open_trig().split(graph_query=query).labels
    assert labels.find_iris("port") == [EX + "t1", EX + "t3"]


def test_unlabelled_graph_has_label_of_its_only_root():
    graphs = open_trig(""":g1 { :a :p :b ; rdfs:label "A" . :b rdfs:label "B" }
        :g2 { :c rdfs:label "C" . :d :p 1 } :g3 { :e rdfs:label "E" } :g3 rdfs:label "Own" .""").split()
    assert graphs.graph_labels.get_preferred(graphs.names).to_list() == ["A", None, "Own"]
    assert graphs.index("a") == 0


def test_blank_root_has_label():
    graphs = open_trig('[] a :C ; rdfs:label "one" . [] a :C ; rdfs:label "two" .').split(root_class="C")
    assert graphs.labels.get_label(graphs["Two"].names[0]) == "two"


def test_wikidata_property_has_label_of_its_entity():
    source = open_trig(f':a a :C ; <{v.WDT}P19> :b . <{v.WD}P19> rdfs:label "place of birth"@en .')
    assert source.split(root_class="C").labels.get_label(v.WDT + "P19") == "place of birth"


def test_local_name_precedes_label():
    graphs = open_trig(':a a :C ; rdfs:label "b" . :b a :C ; rdfs:label "c" .').split(root_class="C")
    assert [graphs.index(name) for name in ("b", "B", "c")] == [1, 0, 1]


@pytest.mark.parametrize(
    "selection", [{"root_class": "x"}, {"roots": ["x"]}, {"root_class": "C", "exclude": "x"}]
)
def test_ambiguous_label_lists_candidates(selection):
    source = open_trig(':a a :C, :m1, :m2 ; :m1 1 ; :m2 2 . :m1 rdfs:label "X" . :m2 rdfs:label "X"@de .')
    with pytest.raises(UsageError, match=f"{EX}m1, {EX}m2"):
        source.split(**selection)


def test_misspelt_label_gets_suggestion():
    with pytest.raises(UsageError, match="péniche"):
        open_trig().split(root_class="peniche")


def test_source_graphs_accepts_label_and_hides_other_labels(tmp_path):
    trig = ':g { :a a :C } :h { :a rdfs:label "hidden" . :g rdfs:label "March" }'
    for location in (create_store(trig), write_turtle(tmp_path / "kg.trig", trig)):
        graphs = kgstore.open(location, source_graphs=["march"]).split()
        assert (graphs.names, len(graphs.labels)) == ((EX + "g",), 0)


def test_roots_table_accepts_labels(tmp_path):
    (tmp_path / "roots.csv").write_text("graph\nbö\nGent\n", encoding="utf-8")
    assert open_trig().split(roots=str(tmp_path / "roots.csv")).names == (EX + "b2", EX + "t1")


def test_cli_accepts_labels(tmp_path):
    path = write_turtle(tmp_path / "kg.trig", TRIG)
    by_label = cli_json("similar", path, "--class", "Barge", "--graph", "BÖ", "--exclude", "home port")
    by_name = cli_json("similar", path, "--class", "C1", "--graph", "b2", "--exclude", "p1")
    assert by_label | {"graph": None} == by_name | {"graph": None}


@pytest.mark.parametrize("extra_object", [f"<{EX}valid>", f"<{EX}%zz>"])
def test_store_reads_many_labels_in_bulk(extra_object):
    indices = range(MIN_TERMS_FOR_QUERY + 1)
    store = create_store(
        "".join(f":a a :C ; :p :t{index} . :t{index} rdfs:label {index} ." for index in indices)
    )
    store.load(f"<{EX}a> <{EX}p> {extra_object} .", ox.RdfFormat.N_TRIPLES, lenient=True)
    labels = kgstore.open(store).split(root_class="C", depth=1).labels
    assert get_rows(labels) == {(f"t{index}", str(index), "", "preferred") for index in indices}


def test_endpoint_requests_do_not_grow_with_unused_labels(serve):
    request_counts = []
    for unused_count in (0, 200):
        unused = "".join(f':u{index} rdfs:label "unused" .' for index in range(unused_count))
        mock = serve(TRIG + unused, cap=20)
        assert get_rows(kgstore.open(mock.url).split(**BOATS).labels) == EXPECTED
        request_counts.append(len(mock.requests))
    assert request_counts[0] == request_counts[1]


def test_persisted_split_keeps_labels_without_changing_graphs(tmp_path):
    graphs = kgstore.split_into(open_trig(), tmp_path / "store", **BOATS)
    source = kgstore.open(tmp_path / "store")
    assert get_rows(source.split().labels) == EXPECTED
    assert source.split().fingerprint == graphs.fingerprint
    resplit = source.split(root_class="barge", depth=2)
    assert resplit.labels == graphs.labels
    assert f"<{v.LABEL}>" not in resplit["b2"].triples()["p"]
    assert "Flanders" not in source.split(exclude=[v.LABEL]).labels.table["text"]


def test_persisting_again_updates_labels_without_replace(tmp_path):
    kgstore.split_into(open_trig(), tmp_path / "store", **BOATS)
    graphs = kgstore.split_into(
        open_trig(TRIG.replace("Flanders", "Vlaanderen")), tmp_path / "store", **BOATS
    )
    assert kgstore.open(tmp_path / "store").split().labels == graphs.labels


@pytest.mark.filterwarnings("ignore:The update matched")
def test_persisted_split_reads_current_labels_of_its_store(tmp_path):
    store = tmp_path / "store"
    kgstore.load(store, write_turtle(tmp_path / "kg.ttl", " ".join(GRAPHS.values())))
    kgstore.split_into(store, store, **BOATS)
    kgstore.update(
        store, 'DELETE DATA { :t4 rdfs:label "Flanders" } ; INSERT DATA { :t4 rdfs:label "Region" }'
    )
    assert kgstore.open(store).split().labels.lookup([EX + "t4"])["text"].to_list() == ["Region"]


def test_corrupt_persisted_label_raises(tmp_path):
    kgstore.split_into(open_trig(), tmp_path / "store", **BOATS)
    kgstore.update(tmp_path / "store", 'INSERT DATA { GRAPH kg:schema { kg:schema kg:termLabel "{" } }')
    with pytest.raises(KgstoreError, match="corrupt"):
        kgstore.open(tmp_path / "store").split()
