"""The panel that describes the item under a cursor."""

from typing import Any

from textual.content import Content
from textual.widgets import Static

from .text import create_content, set_caption


class DetailPanel(Static):
    """Its owner calls `explain` whenever the cursor moves. It is not focusable."""

    DEFAULT_CSS = "DetailPanel { padding: 0 1; }"

    def __init__(self, **options: Any) -> None:
        super().__init__(classes="panel", **options)

    def explain(self, title: str, *parts: tuple[str, str]) -> None:
        """Show `parts`: pairs of an optional term and its meaning. A short panel shows only the first."""
        set_caption(self, title)
        lines = (
            Content.assemble(create_content(f"{term}: " if term else "", "bold"), create_content(meaning))
            for term, meaning in parts
            if meaning
        )
        self.update(Content("\n").join(lines))
