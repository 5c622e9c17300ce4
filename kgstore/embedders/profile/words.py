"""Tokenises strings and class names into words, stems and numerals."""

import numpy as np
import polars as pl

from kgstore._utils.arrays import Bools
from kgstore._utils.hashing import hash_each
from kgstore.embedders.features.expansion import Expansion
from kgstore.embedders.features.term_texts import get_lexical_forms
from kgstore.embedders.features.text import normalize_text
from kgstore.graphs.terms import Terms

# Prefixes of these lengths serve as stems, so that "injured" matches "injury" in any language.
STEM_LENGTHS = (3, 5)
WORD_PATTERN = r"\p{Han}|[\p{L}\p{M}--\p{Han}]+|\p{N}+(?:[.,]\p{N}+)*"
# A local name that contains such a number is an accession code, such as GO_0005515.
_ACCESSION_CODE_PATTERN = r"\d{3}"


class Words:
    """The tokens of the terms that are flagged in `is_string` or `is_class_name`.

    normalize: apply `normalize_text` to the strings. Revision 1 only lowercases them.
    expansion: per term, its words and their stems, normalised so that long and short texts weigh the same.
    numerals: the same for the numbers in the term.
    counts: per term, its number of distinct words.
    """

    def __init__(
        self, terms: Terms, is_string: Bools, is_class_name: Bools, *, normalize: bool = False
    ) -> None:
        table = terms.text.to_frame("term_text").with_row_index("term")
        term_text = pl.col("term_text")
        unquoted = get_lexical_forms(terms.text.filter(is_string))
        unquoted = normalize_text(unquoted) if normalize else unquoted
        strings = table.filter(is_string).select("term", text=unquoted).lazy()
        local_name = term_text.str.extract(r"([^/#:<]*)>$").str.replace_all(r"%[0-9A-Fa-f]{2}", " ")
        names = table.filter(is_class_name).lazy().select("term", text=local_name)
        names = names.filter(~pl.col("text").str.contains(_ACCESSION_CODE_PATTERN))
        names = names.with_columns(
            pl.col("text").str.replace_all(r"(\p{Ll})(\p{Lu})", "$1 $2").str.replace_all(r"\d", " ")
        )
        tokens = pl.concat([strings, names]).select(
            "term", word=pl.col("text").str.to_lowercase().str.extract_all(WORD_PATTERN)
        )
        tokens = tokens.explode("word").drop_nulls().unique(maintain_order=True)
        words = tokens.with_columns(weight=1 / pl.len().over("term").sqrt()).collect()

        is_numeral = pl.col("word").str.contains(r"^\p{N}")
        stems = [
            words.filter(~is_numeral).with_columns(word=pl.col("word").str.head(length) + "…")
            for length in STEM_LENGTHS
        ]
        forms = pl.concat([words.filter(~is_numeral), *stems])
        forms = forms.with_columns(pl.col("weight") / np.sqrt(1 + len(STEM_LENGTHS)))
        self._vocabulary = pl.concat([forms["word"], words["word"]]).unique().sort()
        self._keys = hash_each(self._vocabulary.to_list())
        self.expansion = self._build_expansion(forms, len(terms))
        self.counts = np.bincount(words["term"], minlength=len(terms))
        self.numerals = self._build_expansion(words.filter(is_numeral), len(terms))

    def describe_keys(self) -> dict[int, str]:
        """Map each key to its word or stem."""
        return dict(zip(self._keys.tolist(), self._vocabulary, strict=True))

    def _build_expansion(self, words: pl.DataFrame, term_count: int) -> Expansion:
        vocabulary_index = words["word"].cast(pl.Enum(self._vocabulary)).to_physical().to_numpy()
        return Expansion.from_entries(
            [(words["term"].to_numpy(), self._keys[vocabulary_index], words["weight"].to_numpy())], term_count
        )
