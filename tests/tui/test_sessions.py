"""Tests whole keyboard sessions, from opening a source to reading the results."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from tui.driver import run_command, start_app

import kgstore

UPDATE = "DELETE { ?s :grams ?o } WHERE { ?s :grams ?o FILTER(kg:random(?s) < kg:fraction()) }"
DETERMINISTIC_COLUMNS = [
    "technique",
    "experiment",
    "length",
    "increase_rate",
    "record_rate",
    "spearman",
    "schema_score",
]


async def test_full_session_matches_cli_scores():
    async with start_app() as driver:
        run = driver.app.run_pane
        results = driver.app.results_pane
        await driver.wait_for_text("Try the demo")
        await driver.press_keys("enter")
        await driver.wait_for_text("In use", "Recipe 60")

        await driver.press_keys("f7")
        await driver.wait_for_text("Exclude predicates")
        await driver.type_text("usesTool\n")
        await driver.wait_for_text("✗ dropped")
        await driver.press_keys("escape")
        graphs = kgstore.open("demo").split(root_class="Recipe", exclude="usesTool")
        await driver.wait_for_text(
            "Ctrl+R splits", "1 predicate", f"60 graphs of {graphs.sizes.mean():.0f} triples"
        )
        await driver.press_keys("ctrl+r")
        await driver.wait_for_text("In use", f"{graphs.sizes[0]} triples")

        await driver.press_keys("f3", "down", "down", "shift+up", "shift+up", "delete")
        await driver.type_text(UPDATE)
        await driver.press_keys("ctrl+r")
        weight_count = graphs[0].triples()["p"].str.ends_with("grams>").sum()
        await driver.wait_for_text(f"0 added, {weight_count} removed", "− removed", ":grams")
        await driver.press_keys("ctrl+s")
        await driver.wait_for_text("Save the update")
        await driver.type_text("no-grams\n")
        await driver.wait_for_message("Saved no-grams.ru")
        assert Path("no-grams.ru").read_text().splitlines() == [
            f"PREFIX : <{graphs.prefixes['']}>",
            "PREFIX kg: <urn:kgstore:>",
            UPDATE,
        ]

        await driver.press_keys("f4")
        await driver.wait_for_text("[✓] wl")
        assert "no-grams.ru" in run.experiments.checked
        await driver.check_only(run.techniques, "random", "wl")
        await driver.press_keys("tab")
        await driver.check_only(run.experiments, "schema", "no-grams.ru")
        await driver.press_keys("tab", "enter")
        await driver.wait_for_text("wl.rounds")
        await driver.type_text("3\n")
        await driver.wait_for_text("3 (set)")
        await driver.press_keys("tab", "tab", "5", "tab", "2", "tab", "7")
        await driver.wait_until(lambda: "--seed 7" in run.command)
        await driver.wait_for_text("8 trials")
        await driver.press_keys("ctrl+s")
        await driver.wait_for_text("Save the settings")
        await driver.press_keys("enter")
        await driver.wait_for_message("Saved experiment.toml")

        await driver.press_keys("ctrl+r")
        await driver.wait_for_text("Recommendation · demo-")
        await driver.wait_until(lambda: not results.is_run_active)
        in_ui = kgstore.Run(results.results.folder)
        await driver.wait_for_text("Use wl to measure change.", "One graph is one Recipe")
        await driver.press_keys("right")
        await driver.wait_for_text("▸0.50", "wl on schema · schema_score 0.50")
        assert kgstore.Settings(**vars(in_ui.settings)).resolve_paths(Path.cwd()) == kgstore.Settings.read(
            "experiment.toml"
        )

        await driver.press_keys("right", "enter")
        await driver.wait_for_text("Step 1 of 4")
        await driver.press_keys("right", "r")
        step = in_ui.series("no-grams", 5, 1)["steps"][1]
        first_removed = graphs.short(step["removed"][0][0])
        await driver.wait_for_text(
            "Step 2 of 4 · repeat 2", "PREFIX", f"{step['removed_count']} removed", first_removed
        )
        await driver.press_keys("escape", "t")
        await driver.wait_for_text("quality", "grows")

        await driver.press_keys("escape", "e")
        await driver.wait_for_text("markdown")
        await driver.type_text("mark\n")
        await driver.wait_for_text("report.md")
        await driver.press_keys("enter")
        await driver.wait_for_message("Wrote")
        assert "no-grams" in (in_ui.folder / "report.md").read_text()

        arguments = shlex.split(run.command)
        assert arguments[-2:] == ["--param", "wl.rounds=3"]
        subprocess.run([sys.executable, "-m", *arguments, "--out", "runs/cli", "--jobs", "1"], check=True)
        in_cli = kgstore.Run("runs/cli")
        assert (
            in_ui.scores.select(DETERMINISTIC_COLUMNS).rows()
            == in_cli.scores.select(DETERMINISTIC_COLUMNS).rows()
        )
        assert [trial.distances for trial in in_ui.trials] == [trial.distances for trial in in_cli.trials]

        await driver.press_keys("c")
        await driver.wait_for_text("▸cli")
        await driver.press_keys("enter")
        await driver.wait_for_text("nothing.", "same")
        await driver.press_keys("escape", "o")
        await driver.wait_for_text("Open a run")
        await driver.type_text("cli\n")
        await driver.wait_for_text("Recommendation · cli")


async def test_cancelled_run_resumes():
    async with start_app("demo") as driver:
        run = driver.app.run_pane
        results = driver.app.results_pane
        await driver.wait_for_text("In use")
        await driver.press_keys("f4")
        await driver.wait_for_text("[✓] wl")
        await driver.check_only(run.techniques, "wl")
        await driver.press_keys("tab")
        await driver.check_only(run.experiments, "add")
        await driver.press_keys("tab", "tab", "tab", "tab", *"5000", "ctrl+r")
        await driver.wait_for_text("The run is unfinished", "/5,000", "left", "▸1.00")
        await driver.press_keys("escape")
        await driver.wait_for_message("trials kept")
        directory = results.results.folder
        cancelled = {path: path.read_bytes() for path in directory.glob("trials/*.json")}
        assert len(cancelled) == results.results.done

        await driver.press_keys("ctrl+r")
        await driver.wait_until(lambda: results.results.done > len(cancelled))
        seen = results.results.done
        await driver.press_keys("ctrl+q")
    assert seen <= len(kgstore.Run(directory).trials) < 5000

    async with start_app() as driver:
        await driver.press_keys("escape", "f5", "o")
        await driver.wait_for_text(directory.name, "/5000")
        await driver.press_keys("enter")
        await driver.wait_for_text("Ctrl+R resumes")
        results = driver.app.results_pane
        seen = len(kgstore.Run(directory).trials)
        await driver.press_keys("ctrl+r")
        await driver.wait_until(lambda: results.results.done > seen)
    assert all(path.read_bytes() == content for path, content in cancelled.items())


async def test_explore_matches_api(demo):
    async with start_app("demo", size=(160, 50)) as driver:
        await driver.wait_for_text("In use")
        await driver.press_keys("f6")
        await driver.wait_for_text("only in A")
        await driver.press_keys("f7")
        await driver.fill_prompt("Counts of WL", "wl")
        await driver.press_keys("ctrl+g")
        await driver.type_text("recipe07\n")
        second, distance = kgstore.similar(demo, "recipe07", "wl").row(1)
        await driver.wait_for_text(f"{distance:.4f}")
        await driver.press_keys("down")
        features = kgstore.compare(demo["recipe07"], demo[second], "wl").features
        await driver.wait_for_text(
            f"Why B, {demo.short(second)}", f"distance {distance:.4f}", features["feature"][0][:40]
        )
        compared, ranked = (
            json.loads(run_command(driver.app.explore_pane.format_action_command(action) + " --json"))
            for action in ("copy", "search")
        )
        assert (compared["distance"], ranked["nearest"][1]["graph"]) == (pytest.approx(distance), second)
        await driver.press_keys("enter")
        await driver.wait_until(lambda: driver.app.graph[0] == demo.short(second))
