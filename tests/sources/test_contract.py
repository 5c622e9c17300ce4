"""The contract of every kind of source. Expected graphs are literal, or from the reference traversal."""

import warnings
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import polars as pl
import pyoxigraph as ox
import pytest
import rdflib
from sources.reference_traversal import count_unlabelled, format_term, get_triples, traverse_reference
from sources.samples import write_turtle
from support import EX, create_store, get_triple_sets

import kgstore
from kgstore.rdf import vocabulary as v
from kgstore.sources import registry
from kgstore.sources.source import get_backend

SCHEMA = """:Barge rdfs:subClassOf :Boat . :Boat owl:equivalentClass :Vessel . :Boat a owl:Class .
:ada skos:broader :fleet . :navy skos:narrower :bo . :cy owl:sameAs :flagship ."""
GRAPHS = {
    "east": ":ada a :Barge ; :port :ghent ; :length 40 ; :hull [ :steel 1 ] . :ghent :river :lys .",
    "north": ':ada-2 a :Boat ; :tows :bo . :bo a :Vessel ; :port :ghent ; :name "Bö"@sv . :lys :km 202 .',
    "schema": SCHEMA,
    "west": ":cy a :Boat ; :port :hull . :di a :Barge . [] a :Raft ; :logs 5 . [] a :Raft ; :logs 6 .",
}
BOATS = [EX + name for name in ("ada", "ada-2", "bo", "cy", "di")]
TRIG = "".join(f"<file:{name}.ttl> {{ {turtle} }}\n" for name, turtle in GRAPHS.items())
QUADS = [tuple(map(str, quad)) for quad in create_store(TRIG)]
TRAVERSALS = [
    {},
    {"depth": 1},
    {"depth": "all", "with_schema": True},
    {"depth": 3, "incoming": True},
    {"depth": 3, "exclude": [EX + "port"]},
    {"depth": 1, "plain_hops": True},
]
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:rdflib")


class Rows(list):
    """Quads as tuples of terms: the input of a plug-in source that these tests register."""


class RowSource(kgstore.Source):
    def __init__(self, rows):
        super().__init__("The rows")
        self.table = pl.DataFrame(rows, ["s", "p", "o", "g"], orient="row")

    def match(self, *, subjects=None, predicates=None, objects=None):
        terms_by_column = {"s": subjects, "p": predicates, "o": objects}
        conditions = [
            pl.col(name).is_in(terms) for name, terms in terms_by_column.items() if terms is not None
        ]
        return self.table.filter(True, *conditions).drop("g")

    def named_graphs(self):
        return self.table["g"].drop_nulls().unique().to_list()

    def quads(self, graphs):
        return self.table.filter(pl.col("g").is_in(graphs))


LOCAL = ["file", "directory", "rdflib", "pyoxigraph", "store", "table", "frame", "plugin"]
SERVERS = [
    pytest.param(name, marks=pytest.mark.xdist_group("servers"))
    for name in ("oxigraph", "virtuoso_system", "virtuoso_extra", "jena")
]


