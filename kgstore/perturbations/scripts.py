"""Runs users' SPARQL Update scripts as perturbations, in a worker process and on a scratch store."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import pyoxigraph as ox

from kgstore._utils.hashing import hash_text
from kgstore._utils.workers import WorkerPool, WorkerTerminatedError
from kgstore.errors import KgstoreError
from kgstore.graphs.graphset import GraphSet
from kgstore.io.files import PathLike, get_resource_path, read_text
from kgstore.rdf import ntriples, sparql
from kgstore.rdf import vocabulary as v
from kgstore.schema.hierarchy import Statement

from .base import choose_parent, generate_iri
from .sampling import shuffle_indices
from .scratch_store import check_series_size, parse_dumps
from .series import Series

SCRIPT_TIME_LIMIT = 60.0
MAX_NEW_TRIPLES = 1_000_000
MAX_MEMORY_BYTES = 4 * 2**30
MAX_SAMPLED_GRAPHS = 10


@dataclass(frozen=True)
class Script:
    """A SPARQL Update that is run once for each step of a series.

    name: the experiment's name in results.
    text: the update.
    origin: the script's name in error messages, such as its file name.
    control: a second script, whose series a technique should find farther from the unchanged graph.
    expect: whether distances should "rise" along the series or stay "zero".
    """

    name: str
    text: str
    origin: str = "The update"
    control: Script | None = None
    expect: Literal["rise", "zero"] = "rise"

    @classmethod
    def read(cls, path: PathLike, **options: Any) -> Script:
        """Read a script from a file.

        path: the file. `examples/NAME.ru` means a bundled example, unless such a file exists.
        options: `name`, `control` or `expect`. The name defaults to the file's.
        """
        file = Path(path)
        if not file.exists() and file.parent == Path("examples") and file.stem in example_scripts():
            file = example_scripts()[file.stem]
        return cls(**{"name": file.stem, **options}, text=read_text(file), origin=str(path))


def example_scripts() -> dict[str, Path]:
    """Return the file of each bundled example script, by name."""
    return {file.stem: file for file in sorted(get_resource_path("queries", "examples").glob("*.ru"))}


class ScriptRunner(WorkerPool):
    """Runs scripts under time and memory limits. Call `close`, from any thread, to cancel.

    time_limit: the maximum duration of one series, in seconds.
    """

    def __init__(self, time_limit: float = SCRIPT_TIME_LIMIT) -> None:
        super().__init__()
        self.time_limit = time_limit

    def check(self, script: Script, graphs: GraphSet) -> None:
        """Raise `SparqlError` if the script is not a valid update, given the prefixes of `graphs`."""
        self.call_with_limits(script, _check_script, dict(graphs.prefixes))

    def series(
        self, script: Script, graphs: GraphSet, length: int, seed: int, origin: int | None = None
    ) -> Series:
        """Return the series from the graph at index `origin`, or else the longest of a random sample."""
        order = shuffle_indices(graphs, seed)
        # A graph with fewer triples than steps seldom gives a full series.
        order = order[(graphs.sizes[order] < length).argsort(kind="stable")]
        candidates = graphs[order[:MAX_SAMPLED_GRAPHS] if origin is None else origin]
        return self.call_with_limits(script, _find_longest_series, candidates, length, seed)

    def call_with_limits(self, script: Script, function: Callable[..., Any], *args: Any) -> Any:
        """Call `function(script, *args)` in a worker process, under the time and memory limits."""
        try:
            return self.call(_call_with_memory_limit, function, script, *args, time_limit=self.time_limit)
        except WorkerTerminatedError as error:
            raise WorkerTerminatedError(t"{script.origin}: {error}") from error


def _call_with_memory_limit(function: Callable[..., Any], *args: Any) -> Any:
    if sys.platform == "linux":
        import resource

        hard_limit = resource.getrlimit(resource.RLIMIT_DATA)[1]
        soft_limit = (
            MAX_MEMORY_BYTES if hard_limit == resource.RLIM_INFINITY else min(hard_limit, MAX_MEMORY_BYTES)
        )
        resource.setrlimit(resource.RLIMIT_DATA, (soft_limit, hard_limit))
    return function(*args)


def _check_script(script: Script, prefixes: dict[str, str]) -> None:
    for part in filter(None, (script, script.control)):
        sparql.check(part.text, part.origin, update=True, prefixes=prefixes)


def _find_longest_series(script: Script, graphs: GraphSet, length: int, seed: int) -> Series:
    _check_script(script, dict(graphs.prefixes))
    best = None
    for graph in graphs:
        series = _build_series(script, graph, length, seed)
        if best is None or len(series) > len(best):
            best = series
        if 2 * len(best) > length:
            break
    if best is None or len(best) < 2:
        description = graphs.names[0] if len(graphs) == 1 else f"any of the {len(graphs)} graphs tried"
        raise KgstoreError(
            f"{script.origin} changes nothing in {description}. Check its IRIs and variable names."
        )
    if best.control and (best.control.content_hashes == best.graphs.content_hashes).all():
        raise KgstoreError(f"{script.origin} and its control produce identical graphs, so there is no score.")
    return best


def _build_series(script: Script, graph: GraphSet, length: int, seed: int) -> Series:
    """Return the series of `script` from `graph`, without the steps that change nothing."""
    functions = ScriptFunctions(graph, length, seed)
    dumps = _run_script(script, graph, functions)
    controls = _run_script(script.control, graph, functions) if script.control else None
    fingerprints = [hash(frozenset(dump.splitlines())) for dump in dumps]
    changed_steps = [step for step in range(1, length) if fingerprints[step] != fingerprints[step - 1]]
    steps = [0, *changed_steps]
    context = graph.context | {"hierarchy": graph.hierarchy.with_statements(functions.generated_statements)}
    return Series(
        script.name,
        graph.names[0],
        parse_dumps([dumps[step] for step in steps], "step", context),
        [script.text] * len(changed_steps),
        steps,
        parse_dumps([controls[step] for step in steps], "control", context) if controls else None,
        should_move=script.expect == "rise",
        scripted=True,
    )


def _run_script(script: Script, graph: GraphSet, functions: ScriptFunctions) -> list[bytes]:
    """Return the default graph as N-Triples: unchanged, and after each step."""
    store = ox.Store()
    schema = ox.NamedNode(v.SCHEMA_GRAPH)
    store.load(ntriples.to_text(graph.triples()), ox.RdfFormat.N_TRIPLES)
    store.load(ntriples.to_text(graph.hierarchy.to_triples()), ox.RdfFormat.N_TRIPLES, to_graph=schema)

    def dump(name: Any) -> bytes:
        return store.dump(format=ox.RdfFormat.N_TRIPLES, from_graph=name) or b""

    schema_before = set(dump(schema).splitlines())
    dumps = [dump(ox.DefaultGraph())]
    total_size = 0
    for step in range(1, functions.length):
        functions.step = step
        try:
            store.update(
                script.text, prefixes=dict(graph.prefixes), custom_functions=functions.build_functions()
            )
        except RuntimeError as error:
            raise sparql.SparqlError(f"{script.origin} failed at step {step}: {error}") from error
        dumps.append(dump(ox.DefaultGraph()))
        size = dumps[-1].count(b"\n")
        if size - len(graph.s) > MAX_NEW_TRIPLES:
            raise KgstoreError(f"{script.origin} exceeds the limit of {MAX_NEW_TRIPLES:,} added triples.")
        total_size += size
        check_series_size(total_size)
    if set(store.named_graphs()) - {schema} or set(dump(schema).splitlines()) != schema_before:
        raise KgstoreError(
            f"{script.origin} writes to a named graph. A script may change only its default graph."
        )
    return dumps


class ScriptFunctions:
    """The custom `kg:` SPARQL functions. For an argument of the wrong kind, the result is unbound."""

    def __init__(self, graph: GraphSet, length: int, seed: int) -> None:
        self.hierarchy = graph.hierarchy
        self.length = length
        self.seed = seed
        self.step = 0
        self.generated_statements: list[Statement] = []

    def build_functions(self) -> dict[ox.NamedNode, Callable[..., Any]]:
        functions: dict[str, Callable[..., Any]] = {
            "step": lambda: ox.Literal(self.step),
            "fraction": lambda: ox.Literal(self.step / (self.length - 1)),
            "random": lambda *terms: ox.Literal((hash_text(self.seed, *terms) >> 11) / 2**53),
            "fresh": lambda term: ox.NamedNode(generate_iri("fresh", str(term), self.seed)),
            "superclass": lambda term: self._choose_parent(term, v.SUBCLASS),
            "superproperty": lambda term: self._choose_parent(term, v.SUBPROPERTY),
        }
        return {ox.NamedNode(v.KG + name): function for name, function in functions.items()}

    def _choose_parent(self, term: Any, relation: str) -> ox.NamedNode | None:
        if not isinstance(term, ox.NamedNode) or term.value.startswith((*v.BUILT_IN, v.BLANK)):
            return None
        parent = choose_parent(term.value, relation, self.hierarchy, self.seed, self.generated_statements)
        return ox.NamedNode(parent)
