"""Tests that random collections have no findings, and that planted anomalies are found and explained."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from support import EX, build_graphs, create_store

import kgstore

GENERATORS = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "null_collections.py"))
parse_items = GENERATORS["parse_items"]


@pytest.fixture
def random():
    return np.random.default_rng(0)


def draw_tags(random, prefix="tag", vocabulary_size=60, count=6):
    return [f":tag :{prefix}{index}" for index in random.choice(vocabulary_size, count, replace=False)]


def get_unusual(graphs):
    rows = kgstore.survey(graphs).outliers.filter("unusual").select("graph", "reason").rows()
    return {int(graph.rpartition("/")[2].lstrip("itemg")): reason for graph, reason in rows}


def get_clusters(graphs):
    """Map each cluster name to the indices of its graphs."""
    result = kgstore.survey(graphs)
    members = result.to_frame().group_by("cluster").agg("graph", "cluster_name").drop("cluster").rows()
    return {names[0]: sorted(int(iri.rpartition("item")[2]) for iri in iris) for iris, names in members}


def survey_turtle(turtle, **selection):
    return kgstore.survey(kgstore.open(create_store(turtle)).split(root_class=f"{EX}Item", **selection))


@pytest.mark.parametrize("kind", GENERATORS["KINDS"])
def test_random_collection_has_no_findings(kind):
    result = kgstore.survey(GENERATORS["generate_collection"](kind, seed=0, max_graph_count=80))
    assert result.cluster_summaries.height == 1
    assert not result.outliers["unusual"].any()


def test_cluster_names_ignore_random_values(random):
    clusters = get_clusters(
        parse_items(
            [f":has [ a :Family{index % 3}Part{part}; :mass {random.integers(90)} ]" for part in range(4)]
            for index in range(45)
        )
    )
    assert sorted(clusters.values()) == [list(range(first, 45, 3)) for first in range(3)]
    for name, members in clusters.items():
        assert all(f"Family{members[0]}" in trait for trait in name.split(", "))


def test_noise_beside_cluster_is_not_split(random):
    items = [draw_tags(random, "rare", 7) if index < 12 else draw_tags(random) for index in range(80)]
    assert sorted(get_clusters(parse_items(items)).values()) == [list(range(12)), list(range(12, 80))]


def test_duplicates_in_noise_are_not_clusters(random):
    items = [draw_tags(random) for _ in range(60)]
    assert list(get_clusters(parse_items([*items, *items[:5], *items[:5]]))) == ["all graphs"]


def test_cluster_names_ignore_values_specific_to_class(random):
    items = [
        [f":has [ a :Kind{index % 2}; :mass {random.integers(90)} ]" for _ in range(5)] for index in range(40)
    ]
    assert sorted(get_clusters(parse_items(items))) == ["Kind0", "Kind1"]


def test_bimodal_number_gives_clusters(random):
    items = [[f":length {random.normal(20 + 60 * (index % 2), 3):.2f}"] for index in range(60)]
    clusters = get_clusters(parse_items(items))
    assert sorted(clusters.values()) == [list(range(0, 60, 2)), list(range(1, 60, 2))]
    assert all("length" in name for name in clusters)


def test_unique_subclasses_cluster_by_parent():
    leaves = [(index, f":Leaf{index}_{part}") for index in range(30) for part in range(4)]
    turtle = "".join(
        f":item{index} a :Item; :has [ a {leaf} ] . {leaf} rdfs:subClassOf :Parent{index % 2}{leaf[-1]} ."
        for index, leaf in leaves
    )
    summaries = survey_turtle(turtle).cluster_summaries
    assert summaries["size"].to_list() == [15, 15]
    assert all("Parent" in name for name in summaries["name"])


@pytest.mark.parametrize(("sentinel", "count"), [(-999, 5), (99999, 16), (0, 2)])
def test_repeated_sentinel_is_unusual(random, sentinel, count):
    values = [sentinel] * count + random.normal(1010, 8, 80 - count).round(1).tolist()
    unusual = get_unusual(parse_items([f":pressure {value}"] for value in values))
    assert sorted(unusual) == list(range(count))
    assert all(f"pressure {sentinel}," in reason for reason in unusual.values())


def test_range_boundary_is_not_unusual():
    values = [5000, *[3] * 25, *np.linspace(3, 9, 30).round(3)]
    assert list(get_unusual(parse_items([f":depth {value}"] for value in values))) == [0]


@pytest.mark.parametrize("remaining", [0, 2])
def test_missing_links_are_unusual(random, remaining):
    turtles = [
        " ".join(
            f":room{index}_{room} a :Kind{random.integers(4)}; :area {random.integers(10, 90)} ."
            + f":floor{index} :room :room{index}_{room} ." * (index != 5 or room < remaining)
            for room in range(7 if index == 5 else random.integers(3, 10))
        )
        + f":floor{index} a :Floor ."
        for index in range(25)
    ]
    unusual = get_unusual(build_graphs(*turtles))
    assert list(unusual) == [5]
    assert unusual[5].startswith(("lacks room", "lacks incoming room"))


def test_missing_subtree_reason_names_top_level_link(random):
    counts = [0, *random.integers(6, 10, 29)]
    unusual = get_unusual(parse_items([":line [ a :Line; :code 1, 2 ]"] * count for count in counts))
    assert list(unusual) == [0]
    assert unusual[0].startswith("lacks line")


def test_excess_links_are_unusual(random):
    counts = [60, *random.integers(2, 6, 49)]
    unusual = get_unusual(parse_items(draw_tags(random, count=count) for count in counts))
    assert list(unusual) == [0]
    assert "60 triples of tag" in unusual[0]


def test_foreign_vocabulary_is_unusual(random):
    items = [draw_tags(random, "tag" if index else "foreign", 12) for index in range(50)]
    unusual = get_unusual(parse_items(items))
    assert list(unusual) == [0]
    assert "foreign" in unusual[0]


@pytest.mark.parametrize("description", ["", ":oslo a :City . :lima a :City ."])
def test_links_to_different_iris_are_not_duplicates(description):
    turtle = f":a a :Item; :in :oslo . :b a :Item; :in :lima . :c a :Item; :in :lima . {description}"
    assert survey_turtle(turtle.replace(":c a :Item; :in :lima .", "")).duplicates == []
    assert survey_turtle(turtle, entity_labels="type").duplicates == [[f"{EX}b", f"{EX}c"]]


def test_parts_named_after_root_are_renamable():
    turtle = ":a a :Item; :has :a-1 . :a-1 a :Lid . :b a :Item; :has :b-1 . :b-1 a :Lid ."
    assert survey_turtle(turtle).duplicates == [[f"{EX}a", f"{EX}b"]]


@pytest.mark.parametrize(
    ("template", "selection"),
    [
        (":item{0} :order :o{0} . :o{0} :payer :p{0} . :p{0} :name '{1}' .", {}),
        (":item{0} :order [ :payer [ :name '{1}' ] ] .", {"plain_hops": True}),
        (":o{0} :for :item{0} . :p{0} :paid :o{0}; :name '{1}' .", {"incoming": True}),
    ],
)
def test_content_beyond_depth_prevents_duplicates(template, selection):
    turtle = "".join(f":item{n} a :Item . {template.format(n, name)}" for n, name in enumerate("xyx"))
    assert survey_turtle(turtle, **selection).duplicates == []
    assert survey_turtle(turtle, depth=3, **selection).duplicates == [[f"{EX}item0", f"{EX}item2"]]


def test_small_record_with_new_identifier_is_near_duplicate():
    def build_record(index, code):
        fields = [f':{name} "{name} {index * 7919}"' for name in ("author", "title", "city", "press")]
        return [*fields, f':code "{code}"']

    records = [*(build_record(index, f"A{index}") for index in range(15)), build_record(3, "imported")]
    pairs = kgstore.survey(parse_items(records)).near_duplicates.select("first", "second").rows()
    assert [set(pair) for pair in pairs] == [{"http://example.org/item3", "http://example.org/item15"}]


def test_chance_agreement_is_no_near_duplicate(random):
    records = [[f":field{field} :value{random.integers(3)}" for field in range(6)] for _ in range(60)]
    assert kgstore.survey(parse_items(records)).near_duplicates.is_empty()


@pytest.mark.parametrize(
    "build_statements",
    [
        lambda index: [],
        lambda index: [f":flag {index % 2}"],
        lambda index: [f":size {(-1) ** index}e{25 * index}"],
        lambda index: [f":size {1e-300 * index:e}"],
        lambda index: [':note ""', f':note "{"!" * index}"'],
        lambda index: [f':when "20{index:02}-01-01"^^<http://www.w3.org/2001/XMLSchema#date>, {index}'],
        lambda index: [f":next :item{(index + 1) % 12}", ":has []"] * (index > 0),
    ],
)
def test_degenerate_collection_has_finite_scores(build_statements):
    result = kgstore.survey(parse_items(map(build_statements, range(12))))
    assert result.outliers["score"].is_finite().all()
    assert result.cluster_summaries["size"].sum() == 12


def test_empty_graph_is_unusual():
    graphs = parse_items(
        [f":size {index}", ":part [ a :Lid ], [ a :Lid ], [ a :Lid ]"] for index in range(20)
    )
    assert list(get_unusual(graphs.filter_triples(graphs.graph != 0))) == [0]
