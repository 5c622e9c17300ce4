"""`changes`: computes the distance and the exact difference between consecutive versions of a graph."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import polars as pl

from kgstore._utils.arrays import iter_batch_slices
from kgstore._utils.defaults import CHANGE_TECHNIQUE
from kgstore._utils.formatting import format_count
from kgstore._utils.progress import ProgressCallback, ignore_progress
from kgstore.embedders.base import Embedder
from kgstore.embedding.inputs import resolve_inputs
from kgstore.errors import UsageError
from kgstore.graphs.graphset import GraphSet
from kgstore.io import file_kinds
from kgstore.io.files import PathLike
from kgstore.io.output_formats import CHANGE_FORMATS, resolve_output_format
from kgstore.io.outputs import check_outputs
from kgstore.rdf.names import shorten
from kgstore.rdf.ntriples import SPO
from kgstore.rdf.result_files import write_table
from kgstore.sources.files.base_iris import DEFAULT_BASE

from .outliers import find_unusual_steps
from .plot import save_plot
from .steps import compare_steps
from .version_order import infer_order, resolve_order

BATCH_TRIPLES = 200_000
MAX_BATCH_STEPS = 200


@dataclass(frozen=True, eq=False, repr=False)
class Changes:
    """The result of `kgstore.changes`. Each table starts with the `first` and `second` version of a step.

    technique: the name of the technique that computed the distances.
    steps: a row for each step: its `distance`, the numbers of triples `added`, `removed` and `unchanged`, and
        whether it is `unusual`.
    groups: the numbers `added` and `removed` for each subject `class` and `predicate`.
    triples: each changed triple: its `change`, "added" or "removed", and `s`, `p` and `o`.
    """

    technique: str
    steps: pl.DataFrame
    groups: pl.DataFrame
    triples: pl.DataFrame
    prefixes: Mapping[str, str]

    def __repr__(self) -> str:
        unusual_count = int(self.steps["unusual"].sum())
        step_count = format_count(self.steps.height, "step")
        return f"Changes({step_count}, {unusual_count:,} unusual, by {self.technique})"

    def _repr_html_(self) -> str:
        return self.steps._repr_html_()

    def short(self, term: str) -> str:
        """Abbreviate a term or an IRI to a prefixed name, if a prefix matches."""
        return shorten(term, self.prefixes)

    def save(self, path: PathLike) -> None:
        """Write the changes.

        path: a file that ends in `.csv` or `.parquet` for `triples`, or `.png`, `.svg` or `.pdf` for a plot.
        """
        output = resolve_output_format(path, CHANGE_FORMATS)
        check_outputs([output], [])
        if output.kind == file_kinds.FIGURE:
            save_plot(self.steps, self.technique, path)
        else:
            write_table(self.triples, path)


def changes(
    graphs: Any,
    /,
    technique: str | Embedder = CHANGE_TECHNIQUE,
    *,
    order: Sequence[str] | None = None,
    sort: bool = True,
    progress: ProgressCallback = ignore_progress,
    **parameters: Any,
) -> Changes:
    """Compute the distance and the exact difference between each version and its predecessor.

    graphs, technique, parameters: as for `embed`. Each graph is one version.
    order: the names of all versions, oldest first. By default the order is inferred from the names, and
        ambiguous names raise a `UsageError`.
    sort: False preserves the order of `graphs`, unless `order` is set.
    progress: a callback that receives a status message, the completed count, and the total if known.
    """
    graphs, model = resolve_inputs(graphs, technique, parameters)
    if len(graphs) < 2:
        raise UsageError(
            f"At least 2 versions are required; got {len(graphs)}. "
            "Pass a directory with one file per version, or a source with one named graph per version."
        )
    if order is not None:
        indices = np.asarray(resolve_order(graphs, order))
    else:
        indices = np.asarray(infer_order(graphs.names)) if sort else np.arange(len(graphs))
    graphs = _unify_base_iris(graphs)
    if not model.is_fitted:
        progress(f"Fitting {model.name}", 0, None)
        model.fit(graphs)

    # A technique with pairwise distances would compute all pairs of a batch, so its batches have one step.
    min_step_size = BATCH_TRIPLES // (MAX_BATCH_STEPS if model.has_vector_distances else 1)
    parts = []
    for batch in iter_batch_slices(np.maximum(graphs.sizes[indices[1:]], min_step_size), BATCH_TRIPLES):
        progress("Comparing versions", batch.start, len(graphs) - 1)
        parts.append(compare_steps(graphs[indices[batch.start : batch.stop + 1]], model, batch.start))
    steps, groups, triples, predicate_counts = map(pl.concat, zip(*parts, strict=True))
    steps = steps.with_columns(unusual=find_unusual_steps(steps, predicate_counts))
    names = pl.Series(graphs.names).gather(indices)
    steps, groups, triples = (_add_version_names(table, names) for table in (steps, groups, triples))
    return Changes(model.name, steps, groups, triples, graphs.prefixes)


def _add_version_names(table: pl.DataFrame, names: pl.Series) -> pl.DataFrame:
    """Replace the column `step` by the names of its `first` and `second` version."""
    return table.select(
        names.gather(table["step"]).alias("first"),
        names.gather(table["step"] + 1).alias("second"),
        pl.exclude("step"),
    )


def _unify_base_iris(graphs: GraphSet) -> GraphSet:
    """Give relative IRIs the same base in all versions. In a directory, each file has a separate base."""
    base = f"<{DEFAULT_BASE}"
    if not graphs.terms.text.str.starts_with(base).any():
        return graphs
    tables = []
    for name, graph in zip(graphs.names, graphs, strict=True):
        path = name.removeprefix("file:")
        base_paths = [path, path.removesuffix(PurePosixPath(path).name)]
        # In a store, a hash may precede or replace the path.
        path_pattern = "|".join(map(pl.escape_regex, base_paths))
        pattern = f"^{pl.escape_regex(base)}([0-9a-f]{{16}}/)?({path_pattern})?"
        tables.append(graph.triples().select(pl.col(SPO).str.replace(pattern, base)))
    return GraphSet.from_tables(graphs.names, tables, **graphs.context)
