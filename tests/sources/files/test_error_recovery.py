"""Lenient parsing skips and repairs statements, and never invents or merges a term."""

import pyoxigraph as ox
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sources.files.helpers import RDF_START_TAG, make_lines, read_objects
from support import EX, PREFIXES

import kgstore
from kgstore import KgstoreError, KgstoreWarning
from kgstore.sources.files import streams
from kgstore.sources.files.iri_repair import escape_iri


@pytest.mark.parametrize("suffix", [".nt", ".nq", ".ttl"])
def test_lenient_reports_repair_and_skip_counts(write_file, monkeypatch, suffix):
    monkeypatch.setattr(streams, "_BLOCK_BYTES", 500)
    text = make_lines(100)
    text[41] = f"<{EX}a#b#c> <{EX}p> <{EX}a b|%zz> .\n"
    text[69] = f"<{EX}a> <{EX}p> oops .\n"
    path = write_file("dump" + suffix, "".join(text))
    with pytest.raises(KgstoreError, match=f"dump{suffix}, line 42"):
        kgstore.open(path)
    with pytest.warns(KgstoreWarning) as caught:
        triples = kgstore.open(path, lenient=True).match()
    assert triples.height == 99
    assert (f"<{EX}a#b%23c>", f"<{EX}p>", f"<{EX}a%20b%7C%25zz>") in triples.rows()
    assert "2 IRIs" in str(caught[1].message)
    assert "1 statement: line 70" in str(caught[0].message)


def test_malformed_line_preserves_adjacent_lines(write_file):
    malformed = [f"<{EX}a> <{EX}p> <{EX}cut\n", f'<{EX}a> <{EX}p> "open .\n', f'<{EX}a> <{EX}p> "no dot"\n']
    text = "".join(bad + good for bad, good in zip(malformed, make_lines(3), strict=True))
    with pytest.warns(KgstoreWarning, match="line 1, line 3, line 5"):
        assert read_objects(write_file("a.nt", text), lenient=True) == ['"0"', '"1"', '"2"']
    with pytest.raises(KgstoreError, match=r"page\.nt.*line 1, line 2"):
        kgstore.open(write_file("page.nt", "<html>\n<body>\n" + make_lines(1)[0]), lenient=True)


def test_lenient_preserves_literals(write_file, monkeypatch):
    monkeypatch.setattr(streams, "_BLOCK_BYTES", 8)
    path = write_file("a.ttl", PREFIXES + ':a :p """one\n<a b>\n<c d>""", "<e f>", <a:g h> . # it\'s <i j>')
    with pytest.warns(KgstoreWarning, match="1 IRI"):
        assert read_objects(path, lenient=True) == ['"<e f>"', '"one\\n<a b>\\n<c d>"', "<a:g%20h>"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.rdf",
            f'{RDF_START_TAG}<rdf:Description rdf:about="a:a">'
            '<p rdf:resource="a:b c"/></rdf:Description></rdf:RDF>',
        ),
        ("a.jsonld", '{"@id": "a:a", "a:p": {"@id": "a:b c"}}'),
    ],
)
def test_lenient_repairs_iris_in_xml_and_json(write_file, name, text):
    with pytest.warns(KgstoreWarning, match="1 IRI"):
        assert read_objects(write_file(name, text), lenient=True) == ["<a:b%20c>"]


@given(st.text(' |#%[]{}^`"az09/?é', max_size=12))
def test_escape_iri_is_valid_and_idempotent(tail):
    iri = escape_iri(EX + tail)
    assert ox.NamedNode(iri).value == escape_iri(iri)


@pytest.mark.parametrize(
    "malformed",
    [
        b':x :p "colour"@en_US ; :q 1 .',
        b":x :p 12kg .",
        b":x :p :AC/DC .",
        b":x :p 1 ;\n  :q [ :r oops ] ;\n  :s 2 .",
        b':x :p "open .',
        b":x :p <a:cut .",
        b":x :p <a:caf\xe9>, <a:caf\xe8> .",
        b':x :p "y"@en-subtagtoolong .',
        b':x :p "y"^^<http://www.w3.org/1999/02/22-rdf-syntax-ns#langString> .',
        b':x :p oops ; :q """An example.\n:not :a :triple .\n""" .',
        b":x :p undeclared:y .",
    ],
)
@pytest.mark.parametrize("suffix", [".ttl", ".trig"])
def test_malformed_statement_is_skipped_entirely(write_file, malformed, suffix):
    text = PREFIXES.encode() + b':a :p "a" .\n' + malformed + b'\n:b :p "b" .\n:c :p <a:c> .\n'
    with pytest.warns(KgstoreWarning, match="1 statement"):
        assert read_objects(write_file("a" + suffix, text), lenient=True) == ['"a"', '"b"', "<a:c>"]


def test_valid_statements_are_preserved_in_any_layout(write_file):
    valid = """:a :p 1 ; # one.
        # Two.
        :q "a. # b" , 'c.' ;
        :r _:shared . :b :p _:shared . # done
        PREFIX new: <a:new/>
        :b new:p '''x.
        y.''' , [ :p ( 1.5 2 ) ]
        .
    """
    selection = {"roots": [":a", ":b"], "depth": "all"}
    clean = kgstore.open(write_file("clean.ttl", PREFIXES + valid)).split(**selection)
    with pytest.warns(KgstoreWarning, match="1 statement"):
        source = kgstore.open(write_file("a.ttl", PREFIXES + ":x :p oops .\n" + valid), lenient=True)
    assert source.split(**selection).triples().rows() == clean.triples().rows()
    assert source.match()["o"].n_unique() == source.match().height - 1  # one blank node is shared


def test_skipping_preserves_graph_membership(write_file):
    text = ":g {\n:a :p oops .\n:a :p 1 .\n}\n:h { :b :p bad . }\n:i {\n:c :p 3 ; # so.\n:q 4\n}\n"
    with pytest.warns(KgstoreWarning, match="2 statements"):
        graphs = kgstore.open(write_file("a.trig", PREFIXES + text), lenient=True).split()
    assert (graphs.names, list(graphs.sizes)) == ((EX + "g", EX + "i"), [1, 2])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.ttl", PREFIXES + "@prefix : a:other .\n:a :p 1 .\n", r"a\.ttl, line 7.*declaration"),
        ("a.trig", PREFIXES + "oops {\n:a :p 1 .\n}\n", r"a\.trig, line 7.*graph"),
        ("a.rdf", f'{RDF_START_TAG}<Thing rdf:ID="1st"/></rdf:RDF>', r"a\.rdf.*lenient"),
    ],
)
def test_unrecoverable_syntax_error_raises(write_file, name, text, message):
    with pytest.raises(KgstoreError, match=message):
        kgstore.open(write_file(name, text), lenient=True)


def test_colliding_repairs_are_skipped(write_file, tmp_path):
    write_file("one.nt", "<a:s> <a:p> <a:b c> .\n<a:s> <a:p> <a:x y%7Cz> .\n<a:s> <a:p> <a:d e> .\n")
    write_file("two.ttl", "<a:t> <a:p> <a:b%20c>, <a:x%20y|z> .")
    with pytest.warns(KgstoreWarning) as caught:
        triples = kgstore.open(tmp_path, lenient=True).match()
    assert sorted(triples.select("s", "o").rows()) == [("<a:s>", "<a:d%20e>"), ("<a:t>", "<a:b%20c>")]
    assert "3 statements" in str(caught[0].message)
