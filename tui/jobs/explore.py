"""Jobs of the Explore tab: find the nearest graphs, and explain the difference between two."""

from functools import lru_cache

import kgstore
from kgstore._utils.formatting import format_number, format_percent

from ..cells import StyledText, Table
from .data import MAX_ROWS, GraphInput
from .techniques import TechniqueChoice
from .worker import report_progress


def find_nearest(graph_input: GraphInput, technique: TechniqueChoice, graph_index: int) -> Table:
    graphs = graph_input.apply_choice(technique).load_graphs()
    model = _fit_embedder(graph_input, technique)
    report_progress("Measuring distances")
    indices = {name: index for index, name in enumerate(graphs.names)}
    neighbours = kgstore.similar(graphs, graphs.names[graph_index], model)
    terms = graph_input.create_formatter(graphs)
    terms.load_labels(graphs.names)
    rows = [
        (terms(name), format_number(distance, decimals=4), indices[name])
        for name, distance in neighbours.iter_rows()
    ]
    return Table(["graph", "distance"], rows)


def compare_graphs(
    graph_input: GraphInput, technique: TechniqueChoice, first: int, second: int
) -> tuple[Table | None, Table, str]:
    """Return the features behind the distance (None if unknown), the differing triples and a summary."""
    graphs = graph_input.apply_choice(technique).load_graphs()
    comparison = kgstore.compare(
        graphs[first],
        graphs[second],
        _fit_embedder(graph_input, technique),
        language=graph_input.source.address.language,
    )
    terms = graph_input.create_formatter(graphs)
    features = None
    if comparison.features is not None and comparison.shared is not None:
        rows = [
            (kind, format_percent(share), feature, example, format_percent(from_hierarchy))
            for kind, groups in (
                (StyledText("differs", "fair"), comparison.features),
                (StyledText("shared", "good"), comparison.shared),
            )
            for feature, _, _, share, from_hierarchy, example in groups.iter_rows()
        ]
        features = Table(["", "share", "feature", "example", "inherited"], rows)
    differing_rows = [
        (side, *triple)
        for side, triples in (
            (StyledText("A", "fair"), comparison.removed),
            (StyledText("B", "good"), comparison.added),
        )
        for triple in terms.format_rows(triples.head(MAX_ROWS // 2).iter_rows())
    ]
    differing_rows.sort(
        key=lambda row: row[2:]
    )  # by predicate and object, so that corresponding triples are adjacent
    summary = (
        f"{comparison.unchanged:,} shared, {comparison.removed.height:,} only in A, "
        f"{comparison.added.height:,} only in B"
    )
    return features, Table(["in", "subject", "predicate", "object"], differing_rows), summary


@lru_cache(2)
def _fit_embedder(graph_input: GraphInput, technique: TechniqueChoice) -> kgstore.Embedder:
    report_progress(f"Fitting {technique.name}")
    return kgstore.embedder(technique.name, **dict(technique.params)).fit(
        graph_input.apply_choice(technique).load_graphs()
    )
