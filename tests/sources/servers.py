"""Starts real SPARQL servers on loopback, and stops each by its process id.

A server starts once. `serve` then replaces its data, which takes milliseconds for a small graph.
"""

import shutil
import socket
import subprocess
import sys
import time
import zipfile
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyoxigraph as ox
import requests
from support import create_store

ROW_CAP = 1000
VIRTUOSO_USER = ("reader", "s3cret-digest")
VIRTUOSO_DEFAULT_GRAPH = "urn:test:default"
JARS = Path("/usr/share/java")
_JENA_JARS = (
    "jena-arq jena-base jena-core jena-iri commons-cli commons-codec commons-compress commons-csv commons-io "
    "commons-lang3 dexx.collection gson guava httpclient httpclient-cache httpcore jackson-annotations "
    "jackson-core jackson-databind jakarta.json-api jsonld-java protobuf slf4j-api slf4j-nop thrift "
    "titanium-json-ld"
)
_INI = """[Database]
DatabaseFile = kg.db
TransactionFile = kg.trx
ErrorLogFile = kg.log
[Parameters]
ServerPort = 127.0.0.1:{sql}
DisableUnixSocket = 1
DirsAllowed = ., ./data
NumberOfBuffers = 10000
[HTTPServer]
ServerPort = 127.0.0.1:{http}
ServerThreads = 4
[SPARQL]
ResultSetMaxRows = {cap}
"""


@dataclass
class Server:
    """A running server. Without a default graph, it stores those triples in `VIRTUOSO_DEFAULT_GRAPH`."""

    name: str
    url: str
    replace_data: Callable[[bytes], None]
    has_default_graph: bool = True
    _served: object = None

    def serve(self, data):
        """Replace the data with a pyoxigraph Store or TriG under `support.PREFIXES`. Return the URL."""
        if data is not self._served:
            quads = create_store(data) if isinstance(data, str) else data
            self._served = None
            self.replace_data(ox.serialize(quads, format=ox.RdfFormat.TRIG))
            self._served = data
        return self.url


def send_request(method, url, **options):
    with requests.Session() as session:
        session.trust_env = False  # no proxy
        return session.request(method, url, timeout=300, **options)


def _upload(method, url, body, media_type):
    response = send_request(method, url, data=body, headers={"Content-Type": media_type})
    assert response.ok, response.text


def find_free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def _run_process(command, directory, ready_message):
    log = Path(directory) / "server.out"
    with log.open("wb") as output:
        process = subprocess.Popen(command, cwd=directory, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 120
        while ready_message not in log.read_text():
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)
        yield
    finally:
        process.kill()
        process.wait()


@contextmanager
def run_oxigraph(directory, store=None):
    """Run Oxigraph's server, in memory or over a `store` on disk."""
    address = f"127.0.0.1:{find_free_port()}"
    program = shutil.which("oxigraph", path=Path(sys.executable).parent) or "oxigraph"
    command = [program, "serve", "--bind", address, *(["--location", str(store)] if store else [])]

    def replace_data(trig):
        _upload("POST", f"http://{address}/update", b"DROP ALL", "application/sparql-update")
        if trig:
            _upload("POST", f"http://{address}/store", trig, "application/trig")

    with _run_process(command, directory, "Listening"):
        yield Server("oxigraph", f"http://{address}/query", replace_data)


@contextmanager
def run_virtuoso(directory, bin_directory):
    """Run Virtuoso, which truncates results at `ROW_CAP` rows. Its URL plus `-auth` requires Digest."""
    isql = shutil.which("isql-vt", path=bin_directory) or bin_directory / "isql"  # Debian renames it
    sql_port = find_free_port()
    http_port = find_free_port()
    (directory / "virtuoso.ini").write_text(_INI.format(sql=sql_port, http=http_port, cap=ROW_CAP))
    (directory / "data").mkdir()
    loaded_graphs = set()

    def run_sql(script):
        command = [isql, f"127.0.0.1:{sql_port}", "dba", "dba"]
        result = subprocess.run(command, input=script.encode(), capture_output=True, check=True)
        assert b"Error" not in result.stdout + result.stderr, result  # it exits with 0 even then

    def replace_data(trig):
        quads = list(ox.parse(trig, ox.RdfFormat.TRIG))
        (directory / "data" / "kg.nq").write_bytes(ox.serialize(quads, format=ox.RdfFormat.N_QUADS))
        drops = "".join(f"SPARQL CLEAR GRAPH {graph};\n" for graph in loaded_graphs)
        loaded_graphs.clear()
        loaded_graphs.update({str(quad.graph_name) for quad in quads} - {"DEFAULT"})
        loaded_graphs.add(f"<{VIRTUOSO_DEFAULT_GRAPH}>")
        n_quads_flag = 512
        run_sql(
            f"{drops}TTLP(file_to_string_output('data/kg.nq'), '', '{VIRTUOSO_DEFAULT_GRAPH}', "
            f"{n_quads_flag});\n"
        )

    command = [bin_directory / "virtuoso-t", "+foreground", "+configfile", "virtuoso.ini"]
    with _run_process(command, directory, "Server online at"):
        user, password = VIRTUOSO_USER
        run_sql(f"USER_CREATE('{user}', '{password}');\nGRANT SPARQL_UPDATE TO \"{user}\";\n")
        yield Server(
            "virtuoso", f"http://127.0.0.1:{http_port}/sparql", replace_data, has_default_graph=False
        )


@contextmanager
def run_jena(directory):
    """Run Jena's engine, with strict SPARQL 1.1. The path `/parse` only parses the query."""
    # Debian's jar has these messages under a different path from the classes that read them.
    with zipfile.ZipFile(JARS / "jena-core.jar") as jar:
        jar.extractall(
            directory, [name for name in jar.namelist() if name.startswith("org/apache/jena/ext/xerces/")]
        )
    class_path = [directory / "org/apache/jena/ext", *(JARS / f"{name}.jar" for name in _JENA_JARS.split())]
    port = find_free_port()
    options = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dsun.net.httpserver.nodelay=true"]
    program = Path(__file__).with_name("JenaServer.java")
    command = ["java", *options, "-cp", ":".join(map(str, class_path)), str(program), str(port)]

    def replace_data(trig):
        _upload("PUT", f"http://127.0.0.1:{port}/data", trig, "application/trig")

    with _run_process(command, directory, "Listening"):
        yield Server("jena", f"http://127.0.0.1:{port}/sparql", replace_data)
