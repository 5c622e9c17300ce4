"""Create a run directory, or verify that an existing one contains the same run."""

import json
import platform
import re
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from kgstore import __version__
from kgstore._utils.fingerprints import compute_code_fingerprint
from kgstore._utils.hashing import hash_text
from kgstore._utils.urls import redact_url
from kgstore.embedders.base import Embedder
from kgstore.embedders.registry import (
    find_unavailable_techniques,
    list_default_techniques,
    warn_about_unavailable_techniques,
)
from kgstore.errors import KgstoreError
from kgstore.graphs.graphset import GraphSet
from kgstore.io.files import PathLike
from kgstore.io.outputs import write_text
from kgstore.messages import Option
from kgstore.perturbations.scripts import Script

from .experiments import describe_experiments
from .run import FORMAT_VERSION, MANIFEST_NAME, Run
from .scores.registry import SCORES
from .selection_description import describe_selection
from .settings import ScriptEntry, Settings
from .similarity.ground_truth import GroundTruth

LIBRARIES = ("pyoxigraph", "owlready2", "numpy", "scipy", "polars", "gensim", "torch", "torch-geometric")


def open_run(
    out: PathLike | None,
    graphs: GraphSet,
    settings: Settings,
    embedders: dict[str, Embedder],
    experiments: dict[str, str | Script],
    damage: Script | None = None,
    ground_truth: GroundTruth | None = None,
) -> Run:
    """Create or reopen the run in `out`; by default in `runs/`, named by a hash of its data and settings."""
    settings = settings.changed(source=settings.source and redact_url(settings.source))
    ground_truth = ground_truth or GroundTruth()
    omitted_techniques = []
    if settings.techniques == list_default_techniques():
        omitted_techniques = find_unavailable_techniques()
        warn_about_unavailable_techniques()
    tables = {key: table.write_csv(separator="\t") for key, table in ground_truth.tables.items()}
    definitions = describe_experiments(
        experiments, graphs, has_binary_ratings=ground_truth.has_binary_ratings
    )
    techniques = {label: _describe_embedder(embedder) for label, embedder in embedders.items()}
    scripts = [
        _get_script_identity(script, graphs) for script in experiments.values() if isinstance(script, Script)
    ]
    plugins = [
        embedder for embedder in embedders.values() if not type(embedder).__module__.startswith("kgstore.")
    ]
    identity_inputs = {
        "data": [graphs.fingerprint, hash(graphs.labels)] if len(graphs.labels) else graphs.fingerprint,
        "techniques": techniques,
        "technique code": [compute_code_fingerprint(type(plugin), plugin.get_params()) for plugin in plugins],
        "scores": [[score.to_json(), compute_code_fingerprint(score.compute)] for score in SCORES.values()],
        "experiments": [list(experiments), scripts, damage and _get_script_identity(damage, graphs)],
        "pairs or labels": tables,
        "lengths, repeats or seed": [settings.lengths, settings.repeats, settings.seed],
        "kgstore version": __version__,
    }
    identity = {
        name: f"{hash_text(json.dumps(part, default=repr)):016x}" for name, part in identity_inputs.items()
    }
    stem = re.match(r"[\w-]+", Path(settings.source or "").name)
    name = f"{stem[0] if stem else 'run'}-{hash_text(identity) >> 32:08x}"
    directory = Path(out).expanduser() if out is not None else Path("runs", name)

    if (directory / MANIFEST_NAME).exists():
        run = Run(directory)
        _check_identity(run, identity)
    elif _is_occupied(directory):
        raise KgstoreError(
            t"{directory} exists and is neither a run directory nor an empty directory. "
            t"Choose another {Option('out')}."
        )
    else:
        manifest = {
            "format": FORMAT_VERSION,
            "identity": identity,
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
            "settings": settings.model_dump(mode="json", exclude_none=True),
            "techniques": techniques,
            "omitted_techniques": omitted_techniques,
            "experiments": [experiment.name for experiment in definitions],
            "experiment_definitions": list(map(asdict, definitions)),
            "score_definitions": [score.to_json() for score in SCORES.values()],
            "data": {
                "fingerprint": graphs.fingerprint,
                "entity_labels": graphs.entity_labels,
                "one_graph": describe_selection(
                    graphs.selection, graphs.prefixes, has_source=bool(settings.source)
                ),
                **graphs.stats(),
            },
            "prefixes": dict(graphs.prefixes),
            "versions": {"kgstore": __version__, "python": platform.python_version()}
            | {name: library.version for name in LIBRARIES for library in distributions(name=name)},
        }
        write_text(directory / MANIFEST_NAME, json.dumps(manifest, indent=2, default=repr))
        run = Run(directory)
    if not (directory / "experiment.toml").exists():
        _write_experiment_file(directory, settings, experiments, damage, tables)
    return run


def _check_identity(run: Run, identity: dict[str, str]) -> None:
    """Raise KgstoreError if any hash in `identity` differs from the one that `run` stored."""
    # A missing key implies another kgstore version, which is itself part of the identity.
    stored = identity | run.manifest["identity"]
    if changed := [key for key in identity if stored[key] != identity[key]]:
        raise KgstoreError(
            t"{run.folder} contains a run with different {' and '.join(changed)}. "
            t"Choose another {Option('out')}."
        )


def _is_occupied(path: Path) -> bool:
    """Return whether `path` is a file, or a directory with anything but temporary files."""
    if not path.exists():
        return False
    return not path.is_dir() or any(entry.suffix != ".partial" for entry in path.iterdir())


def _describe_embedder(embedder: Embedder) -> dict[str, Any]:
    attributes = ("name", "fixed_width", "is_baseline", "trains_once", "relative_fit_cost")
    return {name: getattr(embedder, name) for name in attributes} | {"params": embedder.get_params()}


def _get_script_identity(script: Script, graphs: GraphSet) -> list[Any]:
    return [
        script.text,
        script.control and script.control.text,
        script.expect,
        sorted(graphs.prefixes.items()),
    ]


def _write_experiment_file(
    directory: Path,
    settings: Settings,
    experiments: dict[str, str | Script],
    damage: Script | None,
    tables: dict[str, str],
) -> None:
    """Write experiment.toml, with the scripts and tables that it needs to reproduce the run."""

    def save_script(script: Script, number: int) -> str:
        name = f"scripts/{number}-{Path(script.origin).name}"
        write_text(directory / name, script.text)
        return name

    entries = [
        entry
        if isinstance(entry, str)
        else ScriptEntry(
            name=entry.name,
            script=save_script(entry, 2 * number + 1),
            control=save_script(entry.control, 2 * number + 2) if entry.control else None,
            expect=entry.expect,
        )
        for number, entry in enumerate(experiments.values())
    ]
    files = {"damage": damage and save_script(damage, 0), "label_column": None}
    for key, table in tables.items():
        files[key] = f"truth/{key}.tsv"
        write_text(directory / "truth" / f"{key}.tsv", table)
    reproducible_settings = settings.resolve_paths(Path.cwd()).changed(experiments=entries, **files)
    write_text(directory / "experiment.toml", reproducible_settings.to_toml())
