"""Builds, writes and replays series: the versions of a graph that a sequence of updates produces."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import polars as pl

from kgstore._utils.arrays import iter_batch_slices
from kgstore.errors import KgstoreError
from kgstore.graphs.difference import find_consecutive_changes
from kgstore.graphs.graphset import GraphSet
from kgstore.io.files import PathLike
from kgstore.io.outputs import write_atomically
from kgstore.rdf import ntriples
from kgstore.rdf import vocabulary as v
from kgstore.rdf.ntriples import SPO

from .base import Perturbation, build_edit_update, strip_prefixes
from .scratch_store import BATCH_TRIPLES, run_updates

# In a replay, `kg:` is a separate namespace, so the target store's `kg:schema` is neither read nor changed.
REPLAY_PREFIXES = f"PREFIX kg: <{v.KG}replay:>\nPREFIX rdfs: <{v.RDFS}>\n"


@dataclass(frozen=True)
class Series:
    """Gradually changed copies of one graph.

    experiment: the name of the experiment that made the series.
    origin: the name of the graph that it starts from.
    graphs: one graph for each step. The first is the unchanged graph.
    updates: `updates[i]` is the SPARQL Update that turns `graphs[i]` into `graphs[i + 1]`.
    positions: for each graph, the edits made so far; for `class-distance`, the distance in the hierarchy.
    control: a matching series that a technique should find farther from the unchanged graph.
    should_move: False if every distance should be zero.
    partner: the name of the second graph of `add`, `delete` or `substitute`.
    scripted: whether the updates are a user's script.
    setup: the update that loads the hierarchy into `GRAPH kg:schema`, for built-in updates that read it.
    """

    experiment: str
    origin: str
    graphs: GraphSet
    updates: Sequence[str]
    positions: Sequence[int]
    control: GraphSet | None = None
    should_move: bool = True
    partner: str | None = None
    scripted: bool = False
    setup: str = ""

    def __len__(self) -> int:
        return len(self.graphs)

    def changes(self) -> pl.DataFrame:
        """Return the changed triples: columns `step`, `change` ("removed" or "added"), `s`, `p` and `o`."""
        graphs = self.graphs
        triples = pl.DataFrame({"step": graphs.graph, **{name: getattr(graphs, name) for name in SPO}})
        is_removed, is_added = find_consecutive_changes(graphs)
        removed = triples.filter(is_removed).with_columns(pl.col("step") + 1, change=pl.lit("removed"))
        added = triples.filter(is_added).with_columns(change=pl.lit("added"))
        both = pl.concat([removed, added]).sort(
            "step", "s", "change", "p", "o", descending=[False, False, True, False, False]
        )
        return both.select(
            "step", "change", *(graphs.terms.text.gather(both[name]).alias(name) for name in SPO)
        )

    def replay_script(self) -> str:
        """Return a standard SPARQL Update that rebuilds the series in any store, one named graph per step."""
        cleanup = "\nDROP SILENT GRAPH kg:scratch ;\nDROP SILENT GRAPH kg:schema"
        operations = [cleanup]
        if self.setup:
            operations.append(f"\n# The hierarchy that the steps read\n{strip_prefixes(self.setup)}")
        first = build_edit_update([], ntriples.to_rows(self.graphs[0].triples()))
        for name, update in zip(self.graphs.names, [first, *self._build_portable_updates()], strict=True):
            operations.append(f"\n# {name}\n{strip_prefixes(update)}")
            operations.append(f"COPY SILENT kg:scratch TO <{name}>")
        operations.append(cleanup)
        return REPLAY_PREFIXES + " ;\n".join(operations) + "\n"

    def write(self, path: PathLike, *, control: bool = False) -> None:
        """Write the series as N-Quads, one named graph for each step.

        path: the file to write.
        control: write the control series instead.
        """
        graphs = self.control if control else self.graphs
        if graphs is None:
            raise KgstoreError(f"The experiment {self.experiment} has no control.")
        with write_atomically(path) as temporary_file, temporary_file.open("w", encoding="utf-8") as file:
            for batch in iter_batch_slices(graphs.sizes, BATCH_TRIPLES):
                file.write(ntriples.to_text(graphs[batch].quads()))

    def _build_portable_updates(self) -> Sequence[str]:
        """Return standard updates. A script needs the `kg:` functions, so its steps are replayed as diffs."""
        if not self.scripted:
            return self.updates
        changes = self.changes()
        updates = []
        for step in range(1, len(self)):
            removed = changes.filter(step=step, change="removed")
            added = changes.filter(step=step, change="added")
            updates.append(build_edit_update(ntriples.to_rows(removed), ntriples.to_rows(added)))
        return updates


def run_perturbation(experiment: str, perturbation: Perturbation, length: int) -> Series:
    """Return a series of at most `length` graphs, with the edits distributed evenly over its steps."""
    graph = perturbation.graph
    edit_count = len(perturbation.edits)
    step_count = min(length - 1, edit_count)
    bounds = (np.arange(step_count + 1) * edit_count // step_count).tolist()
    spans = list(pairwise(bounds))
    updates = [perturbation.update(*span) for span in spans]
    controls = [perturbation.build_control_update(*span) for span in spans if perturbation.has_control]
    setup = perturbation.build_setup_update()
    graph = replace(graph, hierarchy=graph.hierarchy.with_statements(perturbation.generated_statements))

    def get_patterns(step: int) -> list[pl.DataFrame] | None:
        return perturbation.patterns(*spans[step])

    return Series(
        experiment,
        graph.names[0],
        run_updates(graph, setup, updates, get_patterns, "step"),
        updates,
        [perturbation.get_position(bound) for bound in bounds],
        run_updates(graph, setup, controls, get_patterns, "control") if controls else None,
        perturbation.should_move,
        perturbation.partner.names[0] if perturbation.partner else None,
        setup=setup,
    )
