"""Shared test helpers: small graphs written as Turtle, Hypothesis strategies, and runners for kgstore."""

import json
import os
import re
import subprocess
import sys
from contextlib import chdir

import pyoxigraph as ox
from hypothesis import strategies as st
from typer.testing import CliRunner

import kgstore
from kgstore.cli import run_cli

TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
EX = "http://example.org/"
PREFIXES = f"""@prefix : <{EX}> .
@prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
"""


def create_store(trig):
    store = ox.Store()
    store.load(PREFIXES + trig, ox.RdfFormat.TRIG)
    return store


def build_graphs(*turtles, schema="", **selection):
    """Create one graph for each Turtle fragment, in order."""
    blocks = "".join(f":g{index:04} {{ {turtle} }}\n" for index, turtle in enumerate(turtles))
    return kgstore.open(create_store(f"{schema}\n{blocks}")).split(**selection)


def get_triple_sets(graphs):
    """Return each graph as a set of (s, p, o) in N-Triples syntax."""
    rows = graphs.triples().drop("graph").rows()
    return [set(rows[start:stop]) for start, stop in zip(graphs.offsets, graphs.offsets[1:], strict=False)]


def run_python(code, *args, **environment):
    """Run `code` in a fresh interpreter, and return its standard output."""
    process = subprocess.run(
        [sys.executable, "-c", code, *map(str, args)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    return process.stdout


def cli(*args, cwd=None, exit_code=0, input="", **environment):
    """Run a command in this process and assert its exit code: an integer, or a tuple of the allowed ones.

    Returns a `CompletedProcess`. `input` is standard input; other keywords are environment variables.
    """
    arguments = [str(argument) for argument in args]
    with chdir(cwd or "."), CliRunner().isolation(input=input, env=environment) as (stdout, stderr, _):
        actual_code = run_cli(arguments)
        sys.stderr.flush()
        texts = [stream.getvalue().decode() for stream in (stdout, stderr)]
    return _assert_exit_code(subprocess.CompletedProcess(arguments, actual_code, *texts), exit_code)


def cli_json(*args, **options):
    """Run `cli` with --json, and return the parsed document."""
    return json.loads(cli(*args, "--json", **options).stdout)


def cli_subprocess(*args, cwd=None, exit_code=0, input="", **environment):
    """Run a command like `cli`, in a subprocess: for tests of PYTHONPATH, PYTHONHASHSEED or locks."""
    command = [sys.executable, "-m", "kgstore", *map(str, args)]
    process = subprocess.run(
        command, cwd=cwd, env=os.environ | environment, input=input, capture_output=True, text=True
    )
    return _assert_exit_code(process, exit_code)


def _assert_exit_code(process, exit_code):
    assert "Traceback" not in process.stderr, process.stderr
    assert not re.search(r"`\w+=[^`]*`", process.stderr), f"unrendered option reference: {process.stderr}"
    allowed_codes = exit_code if isinstance(exit_code, tuple) else (exit_code,)
    assert process.returncode in allowed_codes, f"exit code {process.returncode}: {process.stderr}"
    return process


def create_fast_embedder(name, **parameters):
    """Create the embedder `name` with parameters that make it train in about a second."""
    defaults = {"simgnn": {"steps": 12}, "gmn": {"steps": 12}, "sentence-encoder": {"model": TEXT_MODEL}}
    return kgstore.embedder(name, **defaults.get(name, {}) | parameters)


def to_dense(vectors):
    return vectors.toarray() if hasattr(vectors, "toarray") else vectors


# Any small graph: disconnected, with loops, parallel edges, types, literals and blank nodes.
_node = st.sampled_from([":a", ":b", ":c", ":d", ":e", ":f", "_:x"])
_link = st.tuples(_node, st.sampled_from([":p", ":q", ":r"]), _node | st.sampled_from(["1", "2.5", '"é"']))
_typing = st.tuples(_node, st.just("a"), st.sampled_from([":A", ":B", ":C"]))
turtle = st.lists(_link | _typing, min_size=1, max_size=14).map(
    lambda rows: " ".join(f"{s} {p} {o} ." for s, p, o in rows)
)
# Any small schema, cycles included.
_classes = st.sampled_from([":A", ":B", ":C", ":D", ":E", ":F"])
_properties = st.sampled_from([":p", ":q", ":r", ":s"])
_axiom = st.tuples(
    _classes, st.sampled_from(["rdfs:subClassOf"] * 4 + ["owl:equivalentClass"]), _classes
) | st.tuples(_properties, st.sampled_from(["rdfs:subPropertyOf", "owl:equivalentProperty"]), _properties)
schema = st.lists(_axiom, max_size=8).map(lambda rows: " ".join(f"{s} {p} {o} ." for s, p, o in rows))
