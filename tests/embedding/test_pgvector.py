"""Runs the pgvector commands of docs/vectors.md against a real PostgreSQL server.

Set KGSTORE_POSTGRES to the `bin` directory of a PostgreSQL installation with pgvector.
"""

import os
import re
import shutil
import socket
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import polars as pl
import pytest
from support import cli

import kgstore
from kgstore.rdf import ntriples

POSTGRES_BIN = os.environ.get("KGSTORE_POSTGRES", "")
DOCS_PAGE = Path(__file__).parents[2] / "docs" / "vectors.md"
NEIGHBOURS_QUERY = """
SELECT query.graph, nearest.graph, nearest.distance FROM graphs AS query, LATERAL (
  SELECT graph, embedding <=> query.embedding AS distance FROM graphs
  WHERE graph <> query.graph ORDER BY distance LIMIT 3
) AS nearest"""
pytestmark = pytest.mark.skipif(not POSTGRES_BIN, reason="KGSTORE_POSTGRES is not set")


def run_process(*arguments, **options):
    process = subprocess.run(arguments, capture_output=True, text=True, timeout=120, **options)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


@pytest.fixture
def client_environment():
    """Start a server on 127.0.0.1, and yield the environment in which `psql` connects to it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
    environment["PATH"] = POSTGRES_BIN + os.pathsep + environment["PATH"]
    # PostgreSQL refuses to run as root, and no other user can read pytest's temporary directory.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as directory:
        if user:
            shutil.chown(directory, user)
        run_as_owner = partial(run_process, user=user, cwd=directory, env=environment | {"PGDATA": "data"})
        run_as_owner("initdb", "--username=kgstore", "--auth=trust", "--no-sync", "--no-locale", "-EUTF8")
        options = f"-c listen_addresses=127.0.0.1 -c port={port} -c unix_socket_directories= -c fsync=off"
        run_as_owner("pg_ctl", "start", "--log=server.log", f"--options={options}")
        try:
            connection = {"PGHOST": "127.0.0.1", "PGPORT": str(port), "PGDATABASE": "postgres"}
            yield environment | connection | {"PGUSER": "kgstore"}
        finally:
            run_as_owner("pg_ctl", "stop", "--mode=immediate")


def test_hnsw_index_returns_neighbours_of_similar(client_environment, tmp_path):
    # CSV quotes an IRI that contains a comma.
    quads = kgstore.demo_graphs().quads().with_columns(pl.col("g").str.replace("recipe02", "recipe,02"))
    (tmp_path / "recipes.nq").write_text(ntriples.to_text(quads))
    cli("embed", tmp_path / "recipes.nq", "--out", tmp_path / "vectors.csv")
    cli("similar", tmp_path / "recipes.nq", "--top", "3", "--out", tmp_path / "expected.csv")
    expected = pl.read_csv(tmp_path / "expected.csv").sort("graph", "rank")

    (script,) = re.findall(r"<!-- not run -->\n```sh\n([^`]*psql[^`]*)```", DOCS_PAGE.read_text())
    output = run_process("bash", "-e", "-o", "pipefail", "-c", script, cwd=tmp_path, env=client_environment)
    documented = expected.filter(pl.col("graph").str.ends_with("recipe01"))["neighbour"].to_list()
    assert re.findall(r"https://\S+", output) == documented

    # The planner would scan a table this small sequentially.
    environment = client_environment | {"PGOPTIONS": "-c enable_seqscan=off"}
    run_sql = partial(run_process, "psql", "--no-psqlrc", "--csv", "--tuples-only", "-c", env=environment)
    assert "Index Scan using graphs_hnsw" in run_sql(f"EXPLAIN {NEIGHBOURS_QUERY}")
    rows = run_sql(f"SELECT * FROM ({NEIGHBOURS_QUERY}) AS neighbours").encode()
    actual = pl.read_csv(rows, has_header=False, new_columns=["graph", "neighbour", "distance"])
    actual = actual.sort("graph", "distance")
    assert actual.select("graph", "neighbour").rows() == expected.select("graph", "neighbour").rows()
    assert actual["distance"].to_list() == pytest.approx(expected["distance"].to_list(), abs=1e-5)
