"""`similar`: finds nearest neighbours."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import kgstore
from kgstore._utils.defaults import SIMILARITY_TECHNIQUE
from kgstore._utils.formatting import format_count
from kgstore.errors import UsageError
from kgstore.io.output_formats import DISTANCE_FORMATS, NEIGHBOUR_FORMATS
from kgstore.messages import Message, Option
from kgstore.rdf.term_formatter import TermFormatter

from .base import (
    USE,
    Context,
    DisplayOptions,
    GraphOptions,
    LabelledRows,
    ParseOptions,
    ReadOptions,
    Result,
    SelectionOptions,
    TechniqueOptions,
    argument,
    command,
    exact_option,
    option,
    read_whole_source,
    tabulate_frame,
    technique_option,
)

MAX_PRINTED_ROWS = 100


@dataclass(kw_only=True)
class SimilarOptions(DisplayOptions, TechniqueOptions, GraphOptions):
    source: str = argument(
        "SOURCE", "A source of graphs, or a .parquet or .npz file of vectors.", kind="source"
    )
    technique: str | None = technique_option(
        "similarity", default_text=f"{SIMILARITY_TECHNIQUE}; for a vector file, the one that wrote it"
    )
    graph: str | None = option(
        "Only for this graph of SOURCE, by name or label, or for this RDF file.",
        kind="input",
        metavar="IRI|FILE",
        in_form=False,
    )
    top: int = option("Neighbours of each graph.", default=10, minimum=1, label="Neighbours")
    out: str | None = option(
        "The neighbours, as .csv, .parquet or .ttl.", formats=NEIGHBOUR_FORMATS, label="Write to"
    )
    matrix: str | None = option("All distances, as .csv, .parquet or .npz.", formats=DISTANCE_FORMATS)
    exact: bool = exact_option()

    @property
    def is_matrix_only(self) -> bool:
        return bool(self.matrix) and self.graph is None and not self.out

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.is_matrix_only and "top" in self.get_non_defaults():
            raise UsageError(
                t"{Option('top')} has no effect on {Option('matrix')}. Add {Option('out')}, or omit it."
            )


@command(USE, title="All neighbours", order=150)
def run_similar(options: SimilarOptions, context: Context) -> Result:
    """List the nearest graphs of every graph, or the nearest and the farthest of one."""
    collection, embedder = _load_collection(options, context)
    technique = collection.technique if isinstance(collection, kgstore.Embedding) else embedder.name
    if options.is_matrix_only:
        result = Result(notes=[f"The distances of {format_count(len(collection), 'graph')}, by {technique}."])
    elif options.graph is None:
        result = _search_all(collection, embedder, options, context)
    else:
        result = _search_one(collection, embedder, options, context)
    if options.matrix:
        context.progress(f"Writing {options.matrix}", 0, None)
        kgstore.write_distances(collection, options.matrix, embedder)
    return replace(result, document={"technique": technique, **result.document})


def _load_collection(options: SimilarOptions, context: Context) -> tuple[Any, Any]:
    """Load the graphs or the saved vectors, and return them with the matching `technique` argument."""
    from kgstore.embedding.vectors import is_vector_file

    if not is_vector_file(options.source):
        embedder = options.create_embedder()
        return context.load_graphs(options, embedder), embedder
    ignored = [*options.get_non_defaults(SelectionOptions)]
    ignored += [
        name
        for name in options.get_non_defaults(ReadOptions)
        if not (options.graph and name in options.get_non_defaults(ParseOptions))
    ]
    ignored += options.get_non_defaults(DisplayOptions)  # a vector file has no labels
    if options.model is None:
        ignored += [name for name in options.get_non_defaults(TechniqueOptions) if name != "technique"]
    if ignored:
        raise UsageError(
            t"Vectors are searched as they are. Omit {Message(', ').join(map(Option, ignored))}."
        )
    embedding = kgstore.load_vectors(options.source)
    return embedding, options.create_embedder() if options.model else options.technique


def _search_all(collection: Any, embedder: Any, options: SimilarOptions, context: Context) -> Result:
    from kgstore.retrieval.approximate.search import format_recall_warning

    neighbours = kgstore.find_neighbours(
        collection, None, embedder, top=options.top, exact=options.exact, progress=context.progress
    )
    if options.out:
        neighbours.save(options.out)
    terms = _create_formatter(collection, options)
    printed_rows = 0 if options.out else MAX_PRINTED_ROWS
    return Result(
        f"The neighbours of {format_count(len(collection), 'graph')}, by {neighbours.technique}.",
        [tabulate_frame("Neighbours", neighbours.table, terms, printed_rows=printed_rows, is_grouped=True)],
        [] if neighbours.recall is None else [format_recall_warning(neighbours.recall)],
        {"recall": neighbours.recall, "neighbours": LabelledRows(neighbours.table, terms)},
    )


def _search_one(collection: Any, embedder: Any, options: SimilarOptions, context: Context) -> Result:
    query: Any = options.graph
    if not collection.resolver.find_matches(query) and Path(query).is_file():
        parse_options = ParseOptions(**options.get_non_defaults(ParseOptions))
        query = read_whole_source(context.open_source(query, parse_options), kgstore.Selection())
    context.progress("Searching", 0, None)
    neighbours = kgstore.find_neighbours(collection, query, embedder, exact=options.exact)
    if options.out:
        replace(neighbours, table=neighbours.table.head(options.top)).save(options.out)
    ranked = neighbours.table.select(graph="neighbour", distance="distance")
    nearest = ranked.head(options.top)
    farthest = ranked.tail(options.top).reverse()
    is_short = ranked.height <= 2 * options.top
    frames = {"Nearest first": ranked} if is_short else {"Nearest": nearest, "Farthest": farthest}
    terms = _create_formatter(collection, options)
    iri = collection.resolver.resolve(query) if isinstance(query, str) else None
    is_label = iri and not collection.resolver.find_matches(query)
    name = terms.format_term(iri) if iri else options.graph
    return Result(
        f"The neighbours of {name}, by {neighbours.technique}.",
        tables=[tabulate_frame(title, frame, terms) for title, frame in frames.items()],
        document={
            "graph": iri if is_label else options.graph,
            "graph_label": terms.get_label(iri),
            "nearest": LabelledRows(nearest, terms),
            "farthest": LabelledRows(farthest, terms),
        },
    )


def _create_formatter(collection: Any, options: SimilarOptions) -> TermFormatter:
    if isinstance(collection, kgstore.Embedding):
        return TermFormatter(collection.prefixes)
    return TermFormatter.from_graphs(collection, options.language)
