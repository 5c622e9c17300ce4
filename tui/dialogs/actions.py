"""Offers the actions of every tab in Textual's command palette, with their equivalent command lines."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import ClassVar, NamedTuple

from textual.binding import Binding, BindingType
from textual.command import Command, CommandList, CommandPalette, Hit, Hits, Provider
from textual.content import Content
from textual.widgets import Input
from textual.worker import WorkerCancelled

from ..tasks import show_message
from ..widgets.text import create_content


class Action(NamedTuple):
    """tab: the title of its tab; empty for an action of the whole app. name: what Textual runs."""

    tab: str
    title: str
    key: str
    name: str
    summary: str = ""
    command: str = ""


class ActionPalette(CommandPalette):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("f8", "copy")]

    def __init__(self, actions: Sequence[Action], run_action: Callable[[Action], object]) -> None:
        class ActionProvider(Provider):
            async def search(self, query: str) -> Hits:
                for action in actions:
                    if score := _score_action(action, query):
                        yield Hit(score, _format_action(action), partial(run_action, action), action.title)

            def discover(self) -> Hits:
                return self.search("")

        super().__init__([ActionProvider], placeholder="Search actions · Enter runs · F8 copies the command")

    async def on_input_submitted(self, event: Input.Submitted) -> None:
        """Wait for the search in progress, or fast typing would run a hit of an earlier query."""
        event.prevent_default()
        event.stop()
        for worker in [worker for worker in self.workers if worker.node is self]:
            with suppress(WorkerCancelled):
                await worker.wait()
        self.query_one(CommandList).action_select()

    def action_copy(self) -> None:
        option = self.query_one(CommandList).highlighted_option
        callback = option.hit.command if isinstance(option, Command) else None
        if isinstance(callback, partial) and (command := callback.args[0].command):
            self.app.copy_to_clipboard(command)
            show_message(self, "Copied the command.")


def _score_action(action: Action, query: str) -> float:
    """Return 1 if the title has every word of `query`, 0.5 if all the action's text does, or else 0."""
    words = query.lower().split()
    if all(word in action.title.lower() for word in words):
        return 1
    text = " ".join([action.title, action.tab, action.key, action.summary, *action.command.split()[1:2]])
    return 0.5 * all(word in text.lower() for word in words)


def _format_action(action: Action) -> Content:
    location = create_content(f"  {action.tab} {action.key}".rstrip(), "not bold $accent")
    command = create_content(f"\n{action.command}" if action.command else "", "not bold dim")
    return Content.assemble(create_content(action.title), location, command)
