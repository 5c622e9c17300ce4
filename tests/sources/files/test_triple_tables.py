import datetime
import gzip
from urllib.parse import unquote

import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sources.samples import write_turtle

import kgstore

NAME = "urn:kgstore:name:"
XSD = "http://www.w3.org/2001/XMLSchema#"
ROWS = [
    ("otter", "eats", "crab"),
    ("crab", "lives in", "Côte, Sud"),
    ("007", "eats", "7"),
    ("NA", "is", "na"),
]
TSV = "".join("\t".join(row) + "\n" for row in ROWS)
CSV = "".join(",".join(f'"{cell}"' if "," in cell else cell for cell in row) + "\n" for row in ROWS)
ZOO = "ada\trdf:type\tOtter\nOtter\trdfs:subClassOf\tAnimal\nbo b\trdf:type\tAnimal\nada\teats\tbo b\n"


def read_plain_triples(source):
    """Return the triples of `source`, with plain names decoded."""
    rows = kgstore.open(source).match().rows()
    return {
        tuple(unquote(term[1:-1].removeprefix(NAME)) if NAME in term else term for term in row)
        for row in rows
    }


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("train.txt", TSV),
        ("t.tsv", "head\trelation\ttail\n" + TSV),
        ("t.tsv", "\ufeffMy animals\n\n?S\t?P\t?O\r\n" + TSV.replace("\n", "\t\r\n\r\n")),
        ("t.tsv", "".join("\t".join(f'"{cell}"' for cell in row) + "\n" for row in [("s", "p", "o"), *ROWS])),
        ("t.csv", CSV),
        ("t.csv", pd.DataFrame(ROWS).to_csv()),
        ("t.csv", "0,1,2\n" + CSV),
        ("T.CSV", "# made in May\nSubject;Predicate;Object\n" + TSV.replace("\t", "; ")),
        ("t.csv", "tail,head,relation\n" + "".join(f'"{o}",{s},{p}\n' for s, p, o in ROWS)),
    ],
)
def test_table_dialects_yield_same_triples(write_file, file, text):
    assert read_plain_triples(write_file(file, text)) == set(ROWS)


def test_frames_and_binary_files(tmp_path):
    frame = pl.DataFrame(ROWS, ["head_label", "relation_label", "tail_label"], orient="row")
    frame.write_parquet(tmp_path / "t.parquet")
    (tmp_path / "t.tsv.gz").write_bytes(gzip.compress(TSV.encode()))
    kgstore.load(tmp_path / "store", frame)
    for source in (frame, pd.DataFrame(ROWS), *(tmp_path / f for f in ("t.parquet", "t.tsv.gz", "store"))):
        assert read_plain_triples(source) == set(ROWS)


@given(
    st.lists(st.text(min_size=1).filter(lambda name: ":" not in name), min_size=1, max_size=6, unique=True)
)
def test_plain_names_round_trip(subjects):
    frame = pl.DataFrame({"s": subjects, "p": "next", "o": subjects[::-1]})
    assert read_plain_triples(frame) == set(frame.rows())
    assert kgstore.open(frame).query("SELECT DISTINCT ?s { ?s ?p ?o }").height == len(subjects)


def test_typed_cells_become_literals():
    values = [3, 2.5, True, datetime.date(2031, 5, 6), '"otter"@en', "otter"]
    assert {o for *_, o in read_plain_triples(pd.DataFrame({"s": "a", "p": "has", "o": values}))} == {
        f'"3"^^<{XSD}integer>',
        f'"2.5"^^<{XSD}double>',
        f'"true"^^<{XSD}boolean>',
        f'"2031-05-06"^^<{XSD}date>',
        '"otter"@en',
        "otter",
    }
    assert read_plain_triples(pl.DataFrame({"h": [1, 2], "r": 0, "t": [2, 3]})) == {
        ("1", "0", "2"),
        ("2", "0", "3"),
    }


def test_bare_object_among_iris_is_literal(write_file):
    table = write_file("t.csv", "urn:a,urn:p,otter\nurn:a,urn:p,12\nurn:a,urn:p,urn:b\n")
    assert {o for *_, o in read_plain_triples(table)} == {'"otter"', f'"12"^^<{XSD}integer>', "<urn:b>"}


def test_numeric_objects_use_shared_notation(write_file):
    rows = ["urn:size;1.234,5", "urn:size;2", "urn:zip;01234", "urn:zip;12345", "urn:tag;1,2", "urn:tag;x"]
    table = write_file("t.csv", "".join(f"urn:a;{row}\n" for row in rows))
    numbers = {f'"1234.5"^^<{XSD}decimal>', f'"2"^^<{XSD}integer>', f'"12345"^^<{XSD}integer>'}
    assert {o for *_, o in read_plain_triples(table)} == numbers | {'"01234"', '"1,2"', '"x"'}


def test_tsv_literals_preserve_quotes(write_file):
    table = write_file("t.tsv", 'a\tp\t"12"\na\tp\t"x"@en\na\tp\t"""y""@en"\na\tp\t5" disk\n')
    assert {o for *_, o in read_plain_triples(table)} == {'"12"', '"x"@en', '"y"@en', '5" disk'}


