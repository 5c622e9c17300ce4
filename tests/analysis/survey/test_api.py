import itertools
import json
import random

import numpy as np
import polars as pl
import pytest
import rdflib
from hypothesis import given
from hypothesis import strategies as st
from rdflib.compare import isomorphic
from support import EX, build_graphs, cli

import kgstore
from kgstore.analysis.survey import clustering, neighbour_search
from kgstore.analysis.survey.duplicates import find_first_copies
from kgstore.retrieval.exact_search import Neighbours, find_nearest


def build_hour_turtle(number, cellar=None, extra="", names=None):
    """Return three sensor readings. The oven's range exceeds any anomaly planted in the cellar."""
    generator = random.Random(number)
    names = names or f"h{number}"
    values = {
        "cellar": generator.randint(8, 14),
        "hall": generator.randint(15, 25),
        "oven": generator.randint(20, 250),
    }
    values["cellar"] = values["cellar"] if cellar is None else cellar
    return extra + " ".join(
        f":{names}_{sensor} a :Reading; :by :{sensor}; :serial {number}; :result [ :celsius {value} ] ."
        for sensor, value in values.items()
    )


def get_graph_names(*numbers):
    return [f"{EX}g{number:04}" for number in numbers]


def build_meal_graphs(count=12):
    """Return `count` graphs of each of three classes, interleaved, with random sizes."""
    generator = random.Random(0)
    turtles = []
    for number in range(3 * count):
        kind = ("Soup", "Cake", "Salad")[number % 3]
        parts = [
            f"{kind}Base",
            *(f"{kind}Part{part}" for part in generator.sample(range(7), generator.randint(3, 6))),
        ]
        turtles.append(" ".join(f":meal{number} :has [ a :{part} ] ." for part in [*parts, "Salt"]))
    return build_graphs(*turtles)


@pytest.mark.parametrize(
    ("anomaly", "expected_fragments"),
    [
        ({"cellar": 90}, ["celsius 90", "(by cellar)", "8 to 14 is usual"]),
        ({"cellar": -20}, ["celsius -20", "(by cellar)"]),
        ({"extra": ":h7_hall a :Guess ."}, ["a Guess", "class is in no other graph"]),
        (
            {"extra": ":h7_hall :doubted true ."},
            ["doubted true", "(by hall)", "predicate is in no other graph"],
        ),
    ],
)
def test_planted_anomaly_ranks_first_with_context(anomaly, expected_fragments):
    result = kgstore.survey(
        build_graphs(*(build_hour_turtle(n, **anomaly if n == 7 else {}) for n in range(60)))
    )
    graph, _, reason, _ = result.outliers.row(0)
    assert [graph] == get_graph_names(7)
    assert [fragment for fragment in expected_fragments if fragment not in reason] == []


def test_regular_collection_has_no_outliers():
    result = kgstore.survey(build_graphs(*map(build_hour_turtle, range(60))))
    assert not result.outliers["unusual"].any()
    assert result.duplicates == []
    assert result.outliers["score"].is_sorted(descending=True)


def test_missing_part_of_two_duplicates_is_reason():
    parts = [f":has [ a :Part{number} ]" for number in range(6)]
    turtles = [f":kit{n} {'; '.join(parts[: 5 if n in (3, 4) else 6])} ." for n in range(20)]
    graph, _, reason, unusual = kgstore.survey(build_graphs(*turtles)).outliers.row(0)
    assert ([graph], unusual) == (get_graph_names(3), True)
    assert reason.startswith("lacks Part5")


def test_duplicates_ignore_singleton_names():
    copies = [
        build_hour_turtle(2),
        build_hour_turtle(2, names="other"),
        build_hour_turtle(5, names="again"),
        build_hour_turtle(9, cellar=15, names="edited"),
    ]
    result = kgstore.survey(build_graphs(*map(build_hour_turtle, range(20)), *copies))
    assert result.duplicates == [get_graph_names(2, 20, 21), get_graph_names(5, 22)]
    assert result.near_duplicates.select("first", "second", "overlap").rows() == [
        (*get_graph_names(9, 23), 14 / 15)
    ]
    assert (
        result.clusters.filter(pl.col("graph").is_in(get_graph_names(2, 20, 21)))["cluster"].n_unique() == 1
    )


def test_edited_copy_does_not_mask_renamed_duplicate():
    result = kgstore.survey(
        build_graphs(
            *map(build_hour_turtle, range(30)),
            build_hour_turtle(2, cellar=15),
            build_hour_turtle(2, names="other"),
        )
    )
    assert result.duplicates == [get_graph_names(2, 31)]


def test_next_integer_is_no_outlier():
    turtles = [f":talk{n} :minutes {31 if n == 0 else min(30, 5 + n)} ." for n in range(60)]
    assert not kgstore.survey(build_graphs(*turtles)).outliers["unusual"].any()


def test_recurring_name_prevents_duplicates():
    turtles = [
        f":visit{n} :to :{city}; :days {days} ."
        for n, (city, days) in enumerate(itertools.product("ab", "12"))
    ]
    assert kgstore.survey(build_graphs(*turtles)).duplicates == []


def find_copies_in_edge_lists(*edge_lists):
    turtles = [" ".join(f":n{n}_{a} :to :n{n}_{b} ." for a, b in edges) for n, edges in enumerate(edge_lists)]
    graphs = build_graphs(*turtles)
    return find_first_copies(graphs, np.ones(len(graphs.nodes.term), bool)).tolist()


def test_find_first_copies_distinguishes_regular_graphs():
    def build_ring(*steps, order=range(8)):
        return [(order[node], order[(node + step) % 8]) for node in range(8) for step in steps]

    assert find_copies_in_edge_lists(
        build_ring(1, 2), build_ring(1, 3), build_ring(1, 2, order=[3, 0, 6, 1, 7, 2, 5, 4])
    ) == [0, 1, 0]


