"""Resolves `owl:imports` to local files, through an XML catalog or by name. It never uses the network."""

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit
from urllib.request import url2pathname

import polars as pl

from kgstore._utils.urls import redact_iri
from kgstore.errors import KgstoreError, KgstoreWarning, format_list, warn
from kgstore.messages import Option
from kgstore.rdf import ntriples
from kgstore.rdf import vocabulary as v
from kgstore.rdf.ntriples import SPO, bracket
from kgstore.schema.axioms import has_predicate

from .files.base_iris import DEFAULT_BASE
from .files.formats import FORMATS, get_extension, strip_compression_suffix
from .files.quads import Quads
from .files.reader import QuadReader
from .files.streams import InputFile, translate_read_errors

CATALOG = "catalog-v001.xml"
_VERSION_IRI = v.OWL + "versionIRI"
_ONTOLOGY = bracket(v.OWL + "Ontology")


def read_imported_triples(
    quads: Quads, files: Iterable[InputFile | Path], reader: QuadReader
) -> pl.DataFrame:
    """Read the triples of the direct and indirect imports of `quads` that `quads` does not contain.

    files: the files that `quads` was read from. Their directories are searched for imports.
    reader: reads the imported files.
    """
    if quads.filter_by_terms(p=[bracket(v.IMPORTS)]).ids.is_empty():
        return ntriples.create_empty()
    ontologies = quads.filter_by_terms(p=[bracket(v.TYPE)], o=[_ONTOLOGY]).decode("s")["s"]
    header = pl.concat(
        [
            quads.filter_by_terms(p=[bracket(v.IMPORTS)]).decode(*SPO),
            quads.filter_by_terms(s=ontologies).decode(*SPO),
        ]
    )
    paths = [Path(file).absolute() for file in files]
    resolver = _ImportResolver(reader, paths)
    directories = sorted({path.parent for path in paths})
    pending = [(iri, directories) for iri in _get_object_iris(header, v.IMPORTS)]
    visited = _find_declared_ontologies(header) | set(map(_normalize_iri, (*v.BUILT_IN, v.SKOS)))
    parts = [ntriples.create_empty()]
    missing = []
    for iri, search_path in pending:
        if _normalize_iri(iri) in visited:
            continue
        visited.add(_normalize_iri(iri))
        try:
            file = resolver.find_file(iri, search_path)
            if file is None:
                missing.append(iri)
            elif resolver.mark_visited(file):
                triples = resolver.read_triples(file)
                parts.append(triples)
                extended_path = list(dict.fromkeys([file.path.parent, *search_path]))
                pending += [(other, extended_path) for other in _get_object_iris(triples, v.IMPORTS)]
        except KgstoreError as error:
            warn(t"Skipped the import {redact_iri(iri)}. {error}")
    declared = _find_declared_ontologies(pl.concat(parts))
    if names := [redact_iri(iri) for iri in missing if _normalize_iri(iri) not in declared]:
        warn(
            t"No local file was found for the imported {format_list(names)}; imports are never downloaded. "
            t"Save a copy in the directory of the importing file, list it in {CATALOG}, "
            t"or pass it as {Option('ontology')}."
        )
    return pl.concat(parts)


class _ImportResolver:
    """Finds and reads the file of an ontology. `paths` are the files that have already been read."""

    def __init__(self, reader: QuadReader, paths: list[Path]) -> None:
        self._reader = reader
        self._source_paths = {path.resolve() for path in paths}
        self._visited_paths = set(self._source_paths)
        self._triples_by_file: dict[InputFile, pl.DataFrame] = {}

    def find_file(self, iri: str, directories: list[Path]) -> InputFile | None:
        for directory in directories:
            for path in _iter_catalog_paths(iri, directory):
                if _is_rdf_file(path):
                    return InputFile(path, path.name)
        for directory in directories:
            for file in _iter_files_by_name(iri, directory):
                if self._is_compatible(file, iri):
                    return file
        local_name = re.split(r"[/#:]", _normalize_iri(iri))[
            -1
        ].encode()  # the only part that a prefixed name contains
        for directory in directories:
            for file in (InputFile(path, path.name) for path in _list_rdf_files(directory)):
                if self._has_declaration(file, iri, local_name):
                    return file
        return None

    def mark_visited(self, file: InputFile) -> bool:
        """Mark `file` as visited, and return whether this is its first visit."""
        is_new = file.path.resolve() not in self._visited_paths
        self._visited_paths.add(file.path.resolve())
        return is_new

    def read_triples(self, file: InputFile) -> pl.DataFrame:
        if file not in self._triples_by_file:
            self._triples_by_file[file] = self._reader.read({file: None}).decode(*SPO)
        return self._triples_by_file[file]

    def _is_compatible(self, file: InputFile, iri: str) -> bool:
        """Return whether `file`, whose name matches `iri`, does not declare a different ontology."""
        if file.path.resolve() in self._source_paths:
            return len(self._source_paths) > 1
        if iri.startswith((DEFAULT_BASE, "file:")):  # the IRI of a file, not of an ontology
            return True
        declared = _find_declared_ontologies(self.read_triples(file))
        return not declared or _normalize_iri(iri) in declared

    def _has_declaration(self, file: InputFile, iri: str, local_name: bytes) -> bool:
        """Return whether `file` declares the ontology `iri`. An unreadable file is skipped."""
        with suppress(KgstoreError), warnings.catch_warnings(action="ignore", category=KgstoreWarning):
            head = file.read_head()
            return (
                local_name in head
                and b"Ontology" in head
                and _normalize_iri(iri) in _find_declared_ontologies(self.read_triples(file))
            )
        return False


