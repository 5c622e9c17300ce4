"""Tests that only graphs that are safe to delete are reported as duplicates."""

import pytest
from support import EX, build_graphs, create_store

import kgstore


def survey_records(template, *arguments):
    turtle = "".join(template.format(*values.split()) for values in arguments)
    return kgstore.survey(kgstore.open(create_store(turtle)).split(root_class=f"{EX}Record"))


def survey_named_graphs(template, *arguments):
    return kgstore.survey(build_graphs(*(template.format(*values.split()) for values in arguments)))


ONE_PART = ":{0} a :Record; :has :{1} . :{1} a :Part; :mass 4 ."
TWO_PARTS = ":{0} a :Record; :has :{1}, :{2} . :{1} a :Part; :mass 4 . :{2} a :Part; :mass 5 ."


@pytest.mark.parametrize(
    ("template", "first", "second"),
    [
        (ONE_PART, "eva saw", "max atlas"),
        (ONE_PART, "eva sku17", "max sku52"),
        (ONE_PART, "client1 sku1", "client2 sku2"),
        (ONE_PART, "eva eva-saw", "max max-atlas"),
        (ONE_PART, "eva 锯", "max 书"),
        (TWO_PARTS, "eva saw-small saw-large", "max atlas-small atlas-large"),
        (TWO_PARTS, "eva eva-1 saw", "max max-1 atlas"),
    ],
)
def test_informative_part_names_prevent_duplicates(template, first, second):
    assert survey_records(template, first, second).duplicates == []


@pytest.mark.parametrize(
    ("template", "first", "second"),
    [
        (ONE_PART, "eva saw", "max saw"),
        (ONE_PART, "cart1 cart1-line1", "cart2 cart2-line1"),
        (ONE_PART, "cart1 line9", "copy_cart1 copy_line9"),
        (TWO_PARTS, "cart1 line1_1 line2_1", "cart2 line1_2 line2_2"),
        (TWO_PARTS, "cart1 cart1-a cart1-b", "cart1-old cart1-a-old cart1-b-old"),
        (TWO_PARTS, "eva eva-1 saw", "max max-1 saw"),
        (":{0} a :Record; :has [ a :Part; :mass 4 ] .", "eva", "max"),
    ],
)
def test_minted_names_are_ignored(template, first, second):
    expected = {EX + values.split()[0] for values in (first, second)}
    assert [set(group) for group in survey_records(template, first, second).duplicates] == [expected]


@pytest.mark.parametrize(
    "template",
    [
        ":{0} :toxicTo :cats .",
        ":{0} a :Plant; :toxicTo :cats; :height 1 .",
        ":{0} :part :{0}-leaf . :{0}-leaf :toxicTo :cats .",
    ],
)
def test_subject_of_named_graph_is_content(template):
    result = survey_named_graphs(template, "lily", "tulip", "lily", "ivy7", "ivy8")
    assert result.duplicates[0] == [f"{EX}g0000", f"{EX}g0002"]
    assert f"{EX}g0001" not in [graph for group in result.duplicates for graph in group]


def test_numbered_subject_of_named_graph_is_content():
    assert survey_named_graphs(":{0} :toxicTo :cats .", "E102", "E110").duplicates == []


def test_consistent_substitution_in_named_graphs_is_ignored():
    template = ":{0}-{1} :level 3 . :{0}-{2} :level 8 ."
    result = survey_named_graphs(template, "scan 41 42", "import 41 42", "scan 57 58")
    assert result.duplicates == [[f"{EX}g0000", f"{EX}g0001"]]


def test_exact_copy_of_graph_with_derived_names_is_duplicate():
    turtle = ":g0000 :has :g0000-lid . :g0000-lid :mass 4 ."
    assert kgstore.survey(build_graphs(turtle, turtle)).duplicates == [[f"{EX}g0000", f"{EX}g0001"]]


def test_isomorphic_graphs_with_informative_names_are_near_duplicates():
    result = survey_records(ONE_PART, "eva saw", "max atlas")
    assert result.near_duplicates.select("first", "second").rows() == [(f"{EX}eva", f"{EX}max")]
