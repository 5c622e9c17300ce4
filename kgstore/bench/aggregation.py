"""Aggregate trial scores over their repeats into means with 95% confidence intervals."""

from collections.abc import Mapping

import polars as pl

from kgstore._utils.statistics import compute_margin

from .trials import Trial

KEY_COLUMNS = ["technique", "experiment", "length"]


def compute_mean_scores(
    trials: pl.DataFrame, bounds: Mapping[str, tuple[float | None, float | None]]
) -> pl.DataFrame:
    """Return one row for each technique, experiment and length.

    bounds: the columns to average, each with the range that its `_low` and `_high` are clipped to.
    """
    values = pl.col(list(bounds))
    means = trials.group_by(KEY_COLUMNS, maintain_order=True).agg(
        pl.col("main_score").drop_nulls().first(),
        values.mean(),
        values.std().name.suffix("_std"),
        values.count().name.suffix("_count"),
        repeats=(pl.col("status") == "ok").sum(),
        failed=(pl.col("status") == "failed").sum(),
        shortest=pl.col("graphs").min(),
        error=pl.col("error").drop_nulls().first(),
    )
    for name, limits in bounds.items():
        std = means.drop_in_place(f"{name}_std").to_numpy()
        count = means.drop_in_place(f"{name}_count").to_numpy()
        margin = pl.Series(compute_margin(std, count)).fill_nan(None)
        means = means.with_columns(
            (pl.col(name) - margin).clip(*limits).alias(f"{name}_low"),
            (pl.col(name) + margin).clip(*limits).alias(f"{name}_high"),
        )
    return means


def add_bootstrap_intervals(means: pl.DataFrame, trials: list[Trial]) -> pl.DataFrame:
    """Add the bootstrap intervals of the unrepeated `trials`, and the `chance` level of their main score."""
    rows = [
        {"technique": trial.technique, "experiment": trial.experiment}
        | {"chance": trial.chance.get(trial.main_score or "")}
        | {f"{name}_low": low for name, (low, _) in trial.intervals.items()}
        | {f"{name}_high": high for name, (_, high) in trial.intervals.items()}
        for trial in trials
    ]
    means = means.with_columns(chance=pl.lit(None, pl.Float64))
    if not rows:
        return means
    return means.update(pl.DataFrame(rows, infer_schema_length=None), on=["technique", "experiment"])
