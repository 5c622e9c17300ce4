"""Detect class labels that occur verbatim in their graphs. This check needs only a few graphs."""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from kgstore.graphs.graphset import GraphSet
from kgstore.io.numbers import is_number_like
from kgstore.rdf.names import expand_iri, is_absolute, split_iri
from kgstore.supervised.copy_detection import find_root_nodes

from .features import VIEW, Role, Scope
from .restatements import MIN_RESTATEMENT_AGREEMENT

MIN_COVERAGE = 0.03  # fraction of the graphs
MIN_MIXED_COVERAGE = 0.1  # the same, for a predicate that also has other values
MIN_TEXT_COVERAGE = 0.25  # the same, for a label inside longer text, where it is often a valid feature
MIN_LOCAL_SHARE = 0.5
MIN_PRECISION = 0.88
MIN_KAPPA = 0.75  # Cohen's kappa: the precision corrected for chance
MIN_DEDICATION = 0.8  # a predicate is dedicated to the label if this fraction of its values are labels
FALSE_POSITIVE_RATE = 0.01  # family-wise, over all predicates
MIN_GRAPHS_FOR_GENERIC_LABELS = 8
_GENERIC_WORDS = ("true", "false", "yes", "no")
_SEPARATORS = r"[\W_]+"


def find_verbatim_views(graphs: GraphSet, labels: Sequence[str], ignored: Collection[str]) -> pl.DataFrame:
    """Return rows of `VIEW` and `is_restatement` for the predicates that state the label of their graph."""
    from scipy.stats import binom

    names, classes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    statements = _collect_statements(graphs, ignored).with_columns(statement_count=pl.len().over(VIEW))
    matches = statements.join(_match_terms(graphs, names.tolist()), on="term")
    is_generic = pl.Series([_is_generic(name) for name in names])
    by_graph = (
        matches.with_columns(
            is_dedicated=pl.col("is_whole").sum().over(VIEW) >= MIN_DEDICATION * pl.col("statement_count"),
            is_specific=(~is_generic.gather(matches["class"])),
            is_correct=matches["class"] == pl.Series(classes).gather(matches["graph"]),
            class_share=pl.Series(sizes / len(labels)).gather(matches["class"]),
        )
        .sort("is_whole", descending=True)
        .unique([*VIEW, "graph", "class"], keep="first")
        .with_columns(class_count=pl.col("class").n_unique().over(VIEW))
        .group_by(*VIEW, "graph")
        .agg(
            pl.col("is_dedicated", "class_count").first(),
            pl.col("is_specific", "is_correct", "is_whole").any(),
            precision=pl.col("is_correct").mean(),
            chance=pl.col("class_share").sum().clip(upper_bound=1),
        )
    )
    views = by_graph.group_by(VIEW).agg(
        pl.col("is_dedicated", "class_count").first(),
        pl.col("is_specific").any(),
        pl.col("precision", "chance", "is_whole").mean(),
        correct_count=pl.col("is_correct").sum().cast(pl.Int64),
        graph_count=pl.len(),
    )
    p_values = binom.sf(views["correct_count"] - 1, views["graph_count"], views["chance"])
    precision = pl.col("precision")
    min_coverage = (
        pl.when("is_dedicated")
        .then(MIN_COVERAGE)
        .when(pl.col("is_whole") > 0.5)
        .then(MIN_MIXED_COVERAGE)
        .otherwise(MIN_TEXT_COVERAGE)
    )
    is_significant = (
        (pl.Series(p_values) < FALSE_POSITIVE_RATE / max(1, views["predicate"].n_unique()))
        & (pl.col("correct_count") >= min_coverage * len(labels))
        & (precision >= MIN_PRECISION)
        & (precision - pl.col("chance") >= MIN_KAPPA * (1 - pl.col("chance")))
        # `:smokes true` on graphs of the class "true" is a feature unless `:smokes false` marks the others.
        & (pl.col("is_specific") | (pl.col("is_dedicated") & (pl.col("class_count") > 1)))
    )
    # A label on every graph needs no statistics, unless a few generic labels could match by chance.
    is_complete = (
        (pl.col("correct_count") == len(labels))
        & (precision == 1)
        & pl.col("is_dedicated")
        & (pl.col("is_specific") | (len(labels) >= MIN_GRAPHS_FOR_GENERIC_LABELS))
    )
    # A valid feature can agree with a generic label, as `:smokes true` does with the class "true".
    is_evident = pl.col("is_specific") | (precision >= MIN_RESTATEMENT_AGREEMENT)
    return views.filter(is_significant | is_complete).select(
        *VIEW, is_restatement=pl.col("is_dedicated") & is_evident
    )


