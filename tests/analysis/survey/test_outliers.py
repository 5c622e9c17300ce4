"""Tests that extreme values and missing content are unusual, and that each reason is the true cause."""

import numpy as np
import pytest
from support import EX, create_store

import kgstore

XSD = "http://www.w3.org/2001/XMLSchema#"


@pytest.fixture
def random():
    return np.random.default_rng(0)


def rank_records(descriptions):
    """Return the outlier table of a record for each Turtle predicate-object list, with indices as graphs."""
    turtle = "".join(f":record{index} a :Record; {text} ." for index, text in enumerate(descriptions))
    outliers = kgstore.survey(kgstore.open(create_store(turtle)).split(root_class=f"{EX}Record")).outliers
    return outliers.with_columns(outliers["graph"].str.strip_prefix(f"{EX}record").cast(int))


def find_unusual(descriptions):
    return dict(rank_records(descriptions).filter("unusual").select("graph", "reason").rows())


def format_stops(random, count):
    return "".join(f":stop [ a :Stop; :minutes {random.integers(1, 30)} ]; " for _ in range(count))


@pytest.mark.parametrize(("low", "high", "size"), [(2, 6, 30), (3, 10, 30), (4, 12, 80), (1, 4, 150)])
def test_graph_without_links_is_unusual(random, low, high, size):
    counts = [0, *random.integers(low, high + 1, size - 1)]
    unusual = find_unusual(f"{format_stops(random, count)} :fare {random.random():.3f}" for count in counts)
    assert list(unusual) == [0]
    assert unusual[0].startswith("lacks stop")


@pytest.mark.parametrize("step", [1, 3])
def test_zero_among_poisson_counts_is_not_unusual(random, step):
    counts = np.repeat(np.arange(8), [1, 4, 7, 9, 8, 5, 4, 2]) * step
    assert find_unusual(format_stops(random, count) for count in counts) == {}


def test_empty_record_is_unusual(random):
    records = [
        f":rooms {random.integers(1, 7)}; :town :town{index % 3}; :door 'd{index}'" for index in range(30)
    ]
    unusual = find_unusual(["", *records])
    assert list(unusual) == [0]
    assert all(predicate in unusual[0] for predicate in ("lacks", "rooms", "town", "door"))


def test_missing_optional_property_is_reason_but_not_unusual(random):
    records = [f":rooms {random.integers(1, 7)}; {':floor 2' * (index > 0)}" for index in range(30)]
    _, _, reason, is_unusual = rank_records(records).filter(graph=0).row(0)
    assert reason.startswith("lacks floor")
    assert not is_unusual


@pytest.mark.parametrize("value", [f'"INF"^^<{XSD}double>', f'"NaN"^^<{XSD}double>', '"unknown"', ":none"])
def test_non_number_among_numbers_is_unusual(random, value):
    unusual = find_unusual(f":speed {speed}" for speed in [value, *random.normal(80, 9, 29).round(1)])
    assert list(unusual) == [0]
    assert "29 of 30 graphs have a finite number" in unusual[0]


def test_number_among_dates_is_unusual():
    dates = [f'"2020-03-{day:02}"^^<{XSD}date>' for day in range(1, 25)]
    assert list(find_unusual(f":due {value}" for value in [0, *dates])) == [0]


def test_alphanumeric_code_among_digit_strings_is_not_unusual():
    assert find_unusual(f':house "{code}"' for code in ["7b", *range(1, 30)]) == {}


@pytest.mark.parametrize("size", [6, 9])
def test_extreme_value_in_small_collection_is_unusual(random, size):
    speeds = [7000, *random.normal(80, 9, size - 1).round(1)]
    assert list(find_unusual(f":speed {speed}" for speed in speeds)) == [0]


@pytest.mark.parametrize("deviations", [-8, 8])
@pytest.mark.parametrize("size", [30, 150])
def test_eight_sigma_value_is_unusual(random, size, deviations):
    speeds = [80 + 5 * deviations, *random.normal(80, 5, size - 1).round(2)]
    assert list(find_unusual(f":speed {speed}; :load {random.random():.3f}" for speed in speeds)) == [0]


def test_rare_ordinary_level_is_not_unusual(random):
    fees = [100, 100, *[5, 10, 20] * 6]
    assert find_unusual(f":fee {fee}; :load {random.random():.4f}" for fee in fees) == {}


def test_unusual_combination_of_ordinary_numbers_is_unusual(random):
    records = [
        f":width {width:.1f}; :height {width + random.normal():.1f}" for width in np.linspace(10, 60, 99)
    ]
    assert list(find_unusual([":width 58; :height 12", *records])) == [0]


def test_scattered_tail_is_not_unusual():
    levels = [*np.linspace(0, 6, 80), *np.linspace(-1, -0.8, 40), *np.linspace(-1.9, -1.3, 10)]
    assert find_unusual(f":level {level:.3f}" for level in levels) == {}


def test_value_reason_names_class_of_usual_range(random):
    pipes = [90, *random.normal(20, 1, 29).round(1)]
    unusual = find_unusual(
        f":has [ a :Pipe; :bore {bore} ], [ a :Tank; :bore {random.normal(90, 3):.1f} ]" for bore in pipes
    )
    assert list(unusual) == [0]
    assert unusual[0].endswith("is usual for Pipe")


def test_value_reason_names_category_of_outliers(random):
    trucks = [f":body :truck; :mass {mass}" for mass in (7100, 7400, 7900, 8200)]
    bicycles = [f":body :bicycle; :mass {random.normal(12, 1):.1f}" for _ in range(46)]
    unusual = find_unusual([*trucks, *bicycles])
    assert sorted(unusual) == [0, 1, 2, 3]
    assert all(
        "4 graphs with body truck, whose mass is 7100 to 8200" in reason for reason in unusual.values()
    )
