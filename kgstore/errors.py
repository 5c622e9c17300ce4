"""User-facing exceptions and warnings, and helpers that format their messages."""

import difflib
import warnings
from collections.abc import Iterable, Sequence
from string.templatelib import Template

from .messages import Message


class KgstoreError(Exception):
    """The operation failed for a reason that the message names."""

    def __init__(self, message: str | Template = "", *details: object) -> None:
        super().__init__(Message(message), *details)


class UsageError(KgstoreError, ValueError):
    """An argument is invalid: an unknown name, or a value out of range."""


class KgstoreWarning(UserWarning):
    """The operation succeeded, but its result or input needs the user's attention."""

    def __str__(self) -> str:
        # An exact str, since tools that forward warnings, such as pytest-xdist, cannot serialize a subclass.
        return str.__str__(super().__str__())


def warn(message: str | Template) -> None:
    warnings.warn(KgstoreWarning(Message(message)), stacklevel=3)


def format_list(items: Sequence[str], max_items: int = 5) -> str:
    """Join the first `max_items` items with commas, and append the count of the others."""
    suffix = f" and {len(items) - max_items:,} more" if len(items) > max_items else ""
    return ", ".join(items[:max_items]) + suffix


def format_suggestion(name: str, valid_names: Iterable[str]) -> str:
    """Return a space and a sentence with the closest match for `name`, or else with `valid_names`."""
    by_lowercase = {valid_name.lower(): valid_name for valid_name in valid_names}
    if matches := difflib.get_close_matches(name.lower(), by_lowercase, n=1):
        return f" Did you mean {by_lowercase[matches[0]]}?"
    return f" Choose from: {format_list(list(by_lowercase.values()), 12)}." if by_lowercase else ""
