from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist
from support import build_graphs

import kgstore
from kgstore.bench.similarity.distances import Distances
from kgstore.io.files import get_resource_path
from kgstore.retrieval import api
from kgstore.retrieval.graph_distances import SHORTLIST_SIZE


@dataclass(kw_only=True, eq=False)
class SizeGap(kgstore.Embedder):
    name = "size-gap"

    def _distances(self, graphs, others):
        return np.abs(graphs.sizes[:, None] - others.sizes)


def assert_nearest(table, names, matrix, k):
    np.fill_diagonal(matrix := matrix.astype(float), np.inf)
    assert table["rank"].to_list() == list(range(1, k + 1)) * len(names)
    assert table["distance"].to_numpy() == pytest.approx(np.sort(matrix)[:, :k].ravel(), abs=1e-6)
    pairs = [matrix[names.index(a), names.index(b)] for a, b in table.select("graph", "neighbour").rows()]
    assert table["distance"].to_list() == pytest.approx(pairs, abs=1e-6)


@pytest.mark.parametrize("technique", ["schema-profile", "schema-sketch", "bag", SizeGap()])
@pytest.mark.parametrize("fitted_on", [None, slice(5)])
def test_similar_ranks_by_technique_distance(demo, technique, fitted_on):
    model = kgstore.embedder(technique)
    table = kgstore.similar(demo, technique=model.fit(demo[fitted_on]) if fitted_on else model, top=3)
    assert_nearest(table, demo.names, model.distances(demo), 3)


@pytest.mark.parametrize(
    ("name", "layout"), [("v.npz", "columns"), ("v.parquet", "columns"), ("v.parquet", "list")]
)
@pytest.mark.parametrize("technique", ["schema-sketch", "bag"])
def test_vector_file_records_model_and_is_searchable(tmp_path, demo, name, layout, technique):
    model = kgstore.embedder(technique)
    embedding = kgstore.embed(demo, model)
    path = tmp_path / name
    embedding.save(path)
    embedding.save(path, layout)
    loaded = kgstore.load_vectors(path)
    assert (loaded.technique, loaded.metric, loaded.model) == (technique, embedding.metric, embedding.model)
    matrix = cdist(embedding, embedding, embedding.metric)
    assert_nearest(kgstore.similar(path), demo.names, matrix, 10)
    assert kgstore.similar(path, "r:recipe01")["distance"].to_list() == pytest.approx(sorted(matrix[0, 1:]))
    assert kgstore.similar(path, demo[7], model)["graph"][0] == demo.names[7]
    with pytest.raises(kgstore.UsageError, match="another model"):
        kgstore.similar(path, demo[7], kgstore.embedder(technique, seed=1).fit(demo))
    if layout == "list":
        assert pl.read_parquet_schema(path)["vector"] == pl.Array(pl.Float32, embedding.vectors.shape[1])


def test_vector_file_without_metric_is_rejected_and_replaceable(tmp_path, demo):
    embedding = kgstore.embed(demo, "size")
    embedding.save(tmp_path / "v.csv")
    embedding.to_frame().write_parquet(tmp_path / "v.parquet")
    for name in ("v.csv", "v.parquet"):
        with pytest.raises(kgstore.KgstoreError, match=name):
            kgstore.similar(tmp_path / name)
    embedding.save(tmp_path / "v.parquet")
    assert kgstore.load_vectors(tmp_path / "v.parquet").metric == "euclidean"


@pytest.mark.parametrize("kind", ["file", "store"])
def test_query_computes_distance_function(tmp_path, demo, kind):
    if kind == "store":
        kgstore.load(tmp_path / "store", get_resource_path("ontologies", "recipes.ttl"))
    source = kgstore.open("demo" if kind == "file" else tmp_path / "store")
    embedding = kgstore.embed(demo)
    embedding.save(tmp_path / "v.npz")
    query = f"""SELECT ?g ?d {{ ?g a <https://example.org/kitchen#Recipe>
        BIND(kg:distance(<{demo.names[0]}>, ?g) AS ?d) }} ORDER BY ?g"""
    rows = source.query(query, vectors=kgstore.load_vectors(tmp_path / "v.npz"))
    distances = rows["d"].str.extract(r'"(.*)"').cast(float)
    assert distances.to_list() == pytest.approx(cdist(embedding, embedding, "cosine")[0], abs=1e-9)
    unknown_query = (
        f'SELECT ?d {{ VALUES ?g {{ <urn:none> "text" }} BIND(kg:distance(<{demo.names[0]}>, ?g) AS ?d) }}'
    )
    assert source.query(unknown_query, vectors=embedding)["d"].to_list() == [None, None]
    with pytest.raises(kgstore.SparqlError, match="vectors"):
        source.query(query)


