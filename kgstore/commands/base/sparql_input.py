"""Reads SPARQL from an argument, a file or standard input, for `query` and `update`."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from kgstore.errors import UsageError
from kgstore.io.files import read_text

from .options import argument

sparql_argument = partial(
    argument, "SPARQL", "The text, or a file that holds it.", default=None, default_text="standard input"
)


def read_sparql(value: str | None, origin: str) -> tuple[str, str]:
    """Return the SPARQL text and its name in error messages: the file name, or else `origin`."""
    if value is None and sys.stdin.isatty():
        raise UsageError("Give the SPARQL as text, as a file, or on standard input.")
    if value is None or value == "-":
        try:
            text = sys.stdin.buffer.read().decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise UsageError("Standard input is not UTF-8 text.") from error
    elif value.lower().endswith((".rq", ".ru", ".sparql", ".txt")) or not set(value) & set(" \n{<"):
        text = read_text(value)
        origin = value
    else:
        text = value
    if not text.strip():
        raise UsageError(f"{origin} is empty.")
    return text, origin


@contextmanager
def exit_on_interrupt() -> Iterator[None]:
    """Let SIGINT end the process, as Python handles it only after Oxigraph returns. A store stays intact."""
    handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
