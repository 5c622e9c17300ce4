"""The `Survey` result class and its export formats."""

from dataclasses import dataclass

import polars as pl

from kgstore._utils.formatting import format_count
from kgstore.embedding.vectors import Embedding
from kgstore.io import file_kinds
from kgstore.io.files import PathLike
from kgstore.io.output_formats import SURVEY_FORMATS, resolve_output_format
from kgstore.io.outputs import check_outputs, write_text
from kgstore.rdf import result_triples
from kgstore.rdf.result_files import write_table
from kgstore.rdf.term_formatter import TermFormatter

from .html_page import render_page


@dataclass(frozen=True, eq=False, repr=False)
class Survey:
    """The result of `kgstore.survey`. Graphs are identified by their IRIs.

    duplicates: groups of graphs that are equal but for blank nodes, roots and minted names, largest first.
    near_duplicates: pairs, in the columns `first`, `second`, `overlap` (of their triples) and `distance`.
        The first graph of a group of duplicates represents the group.
    clusters: a row of `graph` and `cluster` for each graph. Cluster 1 is the largest. Graphs without
        significant structure form one cluster.
    cluster_summaries: a row of `cluster`, `size`, `name` and its `typical` member for each cluster.
    outliers: a row of `graph`, `score`, `reason` and `unusual` for each graph, the most unusual first.
        The first 200 have a reason. A graph is `unusual` from a score of 2.
    embedding: the vectors that were surveyed.
    recall: the measured recall of the search for neighbours, or None if it was exact.
    """

    duplicates: list[list[str]]
    near_duplicates: pl.DataFrame
    clusters: pl.DataFrame
    cluster_summaries: pl.DataFrame
    outliers: pl.DataFrame
    embedding: Embedding
    recall: float | None = None
    _terms: TermFormatter | None = None

    def __repr__(self) -> str:
        return f"Survey({self.headline})"

    @property
    def headline(self) -> str:
        """A one-line summary of the counts."""
        return ", ".join(
            [
                format_count(len(self.embedding), "graph"),
                f"{format_count(len(self.duplicates), 'group')} of duplicates",
                f"{format_count(self.near_duplicates.height, 'pair')} of near-duplicates",
                format_count(self.cluster_summaries.height, "cluster"),
                format_count(int(self.outliers["unusual"].sum()), "unusual graph"),
            ]
        )

    def to_frame(self) -> pl.DataFrame:
        """Return a row per graph, with its cluster, its outlier score and the graph that it duplicates."""
        originals = {copy: group[0] for group in self.duplicates for copy in group[1:]}
        summaries = self.cluster_summaries.rename({"name": "cluster_name"})
        table = self.clusters.join(summaries, on="cluster", maintain_order="left")
        table = table.join(self.outliers.unique("graph", keep="first"), on="graph", maintain_order="left")
        duplicate_of = pl.Series([originals.get(graph) for graph in table["graph"]], dtype=pl.String)
        table = table.with_columns(outlier_score="score", duplicate_of=duplicate_of)
        return table.select(file_kinds.SURVEY_COLUMNS)

    def save(self, path: PathLike) -> None:
        """Write the survey.

        path: a file that ends in `.html` for a page with a map, `.ttl` for RDF, or `.csv` or `.parquet`
            for the table of `to_frame`.
        """
        output = resolve_output_format(path, SURVEY_FORMATS)
        check_outputs([output], [])
        if output.kind == file_kinds.SURVEY_TABLE:
            write_table(self.to_frame(), path)
        elif output.kind == file_kinds.RDF_RESULTS:
            result_triples.write_turtle(path, *self._build_triples())
        else:
            tables = self.clusters, self.cluster_summaries, self.outliers, self.near_duplicates
            write_text(
                path, render_page(self.headline, self.embedding, self.duplicates, *tables, self._terms)
            )

    def _build_triples(self) -> list[pl.DataFrame]:
        technique = self.embedding.technique
        memberships = self.clusters.join(self.cluster_summaries, on="cluster", maintain_order="left")
        return [
            result_triples.build_cluster_triples(memberships, technique),
            result_triples.build_outlier_triples(self.outliers.with_row_index("rank", 1), technique),
        ]
