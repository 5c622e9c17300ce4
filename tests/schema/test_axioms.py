"""Schema entailment: class expressions, inverses, and aliases of standard predicates."""

import itertools
import sys
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import EX, build_graphs, run_python

from kgstore import Hierarchy
from kgstore.rdf import vocabulary as v
from kgstore.schema import definition_patterns
from kgstore.schema.owl_expressions import read_expressions


def parse_hierarchy(schema):
    return build_graphs(":x :y :z .", schema=schema).hierarchy


def get_ancestor_names(hierarchy, name):
    """Return the local names of the ancestors and equivalents of the term `name`."""
    terms = [EX + name, *hierarchy.ancestors(EX + name)]
    return {other.removeprefix(EX) for term in terms for other in hierarchy.equivalents(term)} - {name}


RESTRICTION = "[ a owl:Restriction ; owl:onProperty :has ; owl:someValuesFrom :Sail ]"


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        (f":A owl:equivalentClass [ owl:intersectionOf ( :B {RESTRICTION} ) ] .", "B"),
        (":A rdfs:subClassOf [ owl:intersectionOf ( :B [ owl:intersectionOf ( :C :D ) ] ) ] .", "BCD"),
        (":A owl:intersectionOf ( :B :C ) .", "BC"),
        ("[ owl:intersectionOf ( :B :C ) ] owl:equivalentClass :A .", "BC"),
        (":B owl:equivalentClass [ owl:unionOf ( :A :C ) ] .", "B"),
        (":B owl:disjointUnionOf ( :A :C ) .", "B"),
        ("[ owl:unionOf ( :A :C ) ] rdfs:subClassOf :B .", "B"),
        (":A rdfs:subClassOf [ owl:unionOf ( :B :C ) ] .", ""),
        (":A owl:unionOf ( :B :C ) . :B rdfs:subClassOf :D . :C rdfs:subClassOf :D .", "D"),
        (f":A owl:unionOf ( :B {RESTRICTION} ) . :B rdfs:subClassOf :D .", ""),
        (":A rdfs:subClassOf :B, :C . :D owl:intersectionOf ( :B :C ) .", "BCD"),
        (f":A rdfs:subClassOf :B, :C . :D owl:intersectionOf ( :B :C {RESTRICTION} ) .", "BC"),
        (":A owl:intersectionOf ( :B :C ) . :D owl:intersectionOf ( :C :B ) .", "BCD"),
        (":A owl:equivalentClass [ owl:complementOf [ owl:intersectionOf ( :B :C ) ] ] .", ""),
        (":A owl:equivalentProperty [ owl:inverseOf :B ] . :C owl:inverseOf :B .", "C"),
        (":A rdfs:subPropertyOf [ owl:inverseOf :B ] . :C owl:inverseOf :B .", "C"),
        (":A owl:inverseOf :C . :B owl:inverseOf :D . :C rdfs:subPropertyOf :D .", "B"),
        (":B owl:equivalentClass [ owl:intersectionOf ( :A owl:Thing ) ] .", "B"),
        (":B owl:intersectionOf ( :A ) .", "B"),
        (":B owl:intersectionOf ( :A :C ) . :C owl:equivalentClass owl:Thing .", "BC"),
        (":D owl:intersectionOf ( :B owl:Thing :C ) . :A rdfs:subClassOf :B, :C .", "BCD"),
        (":A owl:unionOf ( :B owl:Nothing ) .", "B"),
        ("[ owl:inverseOf :A ] rdfs:subPropertyOf [ owl:inverseOf :B ] .", "B"),
        ("[ owl:inverseOf :B ] owl:equivalentProperty [ owl:inverseOf :A ] .", "B"),
        (
            ":A owl:inverseOf :a . :B owl:inverseOf :b ."
            ":a rdfs:subPropertyOf :m . :m rdfs:subPropertyOf :b .",
            "B",
        ),
        (":A :sort :B . :sort rdfs:subPropertyOf :kind . :kind rdfs:subPropertyOf rdfs:subClassOf .", "B"),
        (":A :in :B . :in :refines skos:broader . :refines rdfs:subPropertyOf rdfs:subPropertyOf .", "B"),
        (":B :holds :A . :holds owl:equivalentProperty skos:narrower .", "B"),
    ],
)
@pytest.mark.filterwarnings("error::kgstore.KgstoreWarning")
def test_entailed_ancestors(schema, expected):
    hierarchy = parse_hierarchy(schema)
    assert get_ancestor_names(hierarchy, "A") == set(expected)
    assert Hierarchy.from_triples(hierarchy.to_triples()) == hierarchy


