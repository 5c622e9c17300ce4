"""Tests of labels for query-defined graphs and for graphs with non-IRI names."""

import json

import pytest
from support import PREFIXES, cli

import kgstore

READINGS = "".join(f':r{n} :hour "2031-05-06T{n // 2:02}" ; :level {n} .' for n in range(8))
BY_HOUR = "SELECT * { ?s :hour ?graph ; ?p ?o }"
ZOO = "ada\ttype\tOtter\nbo b\ttype\tOtter\ncy\ttype\tCrab\nada\teats\tcy\nbo b\teats\tfish\n"


def test_label_table_matches_query_defined_graphs(tmp_path):
    (tmp_path / "kg.ttl").write_text(PREFIXES + READINGS)
    (tmp_path / "labels.csv").write_text("graph,label\n2031-05-06T03,busy\n2031-05-06T00,calm\n")
    with pytest.warns(kgstore.KgstoreWarning, match=r"\b2\b.*\b4\b"):
        graphs, labels = kgstore.labelled_graphs(
            tmp_path / "kg.ttl", table=tmp_path / "labels.csv", graph_query=BY_HOUR
        )
    assert (graphs.index("2031-05-06T00"), graphs.sizes.tolist(), labels) == (1, [4, 4], ["busy", "calm"])


def test_compare_command_applies_graph_query(tmp_path):
    (tmp_path / "q.rq").write_text(BY_HOUR)
    for name in "ab":
        (tmp_path / f"{name}.ttl").write_text(PREFIXES + f':r :hour "noon" . :{name} :level 1 .')
    result = cli("compare", "a.ttl", "b.ttl", "--graph-query", "q.rq", "--json", cwd=tmp_path)
    assert json.loads(result.stdout)["distance"] == pytest.approx(0, abs=1e-6)


@pytest.mark.filterwarnings("ignore::kgstore.KgstoreWarning")
@pytest.mark.parametrize(("options", "count"), [({}, 3), ({"root_class": "Otter"}, 2)])
def test_label_table_matches_plain_names(tmp_path, options, count):
    (tmp_path / "zoo.tsv").write_text(ZOO)
    (tmp_path / "labels.tsv").write_text("name\tlabel\nbo b\tshy\nada\tbold\ncy\tshy\n")
    graphs, labels = kgstore.labelled_graphs(tmp_path / "zoo.tsv", table=tmp_path / "labels.tsv", **options)
    assert (graphs.index("bo b"), labels) == (0, ["shy", "bold", "shy"][:count])
