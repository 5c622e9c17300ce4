"""The result of a command as data, which each interface renders."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from kgstore._utils.formatting import format_number, format_percent
from kgstore.rdf.term_formatter import TermFormatter

if TYPE_CHECKING:
    import polars as pl

type Formatter = Callable[[Any], Any]


class StyledText(NamedTuple):
    """Coloured text. The text must make sense without its colour."""

    text: str
    tone: Literal["good", "fair", "poor", "muted"]


ADDED = StyledText("+ added", "good")
REMOVED = StyledText("− removed", "poor")

_TERM_COLUMNS = (
    "graph",
    "neighbour",
    "first",
    "second",
    "version",
    "typical",
    "class",
    "subject",
    "predicate",
    "object",
    "label",
    "actual",
)
_LABEL_KEYS = {"label": "class_label"}
_HEADINGS = {"s": "subject", "p": "predicate", "o": "object"}
_FORMATTERS: dict[str, Formatter] = {
    "change": {"added": ADDED, "removed": REMOVED}.get,
    "confidence": partial(format_number, decimals=2),
    "distance": partial(format_number, digits=4),
    "overlap": format_percent,
    "score": partial(format_number, decimals=2),
    "share": format_percent,
    "unusual": lambda is_unusual: StyledText("! unusual", "poor") if is_unusual else "",
}


@dataclass(frozen=True)
class Table:
    """A table whose cells are formatted only when they are shown.

    columns: a list or a Polars Series for each column name.
    formatters: by column name, turns a value other than None into text or `StyledText`.
    printed_rows: how many rows the CLI prints, or their indices; None for all. The terminal UI shows all.
    is_grouped: the CLI prints the first column only where its value changes.
    as_lines: the CLI prints each row as one unbroken line, which suits triples with long terms.
    """

    title: str
    columns: Mapping[str, Any]
    formatters: Mapping[str, Formatter] = field(default_factory=dict)
    printed_rows: int | Sequence[int] | None = None
    is_grouped: bool = False
    as_lines: bool = False

    @property
    def row_count(self) -> int:
        return max(map(len, self.columns.values()), default=0)

    @property
    def printed_indices(self) -> Sequence[int]:
        if isinstance(self.printed_rows, Sequence):
            return self.printed_rows
        return range(self.row_count)[: self.printed_rows]

    def format_rows(self, indices: Sequence[int]) -> list[list[Any]]:
        for name, column in self.columns.items():
            if isinstance(formatter := self.formatters.get(name), TermFormatter):
                formatter.load_labels(column[index] for index in indices)
        return [[self._format_cell(name, index) for name in self.columns] for index in indices]

    def _format_cell(self, name: str, index: int) -> Any:
        value = self.columns[name][index]
        if value is None:
            return ""
        return self.formatters[name](value) if name in self.formatters else value


@dataclass(frozen=True)
class LabelledRows:
    """Rows for `--json`, in which each column of terms gains a key for its label, such as `graph_label`.

    A column without any label gains no key. Labels are looked up only if the rows are serialised.

    columns: the columns of terms; by default, those with a standard name.
    """

    frame: pl.DataFrame
    terms: TermFormatter
    columns: Sequence[str] = (*_TERM_COLUMNS, *_HEADINGS)

    def to_frame(self) -> pl.DataFrame:
        import polars as pl

        frame = self.frame
        for name in self.frame.columns:
            if name not in self.columns or frame[name].dtype != pl.String:
                continue
            values = frame[name].drop_nulls().unique().to_list()
            self.terms.load_labels(values)
            key = _LABEL_KEYS.get(name, f"{name}_label")
            while key in frame.columns:
                key += "_"
            labels = pl.Series(map(self.terms.get_label, values), dtype=pl.String)
            if labels.null_count() == len(labels):
                continue
            label_column = pl.col(name).replace_strict(values, labels, default=None, return_dtype=pl.String)
            frame = frame.with_columns(label_column.alias(key))
        return frame

    def to_dicts(self) -> list[dict[str, Any]]:
        return self.to_frame().to_dicts()


@dataclass(frozen=True)
class Result:
    """The output of a command.

    headline, tables: the answer for a reader. Tables without rows are not shown.
    notes: messages on what was done. The CLI prints them on standard error, also with `--json`.
    document: the answer for `--json`. A Polars frame or `LabelledRows` in it becomes a list of rows.
    text: what the CLI prints instead of the tables when there are none or standard output is no terminal.
    next_command: a command line to suggest.
    """

    headline: str = ""
    tables: Sequence[Table] = ()
    notes: Sequence[str] = ()
    document: Mapping[str, Any] = field(default_factory=dict)
    text: Callable[[], str] | None = None
    next_command: str = ""
    exit_code: int = 0


def tabulate_frame(
    title: str,
    frame: pl.DataFrame,
    terms: TermFormatter,
    formatters: Mapping[str, Formatter] | None = None,
    **settings: Any,
) -> Table:
    """Create a table from `frame`, with the default format of each column. `terms` formats terms."""
    defaults = _FORMATTERS | dict.fromkeys(_TERM_COLUMNS, terms)
    return Table(
        title, frame.rename(_HEADINGS, strict=False).to_dict(), defaults | dict(formatters or {}), **settings
    )


def tabulate_facts(title: str, facts: Mapping[str, Any], formatter: Formatter, **settings: Any) -> Table:
    """Create a table with a row for each key of `facts`."""
    columns = {"measure": [name.replace("_", " ") for name in facts], "value": list(facts.values())}
    return Table(title, columns, {"value": formatter}, **settings)


def select_first_rows(frame: pl.DataFrame, group_column: str, row_count: int) -> list[int]:
    """Return the indices of the first `row_count` rows of each group, for `Table.printed_rows`."""
    indexed = frame.select(group_column).with_row_index()
    return indexed.group_by(group_column, maintain_order=True).head(row_count)["index"].to_list()