@pytest.fixture(params=[*LOCAL, "mock", *SERVERS])
def publish(request, tmp_path, monkeypatch):
    """Return a function that maps `{graph name or None: Turtle}` to a location of each kind of source."""

    def create_location(graphs):
        trig = format_trig(graphs)
        quads = [(*map(format_term, quad.triple), format_graph_name(quad)) for quad in create_store(trig)]
        if request.param == "directory" and None in graphs:
            pytest.skip("A directory has no default graph")
        if request.param.startswith(("rdflib", "virtuoso", "jena")) and "{|" in trig:
            pytest.skip("This version does not support RDF 1.2")
        match request.param:
            case "file":
                return write_turtle(tmp_path / "kg.trig", trig)
            case "directory":
                (tmp_path / "kg").mkdir()
                for name, turtle in graphs.items():
                    write_turtle(tmp_path / "kg" / f"{name}.ttl", turtle)
                return tmp_path / "kg"
            case "rdflib":
                dataset = rdflib.Dataset()
                dataset.parse(data=create_store(trig).dump(format=ox.RdfFormat.N_QUADS), format="nquads")
                return dataset
            case "pyoxigraph":
                return create_store(trig)
            case "store":
                kgstore.load(tmp_path / "store", write_turtle(tmp_path / "kg.trig", trig))
                return tmp_path / "store"
            case "table":
                lines = ["\t".join(cell or "" for cell in row) for row in [("s", "p", "o", "g"), *quads]]
                (tmp_path / "kg.tsv").write_text("\n".join(lines), encoding="utf-8")
                return tmp_path / "kg.tsv"
            case "frame":
                return pl.DataFrame(quads, dict.fromkeys("spog", pl.String), orient="row")
            case "plugin":
                monkeypatch.setattr(registry, "KINDS", dict(registry.KINDS))
                registry.register_source(
                    "rows", lambda location: isinstance(location, Rows), lambda rows, _: RowSource(rows)
                )
                return Rows(quads)
            case "mock":
                quirks = {"cap": 10} if graphs is GRAPHS else {"relabel": "{|" not in trig}
                return request.getfixturevalue("serve")(trig, **quirks).url
        if request.param.startswith("virtuoso") and None in graphs:
            pytest.skip("Virtuoso has no default graph")
        return request.getfixturevalue(f"{request.param}_server").serve(list(create_store(trig)))

    return create_location


@pytest.fixture
def location(publish):
    return publish(GRAPHS)


def format_trig(graphs):
    return "".join(
        f"<file:{name}.ttl> {{ {turtle} }}\n" if name else turtle for name, turtle in graphs.items()
    )


def format_graph_name(quad):
    return None if quad.graph_name == ox.DefaultGraph() else str(quad.graph_name)


def count_graph_triples(graphs):
    return [count_unlabelled(triples) for triples in get_triple_sets(graphs)]


def compute_expected_graph(root, **traversal):
    return count_unlabelled(traverse_reference({quad[:3] for quad in QUADS}, f"<{root}>", **traversal))


def test_contract_covers_every_built_in_kind():
    kgstore.open("demo")
    assert set(registry.KINDS) == {"files", "demo", "store", "pyoxigraph", "rdflib", "frame", "endpoint"}


def test_source_exposes_only_documented_members():
    read_members = {
        "location",
        "match",
        "named_graphs",
        "quads",
        "graph_names",
        "query",
        "hierarchy",
        "prefixes",
    }
    other_members = {
        "class_counts",
        "predicate_counts",
        "split",
        "batches",
        "triples_in_no_graph",
        "read_labels",
    }
    for source in (kgstore.open("demo"), RowSource(QUADS)):
        members = {name for name in dir(source) if not name.startswith("_")}
        assert members - {"table"} == read_members | other_members


def test_plugin_overrides_are_used_by_split(tmp_path):
    class CustomSource(RowSource):
        @property
        def prefixes(self):
            return super().prefixes | {"harbour": EX}

        def query(self, text, **options):
            return super().query(text.replace("TOWS", "harbour:tows"), **options)

    (tmp_path / "roots.rq").write_text("SELECT ?tug { ?tug TOWS ?boat }")
    assert CustomSource(QUADS).split(roots_query=tmp_path / "roots.rq").names == (EX + "ada-2",)
    assert CustomSource(QUADS).split(roots=["harbour:cy"]).names == (EX + "cy",)


def test_selection_is_resolved_before_first_batch(tmp_path):
    query = tmp_path / "roots.rq"
    query.write_text(f"SELECT ?boat {{ ?boat <{EX}port> ?port }}")
    ontology = write_turtle(tmp_path / "ontology.ttl", ":Boat rdfs:subClassOf :Craft .")
    batches = kgstore.open(create_store(TRIG)).batches(roots_query=query, ontology=ontology, size=1)
    query.unlink()
    ontology.unlink()
    assert [batch.names for batch in batches] == [(EX + "ada",), (EX + "bo",), (EX + "cy",)]


