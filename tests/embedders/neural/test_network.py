"""The batched networks against NumPy reference implementations of their formulas."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax
from support import build_graphs

import kgstore
from kgstore.embedders.neural import blocks
from kgstore.embedders.neural.inputs import GraphArrays, encode_labels
from kgstore.embedders.neural.network import initialize_weights, load_network

triples = st.tuples(st.sampled_from("abcdefg"), st.sampled_from("pq"), st.sampled_from("abcdefg"))
collections = st.lists(st.sets(triples, min_size=1, max_size=9), min_size=2, max_size=3, unique_by=frozenset)


def build_arrays(collection):
    return GraphArrays.from_graphs(
        build_graphs(*(" ".join(f":{s} :{p} :{o} ." for s, p, o in rows) for rows in collection))
    )


def take_graph(inputs, index):
    return inputs.take(np.array([index]))


def assert_matches_reference(reference_distance, model, collection):
    """Compare with random weights, and with blocks so small that every graph is tiled and padded."""
    inputs = build_arrays(collection)
    rng = np.random.default_rng(0)
    initial = initialize_weights(model.build_network, 0)
    weights = {name: value + rng.normal(0, 0.1, value.shape) for name, value in initial.items()}
    left, right = np.triu_indices(len(inputs), 1)
    with (
        pytest.MonkeyPatch.context() as patch,
        load_network(model.build_network, weights, "cpu", double_precision=True) as network,
    ):
        patch.setattr(blocks, "MAX_ROWS", 3)
        patch.setattr(blocks, "MAX_CELLS", 40)
        actual = network.compute_distances(inputs, left, right)
    pairs = zip(left, right, strict=True)
    assert actual == pytest.approx(
        [reference_distance(weights, take_graph(inputs, a), take_graph(inputs, b)) for a, b in pairs]
    )


def apply_linear(weights, name, x):
    return x @ weights[f"{name}.weight"].T + weights.get(f"{name}.bias", 0)


def compute_gmn_distance(weights, *pair):
    def update_states(graph, states, partner_states):
        messages = np.zeros((len(states), 2 * states.shape[1]))
        for s, p, o in zip(graph.source, encode_labels(graph.predicate), graph.target, strict=True):
            for direction, sender, receiver in (("along", s, o), ("against", o, s)):
                parts = {"sender": states[sender], "receiver": states[receiver], "predicate": p}
                hidden = sum(
                    apply_linear(weights, f"{direction}.{name}", part) for name, part in parts.items()
                )
                messages[receiver] += apply_linear(weights, f"{direction}.output", np.maximum(hidden, 0))
        inputs = np.hstack([messages, states - softmax(states @ partner_states.T, axis=1) @ partner_states])
        x = np.split(inputs @ weights["update.weight_ih"].T + weights["update.bias_ih"], 3, axis=1)
        h = np.split(states @ weights["update.weight_hh"].T + weights["update.bias_hh"], 3, axis=1)
        reset = expit(x[0] + h[0])
        keep = expit(x[1] + h[1])
        return keep * states + (1 - keep) * np.tanh(x[2] + reset * h[2])

    def pool_states(states):
        gates, values = np.split(apply_linear(weights, "gated", states), 2, axis=1)
        return apply_linear(weights, "readout", (expit(gates) * values).sum(axis=0))

    a, b = (apply_linear(weights, "encoder", encode_labels(graph.label)) for graph in pair)
    for _ in range(5):
        next_a = update_states(pair[0], a, b)
        b = update_states(pair[1], b, a)
        a = next_a
    return ((pool_states(a) - pool_states(b)) ** 2).sum()


def compute_simgnn_distance(weights, *pair):
    def embed_graph(graph):
        states = encode_labels(np.concatenate([graph.label, graph.predicate]))
        adjacency = np.eye(len(states))
        triple_nodes = np.arange(len(graph.label), len(states))
        adjacency[triple_nodes, graph.source] = 1
        adjacency[graph.target, triple_nodes] = 1
        adjacencies = {
            direction: links / np.sqrt(np.outer(links.sum(axis=1), links.sum(axis=1)))
            for direction, links in (("along", adjacency), ("against", adjacency.T))
        }
        for layer in range(3):
            x = np.maximum(states, 0) if layer else states
            states = sum(
                links @ apply_linear(weights, f"{direction}.{layer}.lin", x)
                + weights[f"{direction}.{layer}.bias"]
                for direction, links in adjacencies.items()
            )
        attention = expit(states @ np.tanh(apply_linear(weights, "context", states.mean(axis=0))))
        return states[: len(graph.label)], attention @ states / np.sqrt(len(states))

    def score_pair(first, second):
        nodes, x = first
        other_nodes, y = second
        counts = np.histogram(expit(nodes @ other_nodes.T), 16, (0, 1))[0]
        forms = np.array([y @ matrix @ x for matrix in np.split(weights["bilinear.weight"], 16)]) / len(x)
        slices = np.maximum(forms + apply_linear(weights, "linear", np.concatenate([x, y])), 0)
        hidden = np.maximum(
            apply_linear(weights, "dense.0", np.concatenate([slices, counts / counts.sum()])), 0
        )
        return apply_linear(weights, "dense.2", hidden)[0]

    a, b = map(embed_graph, pair)
    return abs(score_pair(a, a) + score_pair(b, b) - score_pair(a, b) - score_pair(b, a)) / 2


@given(collections)
def test_gmn_matches_reference(collection):
    assert_matches_reference(compute_gmn_distance, kgstore.embedder("gmn", width=8, node_width=6), collection)


@given(collections)
def test_simgnn_matches_reference(collection):
    assert_matches_reference(compute_simgnn_distance, kgstore.embedder("simgnn", width=6), collection)
