"""Decide which leaks evidently restate the label, and can be removed without asking the user."""

import polars as pl

from .features import VIEW

MIN_RESTATEMENT_AGREEMENT = 0.95


def mark_restatements(views: pl.DataFrame, observations: pl.DataFrame) -> pl.DataFrame:
    """Add `is_restatement` to `views`: whether the values and the classes correspond one to one.

    A view that marks only one class must also be on nearly all its graphs. Anything else, such as several
    values per class, may be a valid feature.
    """
    by_value = (
        observations.join(views, on=VIEW, how="semi")
        .group_by(*VIEW, "value", "class")
        .agg(pl.col("class_size").first(), count=pl.len(), mass=pl.col("weight").sum())
        .with_columns(total_mass=pl.col("mass").sum().over(VIEW))
        .sort("mass", "value", "class", descending=True)
    )
    codes = by_value.unique([*VIEW, "value"], keep="first", maintain_order=True).unique(
        [*VIEW, "class"], keep="first"
    )
    is_one_to_one = pl.col("mass").sum() >= MIN_RESTATEMENT_AGREEMENT * pl.col("total_mass").first()
    covers_class = pl.col("count").sum() >= MIN_RESTATEMENT_AGREEMENT * pl.col("class_size").sum()
    return codes.group_by(VIEW).agg(is_restatement=is_one_to_one & ((pl.len() > 1) | covers_class))
