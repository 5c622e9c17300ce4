"""Compute and plot 2-D t-SNE maps of embedded graphs."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from kgstore._utils.arrays import Floats
from kgstore._utils.formatting import escape_controls
from kgstore.embedders.distances import compute_pairwise_distances
from kgstore.errors import UsageError
from kgstore.io.files import PathLike
from kgstore.io.outputs import write_atomically

from .vectors import Embedding

MAX_POINTS = 3000
MARKERS = "os^DvP*X<"


def _get_map_format(path: PathLike) -> str:
    suffix = Path(path).suffix.lower()[1:]
    if suffix not in ("png", "svg", "pdf"):
        raise UsageError(f"The path of a map must end in .png, .svg or .pdf; got {path}.")
    return suffix


def save_map(embeddings: Mapping[str, Embedding], labels: Sequence[str], path: PathLike) -> None:
    """Write a figure to `path` with a scatter plot per technique, coloured by `labels`."""
    from matplotlib.figure import Figure

    file_format = _get_map_format(path)
    rows_to_map = np.random.default_rng(0).permutation(len(labels))[:MAX_POINTS]
    names, classes = np.unique(np.array(labels)[rows_to_map], return_inverse=True)
    column_count = min(len(embeddings), 3)
    row_count = -(-len(embeddings) // column_count)
    figure = Figure(figsize=(4.2 * column_count, 4.2 * row_count + 0.8), layout="constrained")
    for plot_number, (technique, embedding) in enumerate(embeddings.items(), 1):
        axes = figure.add_subplot(row_count, column_count, plot_number)
        points = compute_map_positions(embedding, rows_to_map)
        for index in range(len(names)):
            axes.scatter(
                points[classes == index, 0],
                points[classes == index, 1],
                s=18,
                alpha=0.8,
                linewidths=0,
                marker=MARKERS[index % len(MARKERS)],
            )
        axes.set(xticks=[], yticks=[])
        axes.set_title(technique, parse_math=False)
    legend_labels = [escape_controls(name if len(name) <= 32 else f"…{name[-31:]}") for name in names]
    legend = figure.legend(
        axes.collections,
        legend_labels,
        loc="outside lower center",
        ncols=min(len(names), column_count + 1),
        frameon=False,
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    with write_atomically(path) as temporary_path:
        figure.savefig(temporary_path, format=file_format, dpi=150)


def compute_map_positions(embedding: Embedding, rows_to_map: np.ndarray) -> Floats:
    """Return 2-D coordinates for the rows `rows_to_map` of `embedding`."""
    from sklearn.manifold import TSNE

    distances = compute_pairwise_distances(
        embedding.vectors[rows_to_map], embedding.vectors[rows_to_map], embedding.metric
    )
    if len(rows_to_map) < 2 or not distances.any():
        return np.zeros((len(rows_to_map), 2))
    perplexity = min(30, (len(rows_to_map) - 1) / 3)
    tsne = TSNE(metric="precomputed", init="random", perplexity=perplexity, random_state=0)
    return tsne.fit_transform(distances)
