"""Stores on disk: load, split, query and update."""

import json
import signal
import subprocess
import sys

import pyoxigraph as ox
import pytest
from sources.mock_endpoint import MockEndpoint
from sources.samples import EDGE_CASES, assert_same_graphs, write_turtle
from support import EX, PREFIXES, cli, create_store

import kgstore
from kgstore import KgstoreError
from kgstore.sources.source import get_backend


@pytest.fixture
def file(tmp_path):
    return write_turtle(tmp_path / "kg.ttl", EDGE_CASES)


@pytest.fixture
def store(tmp_path, file):
    kgstore.load(tmp_path / "store", file)
    return tmp_path / "store"


def read_quads(store):
    return set(ox.Store.read_only(str(store)))


def start_python(code, **options):
    return subprocess.Popen([sys.executable, "-c", code], text=True, **options)


def test_external_store_is_read_without_modification(tmp_path, file):
    path = tmp_path / "foreign"
    ox.Store(str(path)).load(PREFIXES + f":g {{ {EDGE_CASES} }}", ox.RdfFormat.TRIG)
    before = {entry: entry.read_bytes() for entry in path.iterdir()}
    source = kgstore.open(path)
    assert_same_graphs(source.split(root_class="Thing"), kgstore.open(file).split(root_class="Thing"))
    assert source.query("ASK { ?s ?p 7 }").item()
    assert {entry: entry.read_bytes() for entry in path.iterdir()} == before


def test_reload_is_idempotent_and_blank_nodes_are_per_file(store, file, tmp_path):
    before = read_quads(store)
    assert kgstore.load(store, file) == len(before)
    assert read_quads(store) == before
    for value in (1, 2):
        kgstore.load(store, write_turtle(tmp_path / "more.ttl", f"_:b :same 0 ; :p {value} ."))
    assert len(read_quads(store)) == len(before) + 4


def test_loaded_directory_matches_opened_directory(tmp_path):
    (tmp_path / "in").mkdir()
    for name in "ab":
        write_turtle(tmp_path / "in" / f"{name}.ttl", f":{name} :p [ :q 1 ] .")
    kgstore.load(tmp_path / "store", tmp_path / "in")
    assert_same_graphs(kgstore.open(tmp_path / "store").split(), kgstore.open(tmp_path / "in").split())


def test_mistyped_paths_create_nothing(tmp_path, file):
    for call in (
        lambda: kgstore.open(tmp_path / "stor"),
        lambda: kgstore.update(tmp_path / "stor", "CLEAR ALL"),
        lambda: kgstore.load(tmp_path / "store", tmp_path / "absent.ttl"),
        lambda: kgstore.load(tmp_path / "absent" / "store", file),
        lambda: kgstore.split_into(file, tmp_path / "store", root_class="Absent"),
    ):
        with pytest.raises(KgstoreError, match=r"(?i)stor\b|absent"):
            call()
    with pytest.raises(KgstoreError, match="empty directory"):
        kgstore.load(tmp_path, file)
    with pytest.raises(KgstoreError, match="not an Oxigraph store"):
        kgstore.update(tmp_path, "CLEAR ALL")
    with pytest.raises(KgstoreError, match="is a file"):
        kgstore.load(file, file)
    assert list(tmp_path.iterdir()) == [file]


def test_failed_load_is_rolled_back(store, tmp_path):
    before = read_quads(store)
    files = [
        write_turtle(tmp_path / "good.ttl", ":x :y :z ."),
        write_turtle(tmp_path / "bad.ttl", "<a:a#b#c> :y :z ."),
    ]
    with pytest.raises(KgstoreError, match=r"bad\.ttl, line 7"):
        kgstore.load(store, files)
    assert read_quads(store) == before


@pytest.mark.parametrize(
    "call", ["load(store, file, progress=kill)", "split_into(file, store, root_class='T', progress=kill)"]
)
def test_killed_write_preserves_previous_data(store, tmp_path, call):
    before = read_quads(store)
    file = write_turtle(tmp_path / "more.ttl", "".join(f":s{n} a :T ." for n in range(3000)))
    code = f"""
import os, kgstore, kgstore.store.persistence as persistence
persistence.CHUNK_ROWS = 1000
kgstore.sources.files.quads.CHUNK_ROWS = 1000
store, file = {str(store)!r}, {str(file)!r}
def kill(description, done, total):
    if description.startswith("Writing") and done >= 2000:
        os.kill(os.getpid(), 9)
kgstore.{call}"""
    assert start_python(code).wait() == -signal.SIGKILL
    assert read_quads(store) == before
    kgstore.load(store, file)
    assert len(read_quads(store)) == len(before) + 3000


