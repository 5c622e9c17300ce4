"""The options on labels that `benchmark` and `evaluate` share."""

from collections.abc import Sequence
from dataclasses import dataclass

from .options import Options, option


@dataclass(kw_only=True)
class LabelOptions(Options):
    labels: str | None = option(
        "A table of graphs and their labels. Graphs that share a value in its column group are not "
        "used to predict each other.",
        kind="input",
    )
    label_column: str | None = option(
        "The table's column of labels.", metavar="HEADING", default_text="detected", requires=("labels",)
    )
    features: Sequence[str] | None = option(
        "A real feature: keep this predicate even if it determines the labels.",
        kind="predicate",
        label="Real features",
    )
