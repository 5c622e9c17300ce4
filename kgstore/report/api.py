"""Define `kgstore.write_report()` and `kgstore.report_tables()`."""

import re
from pathlib import Path

from kgstore.bench.run import Run
from kgstore.errors import UsageError, format_suggestion, warn
from kgstore.io.csv_output import write_csv
from kgstore.io.files import PathLike
from kgstore.io.outputs import write_text
from kgstore.messages import Option

from .contents import ReportContents
from .figures import build_experiment_figures
from .rdf import write_scores
from .table import Table

# Each format's default name in the run directory. A name without a suffix is a directory.
DEFAULT_NAMES = {
    "html": "report.html",
    "markdown": "report.md",
    "ttl": "scores.ttl",
    "csv": "report-csv",
    "latex": "report-latex",
    "svg": "report-svg",
    "png": "report-png",
}
FILE_SUFFIXES = {"html": (".html", ".htm"), "markdown": (".md", ".markdown"), "ttl": (".ttl",)}


def report_tables(run: Run | PathLike) -> dict[str, Table]:
    """Return the report's non-empty tables by name, such as "main-scores" and "time".

    run: a Run, or the path of its directory.
    """
    return ReportContents(run).tables


def write_report(
    run: Run | PathLike,
    out: PathLike | None = None,
    format: str | None = None,
    *,
    language: str | None = None,
) -> Path:
    """Write a run's report, and return its path.

    run: a Run, or the path of its directory.
    out: the output file or directory; by default one in the run directory.
    format: "html", "markdown" or "ttl" (the scores as RDF) for a file; "csv", "latex", "svg" or "png" for a
        directory of files. By default it is inferred from the suffix of `out`, or else "html".
    language: the preferred language of the labels in the page's examples, such as "fr".
    """
    return write_files(run, out, format or infer_format(out), language)[0]


def infer_format(out: PathLike | None) -> str:
    """Infer the format from the suffix of `out`; by default "html"."""
    suffix = Path(out or "").suffix.lower()
    return next((format for format, suffixes in FILE_SUFFIXES.items() if suffix in suffixes), "html")


def write_files(
    run: Run | PathLike, out: PathLike | None, format: str, language: str | None = None
) -> tuple[Path, list[Path]]:
    """Write the report, and return the output file or directory and the list of files written."""
    format = format.lower()
    if format not in DEFAULT_NAMES:
        raise UsageError(
            t"Unknown {Option('format')} value {format}.{format_suggestion(format, DEFAULT_NAMES)}"
        )
    contents = ReportContents(run)
    path = contents.run.folder / DEFAULT_NAMES[format] if out is None else _resolve_output_path(out, format)
    if format == "html":
        from .html_page import render_page

        write_text(path, render_page(contents, language))
    elif format == "markdown":
        write_text(path, contents.to_markdown())
    elif format == "ttl":
        write_scores(contents.summary, path)
    else:
        path.mkdir(parents=True, exist_ok=True)
        write = _write_figures if format in ("svg", "png") else _write_tables
        return path, write(contents, path, format)
    return path, [path]


def _resolve_output_path(out: PathLike, format: str) -> Path:
    path = Path(out).expanduser()
    if format not in FILE_SUFFIXES:
        if path.is_file():
            raise UsageError(t"{Option('format', format)} writes a directory, but {path} is a file.")
        return path
    if path.is_dir():
        return path / DEFAULT_NAMES[format]
    if (path.suffix or path.exists()) and path.suffix.lower() not in FILE_SUFFIXES[format]:
        raise UsageError(t"{Option('out')} must be a {FILE_SUFFIXES[format][0]} file; got {path}.")
    return path


def _write_tables(contents: ReportContents, directory: Path, format: str) -> list[Path]:
    paths = []
    for name, table in contents.tables.items():
        if format == "csv":
            path = directory / f"{name}.csv"
            write_csv(table.to_frame(), path)
        else:
            path = directory / f"{name}.tex"
            write_text(path, table.to_latex())
        paths.append(path)
    return paths


def _write_figures(contents: ReportContents, directory: Path, format: str) -> list[Path]:
    from .figure_files import write_figure

    paths = []
    for number, experiment in enumerate(build_experiment_figures(contents), 1):
        # The number disambiguates names that differ only in characters that are dropped from file names.
        stem = "-".join([str(number), *re.findall(r"\w+", experiment.definition.name[:40])])
        for figure in experiment.figures:
            path = directory / f"{stem}-{figure.length}.{format}"
            write_figure(experiment.definition, figure, path)
            paths.append(path)
    if not paths:
        warn("No trial has a curve yet, so there are no figures.")
    return paths
