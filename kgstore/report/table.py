"""Define the report's table type, and convert it to Markdown, LaTeX or a data frame."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import polars as pl

from kgstore.bench.matrix import MARKS as MATRIX_MARKS

from .escaping import escape_latex, escape_markdown

SHORTENED_MARK = "†"
INCOMPLETE_MARK = "‡"
MARKS = MATRIX_MARKS | {
    SHORTENED_MARK: "some series are shorter than asked",
    INCOMPLETE_MARK: "some repeats are missing or have no score",
}
PAGE_COLUMNS = 7
LATEX_COLUMNS = 6
DENSE_COLUMNS = 13
LONG_TEXT_LENGTH = 30


@dataclass(frozen=True)
class Cell:
    """A table cell.

    text: the displayed text; for a missing mean, the reason.
    value, low, high: the unrounded numbers.
    quality: the score's quality, where 0.5 is chance and 1 is perfect.
    """

    text: str
    value: float | None = None
    low: float | None = None
    high: float | None = None
    interval: str = ""
    marks: str = ""
    quality: float | None = None
    is_best: bool = False

    @property
    def shade(self) -> float:
        """The background intensity, from 0 at chance level or below to 1."""
        return 0 if self.quality is None else max(0, 2 * self.quality - 1)

    @property
    def is_long(self) -> bool:
        return len(self.text) > LONG_TEXT_LENGTH


@dataclass(frozen=True)
class Column:
    """A table column.

    kind: "text", "number", or "mean" for a number with an interval.
    is_overall: whether it aggregates other columns.
    """

    name: str
    kind: str = "text"
    is_overall: bool = False


@dataclass(frozen=True)
class Row:
    label: str
    cells: list[Cell]
    is_baseline: bool = False
    length: int | None = None

    @property
    def heading(self) -> str:
        return f"{self.label} (baseline)" if self.is_baseline else self.label


@dataclass(frozen=True)
class Table:
    """One table of the report.

    name: its key in `report_tables`, and the name of its file.
    title, explanation: its heading and its caption.
    subject: the heading of the row labels.
    columns, rows: its contents. `to_frame` returns them as a data frame.
    paper: its counterpart in Bonte et al., if any.
    is_dense: whether its columns are narrow, so that about twice as many fit on a page.
    """

    name: str
    title: str
    explanation: str
    subject: str
    columns: list[Column]
    rows: list[Row]
    paper: str = ""
    is_dense: bool = False

    @property
    def has_lengths(self) -> bool:
        return any(row.length for row in self.rows)

    @property
    def legend(self) -> str:
        """The explanation of the table's intervals, bold type and marks."""
        cells = [cell for row in self.rows for cell in row.cells]
        parts = []
        if any(cell.interval for cell in cells):
            parts.append("Means with 95% intervals")
        if any(cell.is_best for cell in cells):
            parts.append("Bold: the best mean, baselines aside")
        parts += [
            f"{mark} {meaning}"
            for mark, meaning in MARKS.items()
            if any(mark in cell.marks for cell in cells)
        ]
        return " ".join(f"{part}." for part in parts)

    def split_into_pages(self, max_columns: int = PAGE_COLUMNS) -> list[Self]:
        """Split the table into pages of at most `max_columns` columns, or DENSE_COLUMNS if `is_dense`."""
        page_count = math.ceil(len(self.columns) / (DENSE_COLUMNS if self.is_dense else max_columns))
        width = math.ceil(len(self.columns) / page_count)
        return [
            replace(
                self,
                columns=self.columns[start : start + width],
                rows=[replace(row, cells=row.cells[start : start + width]) for row in self.rows],
            )
            for start in range(0, len(self.columns), width)
        ]

    def to_markdown(self, *, intervals: bool = True) -> str:
        """Render the table as Markdown, without title, explanation or legend.

        intervals: whether each mean is followed by its 95% interval.
        """

        def format_cell(cell: Cell) -> str:
            text = f"**{escape_markdown(cell.text)}**" if cell.is_best else escape_markdown(cell.text)
            interval = f" ({cell.interval})" if intervals and cell.interval else ""
            return text + escape_markdown(cell.marks) + interval

        rules = {"l": "---", "r": "---:"}
        lines = [
            [escape_markdown(heading) for heading in self._get_headings()],
            [rules[alignment] for alignment in self._get_alignments()],
            *(
                [*map(escape_markdown, self._get_row_labels(row)), *map(format_cell, row.cells)]
                for row in self.rows
            ),
        ]
        return "".join(f"| {' | '.join(line)} |\n" for line in lines)

    def to_latex(self) -> str:
        """Render the table as LaTeX floats for `\\input`. They require no package."""
        return "\n".join(
            page._format_latex_float(number)
            for number, page in enumerate(self.split_into_pages(LATEX_COLUMNS))
        )

    def to_frame(self) -> pl.DataFrame:
        """Return a data frame of the unrounded numbers.

        A mean has the columns `NAME mean`, `NAME low`, `NAME high` and `NAME note`.
        """
        data: dict[str, Any] = {self.subject: pl.Series([row.label for row in self.rows], dtype=pl.String)}
        if self.subject == "technique":
            data["baseline"] = [row.is_baseline for row in self.rows]
        if self.has_lengths:
            data["length"] = [row.length for row in self.rows]
        for index, column in enumerate(self.columns):
            cells = [row.cells[index] for row in self.rows]
            if column.kind == "mean":
                for part, field in (("mean", "value"), ("low", "low"), ("high", "high")):
                    data[f"{column.name} {part}"] = [getattr(cell, field) for cell in cells]
                data[f"{column.name} note"] = [_format_cell_note(cell) for cell in cells]
            else:
                data[column.name] = [cell.text if column.kind == "text" else cell.value for cell in cells]
        return pl.DataFrame(data, strict=False)

    def _repr_markdown_(self) -> str:
        return self.to_markdown()

    def _get_headings(self) -> list[str]:
        length = ["length"] if self.has_lengths else []
        return [self.subject, *length, *(column.name for column in self.columns)]

    def _get_row_labels(self, row: Row) -> list[str]:
        return [row.heading, str(row.length)] if self.has_lengths else [row.heading]

    def _get_alignments(self) -> list[str]:
        """Return "l" or "r" for each heading."""
        labels = ["l", "r"] if self.has_lengths else ["l"]
        return labels + ["l" if column.kind == "text" else "r" for column in self.columns]

    def _format_latex_layout(self) -> str:
        """Return the column specification of a `tabular`. Columns with long text wrap."""
        layout = self._get_alignments()
        first_column = len(layout) - len(self.columns)
        wrapped = f"p{{{min(0.6, 1.3 / len(layout)):.2f}\\linewidth}}"
        for index in range(len(self.columns)):
            if any(row.cells[index].is_long for row in self.rows):
                layout[first_column + index] = wrapped
        return "".join(layout)

    def _format_latex_headings(self) -> list[list[str]]:
        """Return the header rows. A dense table staggers its headings over three rows so that they fit."""
        if not self.is_dense:
            return [list(map(escape_latex, self._get_headings()))]
        boxes = [f"\\makebox[1.8em]{{{escape_latex(column.name)}}}" for column in self.columns]
        return [
            [label, *(box if index % 3 == line else "" for index, box in enumerate(boxes))]
            for line, label in enumerate(["", "", escape_latex(self.subject)])
        ]

    def _format_latex_float(self, page_index: int) -> str:
        caption = f"{self.title}, continued." if page_index else f"{self.title}. {self.explanation}"
        body = []
        for previous_row, row in zip([None, *self.rows], self.rows, strict=False):
            if previous_row is None or previous_row.length != row.length:
                body.append(r"\hline")
            body.append(
                " & ".join(
                    [*map(escape_latex, self._get_row_labels(row)), *map(_format_latex_cell, row.cells)]
                )
                + r" \\"
            )
        return "\n".join(
            [
                r"\begin{table}[htbp]",
                r"\centering\footnotesize\setlength{\tabcolsep}{3pt}\setlength{\belowcaptionskip}{6pt}",
                f"\\caption{{{escape_latex(f'{caption} {self.legend}')}}}",
                f"\\label{{tab:{self.name}{f'-{page_index + 1}' if page_index else ''}}}",
                f"\\begin{{tabular}}{{{self._format_latex_layout()}}}",
                r"\hline",
                *(" & ".join(line) + r" \\" for line in self._format_latex_headings()),
                *body,
                r"\hline",
                r"\end{tabular}",
                "\\end{table}\n",
            ]
        )


def _format_cell_note(cell: Cell) -> str | None:
    if cell.value is None:
        return cell.text
    return "; ".join(MARKS[mark] for mark in cell.marks) or None


def _format_latex_cell(cell: Cell) -> str:
    if cell.value is not None:  # a number takes a minus sign, not a hyphen
        cell = replace(cell, text=cell.text.replace("-", "−"), interval=cell.interval.replace("-", "−"))
    text = f"\\textbf{{{escape_latex(cell.text)}}}" if cell.is_best else escape_latex(cell.text)
    if cell.marks:
        text += f"\\textsuperscript{{{escape_latex(cell.marks)}}}"
    if not cell.interval:
        return text
    interval = escape_latex(cell.interval)
    return f"\\begin{{tabular}}[t]{{@{{}}r@{{}}}}{text}\\\\[-3pt]\\tiny {interval}\\end{{tabular}}"
