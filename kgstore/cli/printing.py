"""Prints a command's progress and its result."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.text import Text

from kgstore._utils.formatting import escape_controls
from kgstore._utils.progress import ProgressCallback, ignore_progress
from kgstore.commands.base.result import Result, Table
from kgstore.commands.base.runs import RunResult

from .console import err, format_cell, out, print_line, print_status, print_table


def print_result(result: Result, *, as_json: bool) -> None:
    """Print `result` on standard output, and its notes on standard error."""
    if as_json:
        print(json.dumps(result.document, indent=2, allow_nan=False, default=lambda frame: frame.to_dicts()))
    elif result.text and not (result.tables and sys.stdout.isatty()):
        text = result.text()
        sys.stdout.buffer.write(
            (escape_controls(text) if sys.stdout.isatty() else text).encode(errors="replace")
        )
    else:
        _print_tables(result)
    if isinstance(result, RunResult):
        from .run_overview import print_run

        print_run(result, only_notes=as_json)
    sys.stdout.flush()
    for note in result.notes:
        print_status(note)
    if result.next_command:
        print_status(f"Next: {result.next_command}")


@contextmanager
def show_progress() -> Iterator[ProgressCallback]:
    """Yield a progress callback, whose first call shows a transient bar if stderr is a terminal."""
    if not err.is_terminal:
        yield ignore_progress
        return
    from rich import progress as bars

    columns = (bars.SpinnerColumn(), bars.BarColumn(24), bars.TaskProgressColumn(), bars.TimeElapsedColumn())
    bar = bars.Progress(
        *columns, bars.TextColumn("{task.description}", markup=False), console=err, transient=True
    )
    task = bar.add_task("")

    def update_bar(message: str, done: int, total: int | None) -> None:
        bar.tasks[0].total = total  # `update` ignores a total of None
        bar.update(task, description=escape_controls(message), completed=done)
        bar.start()

    try:
        yield update_bar
    finally:
        if bar.live.is_started:
            bar.stop()


def _print_tables(result: Result) -> None:
    if result.headline:
        print_line(result.headline, "bold")
    tables = [table for table in result.tables if table.printed_indices]
    for index, table in enumerate(tables):
        if index or result.headline:
            print_line("")
        _print_titled_table(table)


def _print_titled_table(table: Table) -> None:
    rows = table.format_rows(table.printed_indices)
    if table.is_grouped:
        keys = [row[0] for row in rows]
        for row, previous_key in zip(rows[1:], keys, strict=False):
            row[0] = "" if row[0] == previous_key else row[0]
    if table.title:
        count = f" ({len(rows):,} of {table.row_count:,})" if len(rows) < table.row_count else ""
        print_line(table.title + count, "bold")
    if not table.as_lines:
        print_table(list(table.columns), rows)
        return
    for row in rows:
        if table.is_grouped and (key := row.pop(0)) != "":
            print_line(f"{next(iter(table.columns)).capitalize()} {key}:")
        out.print(Text(" ").join([Text(" "), *map(format_cell, row)]), soft_wrap=True)
