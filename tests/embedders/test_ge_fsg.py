"""GE-FSG's pattern counts, support threshold and limits."""

import numpy as np
import pytest
from support import build_graphs

import kgstore
from kgstore import KgstoreError, KgstoreWarning

CHAIN = ":a :p :b . :b :q :c"
RENAMED = ":x :p :y . :y :q :z"
UNRELATED = ":a :r :b"


def count_patterns(*turtles, entity_labels="iri", **parameters):
    graphs = build_graphs(*turtles).with_entity_labels(entity_labels)
    return kgstore.embedder("ge-fsg", **parameters).fit(graphs).fit_report["patterns"]


def test_named_nodes_limits_patterns_with_names():
    assert count_patterns(CHAIN, RENAMED) == 3  # p, q and the chain
    assert count_patterns(CHAIN, CHAIN) == 3 + 2
    assert count_patterns(CHAIN, CHAIN, named_nodes=3) == 3 + 3
    assert (
        count_patterns(CHAIN, CHAIN, named_nodes=0) == count_patterns(CHAIN, CHAIN, entity_labels="type") == 3
    )


def test_renaming_affects_distance_only_with_iri_labels():
    for labels, should_differ in [("iri", True), ("type", False)]:
        graphs = build_graphs(CHAIN, CHAIN, RENAMED).with_entity_labels(labels)
        assert (kgstore.embedder("ge-fsg").fit(graphs).distances(graphs)[0, 2] > 0) == should_differ


def test_max_nodes_and_extra_edges_set_pattern_count():
    square = ":a :p :b . :b :q :c . :c :r :d . :d :s :a"
    counts = [
        count_patterns(square, square, named_nodes=0, induced_nodes=0, max_nodes=nodes) for nodes in (2, 3, 4)
    ]
    assert counts == [4, 4 + 4, 4 + 4 + 4 + 1]
    assert count_patterns(square, square, named_nodes=0, induced_nodes=0, max_nodes=4, extra_edges=0) == 12


def build_chain(types):
    """Return Turtle for a path of blank nodes, with one letter of `types` as the class of each."""
    links = "".join(f"_:n{index} :next _:n{index + 1} . " for index in range(len(types) - 1))
    return links + "".join(f"_:n{index} a :{letter} . " for index, letter in enumerate(types))


def test_induced_patterns_separate_graphs_with_equal_small_patterns():
    graphs = build_graphs(*map(build_chain, ["BBBABBBCBBB", "BBBCBBBABBB"] * 2))
    for induced_nodes, should_differ in [(4, False), (5, True)]:
        model = kgstore.embedder("ge-fsg", induced_nodes=induced_nodes).fit(graphs)
        assert (model.distances(graphs)[0, 1] > 0) == should_differ


def test_report_has_largest_mined_size():
    star = ":hub :p " + " , ".join(f'"{leaf}"' for leaf in range(200))
    for turtle, expected_size in [(build_chain("ABCDEFGHIJKL"), 10), (build_chain("ABCDE"), 5), (star, 3)]:
        assert (
            kgstore.embedder("ge-fsg", epochs=1).fit(build_graphs(turtle, turtle)).fit_report["max_nodes"]
            == expected_size
        )


def test_transform_handles_hub_with_large_patterns():
    model = kgstore.embedder("ge-fsg").fit(
        build_graphs(*[build_chain("AAAAAAAAAA") + "_:n0 :next [ a :A ]"] * 2)
    )
    hub = build_graphs("[ a :A ; :next " + " , ".join(["[ a :A ]"] * 300) + " ]")
    assert model.fit_report["max_nodes"] == 10
    assert model.transform(hub).any()


@pytest.mark.parametrize(("support", "expected"), [(1, 3), (2, 2), (3, 1), (0.5, 2), (0.51, 1)])
def test_min_support_accepts_count_or_fraction(support, expected):
    turtles = [":a :p :b", ":a :p :b . :c :q :d", ":a :p :b . :c :q :d . :e :r :f", ":a :p :b"]
    assert count_patterns(*turtles, named_nodes=0, min_support=support) == expected


def test_no_frequent_pattern_error_names_min_support():
    with pytest.raises(KgstoreError, match=r"2 graphs.*ge-fsg.min_support is 2\b"):
        count_patterns(CHAIN, UNRELATED)


def test_graph_without_pattern_gets_zero_vector_and_warning():
    graphs = build_graphs(CHAIN, UNRELATED, RENAMED)
    model = kgstore.embedder("ge-fsg")
    for embed in (model.fit_transform, model.transform):
        with pytest.warns(KgstoreWarning, match=r"pattern in \S+g0001;"):
            vectors = embed(graphs)
        assert np.any(vectors, axis=1).tolist() == [True, False, True]


def test_unseen_is_share_of_new_edge_kinds():
    model = kgstore.embedder("ge-fsg").fit(build_graphs(CHAIN, CHAIN))
    assert model.unseen(build_graphs(CHAIN, RENAMED, UNRELATED)).tolist() == [0, 0.5, 1]


def test_large_star_exceeds_budget():
    star = ":hub :p " + " , ".join(f'"{leaf}"' for leaf in range(200))
    with pytest.raises(KgstoreError, match="budget"):
        count_patterns(star, star, max_nodes=4)


def test_types_and_loops_give_only_small_patterns():
    assert count_patterns(":a a :A ; :p :a", ":b a :A ; :p :b") == 3  # the type, the loop, and both


def test_saved_model_finds_large_patterns_in_new_graphs(tmp_path):
    model = kgstore.embedder("ge-fsg").fit(
        build_graphs(*map(build_chain, ["BBBABBBCBBB", "BBBCBBBABBB"] * 2))
    )
    kgstore.save_model(model, tmp_path / "model.npz")
    loaded = kgstore.load_model(tmp_path / "model.npz")
    new = build_graphs(build_chain("BBABBBCBB"), build_chain("BBCBBBABB"))
    assert loaded.get_params() == model.get_params()
    assert np.array_equal(loaded.transform(new), model.transform(new))
    assert loaded.distances(new)[0, 1] > 0
