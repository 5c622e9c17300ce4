"""Plots the steps of a series of versions to an image file."""

from itertools import takewhile
from math import ceil
from pathlib import Path

import numpy as np
import polars as pl

from kgstore._utils.formatting import escape_controls
from kgstore.io.files import PathLike
from kgstore.io.outputs import write_atomically

MAX_TICKS = 30
MAX_LABEL_LENGTH = 28
_DISTANCE_COLOUR = "#3b6fb6"
_UNUSUAL_COLOUR = "#c22a1c"
_ADDED_COLOUR = "#2a9d78"
_REMOVED_COLOUR = "#d98032"


def save_plot(steps: pl.DataFrame, technique: str, path: PathLike) -> None:
    """Save two panels to `path`: the distance of each step, and its added and removed triple counts."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 6), layout="constrained")
    upper, lower = figure.subplots(2, sharex=True)
    indices = np.arange(steps.height)
    distance = steps["distance"].to_numpy()
    is_unusual = steps["unusual"].to_numpy()
    upper.plot(
        indices, distance, color=_DISTANCE_COLOUR, marker="o" if steps.height <= 100 else "", markersize=4
    )
    if is_unusual.any():
        marker_style = {"s": 130, "facecolors": "none", "edgecolors": _UNUSUAL_COLOUR, "linewidths": 2}
        upper.scatter(indices[is_unusual], distance[is_unusual], label="unusual step", **marker_style)
        upper.legend(frameon=False)
    upper.set_ylabel(f"distance by {escape_controls(technique)}", parse_math=False)
    upper.set_ylim(0, 1.12 * distance.max() or 1)

    lower.bar(indices, steps["added"], color=_ADDED_COLOUR, label="added")
    lower.bar(indices, -steps["removed"], color=_REMOVED_COLOUR, label="removed")
    lower.yaxis.get_major_locator().set_params(integer=True)
    lower.yaxis.set_major_formatter(lambda count, _: f"{abs(count):,.0f}")
    lower.set(ylabel="triples", xlabel="step to this version")
    lower.legend(frameon=False)
    ticks = indices[:: ceil(steps.height / MAX_TICKS)]
    labels = _format_tick_labels([steps["first"][0], *steps["second"]])[1:]
    lower.set_xticks(ticks, [labels[tick] for tick in ticks], rotation=45, ha="right", parse_math=False)
    for axes in (upper, lower):
        axes.spines[["top", "right"]].set_visible(False)
    with write_atomically(path) as temporary_path:
        figure.savefig(temporary_path, format=Path(path).suffix.lower()[1:], dpi=150)


def _format_tick_labels(names: list[str]) -> list[str]:
    """Remove the common namespace or directory from `names`, and truncate them."""
    columns = takewhile(lambda characters: len(set(characters)) == 1, zip(*names, strict=False))
    common_prefix = "".join(characters[0] for characters in columns)
    start = max(map(common_prefix.rfind, "/#:")) + 1
    labels = [escape_controls(name[start:]) for name in names]
    return [
        label if len(label) <= MAX_LABEL_LENGTH else f"…{label[1 - MAX_LABEL_LENGTH :]}" for label in labels
    ]
