"""Reads RDF files and tables into one set of quads, with a separate base IRI for each file."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import polars as pl
import pyoxigraph as ox

from kgstore._utils.progress import ProgressCallback, ignore_progress
from kgstore.errors import KgstoreError, UsageError, format_list, warn
from kgstore.graphs.plain_names import find_plain_prefixes
from kgstore.io.files import PathLike
from kgstore.messages import Option
from kgstore.sources.path_validation import check_is_path

from .base_iris import DEFAULT_BASE, PROVISIONAL_ROOT, Base, compute_content_digest, quote_relative_path
from .discovery import find_files
from .formats import LINE_FORMATS, SUPPORTED_FORMATS_HINT, TABLE_EXTENSIONS, get_extension, get_format
from .iri_repair import apply_repairs
from .json_contexts import ContextResolver
from .parser import FileParser
from .quads import CHUNK_ROWS, Quads
from .streams import InputFile
from .triple_tables import read_triple_table

_SUSPECT_IRI = r"^<[^<]*[\x{FFF0}-\x{FFFF}\x{1FFFE}-\x{10FFFF}]"

type Files = Mapping[InputFile, str | None] | Mapping[Path, str | None]


class QuadReader:
    """Reads files in chunks, and collects the prefixes that they declare.

    lenient: repair invalid IRIs and skip malformed statements, with a warning.
    base: the base of relative IRIs. With the default, each file of a directory gets a separate base.
    bases: per-file overrides of the default base.
    context: the file of each JSON-LD context, by its IRI.
    """

    def __init__(
        self,
        *,
        lenient: bool = False,
        base: str = DEFAULT_BASE,
        bases: Mapping[InputFile, Base] | None = None,
        context: Mapping[str, PathLike] | None = None,
        progress: ProgressCallback | None = None,
    ) -> None:
        try:
            ox.NamedNode(base)
        except ValueError as error:
            raise UsageError(t"{Option('base')} must be an absolute IRI; got {base}.") from error
        self.lenient = lenient
        self.base = base
        self.progress = progress or ignore_progress
        self._bases = bases or {}
        self._contexts = ContextResolver(context)
        self._context_files = list((context or {}).values())
        self.prefixes: dict[str, str] = {}

    def find_files(self, location: PathLike) -> dict[InputFile, str | None]:
        """Map the file, or each data file of a directory or zip archive, to the term of its graph."""
        return find_files(check_is_path(location), self._context_files)

    def read(self, files: Files) -> Quads:
        """Return the quads of `files`. If a file maps to a graph term, all its triples go into that graph."""
        quads = self.read_without_base_warning(files)
        warn_of_relative_iris(quads)
        return quads

    def read_without_base_warning(self, files: Files) -> Quads:
        """Like `read`, without the warning about relative IRIs, for a caller that may reassign bases."""
        quads = Quads.encode(self._iter_all_tables(files))
        if self.lenient:
            quads = apply_repairs(quads)
        _check_expanded_names(quads, files)
        return quads

    def compute_digest(self, file: InputFile) -> str | None:
        """Hash the triples of `file` independently of its location. Return None without relative IRIs."""
        if get_extension(file.name) in TABLE_EXTENSIONS or get_format(file.name) in LINE_FORMATS:
            return None
        parser = FileParser(file, PROVISIONAL_ROOT, self.lenient, self._contexts)
        return compute_content_digest(parser.iter_tables())

    def _iter_all_tables(self, files: Files) -> Iterator[pl.DataFrame]:
        total = 0
        empty_files = []
        for entry, graph in files.items():
            file = InputFile(entry) if isinstance(entry, Path) else entry
            previous_total = total
            for table in self._iter_file_tables(file):
                total += table.height
                self.progress("Reading triples", total, None)
                yield table.with_columns(g=pl.lit(graph)) if graph else table
            if total == previous_total:
                empty_files.append(str(file))
        if not total:
            raise KgstoreError(
                f"There are no triples in {format_list(empty_files)}. {SUPPORTED_FORMATS_HINT}"
            )
        if empty_files:
            warn(f"Ignored files with no triples: {format_list(empty_files)}.")

    def _iter_file_tables(self, file: InputFile) -> Iterator[pl.DataFrame]:
        if get_extension(file.name) in TABLE_EXTENSIONS:
            quads = read_triple_table(file)
            self.prefixes |= find_plain_prefixes(quads)
            yield from quads.iter_slices(CHUNK_ROWS)
            return
        parser: FileParser
        if self.base != DEFAULT_BASE or get_format(file.name) in LINE_FORMATS:
            parser = FileParser(file, self.base, self.lenient, self._contexts)
        elif file in self._bases:
            parser = _RootedParser(file, self._bases[file], self.lenient, self._contexts)
        else:
            # As on a web server, so that relative links between the files of a directory resolve.
            parser = FileParser(file, DEFAULT_BASE + quote_relative_path(file), self.lenient, self._contexts)
        yield from parser.iter_tables()
        parser.repairs.report_skipped(parser.quad_count)
        self.prefixes |= parser.prefixes


def find_relative_iris(quads: Quads) -> pl.Series:
    """Return the terms that contain an IRI which was resolved against `DEFAULT_BASE`."""
    return quads.terms.text.filter(quads.terms.text.str.contains("<" + DEFAULT_BASE, literal=True))


def warn_of_relative_iris(quads: Quads) -> None:
    if len(relative := find_relative_iris(quads)):
        warn(
            t"Relative IRIs were resolved below {DEFAULT_BASE}, as in {relative[-1]}. Set another base with "
            t"{Option('base')}."
        )


def _check_expanded_names(quads: Quads, files: Files) -> None:
    """Raise for characters that are valid in a prefixed name but not in an IRI, which Oxigraph accepts."""
    for term in quads.terms.text.filter(quads.terms.text.str.contains(_SUSPECT_IRI)):
        try:
            ox.NamedNode(term[1:-1])
        except ValueError as error:
            names = format_list([str(file) for file in files], 3)
            raise KgstoreError(f"{term}, in {names}, is not a valid IRI: {error}.") from error


class _RootedParser(FileParser):
    """Resolves relative IRIs below a root, even those that start with `/` or `..`."""

    def __init__(self, file: InputFile, base: Base, lenient: bool, contexts: ContextResolver) -> None:
        super().__init__(file, PROVISIONAL_ROOT + base.path, lenient, contexts)
        self._assigned_base = base

    def iter_tables(self) -> Iterator[pl.DataFrame]:
        for table in super().iter_tables():
            yield table.select(self._assigned_base.rebase_terms(pl.all()))
        root = self._assigned_base.root
        self.prefixes = {name: iri.replace(PROVISIONAL_ROOT, root) for name, iri in self.prefixes.items()}
