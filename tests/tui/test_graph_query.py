"""Graphs by a query, and ontology files, in the Data tab."""

import json
from pathlib import Path

from support import PREFIXES
from tui.driver import run_command, start_app

KG = PREFIXES + ':a a :Tide ; :day "mon" . :b a :Tide ; :day "mon" . :c a :Wave ; :day "tue" .'


async def test_graph_query_reloads_after_edit():
    Path("kg.ttl").write_text(KG)
    Path("sea.ttl").write_text(PREFIXES + ":Tide rdfs:subClassOf :Water . :Wave rdfs:subClassOf :Water .")
    async with start_app("kg.ttl", root_class="Tide", depth=1) as driver:
        await driver.wait_for_text("In use")
        await driver.press_keys("f8")
        await driver.wait_for_text("Graph query")
        await driver.press_keys("down", "down", "down", "enter")
        await driver.fill_prompt("use this", "sea.ttl")
        await driver.press_keys("escape")
        await driver.wait_for_text("Water 3")

        await driver.press_keys("f3")
        driver.app.sparql_pane.editor.set_text("SELECT * { ?s :day ?graph ; ?p ?o }")
        await driver.run_action("define the graphs")
        await driver.fill_prompt("graphs.rq", "days")
        await driver.wait_for_text("none: the query days.rq", "name:mon", "name:tue", "Ctrl+R splits")
        await driver.press_keys("ctrl+r")
        await driver.wait_for_message("Split into 2 graphs")
        command = driver.app.data_pane.format_action_command("split")
        assert command == "kgstore stats kg.ttl --graph-query days.rq --ontology sea.ttl"
        assert json.loads(run_command(f"{command} --json"))["graphs"] == 2
        query = driver.app.sparql_pane.format_action_command("execute")
        assert len(json.loads(run_command(f"{query} --json"))["rows"]) == 6

        Path("days.rq").write_text("SELECT * { ?s ?graph ?o ; ?p ?o FILTER(isLiteral(?o)) }")
        await driver.press_keys("f8")
        await driver.wait_for_text("Graph query")
        await driver.press_keys("escape")
        await driver.wait_for_text("In use", "kg.ttl · 1 graph")
