"""Writes a split into a store, with the record of the selection that produced it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import polars as pl

from kgstore._utils.hashing import combine_hashes, hash_each
from kgstore._utils.progress import ProgressCallback
from kgstore.errors import KgstoreError, format_list
from kgstore.graphs.graphset import GraphSet
from kgstore.graphs.selection import TRAVERSAL_OPTIONS
from kgstore.io.files import read_text
from kgstore.messages import Function, Option
from kgstore.rdf import ntriples
from kgstore.rdf import vocabulary as v
from kgstore.rdf.names import Resolver, expand_iri, is_absolute
from kgstore.rdf.ntriples import SPO, bracket
from kgstore.schema.labels import Labels
from kgstore.sources.files.quads import CHUNK_ROWS
from kgstore.sources.oxigraph import staleness
from kgstore.sources.oxigraph.backend import StoreBackend
from kgstore.sources.persisted_labels import PERSISTED_LABEL, create_label_quads
from kgstore.sources.persisted_split import RECORD, SCHEMA, PersistedSplit, SplitRecord, create_schema_quads
from kgstore.sources.schema.label_reader import LabelReader
from kgstore.sources.terms import parse_node

from .transactions import insert_quads, replace_graphs


def create_split_quads(graphs: GraphSet) -> pl.DataFrame:
    """Return the quads that persist `graphs`, except for the record."""
    if len(set(graphs.names)) < len(graphs) or not graphs.sizes.all():
        raise KgstoreError("Cannot persist an empty graph, or two graphs with the same name.")
    for name in graphs.names:
        parse_node(bracket(name))
    return pl.concat([graphs.quads(), create_schema_quads(graphs)])


def create_record(graphs: GraphSet) -> SplitRecord:
    """Describe the selection that produced `graphs`."""
    selection = graphs.selection
    exclude = list(selection.exclude)
    if selection.graph_query:
        return SplitRecord(exclude=exclude, graph_query=selection.graph_query)
    if not selection.has_roots:
        return SplitRecord(exclude=exclude, is_named_graphs=not selection.has_traversal_options)
    return SplitRecord(
        walk={name: getattr(selection, name) for name in TRAVERSAL_OPTIONS},
        exclude=exclude,
        root_classes=[iri for name in selection.root_classes for iri in _find_class_iris(name, graphs)],
        roots_query=selection.roots_query and _read_standalone_query(selection.roots_query, graphs.prefixes),
        graphs=selection.graphs and expand_iri(selection.graphs, graphs.prefixes),
    )


def write_split(
    backend: StoreBackend,
    quads: pl.DataFrame,
    record: SplitRecord,
    labels: Labels,
    may_replace: bool,
    progress: ProgressCallback,
) -> None:
    """Add a split to the store or, with `may_replace`, overwrite its persisted split."""
    named_graphs = set(backend.named_graphs())
    previous_graphs = [*backend.split.members, SCHEMA] if SCHEMA in named_graphs else []
    if conflicts := sorted((named_graphs - set(previous_graphs)) & set(quads["g"].unique())):
        raise KgstoreError(
            f"{backend.location} has other data in the graphs {format_list(conflicts, 3)}. Use a new store."
        )

    schema = quads.filter(pl.col("g") == SCHEMA)
    # A graph that had the only copy of its data remains an original when it is persisted again.
    originals = set(backend.split.members) - set(backend.get_copies()) if previous_graphs else set()
    record = replace(record, graph_digests=list(_compute_graph_digests(quads).values()))
    record = _add_data_dependencies(backend, replace(PersistedSplit.read(schema), record=record), originals)
    label_quads = create_label_quads(_find_missing_labels(backend, labels, quads, record.copies))
    if not previous_graphs:
        tables = pl.concat([quads, label_quads, record.to_quad()]).iter_slices(CHUNK_ROWS)
        insert_quads(backend, tables, quads.height, progress)
    elif have_same_rows(previous_quads := _drop_metadata(backend.quads(previous_graphs)), quads):
        previous_labels = backend.split.schema.filter(pl.col("p") == PERSISTED_LABEL)
        if record != backend.split.record or not have_same_rows(previous_labels, label_quads):
            replace_record(backend, pl.concat([schema, label_quads]), record)
    elif may_replace:
        _check_no_edit_is_lost(backend, previous_quads, quads)
        replace_graphs(backend, previous_graphs, pl.concat([quads, label_quads, record.to_quad()]))
    else:
        raise KgstoreError(
            t"{backend.location} already has a different persisted split, of {len(previous_graphs) - 1:,} "
            t"graphs. Pass {Option('replace', True)} to overwrite it, or use a new store."
        )
    backend.is_split_verified = True


def add_missing_record(backend: StoreBackend) -> None:
    """Add a record to a split that version 0.1.0 persisted, so that staleness can be detected.

    Its selection is unknown. The record assumes the default traversal, and the roots' types as its classes.
    """
    split = backend.split
    if not split.members or split.record:
        return
    members = [parse_node(term) for term in split.members]
    typings = backend.read_patterns((member, parse_node(bracket(v.TYPE)), None, member) for member in members)
    classes = sorted(term[1:-1] for term in typings["o"].unique() if term.startswith("<"))
    has_roots = any(any(backend.store.quads_for_pattern(member, None, None, member)) for member in members)
    digests = list(_compute_graph_digests(backend.quads([*split.members, SCHEMA])).values())
    record = SplitRecord(root_classes=classes, is_named_graphs=not has_roots, graph_digests=digests)
    record = _add_data_dependencies(backend, replace(split, record=record), set())
    backend.store.extend(ntriples.to_quads(record.to_quad()))


def replace_record(backend: StoreBackend, schema: pl.DataFrame, record: SplitRecord) -> None:
    """Overwrite the schema graph with the quads `schema` and a new `record`."""
    replace_graphs(backend, [SCHEMA], pl.concat([_drop_record(schema), record.to_quad()]))


def have_same_rows(first: pl.DataFrame, second: pl.DataFrame) -> bool:
    return first.sort(pl.all()).equals(second.sort(pl.all()))


def _drop_record(quads: pl.DataFrame) -> pl.DataFrame:
    return quads.filter((pl.col("p") != RECORD) | (pl.col("g") != SCHEMA))


def _drop_metadata(quads: pl.DataFrame) -> pl.DataFrame:
    """Drop the record and the labels. Two splits that differ only in those are the same split."""
    return _drop_record(quads).filter((pl.col("p") != PERSISTED_LABEL) | (pl.col("g") != SCHEMA))


def _find_missing_labels(
    backend: StoreBackend, labels: Labels, quads: pl.DataFrame, copies: list[str]
) -> Labels:
    """Return the `labels` that neither the store's other data nor the split's own data states."""
    if not len(labels):
        return labels
    stated = [Labels.from_triples(quads.filter(~pl.col("g").is_in(copies)))]
    if other_data := backend.get_other_data():
        reader = LabelReader(other_data.schema, [backend.schema.imported])
        stated.append(reader.read_labels(labels.table["iri"]))
    table = labels.table
    return Labels.from_rows(table.join(Labels.concat(stated).table, on=table.columns, how="anti"))


def _compute_graph_digests(quads: pl.DataFrame) -> dict[str, str]:
    """Hash each graph together with its name."""
    hashes = combine_hashes(*(hash_each(quads[name]) for name in (*SPO, "g")))
    digests = quads.select("g", hash=hashes).group_by("g").agg(pl.col("hash").bitwise_xor()).sort("g")
    return {graph: f"{digest:016x}" for graph, digest in digests.iter_rows()}


def _check_no_edit_is_lost(backend: StoreBackend, old_quads: pl.DataFrame, new_quads: pl.DataFrame) -> None:
    """Raise if edited graphs would be replaced, and no other graph would then contain their triples."""
    if backend.split.record is None:
        return
    recorded = set(backend.split.record.graph_digests)
    edited = [graph for graph, digest in _compute_graph_digests(old_quads).items() if digest not in recorded]
    lost = old_quads.filter(pl.col("g").is_in(edited), pl.col("s") != SCHEMA)
    lost = lost.join(new_quads, on=SPO, how="anti")
    if lost.height and (other_data := backend.get_other_data()):
        lost = lost.join(other_data.match(subjects=lost["s"].unique().to_list()), on=SPO, how="anti")
    if graphs := sorted(lost["g"].unique()):
        raise KgstoreError(
            t"The graphs {format_list(graphs, 3)} of the persisted split in {backend.location} were "
            t"modified, "
            t"and a new split would delete those changes. Use a new store, or first move or drop the graphs "
            t"with {Function('update')}, for example DROP GRAPH {graphs[0]}."
        )


def _find_class_iris(name: str, graphs: GraphSet) -> list[str]:
    iri = expand_iri(name, graphs.prefixes)
    if is_absolute(iri):
        return [iri]
    classes = {*graphs.hierarchy.classes, *graphs.terms.get_iris(graphs.is_class.nonzero()[0])}
    return Resolver(classes, graphs.prefixes, "class").find_matches(iri)


def _read_standalone_query(path: str, prefixes: Mapping[str, str]) -> str | None:
    if not Path(path).expanduser().is_file():  # a pipe, or a file that was deleted after the split
        return None
    declarations = [f"PREFIX {prefix}: <{iri}>" for prefix, iri in sorted(prefixes.items())]
    return "\n".join([*declarations, read_text(path)])


def _add_data_dependencies(backend: StoreBackend, split: PersistedSplit, originals: set[str]) -> SplitRecord:
    """Return the record of `split` with `copies` and `data_digest` set from the store's other data."""
    other_data = backend.get_other_data()
    record = split.record or SplitRecord()
    described = [] if record.is_named_graphs else staleness.find_described_members(other_data, split)
    copies = [term for term in described if term not in originals]
    return replace(record, copies=copies, data_digest=staleness.compute_data_digest(other_data, split))
