"""Behaviour where the optional dependency gensim is not installed."""

import sys
from pathlib import Path

import pytest

import kgstore

GENSIM_TECHNIQUES = {"dgk", "graph2vec", "ge-fsg"}


@pytest.fixture(autouse=True)
def hide_gensim(monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim", None)


def test_default_run_omits_and_reports_gensim_techniques(demo, tmp_path):
    params = {"simgnn": {"steps": 2}, "gmn": {"steps": 2}}
    with pytest.warns(kgstore.KgstoreWarning, match="gensim") as caught:
        run = kgstore.benchmark(demo[:8], experiments="delete", lengths=3, repeats=2, params=params, jobs=0)
    assert sum("gensim" in str(warning.message) for warning in caught) == 1
    assert {"wl", "simgnn", "gmn"} <= run.techniques.keys()
    assert GENSIM_TECHNIQUES.isdisjoint(run.techniques)
    assert {trial.status for trial in run.trials} == {"ok"}
    kgstore.write_report(run, tmp_path / "report.html")
    for text in (str(kgstore.recommend(run)), (tmp_path / "report.html").read_text()):
        assert all(name in text for name in ("gensim", *GENSIM_TECHNIQUES))


def test_explicit_techniques_report_no_omission(demo):
    run = kgstore.benchmark(demo[:8], "wl", experiments="delete", lengths=3, repeats=2, jobs=0)
    assert "gensim" not in str(kgstore.recommend(run))


@pytest.mark.parametrize("name", sorted(GENSIM_TECHNIQUES))
def test_missing_gensim_error_names_installer(name):
    with pytest.raises(kgstore.KgstoreError, match="install_gensim"):
        kgstore.embedder(name)
    with pytest.raises(kgstore.KgstoreError, match="install_gensim"):
        kgstore.load_model(Path(__file__).parents[1] / "formats" / "1" / f"{name}.model.npz")
