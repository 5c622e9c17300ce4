"""No option loses a value silently, and `--help` describes each one."""

import pytest
from support import PREFIXES, cli, cli_json

import kgstore
from kgstore._utils.options import format_flag
from kgstore.commands import find_commands

COMMANDS = find_commands()
CATS = "kg.ttl --class Cat"


@pytest.fixture(autouse=True)
def _write_sources(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "kg.ttl").write_text(
        PREFIXES + ":a a :Cat ; :p 1 . :b a :Cat ; :p 2 . :c a :Dog . :d a :Owl ."
    )


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_repeated_single_valued_option_is_usage_error(command):
    specs = [spec for spec in command.option_specs.values() if not spec.is_argument]
    for name in (
        format_flag(spec.name) for spec in specs if not spec.is_repeatable and spec.item_type is not bool
    ):
        assert f"{name} takes one value" in cli(command.name, name, 1, f"{name}=2", exit_code=2).stderr


def test_repeated_class_selects_any():
    assert cli_json("stats", *CATS.split(), "--class", "Dog")["graphs"] == 3


def test_repeated_switch_and_equal_pair_are_accepted():
    options = "--technique wl --param rounds=1 --param wl.rounds=1 --exact --exact"
    assert cli_json("similar", *CATS.split(), *options.split())["technique"] == "wl"


@pytest.mark.parametrize(
    ("command", "flags"),
    [
        (f"similar {CATS} --technique wl --param rounds=1 --param wl.rounds=2", "--param"),
        (f"benchmark {CATS} --param wl.rounds=1 --param wl.rounds=2", "--param"),
        (f"similar {CATS} --seed 1 --param seed=2", "--seed --param"),
        (f"similar {CATS} --infer --param infer=false", "--infer --param"),
        (f"stats {CATS} --context urn:c=a.json --context urn:c=b.json", "--context"),
        ("load db kg.ttl --context urn:c=a.json --context urn:c=b.json", "--context"),
        (f"stats {CATS} --timeout 5", "--timeout"),
        (f"evaluate {CATS} --label-predicate p --regression --no-regression", "--no-regression"),
        (f"evaluate {CATS} --label-predicate p --label-column x", "--label-column --labels"),
        (f"evaluate {CATS} --labels l.csv --test t.csv --folds 3", "--folds --test"),
        (f"evaluate {CATS} --labels l.csv --test t.csv --repeats 1", "--repeats --test"),
        (f"benchmark {CATS} --label-column x", "--label-column --labels"),
        (f"benchmark {CATS} --feature p", "--feature --labels"),
        (f"benchmark {CATS} --jobs 2 --scheduler tcp://127.0.0.1:1", "--jobs --scheduler"),
        (f"similar {CATS} --matrix m.csv --top 3", "--top --matrix"),
        ("similar v.npz --seed 0", "--seed"),
        ("tui --lenient", "--lenient"),
    ],
)
def test_contradictory_or_ineffective_option_is_usage_error(command, flags):
    stderr = cli(*command.split(), exit_code=2).stderr
    assert all(name in stderr for name in flags.split())


def test_base_for_store_is_usage_error():
    kgstore.load("db", "kg.ttl")
    assert "--base" in cli("query", "db", "ASK {}", "--base", "urn:x:", exit_code=2).stderr


@pytest.mark.parametrize("name", ["", "tui", *COMMANDS])
def test_help_shows_no_python_types(name):
    stdout = cli(*name.split(), "--help").stdout
    assert "--help" in stdout and "<" not in stdout and "None" not in stdout


@pytest.mark.parametrize("command", ["similar", "survey", "changes", "embed --out v.npz"])
def test_help_names_actual_default_technique(command):
    name, *options = command.split()
    technique = cli_json(name, *CATS.split(), *options)["technique"]
    assert f"distances. Default: {technique}" in " ".join(cli(name, "--help").stdout.split()).replace(
        "- ", "-"
    )