@pytest.fixture(scope="module")
def chains():
    """Chains of 1 to 24 triples. All sizes differ, so that distances have no ties."""
    return build_graphs(
        *(
            " ".join(f":n{index} :p{index * size % 5} :n{index + 1} ." for index in range(size))
            for size in range(1, 25)
        )
    )


@pytest.fixture(scope="module")
def simgnn(chains):
    return kgstore.embedder("simgnn", steps=3).fit(chains)


def get_neighbour_indices(table, graphs):
    return np.array([graphs.names.index(name) for name in table["neighbour"]]).reshape(len(graphs), -1)


def count_scored_pairs(monkeypatch, model):
    """Return a list that gets the pair count of each later call of the network."""
    pair_counts = []
    compute_distances = type(model).distances

    def record_call(self, graphs, others):
        pair_counts.append(len(graphs) * len(others))
        return compute_distances(self, graphs, others)

    monkeypatch.setattr(type(model), "distances", record_call)
    return pair_counts


@pytest.mark.parametrize("top", [3, SHORTLIST_SIZE + 2])
def test_similar_with_simgnn_reranks_nearest_by_vector(chains, simgnn, monkeypatch, top):
    vectors = simgnn.transform(chains)
    vector_distances = cdist(vectors, vectors, simgnn.metric)
    np.fill_diagonal(vector_distances, np.inf)
    shortlists = np.argsort(vector_distances)[:, : max(top, SHORTLIST_SIZE)]
    network_distances = simgnn.distances(chains)
    shortlist_distances = np.take_along_axis(network_distances, shortlists, 1)
    expected = np.take_along_axis(shortlists, np.argsort(shortlist_distances)[:, :top], 1)
    assert (expected != shortlists[:, :top]).any()  # the network changes the order

    pair_counts = count_scored_pairs(monkeypatch, simgnn)
    table = kgstore.similar(chains, technique=simgnn, top=top)
    assert np.array_equal(get_neighbour_indices(table, chains), expected)
    expected_distances = np.take_along_axis(network_distances, expected, 1).ravel()
    assert table["distance"].to_numpy() == pytest.approx(expected_distances, abs=1e-6)
    assert sum(pair_counts) == shortlists.size


def test_similar_with_simgnn_equals_benchmark_ranking(chains, simgnn):
    indices = np.arange(len(chains))
    is_eligible = indices[:, None] != indices
    # The benchmark reranks only a shortlist that has both correct and incorrect candidates.
    is_correct = np.broadcast_to(indices % 2 == 0, is_eligible.shape)
    [(keys, _, _)] = Distances(simgnn, chains).iter_ranking_keys(
        indices, indices, lambda block: (is_correct[block], is_eligible[block])
    )
    expected = np.argsort(np.where(is_eligible, keys, np.inf))[:, :SHORTLIST_SIZE]
    table = kgstore.similar(chains, technique=simgnn, top=SHORTLIST_SIZE)
    assert np.array_equal(get_neighbour_indices(table, chains), expected)


def test_similar_with_simgnn_and_exact_scores_every_pair(chains, simgnn, monkeypatch):
    matrix = simgnn.distances(chains)
    reranked = kgstore.similar(chains, technique=simgnn, top=SHORTLIST_SIZE)
    pair_counts = count_scored_pairs(monkeypatch, simgnn)
    table = kgstore.similar(chains, technique=simgnn, top=SHORTLIST_SIZE, exact=True)
    assert_nearest(table, chains.names, matrix, SHORTLIST_SIZE)
    assert sum(pair_counts) == len(chains) ** 2
    assert table["distance"].sum() < reranked["distance"].sum()  # the shortlists miss some neighbours


def test_simgnn_graph_limit_applies_only_with_exact(chains, simgnn, monkeypatch):
    monkeypatch.setattr(api, "MAX_TRAINED_MATRIX_GRAPHS", 20)
    with pytest.raises(kgstore.KgstoreError, match=r"got 24.*exact="):
        kgstore.similar(chains, technique=simgnn, exact=True)
    assert kgstore.similar(chains, technique=simgnn, top=1).height == 24
