"""Tests the baseline `tfidf` against scikit-learn, and the texts that it reads."""

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import cosine_distances
from support import build_graphs, create_store

import kgstore

pytestmark = pytest.mark.filterwarnings("ignore::kgstore.KgstoreWarning")
TEXTS = ["red apple pie", "green apple apple tart", "steel bolt", "red steel applet", "pie"]


def build_text_graphs(texts):
    return build_graphs(*(f'[] :note "{text}" .' for text in texts))


def compute_distances(graphs):
    return kgstore.embedder("tfidf").fit(graphs).distances(graphs)


@pytest.mark.parametrize("sublinear", [True, False])
def test_distances_equal_scikit_learn(sublinear):
    analyze_characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4)).build_analyzer()
    vectorizer = TfidfVectorizer(
        analyzer=lambda text: [*analyze_characters(text), *(f"word:{word}" for word in text.split())],
        sublinear_tf=sublinear,
    )
    expected = cosine_distances(vectorizer.fit_transform(TEXTS))
    graphs = build_text_graphs(TEXTS)
    model = kgstore.embedder("tfidf", sublinear=sublinear)
    assert cosine_distances(model.fit_transform(graphs)) == pytest.approx(expected)
    assert cosine_distances(model.transform(graphs)) == pytest.approx(expected)
    assert model.distances(graphs) == pytest.approx(expected)


def test_class_label_local_name_and_literal_give_equal_text():
    graphs = build_graphs(
        "[] a :C_0001 .",
        "[] a :ShortStature .",
        '[] :note "short stature" .',
        "[] a :C_0002 .",
        schema=':C_0001 rdfs:label "Short stature" . :C_0002 rdfs:label "Cleft lip" .',
    )
    assert compute_distances(graphs)[0] == pytest.approx([0, 0, 0, 1])


def test_predicate_replaces_object_without_words():
    graphs = build_graphs('[] :polarity "-" .', '[] :note "polarity" .', '[] :polarity "dog" .')
    assert compute_distances(graphs)[0] == pytest.approx([0, 0, 1])


def test_title_outweighs_label_of_neighbour():
    graphs = build_graphs(
        '[] rdfs:label "femur" ; :partOf [ rdfs:label "thigh" ] .', '[] :note "femur" .', '[] :note "thigh" .'
    )
    _, to_title, to_neighbour = compute_distances(graphs)[0]
    assert to_title < to_neighbour < 1


def test_distances_include_unseen_ngrams():
    model = kgstore.embedder("tfidf").fit(build_text_graphs(TEXTS))
    distances = model.distances(build_text_graphs(["quokka", "quokkas", "zymurgy"]))
    assert 0 < distances[0, 1] < distances[0, 2] == 1


def test_graphs_without_text_give_zero_vectors():
    graphs = build_graphs("[] :P100 [] .", "[] :P200 [] .")
    assert not kgstore.embedder("tfidf").fit_transform(graphs).toarray().any()


def test_streamed_vectors_equal_in_memory_vectors(tmp_path):
    store = create_store("".join(f':g{index} {{ [] :note "{text}" }}' for index, text in enumerate(TEXTS)))
    kgstore.embed_into(store, tmp_path / "vectors.npz", "tfidf", batch_size=2)
    expected = kgstore.embedder("tfidf").fit_transform(kgstore.open(store).split())
    np.testing.assert_allclose(
        kgstore.load_vectors(tmp_path / "vectors.npz").vectors.toarray(), expected.toarray(), atol=1e-6
    )
