"""Drives the app through key presses, and reads its screen."""

import asyncio
import shlex
import time
from contextlib import asynccontextmanager

import psutil
from kgstore.tui.app import KgstoreApp
from kgstore.tui.jobs.data import SourceAddress
from support import cli
from textual.command import CommandPalette

TIMEOUT_SECONDS = 90


class AppDriver:
    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    @property
    def messages(self):
        return "\n".join(text for _, text in self.app.message_line.messages)

    async def press_keys(self, *keys):
        await self.pilot.press(*keys)

    async def type_text(self, text):
        await self.press_keys(*("enter" if key == "\n" else key for key in text))

    async def wait_until(self, condition):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not condition():
            assert time.monotonic() < deadline and self.app.is_running, f"{self.screen}\n{self.messages}"
            await asyncio.sleep(0.03)

    async def wait_for_text(self, *texts):
        await self.wait_until(lambda: all(text in self.screen for text in texts))

    async def wait_for_message(self, text):
        await self.wait_until(lambda: text in self.messages)
        self.app.message_line.clear()

    async def fill_prompt(self, prompt, text):
        """Type `text` and Enter into the dialog that shows `prompt`."""
        await self.wait_for_text(prompt)
        await self.type_text(f"{text}\n")

    async def run_action(self, query):
        """Run the first action that the command palette finds."""
        await self.press_keys("ctrl+p")
        await self.fill_prompt("Search actions", query)
        await self.wait_until(lambda: not CommandPalette.is_open(self.app))

    async def check_only(self, checklist, *names):
        """Check only `names` in the focused `checklist`, which must have some checked."""
        await self.press_keys("a")
        for name in names:
            await self.press_keys("home", *["down"] * checklist.names.index(name), "space")


@asynccontextmanager
async def start_app(source=None, size=(80, 24), **selection):
    """Yield a driver for a new app. On exit, assert that no child process outlives it."""
    before = set(psutil.Process().children(recursive=True))
    app = KgstoreApp(source and SourceAddress(str(source)), selection, jobs=1)
    async with app.run_test(size=size) as pilot:
        yield AppDriver(pilot)
        started = set(psutil.Process().children(recursive=True)) - before
    deadline = time.monotonic() + 5
    while survivors := [process for process in started if _is_alive(process)]:
        assert time.monotonic() < deadline, survivors
        await asyncio.sleep(0.05)


def _is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def run_command(command):
    """Run a command line, split as a shell would, and return its standard output."""
    name, *arguments = shlex.split(command)
    assert name == "kgstore"
    return cli(*arguments).stdout
