"""The contract suite that every registered technique must pass."""

import json
from functools import cache

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from support import build_graphs, create_fast_embedder, run_python, to_dense

import kgstore
from kgstore import GraphSet

NAMES = [technique.name for technique in kgstore.techniques()]
TRAINING_GRAPHS = kgstore.demo_graphs()[:12]
NEW_GRAPHS = kgstore.demo_graphs()[12:15]
each_technique = pytest.mark.parametrize("name", NAMES)
pytestmark = [
    pytest.mark.filterwarnings("ignore::kgstore.KgstoreWarning"),
    pytest.mark.xdist_group("contract"),
]


@cache
def fit_model(name):
    model = create_fast_embedder(name)
    return model, to_dense(model.fit_transform(TRAINING_GRAPHS))


def test_built_in_techniques_are_registered():
    assert NAMES[:14] == [
        "wl",
        "dgk",
        "graph2vec",
        "ge-fsg",
        "simgnn",
        "gmn",
        "schema-profile",
        "schema-sketch",
        "random",
        "size",
        "bag",
        "triples",
        "tfidf",
        "sentence-encoder",
    ]


@each_technique
def test_scikit_learn_clone_and_pipeline(name):
    model = create_fast_embedder(name, seed=3)
    assert clone(model).get_params() == model.get_params()
    assert not clone(fit_model(name)[0]).is_fitted
    labels = np.arange(12) % 3
    train = np.arange(6)
    test = np.arange(6, 12)
    pipeline = make_pipeline(model, RidgeClassifier())
    (fitted_pipeline,) = cross_validate(
        pipeline, TRAINING_GRAPHS, labels, cv=[(train, test)], return_estimator=True
    )["estimator"]
    classifier = RidgeClassifier().fit(model.fit_transform(TRAINING_GRAPHS[train]), labels[train])
    assert fitted_pipeline.decision_function(TRAINING_GRAPHS[test]) == pytest.approx(
        classifier.decision_function(model.transform(TRAINING_GRAPHS[test])), abs=1e-4
    )


@each_technique
def test_feature_names_match_width(name):
    model, vectors = fit_model(name)
    assert model.get_feature_names_out().tolist() == [f"{name}{n}" for n in range(vectors.shape[1])]
    with pytest.raises(NotFittedError):
        create_fast_embedder(name).get_feature_names_out()


@each_technique
def test_distances_are_finite_symmetric_with_zero_diagonal(name):
    distances = fit_model(name)[0].distances(GraphSet.concat([TRAINING_GRAPHS[:3], NEW_GRAPHS[:2]]))
    assert np.isfinite(distances).all()
    assert (distances >= 0).all() and distances.max() > 0
    assert (distances.diagonal() == 0).all()
    assert distances == pytest.approx(distances.T, abs=1e-6)


@each_technique
def test_isomorphic_graphs_get_equal_vectors(name):
    text = ':a :p [ :q "é" ; :r :a ] . :a :loop :a . :a a :A .'
    graphs = build_graphs(
        text, ":a :p :b . :b :q 1 . :a a :A .", ':a a :A ; :loop :a ; :p [ :r :a ; :q "é" ] .'
    )
    model = create_fast_embedder(name)
    for vectors in (to_dense(model.fit_transform(graphs)), to_dense(fit_model(name)[0].transform(graphs))):
        assert np.isfinite(vectors).all()
        assert vectors[0] == pytest.approx(vectors[2], abs=1e-6)
    assert model.distances(graphs[0], graphs[2])[0, 0] == 0


@each_technique
def test_vector_is_independent_of_batch(name):
    model, stored = fit_model(name)
    batched = to_dense(model.transform(NEW_GRAPHS))
    single = to_dense(model.transform(NEW_GRAPHS[1]))
    assert batched.shape[1] == stored.shape[1]
    assert single[0] == pytest.approx(batched[1], abs=1e-5)
    assert to_dense(model.transform(TRAINING_GRAPHS)) == pytest.approx(stored, abs=1e-5)
    assert (to_dense(model.transform(NEW_GRAPHS[1])) == single).all()


