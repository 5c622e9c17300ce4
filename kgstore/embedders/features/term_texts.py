"""Gives each term its text: a literal's lexical form, an IRI's label, or the words of its local name."""

from urllib.parse import unquote

import polars as pl

from kgstore.graphs.terms import Terms

# Digits and letters that alternate, as in a hash; or a serial number with at most one word, as in GO_0005515.
_CODE_PATTERN = r"[0-9]\p{L}+[0-9]|^[\W_]*\p{L}*[\W_]*\p{L}?[0-9]{3}[\W\d_]*\p{L}?$|^[0-9a-f]{8,}$"


def get_lexical_forms(terms: pl.Series) -> pl.Series:
    """Return the lexical form of each literal of `terms`, with escapes as spaces; null for other terms."""
    return terms.str.extract(r'^"(.*)"[^"]*$').str.replace_all(r"\\(u[0-9A-F]{4}|.)", " ")


def split_local_names(terms: Terms) -> pl.Series:
    """Return the words of each IRI's local name. It is null for a code, a blank node and a literal."""
    name = pl.col("term")
    is_named = pl.Series(~(terms.is_blank | terms.is_value))
    names = terms.text.to_frame().select(pl.when(is_named).then(name).str.extract(r"([^/#:<]*)/?>$"))["term"]
    encoded = names.str.contains("%", literal=True).arg_true()
    names = names.scatter(encoded, pl.Series(map(unquote, names.gather(encoded)), dtype=pl.String))
    words = name.str.replace_all(r"(\p{Ll})(\p{Lu})", "$1 $2").str.replace_all("_", " ", literal=True)
    has_words = name.str.contains(r"\p{L}") & ~name.str.contains(_CODE_PATTERN)
    return names.to_frame().select(pl.when(has_words).then(words)).to_series()


def get_term_texts(terms: Terms, labels: pl.Series | None = None) -> pl.Series:
    """Return one text per term: its lexical form, else its label, else its local name, else null.

    labels: one label or null per term.
    """
    texts = get_lexical_forms(terms.text)
    if labels is not None:
        texts = texts.fill_null(labels)
    return texts.fill_null(split_local_names(terms))
