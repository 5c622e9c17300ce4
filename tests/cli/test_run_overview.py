"""What a run prints on a small terminal."""

import re
import shlex

import pytest
from rich.console import Console

import kgstore
from kgstore.bench.summary_builder import build_summary
from kgstore.cli import run_overview
from kgstore.commands.base.runs import RunResult


@pytest.fixture(scope="module")
def run(demo, tmp_path_factory):
    """Twelve rows, and a source whose path leaves no room for the options."""
    directory = tmp_path_factory.mktemp("results")
    settings = kgstore.Settings(
        source="/a directory with a long name/and another one in it/recipes.ttl",
        selection={"class": "Recipe"},
        techniques=["wl", "bag"],
        params={"wl": {"seed": list(range(11))}},
        lengths=3,
        repeats=2,
    )
    runner = kgstore.Runner(demo[:6], settings, out=directory / "run", jobs=0)
    list(runner.events())
    return runner.run


def render_screen(run, monkeypatch, height):
    console = Console(width=80, height=height, force_terminal=True, color_system=None)
    monkeypatch.setattr(run_overview, "out", console)
    monkeypatch.setattr(run_overview, "err", console)
    with console.capture() as captured:
        run_overview.print_run(RunResult(run=run, summary=build_summary(run), is_full=False))
    return captured.get()


def test_overview_fits_80x24(run, monkeypatch):
    text = render_screen(run, monkeypatch, 24)
    assert sum(-(-len(line) // 80) for line in text.splitlines()) <= 23
    assert text.startswith("Use wl") and "more with --full" in " ".join(text.split())
    assert {*kgstore.experiments(), "retrieval"} <= set(text.split())
    assert f"\n{kgstore.recommend(run).technique} " in text


def test_matrix_is_one_table_in_80_columns(run, monkeypatch):
    lines = render_screen(run, monkeypatch, 50).splitlines()
    for row in build_summary(run).matrix.rows:
        (line,) = (line for line in lines if re.match(rf"{re.escape(row.label)} +\d", line))
        assert len(line) <= 80
        assert line.removeprefix(row.label).split() == [entry.text + entry.mark for entry in row.entries]


def test_wrapped_command_parses_unchanged(run, monkeypatch):
    text = render_screen(run, monkeypatch, 24)
    assert f"'{run.settings.source}'" in text
    copied = text.replace("\\\n", "").partition("Next: ")[2].partition("\n")[0]
    assert shlex.split(copied) == shlex.split(kgstore.recommend(run).command)


def test_tall_terminal_lists_every_technique(run, monkeypatch):
    text = render_screen(run, monkeypatch, 50)
    assert all(label in text for label in run.techniques) and "--full" not in text
