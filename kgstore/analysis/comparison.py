"""`compare`: compute and explain the distance between two graphs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from kgstore._utils.defaults import CHANGE_TECHNIQUE
from kgstore._utils.formatting import format_number
from kgstore.embedders.base import Embedder
from kgstore.embedding.inputs import as_single_graph, resolve_embedder
from kgstore.errors import UsageError
from kgstore.graphs.difference import compute_difference
from kgstore.graphs.graphset import GraphSet
from kgstore.messages import Option
from kgstore.rdf.names import shorten
from kgstore.rdf.term_formatter import TermFormatter

from .explanations import Explanation


@dataclass(frozen=True)
class Comparison:
    """The result of `compare`: the distance, its explanation and the triple-level difference.

    features: the distinguishing features. Each row is a group of features: its name `feature`, its norm in
        the `first` and `second` graph, its `share` of the squared difference, the part of that which is
        `from_hierarchy`, and an `example` triple. None if the technique cannot explain its distances.
    shared: the same for the common features, with each group's share of their dot product. An example
        names the common ancestor where that is what they share.
    same: whether the graphs are the same up to the names of blank nodes.
    removed, added: the triples that only the first and only the second has, in columns `s`, `p` and `o`.
    unchanged: the number of triples in both.
    """

    first: str
    second: str
    technique: str
    distance: float
    features: pl.DataFrame | None
    shared: pl.DataFrame | None
    same: bool
    removed: pl.DataFrame
    added: pl.DataFrame
    unchanged: int
    prefixes: Mapping[str, str] = field(repr=False)

    def short(self, term: str) -> str:
        """Abbreviate a `term` of `removed` or `added` with a prefix."""
        return shorten(term, self.prefixes)

    def _repr_html_(self) -> str:
        table = "" if self.features is None else self.features._repr_html_()
        return f"<p>Distance: {format_number(self.distance, digits=4)}</p>{table}"


def compare(
    first: Any,
    second: Any,
    technique: str | Embedder = CHANGE_TECHNIQUE,
    *,
    top: int = 10,
    language: str | None = None,
    **parameters: Any,
) -> Comparison:
    """Compute the distance between two graphs, the features that explain it, and the differing triples.

    first, second: one graph each, such as `graphs[0]`, `graphs[IRI]` or an rdflib graph.
    technique: a name, or an embedder. One that is not yet fitted is fitted on the two graphs. To compare
        two graphs as members of a collection, pass `kgstore.embedder("schema-profile").fit(graphs)`.
    top: the maximum number of feature groups. Small groups are merged until 80% of the difference is covered.
    language: the preferred language of the labels in `feature` and `example`, such as "fr".
    parameters: the technique's parameters.
    """
    if top < 1:
        raise UsageError(t"{Option('top')} must be an integer >= 1; got {top}.")
    first = as_single_graph(first)
    second = as_single_graph(second)
    pair = GraphSet.concat([first, second])
    terms = TermFormatter.from_graphs(pair, language)
    model = resolve_embedder(technique, parameters)
    if model.is_fitted:  # validates the schema and selection of each graph separately
        distance = float(model.distances(first, second)[0, 0])
    else:
        distance = float(model.fit(pair).distances(pair)[0, 1])
    features = model.features(pair)
    triples = compute_difference(pair)
    explanation = None
    if features and features.origins:
        explanation = Explanation(pair, triples.is_changed, features, model.metric, terms)
    return Comparison(
        first=pair.names[0],
        second=pair.names[1],
        technique=model.name,
        distance=distance,
        features=explanation.summarise_differences(top) if explanation else None,
        shared=explanation.summarise_shared(top) if explanation else None,
        same=triples.is_empty,
        removed=triples.removed,
        added=triples.added,
        unchanged=triples.unchanged,
        prefixes=pair.prefixes,
    )
