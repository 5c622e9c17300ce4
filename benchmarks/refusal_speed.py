"""Checks that input past each documented limit is refused, within two minutes and 8 GB.

Arguments narrow it to the limits whose names contain them.
"""

import gzip
import json
import os
import re
import sys
import zipfile
from compression import zstd
from contextlib import suppress
from pathlib import Path

import pyoxigraph as ox
from measure import WORK_DIRECTORY, run_python, select_names
from shapes import HEADER, write_shape

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from sources.mock_endpoint import MockEndpoint

TIMEOUT_SECONDS = 120
MAX_GIGABYTES = 8
MEGABYTE = 2**20
INPUT_DIRECTORY = WORK_DIRECTORY / "refusals"
TRIPLE = "<urn:a> <urn:b> <urn:c> .\n"
RDF_XML = '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="urn:x:">{}</rdf:RDF>'


def write_file(name, text):
    (INPUT_DIRECTORY / name).write_text(text)
    return INPUT_DIRECTORY / name


def write_sparse_file(name, megabytes, start=""):
    """Write a sparse file of `megabytes` that begins with `start`."""
    os.truncate(write_file(name, start), megabytes * MEGABYTE)
    return INPUT_DIRECTORY / name


def write_zstd_file(name, start, line, megabytes):
    """Write `start` and then `line` repeatedly. Padding keeps the compression ratio within its limit."""
    block = zstd.compress(line.encode() * (MEGABYTE // len(line) + 1))
    skipped_frame = b"\x50\x2a\x4d\x18" + (4096).to_bytes(4, "little") + bytes(4096)
    (INPUT_DIRECTORY / name).write_bytes(zstd.compress(start.encode()) + (block + skipped_frame) * megabytes)
    return INPUT_DIRECTORY / name


def write_gzip_bomb():
    (INPUT_DIRECTORY / "bomb.nt.gz").write_bytes(gzip.compress(b"#" + b" " * MEGABYTE + b"\n") * 200)
    return INPUT_DIRECTORY / "bomb.nt.gz"


def write_entity_bomb():
    levels = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 10))
    body = RDF_XML.format('<rdf:Description rdf:about="urn:a"><p>&e9;</p></rdf:Description>')
    return write_file("entities.rdf", f'<!DOCTYPE rdf:RDF [<!ENTITY e0 "text">{levels}]>{body}')


def write_repeated_context():
    context = write_file(
        "context.json", json.dumps({"@context": {f"t{n}": f"urn:{'t' * 999}" for n in range(1000)}})
    )
    nodes = [{"@context": "https://example.org/c", "@id": f"urn:{n}", "t0": 1} for n in range(1200)]
    return [write_file("contexts.jsonld", json.dumps(nodes)), "--context", f"https://example.org/c={context}"]


def write_wide_sheet():
    import openpyxl

    book = openpyxl.Workbook()
    book.active["A1"] = "graph"
    book.active["XFD100000"] = "extra"
    book.save(INPUT_DIRECTORY / "wide.xlsx")
    return INPUT_DIRECTORY / "wide.xlsx"


def write_huge_archive():
    """Write an archive whose directory declares a member of 17 GB."""
    with zipfile.ZipFile(INPUT_DIRECTORY / "huge.npz", "w") as archive:
        archive.writestr("vectors.npy", b"")
        archive.filelist[0].file_size = 17 * 2**30
    return INPUT_DIRECTORY / "huge.npz"


def write_huge_graph():
    objects = ", ".join(f":n{node}" for node in range(2300))
    lines = [f":r a :Root ; :p {objects} .", *(f":n{node} :p {objects} ." for node in range(2300))]
    return [write_file("huge-graph.ttl", HEADER + "\n".join(lines)), "--class", "Root"]


def write_overlapping_graphs(root_count, shared_count):
    """Write `root_count` graphs that all contain the same `shared_count` triples."""
    lines = [f":r{root} a :Root ; :p :hub ; :own :n{root} ." for root in range(root_count)]
    lines += [f":hub :q :m{node} ." for node in range(shared_count)]
    return [write_file("overlapping.ttl", HEADER + "\n".join(lines)), "--class", "Root"]


def write_deep_types():
    lines = [f":C{child} rdfs:subClassOf :C{child - 1} ." for child in range(1, 2000)]
    lines += [f":r{node % 10} a :Root ; :p :n{node} . :n{node} a :C1999 ." for node in range(30_000)]
    return [write_file("deep-types.ttl", HEADER + "\n".join(lines)), "--class", "Root"]


