"""Each entry of the Use tab gives the result of the command line that it shows."""

import json
import shutil
from contextlib import chdir
from pathlib import Path

import pytest
from kgstore.tui.commands import create_option_values, format_form_command
from kgstore.tui.fields import (
    GROUND_TRUTH_FIELDS,
    INLINE_CONTROLS,
    LENIENT_FIELD,
    READ_FIELDS,
    SELECTION_FIELDS,
)
from kgstore.tui.jobs import data, use
from kgstore.tui.jobs.techniques import TechniqueChoice
from support import PREFIXES
from tui.driver import run_command

import kgstore
from kgstore.commands import find_commands

SOURCE = "-it's $a kg.ttl"
WL = TechniqueChoice("wl", (("rounds", 2), ("infer", True)), types_only=True, exclude=(":note",))
CASES = [
    ("embed", {"technique": WL, "out": "my vectors.csv"}),
    ("embed", {"technique": TechniqueChoice("schema-profile"), "out": "v.parquet", "layout": "list"}),
    ("embed", {"technique": WL, "out": "v.csv", "model": "../model.npz"}),
    (
        "evaluate",
        {"technique": WL, "rivals": [TechniqueChoice("size")], "labels": "../labels.csv", "out": "p.csv"},
    ),
    (
        "evaluate",
        {
            "technique": WL,
            "label_predicate": "size",
            "regression": False,
            "folds": 2,
            "seed": 3,
            "out": "p.csv",
        },
    ),
    ("predict", {"model": "../model.npz", "out": "p.csv"}),
    ("survey", {"technique": WL, "clusters": 2, "out": ["s.csv"]}),
    ("changes", {"technique": TechniqueChoice("schema-sketch"), "out": ["c.csv"]}),
    ("similar", {"technique": WL, "top": 2, "out": "n.csv", "matrix": "m.csv"}),
    ("perturb", {"experiment": "delete", "graph": ":a3", "length": 3, "out": "s.nq", "script": "s.ru"}),
]


@pytest.fixture
def graph_input():
    """Write the source into the directories `ui` and `cli`, and open the first."""
    turtle = PREFIXES + "".join(
        f':a{n} a :Thing ; :size {n % 2} ; :note "{n % 3}" ; :has :b{n} .\n'
        f":b{n} a :K{n % 5} ; :p{n % 3} {n} .\n"
        for n in range(24)
    )
    for directory in ("ui", "cli"):
        Path(directory).mkdir()
        Path(directory, SOURCE).write_text(turtle)
    Path("labels.csv").write_text("graph,label\n" + "".join(f":a{n},{'xy'[n < 11]}\n" for n in range(24)))
    selection = kgstore.Selection(root_class=":Thing", depth=3)
    kgstore.evaluate(
        kgstore.open(f"ui/{SOURCE}").split(selection), "labels.csv", "bag", save_model="model.npz"
    )
    with chdir("ui"):
        return data.GraphInput(data.read_overview(data.SourceAddress(SOURCE, {"lenient": True})), selection)


def run_in_both(name, graph_input, values):
    command = find_commands()[name]
    with chdir("ui"):
        output = use.execute_command(name, create_option_values(command, graph_input, values), graph_input)
    with chdir("cli"):
        return output, json.loads(run_command(format_form_command(command, graph_input, values) + " --json"))


@pytest.mark.filterwarnings("ignore:Removed predicates")
@pytest.mark.parametrize(("name", "values"), CASES)
def test_form_command_writes_same_files(name, values, graph_input):
    run_in_both(name, graph_input, values)
    in_ui, in_cli = (
        {path.name: path.read_bytes() for path in Path(directory).iterdir()} for directory in ("ui", "cli")
    )
    assert in_ui == in_cli
    assert len(in_ui) > 1


@pytest.mark.parametrize("name", ["split", "load"])
def test_form_command_fills_same_store(name, graph_input):
    run_in_both(name, graph_input, {"into" if name == "split" else "store": "my.db"})
    in_ui, in_cli = (
        kgstore.open(f"{directory}/my.db").match().sort("s", "p", "o") for directory in ("ui", "cli")
    )
    assert in_ui.height >= 6 * 24
    assert in_ui.filter(p="<http://example.org/has>").equals(in_cli.filter(p="<http://example.org/has>"))
    assert in_ui.height == in_cli.height


def test_form_command_gives_same_counts(graph_input):
    output, printed = run_in_both("stats", graph_input, {})
    counts = [float(value) for _, value in output.tables["Counts"].rows]
    assert counts == pytest.approx(list(printed.values()), abs=0.01)


@pytest.mark.parametrize("name", ["labels.csv", "model.npz", "link.csv"])
def test_validate_options_protects_existing_files(name, graph_input):
    shutil.copy(f"ui/{SOURCE}", "kg.csv")
    Path("link.csv").symlink_to("kg.csv")
    with pytest.raises(kgstore.UsageError, match=r"input|replace"):
        use.validate_options("embed", {"source": "demo", "out": name}, ["kg.csv"])


def test_every_benchmark_setting_has_control():
    controls = {
        field.name
        for field in (*INLINE_CONTROLS, LENIENT_FIELD, *READ_FIELDS, *SELECTION_FIELDS, *GROUND_TRUTH_FIELDS)
    }
    in_run_tab = {"source", "repeats", "seed", "params"}
    cli_only = {"out", "jobs", "scheduler", "full"}
    assert find_commands()["benchmark"].option_specs.keys() - controls == in_run_tab | cli_only
