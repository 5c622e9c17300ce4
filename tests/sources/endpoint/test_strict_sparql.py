"""Jena's strict parser accepts every query that kgstore can send."""

import pytest
from sources import servers
from sources.samples import EDGE_CASES, SELECTIONS
from support import EX

import kgstore
from kgstore.io.files import get_resource_path
from kgstore.rdf import templates
from kgstore.sources.endpoint import client, virtuoso
from kgstore.sources.name_resolution import resolve_predicate
from kgstore.sources.source import get_backend

pytestmark = pytest.mark.xdist_group("servers")
QUERIES = [
    "SELECT ?count ?s { ?s ?p ?count }",
    "BASE <urn:x> SELECT ?s (COUNT(*) AS ?count) FROM <urn:g> { ?s ?p ?o } GROUP BY ?s ORDER BY ?s # end",
    "SELECT * { GRAPH ?g { ?s ?p ?o } } VALUES ?p { rdf:type }",
    "CONSTRUCT WHERE { ?s rdfs:subClassOf ?o }",
]


def run_all_queries(source, directory):
    for selection in [{}, *SELECTIONS]:
        source.split(**selection)
    for query in QUERIES:
        source.query(query)
    source.split(roots=["ada"])
    source.predicate_counts()
    get_backend(source).schema.count_instances_by_class(
        [*source.class_counts(), *source.hierarchy.classes], source.hierarchy
    )
    get_backend(source).schema.has_any_iri([EX + "absent"])
    resolve_predicate(get_backend(source), EX + "to")
    for _ in range(2):
        with get_backend(source).checkpoint_reads(directory):
            source.split(root_class="Thing")


@pytest.mark.filterwarnings("ignore:Continuing")
def test_every_query_is_valid(serve, jena_server, virtuoso_system_server, monkeypatch, tmp_path):
    sent_queries = set()
    used_templates = set()
    send_query = client.Client.send_query
    rendered = templates.render_query
    monkeypatch.setattr(
        client.Client,
        "send_query",
        lambda self, text, *rest: sent_queries.add(text) or send_query(self, text, *rest),
    )
    monkeypatch.setattr(
        templates, "render_query", lambda name, **values: used_templates.add(name) or rendered(name, **values)
    )
    labels = ':a rdfs:label "Ada" ; <http://www.w3.org/2008/05/skos-xl#altLabel> :name .'
    trig = f"<urn:g> {{ {EDGE_CASES} {labels} :a owl:sameAs :b ; skos:broader :c . }}"
    capped = serve(trig, cap=5).url
    run_all_queries(kgstore.open(capped), tmp_path / "union")
    run_all_queries(kgstore.open(capped, source_graphs=["urn:g"]), tmp_path / "from")
    run_all_queries(kgstore.open(jena_server.serve(trig)), tmp_path / "jena")
    run_all_queries(kgstore.open(virtuoso_system_server.serve(trig)), tmp_path / "virtuoso")
    kgstore.open(serve(EDGE_CASES, cap=5).url).split(root_class="Thing", depth="all")
    kgstore.open(serve("<urn:g> { :a a :A . :B owl:unionOf ( :A ) . }").url).split(root_class="B")
    kgstore.open(serve(":a :p 1.2345678901234567 .").url).query("SELECT ?o { ?s ?p ?o }")
    assert used_templates == {
        f"endpoint/{path.name}" for path in get_resource_path("queries", "endpoint").glob("*.rq.j2")
    }

    def is_valid(query):
        return servers.send_request(
            "POST", jena_server.url.replace("/sparql", "/parse"), data={"query": query}
        ).ok

    assert not is_valid("SELECT (COUNT(*) AS ?n) { SELECT ?n { ?n ?p ?o } }")
    for query in sent_queries:  # without the two extensions that only Virtuoso is sent
        standard = query.removeprefix(virtuoso.build_pragmas(has_graph_keyword=False))
        assert is_valid(standard.replace(virtuoso.WITHOUT_SYSTEM_GRAPHS, "")), query
