"""Graph differences, checked against rdflib's isomorphism test."""

import random
import re

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from rdflib import Graph
from rdflib.compare import isomorphic
from support import PREFIXES, build_graphs

import kgstore
from kgstore.graphs.difference import compute_difference

BLANKS = st.sampled_from(["_:v", "_:w", "_:x", "_:y", "_:z"])
TRIPLE = st.tuples(
    BLANKS | st.sampled_from([":a", ":b"]),
    st.sampled_from([":p", ":q"]),
    BLANKS | st.sampled_from([":a", ":b", '"x"', "1"]),
)
TRIPLES = st.sets(TRIPLE, min_size=1, max_size=9)


def format_turtle(triples, suffix):
    return re.sub(r"_:\w+", rf"\g<0>{suffix}", " ".join(f"{s} {p} {o} ." for s, p, o in sorted(triples)))


def create_pair(first, second):
    return build_graphs(format_turtle(first, "1"), format_turtle(second, "2"))


def are_isomorphic(first, second):
    return isomorphic(*(Graph().parse(data=PREFIXES + format_turtle(side, "")) for side in (first, second)))


def relabel_blank_nodes(triples, order):
    names = dict(zip(sorted(order), order, strict=True))
    return {tuple(names.get(term, term) for term in triple) for triple in triples}


def create_cycles(*sizes):
    return {
        (f"_:r{k}n{n}", ":next", f"_:r{k}n{(n + 1) % size}")
        for k, size in enumerate(sizes)
        for n in range(size)
    }


@given(TRIPLES, st.permutations(["_:v", "_:w", "_:x", "_:y", "_:z"]))
def test_difference_ignores_blank_node_labels(triples, order):
    pair = create_pair(triples, relabel_blank_nodes(triples, order))
    assert compute_difference(pair).is_empty and compute_difference(pair).unchanged == len(triples)
    for technique in ("schema-sketch", "schema-profile"):
        assert kgstore.compare(pair[0], pair[1], technique).distance == 0


@given(TRIPLES, TRIPLE, st.integers(0, 8), st.booleans())
def test_edit_has_nonzero_difference_and_distance(triples, new, index, should_replace):
    anchors = {(":a", ":q", ":b")}  # so that every IRI occurs in both graphs
    edited = triples - ({sorted(triples)[index % len(triples)]} if should_replace else set()) | {new}
    triples = triples | anchors
    edited = edited | anchors
    assume(not are_isomorphic(triples, edited))
    pair = create_pair(triples, edited)
    result = compute_difference(pair)
    assert not result.is_empty
    assert result.removed.height == len(triples) - result.unchanged
    assert result.added.height == len(edited) - result.unchanged
    for technique in ("schema-sketch", "schema-profile"):
        assert kgstore.compare(pair[0], pair[1], technique).distance > 0


@pytest.mark.parametrize("technique", ["schema-sketch", "schema-profile"])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        (":a :list (:x :y :z) .", ":a :list (:x :z :y) ."),
        (":a :list (1 0 0 0 0 0 0 0 2 0 0 0 0 0 0 0 3) .", ":a :list (1 0 0 0 0 0 0 0 0 2 0 0 0 0 0 0 3) ."),
        (
            ":a :p [ :q [ :q [ :v 1 ] ] ] . :b :p [ :q [ :q [ :v 2 ] ] ] .",
            ":a :p [ :q [ :q [ :v 2 ] ] ] . :b :p [ :q [ :q [ :v 1 ] ] ] .",
        ),
    ],
)
def test_distance_detects_list_order_and_blank_node_parent(technique, first, second):
    pair = build_graphs(first, second)
    assert kgstore.compare(pair[0], pair[1], technique).distance > 0


def test_long_list_substitution_changes_one_triple():
    items = list(range(500))
    pair = build_graphs(
        *(
            f":a :list ({' '.join(map(str, version))}) ."
            for version in (items, [*items[:250], -1, *items[251:]])
        )
    )
    result = compute_difference(pair)
    assert [table["o"].str.extract(r"(-?\d+)").to_list() for table in (result.removed, result.added)] == [
        ["250"],
        ["-1"],
    ]


