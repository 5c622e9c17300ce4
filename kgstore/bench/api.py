"""Define `kgstore.benchmark()`, which executes a whole run in one call."""

import os
import shutil
import tempfile
import weakref
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from kgstore.embedders.base import Embedder
from kgstore.graphs.inputs import to_graph_set
from kgstore.io.files import PathLike

from .run import Run
from .runner import Event, Runner
from .settings import ScriptEntry, Settings


def benchmark(
    graphs: Any,
    techniques: Sequence[str | Embedder] | str | Embedder | None = None,
    *,
    experiments: Sequence[PathLike | ScriptEntry | dict[str, str]] | PathLike | ScriptEntry | None = None,
    pairs: Any = None,
    labels: Any = None,
    label_column: str | None = None,
    features: Sequence[str] | str = (),
    damage: PathLike | None = None,
    lengths: Sequence[int] | int | None = None,
    repeats: int | None = None,
    seed: int = 0,
    params: dict[str, dict[str, Any]] | None = None,
    infer: bool = False,
    time_limit: float | None = None,
    script_time_limit: float | None = None,
    out: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[Event], None] | None = None,
) -> Run:
    """Score techniques on two questions: how far a graph has changed, and which graphs are similar.

    graphs: the collection, as a GraphSet or anything that converts to one.
    techniques: names or Embedder objects; by default all built-in techniques and baselines.
    experiments: built-in names, `.ru` files or ScriptEntry objects; by default all built-in experiments.
    pairs: ground-truth similarities: the path of a table or a data frame with the columns `a`, `b` and
        `similarity`, or rows of those three values. It adds the experiment `pairs`.
    labels: a label for each graph, in any form that `evaluate` accepts. A table or a data frame may
        have a column `group`, whose members do not count as neighbours. It adds the experiment `neighbours`.
    label_column: the name of the label column, if the table has several candidates.
    features: predicates to accept as features even if they leak `pairs` or `labels`.
    damage: a `.ru` file that damages the copies of `retrieval`, instead of the built-in updates.
    lengths: the numbers of graphs in a series; by default 10 and 100.
    repeats: the number of series for each experiment and length; by default 5.
    seed: the seed of all random choices.
    params: parameter values by technique name. A list of values is a grid.
    infer: add entailed types and super-properties before embedding.
    time_limit: the timeout of one trial, in seconds; by default 600.
    script_time_limit: the timeout of one scripted series, in seconds; by default 60.
    out: the run directory; by default a temporary one that is deleted with the returned Run.
    jobs: the number of worker processes; by default one per core. 0 runs in this thread, for debugging.
    scheduler: the address of a Dask scheduler that runs the trials instead.
    progress: called with each Event.
    """
    names, embedders = (None, {}) if techniques is None else _label_techniques(techniques)
    values = {
        "techniques": names,
        "label_column": label_column,
        "features": features,
        "damage": damage,
        "experiments": experiments,
        "lengths": lengths,
        "repeats": repeats,
        "seed": seed,
        "params": params,
        "infer": infer,
        "time_limit": time_limit,
        "script_time_limit": script_time_limit,
    }
    ground_truth = {"pairs": pairs, "labels": labels}
    for key, value in ground_truth.items():
        if isinstance(value, str | os.PathLike):
            values[key] = os.fspath(value)
    settings = Settings(**{key: value for key, value in values.items() if value is not None})
    directory = tempfile.mkdtemp(prefix="kgstore-") if out is None else out
    runner = Runner(
        to_graph_set(graphs),
        settings,
        out=directory,
        jobs=jobs,
        scheduler=scheduler,
        own=embedders,
        **ground_truth,
    )
    if out is None:
        weakref.finalize(runner.run, shutil.rmtree, directory, ignore_errors=True)
    for event in runner.events():
        if progress:
            progress(event)
    return runner.run


def _label_techniques(
    techniques: Sequence[str | Embedder] | str | Embedder,
) -> tuple[list[str], dict[str, Embedder]]:
    """Return a label for each technique, and the Embedder objects by label. Duplicate names are numbered."""
    techniques = [techniques] if isinstance(techniques, str | Embedder) else list(techniques)
    labels = []
    embedders = {}
    name_counts = Counter[str]()
    for technique in techniques:
        label = technique if isinstance(technique, str) else technique.name
        name_counts[label] += 1
        if not isinstance(technique, str):
            if name_counts[label] > 1 or label in techniques:
                label = f"{label} #{name_counts[label]}"
            embedders[label] = technique
        labels.append(label)
    return labels, embedders
