import datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgstore.rdf.literals import parse_literal_values
from kgstore.rdf.vocabulary import XSD


def parse_literal(text, datatype=None):
    term = f'"{text}"^^<{XSD}{datatype}>' if datatype else f'"{text}"'
    return parse_literal_values(pl.Series([term]))


@pytest.mark.parametrize(
    ("text", "expected_days"),
    [
        ("P30DT1S", 30 + 1 / 86_400),
        ("-PT36H", -1.5),
        ("P1Y2M", 426.13),
        ("PT90M", 1 / 16),
        ("PT0S", 0),
        ("P2W", 14),
        ("P1.5D", 1.5),
    ],
)
def test_duration_is_parsed_as_days(text, expected_days):
    assert parse_literal(text, "duration").value[0] == pytest.approx(expected_days)


@pytest.mark.parametrize("datatype", ["duration", "dayTimeDuration", "yearMonthDuration", "time"])
@pytest.mark.parametrize("text", ["2.592e+06", "soon", "", "P", "P1DT", "P1H", "3 Days", "12", "77:00:00"])
def test_malformed_duration_or_time_is_text(text, datatype):
    parsed = parse_literal(text, datatype)
    assert np.isnan(parsed.value[0])
    assert parsed.is_text[0]


@given(st.datetimes(), st.integers(-14 * 60, 14 * 60))
def test_date_time_equals_python_timestamp(moment, offset_minutes):
    moment = moment.replace(tzinfo=datetime.timezone(datetime.timedelta(minutes=offset_minutes)))
    parsed = parse_literal(moment.isoformat(), "dateTime")
    assert parsed.value[0] == pytest.approx(moment.timestamp() / 86_400, abs=1e-7)
    assert parsed.is_time[0]


@pytest.mark.parametrize("date", ["-13798000000-01-01", "12000-02-29", "-0044-03-15", "-300001-12-31"])
def test_any_year_equals_numpy_day_number(date):
    expected = np.datetime64(date, "D").astype(np.int64)
    for text, datatype in [(date, "date"), (f"{date}T00:00:00Z", "dateTime"), (f"{date}T00:00:00Z", None)]:
        parsed = parse_literal(text, datatype)
        assert parsed.value[0] == pytest.approx(expected, abs=0.01, rel=0)
        assert parsed.is_time[0]


@pytest.mark.parametrize(("text", "datatype"), [("12100-02-29", "date"), ("12345-01-01", None)])
def test_invalid_leap_day_and_serial_number_are_not_dates(text, datatype):
    assert np.isnan(parse_literal(text, datatype).value[0])
