"""Predictors of format 2 must still load with the same predictions. Never regenerate the samples."""

from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import kgstore

FORMATS = Path(__file__).parent


@pytest.mark.parametrize("kind", ["classes", "numbers"])
def test_format_2_predictor_gives_saved_predictions(kind):
    model = FORMATS / "3" / f"{kind}.predictor.npz"
    table = kgstore.predict(FORMATS / "2" / "pets.ttl", model, root_class="Pet", jobs=0)
    assert_frame_equal(table, pl.read_csv(FORMATS / "3" / f"{kind}.predictions.csv"), rel_tol=1e-4)
