"""schema-profile on small graphs with known distance orderings."""

import re
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, reject
from support import build_graphs, schema, to_dense, turtle

import kgstore
from kgstore.embedders.profile import sampling
from kgstore.perturbations.sampling import NotApplicableError, sample_series

pytestmark = pytest.mark.filterwarnings("ignore::kgstore.KgstoreWarning")
ANIMALS = """:Dog rdfs:subClassOf :Pet . :Cat rdfs:subClassOf :Pet . :Pet rdfs:subClassOf :Animal .
:Wolf rdfs:subClassOf :Animal . :Car rdfs:subClassOf :Vehicle ."""


def compute_distances_from_first(*turtles, schema="", **parameters):
    graphs = build_graphs(*turtles, schema=schema)
    return kgstore.embedder("schema-profile", **parameters).fit(graphs).distances(graphs[0], graphs[1:])[0]


def is_increasing(distances):
    return bool((np.diff(distances) > 0).all())


def build_observations(number, **readings):
    return " ".join(
        f":o{number}{sensor} a :Observation ; :by :{sensor} ; :result {value} ."
        for sensor, value in readings.items()
    )


@given(turtle, turtle, schema)
def test_vectors_have_unit_norm(first, second, axioms):
    vectors = kgstore.embedder("schema-profile").fit_transform(build_graphs(first, second, schema=axioms))
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)


@given(turtle, turtle, schema)
def test_unique_names_do_not_affect_distance(text, other, axioms):
    def rename_entities(suffix):
        return re.sub(r"(:[a-fx])\b", rf"\g<1>{suffix}", text)

    assert (
        compute_distances_from_first(rename_entities("1"), rename_entities("z2"), other, schema=axioms)[0]
        == 0
    )


@given(turtle, schema)
def test_equivalent_terms_do_not_affect_distance(text, axioms):
    try:
        graphs = sample_series(build_graphs(text, schema=axioms), "equivalent", 5, 0).graphs
    except NotApplicableError:
        reject()
    assert not kgstore.embedder("schema-profile").fit(graphs).distances(graphs).any()


def test_recurring_name_affects_distance():
    near, far, _ = compute_distances_from_first(
        *(f":r{n} :in :{city} ." for n, city in enumerate(["oslo", "oslo", "rome", "rome"]))
    )
    assert near == 0 < far


def test_class_distance_follows_hierarchy():
    texts = [f":x{n} a :{name} ." for n, name in enumerate(["Dog", "Cat", "Wolf", "Car"])]
    assert is_increasing(compute_distances_from_first(*texts, schema=ANIMALS))


def test_super_property_is_nearer_than_unrelated_property():
    texts = [f"[] :{name} [ a :Dog ] ." for name in ("adores", "likes", "feeds")]
    assert is_increasing(compute_distances_from_first(*texts, schema=":adores rdfs:subPropertyOf :likes ."))


def test_strings_match_as_categories_and_by_words():
    texts = ["red wool coat", "red wool coat", "Red coats, of wool", "red apple", "steel bolt"]
    distances = compute_distances_from_first(*(f'[] :title "{text}" .' for text in texts))
    assert distances[0] == 0 and is_increasing(distances)


def test_subtrees_detect_four_hop_difference():
    def build_chain(position):
        nodes = [f"_:c{position}n{n}" for n in range(16)]
        links = " ".join(f"{a} :next {b} ." for a, b in pairwise(nodes))
        return f"{links} {nodes[4]} a :Mark . {nodes[position]} a :Mark ."

    assert compute_distances_from_first(build_chain(9), build_chain(10))[0] > 0
    assert compute_distances_from_first(build_chain(9), build_chain(10), structure=0)[0] == 0


@pytest.mark.parametrize(
    "template",
    [
        ":o{n}{sensor} :by :{sensor} ; :result {value} .",
        ":{sensor} :made [ :result {value} ] .",
        ":{sensor} :reads {value} .",
        '[] :sensorId "{sensor}" ; :result "{value}" .',
        "[] :by {code} ; :result {value} .",
        "[] :by :{sensor} ; :result [ :unit :celsius ; :number {value} ] .",
    ],
)
def test_measurement_is_bound_to_sensor(template):
    readings = [(80, 5), (80, 5), (78, 6), (5, 80)]
    texts = [
        " ".join(
            template.format(n=n, sensor=s, code=len(s), value=v)
            for s, v in zip(("oven", "cellar"), pair, strict=True)
        )
        for n, pair in enumerate(readings)
    ]
    same, close, swapped = compute_distances_from_first(*texts)
    assert same == 0 and 2 * close < swapped


@pytest.mark.parametrize("template", ["[] :by :{} ; :state {} .", ":{} :state {} ."])
@pytest.mark.parametrize("states", [("true", "false"), ('"on"', '"off"'), (":on", ":off")])
def test_state_is_bound_to_sensor(template, states):
    patterns = ["000111", "100111", "100011", "111000", "010101", "101010"]
    texts = [
        " ".join(template.format(f"s{n}", states[int(bit)]) for n, bit in enumerate(bits))
        for bits in patterns
    ]
    assert is_increasing(compute_distances_from_first(*texts)[:3])


def test_numeric_attributes_outweigh_one_category():
    def build_record(colour, *numbers):
        return (
            f'[] :colour "{colour}" ; '
            + " ; ".join(f":v{n} {value}" for n, value in enumerate(numbers))
            + " ."
        )

    rng = np.random.default_rng(3)
    others = [build_record(rng.choice(["red", "green", "blue"]), *rng.integers(0, 100, 4)) for _ in range(30)]
    twin = build_record("blue", 5, 5, 5, 5)
    opposite = build_record("red", 95, 95, 95, 95)
    assert is_increasing(
        compute_distances_from_first(build_record("red", 5, 5, 5, 5), twin, opposite, *others)[:2]
    )


