"""Renders the manual's images: `python docs/screenshot.py [tutorial] [tui]`. The report's needs chromium."""

import asyncio
import io
import os
import pty
import re
import shlex
import subprocess
import sys
import tempfile
from contextlib import chdir, suppress
from pathlib import Path

from kgstore.tui.app import KgstoreApp
from kgstore.tui.jobs.data import SourceAddress
from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

from kgstore._utils.formatting import wrap_command

DOCS = Path(__file__).resolve().parent
COLUMNS = 80
LINES = 24
TUI_SIZE = (132, 42)
CELL = ("schema-sketch", "schema")


def render_tutorial():
    """Run the tutorial's commands, and save the output of the command VERB as images/VERB.svg."""
    page = (DOCS / "tutorial.md").read_text(encoding="utf-8")
    blocks = "".join(re.findall(r"(?<!not run -->\n)```sh\n(.*?)```", page, re.DOTALL))
    for line in blocks.replace("\\\n", "").splitlines():
        arguments = shlex.split(line, comments=True)
        output = run_in_terminal(arguments)
        name = f"images/{arguments[1]}.svg"
        if name in page:
            console = Console(record=True, width=COLUMNS, file=io.StringIO())
            console.print(Text("$ " + "\n".join(wrap_command(shlex.join(arguments), COLUMNS, 2)), "dim"))
            console.print(Text.from_ansi(output.rstrip()))
            save_svg(
                name, console.export_svg(title=f"kgstore {arguments[1]}", theme=MONOKAI, unique_id="terminal")
            )
    browser = ["chromium", "--headless", "--no-sandbox", "--hide-scrollbars", "--window-size=1120,890"]
    report = Path("runs/kitchen/report.html").resolve().as_uri()
    subprocess.run(
        [*browser, f"--screenshot={DOCS}/images/report.png", report], check=True, capture_output=True
    )


def run_in_terminal(arguments):
    """Return the command's output. Standard error goes to a pipe, so that it has no progress bar."""
    screen, terminal = pty.openpty()
    size = {"COLUMNS": str(COLUMNS), "LINES": str(LINES), "TERM": "xterm-256color"}
    command = [sys.executable, "-m", *arguments]
    output = b""
    with subprocess.Popen(command, stdout=terminal, stderr=subprocess.PIPE, env=os.environ | size) as process:
        os.close(terminal)
        with suppress(OSError):  # on Linux, reading a closed pseudo-terminal raises EIO
            while chunk := os.read(screen, 4096):
                output += chunk
        messages = process.stderr.read()
    os.close(screen)
    assert process.returncode == 0, messages.decode()
    return (output + messages).decode().replace("\r\n", "\n")


def render_tui():
    save_svg("tui.svg", asyncio.run(capture_results_tab()))


async def wait_until(condition):
    while not condition():
        await asyncio.sleep(0.1)


async def capture_results_tab():
    """Return an SVG of the Results tab after a run on the demo KG."""
    app = KgstoreApp(SourceAddress("demo"))
    async with app.run_test(size=TUI_SIZE) as pilot:
        pane = app.results_pane
        await wait_until(lambda: app.split)
        await pilot.press("f4")
        await wait_until(lambda: app.run_pane.command)
        await pilot.press("ctrl+r")
        await wait_until(
            lambda: pane.results and pane.results.done == pane.results.planned and not pane.is_run_active
        )
        await pilot.pause(2)
        matrix = pane.results.matrix
        row = [row.technique for row in matrix.rows].index(CELL[0])
        column = [heading.name for heading in matrix.headings].index(CELL[1])
        await pilot.press("home", *["down"] * row, *["right"] * column)
        await pilot.pause(1)
        return app.export_screenshot()


def save_svg(name, svg):
    """Write `svg` without Rich's web font, which an image in a README cannot load."""
    svg = re.sub(r"@font-face \{.*?\}\s*", "", svg, flags=re.DOTALL)
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1)
    (DOCS / name).write_text(svg.replace("Fira Code", "Menlo, DejaVu Sans Mono, Consolas"), encoding="utf-8")


if __name__ == "__main__":
    parts = {"tutorial": render_tutorial, "tui": render_tui}
    for part in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as directory, chdir(directory):
            os.environ["XDG_STATE_HOME"] = directory
            parts[part]()
