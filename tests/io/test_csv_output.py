import csv

import polars as pl

from kgstore.io.csv_output import write_csv

PLAIN = ["-1", "+1", "-0.5", "-1,5", "-2e-3", "-5%", "-", "+", "a-1"]
FORMULAS = ["=1", "-1+1", "-A1", "-e1", "+SUM(1)", "@A1", "\t=1", "-1\n=1"]


def test_write_csv_escapes_formulas_but_not_numbers(tmp_path):
    table = pl.DataFrame({"-1": PLAIN + FORMULAS, "=A1": "x", "count": -1})
    write_csv(table, tmp_path / "table.csv")
    with (tmp_path / "table.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["-1", "'=A1", "count"]
    assert [row[0] for row in rows] == PLAIN + ["'" + formula for formula in FORMULAS]
