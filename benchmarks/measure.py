"""Data loading, timing and reporting that the benchmarks share."""

import gzip
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import kgstore

WORK_DIRECTORY = Path(__file__).resolve().parent / "work"
TYPE = "<http://www.w3.org/1999/02/22-rdf-syntax-ns#type>"


@dataclass(frozen=True)
class Timing:
    wall: float
    cpu: float
    return_value: object


def get_data_path(name):
    if not os.environ.get("KGSTORE_DATA"):
        sys.exit("Set KGSTORE_DATA to a directory with MUTAG and AIFB (see docs/development.md).")
    return Path(os.environ["KGSTORE_DATA"]).resolve() / name


def load_mutag():
    return kgstore.open(get_data_path("mutag.nt.gz")).split(root_class="Compound")


def write_mutag_copies(copy_count):
    """Return the path of an N-Triples file with `copy_count` copies of MUTAG with distinct individuals."""
    path = WORK_DIRECTORY / f"mutag-x{copy_count}.nt"
    if path.exists():
        return path
    with gzip.open(get_data_path("mutag.nt.gz"), "rt") as file:
        triples = [line[:-3].split(" ", 2) for line in file if line.strip()]
    individuals = {s for s, p, o in triples if p == TYPE and "carcinogenesis#" in o}
    WORK_DIRECTORY.mkdir(exist_ok=True)
    with path.with_suffix(".part").open("w") as file:
        file.writelines(f"{s} {p} {o} .\n" for s, p, o in triples if s not in individuals)
        for copy in range(copy_count):
            renamed = {term: f"{term[:-1]}-c{copy}>" for term in individuals}
            file.writelines(
                f"{renamed[s]} {p} {renamed.get(o, o)} .\n" for s, p, o in triples if s in renamed
            )
    return path.with_suffix(".part").rename(path)


def select_names(names):
    """Return the `names` that contain a command-line argument, or all of them if none does."""
    return [name for name in names if any(word in name for word in sys.argv[1:])] or list(names)


def time_function(function, repeats=3):
    """Return the median wall and CPU seconds of `function()`, and its last result."""
    wall_times = []
    cpu_times = []
    for _ in range(repeats):
        wall = time.perf_counter()
        cpu = time.process_time()
        result = function()
        wall_times.append(time.perf_counter() - wall)
        cpu_times.append(time.process_time() - cpu)
    return Timing(statistics.median(wall_times), statistics.median(cpu_times), result)


def print_comparison(title, ours, peer_name, peer, target, unit="s"):
    """Print one comparison. `target` is the minimum ratio of `peer` to `ours`."""
    verdict = "met" if peer / ours >= target else "MISSED"
    print(
        f"{title}: kgstore {ours:.3g} {unit}, {peer_name} {peer:.3g} {unit}, "
        f"ratio {peer / ours:.2f} (target {target:g}: {verdict})",
        flush=True,
    )


@dataclass(frozen=True)
class ProcessResult:
    wall: float
    megabytes: float
    exit_code: int
    output: str


def run_python(*arguments, repeats=1, timeout=1800, max_gigabytes=20):
    """Run Python with `arguments` under time and memory limits, and return the run of median wall time.

    The memory is the peak of the largest single process.
    """

    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (max_gigabytes << 30,) * 2)

    runs = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as directory, tempfile.TemporaryFile("w+") as log:
            start = time.perf_counter()
            command = [sys.executable, *map(str, arguments)]
            child = subprocess.Popen(command, cwd=directory, stdout=log, stderr=log, preexec_fn=limit_memory)
            timer = threading.Timer(timeout, child.kill)
            timer.start()
            _, status, usage = os.wait4(child.pid, 0)
            wall = time.perf_counter() - start
            child.returncode = os.waitstatus_to_exitcode(status)
            timer.cancel()
            log.seek(0)
            runs.append(ProcessResult(wall, usage.ru_maxrss / 1024, child.returncode, log.read().strip()))
    return sorted(runs, key=lambda run: run.wall)[repeats // 2]
