"""Deeply nested input is read or rejected; it never overflows a parser's stack."""

import json

import pytest
from sources.files.helpers import RDF_START_TAG

import kgstore
from kgstore.sources.files import streams
from kgstore.sources.files.nesting_limits import MAX_JSON_DEPTH

DEPTH = 50_000


def nest_objects(depth):
    return '{"a:b":' * depth + "1" + "}" * depth


def nest_triple_terms(opening, depth=DEPTH):
    return "<a:a> <a:b> " + opening * depth + "<a:c>" + " )>>" * depth + " .\n"


def chain_terms(length, define_term=str):
    terms = {f"t{index}": define_term(f"t{index + 1}:x/") for index in range(length)}
    return json.dumps({"@context": terms | {f"t{length}": "a:b/"}, "t0": 1})


@pytest.mark.parametrize("lenient", [False, True])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("objects.jsonld", nest_objects(DEPTH)),
        ("limit.jsonld", nest_objects(MAX_JSON_DEPTH + 1)),
        ("arrays.jsonld", "[" * DEPTH),
        ("strings.jsonld", '{"a:b": "}\\"}\\\\", "a:c":' * DEPTH + "1" + "}" * DEPTH),
        ("terms.jsonld", chain_terms(2000)),
        ("definitions.jsonld", chain_terms(2000, lambda iri: {"@id": iri, "@prefix": True})),
        ("plain.nt", nest_triple_terms("<<( <a:a> <a:b> ")),
        ("parentheses.nt", nest_triple_terms("<<( <a:(a)> <a:b#c> ")),
        ("comments.ttl", nest_triple_terms("<<( <a:a> <a:b> # )>>\n")),
    ],
    ids=lambda value: str(value)[:20],
)
def test_nesting_above_limit_raises(write_file, name, content, lenient):
    with pytest.raises(kgstore.KgstoreError, match=f"{name}.*limit"):
        kgstore.open(write_file(name, content), lenient=lenient)


def test_triple_term_depth_is_counted_across_blocks(write_file, monkeypatch):
    monkeypatch.setattr(streams, "_BLOCK_BYTES", 100)
    with pytest.raises(kgstore.KgstoreError, match="limit"):
        kgstore.open(write_file("a.ttl", nest_triple_terms("<<( <a:a> <a:b>\n", 200)))


@pytest.mark.parametrize("content", ['{"@context":' + nest_objects(DEPTH) + "}", chain_terms(2000)], ids=len)
def test_context_file_above_limit_raises(write_file, content):
    document = write_file("a.jsonld", '{"@context": "urn:context", "t0": 1}')
    with pytest.raises(kgstore.KgstoreError, match="limit"):
        kgstore.open(document, context={"urn:context": write_file("context.json", content)})


@pytest.mark.parametrize(
    ("name", "content", "triple_count"),
    [
        ("limit.jsonld", nest_objects(MAX_JSON_DEPTH), MAX_JSON_DEPTH),
        ("string.jsonld", json.dumps({"a:b": '"[{' * 2000}), 1),
        ("terms.jsonld", chain_terms(99), 1),
        ("limit.nt", nest_triple_terms("<<( <a:a> <a:b> ", 99), 1),
        ("strings.ttl", "".join(f'<a:a> <a:b> <<( <a:a> <a:b> "#{n} <<(" )>> .\n' for n in range(200)), 200),
        ("blank.ttl", "<a:a> <a:b> " + "[ <a:b> " * 2000 + "1" + "]" * 2000 + ".", 2001),
        ("lists.ttl", "<a:a> <a:b> " + "(" * 2000 + "1" + ")" * 2000 + ".", 4001),
        (
            "deep.rdf",
            RDF_START_TAG + "<Thing><p>" * 1000 + "<Thing/>" + "</p></Thing>" * 1000 + "</rdf:RDF>",
            2001,
        ),
    ],
    ids=lambda value: str(value)[:20],
)
def test_nesting_within_limit_is_read(write_file, name, content, triple_count):
    assert kgstore.open(write_file(name, content)).match().height == triple_count
