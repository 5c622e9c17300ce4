"""Test the validation and serialization of benchmark settings."""

import pytest

import kgstore
from kgstore import Settings


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        ("repeets = 3", "repeets.*repeats"),
        ("[selection]\nclas = 'X'", "clas.*class"),
        ("[selection]\nseed = 1", r"seed.*above \[selection\]"),
        ("depth = 1", r"depth.*under \[selection\]"),
        ("experiments = [{ script = 'a.ru', contrl = 'b.ru' }]", "contrl.*control"),
        ("lengths = [1]", "lengths.*2; got 1"),
        ("[selection]\ndepth = 0", "depth.*0"),
        ("[selection]\nclass = 'A'\nroot_class = 'B'", "class and root_class"),
        ("seed = ", "line 1|end of document"),
        ("techniques = ['wll']", "wll.* wl"),
        ("experiments = ['shema']", "shema.*schema"),
        ("experiments = ['absent.ru']", r"absent\.ru"),
        ("techniques = ['wl']\n[params.wl]\nrounds = [1, 'x']", "rounds.*x"),
        ("techniques = ['wl']\n[params.dgk]\nrounds = 1", "params.*dgk"),
    ],
)
def test_invalid_file_is_rejected_before_run_creation(tmp_path, demo, text, pattern):
    (tmp_path / "x.toml").write_text(text)
    with pytest.raises(kgstore.KgstoreError, match=pattern):
        kgstore.Runner(demo, Settings.read(tmp_path / "x.toml"), out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_grid_labels_name_varied_parameters():
    settings = Settings(techniques=["wl", "bag"], params={"wl": {"rounds": [1, 2], "seed": 4}}, infer=True)
    embedders = settings.create_embedders()
    assert list(embedders) == ["wl (rounds=1)", "wl (rounds=2)", "bag"]
    assert embedders["wl (rounds=1)"].get_params() == {"seed": 4, "infer": True, "rounds": 1}


def test_toml_round_trip_resolves_paths_against_file(tmp_path):
    settings = Settings(
        source="kg.ttl",
        selection={"roots": "r.tsv", "depth": "all"},
        experiments=["add", "my.ru"],
        params={"wl": {"rounds": [1, 2]}},
    )
    (tmp_path / "x.toml").write_text("\ufeff" + settings.to_toml(), newline="\r\n")
    assert Settings.read(tmp_path / "x.toml") == settings.resolve_paths(tmp_path)
    assert settings.resolve_paths(tmp_path).selection.roots == str(tmp_path / "r.tsv")


def test_command_reproduces_settings():
    settings = Settings(
        source="my kg.ttl",
        selection={"class": "C", "incoming": True},
        techniques="wl",
        params={"wl": {"infer": [False, True]}},
    )
    assert (
        settings.command()
        == "kgstore benchmark 'my kg.ttl' --class C --incoming --technique wl --param wl.infer=false,true"
    )
