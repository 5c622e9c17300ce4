import tracemalloc

import pytest
from support import build_graphs, get_triple_sets

import kgstore
from kgstore.graphs.entailment import add_entailed_triples, canonicalize_terms, normalize_inverses


def test_inference_checks_limit_before_allocating():
    count = 8000
    equivalences = " ".join(f":C{n} owl:equivalentClass :C0 ." for n in range(1, count))
    graphs = build_graphs(" ".join(f":x{n} a :C{n} ." for n in range(count)), schema=equivalences)
    tracemalloc.start()
    try:
        with pytest.raises(kgstore.KgstoreError, match="infer="):
            add_entailed_triples(graphs)
        assert tracemalloc.get_traced_memory()[1] < 100 * 2**20
    finally:
        tracemalloc.stop()


def test_broader_entails_types_only_with_along_broader():
    schema = ":Mast skos:broader :Ship ; rdfs:subClassOf :Pole . :Pole skos:broader :Timber ."
    graphs = build_graphs(":m a :Mast .", schema=schema)
    assert get_triple_sets(add_entailed_triples(graphs)) == get_triple_sets(
        build_graphs(":m a :Mast, :Pole .")
    )
    legacy_result = add_entailed_triples(graphs, along_broader=True)
    assert get_triple_sets(legacy_result) == get_triple_sets(
        build_graphs(":m a :Mast, :Pole, :Ship, :Timber .")
    )


@pytest.mark.parametrize(
    "schema",
    [
        ":tows owl:inverseOf :behind .",
        ":behind owl:equivalentProperty [ owl:inverseOf :tows ] .",
        ":tows owl:equivalentProperty :pulls . :behind owl:inverseOf :pulls .",
        ":tows owl:inverseOf :behind ; rdfs:subPropertyOf :near . :behind rdfs:subPropertyOf :near .",
    ],
)
def test_inverse_triples_are_normalized(schema):
    turtles = (":a :tows :b .", ":b :behind :a .", ":a :tows :b . :b :behind :a .", ":b :tows :a .")
    forward, inverse, both, opposite = get_triple_sets(
        canonicalize_terms(normalize_inverses(build_graphs(*turtles, schema=schema)))
    )
    assert forward == inverse == both != opposite


@pytest.mark.parametrize("inverse", ["behind", "under"])  # these sort before and after `tows`
def test_reversed_triple_retains_super_property(inverse):
    schema = f":tows owl:inverseOf :{inverse} ; rdfs:subPropertyOf :moves ."
    graphs = normalize_inverses(build_graphs(f":b :{inverse} :a .", ":a :moves :b .", schema=schema))
    specific, general = get_triple_sets(add_entailed_triples(graphs))
    assert general < specific


def test_literal_triple_is_not_reversed():
    graphs = build_graphs(':a :tows "x" ; :behind "y" .', schema=":tows owl:inverseOf :behind .")
    assert get_triple_sets(normalize_inverses(graphs)) == get_triple_sets(graphs)
