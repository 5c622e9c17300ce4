"""Handling of server faults, simulated by a mock endpoint."""

import gzip
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sources.mock_endpoint import MockEndpoint
from sources.samples import EDGE_CASES, SELECTIONS, assert_same_graphs
from support import EX, cli, create_store

import kgstore
from kgstore import KgstoreError, UsageError
from kgstore.sources.endpoint import batch_fetch, paging
from kgstore.sources.source import get_backend

STAR = ":a a :Thing ; :p " + ", ".join(map(str, range(249))) + " ."
SECRET = "hunter2-secret"


def split_things(mock, **options):
    return kgstore.open(mock.url, **options).split(root_class="Thing")


def split_locally(trig, **selection):
    return kgstore.open(create_store(trig)).split(**selection)


@pytest.mark.parametrize("selection", SELECTIONS, ids=str)
@pytest.mark.parametrize("options", [{"relabel": True}, {"cap": 3}, {"xml": True}], ids=str)
def test_split_equals_local_split(serve, monkeypatch, options, selection):
    monkeypatch.setattr(batch_fetch, "BATCH_SIZE", 2)
    actual = kgstore.open(serve(EDGE_CASES, **options).url).split(**selection)
    assert_same_graphs(actual, split_locally(EDGE_CASES, **selection))


NODES = st.sampled_from([":a", ":b", ":c", ":d", "_:w", "_:x", "_:y", "_:z"])


@given(st.lists(st.tuples(NODES, NODES), max_size=12), st.sampled_from([1, 2, 3, 4, 5, "all"]), st.booleans())
def test_random_blank_node_graphs_equal_local_split(edges, depth, incoming):
    trig = ":a a :Thing . :g { " + "".join(f"{s} :p {o} . " for s, o in edges) + "}"
    selection = {"root_class": "Thing", "depth": depth, "incoming": incoming}
    mock = MockEndpoint(create_store(trig), relabel=True)
    try:
        assert_same_graphs(kgstore.open(mock.url).split(**selection), split_locally(trig, **selection))
    finally:
        mock.stop()


def test_row_cap_is_paged(serve):
    assert len(split_things(serve(STAR, cap=100)).s) == 250


def test_server_ignoring_offset_raises(serve):
    def reply_with_first_page(request):
        return request.reply(200, *request.mock.execute_query(request.query.partition("OFFSET")[0]))

    with pytest.raises(KgstoreError, match="250 rows"):
        split_things(serve(STAR, cap=100, fault=reply_with_first_page))


def test_blank_nodes_relabelled_across_pages_raise(serve):
    trig = ":a a :Thing ; :p " + ", ".join(f"[ :q {n} ]" for n in range(20)) + " ."
    with pytest.raises(KgstoreError, match="blank nodes"):
        split_things(serve(trig, cap=10, relabel=True))


def test_split_fetches_only_selected_triples(serve):
    trig = """:a a :Thing ; :topic :cats ; :noise :unwanted ; :has [ :to :b ] .
        :b :to :c . :c :p :unwanted .
        :cats skos:broader :pets . :animals skos:narrower :pets ; owl:sameAs :fauna .
        :unwanted skos:broader :pets ; owl:sameAs :other ; :has [ :p 1 ] ."""
    mock = serve(trig)
    hierarchy = kgstore.open(mock.url).split(root_class="Thing", exclude=[EX + "noise"]).hierarchy
    assert hierarchy.ancestors(EX + "cats") == [EX + "pets", EX + "animals"]
    assert EX + "fauna" in hierarchy.equivalents(EX + "animals")
    pulled = [
        body for query, body in zip(mock.queries, mock.bodies, strict=True) if not query.endswith("LIMIT 1")
    ]
    assert b"unwanted" not in b"".join(pulled)


def test_root_class_includes_subclasses_through_same_as(serve):
    trig = ":Same owl:sameAs :Thing . :Sub rdfs:subClassOf :Same . :a a :Thing . :b a :Sub ."
    assert_same_graphs(split_things(serve(trig)), split_locally(trig, root_class="Thing"))


def test_server_without_graph_support_is_read(serve):
    mock = serve(STAR, fault=lambda request: "GRAPH" in request.query and request.reply(400, b"no quads"))
    assert len(split_things(mock).s) == 250


def test_invalid_roots_and_source_graphs_are_reported(serve):
    mock = serve(EDGE_CASES)
    with pytest.raises(KgstoreError, match="misspelt"):
        kgstore.open(mock.url).split(roots=[EX + "a", EX + "misspelt", EX + "b"])
    with pytest.raises(UsageError, match="urn:absent"):
        kgstore.open(mock.url, source_graphs=["urn:absent"])
    with pytest.raises(KgstoreError, match="IRI"):
        kgstore.open(mock.url, source_graphs=["urn:a> } DROP ALL #"])


