"""Define and validate a run's settings, from Python, the command line or a TOML file."""

import shlex
import tomllib
from collections.abc import Collection
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, cast

import tomli_w
from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, ValidationError, field_validator

from kgstore._utils.options import format_cli_arguments, format_cli_value
from kgstore._utils.progress import ProgressCallback
from kgstore._utils.urls import MASK, is_masked, is_url, redact_url
from kgstore.embedders.base import Embedder
from kgstore.embedders.registry import embedder, list_default_techniques
from kgstore.embedders.sentence_encoder import SentenceEncoder
from kgstore.errors import UsageError, format_suggestion
from kgstore.graphs.graphset import GraphSet
from kgstore.graphs.selection import Selection, is_query_text
from kgstore.io.files import PathLike, read_text
from kgstore.messages import Option
from kgstore.perturbations.api import MAX_LENGTH, resolve_experiment
from kgstore.perturbations.sampling import BUILT_IN as EXPERIMENTS
from kgstore.perturbations.scripts import SCRIPT_TIME_LIMIT, Script
from kgstore.rdf.names import is_absolute
from kgstore.sources.api import DEMO, open
from kgstore.sources.source import Source, get_backend
from kgstore.supervised.labelled_sources import labelled_graphs

from .settings_errors import format_validation_error

if TYPE_CHECKING:
    from kgstore.sources.endpoint.backend import EndpointBackend

MAX_TRIALS = 100_000
# Maps each similarity experiment to the key of its input file. Setting that key adds the experiment.
SIMILARITY_INPUTS = {"retrieval": "damage", "pairs": "pairs", "neighbours": "labels"}
_FILE_KEYS = tuple(SIMILARITY_INPUTS.values())
_READING_KEYS = {"source_graphs", "lenient", "base", "context", "timeout"}


