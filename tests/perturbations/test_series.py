from collections import Counter
from itertools import pairwise
from unittest import mock

import networkx as nx
import numpy as np
import pyoxigraph as ox
import pytest
import rdflib
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from support import EX, build_graphs, create_store, get_triple_sets, schema, turtle

import kgstore
from kgstore._utils.hashing import hash_text
from kgstore.perturbations import scratch_store
from kgstore.perturbations.sampling import BUILT_IN, NotApplicableError, sample_series
from kgstore.rdf.vocabulary import TYPE

lengths = st.integers(2, 30)
seeds = st.integers(0, 5)


def try_sample_series(graphs, experiment, length, seed=0):
    try:
        return sample_series(graphs, experiment, length, seed, origin=0)
    except NotApplicableError:
        return None


def collect_terms(triples):
    return {term for triple in triples for term in triple}


def count_occurrences(triples):
    """Return the sorted counts of each term as subject, predicate and object, without term names."""
    counts = [Counter(column) for column in zip(*triples, strict=True)]
    return sorted([count[term] for count in counts] for term in collect_terms(triples))


def count_components(triples):
    return nx.number_connected_components(nx.Graph((s, o) for s, _, o in triples))


@pytest.mark.parametrize("experiment", ["add", "delete", "substitute"])
@given(turtle, turtle, lengths, seeds)
@example(":a :p :b .", ":c :p :d .", 5, 0)
@example(":a :p :b . :c :p :d .", ":a :p :a .", 5, 0)
def test_triple_edits_are_gradual_and_preserve_connectivity(experiment, first, second, length, seed):
    graphs = build_graphs(first, second)
    start, target = get_triple_sets(graphs)
    series = try_sample_series(graphs, experiment, length, seed)
    steps = get_triple_sets(series.graphs) if series else [start]
    assert steps[0] == start
    assert len(steps) <= length
    for before, after in pairwise(steps):
        assert after and count_components(after) <= count_components(before)
        assert (before ^ start) < (after ^ start), "each step changes something and keeps the earlier changes"
        assert after - before <= (target if experiment != "delete" else set())
        assert before - after <= (start - target if experiment != "add" else set())
    if series:
        assert np.ptp(np.diff(series.positions)) <= 1
    if experiment == "add":
        joined = nx.Graph((s, o) for s, _, o in start | target)
        near = {node for s, _, _ in start for node in nx.node_connected_component(joined, s)}
        assert steps[-1] == start | {triple for triple in target if triple[0] in near}


@given(turtle, turtle, seeds)
def test_substitute_ends_at_connected_partner(first, second, seed):
    graphs = build_graphs(first, second)
    start, target = get_triple_sets(graphs)
    assume(count_components(start | target) == count_components(target) == 1 and start != target)
    assert get_triple_sets(try_sample_series(graphs, "substitute", 4, seed).graphs)[-1] == target


@pytest.mark.parametrize("experiment", BUILT_IN)
@given(turtle, turtle, schema, lengths)
def test_steps_differ_and_replay_script_reproduces_them(experiment, first, second, axioms, length):
    store = create_store(f"{axioms} :g0 {{ {first} }} :g1 {{ {second} }}")
    before = set(store)
    series = try_sample_series(kgstore.open(store).split(), experiment, length)
    assert set(store) == before
    assume(series is not None)
    steps = get_triple_sets(series.graphs)
    assert all(a != b for a, b in pairwise(steps))
    replay_store = ox.Store()
    replay_store.update(series.replay_script())
    replayed = kgstore.open(replay_store).split()
    assert (replayed.names, get_triple_sets(replayed)) == (series.graphs.names, steps)


@pytest.mark.parametrize("experiment", BUILT_IN)
@settings(max_examples=8)
@given(turtle, turtle, schema, st.integers(2, 5))
def test_incremental_updates_equal_full_dumps(experiment, first, second, axioms, length):
    graphs = build_graphs(first, second, schema=axioms)
    full_dump = try_sample_series(graphs, experiment, length)
    assume(full_dump is not None)
    with mock.patch.object(scratch_store, "MAX_FULL_DUMP_TRIPLES", 0):
        incremental = try_sample_series(graphs, experiment, length)
    for actual, expected in (
        (incremental.graphs, full_dump.graphs),
        (incremental.control, full_dump.control),
    ):
        if expected is not None:
            assert actual.triples().equals(expected.triples())
            assert actual.terms.text.equals(expected.terms.text)