def test_unseen_iri_under_categorical_predicate_is_category():
    model = kgstore.embedder("schema-profile").fit(
        build_graphs(*(f":r{n} :status :s{n % 2} ." for n in range(10)))
    )
    distances = model.distances(build_graphs(":a :status :new .", ":b :status :new .", ":c :status :other ."))
    assert distances[0, 1] == 0 < distances[0, 2]


def test_same_as_axiom_does_not_affect_distance():
    assert compute_distances_from_first("[] :p :x . :x owl:sameAs :y .", "[] :p :y .", "[] :p :z .")[0] == 0


def test_values_are_scaled_per_sensor():
    rng = np.random.default_rng(0)
    others = [
        build_observations(n, air=round(20 + rng.normal(), 2), pascal=rng.integers(9e4, 11e4))
        for n in range(40)
    ]
    texts = [build_observations(f"x{n}", air=air, pascal=100_000) for n, air in enumerate([19.0, 19.2, 21.5])]
    assert is_increasing(compute_distances_from_first(*texts, *others)[:2])


@pytest.mark.parametrize(
    "values",
    [
        [100, 101, 130, 400],
        [1990, 1991, 1999, 2020],
        [f'"{day}"^^xsd:date' for day in ("2020-01-01", "2020-01-09", "2020-05-01", "2021-06-01")],
        [f'"2020-05-01T10:00:{second:02}Z"^^xsd:dateTime' for second in (0, 2, 15, 59)],
        [f'"{span}"^^xsd:duration' for span in ("PT1H", "PT70M", "PT9H", "P2D")],
        ['"10.5"', '"11.0"', '"20.5"', '"90"'],
        [10, 11, 12, 40, 90, 91, 99999],
        [
            f'"{time}"^^xsd:dateTime'
            for time in (
                "2020-05-01T09:00:00Z",
                "2020-05-01T18:30:00+09:30",
                "2020-05-01T09:00:00-04:00",
                "2020-05-02T09:00:00Z",
                "2020-05-20T09:00:00Z",
            )
        ],
    ],
    ids=["numbers", "years", "dates", "seconds", "durations", "strings", "outlier", "time zones"],
)
def test_distance_increases_with_value_difference(values):
    assert is_increasing(compute_distances_from_first(*(f"[] :v {value} ." for value in values)))


def test_two_graph_fit_keeps_close_values_close():
    assert (
        5 * compute_distances_from_first("[] :v 90 .", "[] :v 91 .")[0]
        < compute_distances_from_first("[] :v 90 .", "[] :v 900 .")[0]
    )


def test_edge_case_literals_are_finite_and_distinct():
    literals = [
        '"NaN"^^xsd:double',
        '"INF"^^xsd:double',
        "1e308",
        "-1e308",
        "0",
        '"x"^^xsd:integer',
        '""',
        "true",
    ]
    literals += ['"-99999-01-01"^^xsd:date', '"2020-13-45"^^xsd:date', "1e-320", "<<( :a :b :c )>>"]
    assert (compute_distances_from_first(*(f"[] :v {value} ." for value in literals)) > 0).all()


@pytest.fixture(scope="module")
def car_park_model():
    rng = np.random.default_rng(1)
    texts = [
        build_observations(n, small=rng.integers(10, 50), large=rng.integers(0, 1000)) for n in range(60)
    ]
    return kgstore.embedder("schema-profile").fit(build_graphs(*texts))


def test_outlier_value_gives_large_distance(car_park_model):
    graphs = build_graphs(
        *(build_observations("new", small=value, large=500) for value in (30, 32, 49, 900, 10**6))
    )
    distances = car_park_model.distances(graphs[0], graphs[1:])[0]
    assert is_increasing(distances) and distances[2] > 0.5 > 5 * distances[1]


@pytest.mark.parametrize(
    "addition", [":onewsmall a :Fault .", ":onewsmall :flag [] .", ':onewsmall :by "x" .']
)
def test_unseen_feature_affects_distance(car_park_model, addition):
    plain = build_observations("new", small=30, large=500)
    assert car_park_model.distances(build_graphs(plain), build_graphs(plain + addition))[0, 0] > 0.05


def test_serial_numbers_do_not_dominate_values():
    values = np.random.default_rng(2).integers(0, 100, 50)
    plain = compute_distances_from_first(*(f"[] :v {value} ." for value in values))
    numbered = compute_distances_from_first(
        *(f'[] :v {value} ; :id "obs-{n}x{n * 7919}" .' for n, value in enumerate(values))
    )
    assert np.corrcoef(plain, numbered)[0, 1] > 0.95


def test_hashing_preserves_feature_distances(demo):
    model = kgstore.embedder("schema-profile", topics=0).fit(demo)
    features = model.features(demo[:8])
    exact = to_dense(features.matrix)
    exact /= np.linalg.norm(exact, axis=1, keepdims=True)
    assert model.distances(demo[0], demo[:8])[0] == pytest.approx(1 - exact @ exact[0], abs=0.05)
    assert "mentions :Vegetable" in features.words(features.keys)


def test_sample_is_independent_of_graph_order(demo, monkeypatch):
    monkeypatch.setattr(sampling, "MAX_GRAPHS", 40)
    forwards, backwards = (kgstore.embedder("schema-profile").fit(graphs) for graphs in (demo, demo[::-1]))
    assert forwards.fit_report == {"graphs_sampled": 40}
    assert forwards.distances(demo) == pytest.approx(backwards.distances(demo), abs=1e-4)
