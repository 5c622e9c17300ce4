"""The examples and group names of `compare` are true statements about the input graphs."""

import pytest
from support import EX, build_graphs

import kgstore

each_technique = pytest.mark.parametrize("technique", ["schema-sketch", "schema-profile", "wl"])
PETS = ":Cat rdfs:subClassOf :Pet . :Dog rdfs:subClassOf :Pet . :Pet rdfs:subClassOf :Animal ."


def compare_turtle(first, second, technique, schema=""):
    pair = build_graphs(first, second, schema=schema).with_context(prefixes={"ex": EX})
    return kgstore.compare(pair[0], pair[1], technique)


def join_text(groups):
    return "\n".join([*groups["feature"], *groups["example"].drop_nulls()])


@each_technique
def test_equivalent_class_is_not_shown_as_type(technique):
    classes = ":Writer a owl:Class ; owl:equivalentClass :Author . :Author a owl:Class . :Book a owl:Class ."
    for stated, equivalent in (("Writer", "Author"), ("Author", "Writer")):
        comparison = compare_turtle(
            f"{classes} :wrote :about :{stated} .", f"{classes} :wrote :about :Book .", technique
        )
        assert f"ex:wrote ex:about ex:{stated}" in join_text(comparison.features)
        assert f"a ex:{equivalent}" not in join_text(comparison.features)


@each_technique
def test_inverse_triple_keeps_class_of_its_object(technique):
    for predicate in ("owns", "ownedBy"):
        turtle = f":x a :Left ; :{predicate} :y . :y a :Right ."
        comparison = compare_turtle(turtle, ":z :q 1 .", technique, ":owns owl:inverseOf :ownedBy .")
        assert "ex:y (a ex:Left)" not in join_text(comparison.features)


@each_technique
def test_list_is_shown_under_its_predicate(technique):
    comparison = compare_turtle(":r :route (:a :b) .", ":r :route (:a :c :b) .", technique)
    text = join_text(comparison.features) + join_text(comparison.shared)
    assert "ex:r ex:route (ex:a ex:c ex:b)" in text or "→ (ex:a ex:c ex:b)" in text
    assert "rdf-syntax" not in text and "rest" not in text and "first" not in text


@each_technique
def test_cyclic_list_and_blank_nodes_terminate(technique):
    cycles = "_:a rdf:first 1 ; rdf:rest _:b . _:b rdf:first 2 ; rdf:rest _:a . _:c :p _:d . _:d :q _:c ."
    assert compare_turtle(cycles, ":x :p 1 .", technique).features.height


@each_technique
def test_arrow_requires_same_subject_and_predicate(technique):
    comparison = compare_turtle(':a :note "old" .', ':b :note "new" .', technique)
    assert comparison.features["example"][0] == '− ex:a ex:note "old"\n+ ex:b ex:note "new"'


@pytest.mark.parametrize("technique", ["schema-sketch", "schema-profile"])
def test_shared_group_is_not_named_after_class_of_one_graph(technique):
    comparison = compare_turtle("[] :owns [ a :Cat ] .", "[] :owns [ a :Dog ] .", technique, PETS)
    assert not comparison.shared["feature"].str.contains("Cat|Dog").any()


def test_language_selects_labels_but_not_distance():
    schema = ':C1 rdfs:label "cat"@en, "chat"@fr . :C2 rdfs:label "dog"@en .'
    pair = build_graphs(":x a :C1 .", ":x a :C2 .", schema=schema)
    default, french = (kgstore.compare(pair[0], pair[1], language=tag) for tag in (None, "fr"))
    assert "cat" in join_text(default.features) and "chat" not in join_text(default.features)
    assert "chat" in join_text(french.features) and "dog" in join_text(french.features)
    assert default.distance == french.distance