def _iter_catalog_paths(iri: str, directory: Path) -> Iterator[Path]:
    """Yield the local paths for `iri` in the catalog of `directory`, in the format that Protégé writes."""
    catalog = directory / CATALOG
    if not catalog.is_file():
        return
    from lxml import etree

    parser = etree.XMLParser(resolve_entities=False, no_network=True)
    try:
        with translate_read_errors(str(catalog)):
            root = etree.fromstring(catalog.read_bytes(), parser, base_url=catalog.as_uri())
    except etree.XMLSyntaxError as error:
        raise KgstoreError(f"{catalog} is not valid XML: {error.msg}. Fix or remove it.") from error
    entries = (
        entry for entry in root.iter("{*}uri") if _normalize_iri(entry.get("name", "")) == _normalize_iri(iri)
    )
    targets = [(entry, entry.get("uri")) for entry in entries]
    for entry in root.iter("{*}rewriteURI"):
        prefix = entry.get("uriStartString")
        if prefix and iri.startswith(prefix) and _is_descendant_path(suffix := iri.removeprefix(prefix)):
            targets.append((entry, entry.get("rewritePrefix", "./") + suffix))
    for entry, target in targets:
        with suppress(ValueError):
            url = urlsplit(urljoin(entry.base or catalog.as_uri(), target))
            if url.scheme == "file" and url.netloc in ("", "localhost"):
                yield Path(url2pathname(url.path))


def _iter_files_by_name(iri: str, directory: Path) -> Iterator[InputFile]:
    """Yield the files under `directory` whose relative path, with or without extension, ends `iri`."""
    segments = unquote(_normalize_iri(iri)).replace(":", "/").split("/")
    for start in range(len(segments)):
        relative_path = "/".join(segments[start:])
        if _is_descendant_path(relative_path):
            for path in _list_rdf_files(directory.joinpath(*segments[start:-1])):
                name = strip_compression_suffix(path.name)
                if segments[-1] in (path.name, name, Path(name).stem):
                    yield InputFile(path, path.relative_to(directory).as_posix())


def _is_descendant_path(relative_path: str) -> bool:
    return all(part not in ("", "..") and "\\" not in part for part in unquote(relative_path).split("/"))


def _list_rdf_files(directory: Path) -> list[Path]:
    with suppress(OSError, ValueError):
        return sorted(filter(_is_rdf_file, directory.iterdir()))
    return []


def _is_rdf_file(path: Path) -> bool:
    with suppress(OSError, ValueError):
        return get_extension(path.name) in FORMATS and path.name != CATALOG and path.is_file()
    return False


def _get_object_iris(triples: pl.DataFrame, predicate: str) -> list[str]:
    objects = triples.filter(has_predicate([predicate]), ntriples.is_iri(pl.col("o")))["o"]
    return sorted({term[1:-1] for term in objects})


def _find_declared_ontologies(triples: pl.DataFrame) -> set[str]:
    """Return the normalised ontology IRIs and version IRIs that `triples` declare."""
    declared = triples.filter(has_predicate([v.TYPE]), pl.col("o") == _ONTOLOGY)["s"]
    sizes = triples.filter(pl.col("s").is_in(declared.implode())).unique()["s"].value_counts()
    # Older tools write a type triple, and nothing else, for each imported ontology.
    imported = _get_object_iris(triples, v.IMPORTS)
    names = [term[1:-1] for term, size in sizes.iter_rows() if size > 1 or term[1:-1] not in imported]
    return set(map(_normalize_iri, [*names, *_get_object_iris(triples, _VERSION_IRI)]))


def _normalize_iri(iri: str) -> str:
    """Remove the parts of an ontology IRI that commonly vary: http or https, and a final `#` or `/`."""
    return iri.removeprefix("https://").removeprefix("http://").rstrip("#/")