class _StrictModel(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class ScriptEntry(_StrictModel):
    """A scripted experiment that is specified as a TOML table instead of a file name."""

    script: str
    name: str | None = None
    control: str | None = None
    expect: Literal["rise", "zero"] = "rise"

    def read(self) -> Script:
        control = Script.read(self.control) if self.control else None
        return Script.read(
            self.script, name=self.name or Path(self.script).stem, control=control, expect=self.expect
        )


class Settings(_StrictModel):
    """The configuration of a run. Its keywords are the keys of an experiment file; see docs/runs.md."""

    source: str | None = None
    source_graphs: list[str] = []
    lenient: bool = False
    base: str | None = None
    context: dict[str, str] = {}
    timeout: Annotated[float, Field(gt=0)] | None = None
    techniques: list[str] = Field(min_length=1, default_factory=list_default_techniques)
    experiments: Annotated[list[str | ScriptEntry], Field(min_length=1)] = [*EXPERIMENTS, "retrieval"]
    damage: str | None = None
    pairs: str | None = None
    labels: str | None = None
    label_column: str | None = None
    features: list[str] = []
    lengths: Annotated[list[Annotated[int, Field(ge=2, le=MAX_LENGTH)]], Field(min_length=1)] = [10, 100]
    repeats: Annotated[int, Field(ge=1, le=MAX_TRIALS)] = 5
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    infer: bool = False
    time_limit: Annotated[float, Field(gt=0, le=10**7)] = 600
    script_time_limit: Annotated[float, Field(gt=0, le=10**7)] = SCRIPT_TIME_LIMIT
    selection: Selection = Selection()
    params: dict[str, dict[str, Any]] = {}
    _trusted: bool = PrivateAttr(True)
    _caller_source: str | None = PrivateAttr(None)  # trusted even if the other keys are not

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise UsageError(
                format_validation_error(error, Settings.model_fields, ScriptEntry.model_fields)
            ) from None

    def __eq__(self, other: object) -> bool:
        """Compare the fields only, ignoring whether they are trusted."""
        return isinstance(other, Settings) and dict(self) == dict(other)

    @field_validator("selection", mode="before")
    @classmethod
    def _rename_class_key(cls, value: Any) -> Any:
        if isinstance(value, dict):
            if {"class", "root_class"} <= value.keys():
                raise ValueError("class and root_class are the same key; set only one")
            return {"root_class" if key == "class" else key: entry for key, entry in value.items()}
        return value

    @field_validator("context", mode="before")
    @classmethod
    def _convert_context_paths(cls, value: Any) -> Any:
        if isinstance(value, dict):
            return {iri: str(file) if isinstance(file, Path) else file for iri, file in value.items()}
        return value

    @field_validator("source_graphs", "techniques", "experiments", "features", "lengths", mode="before")
    @classmethod
    def _convert_to_list(cls, value: Any) -> Any:
        items = list(value) if isinstance(value, list | tuple) else [value]
        items = [str(item) if isinstance(item, Path) else item for item in items]
        return [item for index, item in enumerate(items) if item not in items[:index]]

    @field_validator(*_FILE_KEYS, mode="before")
    @classmethod
    def _convert_path(cls, value: Any) -> Any:
        return str(value) if isinstance(value, Path) else value

    @classmethod
    def read(cls, path: PathLike, *, source: PathLike | None = None) -> Self:
        """Read an experiment file. Its source is untrusted, since someone else may have written it.

        path: the TOML file. Relative paths in it are resolved against its directory.
        source: replaces the file's source, such as a URL that was saved with `***`. It is trusted.
        """
        try:
            settings = cls(**tomllib.loads(read_text(path))).resolve_paths(Path(path).expanduser().parent)
        except (tomllib.TOMLDecodeError, UsageError) as error:
            raise UsageError(t"{path}: {error}") from error
        if source is None:
            return settings.untrusted()
        settings = settings.changed(source=str(source)).untrusted()
        settings._caller_source = settings.source
        return settings

    def changed(self, **values: Any) -> Self:
        """Return a copy in which `values` replace the same keys."""
        copy = type(self)(**dict(self) | values)
        copy._trusted = self._trusted
        copy._caller_source = self._caller_source
        return copy

    def untrusted(self) -> Self:
        """Return a copy whose source gets environment credentials only if `KGSTORE_ORIGIN` names it."""
        copy = self.model_copy()
        copy._trusted = False
        copy._caller_source = None
        return copy

    def resolve_paths(self, directory: Path) -> Self:
        """Return a copy whose relative paths are resolved against `directory`."""

        def resolve_path(value: Any) -> Any:
            if isinstance(value, tuple):
                return tuple(map(resolve_path, value))
            if not isinstance(value, str) or is_absolute(value) or "://" in value:
                return value
            path = (directory / Path(value).expanduser()).absolute()
            return value if value.startswith("examples/") and not path.exists() else str(path)

        def resolve_script_paths(entry: str | ScriptEntry) -> str | ScriptEntry:
            if isinstance(entry, str):
                return resolve_path(entry) if entry.lower().endswith(".ru") else entry
            return entry.model_copy(
                update={"script": resolve_path(entry.script), "control": resolve_path(entry.control)}
            )

        selection = vars(self.selection)
        path_fields = ["roots_query", "ontology"]
        if isinstance(self.selection.roots, str):
            path_fields.append("roots")
        if not is_query_text(self.selection.graph_query or ""):
            path_fields.append("graph_query")
        return self.changed(
            source=DEMO if self.source == DEMO else resolve_path(self.source),
            context={iri: resolve_path(file) for iri, file in self.context.items()},
            selection=selection | {name: resolve_path(selection[name]) for name in path_fields},
            experiments=[resolve_script_paths(entry) for entry in self.experiments],
            **{key: resolve_path(getattr(self, key)) for key in _FILE_KEYS},
        )

    def load_graphs(self, progress: ProgressCallback | None = None) -> GraphSet:
        """Open the source and select its graphs, excluding predicates that only restate `labels`."""
        if self.source is None:
            raise UsageError(t"The settings have no {Option('source')}.")
        if is_masked(self.source):
            raise UsageError(
                t"The source {redact_url(self.source)} was saved with {MASK} in place of a possible secret. "
                t"Pass the full URL as {Option('source')}."
            )
        options = self.model_dump(include=_READING_KEYS, exclude_defaults=True)
        is_source_trusted = self._trusted or self.source == self._caller_source
        source = open(self.source, trusted=is_source_trusted, progress=progress, **options)
        if is_url(self.source) and not self._trusted:
            # The queries still come from the file.
            cast("EndpointBackend", get_backend(source)).allows_service = False
        return self.select_graphs(source)

    def select_graphs(self, source: Source) -> GraphSet:
        """Select the graphs as `load_graphs` does, from an open `source`."""
        if self.labels is None:
            return source.split(self.selection)
        labelled, _ = labelled_graphs(
            source, self.selection, table=self.labels, column=self.label_column, features=self.features
        )
        return source.split(labelled.selection)

    def with_loaded_selection(self, graphs: GraphSet) -> Self:
        """Return a copy with the roots and exclusions that `load_graphs` added for `labels`."""
        if self.labels is None or self.source is None:
            return self
        selection = self.selection
        if len(graphs.selection.exclude) > len(selection.exclude):
            selection = replace(selection, exclude=[*map(graphs.short, graphs.selection.exclude)])
        if graphs.selection.has_roots and not selection.has_roots:
            selection = replace(selection, roots=self.labels)
        return self.changed(selection=selection)

    def read_experiments(self, in_memory_inputs: Collection[str] = ()) -> dict[str, str | Script]:
        """Map each experiment's name to its script, or to the name itself if it is built in.

        in_memory_inputs: "pairs" and "labels", if they are passed as Python values instead of files.
        """
        inputs = {*in_memory_inputs, *(key for key in _FILE_KEYS if getattr(self, key))}
        experiments: dict[str, str | Script] = {}
        for entry in self.experiments:
            if isinstance(entry, str) and (key := SIMILARITY_INPUTS.get(entry.lower())):
                if key not in {*inputs, "damage"}:
                    raise UsageError(t"The experiment {entry} needs {Option(key)}.")
                experiment: str | Script = entry.lower()
            else:
                specification = entry if isinstance(entry, str) else entry.read()
                experiment = resolve_experiment(specification, extra_names=SIMILARITY_INPUTS)
            name = experiment if isinstance(experiment, str) else experiment.name
            if name in experiments:
                raise UsageError(f"Duplicate experiment name {name}. Rename the script.")
            experiments[name] = experiment
        for name, key in SIMILARITY_INPUTS.items():
            if key in inputs and experiments.setdefault(name, name) != name:
                raise UsageError(f"Duplicate experiment name {name}. Rename the script.")
        return experiments

    def create_embedders(self, instances: dict[str, Embedder] | None = None) -> dict[str, Embedder]:
        """Create an embedder for each technique and each point of its parameter grid, by label.

        instances: the techniques that were passed as objects, by name.
        """
        for name in self.params.keys() - set(self.techniques):
            raise UsageError(
                t"{Option('params')} has values for {name}, which is not a technique of this run."
                t"{format_suggestion(name, self.techniques)}"
            )
        embedders = {}
        for name in self.techniques:
            grid = {
                key: value if isinstance(value, list) else [value]
                for key, value in self.params.get(name, {}).items()
            }
            for key, candidates in grid.items():
                if not candidates:
                    raise UsageError(f"The parameter {name}.{key} has an empty list of values.")
            for point in product(*grid.values()):
                values = ({"infer": True} if self.infer else {}) | dict(zip(grid, point, strict=True))
                instance = embedder((instances or {}).get(name, name), **values)
                if isinstance(instance, SentenceEncoder):
                    instance.check_model()  # otherwise every trial would fail with this error
                varied_parameters = ", ".join(
                    f"{key}={format_cli_value(getattr(instance, key))}" for key in grid if len(grid[key]) > 1
                )
                embedders[f"{name} ({varied_parameters})" if varied_parameters else name] = instance
                if len(embedders) > MAX_TRIALS:
                    raise UsageError(f"The parameter grid exceeds the limit of {MAX_TRIALS:,} points.")
        return embedders

    def to_toml(self) -> str:
        """Return the text of an experiment file. Secrets in a URL are redacted."""
        explicit_values = self.model_dump(
            include={"techniques", "experiments", "lengths", "repeats", "seed"}, exclude_none=True
        )
        values = self.model_dump(mode="json", exclude_defaults=True, exclude={"selection"}) | explicit_values
        if self.source:
            values["source"] = redact_url(self.source)
        selection = {
            "class" if key == "root_class" else key: value
            for key, value in self.selection.get_non_default_fields().items()
        }
        return tomli_w.dumps(values | ({"selection": selection} if selection else {}))

    def command(self) -> str:
        """Return the equivalent `kgstore benchmark` command, or a `kgstore run` command if there is none."""
        has_script_entries = any(isinstance(entry, ScriptEntry) for entry in self.experiments)
        if has_script_entries or isinstance(self.selection.roots, tuple):
            return "kgstore run experiment.toml"
        options = self.selection.get_non_default_fields() | self.model_dump(
            exclude_defaults=True, exclude={"source", "selection", "params"}
        )
        options["param"] = [
            f"{name}.{key}={','.join(map(format_cli_value, value if isinstance(value, list) else [value]))}"
            for name, values in self.params.items()
            for key, value in values.items()
        ]
        return shlex.join(
            ["kgstore", "benchmark", redact_url(self.source or "SOURCE"), *format_cli_arguments(options)]
        )

    def format_source_arguments(self, entity_labels: str) -> list[str] | None:
        """Return CLI arguments that select the same graphs with `entity_labels`; None if there are none."""
        if isinstance(self.selection.roots, tuple):
            return None
        options = self.selection.get_non_default_fields() | self.model_dump(
            include=_READING_KEYS, exclude_defaults=True
        )
        if entity_labels != Selection.entity_labels:
            options["entity_labels"] = entity_labels
        return [redact_url(self.source or "SOURCE"), *format_cli_arguments(options)]