@each_technique
def test_unseen_labels_and_empty_graphs_give_finite_results(name):
    unseen_graphs = build_graphs("<urn:x> <urn:y> <urn:z> .", ":a :gone :b .", exclude="gone")
    model = fit_model(name)[0]
    assert np.isfinite(to_dense(model.transform(unseen_graphs))).all()
    assert np.isfinite(model.distances(unseen_graphs, TRAINING_GRAPHS[:2])).all()
    if name == "triples":  # every triple names an individual that only its own graph has
        assert (model.unseen(NEW_GRAPHS) == 1).all()
    else:
        assert ((model.unseen(NEW_GRAPHS) >= 0) & (model.unseen(NEW_GRAPHS) < 1)).all()


@each_technique
def test_fit_accepts_tiny_collections_and_rejects_empty(name):
    graphs = build_graphs(":a :p :b . :b :p :c . :c :q :a .", ":a :p :b . :b :p :c . :c :q :d .")
    assert to_dense(create_fast_embedder(name).fit_transform(graphs)).shape[0] == 2
    assert np.isfinite(to_dense(create_fast_embedder(name).fit_transform(graphs[0]))).all()
    with pytest.raises(kgstore.UsageError, match="zero graphs"):
        create_fast_embedder(name).fit(graphs[:0])
    with pytest.raises(kgstore.KgstoreError, match="not fitted"):
        create_fast_embedder(name).transform(graphs)


@pytest.mark.parametrize("name", [name for name in NAMES if name != "random"])
def test_one_edit_is_nearer_than_twenty(name):
    one_edit_total = 0
    twenty_edit_total = 0
    for seed in range(4):
        series = kgstore.make_series(kgstore.demo_graphs()[20:], "delete", length=60, seed=seed)
        graphs = series.graphs[[0, 1, int(np.searchsorted(series.positions, 20))]]
        model = (
            fit_model(name)[0]
            if fit_model(name)[0].trains_once
            else create_fast_embedder(name).fit(series.graphs)
        )
        _, one_edit, twenty_edits = model.distances(graphs[0], graphs)[0]
        one_edit_total += one_edit
        twenty_edit_total += twenty_edits
    assert one_edit_total < twenty_edit_total


SUBPROCESS_SCRIPT = """
import json, sys, warnings, kgstore
from pathlib import Path
warnings.simplefilter("ignore")
graphs = kgstore.demo_graphs()
results = {}
for path in Path(sys.argv[1]).glob("*.model"):
    loaded = kgstore.load_model(path)
    for mode, model in (("loaded", loaded), ("refitted", kgstore.embedder(loaded).fit(graphs[:12]))):
        new = graphs[12:15].with_context(hierarchy=kgstore.Hierarchy())
        vectors = model.transform(new)
        vectors = vectors.toarray() if hasattr(vectors, "toarray") else vectors
        results[f"{path.stem} {mode}"] = [vectors.tolist(), model.distances(new, graphs[:2]).tolist()]
print(json.dumps(results))
"""


@pytest.fixture(scope="module")
def subprocess_results(tmp_path_factory):
    directory = tmp_path_factory.mktemp("models")
    for name in NAMES:
        kgstore.save_model(fit_model(name)[0], directory / f"{name}.model")
    return json.loads(run_python(SUBPROCESS_SCRIPT, directory, PYTHONHASHSEED="123"))


@each_technique
@pytest.mark.parametrize("mode", ["loaded", "refitted"])
def test_results_are_equal_across_processes(subprocess_results, name, mode):
    model = fit_model(name)[0]
    vectors, distances = subprocess_results[f"{name} {mode}"]
    assert np.allclose(vectors, to_dense(model.transform(NEW_GRAPHS)), atol=1e-6)
    assert np.allclose(distances, model.distances(NEW_GRAPHS, TRAINING_GRAPHS[:2]), atol=1e-6)
