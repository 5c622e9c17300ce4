"""Render the report as one HTML file. The template draws the panels, so that they reflow with the page."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from kgstore._utils.formatting import escape_controls, format_number
from kgstore._utils.options import render_message
from kgstore._utils.urls import redact_url
from kgstore.bench.run import Run, create_series_formatter
from kgstore.bench.summary import QUESTIONS
from kgstore.io.files import read_text

from . import figures
from .contents import ReportContents
from .curves import Curve
from .metadata_tables import get_data_name

WIDTH = 400
HEIGHT = 240
EXAMPLE_TRIPLES = 3
MAX_TERM_LENGTH = 200
_SOURCE_URL = re.compile(r'(?<=^source = ")https?://.*(?="$)', re.MULTILINE | re.IGNORECASE)


@dataclass(frozen=True)
class Example:
    """The first step of a series. `changes` maps "removed" and "added" to a count and a few triples."""

    origin: str
    changes: dict[str, tuple[int, list[str]]]


def render_page(contents: ReportContents, language: str | None = None) -> str:
    environment = Environment(
        loader=PackageLoader("kgstore.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: escape_controls(value) if type(value) is str else value,
    )
    environment.filters |= {
        "format_line": _format_line,
        "format_band": _format_band,
        "format_number": format_number,
        "render_message": render_message,
    }
    run = contents.run
    experiments = figures.build_experiment_figures(contents)
    return environment.get_template("report.html.j2").render(
        run=run,
        contents=contents,
        graph_description=contents.summary.graph_description,
        name=get_data_name(run),
        experiments=experiments,
        examples={name: _read_example(run, name, language) for name in run.experiments},
        files=_read_reproduction_files(run),
        questions=QUESTIONS,
        style=figures,
        width=WIDTH,
        height=HEIGHT,
    )


def _format_points(positions: Any, values: Any, y_max: float) -> str:
    xs = np.rint(positions * WIDTH).astype(int).tolist()
    ys = np.rint((1 - values / y_max) * HEIGHT).astype(int).tolist()
    return " ".join(f"{x},{y}" for x, y in zip(xs, ys, strict=True))


def _format_line(curve: Curve, y_max: float) -> str:
    return _format_points(curve.along, curve.mean, y_max)


def _format_band(curve: Curve, y_max: float) -> str:
    positions = np.append(curve.along, curve.along[::-1])
    outline = np.append(curve.high, curve.low[::-1])
    return _format_points(positions, outline, y_max)


def _read_example(run: Run, experiment: str, language: str | None) -> Example | None:
    keys = (key for key in run.plan if key[0] == experiment)
    key = next((key for key in keys if run.get_path("series", *key).exists()), None)
    if key is None:
        return None

    series = run.series(*key)
    terms = create_series_formatter(series, run.manifest["prefixes"], language)

    def shorten_term(term: str) -> str:
        text = terms.format_term(term)
        return text if len(text) <= MAX_TERM_LENGTH else f"{text[:MAX_TERM_LENGTH]}…"

    step = series["steps"][0]
    changes = {}
    for change in ("removed", "added"):
        triples = [" ".join(map(shorten_term, triple)) for triple in step[change][:EXAMPLE_TRIPLES]]
        changes[change] = (step[f"{change}_count"], triples)
    return Example(shorten_term(series["origin"]), changes)


def _read_reproduction_files(run: Run) -> dict[str, str]:
    """Return, by relative path, the files needed to reproduce the run besides the command and the data."""
    paths = sorted(run.folder.glob("scripts/*"))
    if run.settings.command().startswith("kgstore run"):
        paths[:0] = run.folder.glob("experiment.toml")
    files = {path.relative_to(run.folder).as_posix(): read_text(path) for path in paths}
    if "experiment.toml" in files:  # version 0.1.0 did not redact an API key in it
        files["experiment.toml"] = _SOURCE_URL.sub(lambda url: redact_url(url[0]), files["experiment.toml"])
    return files
