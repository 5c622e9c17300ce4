"""Tests the terminal UI on invalid input, markup in data, and non-terminating jobs."""

from pathlib import Path

from kgstore.tui.preferences import Preferences
from sources.mock_endpoint import MockEndpoint
from support import PREFIXES, create_store
from tui.driver import start_app

MARKUP_TRIG = r':g1 { :a a :Thing ; :says "[/b][red]x\u001B[2J\u009B" } :g2 { :b a :Thing ; :says "y" }'
SLOW_QUERY = "SELECT (COUNT(*) AS ?n) { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i }"


async def execute_sparql(driver, text):
    driver.app.sparql_pane.editor.set_text(text)
    await driver.press_keys("ctrl+r")


async def test_errors_and_markup_render_as_text():
    Path("[red]kg.trig").write_text(PREFIXES + MARKUP_TRIG)
    Path("kept.rq").write_text("mine")
    async with start_app("[b]absent.ttl", size=(120, 40)) as driver:
        await driver.wait_for_text("✗ ", "[b]absent.ttl", "Try the demo")
        await driver.press_keys("escape")
        for tab, message in (
            ("f2", "Open a source first"),
            ("f4", "no graphs yet"),
            ("f5", "No run is open"),
        ):
            await driver.press_keys(tab, "ctrl+r")
            await driver.wait_for_message(message)

        await driver.press_keys("ctrl+o", "[")
        await driver.wait_for_text("[red]kg.trig")
        await driver.press_keys("down", "enter")
        await driver.wait_for_text("In use", "[red]kg.trig · 2 graphs", r'"[/b][red]x\u001B[2J\x9b"')
        assert not {"\x1b", "\x9b"} & set(driver.screen)

        await driver.press_keys("end", "enter")
        await driver.wait_until(lambda: driver.screen.count(":g2") == 2)
        await driver.press_keys("end", "enter")
        await driver.wait_for_text('"y"')
        await driver.press_keys("tab", *"[/]", "enter")
        await driver.wait_for_text("✗ ", "class [/]")

        await driver.press_keys("f3")
        await execute_sparql(driver, "SELECT * {\n  ?s ?p ?o .\n  ?s ?p ) # \x1b[2J\n}")
        await driver.wait_for_text("line 3, column 11", "syntax error", "\ufffd[2J")
        assert driver.app.sparql_pane.editor.cursor_location[0] == 2
        await execute_sparql(driver, "SELECT ?o { :a :says ?o }")
        await driver.wait_for_text("1 row", "[/b][red]x")

        await driver.press_keys("ctrl+s")
        await driver.wait_for_text("Save the query")
        await driver.type_text("kept\n")
        await driver.wait_for_text("exists already")
        await driver.press_keys("enter")
        await driver.press_keys("f8")
        await driver.wait_for_text("History", "failed", "1 row")
    assert Path("kept.rq").read_text() == "mine"
    assert [outcome for _, outcome, _ in Preferences.load().history] == ["1 row", "failed"]


async def test_save_refuses_input_files():
    roots = "SELECT ?s { ?s a <http://example.org/Thing> }"
    script = "DELETE WHERE { ?s a ?class }"
    Path("kg.trig").write_text(PREFIXES + MARKUP_TRIG)
    Path("roots.rq").write_text(roots)
    Path("mine.ru").write_text(script)
    Path("link.rq").symlink_to("kg.trig")
    async with start_app("kg.trig", roots_query="roots.rq") as driver:

        async def save(name):
            await driver.press_keys("ctrl+s")
            await driver.wait_for_text("Save the", "use this")
            await driver.type_text(f"{name}\n")

        await driver.wait_for_text("In use")
        await driver.press_keys("f4", "f7")
        await driver.wait_for_text("Add an experiment")
        await driver.type_text("mine.ru\n")
        await driver.wait_until(lambda: "mine.ru" in driver.app.run_files)
        await driver.press_keys("f3")
        for name in ("roots.rq", "link.rq"):
            await save(name)
            await driver.wait_for_text(f"✗ {name} ", "input")
            await driver.press_keys("escape")
        driver.app.sparql_pane.editor.set_text("DELETE WHERE { ?s ?p ?o }")
        await save("mine.ru")
        await driver.wait_for_text("✗ mine.ru ", "input")
        await driver.press_keys("escape")

        await save("new.ru")
        await driver.wait_for_message("Saved new.ru")
        await driver.wait_until(lambda: "new.ru" in driver.app.run_files)
        driver.app.sparql_pane.editor.set_text(script)
        await save("new.ru")
        await driver.wait_for_text("exists already")
        await driver.press_keys("tab", "enter")
        await driver.wait_for_message("Saved new.ru")
    assert [Path(name).read_text() for name in ("roots.rq", "mine.ru", "new.ru")] == [roots, script, script]
    assert Path("kg.trig").read_text() == PREFIXES + MARKUP_TRIG


