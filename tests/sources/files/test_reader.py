"""Reading files: formats, compression, encodings, invalid input and limits."""

import bz2
import codecs
import gzip
import json
import lzma
import random
from compression import zstd

import pyoxigraph as ox
import pytest
from sources.files.helpers import RDF_START_TAG, make_lines, read_objects
from sources.samples import EDGE_CASES, assert_same_graphs, write_turtle
from support import EX, PREFIXES

import kgstore
from kgstore import KgstoreError, KgstoreWarning
from kgstore.rdf import ntriples
from kgstore.sources.files import base_iris, formats, parser, streams

COMPRESSORS = {
    "": bytes,
    ".gz": gzip.compress,
    ".BZ2": bz2.compress,
    ".xz": lzma.compress,
    ".zst": zstd.compress,
}


@pytest.mark.parametrize("lenient", [False, True])
@pytest.mark.parametrize(("index", "suffix"), list(enumerate(formats.FORMATS)))
def test_compressed_format_with_bom_and_crlf(write_file, tmp_path, monkeypatch, index, suffix, lenient):
    monkeypatch.setattr(parser, "CHUNK_ROWS", 7)
    monkeypatch.setattr(streams, "_BLOCK_BYTES", 100)
    selection = {"root_class": "Thing", "depth": "all", "incoming": True}
    clean = kgstore.open(write_turtle(tmp_path / "clean.ttl", EDGE_CASES)).split(**selection)
    data = ox.serialize(ox.parse(PREFIXES + EDGE_CASES, ox.RdfFormat.TURTLE), format=formats.FORMATS[suffix])
    compression_suffix, compress = list(COMPRESSORS.items())[(index + lenient) % 5]
    path = write_file(
        f"My data.v2{suffix.upper()}{compression_suffix}",
        compress(codecs.BOM_UTF8 + data.replace(b"\n", b"\r\n")),
    )
    assert_same_graphs(kgstore.open(path, lenient=lenient).split(**selection), clean)


