"""Combine the outlier tests into one ranking, with the most specific reason for each graph.

An embedding weighs one triple against all others of its graph, and so can miss a single wrong value, a rare
term or a missing link. Those are therefore tested directly.
"""

import numpy as np
import polars as pl

from kgstore.analysis.collection_statistics import CollectionStatistics
from kgstore.embedders.base import Embedder
from kgstore.retrieval.exact_search import Neighbours

from .isolation import IsolationExplainer, find_distant_graphs, find_novel_graphs, score_isolation
from .missing_terms import find_missing_terms
from .spacing_statistics import UNUSUAL_SCORE
from .structure_outliers import find_missing_links, find_rare_terms
from .triple_formatter import MAX_EXPLAINED_OUTLIERS, TripleFormatter
from .type_outliers import find_type_outliers
from .value_outliers import find_count_outliers, find_value_outliers

# Ordered by priority: the first significant test supplies a graph's reason.
DIRECT_TESTS = (
    find_type_outliers,
    find_value_outliers,
    find_missing_terms,
    find_rare_terms,
    find_missing_links,
    find_count_outliers,
)
# From this score, a direct test gives the reason even where isolation gives the higher score.
MIN_SPECIFIC_SCORE = 1.25


def rank_outliers(
    model: Embedder,
    statistics: CollectionStatistics,
    traits: pl.DataFrame,
    neighbours: Neighbours,
    formatter: TripleFormatter,
) -> pl.DataFrame:
    """Rank all graphs by descending score, as columns `graph` (an index), `score`, `reason`, `unusual`."""
    direct = pl.concat(find_outliers(statistics, formatter) for find_outliers in DIRECT_TESTS)
    novel = find_novel_graphs(traits, len(statistics.graphs), formatter)
    explainer = IsolationExplainer(model, statistics, neighbours, formatter)
    # A rare but ordinary number can isolate a graph, so only the direct tests judge single numbers.
    distant = explainer.exclude_numeric_causes(find_distant_graphs(neighbours, statistics.graphs.sizes))
    score = score_isolation(neighbours, [*distant, *novel["graph"]])
    np.maximum.at(score, direct["graph"].to_numpy(), direct["score"].to_numpy())
    order = np.lexsort((-neighbours.distances.mean(axis=1), -score))

    explained = order[:MAX_EXPLAINED_OUTLIERS].tolist()
    direct = direct.filter(
        pl.col("score") >= np.minimum(score[direct["graph"].to_numpy()], MIN_SPECIFIC_SCORE)
    )
    direct = direct.filter(pl.col("graph").is_in(explained)).drop_nulls("reason")
    direct = direct.sort(pl.col("score").clip(None, UNUSUAL_SCORE), descending=True, maintain_order=True)
    specific = pl.concat([direct, novel.drop_nulls()])
    reasons = dict(specific.unique("graph", keep="first").select("graph", "reason").iter_rows())
    isolated = [graph for graph in explained if graph not in reasons]
    reasons |= explainer.format_reasons(isolated)
    reason = pl.Series([reasons.get(graph) for graph in order.tolist()], dtype=pl.String)
    ranking = pl.DataFrame({"graph": order, "score": score[order], "reason": reason})
    return ranking.with_columns(unusual=pl.col("score") >= UNUSUAL_SCORE)