def write_many_labels():
    rows = "".join(f"http://example.org/r{root}\tc{root // 2}\n" for root in range(1200))
    return [*write_overlapping_graphs(1200, 1), "--labels", write_file("labels.tsv", rows)]


def create_script_command(text, *options):
    return ["perturb", *select_shape("2,000 deep"), "--experiment", write_file("script.ru", text), *options]


def select_shape(name):
    return [write_shape(name), "--class", "Root"]


def create_embed_command(source, technique, *parameters, out="v.npz"):
    return [
        "embed",
        *source,
        "--technique",
        technique,
        "--out",
        out,
        *(f"--param={parameter}" for parameter in parameters),
    ]


def create_similar_command(source, technique, *options):
    return ["similar", *source, "--technique", technique, "--param=steps=1", *options]


def start_endpoint(fault):
    """Start a server on loopback, which ends with this script, and return its URL."""
    store = ox.Store()
    store.load(TRIPLE, ox.RdfFormat.N_TRIPLES)
    return MockEndpoint(store, fault=fault).url


def send_huge_response(request):
    with suppress(ConnectionError):
        request.reply(200, headers={"Content-Length": 600 * MEGABYTE})
        for _ in range(600):
            request.wfile.write(b" " * MEGABYTE)
    return True


def send_huge_count(request):
    if "COUNT" not in request.query:
        return False
    return request.reply(200, request.mock.execute_query("SELECT (6000000 AS ?rows) {}")[0])


