"""Define the scores of the similarity experiments. docs/scores.md has their formulas.

The module and function name of each `compute` are hashed into a run's identity.
"""

from .base import Rankings, RatedPairs, Score
from .ranks import compute_mean_ranks


def _mrr(rankings: Rankings) -> float:
    return float(rankings.reciprocal_ranks.mean())


def _precision_at_1(rankings: Rankings) -> float:
    return float(rankings.nearest_is_right.mean())


def _auc(pairs: RatedPairs) -> float | None:
    is_similar = pairs.similarity == pairs.similarity.max()
    is_dissimilar = pairs.similarity == pairs.similarity.min()
    if not (is_similar ^ is_dissimilar).all():  # AUC requires exactly two distinct ratings
        return None
    # The Mann-Whitney statistic, from the ranks of the dissimilar pairs.
    similar_count = is_similar.sum()
    dissimilar_count = is_dissimilar.sum()
    rank_sum = compute_mean_ranks(pairs.distances)[is_dissimilar].sum()
    u_statistic = rank_sum - dissimilar_count * (dissimilar_count - 1) / 2
    return float(u_statistic / (similar_count * dissimilar_count))


MRR = Score(
    name="mrr",
    title="Mean reciprocal rank",
    meaning="the mean of 1 over the rank of the nearest right answer",
    compute=_mrr,
    reads=Rankings,
    chance=0,
    chance_is_computed=True,
    perfect=1,
    good=0.75,
    fair=0.6,
)
PRECISION_AT_1 = Score(
    name="precision_at_1",
    title="Precision at 1",
    meaning="the share of queries whose nearest graph is a right answer",
    compute=_precision_at_1,
    reads=Rankings,
    chance=0,
    chance_is_computed=True,
    perfect=1,
    good=0.75,
    fair=0.6,
)
AUC = Score(
    name="auc",
    title="AUC",
    meaning="the chance that a similar pair is nearer than a dissimilar one, a tie counting half",
    compute=_auc,
    reads=RatedPairs,
    chance=0.5,
    perfect=1,
    good=0.85,
)
