"""Files, stores and endpoints read the same schema."""

import pytest
from sources.samples import write_turtle
from support import EX, build_graphs, create_store, get_triple_sets

import kgstore
from kgstore.rdf import vocabulary as v
from kgstore.sources.endpoint import schema as endpoint_schema
from kgstore.sources.planner import read_graphs
from kgstore.sources.source import get_backend
from kgstore.supervised.leakage.detection import find_leaks

WIKIDATA = f"@prefix wd: <{v.WD}> . @prefix wdt: <{v.WDT}> ."
KG = f"""{WIKIDATA}
:schema {{
  :Tug owl:equivalentClass [ owl:intersectionOf ( [ owl:onProperty :tows ; owl:minCardinality 1 ] :Boat ) ] .
  :Boat owl:unionOf ( :Sloop :Ketch :Yawl :Cutter :Brig :Barque ) .
  :towedBy owl:equivalentProperty [ owl:inverseOf :tows ] .
  :isA rdfs:subPropertyOf rdf:type . :kindOf rdfs:subPropertyOf rdfs:subClassOf .
  :Barge :kindOf :Boat . :Mast a owl:Class ; skos:broader :Boat .
}}
:fleet {{
  :ada a :Tug . :bo a :Barque . :cy :isA :Barge ; :crew ( :di :ed ) . :pole a :Mast .
  :fay :sort :Raft . :Raft :under :Boat . :gus :sort :Buoy .
}}
:wikidata {{
  wd:Q1 wdt:P31 wd:Q11 ; wdt:P22 wd:Q2 . wd:Q2 wdt:P31 wd:Q12 . wd:Q3 wdt:P31 wd:Q13 .
  wd:Q11 wdt:P279 wd:Q12, wd:Q10 . wd:Q12 wdt:P279 wd:Q10 . wd:P22 wdt:P1647 wd:P8810 .
}}"""
SERVERS = [
    pytest.param(name, marks=pytest.mark.xdist_group("servers"))
    for name in ("oxigraph", "virtuoso_system", "virtuoso_extra", "jena")
]


@pytest.fixture(params=["file", "store", "mock", *SERVERS])
def open_trig(request, tmp_path):
    """Return a function that opens TriG text, parametrised over the source types."""

    def open_source(trig):
        match request.param:
            case "file":
                return kgstore.open(write_turtle(tmp_path / "kg.trig", trig))
            case "store":
                kgstore.load(tmp_path / "store", write_turtle(tmp_path / "kg.trig", trig))
                return kgstore.open(tmp_path / "store")
            case "mock":
                return kgstore.open(request.getfixturevalue("serve")(trig).url)
        return kgstore.open(
            request.getfixturevalue(f"{request.param}_server").serve(list(create_store(trig)))
        )

    return open_source


def get_local_names(graphs):
    return [name.rsplit("/", 1)[1] for name in graphs.names]


def test_root_class_selects_entailed_instances(open_trig, tmp_path):
    source = open_trig(KG)
    boats = source.split(root_class="Boat")
    assert get_local_names(boats) == ["ada", "bo", "cy"]
    assert boats.hierarchy.get_inverses(EX + "tows") == {EX + "towedBy"}
    assert boats.hierarchy.parents(EX + "Mast") == (EX + "Boat",)
    assert f"<{EX}kindOf>" not in boats.triples()["p"]  # the traversal stops at a class
    assert source.class_counts()[EX + "Barge"] == 1
    expected = build_graphs(":x :y :z .", schema=KG).hierarchy
    assert boats.hierarchy == source.split().hierarchy == expected

    mapping = ":sort rdfs:subPropertyOf rdf:type . :under rdfs:subPropertyOf rdfs:subClassOf ."
    ontology = write_turtle(tmp_path / "mapping.ttl", mapping)
    assert get_local_names(source.split(root_class="Boat", ontology=ontology)) == ["ada", "bo", "cy", "fay"]
    assert get_local_names(source.split(root_class="Buoy", ontology=ontology)) == ["gus"]

    filtered = source.split(root_class="Boat", exclude="kindOf")
    assert filtered.names == boats.names
    assert filtered.hierarchy.parents(EX + "Barge") == ()
    assert filtered.hierarchy.parents(EX + "Tug") == (EX + "Boat",)


def check_wikidata(source):
    graphs = source.split(root_class="wd:Q10", incoming=True)
    assert get_local_names(graphs) == ["Q1", "Q2"]
    assert set(graphs.triples()["p"]) == {f"<{v.WDT}P31>", f"<{v.WDT}P22>"}
    assert graphs.is_typing.sum() == 4
    assert graphs.hierarchy.get_ancestor_distances(v.WD + "Q11") == {v.WD + "Q12": 1, v.WD + "Q10": 2}
    assert graphs.hierarchy.parents(v.WDT + "P22") == (v.WDT + "P8810",)
    assert not source.split(root_class="wd:Q10", exclude="wdt:P279").hierarchy.parents(v.WD + "Q11")


def test_wikidata_roles_are_built_in(open_trig):
    check_wikidata(open_trig(KG))