DEMO = ["demo", "--class", "Recipe"]
TINY = "100,000 tiny graphs"
HUB = "hub of 100,000"
LARGE = "1M-triple graph"
CUBE = "INSERT { [] ?p ?o } WHERE { ?s ?p ?o . ?a ?b ?c . ?d ?e ?f . ?g ?h ?i }"
MILLION = "INSERT { [] ?p ?o } WHERE { ?s ?p ?o . ?a ?b ?c . VALUES ?n { " + "1 " * 30 + "} }"
ENDLESS = "INSERT { [] a ?n } WHERE { SELECT (COUNT(*) AS ?n) { ?s ?p ?o . ?a ?b ?c . ?d ?e ?f . ?g ?h ?i } }"
# For each limit: a regular expression for its message, and a function that returns the arguments.
LIMITS = {
    "series, graphs": ("10,000", lambda: ["perturb", *DEMO, "--experiment=entity", "--length=10001"]),
    "series, triples": (
        "10,000,000",
        lambda: ["perturb", *select_shape(HUB), "--experiment=entity", "--graph=r0", "--length=99"],
    ),
    "run, trials": ("100,000 trials", lambda: ["benchmark", *DEMO, "--repeats=100000"]),
    "inference": ("50,000,000", lambda: create_embed_command(write_deep_types(), "wl", "infer=true")),
    "matrix": ("20,000 graphs", lambda: ["similar", *select_shape(TINY), "--matrix=all.npz"]),
    "matrix, neural": (
        "1,000 graphs",
        lambda: create_similar_command(write_overlapping_graphs(1200, 1), "gmn", "--matrix=all.npz"),
    ),
    "neighbours, rows": ("50,000,000", lambda: ["similar", *select_shape(TINY), "--top=600"]),
    "neighbours, neural": (
        "1,000 graphs",
        lambda: create_similar_command(write_overlapping_graphs(1200, 1), "gmn"),
    ),
    "vectors, columns": ("too wide", lambda: create_embed_command(select_shape(TINY), "wl", out="v.csv")),
    "vectors, unpacked": ("16 GB", lambda: ["similar", write_huge_archive()]),
    "labels, classes": ("500", lambda: ["evaluate", *write_many_labels()]),
    "labels, bytes": (
        "256 MB",
        lambda: ["evaluate", *DEMO, "--labels", write_sparse_file("huge.tsv", 300, "a\tb\n" * 50_000)],
    ),
    "labels, cells": ("20,000,000", lambda: ["evaluate", *DEMO, "--labels", write_wide_sheet()]),
    "experiment file": ("256 MB", lambda: ["run", write_sparse_file("huge.toml", 300)]),
    "file, bytes": ("8 GB", lambda: ["stats", write_sparse_file("huge.nt", 8300, TRIPLE * 5000)]),
    "file, compression": ("limit of 500", lambda: ["stats", write_gzip_bomb()]),
    "file, term": (
        "16 MB",
        lambda: ["stats", write_file("term.nt", f'<urn:a> <urn:b> "{"x" * 17 * MEGABYTE}" .')],
    ),
    "file, triple terms": (
        "100 deep",
        lambda: ["stats", write_file("nested.ttl", "[] a " + "<<( [] a " * 200 + "1" + ")>>" * 200 + ".")],
    ),
    "JSON-LD, bytes": ("1 GB", lambda: ["stats", write_sparse_file("huge.jsonld", 1100, "[" + " " * 2**17)]),
    "JSON-LD, nesting": (
        "900",
        lambda: ["stats", write_file("nested.jsonld", '{"urn:p":' * 5000 + "1" + "}" * 5000)],
    ),
    "JSON-LD, contexts": ("1 GB", lambda: ["stats", *write_repeated_context()]),
    "XML, entities": ("entities", lambda: ["stats", write_entity_bomb()]),
    "XML, nesting": (
        "2048|2,048",
        lambda: ["stats", write_file("nested.rdf", RDF_XML.format("<A><p>" * 1500 + "</p></A>" * 1500))],
    ),
    "table, bytes": (
        "1 GB",
        lambda: ["stats", write_zstd_file("huge.csv.zst", "s,p,o\n", f"a,b,{'c' * 4000}\n", 1100)],
    ),
    "one graph": ("5,000,000", lambda: ["stats", *write_huge_graph()]),
    "all graphs": ("50,000,000", lambda: ["survey", *write_overlapping_graphs(6000, 10_000)]),
    "query, characters": (
        "1,000,000",
        lambda: ["query", "demo", write_file("long.rq", "ASK {}" + " " * 1_000_001)],
    ),
    "endpoint, answer": ("512 MB", lambda: ["stats", start_endpoint(send_huge_response)]),
    "endpoint, rows": (
        "5,000,000",
        lambda: ["stats", start_endpoint(send_huge_count), "--roots", write_file("root.txt", "urn:a")],
    ),
    "script, bytes": (
        "256 MB",
        lambda: ["perturb", *DEMO, "--experiment", write_sparse_file("huge.ru", 300)],
    ),
    "script, brackets": (
        "limit of 100",
        lambda: create_script_command("INSERT {} WHERE " + "{" * 200 + "}" * 200),
    ),
    "script, triples": ("1,000,000", lambda: create_script_command(MILLION)),
    "script, memory": ("memory", lambda: create_script_command(CUBE)),
    "script, time": (
        "time limit",
        lambda: ["benchmark", *create_script_command(ENDLESS, "--script-time-limit=3", "--technique=wl")[1:]],
    ),
    "neural, triples": ("50,000", lambda: create_embed_command(select_shape(HUB), "gmn", "steps=1")),
    "neural, nodes": (
        "20,000",
        lambda: create_similar_command(write_overlapping_graphs(3, 21_000), "simgnn", "--graph=r0"),
    ),
    "dgk, weights": ("weights", lambda: create_embed_command(select_shape(HUB), "dgk", "width=4096")),
    "graph2vec, weights": (
        "weights",
        lambda: create_embed_command(select_shape(HUB), "graph2vec", "width=4096"),
    ),
    "ge-fsg, budget": ("budget", lambda: create_embed_command(DEMO, "ge-fsg", "budget=1")),
}

if __name__ == "__main__":
    INPUT_DIRECTORY.mkdir(parents=True, exist_ok=True)
    print("| limit | outcome | seconds | peak MB |\n| --- | --- | --- | --- |")
    for name in select_names(LIMITS):
        pattern, create_arguments = LIMITS[name]
        result = run_python(
            "-m", "kgstore", *create_arguments(), timeout=TIMEOUT_SECONDS, max_gigabytes=MAX_GIGABYTES
        )
        is_refused = (
            result.exit_code in (1, 2)
            and "Traceback" not in result.output
            and re.search(pattern, result.output)
        )
        outcome = "refused" if is_refused else "NOT REFUSED"
        print(f"| {name} | {outcome} | {result.wall:.1f} | {result.megabytes:,.0f} |", flush=True)
        if not is_refused:
            print(result.output[-600:], write_file=sys.stderr)
