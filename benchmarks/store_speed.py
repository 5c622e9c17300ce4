"""Times reading from an endpoint against one query per entity, and reading a few graphs of a large store.

Name the parts to run (endpoint, store); by default, all.
"""

import gzip
import sys
import tempfile
from pathlib import Path

import pyoxigraph as ox
from measure import (
    TYPE,
    WORK_DIRECTORY,
    get_data_path,
    load_mutag,
    print_comparison,
    time_function,
    write_mutag_copies,
)
from SPARQLWrapper import JSON, SPARQLWrapper

import kgstore
from kgstore.sources.source import get_backend

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from sources.servers import run_oxigraph

COPIES = 35


def query_each_entity(url, roots):
    """Count the triples within two hops of `roots`, with one query for each entity."""
    client = SPARQLWrapper(url, returnFormat=JSON)
    triples = 0
    frontier = set(roots)
    seen = set(roots)
    for _ in range(2):
        reached = set()
        for entity in frontier:
            client.setQuery(f"SELECT ?p ?o WHERE {{ <{entity}> ?p ?o }}")
            rows = client.queryAndConvert()["results"]["bindings"]
            triples += len(rows)
            reached |= {
                row["o"]["value"]
                for row in rows
                if row["o"]["type"] == "uri" and row["p"]["value"] != TYPE[1:-1]
            }
        frontier = reached - seen
        seen |= frontier
    return triples


def time_endpoint():
    expected = load_mutag()
    with tempfile.TemporaryDirectory() as directory, gzip.open(get_data_path("mutag.nt.gz")) as file:
        ox.Store(f"{directory}/store").bulk_load(file, ox.RdfFormat.N_TRIPLES)
        with run_oxigraph(directory, f"{directory}/store") as server:
            ours = time_function(lambda: kgstore.open(server.url).split(root_class="Compound"))
            peer = time_function(lambda: query_each_entity(server.url, expected.names))
    assert ours.return_value.fingerprint == expected.fingerprint
    assert peer.return_value == expected.triples().n_unique(["s", "p", "o"])
    print_comparison("Pulling MUTAG from Oxigraph", ours.wall, "one query an entity", peer.wall, 5)


class CountingStore:
    """Wraps a store and counts the quads that it returns. Any other way of reading raises."""

    def __init__(self, store):
        self._store = store
        self.read_count = 0

    def quads_for_pattern(self, *pattern):
        for quad in self._store.quads_for_pattern(*pattern):
            self.read_count += 1
            yield quad


def time_store():
    path = WORK_DIRECTORY / f"mutag-x{COPIES}-store"
    file = write_mutag_copies(COPIES)
    if not path.exists():
        kgstore.load(path, file)
    roots = [f"{name}-c7" for name in load_mutag().names[:10]]
    ours = time_function(lambda: kgstore.open(path).split(roots=roots))
    source = kgstore.open(path)
    backend = get_backend(source)
    total = len(backend.store)
    backend.store = CountingStore(backend.store)
    graphs = source.split(roots=roots)
    needed = len(graphs.s) + len(graphs.hierarchy.statements)
    read_count = backend.store.read_count
    verdict = "met" if read_count <= 1.1 * needed else "MISSED"
    print(
        f"10 graphs from a store of {total:,} triples: {ours.wall:.3g} s, {read_count:,} triples "
        f"read for {len(graphs.s):,} in the graphs and {needed - len(graphs.s):,} in the hierarchy "
        f"({verdict})"
    )


if __name__ == "__main__":
    parts = {"endpoint": time_endpoint, "store": time_store}
    for name in sys.argv[1:] or parts:
        parts[name]()
