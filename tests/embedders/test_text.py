"""Text normalisation, n-gram hashing and the texts of terms."""

from collections import Counter

import polars as pl
import pytest

from kgstore.embedders.features.term_texts import get_term_texts
from kgstore.embedders.features.text import hash_ngrams, split_words
from kgstore.graphs.terms import Terms


def list_words(text):
    return split_words(pl.Series([text]))["word"].to_list()


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Zoe\u0308 Bronte\u0308", "Zoë Brontë"),
        ("Łódź Straße", "lodz STRASSE"),
        ("\uff21\uff22\uff23 ﬁle", "abc file"),
        ("قَلَم", "قلم"),
        ("שָׁלוֹם", "שלום"),
        ("Οδός", "ΟΔΟΣ"),
        ("٢٠٢٤", "2024"),
        ("(030) 1234-5678", "03012345678"),
        ("EC1A 1BB", "ec1a1bb"),
        ("amplifier RX-500/B", "amplifier rx500b"),
        ("door 123e4567-e89b-12d3-a456-426614174000", "door"),
    ],
)
def test_split_words_folds_variants(first, second):
    assert list_words(first) == list_words(second) != []


@pytest.mark.parametrize(("first", "second"), [("कल", "काल"), ("ปา", "ป่า"), ("かき", "かぎ")])
def test_split_words_keeps_obligatory_marks(first, second):
    assert list_words(first) != list_words(second)


def test_hash_ngrams_matches_string_slices():
    words = ["banana", "a", "bandana", "東京都"]
    slices = [
        (index, f" {word} "[start : start + size])
        for index, word in enumerate(words)
        for size in ((1, 2) if index == 3 else (3, 4))
        for start in range(len(word) + 3 - size)
    ]
    slices = [(index, ngram) for index, ngram in slices if ngram != " "]
    index, key = hash_ngrams(pl.Series(words))
    assert Counter(index.tolist()) == Counter(index for index, _ in slices)
    assert sorted(Counter(key.tolist()).values()) == sorted(Counter(ngram for _, ngram in slices).values())


def test_hash_ngrams_accepts_no_words():
    assert len(hash_ngrams(split_words(pl.Series([], dtype=pl.String))["word"])[1]) == 0


def test_term_text_is_lexical_form_label_or_local_name():
    expected = {
        '"a\\nb"@en': "a b",
        "<http://x.org/Q42>": "Douglas Adams",
        "<http://x.org/birthPlace>": "birth Place",
        "<http://x.org/S%C3%A3o_Paulo>": "São Paulo",
        "<http://x.org/1992_Winter_Games>": "1992 Winter Games",
        "<http://x.org/CL_0000540>": None,
        "<http://x.org/7f3a9c21>": None,
    }
    labels = pl.Series([None, "Douglas Adams", *[None] * 5])
    assert get_term_texts(Terms(list(expected)), labels).to_list() == list(expected.values())