EDGES = st.sets(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=7)


@given(EDGES, EDGES, st.permutations(range(5)))
def test_find_first_copies_matches_rdflib_isomorphism(first, second, renaming):
    def build_blank_graph(edges):
        return rdflib.Graph().parse(data="".join(f"_:{a} <urn:to> _:{b} .\n" for a, b in edges), format="nt")

    renamed = [(renaming[a], renaming[b]) for a, b in first]
    assert find_copies_in_edge_lists(first, second, renamed) == [
        0,
        0 if isomorphic(build_blank_graph(first), build_blank_graph(second)) else 1,
        0,
    ]


def assert_clusters_are_kinds(result):
    cluster = result.clusters["cluster"].to_numpy().reshape(-1, 3)
    assert sorted(cluster[0]) == [1, 2, 3]
    assert (cluster == cluster[0]).all()


@pytest.mark.parametrize("technique", ["schema-profile", "wl"])
def test_clusters_match_classes_and_names(technique):
    result = kgstore.survey(
        build_meal_graphs(), technique, clusters=None if technique == "schema-profile" else 3
    )
    assert_clusters_are_kinds(result)
    for cluster, size, name, typical in result.cluster_summaries.iter_rows():
        kind = ("Soup", "Cake", "Salad")[int(typical[-4:]) % 3]
        assert result.clusters.filter(graph=typical)["cluster"].item() == cluster
        assert size == 12
        assert all(trait.startswith(kind) for trait in name.split(", "))


def test_unsampled_graphs_join_sample_clusters(monkeypatch):
    monkeypatch.setattr(clustering, "MAX_LINKAGE_GRAPHS", 40)
    assert_clusters_are_kinds(kgstore.survey(build_meal_graphs(30)))


def test_most_isolated_graphs_get_exact_neighbours(monkeypatch):
    vectors = np.random.default_rng(0).normal(size=(40, 3))
    expected = find_nearest(vectors, 4, "euclidean")
    missed = Neighbours(expected.indices.copy(), expected.distances.copy())
    missed.indices[7] = 0
    missed.distances[7] = 99
    monkeypatch.setattr(
        neighbour_search, "find_neighbours", lambda *_, **__: neighbour_search.SearchResult(missed, 0.97)
    )
    monkeypatch.setattr(neighbour_search, "_RECHECKED_GRAPHS", 2)
    embedding = kgstore.Embedding(tuple(map(str, range(40))), vectors, "test", "euclidean", "", np.zeros(40))
    result, recall = neighbour_search.find_survey_neighbours(embedding, 4, False, 0, lambda *_: None)
    assert np.array_equal(result.indices, expected.indices) and recall == 0.97


@pytest.mark.parametrize(
    "turtles",
    [
        [build_hour_turtle(0), build_hour_turtle(1)],
        [build_hour_turtle(0), build_hour_turtle(0)],
        [build_hour_turtle(0), build_hour_turtle(1), ":a :b :c"],
        [":a :b 1"] * 12,
    ],
)
def test_survey_handles_tiny_collections(turtles, tmp_path):
    result = kgstore.survey(build_graphs(*turtles))
    assert result.clusters.height == result.outliers.height == len(turtles)
    assert result.outliers["score"].is_finite().all()
    assert len(result.duplicates) == (len(set(turtles)) == 1)
    result.save(tmp_path / "survey.html")


def test_survey_rejects_invalid_arguments():
    with pytest.raises(kgstore.UsageError, match="root_class"):
        kgstore.survey(build_graphs(build_hour_turtle(0)))
    with pytest.raises(kgstore.UsageError, match="clusters="):
        kgstore.survey(build_meal_graphs(), clusters=0)


def test_survey_save_formats(tmp_path):
    result = kgstore.survey(build_graphs(*map(build_hour_turtle, range(12)), build_hour_turtle(3)))
    for name in ["a.csv", "a.parquet", "a.ttl"] * 2:
        result.save(tmp_path / name)
    table = pl.read_parquet(tmp_path / "a.parquet")
    assert table.drop_nulls("duplicate_of").select("graph", "duplicate_of").rows() == [
        tuple(get_graph_names(12, 3))
    ]
    assert pl.read_csv(tmp_path / "a.csv")["cluster"].equals(result.clusters["cluster"])
    query = "SELECT ?g { [] <urn:kgstore:graph> ?g; <urn:kgstore:rank> 1 }"
    assert [str(row.g) for row in rdflib.Graph().parse(tmp_path / "a.ttl").query(query)] == [
        result.outliers["graph"][0]
    ]

    labels = tmp_path / "labels.csv"
    labels.write_text("graph,label\n")
    with pytest.raises(kgstore.UsageError, match=r"labels\.csv"):
        result.save(labels)


def test_survey_command_with_saved_model(demo, tmp_path):
    model = kgstore.embedder("schema-profile", width=256).fit(demo[:30])
    kgstore.save_model(model, tmp_path / "model.npz")
    arguments = ["survey", "demo", "--class", "Recipe", "--model", tmp_path / "model.npz"]
    document = json.loads(cli(*arguments, "--json").stdout)
    result = kgstore.survey(demo, model)
    assert document["clusters"] == result.clusters.to_dicts()
    assert [row["graph"] for row in document["outliers"]] == result.outliers["graph"].to_list()
    assert document["duplicates"] == result.duplicates
    failure = cli(*arguments, "--out", tmp_path / "survey.xlsx", exit_code=2)
    assert ".html, .ttl, .csv, .parquet" in failure.stderr