def test_large_endpoint_hierarchy_is_fetched_on_demand(serve, monkeypatch):
    monkeypatch.setattr(endpoint_schema, "MAX_ALIAS_TRIPLES", 2)
    source = kgstore.open(serve(KG + "wd:Q13 wdt:P279 wd:Q14 .").url)
    check_wikidata(source)
    assert v.WD + "Q14" not in source.split(root_class="wd:Q10").hierarchy.classes


def test_named_graph_versions_preserve_differences(open_trig):
    source = open_trig("""
        :r1 { :ada a :Sloop ; :port :ghent . :Sloop rdfs:subClassOf :Ketch . }
        :r2 { :ada a :Ketch ; :port :gand . :Ketch rdfs:subClassOf :Sloop . }
        :r3 { :ada :port :gand . :gand owl:sameAs :ghent . }
        :ontology { :port owl:equivalentProperty :harbour . }""")
    hierarchy = source.split().hierarchy
    assert hierarchy.equivalence_groups == [(EX + "harbour", EX + "port")]
    assert kgstore.GraphSet.concat(list(source.batches(size=1))).hierarchy == hierarchy


def test_unrelated_ontology_is_rejected(open_trig, tmp_path):
    source = open_trig(":fleet { :ada a :Tug . }")
    for turtle, cause in [
        (":Oak rdfs:subClassOf :Tree .", "ontology="),
        (
            "<https://example.org/Tug> rdfs:subClassOf <https://example.org/Boat> .",
            "https://example.org/Boat",
        ),
    ]:
        with pytest.raises(kgstore.UsageError, match=f"other.ttl .*{cause}"):
            source.split(root_class="Tug", ontology=write_turtle(tmp_path / "other.ttl", turtle))
    upper = write_turtle(tmp_path / "upper.ttl", ":Boat rdfs:subClassOf :Craft .")
    lower = write_turtle(tmp_path / "lower.ttl", ":Tug rdfs:subClassOf :Boat .")
    assert get_local_names(source.split(root_class="Craft", ontology=[upper, lower])) == ["ada"]


def test_persisted_split_preserves_hierarchy(tmp_path):
    graphs = kgstore.split_into(write_turtle(tmp_path / "kg.trig", KG), tmp_path / "store", root_class="Boat")
    store = kgstore.open(tmp_path / "store")
    assert store.split().hierarchy == graphs.hierarchy
    selection = kgstore.Selection(exclude=EX + "kindOf")
    filtered = read_graphs(get_backend(store), selection, resolve_exclude=False)
    assert not filtered.hierarchy.parents(EX + "Barge")


@pytest.mark.filterwarnings("ignore::kgstore.KgstoreWarning")
@pytest.mark.parametrize("experiment", ["schema", "class-distance", "property"])
def test_experiments_treat_type_alias_as_rdf_type(experiment):
    schema = ":Tug rdfs:subClassOf :Boat . :Raft rdfs:subClassOf :Boat . :Oak rdfs:subClassOf :Tree ."
    schema += ":isA rdfs:subPropertyOf rdf:type ."
    steps = {}
    for typing in ("rdf:type", ":isA"):
        graph = build_graphs(f":ada {typing} :Tug ; :tows :bo . :bo {typing} :Tug .", schema=schema)
        steps[typing] = get_triple_sets(kgstore.make_series(graph, experiment).graphs)
    replaced = [{(s, p.replace(EX + "isA", v.TYPE), o) for s, p, o in step} for step in steps[":isA"]]
    assert replaced == steps["rdf:type"]
    assert replaced[0] != replaced[-1]


def test_unrelated_second_ontology_is_rejected(tmp_path):
    source = kgstore.open(create_store(":ada a :Tug ."))
    boats = write_turtle(tmp_path / "boats.ttl", ":Tug rdfs:subClassOf :Boat .")
    trees = write_turtle(tmp_path / "trees.ttl", ":Oak rdfs:subClassOf :Tree .")
    with pytest.raises(kgstore.UsageError, match=r"trees\.ttl"):
        source.split(root_class="Boat", ontology=[boats, trees])


def test_graph_query_versions_preserve_differences(tmp_path):
    (tmp_path / "all.rq").write_text("SELECT ?graph ?s ?p ?o { GRAPH ?graph { ?s ?p ?o } }")
    source = kgstore.open(create_store(":a { :Tug rdfs:subClassOf :Boat } :b { :Boat rdfs:subClassOf :Tug }"))
    assert source.hierarchy.equivalence_groups
    assert not source.split(graph_query=tmp_path / "all.rq").hierarchy.equivalence_groups


def test_leak_through_typing_predicate_is_not_removable():
    labels = ["Tug", "Raft"] * 15
    turtles = [f":g{number:04} :isA :{label} ." for number, label in enumerate(labels)]
    graphs = build_graphs(*turtles, schema=":isA rdfs:subPropertyOf rdf:type .")
    assert [(leak.predicate, leak.is_removable) for leak in find_leaks(graphs, labels)] == [
        (EX + "isA", False)
    ]
