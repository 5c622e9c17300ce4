"""Gather the summary and tables that all report formats share, and render them as Markdown."""

import textwrap

from kgstore._utils.formatting import escape_controls, format_number
from kgstore._utils.options import render_message
from kgstore.bench.run import Run
from kgstore.bench.summary import QUESTIONS
from kgstore.bench.summary_builder import build_summary
from kgstore.io.files import PathLike

from .escaping import escape_markdown
from .metadata_tables import (
    build_data_table,
    build_notes_table,
    build_parameters_table,
    build_settings_table,
    build_versions_table,
    get_data_name,
)
from .overview_tables import build_matrix_table, build_verdicts_table
from .score_tables import (
    build_ranking_table,
    build_score_table,
    build_similarity_ranking_table,
    build_similarity_table,
    build_time_table,
    build_training_table,
)


class ReportContents:
    """The data of a report. `tables` has the non-empty tables by name, in report order."""

    def __init__(self, run: Run | PathLike) -> None:
        # Reload as a snapshot, so that all sections show the same trials while the run is in progress.
        run = Run(run.folder if isinstance(run, Run) else run)
        summary = build_summary(run)
        self.run = run
        self.summary = summary
        self.score_tables = [
            build_score_table(run, summary, score)
            for score in summary.list_measured_scores(summary.change_experiments)
        ]
        self.similarity_tables = [
            build_similarity_table(run, summary, name)
            for name in summary.similarity_experiments
            if not run.experiment_definitions[name].by_type
        ]
        tables = [
            build_verdicts_table(summary),
            build_matrix_table(summary),
            build_ranking_table(summary.verdicts["change"]),
            build_similarity_ranking_table(summary.verdicts["similarity"]),
            build_data_table(run),
            *self.similarity_tables,
            *self.score_tables,
            build_time_table(run, summary),
            build_training_table(run),
            build_notes_table(summary.notes),
            build_settings_table(run),
            build_parameters_table(run),
            build_versions_table(run),
        ]
        self.tables = {table.name: table for table in tables if table.rows}

    @property
    def progress(self) -> str:
        summary = self.summary
        scored = format_number(summary.statuses["ok"])
        planned = format_number(summary.planned)
        counts = {status: summary.statuses[status] for status in ("failed", "skipped")}
        counts["not run yet"] = summary.planned - summary.done
        others = [f"{format_number(count)} {status}" for status, count in counts.items() if count]
        return ", ".join([f"{scored} of {planned} trials scored", *others])

    def to_markdown(self) -> str:
        blocks = [
            f"# Whole-graph embeddings of {escape_markdown(get_data_name(self.run))}",
            f"{self.progress}.",
            "## Recommendation",
        ]
        for question, verdict in self.summary.verdicts.items():
            reasons = escape_markdown(render_message(verdict.reasons))
            blocks += [
                f"### {question.capitalize()}: {QUESTIONS[question]}",
                f"**{escape_markdown(verdict.sentences[0])}** {reasons}",
                textwrap.indent(escape_controls(verdict.command), "    "),
            ]
        blocks.append(escape_markdown(self.summary.graph_description))
        for table in (table for name, table in self.tables.items() if name != "verdicts"):
            paper = f" In the paper by Bonte et al.: {table.paper}." if table.paper else ""
            blocks += [
                f"## {escape_markdown(table.title)}",
                escape_markdown(table.explanation + paper),
                table.to_markdown().rstrip(),
                escape_markdown(table.legend),
            ]
        command = textwrap.indent(escape_controls(self.run.settings.command()), "    ")
        return "\n\n".join(filter(None, [*blocks, "## To repeat the run", command])) + "\n"
