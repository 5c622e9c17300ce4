"""Read and write a run directory: settings, trials and scores. docs/runs.md specifies the format."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from kgstore._utils.hashing import hash_text
from kgstore._utils.urls import is_url, redact_url
from kgstore.errors import KgstoreError
from kgstore.graphs.selection import Selection
from kgstore.io.files import PathLike, read_text, require_path
from kgstore.io.outputs import write_text
from kgstore.perturbations.series import Series
from kgstore.rdf.term_formatter import TermFormatter
from kgstore.schema.labels import PREFERRED, Labels

from .aggregation import KEY_COLUMNS, add_bootstrap_intervals, compute_mean_scores
from .experiments import BUILT_IN as BUILT_IN_EXPERIMENTS
from .experiments import Experiment, describe_experiment, plan_trials
from .scores.base import Score
from .scores.registry import BUILT_IN as BUILT_IN_SCORES
from .settings import ScriptEntry, Settings
from .summary import ResultKey
from .trials import TIMINGS, Trial

FORMAT_VERSION = 2
MANIFEST_NAME = "run.json"
MAX_STORED_TRIPLES = 1000
MAX_STORED_UPDATE_LENGTH = 200_000


class Run:
    """A benchmark run, finished or not, that is stored in a directory.

    folder: the run directory.

    `manifest` is the content of run.json: the settings, the techniques, the experiments, the scores,
    library versions, and the data's fingerprint, statistics and prefixes.
    """

    def __init__(self, folder: PathLike) -> None:
        self.folder = require_path(folder)
        if not (self.folder / MANIFEST_NAME).is_file():
            raise KgstoreError(f"{self.folder} is not a run directory: it has no {MANIFEST_NAME}.")
        self.manifest: dict[str, Any] = _read_json(self.folder / MANIFEST_NAME)
        format_version = self.manifest.get("format")
        if format_version not in range(1, FORMAT_VERSION + 1):
            raise KgstoreError(
                f"{self.folder} has unsupported run format {format_version}; expected 1 to {FORMAT_VERSION}."
            )
        if format_version == 1:
            self.manifest = _migrate_format_1(self.manifest)
        settings = self.manifest["settings"]
        if is_url(settings.get("source")):  # 0.1.0 did not redact an API key in the URL's path
            settings["source"] = redact_url(settings["source"])

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r}, {len(self.trials)} of {self.planned} trials)"

    def _repr_html_(self) -> str:
        means = self.scores.select(*KEY_COLUMNS, *self._bounds)
        with pl.Config(tbl_rows=200, float_precision=3):
            return means._repr_html_()

    @cached_property
    def settings(self) -> Settings:
        """The settings that the run was started with."""
        return Settings(**self.manifest["settings"]).untrusted()

    @property
    def techniques(self) -> dict[str, dict[str, Any]]:
        """For each technique: `name`, `params`, `fixed_width`, `is_baseline` and `trains_once`."""
        return self.manifest["techniques"]

    @property
    def experiments(self) -> list[str]:
        """The names of the experiments, including their by-type variants."""
        return self.manifest["experiments"]

    @property
    def entity_labels(self) -> str:
        """How the input graphs label their individuals: "iri" or "type"."""
        return self.manifest["data"].get("entity_labels", self.settings.selection.entity_labels)

    @cached_property
    def experiment_definitions(self) -> dict[str, Experiment]:
        return {entry["name"]: Experiment(**entry) for entry in self.manifest["experiment_definitions"]}

    @cached_property
    def score_definitions(self) -> dict[str, Score]:
        """The run's scores by name, without their `compute` functions."""
        return {entry["name"]: Score.from_json(entry) for entry in self.manifest["score_definitions"]}

    @cached_property
    def plan(self) -> list[tuple[str, int | None, int]]:
        """The (experiment, length, repeat) keys that each technique runs on, in execution order."""
        return plan_trials(self.experiment_definitions.values(), self.settings)

    @property
    def planned(self) -> int:
        """The number of trials in the finished run."""
        return len(self.techniques) * len(self.plan)

    @property
    def trials(self) -> list[Trial]:
        """The finished trials, in the order of the settings."""
        technique_indices = {name: index for index, name in enumerate(self.techniques)}
        experiment_indices = {name: index for index, name in enumerate(self.experiments)}
        return sorted(
            self._trials.copy().values(),
            key=lambda trial: (
                technique_indices[trial.technique],
                experiment_indices[trial.experiment],
                trial.length or 0,
                trial.repeat,
            ),
        )

    def group_trials(self) -> dict[ResultKey, list[Trial]]:
        """Group the finished trials by planned (technique, experiment, length)."""
        groups: dict[ResultKey, list[Trial]] = {
            (label, experiment, length): []
            for label in self.techniques
            for experiment, length, _ in self.plan
        }
        for trial in self.trials:
            groups[trial.key[:3]].append(trial)
        return groups

    @property
    def training(self) -> dict[str, dict[str, Any]]:
        """For each technique that trains once: `seconds`, `graphs`, and its held-out quality."""
        paths = {label: self.get_path("training", label) for label in self.techniques}
        return {label: _read_json(path) for label, path in paths.items() if path.exists()}

    @property
    def trial_scores(self) -> pl.DataFrame:
        """A row for each trial."""
        text_columns = dict.fromkeys(("technique", "experiment", "status", "error", "main_score"), pl.String)
        integer_columns = dict.fromkeys(("length", "repeat", "graphs"), pl.Int64)
        rows = [
            vars(trial) | trial.scores | {"graphs": len(trial.distances) or None} for trial in self.trials
        ]
        schema: dict[str, Any] = text_columns | integer_columns | dict.fromkeys(self._bounds, pl.Float64)
        return pl.DataFrame({name: [row.get(name) for row in rows] for name in schema}, schema)

    @property
    def scores(self) -> pl.DataFrame:
        """A row for each technique, experiment and length, with the mean of each score and its interval."""
        seconds = {label: record["seconds"] for label, record in self.training.items()}
        train_seconds = pl.col("technique").replace_strict(seconds, default=0.0, return_dtype=pl.Float64)
        means = compute_mean_scores(self.trial_scores, self._bounds).with_columns(train_seconds=train_seconds)
        return add_bootstrap_intervals(means, [trial for trial in self.trials if trial.length is None])

    def series(self, experiment: str, length: int | None, repeat: int) -> dict[str, Any]:
        """Read one series as a dict of its `origin`, `partner` and `steps`. `repeat` is zero-based.

        A step has its `update`, and the triples `removed` and `added`.
        Each list is truncated to 1,000 triples; `removed_count` and `added_count` give the totals.
        `labels` has the rows of `Labels.table` for the terms of those triples.
        """
        return _read_json(self.get_path("series", experiment, length, repeat))

    def get_path(self, kind: str, *key: object, suffix: str = ".json") -> Path:
        # `key` contains user-defined labels, so the file name is its hash.
        return self.folder / kind / f"{hash_text(*key):016x}{suffix}"

    def add_trial(self, trial: Trial) -> None:
        write_text(self.get_path("trials", *trial.key), json.dumps(trial.to_json()))
        self._trials[trial.key] = trial

    def add_series(self, series: Series, length: int, repeat: int) -> None:
        changes = series.changes().partition_by("step", "change", as_dict=True, include_key=False)
        steps: list[dict[str, Any]] = [{"update": _truncate_update(update)} for update in series.updates]
        for number, step in enumerate(steps, 1):
            for change in ("removed", "added"):
                triples = changes.get((number, change), pl.DataFrame())
                step |= {change: triples.head(MAX_STORED_TRIPLES).rows(), f"{change}_count": triples.height}
        record: dict[str, Any] = {"origin": series.origin, "partner": series.partner, "steps": steps}
        record["labels"] = _select_label_rows(record, series.graphs.labels)
        write_text(self.get_path("series", series.experiment, length, repeat), json.dumps(record))

    @property
    def _bounds(self) -> dict[str, tuple[float | None, float | None]]:
        """The numeric columns of `trial_scores`, each with its range."""
        bounds = {name: score.bounds for name, score in self.score_definitions.items()}
        return bounds | dict.fromkeys(TIMINGS, (0, None))

    @cached_property
    def _trials(self) -> dict[tuple[str, str, int | None, int], Trial]:
        trials = (Trial.from_json(_read_json(path)) for path in self.folder.glob("trials/*.json"))
        return {trial.key: trial for trial in trials}