def test_store_locked_by_writer_raises(store, file):
    code = f"import pyoxigraph; store = pyoxigraph.Store({str(store)!r}); print(flush=True); input()"
    with start_python(code, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        for call in (kgstore.open, lambda s: kgstore.load(s, file), lambda s: kgstore.update(s, "CLEAR ALL")):
            with pytest.raises(KgstoreError, match="in use"):
                call(store)
        writer.communicate("\n")
    reader = kgstore.open(store)
    assert start_python(code, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE).communicate()[1].count("LOCK")
    assert len(reader.split(root_class="Thing")) == 2


def test_read_lock_survives_other_operations(store, file):
    reader = kgstore.open(store)
    kgstore.open(store)
    kgstore.load(store, file)
    code = f"import pyoxigraph; pyoxigraph.Store({str(store)!r})"
    assert "LOCK" in start_python(code, stderr=subprocess.PIPE).communicate()[1]
    del reader
    assert start_python(code).wait() == 0


def test_writer_in_same_process_is_detected(store):
    writer = ox.Store(str(store))
    with pytest.raises(KgstoreError, match="in use"):
        kgstore.open(store)
    assert "in use" in cli("query", store, "ASK {}", exit_code=1).stderr
    assert len(writer)


def test_file_source_needs_no_fcntl(file):
    code = f"import sys, kgstore; sys.modules['fcntl'] = None; kgstore.open({str(file)!r}).match()"
    assert start_python(code).wait() == 0


@pytest.mark.parametrize(
    "file_names",
    [
        ["LOG"],
        ["LOG", "LOCK"],
        ["LOG", "LOCK", "000000.dbtmp"],
        ["LOG", "LOCK", "IDENTITY", "MANIFEST-000001"],
    ],
    ids=" ".join,
)
def test_load_recovers_interrupted_store_creation(tmp_path, file, file_names):
    (tmp_path / "store").mkdir()
    for name in file_names:
        (tmp_path / "store" / name).touch()
    assert kgstore.load(tmp_path / "store", file) == len(read_quads(tmp_path / "store"))


def test_unrelated_log_file_is_preserved(tmp_path, file):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "LOG").write_text("Monday: fed the cat")
    with pytest.raises(KgstoreError, match="empty directory"):
        kgstore.load(tmp_path / "notes", file)


@pytest.mark.parametrize("scheme", ["https://", "ftp://", ""])
def test_errors_redact_password(store, file, scheme):
    """None of these calls accepts a URL, so each is rejected before any request."""
    url = scheme + "ann:hunter2/x@127.0.0.1/kg.ttl"
    for call in (
        lambda: kgstore.load(store, url),
        lambda: kgstore.load(url, file),
        lambda: kgstore.update(url, "CLEAR ALL"),
        lambda: kgstore.open(url.replace("https", "sparql")),
        lambda: kgstore.open([url]),
        lambda: kgstore.open(file).split(root_class="Thing", ontology=url),
        lambda: kgstore.open(file).split(roots_query=url),
    ):
        with pytest.raises(KgstoreError) as error:
            call()
        assert "hunter2" not in str(error.value)


def test_update_is_atomic_and_sends_no_requests(store, request):
    mock = MockEndpoint(create_store(""))
    request.addfinalizer(mock.stop)
    before = read_quads(store)
    for text in (f"LOAD <{mock.url}>", "CLEAR ALL ; DROP GRAPH :absent", "CLEAR ALL ; oops"):
        with pytest.raises(KgstoreError):
            kgstore.update(store, text)
    assert read_quads(store) == before and not mock.requests
    assert kgstore.update(store, "DELETE WHERE { ?s :value ?o }") == {
        "before": len(before),
        "after": len(before) - 4,
    }


def test_split_reads_only_selected_graphs():
    class RecordingStore:
        def __init__(self, store):
            self.store = store
            self.returned_quads = []

        def quads_for_pattern(self, *pattern):
            for quad in self.store.quads_for_pattern(*pattern):
                self.returned_quads.append(quad)
                yield quad

    source = kgstore.open(
        create_store("".join(f":r{n} :p :x{n} . :x{n} :q {n} ; :r 0 . " for n in range(500)))
    )
    get_backend(source).store = RecordingStore(get_backend(source).store)
    assert len(source.split(roots=[EX + "r1", EX + "r2"], exclude=[EX + "r"]).s) == 4
    assert len(get_backend(source).store.returned_quads) <= 7
    get_backend(source).store.returned_quads.clear()
    batches = source.batches(roots=[f"{EX}r{n}" for n in range(500)], size=10)
    assert len(next(batches)) == 10
    assert len(get_backend(source).store.returned_quads) == 30


def test_load_update_split_and_query_commands(tmp_path, file):
    store = tmp_path / "store"
    triples = json.loads(cli("load", store, file, "--json").stdout)["triples"]
    (tmp_path / "add.ru").write_text("\ufeffINSERT DATA { :c a :Thing }")
    assert json.loads(cli("update", store, tmp_path / "add.ru", "--json").stdout)["after"] == triples + 1
    assert (
        json.loads(cli("split", store, "--class", "Thing", "--into", store, "--json").stdout)["graphs"] == 3
    )
    result = cli("query", store, input="SELECT ?s { ?s a :Thing } ORDER BY ?s")
    assert result.stdout == f"s\n<{EX}a>\n<{EX}c>\n"
    invalid = cli("query", store, "SELECT * { ?s ?p }", exit_code=(1, 2))
    assert invalid.returncode == 1 and "line 1" in invalid.stderr and "Traceback" not in invalid.stderr
