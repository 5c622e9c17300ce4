"""One new module adds a command to both interfaces."""

import sys

import pytest
from support import PREFIXES, cli, cli_json

import kgstore.commands

MODULE = '''
from dataclasses import dataclass, replace

from .base import INSPECT, Context, GraphOptions, Result, Table, argument, command, option


@dataclass(kw_only=True)
class GrowthOptions(GraphOptions):
    text: str = argument("TEXT", "Echoed in the headline.")
    baseline: str = option("The earlier source.", kind="source", is_required=True)
    tolerance: float = option("The allowed growth in graphs.", default=0.0, minimum=0)


@command(INSPECT, title="Growth")
def run_growth(options: GrowthOptions, context: Context) -> Result:
    """Compare the number of graphs with a baseline."""
    baseline = replace(options, source=options.baseline)
    counts = [len(context.load_graphs(entry)) for entry in (baseline, options)]
    table = Table("Counts", {"source": ["before", "after"], "graphs": counts})
    has_grown = counts[1] - counts[0] > options.tolerance
    return Result(f"Checked {options.text}.", [table], document={"counts": counts}, exit_code=3 * has_grown)
'''
ARGUMENTS = ["growth", "new.ttl", "cats", "--baseline", "old.ttl", "--class", "Cat"]


@pytest.fixture(autouse=True)
def _install_module(tmp_path, monkeypatch):
    (tmp_path / "growth.py").write_text(MODULE)
    (tmp_path / "old.ttl").write_text(PREFIXES + ":a a :Cat .")
    (tmp_path / "new.ttl").write_text(PREFIXES + ":a a :Cat . :b a :Cat . :c a :Cat .")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(kgstore.commands, "__path__", [*kgstore.commands.__path__, str(tmp_path)])
    monkeypatch.setattr("kgstore.tui.preferences.user_state_path", lambda name: tmp_path / ".state" / name)
    yield
    sys.modules.pop("kgstore.commands.growth", None)


def test_cli_discovers_new_module():
    assert "Compare the number of graphs" in cli("--help").stdout
    assert "--tolerance" in cli("growth", "--help").stdout
    assert cli_json(*ARGUMENTS, exit_code=3) == {"counts": [1, 3]}
    assert cli(*ARGUMENTS, "--tolerance", 2.5).stdout.split()[-4:] == ["before", "1", "after", "3"]
    assert "--tolerance" in cli(*ARGUMENTS, "--tolerance", -1, exit_code=2).stderr


async def test_terminal_ui_discovers_new_module():
    from kgstore.tui.commands import create_option_values
    from kgstore.tui.jobs.use import execute_command
    from tui.driver import start_app

    async with start_app("new.ttl", root_class="Cat") as driver:
        await driver.wait_for_text("In use")
        await driver.run_action("growth")
        await driver.press_keys("enter")
        await driver.fill_prompt("Echoed", "cats")
        await driver.press_keys("down", "enter")
        await driver.fill_prompt("use this", "old.ttl")
        await driver.wait_for_text("--baseline old.ttl", "Tolerance")
        pane = driver.app.use_pane
        assert pane.command_box.command == "kgstore growth new.ttl cats --class Cat --baseline old.ttl"
        graph_input = driver.app.graph_input
        # A queue's process does not have the patched package path, so the job runs here.
        output = execute_command(
            "growth", create_option_values(pane.command, graph_input, pane.form.values), graph_input
        )
    assert output.headline == "Checked cats."
    assert output.tables["Counts"].rows == [["before", 1], ["after", 3]]
