"""Parses the numbers and dates in version names, in every valid format."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta

_MONTH_NAMES = (
    "january jan januar januari janvier enero gennaio janeiro",
    "february feb februar februari février fevrier febrero febbraio fevereiro",
    "march mar märz maerz mrz maart mrt mars marzo março",
    "april apr avril abril aprile",
    "may mai mei mayo maggio maio",
    "june jun juni juin junio giugno junho",
    "july jul juli juillet julio luglio julho",
    "august aug augustus août aout agosto",
    "september sep sept septembre septiembre settembre setembro",
    "october oct okt oktober octobre octubre ottobre outubro",
    "november nov novembre noviembre novembro",
    "december dec dez dezember décembre decembre diciembre dicembre dezembro",
)
_MONTHS = {name: index + 1 for index, names in enumerate(_MONTH_NAMES) for name in names.split()}
_SEASON_START_MONTHS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_FIELD_ORDERS = ("ymd", "dmy", "mdy", "ym", "my", "md", "dm")
_WINTER_FORMATS = ("winter-first", "winter-last")
_DATE_FORMATS = (*_FIELD_ORDERS, *_WINTER_FORMATS)
YEARS = range(1900, 2100)
NO_YEAR = 0


@dataclass(frozen=True, order=True, slots=True)
class Interval:
    """A version number, or a period from `start` to `end`. A date's fields are year, month and day."""

    start: tuple[float, ...]
    end: tuple[float, ...]
    is_date: bool = field(default=True, compare=False)


@dataclass(frozen=True, slots=True)
class Numeral:
    """A number or date in a name.

    intervals: its value in each format in which it is valid.
    likely_formats: the formats that its syntax suggests.
    """

    intervals: dict[str, Interval]
    likely_formats: Iterable[str]


def normalize_times(text: str) -> str:
    """Convert ISO timestamps to UTC, and 12-hour times to 24-hour times."""
    text = re.sub(
        r"\d{4}-?\d\d-?\d\dt\d\d(:?)\d\d(\1\d\d(\.\d+)?)?(z|\+\d\d(:?\d\d)?|-\d\d\1\d\d(?=$|\D))?(?![\d:])",
        _format_utc,
        text,
    )
    return re.sub(
        r"(?<!\d)(?<!\d:)(\d\d?)([:.]\d\d)? ?([ap])m(?![a-z])",
        lambda match: f" {int(match[1]) % 12 + 12 * (match[3] == 'p')}{match[2] or ''} ",
        text,
    )


def parse_numeral(text: str, start: int) -> tuple[Numeral, int] | None:
    """Return the numeral at index `start` of the lower-case `text`, and its end index."""
    for pattern, parse in _PARSERS:
        if match := pattern.match(text, start):
            return parse(match), match.end()
    return None


def _format_utc(match: re.Match[str]) -> str:
    try:
        time = datetime.fromisoformat(match[0].upper())
        return f"{time.astimezone(UTC) if time.tzinfo else time:%Y-%m-%d %H:%M:%S:%f} "
    except ValueError, OverflowError:
        return match[0]


def _parse_year(text: str | None) -> int:
    if text is None:
        return NO_YEAR
    return int(text) if len(text) == 4 else int(text) + (2000 if int(text) < 69 else 1900)


def _parse_date(fields: list[str], field_order: str) -> Interval | None:
    if len(fields) != len(field_order):
        return None
    year, month, day = map(dict(zip(field_order, fields, strict=True)).get, "ymd")
    if month is None or (year and not re.fullmatch(r"(19|20)?\d\d", year)):
        return None
    if month.isdecimal() and (len(month) > 2 or not all(map(str.isdecimal, fields))):
        return None
    if day and not re.fullmatch(r"\d\d?", day):
        return None
    value = (_parse_year(year), _MONTHS.get(month) or int(month), int(day or 1))
    try:
        date(value[0] or 2000, *value[1:])
    except ValueError:
        return None
    return Interval(value, value) if day else Interval(value[:2], value[:2])


