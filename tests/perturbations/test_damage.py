"""Tests the triples of damaged copies."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import EX, build_graphs, get_triple_sets, schema, turtle

import kgstore
from kgstore.perturbations.damage import DamageInput, make_damaged_copies
from kgstore.perturbations.recurring_terms import find_recurring_terms
from kgstore.rdf.literals import parse_literal_values


def make_copies(graphs, step, script=None, seed=0):
    """Return one damaged copy of each graph, as a set of triples."""
    collection = DamageInput(
        graphs, find_recurring_terms(graphs), parse_literal_values(graphs.terms.text).value
    )
    script = script and kgstore.Script("mine", "PREFIX kg: <urn:kgstore:> " + script, "mine.ru")
    return get_triple_sets(
        make_damaged_copies(script, collection, range(len(graphs)), [step] * len(graphs), seed)
    )


def get_objects(triples, predicate):
    return [o for _, p, o in triples if p == f"<{EX}{predicate}>"]


@given(st.lists(turtle, min_size=1, max_size=4), schema, st.integers(1, 4))
def test_copy_is_deterministic_non_empty_and_has_no_unique_iri(turtles, axioms, step):
    graphs = build_graphs(*turtles, schema=axioms)
    unique_names = set(graphs.terms.text.filter(graphs.is_individual & ~find_recurring_terms(graphs)))
    copies = make_copies(graphs, step)
    assert copies == make_copies(graphs, step)
    for copy in copies:
        assert copy and not unique_names & {term for triple in copy for term in triple}


def test_recurring_iri_is_preserved():
    graphs = build_graphs(*(f":reading{n} :by :sensor ." for n in range(5)))
    assert all(set(get_objects(copy, "by")) == {f"<{EX}sensor>"} for copy in make_copies(graphs, 1))


@pytest.mark.parametrize(("step", "retained_fraction"), [(1, 0.8), (4, 0.2)])
def test_level_sets_deleted_fraction_and_donor_triples_are_added(step, retained_fraction):
    graphs = build_graphs(*(" ".join(f":g{n} :p{n} {m} ." for m in range(50)) for n in range(20)))
    copies = make_copies(
        graphs,
        step,
        "DELETE { ?s ?p ?o } WHERE { ?s ?p ?o FILTER(kg:remoteness(?s, ?p, ?o) > 1 - kg:fraction()) }",
    )
    assert np.mean([len(copy) for copy in copies]) == pytest.approx(50 * retained_fraction, abs=3)
    assert max(len({p for _, p, _ in copy}) for copy in make_copies(graphs, step)) > 4


def test_damaged_chain_stays_connected():
    chain = " ".join(f":n{n} :next :n{n + 1} ." for n in range(30))
    (copy,) = make_copies(build_graphs(chain), 3)
    assert 8 <= len(copy) <= 13
    assert len({term for s, _, o in copy for term in (s, o)}) == len(copy) + 1


def test_classes_are_replaced_by_declared_parents_only():
    graph = " ".join(f":c{n} a :Cat . :r{n} a :Rock ." for n in range(60))
    (copy,) = make_copies(build_graphs(graph, schema=":Cat rdfs:subClassOf :Animal ."), 2)
    assert {o for _, _, o in copy} == {f"<{EX}{name}>" for name in ("Cat", "Animal", "Rock")}


def test_shifted_value_stays_near_original_within_group():
    graphs = build_graphs(
        *(f":a{n} :by :cold ; :value {n} . :b{n} :by :hot ; :value {1000 + n} ." for n in range(100))
    )
    shift = "DELETE { ?s ?p ?v } INSERT { ?s ?p ?w } WHERE { ?s ?p ?v BIND(kg:shifted(?s, ?p, ?v) AS ?w) }"
    for n, copy in enumerate(make_copies(graphs, 4, shift)):
        cold, hot = sorted(int(o.split('"')[1]) for o in get_objects(copy, "value"))
        assert 0 < abs(cold - n) <= 17 and 0 < abs(hot - 1000 - n) <= 17


def test_unique_string_retains_only_recurring_words():
    graphs = build_graphs(*(f':r{n} :title "red apple pie code{n}"@en .' for n in range(10)))
    titles = [title for copy in make_copies(graphs, 1) for title in get_objects(copy, "title")]
    assert all(title.endswith("@en") and not re.search(r"code\d", title) for title in titles)
    assert 0 < sum("apple" in title for title in titles) < len(titles)


def test_script_reads_ancestors_and_precedes_renaming():
    graphs = build_graphs(":tom a :Cat .", schema=":Cat rdfs:subClassOf :Animal .")
    script = "INSERT { ?x a ?up } WHERE { ?x a ?class GRAPH kg:schema { ?class rdfs:subClassOf ?up } }"
    (copy,) = make_copies(graphs, 1, script)
    assert {o for _, _, o in copy} == {f"<{EX}Cat>", f"<{EX}Animal>"}
    assert f"<{EX}tom>" not in {s for s, _, _ in copy}


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("DELETE WHERE { ?s <urn:none> ?o }", "changes nothing"),
        ("DELETE WHERE { ?s ?p ?o }", "deletes all"),
        ("INSERT DATA { GRAPH <urn:g> { <urn:a> <urn:b> <urn:c> } }", "named graph"),
    ],
)
def test_invalid_damage_script_raises(script, message):
    with pytest.raises(kgstore.KgstoreError, match=f"mine.ru .*{message}"):
        make_copies(build_graphs(":a :p :b ."), 1, script)
