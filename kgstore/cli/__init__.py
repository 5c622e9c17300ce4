"""The command line: parses arguments, runs a command of `kgstore.commands`, and prints its result."""

import os
import sys
import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any

from typer import Abort, TyperException

from kgstore._utils.options import render_message
from kgstore._utils.urls import redact_message
from kgstore.errors import KgstoreError, KgstoreWarning, UsageError
from kgstore.messages import Message

from .app import create_app
from .console import print_status

_STDOUT = 1


def main() -> None:
    """Run the command in `sys.argv`, and exit."""
    _reopen_stdout_buffered()
    sys.exit(run_cli(sys.argv[1:]))


def run_cli(arguments: Sequence[str]) -> int:
    """Run a command and return its exit code. A failure is printed as one line on standard error."""
    try:
        with warnings.catch_warnings(action="default", category=KgstoreWarning):
            warnings.showwarning = partial(_print_warning, arguments)
            try:
                app = create_app(next((word for word in arguments if not word.startswith("-")), None))
                return app(list(arguments), prog_name="kgstore", standalone_mode=False) or 0
            finally:
                _flush_stdout()
    except BrokenPipeError:  # the reader, such as `head`, closed the pipe
        return 1
    except (TyperException, Abort, KgstoreError, OSError, MemoryError) as error:
        _print_redacted(Message("Error: ", _describe_error(error)), "red", arguments)
        return 2 if isinstance(error, UsageError) else getattr(error, "exit_code", 1)


def _reopen_stdout_buffered() -> None:
    """Buffer standard output: unbuffered, as under `python -u`, it ignores a partial write."""
    if sys.stdout is None:
        sys.exit("Error: standard output is closed.")
    sys.stdout = open(_STDOUT, "w", encoding=sys.stdout.encoding, errors="replace", closefd=False)  # noqa: SIM115


def _flush_stdout() -> None:
    try:
        sys.stdout.flush()
    except OSError as error:
        # Python would flush again at exit, and print a second error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), _STDOUT)
        raise OSError(error.errno, error.strerror, "standard output") from error


def _print_warning(
    arguments: Sequence[str], message: Warning | str, category: type[Warning], *_: Any
) -> None:
    if issubclass(category, KgstoreWarning):
        _print_redacted(Message("Note: ", message), "yellow", arguments)


def _describe_error(error: Exception) -> str:
    if isinstance(error, Abort):  # Typer's conversion of an EOFError
        return "unexpected end of input."
    if isinstance(error, TyperException):
        context = getattr(error, "ctx", None)
        return f"{error.format_message()}\nTry `{context.command_path if context else 'kgstore'} --help`."
    if isinstance(error, OSError):
        return f"{error.strerror or error}" + (f": {error.filename}" if error.filename else "")
    return "out of memory. Select fewer or smaller graphs." if isinstance(error, MemoryError) else str(error)


def _print_redacted(message: str, style: str, arguments: Sequence[str]) -> None:
    """Print `message` without the secrets of any URL in `arguments`, which it may repeat."""
    print_status(redact_message(render_message(message), arguments), style)
