import polars as pl
import pytest
import rdflib

from kgstore.errors import KgstoreError
from kgstore.io.files import get_resource_path
from kgstore.rdf import result_triples

KG = rdflib.Namespace("urn:kgstore:")
SPECIAL_CHARACTERS = 'a "b" \\ c\n> . <urn:x> <urn:y> <urn:z> .'


def test_result_triples_parse_and_use_defined_terms(tmp_path):
    graph = {"graph": ["urn:g:1"]}
    scores = {"technique": "wl", "experiment": "add", "length": 9, "measure": "mrr", "score": 0.5, "count": 2}
    result_triples.write_turtle(
        tmp_path / "results.ttl",
        result_triples.build_neighbour_triples(
            pl.DataFrame(graph | {"neighbour": "urn:g:2", "rank": 1, "distance": 1e-9}), "wl"
        ),
        result_triples.build_cluster_triples(
            pl.DataFrame(graph | {"cluster": 3, "name": None, "typical": "urn:g:2"}), "wl"
        ),
        result_triples.build_outlier_triples(
            pl.DataFrame(graph | {"score": 2.5, "reason": SPECIAL_CHARACTERS}), "wl"
        ),
        result_triples.build_prediction_triples(
            pl.DataFrame(graph | {"label": "soup", "confidence": 0.75}), "wl"
        ),
        result_triples.build_benchmark_triples(pl.DataFrame(scores | {"low": float("nan")})),
    )
    parsed = rdflib.Graph().parse(tmp_path / "results.ttl")
    assert len(set(parsed.subjects(KG.graph, rdflib.URIRef("urn:g:1")))) == 4
    assert [value.toPython() for value in parsed.objects(None, KG.distance)] == [1e-9]
    assert [str(value) for value in parsed.objects(None, KG.reason)] == [SPECIAL_CHARACTERS]
    assert not {KG.low, KG.clusterName} & set(parsed.predicates())
    used_terms = {term for triple in parsed for term in triple if term in KG}
    assert used_terms <= set(rdflib.Graph().parse(get_resource_path("ontologies", "results.ttl")).subjects())


def test_write_turtle_overwrites_only_result_files(tmp_path):
    triples = result_triples.build_outlier_triples(pl.DataFrame({"graph": ["urn:g:1"], "score": [1.0]}), "wl")
    result_triples.write_turtle(tmp_path / "results.ttl", triples)
    result_triples.write_turtle(tmp_path / "results.ttl", triples.head(1))
    assert len(rdflib.Graph().parse(tmp_path / "results.ttl")) == 1
    (tmp_path / "data.ttl").write_text("<urn:a> <urn:b> <urn:c> .\n")
    with pytest.raises(KgstoreError, match=r"data\.ttl"):
        result_triples.write_turtle(tmp_path / "data.ttl", triples)


def test_write_turtle_rejects_non_iri_graph_name(tmp_path):
    triples = result_triples.build_outlier_triples(pl.DataFrame({"graph": ["graph 1"], "score": [1.0]}), "wl")
    with pytest.raises(KgstoreError, match=r"results\.ttl"):
        result_triples.write_turtle(tmp_path / "results.ttl", triples)
