"""Tests the misspelling of words in damaged copies."""

from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import build_graphs

from kgstore.perturbations.literal_noise import TextRewriter, misspell_word


def is_one_edit_apart(first, second):
    """Return whether the optimal string alignment distance is 1."""
    while first and second and first[0] == second[0]:
        first = first[1:]
        second = second[1:]
    is_transposition = first[:2] == second[:2][::-1] and first[2:] == second[2:]
    is_other_edit = first[1:] in (second, second[1:]) or first == second[1:]
    return first != second and (is_transposition or is_other_edit)


@given(st.text("abcжя漢", min_size=4, max_size=9), st.integers(0, 1000))
def test_misspelling_is_one_edit_in_same_script(word, seed):
    misspelled = misspell_word(word, Random(seed))
    assert is_one_edit_apart(word, misspelled)
    assert set(misspelled) <= set(word)


@pytest.mark.parametrize("word", ["pie", "20240101"])
def test_short_words_and_numbers_are_unchanged(word):
    assert misspell_word(word, Random(0)) == word


@pytest.mark.parametrize("level", [0.2, 0.8])
def test_misspelling_rate_is_half_of_level(level):
    rewriter = TextRewriter(build_graphs(':a :note "orange" .', ':b :note "orange peel" .'))
    words = rewriter.rewrite("orange " * 3000, level, Random(0)).split()
    assert sum(word != "orange" for word in words) / len(words) == pytest.approx(level / 2, abs=0.05)