def test_roots_query_is_paged_beyond_row_cap(serve, tmp_path):
    (tmp_path / "roots.rq").write_text("SELECT ?root { ?root a example:Thing }")
    trig = ":Thing a owl:Class . " + "".join(f":r{n} a :Thing . " for n in range(25))
    source = kgstore.open(serve(trig, cap=10).url)
    get_backend(source).declared_prefixes["example"] = EX
    assert len(source.split(roots_query=tmp_path / "roots.rq")) == 25


def test_retry_after_is_honoured_and_user_agent_is_sent(serve):
    def reject_first_request(request):
        return len(request.mock.requests) == 1 and request.reply(429, headers={"Retry-After": "1"})

    mock = serve(STAR, fault=reject_first_request)
    start = time.monotonic()
    assert len(split_things(mock).s) == 250
    assert time.monotonic() - start >= 1
    assert all(f"kgstore/{kgstore.__version__}" in request.headers["User-Agent"] for request in mock.requests)


def reply_gzipped(request, status, body):
    return request.reply(status, gzip.compress(body), headers={"Content-Encoding": "gzip"})


def reply_truncated(request):
    return request.reply(200, b'{"head"', headers={"Content-Length": 999})


@pytest.mark.parametrize(
    ("fault", "message", "request_count"),
    [
        (lambda r: r.reply(503, b"Down for upkeep"), "503.*4 attempts.*Down for upkeep", 4),
        (lambda r: r.reply(503, b"Query timed out"), "503.*time limit.*Query timed out", 1),
        (lambda r: reply_gzipped(r, 503, b"Query evaluation took too long"), "time limit.*took too long", 1),
        (
            lambda r: r.reply(429, b'{"query": "Q", "exception": "Sort timed out"}'),
            ": Sort timed out$",
            1,
        ),
        (lambda r: reply_gzipped(r, 500, b"Unknown function"), "500.*Unknown function", 1),
        (lambda r: r.reply(429, headers={"Retry-After": "86400"}), "Retry-After.*300 s", 1),
        (lambda r: r.reply(429, headers={"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}), "Retry-After", 1),
        (lambda r: r.reply(401), "401.*KGSTORE_TOKEN", 1),
        (lambda r: r.reply(403), "403.*denied", 1),
        (lambda r: r.reply(404), "404.*no query service", 1),
        (lambda r: r.reply(500, b"disk on fire"), "500.*disk on fire", 1),
        (lambda r: r.reply(200, b"<html>", "text/html"), "200.*text/html", 1),
        (lambda r: r.reply(200, r.mock.execute_query(r.query)[0] + b"Query timed out"), "Query timed out", 1),
        (
            lambda r: r.reply(200, r.mock.execute_query(r.query)[0], headers={"X-SQL-State": "S1TAT"}),
            "partial",
            1,
        ),
        (lambda r: r.reply(200, b"[]"), "200.*SPARQL results", 1),
        (reply_truncated, "incomplete HTTP response", 4),
        (lambda r: r.mock.stopping.wait(), r"within 1 s", 1),
    ],
)
def test_error_reports_cause_and_url(serve, fault, message, request_count):
    mock = serve(STAR, fault=fault)
    with pytest.raises(KgstoreError, match=message) as caught:
        split_things(mock, timeout=1)
    assert mock.url in str(caught.value)
    assert len(mock.requests) == request_count


def test_slow_response_body_times_out(serve):
    def send_slowly(request):
        request.reply(200, headers={"Content-Length": 10**6})
        while not request.mock.stopping.wait(0.05) and request.connection.send(b" "):
            pass
        return True

    mock = serve(fault=send_slowly)
    mock.server.handle_error = lambda *_: None
    with pytest.raises(KgstoreError, match="timeout="):
        split_things(mock, timeout=0.3)


def test_truncated_body_is_retried_and_gzip_is_decoded(serve):
    def reply_unreliably(request):
        if len(request.mock.requests) % 3 == 0:
            return reply_truncated(request)
        return reply_gzipped(request, 200, request.mock.execute_query(request.query)[0])

    assert len(split_things(serve(STAR, fault=reply_unreliably)).s) == 250


def test_no_update_is_sent(serve):
    mock = serve(STAR)
    with pytest.raises(UsageError, match="endpoint"):
        kgstore.update(mock.url, "DROP ALL")
    with pytest.raises(kgstore.SparqlError):
        kgstore.open(mock.url).query("DROP ALL")
    kgstore.open(mock.url).query("PREFIX : <http://example.org/address#> SELECT * { ?s :p ?o }")
    assert all("update" not in request.form and "DROP" not in request.query for request in mock.requests)


def test_invalid_iri_raises_unless_lenient(serve):
    def corrupt_iri(request):
        return request.reply(200, request.mock.execute_query(request.query)[0].replace(b"/bad", b"/b d"))

    mock = serve(":a a :Thing ; :p :bad .", fault=corrupt_iri)
    with pytest.raises(KgstoreError, match="lenient=True"):
        split_things(mock)
    with pytest.warns(kgstore.KgstoreWarning, match="repaired 1"):
        assert f"<{EX}b%20d>" in split_things(mock, lenient=True).triples()["o"]


def test_command_error_has_no_traceback_or_secret(serve):
    mock = serve(fault=lambda request: request.reply(200, b"<html>", "text/html"))
    result = cli("stats", mock.url.replace("//", f"//ann:{SECRET}@"), "--class", "Thing", exit_code=1)
    assert not result.stdout
    assert mock.url in result.stderr and "Traceback" not in result.stderr and SECRET not in result.stderr


def test_connection_error_redacts_key(serve):
    mock = serve()
    mock.stop()
    with pytest.raises(KgstoreError, match=r"key=\*\*\* cannot be reached: Connection refused.$"):
        kgstore.open(f"{mock.url}?key={SECRET}").class_counts()


def test_blank_nodes_are_not_paged_without_row_cap(serve, monkeypatch):
    monkeypatch.setattr(paging, "PAGE_ROWS", 7)
    trig = ":a a :Thing ; :p " + ", ".join(f"[ :q {n} ]" for n in range(20)) + " ."
    assert_same_graphs(split_things(serve(trig, relabel=True)), split_locally(trig, root_class="Thing"))


def test_chance_page_overlap_does_not_merge_blank_nodes(serve):
    source = kgstore.open(serve(":a :p [] . :b :p [] . :c :p 1 . :d :p [] .", cap=3, relabel=True).url)
    with pytest.raises(KgstoreError, match="blank nodes"):
        source.query("SELECT ?s ?o { ?s ?p ?o }")


@pytest.mark.parametrize("in_graphs", [False, True])
def test_request_size_limit_splits_batches(serve, in_graphs):
    names = [f":{'long' * 50}{n}" for n in range(300)]
    statements = {name: f"{name} a :Thing ; :has _:shared, [ :p 1 ] ." for name in names}
    trig = " ".join(f"{name} {{ {text} }}" if in_graphs else text for name, text in statements.items())
    selection = {} if in_graphs else {"root_class": "Thing"}
    mock = serve(trig, relabel=True, fault=lambda request: len(request.body) > 40_000 and request.reply(413))
    assert_same_graphs(kgstore.open(mock.url).split(**selection), split_locally(trig, **selection))


@pytest.mark.parametrize(("suffix", "parents"), [("", ["Middle"]), ("?infer=true", ["Middle", "Top"])])
def test_inference_is_disabled_unless_url_sets_it(serve, suffix, parents):
    stated = ":Thing rdfs:subClassOf :Middle . :Middle rdfs:subClassOf :Top . :a a :Thing ."
    inferring = serve(stated + ":Thing rdfs:subClassOf :Top .")

    def reply_with_inference(request):
        return request.form.get("infer") != ["false"] and request.reply(
            200, *inferring.execute_query(request.query)
        )

    source = kgstore.open(serve(stated, fault=reply_with_inference).url + suffix)
    actual = source.query(f"SELECT ?c {{ <{EX}Thing> rdfs:subClassOf ?c }}")["c"]
    assert sorted(actual) == [f"<{EX}{name}>" for name in parents]


def test_query_includes_named_graphs_through_protocol_parameters(serve):
    graphs = ":g { :a :p 1 } :h { :b :p 2 }"
    query = "SELECT ?s { ?s ?p ?o }"
    assert kgstore.open(serve(graphs, union=False).url).query(query).height == 2
    assert kgstore.open(serve(":c :p 3 . " + graphs).url).query(query).height == 3
    source = kgstore.open(serve(":c :p 3 . " + graphs, union=False).url)
    with pytest.raises(KgstoreError, match="FROM or GRAPH"):
        source.query(query)
    assert source.query("SELECT ?s { { ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } } }").height == 3


def test_list_is_fetched_without_unrelated_blank_nodes(serve):
    others = "".join(f":x{n} :has [ :p {n} ] ." for n in range(100))
    trig = f":a a :Thing ; :list ( {' '.join(f':i{n}' for n in range(12))} ) . :i11 :p 1 . {others}"
    graphs = split_things(serve(trig, cap=50, relabel=True))
    assert_same_graphs(graphs, split_locally(trig, root_class="Thing"))
    assert graphs.sizes.tolist() == [2 + 24 + 1]