def test_headerless_quads_infer_graph_column(write_file):
    last = write_file("last.tsv", "a\tp\tb\tsea\nb\tp\tc\tsea\nc\tp\td\tland\n")
    first = write_file("first.tsv", "sea\ta\tp\tb\nsea\tb\tp\tc\nland\tc\tp\td\n")
    for file in (last, first):
        with pytest.warns(kgstore.KgstoreWarning, match="columns were read as"):
            graphs = kgstore.open(file).split()
        assert [graphs[name].sizes[0] for name in ("sea", "land")] == [2, 1]


def test_plain_names_select_graphs(write_file, tmp_path):
    kgstore.load(tmp_path / "store", write_file("zoo.tsv", ZOO))
    roots = write_file("roots.csv", "graph,label\nbo b,prey\nada,hunter\n")
    for source in map(kgstore.open, (tmp_path / "zoo.tsv", tmp_path / "store")):
        assert source.split(root_class="Animal").index("bo b") == 1
        assert source.split(roots=roots).index("bo b") == source.split(roots=["bo b"]).index("bo b") == 0
        assert source.split(root_class="Otter", exclude="eats").sizes.tolist() == [1]
        with pytest.raises(kgstore.KgstoreError, match=r"\bcy\b"):
            source.split(roots=["ada", "cy"])
    untyped = pd.DataFrame([("ada", "type", "Otter"), ("bo", "type", "Crab"), ("ada", "eats", "bo")])
    assert kgstore.embed(untyped, "wl", root_class="Otter").names == (NAME + "ada",)


def test_tables_are_data_only_in_directory_without_rdf(write_file, tmp_path):
    write_file("train.txt", TSV)
    write_file("labels.csv", "graph,label,group\notter,big,a\ncrab,small,b\n")
    with pytest.warns(kgstore.KgstoreWarning, match=r": labels\.csv\."):
        assert kgstore.open(tmp_path).graph_names() == ["file:train.txt"]
    write_turtle(tmp_path / "kg.ttl", ":a :p :b .")
    with pytest.warns(kgstore.KgstoreWarning, match=r"labels\.csv, train\.txt"):
        assert kgstore.open(tmp_path).graph_names() == ["file:kg.ttl"]


def test_blank_nodes_are_scoped_per_table(write_file, tmp_path):
    for name in "ab":
        write_file(f"{name}.tsv", f"{name}\thas\t_:x\n_:x\tsize\t{name}\n")
    assert kgstore.open(tmp_path).split(roots=["a"]).sizes.tolist() == [2]


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("t.csv", "graph,label\na,b\n", "3 columns"),
        ("t.csv", "graph,label,group\na,b,c\n", "graph, label, group"),
        ("t.csv", "s,p,o\na,b,c\na,b,c,d\n", "line 3.* 4 "),
        ("t.tsv", "a\tb\tc\na\tb\tc\na\t\tc\n", "line 3.*predicate"),
        ("t.csv", 's,p,o\na,b,"c\nd,e,f\n', "line 2.*quote"),
        ("t.csv", "Saved by Ann, May 5, 2031\ns,p,o\na,b,c\n", "line 2.*header"),
        ("t.csv", 'urn:a,urn:p,"1,250"\nurn:b,urn:p,980\n', r"1250.*1\.25"),
        ("t.csv", "a,b,c,d\n", "graph"),
        ("t.csv", "s,p,o\n", "no triples"),
        ("t.csv", "", "3 columns"),
        ("t.parquet", "a,b,c\n", "Parquet"),
    ],
)
def test_invalid_table_reports_cause(write_file, file, text, message):
    with pytest.raises(kgstore.KgstoreError, match=message):
        kgstore.open(write_file(file, text))


def test_wikidata_predicates_are_recognised_as_plain_names(write_file, tmp_path):
    table = write_file("kg.tsv", "Q42\tP31\tQ5\nQ1\tP31\tQ6\nQ6\tP279\tQ5\nQ42\tP22\tQ1\n")
    kgstore.load(tmp_path / "store", table)
    for source in (table, tmp_path / "store"):
        assert kgstore.open(source).split(root_class="Q5").sizes.tolist() == [1, 3]
    assert not kgstore.open(write_file("other.tsv", "a\tP31\tb\nb\tP279\tc\n")).hierarchy.statements


def test_triple_table_is_distinguished_from_vector_file(write_file, tmp_path):
    table = write_file("kg.csv", "graph,s,p,o\ng1,a,p,b\ng2,a,p,b\ng3,a,q,c\n")
    kgstore.embed(table).save(tmp_path / "vectors.parquet")
    neighbours = [
        kgstore.similar(source, top=1)["neighbour"][0] for source in (table, tmp_path / "vectors.parquet")
    ]
    assert neighbours == ["urn:kgstore:name:g2"] * 2
    with pytest.raises(kgstore.KgstoreError, match=r"vectors\.parquet.* vectors"):
        kgstore.open(tmp_path / "vectors.parquet")
