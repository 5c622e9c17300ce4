"""Test the runner: reproducibility, resuming, failure isolation and the run directory."""

import json
import os
import random
import re
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest
from support import build_graphs, cli, cli_subprocess

import kgstore
from kgstore.bench.training import split_test_and_training
from kgstore.embedders.baselines import Size
from kgstore.rdf import ntriples

SETTINGS = {
    "techniques": ["wl", "random"],
    "experiments": ["substitute", "schema", "equivalent", "examples/lose-types.ru"],
    "lengths": [6],
    "repeats": 12,
}
OPTIONS = ["--class", "Recipe", "--length", "6", "--repeats", "12"]
OPTIONS += [f"--technique={name}" for name in SETTINGS["techniques"]]
OPTIONS += [f"--experiment={name}" for name in SETTINGS["experiments"]]
pytestmark = pytest.mark.xdist_group("runner")


def extract_results(run):
    return [
        (trial.key, trial.status, trial.distances, trial.control, trial.scores.get("drift"))
        for trial in run.trials
    ]


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def filter_running(processes):
    return [
        process for process in processes if process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    ]


@pytest.fixture(scope="module")
def reference(demo):
    run = kgstore.benchmark(demo, jobs=1, **SETTINGS)
    assert {trial.status for trial in run.trials} == {"ok"}
    return run


def test_two_jobs_match_reference(demo, reference):
    assert extract_results(kgstore.benchmark(demo, jobs=2, **SETTINGS)) == extract_results(reference)


def test_zero_jobs_match_reference(demo, reference):
    assert extract_results(kgstore.benchmark(demo, jobs=0, **SETTINGS)) == extract_results(reference)


def test_different_seed_changes_distances(demo, reference):
    other = kgstore.benchmark(demo, "wl", experiments="substitute", lengths=6, repeats=1, seed=1)
    assert other.trials[0].distances != reference.trials[0].distances


def test_results_ignore_input_order_and_hash_seed(tmp_path, reference):
    lines = ntriples.to_text(kgstore.open("demo").match()).splitlines(keepends=True)
    random.Random(0).shuffle(lines)
    (tmp_path / "kg.nt").write_text("".join(lines))
    cli_subprocess("benchmark", "kg.nt", *OPTIONS, "--out", "run", cwd=tmp_path, PYTHONHASHSEED="7")
    assert extract_results(kgstore.Run(tmp_path / "run")) == extract_results(reference)

    cli("run", tmp_path / "run" / "experiment.toml", "--out", tmp_path / "again")
    assert extract_results(kgstore.Run(tmp_path / "again")) == extract_results(reference)


@pytest.mark.parametrize("stop_signal", [signal.SIGKILL, signal.SIGINT])
def test_killed_run_resumes_without_orphan_processes(tmp_path, reference, stop_signal):
    arguments = ["benchmark", "demo", *OPTIONS, "--out", str(tmp_path), "--jobs", "1"]
    process = psutil.Popen([sys.executable, "-m", "kgstore", *arguments], stderr=subprocess.PIPE, text=True)
    wait_until(lambda: any(tmp_path.glob("trials/*.json")))
    children = process.children(recursive=True)
    process.send_signal(stop_signal)
    assert "Traceback" not in process.communicate()[1]
    wait_until(lambda: not filter_running(children), 10)
    modification_times = {path: path.stat().st_mtime_ns for path in tmp_path.glob("trials/*.json")}
    assert children and 0 < len(modification_times) < reference.planned

    assert f" {len(modification_times)} of {reference.planned}" in cli(*arguments).stderr
    assert extract_results(kgstore.Run(tmp_path)) == extract_results(reference)
    assert modification_times == {path: path.stat().st_mtime_ns for path in modification_times}


def test_dask_matches_reference_after_worker_loss(tmp_path, demo, reference):
    with ExitStack() as stack:

        def start_dask(role, *options):
            command = [
                sys.executable,
                "-m",
                f"distributed.cli.dask_{role}",
                "--host",
                "127.0.0.1",
                "--no-dashboard",
            ]
            command += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", "dask.json", *options]
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        start_dask("scheduler", "--port", "0")
        workers = [
            psutil.Process(start_dask("worker", "--nthreads", "1", "--no-nanny").pid) for _ in range(2)
        ]
        scheduler_file = tmp_path / "dask.json"
        wait_until(lambda: scheduler_file.exists() and scheduler_file.read_text().endswith("}"))
        address = json.loads(scheduler_file.read_text())["address"]
        from distributed import Client

        with Client(address) as client:
            client.wait_for_workers(2, timeout=60)
        has_run_trials = []

        def kill_first_worker(event):
            if event.done == 20:
                has_run_trials.extend(bool(worker.children()) for worker in workers)
                workers[0].kill()

        run = kgstore.benchmark(demo, scheduler=address, progress=kill_first_worker, **SETTINGS)
        assert extract_results(run) == extract_results(reference)
        assert has_run_trials == [True, True]


