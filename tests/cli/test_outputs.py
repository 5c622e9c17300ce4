import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest
from support import PREFIXES, cli

QUERY = ["query", "demo", "SELECT * { ?s ?p ?o }"]


def run_unbuffered(arguments, stdout, **options):
    command = [sys.executable, "-u", "-m", "kgstore", *arguments]
    return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True, **options)


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("embed kg --ontology onto.ttl --out v.csv --save-model onto.ttl", "input"),
        ("embed missing.ttl --out v.csv --save-model onto.ttl", "replace"),
        ("embed kg --out v.npz --save-model v.npz", "outputs"),
        ("similar kg --matrix labels.csv", "replace"),
        ("perturb kg --experiment add --out kg/a.nq", "input"),
        ("perturb kg --experiment schema --out s.nq --control s.nq", "outputs"),
        ("evaluate kg --labels labels.csv --map link.png", "input"),
    ],
)
def test_invalid_output_is_refused_before_work(tmp_path, command, message):
    (tmp_path / "kg").mkdir()
    (tmp_path / "kg" / "a.nq").write_text("<urn:a> <urn:p> <urn:b> <urn:g> .\n")
    (tmp_path / "onto.ttl").write_text(PREFIXES + ":A rdfs:subClassOf :B .")
    (tmp_path / "labels.csv").write_text("graph,label\nurn:g,yes\n")
    (tmp_path / "link.png").symlink_to("labels.csv")

    def read_files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    before = read_files()
    process = cli(*command.split(), cwd=tmp_path, exit_code=2)
    assert process.returncode == 2 and message in process.stderr
    assert read_files() == before


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize(
    "arguments", [QUERY, ["query", "demo", "ASK {}", "--json"], ["--help"], ["--version"]]
)
def test_full_stdout_fails_with_one_line(arguments):
    with Path("/dev/full").open("w") as full:
        process = run_unbuffered(arguments, full)
    assert process.returncode == 1
    assert process.stderr.startswith("Error: No space left") and len(process.stderr.splitlines()) == 1


def test_partial_stdout_write_fails(tmp_path):
    with (tmp_path / "rows.tsv").open("w") as file:
        process = run_unbuffered(QUERY, file, preexec_fn=limit_file_size)
    assert process.returncode == 1 and process.stderr.startswith("Error: File too large")


@pytest.mark.parametrize("name", ["v.csv", "v.parquet", "v.npz"])
def test_failed_write_leaves_no_file(tmp_path, name):
    process = run_unbuffered(
        ["embed", "demo", "--class", "Recipe", "--out", name], None, cwd=tmp_path, preexec_fn=limit_file_size
    )
    assert process.returncode == 1 and name in process.stderr and len(process.stderr.splitlines()) == 1
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("arguments", [QUERY, ["--help"], ["--version"]])
def test_closed_pipe_exits_silently(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    process = run_unbuffered(arguments, writer)
    os.close(writer)
    assert (process.returncode, process.stderr) == (1, "")
