"""The panel that shows a command line."""

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.widgets import Static

from kgstore._utils.formatting import wrap_command

from .text import create_content, set_caption

MIN_WIDTH = 40


class CommandBox(VerticalScroll):
    """Wraps a command with backslashes, so that its lines can be pasted into a shell."""

    def __init__(self) -> None:
        super().__init__(classes="panel")
        self.command = ""
        self._lines = Static()

    def compose(self) -> ComposeResult:
        yield self._lines

    def show(self, command: str, remark: str = "") -> None:
        self.command = command
        set_caption(self, "Command", " · ".join(filter(None, [remark, "F8 copies"])))
        self.on_resize()

    def show_error(self, message: str) -> None:
        self.command = ""
        set_caption(self, "Command")
        self._lines.update(create_content(f"✗ {message}", "$error"))

    def on_resize(self) -> None:
        if self.command:
            width = max(self.size.width - self.styles.scrollbar_size_vertical, MIN_WIDTH)
            self._lines.update(create_content("\n".join(wrap_command(self.command, width))))