def test_match_counts_and_query(location):
    source = kgstore.open(location)
    assert [Path(name.removeprefix("file:")).stem for name in source.graph_names()] == list(GRAPHS)
    triples = source.match(predicates=[f"<{EX}port>"], objects=[f"<{EX}ghent>", f"<{EX}absent>"])
    assert set(triples["s"]) == {f"<{EX}ada>", f"<{EX}bo>"}
    assert source.match(subjects=[]).is_empty()
    assert source.predicate_counts() == Counter(quad[1][1:-1] for quad in QUADS)
    assert source.class_counts() == Counter(quad[2][1:-1] for quad in QUADS if quad[1] == f"<{v.TYPE}>")
    assert get_backend(source).has_predicate(f"<{EX}tows>")
    assert not get_backend(source).has_predicate(f"<{EX}ada>")
    towed = source.query(f"SELECT ?boat {{ GRAPH <file:north.ttl> {{ ?tug <{EX}tows> ?boat }} }}")
    assert towed.rows() == [(f"<{EX}bo>",)]


def test_split_by_class(location):
    source = kgstore.open(location)
    for traversal in TRAVERSALS:
        graphs = source.split(root_class="Boat", **traversal)
        assert list(graphs.names) == BOATS
        assert count_graph_triples(graphs) == [compute_expected_graph(root, **traversal) for root in BOATS]
        assert graphs.selection == kgstore.Selection(root_class="Boat", **traversal)
    assert graphs.hierarchy.parents(EX + "Barge") == (EX + "Boat",)
    assert graphs.hierarchy.parents(EX + "bo") == (EX + "navy",)


def test_several_classes_select_union_of_instances(location):
    source = kgstore.open(location)
    graphs = source.split(root_class=["Raft", EX + "Barge"])
    expected = [*source.split(root_class="Barge").names, *source.split(root_class="Raft").names]
    assert (len(graphs), list(graphs.names)) == (4, expected)
    assert graphs.selection.root_class == ("Raft", EX + "Barge")
    assert list(source.split(root_class=["Barge", "Boat"]).names) == BOATS
    with pytest.raises(kgstore.UsageError, match="Bote"):
        source.split(root_class=["Raft", "Bote"])


def test_time_windows_query_groups_by_utc_hour(publish):
    times = [
        "2031-05-06T07:00:00Z",
        "2031-05-06T07:59:59.5",
        "2031-05-06T09:30:00+02:00",
        "2031-05-06T13:15:00+05:30",
        "2031-05-06T13:45:00+05:45",
        "2031-05-06T04:30:00-03:30",
        "2031-05-07T00:10:00.25+14:00",
        "2031-01-01T00:20:00+00:30",
        "2031-12-31T23:40:00-00:30",
        "2031-04-30T22:00:00-05:00",
        *(f"{year}-03-01T00:00:00+01:00" for year in (2000, 2031, 2032, 2100)),
        *(f"{year}-02-28T23:00:00-01:00" for year in (2000, 2031, 2032, 2100)),
    ]
    turtle = "".join(
        f':o{index} <http://www.w3.org/ns/sosa/resultTime> "{time}"^^xsd:dateTime .'
        for index, time in enumerate(times)
    )
    graphs = kgstore.open(publish({"readings": turtle})).split(graph_query="examples/time-windows.rq")
    expected = {}
    for index, time in enumerate(map(datetime.fromisoformat, times)):
        utc_time = time.astimezone(UTC) if time.tzinfo else time
        expected[f"<{EX}o{index}>"] = f"urn:kgstore:name:{utc_time:%Y-%m-%dT%H}"
    assert dict(graphs.triples().select("s", "graph").rows()) == expected


def test_named_graphs(location):
    graphs = kgstore.open(location).split()
    assert count_graph_triples(graphs) == [
        count_unlabelled(quad[:3] for quad in QUADS if quad[3] == f"<file:{name}.ttl>") for name in GRAPHS
    ]
    confined = kgstore.open(location, source_graphs=["file:west.ttl"])
    assert confined.split(root_class="Boat").names == (EX + "cy",)


