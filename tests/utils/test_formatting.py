import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgstore._utils.formatting import (
    escape_controls,
    format_number,
    format_range,
    format_score,
    format_seconds,
    wrap_command,
)


@pytest.mark.parametrize(
    ("formatter", "value", "expected"),
    [
        (format_number, 1234567, "1,234,567"),
        (format_number, 12345.6, "12,346"),
        (format_number, 0.012345, "0.0123"),
        (format_score, 1, "1.00"),
        (format_score, -0.001, "0.00"),
        (format_score, -0.126, "-0.13"),
        (format_seconds, 0, "0"),
        (format_seconds, 0.0000623, "0.000062"),
        (format_seconds, 0.0999, "0.10"),
        (format_seconds, 9.99, "10"),
        (format_seconds, 1234.4, "1,234"),
        (format_range, {9, 3, 4}, "3 to 9"),
        (format_range, {3}, "3"),
    ],
)
def test_number_formatters_give_expected_text(formatter, value, expected):
    assert formatter(value) == expected


@given(st.floats(1e-9, 1e9))
def test_format_seconds_has_two_digits_and_no_exponent(seconds):
    text = format_seconds(seconds)
    assert "e" not in text
    assert float(text.replace(",", "")) == pytest.approx(seconds, rel=0.05)


def test_control_characters_are_escaped():
    assert escape_controls("a\x1b[2J\u202eé\n") == "a\\x1b[2J\\u202eé\n"


@given(st.lists(st.text("-/a '\\$", min_size=1, max_size=30), max_size=8), st.integers(10, 80))
def test_wrap_command_never_splits_argument(words, width):
    lines = wrap_command(shlex.join(["kgstore", *words]), width)
    assert shlex.split("\n".join(lines).replace(" \\\n", " ")) == ["kgstore", *words]
    assert all(any(shlex.quote(word) in line for line in lines) for word in words)