def _is_generic(label: str) -> bool:
    """Return whether `label` is a value that unrelated predicates commonly have."""
    return is_number_like(label) or label.lower() in _GENERIC_WORDS


def _collect_statements(graphs: GraphSet, ignored: Collection[str]) -> pl.DataFrame:
    """Return rows of `VIEW`, `graph` and the `term` that is stated about a root or an unshared node."""
    nodes = graphs.nodes
    is_root = find_root_nodes(graphs)
    is_unshared = (np.bincount(nodes.term)[nodes.term] == 1) | graphs.terms.is_blank[nodes.term]
    is_included = ~graphs.terms.flag_iris(ignored)[graphs.p]
    # A predicate of shared entities does not describe one graph, even if only one graph reaches the entity.
    is_local = is_unshared[nodes.source]
    local_shares = np.bincount(graphs.p, is_local)[graphs.p] / np.bincount(graphs.p)[graphs.p]
    is_about_part = is_local & ~is_root[nodes.source] & (local_shares >= MIN_LOCAL_SHARE)
    parts = []
    for role, scope, mask, terms in (
        (Role.OBJECT, Scope.ROOT, is_included & is_root[nodes.source], graphs.o),
        (Role.SUBJECT, Scope.ROOT, is_included & is_root[nodes.target], graphs.s),
        (Role.OBJECT, Scope.LOCAL, is_included & is_about_part, graphs.o),
    ):
        rows = pl.DataFrame({"graph": graphs.graph[mask], "predicate": graphs.p[mask], "term": terms[mask]})
        parts.append(
            rows.cast(pl.Int64).with_columns(
                role=pl.lit(int(role), pl.Int8), scope=pl.lit(int(scope), pl.Int8)
            )
        )
    return pl.concat(parts)


def _match_terms(graphs: GraphSet, names: list[str]) -> pl.DataFrame:
    """Return rows of a `term`, the `class` that it names, and whether it `is_whole` or a longer string."""
    terms = pl.DataFrame({"ntriples": graphs.terms.text}).with_row_index("term").cast({"term": pl.Int64})
    lexical_form = pl.col("ntriples").str.extract(r'(?s)^"(.*)"[^"]*$')
    iri = pl.col("ntriples").str.extract(r"^<([^<].*)>$")
    local_name = iri.str.extract(r"([^#/:]+)$")
    spellings = pl.concat(
        terms.select("term", text=_normalise(text)) for text in (lexical_form, iri, local_name)
    )
    labels = pl.DataFrame(
        [(index, text) for index, name in enumerate(names) for text in _list_spellings(name, graphs)],
        {"class": pl.Int64, "text": pl.String},
        orient="row",
    )
    whole = spellings.join(labels.with_columns(_normalise(pl.col("text"))), on="text")
    matches = [whole.select("term", "class", is_whole=True).unique()]

    phrases = labels.filter(
        pl.col("text").str.contains(r"\p{L}{3}"), ~pl.Series([_is_generic(text) for text in labels["text"]])
    )
    phrases = phrases.with_columns(_separate_words(pl.col("text")))
    if phrases.height:
        contained = _separate_words(lexical_form).str.extract_many(
            phrases["text"].unique().to_list(), overlapping=True
        )
        partial = terms.select("term", text=contained).explode("text").join(phrases, on="text")
        matches.append(
            partial.join(whole, on="term", how="anti").select("term", "class", is_whole=False).unique()
        )
    return pl.concat(matches)


def _list_spellings(label: str, graphs: GraphSet) -> set[str]:
    iri = expand_iri(label, graphs.prefixes).strip("<>")
    return {label, iri, split_iri(iri)[1]} - {""} if is_absolute(iri) else {label}


def _normalise(text: pl.Expr) -> pl.Expr:
    return text.str.to_lowercase().str.replace_all("_", " ").str.strip_chars()


def _separate_words(text: pl.Expr) -> pl.Expr:
    """Put one space around every word, so that a substring match is a match of whole words."""
    return pl.format(" {} ", text.str.to_lowercase()).str.replace_all(_SEPARATORS, " ")
