"""Public functions that list experiments and generate the series of a built-in or scripted one."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from kgstore.errors import UsageError, format_suggestion, warn
from kgstore.graphs.inputs import to_graph_set
from kgstore.io.files import PathLike
from kgstore.messages import Option

from .sampling import BUILT_IN, sample_series
from .scripts import Script, ScriptRunner, example_scripts
from .series import Series

MAX_LENGTH = 10_000


def experiments() -> dict[str, str]:
    """Return the name and description of each built-in experiment that makes a series."""
    return {name: perturbation.__doc__ or "" for name, perturbation in BUILT_IN.items()}


def resolve_experiment(experiment: PathLike | Script, extra_names: Iterable[str] = ()) -> str | Script:
    """Return the name of a built-in experiment, or the script in a `.ru` file.

    extra_names: additional valid names to suggest if `experiment` is unknown.
    """
    if isinstance(experiment, Script):
        return experiment
    if Path(experiment).suffix.lower() == ".ru":
        return Script.read(experiment)
    name = str(experiment).lower()
    if name not in BUILT_IN:
        valid_names = [*BUILT_IN, *extra_names, *(f"examples/{example}.ru" for example in example_scripts())]
        hint = format_suggestion(name, valid_names)
        raise UsageError(f"Unknown experiment {experiment}: expected a built-in name or a .ru file.{hint}")
    return name


def make_series(
    graphs: Any, experiment: PathLike | Script, *, graph: str | None = None, length: int = 10, seed: int = 0
) -> Series:
    """Make a series of gradually changed copies of one graph.

    graphs: the collection to take the graph from, and its partner if the experiment needs one.
    experiment: the name of a built-in experiment, the path of a `.ru` file, or a `Script`.
    graph: the name of the graph to start from. By default it is sampled at random.
    length: the number of graphs in the series, including the unchanged one. If the graph allows too few
        edits, the series is shorter and a warning is issued.
    seed: the seed of every random choice.
    """
    if not 2 <= length <= MAX_LENGTH:
        raise UsageError(t"{Option('length')} must be from 2 to {MAX_LENGTH:,}; got {length}.")
    graphs = to_graph_set(graphs)
    resolved = resolve_experiment(experiment)
    origin = None if graph is None else graphs.index(graph)
    if isinstance(resolved, Script):
        with ScriptRunner() as runner:
            series = runner.series(resolved, graphs, length, seed, origin)
    else:
        series = sample_series(graphs, resolved, length, seed, origin)
    if len(series) < length:
        warn(f"The series has only {len(series)} graphs, not {length}: no further edit is possible.")
    return series
