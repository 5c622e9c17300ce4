"""Lists the texts of each graph, for the techniques that read a graph as a document."""

import numpy as np
import polars as pl

from kgstore.graphs.graphset import GraphSet
from kgstore.schema.label_predicates import STANDARD_RANKS

from .term_texts import get_term_texts, split_local_names


def collect_texts(graphs: GraphSet) -> pl.DataFrame:
    """Return one row per text: its `graph`, `text`, `node` (an index into `graphs.nodes`) and two flags.

    is_title: it is a label of the graph's main subject, the node with the most outgoing triples.
    is_predicate: it is the text of a predicate, which stands in for an object that has no word.
    """
    terms = graphs.terms
    nodes = graphs.nodes
    term_texts = get_term_texts(terms, graphs.labels.get_preferred(terms.text))
    out_degrees = np.bincount(nodes.source, minlength=len(nodes.term))
    max_degrees = np.zeros(len(graphs), np.int64)
    np.maximum.at(max_degrees, nodes.graph, out_degrees)
    is_label_triple = terms.flag_iris(STANDARD_RANKS)[graphs.p] & terms.is_value[graphs.o]
    is_title = np.zeros(len(nodes.term), bool)
    is_title[nodes.target[is_label_triple & (out_degrees[nodes.source] == max_degrees[graphs.graph])]] = True

    # `graphs.labels` is not edited with the graph, so a subject's label there may be that of another version.
    texts = pl.concat([term_texts, split_local_names(terms)])
    text_indices = nodes.term + len(terms) * (out_degrees > 0)
    has_text = texts.str.contains(r"[\p{L}\p{N}]").fill_null(False).to_numpy()[text_indices]
    has_text &= ~graphs.is_anonymous
    is_labelled = np.zeros(len(nodes.term), bool)
    is_labelled[nodes.source[is_label_triple]] = True  # its label is a node too, and is not listed twice

    text_nodes = np.flatnonzero(has_text & ~is_labelled)
    rows = np.flatnonzero(~(has_text | is_labelled)[nodes.target])
    node = np.concatenate([text_nodes, nodes.target[rows]])
    is_predicate = np.arange(len(node)) >= len(text_nodes)
    columns = {
        "graph": nodes.graph[node],
        "text": texts.gather(np.concatenate([text_indices[text_nodes], graphs.p[rows]])),
        "node": node,
        "is_title": is_title[node] & ~is_predicate,
        "is_predicate": is_predicate,
    }
    return pl.DataFrame(columns).drop_nulls("text")
