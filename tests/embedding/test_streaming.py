"""`embed_into` gives the vectors of in-memory `embed`, whatever the source and the execution options."""

import sys
from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from support import EX, create_fast_embedder, to_dense

import kgstore
from kgstore.embedders import base
from kgstore.embedders.profile import sampling
from kgstore.embedding import batch_compute, batch_reader
from kgstore.embedding.vector_files import schema
from kgstore.graphs import neighbourhoods
from kgstore.io import hash_partitions

PEOPLE = {"root_class": "Person"}


def embed_and_load(source, out, *technique, **options):
    kgstore.embed_into(source, out, *technique, **options)
    return kgstore.load_vectors(out)


def assert_same_embedding(actual, expected):
    assert actual.names == expected.names
    assert actual.vectors.dtype == expected.vectors.dtype
    np.testing.assert_allclose(to_dense(actual.vectors), to_dense(expected.vectors), atol=1e-5)


def test_embed_into_equals_embed_for_all_sources_and_batch_sizes(sources, tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "MAX_GRAPHS", 20)
    monkeypatch.setattr("kgstore.embedders.batches.MIN_SAMPLE_GRAPHS", 2)
    monkeypatch.setattr(hash_partitions, "PARTITION_ROWS", 100)
    locations = sources()
    expected = kgstore.embed(locations["file"], **PEOPLE)
    for kind, batch_size, jobs in [("file", 1, 0), ("store", 7, 2), ("store", None, 1), ("endpoint", 11, 2)]:
        actual = embed_and_load(
            locations[kind], tmp_path / "v.npz", batch_size=batch_size, jobs=jobs, **PEOPLE
        )
        assert_same_embedding(actual, expected)
        assert actual.model == expected.model
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data.trig", "store", "v.npz"]


@pytest.mark.parametrize(
    "name", ["schema-sketch", "wl", "triples", "dgk", "graph2vec", "ge-fsg", "random", "size"]
)
def test_embed_into_equals_embed_for_each_technique(store, tmp_path, name):
    expected = kgstore.embed(store, create_fast_embedder(name), **PEOPLE)
    actual = embed_and_load(store, tmp_path / "v.npz", create_fast_embedder(name), batch_size=8, **PEOPLE)
    assert_same_embedding(actual, expected)
    assert actual.model == expected.model
    assert sparse.issparse(actual.vectors) == sparse.issparse(expected.vectors)


VERSIONS = """
:v1 { :A owl:equivalentClass :B . :x a :A ; :p [ :q 1 ] } :v2 { :x a :A . :y a :B }
:v3 { :A rdfs:subClassOf :C . :y a :B ; :p :x } :v4 { :A owl:equivalentClass :B . :z a :B ; :p [ :q 2 ] }
"""
BLANK_ROOTS = "".join(f"[] a :Person ; :age {age} ; :town :t{age % 2} ." for age in range(5))
QUERY = f"SELECT ?graph ?s ?p ?o {{ ?s <{EX}town> ?graph ; ?p ?o FILTER(!isBlank(?o)) }}"


@pytest.mark.parametrize(
    ("trig", "selection"),
    [
        (VERSIONS, {}),
        (BLANK_ROOTS, PEOPLE),
        (None, {"graph_query": QUERY}),
        (None, {"roots": [EX + "p07", EX + "p01", EX + "t1"], "incoming": True, "exclude": [EX + "age"]}),
    ],
    ids=["versions", "blank roots", "query", "listed roots"],
)
def test_embed_into_and_stats_support_each_selection(sources, people, tmp_path, trig, selection):
    locations = sources(trig or people)
    expected = kgstore.embed(locations["file"], **selection)
    stats = kgstore.open(locations["file"]).split(**selection).stats()
    for source in locations.values():
        assert_same_embedding(embed_and_load(source, tmp_path / "v.npz", batch_size=2, **selection), expected)
        assert kgstore.stats(source, batch_size=2, **selection).items() >= stats.items()


def test_store_accepts_plain_names_as_roots(tmp_path):
    (tmp_path / "links.tsv").write_text("ann\tknows\tbo b\nbo b\tknows\tcy\n")
    kgstore.load(tmp_path / "store", tmp_path / "links.tsv")
    actual = embed_and_load(tmp_path / "store", tmp_path / "v.npz", roots=["bo b", "ann"])
    assert_same_embedding(actual, kgstore.embed(tmp_path / "links.tsv", roots=["bo b", "ann"]))
    with pytest.raises(kgstore.KgstoreError, match="dee"):
        kgstore.stats(tmp_path / "store", roots=["dee"])


