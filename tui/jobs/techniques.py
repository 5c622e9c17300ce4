"""Defines a technique choice with its parameters, and reads the choices that a run recommends."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import kgstore
from kgstore._utils.options import format_cli_value
from kgstore.graphs.selection import Selection

from ..fields import Values


@dataclass(frozen=True)
class TechniqueChoice:
    """params: names and values.

    types_only, exclude: what a run changed in the selection, when it tested the technique.
    recommended: the questions that a run recommends it for. reasons: that run's verdict.
    """

    name: str
    params: tuple[tuple[str, Any], ...] = ()
    types_only: bool = False
    exclude: tuple[str, ...] = ()
    recommended: str = ""
    reasons: str = ""

    def __str__(self) -> str:
        notes = ["types only"] if self.types_only else []
        notes += [f"recommended for {self.recommended}"] if self.recommended else []
        return self.name + (f" ({'; '.join(notes)})" if notes else "")

    @property
    def params_text(self) -> str:
        return ", ".join(f"{name}={format_cli_value(value)}" for name, value in self.params)

    def replace_param(self, name: str, value: Any) -> TechniqueChoice:
        """Set the parameter `name`; None restores its default. The result is no longer a recommendation."""
        params = {key: item for key, item in (dict(self.params) | {name: value}).items() if item is not None}
        return replace(self, params=tuple(params.items()), recommended="", reasons="")

    def apply_to(self, selection: Selection) -> Selection:
        selection = selection.excluding(self.exclude)
        return replace(selection, entity_labels="type") if self.types_only else selection


def list_techniques(values: Values) -> list[TechniqueChoice]:
    """List a form's technique and those to compare it with, keeping the first of each name."""
    choices: dict[str, TechniqueChoice] = {}
    for choice in (values["technique"], *(values.get("rivals") or ())):
        choices.setdefault(choice.name, choice)
    return list(choices.values())


def read_recommendations(directory: Path, location: str, selection: Selection) -> dict[str, TechniqueChoice]:
    """Return a run's choice by question, or nothing if it ran on another source or selection."""
    from kgstore.bench.recommendation import compute_verdicts
    from kgstore.bench.verdicts.common import get_non_default_parameters

    run = kgstore.Run(directory)
    if not _has_same_graphs(run.settings, location, selection):
        return {}
    return {
        question: TechniqueChoice(
            run.techniques[verdict.technique]["name"],
            tuple(get_non_default_parameters(run, verdict.technique).items()),
            verdict.entity_labels == "type",
            tuple(run.settings.selection.exclude) if run.settings.labels else (),
            question,
            verdict.reasons,
        )
        for question, verdict in compute_verdicts(run).items()
        if verdict.technique and verdict.command
    }


def _has_same_graphs(settings: kgstore.Settings, location: str, selection: Selection) -> bool:
    def get_identity(settings: kgstore.Settings) -> tuple[Any, ...]:
        anchored = settings.resolve_paths(Path.cwd())
        return anchored.source, replace(anchored.selection, exclude=())

    return get_identity(settings) == get_identity(kgstore.Settings(source=location, selection=selection))