def test_failed_trials_are_recorded_and_isolated(demo):
    @dataclass(kw_only=True, eq=False)
    class Faulty(Size):
        name = "faulty"
        fault: str = kgstore.parameter("raise", "")

        def _transform(self, graphs):
            print("about to", self.fault)
            if self.fault == "crash":
                os._exit(9)
            if self.fault == "hang":
                time.sleep(99)
            return 1 / 0

    faulty = [Faulty(fault=fault) for fault in ("raise", "crash", "hang")]
    run = kgstore.benchmark(
        demo, [*faulty, "wl"], experiments="add", lengths=4, repeats=1, time_limit=8, jobs=2
    )
    raised, crashed, hung, succeeded = run.trials
    assert "ZeroDivisionError" in raised.error and "1 / 0" in raised.traceback
    assert "crashed" in crashed.error
    assert re.search("time.limit", hung.error)
    assert all(
        f"about to {embedder.fault}" in trial.output
        for embedder, trial in zip(faulty, run.trials, strict=False)
    )
    assert succeeded.scores["increase_rate"] == 1
    assert run.scores["failed"].to_list() == [1, 1, 1, 0]


def test_run_directory_rejects_different_run(tmp_path, demo):
    script = tmp_path / "my.ru"
    script.write_text("DELETE WHERE { ?s a ?c }")
    settings = kgstore.Settings(techniques="size", experiments=[script], lengths=2, repeats=1)
    kgstore.Runner(demo, settings, out=tmp_path / "run")
    changes = [
        (demo[1:], settings, "data"),
        (demo, settings.changed(seed=1), "seed"),
        (demo, settings.changed(infer=True), "techniques"),
    ]
    for graphs, changed, identity_key in changes:
        with pytest.raises(kgstore.KgstoreError, match=f"different .*{identity_key}"):
            kgstore.Runner(graphs, changed, out=tmp_path / "run")
    with pytest.raises(kgstore.KgstoreError, match="`out=`"):
        kgstore.Runner(demo, settings, out=tmp_path)
    script.write_text("DELETE WHERE { ?s ?p 1 }")
    with pytest.raises(kgstore.KgstoreError, match="different experiments"):
        kgstore.Runner(demo, settings, out=tmp_path / "run")


def test_cancel_preserves_finished_trials(tmp_path, demo):
    before = set(psutil.Process().children())
    runner = kgstore.Runner(demo, kgstore.Settings(**SETTINGS), out=tmp_path, jobs=1)
    for event in runner.events():
        if event.done == 3:
            runner.cancel()
    assert 3 <= len(kgstore.Run(tmp_path).trials) < runner.run.planned
    assert not filter_running(set(psutil.Process().children()) - before)


def test_neural_technique_trains_once_on_held_out_graphs(demo):
    run = kgstore.benchmark(
        demo, "simgnn", params={"simgnn": {"steps": 5}}, experiments=["add"], lengths=3, repeats=6, jobs=1
    )
    training = split_test_and_training(demo, 0)[1].names
    tested = {run.series("add", 3, repeat)[role] for repeat in range(6) for role in ("origin", "partner")}
    assert run.training["simgnn"]["graphs"] == len(training) == 15
    assert tested.isdisjoint(training)
    assert run.scores["train_seconds"].item() > 0
    assert run.get_path("training", "simgnn", suffix=".npz").exists()


def test_inapplicable_experiment_is_skipped_with_reason():
    run = kgstore.benchmark(
        build_graphs(":a :p :b ."), "wl", experiments=["schema", "entity"], lengths=10, repeats=1
    )
    skipped, shortened = run.trials
    assert skipped.status == "skipped" and "class" in skipped.error
    assert len(shortened.distances) == run.scores["shortest"][1] == 3


def test_newer_run_format_is_rejected(tmp_path):
    (tmp_path / "run.json").write_text('{"format": 99}')
    with pytest.raises(kgstore.KgstoreError, match="run format 99"):
        kgstore.Run(tmp_path)


def test_format_1_derives_definitions_from_settings(tmp_path):
    manifest = json.loads((Path(__file__).parents[1] / "formats/1/run/run.json").read_text())
    manifest["experiments"] = ["class-distance", "add", "paired", "still"]
    manifest["settings"]["experiments"] = [
        "Class-Distance",
        "gone/add.ru",
        {"script": "paired.ru", "control": "other.ru", "expect": "rise"},
        {"script": "still.ru", "expect": "zero"},
    ]
    manifest["techniques"]["wl"]["learns_distance"] = True
    (tmp_path / "run.json").write_text(json.dumps(manifest))
    run = kgstore.Run(tmp_path)
    main_scores = [experiment.main_score for experiment in run.experiment_definitions.values()]
    assert main_scores == ["spearman", "increase_rate", "schema_score", "drift"]
    assert run.techniques["wl"]["trains_once"]
