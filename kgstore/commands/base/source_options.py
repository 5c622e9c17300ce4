"""The option groups that read a source and select its graphs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import kgstore
from kgstore.errors import UsageError
from kgstore.io.outputs import find_enclosing_store
from kgstore.messages import Option

from .options import Options, argument, collect_pairs, option

SOURCE_HELP = 'An RDF file, a table of triples, a directory, an Oxigraph store, a SPARQL URL, or "demo".'

_read_option = partial(option, panel="Reading the source")
_selection_option = partial(option, panel="Selecting graphs")


@dataclass(kw_only=True)
class ParseOptions(Options):
    """How to parse files: keywords of `kgstore.open` and `kgstore.load`."""

    lenient: bool = _read_option(
        "Repair bad IRIs and skip bad lines, and count them.", default=False, label="Repair or skip bad lines"
    )
    base: str | None = _read_option("The base of relative IRIs in files.", metavar="IRI", label="Base IRI")
    context: Sequence[str] | None = _read_option(
        "A local copy of a JSON-LD context, as IRI=FILE.", kind="pairs", metavar="IRI=FILE", label="Contexts"
    )

    def get_read_keywords(self) -> dict[str, Any]:
        keywords = self.get_non_defaults(ReadOptions if isinstance(self, ReadOptions) else ParseOptions)
        if self.context:
            keywords["context"] = parse_contexts(self.context)
        return keywords


@dataclass(kw_only=True)
class ReadOptions(ParseOptions):
    """How to read a source: keywords of `kgstore.open`."""

    source_graphs: Sequence[str] | None = _read_option(
        "Read only this named graph.", metavar="IRI", label="Only graphs", default_text="all"
    )
    timeout: float | None = _read_option(
        "Time limit for one request to an endpoint.", metavar="SECONDS", default_text="60"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        keywords = self.get_read_keywords()
        sources = self.get_values("source")
        if "timeout" in keywords and not any("://" in source for source in sources):
            raise UsageError(t"{Option('timeout')} has no effect, since no source is an endpoint.")
        parses_files = self.get_values("input") or not all(map(_is_triplestore, sources))
        for name in ("base", "context"):
            if name in keywords and not parses_files:
                raise UsageError(t"{Option(name)} has no effect, since no file is parsed.")


@dataclass(kw_only=True)
class SelectionOptions(Options):
    """Which graphs to take: the fields of `kgstore.Selection`."""

    graphs: str | None = _selection_option(
        "Keep the graphs whose IRI starts with this.", metavar="PREFIX", label="IRI prefix"
    )
    root_class: Sequence[str] | None = _selection_option(
        "One graph for each instance of any of these classes or their subclasses. A label works too.",
        metavar="CLASS",
        label="Class",
    )
    roots: str | None = _selection_option("One graph for each IRI in this table.", kind="input")
    roots_query: str | None = _selection_option(
        "One graph for each IRI that this query selects.", kind="input", metavar="FILE.rq"
    )
    graph_query: str | None = _selection_option(
        "The graphs are this SELECT's rows of ?graph ?s ?p ?o. "
        "Try examples/time-windows.rq or examples/nanopublications.rq.",
        kind="input",
        metavar="FILE.rq",
    )
    depth: str | None = _selection_option("Hops from the root.", metavar="N|all", default_text="2")
    incoming: bool = _selection_option("Also follow edges backwards.", default=False)
    with_schema: bool = _selection_option(
        "Also follow rdf:type into the schema.", default=False, label="Schema"
    )
    plain_hops: bool = _selection_option(
        "Count a hop for a blank node too, and leave annotations behind.", default=False
    )
    exclude: Sequence[str] | None = _selection_option(
        "Drop this predicate, given by name or label.", kind="predicate"
    )
    ontology: Sequence[str] | None = _selection_option(
        "A file with more schema, such as a class hierarchy.", kind="input"
    )
    entity_labels: Literal["iri", "type"] | None = _selection_option(
        "Label individuals by IRI, or only by type.", label="Types only", default_text="iri"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.get_selection()  # reports an invalid selection before a large source is read

    def get_selection_keywords(self) -> dict[str, Any]:
        keywords = self.get_non_defaults(SelectionOptions)
        if self.depth and self.depth.isdecimal():
            keywords["depth"] = int(self.depth)
        return keywords

    def get_selection(self) -> kgstore.Selection:
        return kgstore.Selection.from_options(None, self.get_selection_keywords())


@dataclass(kw_only=True)
class GraphOptions(SelectionOptions, ReadOptions):
    """The graphs of one source. The terminal UI fills these in from its Data tab."""

    source: str = argument("SOURCE", SOURCE_HELP, kind="source")


def parse_contexts(pairs: Sequence[str]) -> dict[str, str]:
    """Return the file of each context IRI. An IRI can contain "=", so the last one is the separator."""
    parsed = [pair.rpartition("=")[::2] for pair in pairs]
    if not all(iri and file for iri, file in parsed):
        raise UsageError(t"Write each value of {Option('context')} as IRI=FILE.")
    return collect_pairs("context", parsed)


def _is_triplestore(source: str) -> bool:
    return "://" in source or find_enclosing_store(Path(source)) is not None
