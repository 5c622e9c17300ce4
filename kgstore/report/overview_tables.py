"""Build the report's overview tables: the verdicts and the matrix of main scores."""

from kgstore._utils.options import render_message
from kgstore.bench.matrix import QUALITY_SCALE, MatrixEntry
from kgstore.bench.summary import RunSummary

from .table import Cell, Column, Row, Table


def build_verdicts_table(summary: RunSummary) -> Table:
    """Tabulate the verdicts, for the formats that contain only tables."""
    rows = [Row(question, [Cell(render_message(verdict))]) for question, verdict in summary.verdicts.items()]
    return Table("verdicts", "Verdicts", summary.graph_description, "question", [Column("verdict")], rows)


def build_matrix_table(summary: RunSummary) -> Table:
    matrix = summary.matrix
    return Table(
        "main-scores",
        "Main scores",
        f"Each experiment's main score as a quality, on one scale: {QUALITY_SCALE}. "
        "The columns in capitals are the overall qualities that the verdicts rest on. Similarity is scored "
        "with labels by type (--entity-labels type) for a technique that does clearly better so.",
        "technique",
        [Column(heading.text, "number", heading.is_overall) for heading in matrix.headings],
        [Row(row.technique, list(map(_create_cell, row.entries)), row.is_baseline) for row in matrix.rows],
        is_dense=True,
    )


def _create_cell(entry: MatrixEntry) -> Cell:
    if entry.value is None:
        return Cell(entry.status)
    return Cell(entry.text, entry.value, marks=entry.mark, quality=entry.value)
