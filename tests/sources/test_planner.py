import pytest
from hypothesis import given
from hypothesis import strategies as st
from sources.reference_traversal import count_unlabelled, get_triples, traverse_reference
from sources.samples import write_turtle
from support import EX, PREFIXES, create_store, get_triple_sets

import kgstore
from kgstore.graphs import neighbourhoods
from kgstore.sources.source import get_backend

KG = """:Cat rdfs:subClassOf :Animal . :Cat owl:equivalentClass :Feline . :Ghost a owl:Class .
:tom a :Cat ; :chases :jerry . :jerry a :Animal ; :eats :cheese . :cheese :from :cow . :kit a :Feline ."""


@pytest.mark.parametrize(
    ("file", "options", "expected"),
    [
        ("mutag.nt.gz", {"root_class": "Compound"}, (340, 73_883, 12, 1575)),
        (
            "mutag.nt.gz",
            {"root_class": "Compound", "with_schema": True, "depth": "all"},
            (340, 90_397, 32, 1631),
        ),
        ("aifb-stripped.nt.gz", {"roots": "aifb-labels.tsv"}, (176, 48_810, 4, 3890)),
        ("aifb.n3.gz", {"root_class": "ResearchGroup"}, (5, 21_709, 11, 15_604)),
        ("bgs-geochronology.nt.gz", {"root_class": "skos:Concept"}, (423, 27_901, 10, 1360)),
    ],
)
@pytest.mark.filterwarnings("ignore:Relative IRIs")
def test_counts_on_public_data(data, file, options, expected):
    roots = {"roots": data / options["roots"]} if "roots" in options else {}
    stats = kgstore.open(data / file).split(**options | roots).stats()
    assert tuple(stats[key] for key in ("graphs", "triples", "min_triples", "max_triples")) == expected
    if options.get("with_schema"):
        assert round(stats["mean_intersection"], 2) == 30.02


_node = st.sampled_from([":a", ":b", ":c", ":A", "_:x", "_:y", "_:z"])
_annotation = st.builds("~ {} {{| :q {} |}}".format, st.sampled_from([":c", ":r", "_:r", "_:x"]), _node)
_statement = st.tuples(
    _node, st.sampled_from([":p", ":q", "a"]), _node | st.just("1"), st.just("") | _annotation
)
_traversal = st.fixed_dictionaries(
    {
        "depth": st.sampled_from([1, 2, 3, "all"]),
        "incoming": st.booleans(),
        "with_schema": st.booleans(),
        "plain_hops": st.booleans(),
        "exclude": st.sampled_from([[], [EX + "q"]]),
    }
)


@given(st.lists(_statement, max_size=12), _traversal)
def test_split_matches_reference_traversal(tmp_path_factory, statements, traversal):
    text = ":a :p :b . :b :p 1 ; :q 1 . :A rdfs:subClassOf :B ." + "".join(
        " ".join(row) + " . " for row in statements
    )
    store = create_store(text)
    expected = [
        count_unlabelled(traverse_reference(get_triples(store), f"<{EX}{root}>", **traversal))
        for root in "ab"
    ]
    file = tmp_path_factory.mktemp("kg") / "kg.ttl"
    file.write_text(PREFIXES + text)
    for source in (store, file):
        graphs = kgstore.open(source).split(roots=[EX + "a", EX + "b"], **traversal)
        assert [*map(count_unlabelled, get_triple_sets(graphs))] == expected


def test_lists_and_annotations_cost_no_hop():
    source = kgstore.open(create_store(":a :list (:b :c) {| :by :d |} . :c :p :e . :d :p :e . :e :p 1 ."))
    sizes = [source.split(roots=[EX + "a"], depth=depth).sizes[0] for depth in (1, 2, 3)]
    assert sizes == [1 + 4 + 2, 1 + 4 + 2 + 2, 1 + 4 + 2 + 2 + 1]
    assert source.split(roots=[EX + "a"], plain_hops=True).sizes[0] == 1 + 2


@pytest.mark.parametrize("kind", ["file", "store"])
def test_long_list_needs_few_requests(tmp_path, monkeypatch, kind):
    text = f":a :list ( {' '.join(map(str, range(5000)))} ) ."
    source = kgstore.open(write_turtle(tmp_path / "kg.ttl", text) if kind == "file" else create_store(text))
    match = source.match
    requests = []
    monkeypatch.setattr(source, "match", lambda **terms: requests.append(terms) or match(**terms))
    assert source.split(roots=[EX + "a"], depth=1).sizes.tolist() == [10_001]
    assert len(requests) < 100


def test_url_as_root_is_redacted():
    with pytest.raises(kgstore.KgstoreError, match=r" https://example\.org/r\."):
        kgstore.open(create_store(KG)).split(roots="https://ann:SECRET@example.org/r")


