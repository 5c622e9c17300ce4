"""A fitted model applies its selection and hierarchy to new graphs, or rejects them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import EX, build_graphs, create_store, get_triple_sets, to_dense, turtle

import kgstore
from kgstore.embedders.compatibility import apply_model_selection, serialize_selection

pytestmark = pytest.mark.filterwarnings("ignore::kgstore.KgstoreWarning")
KG = ":a a :R ; :in :x ; :has :m . :x :size 1 . :m :v :n . :n :v 2 . :b a :R ; :in :y ; :has :n ."
PETS = ":Cat rdfs:subClassOf :Pet . :Pet rdfs:subClassOf :Animal . :Cat owl:equivalentClass :Feline ."


def split_graphs(**options):
    return kgstore.open(create_store(KG)).split(root_class="R", **options)


@pytest.mark.parametrize("options", [{"exclude": "in"}, {"depth": 1}, {"entity_labels": "type"}], ids=str)
def test_saved_model_applies_selection_to_default_graphs(tmp_path, options):
    model = kgstore.embedder("schema-sketch")
    vectors = model.fit_transform(split_graphs(**options))
    kgstore.save_model(model, tmp_path / "model.npz")
    assert (kgstore.load_model(tmp_path / "model.npz").transform(split_graphs()) == vectors).all()


def test_model_exclusion_applies_to_named_graphs():
    texts = ":a :p 1 ; :label 1 .", ":a :p 2 ; :label 0 ."
    model = kgstore.embedder("schema-sketch")
    vectors = model.fit_transform(build_graphs(*texts, exclude="label"))
    assert (to_dense(model.transform(build_graphs(*texts))) == vectors).all()


@given(turtle, st.sampled_from([1, 2, 3, "all"]), st.booleans(), st.booleans())
def test_apply_model_selection_matches_split_with_exclusion(text, depth, incoming, with_schema):
    source = kgstore.open(
        create_store(f":a :p :b ; :q :c . :b :p :a . :A :p :B . {text}".replace("_:x", ":x"))
    )
    traversal = {
        "roots": [EX + "a", EX + "b"],
        "depth": depth,
        "incoming": incoming,
        "with_schema": with_schema,
    }
    expected = source.split(**traversal, exclude="q")
    actual = apply_model_selection(source.split(**traversal), serialize_selection(expected.selection))
    assert get_triple_sets(actual) == get_triple_sets(expected)


@pytest.mark.parametrize(
    ("fitted", "requested", "pattern"),
    [
        ({}, {"depth": 3}, "depth=2.*depth=3"),
        ({"depth": 3}, {}, "depth=3.*depth=2"),
        ({"incoming": True}, {}, "with `incoming=True.*no `incoming=True"),
        ({}, {"with_schema": True}, "no `with_schema=True.*with `with_schema=True"),
        ({}, {"entity_labels": "type"}, "entity_labels"),
    ],
)
def test_conflicting_option_raises(fitted, requested, pattern):
    model = kgstore.embedder("wl").fit(split_graphs(**fitted))
    with pytest.raises(kgstore.UsageError, match=pattern):
        model.distances(split_graphs(**fitted), split_graphs(**requested))


@pytest.mark.parametrize(
    "schema",
    [
        "",
        ":Pet rdfs:subClassOf :Animal .",
        PETS + ":Dog rdfs:subClassOf :Pet . :Cat rdfs:subClassOf :Hunter .",
        PETS.replace(
            ":Cat rdfs:subClassOf :Pet", ":Cat rdfs:subClassOf :Small . :Small rdfs:subClassOf :Pet"
        ),
    ],
)
def test_extended_or_missing_hierarchy_is_accepted(schema):
    model = kgstore.embedder("schema-sketch")
    vectors = model.fit_transform(build_graphs(":a a :Cat .", schema=PETS))
    assert (model.transform(build_graphs(":a a :Cat .", schema=schema)) == vectors).all()


@pytest.mark.parametrize(
    ("schema", "axiom"),
    [
        (":Cat rdfs:subClassOf :Car .", "Cat rdfs:subClassOf .*Pet"),
        (":Animal rdfs:subClassOf :Pet .", "Pet rdfs:subClassOf .*Animal"),
        (":Cat rdfs:subClassOf :Pet, :Feline .", "Cat owl:equivalentClass .*Feline"),
    ],
)
def test_hierarchy_error_names_contradicted_axiom(schema, axiom):
    model = kgstore.embedder("schema-sketch").fit(build_graphs(":a a :Cat .", schema=PETS))
    with pytest.raises(kgstore.UsageError, match=axiom):
        model.transform(build_graphs(":a a :Cat .", schema=schema))


NESTED = (
    ":a a :R ; :list (1 2 :c) ; :won :cup {| :year 1990 |} . :b a :R ; :has [ :has [ :v 1 ] ] . :c :v 3 ."
)


def test_format_1_model_uses_plain_hops():
    source = kgstore.open(create_store(NESTED))
    model = kgstore.embedder("schema-sketch")
    vectors = model.fit_transform(source.split(root_class="R", plain_hops=True))
    for model.selection_ in ({}, {"depth": 2, "incoming": False, "with_schema": False, "exclude": []}):
        assert (kgstore.embed(source, model, root_class="R").vectors == vectors).all()
        assert (model.transform(source.split(root_class="R")) == vectors).all()


@pytest.mark.parametrize("narrower", [{"depth": 1}, {"plain_hops": True}, {"exclude": "won"}], ids=str)
def test_narrowing_handles_blank_nodes_and_annotations(narrower):
    source = kgstore.open(create_store(NESTED + ":b :has [ :v 2 {| :by :c |} ] ."))
    model = kgstore.embedder("wl")
    vectors = model.fit_transform(source.split(root_class="R", **narrower))
    assert (to_dense(model.transform(source.split(root_class="R"))) == to_dense(vectors)).all()


@pytest.mark.parametrize("technique", ["schema-sketch", "schema-profile", "wl"])
def test_annotations_affect_distance_without_entity_names(technique):
    claims = [("won", 1990), ("won", 1990), ("won", 2020), ("lost", 1990)]
    text = "".join(
        f":p{n} a :R ; :won :c{n} ; :lost :c{n} ; :{verb} :c{n} {{| :year {year} |}} ."
        for n, (verb, year) in enumerate(claims)
    )
    graphs = kgstore.open(create_store(text)).split(root_class="R", entity_labels="type")
    _, equal, *different = kgstore.embedder(technique).fit(graphs).distances(graphs)[0]
    assert equal == pytest.approx(0, abs=1e-6) and min(different) > 1e-3
