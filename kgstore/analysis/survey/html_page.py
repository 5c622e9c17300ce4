"""Render a survey as one self-contained HTML page."""

import numpy as np
import polars as pl

from kgstore._utils.arrays import Floats, Ints
from kgstore._utils.formatting import escape_controls, format_number, format_percent
from kgstore.embedders.distances import compute_pairwise_distances
from kgstore.embedding.maps import MAX_POINTS, compute_map_positions
from kgstore.embedding.vectors import Embedding
from kgstore.rdf.term_formatter import TermFormatter

MAX_LISTED = 500
# Standard deviation of an unmapped graph's offset from its nearest mapped graph, relative to the map width.
_JITTER = 0.003


def render_page(
    headline: str,
    embedding: Embedding,
    duplicates: list[list[str]],
    clusters: pl.DataFrame,
    summaries: pl.DataFrame,
    outliers: pl.DataFrame,
    near_duplicates: pl.DataFrame,
    terms: TermFormatter | None = None,
) -> str:
    """Return the HTML page for the fields of a `Survey`. `terms` supplies the graphs' labels."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: escape_controls(value) if type(value) is str else value,
    )
    environment.filters |= {"number": format_number, "share": format_percent}
    graph_indices = {name: index for index, name in enumerate(embedding.names)}
    terms = terms or TermFormatter(embedding.prefixes)
    terms.load_labels(embedding.names)
    short_names = [escape_controls(terms.format_term(name)) for name in embedding.names]
    cluster = clusters["cluster"].to_numpy()
    explained = outliers.drop_nulls("reason")
    scores = dict(outliers.select("graph", "score").iter_rows())
    points = _compute_points(
        embedding, cluster, np.array([graph_indices[name] for name in summaries["typical"]])
    )
    return environment.get_template("survey.html.j2").render(
        headline=headline,
        technique=embedding.technique,
        graph_indices=graph_indices,
        short_names=short_names,
        duplicates=duplicates,
        near_duplicates=near_duplicates.to_dicts(),
        clusters=summaries.to_dicts(),
        outliers=explained.to_dicts(),
        max_listed=MAX_LISTED,
        map_data={
            "iris": [escape_controls(name) for name in embedding.names],
            "names": short_names,
            "points": points.round(4).tolist(),
            "clusters": cluster.tolist(),
            "clusterNames": [escape_controls(name) for name in summaries["name"]],
            "scores": [round(scores[name], 2) for name in embedding.names],
            "reasons": {
                graph_indices[row["graph"]]: escape_controls(row["reason"]) for row in explained.to_dicts()
            },
            "unusual": [graph_indices[name] for name in outliers.filter("unusual")["graph"]],
        },
    )


def _compute_points(embedding: Embedding, cluster: Ints, typical: Ints) -> Floats:
    """Map each graph to the unit square. Graphs outside the t-SNE sample lie by a mapped neighbour."""
    generator = np.random.default_rng(0)
    vectors = embedding.vectors
    mapped = np.union1d(typical, generator.permutation(len(embedding))[:MAX_POINTS])
    points = np.zeros((len(embedding), 2))
    points[mapped] = compute_map_positions(embedding, mapped)
    width = np.ptp(points[mapped], axis=0).max() or 1
    points = (points - (points[mapped].max(axis=0) + points[mapped].min(axis=0)) / 2) / width + 0.5
    unmapped = np.setdiff1d(np.arange(len(embedding)), mapped)
    for rows in np.array_split(unmapped, len(unmapped) // MAX_POINTS + 1):
        for cluster_index in np.unique(cluster[rows]):
            members = rows[cluster[rows] == cluster_index]
            anchors = mapped[cluster[mapped] == cluster_index]
            distances = compute_pairwise_distances(vectors[members], vectors[anchors], embedding.metric)
            jitter = generator.normal(0, _JITTER, (len(members), 2))
            points[members] = points[anchors[distances.argmin(axis=1)]] + jitter
    return points