def test_class_covers_subclasses_and_equivalents():
    source = kgstore.open(create_store(KG))
    assert source.split(root_class="Animal").names == (EX + "jerry", EX + "kit", EX + "tom")
    assert source.split(root_class=f"<{EX}Cat>", exclude="chases").sizes.tolist() == [1, 1]


def test_roots_query_with_ontology_file(tmp_path):
    (tmp_path / "roots.rq").write_text(f"SELECT ?s WHERE {{ ?s <{EX}chases> ?o }}")
    (tmp_path / "more.ttl").write_text(PREFIXES + ":Animal rdfs:subClassOf :Being .")
    graphs = kgstore.open(create_store(KG)).split(
        roots_query=tmp_path / "roots.rq", ontology=tmp_path / "more.ttl"
    )
    assert graphs.names == (EX + "tom",)
    assert graphs.hierarchy.ancestors(EX + "Cat") == [EX + "Animal", EX + "Being"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "root_class.*Animal"),
        ({"root_class": "animl"}, "animl.*Animal"),
        ({"root_class": "Ghost"}, "Ghost.*instances"),
        ({"root_class": "Cat", "exclude": "chase"}, "chases"),
        ({"root_class": "Cat", "graphs": "urn:x"}, "urn:x"),
        ({"roots": [EX + "tom", EX + "tmo", EX + "kit"]}, f"{EX}tmo"),
        ({"root_class": "Cat", "roots": [EX + "tom"]}, "root_class.*roots"),
        ({"root_class": "Cat", "depth": 0}, "depth"),
    ],
)
def test_invalid_selection_reports_cause(options, message):
    with pytest.raises(kgstore.KgstoreError, match=message):
        kgstore.open(create_store(KG)).split(**options)


def test_ambiguous_local_name_raises():
    with pytest.raises(kgstore.UsageError, match="ambiguous"):
        kgstore.open(create_store(":a a :Cat . :b a <urn:other:Cat> .")).split(root_class="Cat")


def test_hub_exceeds_triple_limit(monkeypatch):
    monkeypatch.setattr(neighbourhoods, "MAX_GRAPH_TRIPLES", 10)
    store = create_store(":a :p :hub . :hub :q " + ", ".join(map(str, range(20))) + " .")
    with pytest.raises(kgstore.KgstoreError, match="limit of 10 triples"):
        kgstore.open(store).split(roots=[EX + "a"])


def test_linked_blank_roots_warn_and_exceed_triple_limit(monkeypatch):
    source = kgstore.open(
        create_store("".join(f"_:p{n} a :Person ; :knows _:p{(n + 1) % 9} ." for n in range(9)))
    )
    with pytest.warns(kgstore.KgstoreWarning, match="plain_hops"):
        assert set(source.split(root_class="Person").sizes) == {18}
    monkeypatch.setattr(neighbourhoods, "MAX_TOTAL_TRIPLES", 100)
    assert set(source.split(root_class="Person", plain_hops=True).sizes) == {4}
    with pytest.raises(kgstore.KgstoreError, match=r"limit of 100 triples.*plain_hops"):
        source.split(root_class="Person")


def test_instance_counts_match_split_sizes(tmp_path):
    (tmp_path / "kg.ttl").write_text(
        PREFIXES
        + """:Cat rdfs:subClassOf :Pet . :Pet owl:equivalentClass :Companion . :Dog rdfs:subClassOf :Pet .
        :tom a :Cat, :Pet . :rex a :Dog . [] a :Companion . :Cat a owl:Class . [] a owl:Class ."""
    )
    source = kgstore.open(tmp_path / "kg.ttl")
    counts = get_backend(source).schema.count_instances_by_class([*source.class_counts()], source.hierarchy)
    assert counts == {iri: len(source.split(root_class=iri)) for iri in source.class_counts()}
    assert counts[EX + "Pet"] == 3
    with pytest.raises(kgstore.KgstoreError, match=r":Pet \(3\)"):
        source.split()


def test_root_with_empty_graph_raises():
    source = kgstore.open(create_store(":a a :T . :b a :T ; :p 1 ."))
    with pytest.raises(kgstore.KgstoreError, match=f"{EX}a .*exclude"):
        source.split(root_class="T", exclude="rdf:type")
    with pytest.raises(kgstore.KgstoreError, match=f"{EX}x9f86d0818#café"):
        source.split(roots=[EX + "x9f86d0818#café"])


def test_name_lookup_normalises_unicode():
    assert kgstore.open(create_store(":caf\u00e9 { :a :p 1 }")).split().index(EX + "cafe\u0301") == 0


def test_empty_query_raises(tmp_path):
    (tmp_path / "q.rq").write_text("# to do\n")
    with pytest.raises(kgstore.KgstoreError, match=r"q\.rq.*query"):
        kgstore.open(create_store(":a :p 1 .")).split(graph_query=tmp_path / "q.rq")