@pytest.mark.parametrize("experiment", ["entity", "equivalent"])
@given(turtle, schema, lengths, seeds)
def test_renaming_is_cumulative_and_preserves_structure(experiment, text, axioms, length, seed):
    series = try_sample_series(build_graphs(text, schema=axioms), experiment, length, seed)
    assume(series is not None)
    steps = get_triple_sets(series.graphs)
    original = collect_terms(steps[0])
    for (before, after), renamed in zip(pairwise(steps), series.positions[1:], strict=True):
        assert collect_terms(before) - original < collect_terms(after) - original
        assert original - collect_terms(before) < original - collect_terms(after)
        assert len(original - collect_terms(after)) == len(collect_terms(after) - original) == renamed
        assert count_occurrences(after) == count_occurrences(before)
        assert {triple for triple in before if set(triple) <= collect_terms(after)} <= after


@pytest.mark.parametrize(("experiment", "column"), [("schema", 2), ("property", 1)])
@given(turtle, schema, lengths, seeds)
def test_generalisation_replaces_terms_by_direct_parents(experiment, column, text, axioms, length, seed):
    series = try_sample_series(build_graphs(text, schema=axioms), experiment, length, seed)
    assume(series is not None)
    steps = get_triple_sets(series.graphs)
    for before, after in pairwise(steps):
        assert before - steps[0] <= after
        assert steps[0] - before <= steps[0] - after

    def generalize(triple):
        if (triple[1] == f"<{TYPE}>") != (experiment == "schema"):
            return triple
        parents = series.graphs.hierarchy.parents(triple[column][1:-1])
        parent = min(parents, key=lambda parent: hash_text(seed, parent))
        return (*triple[:column], f"<{parent}>", *triple[column + 1 :])

    assert steps[-1] == set(map(generalize, steps[0]))


def test_schema_update_reads_superclass_from_schema_graph():
    series = try_sample_series(
        build_graphs(":tom a :Cat .", schema=":Cat rdfs:subClassOf :Pet ."), "schema", 2
    )
    assert "Pet" not in series.updates[0]
    store = create_store("""<urn:kgstore:scratch> { :tom a :Cat . :kit a :Cat }
        <urn:kgstore:schema> { :Cat rdfs:subClassOf :Hunter }""")
    store.update(series.updates[0])
    types = store.quads_for_pattern(None, ox.NamedNode(TYPE), None)
    assert {(quad.subject.value, quad.object.value) for quad in types} == {
        (EX + "tom", EX + "Hunter"),
        (EX + "kit", EX + "Cat"),
    }


SEVERAL_PARENTS = """:Cat rdfs:subClassOf :Pet, :Hunter . :Pet rdfs:subClassOf :Animal .
    :Dog owl:equivalentClass :Hound . :Hound rdfs:subClassOf :Pet . :Oak rdfs:subClassOf :Tree .
    :likes rdfs:subPropertyOf :knows, :values ."""
PETS = ":tom a :Cat, :Pet ; :likes :rex ; :age 3 . :rex a :Dog ; :likes :tom ."


@pytest.mark.parametrize("experiment", BUILT_IN)
def test_replay_is_isolated_from_existing_data(experiment):
    series = try_sample_series(
        build_graphs(PETS, ":tom :likes :kit .", schema=SEVERAL_PARENTS), experiment, 3
    )
    existing = ":tom a :Cat . :Cat rdfs:subClassOf :Wrong . :likes rdfs:subPropertyOf :wrong ."
    store = create_store(f"{existing} :mine {{ {existing} }} <urn:kgstore:schema> {{ {existing} }}")
    before = set(store)
    store.update(series.replay_script())
    rows = series.graphs.quads().rows()
    added = {(*map(str, quad.triple), str(quad.graph_name)) for quad in set(store) - before}
    assert before <= set(store)
    assert added == set(rows)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("experiment", BUILT_IN)
