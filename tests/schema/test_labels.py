"""The table of labels: parsing, look-up, language choice, and how it follows a GraphSet."""

import pickle
from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
from support import EX, create_store

import kgstore
from kgstore.graphs.graphset import GraphSet
from kgstore.rdf import ntriples
from kgstore.rdf import vocabulary as v
from kgstore.schema.label_predicates import find_label_predicates
from kgstore.schema.labels import Labels

BOATS = """:ada a :Barge ; :port :ghent ; rdfs:label "Ada" . :bo a :Barge ; :port :hull ; rdfs:label "Bo" .
:ghent rdfs:label "Gent"@nl . :hull rdfs:label "Hull"@en ."""


def parse_labels(turtle):
    triples = ntriples.from_quads(create_store(turtle))
    return Labels.from_triples(triples, find_label_predicates(triples))


def split_boats(turtle=BOATS):
    return kgstore.open(create_store(turtle)).split(root_class="Barge", depth=1)


@pytest.mark.parametrize(
    ("objects", "language", "expected"),
    [
        ('"none", "en"@en, "de"@de, "ch"@de-CH', "de-CH", "ch"),
        ('"none", "at"@de-AT, "de"@de', "DE_ch", "de"),
        ('"none", "en"@en, "at"@de-AT', "de", "at"),
        ('"none", "en"@en, "de"@de', "fr", "none"),
        ('"none", "en"@en', None, "none"),
        ('"de"@de, "en"@en, "british"@en-GB', "fr", "en"),
        ('"de"@de, "gb"@en-GB', None, "gb"),
        ('"a"@sv, "c"@de, "b"@de', None, "b"),
    ],
)
def test_get_label_orders_languages(objects, language, expected):
    assert parse_labels(f":a rdfs:label {objects} .").get_label(EX + "a", language) == expected


def test_get_preferred_orders_predicates_and_aligns_with_input():
    labels = parse_labels(""":a rdfs:label "a2" ; skos:prefLabel "a9" ; skos:altLabel "a1"@fr .
        :b skos:hiddenLabel "b1" ; skos:altLabel "b2" .""")
    terms = pl.Series([f"<{EX}b>", '"literal"', EX + "a", None, EX + "z", EX + "b"])
    assert labels.get_preferred(terms, "fr").to_list() == ["b2", None, "a9", None, None, "b2"]
    assert labels.lookup(terms)["index"].to_list() == [0, 0, 2, 2, 2, 5, 5]
    assert Labels().get_preferred(terms).null_count() == len(terms)
    assert labels.get_preferred([]).is_empty()


@pytest.mark.parametrize(
    ("literal", "text", "language"),
    [
        (r'"a \"b\"@en\\"', 'a "b"@en\\', ""),
        (r'"a\n\t\u0001\u007F\uFFFF\U0001F600b"@EN-gb', "a\n\t\x01\x7f\uffff\U0001f600b", "en-gb"),
        ('"نص"@ar--rtl', "نص", "ar"),
        ("1984", "1984", ""),
        ('"null"', "null", ""),
    ],
)
def test_from_triples_decodes_literal(literal, text, language):
    assert parse_labels(f":a rdfs:label {literal} .").table.select("text", "language").rows() == [
        (text, language)
    ]


def test_from_triples_ignores_empty_and_non_literal_labels():
    assert len(parse_labels(':a rdfs:label "", " ", :b, [] . [] rdfs:label "anonymous" .')) == 0


def test_subproperty_inherits_kind_of_nearest_standard_predicate():
    labels = parse_labels("""skos:altLabel rdfs:subPropertyOf rdfs:label .
        :nick rdfs:subPropertyOf skos:altLabel . :name rdfs:subPropertyOf rdfs:label .
        :nom owl:equivalentProperty :name . :a :nick "n" ; :nom "m" ; skos:altLabel "s" ; :other "o" .""")
    assert dict(labels.table.select("text", "kind").rows()) == {
        "n": "synonym",
        "m": "preferred",
        "s": "synonym",
    }


def test_find_iris_prefers_preferred_labels_and_exact_case():
    labels = parse_labels(""":a rdfs:label "Polish" . :b rdfs:label "polish" .
        :c skos:altLabel "POLISH", "wax" .
        :d rdfs:label "Große Straße"@de, "Café"@fr .""")
    assert labels.find_iris("polish") == [EX + "b"]
    assert labels.find_iris("POLISH") == [EX + "a", EX + "b"]
    assert labels.find_iris("polish", {EX + "c"}) == labels.find_iris("Wax") == [EX + "c"]
    assert labels.find_iris(" GROSSE  strasse") == labels.find_iris("cafe\u0301") == [EX + "d"]
    assert labels.find_iris("absent") == []


def test_labels_survive_slicing_concatenation_and_pickling():
    graphs = split_boats()
    other = split_boats(':cy a :Barge ; :port :cork . :cork rdfs:label "Cork" .')
    combined = pickle.loads(pickle.dumps(GraphSet.concat([graphs[:1], graphs[1:], other])))
    ports = [EX + name for name in ("ghent", "hull", "cork")]
    assert combined.labels.get_preferred(ports).to_list() == ["Gent", "Hull", "Cork"]
    assert len(combined.labels) == len(graphs.labels) + 1
    assert hash(pickle.loads(pickle.dumps(graphs.labels))) == hash(graphs.labels) != hash(other.labels)


def test_labels_do_not_change_fingerprint():
    assert split_boats().fingerprint == split_boats(BOATS.replace("Gent", "Gand")).fingerprint


def test_narrower_selection_drops_labels_of_excluded_predicate():
    graphs = split_boats()
    assert len(graphs.with_context(selection=graphs.selection.excluding([v.LABEL])).labels) == 0


def test_data_frame_supplies_labels():
    assert GraphSet.from_frame(split_boats().triples())["ADA"].names == (EX + "ada",)


def test_hash_labels_changes_only_for_graphs_that_use_changed_label():
    turtle = BOATS + ':hull skos:broader :york . :york skos:broader :uk . :uk rdfs:label "UK" .'
    before = split_boats(turtle)
    assert (split_boats(turtle.replace("Gent", "Gand")).hash_labels() != before.hash_labels()).tolist() == [
        True,
        False,
    ]
    assert (split_boats(turtle.replace("UK", "GB")).hash_labels() != before.hash_labels()).tolist() == [
        False,
        True,
    ]
    assert before[1].hash_labels() == before.hash_labels()[1]
    assert split_boats(BOATS + ":cy a :Barge .").hash_labels()[2] == 0


def test_cached_batches_have_labels_of_source(tmp_path):
    seen = []

    @dataclass(kw_only=True, eq=False)
    class LabelRecorder(kgstore.Embedder):
        name = "label-recorder"
        runs_in_threads = True

        def _fit(self, graphs):
            seen.append(graphs.labels)

        def _transform(self, graphs):
            seen.append(graphs.labels)
            return np.ones((len(graphs), 2)) * graphs.sizes[:, None]

    source = create_store(BOATS)
    kgstore.embed_into(
        source, tmp_path / "out.npz", LabelRecorder(), root_class="Barge", depth=1, batch_size=1
    )
    assert seen[0] == Labels.concat(seen[1:]) == split_boats().labels
