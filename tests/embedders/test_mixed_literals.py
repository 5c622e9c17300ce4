"""Literals of any kind, well-formed or not, can share a predicate."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support import TEXT_MODEL, build_graphs, to_dense

import kgstore

pytestmark = pytest.mark.filterwarnings("ignore::kgstore.KgstoreWarning", "error::RuntimeWarning")

TECHNIQUES = [technique.name for technique in kgstore.techniques()]
NEURAL_TECHNIQUES = ["simgnn", "gmn", "sentence-encoder"]
PARAMETERS = {"simgnn": {"steps": 1}, "gmn": {"steps": 1}, "ge-fsg": {"min_support": 1}}
PARAMETERS["sentence-encoder"] = {"model": TEXT_MODEL}
LEXICAL_FORMS = {
    "integer": ["0", "7", "-3", "9" * 400, "seven"],
    "decimal": ["2.5", "-0.0", "0.000000000000000001"],
    "double": ["1e308", "-1e308", "5e-324", "INF", "NaN"],
    "date": ["1970-01-01", "2024-02-29+14:00", "2023-02-30", "-0044-03-15", "120000-01-01", ""],
    "dateTime": ["2020-05-01T24:00:00Z", "-13798000000-01-01T00:00:00Z", f"{'9' * 400}-01-01T00:00:00"],
    "gYear": ["1999", "-2500000"],
    "time": ["00:00:00", "23:59:59.5-05:00", "noon"],
    "duration": ["P1Y", "-PT0.5S", "long", f"P{'9' * 400}D"],
    "boolean": ["true"],
    "hexBinary": ["1E10"],
    "string": ["", " ", "40217", "1958-04-12", "two words", "é 漢字", '\\"', "{}", "٣", "\\n"],
}
LITERALS = [f'"{text}"^^xsd:{datatype}' for datatype, texts in LEXICAL_FORMS.items() for text in texts]
LITERALS += ['"12"@en', '"12"^^:unit', "<<( :a :p 1 )>>"]

triples = st.tuples(
    st.sampled_from([":a", ":b", "_:x"]),
    st.sampled_from([":p", ":p", ":q", "a"]),
    st.sampled_from([*LITERALS, ":a", ":A", "_:x"]),
)
turtles = st.lists(triples, min_size=1, max_size=6).map(
    lambda rows: "".join(f"{s} {p} {o} ." for s, p, o in rows)
)


@pytest.mark.parametrize("technique", [name for name in TECHNIQUES if name not in NEURAL_TECHNIQUES])
@settings(max_examples=settings().max_examples // 2)
@given(st.lists(turtles, min_size=1, max_size=5), turtles)
@example([f':a :p {day}, "2020-01-0{day}"^^xsd:date .' for day in range(1, 4)], ':a :p "P1D"^^xsd:duration .')
@example([f":a :p {literal} ." for literal in LITERALS], f":a :p {', '.join(LITERALS)} .")
def test_mixed_literals_give_finite_vectors(technique, training_turtles, new_turtle):
    assert_graphs_embed(technique, training_turtles, new_turtle)


@pytest.mark.parametrize("technique", NEURAL_TECHNIQUES)
@settings(max_examples=settings().max_examples // 15)
@given(st.lists(turtles, min_size=1, max_size=3))
def test_mixed_literals_give_finite_neural_vectors(technique, training_turtles):
    all_literals = f":a :p {', '.join(LITERALS)} ."
    assert_graphs_embed(technique, [all_literals, *training_turtles], all_literals + ":a :q 1 .")


@pytest.mark.parametrize("seed", range(5))
def test_uneditable_graph_in_any_split_gives_training_pairs(seed):
    graphs = build_graphs(*[":a :p 0 ."] * 4, "_:x a 0 .")
    assert len(kgstore.embedder("gmn", steps=1, seed=seed).generate_training_pairs(graphs).held_out)


def assert_graphs_embed(technique, training_turtles, new_turtle):
    graphs = build_graphs(*training_turtles, new_turtle)
    model = kgstore.embedder(technique, **PARAMETERS.get(technique, {}))
    fitted_vectors = to_dense(model.fit_transform(graphs[:-1]))
    vectors = to_dense(model.transform(graphs))
    assert np.isfinite(vectors).all()
    assert vectors[:-1] == pytest.approx(fitted_vectors, abs=1e-4)
    assert np.isfinite(model.distances(graphs[-1], graphs[0])).all()
    if features := model.features(graphs):
        assert len(features.words(features.keys)) == len(features.keys)


def test_number_and_date_under_one_predicate_share_no_value_feature():
    numbers = [f":a :p {number} ." for number in range(1, 10)]
    dates = [f':a :p "2020-01-0{day}"^^xsd:date .' for day in range(1, 10)]
    graphs = build_graphs(*numbers, *dates)
    features = kgstore.embedder("schema-profile").fit(graphs).features(graphs)
    matrix = to_dense(features.matrix) != 0
    is_shared = matrix[:9].any(axis=0) & matrix[9:].any(axis=0)
    assert not [text for text in features.words(features.keys[is_shared]) if "near" in text]


@pytest.mark.parametrize("technique", ["schema-profile", "schema-sketch"])
def test_long_years_are_ordered(technique):
    years = [-12_000_000, -12_000_001, -65_000_000, 2020]
    graphs = build_graphs(*(f':a :p "{year}-01-01T00:00:00Z"^^xsd:dateTime .' for year in years))
    distances = kgstore.embedder(technique).fit(graphs).distances(graphs)[0]
    assert distances[1] < 0.9 * min(distances[2:])
