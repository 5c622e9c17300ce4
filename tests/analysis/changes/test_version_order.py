import random
from contextlib import suppress
from datetime import date, timedelta

import pytest
from support import PREFIXES, cli, cli_json

import kgstore
from kgstore.analysis.changes.version_order import infer_order

ORDERED_NAMES = [
    "v2 v9 v10 V11",
    "999 1000 1999 2000 2150 100101 100102",
    "1.0a1 1.0b2 1.0rc1 1.0 1.0a 1.0b",
    "1.0.dev1 1.0.0-alpha 1.0.0-alpha.2 1.0.0-M1 1.0.0-rc.1 1.0 1.0.post1 1.0.1 1.1-SNAPSHOT 1.1",
    "1.9 1.9.1 1.10-beta 1.10-rc1 1.10 2.0",
    "1.2.9 1.2.10 1.10.11 2.1.10",
    "v1.12.11 v2.1.10",
    "v1_1 v1.2 v1_3 v1-10",
    "0.9 release-1.0 v1.1 2.0 Version_3 rev4",
    "kg-1.0 v1.1 kg_v2 latest",
    "22.04 22.10 23.04",
    "2023.3 2024.1 2024.1.1 2024.13",
    "initial v1 v2 final",
    "kg-2023-05-01 kg-2024-01-01 kg-current",
    "draft1 draft2 final",
    "v1 v2-draft v2 v2-final",
    "kg-old kg kg-new",
    "kg kg2 kg3",
    "previous current next",
    "before after",
    "a b c",
    "01-import 02-cleanup 10-review",
    "1.0-rc1/data 1.0/data 9/data 10/data",
    "2023-12-31 2024-01-09T08:00 2024-01-09T10:00 2024-1-10",
    "2024-01-10T01:00:00+05:00 2024-01-09T21:00:00Z 2024-01-09T21:00:00.25Z 2024-01-09T21:00:00.5Z",
    "2024-01-09T08-00-00 2024-01-09T09-30-00 2024-01-09T10-10-10 2024-01-09T11-09-09",
    "file:9am.ttl file:11am.ttl file:1pm.ttl",
    "week1 week2 week30",
    "01 02 10 50",
    "day1 day7 day14 day28",
    "log-9am log-12pm log-1pm",
    "at-31.12.2023 at-02.01.2024 at-01.02.2024",
    "12-31-2023 01-02-2024 02-01-2024",
    "31122023 15012024 01022024",
    "20231231 2024-01-05 13.01.2024 2024_02_01 3-March-2024",
    "202311 202312 202401",
    "11.2023 12.2023 1.2024",
    "log-2024-01-02-2300 log-2024-01-03-0900 log-2024-02-01-0800",
    "dump-2023-05-01 backup-2023-06-01 export-2024-01-01",
    "dec-2023 February-2024 2024-mar apr2024",
    "15dec2023 Jan-2nd-2024 2024-Jan-20 1feb2024",
    "20-dezember-2023 15-januar-2024 03-februar-2024",
    "Apr0722 Jan0323",
    "0099 0100 0121 0122 1210",
    "2024-01-02-0930 2024-01-02-1015",
    "jan feb march april",
    "2023/report-nov 2023/report-dec 2024/report-jan",
    "Q3-2022 2022Q4 1Q23 FY23-Q2 q3_23 2023-11 H1-2024",
    "w52-2023 2024-W01 week-10-2024",
    "summer-2023 fall-2023 spring-2024 2024-summer",
    "autumn-2023 winter-2023-24 spring-2024",
    "winter-2022 summer-2023 winter-2024",
    "1.0-a3f9c2e 1.1-0bc12de 1.2-20240101 1.3-jan-2024",
]
AMBIGUOUS_NAMES = [
    "01-02-2024 02-01-2024",
    "13-01-2024 01-14-2024",
    "31.02.2024 01.03.2024",
    "14.10.22 21.12.22 09.02.23",
    "141022 211222 090223",
    "11-23 12-23 01-24",
    "1122 0123",
    "30.01 02.02",
    "nov dec jan",
    "week51 week52 week1",
    "kg-98 kg-99 kg-00 kg-01",
    "month-11 month-12 month-01",
    "q4 q1",
    "autumn-2023 winter-2023",
    "2024-Q1 2024-02",
    "2024 2024-03",
    "v1 2024-01-01",
    "v1 2023",
    "v1 jan-2024",
    "issue7-of-2023 issue1-of-2024",
    "1.05 1.1",
    "1.0 v1.0.0",
    "draft v1 v2",
    "old v1 v2",
    "dev latest",
    "final latest",
    "kg kg-2023",
    "kg kg-v1",
    "v2 v3 readme",
    "v1 v1-other",
    "bionic focal",
    "core-1 extension-2",
    "1b2c3d4 9fe01aa",
]


