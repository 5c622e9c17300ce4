"""Escape text for Markdown and LaTeX."""

import re

from kgstore._utils.formatting import escape_controls

# The last three alternatives prevent autolinking of email addresses and URLs.
_MARKDOWN_SPECIALS = re.compile(r"[\\`*_\[\]<>|&~$#]|@|:(?=//)|(?<=www)\.")
_LATEX_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "{}$&#%_"}
    | {character: f"{{{character}}}" for character in "[]*-`"}  # options of \\, and ligatures
    | {
        character: f"\\{command}{{}}"
        for character, command in {
            "\\": "textbackslash",
            "^": "textasciicircum",
            "~": "textasciitilde",
            "<": "textless",
            ">": "textgreater",
            "|": "textbar",
            "†": "dag",
            "‡": "ddag",
        }.items()
    }
    | {'"': "\\texttt{\\char34}", "–": "--", "−": "$-$"}
)


def collapse_whitespace(text: str) -> str:
    return " ".join(escape_controls(text).split())


def escape_markdown(text: str) -> str:
    return _MARKDOWN_SPECIALS.sub(r"\\\g<0>", collapse_whitespace(text))


def escape_latex(text: str) -> str:
    return collapse_whitespace(text).translate(_LATEX_ESCAPES)
