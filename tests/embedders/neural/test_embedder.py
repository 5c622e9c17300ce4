"""SimGNN and GMN through the public API. The shared contract is in test_contract.py."""

import json
import os
import pickle
import random
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr
from support import build_graphs

import kgstore
from kgstore.embedders.neural import embedder as neural
from kgstore.perturbations.sampling import sample_series

pytestmark = pytest.mark.filterwarnings("ignore:.*no better than untrained")
TECHNIQUES = ["simgnn", "gmn"]
THREE_TRIPLES = ":a :p :b . :b :q :c . :c a :C"


def build_star(leaves):
    return ":hub :p " + ", ".join(f":leaf{index}" for index in range(leaves))


@pytest.fixture(scope="module", params=TECHNIQUES)
def model(request, demo):
    return kgstore.embedder(request.param, steps=40).fit(demo[:30])


def test_training_improves_held_out_score(model):
    report = json.loads(json.dumps(model.fit_report))
    assert report["held_out"] > report["untrained"]
    assert "held-out graphs" in report["measure"] and "upper bound" in report["note"]
    assert report["steps"] == 40 and report["pairs"] > 100


def test_distance_increases_along_unseen_series(model, demo):
    series = [sample_series(demo[30:], "delete", 10, seed).graphs for seed in range(3)]
    assert np.mean([spearmanr(model.distances(s[0], s)[0, 1:], range(9))[0] for s in series]) > 0.8


def test_direction_predicate_and_parallel_edges_affect_vectors(model):
    graphs = build_graphs(":a :p :b", ":a :q :b", ":b :p :a", ":a :p :b ; :q :b", ":a :p :a")
    assert pdist(model.transform(graphs)).min() > 1e-4
    assert model.distances(graphs)[np.triu_indices(5, 1)].min() > 1e-6


def test_isomorphic_blank_node_graphs_have_zero_distance(model):
    chain = "_:a :p _:b . _:b :p _:c"
    copy = "_:y :p _:x . _:z :p _:y"
    fork = "_:d :p _:e, _:f"
    graphs = build_graphs(chain, copy, fork)
    vectors = model.transform(graphs)
    distances = model.distances(graphs[0], graphs)[0]
    assert (vectors[0] == vectors[1]).all()
    assert distances[0] == distances[1] == 0 < distances[2]


def test_results_are_independent_of_batch(model, demo):
    graphs = demo[30:36]
    matrix = model.distances(graphs)
    assert (matrix == matrix.T).all()
    assert model.distances(graphs[4], graphs[1])[0, 0] == pytest.approx(matrix[1, 4], abs=1e-8)
    assert model.distances(graphs[2], demo[20:50])[0, 10:16] == pytest.approx(matrix[2], abs=1e-8)
    assert model.transform(graphs[3])[0] == pytest.approx(model.transform(demo)[33], abs=1e-6)


def test_empty_graphs_and_unseen_labels(model):
    graphs = build_graphs(THREE_TRIPLES, THREE_TRIPLES, ':x :y "żółć"@pl')
    graphs = graphs.filter_triples(graphs.graph > 0)
    distances = model.distances(graphs)
    assert np.isfinite(distances).all() and (distances[0, 1:] > 0).all()
    assert model.distances(graphs[0]).tolist() == [[0]]
    assert model.transform(graphs[0]).tolist() == [[0] * model.width]
    assert model.transform(graphs[:0]).shape == (0, model.width)


def test_fitted_state_has_no_torch_objects(model, demo):
    assert all(type(value) is np.ndarray for value in model.weights_.values())
    pickled = pickle.dumps(model)
    assert b"torch" not in pickled
    assert (pickle.loads(pickled).distances(demo[:3]) == model.distances(demo[:3])).all()


def test_changed_width_after_fit_raises(model, demo):
    with pytest.raises(kgstore.KgstoreError, match="weight shapes"):
        pickle.loads(pickle.dumps(model)).set_params(width=7).transform(demo[0])


