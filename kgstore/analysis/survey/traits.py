"""Extract categorical traits from graphs, for the cluster and outlier tests and for cluster names."""

from enum import IntEnum

import numpy as np
import polars as pl

from kgstore._utils.arrays import Bools, Floats, Ints
from kgstore._utils.hashing import Hashes, combine_hashes, hash_each
from kgstore.analysis.collection_statistics import MIN_SAMPLE_SIZE, CollectionStatistics
from kgstore.embedders.profile.words import WORD_PATTERN
from kgstore.rdf.ntriples import bracket

from .spacing_statistics import find_valleys

QUANTILES = (0.25, 0.5, 0.75)
MAX_DEGREE = 6
# Further instances of a class are not counted, since counts may be overdispersed without clusters.
MAX_REPEATS = 3
# A predicate whose strings are mostly distinct holds free text, and otherwise categories.
MAX_CATEGORY_SHARE = 0.5


class Kind(IntEnum):
    """The type of a trait's token. In a cluster name, the lower value wins a tie."""

    CLASS = 0
    OBJECT = 1
    PREDICATE = 2
    WORD = 3
    RANGE = 4
    COUNT = 5
    SHAPE = 6
    # Repeats the RANGE of a field with significant modes, so that this field alone can support clusters.
    MODE = 7


def extract_traits(statistics: CollectionStatistics, is_renamable: Bools) -> pl.DataFrame:
    """Return a row for each distinct token of each field of each graph.

    A field is one variable, such as the objects of a predicate. Each fact gives one token, so fields are
    independent unless the data are not. The columns are `graph`, `kind`, `field`, `token`, `row` (a triple
    with the trait), `count`, `graph_count`, and details for names: `word`, `parent`, `has_context` and
    `is_class`. A RANGE or COUNT has `low` and `high`, the graph's extreme values in the bin, from the triples
    `row` and `high_row`, and `is_single`, whether no graph has several values in the field.
    """
    tables = [
        *_extract_terms(statistics, is_renamable),
        _extract_shapes(statistics),
        *_extract_ranges(statistics),
        _extract_counts(statistics),
    ]
    traits = pl.concat(tables, how="diagonal_relaxed")
    repeats = pl.when(kind=Kind.CLASS.value).then(pl.len().over("graph", "token").clip(None, MAX_REPEATS))
    traits = traits.with_columns(count=repeats.otherwise(1))
    traits = traits.unique(["graph", "token"], keep="first", maintain_order=True)
    return traits.with_columns(graph_count=pl.len().over("token"))


def _build_table(
    statistics: CollectionStatistics, kind: Kind, rows: Ints, field: Hashes, token: Hashes | Ints
) -> pl.DataFrame:
    field = combine_hashes(field, kind.value)
    columns = {"graph": statistics.graphs.graph[rows], "field": field, "token": combine_hashes(field, token)}
    return pl.DataFrame(columns | {"row": rows}).with_columns(kind=pl.lit(kind.value, pl.Int8))


def _extract_terms(statistics: CollectionStatistics, is_renamable: Bools) -> list[pl.DataFrame]:
    graphs = statistics.graphs
    nodes = statistics.graphs.nodes
    is_local = statistics.is_local
    predicate = graphs.terms.hashes[graphs.p]
    incoming = np.zeros(len(nodes.term), np.uint64)
    np.maximum.at(incoming, nodes.target, predicate)
    incoming[statistics.is_top_level] = 0

    is_string = is_local & (graphs.terms.is_value & ~statistics.is_number)[graphs.o]
    strings = pl.DataFrame({"row": np.arange(len(predicate)), "p": graphs.p, "o": graphs.o}).filter(is_string)
    texts = strings.filter(pl.col("o").n_unique().over("p") > MAX_CATEGORY_SHARE * pl.len().over("p"))
    text = graphs.terms.text.gather(texts["o"]).str.extract(r'^"(.*)"[^"]*$')
    text = text.str.replace_all(r"\\(u[0-9A-F]{4}|.)", " ").str.to_lowercase()
    words = texts.select("row", word=text.str.extract_all(WORD_PATTERN)).explode("word").drop_nulls()
    vocabulary = words["word"].unique()
    word_hashes = words["word"].replace_strict(vocabulary, hash_each(vocabulary), return_dtype=pl.UInt64)
    word_rows = words["row"].to_numpy()

    is_object = is_local & ~graphs.is_typing & ~statistics.is_number[graphs.o] & ~is_renamable[nodes.target]
    is_object[texts["row"].to_numpy()] = False
    objects = np.flatnonzero(is_object)
    classes = np.flatnonzero(is_local & statistics.has_named_class)
    top_level = np.flatnonzero(statistics.is_top_level[nodes.source])
    return [
        _build_object_table(statistics, Kind.CLASS, classes, incoming[nodes.source[classes]]),
        _build_object_table(statistics, Kind.OBJECT, objects, predicate[objects]),
        _build_table(
            statistics, Kind.PREDICATE, top_level, np.zeros(len(top_level), np.uint64), predicate[top_level]
        ),
        _build_table(
            statistics, Kind.WORD, word_rows, predicate[word_rows], word_hashes.to_numpy()
        ).with_columns(words["word"]),
    ]


