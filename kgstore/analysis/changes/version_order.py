"""Sorts versions by their names, and rejects names whose order is ambiguous."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, islice, pairwise, product, takewhile

from kgstore.errors import UsageError, format_list
from kgstore.graphs.graphset import GraphSet
from kgstore.messages import Option
from kgstore.rdf.vocabulary import BLANK

from .date_parser import NO_YEAR, YEARS, Interval, Numeral
from .name_tokenizer import is_stage, tokenize_name

MAX_FORMAT_COMBINATIONS = 64
_END = "<end>"
_NUMBER = "<number>"
_LETTER = "<letter>"
_PRE_RELEASES = ("draft", "alpha", "beta", "milestone", "rc")
# Two kinds of token are ordered only if one chain has both: a draft can be older or newer than v2.
_CHAINS = (
    ("initial", "older", "old", _END, "new", "newer", "latest"),
    ("initial", "older", "old", "current", "new", "newer"),
    ("initial", "older", "old", _END, "final"),
    ("initial", *_PRE_RELEASES, _END, "final"),
    ("old", _END, "post"),
    ("rc", "post"),
    ("initial", _NUMBER, "current", "next"),
    ("old", _END, "latest", "next"),
    (_NUMBER, "new", "newer", "latest"),
    (_NUMBER, "final"),
)
# After a number, as in 1.0-rc1, 1.0, 1.0a and 1.0-2.
_SUFFIX_CHAINS = (
    (*_PRE_RELEASES, _END, _LETTER),
    (*_PRE_RELEASES, _END, _NUMBER),
    (*_PRE_RELEASES, "post"),
)
_ORDERED_KINDS = {pair for chain in _CHAINS for pair in combinations(chain, 2)}
_ORDERED_SUFFIXES = _ORDERED_KINDS | {pair for chain in _SUFFIX_CHAINS for pair in combinations(chain, 2)}
# A total order that is consistent with all chains.
_KINDS = (
    *("initial", "older", "old", *_PRE_RELEASES, _END, _LETTER, _NUMBER),
    *("current", "post", "new", "newer", "final", "latest", "next"),
)
_RANKS = {kind: rank for rank, kind in enumerate(_KINDS)}
# The period of a counter that restarts, by the word before it. "" stands for a two-digit year.
_PERIODS = {"week": 52, "wk": 52, "cw": 52, "kw": 52, "w": 52, "month": 12, "day": 31, "hour": 24, "": 100}

type Token = str | Interval


def resolve_order(graphs: GraphSet, order: Sequence[str]) -> list[int]:
    """Return the indices of the graphs that `order` names. A value may hold several names, with commas."""
    values = [order] if isinstance(order, str) else [*map(str, order)]
    names = [name for value in values for name in ([value] if value in graphs else value.split(","))]
    indices = [graphs.index(name) for name in names if name.strip()]
    if repeated := sorted({first for first, second in pairwise(sorted(indices)) if first == second}):
        repeated_names = format_list([graphs.names[index] for index in repeated])
        raise UsageError(t"{Option('order')} has duplicate versions: {repeated_names}.")
    if missing := sorted(set(range(len(graphs))).difference(indices)):
        missing_names = format_list([graphs.names[index] for index in missing])
        raise UsageError(t"{Option('order')} must name every version; missing: {missing_names}.")
    return indices


def infer_order(names: Sequence[str]) -> list[int]:
    """Return the indices of `names`, oldest version first. Equal names keep their order.

    Raises UsageError unless every plausible format of the names' numbers and dates gives the same order.
    """
    if any(name.startswith(BLANK) for name in names):
        raise _create_error(names, "a graph name is a blank node")
    if wrapping_names := _find_wraparound(names):
        raise _create_error(wrapping_names, "their numbers may restart, as weeks and two-digit years do")
    orders = []
    for versions in _iter_interpretations(_remove_shared_words([*map(tokenize_name, names)])):
        sort_keys = [*map(_create_sort_key, versions)]
        order = sorted(range(len(names)), key=sort_keys.__getitem__)
        for first, second in pairwise(order):
            if names[first] != names[second] and not _is_older(versions[first], versions[second]):
                raise _create_error(
                    [names[first], names[second]], "the names do not determine which is older"
                )
        if conflict := _find_calendar_conflict([versions[index] for index in order]):
            conflicting_names = [names[order[index]] for index in conflict]
            raise _create_error(conflicting_names, "their dates conflict with the order of their names")
        orders.append(order)
    if not orders:
        raise _create_error(names, "their numbers and dates have no valid format in common")
    for order in orders[1:]:
        for first, second in zip(orders[0], order, strict=True):
            if first != second:
                cause = "their numbers or dates match several formats, such as day first and year first"
                raise _create_error([names[first], names[second]], cause)
    return orders[0]


def _create_error(names: Sequence[str], cause: str) -> UsageError:
    return UsageError(
        t"The order of the versions {format_list(names, 3)} is ambiguous: {cause}. "
        t"List all versions, oldest first, with {Option('order')}, or use names such as v1 or 2024-01-31."
    )


def _find_wraparound(names: Sequence[str]) -> list[str]:
    """Return the names on both sides of a gap that is longer than the step from the last to the first.

    In week51, week52, week1 or in 98, 99, 00, the lowest number probably follows the highest.
    """
    pattern = re.compile(rf"(?:(?<![a-z])({'|'.join(filter(None, _PERIODS))})[-_ ]?)?(?<!\d)(\d+)")
    numbered = [pattern.findall(name.lower()) for name in names]
    for column in zip(*numbered, strict=False):
        units, digits = zip(*column, strict=True)
        if len(set(digits)) == 1:
            continue
        period = _PERIODS[units[0]]
        is_year = all(len(text) == 2 for text in digits) and all(len(row) == 1 for row in numbered)
        entries = sorted(zip(map(int, digits), names, strict=True))
        has_year = any(len(text) == 4 for row in numbered for _, text in row)
        if has_year or not (units[0] or is_year) or entries[-1][0] > period + 1:
            break
        for (number, name), (next_number, next_name) in pairwise(entries):
            if next_number - number > 2 * (entries[0][0] + period - entries[-1][0]) + period // 4:
                return [name, next_name]
        break
    return []


def _is_plain_word(token: str | Numeral) -> bool:
    return isinstance(token, str) and not is_stage(token)


def _count_common_prefix(versions: Sequence[Sequence[str | Numeral]]) -> int:
    """Return the length of the common prefix."""
    columns = zip(*versions, strict=False)
    return sum(1 for _ in takewhile(lambda column: column.count(column[0]) == len(column), columns))


def _remove_shared_words(versions: list[list[str | Numeral]]) -> list[list[str | Numeral]]:
    """Remove the common prefix and suffix, and a title that only some names have: kg-v1, kg-v2, latest."""
    start = _count_common_prefix(versions)
    # The last common numeral stays: it makes the following tokens suffixes.
    context = [token for token in versions[0][:start][-1:] if isinstance(token, Numeral)]
    versions = [tokens[start:] for tokens in versions]
    suffix_length = _count_common_prefix([[*takewhile(_is_plain_word, tokens[::-1])] for tokens in versions])
    versions = [tokens[: len(tokens) - suffix_length] for tokens in versions]
    titles = [tuple(takewhile(_is_plain_word, tokens)) for tokens in versions]
    remainders = [tokens[len(title) :] for tokens, title in zip(versions, titles, strict=True)]
    if not context and all(remainders):
        are_dated = all(_is_full_date(tokens[0]) for tokens in remainders)
        has_letters = all(len(title) == 1 and len(str(title[0])) == 1 for title in titles)
        if len({*titles} - {()}) == 1 or (are_dated and not has_letters):
            return remainders
    return [[*context, *tokens] for tokens in versions]


def _is_full_date(token: str | Numeral) -> bool:
    intervals = token.intervals if isinstance(token, Numeral) else {}
    return any(interval.is_date and interval.start[0] != NO_YEAR for interval in intervals.values())


def _iter_interpretations(versions: list[list[str | Numeral]]) -> Iterator[list[list[Token]]]:
    """Yield the tokens for each choice of formats. The nth numerals of all names share one format."""
    numerals = [[token for token in tokens if isinstance(token, Numeral)] for tokens in versions]
    choices = [
        _resolve_formats([row[index] for row in numerals if index < len(row)], is_first=index == 0)
        for index in range(max(map(len, numerals)))
    ]
    for columns in islice(product(*choices), MAX_FORMAT_COMBINATIONS):
        intervals = [*map(iter, columns)]
        interpretation = []
        for tokens in versions:
            remaining = iter(intervals)
            row = [next(next(remaining)) if isinstance(token, Numeral) else token for token in tokens]
            interpretation.append([*row, _END])
        yield interpretation


def _resolve_formats(numerals: list[Numeral], *, is_first: bool) -> list[list[Interval]]:
    """Return the distinct values of `numerals` in the formats that are valid for all and likely for any."""
    valid_formats = set(numerals[0].intervals).intersection(*(numeral.intervals for numeral in numerals))
    likely_formats = valid_formats & {name for numeral in numerals for name in numeral.likely_formats}
    formats = sorted(likely_formats or valid_formats - {"decimal"})
    columns = [[numeral.intervals[name] for numeral in numerals] for name in formats]
    if not columns and not is_first:
        # Suffixes of different kinds, as in 1.0-rc1 and 1.1-jan-2024, need no common format.
        unknown = Interval((), ())
        return [[numeral.intervals.get("number", unknown) for numeral in numerals]]
    return [column for index, column in enumerate(columns) if column not in columns[:index]]


def _get_kind(token: Token) -> str:
    if isinstance(token, Interval):
        return _NUMBER
    return _LETTER if len(token) == 1 else token


def _create_sort_key(tokens: list[Token]) -> list[tuple[int, Token]]:
    return [(_RANKS.get(_get_kind(token), len(_RANKS)), token) for token in tokens]


def _is_older(first: list[Token], second: list[Token]) -> bool:
    """Return whether the first differing token proves that `first`, which sorts before `second`, is older."""
    for index, (token, other) in enumerate(zip(first, second, strict=False)):
        if token == other:
            continue
        if isinstance(token, Interval) and isinstance(other, Interval):
            return _is_before(token, other)
        kinds = (_get_kind(token), _get_kind(other))
        if index and isinstance(first[index - 1], Interval) and kinds in _ORDERED_SUFFIXES:
            return True
        if token == _END and isinstance(other, Interval):
            return other.start == (2,)  # kg is older than kg-2, but can be newer than kg-1 or kg-2023
        return kinds in _ORDERED_KINDS or kinds == (_LETTER, _LETTER)
    return False


def _is_before(first: Interval, second: Interval) -> bool:
    if not first.start or (first.start[0] < 100 and second.start[0] in YEARS):
        return False  # a version number or a date without a year, and a year
    contains_second = (first.is_date or second.is_date) and second.start[: len(first.end)] == first.end
    return first.end < second.start and not contains_second


def _find_calendar_conflict(versions: list[list[Token]]) -> tuple[int, int] | None:
    """Return the indices of two sorted versions whose dates descend, or may span the end of a year."""
    dates = []
    months = []
    for index, tokens in enumerate(versions):
        intervals = [token for token in tokens if isinstance(token, Interval) and token.start]
        if dated := [interval for interval in intervals if interval.start[0] in YEARS]:
            dates.append((index, dated[0]))
        elif intervals and intervals[0].is_date:
            months.append((index, intervals[0].start[1]))
    for (index, interval), (next_index, next_interval) in pairwise(dates):
        if _is_before(next_interval, interval):
            return index, next_index
    for (index, month), (next_index, next_month) in pairwise(months):
        if next_month - month > months[0][1] + 12 - months[-1][1]:
            return index, next_index
    return None
