"""`survey`: run duplicate detection, clustering and outlier detection on a collection."""

from typing import Any

import numpy as np
import polars as pl

from kgstore._utils.defaults import SIMILARITY_TECHNIQUE
from kgstore._utils.progress import ProgressCallback, ignore_progress
from kgstore.analysis.collection_statistics import CollectionStatistics
from kgstore.embedders.base import Embedder
from kgstore.embedding.inputs import resolve_inputs
from kgstore.embedding.vectors import embed
from kgstore.errors import UsageError
from kgstore.graphs.graphset import GraphSet
from kgstore.messages import Option
from kgstore.rdf.term_formatter import validate_language

from .cluster_names import generate_cluster_names
from .clustering import MAX_LINKAGE_GRAPHS, find_clusters
from .duplicates import find_first_copies, find_renamable_nodes, find_singleton_nodes
from .minted_names import find_first_duplicates
from .near_duplicates import find_near_duplicates
from .neighbour_search import find_survey_neighbours
from .outliers import rank_outliers
from .result import Survey
from .traits import extract_traits
from .triple_formatter import TripleFormatter

NEIGHBOUR_COUNT = 10


def survey(
    graphs: Any,
    /,
    technique: str | Embedder = SIMILARITY_TECHNIQUE,
    *,
    clusters: int | None = None,
    exact: bool = False,
    language: str | None = None,
    progress: ProgressCallback = ignore_progress,
    **parameters: Any,
) -> Survey:
    """Find the duplicates, clusters and outliers of a collection.

    graphs, technique, parameters: as for `embed`.
    clusters: the maximum number of clusters. By default, it is inferred from the data.
    exact: find the neighbours exactly, also in a large collection.
    language: the preferred language of labels in cluster names, reasons and the page, such as "fr".
    progress: called with a message, the steps done and their total, if known.
    """
    if clusters is not None and not (
        isinstance(clusters, int | np.integer) and 0 < clusters <= MAX_LINKAGE_GRAPHS
    ):
        raise UsageError(
            t"{Option('clusters')} must be an integer from 1 to {MAX_LINKAGE_GRAPHS:,}; got {clusters!r}."
        )
    validate_language(language)
    graphs, model = resolve_inputs(graphs, technique, parameters)
    if len(graphs) < 2:
        raise UsageError(
            t"A survey requires at least 2 graphs; got {len(graphs)}. "
            t"To split one graph into many, pass {Option('root_class')}."
        )
    progress(f"Embedding with {model.name}", 0, None)
    embedding = embed(graphs, model)
    neighbours, recall = find_survey_neighbours(embedding, NEIGHBOUR_COUNT, exact, model.seed, progress)

    progress("Finding duplicates", 0, None)
    statistics = CollectionStatistics(graphs)
    is_singleton = find_singleton_nodes(statistics)
    is_renamable = find_renamable_nodes(statistics, is_singleton)
    first_copy = find_first_copies(graphs, is_renamable)
    first_duplicate = find_first_duplicates(statistics, is_renamable, first_copy)
    near_duplicates = find_near_duplicates(statistics, is_renamable, first_duplicate, neighbours, embedding)

    progress("Clustering", 0, None)
    traits = extract_traits(statistics, is_renamable)
    formatter = TripleFormatter(statistics, is_singleton, language)
    clustering = find_clusters(embedding, traits, first_copy, clusters, model.seed)
    summaries = {
        "cluster": np.arange(len(clustering.members)) + 1,
        "size": [len(members) for members in clustering.members],
        "name": generate_cluster_names(clustering, traits, formatter),
        "typical": [members[0] for members in clustering.members],
    }

    progress("Scoring outliers", 0, None)
    outliers = rank_outliers(model, statistics, traits, neighbours, formatter)
    copies = (
        pl.DataFrame({"graph": graphs.names})
        .group_by(pl.Series("first", first_duplicate), maintain_order=True)
        .all()
    )
    duplicates = [group for group in copies["graph"].to_list() if len(group) > 1]
    return Survey(
        duplicates=sorted(duplicates, key=len, reverse=True),
        near_duplicates=_replace_indices(near_duplicates, graphs, "first", "second"),
        clusters=pl.DataFrame({"graph": graphs.names, "cluster": clustering.cluster + 1}),
        cluster_summaries=_replace_indices(pl.DataFrame(summaries), graphs, "typical"),
        outliers=_replace_indices(outliers, graphs, "graph"),
        embedding=embedding,
        recall=recall,
        _terms=formatter.terms,
    )


def _replace_indices(table: pl.DataFrame, graphs: GraphSet, *columns: str) -> pl.DataFrame:
    """Replace the graph indices in `columns` of `table` with graph names."""
    names = pl.Series(graphs.names)
    return table.with_columns(names.gather(table[column]).alias(column) for column in columns)
