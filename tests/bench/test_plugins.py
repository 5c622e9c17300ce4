"""Test plug-in techniques in a benchmark: distances, diagnostics, debugging and code fingerprints."""

import bdb
import copy
import sys
import threading
from dataclasses import dataclass

import numpy as np
import pytest
from support import create_fast_embedder, get_triple_sets, run_python

import kgstore
from kgstore._utils.fingerprints import compute_code_fingerprint
from kgstore._utils.options import render_message
from kgstore.bench.summary_builder import build_summary
from kgstore.bench.trials import measure_series
from kgstore.embedders.baselines import Size
from kgstore.embedders.registry import BUILT_IN
from kgstore.messages import Option

SMALL_RUN = {"experiments": "delete", "lengths": 4, "repeats": 1}


def render_notes(run):
    summary = build_summary(kgstore.Run(run.folder))
    return "\n".join(map(render_message, summary.notes))


def compute_jaccard_distances(graphs, others):
    return np.array(
        [[len(a ^ b) / len(a | b) for b in get_triple_sets(others)] for a in get_triple_sets(graphs)]
    )


@pytest.mark.parametrize("base", [kgstore.Embedder, Size], ids=["no vectors", "other vectors"])
@pytest.mark.parametrize("is_trained_once", [False, True], ids=["fitted on each series", "trained once"])
def test_trial_uses_overridden_distances(demo, base, is_trained_once):
    @dataclass(kw_only=True, eq=False)
    class Jaccard(base):
        name = "jaccard"
        trains_once = is_trained_once

        def _distances(self, graphs, others):
            return compute_jaccard_distances(graphs, others)

    run = kgstore.benchmark(demo, Jaccard(), jobs=0, **SMALL_RUN | {"experiments": ["delete", "equivalent"]})
    delete_trial, equivalent_trial = run.trials
    series = run.series("delete", 4, 0)
    removed = np.cumsum([0, *(step["removed_count"] for step in series["steps"])])
    assert delete_trial.distances == pytest.approx(removed / demo[series["origin"]].sizes[0])
    assert delete_trial.scores["increase_rate"] == 1
    assert equivalent_trial.scores["drift"] > 0


@pytest.mark.filterwarnings("ignore::kgstore.KgstoreWarning")
@pytest.mark.parametrize("name", [name for name in BUILT_IN if not kgstore.embedder(name).trains_once])
def test_measure_matches_public_distances(demo, name):
    series = kgstore.make_series(demo, "substitute", length=5)
    expected = create_fast_embedder(name).fit(series.graphs).distances(series.graphs[0], series.graphs)[0]
    assert measure_series(create_fast_embedder(name), series, None)["distances"] == pytest.approx(
        expected, abs=1e-6
    )


def test_distances_follow_vectors_is_not_inherited_by_override(demo):
    class VectorBased(Size):
        distances_follow_vectors = True

        def _distances(self, graphs, others):
            raise AssertionError("Distances must be computed from the vectors.")

    class Overriding(VectorBased):
        def _distances(self, graphs, others):
            return np.full((len(graphs), len(others)), 7.0)

    series = kgstore.make_series(demo, "delete", length=3)
    sizes = series.graphs.sizes
    assert measure_series(VectorBased(), series, None)["distances"] == (sizes[0] - sizes).tolist()
    assert measure_series(Overriding(), series, None)["distances"] == [7, 7, 7]


def test_notes_reference_stored_output_and_traceback(demo):
    class Printing(Size):
        name = "printing"

        def _fit(self, graphs):
            print("fitting on", len(graphs))

    class Failing(Size):
        name = "failing"

        def _fit(self, graphs):
            raise kgstore.UsageError(t"Lower {Option('depth')}.")

    run = kgstore.benchmark(demo, [Printing(), Failing()], jobs=1, **SMALL_RUN)
    printing, failing = kgstore.Run(run.folder).trials
    assert printing.status == "ok" and "fitting on 4\n" in printing.output
    assert failing.error.references == [Option("depth")]
    assert f'{__file__}", line' in failing.traceback
    assert "Lower --depth." in render_notes(run)
    assert all(run.get_path("trials", *trial.key).name in render_notes(run) for trial in (printing, failing))


def test_jobs_zero_supports_breakpoint_and_debugger_quit(demo, monkeypatch):
    class WithBreakpoint(Size):
        def _fit(self, graphs):
            breakpoint()

    threads = set()
    monkeypatch.setattr(sys, "breakpointhook", lambda: threads.add(threading.current_thread()))
    kgstore.benchmark(demo, WithBreakpoint(), jobs=0, **SMALL_RUN)
    assert threads == {threading.current_thread()}

    def quit_debugger():
        raise bdb.BdbQuit

    monkeypatch.setattr(sys, "breakpointhook", quit_debugger)
    with pytest.raises(bdb.BdbQuit):
        kgstore.benchmark(demo, WithBreakpoint(), jobs=0, **SMALL_RUN)


