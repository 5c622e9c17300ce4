"""Looks up built-in techniques and `kgstore.embedders` entry points by name."""

import inspect
from dataclasses import dataclass, fields
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from typing import Any

from kgstore.errors import KgstoreError, UsageError, format_list, format_suggestion, warn

from .base import Embedder

ENTRY_POINT_GROUP = "kgstore.embedders"
BUILT_IN = {
    "wl": "wl:WeisfeilerLehman",
    "dgk": "dgk:DeepGraphKernel",
    "graph2vec": "graph2vec:Graph2Vec",
    "ge-fsg": "ge_fsg:GeFsg",
    "simgnn": "simgnn:SimGnn",
    "gmn": "gmn:GraphMatchingNetwork",
    "schema-profile": "profile.embedder:SchemaProfile",
    "schema-sketch": "sketch.embedder:SchemaSketch",
    "random": "baselines:Random",
    "size": "baselines:Size",
    "bag": "baselines:Bag",
    "triples": "baselines:Triples",
    "tfidf": "tfidf:Tfidf",
    "sentence-encoder": "sentence_encoder:SentenceEncoder",
}
# These need a parameter that has no default, so they run only when named.
OPT_IN_TECHNIQUES = ("sentence-encoder",)
GENSIM_TECHNIQUES = ("dgk", "graph2vec", "ge-fsg")
_GENSIM_INSTALLATION = (
    "To install it, run `python scripts/install_gensim.py` in a kgstore checkout, "
    "`conda install -c conda-forge gensim` (Python 3.14), or `pip install gensim` where it has a wheel."
)


@dataclass(frozen=True)
class Parameter:
    name: str
    default: Any
    help: str


@dataclass(frozen=True)
class Technique:
    name: str
    summary: str
    fixed_width: bool
    is_baseline: bool
    parameters: list[Parameter]


@cache
def _discover_entry_points() -> dict[str, EntryPoint]:
    built_in = {
        name: EntryPoint(name, f"{__package__}.{target}", ENTRY_POINT_GROUP)
        for name, target in BUILT_IN.items()
    }
    plug_ins = {
        entry.name: entry for entry in entry_points(group=ENTRY_POINT_GROUP) if entry.name not in built_in
    }
    return built_in | plug_ins


def find_unavailable_techniques() -> list[str]:
    """Return the built-in techniques whose optional dependency is not installed."""
    return [] if find_spec("gensim") else list(GENSIM_TECHNIQUES)


def list_default_techniques() -> list[str]:
    """Return the built-in techniques and baselines that can run in this environment with their defaults."""
    omitted = {*find_unavailable_techniques(), *OPT_IN_TECHNIQUES}
    return [name for name in BUILT_IN if name not in omitted]


def warn_about_unavailable_techniques() -> None:
    if unavailable := find_unavailable_techniques():
        warn(f"Omitting {format_list(unavailable)}: gensim is not installed. {_GENSIM_INSTALLATION}")


def load_embedder_class(name: str) -> type[Embedder]:
    entry = _discover_entry_points().get(name) or _discover_entry_points().get(name.lower())
    if entry is None:
        hint = (
            " Pass each name separately."
            if "," in name
            else format_suggestion(name, _discover_entry_points())
        )
        raise UsageError(t"There is no technique {name}.{hint}")
    if entry.name in find_unavailable_techniques():
        raise KgstoreError(
            f"The technique {name} requires gensim, which is not installed. {_GENSIM_INSTALLATION}"
        )
    try:
        loaded = entry.load()
    except Exception as error:  # a plug-in can raise any exception
        raise KgstoreError(t"The technique {name} ({entry.value}) failed to load: {error}") from error
    if not (isinstance(loaded, type) and issubclass(loaded, Embedder)):
        raise KgstoreError(f"The technique {name} ({entry.value}) is not a subclass of kgstore.Embedder.")
    return loaded


def embedder(technique: str | Embedder, /, **parameters: Any) -> Embedder:
    """Create an unfitted embedder.

    technique: the name of a technique, or an embedder whose parameters are copied.
    parameters: values for the technique's parameters, which `kgstore.techniques()` lists.
    """
    if isinstance(technique, Embedder):
        return type(technique)(**technique.get_params()).set_params(**parameters)
    return load_embedder_class(technique)().set_params(**parameters)


def techniques() -> list[Technique]:
    """List the installed techniques and baselines.

    Each has its `name`, `summary`, `fixed_width`, `is_baseline` and `parameters`.
    A parameter has its `name`, `default` and `help`.
    """
    descriptions = []
    warn_about_unavailable_techniques()
    unavailable = find_unavailable_techniques()
    for name in _discover_entry_points():
        if name in unavailable:
            continue
        try:
            cls = load_embedder_class(name)
        except KgstoreError as error:
            warn(t"{error}")
            continue
        parameters = [
            Parameter(field.name, field.default, field.metadata.get("help", "")) for field in fields(cls)
        ]
        summary = (inspect.getdoc(cls) or "").partition("\n")[0]
        descriptions.append(Technique(name, summary, cls.fixed_width, cls.is_baseline, parameters))
    return descriptions
