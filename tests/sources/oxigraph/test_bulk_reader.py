"""Bulk reads by query return the same rows as per-term lookups."""

import polars as pl
import pyoxigraph as ox
import pytest

import kgstore
from kgstore.rdf import ntriples
from kgstore.sources.oxigraph import backend, bulk_reader
from kgstore.sources.source import get_backend

ALL_TERM_KINDS = r"""
@prefix : <http://example.org/> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
:a :p 1, -1.50, 1e30, "NaN"^^xsd:double, true, "abc"^^xsd:integer, "", "null", "# no", "é😀"@fr, "x"@ar--rtl,
    "\"quoted\"\t\n\r\\ \b\f\u0000\u0001\u007F\u0085\u2028\uFFFE", _:x, :b, :é,
    <<( :a :p 2 )>>, <<( _:x :p <<( :b :p "tab\t" )>> )>> .
_:x :p :a . :b a :B, [] . :é :p :b .
:g { :a :p 1, 3 . :b :q :a } :h { :a :p 3 . _:x :q 4 } _:i { :a :p 3 }
"""
NODES = [f"<http://example.org/{name}>" for name in ("a", "b", "é", "absent")]


@pytest.fixture(params=["memory", "disk"])
def source(request, tmp_path, monkeypatch):
    monkeypatch.setattr(backend, "MIN_TERMS_FOR_QUERY", 1)
    store = ox.Store(None if request.param == "memory" else str(tmp_path / "store"))
    store.extend(ox.parse(ALL_TERM_KINDS, ox.RdfFormat.TRIG))
    if request.param == "memory":
        return kgstore.open(store)
    del store
    return kgstore.open(tmp_path / "store")


@pytest.mark.parametrize("scanned_per_lookup", [0, 1000])
@pytest.mark.parametrize(("keyword", "column"), [("subjects", "s"), ("objects", "o")])
def test_bulk_read_returns_ntriples_syntax(source, monkeypatch, scanned_per_lookup, keyword, column):
    monkeypatch.setattr(bulk_reader, "TRIPLES_SCANNED_PER_LOOKUP", scanned_per_lookup)
    nodes = [*NODES, "_:x"]
    expected = ntriples.from_quads(get_backend(source).store).filter(pl.col(column).is_in(nodes)).drop("g")
    monkeypatch.setattr(bulk_reader, "FREQUENT_PREDICATE_COUNT", 1)
    for _ in range(2):  # in the second read, the most frequent predicate is returned as an index
        assert set(source.match(**{keyword: nodes}).rows()) == set(expected.rows())


def test_bulk_read_returns_graph_names(source):
    expected = ntriples.from_quads(get_backend(source).store).drop_nulls("g")
    for _ in range(2):
        assert sorted(source.quads(source.named_graphs()).rows()) == sorted(expected.rows())


def test_triple_of_several_graphs_counts_once(source):
    expected = ntriples.from_quads(get_backend(source).store).drop("g").unique()["p"].value_counts()
    assert source.predicate_counts() == {term[1:-1]: count for term, count in expected.rows()}


@pytest.mark.parametrize("term", ["<urn:a>) } #>", "<http://example.org/%zz>"])
def test_bulk_read_rejects_invalid_iri(source, term):
    with pytest.raises(kgstore.KgstoreError, match="valid IRI"):
        source.match(subjects=[*NODES, term])