@pytest.mark.parametrize(
    ("attribute", "state"),
    [("state_", {1, 2}), ("state_", {1: 2}), ("_state", [1, 2])],
    ids=["no JSON value", "changed by JSON", "not saved"],
)
def test_resume_retrains_unsaveable_model(demo, tmp_path, attribute, state):
    class Unsaveable(Size):
        trains_once = True

        def _fit(self, graphs):
            setattr(self, attribute, state)

        def _transform(self, graphs):
            assert getattr(self, attribute) == state
            return super()._transform(graphs)

    first = kgstore.benchmark(demo, Unsaveable(), out=tmp_path, jobs=0, **SMALL_RUN)
    first.get_path("trials", *first.trials[0].key).unlink()
    resumed = kgstore.benchmark(demo, Unsaveable(), out=tmp_path, jobs=0, **SMALL_RUN)
    assert first.trials[0].status == resumed.trials[0].status == "ok"
    assert "cannot be saved" in render_notes(resumed)


PLUGIN_SOURCE = """
import kgstore, numpy as np
NAMES = {"a", "b", "c", "d"}
WEIGHTS = np.ones(5000)

def get_power():
    return 1

class PluginEmbedder(kgstore.Embedder):
    name = "plugin"

    @property
    def shift(self):
        return 0

    def _transform(self, graphs):
        import helpers
        scale = WEIGHTS[2500] * len(NAMES) * helpers.SCALE
        return (graphs.sizes[:, None] ** get_power() + self.shift) * scale
"""
EDITS = [("return 1", "return 2"), ("return 0", "return 3"), ("ones(", "zeros("), ('"d"', '"e"'), ("**", "+")]


@pytest.fixture
def can_open_run(demo, tmp_path, monkeypatch):
    """Return a predicate: whether a class can open the run directory that the first class created."""
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "helpers.py").write_text("SCALE = 1")

    def can_open(embedder_type):
        settings = kgstore.Settings(techniques="plugin", **SMALL_RUN)
        try:
            kgstore.Runner(demo, settings, out=tmp_path / "run", own={"plugin": embedder_type()})
        except kgstore.KgstoreError as error:
            assert "technique code" in str(error)
            return False
        return True

    return can_open


def define_in_notebook(code):
    cell = {"__name__": "__main__"}
    exec(code, cell)
    return cell["PluginEmbedder"]


def test_notebook_edit_invalidates_run(can_open_run, tmp_path):
    assert can_open_run(define_in_notebook(PLUGIN_SOURCE))
    assert can_open_run(define_in_notebook(f"unrelated = 1\n{PLUGIN_SOURCE}"))
    assert [edit for edit in EDITS if can_open_run(define_in_notebook(PLUGIN_SOURCE.replace(*edit)))] == []
    (tmp_path / "helpers.py").write_text("SCALE = 2")
    assert not can_open_run(define_in_notebook(PLUGIN_SOURCE))


def test_module_edit_invalidates_run_without_reload(can_open_run, tmp_path):
    (tmp_path / "edited_plugin.py").write_text(PLUGIN_SOURCE)
    from edited_plugin import PluginEmbedder

    assert can_open_run(PluginEmbedder) and can_open_run(PluginEmbedder)
    (tmp_path / "edited_plugin.py").write_text(PLUGIN_SOURCE.replace(*EDITS[0]))
    assert not can_open_run(PluginEmbedder)


def test_fingerprint_ignores_copies_and_annotation_caches():
    plugin = define_in_notebook(
        PLUGIN_SOURCE.replace('name = "plugin"', 'name = "plugin"\n    size: int = 3')
    )
    expected = compute_code_fingerprint(plugin)
    copy.copy(plugin())
    assert plugin.__annotations__ == {"size": int}
    assert compute_code_fingerprint(plugin) == expected


def test_unchanged_script_resumes_in_new_process(tmp_path):
    (tmp_path / "helpers.py").write_text("SCALE = 1")
    script = f"""import sys; sys.path.append(sys.argv[1]){PLUGIN_SOURCE}
PluginEmbedder.trains_once = True
out = sys.argv[1] + "/run"
for _ in range(2):
    events = []
    kgstore.benchmark(kgstore.demo_graphs(), PluginEmbedder(), out=out, progress=events.append, **{SMALL_RUN})
    print(events[0].done)
"""
    outputs = [run_python(script, tmp_path, PYTHONHASHSEED=seed).split() for seed in "12"]
    assert outputs == [["0", "1"], ["1", "1"]]
