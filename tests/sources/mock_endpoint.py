"""A loopback SPARQL server over a store, which can simulate the faults of real servers."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import pyoxigraph as ox

JSON = "application/sparql-results+json"


class MockEndpoint:
    """Serves `store` at `url`, and records `requests` and response `bodies`.

    cap: the maximum number of rows in a response.
    relabel: relabel blank nodes in each response.
    xml: respond with SPARQL XML results instead of JSON.
    union: support Oxigraph's parameter `union-default-graph`.
    fault: called with each request; returns True if it has sent the response itself.
    """

    def __init__(self, store, *, cap=None, relabel=False, xml=False, union=True, fault=None):
        self.store = store
        self.cap = cap
        self.relabel = relabel
        self.xml = xml
        self.fault = fault
        self.union = union
        self.requests = []
        self.bodies = []
        self.stopping = threading.Event()
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), _RequestHandler)
        self.server.mock = self
        self.url = f"http://127.0.0.1:{self.server.server_port}/sparql"
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.stopping.set()
        self.server.shutdown()
        self.server.server_close()

    @property
    def queries(self):
        return [request.query for request in self.requests]

    def execute_query(self, query, form=()):
        """Return the response body and its media type. `form` has the protocol parameters."""
        dataset = {"use_default_graph_as_union": self.union and "union-default-graph" in form}
        if "default-graph-uri" in form:
            dataset["default_graph"] = [*map(ox.NamedNode, form["default-graph-uri"])]
            dataset["named_graphs"] = [*map(ox.NamedNode, form.get("named-graph-uri", []))]
        result = self.store.query(query, **dataset)
        if isinstance(result, ox.QueryTriples):
            return ox.serialize(list(result)[: self.cap], format=ox.RdfFormat.TURTLE), "text/turtle"
        if self.xml:
            return result.serialize(format=ox.QueryResultsFormat.XML), "application/sparql-results+xml"
        document = json.loads(result.serialize(format=ox.QueryResultsFormat.JSON))
        if "results" in document:
            rows = document["results"]["bindings"][: self.cap]
            document["results"]["bindings"] = rows
            labels = {}
            for cell in (cell for row in rows for cell in row.values()):
                if self.relabel and cell["type"] == "bnode":  # as Fuseki does
                    cell["value"] = labels.setdefault(cell["value"], f"b{len(labels)}")
        return json.dumps(document).encode(), JSON


class _RequestHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.mock = self.server.mock
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.form = parse_qs(self.body.decode(), keep_blank_values=True)
        self.query = self.form.get("query", [""])[0]
        self.mock.requests.append(self)
        if not (self.mock.fault and self.mock.fault(self)):
            body, media_type = self.mock.execute_query(self.query, self.form)
            self.mock.bodies.append(body)
            self.reply(200, body, media_type)

    do_GET = do_POST

    def reply(self, status, body=b"", media_type=JSON, headers=None):
        self.send_response(status)
        default_headers = {"Content-Type": media_type, "Content-Length": len(body)}
        for name, value in (default_headers | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
        return True

    def log_message(self, *_):
        pass
