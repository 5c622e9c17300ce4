"""Every kind of source attaches `rdf:Statement` nodes, and reads term mappings and unit conversions."""

import pytest
from sources.samples import write_turtle
from support import EX, create_store

import kgstore
from kgstore.graphs.normalization.term_facts import merge_mapped_terms, read_unit_conversions

DATA = """
:ann a :Person ; :knows :bob ; :salary 10 ; :topic :first .
:cat a :Person ; :topic :old .
:knows rdfs:comment "unreached" .
:claim rdf:subject :ann ; rdf:predicate :knows ; rdf:object :bob ; :since 1999 .
[] rdf:subject :ann ; rdf:predicate :knows ; rdf:object :bob ; :source [ :page 7 ] .
[] rdf:subject :ann ; rdf:predicate :salary ; rdf:object 10 .
:book rdf:subject :ann ; :title "unreached" .
:first skos:exactMatch :second . :third skos:exactMatch :second .
:old owl:deprecated true ; <http://purl.org/dc/terms/isReplacedBy> :new .
:span <http://qudt.org/schema/qudt/conversionMultiplier> 0.2286 .
"""


@pytest.fixture(params=["file", "pyoxigraph", "endpoint"])
def source(request, tmp_path, serve):
    if request.param == "file":
        return kgstore.open(write_turtle(tmp_path / "kg.ttl", DATA))
    return kgstore.open(serve(DATA, relabel=True).url if request.param == "endpoint" else create_store(DATA))


def get_predicates(graphs):
    return {term.strip("<>").removeprefix(EX) for term in graphs.triples()["p"]}


def test_split_attaches_statements_to_their_subject(source):
    graphs = source.split(root_class="Person", depth=1)
    assert {"since", "source", "page"} <= get_predicates(graphs["ann"])
    assert "since" not in get_predicates(graphs["cat"])


def test_split_skips_statement_predicates_and_misused_subjects(source):
    assert '"unreached"' not in source.split(root_class="Person", depth=3).triples()["o"]


def test_exclude_option_omits_statements_about_predicate(source):
    objects = source.split(root_class="Person", exclude=["salary"]).triples()["o"]
    assert not objects.str.starts_with('"10"').any()


def test_hierarchy_has_mappings_and_conversions(source):
    hierarchy = source.split(root_class="Person", depth=1).hierarchy
    merged = merge_mapped_terms(hierarchy)
    assert merged.equivalents(EX + "first") == (EX + "first", EX + "second", EX + "third")
    assert merged.equivalents(EX + "old") == (EX + "new", EX + "old")
    assert hierarchy.equivalents(EX + "first") == (EX + "first",)
    assert read_unit_conversions(hierarchy)[EX + "span"].multiplier == 0.2286


def test_model_saved_before_statements_ignores_them():
    graphs = kgstore.open(create_store(DATA)).split(root_class="Person")
    plain_data = "\n".join(line for line in DATA.splitlines() if "rdf:subject" not in line)
    plain_graphs = kgstore.open(create_store(plain_data)).split(root_class="Person")
    model = kgstore.embedder("schema-sketch").fit(graphs)
    assert (model.transform(graphs) != model.transform(plain_graphs)).any()
    del model.selection_["attaches_statements"]
    assert (model.transform(graphs) == model.transform(plain_graphs)).all()


def test_statement_annotation_counts():
    turtle = "".join(
        f""":r{index} a :Record ; :causes :Flood .
        [] rdf:subject :r{index} ; rdf:predicate :causes ; rdf:object :Flood ; :probability {probability} ."""
        for index, probability in enumerate((0.8, 0.75, 0.5, 0.05))
    )
    graphs = kgstore.open(create_store(turtle)).split(root_class="Record")
    distances = kgstore.embedder("schema-profile").fit(graphs).distances(graphs)[0]
    assert (distances[1:] - distances[:-1] > 1e-4).all()
