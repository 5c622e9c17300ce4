import pytest
from support import EX, build_graphs

import kgstore

each_technique = pytest.mark.parametrize("technique", ["schema-sketch", "schema-profile", "wl"])
PETS = ":Cat rdfs:subClassOf :Pet . :Dog rdfs:subClassOf :Pet . :Pet rdfs:subClassOf :Animal ."


def compare_turtle(first, second, technique, schema=""):
    pair = build_graphs(first, second, schema=schema).with_context(prefixes={"ex": EX})
    return kgstore.compare(pair[0], pair[1], technique)


@each_technique
@pytest.mark.parametrize("collection", ["demo", "mutag", "aifb"])
def test_ten_rows_cover_80_percent_of_difference(request, collection, technique):
    graphs = request.getfixturevalue(collection)[:40]
    model = kgstore.embedder(technique).fit(graphs)
    for first in range(0, 40, 10):
        shares = kgstore.compare(graphs[first], graphs[first + 1], model).features["share"]
        assert len(shares) <= 10 and shares.is_sorted(descending=True)
        assert 0.8 <= shares.sum() <= 1 + 1e-9


@each_technique
def test_many_predicates_are_merged_by_their_subjects_class(technique):
    comparison = compare_turtle(
        *(" ".join(f":x a :Item ; :{name}{n} {n} ." for n in range(60)) for name in "pq"), technique
    )
    assert comparison.features["share"].sum() >= 0.8
    assert "predicates of" in comparison.features["feature"][0]


@each_technique
def test_example_is_stated_triple(technique):
    schema = PETS + ":Dog owl:equivalentClass :Canine ."
    comparison = compare_turtle(
        ':Dog :note "old" ; :legs 4 .', ':Dog :note "new" ; :legs 4 .', technique, schema
    )
    assert comparison.features["example"][0] == 'ex:Dog ex:note "old" → "new"'
    assert not comparison.features["example"].str.contains("Pet|Animal|Canine").any()


@pytest.mark.parametrize("technique", ["schema-sketch", "schema-profile"])
def test_from_hierarchy_measures_inherited_features(technique):
    def sum_inherited_share(groups):
        return (groups["share"] * groups["from_hierarchy"]).sum()

    siblings, unrelated = (
        compare_turtle("[] :owns [ a :Cat ] .", f"[] :owns [ a :{other} ] .", technique, PETS)
        for other in ("Dog", "Car")
    )
    assert sum_inherited_share(siblings.shared) > sum_inherited_share(unrelated.shared) == 0
    assert sum_inherited_share(siblings.features) < sum_inherited_share(unrelated.features)


@each_technique
def test_equal_graphs_have_no_distinguishing_features(technique):
    comparison = compare_turtle(":a :p [ :q 1 ] .", ":a :p [ :q 1 ] .", technique)
    assert comparison.same and comparison.features.is_empty()
    assert comparison.shared["share"].sum() == pytest.approx(1)


def test_entailed_triples_are_never_examples():
    pair = build_graphs(":x a :Cat .", ":x a :Car .", schema=PETS)
    comparison = kgstore.compare(pair[0], pair[1], "schema-sketch", infer=True)
    assert (
        comparison.features.height > 2 and not comparison.features["example"].str.contains("Pet|Animal").any()
    )
