"""RDF 1.2 annotations: triples about a reifier, which `rdf:reifies` links to a triple term."""

import numpy as np
import polars as pl

from kgstore._utils.arrays import Ints
from kgstore.rdf import vocabulary as v
from kgstore.rdf.ntriples import SPO, bracket

from .graphset import GraphSet
from .skolemization import QUOTED_BLANK
from .terms import Terms

REIFIES = v.RDF + "reifies"
AS_TRIPLE_TERM = pl.format("<<( {} {} {} )>>", *SPO)


def find_annotation_rows(terms: Terms, graph: Ints, s: Ints, p: Ints, o: Ints) -> tuple[Ints, Ints]:
    """Return the rows of annotated triples, and the `rdf:reifies` triples that quote them in their graph."""
    reifying = _find_reifying_rows(terms, p, o)
    if not len(reifying):
        return reifying, reifying
    # Skolemization removes blank node labels inside triple terms, so such a node matches any blank node.
    any_blank = len(terms)
    masked = np.where(terms.is_blank, any_blank, np.arange(len(terms)))
    triples = pl.DataFrame({"g": graph, "s": masked[s], "p": masked[p], "o": masked[o]})
    quoted = pl.DataFrame(
        {
            part.name: np.where((part == QUOTED_BLANK).to_numpy(), any_blank, terms.find(part))
            for part in _split_triple_terms(terms.text.gather(o[reifying]))
        }
    ).with_columns(g=graph[reifying], reifying=reifying)
    pairs = triples.with_row_index().join(quoted, on=["g", *SPO])
    return pairs["index"].cast(pl.Int64).to_numpy(), pairs["reifying"].to_numpy()


def link_reifiers(graphs: GraphSet) -> GraphSet:
    """Return `graphs` with each reifier linked to the subject and the object of its triple.

    A triple term is one opaque value: it connects no nodes, and would expose names that must be hidden. Only
    the predicate remains in it.
    """
    reifying = _find_reifying_rows(graphs.terms, graphs.p, graphs.o)
    if not len(reifying):
        return graphs
    triples = graphs.triples().select(*SPO, g=graphs.graph)
    quoted = _split_triple_terms(triples["o"].gather(reifying))
    has_names = (quoted["s"] != QUOTED_BLANK) | (quoted["o"] != QUOTED_BLANK)
    reifying = reifying[has_names.to_numpy()]
    quoted = quoted.filter(has_names)
    reifying_triples = triples[reifying]
    anonymized = quoted.with_columns(s=pl.lit(QUOTED_BLANK), o=pl.lit(QUOTED_BLANK)).select(AS_TRIPLE_TERM)
    table = pl.concat(
        [
            triples.filter(~np.isin(np.arange(triples.height), reifying)),
            reifying_triples.with_columns(o=anonymized.to_series()),
            reifying_triples.with_columns(p=pl.lit(bracket(v.RDF + "subject")), o=quoted["s"]),
            reifying_triples.with_columns(p=pl.lit(bracket(v.RDF + "object")), o=quoted["o"]),
        ]
    )
    return GraphSet.from_table(graphs.names, table["g"].to_numpy(), table, **graphs.context)


def _find_reifying_rows(terms: Terms, p: Ints, o: Ints) -> Ints:
    rows = np.flatnonzero(p == terms.get_ids([REIFIES])[0])
    return rows[terms.text.gather(o[rows]).str.starts_with("<<").to_numpy()]


def _split_triple_terms(triple_terms: pl.Series) -> pl.DataFrame:
    content = triple_terms.str.strip_prefix("<<( ").str.strip_suffix(" )>>")
    return content.str.splitn(" ", 3).struct.rename_fields(SPO).struct.unnest()
