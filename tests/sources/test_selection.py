"""Selection options: several classes, and combinations that must not ignore a value."""

import polars as pl
import pytest
from sources.samples import assert_same_graphs, write_turtle
from support import EX, create_store

import kgstore

KG = """:Fern a owl:Class . :oak a :Tree ; :in :wood . :elm a :Tree . :ivy a :Vine ; :on :oak .
:moss a :Moss . :wood :in :vale ."""
TREES_AND_VINES = (EX + "elm", EX + "ivy", EX + "oak")


@pytest.fixture
def path(tmp_path):
    return write_turtle(tmp_path / "kg.ttl", KG)


def test_single_class_is_stored_as_string():
    assert kgstore.Selection(root_class=["Tree", "Tree"]).root_class == "Tree"


@pytest.mark.parametrize("options", [{"root_class": []}, {"root_class": [1]}, {"graphs": ["a", "b"]}])
def test_invalid_list_names_its_parameter(options):
    with pytest.raises(kgstore.UsageError, match=next(iter(options))):
        kgstore.Selection(**options)


def test_class_without_instances_is_reported(path):
    with pytest.warns(kgstore.KgstoreWarning, match="Fern"):
        assert kgstore.open(path).split(root_class=["Fern", "Vine"]).names == (EX + "ivy",)


def test_several_classes_in_table_of_plain_names():
    frame = pl.DataFrame({"s": ["oak", "ivy", "moss"], "p": ["type"] * 3, "o": ["Tree", "Vine", "Moss"]})
    graphs = kgstore.open(frame).split(root_class=["Tree", "Vine"])
    assert [graphs.short(name) for name in graphs.names] == ["name:ivy", "name:oak"]


def test_several_classes_round_trip_through_toml_and_run(path, tmp_path):
    settings = kgstore.Settings(source=str(path), selection={"class": ["Tree", "Vine"]})
    (tmp_path / "experiment.toml").write_text(settings.to_toml())
    graphs = kgstore.Settings.read(tmp_path / "experiment.toml").load_graphs()
    assert graphs.names == TREES_AND_VINES
    assert "--class Tree --class Vine" in settings.command()
    run = kgstore.benchmark(
        graphs, "wl", experiments="entity", lengths=2, repeats=2, jobs=0, out=tmp_path / "run"
    )
    assert "Tree or Vine" in kgstore.Run(run.folder).manifest["data"]["one_graph"]


def test_saved_model_embeds_several_classes(path, tmp_path):
    model = kgstore.embedder("wl").fit(kgstore.open(path).split(root_class=["Tree", "Vine"]))
    kgstore.save_model(model, tmp_path / "model.npz")
    embedding = kgstore.embed(path, kgstore.load_model(tmp_path / "model.npz"), root_class=["Vine", "Tree"])
    assert tuple(embedding.names) == TREES_AND_VINES


@pytest.mark.parametrize("class_name", ["Tree", "Vine"])
def test_persisted_split_is_stale_after_new_instance_of_any_class(path, tmp_path, class_name):
    store = tmp_path / "store"
    kgstore.load(store, path)
    graphs = kgstore.split_into(store, store, root_class=["Tree", "Vine"])
    kgstore.update(store, "INSERT DATA { :peat a :Moss }")
    assert_same_graphs(kgstore.open(store).split(), graphs)
    kgstore.update(store, f"INSERT DATA {{ :new a :{class_name} }}")
    with pytest.raises(kgstore.KgstoreError, match="replace="):
        kgstore.open(store).split()


def test_explicit_default_depth_is_not_ignored(path, tmp_path):
    kgstore.split_into(path, tmp_path / "shallow", root_class="Tree", depth=1)
    for source in (tmp_path / "shallow", create_store(f":g {{ {KG} }}")):
        with pytest.raises(kgstore.UsageError, match="depth="):
            kgstore.open(source).split(depth=2)
    graphs = kgstore.split_into(path, tmp_path / "default", root_class="Tree", depth=2)
    assert_same_graphs(kgstore.open(tmp_path / "default").split(depth=2), graphs)


def test_split_into_rejects_selection_options_for_graph_set(path, tmp_path):
    graphs = kgstore.open(path).split(root_class="Tree")
    with pytest.raises(kgstore.UsageError, match="exclude="):
        kgstore.split_into(graphs, tmp_path / "store", exclude="in")
    assert not (tmp_path / "store").exists()


@pytest.mark.parametrize(
    ("literal", "expected"),
    [
        ('"2031-12-31T24:00:00Z"^^xsd:dateTime', "2032-01-01T00"),
        ('"2031-05-06T01:00:00+02:00"^^xsd:dateTimeStamp', "2031-05-05T23"),
        ('"2031-05-06 05:15:00+0530"', "2031-05-05T23"),
        ('"2031-05-06+02:00"^^xsd:date', "2031-05-06"),
    ],
)
def test_time_windows_query_accepts_other_time_formats(literal, expected):
    source = kgstore.open(create_store(f":o <http://www.w3.org/ns/sosa/resultTime> {literal} ."))
    assert source.split(graph_query="examples/time-windows.rq").names == ("urn:kgstore:name:" + expected,)
