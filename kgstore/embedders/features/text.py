"""Normalises text in any script, splits it into words, and hashes their character n-grams."""

import numpy as np
import polars as pl

from kgstore._utils.arrays import Ints, compute_offsets
from kgstore._utils.hashing import Hashes, mix_hash

NGRAM_SIZES = (3, 4)
# One character of these scripts is a morpheme or a syllable, so shorter n-grams are as specific.
SYLLABIC_NGRAM_SIZES = (1, 2)
_SYLLABIC = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}ー"
_WORD_PATTERN = rf"[{_SYLLABIC}]+|[\p{{L}}\p{{M}}\p{{N}}--[{_SYLLABIC}]]+"
# Marks that writers often omit: Latin, Greek and Cyrillic accents, Hebrew and Arabic vowel points, the
# tatweel, and invisible format characters. The marks of Indic scripts and Thai are obligatory, and stay.
_OPTIONAL_MARKS = r"[\x{300}-\x{36f}\x{640}\x{ad}\x{200c}-\x{200f}\x{2060}[\p{Mn}&&[\x{591}-\x{6ed}]]]"
# Letters that Unicode does not decompose, with their usual substitutes.
_LETTER_VARIANTS = {"ß": "ss", "æ": "ae", "œ": "oe", "þ": "th"} | dict(
    zip("øłđðıħςٱىةیک", "olddihσايهيك", strict=True)  # noqa: RUF001
)
_DIGIT_ZEROS = (0x660, 0x6F0, 0x966, 0x9E6, 0xE50)  # Arabic, Persian, Devanagari, Bengali, Thai
_VARIANTS = _LETTER_VARIANTS | {chr(zero + digit): str(digit) for zero in _DIGIT_ZEROS for digit in range(10)}

_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_DIGEST = r"[0-9a-fA-F]{24,}"
# At least five alternations of digits and letters, as in a ULID or a base-62 key.
_RANDOM_KEY = r"[A-Za-z]*(?:[0-9]+[A-Za-z]+){5,}[0-9]*"
RANDOM_IDENTIFIER_PATTERN = rf"(?-u:\b)(?:urn:uuid:)?(?:{_UUID}|{_DIGEST}|{_RANDOM_KEY})(?-u:\b)"
# A whole text of groups that each have a digit or are a short acronym: a telephone number, ISBN or postcode.
_GROUP = r"(?:[A-Za-z]*[0-9][A-Za-z0-9]*|[A-Z]{1,4})"
_GROUPED_IDENTIFIER_PATTERN = rf"^[ (+]*{_GROUP}(?:[ ()./:-]+{_GROUP})+$"


def normalize_text(texts: pl.Series) -> pl.Series:
    """Fold case, Unicode forms, accents and identifier formats, and remove random identifiers."""
    text = pl.col("text")
    folded = text.str.normalize("NFKD").str.replace_all(_OPTIONAL_MARKS, "").str.normalize("NFC")
    is_grouped = text.str.contains(_GROUPED_IDENTIFIER_PATTERN) & text.str.contains("[0-9]")
    ungrouped = pl.when(is_grouped).then(text).str.replace_all("[^A-Za-z0-9]+", "")
    return (
        texts.cast(pl.String)
        .to_frame("text")
        .select(folded.str.replace_all(RANDOM_IDENTIFIER_PATTERN, " "))
        .select(pl.coalesce(ungrouped, text).str.to_lowercase().str.replace_many(_VARIANTS))
        # A separator next to a digit is formatting: DEH-2000 is DEH2000, and 1,000 is 1000.
        .select(text.str.replace_all("([a-z0-9])[-/]([0-9])", "$1$2"))
        .select(text.str.replace_all("([0-9])(?:[-/]([a-z0-9])|[.,]([0-9]))", "$1$2$3"))
        .to_series()
    )


def split_words(texts: pl.Series) -> pl.DataFrame:
    """Return one row per normalised word of `texts`, in order: `index`, an index into `texts`, and `word`.

    In a script without spaces, such as Thai or Chinese, a word is a whole run of letters.
    """
    words = normalize_text(texts).str.extract_all(_WORD_PATTERN).to_frame("word").with_row_index()
    return words.explode("word").drop_nulls()


def hash_ngrams(words: pl.Series) -> tuple[Ints, Hashes]:
    """Return one entry per character n-gram of `words`: an index into `words`, and the n-gram's hash.

    Each word is padded with a space on both sides, so that its first and last n-grams are distinct.
    """
    lengths = words.str.len_chars().to_numpy().astype(np.int64) + 2
    padded = (" " + words + " ").str.join("").item()
    code_points = np.frombuffer(padded.encode("utf-32-le"), "<u4").astype(np.uint64)
    word = np.repeat(np.arange(len(words)), lengths)
    remaining = compute_offsets(lengths)[1:][word] - np.arange(len(word))
    is_syllabic = words.str.contains(f"^[{_SYLLABIC}]").to_numpy()[word]
    indices = []
    keys = []
    key = np.zeros(len(word), np.uint64)
    for size in range(1, max(NGRAM_SIZES) + 1):
        key = mix_hash(key ^ np.roll(code_points, 1 - size))
        is_used = np.where(is_syllabic, size in SYLLABIC_NGRAM_SIZES, size in NGRAM_SIZES)
        starts = np.flatnonzero(is_used & (remaining >= size) & ((size > 1) | (code_points != ord(" "))))
        indices.append(word[starts])
        keys.append(key[starts])
    return np.concatenate(indices), np.concatenate(keys)
