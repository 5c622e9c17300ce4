"""Prints a run's verdicts and its matrix of qualities, which together fit on one screen."""

import math
import shlex
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from kgstore._utils.formatting import escape_controls, format_count, wrap_command
from kgstore.bench.matrix import QUALITY_SCALE, Matrix
from kgstore.bench.summary import FAILED, SKIPPED, WARNING, Note, RunSummary
from kgstore.commands.base.matrix_layout import SCORE_WIDTH, MatrixLayout, compute_layout
from kgstore.commands.base.runs import RunResult

from .console import STYLES, create_text, err, out
from .run_details import print_details

TEXT_WIDTH = 110
MAX_NOTES = 20
PREFERRED_ROWS = 4
URGENT_KINDS = (FAILED, SKIPPED, WARNING)

type Lines = list[RenderableType]


def print_run(result: RunResult, *, only_notes: bool = False) -> None:
    """Print a run. Unless `result.is_full`, a terminal gets only what fits on its screen."""
    summary = result.summary
    has_all_notes = only_notes or result.is_full
    notes = [note for note in summary.notes if has_all_notes or note.kind in URGENT_KINDS][:MAX_NOTES]
    if not only_notes:
        overview = _create_overview(summary, len(summary.techniques), is_spaced=True)
        if out.is_terminal and not result.is_full:
            overview, notes = _fit_to_screen(summary, notes)
        for line in overview:
            out.print(line, soft_wrap=isinstance(line, Text))
        if result.is_full:
            print_details(summary, result.run.group_trials())
    for line in _create_footer(summary, notes):
        err.print(line, soft_wrap=True)


def _fit_to_screen(summary: RunSummary, notes: list[Note]) -> tuple[Lines, list[Note]]:
    for overview, printed_notes in _iter_shorter_overviews(summary, notes):
        lines = [*overview, *_create_footer(summary, printed_notes)]
        if sum(map(_measure_height, lines)) < out.height:  # the prompt takes a line too
            break
    return overview, printed_notes


def _iter_shorter_overviews(summary: RunSummary, notes: list[Note]) -> Iterator[tuple[Lines, list[Note]]]:
    """Omit blank lines first, then what was tested, the worst techniques, and all notes but the first."""
    max_rows = min(len(summary.techniques), out.height)
    yield _create_overview(summary, max_rows, is_spaced=True), notes
    yield _create_overview(summary, max_rows), notes
    verdicts = {question: replace(verdict, tested_on="") for question, verdict in summary.verdicts.items()}
    summary = replace(summary, verdicts=verdicts)
    for note_count in range(len(notes), 0, -1) or [0]:
        for row_count in range(max_rows, min(max_rows, PREFERRED_ROWS) - 1, -1):
            yield _create_overview(summary, row_count), notes[:note_count]
    for row_count in range(PREFERRED_ROWS - 1, len(verdicts) - 1, -1):
        yield _create_overview(summary, row_count), notes[:1]


def _measure_height(line: RenderableType) -> int:
    if isinstance(line, Text):
        return math.ceil(line.cell_len / out.width) or 1
    return len(out.render_lines(line))


def _create_overview(summary: RunSummary, row_count: int, *, is_spaced: bool = False) -> Lines:
    lines: Lines = []
    for verdict in summary.verdicts.values():
        advice = create_text(verdict.sentences[0], "bold green" if verdict.technique else "bold")
        lines += _wrap_paragraph(Text.assemble(advice, " ", create_text(verdict.reasons)))
        if verdict.command:
            lines += _format_command("Next:", verdict.command)
        lines += [Text()] * is_spaced
    matrix = replace(summary.matrix, rows=summary.select_best_rows(row_count))
    hidden_count = len(summary.techniques) - len(matrix.rows)
    legend = [f"Quality: {QUALITY_SCALE}", *matrix.legend_items]
    if hidden_count:  # without its prefix, the usual legend fits on one line of 80 columns
        legend = [QUALITY_SCALE, *matrix.legend_items, f"{hidden_count} more with --full"]
    return [
        *lines,
        *_wrap_paragraph(create_text(summary.graph_description)),
        *_render_matrix(matrix),
        *_wrap_paragraph(Text("; ".join(legend), "dim")),
    ]


def _create_footer(summary: RunSummary, notes: list[Note]) -> list[Text]:
    texts = (create_text(note, "red" if note.kind == FAILED else "") for note in notes)
    other_count = len(summary.notes) - len(notes)
    others = f", with {format_count(other_count, 'more note' if notes else 'note')}" if other_count else ""
    return [
        *(line for text in texts for line in (_wrap_paragraph(text) if err.is_terminal else [text])),
        *_format_command(f"The full report{others}:", shlex.join(["kgstore", "report", str(summary.folder)])),
    ]


def _wrap_paragraph(text: Text) -> list[Text]:
    lines = list(text.wrap(out, min(out.width, TEXT_WIDTH)))
    for line in lines:
        line.rstrip()
    return lines


def _format_command(label: str, command: str) -> list[Text]:
    """Wrap `command` with backslashes on a terminal, and leave it on one line in a pipe."""
    lines = wrap_command(escape_controls(command), out.width if out.is_terminal else None, len(label) + 1)
    return [Text.assemble(label, " ", (lines[0], "cyan")), *(Text(line, "cyan") for line in lines[1:])]


def _render_matrix(matrix: Matrix) -> Lines:
    """Render the headings and one table, or each half of the columns separately if they do not fit."""
    layout = compute_layout(matrix, out.width)
    if layout.width > out.width and len(matrix.headings) > 1:
        middle = (len(matrix.headings) + 1) // 2
        halves = (_select_columns(matrix, columns) for columns in (slice(middle), slice(middle, None)))
        return [line for half in halves for line in _render_matrix(half)]
    lines: Lines = []
    for line_index in range(layout.heading_line_count):
        line = Text()
        for index, start in layout.iter_headings(line_index):
            heading = matrix.headings[index]
            line.pad_right(start - line.cell_len)
            line.append(escape_controls(heading.text), "bold" if heading.is_overall else "")
        lines.append(line)
    return [*lines, _create_score_table(matrix, layout)]


def _create_score_table(matrix: Matrix, layout: MatrixLayout) -> Table:
    table = Table.grid()
    edges = [0, *(column.start for column in layout.columns), layout.width]
    styles = ["", *("bold" if heading.is_overall else "" for heading in matrix.headings)]
    for (start, end), style in zip(pairwise(edges), styles, strict=True):
        table.add_column(width=end - start, style=style, overflow="fold")
    for row in matrix.rows:
        cells = (
            Text(entry.text.rjust(SCORE_WIDTH) + entry.mark, STYLES[entry.tone]) for entry in row.entries
        )
        table.add_row(Text(escape_controls(row.label)), *cells)
    return table


def _select_columns(matrix: Matrix, columns: slice) -> Matrix:
    rows = [replace(row, entries=row.entries[columns]) for row in matrix.rows]
    return Matrix(matrix.headings[columns], rows)
