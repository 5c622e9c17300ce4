"""Test the report's tables and mean curves on trials with preset scores."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import kgstore
from kgstore.io.outputs import write_text


def get_cells(table, label):
    row = next(row for row in table.rows if row.label == label)
    return {column.name: cell for column, cell in zip(table.columns, row.cells, strict=True)}


def test_score_table_has_student_t_interval_and_baselines_last(create_run, create_trial):
    run = create_run()
    rates = [0.6, 0.7, 0.65]
    for repeat, rate in enumerate(rates):
        run.add_trial(create_trial("wl", repeat, rate))
        run.add_trial(create_trial("size", repeat, 0.5))
    table = kgstore.report_tables(run)["increase-rate"]
    cell = get_cells(table, "wl")["add"]
    assert (cell.low, cell.high) == pytest.approx(stats.t.interval(0.95, 2, 0.65, stats.sem(rates)))
    assert table.to_markdown().splitlines() == [
        "| technique | length | add |",
        "| --- | ---: | ---: |",
        "| wl | 4 | 0.65 (0.53–0.77) |",
        "| size (baseline) | 4 | 0.50 (0.50–0.50) |",
    ]


def test_main_scores_are_qualities_with_failures_as_zero(create_run, create_trial):
    run = create_run(experiments=["add", "equivalent"], repeats=2)
    for repeat, drift in enumerate([1, 3]):
        run.add_trial(create_trial("size", repeat, 0.9))
        run.add_trial(
            create_trial("wl", repeat, None, "equivalent", scores={"drift": drift}, main_score="drift")
        )
        run.add_trial(kgstore.Trial("size", "equivalent", 4, repeat, "failed", "Out of time."))
    run.add_trial(create_trial("wl", 0, 0.8))
    run.add_trial(kgstore.Trial("wl", "add", 4, 1, "failed", "Out of time."))
    table = kgstore.report_tables(run)["main-scores"]
    assert [(row.label, [cell.text + cell.marks for cell in row.cells]) for row in table.rows] == [
        ("wl", ["0.39", "0.40!", "0.38"]),
        ("size", ["0.45", "0.90", "failed"]),
    ]


def test_data_table_has_size_and_intersection_statistics(create_run):
    row = kgstore.report_tables(create_run())["data"].to_frame().row(0)
    assert row[1:] == pytest.approx((2, 3, 2, 4, 1, 1 / 3))


@pytest.mark.parametrize("source", [None, "data.ttl"])
def test_settings_table_has_selection_only_with_source(create_run, source):
    settings = dict(kgstore.report_tables(create_run(source=source))["settings"].to_frame().rows())
    assert (settings["repeats"], settings.get("depth")) == ("3", source and "2")


def test_best_cell_excludes_baselines_and_minimizes_drift(create_run, create_trial):
    run = create_run(params={"wl": {"infer": [False, True]}}, repeats=1)
    for label, value in {"wl (infer=false)": 0.7, "wl (infer=true)": 0.2, "size": 1.0}.items():
        run.add_trial(create_trial(label, 0, value, scores={"drift": value}))
    tables = kgstore.report_tables(run)
    best = {name: [row.label for row in tables[name].rows if row.cells[0].is_best] for name in tables}
    assert best["increase-rate"] == ["wl (infer=false)"]
    assert best["drift"] == ["wl (infer=true)"]
    assert "interval" not in tables["drift"].legend


def test_incomplete_results_have_marks_and_notes(create_run, create_trial):
    run = create_run(techniques=["wl", "bag", "size"], experiments=["add", "entity"])
    run.add_trial(create_trial("wl", 0, 1.0, distances=[0, 1]))
    run.add_trial(create_trial("wl", 1, 1.0, distances=[0, 1, 2], warnings=["Odd."]))
    run.add_trial(kgstore.Trial("bag", "add", 4, 0, "failed", "Out of time."))
    run.add_trial(kgstore.Trial("wl", "entity", 4, 0, "skipped", "No individuals."))
    tables = kgstore.report_tables(run)
    displayed = [(row.cells[0].text, row.cells[0].marks) for row in tables["increase-rate"].rows]
    assert displayed == [("1.00", "†‡"), ("failed", ""), ("not run", "")]
    assert tables["notes"].to_frame().rows() == [
        ("Failed", "Out of time.", "bag on add", 1),
        ("Skipped", "No individuals.", "entity", 1),
        ("Shortened", "The graphs offer too few edits for the length asked.", "add has 2 to 3 of 4", 2),
        ("Warning", "Odd.", "wl on add", 1),
    ]


def test_time_table_uses_full_length_series_and_includes_training(create_run, create_trial):
    run = create_run(experiments=["add", "schema"])
    run.add_trial(create_trial("wl", 0, 1.0, seconds=1.0))
    run.add_trial(create_trial("wl", 1, 1.0, seconds=3.0))
    run.add_trial(create_trial("wl", 2, 1.0, seconds=0.1, distances=[0, 1]))
    run.add_trial(create_trial("wl", 0, 1.0, "schema", seconds=50.0, control=[0, 1, 2, 3]))
    record = {"seconds": 1234.5, "graphs": 7, "held_out": 0.81, "untrained": 0.4, "warnings": []}
    write_text(run.get_path("training", "wl"), json.dumps(record))
    tables = kgstore.report_tables(run)
    times = {name: cell.text for name, cell in get_cells(tables["time"], "wl").items()}
    assert times == {"total": "2.2", "embedding": "2.0", "comparing": "0.20", "training": "1,234"}
    assert get_cells(tables["training"], "wl")["held out"].value == 0.81


def test_pagination_preserves_all_cells(create_run, create_trial):
    run = create_run(experiments=list(kgstore.experiments()), repeats=1)
    for number, name in enumerate(run.experiments):
        run.add_trial(create_trial("wl", 0, number / 10, name))
    pages = kgstore.report_tables(run)["increase-rate"].split_into_pages()
    values = {name: cell.value for page in pages for name, cell in get_cells(page, "wl").items()}
    assert len(pages) == 2
    assert values == {name: number / 10 for number, name in enumerate(run.experiments)}


def test_mean_curve_interpolates_unequal_lengths(create_trial):
    trials = [
        create_trial("wl", 0, 1, distances=[0, 4], control=[0, 8]),
        create_trial("wl", 1, 1, distances=[0, 6, 2]),
        kgstore.Trial("wl", "add", 4, 2, "failed"),
    ]
    curve = kgstore.mean_curve(trials)
    assert np.array([curve.along, curve.low, curve.mean, curve.high]).tolist() == [
        [0, 0.5, 1],
        [0, 2, 2],
        [0, 4, 3],
        [0, 6, 4],
    ]
    assert kgstore.mean_curve(trials, control=True, points=3).mean.tolist() == [0, 4, 8]
    assert kgstore.mean_curve(trials[2:]) is None


@given(st.lists(st.lists(st.floats(0, 1e6), min_size=2, max_size=30), min_size=1, max_size=5))
def test_mean_curve_lies_in_band_and_preserves_endpoints(series):
    curve = kgstore.mean_curve(kgstore.Trial("wl", "add", 30, 0, distances=distances) for distances in series)
    assert (curve.low - 1e-6 <= curve.mean).all() and (curve.mean <= curve.high + 1e-6).all()
    assert curve.mean[[0, -1]] == pytest.approx(
        np.mean([[distances[0], distances[-1]] for distances in series], axis=0)
    )
