import time

import pyoxigraph as ox
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgstore.rdf import scanner, sparql, templates


def tokenize_to_pairs(text):
    return [(token.kind, token.text) for token in scanner.tokenize(text)]


def test_tokenize_detects_each_kind():
    text = """ASK { ?s graph:a.b\\'c '''it's }'''@en-GB, 1.5e3. _:b1 <urn:x#y> :. } # DROP\rLIMIT"""
    assert tokenize_to_pairs(text) == [
        ("word", "ASK"),
        ("symbol", "{"),
        ("variable", "?s"),
        ("name", "graph:a.b\\'c"),
        ("string", "'''it's }'''"),
        ("language", "@en-GB"),
        ("symbol", ","),
        ("number", "1.5e3"),
        ("symbol", "."),
        ("blank", "_:b1"),
        ("iri", "<urn:x#y>"),
        ("name", ":"),
        ("symbol", "."),
        ("symbol", "}"),
        ("word", "LIMIT"),
    ]


@given(st.text("\"'\\#<>{}(): \nSERVICEx"), st.sampled_from(['"', "'", '"""', "'''"]))
def test_string_with_any_content_is_one_token(value, quote):
    escaped = value.replace("\\", "\\\\").replace(quote[0], "\\" + quote[0])
    literal = quote + (escaped if len(quote) == 3 else escaped.replace("\n", "\\n")) + quote
    query = f"SELECT ({literal} AS ?x) {{}}"
    assert next(ox.Store().query(query))["x"].value == value
    assert [text for _, text in tokenize_to_pairs(query)] == [
        "SELECT",
        "(",
        literal,
        "AS",
        "?x",
        ")",
        "{",
        "}",
    ]


def test_commented_out_prefix_is_undeclared():
    text = "# PREFIX a: <urn:old:>\nPREFIX b: <urn:b:> ASK { a:x b:y 'c:z', <d:z>, _:e }"
    assert scanner.find_undeclared_prefixes(text) == ["a"]


def test_nesting_ignores_strings_and_comments():
    sparql.check('ASK { ?s ?p """\n' + "({[" * 200 + '\n""" } # ' + "(" * 200, "Q", update=False)
    for deep in ("(" * 200 + "1" + ")" * 200, "1<" + "(" * 200 + "1>0" + ")" * 200, "<< " * 200):
        with pytest.raises(sparql.SparqlError, match=r"brackets.*100"):
            sparql.check(f"ASK {{ FILTER({deep}) }}", "Q", update=False)


@pytest.mark.parametrize("piece", ["a.", "a-", "<", "<a", '"', '"""\\', "'a", ":.", ".", "1.", "_:.", "\\"])
def test_tokenize_time_is_linear(piece):
    start = time.process_time()
    scanner.measure_nesting("x:" + piece * 100_000)
    scanner.measure_nesting(piece * 100_000)
    assert time.process_time() - start < 5  # quadratic time would take minutes


def test_fill_values_accepts_any_whitespace(monkeypatch):
    text = "SELECT * { values(?a ?b){(1 '}')} FILTER(?a != 'VALUES (?x) { }')\nVALUES\n(?c)\n{\n} }"
    monkeypatch.setattr(templates, "read_query", lambda name: text)
    rows = ox.Store().query(templates.fill_values("spacing.rq", ["'x' 2"], ["3", "4"]))
    assert sorted([term.value for term in row] for row in rows) == [["x", "2", "3"], ["x", "2", "4"]]
