"""Tests `sentence-encoder` and the loader of text models. The first run downloads `MODEL`."""

import json
import shutil
import sys

import numpy as np
import pytest
from support import build_graphs

import kgstore
from kgstore.embedders.features.text_encoder import load_text_encoder
from kgstore.embedders.registry import list_default_techniques

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
pytestmark = [
    pytest.mark.filterwarnings("ignore::kgstore.KgstoreWarning"),
    pytest.mark.xdist_group("contract"),  # shares the loaded model with the contract suite
]
GRAPHS = build_graphs(*(f'[] :note "{text}" .' for text in ("physician", "doctor", "physics")))


@pytest.fixture(scope="module")
def reference_model():
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(MODEL)


@pytest.fixture(scope="module")
def saved_directory(reference_model, tmp_path_factory):
    directory = tmp_path_factory.mktemp("model")
    reference_model.save(str(directory), create_model_card=False)
    return directory


@pytest.fixture
def model_directory(saved_directory, tmp_path):
    """Return a copy of the saved model that a test may edit."""
    return shutil.copytree(saved_directory, tmp_path / "model")


def test_synonym_is_nearer_than_similar_spelling():
    distances = kgstore.embedder("sentence-encoder", model=MODEL).fit(GRAPHS).distances(GRAPHS)
    assert distances[0, 1] < distances[0, 2]


def test_document_lists_title_first_and_then_by_depth(reference_model):
    graphs = build_graphs(
        '[] :cuisine :SouthIndian ; rdfs:label "Masala dosa" ; :uses [ a :C_0001 ] .',
        schema=':C_0001 rdfs:label "rice" .',
    )
    vectors = kgstore.embedder("sentence-encoder", model=MODEL, pooling=0).fit_transform(graphs)
    assert vectors[0] == pytest.approx(reference_model.encode("Masala dosa, South Indian, rice"), abs=1e-5)


def test_pooling_weights_texts_by_idf(reference_model):
    graphs = build_graphs('[] :note "cat", "pet" .', '[] :note "dog", "pet" .')
    vectors = kgstore.embedder("sentence-encoder", model=MODEL, pooling=1).fit_transform(graphs)
    expected = np.array([1 + np.log(3 / 2), 1]) @ reference_model.encode(["cat", "pet"])
    assert vectors[0] == pytest.approx(expected / np.linalg.norm(expected), abs=1e-5)


def test_directory_gives_same_vectors_as_name(saved_directory):
    by_name, by_directory = (
        kgstore.embedder("sentence-encoder", model=model).fit_transform(GRAPHS)
        for model in (MODEL, str(saved_directory))
    )
    assert by_directory == pytest.approx(by_name, abs=1e-6)


def test_saved_embedder_rejects_changed_text_model(model_directory):
    path = model_directory / "1_Pooling" / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"pooling_mode": "cls"}))
    model = kgstore.embedder("sentence-encoder", model=MODEL).fit(GRAPHS)
    with pytest.raises(kgstore.KgstoreError, match="has changed"):
        model.set_params(model=str(model_directory)).transform(GRAPHS)


@pytest.mark.parametrize("module", [".", "2_Dense"])
def test_pickled_weights_are_rejected(tmp_path, module):
    (tmp_path / module).mkdir(exist_ok=True)
    (tmp_path / module / "pytorch_model.bin").touch()
    with pytest.raises(kgstore.KgstoreError, match="safetensors"):
        load_text_encoder(str(tmp_path))


def test_custom_module_code_is_not_run(model_directory, tmp_path):
    marker = tmp_path / "imported"
    (model_directory / "custom.py").write_text(f"open({str(marker)!r}, 'w').close()\nclass Pooling: ...\n")
    modules = json.loads((model_directory / "modules.json").read_text())
    modules[1]["type"] = "custom.Pooling"
    (model_directory / "modules.json").write_text(json.dumps(modules))
    with pytest.raises(kgstore.KgstoreError, match="failed to load"):
        load_text_encoder(str(model_directory))
    assert not marker.exists()


def test_missing_or_empty_directory_raises(tmp_path):
    with pytest.raises(kgstore.UsageError, match="neither a directory"):
        load_text_encoder(str(tmp_path / "missing"))
    with pytest.raises(kgstore.KgstoreError, match="failed to load"):
        load_text_encoder(str(tmp_path))


def test_technique_runs_only_with_named_model():
    assert "tfidf" in list_default_techniques()
    assert "sentence-encoder" not in list_default_techniques()
    with pytest.raises(kgstore.UsageError, match=r"sentence-encoder\.model"):
        kgstore.embedder("sentence-encoder").fit(GRAPHS)
    with pytest.raises(kgstore.UsageError, match=r"sentence-encoder\.model"):
        kgstore.benchmark(GRAPHS, "sentence-encoder", experiments="retrieval", jobs=0)


def test_missing_extra_error_names_package(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(kgstore.KgstoreError, match="pip install sentence-transformers"):
        kgstore.embedder("sentence-encoder", model=MODEL).fit(GRAPHS)