def test_size_limit_errors_name_graph(model, monkeypatch):
    graphs = build_graphs(THREE_TRIPLES, build_star(30))
    monkeypatch.setattr(neural, "MAX_COMPARED_NODES", 30)
    with pytest.raises(kgstore.KgstoreError, match=r"30 nodes.*g0001 has 31"):
        model.distances(graphs)
    assert len(model.transform(graphs)) == 2
    monkeypatch.setattr(neural, "MAX_TRIPLES", 29)
    unfitted = replace(model)
    for call in (model.transform, unfitted.fit_transform):
        with pytest.raises(kgstore.KgstoreError, match=r"29 triples.*g0001 has 30"):
            call(graphs)
    assert not unfitted.fit_report
    monkeypatch.setattr(neural, "MAX_PAIRS", 3)
    with pytest.raises(kgstore.KgstoreError, match="3 distances"):
        model.distances(graphs)


@pytest.mark.parametrize("technique", TECHNIQUES)
@pytest.mark.parametrize("turtles", [[":a :p :b"], [THREE_TRIPLES, ":x :p :y, :z . :z :q 1"]])
def test_tiny_collection_reports_no_held_out_graphs(technique, turtles):
    graphs = build_graphs(*turtles)
    model = kgstore.embedder(technique, steps=2)
    assert np.isfinite(model.fit_transform(graphs)).all()
    assert "too few to hold any out" in model.fit_report["measure"]


@pytest.mark.parametrize("technique", TECHNIQUES)
def test_type_labels_ignore_names(technique):
    graphs = build_graphs(":a a :C ; :p :b", ":x a :C ; :p :y", ":x a :D ; :p :y", entity_labels="type")
    distances = kgstore.embedder(technique, steps=2).fit(graphs).distances(graphs)
    assert distances[0, 1] == 0 < distances[0, 2]


def test_early_stopping_without_improvement_warns(demo):
    with pytest.warns(kgstore.KgstoreWarning, match="simgnn.steps"):
        model = kgstore.embedder("simgnn", steps=60, patience=1, learning_rate=0, batch_size=2).fit(demo[:5])
    assert model.fit_report["steps"] == 20
    assert model.fit_report["held_out"] == model.fit_report["untrained"]


def test_empty_graphs_raise_in_fit():
    graphs = build_graphs(THREE_TRIPLES)
    with pytest.raises(kgstore.KgstoreError, match="empty"):
        kgstore.embedder("gmn").fit(graphs.filter_triples(np.zeros(3, bool)))


def test_missing_cuda_device_raises(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(kgstore.KgstoreError, match=r"device.* cuda"):
        kgstore.embedder("gmn", device="cuda").fit(build_graphs(THREE_TRIPLES))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("technique", TECHNIQUES)
def test_gpu_weights_give_equal_distances_on_cpu(technique, demo):
    model = kgstore.embedder(technique, steps=20, device="cuda").fit(demo)
    on_gpu = model.distances(demo[:4])
    assert model.set_params(device="cpu").distances(demo[:4]) == pytest.approx(on_gpu, abs=1e-6)


SUBPROCESS_SCRIPT = """
import json, sys, kgstore
models = [kgstore.embedder(name, steps=3, seed=5, device="cpu") for name in ("simgnn", "gmn")]
assert "torch" not in sys.modules
graphs = kgstore.demo_graphs()[:6]
print(json.dumps([model.fit(graphs).distances(graphs[0], graphs).tolist() for model in models]))
"""


def test_seed_determines_result_and_global_state_is_unchanged(demo):
    def get_global_state():
        generators = random.getstate(), np.random.get_state(), torch.get_rng_state().numpy()
        return pickle.dumps(generators), torch.get_num_threads()

    def compute_distances(technique, seed):
        model = kgstore.embedder(technique, steps=3, seed=seed, device="cpu").fit(demo[:6])
        return model.distances(demo[0], demo[:6]).tolist()

    environment = os.environ | {"PYTHONHASHSEED": "77", "OMP_NUM_THREADS": "3", "OMP_WAIT_POLICY": "passive"}
    process = subprocess.run(
        [sys.executable, "-c", SUBPROCESS_SCRIPT], env=environment, capture_output=True, check=True
    )
    before = get_global_state()
    local_results = [compute_distances(technique, 5) for technique in TECHNIQUES]
    assert get_global_state() == before
    assert local_results == json.loads(process.stdout)
    assert compute_distances("simgnn", 6) != local_results[0]