async def test_error_names_control():
    Path("bad.nt").write_text("<urn:a> <urn:b> <urn:c> .\n<urn:a> <urn:b> <not an IRI> .\n")
    async with start_app("bad.nt") as driver:
        await driver.wait_for_text("✗ bad.nt, line 2")
        (_, message), *_ = driver.app.screen.message_line.messages
        assert "“Repair or skip bad lines”" in message
        assert "lenient" not in message


async def test_checklist_renders_state_and_escapes_markup():
    Path("[b]x.ru").write_text("DELETE WHERE { ?s a ?class }")
    async with start_app("demo") as driver:
        await driver.wait_for_text("In use")
        await driver.press_keys("f4")
        await driver.wait_for_text("▸[✓] wl")
        await driver.press_keys("space", "down")
        await driver.wait_for_text(" [ ] wl", "▸[✓] dgk", "Parameters of dgk")
        await driver.press_keys(
            "tab", "a", "home", *["down"] * len(driver.app.components.experiments), "space"
        )
        await driver.wait_for_text("[✓] [b]x.ru", "1 of ")
        assert driver.app.run_pane.experiments.checked == ["[b]x.ru"]


async def test_slow_query_is_cancellable():
    async with start_app("demo") as driver:
        await driver.wait_for_text("In use")
        await driver.press_keys("f3")
        await driver.wait_until(lambda: driver.app.sparql_pane.editor.vocabulary)
        await driver.press_keys("down", "down", *":Reci", "right")
        assert driver.app.sparql_pane.editor.text.endswith("\n:Recipe")

        await execute_sparql(driver, SLOW_QUERY)
        await driver.wait_for_text("Esc cancels")
        await driver.press_keys("escape")
        await driver.wait_for_text("Cancelled.")
        await execute_sparql(driver, "SELECT * { ?s ?p ?o }")
        await driver.wait_for_text("500 rows, the limit")
        await execute_sparql(driver, SLOW_QUERY)
        await driver.wait_for_text("Esc cancels")
        await driver.press_keys("ctrl+q")


async def test_endpoint_secrets_are_redacted(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    endpoint = MockEndpoint(create_store(MARKUP_TRIG))
    try:
        async with start_app(endpoint.url.replace("//", "//ann:hunter2@"), root_class="Thing") as driver:
            await driver.wait_for_text("In use", "2 graphs")
            await driver.press_keys("f4")
            await driver.wait_for_text(f"kgstore benchmark {endpoint.url}")
            assert "hunter2" not in driver.screen
            await driver.press_keys("ctrl+s")
            await driver.wait_for_text("Save the settings")
            await driver.press_keys("enter")
            await driver.wait_for_message("Saved")
            commands = [action.command for pane in driver.app.panes for action in pane.list_actions()]
            assert sum(endpoint.url in command for command in commands) > 15
            assert "hunter2" not in str(commands)
    finally:
        endpoint.stop()
    assert Preferences.load().recent == [endpoint.url]
    assert f'source = "{endpoint.url}"' in Path("experiment.toml").read_text()


async def test_help_palette_mouse_and_theme():
    async with start_app() as driver:
        await driver.wait_for_text("Try the demo")
        await driver.press_keys("escape")
        await driver.pilot.click("#tab-results")
        await driver.wait_for_text("Steps", "Compare", "Quit", "Help")
        await driver.pilot.click(offset=(driver.screen.splitlines()[-1].index("Help"), 23))
        await driver.wait_for_text("Help: Results", "schema_score")
        await driver.press_keys("escape")
        await driver.run_action("light dark")
        await driver.wait_until(lambda: not driver.app.current_theme.dark)
    assert Preferences.load().theme == "kgstore-light"
