import pytest

import kgstore
from kgstore.bench.similarity.pairs import read_pairs
from kgstore.supervised.regression_labels import parse_regression_targets

CASES = [
    (["1234.5", "-2", "1e3"], [1234.5, -2, 1000]),
    (["1.234,5", "\u22122", "0,25"], [1234.5, -2, 0.25]),
    (["1,234.5", "1 000", ".25"], [1234.5, 1000, 0.25]),
    (["+1", "2.", "-.5E-1"], [1, 2, -0.05]),
    (["1.250", "3.125", "2.500"], [1.25, 3.125, 2.5]),
    (["1,250", "3,125", "2,500"], "1,250 may mean"),
    (["1.250", "980", "7"], "1.250 may mean"),
    (["1.5", "0.5", "2,5"], "2,5 cannot be read"),
    (["1", "2", "nan"], "nan cannot be read"),
    (["1", "2", "1e999"], "1e999 cannot be read"),
]


def parse_labels(texts):
    return parse_regression_targets(texts, True).tolist()


def parse_similarities(values):
    graphs = kgstore.demo_graphs()[:4]
    first, *others = sorted(graphs.names)
    pairs = [(first, other, value) for other, value in zip(others, values, strict=True)]
    return read_pairs(graphs, pairs)["similarity"].to_list()


@pytest.mark.parametrize("parse", [parse_labels, parse_similarities])
@pytest.mark.parametrize(("texts", "expected"), CASES)
def test_labels_and_pairs_share_number_rule(parse, texts, expected):
    if isinstance(expected, str):
        with pytest.raises(kgstore.KgstoreError, match=expected):
            parse(texts)
    else:
        assert parse(texts) == expected


@pytest.mark.parametrize("values", [[1.125, 2, 3], [0.1, 1 / 3, True]])
def test_python_similarities_keep_their_value(values):
    assert parse_similarities(values) == values
