"""schema-sketch's benchmark scores, value bins and hashing accuracy."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, reject
from scipy.stats import binomtest
from support import build_graphs, schema, to_dense, turtle

import kgstore
from kgstore import GraphSet
from kgstore.bench.trials import measure_series
from kgstore.embedders.sketch.features import SketchFeatures
from kgstore.perturbations.sampling import NotApplicableError, sample_series


def compute_distances_from_first(graphs, **parameters):
    return kgstore.embedder("schema-sketch", **parameters).fit(graphs).distances(graphs[0], graphs[1:])[0]


def compute_mean_score(*arguments, **parameters):
    return np.mean(compute_scores(*arguments, **parameters))


def compute_scores(graphs, experiment, score, length=10, **parameters):
    all_series = (sample_series(graphs, experiment, length, seed) for seed in range(12))
    model = kgstore.embedder("schema-sketch", **parameters)
    return [measure_series(model, series, None)["scores"][score] for series in all_series]


@pytest.mark.parametrize("collection", ["demo", "mutag", "aifb"])
def test_schema_and_change_scores_meet_thresholds(request, collection):
    graphs = request.getfixturevalue(collection)
    assert compute_mean_score(graphs, "schema", "schema_score") >= 0.99
    assert compute_mean_score(graphs, "property", "schema_score") >= 0.99
    assert compute_mean_score(graphs, "class-distance", "spearman") >= 0.95
    assert compute_mean_score(graphs, "substitute", "record_rate") >= 0.98


def test_schema_score_is_near_chance_without_hierarchy(demo):
    assert 0.25 < compute_mean_score(demo, "schema", "schema_score", hierarchy=False) < 0.75


@given(turtle, schema)
def test_equivalent_terms_do_not_affect_distance(text, axioms):
    try:
        series = sample_series(build_graphs(text, schema=axioms), "equivalent", 5, 0)
    except NotApplicableError:
        reject()
    assert not compute_distances_from_first(series.graphs).any()


@pytest.mark.parametrize("length", [10, 100])
def test_super_property_is_detected_with_many_ancestors(data, length):
    """Under the null hypothesis, the series is nearer than its control with probability 0.5."""
    graphs = kgstore.open(data / "bgs-geochronology.nt.gz").split(root_class="skos:Concept")
    scores = np.array(compute_scores(graphs, "property", "schema_score", length))
    assert binomtest(int((scores > 0.5).sum()), len(scores), alternative="greater").pvalue < 0.01


def test_broader_concept_is_nearer_than_distant_concept(data):
    graphs = kgstore.open(data / "bgs-geochronology.nt.gz").split(root_class="skos:Concept", depth=1)
    hierarchy = graphs.hierarchy
    is_nearer = []
    for graph in graphs[::6]:
        for concept in hierarchy.parents(graph.names[0]):
            for broader in hierarchy.parents(concept):
                distant = graphs.names[np.argmax(hierarchy.distances(concept, graphs.names))]
                triples = graph.triples()
                swapped = [
                    triples.with_columns(pl.col("o").replace(f"<{concept}>", f"<{new}>"))
                    for new in (concept, broader, distant)
                ]
                broader_distance, distant_distance = compute_distances_from_first(
                    GraphSet.from_tables(["urn:a", "urn:b", "urn:c"], swapped, hierarchy=hierarchy)
                )
                is_nearer.append(broader_distance < distant_distance)
    assert len(is_nearer) > 50 and all(is_nearer)


@pytest.mark.parametrize(
    "values",
    [
        ["100", "101", "110.5", "2e2", "-100"],
        ["1999", "2000", "2020", "3000"],
        ["-0.133", "-0.13", "-0.1", "0.5"],
        [
            f'"{day}"^^xsd:date'
            for day in ("1999-12-31", "2000-01-01", "2000-03-01", "2005-01-01", "1800-01-01")
        ],
        [f'"2020-05-{time}:00:00Z"^^xsd:dateTime' for time in ("01T10", "01T15", "09T10")]
        + ['"2021"^^xsd:gYear'],
    ],
)
def test_distance_increases_with_value_difference(values):
    assert (
        np.diff(compute_distances_from_first(build_graphs(*(f":a :v {value} ." for value in values)))) > 0
    ).all()


def test_edge_case_literals_are_finite():
    literals = [
        '"NaN"^^xsd:double',
        '"INF"^^xsd:double',
        "1e308",
        '"x"^^xsd:integer',
        '"-99999-01-01"^^xsd:date',
        '"2020-13-45"^^xsd:date',
    ]
    graphs = build_graphs(*(f":a :v {value} ." for value in literals))
    assert (compute_distances_from_first(graphs) > 0).all()
    features = kgstore.embedder("schema-sketch").fit(graphs).features(graphs)
    assert all(features.words(features.keys))


def test_two_hops_detects_two_hop_difference():
    graphs = build_graphs(
        ":r :p [ a :M ; :v :x ] ; :q [ a :M ; :v 1 ] .", ":r :p [ a :M ; :v 1 ] ; :q [ a :M ; :v :x ] ."
    )
    assert compute_distances_from_first(graphs, identity=0, two_hops=False) == 0
    assert compute_distances_from_first(graphs, identity=0) > 0.1


def test_feature_count_is_linear_in_hierarchy_depth_and_types():
    def count_features(count):
        chain = " ".join(f":C{n} rdfs:subClassOf :C{n + 1} ." for n in range(count))
        types = ", ".join(f":C{n}" for n in range(count))
        links = " ".join(f":a :p{n} :b ." for n in range(count))
        extractor = SketchFeatures(build_graphs(f":a a {types} . :b a {types} . {links}", schema=chain), 16)
        return sum(
            len(family.triple) for family in (*extractor.extract_identity(), *extractor.extract_profile(True))
        )

    assert count_features(1000) < 11 * count_features(100)


def test_hashing_preserves_feature_distances(demo):
    model = kgstore.embedder("schema-sketch").fit(demo)
    features = model.features(demo[:8])
    exact = to_dense(features.matrix)
    assert model.distances(demo[0], demo[:8])[0] == pytest.approx(
        np.linalg.norm(exact - exact[0], axis=1), rel=0.05
    )
    words = features.words(features.keys)
    assert "some [a :Recipe] :hasGarnish :Vegetable" in words
    assert any("a date from" in text for text in words)