def _parse_dates(fields: list[str]) -> dict[str, Interval]:
    """Return the date for each valid field order. An unambiguous date is valid in every date format."""
    dates = {order: interval for order in _FIELD_ORDERS if (interval := _parse_date(fields, order))}
    has_full_year = any(len(text) == 4 and text.isdecimal() for text in fields)
    is_day_or_month_first = len(fields) == 3 and fields[0].isdecimal() and fields[1].isdecimal()
    if len(dates) == 1 and has_full_year and ("ymd" in dates or not is_day_or_month_first):
        return dict.fromkeys(_DATE_FORMATS, *dates.values())
    return dates


def _create_number(*fields: float) -> Interval:
    """Create a version number. Trailing zeros are removed, so that 1.0 equals 1.0.0."""
    length = max((index + 1 for index, value in enumerate(fields) if value), default=1)
    return Interval(fields[:length], fields[:length], is_date=False)


def _create_period(start: tuple[int, ...], end: tuple[int, ...]) -> Numeral:
    return Numeral(dict.fromkeys(_DATE_FORMATS, Interval(start, end)), _FIELD_ORDERS)


def _parse_month_name(match: re.Match[str]) -> Numeral:
    fields = [text for text in match.groups() if text]
    if len(fields) == 1:
        return _create_period((NO_YEAR, _MONTHS[match[0]]), (NO_YEAR, _MONTHS[match[0]]))
    dates = _parse_dates(fields)
    return Numeral(dates, dates)


def _parse_period(match: re.Match[str]) -> Numeral:
    """Parse a quarter, a half-year or an ISO week."""
    year = _parse_year(match.groupdict().get("year"))
    index = int(match["index"])
    if month_count := {"q": 3, "h": 6}.get(match["unit"][0]):
        return _create_period((year, month_count * (index - 1) + 1), (year, month_count * index))
    monday = date.fromisocalendar(year, 1, 1) + timedelta(weeks=index - 1)
    return _create_period(monday.timetuple()[:3], (monday + timedelta(days=6)).timetuple()[:3])


def _parse_season(match: re.Match[str]) -> Numeral:
    """Parse a season. Winter is either the start or the end of its year, unless both years are specified."""
    year = _parse_year(match.groupdict().get("year"))
    month = _SEASON_START_MONTHS[match["season"]]
    if month < 12:
        return _create_period((year, month), (year, month + 2))
    if match.groupdict().get("next_year"):
        return _create_period((year, 12), (year + 1, 2))
    winters = (Interval((year, 1), (year, 2)), Interval((year, 12), (year, 12)))
    return Numeral(dict(zip(_WINTER_FORMATS, winters, strict=True)), _WINTER_FORMATS)


def _parse_integer(match: re.Match[str]) -> Numeral:
    """Parse an integer, which can also be a year, or a date without separators."""
    text = match[0]
    number = _create_number(int(text))
    dates = dict.fromkeys(_DATE_FORMATS, number) if len(text) == 4 and int(text) in YEARS else {}
    if len(text) in (6, 8):
        splits = [[text[:-4], text[-4:-2], text[-2:]], [text[:2], text[2:4], text[4:]]]
        splits += [[text[:4], text[4:]], [text[:2], text[2:]]]
        for fields in splits:
            dates = _parse_dates(fields) | dates
    likely_formats = [*dates] if len(text) in (6, 8) else []
    follows_number = re.search(r"\d\D?$", match.string[: match.start()])  # as a time follows a date
    if re.fullmatch(r"(0[1-9]|1[0-2])[123]\d", text) and not follows_number:
        dates = _parse_dates([text[:2], text[2:]])
        likely_formats = ["my"] if text.startswith("0") else []
    if len(text) != 8:
        likely_formats.append("number")
    return Numeral({"number": number, "decimal": number} | dates, likely_formats)


