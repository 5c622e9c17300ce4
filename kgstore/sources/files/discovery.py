"""Finds the RDF files in a directory or zip archive, and reports every other file in it."""

import re
import zipfile
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from urllib.parse import quote

import pyoxigraph as ox

from kgstore.errors import KgstoreError, format_list, warn
from kgstore.io.files import PathLike, require_path

from .formats import FORMATS, SUPPORTED_FORMATS_HINT, TABLE_EXTENSIONS, get_extension
from .streams import InputFile, translate_read_errors
from .triple_tables import is_triple_table

# Hidden files, editors' backups, and the metadata files of macOS and Protégé.
_IGNORED_NAME = re.compile(r"\..*|.*(~|\.bak|\.orig)|__MACOSX|catalog-v\d+\.xml")
_OTHER_GRAPH_FORMATS = {".ofn", ".omn", ".owx", ".obo", ".hdt", ".trix", ".rj", ".brf", ".jelly", ".trdf"}
_OTHER_GRAPH_FORMATS |= {".rt", ".rpb", ".yamlld", ".graphml", ".gml", ".gexf"}
_OTHER_ARCHIVES = {".zip", ".tar", ".tgz", ".tbz2", ".txz", ".7z", ".rar"}
_OTHER_COMPRESSIONS = {".lz4", ".br", ".z", ".lzma", ".snappy", ".zstd", ".gzip"}
_TABLES_AND_SCRIPTS = {".csv", ".tsv", ".rq", ".ru", ".sparql", ".md", ".py", ".toml", ".html", ".svg"}
_JSON_LD_KEY = re.compile(rb'"@(context|graph|id|type)"\s*:')
_RDF_JSON_VALUE = re.compile(rb'\s*\{\s*"(\w+:|_:)[^"]*"\s*:\s*\{\s*"\w+:[^"]*"\s*:\s*\[')
_XML_OR_OWL_START = re.compile(rb"\s*((<[?!].*)?<rdf:RDF\b|(Prefix|Ontology)(\(|:\s+\S*\s*<))", re.DOTALL)


def find_files(location: PathLike, excluded_files: Collection[PathLike] = ()) -> dict[InputFile, str | None]:
    """Map the file, or each RDF file of a directory or zip archive, to the term of its graph.

    Tables are data only if there is no RDF file; otherwise they are taken to be labels or results.
    Warns about ignored files, and raises for graph data in an unsupported format.

    excluded_files: files that are never data, namely the local copies of JSON-LD contexts.
    """
    path = require_path(location)
    if not path.is_dir() and path.suffix.lower() != ".zip":
        return {InputFile(path): None}
    contents = _DirectoryContents()
    if path.is_dir():
        contents.add_directory(path, "", ())
    else:
        contents.add_archive(path, "")
    if excluded_files:
        excluded_paths = {require_path(file).resolve() for file in excluded_files}
        contents.rdf_files = [
            file for file in contents.rdf_files if file.path.resolve() not in excluded_paths
        ]
    if contents.unsupported:
        raise KgstoreError(
            f"{path} appears to contain graph data in an unsupported format: "
            f"{format_list(contents.unsupported)}. Convert, rename, extract or move it. "
            f"{SUPPORTED_FORMATS_HINT}"
        )
    if not contents.rdf_files:
        contents.select_triple_tables()
    if not contents.rdf_files:
        subject = f"The directory {path} is not an Oxigraph store, and" if path.is_dir() else str(path)
        ignored_text = f", only {format_list(contents.ignored)}" if contents.ignored else ""
        raise KgstoreError(f"{subject} contains no RDF files{ignored_text}. {SUPPORTED_FORMATS_HINT}")
    if contents.ignored:
        warn(f"Ignored files in {path} that are not RDF data: {format_list(contents.ignored, 10)}.")
    if not path.is_dir() and len(contents.rdf_files) == 1:
        return {replace(contents.rdf_files[0], relative_path=None): None}
    return {
        file: f"<file:{quote(str(file.relative_path), errors='surrogateescape')}>"
        for file in contents.rdf_files
    }


