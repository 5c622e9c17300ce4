"""Times streaming from a store: against Oxigraph's dump, on ten times the triples, and as an update.

Name the parts to run (speed, update, memory); by default, all. The stores are built once, in benchmarks/work.
"""

import resource
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path

from measure import WORK_DIRECTORY, load_mutag, run_python, write_mutag_copies

import kgstore

COPIES = 35
SELECTION = ("--class", "Compound")
CHARGE = "<http://dl-learner.org/carcinogenesis#charge>"

LOAD = """import sys, pyoxigraph as ox
store = ox.Store(sys.argv[1])
store.bulk_load(path=sys.argv[2])
store.flush()"""
DUMP = """import sys, pyoxigraph as ox
ox.Store.read_only(sys.argv[1]).dump("dump.nq")"""
READ_SCRIPT = Path(__file__).resolve().with_name("read_batches.py")


def measure_process(title, *arguments):
    """Run Python with `arguments` in a subprocess, and print its time and memory."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = run_python(*arguments, timeout=7200)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert result.exit_code == 0, result.output
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"  {title}: {result.wall:.1f} s, {cpu:.1f} CPU s, {result.megabytes:,.0f} MB", flush=True)
    return result


def print_verdict(title, value, limit):
    print(f"{title}: {value:.2f} (at most {limit:g}: {'met' if value <= limit else 'MISSED'})", flush=True)


def prepare_store(copy_count):
    path = WORK_DIRECTORY / f"mutag-x{copy_count}-store"
    if not path.exists():
        partial = path.with_suffix(".part")
        shutil.rmtree(partial, ignore_errors=True)
        measure_process(
            f"loading {copy_count} copies of MUTAG", "-c", LOAD, partial, write_mutag_copies(copy_count)
        )
        partial.rename(path)
    return path


@cache
def measure_embedding(copy_count):
    command = ("-m", "kgstore", "embed", prepare_store(copy_count), *SELECTION, "--out", "vectors.parquet")
    return measure_process(f"embedding {copy_count} copies of MUTAG", *command)


def time_embedding():
    dump = measure_process("Oxigraph's dump", "-c", DUMP, prepare_store(COPIES))
    print_verdict("Store to vectors, over the dump", measure_embedding(COPIES).wall / dump.wall, 1.2)


def time_update():
    """Time `embed --update` after adding a triple to every hundredth compound."""
    with tempfile.TemporaryDirectory(dir=WORK_DIRECTORY) as directory:
        store = shutil.copytree(prepare_store(COPIES), Path(directory, "store"))
        command = (
            "-m",
            "kgstore",
            "embed",
            store,
            *SELECTION,
            "--out",
            Path(directory, "v.parquet"),
            "--update",
        )
        measure_process("the first run", *command)
        changed = [f"{name}-c{copy}" for name in load_mutag().names for copy in range(COPIES)][::100]
        kgstore.update(store, "INSERT DATA {" + "".join(f"<{name}> {CHARGE} 1 ." for name in changed) + "}")
        reading = measure_process("reading all graphs", READ_SCRIPT, store)
        updating = measure_process("the update", *command)
    assert f"Embedded {len(changed)} graphs" in updating.output, updating.output
    print_verdict("Updating 1% of the graphs, over reading all", updating.wall / reading.wall, 1.3)


def measure_memory():
    small = measure_embedding(COPIES)
    large = measure_embedding(10 * COPIES)
    print_verdict("Memory for ten times the triples", large.megabytes / small.megabytes, 1.5)
    print_verdict("GB for 26 million triples", large.megabytes * 2**20 / 1e9, 2)


if __name__ == "__main__":
    parts = {"speed": time_embedding, "update": time_update, "memory": measure_memory}
    for name in sys.argv[1:] or parts:
        parts[name]()
