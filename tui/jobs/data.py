"""Jobs of the Data tab: open a source, browse it and split it."""

import pickle
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from uuid import uuid4

import kgstore
from kgstore.commands.base.display_options import create_source_formatter
from kgstore.graphs.selection import Selection
from kgstore.io.outputs import write_atomically
from kgstore.rdf.names import shorten
from kgstore.rdf.term_formatter import TermFormatter

from ..cells import Table
from .techniques import TechniqueChoice
from .worker import report_progress

if TYPE_CHECKING:
    from kgstore.graphs.graphset import GraphSet
    from kgstore.schema.hierarchy import Hierarchy
    from kgstore.sources.backend import Backend
    from kgstore.sources.source import Source

DEMO = "demo"
DEMO_CLASS = "Recipe"
MAX_ROWS = 20_000
PAGE_SIZE = 200
HISTOGRAM_BINS = 24
BUILT_IN_PREFIXES = ("rdf", "rdfs", "owl", "xsd")


@dataclass(frozen=True)
class SourceAddress:
    """A source, the options of `kgstore.open` and the labels' language. Each instance is a cache key."""

    source: str = field(compare=False, repr=False)  # a URL may hold a password
    options: Mapping[str, Any] = field(default_factory=dict, compare=False)
    language: str | None = field(default=None, compare=False)
    identity: str = field(default_factory=lambda: uuid4().hex)


@dataclass(frozen=True)
class SourceOverview:
    """`location` is the source with a URL's secrets redacted, which is safe to show and save."""

    address: SourceAddress
    location: str
    title: str
    prefixes: dict[str, str] = field(compare=False)
    named_graphs: int


@dataclass(frozen=True)
class Preview:
    """The statistics of a selection. A row of `graphs` is a graph's name with its label, size and index."""

    selection: dict[str, Any]
    graphs: Table
    stats: dict[str, float]
    histogram: list[int]


@dataclass(frozen=True)
class Split:
    """An accepted preview. `file` passes its graphs to the other queues."""

    source: SourceOverview
    preview: Preview
    file: Path


@dataclass(frozen=True)
class GraphInput:
    """The graphs that a job works on. `file` holds them, if they have been split already."""

    source: SourceOverview
    selection: Selection
    file: Path | None = None

    @property
    def without_selection(self) -> GraphInput:
        return GraphInput(self.source, Selection())

    @property
    def files(self) -> list[str]:
        """The source, and the files that its options and the selection name."""
        address = self.source.address
        selection = self.selection
        roots = selection.roots if isinstance(selection.roots, str) else None
        named = [roots, selection.roots_query, selection.graph_query, *selection.ontology]
        return [address.source, *address.options.get("context", {}).values(), *filter(None, named)]

    def apply_choice(self, choice: TechniqueChoice) -> GraphInput:
        """Apply the changes to the selection under which a run recommended `choice`."""
        selection = choice.apply_to(self.selection)
        return replace(self, selection=selection, file=self.file if selection == self.selection else None)

    def create_formatter(self, graphs: GraphSet) -> TermFormatter:
        return TermFormatter.from_graphs(graphs, self.source.address.language)

    def load_graphs(self) -> GraphSet:
        return (
            load_graphs_cached(self.file)
            if self.file
            else _select_graphs(self.source.address, self.selection)
        )


class CatalogItem(NamedTuple):
    """A class or a named graph in the catalog."""

    term: str
    name: str
    instances: int | None = None
    has_children: bool = False


@lru_cache(1)
def open_source_cached(address: SourceAddress) -> Source:
    return kgstore.open(address.source, progress=report_progress, **address.options)


@lru_cache(2)
def get_source_formatter(address: SourceAddress, ontology: tuple[str, ...] = ()) -> TermFormatter:
    source = open_source_cached(address)
    return create_source_formatter(source, source.prefixes, address.language, ontology)


@lru_cache(1)
def load_graphs_cached(file: Path) -> GraphSet:
    """Load `file`, which `save_split` wrote in the app's private directory."""
    return pickle.loads(file.read_bytes())


def read_overview(address: SourceAddress) -> SourceOverview:
    source = open_source_cached(address)
    is_remote = "://" in source.location
    location = source.location if is_remote else address.source
    title = location if is_remote else Path(location).resolve().name
    return SourceOverview(address, location, title, source.prefixes, len(source.graph_names()))


def list_classes(
    address: SourceAddress, parent: str | None, start: int, ontology: tuple[str, ...] = ()
) -> tuple[list[CatalogItem], int]:
    """Return a page of the subclasses of `parent`, largest first, and the number that remain."""
    source = open_source_cached(address)
    class_counts = _count_classes(address)
    full_hierarchy = _load_hierarchy(address, ontology)
    hierarchy = full_hierarchy.without_broader
    if parent is None:
        known = {hierarchy.canonical(iri) for iri in (*hierarchy.classes, *class_counts)}
        classes = [iri for iri in known if not hierarchy.parents(iri)]
    else:
        classes = hierarchy.children(parent)
    totals = _get_backend(address).schema.count_instances_by_class(classes, full_hierarchy)
    built_in = tuple(source.prefixes[prefix] for prefix in BUILT_IN_PREFIXES)
    ordered = sorted(classes, key=lambda iri: (iri.startswith(built_in), -totals[iri], iri))
    iris = ordered[start : start + PAGE_SIZE]
    terms = get_source_formatter(address, ontology)
    terms.load_labels(iris)
    page = [CatalogItem(iri, terms(iri), totals[iri], bool(hierarchy.children(iri))) for iri in iris]
    return page, len(ordered) - start - len(page)


