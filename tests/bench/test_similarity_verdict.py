"""Tests how the verdict on similarity treats ties and the baseline `tfidf`."""

from random import Random

import pytest
from support import build_graphs

import kgstore
from kgstore.embedders.wl import WeisfeilerLehman

pytestmark = pytest.mark.filterwarnings("ignore::kgstore.KgstoreWarning")


def recommend(graphs, techniques):
    run = kgstore.benchmark(graphs, techniques, experiments="retrieval", jobs=0)
    return kgstore.recommend(run, "similarity")


@pytest.fixture(scope="module")
def typed_graphs():
    """Return graphs of classes whose names are codes, so that they have no text."""
    random = Random(0)
    return build_graphs(
        *(" ".join(f"[] a :C_{code} ." for code in random.sample(range(100, 200), 8)) for _ in range(20))
    )


def test_tfidf_is_recommended_when_it_wins():
    random = Random(0)
    words = ["".join(random.choices("aeioubcdlmnrst", k=7)) for _ in range(60)]
    graphs = build_graphs(*(f'[] :note "{" ".join(random.sample(words, 10))}" .' for _ in range(20)))
    recommendation = recommend(graphs, ["wl", "tfidf"])
    assert recommendation.technique == "tfidf"
    assert "baseline tfidf wins" in str(recommendation)
    assert "--technique tfidf" in recommendation.command


def test_tfidf_is_not_mentioned_as_winner_when_it_loses(typed_graphs):
    recommendation = recommend(typed_graphs, ["tfidf", "wl"])
    assert recommendation.technique == "wl"
    assert "wins" not in str(recommendation)


def test_verdict_names_every_tied_technique(typed_graphs):
    recommendation = recommend(typed_graphs, [kgstore.embedder("wl", seed=seed) for seed in range(6)])
    labels = recommendation.ranking["technique"]
    assert len(labels) == 6
    assert all(label in str(recommendation) for label in labels)


def test_untrained_technique_wins_tie(typed_graphs):
    class Trained(WeisfeilerLehman):
        name = "trained"
        relative_fit_cost = 1000

    recommendation = recommend(typed_graphs, [Trained(), "wl"])
    assert recommendation.technique == "wl"
    assert "trained" in str(recommendation)