def test_replay_in_rdflib_gives_same_series(experiment):
    # rdflib deletes and inserts one solution at a time, so no node here has both a class and its parent.
    pets = PETS.replace(":Cat, :Pet", ":Cat")
    series = try_sample_series(
        build_graphs(pets, ":tom :likes :kit .", schema=SEVERAL_PARENTS), experiment, 3
    )
    dataset = rdflib.Dataset()
    dataset.update(series.replay_script())
    graphs = [dataset.graph(rdflib.URIRef(name)) for name in series.graphs.names]
    replayed = [{tuple(term.n3() for term in triple) for triple in graph} for graph in graphs]
    assert replayed == get_triple_sets(series.graphs)


@pytest.mark.parametrize("experiment", ["schema", "property"])
@given(turtle, schema, lengths, seeds)
def test_control_differs_only_in_new_terms(experiment, text, axioms, length, seed):
    series = try_sample_series(build_graphs(text, schema=axioms), experiment, length, seed)
    assume(series is not None)
    known = {term for triple in get_triple_sets(series.graphs[0])[0] for term in triple}
    masked = [
        [
            sorted(tuple(term if term in known else "new" for term in triple) for triple in step)
            for step in get_triple_sets(side)
        ]
        for side in (series.graphs, series.control)
    ]
    assert masked[0] == masked[1]
    wl = kgstore.embedder("wl").fit(series.graphs)
    assert wl.distances(series.graphs[0], series.graphs) == pytest.approx(
        wl.distances(series.graphs[0], series.control)
    )


def test_schema_uses_direct_superclass_and_control_uses_farthest_class():
    axioms = """:Cat rdfs:subClassOf :Pet . :Dog rdfs:subClassOf :Pet . :Pet rdfs:subClassOf :Animal .
        :Oak rdfs:subClassOf :Tree ."""
    series = try_sample_series(
        build_graphs(":tom a :Cat . :Cat rdfs:label 'cat' .", schema=axioms), "schema", 2
    )
    assert get_triple_sets(series.graphs) == get_triple_sets(build_graphs(":tom a :Cat .", ":tom a :Pet ."))
    assert get_triple_sets(series.control[1]) == get_triple_sets(build_graphs(":tom a :Oak ."))


def test_missing_superclass_is_generated_in_series_hierarchy_only():
    graphs = build_graphs(":tom a :Cat .")
    series = try_sample_series(graphs, "schema", 2)
    ((_, _, parent),) = get_triple_sets(series.graphs)[1]
    assert series.graphs.hierarchy.parents(EX + "Cat") == (parent[1:-1],)
    assert graphs.hierarchy.parents(EX + "Cat") == ()


def test_class_distance_increases_at_each_step(demo):
    series = try_sample_series(demo, "class-distance", 100)
    first, *steps = get_triple_sets(series.graphs)
    (original,) = {o[1:-1] for _, _, o in first - steps[0]}
    substitutes = [{o[1:-1] for _, _, o in step - first}.pop() for step in steps]
    assert all(first - step == first - steps[0] for step in steps)
    assert (
        demo.hierarchy.distances(original, substitutes)
        == series.positions[1:]
        == sorted(set(series.positions[1:]))
    )


def test_equivalent_prefers_declared_names():
    series = try_sample_series(
        build_graphs(":tom a :Cat .", schema=":Cat owl:equivalentClass :Feline ."), "equivalent", 2
    )
    ((subject, _, kind),) = get_triple_sets(series.graphs)[1]
    assert kind == f"<{EX}Feline>"
    assert subject[1:-1] in series.graphs.hierarchy.equivalents(EX + "tom")


@pytest.mark.parametrize("experiment", sorted(set(BUILT_IN) - {"class-distance"}))
def test_demo_supports_length_100(demo, experiment):
    assert len(kgstore.make_series(demo, experiment, length=100)) == 100


def test_truncated_series_warns():
    with pytest.warns(kgstore.KgstoreWarning, match=r"3 graphs.*10"):
        kgstore.make_series(build_graphs(":a :p :b ."), "entity", length=10)
