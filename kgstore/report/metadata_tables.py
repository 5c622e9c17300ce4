"""Build the tables of a run's metadata: data statistics, notes, settings, parameters and versions."""

from pathlib import Path
from typing import Any

from kgstore._utils.formatting import format_number
from kgstore._utils.options import render_message
from kgstore._utils.urls import is_url
from kgstore.bench.run import Run
from kgstore.bench.summary import Note
from kgstore.errors import format_list
from kgstore.messages import Option

from .score_tables import sort_baselines_last
from .table import Cell, Column, Row, Table

MAX_LISTED_ITEMS = 20


def get_data_name(run: Run) -> str:
    source = run.settings.source or "graphs given in Python"
    return source if is_url(source) else Path(source).name or source


def build_data_table(run: Run) -> Table:
    data = run.manifest["data"]
    share = data["mean_intersection"] / data["mean_triples"] if data["mean_triples"] else 0.0
    cells = {
        "graphs": _create_number_cell(data["graphs"]),
        "mean triples": _create_number_cell(data["mean_triples"]),
        "fewest": _create_number_cell(data["min_triples"]),
        "most": _create_number_cell(data["max_triples"]),
        "mean intersection": _create_number_cell(data["mean_intersection"]),
        "share of triples": Cell(f"{format_number(100 * share, decimals=1)}%", share),
    }
    return Table(
        "data",
        "Data",
        render_message(
            t"The intersection is the number of triples that two graphs have in common, averaged over all "
            t"pairs. The paper's graphs include the schema that they refer to "
            t"({Option('with_schema', True)}), which adds to it."
        ),
        "data set",
        [Column(name, "number") for name in cells],
        [Row(get_data_name(run), list(cells.values()))],
        "Table 2",
    )


def build_notes_table(notes: list[Note]) -> Table:
    return Table(
        "notes",
        "Notes",
        "A failed trial is left out of the means, and counts as quality 0 for change if others scored on "
        "its series. A skipped one had nothing to test. A shortened one is scored on the steps that it has.",
        "kind",
        [Column("reason"), Column("where"), Column("trials", "number")],
        [
            Row(
                note.kind,
                [
                    Cell(render_message(note.reason)),
                    Cell(format_list(note.locations, MAX_LISTED_ITEMS)),
                    _create_number_cell(note.trial_count) if note.trial_count else Cell(""),
                ],
            )
            for note in notes
        ],
    )


def build_settings_table(run: Run) -> Table:
    settings = dict(run.manifest["settings"])
    del settings["params"]  # listed in the parameters table
    selection = settings.pop("selection")
    if not run.settings.source:  # the read and selection options of in-memory graphs are unknown
        selection = {}
        del settings["lenient"]
    values = selection | settings | {"experiments": run.experiments}
    values |= {"created": run.manifest["created"], "data fingerprint": run.manifest["data"]["fingerprint"]}
    return _create_key_value_table("settings", "Settings", "setting", "value", values)


def build_parameters_table(run: Run) -> Table:
    rows = [
        Row(label, [Cell(_format_setting(run.techniques[label]["params"]))], is_baseline)
        for label, is_baseline in sort_baselines_last(run).items()
    ]
    return Table("parameters", "Parameters", "", "technique", [Column("parameters")], rows)


def build_versions_table(run: Run) -> Table:
    return _create_key_value_table("versions", "Versions", "package", "version", run.manifest["versions"])


def _create_number_cell(value: float) -> Cell:
    return Cell(format_number(value, decimals=1), value)


def _create_key_value_table(
    name: str, title: str, subject: str, column: str, values: dict[str, Any]
) -> Table:
    rows = [
        Row(key.replace("_", " "), [Cell(_format_setting(value))])
        for key, value in values.items()
        if value != []
    ]
    return Table(name, title, "", subject, [Column(column)], rows)


def _format_setting(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}={_format_setting(entry)}" for key, entry in value.items())
    if isinstance(value, list):
        return format_list([_format_setting(entry) for entry in value], MAX_LISTED_ITEMS)
    return str(value).lower() if isinstance(value, bool) else str(value)
