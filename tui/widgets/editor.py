"""The SPARQL editor: highlighting by Pygments, and completion of the KG's names."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from typing import Any, ClassVar

from pygments.lexers.rdf import SparqlLexer
from pygments.token import Token
from rich.style import Style
from rich.text import Text
from textual.widgets import TextArea

from kgstore._utils.formatting import escape_controls

MAX_HIGHLIGHTED_COLUMNS = 2000
TOKEN_STYLES = {
    Token.Keyword: "keyword",
    Token.Operator.Word: "keyword",
    Token.Name.Function: "keyword",
    Token.Name.Variable: "variable",
    Token.Name: "name",
    Token.Literal: "literal",
    Token.Comment: "comment",
}
LEXER = SparqlLexer()


class Editor(TextArea):
    COMPONENT_CLASSES: ClassVar[set[str]] = {f"editor--{part}" for part in TOKEN_STYLES.values()}
    vocabulary: Sequence[str] = ()
    """The names to complete, sorted."""

    def __init__(self, text: str = "", **options: Any) -> None:
        super().__init__(
            text, soft_wrap=False, show_line_numbers=True, highlight_cursor_line=False, **options
        )
        self.indent_width = 2

    def get_line(self, line_index: int) -> Text:
        source = self.document.get_line(line_index)
        if escape_controls(source) != source:  # one character for one, to keep the cursor's columns
            source = "".join(
                character if escape_controls(character) == character else "\ufffd" for character in source
            )
        line = Text(source, end="", no_wrap=True)
        for start, token, text in LEXER.get_tokens_unprocessed(source[:MAX_HIGHLIGHTED_COLUMNS]):
            if part := next((part for kind, part in TOKEN_STYLES.items() if token in kind), None):
                style = self.get_component_rich_style(f"editor--{part}")
                line.stylize(Style(color=style.color, bold=style.bold), start, start + len(text))
        return line

    def watch_selection(self) -> None:
        self.update_suggestion()

    def update_suggestion(self) -> None:
        row, column = self.cursor_location
        line = self.document.get_line(row) if row < self.document.line_count else ""
        word = re.search(r"(?<![\w?$:.#/-])[\w-]*[\w:][\w:-]+$", line[max(column - 100, 0) : column])
        index = bisect_left(self.vocabulary, word[0]) if word else len(self.vocabulary)
        candidate = self.vocabulary[index] if index < len(self.vocabulary) else ""
        is_match = word and candidate.startswith(word[0]) and not line[column : column + 1].strip()
        self.suggestion = escape_controls(candidate[len(word[0]) :]) if word and is_match else ""

    def set_text(self, text: str) -> None:
        """Replace the whole text as one undoable edit."""
        self.replace(text, (0, 0), self.document.end)
        self.move_cursor((0, 0))
