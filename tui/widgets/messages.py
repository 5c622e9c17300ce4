"""The message area, which has its own space in the layout and so covers no other widget."""

import textwrap

from textual.content import Content
from textual.widgets import Static

from .text import create_content

SEVERITY_STYLES = {"information": ("✓", "$success"), "warning": ("!", "$warning"), "error": ("✗", "$error")}
SUCCESS_TIMEOUT_SECONDS = 6
MAX_LINES = 4
MAX_CHARACTERS = 4000
TRUNCATION_HINT = "… F1 shows all"


class MessageLine(Static):
    """A success message expires after a timeout. Warnings and errors stay until they are cleared."""

    def __init__(self) -> None:
        super().__init__()
        self.messages: list[tuple[str, str]] = []
        self.display = False

    def show(self, message: str, severity: str = "error") -> None:
        entry = (severity, message[:MAX_CHARACTERS])
        self.messages = [entry, *(other for other in self.messages if other != entry)]
        if severity == "information":
            self.set_timer(SUCCESS_TIMEOUT_SECONDS, lambda: self._remove_message(entry))
        self._draw_messages()

    def clear(self) -> None:
        if self.messages:
            self.messages = []
            self._draw_messages()

    def get_full_messages(self) -> list[Content]:
        return [
            create_content(f"{SEVERITY_STYLES[severity][0]} {text}", SEVERITY_STYLES[severity][1])
            for severity, text in self.messages
        ]

    def on_resize(self) -> None:
        self._draw_messages()

    def _remove_message(self, entry: tuple[str, str]) -> None:
        self.messages = [other for other in self.messages if other is not entry]
        self._draw_messages()

    def _draw_messages(self) -> None:
        width = max(self.size.width or self.app.size.width - 2, 2 * len(TRUNCATION_HINT))
        lines = [
            (line, SEVERITY_STYLES[severity][1])
            for (severity, _), content in zip(self.messages, self.get_full_messages(), strict=True)
            for line in textwrap.wrap(content.plain, width, subsequent_indent="  ", break_on_hyphens=False)
        ]
        if len(lines) > MAX_LINES:
            last, style = lines[MAX_LINES - 1]
            lines[MAX_LINES - 1 :] = [(last[: width - len(TRUNCATION_HINT)] + TRUNCATION_HINT, style)]
        self.display = bool(lines)
        self.update(Content("\n").join(Content.styled(line, style) for line, style in lines))
