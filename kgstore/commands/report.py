"""`report`: exports a run."""

from dataclasses import dataclass

from .base import CHOOSE, Context, DisplayOptions, Result, argument, command, option


@dataclass(kw_only=True)
class ReportOptions(DisplayOptions):
    run_directory: str = argument("DIR", "A run directory, finished or not.", kind="directory")
    format: str | None = option(
        "html, markdown or ttl (the scores as RDF) for one file; csv, latex, svg or png for a directory.",
        default_text="by the suffix of --out, or else html",
    )
    out: str | None = option(
        "The file or directory to write.", kind="output", metavar="PATH", default_text="one in DIR"
    )


@command(CHOOSE, order=50)
def run_report(options: ReportOptions, context: Context) -> Result:
    """Write a run's recommendation, tables and figures, by default as one HTML file."""
    from kgstore.report.api import infer_format, write_files

    format_name = options.format or infer_format(options.out)
    path, files = write_files(options.run_directory, options.out, format_name, options.language)
    document = {"format": format_name.lower(), "path": str(path), "files": list(map(str, files))}
    return Result(text=lambda: f"{path}\n", document=document)
