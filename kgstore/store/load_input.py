"""Reads the input of `load`, before the store is opened for writing."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from kgstore.errors import KgstoreError, KgstoreWarning, UsageError
from kgstore.graphs.conversion import convert_frame_to_quads
from kgstore.graphs.plain_names import find_plain_prefixes
from kgstore.io.files import PathLike
from kgstore.rdf import ntriples
from kgstore.rdf.names import expand_iri
from kgstore.rdf.ntriples import bracket
from kgstore.sources.files.base_iris import DEFAULT_BASE, Base, LoadedBases, choose_bases
from kgstore.sources.files.quads import Quads
from kgstore.sources.files.reader import QuadReader, find_relative_iris, warn_of_relative_iris
from kgstore.sources.files.streams import InputFile
from kgstore.sources.files.triple_tables import relabel_blank_nodes
from kgstore.sources.owl_imports import read_imported_triples
from kgstore.sources.terms import parse_node

from . import deduplication

type GraphByFile = Mapping[InputFile, str | None]
type ReaderFactory = Callable[..., QuadReader]


@dataclass(frozen=True)
class LoadInput:
    """The parsed input of one load.

    ground, blank: the quads without blank nodes, and the other distinct quads.
    imported: the triples of the ontologies that the files import.
    file_graphs: the terms of the graphs that are named after the files of a directory.
    bases: the bases to record in the store, if the files have relative IRIs.
    """

    ground: Quads
    blank: pl.DataFrame
    prefixes: Mapping[str, str]
    imported: pl.DataFrame = field(default_factory=ntriples.create_empty)
    file_graphs: Sequence[str] = ()
    bases: LoadedBases = field(default_factory=dict)

    @classmethod
    def from_frame(cls, frame: Any, graph: str | None) -> LoadInput:
        """Read a data frame. Its blank nodes are relabelled, so that they differ from those of the store."""
        quads = relabel_blank_nodes(convert_frame_to_quads(frame))
        quads = quads.with_columns(g=pl.lit(_parse_graph_term(graph))) if graph else quads
        return cls(*deduplication.split_by_blanks(Quads.encode([quads])), find_plain_prefixes(quads))

    @classmethod
    def from_files(
        cls,
        locations: Sequence[PathLike],
        graph: str | None,
        create_reader: ReaderFactory,
        loaded: LoadedBases,
    ) -> LoadInput:
        """Read files and directories. `loaded` has the bases that the store has already assigned."""
        reader = create_reader()
        file_groups = [reader.find_files(location) for location in locations]
        graph_by_file = _assign_graphs(file_groups, graph)
        quads = reader.read_without_base_warning(graph_by_file)
        imported = read_imported_triples(quads, graph_by_file, create_reader())
        bases: dict[InputFile, Base] = {}
        if reader.base == DEFAULT_BASE and len(find_relative_iris(quads)):  # most files have none
            with _suppress_warnings():
                digests = [_compute_digests(files, reader) for files in file_groups]
                bases = choose_bases(digests, loaded)
                reader = create_reader(bases=bases)
                quads = reader.read(graph_by_file)
            warn_of_relative_iris(quads)
            roots = {base.root for base in bases.values()}
            if len(roots) == 1:  # the imported files share that root
                imported = imported.select(pl.all().str.replace_all(DEFAULT_BASE, roots.pop(), literal=True))
        ground, blank = deduplication.split_by_blanks(quads)
        # Files that share a graph can have duplicates.
        if len(set(graph_by_file.values())) < len(graph_by_file):
            blank = deduplication.drop_duplicates_across_files(
                blank, _read_each_file(graph_by_file, create_reader(bases=bases))
            )
        file_graphs = [] if graph else [term for term in graph_by_file.values() if term]
        return cls(ground, blank, reader.prefixes, imported, file_graphs, loaded if bases else {})


def _parse_graph_term(graph: str) -> str:
    return str(parse_node(bracket(expand_iri(graph, {}))))


def _compute_digests(files: GraphByFile, reader: QuadReader) -> dict[InputFile, str]:
    """Return the digest of each of `files` that has relative IRIs."""
    return {file: digest for file in files if (digest := reader.compute_digest(file))}


def _assign_graphs(file_groups: Sequence[GraphByFile], graph: str | None) -> GraphByFile:
    if not file_groups:
        raise UsageError("Pass at least one file to load.")
    graph_by_file = {file: term for entry in file_groups for file, term in entry.items()}
    if graph:
        return dict.fromkeys(graph_by_file, _parse_graph_term(graph))
    terms = [term for term in graph_by_file.values() if term]
    if len(set(terms)) < len(terms):
        raise UsageError(
            "The directories contain files with the same name, whose graphs would merge. Load their parent "
            "directory."
        )
    return graph_by_file


def _read_each_file(graph_by_file: GraphByFile, reader: QuadReader) -> Iterator[Quads]:
    for file, term in graph_by_file.items():
        with suppress(KgstoreError):  # an empty file
            with _suppress_warnings():
                quads = reader.read({file: term})
            yield quads


def _suppress_warnings() -> AbstractContextManager[Any]:
    """Suppress `KgstoreWarning` during a second read of files whose warnings were already issued."""
    return warnings.catch_warnings(action="ignore", category=KgstoreWarning)
