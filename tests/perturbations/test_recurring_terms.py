"""Tests which IRIs a damaged copy renames."""

from support import EX, build_graphs

from kgstore.perturbations.recurring_terms import find_recurring_terms, flag_one_off_names


def test_defined_class_is_one_off_name_unless_it_recurs_or_has_instances():
    graphs = build_graphs(
        ":Femur rdfs:subClassOf :Bone, :LegPart .",
        ":Bone rdfs:subClassOf :Organ . :x a :Skull . :Skull rdfs:label 'skull' .",
        schema=":Bone rdfs:subClassOf :Organ . :LegPart rdfs:subClassOf :Organ .",
    )
    names = graphs.terms.text.filter(flag_one_off_names(graphs, find_recurring_terms(graphs)))
    assert set(names) == {f"<{EX}Femur>", f"<{EX}x>"}