def _parse_fields(match: re.Match[str]) -> Numeral:
    """Parse integers with separators, such as 1.10.2, 2024-01-31 or 31.01.24."""
    fields = re.findall(r"\d+", match[0])
    separator = match[0][len(fields[0])]
    number = _create_number(*map(int, fields))
    is_dotted = separator == "."
    is_padded = all(len(text) > 1 for text in fields)
    is_year_first = len(fields[0]) == 4 and int(fields[0]) in YEARS
    if is_dotted and is_year_first:
        return Numeral(dict.fromkeys(("number", *_DATE_FORMATS), number), ["number"])
    has_prefix = match.string[: match.start()].endswith("v")
    has_full_year = is_year_first or len(fields[-1]) == 4
    dates = _parse_dates(fields) if separator != ":" else {}
    intervals = {"number": number} | dates
    if has_full_year:
        if len(fields) == 3 and not is_year_first and is_padded and int(fields[-1]) in YEARS:
            del intervals["number"]
        return Numeral(intervals, dates)
    likely_formats = ["number"]
    if fields[0].startswith("0") and is_padded:
        likely_formats += dates
    elif not has_prefix and (len(fields) == 3 or is_padded):
        likely_formats += ["my"] if len(fields) == 2 and is_dotted else dates
    if is_dotted and len(fields) == 2:
        intervals["decimal"] = _create_number(int(fields[0]), float(f"0.{fields[1]}"))
        if re.match(r"0\d", fields[1]):
            likely_formats.append("decimal")
    return Numeral(intervals, likely_formats)


_GAP = r"[-_./ ,']*"
_END = r"(?![^\W\d_])"
_MONTH = rf"({'|'.join(_MONTHS)}){_END}"
_DAY = r"(\d\d?)(?!\d)(?:st|nd|rd|th)?"
_FULL_YEAR = r"(?:19|20)\d\d(?!\d)"
_ANY_YEAR = r"(?:19|20)?\d\d(?!\d)"
_YEAR = rf"(?:fy)?(?P<year>{_ANY_YEAR})"
_QUARTER = rf"(?P<unit>q|quarter|h(?={_GAP}[12])){_GAP}(?P<index>[1-4])(?!\d)"
_WEEK = rf"(?P<unit>w|wk|week|cw|kw){_GAP}(?P<index>[0-5]?\d)(?!\d)"
_SEASON = rf"(?P<season>{'|'.join(_SEASON_START_MONTHS)}){_END}"
_NEXT_YEAR = rf"(?:[-_/](?P<next_year>{_ANY_YEAR}))?"
# The first pattern that matches is used.
_PATTERNS: dict[str, Callable[[re.Match[str]], Numeral]] = {
    rf"({_FULL_YEAR}){_GAP}{_MONTH}(?:{_GAP}{_DAY})?": _parse_month_name,
    rf"{_DAY}{_GAP}{_MONTH}(?:{_GAP}({_ANY_YEAR}))?": _parse_month_name,
    rf"{_MONTH}{_GAP}(?!{_FULL_YEAR})(\d\d?)({_FULL_YEAR}|(?<=\d\d)\d\d(?!\d))": _parse_month_name,
    rf"{_MONTH}(?:{_GAP}{_DAY})?(?:{_GAP}({_ANY_YEAR}))?": _parse_month_name,
    rf"{_YEAR}{_GAP}{_QUARTER}": _parse_period,
    rf"{_QUARTER}(?:{_GAP}{_YEAR})?": _parse_period,
    rf"(?P<index>[1-4])(?P<unit>q|h(?<=[12]h)){_GAP}{_YEAR}": _parse_period,
    rf"{_YEAR}{_GAP}{_WEEK}": _parse_period,
    rf"{_WEEK}{_GAP}{_YEAR}": _parse_period,
    rf"{_YEAR}{_NEXT_YEAR}{_GAP}{_SEASON}": _parse_season,
    rf"{_SEASON}(?:{_GAP}{_YEAR}{_NEXT_YEAR})?": _parse_season,
    rf"{_FULL_YEAR}([-_/ ])\d\d?(?:[-_/ ]\d\d?)?(?!\d)": _parse_fields,
    rf"\d\d?([-_./ ])\d\d?\1{_FULL_YEAR}": _parse_fields,
    rf"\d\d?[-_/ ]{_FULL_YEAR}(?![-_./]\d\d?(?!\d))": _parse_fields,
    r"\d\d?([-_/ ])\d\d?\1\d\d(?![\d:])": _parse_fields,
    r"\d+(?:\.\d+)+": _parse_fields,
    r"\d{1,3}([-_:])\d{1,3}(?!\d)(?:\1\d{1,3}(?!\d))*": _parse_fields,
    r"\d+": _parse_integer,
}
_PARSERS = [(re.compile(pattern), parse) for pattern, parse in _PATTERNS.items()]