def count_classes(address: SourceAddress, ontology: tuple[str, ...] = ()) -> Table:
    """Return each class that has instances, with its label and their number, largest first."""
    hierarchy = _load_hierarchy(address, ontology)
    classes = hierarchy.without_broader.find_closure(_count_classes(address))
    totals = _get_backend(address).schema.count_instances_by_class(sorted(classes), hierarchy)
    rows = sorted(totals.items(), key=lambda row: (-row[1], row[0]))
    return Table(["class", "graphs"], get_source_formatter(address, ontology).format_rows(rows))


def list_named_graphs(address: SourceAddress, start: int) -> tuple[list[CatalogItem], int]:
    source = open_source_cached(address)
    names = source.graph_names()[start:]
    terms = get_source_formatter(address)
    terms.load_labels(names[:PAGE_SIZE])
    page = [
        CatalogItem(name if name.startswith("_:") else f"<{name}>", terms(name)) for name in names[:PAGE_SIZE]
    ]
    return page, len(names) - len(page)


def count_predicates(address: SourceAddress) -> list[tuple[Any, ...]]:
    """Return each predicate's short name with its label, and its triple count, most frequent first."""
    source = open_source_cached(address)
    counts = sorted(source.predicate_counts().items(), key=lambda entry: -entry[1])
    return get_source_formatter(address).format_rows(counts)


def resolve_predicates(address: SourceAddress, input_text: Iterable[str]) -> list[str]:
    from kgstore.sources.name_resolution import resolve_predicate

    source = open_source_cached(address)
    return [shorten(resolve_predicate(_get_backend(address), name), source.prefixes) for name in input_text]


def create_preview(address: SourceAddress, selection: dict[str, Any]) -> Preview:
    import numpy as np

    graphs = _select_graphs(address, Selection(**selection))
    terms = TermFormatter.from_graphs(graphs, address.language)
    rows = terms.format_rows(zip(graphs.names, graphs.sizes.tolist(), range(len(graphs)), strict=True))
    histogram = np.histogram(graphs.sizes, HISTOGRAM_BINS)[0].tolist()
    return Preview(selection, Table(["graph", "triples"], rows), graphs.stats(), histogram)


def save_split(address: SourceAddress, selection: dict[str, Any], file: Path) -> None:
    """Write the selected graphs to `file`, for the other queues."""
    with write_atomically(file) as partial:
        partial.write_bytes(pickle.dumps(_select_graphs(address, Selection(**selection))))


def read_triples(address: SourceAddress, selection: dict[str, Any], index: int) -> tuple[Table, int]:
    """Return the first triples of the graph at `index`, its root's on top, and its triple count."""
    graph = _select_graphs(address, Selection(**selection))[index]
    triples = graph.triples().drop("graph")
    triples = triples.sort(triples["s"] != f"<{graph.names[0]}>", maintain_order=True)
    return _tabulate_triples(triples, TermFormatter.from_graphs(graph, address.language))


def read_named_graph(address: SourceAddress, term: str) -> tuple[Table, int]:
    source = open_source_cached(address)
    return _tabulate_triples(
        source.quads([term]).select("s", "p", "o").sort("s", "p", "o"), get_source_formatter(address)
    )


def _tabulate_triples(triples: Any, terms: TermFormatter) -> tuple[Table, int]:
    rows = terms.format_rows(triples.head(MAX_ROWS).iter_rows())
    return Table(["subject", "predicate", "object"], rows), triples.height


@lru_cache(1)
def _count_classes(address: SourceAddress) -> dict[str, int]:
    return open_source_cached(address).class_counts()


@lru_cache(1)
def _load_hierarchy(address: SourceAddress, ontology: tuple[str, ...]) -> Hierarchy:
    backend = _get_backend(address)
    return backend.schema.get_hierarchy_with(backend.read_ontologies(ontology))


def _get_backend(address: SourceAddress) -> Backend:
    from kgstore.sources.source import get_backend

    return get_backend(open_source_cached(address))


def _select_graphs(address: SourceAddress, selection: Selection) -> GraphSet:
    query_version = None
    if selection.graph_query:
        with suppress(OSError):  # a shipped example, or a mistake that splitting reports
            query_version = Path(selection.graph_query).expanduser().stat().st_mtime_ns
    return _split(address, selection, query_version)


@lru_cache(2)
def _split(address: SourceAddress, selection: Selection, query_version: int | None) -> GraphSet:
    return open_source_cached(address).split(selection)