def test_batches_concatenate_to_split(location):
    source = kgstore.open(location)
    for options in (
        {},
        {"root_class": "Boat"},
        {"root_class": "Raft"},
        {"roots": BOATS[::-1], "exclude": "port"},
    ):
        expected = source.split(**options)
        for size in (1, 3):
            batches = list(source.batches(size=size, **options))
            assert [len(batch) for batch in batches[:-1]] == [size] * ((len(expected) - 1) // size)
            joined = kgstore.GraphSet.concat(batches)
            assert (joined.names, count_graph_triples(joined)) == (
                expected.names,
                count_graph_triples(expected),
            )
            assert joined.selection == expected.selection
            assert joined.content_hashes.tolist() == expected.content_hashes.tolist()


def test_exclude_applies_to_graphs_and_hierarchy(location, tmp_path):
    source = kgstore.open(location)
    ontology = write_turtle(tmp_path / "more.ttl", ":di skos:broader :fleet . :Boat rdfs:subClassOf :Craft .")
    for iri, stored_predicate in [
        (v.BROADER,) * 2,
        (v.NARROWER, v.BROADER),
        (v.SUBCLASS,) * 2,
        (v.SAME_AS,) * 2,
    ]:
        for options in ({"root_class": "Boat", "with_schema": True}, {}):
            graphs = source.split(exclude=iri, ontology=ontology, **options)
            assert f"<{iri}>" not in graphs.triples()["p"]
            remaining = {v.BROADER, v.SUBCLASS, v.SAME_AS, v.EQUIVALENT_CLASS, v.TYPE} - {stored_predicate}
            assert {predicate for _, predicate, _ in graphs.hierarchy.statements} == remaining
            assert graphs.selection.exclude == (iri,)
            assert len(graphs) == len(BOATS if options else GRAPHS)


def test_invalid_selection_raises(location):
    source = kgstore.open(location)
    for options, message in [
        ({"root_class": "Bote"}, "Bote.*Boat"),
        ({"roots": [EX + "absent"]}, EX + "absent"),
        ({"depth": 3}, "depth=3"),
        ({"size": 0}, "size.*0"),
    ]:
        with pytest.raises(kgstore.KgstoreError, match=message):
            next(source.batches(**options))


LISTS = f"""
:short a :Crew ; :members ( :ann :bo ) .
:long a :Crew ; :members ( {" ".join(map(str, range(70)))} :cy ) ; :next :short .
:odd a :Crew, [ a owl:Class ; owl:unionOf ( :Crew [ owl:complementOf :Boat ] ) ] .
:ann :born [ :in :ghent ] . :cy :age 9 . :ghent :river :lys . :Boat a owl:Class ; rdfs:label "boat" ."""
ANNOTATED = """
:ann a :Crew ; :won :cup {| :year 1990 ; :by :jury {| :votes 3 |} |} ;
     :has [ :size 01 ~ :weighing {| :on :scale |} ] .
:bo a :Crew ; :won :cup ; :lost :plate ~ :weighing {| :year 2001 |} ; :has [ :size 1 ] .
:jury :chair :cy {| :since 1980 |} . :cy :age 9 ."""


@pytest.mark.parametrize("turtle", [LISTS, ANNOTATED], ids=["lists", "annotations"])
def test_blank_nodes_and_annotations_cost_no_hop(publish, turtle):
    source = kgstore.open(publish({"crews": turtle}))
    triples = get_triples(create_store(turtle))
    for traversal in [
        *TRAVERSALS,
        {"depth": 1, "exclude": [EX + "won"] if "won" in turtle else [EX + "members"]},
    ]:
        if traversal.get("exclude") == [EX + "port"]:
            continue
        graphs = source.split(root_class="Crew", **traversal)
        expected = [
            count_unlabelled(traverse_reference(triples, f"<{root}>", **traversal)) for root in graphs.names
        ]
        assert count_graph_triples(graphs) == expected, traversal
    member = source.split(roots=[EX + "cy"], depth=1, incoming=True)
    assert count_graph_triples(member) == [
        count_unlabelled(traverse_reference(triples, f"<{EX}cy>", depth=1, incoming=True))
    ]


def test_anonymous_classes_are_not_roots(publish):
    assert kgstore.open(publish({"crews": LISTS})).split(root_class="owl:Class").names == (EX + "Boat",)


def test_split_by_graph_query(location):
    source = kgstore.open(location)
    by_port = f"SELECT ?graph ?s ?p ?o {{ ?s <{EX}port> ?graph ; ?p ?o }}"
    graphs = source.split(graph_query=by_port, exclude="length")
    assert graphs.names == (EX + "ghent", EX + "hull")
    assert count_graph_triples(graphs) == [
        count_unlabelled(q[:3] for q in QUADS if q[0][1:-1] in boats and q[1] != f"<{EX}length>")
        for boats in ([EX + "ada", EX + "bo"], [EX + "cy"])
    ]
    assert graphs.hierarchy.parents(EX + "Barge") == (EX + "Boat",)
    assert source.triples_in_no_graph(graphs) == len(QUADS) - sum(graphs.sizes)
    assert [len(batch) for batch in source.batches(graph_query=by_port, size=1)] == [1, 1]

    by_literal = source.split(graph_query=f"SELECT * {{ ?s <{EX}logs> ?graph ; ?p ?o }}")
    assert (by_literal.index("5"), by_literal.index("6"), by_literal.sizes.tolist()) == (0, 1, [2, 2])
    by_blank_node = source.split(graph_query=f"SELECT (?s AS ?graph) ?s ?p ?o {{ ?s a <{EX}Raft> ; ?p ?o }}")
    assert sorted(by_blank_node.content_hashes) == sorted(by_literal.content_hashes)


def test_bundled_graph_queries(publish):
    sosa = "http://www.w3.org/ns/sosa/"
    nanopub = "http://www.nanopub.org/nschema#"
    readings = "".join(
        f':o{n} <{sosa}resultTime> "2031-05-06T{time}"^^xsd:dateTime ; <{sosa}hasResult> [ :value {n} ] .'
        for n, time in enumerate(["07:00:00", "07:59:59", "08:00:00"])
    )
    head = f":claim <{nanopub}hasAssertion> <file:said.ttl> ."
    source = kgstore.open(publish({"readings": readings, "head": head, "said": ":tide :lifts :boats ."}))
    hours = source.split(graph_query="examples/time-windows.rq")
    assert [hours[hour].sizes[0] for hour in ("2031-05-06T07", "2031-05-06T08")] == [6, 3]
    claims = source.split(graph_query="examples/nanopublications.rq")
    assert claims.triples().rows() == [(EX + "claim", f"<{EX}tide>", f"<{EX}lifts>", f"<{EX}boats>")]


def test_triples_in_no_graph_are_counted(location):
    source = kgstore.open(location)
    assert source.triples_in_no_graph(source.split()) == 0
    graphs = source.split(roots=[EX + "ada", EX + "bo"])
    covered = set().union(*(traverse_reference({q[:3] for q in QUADS}, f"<{root}>") for root in graphs.names))
    assert source.triples_in_no_graph(graphs) == len(QUADS) - len(covered)


@pytest.mark.parametrize("data", ["", ":buoy :marks :shoal, :wreck ."], ids=["schema", "data"])
def test_default_graph_warning_ignores_schema(publish, data):
    schema = SCHEMA + ':Boat rdfs:label "boat" ; rdfs:subClassOf [ owl:unionOf ( :Craft :Toy ) ] .'
    source = kgstore.open(publish({None: schema + data + ":di a :Barge .", "west": GRAPHS["west"]}))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        graphs = source.split()
    messages = [str(entry.message) for entry in caught if entry.category is kgstore.KgstoreWarning]
    assert [" 2 triples " in entry for entry in messages] == ([True] if data else [])
    assert source.triples_in_no_graph(graphs) == len(create_store(schema + data))