NAMES = "ABCD"
_name = st.sampled_from(NAMES)
_expression = st.recursive(
    _name, lambda inner: st.tuples(st.sampled_from(["intersectionOf", "unionOf"]), inner, inner), max_leaves=3
)


def format_expression(expression):
    if isinstance(expression, str):
        return ":" + expression
    operator, *operands = expression
    return f"[ owl:{operator} ( {' '.join(map(format_expression, operands))} ) ]"


def evaluate_expression(expression, classes):
    if isinstance(expression, str):
        return expression in classes
    operator, *operands = expression
    return (all if operator == "intersectionOf" else any)(
        evaluate_expression(operand, classes) for operand in operands
    )


@given(st.lists(st.tuples(_expression, st.booleans(), _expression), min_size=1, max_size=3))
def test_entailed_ancestors_are_sound(axioms):
    relation = {True: "owl:equivalentClass", False: "rdfs:subClassOf"}
    hierarchy = parse_hierarchy(
        " ".join(
            f"{format_expression(s)} {relation[is_equivalence]} {format_expression(o)} ."
            for s, is_equivalence, o in axioms
        )
    )
    for size in range(len(NAMES) + 1):
        for classes in map(set, itertools.combinations(NAMES, size)):
            sides = [
                (evaluate_expression(s, classes), is_equivalence, evaluate_expression(o, classes))
                for s, is_equivalence, o in axioms
            ]
            if all(
                left == right if is_equivalence else left <= right for left, is_equivalence, right in sides
            ):
                assert all(get_ancestor_names(hierarchy, name) <= classes for name in classes)


_property = st.tuples(st.sampled_from("ABCDE"), st.booleans())
_property_axiom = st.tuples(
    _property, st.sampled_from(["rdfs:subPropertyOf", "owl:equivalentProperty"]), _property
)


@given(st.lists(_property_axiom, max_size=6), st.lists(st.tuples(_name, _name), max_size=2))
def test_property_ancestors_equal_transitive_closure(axioms, inverses):
    def format_property(name, is_inverse):
        return f"[ owl:inverseOf :{name} ]" if is_inverse else f":{name}"

    schema = "".join(f"{format_property(*s)} {p} {format_property(*o)} ." for s, p, o in axioms)
    hierarchy = parse_hierarchy(schema + "".join(f":{s} owl:inverseOf :{o} ." for s, o in inverses))
    axioms = axioms + [((s, False), "owl:equivalentProperty", (o, True)) for s, o in inverses]
    closure = {(s, o) for s, _, o in axioms} | {(o, s) for s, p, o in axioms if p.startswith("owl")}
    closure |= {((s[0], not s[1]), (o[0], not o[1])) for s, o in closure}
    for _ in range(4):
        closure |= {(s, o) for s, middle in closure for other, o in closure if middle == other}
    for name in "ABCDE":
        expected = {o for s, (o, is_inverse) in closure if s == (name, False) and not is_inverse}
        assert get_ancestor_names(hierarchy, name) == expected - {name}


def test_hierarchy_without_new_entailments_is_not_contradicted():
    """A saved model keeps the hierarchy that its release derived."""
    hierarchy = parse_hierarchy(":A owl:intersectionOf ( :B owl:Thing ) . :B rdfs:subClassOf :C .")
    saved = Hierarchy([(EX + "A", v.SUBCLASS, EX + "B"), (EX + "B", v.SUBCLASS, EX + "C")])
    assert saved != hierarchy
    assert not saved.find_contradictions(hierarchy)


_operands = st.lists(st.sampled_from([":A", ":B", ":C", ":D", "[]", "_:shared"]), max_size=3).map(" ".join)
_flat_definition = st.tuples(
    st.sampled_from([":A", ":B", ":C", ":D", ":E", "_:shared"]),
    st.sampled_from(["rdfs:subClassOf", "owl:equivalentClass"]),
    st.sampled_from(["intersectionOf", "unionOf", "disjointUnionOf"]),
    _operands | _expression.map(format_expression),
)


