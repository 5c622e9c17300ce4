"""Loading statements that a store already contains adds nothing."""

import random

import pyoxigraph as ox
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sources.samples import write_turtle
from support import PREFIXES

import kgstore


def format_undirected_graph(edges):
    return " ".join(f"_:n{a} :to _:n{b} . _:n{b} :to _:n{a} ." for a, b in edges)


PRISM = format_undirected_graph([(0, 1), (1, 2), (2, 0), (3, 4), (4, 5), (5, 3), (0, 3), (1, 4), (2, 5)])
BIPARTITE = format_undirected_graph([(a, b) for a in range(3) for b in range(3, 6)])
STATEMENTS = {
    "nested": ":oven :has [ :part [ :watts 900 ] ] .",
    "twins": ":oven :has [ :watts 1 ], [ :watts 1 ] .",
    "nested twins": ":oven :has [ :part " + ", ".join(["[ :watts 1 ]"] * 30) + " ] .",
    "uniform list": ":oven :log (" + " 0" * 60 + ") .",
    "annotation": ":oven :watts 900 {| :by :maker {| :checked true |} |} .",
    "annotated blank": "_:x :watts 900 {| :by [ :name 'a _:b c' ] |} . :oven :has _:x .",
    "only quoted": ":oven :claims <<( _:x :says <<( _:y :knows _:x )>> )>> .",
    "blank graph": "_:g { :oven :watts 900 ; :has [] } :oven :in _:g .",
    "symmetric": PRISM,
}


def count_quads(store):
    return len(ox.Store.read_only(str(store)))


@pytest.mark.parametrize("text", STATEMENTS.values(), ids=STATEMENTS)
def test_deduplication_is_independent_of_other_files(tmp_path, text):
    first = write_turtle(tmp_path / "first.trig", text)
    copy = write_turtle(tmp_path / "copy.trig", text)
    other = write_turtle(tmp_path / "other.ttl", ":sink :has [ :taps 2 ] .")
    quad_count = len(set(ox.parse(path=first)))
    assert kgstore.load(tmp_path / "store", [first, copy]) == quad_count == count_quads(tmp_path / "store")
    for files in ([other, first], [copy], [copy, other, first]):
        kgstore.load(tmp_path / "store", files)
        assert count_quads(tmp_path / "store") == quad_count + 2


@pytest.mark.parametrize("text", STATEMENTS.values(), ids=STATEMENTS)
def test_deduplication_recognises_quads_from_another_tool(tmp_path, text):
    ox.Store(str(tmp_path / "store")).load(PREFIXES + text, ox.RdfFormat.TRIG)
    before = count_quads(tmp_path / "store")
    kgstore.load(tmp_path / "store", write_turtle(tmp_path / "same.trig", text))
    assert count_quads(tmp_path / "store") == before


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (PRISM, BIPARTITE),  # colour refinement cannot distinguish these
        (":a :p [ :q 1 ] .", ":a :p [ :q 1 ; :r 2 ] ."),
        (":a :p [ :q 1 ; :r 2 ] .", ":a :p [ :q 1 ] ."),
        (":g { :a :p [] }", ":h { :a :p [] }"),
        (":a :p <<( _:x :q _:x )>> .", ":a :p <<( _:x :q _:y )>> ."),
        (f":a :p ({'0 ' * 300} 1 {'0 ' * 301}) .", f":a :p ({'0 ' * 301} 1 {'0 ' * 300}) ."),
    ],
    ids=range(6),
)
def test_similar_statements_are_all_added(tmp_path, first, second):
    files = [write_turtle(tmp_path / "first.trig", first), write_turtle(tmp_path / "second.trig", second)]
    quad_count = sum(len(set(ox.parse(path=file))) for file in files)
    for file in files:
        kgstore.load(tmp_path / "separate", file)
    kgstore.load(tmp_path / "together", files)
    assert count_quads(tmp_path / "separate") == count_quads(tmp_path / "together") == quad_count


def test_only_additional_isomorphic_component_is_added(tmp_path):
    kgstore.load(tmp_path / "store", write_turtle(tmp_path / "kg.ttl", ":a :p [ :q 1 ] ."))
    kgstore.load(tmp_path / "store", write_turtle(tmp_path / "kg.ttl", ":a :p [ :q 1 ], [ :q 1 ] ."))
    assert count_quads(tmp_path / "store") == 4


_term = st.sampled_from([":a", "_:0", "_:1", "_:2", "_:3", "_:4"])


@given(
    st.lists(st.tuples(_term, st.sampled_from([":p", ":q"]), _term), min_size=1, max_size=9), st.integers()
)
def test_deduplication_ignores_statement_order(tmp_path_factory, rows, seed):
    directory = tmp_path_factory.mktemp("kg")
    for _ in range(2):
        kgstore.load(
            directory / "store",
            write_turtle(directory / "kg.ttl", "".join(f"{s} {p} {o} .\n" for s, p, o in rows)),
        )
        assert count_quads(directory / "store") == len(set(rows))
        random.Random(seed).shuffle(rows)


@pytest.mark.filterwarnings("ignore:Relative IRIs")
def test_relative_iris_are_distinct_per_file_and_load_once(tmp_path):
    files = [
        write_turtle(tmp_path / f"{name}.ttl", f"<#me> :name '{name}' ; :has [], [] .")
        for name in ("ann", "bob")
    ]
    for loaded in (files[0], files[1], files):
        kgstore.load(tmp_path / "store", loaded)
    assert count_quads(tmp_path / "store") == 6
    assert kgstore.open(tmp_path / "store").query("SELECT DISTINCT ?s { ?s :name ?name }").height == 2