@dataclass
class _DirectoryContents:
    """The files of a directory, classified. A `prefix` is a path relative to that directory."""

    rdf_files: list[InputFile] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    unsupported: list[str] = field(default_factory=list)
    tables: list[InputFile] = field(default_factory=list)
    """The `ignored` files that have the extension of a table."""

    def select_triple_tables(self) -> None:
        self.rdf_files = [file for file in self.tables if is_triple_table(file)]
        table_paths = {file.relative_path for file in self.rdf_files}
        self.ignored = [path for path in self.ignored if path not in table_paths]

    def add_directory(self, directory: Path, prefix: str, ancestors: tuple[Path, ...]) -> None:
        ancestors = (*ancestors, directory.resolve())
        with translate_read_errors(str(directory)):
            entries = [(path, path.is_dir(), path.is_file()) for path in sorted(directory.iterdir())]
        for path, is_directory, is_file in entries:
            relative_path = prefix + path.name
            if _IGNORED_NAME.fullmatch(path.name):
                self.ignored.append(relative_path)
            elif is_directory and (_is_run_or_store(path) or path.resolve() in ancestors):
                self.ignored.append(relative_path + "/")
            elif is_directory:
                self.add_directory(path, relative_path + "/", ancestors)
            elif not is_file:  # a broken link, or a pipe
                category = self.unsupported if get_extension(path.name) in FORMATS else self.ignored
                category.append(relative_path)
            elif path.suffix.lower() == ".zip":
                self._add_archive_in_directory(path, relative_path)
            else:
                self._add_file(InputFile(path, relative_path))

    def add_archive(self, path: Path, prefix: str) -> None:
        with translate_read_errors(str(path)):
            archive = zipfile.ZipFile(path)  # stays open for as long as one of its files is in use
        members = [member for member in archive.infolist() if not member.is_dir()]
        members.sort(key=lambda member: member.filename)
        if len({member.filename for member in members}) < len(members):
            raise KgstoreError(f"{path} contains duplicate member names. Extract it.")
        for member in members:
            if any(map(_IGNORED_NAME.fullmatch, PurePosixPath(member.filename).parts)):
                self.ignored.append(prefix + member.filename)
            else:
                self._add_file(InputFile(path, prefix + member.filename, member, archive))

    def _add_archive_in_directory(self, path: Path, prefix: str) -> None:
        previous_count = len(self.rdf_files)
        self.add_archive(path, prefix + "/")
        if len(self.rdf_files) == previous_count + 1:  # a single member is named like a compressed file
            self.rdf_files[-1] = replace(self.rdf_files[-1], relative_path=prefix)

    def _add_file(self, file: InputFile) -> None:
        extension = get_extension(file.name)
        if extension in (".xml", ".json"):  # these extensions do not imply RDF
            is_rdf, is_graph = _classify_xml(file) if extension == ".xml" else _classify_json(file)
        else:
            is_rdf = extension in FORMATS
            is_graph = is_rdf or _is_likely_graph_data(file, extension)
        if is_rdf:
            self.rdf_files.append(file)
        else:
            category = self.unsupported if is_graph else self.ignored
            category.append(str(file.relative_path))
            if extension in TABLE_EXTENSIONS:
                self.tables.append(file)


def has_leading_statement(head: bytes, rdf_format: ox.RdfFormat) -> bool:
    """Whether `head` begins with a complete statement in `rdf_format`."""
    parser = ox.parse(head, rdf_format, base_iri="http://base.invalid/", lenient=True)
    quad_count = 0
    try:
        for _ in parser:
            quad_count += 1
    except SyntaxError:  # one quad and then an error may be a list of IRIs, or a query
        return quad_count > 1
    return quad_count > 0


def _is_run_or_store(directory: Path) -> bool:
    with translate_read_errors(str(directory)):
        is_run = (directory / "run.json").exists()
        return is_run or all((directory / name).exists() for name in ("CURRENT", "IDENTITY"))


def _is_likely_graph_data(file: InputFile, extension: str) -> bool:
    if extension in _OTHER_GRAPH_FORMATS | _OTHER_ARCHIVES | _OTHER_COMPRESSIONS:
        return True
    if extension in _TABLES_AND_SCRIPTS:
        return False
    head = file.read_head()
    return bool(
        _XML_OR_OWL_START.match(head)
        or (head.lstrip().startswith((b"{", b"[")) and _JSON_LD_KEY.search(head))
        or has_leading_statement(head, ox.RdfFormat.TRIG)
        or has_leading_statement(head, ox.RdfFormat.N_QUADS)
    )


def _classify_xml(file: InputFile) -> tuple[bool, bool]:
    """Return whether `file` is RDF/XML, and whether it is graph data of any kind."""
    from . import rdf_xml

    try:
        root = rdf_xml.read_root_element(file)
    except SyntaxError:
        return False, _is_likely_graph_data(file, ".xml")
    return rdf_xml.is_rdf(root), bool(rdf_xml.detect_other_graph_format(root))


def _classify_json(file: InputFile) -> tuple[bool, bool]:
    """Return whether `file` is JSON-LD, and whether it is graph data of any kind."""
    if any(map(_JSON_LD_KEY.search, file.iter_blocks())):
        return True, True
    return False, bool(_RDF_JSON_VALUE.match(file.read_head())) or _is_likely_graph_data(file, ".json")