@given(
    st.lists(_flat_definition, min_size=1, max_size=4),
    st.sampled_from(["", "_:shared owl:unionOf ( :A :E ) ."]),
)
def test_pattern_fast_path_matches_full_parse(definitions, extra_axiom):
    schema = extra_axiom + "".join(
        f"{s} {p} [ owl:{operator} ( {o} ) ] ." for s, p, operator, o in definitions
    )
    with patch.object(definition_patterns, "MIN_PATTERN_COUNT", 1):
        by_pattern = parse_hierarchy(schema)
    assert by_pattern == parse_hierarchy(schema)


def test_common_pattern_is_parsed_once():
    tree = [(f"C{child}", f"C{(child - 1) // 3}") for child in range(1, 300)]
    schema = "".join(
        f":{c} owl:equivalentClass [ owl:intersectionOf ( :{p} {RESTRICTION} ) ] ." for c, p in tree
    )
    with patch.object(definition_patterns, "read_expressions", wraps=read_expressions) as read:
        statements = parse_hierarchy(schema).statements
    assert set(statements) == {(EX + child, v.SUBCLASS, EX + parent) for child, parent in tree}
    assert sum(call.args[0].height for call in read.call_args_list) < 10


def test_malformed_axioms_are_skipped():
    hierarchy = parse_hierarchy("""
        :o a owl:Ontology ; owl:imports <urn:nowhere> ;
           <http://www.lesfleursdunormal.fr/static/_downloads/owlready_ontology.owl#python_module> "this" .
        :A a owl:ObjectProperty, :A ; owl:equivalentProperty [ owl:inverseOf :A ] ;
           owl:intersectionOf ( :B :A [ owl:minCardinality "x"^^xsd:integer ] ) .
        :B rdfs:subClassOf :C . :C owl:unionOf ( :B :A ) ; rdfs:subClassOf :B .
        :D owl:intersectionOf _:ring . _:ring rdf:first :A ; rdf:rest _:ring .
        :D owl:intersectionOf [ rdf:first :A, :B ; rdf:rest rdf:nil ], "text", ( "text" ), () .
        :E rdfs:subClassOf _:self . _:self owl:intersectionOf ( _:self :D ) .
        :p rdfs:subPropertyOf _:loop . _:loop owl:inverseOf _:loop .""")
    assert [get_ancestor_names(hierarchy, name) for name in "ADE"] == [{"B", "C"}, set(), {"D"}]
    assert "this" not in sys.modules


def test_deep_expressions_avoid_recursion_limit():
    depth = 1500
    chain = (f":C{n} owl:intersectionOf ( :C{n + 1} [] ) ." for n in range(depth))
    nesting = (f"_:e{n} owl:intersectionOf ( _:e{n + 1} [] ) ." for n in range(depth))
    ends = f":A rdfs:subClassOf _:e0 . _:e{depth} owl:intersectionOf ( :C0 ) ."
    assert len(parse_hierarchy(" ".join([*chain, *nesting, ends])).ancestors(EX + "A")) == depth + 1


def test_plain_hierarchy_skips_heavy_imports():
    code = """import sys, kgstore
hierarchy = kgstore.Hierarchy([("a", "http://www.w3.org/2000/01/rdf-schema#subClassOf", "b")])
print(kgstore.Hierarchy.from_triples(hierarchy.to_triples()).ancestors("a"))
print({"owlready2", "scipy"} & sys.modules.keys())"""
    assert run_python(code).split() == ["['b']", "set()"]


def test_constructor_skips_inference():
    """A saved model's hierarchy is rebuilt with the constructor."""
    statements = [("a", v.INVERSE, "b"), ("c", v.INVERSE, "b"), (v.WDT + "P31", v.SUBPROPERTY, "a")]
    hierarchy = Hierarchy(statements)
    assert set(hierarchy.statements) == set(statements)
    assert (hierarchy.equivalents("a"), hierarchy.typing_predicates) == (("a",), (v.TYPE,))


def test_redundant_alias_link_is_removed():
    schema = ":kind rdfs:subPropertyOf rdfs:subClassOf . :A :kind :B . :B owl:intersectionOf ( :C [] ) ."
    assert parse_hierarchy(schema + ":A rdfs:subClassOf :C .") == parse_hierarchy(schema)
    assert parse_hierarchy(schema + ":A :kind :C .") == parse_hierarchy(schema)