def _build_object_table(
    statistics: CollectionStatistics, kind: Kind, rows: Ints, field: Hashes
) -> pl.DataFrame:
    """Use the objects of `rows` as tokens. A class or concept of only one graph maps to its `parent`."""
    graphs = statistics.graphs
    terms = statistics.graphs.terms
    is_unique = np.bincount(graphs.nodes.term, minlength=len(terms)) == 1
    unique = np.flatnonzero(is_unique & terms.flag_iris(graphs.hierarchy.ordered_terms))
    parents = {
        term: bracket(parent)
        for term, iri in zip(unique.tolist(), terms.get_iris(unique), strict=True)
        for parent in graphs.hierarchy.parents(iri)[:1]
    }
    tokens = terms.hashes.copy()
    tokens[list(parents)] = hash_each(parents.values())
    parent = pl.Series(graphs.o[rows]).replace_strict(parents, default=None, return_dtype=pl.String)
    return _build_table(statistics, kind, rows, field, tokens[graphs.o[rows]]).with_columns(parent=parent)


def _extract_shapes(statistics: CollectionStatistics) -> pl.DataFrame:
    """Extract the predicates and degrees of each nested node, in a field for its classes."""
    graphs = statistics.graphs
    nodes = statistics.graphs.nodes
    is_link = ~graphs.is_typing & ~graphs.terms.is_value[graphs.o]
    degrees = [
        np.minimum(np.bincount(end[is_link], minlength=len(nodes.term)), MAX_DEGREE)
        for end in (nodes.source, nodes.target)
    ]
    shape = combine_hashes(statistics.predicate_hashes, *degrees)
    rows = np.flatnonzero(statistics.is_local & ~statistics.is_top_level[nodes.source])
    node = nodes.source[rows]
    return _build_table(statistics, Kind.SHAPE, rows, statistics.class_hashes[node], shape[node])


def _extract_ranges(statistics: CollectionStatistics) -> list[pl.DataFrame]:
    """Bin each number by mode, or by quartile in a unimodal field."""
    values = statistics.numeric_values.group_by("row", maintain_order=True).agg(
        pl.first("graph", "value", "predicate"), pl.col("context").bitwise_xor()
    )
    values = values.filter(statistics.is_local[values["row"].to_numpy()])
    # A context distinguishes several values in one graph. For a single value it would hide a dependence.
    is_repeated = pl.len().over("predicate") > 1.5 * pl.col("graph").n_unique().over("predicate")
    is_common = pl.col("graph").n_unique().over("context") >= MIN_SAMPLE_SIZE
    values = values.with_columns(
        field=pl.when(is_repeated & is_common).then("context").otherwise("predicate")
    )
    is_single = pl.len().over("field") == pl.col("graph").n_unique().over("field")
    values = _assign_bins(values, is_count=False).with_columns(
        low=pl.first("value").over("field", "bin", "graph"),
        high=pl.last("value").over("field", "bin", "graph"),
        high_row=pl.last("row").over("field", "bin", "graph"),
        has_context=pl.col("field") != pl.col("predicate"),
        is_single=is_single,
    )
    # Modes are tested again on the distinct values, since a few repeated values are one categorical variable.
    multimodal = values.filter("is_multimodal", "is_single").select("row", "field", "value")
    distinct = _assign_bins(multimodal.select("field", "value").unique(), is_count=False)
    modes = multimodal.join(distinct.filter("is_multimodal"), on=["field", "value"], maintain_order="left")
    details = values.select("low", "high", "high_row", "has_context", "is_single")
    return [
        _build_bin_table(statistics, Kind.RANGE, values).hstack(details),
        _build_bin_table(statistics, Kind.MODE, modes),
    ]


def _extract_counts(statistics: CollectionStatistics) -> pl.DataFrame:
    """Bin each multimodal count by mode. Quartiles would all repeat one variable, the graph size."""
    counts = statistics.term_counts.filter(pl.col("local_count") > 0)
    field = combine_hashes(
        statistics.graphs.terms.hashes[counts["term"].to_numpy()], counts["is_class"].to_numpy()
    )
    counts = counts.with_columns(field=field, value=pl.col("local_count").cast(pl.Float64))
    counts = counts.filter((pl.max("value") - pl.min("value")).over("field") > 1)
    counts = _assign_bins(counts, is_count=True).filter("is_multimodal")
    details = counts.select("is_class", low="value", high="value", is_single=True)
    return _build_bin_table(statistics, Kind.COUNT, counts).hstack(details)


def _build_bin_table(statistics: CollectionStatistics, kind: Kind, table: pl.DataFrame) -> pl.DataFrame:
    columns = (table[name].to_numpy() for name in ("row", "field", "bin"))
    return _build_table(statistics, kind, *columns)


def _assign_bins(table: pl.DataFrame, is_count: bool) -> pl.DataFrame:
    """Sort by `field` and `value`, and add `bin` and `is_multimodal`."""
    table = table.sort("field", "value", maintain_order=True)
    values = table["value"].to_numpy()
    sizes = np.bincount(table["field"].rle_id().to_numpy())
    bins = np.zeros(table.height, np.int64)
    is_multimodal = np.zeros(table.height, bool)
    stops = np.cumsum(sizes)[sizes >= MIN_SAMPLE_SIZE]
    for stop, size in zip(stops, sizes[sizes >= MIN_SAMPLE_SIZE], strict=True):
        rows = slice(stop - size, stop)
        bins[rows], is_multimodal[rows] = _bin_values(values[rows], is_count, len(stops))
    return table.with_columns(bin=bins, is_multimodal=is_multimodal)


def _bin_values(values: Floats, is_count: bool, test_count: int) -> tuple[Ints, bool]:
    steps = np.diff(values)
    if not steps.any():
        return np.zeros(len(values), np.int64), False
    valleys = find_valleys(values, 1 if is_count else steps[steps > 0].min(), test_count)
    if len(valleys):
        return np.searchsorted(valleys, values), True
    mid_ranks = np.searchsorted(values, values) + np.searchsorted(values, values, "right")
    return np.searchsorted(QUANTILES, mid_ranks / (2 * len(values))), False
