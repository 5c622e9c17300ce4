"""Define the matrix of each technique's quality on each experiment. It has no heavy imports."""

from dataclasses import dataclass
from typing import Literal

from kgstore._utils.formatting import format_score

from .scores.base import Grade

QUALITY_SCALE = "1 is perfect, 0.5 is chance"
PARTIAL_FAILURE_MARK = "!"
BY_TYPE_MARK = "*"
MARKS = {PARTIAL_FAILURE_MARK: "some trials failed", BY_TYPE_MARK: "labels by type"}
_STATUS_TEXTS = {"failed": "fail", "not run": "·", "skipped": "–", "undefined": "–"}


@dataclass(frozen=True)
class MatrixHeading:
    """A column: an experiment, or if `is_overall` the quality that a question's verdict is based on."""

    name: str
    question: str
    is_overall: bool = False

    @property
    def text(self) -> str:
        return self.name.upper() if self.is_overall else self.name


@dataclass(frozen=True)
class MatrixEntry:
    """A cell of the matrix.

    value: None if there is no score; `status` then gives the reason, as in a Result.
    experiment: the scored experiment, which may be the column's by-type variant; empty in an overall column.
    """

    value: float | None
    grade: Grade | None = None
    status: str = ""
    mark: str = ""
    experiment: str = ""

    @property
    def text(self) -> str:
        """The formatted value or status symbol, without `mark`."""
        return _STATUS_TEXTS[self.status] if self.value is None else format_score(self.value)

    @property
    def tone(self) -> Grade | Literal["muted"]:
        return self.grade or ("poor" if self.status == "failed" else "muted")


@dataclass(frozen=True)
class MatrixRow:
    technique: str
    is_baseline: bool
    entries: list[MatrixEntry]

    @property
    def label(self) -> str:
        return f"({self.technique})" if self.is_baseline else self.technique


@dataclass(frozen=True)
class Matrix:
    """The quality matrix. `rows`: recommended techniques, the others from best to worst, then baselines."""

    headings: list[MatrixHeading]
    rows: list[MatrixRow]

    @property
    def legend_items(self) -> list[str]:
        """An explanation of each symbol that occurs in the terminal rendering."""
        entries = [entry for row in self.rows for entry in row.entries]
        used_symbols = {entry.mark for entry in entries} | {entry.text for entry in entries}
        meanings = MARKS | {"–": "does not apply", "·": "not run yet"}
        baselines = ["( ) baseline"] if any(row.is_baseline for row in self.rows) else []
        return baselines + [
            f"{symbol} {meaning}" for symbol, meaning in meanings.items() if symbol in used_symbols
        ]
