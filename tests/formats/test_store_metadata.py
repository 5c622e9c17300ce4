"""A store that version 0.2.0 wrote, with its `kgstore-*.json` files. Never regenerate the sample.

It is the result of `load(store, [plants.ttl, care.ttl, notes])` and of
`split_into(store, store, root_class="plant:Tree", depth=1)`, without RocksDB's LOCK, LOG and OPTIONS files.
"""

import shutil
from pathlib import Path

import pyoxigraph as ox
import pytest

import kgstore
from kgstore.sources.source import get_backend

SAMPLE = Path(__file__).parent / "store-0.2.0"
PLANT = "http://example.org/plants/"
pytestmark = pytest.mark.filterwarnings("ignore::kgstore.KgstoreWarning")


@pytest.fixture
def store(tmp_path):
    return shutil.copytree(SAMPLE / "store", tmp_path / "store")


def read_notes(store):
    return dict(
        kgstore.open(store).query("SELECT ?text ?note { ?note <http://example.org/says> ?text }").rows()
    )


def test_prefixes_file_declares_prefixes_and_survives_load(store, tmp_path):
    (tmp_path / "soil.ttl").write_text("@prefix soil: <urn:soil:> . soil:clay soil:ph 7 .")
    kgstore.load(store, tmp_path / "soil.ttl")
    prefixes = kgstore.open(store).prefixes
    assert (prefixes["plant"], prefixes["soil"]) == (PLANT, "urn:soil:")


def test_verified_file_marks_split_as_current(store):
    source = kgstore.open(store)
    assert get_backend(source).is_split_verified
    graphs = source.split()
    assert (graphs.names, graphs.sizes.tolist()) == ((PLANT + "elm", PLANT + "oak"), [2, 3])
    assert graphs.selection.depth == 1


def test_split_is_valid_without_verified_file(store):
    (store / "kgstore-verified.json").unlink()
    assert kgstore.open(store).split().names == (PLANT + "elm", PLANT + "oak")


def test_verified_file_does_not_hide_write_by_another_tool(store):
    ox.Store(str(store)).update(f"INSERT DATA {{ <{PLANT}ash> a <{PLANT}Tree> }}")
    with pytest.raises(kgstore.KgstoreError, match="replace="):
        kgstore.open(store).split()


def test_bases_file_keeps_relative_iris_when_file_is_loaded_again(store):
    expected = read_notes(store)
    # Without the recorded base, a file outside a directory would get a new one.
    kgstore.load(store, [SAMPLE / "inputs" / "care.ttl", SAMPLE / "inputs" / "notes" / "spring.ttl"])
    assert read_notes(store) == expected
    assert expected['"bud burst"'] == "<https://kgstore.invalid/spring.ttl#note>"
    assert kgstore.open(store).query("SELECT DISTINCT ?s { ?s <http://example.org/says> ?o }").height == 2


def test_bases_file_separates_new_file_with_same_path(store, tmp_path):
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "spring.ttl").write_text('<#note> <http://example.org/says> "late frost" .')
    kgstore.load(store, tmp_path / "other", graph="urn:other")
    assert len(set(read_notes(store).values())) == 3
