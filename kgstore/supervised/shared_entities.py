"""Detect repeated observations of one entity, such as the visits of a patient, that share its label."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from kgstore._utils.arrays import Floats, Ints

from .copy_detection import AnonymisedGraphs, GraphPairs

# With fewer entities, the link may be a code for the label, which is left to the leakage check.
MIN_ENTITIES = 20
MIN_ENTITIES_PER_CLASS = 3
MIN_PAIRS = 10
MAX_ENTITIES_PER_GRAPH = 1.1  # the mean; a predicate with more is a set of tags
# The label difference of two graphs of one entity, as a fraction of that of two random graphs.
MAX_RELATIVE_DIFFERENCE = 0.35


def iter_entity_pairs(anonymised: AnonymisedGraphs, targets: Ints | Floats) -> Iterator[GraphPairs]:
    """Yield the pairs of graphs that link to the same entity, for each predicate where their labels agree.

    targets: per graph, its class index or, as a float, its regression target.
    """
    is_regression = targets.dtype.kind == "f"
    if is_regression:
        min_entities = MIN_ENTITIES
        chance_difference = 2 * targets.var()
    else:
        class_sizes = np.unique(targets, return_counts=True)[1]
        min_entities = max(MIN_ENTITIES, MIN_ENTITIES_PER_CLASS * len(class_sizes))
        chance_difference = 1 - ((class_sizes / len(targets)) ** 2).sum()
    keys = ("predicate", "is_incoming")
    links = _collect_links(anonymised).filter(
        pl.col("entity").n_unique().over(keys) >= min_entities,
        pl.len().over(keys) <= MAX_ENTITIES_PER_GRAPH * pl.col("graph").n_unique().over(keys),
    )
    links = links.sort(*keys, "entity", "graph").with_columns(
        previous=pl.col("graph").shift().over(*keys, "entity")
    )
    for table in links.drop_nulls().partition_by(keys):
        pairs = GraphPairs(table["previous"].to_numpy(), table["graph"].to_numpy())
        differences = targets[pairs.first] - targets[pairs.second]
        difference = np.mean(differences**2 if is_regression else differences != 0)
        if table.height >= MIN_PAIRS and difference < MAX_RELATIVE_DIFFERENCE * chance_difference:
            yield pairs


def _collect_links(anonymised: AnonymisedGraphs) -> pl.DataFrame:
    """Return distinct rows of `graph`, `predicate`, `is_incoming` and an `entity` that an own node links."""
    graphs = anonymised.graphs
    nodes = graphs.nodes
    is_entity = graphs.terms.text.str.contains(r"^(<[^<]|_:)").to_numpy()
    parts = []
    for is_incoming, own_nodes, entities in ((False, nodes.source, graphs.o), (True, nodes.target, graphs.s)):
        mask = anonymised.is_anonymous[own_nodes] & is_entity[entities] & ~graphs.is_typing
        columns = {"graph": graphs.graph[mask], "predicate": graphs.p[mask], "entity": entities[mask]}
        parts.append(pl.DataFrame(columns).with_columns(is_incoming=is_incoming))
    return pl.concat(parts).unique()
