"""Test the verdict on change with preset scores. wl and dgk have no fixed width; size is a baseline."""

from itertools import product

import pytest
from support import build_graphs

import kgstore
from kgstore.bench.experiments import BUILT_IN


@pytest.fixture
def recommend_for(tmp_path):
    def get_recommendation(values, experiment="add", seconds=None):
        """Return the recommendation for `values`: each technique's main scores, with None for a failure."""
        repeats = max(map(len, values.values()))
        main_score = BUILT_IN[experiment].main_score
        settings = kgstore.Settings(
            techniques=list(values), experiments=experiment, lengths=4, repeats=repeats
        )
        run = kgstore.Runner(build_graphs(":a :p :b ."), settings, out=tmp_path).run
        for label, repeat_values in values.items():
            for repeat, value in enumerate(repeat_values):
                scores = {
                    main_score: value,
                    "embed_seconds": (seconds or {}).get(label, 1),
                    "compare_seconds": 0,
                }
                outcome = {"status": "failed"} if value is None else {"scores": scores}
                run.add_trial(kgstore.Trial(label, experiment, 4, repeat, **outcome))
        return kgstore.recommend(run)

    return get_recommendation


def test_significant_lead_outranks_width_and_cost(recommend_for):
    recommendation = recommend_for(
        {"graph2vec": [0.75, 0.9, 0.8], "wl": [0.8, 0.96, 0.85]}, seconds={"wl": 50}
    )
    assert recommendation.technique == "wl"
    assert "Its lead over graph2vec (0.82) is beyond noise." in recommendation.sentences


def test_tie_prefers_fixed_width_then_lower_cost(recommend_for):
    values = {"wl": [1, 0.8, 0.9], "graph2vec": [0.8, 0.9, 0.9], "ge-fsg": [0.8, 0.9, 0.85]}
    recommendation = recommend_for(values, seconds={"wl": 1, "graph2vec": 3, "ge-fsg": 2})
    assert recommendation.technique == "ge-fsg"
    assert "within noise of wl, graph2vec, but is the fastest with a fixed width" in str(recommendation)


def test_unbeaten_baseline_is_reported_but_not_recommended(recommend_for):
    recommendation = recommend_for({"size": [1, 1, 1], "random": [0.5, 0.52, 0.5], "wl": [0.9, 0.9, 0.9]})
    assert recommendation.technique == "wl"
    assert "The baseline size does at least as well." in str(recommendation)


def test_failure_counts_zero_only_on_scored_series(recommend_for):
    recommendation = recommend_for({"wl": [1, None, None], "dgk": [0.6, 0.6, None]})
    assert recommendation.ranking.select("technique", "quality").rows() == [("dgk", 0.6), ("wl", 0.5)]


def test_lower_drift_ranks_first(recommend_for):
    recommendation = recommend_for({"wl": [3, 3], "dgk": [0.25, 0.25]}, "equivalent")
    assert recommendation.ranking.select("technique", "quality").rows() == [("dgk", 0.8), ("wl", 0.25)]


def test_high_schema_score_is_reported(recommend_for):
    recommendation = recommend_for({"wl": [1, 0.95, 1], "dgk": [0.8, 0.8, 0.8]}, "schema")
    assert recommendation.technique == "wl" and "It sees the schema." in recommendation.sentences


def test_low_schema_score_is_reported(recommend_for):
    recommendation = recommend_for({"dgk": [0.8, 0.8, 0.8], "triples": [1, 1, 1]}, "schema")
    assert "It does not clearly see the schema, unlike triples." in recommendation.sentences


def test_single_series_gives_no_verdict(recommend_for):
    recommendation = recommend_for({"wl": [0.9], "graph2vec": [0.8]})
    assert recommendation.technique is None and "use more repeats" in str(recommendation)


def test_chance_level_scores_give_no_verdict(recommend_for):
    recommendation = recommend_for({"wl": [0.4, 0.7, 0.5], "graph2vec": [0.5, 0.5, 0.5]})
    assert recommendation.technique is None and "No technique is clearly above chance" in str(recommendation)


def test_unfinished_run_has_ranking_without_verdict(recommend_for):
    recommendation = recommend_for({"wl": [1, 1, 1], "dgk": [0.6, 0.6]})
    assert recommendation.technique is None and "unfinished: 5 of 6 trials" in str(recommendation)
    assert recommendation.ranking["technique"].to_list() == ["wl", "dgk"]


def test_insignificantly_worse_baseline_is_reported_as_within_noise(recommend_for):
    recommendation = recommend_for({"wl": [1, 0.9, 0.95], "size": [0.7, 1, 0.9]})
    assert "The baseline size does as well, within noise." in recommendation.sentences


def test_consistent_lead_in_one_experiment_is_significant(tmp_path):
    """graph2vec has a fixed width, so it would win a tie."""
    experiments = ["add", "delete", "entity"]
    settings = kgstore.Settings(techniques=["wl", "graph2vec"], experiments=experiments, lengths=4, repeats=2)
    run = kgstore.Runner(build_graphs(":a :p :b ."), settings, out=tmp_path).run
    for label, (experiment, length, repeat) in product(run.techniques, run.plan):
        rate = 0.5 if (label, experiment) == ("graph2vec", "entity") else 1
        run.add_trial(kgstore.Trial(label, experiment, length, repeat, scores={"increase_rate": rate}))
    assert kgstore.recommend(run).technique == "wl"
