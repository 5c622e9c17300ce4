"""Runs the examples of the README and docs/ page by page, and checks their links."""

import re
import runpy
import shlex
from pathlib import Path

import pytest
import typer
from support import cli, run_python

import kgstore
from kgstore.cli.app import create_app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"(?:^<!-- (not run|file: \S+) -->\n)?^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def parse_commands(block):
    lines = (shlex.split(line, comments=True) for line in block.replace("\\\n", " ").splitlines())
    return [arguments[1:] for arguments in lines if arguments and Path(arguments[0]).name == "kgstore"]


@each_page
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    python = []
    for mark, language, block in BLOCK.findall(page.read_text()):
        if mark.startswith("file: "):
            Path(mark.removeprefix("file: ")).write_text(block)
        elif language == "python" and not mark:
            python.append(block)
        for arguments in parse_commands(block) if language == "sh" else ():
            parameters = typer.main.get_command(create_app(arguments[0])).commands[arguments[0]].params
            options = {flag for parameter in parameters for flag in parameter.opts + parameter.secondary_opts}
            assert {word for word in arguments if word.startswith("--")} <= options
            if not mark:
                cli(*arguments)
    if python:
        run_python("\n".join(["import kgstore; graphs = kgstore.demo_graphs()[:6]", *python]))


@each_page
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


def test_api_reference_is_current_and_complete():
    generated = runpy.run_path(str(ROOT / "docs" / "api.py"))["render_page"]()
    assert set(re.findall(r"^### `(.*)`", generated, re.MULTILINE)) == set(kgstore.__all__) - {"__version__"}
    assert (ROOT / "docs" / "api.md").read_text(encoding="utf-8") == generated, "Run: python docs/api.py"