def find_runs(folder: PathLike = "runs") -> list[Path]:
    """List the run directories directly inside `folder`, newest first.

    folder: the directory to search.
    """
    manifests = Path(folder).glob(f"*/{MANIFEST_NAME}")
    return [path.parent for path in sorted(manifests, key=lambda path: -path.stat().st_mtime)]


def _migrate_format_1(manifest: dict[str, Any]) -> dict[str, Any]:
    """Add the experiment and score definitions that format 1 lacks, and rename two technique keys."""
    experiments = []
    for name, entry in zip(manifest["experiments"], manifest["settings"]["experiments"], strict=True):
        if isinstance(entry, dict):
            experiments.append(describe_experiment(name, ScriptEntry(**entry)))
        elif entry.lower() in BUILT_IN_EXPERIMENTS:
            experiments.append(describe_experiment(name))
        else:
            experiments.append(describe_experiment(name, ScriptEntry(script=entry)))
    for metadata in manifest["techniques"].values():
        metadata["trains_once"] = metadata.pop("learns_distance", False)
        metadata["is_baseline"] = metadata.pop("is_control")
    selection = manifest["settings"]["selection"]
    if Selection(**selection).has_roots:  # format 1 selected graphs with this traversal
        selection["plain_hops"] = True
    return manifest | {
        "experiment_definitions": [asdict(experiment) for experiment in experiments],
        "score_definitions": [score.to_json() for score in BUILT_IN_SCORES],
    }


def _truncate_update(update: str) -> str:
    excess = len(update) - MAX_STORED_UPDATE_LENGTH
    return update if excess <= 0 else f"{update[:MAX_STORED_UPDATE_LENGTH]}\n# and {excess:,} more characters"


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(read_text(path)))
    except (ValueError, TypeError) as error:
        raise KgstoreError(t"{path} is corrupt: {error}.") from error


def _select_label_rows(record: Mapping[str, Any], labels: Labels) -> list[tuple[Any, ...]]:
    """Return the rows of the preferred `labels`, in every language, for the terms of a series `record`."""
    triples = (triple for step in record["steps"] for triple in (*step["removed"], *step["added"]))
    terms = {record["origin"], *(term for triple in triples for term in triple)}
    return labels.select_terms(terms).table.filter(kind=PREFERRED).rows()


def create_series_formatter(
    record: Mapping[str, Any], prefixes: Mapping[str, str], language: str | None
) -> TermFormatter:
    """Create a formatter for a result of `Run.series`. The records of version 0.2.0 have no labels."""
    rows = pl.DataFrame(record.get("labels", []), Labels().table.schema, orient="row")
    return TermFormatter(prefixes, Labels.from_rows(rows), language)
