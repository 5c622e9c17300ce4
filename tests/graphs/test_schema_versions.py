"""Merging the schemas of several versions preserves their differences."""

import pytest
import rdflib
from support import EX, PREFIXES, build_graphs, create_store

import kgstore

TECHNIQUES = ["schema-sketch", "schema-profile"]
SLOOP = ":ada a :Sloop ."
KETCH = ":ada a :Ketch ."
EQUIVALENCE = ":Sloop owl:equivalentClass :Ketch ."
SUBCLASS = ":Sloop rdfs:subClassOf :Ketch ."
REVERSED_SUBCLASS = ":Ketch rdfs:subClassOf :Sloop ."


def create_collection(named_graphs, **selection):
    trig = "".join(f":{name} {{ {turtle} }}" for name, turtle in named_graphs.items())
    return kgstore.open(create_store(trig)).split(**selection)


def compute_distance(graphs, technique, first="a", second="b"):
    return kgstore.embedder(technique).fit(graphs).distances(graphs[first], graphs[second])[0, 0]


@pytest.mark.parametrize("technique", TECHNIQUES)
@pytest.mark.parametrize(
    "named_graphs",
    [
        {"a": SLOOP + SUBCLASS, "b": KETCH + REVERSED_SUBCLASS},
        {"a": SUBCLASS, "b": REVERSED_SUBCLASS},
        {"a": SUBCLASS, "b": REVERSED_SUBCLASS, "data": SLOOP},
        {"a": SLOOP, "b": KETCH, "later": KETCH + EQUIVALENCE},
        {"a": SLOOP, "b": KETCH, "later": KETCH + SUBCLASS + REVERSED_SUBCLASS},
        {"a": SLOOP, "b": KETCH, "r1": SLOOP, "r2": EQUIVALENCE},
        {"a": ':Sloop rdfs:label "old" .', "b": ':Ketch rdfs:label "old" .', "later": EQUIVALENCE},
    ],
)
def test_version_difference_is_preserved(named_graphs, technique):
    graphs = create_collection(named_graphs)
    assert compute_distance(graphs, technique) > 1e-3
    assert graphs.hierarchy.parents(EX + "Sloop") == graphs.hierarchy.parents(EX + "Ketch") != ()


@pytest.mark.parametrize(
    "named_graphs",
    [
        {"a": SLOOP, "b": KETCH, "ontology": EQUIVALENCE},
        {
            "a": SLOOP,
            "b": KETCH,
            "module1": EQUIVALENCE,
            "module2": ":Sloop rdfs:subClassOf :Boat . :Ketch a owl:Class .",
        },
        {
            "a": SLOOP,
            "b": KETCH,
            "ontology": EQUIVALENCE + ':red a :Colour . :onto a owl:Ontology ; :title "Boats" .',
        },
        {"a": SLOOP + EQUIVALENCE, "b": KETCH + EQUIVALENCE, "first": SLOOP},
    ],
)
def test_ontology_graph_applies_to_all_graphs(named_graphs):
    assert compute_distance(create_collection(named_graphs), "schema-sketch") == pytest.approx(0, abs=1e-6)


def test_ontology_option_overrides_version_conflict(tmp_path):
    (tmp_path / "same.ttl").write_text(PREFIXES + EQUIVALENCE)
    graphs = create_collection(
        {"a": SLOOP + SUBCLASS, "b": KETCH + REVERSED_SUBCLASS}, ontology=tmp_path / "same.ttl"
    )
    assert graphs.hierarchy.equivalents(EX + "Sloop") == (EX + "Ketch", EX + "Sloop")


def test_same_as_conflicts_only_between_versions():
    records = create_collection({"a": ":ada :port :x . :x owl:sameAs :y .", "b": ":bo :port :x, :y ."})
    versions = create_collection({"a": ":ada :port :x . :x owl:sameAs :y .", "b": ":ada :port :x, :y ."})
    assert records.hierarchy.canonical(EX + "y") == EX + "x"
    assert versions.hierarchy.canonical(EX + "y") == EX + "y"


@pytest.mark.parametrize("technique", TECHNIQUES)
def test_difference_across_sources_is_preserved(technique):
    old = build_graphs(SLOOP + SUBCLASS)
    new = build_graphs(KETCH + REVERSED_SUBCLASS)
    assert kgstore.compare(old, new, technique).distance > 1e-3
    parsed = [
        rdflib.Graph().parse(data=PREFIXES + turtle)
        for turtle in (SLOOP + SUBCLASS, KETCH + REVERSED_SUBCLASS)
    ]
    graphs = kgstore.GraphSet.from_rdflib(parsed)
    assert compute_distance(graphs, technique, 0, 1) > 1e-3


def test_declared_rename_has_zero_distance():
    old = build_graphs(SLOOP, schema=":Sloop a owl:Class .")
    new = build_graphs(KETCH, schema=EQUIVALENCE)
    assert kgstore.compare(old, new, "schema-sketch").distance == pytest.approx(0, abs=1e-6)


def test_merged_hierarchy_has_no_contradictions():
    versions = create_collection({"a": SLOOP + SUBCLASS, "b": KETCH + REVERSED_SUBCLASS})
    for turtle in (SUBCLASS, REVERSED_SUBCLASS):
        assert not versions.hierarchy.find_contradictions(build_graphs(turtle).hierarchy)
    assert not build_graphs(SUBCLASS + REVERSED_SUBCLASS).hierarchy.find_contradictions(versions.hierarchy)


def test_similar_accepts_query_with_different_schema():
    assert (
        kgstore.similar(build_graphs(SLOOP + SUBCLASS), build_graphs(KETCH + REVERSED_SUBCLASS))["distance"][
            0
        ]
        > 1e-3
    )
