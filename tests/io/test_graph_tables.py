"""Tests that a table in any common layout reads like the canonical file, or raises with the cause."""

import csv
import io

import openpyxl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import kgstore
from kgstore.io.graph_tables import GraphTable
from kgstore.rdf.names import is_absolute

GRAPHS = ["urn:a", "urn:b,c", "urn:d"]
LABELS = ["1", "0", "1"]


def read_table(directory, content, name="table.csv", is_graph=is_absolute):
    (directory / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return GraphTable.read(directory / name, is_graph)


def build_workbook(**sheets):
    book = openpyxl.Workbook()
    buffer = io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        "id\tbond\tlabel_x\n1\turn:a\t1\n2\turn:b,c\t0\n3\turn:d\t1\n",
        "bond\tid\tlabel_x\nurn:a\t1.0\t1\nurn:b,c\t2.0\t0\nurn:d\t3.0\t1\n",
        '\ufeffGraph,Group\r\nurn:a,1\r\n"urn:b,c",0\r\n\r\nurn:d,1\r\n,\r\n',
        "My labels;;\nSource: https://example.org/\n\ngraph;kind;\nurn:a;1;\nurn:b,c;0;\nurn:d; 1 ;\n",
        "# graph and label\nurn:a 1\nurn:b,c  0\nurn:d 1",
        ',graph,y\n0,urn:a,1\n1,"urn:b,c",0\n2,urn:d,1\n',
        '"graph" "toxic"\n"1" "urn:a" 1\n"2" "urn:b,c" 0\n"3" "urn:d" 1\n',
        "V1\tV2\nurn:a\t1\nurn:b,c\t0\nurn:d\t1\n",
        "```\ngraph\t1\nurn:a\t1\nurn:b,c\t0\nurn:d\t1\n```\n",
        'urn:a,1\n"urn:b,c",0\nurn:d,1\n',
        'graph, label, notes\rurn:a, 1, 5" disk\r "urn:b,c" , 0, "x, y"\rurn:d, 1, 3" disk',
        "graph|label|group\nurn:a|1|x\nurn:b,c|0|x\ngraph|label|group\nurn:d|1|y\n",
        "toxic\tname\tgraph\tnotes\n1\tA\turn:a\t\n0\tB\turn:b,c\tcheck\n1\tD\turn:d\t\n",
    ],
)
def test_read_layout_variants(tmp_path, text):
    table = read_table(tmp_path, text)
    assert (table.graphs, table.get_labels()) == (GRAPHS, LABELS)


def test_read_workbook(tmp_path):
    rows = [
        ["Results"],
        [],
        [None, "graph", "toxic"],
        *([None, g, int(y)] for g, y in zip(GRAPHS, LABELS, strict=True)),
    ]
    table = read_table(tmp_path, build_workbook(about=[["Made in May"]], data=rows), "table.XLSX")
    assert (table.graphs, table.get_labels()) == (GRAPHS, LABELS)
    with pytest.raises(kgstore.KgstoreError, match="several sheets: old, new"):
        read_table(tmp_path, build_workbook(old=rows, new=rows), "table.xlsx")
    with pytest.raises(kgstore.KgstoreError, match="kgstore reads tables as"):
        read_table(tmp_path, "graph,label", "table.xlsx")


def test_read_workbook_with_distant_cell_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = "urn:a"
    book.active["XFD1000000"] = "isolated"
    book.save(tmp_path / "table.xlsx")
    with pytest.raises(kgstore.KgstoreError, match="20,000,000 cells"):
        GraphTable.read(tmp_path / "table.xlsx", is_absolute)


@pytest.mark.parametrize("name", ["roots.txt", "roots.csv"])
@pytest.mark.parametrize("above", ["", "# roots\n", "graph\n", "Towns, by size\n"])
@pytest.mark.parametrize("iris", [GRAPHS, ["urn:Rome,_Ohio", "urn:Troy,_Ohio"]])
def test_read_list_keeps_commas_in_iris(tmp_path, name, above, iris):
    assert read_table(tmp_path, above + "\n".join(iris), name).graphs == iris


@pytest.mark.parametrize(
    "labels", [["NA", "EU", "null"], ["<5", "5", ">5"], ["1.1", "1.10", "01.1"], ["urn:x", "urn:X", "urn:x"]]
)
def test_labels_are_exact_text(tmp_path, labels):
    text = "graph\tlabel\n" + "".join(f"{g}\t{y}\n" for g, y in zip(GRAPHS, labels, strict=True))
    assert read_table(tmp_path, text).get_labels() == labels


def test_plain_tsv_keeps_its_quotes(tmp_path):
    assert read_table(tmp_path, 'urn:a\t"big" cat\nurn:b\t"x"@en\n').get_labels() == ['"big" cat', '"x"@en']


