"""Reads tables that name graphs (roots, labels, groups and pairs), and infers the role of each column."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import polars as pl

from kgstore.errors import KgstoreError, UsageError
from kgstore.messages import Message, Option

from .files import PathLike, read_text, require_path
from .layout import TableFormat
from .numbers import is_number_like
from .tables import Table, parse_table, read_workbook_table
from .workbooks import WORKBOOK_EXTENSIONS

# Known column names. Each pattern must match a whole name, in any letter case.
_GRAPH = re.compile(r"[?#]?(graph|root|iri|uri)s?", re.I)
_LABEL = re.compile(r"labels?|label[\W_].*|.*[\W_]label", re.I)
_GROUP = re.compile(
    r"\??((cv|fold|split)[\W_]?)?(group(s|ing)?|grp)([\W_]?(ids?|name|key|no\.?|nr|num(ber)?))?", re.I
)
_TARGET = re.compile(r"class|target|category|y", re.I)
_ROW_ID = re.compile(r"id|index|row|nr|no\.?|#|unnamed: 0|", re.I)
_NOTE = re.compile(r"(note|comment|remark|description)s?", re.I)
_METADATA = re.compile(
    r"(.*[\W_])?(split|fold|set|subset|partition|batch|source|date|time(stamp)?|weight|annotator|author)s?",
    re.I,
)
_SPLIT_VALUE = re.compile(r"train(ing)?|test(ing)?|val(id(ation)?)?|dev", re.I)
_MISSING_NUMBERS = {"na", "n/a", "#n/a", "nan", "null", "none", "?", "-"}


def find_group_column(header: Sequence[object], origin: str) -> int | None:
    """Return the index of the column named group, or else group_id or the like."""
    indices = [index for index, name in enumerate(header) if _GROUP.fullmatch(str(name))]
    indices = [index for index in indices if str(header[index]).lower() == "group"] or indices
    if len(indices) > 1:
        names = ", ".join(str(header[index]) for index in indices)
        raise KgstoreError(f"The groups of {origin} may be in any of: {names}. Name only one of them group.")
    return indices[0] if indices else None


@dataclass(frozen=True)
class GraphTable(Table):
    """A table with a column of graph names.

    is_graph: whether a cell names a graph.
    """

    is_graph: Callable[[str], bool]

    @classmethod
    def read(cls, path: PathLike, is_graph: Callable[[str], bool]) -> Self:
        """Read a text file or workbook. The cells that name graphs determine its delimiter and first row."""
        file = require_path(path)
        is_graph = cache(is_graph)
        table_format = TableFormat(
            is_header=lambda cells: (
                any(map(_GRAPH.fullmatch, cells)) and not any(map(is_graph, filter(None, cells)))
            ),
            is_key=is_graph,
            no_records_message=Message(
                t"No row of {path} names a graph by IRI or prefixed name. "
                t"For local names, add {Option('root_class')}."
            ),
        )
        if file.suffix.lower() in WORKBOOK_EXTENSIONS:
            table = read_workbook_table(file, table_format)
        else:
            table = parse_table(read_text(file).encode(), str(path), table_format)
        if table.cells.is_empty():
            raise KgstoreError(table_format.no_records_message)
        for column in table.cells:
            is_multiline = column.str.contains("\n")
            for line, cell in zip(table.lines.filter(is_multiline), column.filter(is_multiline), strict=True):
                if any(map(is_graph, filter(None, re.split(r"[\t\n|;,]", cell.partition("\n")[2])))):
                    raise KgstoreError(f"{path}, line {line}: a quote opens here and encloses the next rows.")
        return cls(table.origin, table.header, table.cells, table.lines, is_graph)

    @property
    def graphs(self) -> list[str]:
        """The graph of each row, as written."""
        return self.get_cells(self._graph_index)

    def get_labels(self, column: str | None = None) -> list[str]:
        """Return the label of each row, or an empty string if it has none."""
        labels = self.get_cells(self.find_label_column(column))
        _check_label_spellings([label for label in dict.fromkeys(labels) if label], self.origin)
        return labels

    def find_label_column(self, column: str | None = None) -> int:
        """Return the index of `column`; by default, of the one named label, or else of the only candidate."""
        if column is not None:
            if (index := self.find_column(column)) == self._graph_index:
                raise UsageError(
                    f"The column {column} of {self.origin} contains the graphs, not their labels."
                )
            return index
        header = self.header
        columns = [index for index in range(len(header)) if index != self._graph_index]
        columns = [index for index in columns if header[index] or any(self.get_cells(index))]
        data_columns = [index for index in columns if not self._is_row_id(index)]
        if data_columns or any(header):
            columns = data_columns
        if not columns:
            raise UsageError(f"{self.origin} has no column of labels.")
        named = [index for index in columns if _LABEL.fullmatch(header[index])]
        # In RDF, a column named label can also contain each graph's name.
        if len(named) == 1 and (columns == named or not self._has_unique_names(named[0])):
            return named[0]
        candidates = [index for index in columns if index in named or not self._is_annotation(index)]
        if any(_TARGET.fullmatch(header[index]) for index in candidates):
            candidates = [index for index in candidates if not _GROUP.fullmatch(header[index])]
        candidates = candidates if len(columns) > 1 else columns
        if len(candidates) == 1:
            name = header[candidates[0]]
            is_split = all(map(_SPLIT_VALUE.fullmatch, self.get_cells(candidates[0])))
            if is_split and len(columns) == 1:
                raise UsageError(
                    f"{self.origin} has no column of labels: {self.format_columns(columns)} is a "
                    "train/test split. To use it as the labels, name it label."
                )
            if len(columns) == 1 or not (is_split or _METADATA.fullmatch(name) or _GROUP.fullmatch(name)):
                return candidates[0]
        names = self.format_columns(candidates if len(candidates) > 1 else columns)
        hint = t"Name one with {Option('column')}" if any(header) else "Add a header that names one label"
        raise UsageError(t"The labels of {self.origin} may be in any of: {names}. {hint}.")

    def find_group_candidates(self, column: str | None = None) -> list[int]:
        """Return the unused columns that could be groups: they have several values, some repeated."""
        used = (self._graph_index, self.find_label_column(column))
        graph_count = len(set(self.graphs))
        return [
            index
            for index, name in enumerate(self.header)
            if index not in used
            and not (_LABEL.fullmatch(name) or _NOTE.fullmatch(name) or _METADATA.fullmatch(name))
            and 2 < self.cells.to_series(index).n_unique() < graph_count
        ]

    @cached_property
    def _graph_index(self) -> int:
        """The column named graph or the like, or else the one that names the most graphs."""
        counts = [sum(map(self.is_graph, filter(None, column.unique()))) for column in self.cells]
        indices = [
            index
            for index, name in enumerate(self.header)
            if _GRAPH.fullmatch(name) and 2 * counts[index] > max(counts)
        ]
        indices = indices or [index for index, count in enumerate(counts) if count == max(counts)]
        indices = [index for index in indices if not _LABEL.fullmatch(self.header[index])] or indices
        if self.header != ["", ""] and len({tuple(self.get_cells(index)) for index in indices}) > 1:
            raise KgstoreError(
                f"The graphs of {self.origin} may be in any of: {self.format_columns(indices)}. "
                "Name only one of them graph."
            )
        if len(lines := self.lines.filter(self.cells.to_series(indices[0]) == "")):
            raise KgstoreError(f"{self.origin}, line {lines[0]} is a row without a graph.")
        return indices[0]

    def _is_row_id(self, index: int) -> bool:
        cells = self.cells.to_series(index)
        is_id = _ROW_ID.fullmatch(self.header[index]) and cells.is_unique().all()
        return bool(is_id and (self.header[index] or cells.cast(pl.UInt64, strict=False).null_count() == 0))

    def _is_annotation(self, index: int) -> bool:
        return bool(_NOTE.fullmatch(self.header[index])) or self._has_unique_names(index)

    def _has_unique_names(self, index: int) -> bool:
        """Whether the cells are all distinct and not all numeric, so neither classes nor numbers."""
        cells = self.get_cells(index)
        return len(set(cells)) == len(cells) > 2 and not all(map(is_number_like, filter(None, cells)))


def _check_label_spellings(labels: list[str], origin: str) -> None:
    """Raise if two of the distinct `labels` may be equal, or if a missing-value marker is among numbers."""
    first_spellings: dict[str, str] = {}
    for label in labels:
        if (other := first_spellings.setdefault(_normalize_label(label), label)) != label:
            raise KgstoreError(
                f"{origin} has the labels {other} and {label}, which may be one label or two. "
                "Spell them identically, or make them differ by more than case, spaces or notation."
            )
    words = [label for label in labels if not is_number_like(label)]
    if words and len(labels) - len(words) > 1 and {word.lower() for word in words} <= _MISSING_NUMBERS:
        raise KgstoreError(
            f"{origin} has {words[0]} among labels that are numbers, so it may be a label or a missing "
            "value. Clear those cells, or rename that label."
        )


def _normalize_label(label: str) -> str:
    if re.match(r"\w+:\S", label):  # IRIs are case-sensitive
        return label
    label = " ".join(re.sub("[\u200b\ufeff\u00ad]", "", label).split())
    return unicodedata.normalize("NFKC", re.sub(r"^(-?\d+)[.,]0+$", r"\1", label)).casefold()
