"""Compares each version of a batch with its predecessor."""

import numpy as np
import polars as pl

from kgstore._utils.arrays import Bools, find_unique
from kgstore.embedders.base import Embedder
from kgstore.graphs.difference import compute_difference, find_consecutive_changes
from kgstore.graphs.graphset import GraphSet
from kgstore.graphs.normalization.pipeline import SYNTAX_STEPS, apply_steps
from kgstore.rdf.ntriples import SPO

from .triple_counts import count_predicates, group_changes

_CHANGES = ("removed", "added")


def compare_steps(versions: GraphSet, model: Embedder, first_step: int) -> list[pl.DataFrame]:
    """Return the `steps` (without `unusual`), `groups` and `triples` of `Changes`, and the predicate counts.

    Each table has a column `step`, which starts at `first_step`.
    """
    step_count = len(versions) - 1
    normalized = apply_steps(versions, SYNTAX_STEPS)
    pairs = normalized[np.repeat(np.arange(step_count + 1), 2)[1:-1]]
    is_changed, triples = _compute_differences(pairs)
    removed, added = np.bincount(pairs.graph[is_changed], minlength=len(pairs)).reshape(-1, 2).T
    steps = {
        "step": np.arange(step_count),
        "distance": model.distances(versions).diagonal(1).astype(np.float64),
        "added": added,
        "removed": removed,
        "unchanged": normalized.sizes[:-1] - removed,
    }
    tables = [pl.DataFrame(steps), group_changes(pairs, is_changed), triples, count_predicates(pairs)]
    return [table.with_columns(pl.col("step") + first_step) for table in tables]


def _compute_differences(pairs: GraphSet) -> tuple[Bools, pl.DataFrame]:
    """Return a change flag for each triple, and the changes as the columns `step`, `change`, `s`, `p`, `o`.

    pairs: for each step, the version before it and the version after it.
    """
    step, side = np.divmod(pairs.graph, 2)
    is_changed = np.where(side, *reversed(find_consecutive_changes(pairs)))
    is_blank = pairs.terms.is_blank
    blank_steps = find_unique(step[is_blank[pairs.s] | is_blank[pairs.o]])
    rows = np.flatnonzero(is_changed & ~np.isin(step, blank_steps))
    columns = {name: pairs.terms.text.gather(getattr(pairs, name)[rows]) for name in SPO}
    tables = [pl.DataFrame({"step": step[rows], "change": pl.Series(_CHANGES).gather(side[rows]), **columns})]
    # Blank nodes must be matched first, one step at a time.
    for index in blank_steps.tolist():
        result = compute_difference(pairs[2 * index : 2 * index + 2])
        is_changed[pairs.offsets[2 * index] : pairs.offsets[2 * index + 2]] = result.is_changed
        tables += [
            table.with_columns(step=pl.lit(index, pl.Int64), change=pl.lit(change)).select(tables[0].columns)
            for change, table in zip(_CHANGES, (result.removed, result.added), strict=True)
        ]
    return is_changed, pl.concat(tables).sort("step", maintain_order=True)
