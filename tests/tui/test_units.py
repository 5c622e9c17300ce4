"""Unit tests of the terminal UI's jobs, formatting and preferences."""

import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from kgstore.tui.jobs import data, sparql
from kgstore.tui.jobs.messages import render_for_ui
from kgstore.tui.jobs.worker import Progress
from kgstore.tui.preferences import Preferences
from kgstore.tui.widgets.grid import _format_line, _truncate
from kgstore.tui.widgets.status import MonotonicProgress
from rich.cells import cell_len
from support import PREFIXES, cli

import kgstore
from kgstore.messages import Option


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# DELETE all\nSELECT * { ?s ?p 'INSERT' }", False),
        ("PREFIX delete: <http://x/#> ASK { ?s delete:p ?o }", False),
        ("base <http://x/> prefix : <http://x/#>\n# SELECT\ndelete where { ?s ?p ?o }", True),
        ("WITH <g> INSERT { ?s ?p 1 } WHERE { SELECT * { ?s ?p ?o } }", True),
    ],
)
def test_is_update(text, expected):
    assert sparql.is_update(text) == expected


def test_with_prefixes_adds_only_undeclared():
    known = {name: f"urn:{name}:" for name in ("", "a", "b-c", "d", "e", "own", "urn")}
    text = 'PREFIX own: <urn:x>\nDELETE WHERE { ?s a:p/b-c:q "d:" ; own:p 1 } # e:'
    assert sparql.with_prefixes(text, known) == f"PREFIX a: <urn:a:>\nPREFIX b-c: <urn:b-c:>\n{text}"


def test_render_for_ui_falls_back_to_flag():
    message = (
        t"Try {Option('depth', 1)}, {Option('entity_labels', 'type')}, {Option('table')} or {Option('jobs')}."
    )
    assert render_for_ui(message) == "Try “Depth” 1, “Types only”, “Labels” or --jobs."


def test_settings_error_names_control():
    with pytest.raises(kgstore.UsageError) as caught:
        kgstore.Settings(lengths=[10**6])
    assert render_for_ui(caught.value).startswith("“Lengths” ")


@given(st.text(), st.integers(1, 30))
def test_cell_is_truncated_and_escaped(text, max_width):
    truncated = _truncate(_format_line(text), max_width)
    assert cell_len(truncated) <= max_width
    assert not any(ord(character) < 32 or 127 <= ord(character) < 160 for character in truncated)


@given(st.lists(st.tuples(st.integers(0, 9), st.none() | st.just(9), st.none() | st.floats(0, 99))))
def test_progress_is_monotonic(reports):
    progress = MonotonicProgress()
    readings = [progress.read(Progress("", *report)) for report in reports]
    shares, estimates = ([pair[index] for pair in readings if pair[index] is not None] for index in (0, 1))
    assert shares == sorted(shares)
    assert estimates == sorted(estimates, reverse=True)


def test_progress_preserves_monotonic_input():
    progress = MonotonicProgress()
    assert [progress.read(Progress("", done, 4, 4 - done)) for done in (1, 3)] == [(0.25, 3), (0.75, 1)]


def test_redacted_url_is_not_remembered():
    preferences = Preferences()
    preferences.add_recent_source("https://example.org/sparql?key=***")
    assert preferences.recent == []


def test_list_classes_pages_and_counts_subclasses():
    kinds = "".join(f":K{n} rdfs:subClassOf :Top . :i{n} a :K{n} .\n" for n in range(data.PAGE_SIZE + 5))
    Path("wide.ttl").write_text(PREFIXES + kinds)
    address = data.SourceAddress("wide.ttl")
    (top,), remaining_count = data.list_classes(address, None, 0)
    assert (top.name, top.instances, remaining_count) == (":Top", data.PAGE_SIZE + 5, 0)
    pages = [data.list_classes(address, top.term, start) for start in (0, data.PAGE_SIZE)]
    assert [(len(page), remaining_count) for page, remaining_count in pages] == [(data.PAGE_SIZE, 5), (5, 0)]


@pytest.mark.parametrize(
    "content", ["", "[]", '{"format": 1, "theme": "x", "history": [1]}', '{"format": 2}']
)
def test_damaged_preferences_are_ignored(content, tmp_path):
    Preferences("kgstore-light").save()
    next(tmp_path.rglob("tui.json")).write_text(content)
    assert Preferences.load() == Preferences()


def test_app_imports_nothing_heavy():
    code = (
        "import sys, kgstore.tui.app; print(*{'numpy', 'polars', 'pydantic', 'pyoxigraph'} & {*sys.modules})"
    )
    assert not subprocess.check_output([sys.executable, "-c", code]).strip()


def test_tui_requires_terminal():
    assert "needs a terminal" in cli("tui", exit_code=2).stderr
