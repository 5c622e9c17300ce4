import pytest

from kgstore.rdf import scanner, sparql


def get_syntax_error(text):
    with pytest.raises(sparql.SparqlError) as caught:
        sparql.check(text, "query.rq", update=scanner.is_update(text))
    return caught.value


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("SELEC * {} LIMIT 100\n", 1),
        ("SELECT * {\n ?s ?p }\n", 2),
        ("SELECT * {\n ?s ?p ?o }\nLIMIT x", 3),
        ("DELETE { ?s ?p ?o }\n{ ?s ?p ?o }", 2),
    ],
)
def test_syntax_error_has_origin_and_line(text, line):
    error = get_syntax_error(text)
    assert error.line == line
    assert "query.rq" in str(error)


def test_undeclared_prefix_is_named_and_located():
    error = get_syntax_error("ASK {\n ?s foo:p ?o }")
    assert (error.line, error.column) == (2, 5)
    assert "foo:" in str(error)


def test_violated_rule_is_named():
    assert "unbound" in str(get_syntax_error("SELECT ?s (COUNT(?o) AS ?n) { ?s ?p ?o }"))
    assert "GROUP BY" in str(get_syntax_error("SELECT * { ?s ?p ?o } GROUP BY ?s"))