ENTITY_BOMB = '<!ENTITY a0 "ha">' + "".join(f'<!ENTITY a{n + 1} "{f"&a{n};" * 10}">' for n in range(12))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.ttl", PREFIXES + ":a :b :c .\n:a :b .", "line 8: syntax error"),
        ("a.nt", "".join(make_lines(3)).encode() + b'<a:a> <a:b> "caf\xe9" .', "line 4"),
        ("a.nt", "".join(make_lines(3)).encode("utf-16"), "not UTF-8"),
        ("a.jsonld", '{"a:b": 1}'.encode("utf-16"), "not UTF-8"),
        ("a.rdf", f'{RDF_START_TAG}\n<Thing rdf:about="a"/>\n', "line [23].*not well-formed"),
        (
            "a.rdf",
            f'<?xml version="1.0"?>\n{RDF_START_TAG}\n\n<Thing rdf:about="a b"/>\n</rdf:RDF>',
            "line 4.*lenient=True",
        ),
        (
            "a.rdf",
            f"<!DOCTYPE r [{ENTITY_BOMB}]>{RDF_START_TAG}<Thing><p>&a12;</p></Thing></rdf:RDF>",
            "entities.*limit",
        ),
        ("a.rdf", b"<a>caf\xe9</a>", "encoding"),
        ("a.owl", PREFIXES + ":a :b :c .", r"Turtle; .*\.ttl"),
        ("a.owl", '<Ontology xmlns="http://www.w3.org/2002/07/owl#"/>', "OWL/XML"),
        ("a.jsonld", '{"@id": "a:a",\n"a:b": 1,\n}', "line [23]: syntax error"),
        ("a.jsonld", '{"@id": "a:a b", "a:b": 1}', "not a valid IRI"),
        ("a.jsonld", '{"a:b":' * 50_000 + "1" + "}" * 50_000, "limit"),
        ("a.ttl", "<a:a> <a:b> " + "<<( <a:a> <a:b> " * 50_000, "limit"),
        ("a.nt.gz", gzip.compress("".join(make_lines(99)).encode(), mtime=0)[:-20], "Cannot read"),
        ("a.jsonld", '{"@id": "a:a", "a:b": {"@value": "x", "@language": "de."}}', "syntax error"),
        ("a.nt.zst", zstd.compress("".join(make_lines(99)).encode())[:-3], "Cannot read"),
        ("a.zip", b"PK", "Cannot read"),
        ("a.owl", "Ontology(<a:o> Declaration(Class(<a:c>)))", "Turtle"),
        ("a.owl", b"", "Turtle"),
        ("a.rdf", '<?xml version="1.0" encoding="klingon"?><a/>', "klingon"),
        ("a.rdf", RDF_START_TAG + "<Thing><p>" * 5000, "depth"),
        ("a.json", '{"name": "x"}', "no triples.*Turtle"),
        ("a.ttl", PREFIXES + ":a :b :c\U000e01ef .", "not a valid IRI"),
        ("a.nt.xz", b"plain", "Cannot read"),
        ("a.ttl", PREFIXES, "no triples"),
        ("a.dat", "a,b", "format"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_invalid_file_reports_path_and_cause(write_file, name, content, message):
    with pytest.raises(KgstoreError, match=message) as caught:
        kgstore.open(write_file(name, content))
    assert name in str(caught.value)


def test_unmapped_json_ld_keys_are_reported(write_file):
    with pytest.warns(KgstoreWarning, match="1 statement.*remark"):
        assert read_objects(write_file("a.jsonld", '{"@id": "a:a", "a:p": "kept", "remark": "x"}')) == [
            '"kept"'
        ]


def test_multi_frame_zstd_is_read(write_file):
    frames = b"".join(zstd.compress(line.encode()) for line in make_lines(3))
    assert read_objects(write_file("a.nt.zst", frames)) == ['"0"', '"1"', '"2"']


def test_parser_panic_raises_kgstore_error(write_file, monkeypatch):
    def raise_panic(*_, **__):
        raise type("PanicException", (BaseException,), {})("index out of bounds")

    monkeypatch.setattr(ox, "parse", raise_panic)
    with pytest.raises(KgstoreError, match=r"a\.nt: index out of bounds"):
        kgstore.open(write_file("a.nt", make_lines(1)[0]))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", [".ttl", ".nq", ".trig", ".n3", ".rdf", ".jsonld"])
def test_corrupted_file_yields_valid_rdf_or_raises(write_file, suffix):
    quads = ox.parse(PREFIXES + EDGE_CASES, ox.RdfFormat.TURTLE)
    data = ox.serialize(quads, format=formats.FORMATS[suffix])
    rng = random.Random(0)
    error_count = 0
    for trial in range(20):
        offset = rng.randrange(len(data))
        corrupted = (
            data[:offset] + bytes([rng.choice(b'<>"\\ &{}@#\xe9\n')]) + data[offset + rng.randrange(3) :]
        )
        try:
            triples = kgstore.open(write_file("a" + suffix, corrupted), lenient=bool(trial % 2)).match()
        except KgstoreError:
            error_count += 1
        else:
            assert len(list(ntriples.to_quads(triples))) == triples.height
    assert error_count


def test_size_limits(write_file, monkeypatch):
    monkeypatch.setattr(streams, "_BLOCK_BYTES", 1000)
    with pytest.raises(KgstoreError, match="limit of 500"):
        kgstore.open(write_file("a.nt.bz2", bz2.compress(b"\n" * 10**6)))
    monkeypatch.setattr(streams, "MAX_BYTES", 2000)
    for path in (
        write_file("a.nt", "".join(make_lines(99))),
        write_file("a.nt.gz", gzip.compress("".join(make_lines(99)).encode())),
    ):
        with pytest.raises(KgstoreError, match="size limit"):
            kgstore.open(path)


def test_reading_sends_no_requests(write_file, serve):
    mock = serve()
    with pytest.raises(KgstoreError, match="remote @context"):
        kgstore.open(write_file("a.jsonld", json.dumps({"@context": mock.url, "@id": "a:a"})))
    doctype = f'<!DOCTYPE r SYSTEM "{mock.url}" [<!ENTITY e SYSTEM "{mock.url}">]>'
    with pytest.raises(KgstoreError, match="syntax error"):
        kgstore.open(
            write_file(
                "a.rdf", f'{doctype}{RDF_START_TAG}<Thing rdf:about="a:a"><p>&e;</p></Thing></rdf:RDF>'
            )
        )
    source = kgstore.open(write_file("a.ttl", PREFIXES + f":a a :Thing ; owl:imports <{mock.url}> ."))
    source.split(root_class="Thing")
    with pytest.raises(KgstoreError, match="SERVICE"):
        source.query(f"SELECT * {{ SERVICE <{mock.url}> {{ ?s ?p ?o }} }}")
    assert not mock.requests


def test_base_option_and_relative_iri_warning(write_file, recwarn):
    path = write_file("a.ttl", "<#a> <#b> <#c> .")
    assert read_objects(path, base=EX + "doc") == [f"<{EX}doc#c>"]
    assert read_objects(write_file("b.nt", make_lines(1)[0])) and not recwarn
    with pytest.warns(KgstoreWarning, match=base_iris.DEFAULT_BASE):
        assert read_objects(path) == [f"<{base_iris.DEFAULT_BASE}#c>"]
    with pytest.raises(kgstore.UsageError, match=r"base.*doc"):
        kgstore.open(path, base="doc")


def test_source_graphs_restrict_file(write_file):
    path = write_file("a.trig", PREFIXES + ":old { :a a :Thing ; :p 1 } :new { :a a :Thing ; :p 2 }")
    source = kgstore.open(path, source_graphs=[":new"])
    assert len(source.split(root_class="Thing").s) == source.query("SELECT * { ?s ?p ?o }").height == 2
    with pytest.raises(kgstore.UsageError, match=r"neww.*\bnew\b"):
        kgstore.open(path, source_graphs=["neww"])
