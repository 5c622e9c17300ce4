"""Implements `load`, `split_into` and `update`. Each reads its input, and then runs one transaction."""

import re
import shutil
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import chain
from os import PathLike as OsPathLike
from pathlib import Path
from typing import Any

import polars as pl

from kgstore._utils.progress import ProgressCallback, ignore_progress
from kgstore.errors import UsageError, warn
from kgstore.graphs.conversion import is_frame
from kgstore.graphs.graphset import GraphSet
from kgstore.graphs.selection import Selection
from kgstore.io.files import PathLike
from kgstore.messages import Message, Option
from kgstore.rdf import sparql
from kgstore.sources.api import open
from kgstore.sources.files.base_iris import DEFAULT_BASE
from kgstore.sources.files.quads import CHUNK_ROWS, Quads
from kgstore.sources.files.reader import QuadReader
from kgstore.sources.oxigraph.backend import IMPORTS, StoreBackend
from kgstore.sources.source import Source, get_backend

from . import deduplication, persistence, split_validation
from .bases_file import read_bases, write_bases
from .load_input import LoadInput
from .transactions import insert_quads, open_for_writing, resolve_store_path


def load(
    store: PathLike,
    files: PathLike | Sequence[PathLike] | Any,
    *,
    graph: str | None = None,
    lenient: bool = False,
    base: str = DEFAULT_BASE,
    context: Mapping[str, PathLike] | None = None,
    progress: ProgressCallback | None = None,
) -> int:
    """Add files to a store atomically, and return the number of distinct quads in them.

    Statements that the store already contains are not added again, even those with blank nodes.

    store: the directory of the store, which is created if it does not exist.
    files: RDF files, tables of triples or directories; or one data frame of triples. Each file of a
        directory becomes a named graph, as in `open`.
    graph: load all triples into the named graph with this IRI.
    lenient, base, context, progress: as for `open`.
    """
    path = resolve_store_path(store, create=True)
    if is_frame(files):
        load_input = LoadInput.from_frame(files, graph)
    else:
        create_reader = partial(QuadReader, lenient=lenient, base=base, context=context, progress=progress)
        locations = [files] if isinstance(files, str | OsPathLike) else files
        load_input = LoadInput.from_files(locations, graph, create_reader, read_bases(path))
    with open_for_writing(path, load_input.prefixes) as backend:
        ground = load_input.ground
        new_blank = deduplication.drop_stored_components(load_input.blank, backend, ground)
        new_blank = split_validation.drop_quads_of_split(backend, ground, new_blank)
        deduplication.check_no_graphs_merge(
            backend, load_input.file_graphs, ground, load_input.blank, new_blank
        )
        persistence.add_missing_record(backend)
        if load_input.bases:
            write_bases(path, load_input.bases)
        new_quads = pl.concat([new_blank, _find_new_imports(load_input.imported, backend)])
        tables = chain(ground.iter_tables(), new_quads.iter_slices(CHUNK_ROWS))
        insert_quads(backend, tables, ground.ids.height + new_quads.height, progress or ignore_progress)
        split_validation.revalidate_split(backend)
    return ground.ids.n_unique() + load_input.blank.height


def split_into(
    source: Any,
    store: PathLike,
    selection: Selection | None = None,
    /,
    *,
    replace: bool = False,
    progress: ProgressCallback | None = None,
    **options: Any,
) -> GraphSet:
    """Persist a split in a store, from which `open(store).split()` reads it back.

    An interrupted download from an endpoint resumes from its checkpoint.

    source: a GraphSet, a Source, or anything that `open` accepts.
    store: the directory of the store, which is created if it does not exist.
    selection, options: as for `Source.split`.
    replace: overwrite the store's persisted split. A store has only one.
    progress: as for `open`.
    """
    path = resolve_store_path(store, create=True)
    checkpoint_directory = path.resolve().with_name(f".{path.resolve().name}.kgstore-pull")
    if isinstance(source, GraphSet):
        if selection is not None or options:
            arguments = Message(", ").join(map(Option, options)) or "the selection"
            raise UsageError(
                t"Selection options do not apply to a GraphSet, which is already split. Pass its source, or "
                t"omit {arguments}."
            )
        graphs = source
    else:
        graphs = _split_with_checkpoints(
            source, Selection.from_options(selection, options), checkpoint_directory, progress
        )
    quads = persistence.create_split_quads(graphs)
    record = persistence.create_record(graphs)
    with open_for_writing(path, graphs.prefixes) as backend:
        persistence.write_split(backend, quads, record, graphs.labels, replace, progress or ignore_progress)
    shutil.rmtree(checkpoint_directory, ignore_errors=True)
    return graphs


def update(store: PathLike, text: str, *, origin: str = "The update") -> dict[str, int]:
    """Run a SPARQL Update atomically, and return the number of quads `before` and `after` it.

    store: the directory of the store.
    text: the update. The store's prefixes need no declaration.
    origin: the name of the update in error messages, such as its file.
    """
    with open_for_writing(resolve_store_path(store, create=False), {}) as backend:
        prefixes = backend.prefixes
        sparql.check(text, origin, update=True, prefixes=prefixes)
        persistence.add_missing_record(backend)
        before = len(backend.store)
        backend.store.update(text, prefixes=prefixes)
        after = len(backend.store)
        if before == after and not re.search(r"(?i)\b(GRAPH|WITH|USING)\b", text) and backend.named_graphs():
            warn("The update matched only the default graph. To change named graphs, use GRAPH or WITH.")
    return {"before": before, "after": after}


def _find_new_imports(imported: pl.DataFrame, store: StoreBackend) -> pl.DataFrame:
    """Return the imported triples that the store lacks, as quads of the graph `IMPORTS`."""
    if imported.is_empty():
        return imported.with_columns(g=pl.lit(IMPORTS))
    ground, blank = deduplication.split_by_blanks(Quads.encode([imported.with_columns(g=pl.lit(IMPORTS))]))
    return pl.concat([ground.decode(), deduplication.drop_stored_components(blank, store, ground)])


def _split_with_checkpoints(
    source: Any, selection: Selection, checkpoint_directory: Path, progress: ProgressCallback | None
) -> GraphSet:
    if not isinstance(source, Source):
        source = open(source, progress=progress)
    with get_backend(source).checkpoint_reads(checkpoint_directory):
        return source.split(selection)
