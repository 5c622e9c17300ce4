import pandas as pd
import polars as pl
import pytest

import kgstore
from kgstore.supervised.label_groups import compute_group_indices, drop_group_column
from kgstore.supervised.label_reading import pair_with_labels

NAMES = [f"urn:g{index}" for index in range(6)]
LABELS = ["x", "y"] * 3
GROUPS = ["a", "a", "b", "b", "c", "c"]


@pytest.fixture(scope="module")
def graphs():
    return kgstore.open(pl.DataFrame({"g": NAMES, "s": NAMES, "p": "urn:p", "o": "urn:o"})).split()


def write_table(directory, **columns):
    pl.DataFrame({"graph": NAMES, **columns}).write_csv(directory / "labels.csv")
    return directory / "labels.csv"


@pytest.mark.parametrize("name", ["group", "Groups", "group_id", "Group ID", "groupId", "grp", "cv_group"])
def test_group_column_names(graphs, tmp_path, name):
    path = write_table(tmp_path, label=LABELS, **{name: GROUPS})
    for labels in (path, pl.read_csv(path), pd.read_csv(path)):
        assert pair_with_labels(graphs, drop_group_column(labels))[1] == LABELS
        assert compute_group_indices(graphs, graphs, labels, None).tolist() == [0, 0, 1, 1, 2, 2]
    assert compute_group_indices(graphs, graphs, LABELS, path).tolist() == [0, 0, 1, 1, 2, 2]


def test_unknown_group_column_is_reported(graphs, tmp_path):
    with pytest.warns(kgstore.KgstoreWarning, match="age_group"):
        assert (
            compute_group_indices(graphs, graphs, write_table(tmp_path, label=LABELS, age_group=GROUPS), None)
            is None
        )


def test_several_group_columns_are_rejected(graphs, tmp_path):
    with pytest.raises(kgstore.KgstoreError, match="group_id, grp"):
        compute_group_indices(
            graphs, graphs, write_table(tmp_path, label=LABELS, group_id=GROUPS, grp=NAMES), None
        )


def test_missing_labels_are_skipped_with_warning(graphs, tmp_path):
    values = [None, "y", "x", None, "x", "y"]
    path = write_table(tmp_path, label=values)
    for labels in (path, pd.read_csv(path), values, dict(zip(NAMES, values, strict=True))):
        with pytest.warns(kgstore.KgstoreWarning, match=r"\b2\b.*\b6\b"):
            labelled, texts = pair_with_labels(graphs, labels)
        assert dict(zip(labelled.names, texts, strict=True)) == {
            "urn:g1": "y",
            "urn:g2": "x",
            "urn:g4": "x",
            "urn:g5": "y",
        }


def test_empty_label_column_is_rejected(graphs, tmp_path):
    with pytest.raises(kgstore.KgstoreError, match=r"labels\.csv.*\blabel\b"):
        pair_with_labels(graphs, write_table(tmp_path, label=[None] * 6, other=LABELS))