def test_embed_into_reads_persisted_split(store, tmp_path):
    graphs = kgstore.split_into(store, tmp_path / "split", **PEOPLE)
    assert_same_embedding(
        embed_and_load(tmp_path / "split", tmp_path / "v.npz", batch_size=7), kgstore.embed(graphs)
    )


@pytest.mark.parametrize(
    ("name", "layout"), [("v.csv", "columns"), ("v.parquet", "columns"), ("v.parquet", "list")]
)
def test_chunked_table_equals_embedding_save(store, tmp_path, monkeypatch, name, layout):
    monkeypatch.setattr(schema, "CHUNK_ELEMENTS", 16 * 7)
    model = kgstore.embedder("schema-sketch", width=16)
    kgstore.embed(store, model, **PEOPLE).save(tmp_path / f"saved-{name}", layout)
    kgstore.embed_into(store, tmp_path / name, model, layout=layout, batch_size=4, **PEOPLE)
    read = pl.read_csv if name.endswith("csv") else pl.read_parquet
    assert read(tmp_path / name).equals(read(tmp_path / f"saved-{name}"))


def test_oversized_batch_is_halved_below_total_triple_limit(store, tmp_path, monkeypatch):
    expected = kgstore.embed(store, "schema-sketch", **PEOPLE)
    monkeypatch.setattr(neighbourhoods, "MAX_TOTAL_TRIPLES", 100)
    with pytest.raises(kgstore.KgstoreError, match="limit of 100 triples"):
        kgstore.embed(store, "schema-sketch", **PEOPLE)
    assert_same_embedding(embed_and_load(store, tmp_path / "v.npz", "schema-sketch", **PEOPLE), expected)
    assert kgstore.stats(store, **PEOPLE)["triples"] > 300


@dataclass(kw_only=True, eq=False)
class Centred(kgstore.Embedder):
    """A plug-in with `_fit` that does not declare `runs_in_threads`."""

    name = "centred"

    def _fit(self, graphs):
        self.names_ = list(graphs.names)

    def _transform(self, graphs):
        return np.array(
            [[size, name in self.names_] for name, size in zip(graphs.names, graphs.sizes, strict=True)]
        )


def test_training_sample_depends_on_seed_and_not_on_batch_size(store, tmp_path, monkeypatch):
    monkeypatch.setattr(base, "MAX_TRAINING_GRAPHS", 10)
    monkeypatch.setattr("kgstore.embedders.batches.MIN_SAMPLE_GRAPHS", 2)
    monkeypatch.setattr(batch_reader, "FIRST_BATCH_GRAPHS", 3)
    first, second, reseeded = (
        kgstore.embed_into(store, tmp_path / "v.npz", Centred(seed=seed), batch_size=size, **PEOPLE).model
        for seed, size in [(0, None), (0, 4), (1, 4)]
    )
    assert first.fit_report == {"graphs_sampled": 10}
    assert first.names_ == second.names_ != reseeded.names_


def test_child_processes_and_dask_cluster_give_same_vectors(store, tmp_path, monkeypatch):
    import cloudpickle
    from distributed import LocalCluster

    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    monkeypatch.setattr(batch_compute, "MIN_GRAPHS_FOR_PROCESSES", 0)
    actual = embed_and_load(store, tmp_path / "v.npz", Centred(), jobs=2, batch_size=16, **PEOPLE)
    assert_same_embedding(actual, kgstore.embed(store, Centred(), **PEOPLE))
    settings = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=1, threads_per_worker=1, **settings) as cluster:
        actual = embed_and_load(
            store, tmp_path / "v.npz", scheduler=cluster.scheduler_address, batch_size=8, **PEOPLE
        )
    assert_same_embedding(actual, kgstore.embed(store, **PEOPLE))


def test_stats_count_shared_blank_nodes_across_batches(sources, monkeypatch):
    monkeypatch.setattr(hash_partitions, "PARTITION_ROWS", 100)
    locations = sources()
    source = kgstore.open(locations["file"])
    graphs = source.split(**PEOPLE)
    expected = graphs.stats() | {"triples_in_no_graph": source.triples_in_no_graph(graphs)}
    for location in locations.values():
        assert kgstore.stats(location, batch_size=8, **PEOPLE) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [({"jobs": -1}, "jobs"), ({"batch_size": 0}, "batch_size"), ({"root_class": "Nobody"}, "Nobody")],
)
def test_invalid_option_leaves_no_files(store, tmp_path, options, message):
    with pytest.raises(kgstore.KgstoreError, match=message):
        kgstore.embed_into(store, tmp_path / "v.npz", **PEOPLE | options)
    assert [path.name for path in tmp_path.iterdir()] == ["store"]