def sort_names(names, template="file:{}.ttl"):
    shuffled = random.Random(0).sample(names, len(names))
    return [shuffled[index] for index in infer_order([template.format(name) for name in shuffled])]


@pytest.mark.parametrize("template", ["file:{}.nt.gz", "http://w3.example/2001/kg/{}"])
@pytest.mark.parametrize("names", ORDERED_NAMES)
def test_infer_order_sorts_names(names, template):
    assert sort_names(names.split(), template) == sort_names(names.split()[::-1], template) == names.split()


@pytest.mark.parametrize("names", AMBIGUOUS_NAMES)
def test_infer_order_rejects_ambiguous_names(names):
    with pytest.raises(kgstore.UsageError, match="order="):
        sort_names(names.split())


@pytest.mark.parametrize("separator", ["-", ".", "_", " ", ""])
@pytest.mark.parametrize(
    "fields", ["Ymd", "dmY", "mdY", "ymd", "dmy", "mdy", "dbY", "BdY", "dby", "Ybd", "bY", "by", "mY", "Ym"]
)
def test_infer_order_never_misorders_dates(fields, separator):
    generator = random.Random(0)
    date_format = separator.join(f"%{field}" for field in fields)
    for _ in range(30):
        offsets = sorted(generator.sample(range(900), generator.randint(2, 5)))
        dates = [date(2021, 6, 1) + timedelta(offset) for offset in offsets]
        names = [*dict.fromkeys(f"kg-{day:{date_format}}" for day in dates)]
        with suppress(kgstore.UsageError):
            assert sort_names(names) == names


@pytest.fixture
def releases(tmp_path):
    for count, name in enumerate(["warty", "hoary", "breezy"], 1):
        (tmp_path / f"{name}.ttl").write_text(PREFIXES + "".join(f":a :p {n} ." for n in range(count)))
    return tmp_path


@pytest.mark.parametrize("order", [["warty", "hoary.ttl", "file:breezy.ttl"], ["warty, hoary", "breezy"]])
def test_order_parameter_resolves_ambiguity(releases, order):
    with pytest.raises(kgstore.UsageError, match="order="):
        kgstore.changes(releases)
    assert kgstore.changes(releases, order=order).steps.select("added", "removed").rows() == [(1, 0)] * 2


@pytest.mark.parametrize(
    ("order", "cause"),
    [("warty,hoary", "breezy"), ("warty,hoary,breezy,hoary", "hoary"), ("warty,hoary,dapper", "dapper")],
)
def test_order_parameter_rejects_invalid_names(releases, order, cause):
    with pytest.raises(kgstore.UsageError, match=cause):
        kgstore.changes(releases, order=order)


def test_order_option_resolves_ambiguity(releases):
    assert "--order" in cli("changes", releases, exit_code=2).stderr
    steps = cli_json("changes", releases, "--order", "warty,hoary", "--order", "breezy")["steps"]
    assert [(step["added"], step["removed"]) for step in steps] == [(1, 0)] * 2
