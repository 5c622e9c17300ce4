"""Lists the techniques and experiments, checks a run's settings, and runs the benchmark."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import kgstore
from kgstore.io.outputs import write_text

from .data import GraphInput, load_graphs_cached, open_source_cached
from .worker import report_progress, set_cancel_callback

if TYPE_CHECKING:
    from kgstore.bench.experiments import Experiment
    from kgstore.embedders.registry import Technique

_COMMON_PARAMETERS = ("seed", "infer")
_prepared: list[kgstore.Runner] = []


@dataclass(frozen=True)
class Description:
    """The description of a technique or an experiment: terms with their meanings, the summary first."""

    parts: list[tuple[str, str]]

    @property
    def summary(self) -> str:
        return self.parts[0][1]


@dataclass(frozen=True)
class ComponentIndex:
    """The installed techniques and experiments by name. A parameter is its name, default and meaning.

    opt_in_techniques: the built-in ones that a benchmark runs only if they are named.
    variable_width_techniques: those whose vectors grow with the data.
    supervised_experiments: those that need a ground truth file.
    user_script: the description of any user-defined script.
    """

    techniques: dict[str, Description]
    parameters: dict[str, list[tuple[str, Any, str]]]
    opt_in_techniques: set[str]
    variable_width_techniques: set[str]
    experiments: dict[str, Description]
    supervised_experiments: dict[str, Description]
    scripts: dict[str, Description]
    user_script: Description


def read_components() -> ComponentIndex:
    from kgstore.bench.experiments import BUILT_IN, describe_experiment
    from kgstore.embedders import registry
    from kgstore.perturbations.scripts import Script, example_scripts

    def describe_builtin(name: str) -> Description:
        return _describe_experiment(describe_experiment(name))

    techniques = kgstore.techniques()
    user_script = _describe_experiment(describe_experiment("script", Script("script", "")))
    scripts = dict.fromkeys(map(str, sorted(Path().glob("*.ru"))), user_script)
    for name, path in example_scripts().items():
        comment = Script.read(path).text.partition("\n")[0].lstrip("# ")
        scripts[f"examples/{name}.ru"] = Description([("", comment), *user_script.parts[1:]])
    return ComponentIndex(
        {technique.name: _describe_technique(technique) for technique in techniques},
        {technique.name: _list_parameters(technique) for technique in techniques},
        set(registry.BUILT_IN) - set(registry.list_default_techniques()),
        {technique.name for technique in techniques if not technique.fixed_width},
        {name: describe_builtin(name) for name in (*BUILT_IN, "retrieval")},
        {name: describe_builtin(name) for name in ("pairs", "neighbours")},
        scripts,
        user_script,
    )


def _list_parameters(technique: Technique) -> list[tuple[str, Any, str]]:
    parameters = sorted(technique.parameters, key=lambda parameter: parameter.name in _COMMON_PARAMETERS)
    return [(parameter.name, parameter.default, parameter.help) for parameter in parameters]


def _describe_technique(technique: Technique) -> Description:
    model = kgstore.embedder(technique.name)
    vectors = "of a fixed width." if technique.fixed_width else "their width grows with the data."
    return Description(
        [
            ("", technique.summary),
            ("", "The other techniques should beat a baseline." if technique.is_baseline else ""),
            ("Vectors", vectors if model.has_vectors else "none; it gives only distances."),
            ("Training", "a neural network, once a run. That takes a while." if model.trains_once else ""),
        ]
    )


def _describe_experiment(experiment: Experiment) -> Description:
    from kgstore.bench.scores.registry import SCORES
    from kgstore.bench.summary import QUESTIONS

    score = SCORES[experiment.main_score]
    return Description(
        [
            ("", experiment.description),
            (score.name, f"{score.meaning}."),
            (f"Tests {experiment.question}", QUESTIONS[experiment.question]),
        ]
    )


def parse_parameter(technique: str, name: str, text: str) -> Any:
    return getattr(kgstore.embedder(technique, **{name: text.strip()}), name)


def parse_parameter_grid(technique: str, name: str, text: str) -> list[Any]:
    """Parse and validate the comma-separated values in `text`."""
    return [parse_parameter(technique, name, part) for part in text.split(",")]


def describe_settings(values: dict[str, Any], file: Path | None = None) -> tuple[str, int]:
    """Return the equivalent command, and the number of trials on the graphs in `file` (0 if None)."""
    from kgstore.bench.experiments import describe_experiments, plan_trials

    settings = kgstore.Settings(**values)
    experiments = settings.read_experiments()
    definitions = describe_experiments(experiments, load_graphs_cached(file)) if file else []
    return settings.command(), len(settings.create_embedders()) * len(plan_trials(definitions, settings))


def save_settings(values: dict[str, Any], path: Path) -> None:
    settings = kgstore.Settings(**values)
    # Relative paths in the file are read from the file's directory.
    if path.resolve().parent != Path.cwd():
        settings = settings.resolve_paths(Path.cwd())
    write_text(path, settings.to_toml())


def prepare_run(graph_input: GraphInput, values: dict[str, Any], jobs: int | None) -> Path:
    """Open the run directory for `execute_run`. With labels, the graphs are split again without leaks."""
    settings = kgstore.Settings(**values)
    graphs = (
        settings.select_graphs(open_source_cached(graph_input.source.address))
        if settings.labels
        else graph_input.load_graphs()
    )
    _prepared[:] = [kgstore.Runner(graphs, settings, jobs=jobs)]
    return _prepared[0].run.folder


def prepare_resume(file: Path | None, directory: Path, jobs: int | None) -> Path:
    """Reopen an unfinished run. Its source is read again unless `file` holds the same graphs."""
    settings = kgstore.Settings.read(directory / "experiment.toml")
    graphs = load_graphs_cached(file) if file else None
    if graphs is None or graphs.fingerprint != kgstore.Run(directory).manifest["data"]["fingerprint"]:
        graphs = settings.load_graphs(report_progress)
    _prepared[:] = [kgstore.Runner(graphs, settings, out=directory, jobs=jobs)]
    return directory


def execute_run() -> None:
    runner = _prepared.pop()
    set_cancel_callback(runner.cancel)
    for event in runner.events():
        report_progress(event.message, event.done, event.total, event.seconds_left)
