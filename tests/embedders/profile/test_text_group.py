"""The text group of schema-profile: spelling, labels, balance and the optional encoder."""

import uuid
from types import SimpleNamespace

import numpy as np
import pytest
from support import build_graphs

import kgstore
from kgstore.embedders.profile import embedder as profile_module
from kgstore.embedders.profile.root_depths import compute_root_depths

pytestmark = pytest.mark.filterwarnings("ignore::kgstore.KgstoreWarning")


def build_named_graphs(*names):
    return build_graphs(*(f'[] a :Thing ; :name "{name}" .' for name in names))


def compute_distances(graphs, **parameters):
    return kgstore.embedder("schema-profile", **parameters).fit(graphs).distances(graphs)


def generate_word(rng):
    return "".join(rng.choice(list("abcdefghijklmnopqrstuvwxyz"), 8))


@pytest.mark.parametrize(
    "names",
    [
        ("Besançon", "Besancon", "Besigheim"),
        ("Jennifer", "Gennifer", "Jessica"),
        ("0311 555 0199", "03115550199", "0311 777 0242"),
        ("北京大学图书馆", "北京大学", "上海博物馆"),
        ("ประวัติศาสตร์ไทย", "เรียนประวัติศาสตร์", "ประตูบ้าน"),
    ],
    ids=["accent", "typo", "telephone", "Chinese", "Thai"],
)
def test_spelling_variant_is_nearest(names):
    distances = compute_distances(build_named_graphs(*names, "unrelated"))[0]
    assert distances[1] + 0.05 < distances[2:].min()


def test_random_identifiers_do_not_affect_distance():
    identifiers = [uuid.uuid5(uuid.NAMESPACE_URL, str(number)) for number in range(3)]
    graphs = build_graphs(*(f'[] a :Door ; :id "{value}" ; :in [ a :Wall ] .' for value in identifiers))
    assert compute_distances(graphs) == pytest.approx(0, abs=1e-6)


def test_saved_model_keeps_labels_of_classes(tmp_path):
    instances = "@prefix : <http://example.org/> . :g1 { [] a :C001 } :g2 { [] a :C002 } :g3 { [] a :C003 }"
    labels = {"C001": "kidney stone", "C002": "kidney stones", "C003": "fever"}
    ontology = " ".join(
        f':{name} <http://www.w3.org/2000/01/rdf-schema#label> "{label}" .' for name, label in labels.items()
    )
    (tmp_path / "labelled.trig").write_text(f"{instances} {ontology}")
    (tmp_path / "unlabelled.trig").write_text(instances)
    labelled, unlabelled = (
        kgstore.open(tmp_path / f"{name}.trig").split() for name in ("labelled", "unlabelled")
    )
    model = kgstore.embedder("schema-profile")
    vectors = model.fit_transform(labelled)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.05
    kgstore.save_model(model, tmp_path / "model.npz")
    assert kgstore.load_model(tmp_path / "model.npz").transform(unlabelled) == pytest.approx(
        vectors, abs=1e-6
    )


def test_text_is_boosted_only_if_it_singles_out_neighbours():
    rng = np.random.default_rng(0)
    words = [generate_word(rng) for _ in range(80)]
    unrelated = kgstore.embedder("schema-profile").fit(build_named_graphs(*words))
    variants = build_named_graphs(*words[:40], *(f"{word}s" for word in words[:40]))
    assert unrelated.text_boost_ == 0 < kgstore.embedder("schema-profile").fit(variants).text_boost_


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (":a :p :b . :b :p :c .", [0, 1, 2]),
        (":a :p :c . :b :p :c . :c :p :d .", [1, 1, 0, 1]),
        (":a :p :b . :c :p :d .", [0, 0, 0, 0]),
    ],
    ids=["sole source", "hub", "no root"],
)
def test_compute_root_depths(text, expected):
    assert compute_root_depths(build_graphs(text)).tolist() == expected


def test_default_width_fits_pgvector_index(demo):
    assert kgstore.embedder("schema-profile").fit_transform(demo[:4]).shape[1] <= 2000


@pytest.mark.parametrize("width", [16, 2000])
def test_encoder_brings_synonyms_near(monkeypatch, tmp_path, width):
    meaning_by_word = {"sofa": 0, "couch": 0, "soft": 1, "lake": 19}
    encoder = SimpleNamespace(
        probe=np.ones(20),
        check_probe=lambda expected: None,
        encode=lambda texts: np.eye(20)[[meaning_by_word.get(text, 5) for text in texts]],
    )
    monkeypatch.setattr(profile_module, "load_text_encoder", lambda name: encoder)
    graphs = build_named_graphs(*meaning_by_word)
    model = kgstore.embedder("schema-profile", encoder="fake", width=width)
    vectors = model.fit_transform(graphs)
    assert vectors.shape == (4, width) and (vectors[1:] @ vectors[0]).argmax() == 0
    kgstore.save_model(model, tmp_path / "model.npz")
    assert kgstore.load_model(tmp_path / "model.npz").transform(graphs) == pytest.approx(vectors, abs=1e-6)