@given(
    st.lists(st.text('xy,;|"<>#\t _', min_size=1, max_size=5), min_size=1, max_size=4),
    st.sampled_from(",;\t"),
)
def test_read_csv_writer_round_trip(tmp_path_factory, labels, delimiter):
    assume(all(label == label.strip() for label in labels))
    graphs = [f"urn:g;{n},{n}" for n in range(len(labels))]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("graph", "label"), *zip(graphs, labels, strict=True)])
    table = read_table(tmp_path_factory.mktemp("table"), text.getvalue())
    assert (table.graphs, table.get_labels()) == (graphs, labels)


def test_labels_that_are_iris_are_not_taken_for_graphs(tmp_path):
    table = read_table(tmp_path, "group,person\nurn:g,urn:a\nurn:g,urn:b\nurn:h,urn:c\n")
    assert (table.graphs, table.get_labels()) == (["urn:a", "urn:b", "urn:c"], ["urn:g", "urn:g", "urn:h"])


def test_find_column_ignores_case(tmp_path):
    table = read_table(tmp_path, "A,B,Similarity\nurn:a,urn:b,0.50\nurn:b,urn:a,-1\n")
    assert table.get_cells(table.find_column("similarity")) == ["0.50", "-1"]
    with pytest.raises(kgstore.UsageError, match="Did you mean Similarity"):
        table.find_column("simlarity")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("graph,colour,shape\nurn:a,red,round\nurn:b,red,round\n", "colour, shape.*`column=`"),
        ("graph,notes,split\nurn:a,x,train\nurn:b,y,test\n", "notes, split.*`column=`"),
        ("graph,comment,part\nurn:a,x,train\nurn:b,y,dev\n", "comment, part"),
        ("graph,notes,cv_fold\nurn:a,x,1\nurn:b,y,2\n", "notes, cv_fold"),
        ("graph,notes,name\nurn:a,x,Al\nurn:b,x,Bo\nurn:c,y,Cy\n", "notes, name"),
        ("graph,split\nurn:a,train\nurn:b,test\n", "labels: split"),
        ("graph,class,toxic\nurn:a,x,1\nurn:b,x,0\n", "class, toxic"),
        ("graph,label_a,label_b\nurn:a,x,1\nurn:b,x,0\n", "label_a, label_b"),
        ("old,new,label\nurn:a,urn:c,x\nurn:b,urn:d,y\n", "graphs.*any of: old, new"),
        ("graph,label\nurn:a,Mg\nurn:b,MG\n", "Mg and MG"),
        ("graph,label\nurn:a,sea weed\nurn:b,sea\u00a0weed\n", "one label or two"),
        ("graph,label\nurn:a,1\nurn:b,1.0\n", "1 and 1.0"),
        ("graph,label\nurn:a,1\nurn:b,0\nurn:c,NaN\n", "NaN among"),
        ("graph,label\nurn:a,x\n,y\n", "line 3 is a row without a graph"),
        ("graph,label\nurn:a,x\nurn:b,c,y\nurn:d,x\n", "line 3 has 3 cells"),
        ('graph,label\nurn:a,"x\nurn:b,y\nurn:c,z"\n', "line 2: a quote"),
        ('graph,label\nurn:a,x\nurn:b,"y\n', "line 3.*quotes"),
        ("urn:1,2-diol\nurn:1,3-diol\n", "two ways"),
        ("graph,label\n,z\nurn:a,x\nurn:b,y\n", "line 2: z looks like data"),
        ("id,graph\n1,urn:a\n2,urn:b\n", "no column of labels"),
        ("graph,toxic,lab\nurn:a,,x\nurn:b,,x\n", "toxic, lab"),
        ("graph,label\nurn:a,no\nurn:b,\uff4e\uff4f\n", "one label or two"),
        ("urn:a,x\ngraph,label\nurn:b,y\n", "line 2 is a header"),
        ('graph,label,notes\n\nurn:a,x,"two\nlines"\n,y\n', "line 5 is a row without"),
        ("graph,toxic,group_id\nurn:a,1,x\nurn:b,0,x\n", "toxic, group_id"),
        ("graph,label\nurn:a,caf\u00e9\n".encode("latin-1"), "not UTF-8"),
        ("one,two\n1,2\n", "No row"),
        ("", "No row"),
        ("urn:a,x".encode("utf-16"), "not UTF-8"),
    ],
)
def test_get_labels_refuses_ambiguous_table(tmp_path, text, message):
    with pytest.raises(kgstore.KgstoreError, match=message):
        read_table(tmp_path, text).get_labels()


@pytest.mark.parametrize(
    "text",
    [
        "http//example.org/a\nhttp://example.org/b\n",
        "http://example.org/a b\nhttp://example.org/c\n",
        "exx:a\nurn:b\n",
        "exx:a\tx\ngraph\tlabel\nurn:b\ty\n",
        "graph\ntulip\nrose\n",
        "mol7\tx\nmol2\ty\nmol3\tz\n",
        "tulip\tred\nrose\tred\nlily\twhite\n",
    ],
)
def test_read_refuses_misspelt_first_row(tmp_path, text):
    with pytest.raises(kgstore.KgstoreError, match=r"line [12]: .* looks like data"):
        read_table(tmp_path, text, is_graph=lambda c: is_absolute(c) or c in ("mol2", "mol3", "rose", "lily"))
