"""Split groups of isomorphic graphs by the informative part of their node names.

Two products with one price are isomorphic, but `:hammer` is not `:novel`. Only the part of an IRI that was
minted for its graph is ignored: the graph's name, or the tokens that all renamable IRIs of the graph share.
"""

import numpy as np
import polars as pl
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from kgstore._utils.arrays import Bools, Ints
from kgstore._utils.hashing import hash_each
from kgstore.analysis.collection_statistics import CollectionStatistics
from kgstore.graphs.graphset import ANONYMOUS

from .duplicates import find_first_copies

# A number that only two IRIs share, as in `:customer1 :bought :product1`, may be a coincidence.
MIN_NAMES_SHARING_NUMBER = 3
_TOKEN_PATTERN = r"\p{Lu}?\p{Ll}+|\p{Lu}+|\d+|[^/#_.:-]"
# The last segment that has a letter, and the numeric segments after it: `order7` or `order/7`.
_LOCAL_NAME_PATTERN = r"([^/#]*\p{L}[^/#]*\P{L}*)$"


def find_first_duplicates(statistics: CollectionStatistics, is_renamable: Bools, first_copy: Ints) -> Ints:
    """Return, per graph, the first graph (possibly itself) that is equal up to uninformative names.

    first_copy: the result of `find_first_copies` for `is_renamable`, whose groups are refined.
    """
    graphs = statistics.graphs
    nodes = graphs.nodes
    has_copy = np.bincount(first_copy)[first_copy] > 1
    # An exact copy under another graph name has the root of its original.
    is_root = statistics.is_top_level & graphs.terms.flag_iris(graphs.names)[nodes.term]
    is_iri = is_renamable & ~graphs.terms.is_blank[nodes.term] & has_copy[nodes.graph]
    if not (is_iri & ~is_root).any():
        return first_copy

    exact_labels = np.where(is_iri & ~is_root, graphs.terms.hashes[nodes.term], np.uint64(ANONYMOUS))
    remainders = _remove_minted_tokens(statistics, is_iri, is_root)
    remainder_labels = exact_labels.copy()
    remainder_labels[remainders["node"].to_numpy()] = hash_each(remainders["remainder"])
    matches = [find_first_copies(graphs, is_renamable, labels) for labels in (exact_labels, remainder_labels)]
    edges = (np.tile(np.arange(len(graphs)), len(matches)), np.concatenate(matches))
    adjacency = coo_array((np.ones(len(edges[0])), edges), shape=(len(graphs), len(graphs)))
    component = connected_components(adjacency, directed=False)[1]
    return np.unique(component, return_index=True)[1][component]


def _remove_minted_tokens(statistics: CollectionStatistics, is_iri: Bools, is_root: Bools) -> pl.DataFrame:
    """Return `node` and `remainder` for the non-root nodes of `is_iri` whose names follow a pattern."""
    graphs = statistics.graphs
    node = np.flatnonzero(is_iri)
    graph = graphs.nodes.graph[node]
    names = pl.DataFrame(
        {
            "node": node,
            "graph": graph,
            "is_root": is_root[node],
            "name": graphs.terms.text.gather(graphs.nodes.term[node]).str.strip_chars("<>"),
            "graph_name": pl.Series(graphs.names, dtype=pl.String).gather(graph),
        }
    )
    token = pl.col("token")
    local_tokens = pl.col("graph_name").str.extract(_LOCAL_NAME_PATTERN).str.extract_all(_TOKEN_PATTERN)
    names = names.with_columns(
        token=pl.col("name").str.extract_all(_TOKEN_PATTERN), name_count=pl.len().over("graph")
    ).with_columns(is_derived=(local_tokens.list.set_difference(token).list.len() == 0).fill_null(False))

    tokens = names.select("node", "graph", "is_derived", "name_count", "token").explode("token")
    tokens = tokens.with_columns(occurrence=pl.int_range(pl.len()).over("node", "token"))
    graph_tokens = names.unique("graph").select(
        "graph", token=pl.col("graph_name").str.extract_all(_TOKEN_PATTERN)
    )
    graph_tokens = graph_tokens.explode("token").group_by("graph", "token").len("graph_name_count")
    tokens = tokens.join(graph_tokens, on=["graph", "token"], how="left", maintain_order="left")
    is_in_graph_name = pl.col("occurrence") < pl.col("graph_name_count").fill_null(0)
    is_shared = (pl.len().over("graph", "token", "occurrence") == pl.col("name_count")) & (
        ~token.str.contains(r"^\d") | (pl.col("name_count") >= MIN_NAMES_SHARING_NUMBER)
    )
    tokens = tokens.with_columns(is_minted=(pl.col("is_derived") & is_in_graph_name) | is_shared)
    remainders = tokens.group_by("node").agg(remainder=token.filter(~pl.col("is_minted")).str.join(" "))

    names = names.join(remainders, on="node").filter(~pl.col("is_root"))
    # A name with no remainder, such as `:aspirin` beside `:aspirin-tablet`, is the subject of its graph.
    # It is content unless it is a serial identifier, from which the other names are derived.
    is_serial = pl.col("name").str.contains(r"\d[^/#]*$")
    has_pattern = (pl.col("remainder") != "") | is_serial
    has_pattern &= (pl.col("name_count") > 1) | pl.col("is_derived")
    return names.filter(has_pattern.all().over("graph")).select("node", "remainder")
