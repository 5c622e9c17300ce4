import pickle

import pytest
from support import EX, build_graphs

import kgstore
from kgstore.rdf.term_formatter import MAX_TEXT_LENGTH, TermFormatter, quote_label, strip_label

SCHEMA = rf"""
:C1 rdfs:label "cat"@en, "chat"@fr . :C2 rdfs:label "bank" . :C3 rdfs:label "bank" .
:hasPart rdfs:label "has part" . :C rdfs:label "C++" .
:C4 rdfs:label "two\nlines \u001B[31m" . :C5 rdfs:label "{"x" * 500}" .
"""


def create_formatter(language=None):
    graphs = build_graphs(":a :hasPart :C, :C1, :C2, :C3, :C4, :C5, :C6 .", schema=SCHEMA)
    return TermFormatter({"": EX}, graphs.labels, language)


@pytest.mark.parametrize("term", [EX + "C1", f"<{EX}C1>", ":C1"])
def test_format_term_appends_label(term):
    text = create_formatter().format_term(term)
    assert text == f":C1 {quote_label('cat')}"
    assert strip_label(pickle.loads(pickle.dumps(text))) == ":C1"


def test_format_term_omits_label_that_repeats_local_name():
    terms = create_formatter()
    assert terms.format_term(EX + "hasPart") == terms.format_inline(EX + "hasPart") == ":hasPart"
    assert terms.get_label(EX + "hasPart") == "has part"
    assert "C++" in terms.format_term(EX + "C")


@pytest.mark.parametrize("value", ['"cat"', "plain text", ":C6", "_:b0", 3, None])
def test_unlabelled_value_is_unchanged(value):
    assert create_formatter()(value) == value


def test_format_inline_keeps_name_only_if_label_is_ambiguous():
    terms = create_formatter("fr")
    assert terms.format_inline(EX + "C1") == quote_label("chat")
    assert terms.format_inline(EX + "C2") == f":C2 {quote_label('bank')}"


def test_displayed_label_is_one_escaped_and_truncated_line():
    terms = create_formatter()
    assert terms.format_term(EX + "C4").label == r"two lines \x1b[31m"
    assert len(terms.format_term(EX + "C5").label) == MAX_TEXT_LENGTH
    assert len(terms.get_label(EX + "C5")) == 500


def test_format_rows_reads_labels_in_one_batch():
    labels = build_graphs(":a :p :C1 .", schema=SCHEMA).labels
    batches = []
    terms = TermFormatter({"": EX}, lambda iris: batches.append(iris) or labels)
    terms.format_rows([(EX + "a", '"text"', 1), (EX + "C1", EX + "a", 2)])
    assert batches == [[EX + "a", EX + "C1"]]


@pytest.mark.parametrize("language", ["", "fr,de", "français", 3])
def test_invalid_language_is_usage_error(language):
    with pytest.raises(kgstore.UsageError, match="language"):
        TermFormatter({}, None, language)
