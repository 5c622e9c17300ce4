"""Trains on three weeks of car park readings, and predicts the total count of each hour of the fourth.

Training and predicting run as two commands, so only the saved model passes between them.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import polars as pl
from pages import write_table
from sklearn.metrics import r2_score
from tasks import get_task_path

import kgstore

FOURTH_WEEK = "2014-08-25"
TECHNIQUES = ("schema-profile", "schema-sketch", "wl")


def compute_hourly_totals(source):
    """Return the sum of each hour's readings in the column `label`."""
    readings = kgstore.open(source).split().triples().filter(pl.col("p").str.ends_with("hasSimpleResult>"))
    count = pl.col("o").str.extract(r'"(-?\d+)"').cast(pl.Int64)
    return readings.group_by("graph").agg(label=count.sum()).sort("graph")


def run_command(*arguments):
    command_line = [sys.executable, "-m", "kgstore", *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command_line, check=True, stdout=subprocess.PIPE).stdout)


def main():
    source = get_task_path("parking.nq.gz")
    totals = compute_hourly_totals(source)
    is_later = pl.col("graph").str.extract(r"(\d{4}-\d\d-\d\d)") >= FOURTH_WEEK
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        labels = Path(directory) / "totals.csv"
        model = Path(directory) / "model.npz"
        totals.filter(~is_later).write_csv(labels)
        for technique in TECHNIQUES:
            trained = run_command(
                "evaluate", source, "--labels", labels, "--technique", technique, "--save-model", model
            )
            predicted = pl.DataFrame(run_command("predict", source, "--model", model)["predictions"])
            week = totals.filter(is_later).rename({"label": "actual"}).join(predicted, on="graph")
            covered = week.select(pl.col("actual").is_between("low", "high").mean()).item()
            r2 = r2_score(week["actual"], week["label"])
            rows.append(
                [f"`{technique}`", f"{trained['scores'][0]['r2']:.3f}", f"{r2:.3f}", f"{covered:.0%}"]
            )
    heading = ["technique", "R², cross-validated", "R², fourth week", "totals inside the 95% interval"]
    write_table("regression", heading, rows)


if __name__ == "__main__":
    main()
