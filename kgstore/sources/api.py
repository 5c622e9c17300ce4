"""Implements `kgstore.open`, and registers the built-in kinds of source."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl
import pyoxigraph as ox

from kgstore._utils.progress import ProgressCallback
from kgstore._utils.urls import is_url, redact_url
from kgstore.errors import UsageError
from kgstore.graphs.conversion import (
    convert_frame_to_quads,
    convert_rdflib_to_quads,
    get_rdflib_prefixes,
    is_frame,
)
from kgstore.graphs.plain_names import find_plain_prefixes
from kgstore.io.files import get_resource_path
from kgstore.rdf.ntriples import SPO

from .backend import Backend
from .files.backend import TableBackend
from .files.base_iris import DEFAULT_BASE
from .files.discovery import find_files
from .files.quads import Quads
from .files.reader import Files, QuadReader
from .name_resolution import resolve_source_graphs
from .owl_imports import read_imported_triples
from .oxigraph import disk
from .oxigraph.backend import StoreBackend
from .path_validation import check_is_path
from .registry import OpenOptions, find_source_kind, register_source
from .source import BuiltInSource, Source, get_backend

DEMO = "demo"
DEMO_FILES = ("kitchen.ttl", "recipes.ttl")


def open(
    source: Any,
    *,
    source_graphs: Sequence[str] = (),
    lenient: bool = False,
    base: str = DEFAULT_BASE,
    context: Mapping[str, str | PathLike[str]] | None = None,
    timeout: float = 60.0,
    trusted: bool = True,
    progress: ProgressCallback | None = None,
) -> Source:
    """Open a knowledge graph for reading. Nothing is ever written.

    source: an RDF file, a table of triples, a directory of them, an Oxigraph store, a SPARQL URL, an rdflib
        graph or dataset, or a Polars or pandas frame of triples. The text "demo" opens the bundled KG;
        a directory of that name is "./demo".
    source_graphs: read only these named graphs.
    lenient: repair invalid IRIs and skip malformed statements, with a warning that counts them.
    base: the IRI against which relative IRIs in files are resolved.
    context: a local file for each JSON-LD context that files name, by its IRI. None is ever fetched.
    timeout: the timeout in seconds for each response of an endpoint.
    trusted: False for a URL from an untrusted origin. It then receives credentials from the environment only
        if `KGSTORE_ORIGIN` names it.
    progress: called with a description, the completed count, and the total or None.
    """
    graphs = [source_graphs] if isinstance(source_graphs, str) else list(source_graphs)
    options = OpenOptions(graphs, lenient, base, timeout, trusted, progress, context)
    reader = _create_reader(options)
    kind = find_source_kind(source)
    if kind is None:
        actual = "an empty string" if isinstance(source, str) else f"a {type(source).__name__}"
        raise UsageError(
            "A source must be a path, a URL, a pyoxigraph Store, an rdflib graph or a data frame; got "
            f"{actual}."
        )
    opened_source = kind.open(source, options)
    if graphs and not kind.applies_source_graphs:
        opened_source = _copy_named_graphs(opened_source, graphs)
    get_backend(opened_source).ontology_reader = partial(_read_ontology, reader)
    return opened_source


def _create_reader(options: OpenOptions) -> QuadReader:
    return QuadReader(
        lenient=options.lenient, base=options.base, context=options.context, progress=options.progress
    )


def _read_ontology(reader: QuadReader, path: str) -> pl.DataFrame:
    """Return the triples of an ontology and of its imports, with `path` in column `file`."""
    files = reader.find_files(path)
    quads = reader.read(files)
    triples = pl.concat([quads.decode(*SPO), read_imported_triples(quads, files, reader)])
    return triples.with_columns(file=pl.lit(path))


def _copy_named_graphs(source: Source, graphs: Sequence[str]) -> Source:
    backend = get_backend(source)
    quads = Quads.encode([backend.quads(resolve_source_graphs(backend, graphs))])
    copy = TableBackend(backend.location, quads, backend.progress)
    copy.declared_prefixes = backend.declared_prefixes
    return BuiltInSource(copy)


def _apply_source_graphs(backend: TableBackend | StoreBackend, options: OpenOptions) -> Backend:
    if options.source_graphs:
        backend.restrict_to_graphs(options.source_graphs)
    return backend


def _parse_files(location: str, files: Files, options: OpenOptions) -> Backend:
    reader = _create_reader(options)
    quads = reader.read(files)
    backend = TableBackend(location, quads, options.progress)
    backend.declared_prefixes = dict(reader.prefixes)
    backend.schema.imported = read_imported_triples(quads, files, _create_reader(options))
    return _apply_source_graphs(backend, options)


def _open_files(location: Any, options: OpenOptions) -> Backend:
    if isinstance(location, str) and "://" in location:
        raise UsageError(f"An endpoint URL must start with http:// or https://; got {redact_url(location)}.")
    path = Path(check_is_path(location)).expanduser()
    context_files = list((options.context or {}).values())
    return _parse_files(str(path), find_files(path, context_files), options)


def _open_demo(_: str, options: OpenOptions) -> Backend:
    return _parse_files(
        DEMO, dict.fromkeys(get_resource_path("ontologies", name) for name in DEMO_FILES), options
    )


def _open_rdflib(graph: Any, options: OpenOptions) -> Backend:
    backend = TableBackend(
        "The rdflib graph", Quads.encode([convert_rdflib_to_quads(graph)]), options.progress
    )
    backend.declared_prefixes = get_rdflib_prefixes(graph)
    return _apply_source_graphs(backend, options)


def _open_frame(frame: Any, options: OpenOptions) -> Backend:
    quads = convert_frame_to_quads(frame)
    backend = TableBackend("The data frame", Quads.encode([quads]), options.progress)
    backend.declared_prefixes = find_plain_prefixes(quads)
    return _apply_source_graphs(backend, options)


def _open_store_object(store: ox.Store, options: OpenOptions) -> Backend:
    return _apply_source_graphs(StoreBackend("The store", store, options.progress), options)


def _open_store_directory(location: Any, options: OpenOptions) -> Backend:
    return _apply_source_graphs(disk.open_read_only(Path(location).expanduser(), options.progress), options)


def _open_endpoint(url: str, options: OpenOptions) -> Backend:
    from .endpoint.backend import EndpointBackend  # its HTTP libraries are slow to import

    return EndpointBackend(
        url,
        options.source_graphs,
        timeout=options.timeout,
        lenient=options.lenient,
        trusted=options.trusted,
        progress=options.progress,
    )


def _open_built_in(
    open_backend: Callable[[Any, OpenOptions], Backend], location: Any, options: OpenOptions
) -> Source:
    return BuiltInSource(open_backend(location, options))


def _is_path(location: Any) -> bool:
    return isinstance(location, str | PathLike) and location != ""


def _is_store_directory(location: Any) -> bool:
    return _is_path(location) and disk.is_store(Path(location).expanduser())


# From the most general to the most specific, since later kinds take precedence.
for _name, _recognises, _open in (
    ("files", _is_path, _open_files),
    ("store", _is_store_directory, _open_store_directory),
    ("demo", lambda location: isinstance(location, str) and location == DEMO, _open_demo),
    ("endpoint", is_url, _open_endpoint),
    ("rdflib", lambda location: hasattr(location, "namespace_manager"), _open_rdflib),
    ("frame", is_frame, _open_frame),
    ("pyoxigraph", lambda location: isinstance(location, ox.Store), _open_store_object),
):
    register_source(_name, _recognises, partial(_open_built_in, _open), applies_source_graphs=True)
