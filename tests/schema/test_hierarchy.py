import sys

import networkx as nx
from hypothesis import given
from hypothesis import strategies as st
from support import EX, build_graphs

from kgstore import Hierarchy
from kgstore.rdf.vocabulary import SUBCLASS

edges = st.lists(st.tuples(st.sampled_from("abcdefg"), st.sampled_from("abcdefg")), max_size=10)


def parse_hierarchy(schema):
    return build_graphs(":x :y :z .", schema=schema).hierarchy


@given(edges)
def test_ancestors_and_equivalents_equal_reachability(pairs):
    hierarchy = Hierarchy((s, SUBCLASS, o) for s, o in pairs)
    graph = nx.DiGraph(pairs)
    for term in graph:
        ancestors = nx.descendants(graph, term)
        assert set(hierarchy.equivalents(term)) == {term} | (ancestors & nx.ancestors(graph, term))
        actual = {
            name
            for ancestor in [term, *hierarchy.ancestors(term)]
            for name in hierarchy.equivalents(ancestor)
        }
        assert actual == ancestors | {term}
        assert set(hierarchy.descendants(term)) == nx.ancestors(graph, term) | {term}


@given(edges)
def test_distances_equal_shortest_path_via_common_ancestor(pairs):
    pairs = [(s, o) for s, o in pairs if s < o]
    hierarchy = Hierarchy((s, SUBCLASS, o) for s, o in pairs)
    graph = nx.DiGraph(pairs)
    terms = sorted(graph)
    graph.add_edges_from([(term, "top") for term in terms if not graph.out_degree(term)])
    lengths = dict(nx.all_pairs_shortest_path_length(graph))
    for term in terms:
        expected = []
        for other in terms:
            common = lengths[term].keys() & lengths[other]
            expected.append(min(lengths[term][ancestor] + lengths[other][ancestor] for ancestor in common))
        assert hierarchy.distances(term, terms) == expected


def test_hierarchy_reads_classes_properties_and_concepts():
    hierarchy = parse_hierarchy("""
        :A rdfs:subClassOf :B, :C, owl:Thing, [ a owl:Restriction ] . :B a rdfs:Class .
        :p a rdf:Property ; rdfs:subPropertyOf :q ; owl:inverseOf :r . :q owl:equivalentProperty :q2 .
        :jazz skos:broader :music . :art skos:narrower :music .""")
    assert hierarchy.parents(EX + "A") == (EX + "B", EX + "C")
    assert hierarchy.classes == {EX + name for name in "ABC"}
    assert hierarchy.equivalents(hierarchy.parents(EX + "p")[0]) == (EX + "q", EX + "q2")
    assert hierarchy.get_inverses(EX + "r") == {EX + "p"}
    assert hierarchy.ancestors(EX + "jazz") == [EX + "music", EX + "art"]


def test_punned_class_retains_superclass():
    assert parse_hierarchy(":A a owl:ObjectProperty ; rdfs:subClassOf :B .").parents(EX + "A") == (EX + "B",)


def test_hierarchy_ignores_imports_and_python_modules():
    hierarchy = parse_hierarchy("""
        :o a owl:Ontology ; owl:imports <urn:nowhere> ; :n "x"^^xsd:integer ;
           <http://www.lesfleursdunormal.fr/static/_downloads/owlready_ontology.owl#python_module> "this" .
        :A rdfs:subClassOf :B .""")
    assert hierarchy.parents(EX + "A") == (EX + "B",)
    assert "this" not in sys.modules


def test_long_chain_avoids_recursion_limit():
    hierarchy = Hierarchy((f"c{n}", SUBCLASS, f"c{n + 1}") for n in range(2000))
    assert len(hierarchy.ancestors("c0")) == 2000
    assert hierarchy.distances("c2000", ["c0"]) == [2000]


def test_dataset_subclass_link_counts(mutag, aifb):
    for graphs, count in ((mutag, 138), (aifb, 47)):
        assert sum(len(graphs.hierarchy.parents(name)) for name in graphs.hierarchy.classes) == count


def format_turtle(pairs):
    return " ".join(f":{s} rdfs:subClassOf :{o} ." for s, o in pairs)


@given(edges)
def test_hierarchy_equals_transitive_reduction(pairs):
    graph = nx.DiGraph([(s, o) for s, o in pairs if s < o])
    closed = parse_hierarchy(format_turtle(nx.transitive_closure(graph).edges))
    assert closed == parse_hierarchy(format_turtle(graph.edges))
    expected = {(EX + s, SUBCLASS, EX + o) for s, o in nx.transitive_reduction(graph).edges}
    assert set(closed.statements) == expected


@given(edges)
def test_reduction_preserves_ancestors_with_cycles(pairs):
    unreduced = Hierarchy((EX + s, SUBCLASS, EX + o) for s, o in pairs)
    reduced = parse_hierarchy(format_turtle(pairs))
    for term in unreduced.classes:
        assert set(reduced.ancestors(term)) == set(unreduced.ancestors(term))
        assert reduced.equivalents(term) == unreduced.equivalents(term)
