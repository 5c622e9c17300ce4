"""The terminal UI shows labels and finds terms by them, while its commands use names."""

from pathlib import Path

from support import PREFIXES
from tui.driver import start_app


async def test_pickers_find_class_and_graph_by_label():
    items = "".join(
        f':I{index} a :K1 ; rdfs:label "{label}" ; :size {index} .\n'
        for index, label in enumerate(["hammer", "[b]saw[/b]", "drill"])
    )
    Path("kg.ttl").write_text(f'{PREFIXES} :K1 rdfs:label "tool" . :a a :K0 . :b a :K0 . {items}')
    async with start_app("kg.ttl") as driver:
        await driver.wait_for_text("tool 3")
        await driver.press_keys("ctrl+l")
        await driver.wait_for_text("Enter picks")
        await driver.type_text("tool\n")
        await driver.wait_for_text("3 graphs", "hammer", "[b]saw[/b]")
        assert driver.app.data_pane.form.values["root_class"] == ":K1"
        await driver.press_keys("ctrl+r")
        await driver.wait_for_text("In use")
        await driver.press_keys("f6", "ctrl+g")
        await driver.wait_for_text("Enter picks")
        await driver.type_text("drill\n")
        await driver.wait_until(lambda: driver.app.graph[0].startswith(":I2"))
        assert "--graph :I2 " in driver.app.explore_pane.format_action_command("search")
