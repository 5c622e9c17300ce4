"""Loads and fills the SPARQL templates in `queries/`. Values must be terms serialised by Oxigraph."""

from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING

from kgstore.io.files import get_resource_path

from . import scanner

if TYPE_CHECKING:
    import jinja2


@cache
def read_query(name: str) -> str:
    """Return the text of `queries/NAME` without comments and empty lines."""
    lines = get_resource_path("queries", name).read_text(encoding="utf-8").splitlines()
    return "\n".join(line for line in lines if line and not line.lstrip().startswith("#"))


def fill_values(name: str, *blocks: Iterable[str]) -> str:
    """Return `queries/NAME` with the rows of its `VALUES (...) { }` blocks replaced by `blocks`, in order."""
    first, *pieces = _split_at_values(name)
    rows = ("".join(f"\n    ({row})" for row in block) for block in blocks)
    return first + "".join(f"{block}\n  {piece}" for block, piece in zip(rows, pieces, strict=True))


def render_query(name: str, **values: object) -> str:
    """Render the Jinja template `queries/NAME`, for a query that varies beyond its VALUES blocks."""
    return _get_environment().get_template(name).render(values)


@cache
def _split_at_values(name: str) -> list[str]:
    """Split `queries/NAME` between the braces of each VALUES block, dropping the block's rows."""
    text = read_query(name)
    pieces = []
    start = 0
    tokens = scanner.tokenize(text)
    for token in tokens:
        if token.keyword == "VALUES" and next(tokens).text == "(":
            opening = next(brace for brace in tokens if brace.text == "{")
            closing = next(brace for brace in tokens if brace.text == "}")
            pieces.append(text[start : opening.end])
            start = closing.start
    return [*pieces, text[start:]]


@cache
def _get_environment() -> jinja2.Environment:
    import jinja2

    return jinja2.Environment(
        loader=jinja2.FunctionLoader(read_query),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
