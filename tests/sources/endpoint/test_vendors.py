"""Mocked behaviour of servers that cannot be installed: Blazegraph, Wikidata, QLever and RDF4J."""

import base64
import json
import re
from urllib.parse import urlsplit

import pyoxigraph as ox
import pytest
from sources.samples import assert_same_graphs
from support import EX, create_store

import kgstore
from kgstore import KgstoreError

THINGS = "".join(f":r{index} a :Thing ; :p {index} . " for index in range(16))


def split_things(source):
    return kgstore.open(source).split(root_class="Thing")


def build_blazegraph_error(query, exception):
    frames = "\n\tat com.bigdata.rdf.sail.webapp.QueryServlet.doPost(QueryServlet.java:269)" * 40
    wrapper = f"java.util.concurrent.ExecutionException: {exception}"
    return f"SPARQL-QUERY: queryStr={query}\n{wrapper}{frames}\nCaused by: {exception}{frames}".encode()


@pytest.mark.parametrize(("suffix", "expected"), [("", ["false"]), ("?includeInferred=true", None)])
def test_blazegraph_inference_is_disabled_unless_url_sets_it(serve, suffix, expected):
    mock = serve(THINGS)
    split_things(mock.url + suffix)
    assert all(request.form.get("includeInferred") == expected for request in mock.requests)


def test_blazegraph_error_reports_root_cause_instead_of_query(serve):
    def reject(request):
        exception = "org.openrdf.query.MalformedQueryException: Unknown function urn:f"
        is_user_query = "timeout" in request.query
        return is_user_query and request.reply(
            500, build_blazegraph_error(request.query, exception), "text/plain"
        )

    mock = serve(THINGS, fault=reject)
    with pytest.raises(KgstoreError, match="MalformedQueryException: Unknown function") as caught:
        kgstore.open(mock.url).query(f"SELECT * {{ ?s ?p '{'timeout ' * 200}' }}")
    assert "time limit" not in str(caught.value) and "QueryServlet" not in str(caught.value)


@pytest.mark.parametrize("status", [200, 500])
@pytest.mark.parametrize("max_roots", [0, 3])
def test_query_timeout_halves_batch(serve, status, max_roots):
    timeouts = []

    def time_out(request):
        if len(re.findall(r"/r\d+>", request.query)) <= max_roots:
            return False
        timeouts.append(request)
        body = build_blazegraph_error(request.query, "java.util.concurrent.TimeoutException")
        return request.reply(status, b'{"head": {"vars": [' + body if status == 200 else body)

    mock = serve(THINGS, fault=time_out)
    if max_roots:
        assert_same_graphs(split_things(mock.url), split_things(create_store(THINGS)))
    else:
        with pytest.raises(KgstoreError, match="TimeoutException"):
            split_things(mock.url)
    assert len(timeouts) <= 5  # 16, 8, 4, 2, 1: a size that timed out is not tried again


def test_contact_variable_extends_user_agent(serve, monkeypatch):
    def require_contact(request):
        body = b"<style>p { color: red }</style><p>Please respect our User-Agent policy.</p>"
        return "@" not in request.headers["User-Agent"] and request.reply(403, body, "text/html")

    mock = serve(THINGS, fault=require_contact)
    with pytest.raises(KgstoreError, match=r"User-Agent policy.*KGSTORE_CONTACT") as caught:
        split_things(mock.url)
    assert "KGSTORE_PASSWORD" not in str(caught.value) and "color" not in str(caught.value)
    monkeypatch.setenv("KGSTORE_CONTACT", "Zoë\r\nzoe@example.org")
    assert len(split_things(mock.url)) == 16
    assert "(Zo%C3%AB zoe@example.org)" in mock.requests[-1].headers["User-Agent"]


def test_qlever_gets_url_parameters_in_form(serve):
    def reject_url_parameters(request):
        reason = b"URL-encoded POST requests must not contain query parameters in the URL."
        return urlsplit(request.path).query and request.reply(400, reason, "text/plain")

    mock = serve(THINGS, fault=reject_url_parameters)
    assert len(split_things(mock.url + "?access-token=a%2Bb&timeout=30s")) == 16
    for request in mock.requests[1:]:
        assert request.path == "/sparql"
        assert (request.form["access-token"], request.form["timeout"]) == (["a+b"], ["30s"])


def test_gateway_keeps_url_parameters_after_unrelated_refusal(serve):
    def require_key_and_reject_graph(request):
        if not request.path.endswith("?key=abcd"):
            return request.reply(401)
        return "GRAPH" in request.query and request.reply(400, b"no quads")

    assert len(split_things(serve(THINGS, fault=require_key_and_reject_graph).url + "?key=abcd")) == 16


def encode_rdf4j_triple(text):
    return "urn:rdf4j:triple:" + base64.urlsafe_b64encode(text.encode()).decode()


def reply_as_rdf4j(request):
    def serialize(term):
        if term["type"] == "triple":
            return "<<" + " ".join(map(serialize, term["value"].values())) + ">>"
        if term["type"] == "literal":
            datatype = ox.NamedNode(term["datatype"]) if "datatype" in term else None
            return str(ox.Literal(term["value"], datatype=datatype, language=term.get("xml:lang")))
        return f"<{term['value']}>" if term["type"] == "uri" else "_:" + term["value"]

    document = json.loads(request.mock.execute_query(request.query)[0])
    for term in (term for row in document["results"]["bindings"] for term in row.values()):
        if term["type"] == "triple":
            term |= {"type": "uri", "value": encode_rdf4j_triple(serialize(term))}
    return request.reply(200, json.dumps(document).encode())


def test_rdf4j_triple_terms_are_decoded(serve):
    trig = r""":a a :Thing ; :has _:x ;
        :says <<( :b :p "é >> \" <<"@de )>>, <<( _:x :p <<( :c :q 1.5 )>> )>> ;
        :seeAlso <urn:rdf4j:triple:AAAA> ."""
    assert_same_graphs(split_things(serve(trig, fault=reply_as_rdf4j).url), split_things(create_store(trig)))


def test_rdf4j_triple_subject_becomes_blank_reifier(serve):
    def encode_subject(request):
        iri = encode_rdf4j_triple(f"<<<{EX}a> <{EX}p> <{EX}b>>>")
        body = request.mock.execute_query(request.query)[0]
        return request.reply(
            200, re.sub(rb'"bnode", "value": "\w+"', f'"uri", "value": "{iri}"'.encode(), body)
        )

    mock = serve(":g { :a :p :b . [] :since 2020 . }", fault=encode_subject)
    expected = kgstore.open(create_store(":g { :a :p :b {| :since 2020 |} . }")).split()
    assert_same_graphs(kgstore.open(mock.url).split(), expected)
