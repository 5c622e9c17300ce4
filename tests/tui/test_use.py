"""Tests the Use tab by keyboard, from a verdict to a vector file and predictions."""

import shutil
from pathlib import Path

import polars as pl
from tui.driver import run_command, start_app

import kgstore
from kgstore.io.files import get_resource_path


async def test_use_tab_applies_recommendation():
    shutil.copy(get_resource_path("ontologies", "labels.tsv"), "my labels.tsv")
    async with start_app("demo") as driver:
        run = driver.app.run_pane
        use = driver.app.use_pane
        await driver.wait_for_text("In use")
        await driver.press_keys("f4")
        await driver.wait_for_text("[✓] wl", "Counts of WL")
        await driver.check_only(run.techniques, "wl")
        await driver.press_keys("tab")
        await driver.check_only(run.experiments, "delete")
        await driver.wait_for_text("Deletes the triples", "increase_rate")
        await driver.press_keys("tab", "enter")
        await driver.fill_prompt("wl.rounds", "2")
        await driver.wait_for_text("wl.rounds=2")
        await driver.press_keys("ctrl+g")
        await driver.wait_for_text("Your own truth")
        await driver.press_keys("down", "enter")
        await driver.wait_for_text("use this")
        await driver.press_keys("m", "tab")
        await driver.wait_until(lambda: driver.app.screen.focused.value == "my labels.tsv")
        await driver.press_keys("enter")
        await driver.wait_for_text("Enter sets")
        await driver.press_keys("escape")
        await driver.wait_for_text("[✓] neighbours", "--labels 'my labels.tsv'")
        await driver.press_keys("ctrl+r")
        await driver.wait_for_text("F9 uses wl")
        in_ui = kgstore.Run(driver.app.finished_run)
        run_command(run.command + " --jobs 0 --out theirs")
        scores = ["experiment", "increase_rate", "precision_at_1"]
        assert in_ui.scores.select(scores).rows() == kgstore.Run("theirs").scores.select(scores).rows()

        await driver.run_action("export vec")
        await driver.wait_for_text("wl (", "recommended for similarity", "rounds=2")
        await driver.wait_for_text("--out vectors.npz")
        await driver.press_keys("ctrl+r")
        await driver.wait_for_message("Wrote vectors.npz")
        exported = kgstore.load_vectors("vectors.npz")
        Path("vectors.npz").unlink()
        await driver.press_keys("f8")
        assert "--param wl.rounds=2" in driver.app.clipboard
        run_command(driver.app.clipboard)
        assert (kgstore.load_vectors("vectors.npz").vectors != exported.vectors).nnz == 0
        await driver.press_keys("down", "down", "enter")
        await driver.fill_prompt("use this", "my labels.tsv")
        await driver.press_keys("ctrl+r")
        await driver.wait_for_message("my labels.tsv")

        await driver.run_action("classify")
        await driver.press_keys("ctrl+r")
        await driver.wait_for_message("“Label predicate”")
        await driver.press_keys("down", "enter")
        await driver.fill_prompt("use this", "my labels.tsv")
        await driver.press_keys("ctrl+r")
        await driver.wait_for_text("Wrote model.npz", "95% interval")
        await driver.press_keys("f7")
        await driver.wait_for_text("actual", "60 rows")
        await driver.pilot.click("#tables", offset=(2, 0))
        await driver.wait_for_text("majority")

        await driver.run_action("predict")
        await driver.wait_for_text("kgstore predict demo", "--model model.npz")
        await driver.press_keys("ctrl+r")
        await driver.wait_for_text("60 predictions")
        await driver.type_text("recipe0")
        await driver.wait_for_text("9 of 60")
        expected = kgstore.predict("demo", "model.npz", root_class="Recipe")
        assert pl.read_csv("predictions.csv")["label"].equals(expected["label"])
        assert [row[1] for row in use.table.grid.table.rows] == expected["label"].head(9).to_list()

        await driver.press_keys("escape", "ctrl+r")
        await driver.wait_for_text("predictions.csv exists already")
        await driver.press_keys("escape")


async def test_use_tab_progress_and_cancel():
    shutil.copy(get_resource_path("ontologies", "labels.tsv"), "labels.tsv")
    async with start_app("demo", size=(160, 50)) as driver:
        await driver.wait_for_text("In use")
        await driver.press_keys("ctrl+p", *"start run")
        await driver.wait_for_text("kgstore benchmark demo --class Recipe --length 10 --repeats 3")
        await driver.press_keys("escape")
        await driver.run_action("classify")
        await driver.press_keys("down", "enter")
        await driver.fill_prompt("use this", "labels.tsv")
        await driver.press_keys(*["down"] * 9, "enter")
        await driver.fill_prompt("rounds of", "many")
        await driver.wait_for_text("“Repeats” must be an integer >= 1; got many.")
        await driver.press_keys(*["backspace"] * 4, *"100", "enter")
        await driver.wait_for_text("--repeats 100")
        await driver.press_keys("ctrl+r")
        await driver.wait_for_text("/1,000 Testing schema-profile")
        await driver.press_keys("escape")
        await driver.wait_for_message("“Classify” was cancelled")
    assert [path.name for path in Path().iterdir() if path.is_file()] == ["labels.tsv"]