def format_item(item):
    return f"( {' '.join(map(format_item, item))} )" if isinstance(item, list) else item


def count_changes(first, second, template=":a :list {} ."):
    result = compute_difference(
        build_graphs(*(template.format(format_item(items)) for items in (first, second)))
    )
    return result.added.height, result.removed.height


@pytest.mark.parametrize("depth", [0, 2])
@pytest.mark.parametrize(
    "template",
    [
        ":a :list {} .",
        ":a :p [ :list {}, ( :x :y :x ) ], [ :list ( :y :x ) ] .",
        "[ :p [ :list {} ] ] :q ( :x :x :y ) .",
    ],
)
def test_list_edit_changes_only_its_cell(template, depth):
    generator = random.Random(depth)
    for _ in range(2):
        items = generator.choices([":x", ":y", "[ :p [ :p [ :q 1 ] ] ]", [":x"]], k=generator.randint(1, 25))
        index = generator.randrange(len(items))
        items[index] = ":x"
        before = items[:index]
        after = items[index + 1 :]
        versions = [items, [*before, ":y", *after], [*before, ":y", ":x", *after], [*before, *after]]
        for _ in range(depth):
            versions = [[items, version, items] for version in versions]
        counts = [count_changes(versions[0], version, template) for version in versions[1:]]
        assert counts == [(1, 1), (3, 1), (1, 3)]


def test_edit_inside_repeated_list_item_is_one_triple():
    item = "[ :p [ :p [ :q 1 ] ] ]"
    assert count_changes([item] * 30, [item] * 11 + [item.replace("1", "2")] + [item] * 18) == (1, 1)


@pytest.mark.parametrize("length", [60, 3000])
def test_distant_list_edits_are_counted_separately(length):
    items = random.Random(0).choices([":x", ":y"], k=length)
    edited = [*items[:5], ":new", *items[5:30], ":new", *items[31:-6], *items[-5:]]
    assert count_changes(items, edited) == (3 + 1 + 1, 1 + 1 + 3)


def test_moved_list_items_change_only_links():
    items = [*map(str, range(40))]
    assert count_changes(items, items[20:] + items[:20]) == (3, 3)


def test_edits_of_many_lists_are_counted_separately():
    generator = random.Random(0)
    lists = [generator.choices([":x", ":y"], k=12) for _ in range(40)]
    edited = [[*items[:5], ":z", *items[6:]] for items in lists]
    turtles = [
        "".join(f":a{n} :p [ a :Step ; :list {format_item(items)} ] ." for n, items in enumerate(version))
        for version in (lists, edited)
    ]
    result = compute_difference(build_graphs(*turtles))
    assert (result.added.height, result.removed.height) == (40, 40)


def test_difference_terminates_on_malformed_lists():
    lists = (
        "_:a rdf:first 1 ; rdf:rest _:b . _:b rdf:first _:a ; rdf:rest _:c . _:c rdf:first 1 ; rdf:rest _:b ."
    )
    result = compute_difference(
        build_graphs(lists, lists.replace("_:", "_:other") + "_:otherc rdf:first 2 .")
    )
    assert result.added.height - result.removed.height == 1


def test_difference_distinguishes_regular_graphs():
    def add_hub(triples):
        return triples | {("_:hub", ":has", subject) for subject, _, _ in triples}

    assert not compute_difference(create_pair(create_cycles(6), create_cycles(3, 3))).is_empty
    assert not compute_difference(
        create_pair(add_hub(create_cycles(6)), add_hub(create_cycles(3, 3)))
    ).is_empty
    assert compute_difference(
        create_pair(add_hub(create_cycles(3, 6, 3)), add_hub(create_cycles(6, 3, 3)))
    ).is_empty
