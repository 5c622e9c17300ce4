"""Infer whether labels are classes or regression targets, and parse the latter."""

from collections.abc import Sequence

from kgstore._utils.arrays import Floats
from kgstore.io.numbers import is_number_like, parse_numbers
from kgstore.messages import Message, Option

MAX_NUMERIC_CLASSES = 100


def parse_regression_targets(labels: Sequence[str], regression: bool | None) -> Floats | None:
    """Return `labels` as numbers, or None if they are classes.

    regression: True for numbers, False for classes. None infers regression from over 100 distinct numbers.
    """
    if regression is None:
        distinct = set(labels)
        number_count = sum(map(is_number_like, distinct))
        regression = number_count > MAX_NUMERIC_CLASSES and 2 * number_count > len(distinct)
    if not regression:
        return None
    hint = Message(t", or pass {Option('regression', False)} if they are classes")
    return parse_numbers(labels, "The label", hint)
