"""Writes measured tables into docs/results.md and the README."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RESULTS = ROOT / "docs" / "results.md"
README = ROOT / "README.md"


def write_table(marker, heading, rows, page=RESULTS):
    """Replace the text between `<!-- MARKER -->` and the next `<!-- end -->` in `page` with a table."""
    lines = [heading, ["---"] * len(heading), *rows]
    table = "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
    text, match_count = re.subn(
        rf"(<!-- {marker} -->\n).*?(<!-- end -->)", rf"\g<1>{table}\n\2", page.read_text(), flags=re.S
    )
    assert match_count == 1, marker
    page.write_text(text)
