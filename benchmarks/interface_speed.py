"""Measures seconds and peak GB of every command on a file, a store and an endpoint, in subprocesses.

Arguments narrow it to the inputs, kinds of source or commands whose names contain them. The inputs have a
tenth of their size, unless `full` is among the arguments.
"""

import random
import shutil
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from measure import get_data_path, run_python, select_names, write_mutag_copies
from shapes import SHAPES, write_shape

import kgstore

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from sources.servers import run_oxigraph

IS_FULL = "full" in sys.argv
TIMEOUT_SECONDS = 300 if IS_FULL else 30
MAX_GIGABYTES = 8
# Templates of the arguments after `kgstore`.
COMMANDS = {
    "stats": "stats {source} {select}",
    "perturb": "perturb {source} {select} --graph {first} --experiment schema --out s.nq",
    "benchmark": "benchmark {source} {select} --technique=schema-sketch --technique=wl --length=10 "
    "--repeats=1",
    "embed": "embed {source} {select} --out v.npz",
    "compare": "compare {source} {first} {second} {select}",
    "similar, one": "similar {source} {select} --graph {first}",
    "similar, all": "similar {source} {select} --out n.parquet",
    "survey": "survey {source} {select}",
    "changes": "changes {source} {select}",
    "evaluate": "evaluate {source} {select} --labels {labels} --folds 3 --repeats 1 --save-model {model}",
    "predict": "predict {source} {select} --model {model} --out p.parquet",
    "split": "split {source} {select} --into store",
    "query": "query {source} {count}",
    "load": "load store {source}",
}
SOURCELESS_COMMANDS = ("--help", "techniques", "init", "report {run}", "update {store} {insert}")
SPARQL = {"count": "SELECT (COUNT(*) AS ?n) { ?s ?p ?o }", "insert": "INSERT DATA { <urn:a> <urn:b> 1 }"}
INPUTS = {
    "MUTAG × 35": lambda: (write_mutag_copies(35 if IS_FULL else 3), "Compound"),
    **{name: lambda name=name: (write_shape(name, 1 if IS_FULL else 0.1), "Root") for name in SHAPES},
}
# Once read, graphs cost the same from any source. So these slow commands read only files.
FROM_FILES_ONLY = () if IS_FULL else ("benchmark", "survey", "similar, all", "changes")


@contextmanager
def provide_file(file, directory):
    yield file


@contextmanager
def provide_store(file, directory):
    if not (directory / "store").exists():
        kgstore.load(directory / "store", file)
    yield directory / "store"


@contextmanager
def provide_endpoint(file, directory):
    with (
        provide_store(file, directory) as store,
        run_oxigraph(directory, shutil.copytree(store, directory / "served")) as server,
    ):
        yield server.url


SOURCE_KINDS = {"file": provide_file, "store": provide_store, "endpoint": provide_endpoint}


def measure_command(template, values):
    arguments = [word.format(**values) for word in template.split()]
    result = run_python("-m", "kgstore", *arguments, timeout=TIMEOUT_SECONDS, max_gigabytes=MAX_GIGABYTES)
    if result.exit_code:
        print(f"{' '.join(arguments)}: {result.output[-400:]}", file=sys.stderr)
    if result.exit_code and result.wall >= TIMEOUT_SECONDS:
        return f"over {TIMEOUT_SECONDS}"
    if result.exit_code:
        return "refused" if result.exit_code in (1, 2) and "Traceback" not in result.output else "FAILED"
    return f"{result.wall:.1f} / {result.megabytes / 1024:.1f}"


def create_placeholders(file, root_class, directory):
    """Return the values for the templates in `COMMANDS`, and write a table of random labels."""
    names = kgstore.open(file).split(root_class=root_class).names
    shuffled = enumerate(random.Random(0).sample(names, len(names)))
    (directory / "labels.tsv").write_text("".join(f"{name}\t{row % 2}\n" for row, name in shuffled))
    values = {
        "first": names[0],
        "second": names[1],
        "labels": directory / "labels.tsv",
        "model": directory / "model.npz",
    }
    return values | SPARQL | {"select": f"--class={root_class}"}


def is_applicable(command, kind):
    return kind == "file" or command not in ("load", *FROM_FILES_ONLY)


def time_input(name, commands):
    file, root_class = INPUTS[name]()
    with tempfile.TemporaryDirectory() as directory:
        values = create_placeholders(file, root_class, Path(directory))
        for kind in select_names(SOURCE_KINDS):
            with SOURCE_KINDS[kind](file, Path(directory)) as source:
                cells = [
                    measure_command(COMMANDS[command], values | {"source": source})
                    if is_applicable(command, kind)
                    else ""
                    for command in commands
                ]
            print(f"| {name} | {kind} | {' | '.join(cells)} |", flush=True)


def time_sourceless_commands():
    with tempfile.TemporaryDirectory() as directory:
        run = kgstore.benchmark(
            kgstore.demo_graphs(), ["schema-sketch", "wl"], lengths=10, out=f"{directory}/run"
        )
        kgstore.load(f"{directory}/store", get_data_path("mutag.nt.gz"))
        for template in SOURCELESS_COMMANDS:
            figures = measure_command(template, SPARQL | {"run": run.folder, "store": f"{directory}/store"})
            print(f"{template.split()[0]}: {figures}")


if __name__ == "__main__":
    commands = select_names(COMMANDS)
    if "predict" in commands:  # which needs the model of evaluate
        commands = [command for command in COMMANDS if command in (*commands, "evaluate")]
    print(f"| input{'' if IS_FULL else ', a tenth of it'} | source | {' | '.join(commands)} |")
    print("| --- " * (2 + len(commands)) + "|")
    for name in select_names(INPUTS):
        time_input(name, commands)
    if len(sys.argv) == 1:
        time_sourceless_commands()
