"""Test the built-in scores, the quality scale and the aggregation of repeats."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import kgstore
from kgstore.bench import experiments
from kgstore.bench.scores.base import SeriesDistances
from kgstore.bench.scores.registry import BUILT_IN, SCORES, compute_scores, register_score


def compute_series_scores(distances, **fields):
    arrays = {name: np.array(value) for name, value in fields.items()}
    return compute_scores(BUILT_IN, SeriesDistances(np.array(distances, float), **arrays))


def test_increase_and_record_rates_match_known_values():
    scores = compute_series_scores([0, 3, 1, 2, 2 + 1e-12, 4])
    assert (scores["increase_rate"], scores["record_rate"]) == (3 / 5, 2 / 5)
    assert scores["schema_score"] is scores["drift"] is None


def test_schema_score_halves_ties_and_skips_unscored_steps():
    is_scored = [False, True, True, True, True, False]
    scores = compute_series_scores(
        [0, 1, 2, 3, 4, 9], control=[0, 2, 2 + 1e-12, 1, 5, 1], differs_from_control=is_scored
    )
    assert scores["schema_score"] == (1 + 0.5 + 0 + 1) / 4


def test_drift_is_relative_to_median():
    scores = compute_series_scores([0, 5, 1], should_move=False, between_graphs=[2, 4, 100])
    assert {name: value for name, value in scores.items() if value is not None} == {"drift": 0.25}


@given(st.lists(st.integers(0, 6), min_size=2, max_size=20))
def test_spearman_matches_scipy(values):
    expected = stats.spearmanr(values, range(len(values))).statistic if len(set(values)) > 1 else 0
    assert compute_series_scores([0, *values])["spearman"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "value", "quality", "grade"),
    [
        ("increase_rate", 0.7, 0.7, "fair"),
        ("schema_score", 0.25, 0.25, "poor"),
        ("spearman", -0.5, 0.25, "poor"),
        ("spearman", 0.92, 0.96, "good"),
        ("drift", 0.25, 0.8, "fair"),
        ("drift", 3, 0.25, "poor"),
    ],
)
def test_quality_and_grade_match_documented_values(name, value, quality, grade):
    assert (SCORES[name].quality(value), SCORES[name].classify_value(value)) == (
        pytest.approx(quality),
        grade,
    )


@pytest.mark.parametrize("score", BUILT_IN, ids=lambda score: score.name)
def test_quality_is_half_at_chance_and_one_at_perfect(score):
    assert (score.quality(score.chance), score.quality(score.perfect)) == pytest.approx((0.5, 1))


@pytest.mark.parametrize("name", ["drift", "length", "drift_low", "embed_seconds", "My score"])
def test_register_score_rejects_reserved_or_invalid_name(name):
    with pytest.raises(kgstore.UsageError, match=name):
        register_score(replace(SCORES["drift"], name=name))


def test_built_in_main_scores_are_registered():
    assert {experiment.main_score for experiment in experiments.BUILT_IN.values()} <= SCORES.keys()


@pytest.fixture(scope="module")
def run(demo):
    return kgstore.benchmark(demo, ["wl", "random"], lengths=[30], repeats=4, jobs=0)


def test_mean_interval_matches_student_t(run):
    values = run.trial_scores.filter(technique="random", experiment="add")["increase_rate"].to_numpy()
    row = run.scores.filter(technique="random", experiment="add").row(0, named=True)
    expected = stats.t.interval(0.95, 3, values.mean(), stats.sem(values))
    assert (row["increase_rate_low"], row["increase_rate_high"]) == pytest.approx(expected)


def test_wl_detects_names_not_schema_and_random_scores_chance(run):
    wl, chance = (run.scores.filter(technique=name) for name in ("wl", "random"))
    assert wl.filter(experiment="entity")["increase_rate"].item() == 1
    assert wl["schema_score"].drop_nulls().to_list() == [0.5, 0.5]
    assert chance["increase_rate"].mean() == pytest.approx(0.5, abs=0.06)
    assert chance["drift"].mean() == pytest.approx(1, abs=0.2)
