"""Tests the Open dialog, and the state after another source is opened."""

from pathlib import Path

from kgstore.tui.preferences import Preferences
from support import PREFIXES
from tui.driver import start_app

PETS = ":Cat rdfs:subClassOf :Pet . :tom a :Cat, :Pet . :kit a :Cat . :rex a :Dog ."


async def test_open_dialog_completion_and_history():
    Path("data").mkdir()
    Path("data/pets.ttl").write_text(PREFIXES + PETS)
    Path("data/petals.ttl").write_text("no Turtle")
    async with start_app() as driver:
        await driver.wait_for_text("Try the demo")
        await driver.press_keys("x", "enter")
        await driver.wait_for_text("✗ ")
        await driver.press_keys("backspace")
        box = driver.app.screen.paths.box
        for keys, completed in (("d", "data/"), ("", "data/pet"), ("a", "data/petals.ttl")):
            await driver.press_keys(*keys, "tab")
            await driver.wait_until(lambda completed=completed: box.value == completed)
        await driver.press_keys("enter")
        await driver.wait_for_text("✗ data/petals.ttl, line 1", "Try the demo")
        assert box.value == "data/petals.ttl"
        assert len(driver.app.screen.message_line.messages) == 1
        await driver.press_keys(*["backspace"] * 7, "s", "tab")
        await driver.wait_until(lambda: box.value == "data/pets.ttl")
        await driver.press_keys("enter")
        await driver.wait_for_text("Pet 2", "pets.ttl · not split yet")
        await driver.press_keys("enter")
        await driver.wait_for_text("2 graphs of")
        await driver.press_keys("ctrl+o")
        await driver.wait_for_text("recent")
    assert Preferences.load().recent == [str(Path("data/pets.ttl").absolute())]


async def test_new_source_resets_tabs():
    Path("pets.ttl").write_text(PREFIXES + PETS)
    Path("mine.ru").write_text("DELETE WHERE { ?s a ?class }")
    async with start_app("demo") as driver:
        await driver.wait_for_text("In use")
        await driver.press_keys("ctrl+g", *"e07")
        await driver.wait_for_text("1 of 60")
        await driver.run_action("add a .ru")
        await driver.fill_prompt("Add an experiment", "mine.ru")
        await driver.wait_until(lambda: "mine.ru" in driver.app.run_files)
        await driver.press_keys("f3", "#")
        await driver.wait_for_text("r:recipe07")

        await driver.press_keys("ctrl+o")
        await driver.fill_prompt("Try the demo", "pets.ttl")
        await driver.wait_for_text("Pet 2", "Type to filter")
        assert driver.app.focused.id == "catalog"
        await driver.press_keys("f3")
        await driver.wait_for_text("no graph")
        assert driver.app.sparql_pane.editor.text.startswith("#")
        await driver.press_keys("f4")
        await driver.wait_for_text("[✓] wl", "no graphs yet")
        assert "mine.ru" not in driver.app.run_pane.experiments.checked
        await driver.press_keys("f9")
        await driver.wait_for_text("kgstore embed pets.ttl --technique")
