"""Tests whether an N-Triples term is a blank node, with a label or a skolem IRI."""

import polars as pl

from .vocabulary import BLANK


def is_blank_node(term: pl.Expr) -> pl.Expr:
    """Return whether each value of `term` is a blank node label or a skolem IRI."""
    return term.str.starts_with("_:") | term.str.starts_with("<" + BLANK)


def is_blank_term(term: str) -> bool:
    """Return whether `term` is a blank node label or a skolem IRI."""
    return term.startswith(("_:", "<" + BLANK))
